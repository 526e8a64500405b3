"""The daily job: runs that go on from a stored state."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import outof
from outof import InputError, monitor
from outof.cli import commands

DAILY = {"by": "shop", "count": "k", "total": "n", "date": "day", "period": "day"}
STORED = Path(__file__).parents[2] / "stored" / "monitor-1"


@pytest.fixture(scope="module")
def table(shops):
    """Shop 1 changes, 2 has a spike, 3 closes, 4 opens, and a tenth of the rows are absent."""
    rows = shops(8, 18, lambda day, shop: 2.0 * ((shop == 1) * (day >= 15) + (shop == 2) * (day == 14)))
    is_shut = (rows.shop == "s0003") & (rows.day > "2026-01-12") | (rows.shop == "s0004") & (
        rows.day < "2026-01-15"
    )
    is_absent = (np.arange(len(rows)) % 10 == 0) & (rows.shop > "s0002")
    return rows[~is_shut & ~is_absent].assign(e=lambda kept: 15 + kept.index % 11)


@pytest.fixture(scope="module")
def halves(table):
    return table[table.day < "2026-01-17"], table[table.day >= "2026-01-17"]


@pytest.fixture(scope="module")
def state(halves):
    return monitor(halves[0], **DAILY)


def assert_equal(found, expected, **tolerance):
    pd.testing.assert_frame_equal(
        found.drop(columns="new"), expected.drop(columns="new"), **tolerance or {"check_exact": True}
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"by": None}, {"target": 0.05}, {"expected": "e"}, {"total": None, "exposure": "n"}],
    ids=str,
)
def test_day_by_day_equals_one_run(table, options):
    state, raised = None, 0
    for _, today in table.groupby("day"):
        before = None if state is None else state.copy()
        state, earlier = monitor(today, previous=state, **DAILY | options), state
        assert before is None or earlier.equals(before)
        raised += state.new.sum()
    assert_equal(state, monitor(table, **DAILY | options))
    assert raised == monitor(table, history=True, **DAILY | options).new.sum() > 0


def test_day_by_day_equals_one_run_where_only_a_panel_is_asked(shops):
    table = shops(1500, 3, lambda day, shop: day % 2)
    first, later = table[table.day < "2026-01-03"].query("shop > 's0100'"), table[table.day == "2026-01-03"]
    assert_equal(
        monitor(later, previous=monitor(first, **DAILY), **DAILY), monitor(pd.concat([first, later]), **DAILY)
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "json", "jsonl", "xlsx"])
def test_a_state_survives_every_format(table, halves, state, tmp_path, suffix):
    outof.write(state, path := tmp_path / f"state.{suffix}")
    found = monitor(halves[1], previous=outof.read(path), **DAILY).drop(columns="state_record")
    assert_equal(found, monitor(halves[1], previous=state, **DAILY).drop(columns="state_record"), rtol=1e-9)


def test_a_state_may_be_sorted_or_come_from_another_engine(halves, state, frame, cells):
    shuffled = state.sample(frac=1, random_state=1)
    found = monitor(halves[1], previous=frame(**cells(shuffled)), **DAILY)
    assert_equal(found, monitor(halves[1], previous=state, **DAILY))
    assert (found.alarm[1], found.new[1]) == ("rising", False)


def test_a_state_of_format_1_still_opens():
    """The rate is 5% throughout, but for shop b's 30% from day 13."""
    today = pd.DataFrame({"shop": list("abcde"), "day": "2026-01-16", "k": [20, 120, 20, 20, 160], "n": 400})
    result = monitor(today, previous=outof.read(STORED / "state.csv"), **DAILY)
    assert result.alarm.fillna("")[:5].tolist() == ["", "rising", "", "", "rising"]
    assert result.new[:5].tolist() == [False, False, False, False, True]
    assert result.since[[1, 4]].tolist() == [pd.Timestamp("2026-01-13"), pd.Timestamp("2026-01-16")]
    assert result.baseline[:5].to_numpy() == pytest.approx(0.05, abs=0.01)
    assert list(result.columns) == outof.read(STORED / "state.csv").column_names


def test_no_day_is_counted_twice(table, halves, state):
    expected = monitor(halves[1], previous=state, **DAILY)
    with pytest.warns(outof.Note, match=f"{len(halves[0])} rows repeat what was counted before"):
        assert_equal(monitor(table, previous=state, **DAILY), expected)
    window = table[table.day > "2026-01-14"]
    with pytest.warns(outof.Note) as notes:
        assert_equal(monitor(window, previous=state, **DAILY), expected)
    assert {note.message.code for note in notes} == {"already_counted", "closed_periods"}
    assert sum(note.message.fields["rows"] for note in notes) == len(window) - len(halves[1])


@pytest.mark.parametrize(
    ("date", "words"), [("2026-01-16", "in 2026-01-16"), ("2026-01-02", "up to 2026-01-16")]
)
def test_a_correction_is_refused_or_left_out_aloud(table, halves, state, date, words):
    corrected = table.assign(k=table.k + ((table.shop == "s0001") & (table.day == date)))
    with pytest.raises(InputError, match=f'"s0001": the rows give .* {words}, but the earlier run counted'):
        monitor(corrected, previous=state, **DAILY)
    with pytest.warns(outof.Note) as notes:
        found = monitor(corrected, previous=state, skip_invalid=True, **DAILY)
    assert "corrections_ignored" in {note.message.code for note in notes}
    assert_equal(found, monitor(halves[1], previous=state, **DAILY))


def test_the_rest_of_a_week_is_not_lost(table):
    weekly = DAILY | {"period": "week"}
    state = monitor(table[table.day < "2026-01-14"], **weekly)
    with pytest.raises(InputError, match="must be finished first"):
        monitor(table[table.day == "2026-01-14"], previous=state, **weekly)


def test_a_late_row_counts_for_its_group_and_can_raise_its_alarm(state):
    late = pd.DataFrame({"shop": ["s0003"], "day": [pd.Timestamp("2026-01-14")], "k": 200, "n": 400})
    with pytest.warns(outof.Note, match="1 row of 1 group came late"):
        found = monitor(late, previous=state, **DAILY)
    assert found.shop[found.new].tolist() == ["s0003"]
    assert (found["count"] - state["count"]).tolist() == [0, 0, 0, 200, 0, 0, 0, 0, 200]


def test_a_day_without_rows_changes_nothing(table, state):
    with pytest.warns(outof.Note, match="no rows to count"):
        found = monitor(table[:0], previous=state, **DAILY)
    assert_equal(found, state)
    assert not found.new.any()


def later_format(state):
    return state.assign(state_record=[None] * 8 + [json.dumps({"format": 2})])


@pytest.mark.parametrize(
    ("edit", "options", "words"),
    [
        (lambda state: state[:-1], {}, "0 rows for the whole table"),
        (lambda state: pd.concat([state[:1], state]), {}, 'several rows for the group "s0000"'),
        (lambda state: state.drop(columns="state_odds"), {}, 'lost its column "state_odds"'),
        (lambda state: state.assign(state_odds=-state.state_odds), {}, '"state_odds" is "-0'),
        (lambda state: state.assign(state_small_rise=np.nan), {}, '"state_small_rise" is blank'),
        (lambda state: state.assign(state_record=state.state_record.str[:40]), {}, "is damaged"),
        (later_format, {}, "Upgrade outof"),
        (lambda state: state[["shop", "count", "total"]], {}, "is no result of monitor"),
        (lambda state: state, {"period": "week"}, 'made with period="day"'),
        (lambda state: state, {"target": 0.1}, "made without target="),
        (lambda state: state, {"by": None}, "other columns in by="),
        (lambda state: state, {"total": None, "exposure": "n"}, "made without exposure="),
    ],
)
def test_a_state_that_does_not_fit_is_refused(halves, state, edit, options, words):
    with pytest.raises(InputError, match=words):
        monitor(halves[1], previous=edit(state), **DAILY | options)


def test_one_command_line_serves_every_day(shops, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = shops(30, 16, lambda day, shop: (shop == 1) * (day >= 13) * 1.8 + (day == 15) * 2.0)
    line = "monitor today.csv --by shop --count k --total n --date day --period day --previous state.csv"

    def run(first, last, more="-o state.csv --exit-code"):
        table[table.day.dt.day.between(first, last)].to_csv("today.csv", index=False)
        return CliRunner().invoke(commands, f"{line} {more}", catch_exceptions=False)

    assert run(1, 13, "-o other.csv").exit_code == 1
    assert "state.csv does not exist yet" in (first := run(1, 13)).stderr
    assert [first.exit_code, run(14, 15).exit_code, run(15, 15).exit_code] == [0, 3, 0]
    assert "--history holds no state" in run(16, 16, "--history -o state.csv").stderr
    assert [run(16, 16, "").exit_code, run(16, 16).exit_code] == [0, 4]
    assert pd.read_csv("state.csv")["count"].iloc[-1] == table.k.sum()
