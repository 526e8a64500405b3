"""A summary says what was counted and for whom, in the user's own names."""

from datetime import date

import numpy as np
import pyarrow as pa
import pytest

import outof
from outof.analyses.summaries import summary_of
from outof.views.subject import noun_of
from outof.views.summary import and_more, tie

pytestmark = pytest.mark.filterwarnings("ignore::outof.notes.Note")

SURGERY = pa.table(
    {
        "hospital": ["North", "South", "East", "North"],
        "procedure": ["TAVR", "TAVR", "TAVR", "PCI"],
        "day": [date(2019, 2, 3), date(2019, 7, 9), date(2019, 11, 30), date(2020, 1, 5)],
        "deaths": [3, 5, 1, 2],
        "cases": [100, 120, 80, 400],
        "status": ["died", "well", "well", "well"],
    }
)
COUNTS = {"count": "deaths", "total": "cases"}


@pytest.mark.parametrize(
    ("options", "subject", "titles"),
    [
        (
            COUNTS | {"by": "hospital", "keep": {"procedure": "TAVR"}, "date": "day", "period": "year"},
            "Counted: deaths out of cases, by hospital. Only procedure = TAVR; year = 2019.",
            ["deaths", "cases"],
        ),
        (
            COUNTS | {"by": ["hospital", "procedure"], "drop": {"hospital": "East"}},
            "Counted: deaths out of cases, by hospital and procedure. Without hospital = East.",
            ["deaths", "cases"],
        ),
        (
            {"count": "deaths", "exposure": "cases", "date": "day", "period": "month"},
            "Counted: deaths per 100 cases, by month, from Feb 2019 to Jan 2020.",
            ["deaths", "cases"],
        ),
        (
            {"outcome": "status", "event": "died"},
            "Counted: status = died out of all cases.",
            ["status = died", "Cases"],
        ),
        (
            {"count": "deaths", "failures": "cases"},
            "Counted: deaths out of deaths + cases.",
            ["deaths", "deaths + cases"],
        ),
    ],
)
def test_the_subject_and_the_titles_use_the_users_names(options, subject, titles):
    summary = summary_of(outof.rates(SURGERY, **options))
    assert summary.subject == subject
    assert [column.title for column in summary.columns if column.title in titles] == titles


def test_a_table_without_its_analysis_names_only_what_it_holds():
    result = outof.rates(SURGERY.slice(0, 3), by=["hospital", "procedure"], **COUNTS)
    summary = summary_of(result.take([2, 1, 0]))
    assert summary.subject == "Counted by hospital. Only procedure = TAVR."
    assert {"Count", "Total"} <= {column.title for column in summary.columns}


@pytest.mark.parametrize(
    ("period", "names"),
    [
        ("year", ["2019", "2020"]),
        ("quarter", ["2019 Q1", "2019 Q3", "2019 Q4", "2020 Q1"]),
        ("month", ["Feb 2019", "Jul 2019", "Nov 2019", "Jan 2020"]),
    ],
)
def test_a_period_prints_by_its_name_also_when_read_back(period, names, tmp_path):
    result = outof.rates(SURGERY, date="day", period=period, **COUNTS)
    outof.write(result, tmp_path / "result.csv")
    for table in (result, outof.read(tmp_path / "result.csv")):
        assert summary_of(table).result.labels(np.arange(len(names))) == names


def test_dates_that_start_no_year_stay_dates_in_a_column_called_year():
    result = outof.rates(SURGERY.rename_columns({"day": "year"}), by="year", **COUNTS)
    assert summary_of(result).result.labels(np.arange(1)) == ["2019-02-03"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Hospital Name", "3 hospitals"),
        ("COUNTY_ID", "3 counties"),
        ("branch", "3 branches"),
        ("day", "3 days"),
        ("n", "3 groups"),
        ("Krankenhaus", "3 groups"),
        ("hospital type", "3 groups"),
    ],
)
def test_only_a_known_noun_is_put_in_the_plural(name, words):
    table = SURGERY.drop_columns("day").rename_columns({"hospital": name})
    result = summary_of(outof.rates(table, by=name, **COUNTS)).result
    assert noun_of(result, result.keys).counted(3) == words


def test_a_hospital_with_several_rows_is_not_counted_as_several_hospitals():
    for table, many in ((SURGERY, "groups"), (SURGERY.slice(0, 3), "hospitals")):
        result = summary_of(outof.rates(table, by=["hospital", "procedure"], **COUNTS)).result
        assert noun_of(result, result.keys).many == many


def test_the_findings_left_out_and_the_ties_are_counted():
    assert and_more(["a"], 3, "flagged") == ["a", "And 2 more flagged, in the table."]
    assert and_more(["a"], 1, "flagged") == ["a"]
    assert [tie(np.array([0.5, 0.2, 0.5]), row) for row in (0, 1)] == [" (tied with 1 other)", ""]


@pytest.mark.parametrize(("wards", "words"), [("ABA", "by bed and ward"), ("AAA", "by bed. Only ward = A")])
def test_a_key_varies_though_its_first_and_last_labels_agree(wards, words):
    table = pa.table({"bed": [1, 2, 3], "ward": list(wards), "deaths": [1, 2, 4], "cases": [10, 30, 70]})
    subject = summary_of(outof.rates(table, by=["bed", "ward"], **COUNTS)).subject
    assert words in subject
