import shutil

import pytest

import outof

_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
# Back loads a page afresh and refills its form, as it does once a browser has dropped the page from memory.
_PREFERENCES = {"browser.sessionhistory.max_total_viewers": 0}
# The names of each browser's program, and how to start it. The channel drives a stock Firefox.
_BROWSERS = {
    "chromium": (("chromium", "chromium-browser"), {"args": _FLAGS}),
    "firefox": (("firefox-esr", "firefox"), {"channel": "moz-firefox", "firefox_user_prefs": _PREFERENCES}),
}


@pytest.fixture(scope="module", params=_BROWSERS)
def browser(request):
    from playwright.sync_api import sync_playwright

    names, options = _BROWSERS[request.param]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"{request.param} is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright[request.param].launch(executable_path=program, **options)


@pytest.fixture(scope="module")
def tab(browser):
    """One for all of a module's tests, since each new tab starts processes of its own."""
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: faults.append(request.url))
    return page, faults


@pytest.fixture
def visit(tab):
    """Opens a local file. The test fails if the page then logs anything, or asks for any other address."""
    (page, faults), opened = tab, set()
    faults.clear()

    def open_page(path, width=1000, ready="body[data-ready]"):
        opened.add(path.as_uri())
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        page.wait_for_selector(ready, timeout=60_000)
        return page

    yield open_page
    assert set(faults) <= opened


@pytest.fixture
def report(visit, tmp_path):
    def write_and_open(table, width=1000, **about):
        outof.write(table, tmp_path / "report.html", **about)
        return visit(tmp_path / "report.html", width)

    return write_and_open
