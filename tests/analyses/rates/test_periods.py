"""`rates` by period: no day is added twice, and the pictures keep time order."""

import pandas as pd
import pytest

import outof
from outof import InputError, Note, rates
from outof.analyses.summaries import summary_of

DAYS = ["2026-01-30", "2026-01-31", "2026-02-01", "2026-02-02", "2026-02-03"]
ROWS = pd.DataFrame({"when": DAYS, "ward": "a", "k": [9, 1, 5, 2, 2], "n": [40, 30, 20, 10, 10]})
COUNTS = {"by": "ward", "count": "k", "total": "n", "date": "when"}


@pytest.fixture
def add(frame):
    def run(rows, previous, period, **options):
        table = frame(**ROWS[rows].to_dict("list"))
        return rates(table, previous=previous, period=period, **COUNTS | options)

    return run


@pytest.mark.parametrize(
    ("period", "totals"), [("day", [40, 30, 20, 10, 10]), ("month", [70, 40]), ("year", [110])]
)
def test_each_day_counts_once_though_every_run_is_repeated(add, cells, period, totals):
    result = None
    for day in range(len(ROWS)):
        result = add(slice(day, day + 1), result, period)
        # A repeat is known by its counts if it is all that its period has, and otherwise by its date.
        if period == "day" or day == 0 or (period, day) == ("month", 2):
            with pytest.warns(Note, match="were not added again"):
                result = add(slice(day, day + 1), result, period)
        else:
            with pytest.raises(InputError, match="from days for which the earlier result has"):
                add(slice(day, day + 1), result, period)
    assert cells(result)["total"] == totals


@pytest.mark.parametrize("period", ["day", "month"])
def test_other_counts_for_a_counted_day_are_refused_unless_they_are_further_cases(period):
    earlier = rates(ROWS[:3], period=period, **COUNTS)
    grown = ROWS.assign(k=ROWS.k + 1)
    with pytest.raises(InputError, match=r'"ward" is "a".* already.*\n.*allow_repeats=True'):
        rates(grown, previous=earlier, period=period, **COUNTS)
    assert rates(grown, previous=earlier, period=period, allow_repeats=True, **COUNTS).total.sum() == 200


def test_another_group_may_bring_the_same_days_and_a_file_keeps_the_last_day(tmp_path):
    monthly = COUNTS | {"period": "month"}
    both = rates(ROWS.assign(ward="b"), previous=rates(ROWS, **monthly), **monthly)
    assert both.total.tolist() == [70, 40, 70, 40]
    assert both.as_of.dropna().tolist() == [pd.Timestamp("2026-01-31"), pd.Timestamp("2026-02-03")]
    outof.write(both, tmp_path / "so-far.csv")
    with pytest.raises(InputError, match='"ward" is "b"'):
        rates(ROWS[4:].assign(ward="b"), previous=outof.read(tmp_path / "so-far.csv"), **monthly)


def test_periods_are_drawn_in_time_order(tmp_path):
    result = rates(ROWS, period="day", **COUNTS)
    outof.write(result.sort_values("mean"), tmp_path / "sorted.csv")
    for each in (result, outof.read(tmp_path / "sorted.csv")):
        summary = summary_of(each)
        ((chart,),) = (panels.charts for panels in summary.charts.on_page())
        assert [(row["when"], row["observed"]) for row in chart.rows] == list(
            zip(DAYS, ROWS.k / ROWS.n, strict=True)
        )
        assert [row["label"] for row in summary.charts.named["intervals"]().rows] == DAYS
    with pytest.raises(InputError, match="needs several periods"):
        outof.plot.timeline(rates(ROWS, by="ward", count="k", total="n"))
