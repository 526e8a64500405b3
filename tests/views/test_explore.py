from itertools import product

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import outof
from outof.cli import commands


def explore(folder, *words):
    output = [] if "-o" in words else ["-o", str(folder / "page.html")]
    return CliRunner().invoke(commands, ["explore", *output, *words])


@pytest.fixture
def page(visit, tmp_path):
    ran = explore(tmp_path, "3/10", "--prior", "2,8", "--threshold", "40%")
    assert ran.stdout == f"{tmp_path / 'page.html'}\n"
    return visit(tmp_path / "page.html", width=375)


def retype(page, name, text):
    """Key by key, over what the box holds."""
    page.press(f"#{name}", "ControlOrMeta+a")
    page.keyboard.press("Backspace")
    page.keyboard.type(text)


def check_answers(page):
    count, total, alpha, beta, threshold = (
        float(page.input_value(f"#{name}")) for name in ("count", "total", "alpha", "beta", "threshold")
    )
    belief = outof.posterior(count, total, prior=(alpha, beta))
    shortcut = stats.norm(belief.mean(), belief.std())
    expected = {
        "exact-mean": [belief.mean()],
        "exact-interval": belief.interval(),
        "exact-above": [belief.sf(threshold / 100)],
        "rough-interval": shortcut.interval(0.95),
        "rough-above": [shortcut.sf(threshold / 100)],
        "rough-impossible": [shortcut.cdf(0) + shortcut.sf(1)],
    }
    for name, values in expected.items():
        for text, value in zip(page.text_content(f"#{name}").split(" to "), values, strict=True):
            step = 10.0 ** -len(text.partition(".")[2][:-1]) * (1 if text[0] in "<>" else 0.5)
            assert float(text.strip("<>%")) == pytest.approx(100 * value, abs=1.001 * step), name
    return count, total, alpha, beta, threshold


def test_each_slider_moves_the_curves_and_gives_the_librarys_numbers(page):
    seen = [check_answers(page)]
    assert seen == [(3, 10, 2, 8, 40)]
    for at, name in enumerate(("count", "total", "alpha", "beta", "threshold")):
        before = page.inner_html("#density")
        page.press(f"#{name}-slider", "ArrowRight")
        seen.append(check_answers(page))
        assert seen[-1][at] > seen[-2][at]
        assert page.inner_html("#density") != before
    assert page.locator(".mark-line path").count() == 4
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    for name, key in [
        ("total", "End"),
        ("count", "End"),
        ("beta", "Home"),
        ("total", "Home"),
        ("alpha", "Home"),
    ]:
        page.press(f"#{name}-slider", key)
        count, total, *_ = check_answers(page)
        assert count <= total
    assert "rises without limit" in page.text_content("#spikes")


def test_typed_values_are_taken_unless_they_cannot_be(page):
    retype(page, "total", "250000")
    retype(page, "count", "7")
    assert check_answers(page)[:2] == (7, 250_000)
    for text, kept in (("-1", "7"), ("", "7"), ("2.5", "2"), ("250001", "25,000")):
        retype(page, "count", text)
        assert page.text_content("h1").startswith(f"{kept} out of 250,000")
        assert "last values that could be used" in page.text_content("#fault")


def test_a_count_may_be_typed_before_its_larger_total(page):
    for name, text in (("count", "45"), ("total", "50")):
        retype(page, name, text)
        page.press(f"#{name}", "Tab")
        assert ("more than the total" in page.text_content("#fault")) == (name == "count")
    assert page.text_content("h1").startswith("45 out of 50")


def test_a_named_prior_sets_the_shapes_and_the_page_says_what_it_adds(page):
    assert page.input_value("#prior") == ""
    page.select_option("#prior", label="Uniform")
    assert check_answers(page)[:4] == (3, 10, 1, 1)
    assert "30.0%. The prior adds 1 event in 2 cases, so the estimate is 4 out of 12." in page.text_content(
        "#why"
    )


def test_the_boxes_agree_with_the_figures_after_back(page):
    retype(page, "total", "80")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body[data-ready]")
    check_answers(page)


def test_the_pages_own_numerics_agree_with_the_library(page):
    shapes = [0.01, 0.5, 1, 2.5, 40, 3e4, 1e9]
    a, b, p = np.array(list(product(shapes, shapes, [0.001, 0.3, 0.975]))).T
    x = outof.Beta(a, b).ppf(p)
    a, b, p, x = (values[(x > 1e-200) & (x < 1 - 1e-7)] for values in (a, b, p, x))
    script = """(cases) => cases.map(([a, b, p, x]) =>
        [betaDensity(a, b, x), ...betaTails(a, b, x), betaQuantile(a, b, p), gammaDensity(a, b, a / b)])"""
    found = np.array(page.evaluate(script, np.array([a, b, p, x]).T.tolist())).T
    belief = outof.Beta(a, b)
    expected = np.array([belief.pdf(x), belief.cdf(x), belief.sf(x), x, outof.Gamma(a, b).pdf(a / b)])
    assert len(x) > 100
    assert found == pytest.approx(expected, rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["11/10"], "cannot exceed"),
        (["1/1e12"], "up to 1,000,000,000"),
        (["--prior", "haldane"], "each of its shapes"),
        (["--prior", "learn"], "two shapes"),
        (["--threshold", "5"], "from 0 to 1"),
        (["-o", "page.csv"], "must end in .html"),
    ],
)
def test_slips_are_refused(tmp_path, words, advice):
    ran = explore(tmp_path, *words)
    assert ran.exit_code in (1, 2)
    assert advice in ran.stderr
    assert not list(tmp_path.iterdir())
