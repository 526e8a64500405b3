from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import outof
from outof import InputError, Note, rates

DAILY = {"outcome": "y", "date": "when", "period": "day"}
SPELLINGS = [
    *("2024-03-17", " 2024-3-17 ", "2024/03/17", "2024.03.17", "20240317", "20240317.0", "20240317T235959Z"),
    *("2024-03-17T23:59:59.123+09:00", "2024-03-17 00:00:00-0800", "2024-03-17T01:02Z", "20240317235959"),
    *("17/03/2024", "17.3.2024", "17-03-24", "17/03/2024 1:05 PM", "17.03.2024, 13:05", "17. 3. 2024"),
    *("17 March 2024", "17-MAR-24", "17MAR2024:13:05:00", "March 17th, 2024", "Mar. 17, 2024 at 9:00 a.m."),
    *("Sun, 17 Mar 2024 13:05:00 GMT", "Sun Mar 17 13:05:00 PDT 2024", "17/Mar/2024:13:05:00 +0000"),
    *(
        "17. März 2024",
        "17 mars 2024",
        "17 de marzo de 2024",
        "2024年3月17日",
        "2024년 3월 17일",
        "2024-W11-7",
    ),
]


def days(values):
    return [value.date() if isinstance(value, datetime) else value for value in values]


def table(*dates):
    return pa.table({"when": dates, "y": [1] * len(dates)})


def test_every_spelling_is_the_same_day(frame, cells):
    found = cells(rates(frame(when=[*SPELLINGS, None, "NA", ""], y=[1] * (len(SPELLINGS) + 3)), **DAILY))
    assert (days(found["day"]), found["total"]) == ([date(2024, 3, 17), None], [len(SPELLINGS), 3])


@pytest.mark.parametrize(
    ("cell", "unit"),
    [
        (45368, "spread"),
        (45368.99, "spread"),
        ("1710719999", "Unix"),
        (1710719999.5, "Unix"),
        (1710633600000, "Unix"),
    ],
)
def test_numbers_are_read_with_a_note(frame, cells, cell, unit):
    with pytest.warns(Note, match=f"{unit}.*2024-03-17 to 2024-03-17"):
        assert days(cells(rates(frame(when=[cell], y=[1]), **DAILY))["day"]) == [date(2024, 3, 17)]


STARTS = {
    "day": lambda day: day,
    "week": lambda day: date.fromisocalendar(*day.isocalendar()[:2], 1),
    "month": lambda day: day.replace(day=1),
    "quarter": lambda day: date(day.year, (1, 4, 7, 10)[(day.month - 1) // 3], 1),
    "year": lambda day: date(day.year, 1, 1),
}


@settings(max_examples=30)
@given(
    st.lists(st.datetimes(datetime(1950, 1, 1), datetime(2050, 1, 1)), min_size=1, max_size=8),
    st.sampled_from(list(STARTS)),
    st.sampled_from([lambda t: t, datetime.date, str, "{:%m/%d/%Y %I:%M %p}".format, "{:%d %b %Y}".format]),
)
def test_periods_start_where_the_calendar_says(frame, cells, times, period, spell):
    given = frame(when=[*map(spell, times), None], y=[1] * (len(times) + 1))
    found = cells(rates(given, outcome="y", date="when", period=period, date_order="mdy"))
    expected = sorted(Counter(STARTS[period](time.date()) for time in times).items())
    assert list(zip(days(found[period]), found["total"], strict=True)) == [*expected, (None, 1)]


def test_a_zoned_time_falls_on_its_local_day(cells):
    given = table(datetime(2024, 3, 31, 23, tzinfo=UTC).astimezone(ZoneInfo("Asia/Tokyo")))
    connection = duckdb.connect().execute("SET TimeZone = 'Asia/Tokyo'")
    for each in (given, given.to_pandas(), pl.from_arrow(given).lazy(), connection.from_arrow(given)):
        for period in ("week", "month"):
            assert days(cells(rates(each, **DAILY | {"period": period}))[period]) == [date(2024, 4, 1)]


def test_a_sheets_dates_may_be_mixed_with_text():
    given = pd.DataFrame(
        {"when": [datetime(2024, 3, 17, 9), "17/03/2024", date(2024, 3, 17), pd.NaT], "y": 1}
    )
    assert rates(given, **DAILY)["total"].tolist() == [3, 1]


def test_an_ambiguous_order_is_asked_for(frame, cells):
    given = frame(when=["01/02/2024", "03/03/2024"], y=[1, 0])
    with pytest.raises(
        InputError, match=r'"01/02/2024", which is 2024-02-01 or 2024-01-02.\n.*date_order="dmy"'
    ):
        rates(given, **DAILY)
    for order, first in (("dmy", date(2024, 2, 1)), ("mdy", date(2024, 1, 2))):
        assert days(cells(rates(given, date_order=order, **DAILY))["day"])[0] == first
    assert cells(rates(given, **DAILY | {"period": "quarter"}))["total"] == [2]


def test_one_date_settles_the_order():
    assert rates(table("01/02/2024", "13/02/2024"), **DAILY)["day"][0].as_py() == date(2024, 2, 1)
    assert rates(table("01/02/2024", "02/13/2024"), **DAILY)["day"][0].as_py() == date(2024, 1, 2)


@pytest.mark.parametrize(
    ("dates", "options", "message"),
    [
        (["2024-01-01", "2023-02-29"], {}, r'row 1 .*"2023-02-29", which is not a date'),
        (["Total"], {}, "not a date.*\n.*drop="),
        (["Jan 24"], {}, "not a date"),
        (["13:05"], {}, "not a date"),
        ([7], {}, "not a date"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], {}, '"01/15/2024".*day first, as other rows have it'),
        (["13/01/2024"], {"date_order": "mdy"}, 'month first, as date_order="mdy" says'),
        (["24-01-15", "24-01-20"], {}, "year first 2024-01-15"),
        (["24-01-15"], {}, "2015-01-24, or with the year first 2024-01-15"),
        (["2024-03"], {"period": "week"}, "a whole month, which lies in no one week"),
        (["2024-W05"], {"period": "month"}, "a whole week"),
        (["2024"], {"period": None}, "date= needs period="),
        (["2024"], {"date": None}, "period= needs date="),
        (["2024"], {"period": "hour"}, "hour"),
    ],
)
def test_refusals(dates, options, message):
    with pytest.raises(InputError, match=message):
        rates(table(*dates), **DAILY | options)


def test_months_and_quarters_make_longer_periods():
    given = table("2024-05", "May 2024", "06/2024", "202404", "2024Q2", "Q2 2024")
    assert rates(given, **DAILY | {"period": "quarter"})["quarter"].to_pylist() == [date(2024, 4, 1)]
    months = pd.DataFrame({"when": pd.PeriodIndex(["2024-05", None], freq="M"), "y": 1}).set_index("when")
    assert rates(months, **DAILY | {"period": "year"})["year"].tolist() == [datetime(2024, 1, 1), pd.NaT]


MONTHLY = {"count": "k", "total": "n", "date": "when", "period": "month"}
WARDS = {"when": ["2024-02-09", "2024-01-31", "2024-02-01", "2024-02-03"], "ward": ["a", "a", "a", "b"]}
WARDS |= {"k": [1, 2, 4, 8], "n": [10, 21, 41, 80]}


def test_the_period_is_the_last_key_unless_it_is_named(frame, cells):
    found = cells(rates(frame(**WARDS), by="ward", **MONTHLY))
    assert (list(found)[:3], found["count"]) == (["ward", "month", "count"], [2, 5, 8])
    for name in ("when", "month"):
        assert list(cells(rates(frame(**WARDS), by=[name, "ward"], **MONTHLY)))[:2] == ["month", "ward"]


@pytest.mark.filterwarnings("ignore::outof.Note")
def test_rows_are_chosen_before_dates_are_read_and_periods_after(frame, cells):
    given = frame(**WARDS | {"when": [*WARDS["when"][:3], "Total"]})
    found = rates(given, drop={"when": "Total"}, keep={"month": "2024-02-01"}, **MONTHLY)
    assert cells(found)["count"] == [5]


def test_an_earlier_result_is_added_to_however_it_was_saved(frame, cells):
    earlier = pa.table({"month": ["1 Feb 2024", "1 Mar 2024"], "count": [1, 1], "total": [2, 2]})
    further = MONTHLY | {"allow_repeats": True}
    assert cells(rates(frame(**WARDS), previous=earlier, **further))["count"] == [2, 14, 1]
    twice = rates(frame(**WARDS), previous=rates(frame(**WARDS), **MONTHLY), **further)
    assert cells(twice)["count"] == [4, 26]
    with pytest.raises(InputError, match='no column "week"'):
        rates(frame(**WARDS), previous=earlier, **MONTHLY | {"period": "week"})


def test_a_column_named_as_the_period_gives_way_with_a_note(frame, cells):
    with pytest.warns(Note, match='the month of "when" replaces the column "Month"'):
        assert cells(rates(frame(Month=[1] * 4, **WARDS), **MONTHLY))["count"] == [2, 13]


@pytest.mark.filterwarnings("ignore::outof.Note")
def test_each_period_is_an_experiment(frame, cells):
    found = cells(outof.compare(frame(**WARDS), arm="ward", **MONTHLY))
    assert list(found)[:2] == ["month", "ward"]
    assert found["verdict"] == ["not compared", "control", "undecided"]


def test_a_period_is_a_feature(frame, cells):
    when = [date(2022, 1, 1) + timedelta(day) for day in range(730)]
    wrong = [int((day.year, day.month) == (2023, 5) and day.day < 20) for day in when]
    given = frame(when=when, truth=[0] * 730, guess=wrong)
    found = cells(outof.slices(given, truth="truth", predicted="guess", date="when", period="month"))
    assert (found["slice"][0], found["count"][0], found["total"][0]) == ("month = 2023-05-01", 19, 31)
    assert len(found["slice"]) == 25
