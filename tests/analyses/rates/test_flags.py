import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from outof import InputError, Note, rates, read

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
COUNTS = {"by": "g", "count": "k", "total": "n"}
K, N = np.array([30, 5, 0, 11]), np.array([100, 110, 90, 130])


@pytest.fixture
def wards(frame):
    return frame(g=list("abcd"), k=K, n=N, e=[10.0, 6.5, 8.25, 12.0], percent=[10.5, 6, 9, 9])


def doubled(distribution, count):
    return np.minimum(1, 2 * np.minimum(distribution.cdf(count), distribution.sf(count - 1)))


def test_a_threshold(wards, cells):
    with pytest.warns(
        Note, match=r"Flagged 2 of 4 groups \(1 above, 1 below\).*luck alone gives up to 0.2 such"
    ):
        result = cells(rates(wards, **COUNTS, threshold=0.08))
    p_values = doubled(stats.binom(N, 0.08), K)
    assert result["p_value"] == pytest.approx(p_values)
    assert result["q_value"] == pytest.approx(stats.false_discovery_control(p_values))
    assert result["flag"] == ["above", None, "below", None]
    assert "p_above" not in result


def test_p_above_needs_a_stated_prior(wards, cells):
    result = cells(rates(wards, **COUNTS, threshold=0.08, prior=(2, 20)))
    assert result["p_above"] == pytest.approx(stats.beta(K + 2, N - K + 20).sf(0.08))


def test_the_rest_is_that_of_the_level(frame, cells):
    table = frame(g=list("abcde"), s=["x", "x", None, " ", "y"], k=[*K, 1], n=[*N, 9])
    with pytest.warns(Note, match="1 group has no rest"):
        result = cells(rates(table, **COUNTS, within="s", threshold="rest"))
    other = [1, 0, 3, 2]
    assert result["p_value"][:4] == pytest.approx(doubled(stats.hypergeom(N + N[other], K + K[other], N), K))
    assert result["p_value"][4] is None
    assert cells(rates(table, count="k", total="n", within="s", threshold="rest"), "q_value") == {
        "q_value": result["q_value"]
    }


def test_exposures(wards, cells):
    options = {"by": "g", "count": "k", "exposure": "n"}
    assert cells(rates(wards, **options, threshold=0.08))["p_value"] == pytest.approx(
        doubled(stats.poisson(0.08 * N), K)
    )
    against_rest = doubled(stats.binom(K.sum(), N / N.sum()), K)
    assert cells(rates(wards, **options, threshold="rest"))["p_value"] == pytest.approx(against_rest)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"expected": "e"}, np.array([10, 6.5, 8.25, 12])),
        ({"expected": "percent", "expected_as": "percent"}, N * [0.105, 0.06, 0.09, 0.09]),
    ],
)
def test_case_mix_per_exposure_gives_exact_poisson_ratios(wards, cells, options, expected):
    options = {"by": "g", "count": "k", "exposure": "n", **options}
    result = cells(rates(wards, **options))
    assert result["expected"] == pytest.approx(expected)
    assert result["ratio"] == pytest.approx(K / expected)
    assert result["ratio_lower"] == pytest.approx(np.nan_to_num(stats.chi2.ppf(0.025, 2 * K)) / 2 / expected)
    assert result["ratio_upper"] == pytest.approx(stats.chi2.ppf(0.975, 2 * K + 2) / 2 / expected)
    assert result["p_value"] == pytest.approx(doubled(stats.poisson(expected), K))
    one_sided = cells(rates(wards, **options, side="upper"))
    assert one_sided["ratio_upper"] == pytest.approx(stats.chi2.ppf(0.95, 2 * K + 2) / 2 / expected)


def test_common_outcomes_get_the_binomial_test_and_possible_limits(frame, cells):
    k, expected = [800, 1000, 850, 900], [850, 950, 850, 950]
    result = cells(rates(frame(g=list("ABCD"), k=k, n=[1000] * 4, e=expected), **COUNTS, expected="e"))
    risk = np.array(expected) / 1000
    assert result["p_value"] == pytest.approx(doubled(stats.binom(1000, risk), np.array(k)), rel=1e-9, abs=0)
    assert result["p_value"][3] == pytest.approx(1.68e-10, rel=0.003, abs=0)
    assert result["flag"] == ["below", "above", None, "below"]
    limits = np.transpose([stats.binomtest(count, 1000).proportion_ci() for count in k])
    assert np.array([result["ratio_lower"], result["ratio_upper"]]) == pytest.approx(limits / risk)


def test_the_binomial_at_the_mean_risk_is_cautious_where_risks_vary():
    risks, chances = np.linspace(0.02, 0.9, 30), np.ones(1)
    for risk in risks:
        chances = np.convolve(chances, [1 - risk, risk])
    table = pd.DataFrame({"g": range(31), "k": range(31), "n": 30, "e": risks.sum()})
    p_value = rates(table, **COUNTS, expected="e", expected_as="count", allow_totals=True).p_value
    assert all(chances[p_value <= level].sum() <= level for level in p_value)


def test_against_the_rest_equal_risks_give_fishers_test_and_unequal_ones_are_allowed_for():
    table = pd.DataFrame({"g": list("abc"), "k": [900, 950, 960], "n": 1000, "e": 940.0})
    plain = rates(table, **COUNTS, threshold="rest").p_value
    assert rates(table, **COUNTS, threshold="rest", expected="e").p_value.tolist() == pytest.approx(
        plain.tolist(), rel=1e-6
    )
    # Each has twice the odds that were expected of it.
    table = table.assign(k=[400, 750, 947], e=[250.0, 600, 900])
    assert rates(table, **COUNTS, threshold="rest", expected="e").p_value.min() > 0.1


def test_counts_with_only_what_was_expected(frame, cells):
    table, options = (
        frame(g=list("AB"), k=[53, 20], e=[48.62, 31.5]),
        {"by": "g", "count": "k", "expected": "e"},
    )
    first = rates(table, **options)
    result = cells(first)
    figures = [result[name][0] for name in ("ratio", "ratio_lower", "ratio_upper")]
    assert figures == pytest.approx([1.0901, 0.81655, 1.42586], abs=2e-5)
    assert result["p_value"] == pytest.approx(doubled(stats.poisson([48.62, 31.5]), np.array([53, 20])))
    assert cells(rates(table, **options, previous=first))["expected"] == pytest.approx([97.24, 63])
    with pytest.raises(InputError, match='expected_as="percent" needs total='):
        rates(table, **options, expected_as="percent")


@pytest.mark.parametrize("risks", [[0.25, 0.25, 0.5, 0.125], ["25%", "25 %", "50%", "12.5%"]])
def test_each_case_brings_its_own_risk(frame, cells, risks):
    table = frame(g=list("aaab"), died=[1, 1, 0, 0], risk=risks)
    assert cells(rates(table, by="g", outcome="died", expected="risk"))["expected"] == [1, 0.125]


def test_a_row_without_an_expectation_is_refused_or_counted_as_missing(frame, cells):
    table = frame(g=list("aaa"), died=[1, 1, 0], risk=[None, None, 0.5])
    with pytest.raises(InputError, match='"risk" is blank'):
        rates(table, by="g", outcome="died", expected="risk")
    result = rates(table, by="g", outcome="died", expected="risk", missing="skip")
    assert cells(result, "count", "total", "missing") == {"count": [0], "total": [1], "missing": [2]}


@pytest.mark.parametrize(("held", "factor"), [("percent", 100), ("rate", 1)])
@pytest.mark.parametrize("typical_total", [30, 100, 1000])
def test_a_wrong_unit_does_not_pass(held, factor, typical_total):
    rng = np.random.default_rng(4)
    n, risk = rng.integers(typical_total // 4, 7 * typical_total // 4, 400), rng.uniform(0.002, 0.009, 400)
    table = pa.table({"k": rng.binomial(n, risk * 5), "n": n, "e": 5 * risk * factor})
    with pytest.raises(InputError, match=f'expected_as="{held}"'):
        rates(table, count="k", total="n", expected="e")


def test_a_stated_unit_that_fits_badly_gets_a_note(frame):
    table = frame(g=list("ab"), k=[4, 9], n=[1000, 1500], e=[0.5, 0.75])
    with pytest.warns(Note, match="better as percentages"):
        rates(table, **COUNTS, expected="e", expected_as="rate")


def test_previous_adds_expected_counts(wards, cells):
    first = rates(wards, **COUNTS, expected="e")
    both = cells(rates(wards, **COUNTS, expected="e", previous=first))
    assert both["expected"] == [20, 13, 16.5, 24]
    with pytest.raises(InputError, match="made without expected"):
        rates(wards, **COUNTS, expected="e", previous=rates(wards, **COUNTS))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 5}, "For 5%, give 0.05"),
        ({"threshold": "others"}, '"rest"'),
        ({"threshold": float("nan")}, "Give one rate"),
        ({"threshold": 0.1, "fdr": 5}, "between 0 and 1"),
        ({"threshold": 0.1, "expected": "e"}, "already says"),
        ({"expected_as": "rate"}, "was not given"),
        ({"expected": "e", "expected_as": "odds"}, "Give one of"),
        ({"within": "e"}, "nothing compares"),
        ({"within": "g", "rank": True}, "one group"),
        ({"trend": False}, 'prior="learn"'),
        ({"prior": "learn", "method": "wilson"}, "equal-tailed"),
    ],
)
def test_options_without_a_meaning_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        rates(pa.table({"g": ["a"], "k": [1], "n": [5], "e": [1.0]}), **COUNTS, **options)


@pytest.mark.parametrize("options", [{"threshold": "rest"}, {"threshold": 0.05}])
def test_few_tables_without_differences_have_any_flag(options):
    rng, tables = np.random.default_rng(5), 200
    totals = np.ceil(rng.lognormal(5, 1.5, (tables, 60))).astype(int)
    results = (
        rates(pa.table({"k": rng.binomial(n, 0.05), "n": n}), count="k", total="n", **options) for n in totals
    )
    assert sum(result["flag"].null_count < len(result) for result in results) <= 0.05 * tables


def test_bristol_is_flagged(data):
    table = read(data / "child-heart-surgery.csv")
    result = rates(table, by="Hospital", count="Deaths", total="Operations", threshold="rest", rank=True)
    above = result.to_pandas().query("flag == 'above'")
    assert above[["Hospital", "rank"]].values.tolist() == [["Bristol", 1]]


def test_new_york_agrees_with_the_state(data):
    table = pd.read_csv(data / "ny-cardiac.csv")
    table["predicted"] = table["Expected Mortality Rate"] * table["Number of Cases"] / 100
    drop = {"Hospital Name": "NYS - All Hospitals"}
    result = rates(table, count="Number of Deaths", expected="predicted", drop=drop)
    differs = result["Comparison Results"].str.contains("significantly")
    assert len(result) == 2757
    assert ((result["p_value"] < 0.05) == differs).sum() >= 2750
    assert not ((result["count"] == 0) & (result["flag"] == "above")).any()


@pytest.mark.parametrize("dtype", [object, "category"])
def test_percentages_in_any_pandas_type_and_under_any_index(dtype):
    risks = pd.Series(["50%", "25%", "10%"], index=[7, 3, 3], dtype=dtype)
    table = pd.DataFrame({"g": ["a", "a", "b"], "died": [1, 0, 0], "risk": risks})
    assert rates(table, by="g", outcome="died", expected="risk")["expected"].tolist() == [0.75, 0.1]
