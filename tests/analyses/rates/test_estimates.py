import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from outof import InputError, rates

COUNTS = {"count": "deaths", "total": "cases"}


def one_row(count, total, **options):
    [row] = rates(pa.table({"deaths": [count], "cases": [total]}), **COUNTS, **options).to_pylist()
    return row


@pytest.mark.parametrize(
    ("method", "limits"), [("wilson", (0.2553, 0.3662)), ("clopper-pearson", (0.2527, 0.3676))]
)
def test_methods_match_newcombe_while_the_prior_sets_the_rest(frame, cells, method, limits):
    table = frame(ward=["a", "a"], deaths=[80, 1], cases=[260, 3])
    found = cells(rates(table, by="ward", **COUNTS, method=method, prior=(20, 20)))
    assert found["lower"] + found["upper"] == pytest.approx(limits, abs=5e-5)
    assert found["alpha"] + found["beta"] + found["mean"] == pytest.approx([101, 202, 1 / 3])


def test_wald_is_not_clipped():
    row = one_row(1, 100, method="wald")
    assert (row["lower"], row["upper"]) == pytest.approx((-0.010, 0.030), abs=5e-4)


def test_the_shortest_interval_has_level_ends():
    row, belief = one_row(3, 10, method="shortest", prior=(2, 5)), stats.beta(5, 12)
    assert belief.pdf(row["lower"]) == pytest.approx(belief.pdf(row["upper"]))
    assert belief.cdf(row["upper"]) - belief.cdf(row["lower"]) == pytest.approx(0.95)


def test_one_sided_limits():
    upper, lower = one_row(0, 300, side="upper", method="clopper-pearson"), one_row(3, 10, side="lower")
    assert (upper["lower"], upper["upper"]) == pytest.approx((0, 1 - 0.05 ** (1 / 300)))
    assert (lower["lower"], lower["upper"]) == pytest.approx((stats.beta(4, 8).ppf(0.05), 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "wilsen"}, '"wilson"'),
        ({"side": "left"}, '"lower"'),
        ({"method": "shortest", "side": "upper"}, "no one-sided form"),
        ({"prior": (np.nan, 1)}, r"prior is \(nan, 1\)"),
    ],
)
def test_bad_choices_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        one_row(3, 10, **options)
