"""Reports and saved charts in a browser. `visit` checks that nothing is logged or fetched."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import integrate, stats

import outof

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")

AWKWARD = ["</script><b>x</b>", "a.b[0]", 'it\'s "so" \\', "<!--<script>", "<img src=x>", "Zürich"]
COUNTS = {"count": "k", "total": "n"}
# Arithmetic is the same in every browser.
in_one_browser = pytest.mark.parametrize("browser", ["chromium"], indirect=True, scope="module")


def wards(size=40):
    rng = np.random.default_rng(4)
    total = rng.integers(30, 3000, size)
    count = rng.binomial(total, 0.05)
    count[7], total[7] = 14, 80
    names = [f"Ward {at}" for at in range(size)]
    return pa.table({"ward": names, "k": count, "n": total, "e": 0.05 * total * rng.uniform(0.9, 1.1, size)})


def column(page, at):
    return page.locator(f"#rows tbody td:nth-child({at})").all_text_contents()


def choose(page, words):
    page.fill("#search", words)
    page.locator("#rows tbody tr").first.click()
    page.wait_for_function("document.getElementById('about').textContent.includes('is shaded')")
    rows = page.evaluate("densityView.then((view) => [view.data('curves'), view.data('shade')])")
    return [
        np.array([(row["x"], row["y"]) for row in part if row["kind"] == part[0]["kind"]]).T for part in rows
    ]


def tooltip_at(page, mark):
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
    return page.locator("#vg-tooltip-element.visible").text_content()


def test_a_reader_can_search_sort_point_and_choose(report):
    given = wards()
    page = report(outof.rates(given, by="ward", threshold=0.05, **COUNTS))
    assert page.text_content("h1") == "1 of 40 wards stands out"
    assert [
        figure.locator(".mark-symbol.role-mark path").count() for figure in page.locator("figure").all()
    ] == [1, 40]
    assert (column(page, 1)[0], len(column(page, 1))) == ("Ward 7", 25)
    page.click("#more")
    page.click("th:nth-child(4)")
    totals = [f"{total:,}" for total in sorted(given["n"].to_pylist())]
    assert column(page, 4) == totals[::-1]
    page.click("th:nth-child(4)")
    assert column(page, 4) == totals
    page.click("th:has-text('ward')")
    assert column(page, 1) == given["ward"].to_pylist()
    page.fill("#search", "ward 9")
    assert column(page, 1) == ["Ward 9", "Ward 19", "Ward 29", "Ward 39"]
    page.fill("#search", "nowhere")
    assert page.text_content("#shown") == "No row matches."

    point = page.locator("figure .mark-symbol.role-mark path").first
    lower, upper = stats.beta(15, 67).interval(0.95)
    tip = tooltip_at(page, point)
    assert all(part in tip for part in ("Ward 7", "14 out of 80", f"{lower:.1%} to {upper:.1%}"))
    page.mouse.down()
    page.mouse.up()
    assert page.locator("dialog[open] h3").text_content() == "Ward 7"
    page.wait_for_selector("#density .mark-area path")
    assert "Density" in tooltip_at(page, page.locator("#density .mark-symbol.role-mark path").nth(120))
    assert page.locator("dialog #vg-tooltip-element").is_visible()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (COUNTS | {"prior": (2, 30)}, stats.beta(16, 96)),
        ({"count": "k", "exposure": "n"}, stats.gamma(15, scale=1 / 80)),
        (COUNTS | {"expected": "e"}, stats.beta(15, 67)),
    ],
    ids=["beta", "gamma", "rate beside an unshrunk ratio"],
)
@in_one_browser
def test_a_chosen_row_shows_its_density(report, options, expected):
    (x, y), (shaded, _) = choose(report(outof.rates(wards(8), by="ward", **options)), "ward 7")
    assert y == pytest.approx(expected.pdf(x), rel=1e-9)
    assert expected.cdf(x[-1]) - expected.cdf(x[0]) > 0.999
    assert (shaded[0], shaded[-1]) == pytest.approx(expected.interval(0.95), rel=1e-5)


@pytest.mark.parametrize(
    ("options", "prefix"),
    [(COUNTS, ""), ({"count": "k", "exposure": "n"}, ""), (COUNTS | {"expected": "e"}, "ratio_")],
    ids=["betas", "gammas", "ratio"],
)
@in_one_browser
def test_a_learned_density_is_the_mixture_that_the_limits_came_from(report, options, prefix):
    result = outof.rates(wards(), by="ward", prior="learn", **options)
    row = next(row for row in result.to_pylist() if row["ward"] == "Ward 7")
    (x, y), (shaded, heights) = choose(report(result), "ward 7")
    assert (shaded[0], shaded[-1]) == pytest.approx((row[f"{prefix}lower"], row[f"{prefix}upper"]), rel=1e-5)
    assert np.trapezoid(heights, shaded) == pytest.approx(0.95, abs=0.002)
    assert np.trapezoid(x * y, x) == pytest.approx(row["ratio" if prefix else "mean"], rel=0.005)
    if options == COUNTS:
        belief = outof.posterior(wards()["k"], wards()["n"], prior="learn")[7]
        assert y == pytest.approx(belief.pdf(x), rel=1e-3, abs=1e-4)
        assert np.abs(y - belief.matched().pdf(x)).max() > 0.1 * y.max()


@in_one_browser
def test_spikes_and_needles_are_drawn_as_they_are(report):
    given = pa.table({"name": ["spike", "needle"], "k": [0, 3 * 10**11], "n": [20, 10**12]})
    page = report(outof.rates(given, by="name", prior="jeffreys", threshold=0.1, **COUNTS))
    (x, y), _ = choose(page, "needle")
    assert y.max() == pytest.approx(stats.norm(0.3, (0.21 / 1e12) ** 0.5).pdf(0.3), rel=1e-3)
    assert np.trapezoid(y, x) == pytest.approx(1, abs=0.002)
    page.keyboard.press("Escape")
    (x, y), _ = choose(page, "spike")
    assert "rises without limit" in page.text_content("#about")
    assert y[x > 0.002] == pytest.approx(stats.beta(0.5, 20.5).pdf(x[x > 0.002]))


def test_labels_stay_text(report):
    name = 'a.b "</script><b>" \\'
    given = pa.table({name: AWKWARD, "k": [90, 2, 3, 4, 5, 6], f"{name}!": [100.0] * 6})
    options = {"by": name, "count": "k", "exposure": f"{name}!", "threshold": 0.04}
    page = report(outof.rates(given, **options), options={"file": AWKWARD[0]}, notes=AWKWARD)
    assert sorted(column(page, 1)) == sorted(AWKWARD)
    assert set(AWKWARD) <= set(page.locator("figure text").all_text_contents())
    assert page.locator("#aside li").all_text_contents()[-len(AWKWARD) :] == AWKWARD
    assert AWKWARD[0] in tooltip_at(page, page.locator("figure .mark-symbol.role-mark path").first)
    choose(page, "</script>")
    assert page.text_content("#chosen") == AWKWARD[0]
    assert page.locator("b, img").count() == 0
    page.keyboard.press("Escape")
    page.fill("#search", "ZURICH")
    assert column(page, 1) == ["Zürich"]


def test_a_saved_chart_keeps_labels_as_text(visit, tmp_path):
    chart = outof.plot.densities({label: outof.Beta(2 + at, 9) for at, label in enumerate(AWKWARD)})
    chart.properties(title=AWKWARD[0]).save(tmp_path / "chart.html")
    page = visit(tmp_path / "chart.html", ready=".mark-line path")
    assert page.locator(".mark-line path").count() == len(AWKWARD)
    texts = [text.replace("\u2060", "") for text in page.locator(".role-legend-label").all_text_contents()]
    assert texts == AWKWARD
    assert "Chance of less" in tooltip_at(page, page.locator(".mark-symbol.role-mark path").nth(90))
    assert page.locator("b, img").count() == 0


def predictions():
    rng = np.random.default_rng(1)
    place, truth = rng.choice(AWKWARD[:3], 900), rng.random(900) < 0.5
    wrong = rng.random(900) < np.where(place == AWKWARD[0], 0.4, 0.1)
    return pa.table({"place": place, "truth": truth, "guess": truth ^ wrong})


def other_results():
    arms = pa.table({"arm": ["control", *AWKWARD[:2]], "k": [100, 190, 105], "n": [2000] * 3})
    events = pa.table({"book": AWKWARD[:2] * 2, "rate": [0.1, 0.2, 0.01, 0.03], "loss": [5, 8, 90, 70]})
    votes = pa.table({"who": AWKWARD, AWKWARD[0]: range(6), AWKWARD[1]: [9] * 6, AWKWARD[2]: [4, 30] * 3})
    return {
        "shares": lambda: outof.shares(votes, columns=AWKWARD[:3]),
        "ratings": lambda: outof.shares(votes, columns=AWKWARD[:3], scores=[1, 2, 3]),
        "compare": lambda: outof.compare(arms, arm="arm", **COUNTS),
        "slices": lambda: outof.slices(predictions(), truth="truth", predicted="guess"),
        "losses": lambda: outof.losses(events, by="book", frequency="rate", mean="loss"),
        "rates": lambda: outof.rates(wards(), by="ward", prior="learn", expected="e", rank=True, **COUNTS),
    }


@pytest.mark.parametrize("kind", other_results())
def test_each_report_fits_a_phone_and_a_printed_page(report, kind):
    page = report(other_results()[kind](), width=360)
    overflow = (
        "Math.max(...[...document.querySelectorAll('main *')].map((e) => e.getBoundingClientRect().right))"
    )
    assert page.locator("figure").count() > 0
    for figure in page.locator("figure").all():
        assert figure.locator(".mark-symbol.role-mark path, .mark-rect.role-mark path").count() > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    # Nothing is cut off at the top of a chart.
    assert page.evaluate(
        """[...document.querySelectorAll('.role-legend-label text')].every((text) =>
        text.getBoundingClientRect().top >= text.closest('svg').getBoundingClientRect().top - 1)"""
    )
    page.set_viewport_size({"width": 690, "height": 800})
    # Firefox cannot be told to act as a printer, so the rules for paper are switched on by hand.
    page.evaluate(
        """for (const { media } of [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules]))
        if (media) media.mediaText = media.mediaText === 'print' ? 'all' : 'not all'"""
    )
    assert page.evaluate(overflow.replace("main *", "table, svg")) <= 690
    assert not page.is_visible("#search")
    assert page.locator("b").count() == 0


@in_one_browser
def test_the_density_of_f1_holds_its_interval(report):
    result = outof.slices(predictions(), truth="truth", predicted="guess", metric="f1", level=0.9)
    page = report(result)
    _, (shaded, heights) = choose(page, "script")
    assert "90% interval" in page.text_content("#about")
    assert np.trapezoid(heights, shaded) == pytest.approx(0.9, abs=0.002)


STARS = {"few": [0, 1, 0, 2, 4], "fan": [0, 0, 0, 0, 900], "hit": [10**6, 2 * 10**6, 10**7, 10**8, 10**8]}


def stars():
    return pa.table(
        {"book": list(STARS)} | {f"s{at}": [row[at] for row in STARS.values()] for at in range(5)}
    )


@in_one_browser
def test_the_density_of_a_rating_is_that_of_simulated_shares(report):
    scores, rng = np.array([-2, 0, 0, 1, 5]), np.random.default_rng(0)
    result = outof.shares(stars(), by="book", columns=stars().column_names[1:], scores=list(scores))
    page = report(result)
    for book, counts in STARS.items():
        (x, y), _ = choose(page, book)
        page.keyboard.press("Escape")
        draws = np.sort(rng.dirichlet(np.add(counts, 0.4), 200_000) @ scores)
        simulated = np.searchsorted(draws, x) / len(draws)
        drawn = integrate.cumulative_trapezoid(y, x, initial=0)
        assert drawn == pytest.approx(simulated - simulated[0], abs=0.005), book


@pytest.mark.parametrize(
    ("options", "words", "prefix"),
    [({"scores": [1, 2, 3, 4, 5]}, "few", "rating_"), ({}, "few s4", "")],
    ids=["rating", "share"],
)
@in_one_browser
def test_learned_shares_and_ratings_have_densities_that_hold_their_intervals(report, options, words, prefix):
    result = outof.shares(stars(), by="book", columns=stars().column_names[1:], prior="learn", **options)
    row = next(row for row in result.to_pylist() if (row["book"], row.get("category", "s4")) == ("few", "s4"))
    _, (shaded, heights) = choose(report(result), words)
    assert (shaded[0], shaded[-1]) == pytest.approx((row[f"{prefix}lower"], row[f"{prefix}upper"]))
    assert np.trapezoid(heights, shaded) == pytest.approx(0.95, abs=0.002)
