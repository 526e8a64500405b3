import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import outof
from outof import InputError, Note

COUNTS = {"arm": "arm", "count": "k", "total": "n"}
BETTER, WORSE = "better than control", "worse than control"
NEUTRAL = 1 / 3

pytestmark = pytest.mark.filterwarnings("ignore:If the test has ended")


def compared(arm, k, n, g=None, **options):
    table = pa.table({"arm": list(arm), "k": k, "n": n} | ({"g": list(g)} if g else {}))
    return outof.compare(table, by="g" if g else None, **COUNTS, **options).to_pydict()


def chance_of_highest(arms):
    def integrand(x, own):
        return own.pdf(x) * np.prod([arm.cdf(x) for arm in arms if arm is not own], axis=0)

    return [integrate.fixed_quad(integrand, *arm.interval(1 - 1e-12), (arm,), 200)[0] for arm in arms]


def test_cookie_cats(data):
    table = pd.read_csv(data / "cookie-cats.csv.gz")
    with pytest.warns(Note, match=r"the split is uneven \(p = 0\.0087\)"):
        result = outof.compare(table, arm="version", outcome="retention_7", prior="uniform")
    control, arm = result.to_dict("records")
    assert (control["version"], control["verdict"], arm["count"]) == ("gate_30", "control", 8279)
    assert arm["p_better"] == pytest.approx(0.00077734, abs=5e-9)
    limits = [arm[f"{name}_{end}"] for name in ("difference", "lift") for end in ("lower", "upper")]
    assert limits == pytest.approx([-0.0132817, -0.0031212, -0.0688902, -0.0166340], abs=5e-8)
    assert [arm["expected_loss"], control["expected_loss"]] == pytest.approx(
        [0.00820173, 5.47813e-7], rel=1e-6
    )


def test_experiments_of_different_sizes_on_every_engine(frame, cells):
    table = frame(g=[2, 1, 2, 1, 2], arm=list("cbaab"), k=[20, 200, 100, 100, 110], n=[1000] * 5)
    result = outof.compare(table, by="g", **COUNTS)
    found = cells(result)
    assert type(result) is type(table)
    assert (found["g"], found["arm"]) == ([1, 1, 2, 2, 2], list("ababc"))
    assert found["verdict"] == ["control", BETTER, "control", "undecided", WORSE]
    arms = [stats.beta(k + NEUTRAL, 1000 - k + NEUTRAL) for k in (100, 110, 20)]
    assert found["p_best"][2:] == pytest.approx(chance_of_highest(arms), abs=1e-9)
    assert found["p_better"][2:4] == [None, pytest.approx(chance_of_highest(arms[:2])[1])]
    assert (found["difference"][3], found["lift"][3]) == pytest.approx((0.01, 0.1))


def test_every_way_of_counting_and_yesterdays_result_agree(frame, cells):
    expected = compared("ab", [2, 4], [6, 6])
    rows = frame(arm=["a"] * 6 + ["b"] * 6, y=["won"] * 2 + ["lost"] * 6 + ["won"] * 4)
    assert cells(outof.compare(rows, arm="arm", outcome="y", event="won")) == expected
    failures = frame(arm=["b", "a"], k=[4, 2], f=[2, 4])
    assert cells(outof.compare(failures, arm="arm", count="k", failures="f")) == expected
    earlier = outof.compare(frame(arm=["a", "b"], k=[2, 1], n=[6, 2]), **COUNTS)
    assert cells(outof.compare(frame(arm=["b"], k=[3], n=[4]), previous=earlier, **COUNTS)) == expected


def test_exposures_compare_as_gammas():
    table = pa.table({"arm": ["a", "b"], "k": [200, 30], "t": [50.5, 20.25]})
    found = outof.compare(table, arm="arm", count="k", exposure="t", better="lower").to_pydict()
    assert found["verdict"] == ["control", BETTER]
    ratio = stats.betaprime(30 + NEUTRAL, 200 + NEUTRAL, scale=50.5 / 20.25)
    assert (found["lift_upper"][1] + 1, found["p_better"][1]) == pytest.approx(
        (ratio.isf(0.025), ratio.cdf(1))
    )


@settings(max_examples=30)
@given(st.lists(st.integers(1, 299), min_size=2, max_size=5))
def test_lower_is_better_mirrors_counting_the_other_outcome(counts):
    arms, totals = "abcde"[: len(counts)], [300] * len(counts)
    lower, higher = (
        compared(arms, counts, totals, better="lower"),
        compared(arms, 300 - np.array(counts), totals),
    )
    assert lower["verdict"] == higher["verdict"]
    assert sum(lower["p_best"]) == pytest.approx(1)
    for name in ("p_better", "p_best", "expected_loss"):
        assert lower[name][1:] == pytest.approx(higher[name][1:], abs=1e-9)


@pytest.mark.parametrize(
    ("arms", "control", "expected"),
    [
        (["new", "Control", "blue"], None, "Control"),
        (["old", "new", "newer"], None, "old"),
        (["10", "9", "11"], None, "9"),
        (["a", "b", "control"], " B", "b"),
        ([0, 1, 2], 1, 1),
        ([0.5, 1.0, 2.0], "1", 1),
        ([False, True], True, True),
    ],
)
def test_the_control(arms, control, expected):
    found = compared(arms, [5] * len(arms), [50] * len(arms), control=control)
    assert found["arm"][found["verdict"].index("control")] == expected


def test_a_categoricals_first_category_is_the_control():
    table = pd.DataFrame(
        {"arm": pd.Categorical(["a", "z"], ["z", "a"], ordered=True), "k": [5, 6], "n": [50, 50]}
    )
    assert outof.compare(table, **COUNTS).set_index("arm")["verdict"]["z"] == "control"


def test_a_segment_without_the_control_is_pointed_out():
    counts = {"arm": "abbc", "k": [5] * 4, "n": [50] * 4, "g": "xxyy"}
    with pytest.warns(Note, match='"g" is "y": there is no arm "a"'):
        found = compared(**counts, control="a")
    assert found["verdict"] == ["control", "undecided", "not compared", "not compared"]
    assert (found["p_better"][2:], found["p_best"][2:]) == ([None, None], pytest.approx([0.5, 0.5]))
    with pytest.warns(Note, match='"g" is "y": the arm taken for the control'):
        compared(**counts)


def test_one_arm_and_no_rows():
    with pytest.warns(Note, match="only one arm"):
        found = compared("a", [5], [50])
    assert (found["verdict"], found["p_best"]) == (["not compared"], [None])
    empty = pa.table({"arm": ["a"], "k": [1], "n": [2]}).slice(0, 0)
    assert outof.compare(empty, **COUNTS).shape == (0, len(found))


@pytest.mark.parametrize("counts", [[10, 0, 20], [9990, 10, 9980]])
def test_a_prior_that_nobody_chose_favours_no_arm(counts):
    with pytest.warns(Note, match="too small"):
        found = compared("abc", counts, [10_000, 10, 10_000], split="any")
    assert found["p_best"] == found["expected_loss"] == [None] * 3
    assert [value is None for value in found["p_better"]] == [True, True, False]
    assert None not in compared("abc", counts, [10_000, 10, 10_000], split="any", prior=(1, 1))["p_best"]


def test_no_event_where_some_were_expected_is_evidence():
    old, new = (stats.beta(k + NEUTRAL, 100 - k + NEUTRAL) for k in (2, 0))
    expected = integrate.quad(lambda x: old.pdf(x) * new.sf(x), 0, 0.5, epsabs=1e-12)[0]
    assert compared("ab", [2, 0], [100, 100])["p_better"][1] == pytest.approx(expected)


def test_an_arm_without_cases_keeps_its_row():
    with pytest.warns(Note):
        found = compared("abc", [5, None, 40], [50, None, 50], split="any")
    assert (found["missing"], found["mean"][1]) == ([0, 1, 0], None)
    assert found["verdict"] == ["control", "not compared", BETTER]


def test_more_segments_or_a_higher_level_ask_for_more_evidence():
    def verdict(segments, **options):
        counts = [100, 162] + [100] * (2 * segments - 2)
        g = sorted([*range(segments)] * 2)
        return compared("ab" * segments, counts, [1000] * 2 * segments, g, **options)["verdict"][1]

    assert [verdict(1), verdict(100), verdict(1, level=0.9999)] == [BETTER, "undecided", "undecided"]


@pytest.mark.parametrize("split", [[9, 1], (0.9, 0.1), {"b": 10, "a": 90}, "90/10", "a=90%, b=10%", "any"])
def test_a_planned_split_gets_no_note(split):
    assert compared("ab", [90, 10], [9010, 990], split=split)["total"] == [9010, 990]


def test_an_uneven_split_is_found_in_a_segment_or_over_all():
    with pytest.warns(Note, match=r'"b" has 860 \(8.6%, planned 10%\)'):
        compared("ab", [90, 10], [9140, 860], split=[9, 1])
    with pytest.warns(Note, match='"g" is "y": the split is uneven'):
        compared("ababc", [9] * 5, [500, 500, 500, 500, 380], "xxyyy")
    with pytest.warns(Note, match="over all experiments: the split is uneven"):
        compared("ab" * 12, [9] * 24, [520, 480] * 12, sorted([*range(12)] * 2))


def test_an_even_split_seldom_gets_a_note():
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        for _ in range(100):
            totals = rng.multinomial(900, [1 / 3] * 3, 6).ravel()
            compared("abc" * 6, [30] * 18, totals, sorted([*range(6)] * 3))
    assert len(notes) <= 3


def test_a_total_row_is_no_arm():
    counts = {"arm": ["a", "b", "Total"], "k": [11, 17, 28], "n": [101, 103, 204]}
    with pytest.raises(InputError, match="drop="):
        compared(**counts)
    with pytest.warns(Note, match="left out 1 row"):
        assert compared(**counts, drop={"arm": "Total"})["arm"] == ["a", "b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "c"}, 'the arms in "arm" are "a", "b"'),
        ({"by": "ARM"}, "Take it out"),
        ({"arm": None}, "must name one column"),
        ({"arm": "version"}, "no column"),
        ({"better": "more"}, '"higher", "lower"'),
        ({"split": [1, 1, 1]}, "has 3 shares"),
        ({"split": [1, 0]}, "above 0"),
        ({"split": 0.5}, "planned share"),
        ({"split": "half"}, "planned share"),
        ({"split": {"a": 1, "c": 1}}, 'names "c"'),
        ({"prior": "learn"}, "takes 20 to learn"),
        ({"prior": "lifts:0.1"}, "with their weights"),
        ({"within": "arm"}, "both name"),
        ({"cluster": "arm"}, "both name"),
        ({"fdr": 5}, "give 0.05"),
        ({"new_units": True}, "which was not given"),
        ({"level": 95}, "give 0.95"),
        ({"total": None, "exposure": "n", "split": [1, 1]}, "an exposure has none"),
    ],
)
def test_slips_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        outof.compare(pa.table({"arm": ["a", "b"], "k": [1, 2], "n": [9, 9]}), **COUNTS | options)
