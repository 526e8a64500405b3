"""Pictures of tables, and what they claim of a table that comes without its analysis."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import outof
from outof import plot
from outof.inference.shares.regions import outline, spread_points
from outof.inference.testing.funnel_limits import funnel_limits

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")

COUNTS = {"count": "k", "total": "n"}


def wards():
    rng = np.random.default_rng(3)
    total = rng.integers(20, 900, 120)
    count = rng.binomial(total, np.tile([0.03, 0.2], 60) * rng.lognormal(0, 0.4, 120))
    keys = {"a.ward": np.repeat(np.arange(60), 2), "kind": ["hip", "valve"] * 60}
    return pa.table(keys | {"k": count, "n": total, "e": total * np.tile([0.03, 0.2], 60)})


def rows_with(chart, field):
    """The rows of the data set that has this field."""
    return next(rows for rows in chart.to_dict()["datasets"].values() if rows and field in rows[0])


def has_solid_curves(chart):
    return "Flagged beyond this" in chart.to_json()


@pytest.mark.parametrize(
    ("options", "centre"),
    [
        ({"threshold": "rest"}, "the overall rate of these groups"),
        ({"threshold": "rest", "weight": "e"}, "the overall rate of these groups"),
        ({"threshold": 0.125, "level": 0.8}, "the threshold"),
        ({"threshold": 0.07, "exposure": "n", "total": None}, "the threshold"),
        ({"expected": "e", "prior": "learn", "trend": False}, "what was expected"),
    ],
)
def test_a_picture_has_the_standard_and_level_of_its_analysis_and_a_copy_has_neither(options, centre):
    result = outof.rates(wards(), by=["a.ward", "kind"], **COUNTS | options)
    about = " ".join(plot.intervals(result).title.subtitle)
    assert f"its {options.get('level', 0.95):.0%} interval" in about
    assert f"The upright tick is {centre}." in about
    assert has_solid_curves(plot.funnel(result))
    about = " ".join(plot.intervals(result[:]).title.subtitle)
    assert ("its interval" in about, "tick" in about) == (True, False)
    assert not has_solid_curves(plot.funnel(result[:]))


def test_within_divides_a_picture_without_claiming_a_test_that_was_not_made():
    pooled, apart, fixed = (
        outof.rates(wards(), by=["a.ward", "kind"], **COUNTS | options)
        for options in ({"threshold": "rest"}, {"threshold": "rest", "within": "kind"}, {"threshold": 0.1})
    )
    for table, is_solid in ((pooled, False), (apart, True), (apart[:], False), (fixed, True)):
        chart = plot.funnel(table, within="kind")
        assert (len(chart.concat), has_solid_curves(chart)) == (2, is_solid)


def test_a_metric_is_named_by_the_analysis_or_else_by_the_caller():
    cases = pa.table({"x": [0, 1] * 200, "truth": [1] * 400, "guess": [1, 0, 1, 1] * 100})
    result = outof.slices(cases, truth="truth", predicted="guess", by="x", metric="recall")
    for table, metric, title in (
        (result, "fpr", "recall"),
        (result[:], "f1", "F1"),
        (result[:], None, "metric"),
    ):
        assert plot.slices(table, metric=metric).title.subtitle[0].startswith(f"Each slice's {title} with")


@pytest.mark.parametrize("whole", [True, False])
def test_a_count_is_beyond_the_funnel_just_when_its_test_says_so(whole):
    for size, rate in ((12, 0.3), (400, 0.02), (5000, 0.6)):
        lower, upper = funnel_limits(size, rate, 0.01, whole=whole)
        count, law = np.arange(size + 1), stats.binom(size, rate) if whole else stats.poisson(size * rate)
        is_rare = 2 * np.minimum(law.cdf(count), law.sf(count - 1)) < 0.01
        assert ((count / size < lower) | (count / size > upper)).tolist() == is_rare.tolist()


def test_the_flagged_points_are_those_beyond_the_solid_curves():
    result = outof.rates(wards(), by=["a.ward", "kind"], expected="e", **COUNTS | {"total": None})
    chart = plot.funnel(result)
    points, curves = rows_with(chart, "row"), rows_with(chart, "side")
    size, ratio = np.array([(point["x"], point["y"]) for point in points]).T
    limits = []
    for side in (0, 1):
        line = [row for row in curves if row["side"] == side and row["kind"].startswith("Flag")]
        x, y = np.array([(row["x"], row["y"]) for row in line], float).T
        limits.append(np.interp(np.log(size), np.log(x), y))
    beyond = (ratio < limits[0]) | (ratio > limits[1])
    assert 10 < beyond.sum() < 110
    assert beyond.tolist() == [result["flag"][point["row"]].is_valid for point in points]


def test_there_is_a_funnel_for_each_level():
    result = outof.rates(wards(), by="a.ward", within="kind", threshold="rest", **COUNTS)
    assert {part.title.text for part in plot.funnel(result).concat} == {"hip", "valve"}
    assert "Not drawn: 1 more funnel" in " ".join(plot.funnel(result, most=1).title.subtitle)


def test_each_picture_holds_its_tables_own_figures():
    rates = outof.rates(wards(), by=["a.ward", "kind"], prior="learn", **COUNTS)
    arms = outof.compare(wards()[:8], arm="a.ward", by="kind", split="any", **COUNTS)
    cases = pa.table({"x": [0, 1] * 200, "truth": [1] * 400, "guess": [1, 0, 1, 1] * 100})
    slices = outof.slices(cases, truth="truth", predicted="guess", by="x")
    losses = outof.losses(wards()[:9], frequency=0.02, mean="n")
    for chart, table, size, fields in [
        (plot.intervals(rates, most=7), rates, 7, {"x": "mean", "lower": "lower", "raw": "observed"}),
        (plot.shrinkage(rates), rates, 120, {"x": "total", "y": "mean", "raw": "observed"}),
        (plot.lifts(arms), arms, 6, {"x": "lift", "lower": "lift_lower", "upper": "lift_upper"}),
        (plot.slices(slices), slices, 2, {"x": "observed", "upper": "upper", "reference": "rest"}),
        (plot.exceedance(losses, curve="oep"), losses, 10, {"x": "return_period", "y": "oep"}),
    ]:
        rows = rows_with(chart, "row")
        assert len(rows) == size
        for field, name in fields.items():
            assert [row[field] for row in rows] == [table[name][row["row"]].as_py() for row in rows]


def test_the_wrong_table_is_refused():
    rates = outof.rates(wards(), by="kind", **COUNTS)
    for draw, advice in [
        (lambda: plot.lifts(rates), "no picture of this result of rates. Use plot.intervals or"),
        (lambda: plot.funnel(wards()), "none of these"),
        (lambda: plot.funnel(rates, within="kinf"), "kind"),
        (lambda: plot.intervals(rates[:0]), "no rows"),
        (lambda: plot.intervals(rates, most=0), "from 1 to"),
    ]:
        with pytest.raises(outof.InputError, match=advice):
            draw()


@pytest.mark.parametrize("alpha", [(4, 8, 3), (1, 1, 1), (0.5, 0.6, 7), (9e6, 2e6, 40)])
def test_the_outline_on_the_simplex_holds_its_level(alpha):
    alpha = np.array(alpha, float)
    draws = np.random.default_rng(0).dirichlet(alpha, 100_000).T
    heights = alpha @ np.log(outline(alpha, 0.9))
    assert np.ptp(heights) < 1e-4
    assert np.mean(alpha @ np.log(draws) > heights[0]) == pytest.approx(0.9, abs=0.004)
    points = spread_points(alpha, 600)
    assert points.mean(axis=1) == pytest.approx(alpha / alpha.sum(), rel=0.02)
    assert points.std(axis=1) == pytest.approx(draws.std(axis=1), rel=0.05)


def test_groups_with_the_same_name_keep_their_own_shares():
    votes = pa.table({"title": ["Emma", "Emma", "Kim"], "a": [8, 0, 1], "b": [0, 18, 1], "c": [0, 0, 1]})
    result = outof.shares(votes, columns=["a", "b", "c"], prior="uniform")
    bars = [(row["top"], row["x2"] - row["x"]) for row in rows_with(plot.shares(result), "middle")]
    shares = np.array([[9, 1, 1], [1, 19, 1], [2, 2, 2]]) / [[11], [21], [6]]
    tops, widths = np.array(bars).T
    assert np.unique(tops, return_inverse=True)[1].tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert widths == pytest.approx(shares.ravel())
    points = [(row["x"], row["y"]) for row in rows_with(plot.simplex(result), "shown")]
    assert np.array(points) == pytest.approx(shares @ [[0, 0], [1, 0], [0.5, 3**0.5 / 2]])
    assert "outline holds 90%" in " ".join(plot.simplex(outof.Dirichlet([2, 3, 4]), level=0.9).title.subtitle)
