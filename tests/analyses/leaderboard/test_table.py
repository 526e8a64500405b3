import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from scipy import stats

import outof
from outof import InputError, Note
from outof.analyses.summaries import summary_of
from outof.cli import commands

LONG = {"model": "model", "question": "q", "outcome": "ok"}
# The new model alone is right on 12 questions, and the old alone on one.
WIDE = pd.DataFrame({"q": range(30), "old": [0] * 12 + [1] * 11 + [0] * 7, "new": [1] * 22 + [0] * 8})
RUNS = WIDE.melt("q", var_name="model", value_name="ok")
SKIPPED = RUNS[(RUNS.model == "old") | (RUNS.q < 20)]


def test_every_engine_gives_the_ranking(frame, cells):
    found = cells(outof.leaderboard(frame(**RUNS.to_dict("list")), **LONG))
    limits = [stats.binomtest(passed, 30).proportion_ci() for passed in (22, 11)]
    assert np.transpose([found.pop("lower"), found.pop("upper")]) == pytest.approx(np.array(limits))
    assert found == {
        **{"model": ["new", "old"], "questions": [30, 30], "attempts": [30, 30]},
        **{"observed": [22 / 30, 11 / 30], "rank": [1, 2], "rank_lower": [1, 2], "rank_upper": [1, 2]},
        **{"tied_with_best": [True, False], "missing": [0, 0]},
    }


def test_each_pair_comes_both_ways_round(frame, cells):
    found = outof.leaderboard(frame(**WIDE.to_dict("list")), columns=["old", "new"], pairs=True)
    assert cells(found, "model", "versus", "wins", "losses", "difference", "verdict") == {
        **{"model": ["new", "old"], "versus": ["old", "new"], "wins": [12, 1], "losses": [1, 12]},
        **{"difference": [11 / 30, -11 / 30], "verdict": ["better", "worse"]},
    }


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (WIDE, {"question": "q"}),
        (RUNS.sample(frac=1, random_state=0), LONG),
        (RUNS.assign(ok=RUNS.ok == 1), LONG),
        (RUNS.assign(ok=RUNS.ok.map({1: " Yes", 0: "0,0"}), q=RUNS.q.astype(str) + " "), LONG),
        (RUNS.assign(ok=RUNS.ok.map({1: "C", 0: "I"})), LONG | {"event": "C"}),
        (RUNS.assign(model=RUNS.model.astype("category")), LONG),
        (RUNS.assign(n=1), {"model": "model", "question": "q", "count": "ok", "total": "n"}),
        (RUNS.assign(source=RUNS.q + 100), LONG | {"cluster": "source"}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*clusters")
def test_every_layout_gives_one_result(table, options):
    pd.testing.assert_frame_equal(outof.leaderboard(table, **options), outof.leaderboard(RUNS, **LONG))


def test_repeating_the_attempts_or_the_questions_of_a_cluster_adds_no_certainty():
    once = outof.leaderboard(RUNS, **LONG, pairs=True)
    pd.testing.assert_frame_equal(outof.leaderboard(pd.concat([RUNS] * 5), **LONG, pairs=True), once)
    copies = pd.concat([RUNS.assign(source=RUNS.q, q=RUNS.q + 30 * copy) for copy in range(5)])
    clustered = outof.leaderboard(copies, **LONG, cluster="source", pairs=True)
    assert clustered.p_value.tolist() == pytest.approx(once.p_value.tolist())


def test_one_cluster_says_nothing_of_a_pair():
    with pytest.warns(Note, match="only 1 cluster"):
        pair = outof.leaderboard(RUNS.assign(source=1), **LONG, cluster="source", pairs=True).iloc[0]
    assert (pair.difference_lower, pair.difference_upper, pair.verdict) == (-1, 1, "undecided")


def test_a_table_without_its_leader_names_no_other():
    rest = outof.leaderboard(WIDE.assign(none=0), question="q").tail(2)
    assert summary_of(rest).headline == "Of the models in this table, old has the highest score"


def test_each_question_counts_once_however_many_attempts_it_had():
    table = pd.DataFrame({"q": [1, 1, 1, 1, 2], "ok": [1, 1, 1, 1, 0.5]})
    assert outof.leaderboard(table, question="q", outcome="ok").observed.item() == 0.75


def test_skipped_questions_are_refused_and_each_remedy_is_fair():
    with pytest.raises(InputError, match=r'"new" has no score for 10 of the 30 questions, such as "20"'):
        outof.leaderboard(SKIPPED, **LONG)
    with pytest.warns(Note, match="Left out for every model: 10 questions"):
        assert outof.leaderboard(SKIPPED, **LONG, missing="skip").observed.tolist() == [1, 8 / 20]
    with pytest.warns(Note, match="A score of 0 was given for 10 answers"):
        assert outof.leaderboard(SKIPPED, **LONG, missing="zero").observed.tolist() == [20 / 30, 11 / 30]
    with pytest.warns(Note, match="did not answer every question"):
        pair = outof.leaderboard(SKIPPED, **LONG, pairs=True).iloc[0]
    assert (pair.questions, pair.difference) == (20, 12 / 20)


def test_a_pair_with_no_shared_question_is_undecided():
    with pytest.warns(Note):
        found = outof.leaderboard(RUNS[(RUNS.model == "old") == (RUNS.q < 9)], **LONG, pairs=True)
    assert found.difference.isna().all()
    assert found.verdict.tolist() == ["undecided"] * 2
    assert summary_of(found).headline == "There is nothing to estimate"


def test_a_blank_attempt_is_counted_as_set_aside_or_as_failed():
    table = pd.concat([RUNS, RUNS.tail(30).assign(ok=np.nan)])
    with pytest.warns(Note, match='30 rows with no "ok"'):
        found = outof.leaderboard(table, **LONG)
    assert (found.missing.tolist(), found.observed[0]) == ([30, 0], 22 / 30)
    with pytest.warns(Note, match="taken for 0 in 30 rows"):
        assert outof.leaderboard(table, **LONG, missing="zero").observed.tolist() == [11 / 30] * 2


def test_a_row_of_means_is_refused_and_the_remedy_works():
    table = pd.concat([WIDE.astype({"q": str}), pd.DataFrame({"q": ["Average"], "old": 0.37, "new": 0.73})])
    with pytest.raises(InputError, match=r'Pass drop=\{"q": "Average"\}'):
        outof.leaderboard(table, question="q")
    with pytest.warns(Note):
        assert outof.leaderboard(table, question="q", drop={"q": "Average"}).questions.tolist() == [30, 30]


def test_a_column_of_attempts_or_of_words_is_no_model():
    with pytest.warns(Note, match='except "trial", "topic"'):
        found = outof.leaderboard(WIDE.assign(trial=WIDE.q % 2, topic="sums"), question="q")
    assert found.model.tolist() == ["new", "old"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (RUNS.assign(ok=RUNS.ok * 85), LONG, r'row 12 .*"ok" is 85, but a score is from 0 to 1'),
        (RUNS.assign(ok=RUNS.ok.map({1: "pass", 0: "fail"})), LONG, "which label is a pass"),
        (RUNS.assign(ok=RUNS.ok.map({1: "1", 0: "timeout"})), LONG, "count such an attempt as failed"),
        (RUNS.assign(q=RUNS.q.where(RUNS.q != 3)), LONG, 'row 3 .*"q" is blank'),
        (RUNS, {"question": "q", "outcome": "ok"}, '"model" seems to name the models'),
        (pd.concat([WIDE] * 2).rename(columns={"q": "id"}), {"columns": "new"}, "seems to name the q"),
        (RUNS, {"model": "model", "outcome": "ok"}, "needs question="),
        (RUNS, {"model": "model", "question": "q"}, "Name the columns that hold the scores"),
        (RUNS, LONG | {"cluster": "q"}, '"q" is named twice'),
        (RUNS, LONG | {"pass_at": 2}, '"new" has 1 attempt at the question "0", but pass_at= needs 2'),
        (RUNS, LONG | {"pass_all": 0}, "one whole number of attempts"),
        (RUNS, LONG | {"pass_all": 1, "pass_at": 1}, "A ranking has one score"),
        (RUNS.assign(ok=RUNS.ok / 2), LONG | {"pass_at": 1}, "needs each attempt to pass or fail"),
        (WIDE, {"columns": "new", "pairs": True}, "has one model"),
        (WIDE.drop(columns="old"), {"question": "q"}, "each of several models"),
        (RUNS.head(0), LONG, "has no rows"),
    ],
)
def test_slips_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        outof.leaderboard(table, **options)


@pytest.mark.parametrize(
    ("table", "options", "headline"),
    [
        (WIDE, {}, "new is the best"),
        (WIDE.assign(twin=WIDE.new), {}, "new and twin share the lead, and no other could be the best"),
        (WIDE, {"columns": "new"}, "The score is 73.3% (95% interval 54.1% to 87.7%)"),
        (WIDE, {"pairs": True}, "new is better than old"),
        (WIDE.tail(15), {"pairs": True}, "Neither old nor new is shown to be better"),
        (WIDE.assign(twin=WIDE.new), {"pairs": True}, "2 of 3 pairs of models differ by more than luck"),
    ],
)
def test_the_summary_and_the_page_say_what_was_found(table, options, headline, tmp_path):
    found = outof.leaderboard(table, question="q", **options)
    outof.write(found, tmp_path / "board.csv")
    outof.write(found, tmp_path / "board.html")
    assert summary_of(found).headline == headline
    assert summary_of(outof.read(tmp_path / "board.csv"), {"level": 0.95}).headline == headline
    assert f"<h1>{headline}</h1>" in (tmp_path / "board.html").read_text("utf-8")
    for draw in (outof.plot.intervals, outof.plot.pairs if "pairs" in options else outof.plot.ranks):
        assert "new" in draw(found).to_json()


def test_the_command_takes_the_same_options():
    arguments = [
        "leaderboard",
        "-",
        "--model",
        "model",
        "--question",
        "q",
        "--outcome",
        "ok",
        "--pass-all",
        "2",
    ]
    done = CliRunner().invoke(commands, arguments, pd.concat([RUNS] * 2).to_csv(index=False))
    assert done.stdout.splitlines()[1].startswith("new,30,60,0.7333")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("path", "name"), [("{}-3.5.csv.gz", "{}-3.5"), ("{}/scores.csv", "{}/scores"), ("{0}/{0}.csv", "{}")]
)
def test_a_file_for_each_model_is_named_after_it(path, name, stream, tmp_path):
    for model, rows in RUNS.groupby("model"):
        (tmp_path / path.format(model)).parent.mkdir(exist_ok=True)
        rows[["q", "ok"]].to_csv(tmp_path / path.format(model), index=False)
    found = outof.leaderboard(outof.read(tmp_path, columns="file", stream=stream), **LONG | {"model": "file"})
    assert pa.table(found)["model"].to_pylist() == [name.format("new"), name.format("old")]
    arguments = ["leaderboard", str(tmp_path), "--question", "q", "--outcome", "ok"]
    assert "Pass --model file" in CliRunner().invoke(commands, arguments).stderr
    assert (
        f"{name.format('new')},30,30,0.73"
        in CliRunner().invoke(commands, [*arguments, "--model", "file"]).stdout
    )


def test_humaneval_has_every_verdict_of_mcnemars_exact_test(data):
    table = pd.read_csv(data / "humaneval-plus.csv.gz")
    found = outof.leaderboard(table, model="model", question="example_id", outcome="pass1", pairs=True)
    found, wide = found[found.model < found.versus], table.pivot(index="example_id", columns="model").pass1
    gaps = wide[found.model].to_numpy() - wide[found.versus].to_numpy()
    fewer = np.minimum((gaps > 0).sum(axis=0), (gaps < 0).sum(axis=0))
    exact = np.minimum(2 * stats.binom.cdf(fewer, np.abs(gaps).sum(axis=0), 0.5), 1)
    decided = stats.false_discovery_control(exact) <= 0.05
    assert (len(found), decided.sum()) == (1176, 760)
    assert (found.verdict[decided] != "undecided").all()


def test_published_chances_of_passing(data):
    samples = pd.read_csv(data / "cruxeval.csv").query("task == 'output'")
    counts = {"question": "question", "count": "correct", "total": "samples"}
    found = [outof.leaderboard(samples, **counts, pass_at=k).observed.item() for k in (1, 5)]
    assert found == pytest.approx([0.342125, 0.4028671], abs=5e-8)
    trials, named = pd.read_csv(data / "tau-bench.csv"), {"question": "task", "outcome": "passed"}
    found = [outof.leaderboard(trials, **named, pass_all=k).observed.item() for k in (1, 2, 3, 4)]
    assert found == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
