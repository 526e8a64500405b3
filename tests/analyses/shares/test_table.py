import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from outof import Dirichlet, InputError, Note, rates, shares

WIDE = {"shop": ["b", "a", "b "], "low": [1, 0, 2], "mid": [0, 0, 4], "high": [3, 2, 0]}
LEVELS = ["low", "mid", "high"]
LONG = {"shop": [*"bbab", "b"], "said": ["low", "mid", "high", "high", " low"], "n": [1, 4, 2, 3, 2]}
CASES = {name: np.repeat(LONG[name], LONG["n"]).tolist() for name in ("shop", "said")}
WAYS = [
    (WIDE, {"columns": LEVELS}),
    (LONG, {"category": "said", "count": "n", "categories": LEVELS}),
    (CASES, {"category": "said", "categories": LEVELS}),
]


@pytest.mark.parametrize(("table", "options"), WAYS)
def test_every_layout_and_engine_gives_the_same_shares(frame, cells, table, options):
    result = cells(shares(frame(**table), by="shop", **options))
    assert " ".join(result) == "shop category count total missing observed mean lower upper"
    assert (result["shop"], result["category"]) == (list("aaabbb"), LEVELS * 2)
    count, total = np.array([0, 0, 2, 3, 4, 3]), np.repeat([2, 10], 3)
    assert (result["count"], result["total"]) == (count.tolist(), total.tolist())
    assert result["mean"] == pytest.approx((count + 2 / 3) / (total + 2))
    against_the_rest = stats.beta(count + 1, total - count + 1)
    assert result["lower"] == pytest.approx(against_the_rest.ppf(0.025) * (count > 0))
    assert result["upper"] == pytest.approx(np.where(count < total, against_the_rest.ppf(0.975), 1))


@pytest.mark.filterwarnings("ignore:Learned a prior")
@pytest.mark.parametrize("prior", [None, "uniform", "jeffreys", (2, 30), "learn"])
def test_two_categories_equal_rates(prior):
    rng = np.random.default_rng(0)
    total = rng.integers(0, 60, 80)
    table = pd.DataFrame(
        {"g": range(80), "yes": (yes := rng.binomial(total, rng.beta(2, 9, 80))), "no": total - yes}
    )
    theirs = rates(table, by="g", count="yes", failures="no", prior=prior, level=0.9)
    options = {"by": "g", "columns": ["yes", "no"], "prior": prior, "level": 0.9}
    ours, rated = shares(table, **options)[::2], shares(table, scores=[1, 0], **options)
    for name, as_rating in (("mean", "rating"), ("lower", "rating_lower"), ("upper", "rating_upper")):
        assert ours[name].to_numpy() == pytest.approx(theirs[name].to_numpy(), rel=1e-6)
        assert rated[as_rating].to_numpy() == pytest.approx(theirs[name].to_numpy(), rel=1e-6)


def test_the_default_does_not_drown_a_clear_winner_among_many_categories():
    table = pd.DataFrame({"said": [0] * 18 + [1, 2]})
    assert shares(table, category="said", categories=range(50))["mean"][0] == pytest.approx(18.04 / 22)
    flat = shares(table, category="said", categories=range(50), prior="uniform")
    assert flat["mean"][0] == pytest.approx(19 / 70)


@pytest.mark.parametrize("prior", [[1, 2, 3], {"LOW": 1, "mid": 2, "high": 3}, Dirichlet([1, 2, 3])])
def test_a_stated_prior_gives_means_and_limits(prior):
    result = shares(pd.DataFrame(WIDE), by="shop", columns=LEVELS, prior=prior)[:3]
    marginals = stats.beta([1, 2, 5], [7, 6, 3])
    assert result[["mean", "lower", "upper"]].T.to_numpy() == pytest.approx(
        np.array([marginals.mean(), *marginals.interval(0.95)])
    )


@pytest.mark.parametrize(
    ("table", "order"),
    [
        (pd.DataFrame({"c": pd.Categorical(["high", "low"], LEVELS, ordered=True)}), LEVELS),
        (pl.DataFrame({"c": pl.Series(["high", "low"], dtype=pl.Enum(LEVELS))}).lazy(), LEVELS),
        (pd.DataFrame({"c": ["poor", "fair", "poor", "good"]}), ["poor", "fair", "good"]),
        (pd.DataFrame({"c": [10, 9, 1]}), [1, 9, 10]),
        (pd.DataFrame({"c": ["10", "-2.5", "9"]}), ["-2.5", "9", "10"]),
    ],
)
def test_the_order_of_categories_is_kept(cells, table, order):
    assert cells(shares(table, category="c"))["category"] == order


def test_an_unordered_categorical_does_not_say_which_score_is_whose():
    table = pd.DataFrame({"g": list("aabb"), "c": pd.Categorical(["good", "good", "poor", "fair"])})
    with pytest.raises(InputError, match="no order of their own"):
        shares(table, by="g", category="c", scores=[1, 2, 3])
    table["c"] = table.c.cat.reorder_categories(["poor", "fair", "good"], ordered=True)
    assert shares(table, by="g", category="c", scores=[1, 2, 3]).observed.tolist() == [3, 1.5]


def test_five_stars_from_two_votes_do_not_top_the_list(frame, cells):
    table = frame(total=["few", "many", "none"], a=[0, 5, 0], b=[0, 20, 0], c=[2, 75, 0])
    result = cells(shares(table, columns=list("abc"), scores=[1, 3, 5]))
    assert (result["total_input"], result["rank"]) == (["few", "many", "none"], [2, 1, None])
    assert result["observed"] == [5, 4.4, None]
    assert result["rating"] == pytest.approx([4, 446 / 102, 3])
    draws = np.random.default_rng(0).dirichlet(np.array([5, 20, 75]) + 2 / 3, 200_000) @ [1, 3, 5]
    limits = result["rating_lower"][1], result["rating_upper"][1]
    assert limits == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.003)


def test_stars_are_their_own_scores_though_some_are_unused():
    result = shares(pd.DataFrame({"stars": [5, 5, 1, 4]}), category="stars", scores=range(1, 6))
    assert result.filter(like="count_").to_numpy().tolist() == [[1, 0, 0, 1, 2]]


def test_learned_limits_hold_their_level_and_beat_the_default():
    rng = np.random.default_rng(1)
    truth, stars = rng.dirichlet([1, 2, 6, 12, 9], 3000), np.arange(1, 6)
    table = pd.DataFrame(rng.multinomial(rng.integers(1, 60, 3000), truth), columns=list("abcde"))
    for scores, real, names in (
        (None, truth.ravel(), ["mean", "lower", "upper"]),
        (stars, truth @ stars, ["rating", "rating_lower", "rating_upper"]),
    ):
        with pytest.warns(Note, match="Learned a prior .* from 3,000 groups"):
            mean, lower, upper = shares(table, columns=list("abcde"), scores=scores, prior="learn")[
                names
            ].T.values
        assert np.mean((lower <= real) & (real <= upper)) == pytest.approx(0.95, abs=0.015)
        plain = shares(table, columns=list("abcde"), scores=scores)[names[0]]
        assert np.mean((mean - real) ** 2) < 0.6 * np.mean((plain - real) ** 2)


@pytest.mark.filterwarnings("ignore:.*added to no category")
@pytest.mark.parametrize("scores", [None, {"low": 1, "mid": 2, "high": 3, "top": 4}])
def test_previous_gives_the_result_of_all_the_rows(frame, cells, scores):
    old = {"shop": ["a", "a", "c", "a"], "said": ["low", "mid", "mid", None], "n": [1, 2, 3, 1]}
    new = {"shop": ["b", "a"], "said": ["top", "mid"], "n": [4, 5]}
    options = {"by": "shop", "category": "said", "count": "n", "scores": scores}
    earlier = shares(frame(**old), **options)
    together = shares(frame(**{name: old[name] + new[name] for name in old}), **options)
    assert cells(shares(frame(**new), previous=earlier, **options)) == cells(together)
    assert cells(together)["missing"][0] == 1


def test_previous_must_have_the_same_keys():
    earlier = shares(pd.DataFrame(WIDE), by="shop", columns=LEVELS)
    with pytest.raises(InputError, match='also divided by "shop"'):
        shares(pd.DataFrame(LONG), category="said", count="n", previous=earlier)


def test_rows_left_out_are_counted(frame, cells):
    table = frame(g=[*"aaab"], x=["1", "<5", None, "-1"], y=[2, 3, None, 1])
    options = {"by": "g", "columns": ["x", "y"]}
    with pytest.raises(InputError, match='"x" is "<5"'):
        shares(table, **options)
    with pytest.raises(InputError, match='"x" is -1'):
        shares(table, missing="zero", **options)
    with pytest.warns(Note):
        skipped, zeroed = (
            cells(shares(table, missing=how, skip_invalid=True, **options)) for how in ("skip", "zero")
        )
    assert (skipped["count"], skipped["missing"]) == ([1, 2, 0, 0], [2, 2, 1, 1])
    assert (zeroed["count"], zeroed["missing"]) == ([1, 5, 0, 0], [1, 1, 1, 1])
    assert skipped["mean"][2:] == [None, None]


def test_blank_categories_are_counted(frame, cells):
    with pytest.warns(Note, match='2 rows with no "c"'):
        result = cells(shares(frame(c=["x", None, "y", None], n=[1, 5, 2, 5]), category="c", count="n"))
    assert (result["total"], result["missing"]) == ([3, 3], [2, 2])


def test_periods(frame, cells):
    table = frame(day=["2024-01-30", "2024-02-01", "2024-01-02"], c=["x", "y", "y"])
    assert cells(shares(table, category="c", date="day", period="month"))["count"] == [1, 1, 0, 1]


def test_no_rows_give_no_groups(frame, cells):
    table = frame(g=np.array([], int), x=np.array([], int), y=np.array([], int))
    assert cells(shares(table, by="g", columns=["x", "y"], scores=[0, 1]))["rank"] == []
    assert cells(shares(table, by="g", category="x"))["mean"] == []


@pytest.mark.parametrize(
    ("table", "options", "said"),
    [
        (WIDE, {}, "one of these ways"),
        (WIDE, {"columns": ["low"]}, "two or more columns"),
        (WIDE, {"columns": ["low", "LOW"]}, "named twice"),
        (WIDE, {"columns": LEVELS, "scores": [1, 2]}, "2 values, but there are 3"),
        (WIDE, {"columns": LEVELS, "scores": [1, 1, 1]}, "not all the same"),
        (WIDE, {"columns": LEVELS, "prior": "haldane"}, "jeffreys"),
        (WIDE, {"columns": LEVELS, "by": "low"}, "cannot also name the groups"),
        (WIDE | {"Total": [4, 2, 6]}, {"columns": [*LEVELS, "total"]}, "count twice"),
        (LONG, {"category": "said", "scores": [1, 2, 3]}, "no order of their own"),
        (LONG, {"category": "said", "scores": {"low": 1, "mid": 2}}, 'leaves out "high"'),
        ({"c": ["x", "x"]}, {"category": "c"}, "1 category"),
        ({"c": ["x", "y"], "n": [1, None]}, {"category": "c", "count": "n"}, '"n" is blank'),
        ({"c": ["x", "y", "All"], "n": [1, 2, 3]}, {"category": "c", "count": "n"}, "count twice"),
        (
            {"g": [1, 1, 1], "ward": ["p", "q", "Total"], "x": [1, 2, 3], "y": [5, 6, 11]},
            {"by": "g", "columns": ["x", "y"]},
            "count twice",
        ),
    ],
)
def test_refusals(frame, table, options, said):
    with pytest.raises(InputError, match=said):
        shares(frame(**table), **options)


def test_each_row_of_a_wide_table_can_be_told_in_the_result(frame, cells):
    assert cells(shares(frame(x=[1, 2], y=[3, 4]), columns=["x", "y"]))["row"] == [0, 0, 1, 1]
    named = shares(pd.DataFrame(WIDE, index=[*"pqr"]), columns=LEVELS)
    assert named.loc["q", "count"].tolist() == [0, 0, 2]
