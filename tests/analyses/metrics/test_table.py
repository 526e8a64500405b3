import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import outof
from outof import InputError, Note
from outof.analyses.summaries import summary_of
from outof.cli import commands

LABELS = {"truth": "y", "predicted": "guess"}
CELLS = pd.DataFrame({"y": [0, 0, 1, 1], "guess": [0, 1, 0, 1], "n": [20, 8, 3, 19]})
CASES = CELLS.loc[CELLS.index.repeat(CELLS.n), ["y", "guess"]].reset_index(drop=True)


def figure(found, metric, label=None):
    return found[(found.metric == metric) & (found["class"].fillna("") == (label or ""))].squeeze()


def forecasts(rows, power=1.0):
    """The stated chances are the true ones to this power."""
    rng = np.random.default_rng(1)
    chance = rng.random(rows)
    return pd.DataFrame(
        {"y": rng.binomial(1, chance), "p": chance**power, "site": rng.integers(2, size=rows)}
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=40)
@given(st.lists(st.tuples(*[st.sampled_from("abcd")] * 2, st.booleans()), max_size=25))
def test_each_groups_observed_values_are_scikit_learns(rows):
    table = pd.DataFrame([("a", "a", True), *rows], columns=["y", "guess", "group"])
    every = outof.metrics(table, **LABELS, by="group")
    known = every.dropna(subset="observed")
    assert ((known.lower <= known.observed + 1e-12) & (known.observed <= known.upper + 1e-12)).all()
    for group, found in every.groupby("group"):
        labels, classes = (
            table[table.group == group][["y", "guess"]].T.to_numpy(),
            found["class"].dropna().unique(),
        )
        by_class = metrics.precision_recall_fscore_support(
            *labels, labels=list(classes), zero_division=np.nan
        )
        expected = dict(zip(("precision", "recall", "f1"), by_class, strict=False)) | {
            "accuracy": metrics.accuracy_score(*labels),
            "balanced_accuracy": metrics.balanced_accuracy_score(*labels),
            "macro_f1": metrics.f1_score(*labels, average="macro"),
            "mcc": metrics.matthews_corrcoef(*labels),
        }
        for name, values in expected.items():
            assert found.observed[found.metric == name].tolist() == pytest.approx(
                np.ravel(values), nan_ok=True
            )


def test_every_engine_gives_the_counts_and_their_exact_limits(frame, cells):
    table = frame(**CASES.to_dict("list"), site=["x"] * 50)
    found = pd.DataFrame(cells(outof.metrics(table, **LABELS, by="site", event=1)))
    assert list(found) == [
        "site",
        "metric",
        "class",
        "count",
        "total",
        "observed",
        "lower",
        "upper",
        "missing",
    ]
    counts = {"precision": (19, 27), "recall": (19, 22), "specificity": (20, 28), "selection_rate": (27, 50)}
    for name, (count, total) in (counts | {"accuracy": (39, 50)}).items():
        row = found[found.metric == name].squeeze()
        assert (row["count"], row.total) == (count, total)
        assert (row.lower, row.upper) == pytest.approx(stats.binomtest(count, total).proportion_ci())
    f1, jaccard = figure(found, "f1", "1"), np.array(stats.binomtest(19, 30).proportion_ci())
    assert [f1.lower, f1.upper] == pytest.approx(2 * jaccard / (1 + jaccard))


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (CELLS, LABELS | {"count": "n"}),
        (pd.DataFrame({"TP": [19], "false positives": 8, "fn": 3, "tn": 20}), {}),
        (pd.crosstab(CASES.y, CASES.guess), {"truth": "y"}),
        (CASES.assign(p=CASES.guess * 0.2 + 0.3), {"truth": "y", "probability": "p"}),
    ],
)
def test_every_layout_gives_one_result(table, options):
    expected = outof.metrics(CASES, **LABELS)
    pd.testing.assert_frame_equal(outof.metrics(table, **options).head(14)[list(expected)], expected)


def test_rows_of_four_counts_are_not_added_up_unasked(frame, cells):
    table = frame(study=["b", "a"], tp=[5, 1], fp=[0, 1], fn=[0, 1], tn=[3, 1])
    with pytest.raises(InputError, match='as in by="study"'):
        outof.metrics(table)
    found = pd.DataFrame(cells(outof.metrics(table, by="study"))).query("metric == 'accuracy'")
    assert found[["study", "observed"]].to_numpy().tolist() == [["a", 0.5], ["b", 1]]


def test_the_margins_of_a_matrix_are_refused_and_the_remedy_works():
    square = pd.crosstab(CASES.y.astype(str), CASES.guess.astype(str), margins=True).reset_index()
    with pytest.warns(Note), pytest.raises(InputError, match=r'drop=\{"y": "All"\}'):
        outof.metrics(square, truth="y")
    with pytest.warns(Note) as notes:
        assert outof.metrics(square, truth="y", drop={"y": "All"}).total[0] == 50
    assert "total_column" in [note.message.code for note in notes]
    with pytest.warns(Note), pytest.raises(InputError, match=r'"y": "All"\} and drop=\{"guess": "All"'):
        outof.metrics(square.melt("y", var_name="guess"), **LABELS, count="value")


def test_blanks_are_counted_in_their_group(frame, cells):
    table = frame(y=[1, 0, None, None, 1], guess=[1, 0, 1, 1, None], site=list("aaaab"))
    with pytest.warns(Note, match="3 rows with a blank"):
        found = pd.DataFrame(cells(outof.metrics(table, **LABELS, by="site")))
    assert found.groupby("site").missing.first().tolist() == [2, 1]
    assert found[found.site == "b"][["observed", "lower", "upper"]].isna().all(axis=None)


def test_copies_of_a_case_in_its_cluster_add_no_certainty():
    once = outof.metrics(CASES, **LABELS)
    found = outof.metrics(pd.concat([CASES.reset_index()] * 6), **LABELS, cluster="index")
    assert found[["lower", "upper"]].to_numpy() == pytest.approx(
        once[["lower", "upper"]].to_numpy(), abs=0.01
    )


def test_clusters_give_a_class_the_effective_counts_of_rates():
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"user": rng.integers(40, size=300), "y": rng.integers(4, size=300)})
    table["guess"] = np.where(table.user % 3, table.y, table.user % 4)
    found = figure(outof.metrics(table, **LABELS, cluster="user"), "specificity", "0")
    others = table[table.y != 0].assign(right=table.guess != 0)
    expected = outof.rates(others, outcome="right", cluster="user", method="clopper-pearson").squeeze()
    assert (found.lower, found.upper) == pytest.approx((expected.lower, expected.upper), abs=0.005)


def test_a_million_million_pixels_have_limits_as_narrow_as_they_should():
    small, large = (outof.metrics(CELLS.assign(n=CELLS.n * k), **LABELS, count="n") for k in (10**4, 10**10))
    assert (large.upper - large.lower).tolist() == pytest.approx((small.upper - small.lower) / 1000, rel=0.01)


def test_periods_are_groups():
    table = CASES.assign(day=np.where(CASES.index % 2, "2026-01-05", "2026-02-11"))
    found = outof.metrics(table, **LABELS, date="day", period="month").query("metric == 'accuracy'")
    assert (found.month.astype(str).tolist(), found.total.tolist()) == (
        ["2026-01-01", "2026-02-01"],
        [25, 25],
    )


def test_calibration_has_each_bins_binomial_test():
    table = forecasts(2000, 1.5)
    found = outof.metrics(table, truth="y", probability="p").query("metric == 'calibration'")
    bins = table.groupby(np.floor(10 * table.p)).agg(k=("y", "sum"), n=("y", "size"), p=("p", "mean"))
    assert found[["count", "total", "expected"]].to_numpy(float) == pytest.approx(bins.to_numpy())
    tails = np.minimum(stats.binom.cdf(bins.k, bins.n, bins.p), stats.binom.sf(bins.k - 1, bins.n, bins.p))
    assert found.p_value.tolist() == pytest.approx(np.minimum(2 * tails, 1))
    assert found.q_value.tolist() == pytest.approx(stats.false_discovery_control(found.p_value))
    assert (found.bin.iloc[0], found.flag.iloc[0]) == ("0 to 0.1", "above")
    assert outof.metrics(forecasts(2000), truth="y", probability="p").flag.isna().all()


def test_chances_at_the_edges_fall_into_their_own_bins():
    table = pd.DataFrame({"y": [1, 1, 1], "p": np.float32([0, 0.7, 1])})
    found = outof.metrics(table, truth="y", probability="p").query("metric == 'calibration'")
    assert found.bin.tolist() == ["0 to 0.1", "0.7 to 0.8", "0.9 to 1"]
    assert found.p_value.tolist() == [0, 1, 1]


def test_the_chance_of_the_predicted_label_is_judged_by_whether_that_was_right():
    table = forecasts(1000).assign(guess=lambda t: 1 * (t.p > 0.5), p=lambda t: np.maximum(t.p, 1 - t.p))
    with pytest.warns(Note, match="chance of the predicted label"):
        found = outof.metrics(table, **LABELS, probability="p").query("metric == 'calibration'")
    assert found["count"].sum() == (table.y == table.guess).sum()
    assert found.flag.isna().all()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (CASES, {}, "Name the columns of labels"),
        (CASES, {"truth": "y"}, "name the column of predictions"),
        (pd.crosstab(CASES.y, CASES.guess).assign(year=2026), {"truth": "y"}, '"year" is no class of "y"'),
        (CASES, {"predicted": "guess"}, "needs truth="),
        (CASES, {"truth": "y", "predicted": "y"}, "named twice"),
        (CASES.assign(metric=1), LABELS | {"by": "metric"}, "named like a column of the result"),
        (CASES.assign(guess=CASES.index / 50), LABELS, "look like scores"),
        (CELLS.assign(n=CELLS.n / 50), LABELS | {"count": "n"}, '"n" is 0.4, which is not a whole number'),
        (CELLS.assign(n=[1, None, 2, 3]), LABELS | {"count": "n"}, 'row 1 .*"n" is blank'),
        (CELLS.assign(n=0), LABELS | {"count": "n"}, "has no cases"),
        (CASES.assign(p=85), LABELS | {"probability": "p"}, '"p" is 85, but a chance is from 0 to 1'),
        (CASES.replace({0: "cat", 1: "dog"}).assign(p=0.3), LABELS | {"probability": "p"}, "either of"),
        (CASES.assign(user=None), LABELS | {"cluster": "user"}, '"user" is blank'),
        (CASES.head(0), LABELS, "has no rows"),
    ],
)
def test_slips_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        outof.metrics(table, **options)


def test_the_summary_sets_the_accuracy_beside_a_constant_guess():
    answer = summary_of(outof.metrics(CELLS.assign(n=[90, 2, 6, 2]), **LABELS, count="n")).answer
    assert answer.headline == "The accuracy is 92.0% (95% interval 84.8% to 96.5%)"
    assert "answering “0” would score 92.0%, and the model is not shown to do better" in answer.meaning
    assert "worst on “class 1”, where it finds 25.0%" in answer.meaning


@pytest.mark.parametrize("by", [None, "site"])
def test_a_page_and_a_table_read_back_have_the_same_answer(by, tmp_path):
    found = outof.metrics(forecasts(2000, 1.5), truth="y", probability="p", by=by)
    outof.write(found, tmp_path / "metrics.csv")
    outof.write(found, tmp_path / "metrics.html")
    answer = summary_of(outof.read(tmp_path / "metrics.csv"), {"level": 0.95}).answer
    assert answer == summary_of(found).answer
    assert "Predicted chance 0 to 0.1" in outof.plot.calibration(found).to_json()
    assert f"too high or low in {found.flag.count()} of" in answer.meaning
    assert all(
        words in (tmp_path / "metrics.html").read_text("utf-8") for words in (answer.headline, "Calibration")
    )


def test_the_command_reads_a_matrix():
    done = CliRunner().invoke(commands, ["metrics", "-", "--truth", "is"], "is,cat,dog\ncat,5,1\ndog,2,8\n")
    assert done.stdout.splitlines()[1].startswith("accuracy,,13,16,0.8125,")


def test_the_published_false_positive_rates_of_compas(data):
    table = pd.read_csv(data / "compas.csv")
    found = outof.metrics(table, truth="two_year_recid", predicted="predicted", by="race", event=1)
    found = found[found.metric == "specificity"].set_index("race").loc[["African-American", "Caucasian"]]
    assert ((found.total - found["count"]).tolist(), found.total.tolist()) == ([805, 349], [1795, 1488])
