"""Pictures of beliefs, checked by the numbers in their layers."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import outof
from outof import Beta, plot


def drawn(chart, mark, kind=None):
    """The x and y of the first layer with this mark."""
    spec = chart.to_dict()
    layer = next(layer for layer in spec["layer"] if layer["mark"]["type"] == mark)
    data = layer.get("data", spec.get("data"))
    rows = data.get("values") or spec["datasets"][data["name"]]
    field = layer["encoding"]["y"]["field"]
    return np.array([(row["x"], row[field]) for row in rows if kind in (None, row.get("kind"))], float).T


def test_each_density_is_sampled_where_it_lies():
    shapes = {"wide": (2, 3), "needle": (3e8, 7e8), "edge": (1, 4000)}
    chart = plot.densities({name: Beta(*pair) for name, pair in shapes.items()})
    for name, pair in shapes.items():
        x, y = drawn(chart, "line", name)
        assert y == pytest.approx(stats.beta(*pair).pdf(x), rel=1e-6)
        assert np.trapezoid(y, x) == pytest.approx(1, abs=0.005), name


def test_a_spike_is_cut_off_and_its_mass_is_stated():
    about = " ".join(plot.densities(Beta(0.5, 0.5)).title.subtitle)
    assert f"without limit at 0%, with {stats.arcsine.cdf(0.01):.1%} of its probability below 1%" in about


def test_gammas_and_learned_mixtures_are_their_own_densities():
    x, y = drawn(plot.densities(outof.Gamma(7, 1250)), "line")
    assert y == pytest.approx(stats.gamma(7, scale=1 / 1250).pdf(x))
    belief = outof.posterior([50] * 30 + [80], [1000] * 31, prior="learn")[30]
    x, y = drawn(plot.shaded(belief), "area")
    assert np.trapezoid(y, x) == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize(
    ("part", "start", "stop"),
    [({"above": 0.5}, 0.5, 1), ({"below": 0.2}, 0, 0.2), ({"above": 0.2, "below": 0.4}, 0.2, 0.4)],
)
def test_the_shaded_area_is_the_stated_probability(part, start, stop):
    chart, (below, through) = plot.shaded(Beta(4, 8), **part), stats.beta(4, 8).cdf([start, stop])
    x, y = drawn(chart, "area")
    assert np.trapezoid(y, x) == pytest.approx(through - below, abs=0.001)
    assert chart.title.text.startswith(f"{through - below:.1%} chance")


def test_the_gaussian_shows_its_part_below_zero():
    exact, chart = stats.beta(2, 50), plot.gaussian(Beta(2, 50))
    lost = stats.norm(exact.mean(), exact.std()).cdf(0)
    x, y = drawn(chart, "area")
    assert (x.max(), chart.title.text) == (0, f"The Gaussian puts {lost:.1%} below 0")
    assert np.trapezoid(y, x) == pytest.approx(lost, abs=0.001)


def test_priors_updates_shapes_and_the_cdf():
    before, after = plot.priors(3, 10, {"Flat": "uniform", "Fair": (20, 20)}).concat
    for chart, kind, shapes in [
        (before, "Fair", (20, 20)),
        (after, "Fair", (23, 27)),
        (plot.updates([(3, 10), (32, 90)]), "35 out of 100", (36, 66)),
        (plot.shapes().concat[7], None, (2, 10)),
    ]:
        x, y = drawn(chart, "line", kind)
        assert y == pytest.approx(stats.beta(*shapes).pdf(x))
    x, y = drawn(plot.cdf(Beta(0.5, 3)), "line")
    assert y == pytest.approx(stats.beta(0.5, 3).cdf(x))


def test_coverage_is_the_binomial_sum():
    rates, held = drawn(plot.coverage(20, methods=["wald"]).concat[0], "line")
    share = np.arange(21)[:, None] / 20
    holds = np.abs(share - rates) <= stats.norm.ppf(0.975) * np.sqrt(share * (1 - share) / 20)
    assert held == pytest.approx((stats.binom.pmf(np.arange(21)[:, None], 20, rates) * holds).sum(axis=0))


def test_a_chart_can_be_restyled_and_saved(tmp_path):
    chart = plot.shaded(Beta(4, 8)).properties(title="Mine", width=300).configure_title(color="#123456")
    for suffix, start in ((".svg", b"<svg"), (".png", b"\x89PNG"), (".pdf", b"%PDF"), (".html", b"<!DOC")):
        chart.save(tmp_path / f"chart{suffix}")
        assert (tmp_path / f"chart{suffix}").read_bytes().startswith(start)
    assert '#123456" opacity="1">Mine<' in (tmp_path / "chart.svg").read_text("utf-8")
    assert "<script src" not in (tmp_path / "chart.html").read_text("utf-8")
    assert "</script><b>" not in plot.densities({"</script><b>": Beta(2, 2)}).to_html()


@pytest.mark.parametrize(
    ("draw", "advice"),
    [
        (lambda: plot.densities([]), "from 1 to 24"),
        (lambda: plot.densities(Beta(np.ones(10**6), 2)), "from 1 to 24"),
        (lambda: plot.densities([(2, 3)]), "one Beta"),
        (lambda: plot.shaded(Beta(2, 3), level=0.9, above=0.5), "not both"),
        (lambda: plot.shaded(Beta(2, 3), above=0.6, below=0.5), "No rate"),
        (lambda: plot.priors(3, 10, ["haldane"]), "no density"),
        (lambda: plot.updates([3, 10]), "pairs"),
        (lambda: plot.simplex(Beta([1, 2, 3], 1)), "three categories"),
        (lambda: plot.save(plot.cdf(Beta(2, 3)), "chart.gif"), "End it in"),
        (lambda: plot.save(plot.cdf(Beta(2, 3)), "no/such/chart.svg"), "Cannot write"),
    ],
)
def test_slips_are_refused(draw, advice):
    with pytest.raises(outof.InputError, match=advice):
        draw()


def test_without_altair_a_picture_gives_the_install_command():
    script = "import sys, outof; sys.modules['altair'] = None; outof.plot.shapes([2])"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.stderr.rstrip().endswith('pip install ".[plot]"')
