"""Print the size of a report on a million groups, and the time to write it and to open it in Chromium."""

import shutil
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from jobs.tables import OTHERS, result_of

import outof

_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_FLAGS += ["--disable-component-update", "--disable-sync"]


def _seconds_to_open(path: Path) -> float:
    """From the request until the table and every chart are drawn."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        seconds = []
        for _ in range(3):
            page, start = browser.new_page(), time.perf_counter()
            page.goto(path.as_uri())
            page.wait_for_selector("body[data-ready]", timeout=120_000)
            seconds.append(time.perf_counter() - start)
            page.close()
        return min(seconds)


if __name__ == "__main__":
    warnings.simplefilter("ignore", outof.Note)
    for use in OTHERS[:2]:
        with TemporaryDirectory() as folder:
            result, path, start = (
                result_of(use, 1_000_000, 2027),
                Path(folder, "report.html"),
                time.perf_counter(),
            )
            outof.write(result, path)
            written, size = time.perf_counter() - start, path.stat().st_size / 1e6
            opened = _seconds_to_open(path)
            print(f"{use.name}: {size:.1f} MB, written in {written:.1f} s, open in {opened:.1f} s")
