import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from outof import InputError, Note, rates
from outof.inference.rates.intervals import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
COUNTS = {"by": "g", "count": "k", "total": "n"}


@pytest.mark.parametrize("size", ["total", "exposure"])
@pytest.mark.parametrize("method", METHODS)
def test_equal_weights_change_nothing(frame, cells, method, size):
    table = frame(g=list("aabcde"), k=[3, 9, 0, 7, 1, 0], n=[10, 31, 20, 7, 49, 0], w=[0.3] * 6)
    options = {"by": "g", "count": "k", size: "n", "method": method, "threshold": "rest"}
    plain = cells(rates(table, **options), "observed", "lower", "upper", "p_value")
    weighted = cells(rates(table, **options, weight="w"))
    assert all(weighted[name] == pytest.approx(values) for name, values in plain.items())


def test_weights_give_the_linearised_variance(frame, cells):
    y, w = np.array([1, 1, 0, 0, 0, 0, 0, 0]), np.array([5.0, 3, 1, 1, 2, 2, 4, 4])
    rate = np.average(y, weights=w)
    size = rate * (1 - rate) / ((w * (y - rate)) ** 2).sum() * w.sum() ** 2
    result = cells(rates(frame(y=y, w=w), outcome="y", weight="w", method="clopper-pearson"))
    assert result["count"] + result["total"] == [2, 8]
    assert result["observed"] + result["effective_total"] == pytest.approx([rate, size])
    assert result["upper"] == pytest.approx([stats.beta.ppf(0.975, rate * size + 1, size - rate * size)])


def test_without_an_event_the_size_is_that_of_kish(frame, cells):
    result = cells(rates(frame(y=[0, 0, 0], w=[1, 2, 7]), outcome="y", weight="w"))
    assert result["effective_total"] == pytest.approx([100 / 54])


def test_clusters_give_the_size_of_korn_and_graubard(frame, cells):
    k, n = np.array([2, 9, 4, 14, 6, 5, 11, 3]), np.full(8, 40)
    rate, variance = k.sum() / 320, np.var(k / n, ddof=1) / 8
    size = rate * (1 - rate) / variance * (stats.t.ppf(0.975, 319) / stats.t.ppf(0.975, 7)) ** 2
    by_user = cells(rates(frame(u=np.arange(8), k=k, n=n), count="k", total="n", cluster="u"))
    assert by_user["effective_total"] == pytest.approx([size], rel=0.005)
    cases = frame(u=np.repeat(np.arange(8), 40), y=(np.arange(40) < k[:, None]).ravel())
    assert cells(rates(cases, outcome="y", cluster="u"))["upper"] == pytest.approx(by_user["upper"])


def test_groups_that_cannot_show_their_correlation_borrow_it(cells):
    k = np.random.default_rng(7).binomial(50, np.random.default_rng(8).beta(1, 9, 400))
    groups = ["many"] * 400 + ["none"] * 10 + ["one"]
    table = pa.table({"g": groups, "u": np.arange(411), "k": [*k, *[0] * 10, 5], "n": [50] * 411})
    design_effect = 1 + 49 / 11
    sizes = cells(rates(table, **COUNTS, cluster="u"))["effective_total"]
    assert sizes == pytest.approx(np.array([20_000, 500, 50]) / design_effect, rel=0.2)


def test_one_cluster_alone_is_worth_one_case(frame, cells):
    with pytest.warns(Note, match="each cluster is worth one case"):
        result = rates(frame(u=["x"], k=[30], n=[100]), count="k", total="n", cluster="u")
    assert cells(result)["effective_total"] == pytest.approx([1])


@given(
    st.lists(
        st.tuples(*[st.integers(0, 3)] * 4, st.sampled_from([0, 1e-6, 1, 2.5, 1e6])), min_size=1, max_size=12
    ),
    st.sampled_from(["total", "exposure"]),
    st.sampled_from([None, "u"]),
)
def test_effective_counts_are_possible_and_no_more_than_the_cases(rows, size, cluster):
    g, u, k, failures, w = map(np.array, zip(*rows, strict=True))
    table = pa.table({"g": g, "u": u, "k": k, "n": k + failures, "w": w})
    options = {"by": "g", "count": "k", size: "n", "weight": "w", "cluster": cluster}
    result = rates(table, **options, threshold="rest", prior=(1, 1)).to_pandas()
    assert result[f"effective_{size}"].between(0, result[size]).all()
    assert result["effective_count"].between(0, result[f"effective_{size}"] * (1 + 1e-12)).all()
    assert result["p_value"].dropna().between(0, 1).all()
    assert (result["lower"] <= result["upper"]).all()


@pytest.mark.parametrize("size", ["total", "exposure"])
def test_the_limits_hold_the_observed_rate_however_little_the_events_weigh(size):
    table = pa.table({"k": [1, 0], "n": [1, 50], "w": [0.001, 1]})
    (result,) = rates(table, count="k", **{size: "n"}, weight="w").to_pylist()
    assert result["lower"] <= result["observed"] <= result["upper"]


def test_clusters_restore_coverage_and_silence_false_flags():
    rng, groups, users = np.random.default_rng(9), 1500, 30
    k = rng.binomial(100, rng.beta(0.1 * 49, 0.9 * 49, groups * users))
    table = pa.table({"g": np.arange(len(k)) // users, "u": np.arange(len(k)), "k": k, "n": 0 * k + 100})
    plain, clustered = (rates(table, **COUNTS, threshold=0.1, cluster=u).to_pandas() for u in (None, "u"))
    assert plain.eval("lower <= 0.1 <= upper").mean() < 0.8
    assert clustered.eval("lower <= 0.1 <= upper").mean() >= 0.93
    assert clustered["flag"].count() == 0 < plain["flag"].count()


def test_a_learned_prior_takes_the_effective_counts():
    rng = np.random.default_rng(10)
    k = rng.binomial(100, rng.beta(2, 18, 600))
    table = pa.table({"g": np.arange(600) // 20, "u": np.arange(600), "k": k, "n": 0 * k + 100})
    plain, clustered = (rates(table, **COUNTS, prior="learn", cluster=u).to_pandas() for u in (None, "u"))
    assert clustered["mean"].std() < plain["mean"].std() / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "negative"}, "which is negative"),
        ({"weight": "blank"}, '"blank" is blank'),
        ({"cluster": "blank"}, '"blank" is blank'),
        ({"cluster": "g"}, "both the groups and the clusters"),
        ({"cluster": "n", "forecast": 5}, "forecast= cannot be used"),
    ],
)
def test_bad_designs_are_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        rates(frame(g=["a", "a"], k=[1, 2], n=[5, 6], negative=[1, -1], blank=[1, None]), **COUNTS, **options)


def test_effective_counts_are_never_added_up(frame):
    table = frame(g=["a", "a"], k=[1, 2], n=[5, 6], w=[1, 2])
    with pytest.raises(InputError, match="cannot be added up"):
        rates(table, **COUNTS, weight="w", previous=rates(table, **COUNTS))
    with pytest.raises(InputError, match="cannot be added up"):
        rates(table, **COUNTS, previous=rates(table, **COUNTS, weight="w"))
