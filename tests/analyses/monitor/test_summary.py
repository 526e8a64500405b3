"""What the terminal, the page and the charts say of a result."""

import re

import pandas as pd
import pytest

import outof
from outof import InputError, monitor
from outof.analyses.summaries import summary_of
from outof.views.terminal import show

DAILY = {"by": "shop", "count": "k", "total": "n", "date": "day", "period": "day"}


@pytest.fixture(scope="module")
def table(shops):
    rows = shops(40, 22, lambda day, shop: (shop == 7) * (day >= 17) * 1.1)
    return rows[(rows.shop != "s0001") | (rows.day > "2026-01-18")]


@pytest.fixture(scope="module")
def result(table):
    return monitor(table, **DAILY)


def drawn(result, capsys):
    show(summary_of(result))
    return capsys.readouterr().out


def test_the_summary_gives_the_alarm_what_could_be_seen_and_who_is_too_new(result):
    summary = summary_of(result)
    assert summary.headline == "Of 40 shops, 1 is rising"
    assert summary.answer.findings[0].startswith(
        "s0007: rising since about 2026-01-18 (a new alarm). The rate now is 1"
    )
    assert re.search(
        r"from \d\.\d% to \d+\.\d% would raise an alarm within about 30 days", summary.answer.meaning
    )
    assert [caution.lead for caution in summary.warnings] == ["1 shop is too new to judge."]


def test_the_terminal_leads_with_alarms_and_a_daily_run_keeps_its_sparkline(table, result, capsys):
    state = monitor(table[table.day < "2026-01-22"], **DAILY)
    daily = monitor(table[table.day == "2026-01-22"], previous=state, **DAILY)
    for each, periods in ((result, 18), (daily, 14)):
        whole, first = drawn(each, capsys).split("Trend\n")[1].splitlines()[:2]
        assert (whole[:11], first[:5]) == ("Whole table", "s0007")
        assert len(line := first.split()[-1]) == periods
        assert min(line[-5:]) >= max(line[:-5])
    assert [chart.title for chart in summary_of(daily).charts.on_page()] == [
        "The rate now, against the baseline"
    ]
    with pytest.raises(InputError, match="too few periods to draw"):
        outof.plot.timeline(daily)


def test_numbered_periods_are_not_taken_for_a_calendar():
    weeks = pd.DataFrame({"week": range(2000, 2020), "k": 50, "n": 1000})
    summary = summary_of(monitor(weeks, count="k", total="n", date="week"))
    assert summary.subject == "Counted: k out of n, up to period 2019."
    assert "1 false alarm in 365 periods" in summary.answer.meaning


def test_a_steady_rate_above_its_target_is_not_called_rising():
    weeks = pd.DataFrame({"week": range(20), "k": [98, 102] * 10, "n": 1000})
    summary = summary_of(monitor(weeks, count="k", total="n", date="week", target=0.05))
    assert summary.answer.findings[0].startswith("Whole table: above target since about period ")


def test_a_chart_has_the_days_in_order_and_the_change_marked(table, result, tmp_path):
    outof.write(monitor(table, history=True, **DAILY), tmp_path / "history.csv")
    for each in (result, outof.read(tmp_path / "history.csv")):
        whole, first = summary_of(each).charts.named["timeline"](most=2).charts
        assert (whole.title, first.title) == ("Whole table", "s0007")
        assert [row["observed"] for row in first.rows] == (table.k / table.n)[table.shop == "s0007"].tolist()
        assert first.rows[-1]["baseline"] == pytest.approx(result.baseline[7])
        (shaded,) = [part for part in first.layers if part["mark"]["type"] == "rect"]
        assert pd.Timestamp(shaded["data"]["values"][0]["x"], unit="ms") == pd.Timestamp("2026-01-18")


def test_a_page_is_written_of_a_state_that_was_read_back(result, tmp_path):
    outof.write(result, tmp_path / "state.csv")
    outof.write(outof.read(tmp_path / "state.csv"), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "Of 40 shops, 1 is rising" in page
    assert "lag_products" not in page
