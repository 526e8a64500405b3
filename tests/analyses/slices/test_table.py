"""The metrics, tests and echoes of `slices`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import outof

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")

COLUMNS = "slice count total observed lower upper rest excess q_value flag explained_by missing"


def search(table, **options):
    return outof.slices(table, truth="truth", predicted="predicted", **options).set_index("slice")


def repeated(names, *rows):
    """A table from rows that each start with how often they occur."""
    return pd.DataFrame([row for times, *row in rows for _ in range(times)], columns=names.split())


def features(rng, rows, **spans):
    return pd.DataFrame({name: rng.integers(span, size=rows) for name, span in spans.items()})


def with_errors(rng, table, **risks):
    truth = rng.integers(2, size=len(table))
    models = {name: truth ^ (rng.random(len(table)) < risk) for name, risk in risks.items()}
    return table.assign(truth=truth, **models)


def findings(result):
    return list(result.index[result.flag.notna() & result.explained_by.isna()])


def test_compas_has_propublicas_false_positive_rates(data):
    table = outof.read(data / "compas.csv")
    for by in ("race", None):
        result = outof.slices(table, truth="two_year_recid", predicted="predicted", metric="fpr", by=by)
        rows = result.to_pandas().set_index("slice").loc[["race = African-American", "race = Caucasian"]]
        assert rows[["count", "total"]].to_numpy().tolist() == [[805, 1795], [349, 1488]]
        assert rows.flag.fillna("").tolist() == ["worse", ""]
        assert rows.explained_by.isna().all()


@pytest.mark.parametrize("seed", range(3))
def test_one_bad_slice_among_400_comes_first_and_its_echoes_are_marked(seed):
    rng = np.random.default_rng(seed)
    table = features(rng, 100_000, a=10, b=10, c=9, d=8)
    result = search(with_errors(rng, table, predicted=np.where((table.a == 3) & (table.b == 7), 0.3, 0.05)))
    planted = "a = 3 & b = 7"
    assert len(result) > 400
    assert result.index[0] == planted
    assert result.lower[planted] < 0.3 < result.upper[planted]
    assert result.explained_by[["a = 3", "b = 7"]].tolist() == [planted, planted]
    assert [name for name in findings(result) if "a = 3" in name or "b = 7" in name] == [planted]


def test_echoes_make_no_room_for_false_findings():
    rng, runs, false = np.random.default_rng(9), 40, 0
    for _ in range(runs):
        table = features(rng, 20_000, a=3, b=8, c=8, d=8, e=8, f=8)
        result = search(with_errors(rng, table, predicted=np.where(table.a == 0, 0.3, 0.2)))
        assert result.explained_by.notna().sum() > 20
        false += findings(result) != ["a = 0"]
    assert false <= 0.05 * runs


def test_separate_faults_are_separate_findings_and_their_sum_is_no_third():
    rng = np.random.default_rng(1)
    table = features(rng, 60_000, a=5, b=5, c=4)
    result = search(with_errors(rng, table, predicted=0.03 + 0.2 * (table.a == 1) + 0.15 * (table.b == 2)))
    assert findings(result) == ["a = 1", "b = 2"]
    assert result.explained_by[["a = 1 & b = 2", "b = 2 & c = 0"]].tolist() == ["a = 1", "b = 2"]


def test_a_worse_part_of_a_finding_is_a_finding_too():
    rng = np.random.default_rng(2)
    table = features(rng, 60_000, a=4, b=10)
    risk = 0.02 + (table.a == 1) * (0.2 + 0.25 * (table.b == 2))
    assert findings(search(with_errors(rng, table, predicted=risk))) == ["a = 1", "a = 1 & b = 2"]


def test_of_slices_with_the_same_rows_the_simplest_leads():
    table = repeated(
        "city land truth predicted",
        (60, "Oslo", "NO", 1, 0),
        (60, "Oslo", "NO", 1, 1),
        (200, "Rome", "IT", 1, 1),
    )
    result = search(table, by=["city", "land"])
    assert findings(result) == ["city = Oslo"]
    assert result.explained_by["city = Oslo & land = NO"] == "city = Oslo"


def test_small_slices_are_neither_accused_nor_certain():
    rows = [(2, "few", 1, 0), (18, "few", 1, 1), (50, "clean", 1, 1), (498, "big", 1, 0), (9432, "big", 1, 1)]
    result = search(repeated("group truth predicted", *rows))
    assert result.observed["overall"] == 0.05
    assert result.observed["group = few"] == 0.1
    assert result.flag.isna().all()
    assert result.loc["group = clean", ["lower", "upper"]].tolist() == pytest.approx(
        [0, 1 - 0.025 ** (1 / 51)]
    )


CONFUSION = repeated("truth predicted", (40, 1, 1), (10, 0, 1), (20, 1, 0), (130, 0, 0))


@pytest.mark.parametrize(
    ("metric", "count", "total"),
    [("error", 30, 200), ("precision", 40, 50), ("recall", 40, 60), ("fpr", 10, 140), ("fnr", 20, 60)],
)
def test_each_metric_is_a_count_out_of_a_total_with_beta_limits(metric, count, total):
    (row,) = search(CONFUSION, metric=metric, level=0.9).to_dict("records")
    assert (row["count"], row["total"], row["observed"]) == (count, total, count / total)
    assert (row["lower"], row["upper"]) == pytest.approx(
        stats.beta.interval(0.9, count + 1, total - count + 1)
    )


def test_f1_has_the_limits_of_its_posterior():
    row = search(CONFUSION, metric="f1").loc["overall"]
    assert row.observed == pytest.approx(2 / (50 / 40 + 60 / 40))
    assert (row.lower, row.upper) == pytest.approx((0.61815, 0.80436), abs=5e-6)


@pytest.mark.parametrize(
    ("metric", "column"), [("error", None), ("recall", "truth"), ("precision", "predicted")]
)
def test_q_values_are_fishers_under_benjamini_hochberg(metric, column):
    rng = np.random.default_rng(3)
    table = features(rng, 3000, a=3, b=4)
    table = with_errors(rng, table, predicted=0.1 + 0.04 * table.a)
    result = search(table, metric=metric).drop("overall")
    table = table if column is None else table[table[column] == 1]
    wrong, p_values = table.truth != table.predicted, []
    for name, row in result.iterrows():
        inside = table.eval(name.replace("=", "=="))
        k, n, rest = wrong[inside].sum(), inside.sum(), wrong[~inside].mean()
        tail = stats.hypergeom.sf(k - 1, len(table), wrong.sum(), n)
        p_values.append(min(2 * tail, 1) if k / n > rest else 1)
        assert (row.rest, row.excess) == pytest.approx((rest if column is None else 1 - rest, k - n * rest))
    is_echo = result.explained_by.notna()
    plain, alone = map(stats.false_discovery_control, (p_values, np.where(is_echo, 1, p_values)))
    of_cause = result.q_value.reindex(result.explained_by)
    assert result.q_value.tolist() == pytest.approx(np.where(is_echo, np.maximum(plain, of_cause), alone))
    assert result.flag.notna().tolist() == (result.q_value <= 0.05).tolist()
    assert result.flag.notna().any()


@pytest.mark.parametrize(
    "options", [{}, {"metric": "f1"}, {"versus": "old"}, {"versus": "old", "metric": "f1"}], ids=str
)
def test_tables_without_a_difference_are_rarely_flagged(options):
    rng, runs, flagged = np.random.default_rng(4), 100, 0
    for _ in range(runs):
        table = with_errors(rng, features(rng, 3000, a=6, b=4, c=3), predicted=0.15, old=0.15)
        flagged += search(table, by=["a", "b", "c"], **options).flag.drop("overall").notna().any()
    assert flagged <= 0.05 * runs


def test_models_that_disagree_20_to_5_are_compared_row_by_row():
    table = repeated("truth predicted old", (20, 1, 1, 0), (5, 1, 0, 1), (885, 1, 1, 1), (90, 1, 0, 0))
    row = search(table, versus="old").loc["overall"]
    assert (row.observed, row.versus, row.wins, row.losses, row.flag) == (0.095, 0.11, 20, 5, "better")
    assert row.excess == pytest.approx(-15)
    assert row.p_better == pytest.approx(0.998753, abs=5e-7)
    assert row.q_value == pytest.approx(stats.binomtest(20, 25).pvalue)


def test_the_same_models_taken_as_unpaired_look_far_less_different():
    table = repeated("truth predicted old", (20, 1, 1, 0), (5, 1, 0, 1), (895, 1, 1, 1), (80, 1, 0, 0))
    row = search(table, versus="old").loc["overall"]
    ours, theirs = (outof.posterior(round(rate * 1000), 1000) for rate in (row.observed, row.versus))
    assert (row.p_better, outof.p_greater(theirs, ours)) == pytest.approx((0.998753, 0.876), abs=5e-4)


def test_a_regression_is_found_inside_an_overall_gain():
    rng = np.random.default_rng(5)
    table = features(rng, 40_000, a=8, b=4)
    result = search(
        with_errors(rng, table, predicted=np.where(table.a == 2, 0.2, 0.05), old=0.1), versus="old"
    )
    assert result.flag[["a = 2", "overall", "a = 5"]].tolist() == ["worse", "better", "better"]
    assert findings(result) == ["a = 2", "overall"]
    assert result.explained_by[["a = 2 & b = 1", "a = 5", "b = 1"]].tolist() == [
        "a = 2",
        "overall",
        "overall",
    ]


@pytest.mark.parametrize("metric", ["precision", "f1"])
def test_the_paired_chance_of_a_ratio_is_close_to_that_of_the_joint_posterior(metric):
    cells = [(t, new, old) for t in (0, 1) for new in (0, 1) for old in (0, 1)]
    counts = np.array([900, 60, 75, 110, 90, 30, 85, 400])
    table = repeated("truth predicted old", *((n, *cell) for n, cell in zip(counts, cells, strict=True)))
    draws, (truth, *models) = np.random.default_rng(6).dirichlet(counts, 100_000), np.array(cells).T
    sizes = [model if metric == "precision" else model + truth for model in models]
    new, old = (draws @ (truth * model) / (draws @ size) for model, size in zip(models, sizes, strict=True))
    chance = search(table, versus="old", metric=metric).p_better["overall"]
    assert chance == pytest.approx(np.mean(new > old), abs=0.01)


ANIMALS = repeated(
    "truth predicted",
    (8, "cat", "cat"),
    (2, "cat", "dog"),
    (5, "dog", "dog"),
    (3, "fox", "cat"),
    (1, "fox", "fox"),
)


def test_several_classes_have_one_error_and_a_recall_each():
    assert search(ANIMALS)[["count", "total"]].to_numpy().tolist() == [[5, 19]]
    recalls = search(ANIMALS, metric="recall")[["class", "count", "total"]]
    assert recalls.to_numpy().tolist() == [["cat", 8, 10], ["dog", 5, 5], ["fox", 1, 4]]
    precision = search(ANIMALS, metric="precision", event="Cat")
    assert precision[["count", "total"]].to_numpy().tolist() == [[8, 11]]
    assert "class" not in precision


def test_a_fault_in_one_class_is_flagged_for_that_class_alone():
    rng = np.random.default_rng(7)
    table = features(rng, 9000, a=4, truth=3)
    wrong = rng.random(9000) < np.where((table.a == 1) & (table.truth == 2), 0.4, 0.1)
    result = search(table.assign(predicted=(table.truth + wrong) % 3), metric="recall")
    assert result["class"][result.flag.notna()].to_dict() == {"a = 1": "2"}


def test_every_engine_gives_its_own_kind_of_table_and_the_same_cells(frame, cells):
    rng = np.random.default_rng(8)
    table = features(rng, 2000, a=3).assign(x=rng.normal(size=2000), text=rng.choice(["p", "q", None], 2000))
    table = with_errors(rng, table, predicted=0.1 + 0.2 * (table.x > 1))
    given = frame(
        **{name: table[name].astype(object).where(table[name].notna(), None).tolist() for name in table}
    )
    result = outof.slices(given, truth="truth", predicted="predicted")
    assert type(result) is type(given)
    shuffled = table.sample(frac=1, random_state=0)
    assert cells(result) == cells(outof.slices(shuffled, truth="truth", predicted="predicted"))
    assert list(cells(result)) == COLUMNS.split()
    assert cells(result)["slice"][0].startswith("x >= ")
