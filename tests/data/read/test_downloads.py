"""Files as they are published or typed."""

import gzip
import zipfile
from datetime import date, datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import outof
from outof import InputError, Note
from outof.data.read import decoding, json_reader, reading, stray_cells

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
TABLE, COUNTS = "g,k,n\nA,3,10\nB,4,50\n", {"by": "g", "count": "k", "total": "n"}
ROWS = {"g": ["A", "B"], "k": ["3", "4"], "n": ["10", "50"]}


@pytest.fixture
def saved(tmp_path):
    def save(*texts):
        for at, text in enumerate(texts):
            (tmp_path / f"{at}.csv").write_text(text, encoding="utf-8")
        return [tmp_path / f"{at}.csv" for at in range(len(texts))]

    return save


@pytest.fixture
def sheet(tmp_path):
    def save(rows, merged=(), **cells):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for span in merged:
            book.active.merge_cells(span)
        for place, value in cells.items():
            book.active[place] = value
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


@pytest.mark.parametrize(
    "notes",
    [
        "\nSource: registry\n",
        "Source: registry, 2024\n",
        '"---"\n' + '"Made up"\n' * 9,
        ",,\nCounts under five are hidden,,\nRevised,,\n",
        "(a) Provisional\n\n\u00a9 Us\n",
        "(2 rows affected)\n",
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_notes_below_the_table(saved, cells, notes, stream):
    with pytest.warns(Note, match="left out below the table"):
        assert cells(outof.read(saved(TABLE + notes), stream=stream)) == ROWS


def test_notes_that_start_in_the_block_before_the_last(saved, monkeypatch):
    monkeypatch.setattr(decoding, "PIECE", 1430)
    assert len(outof.read(saved("g,k,n\n" + "A,3,10\n" * 200 + "Source: us\n" + "and others\n" * 5))) == 200


@pytest.mark.parametrize(
    "end", ["C,1", "C", "\nC", "\nC,1", "Source: us\nC,1,9\n", "\nNote: more\nx,y\n1,2\n"]
)
def test_what_is_not_a_note_is_still_refused(saved, end):
    with pytest.raises(InputError, match="but the header"):
        outof.read(saved(TABLE + end))


@pytest.mark.parametrize(
    "end", ["#3,1,9\n", "* C,1,9\n", '"C\n\nSource: us",1,9\n', 'C,1,"9\n\nSource: us"\n', "C,,\n"]
)
def test_rows_that_resemble_notes_are_kept(saved, end):
    assert len(outof.read(saved(TABLE + end))) == 3


def test_ditto_marks_swallow_no_row(saved):
    with pytest.raises(InputError, match=r"row 4: .* ditto marks"):
        outof.read(saved(TABLE + '",2,20\n",3,30\nD,4,40\n'))


@pytest.mark.parametrize("columns", [[], ["g", "k", "n"]])
def test_two_rows_of_titles(saved, sheet, columns):
    assert outof.read(saved("g,Counts,\n,k,n\nA,3,10\nB,4,50\n"), columns=columns).to_pydict() == ROWS
    path = sheet([["g", "Counts"], [None, "k", "n"], ["A", 3, 10]], ["A1:A2", "B1:C1"])
    assert outof.read(path, columns=columns).to_pylist() == [{"g": "A", "k": 3, "n": 10}]


def test_titles_that_repeat_take_those_above_them(sheet):
    rows = [[None, 2023, None, 2024], ["g", "k", "n", "k", "n"], ["A", 1, 10, 2, 20], [], ["Source: us"]]
    found = outof.read(sheet(rows, ["B1:C1", "D1:E1"])).to_pylist()
    assert found == [{"g": "A", "2023 k": 1, "2023 n": 10, "2024 k": 2, "2024 n": 20}]


def test_a_merged_year_names_each_of_its_rows(sheet):
    path = sheet([["g", "ward", "k", "n"], [2024, "A", 1, 10], [None, "B", 3, 30]], ["A2:A3"])
    assert outof.rates(outof.read(path), **COUNTS)["total"].to_pylist() == [40]


def test_a_stray_cell_is_not_loaded(sheet):
    with pytest.warns(Note, match="far from any table: XFD1048576"):
        # With that cell, the sheet would span more cells than can be read at all.
        assert outof.read(sheet([["g", "k"], ["A", 1]], XFD1048576="x")).to_pylist() == [{"g": "A", "k": 1}]


@pytest.mark.parametrize(
    "cell", ["12\u00b9", "12*", "12 (a)", "12[1]", "12\u2020", "12.000000000000002", 12.000000000000002]
)
def test_marks_and_rounding_leave_the_count(frame, cells, cell):
    assert cells(outof.rates(frame(g=["A"], k=[cell], n=[900]), **COUNTS))["count"] == [12]


@pytest.mark.parametrize("cell", ["10\u00b2", "\u00b9", "1\u00b23", "12 (4)", 12.0000001])
def test_what_only_resembles_those_is_refused(cell):
    with pytest.raises(InputError):
        outof.rates(pa.table({"g": ["A"], "k": [cell], "n": [900]}), **COUNTS)


def test_the_separator_settles_a_mark_of_thousands(saved):
    for text in ("g,k,n\nA,1.125,4000\n", "g;k;n\nA;1,125;4000\n"):
        with pytest.raises(InputError, match="decimal="):
            outof.rates(outof.read(saved(text)), **COUNTS)
    for text in ("g;k;n\nA;1.125;4000\n", 'g,k,n\nA,"1,125",4000\n'):
        assert outof.rates(outof.read(saved(text)), **COUNTS)["count"].to_pylist() == [1125]


@pytest.mark.parametrize("stream", [False, True])
def test_each_file_has_its_own_decimal_mark(saved, cells, stream):
    def exposures(*texts, **options):
        table = outof.read(saved(*texts), stream=stream)
        return cells(outof.rates(table, by="g", count="k", exposure="t", **options))["exposure"]

    comma, point, either = "g;k;t\nB;2;12,5\n", "g,k,t\nC,2,0.5\nD,1,7\n", 'g,k,t\nA,3,"1,250"\n'
    for texts in ((comma, either), (point, "g,k,t\nA,3,1.250\n")):
        with pytest.raises(InputError, match="decimal="):
            exposures(*texts)
    assert exposures(comma, either, decimal=".") == [1250, 12.5]
    assert exposures(comma, point) == [12.5, 0.5, 7]
    with pytest.raises(InputError, match="different decimal marks"):
        exposures(comma + "B;1;1,250\n", either + "C,2,0.5\n")


@pytest.mark.parametrize("stream", [False, True])
def test_each_file_has_its_own_order_of_dates(saved, cells, stream):
    table = outof.read(saved("d;died\n13.01.2025;0\n", "d,died\n02/03/2025,1\n"), stream=stream)
    options = {"date": "d", "period": "month", "outcome": "died"}
    with pytest.raises(InputError, match="date_order="):
        outof.rates(table, **options)
    assert cells(outof.rates(table, **options, date_order="dmy"))["month"] == [
        date(2025, 1, 1),
        date(2025, 3, 1),
    ]


def test_years_of_two_digits():
    table = pa.table({"d": ["31/01/65", "15/02/50", "15/02/49", "Jan-25", "F\u00e9vr-25"], "died": [1] * 5})
    months = outof.rates(table, date="d", period="month", outcome="died")["month"].to_pylist()
    assert [f"{month:%Y-%m}" for month in months] == ["1950-02", "1965-01", "2025-01", "2025-02", "2049-02"]


def test_days_in_a_zone_that_arrow_cannot_find(monkeypatch):
    def fail(times):
        raise pa.ArrowInvalid("Timezone database not found")

    monkeypatch.setattr("pyarrow.compute.local_timestamp", fail)
    # Nepal is 5:45 ahead.
    times = [datetime(2025, 1, 31, 18, 14, 59), datetime(2025, 1, 31, 18, 15), None]
    table = pa.table({"d": pa.array(times, pa.timestamp("ns", "Asia/Kathmandu")), "y": [1] * 3})
    found = outof.rates(table, date="d", period="day", outcome="y")
    assert found["day"].to_pylist() == [date(2025, 1, 31), date(2025, 2, 1), None]


def test_a_copy_of_a_file_is_refused(saved, tmp_path):
    (tmp_path / "copy.csv.gz").write_bytes(gzip.compress(TABLE.encode()))
    table = outof.read([*saved(TABLE), tmp_path / "copy.csv.gz"])
    with pytest.raises(InputError, match="holds the same rows as"):
        outof.rates(table, **COUNTS)
    assert outof.rates(table, **COUNTS, allow_totals=True)["total"].to_pylist() == [20, 100]
    days = outof.read(saved("g,died\nA,0\n", "g,died\nA,0\n", "g,died\n", "g,died\n"))
    assert outof.rates(days, outcome="died")["total"].to_pylist() == [2]


@pytest.mark.parametrize("stream", [False, True])
def test_a_declared_order_survives_streaming(tmp_path, cells, stream):
    arms = pd.Categorical(["b's", "z", "z", "b's"], ["z", "b's"], ordered=True)
    pyarrow.parquet.write_table(
        pa.table({"arm": arms, "y": [1, 0, 1, 1]}), tmp_path / "a.parquet", row_group_size=1
    )
    found = cells(outof.compare(outof.read(tmp_path / "a.parquet", stream=stream), arm="arm", outcome="y"))
    assert (found["arm"], found["verdict"][0]) == (["z", "b's"], "control")


def test_an_unordered_categorical_declares_no_order():
    table = pd.DataFrame({"said": pd.Categorical(["poor", "good", "good"])})
    with pytest.raises(InputError, match="no order of their own"):
        outof.shares(table, category="said", scores=[1, 2])


def test_an_arrow_dictionary_in_pandas_is_tidied():
    table = pa.table({"g": pa.array(["a ", "a", "b"]).dictionary_encode(), "y": [1, 0, 1]})
    found = outof.rates(table.to_pandas(types_mapper=pd.ArrowDtype), by="g", outcome="y")
    assert (found["g"].tolist(), found["total"].tolist()) == (["a", "b"], [2, 1])


def test_series_with_different_indexes_are_not_paired():
    count, total = pd.Series([1, 2], ["a", "b"]), pd.Series([20, 10], ["b", "a"])
    for options in ({"total": total}, {"exposure": total}):
        with pytest.raises(InputError, match="different indexes"):
            outof.posterior(count, **options)
    assert outof.posterior(count, total.reindex(count.index)).beta.tolist() == [10, 19]


def test_limits_apply_to_what_is_unpacked(tmp_path, monkeypatch, sheet):
    monkeypatch.setattr("outof.data.read.contents._SAMPLE", 100)
    monkeypatch.setattr(json_reader, "LARGEST_DOCUMENT", 50_000)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b"[" + b'{"a": 1},' * 10_000 + b"{}]"))
    with pytest.raises(InputError, match="at most 50,000 bytes"):
        outof.read(tmp_path / "a.json.gz")
    monkeypatch.setattr(reading, "STREAMED_FROM", 10_000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 10_000))
    assert reading.read_source(tmp_path / "a.csv.gz", [], stream=None).search is not None
    monkeypatch.setattr(stray_cells, "LARGEST_WORKBOOK", 50_000)
    with zipfile.ZipFile(path := sheet([["a"], [1]]), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 50_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        outof.read(path)


def test_wonders_export(data):
    table = outof.read(data / "wonder-firearms.txt")
    found = outof.rates(table, by="State", count="Deaths", total="Population", drop={"Notes": "Total"})
    assert (len(found), sum(found["count"].to_pylist())) == (51, 1_049_567)


def test_the_marriage_survey(data):
    table = outof.read(data / "marriage-survey.xlsx", sheet="Table 2")
    totals = [label for label in table["column 1"].to_pylist() if "Total" in label]
    found = outof.rates(table, count="Yes no.", failures="No no.", drop={"column 1": totals}).to_pydict()
    assert (sum(found["count"]), sum(found["total"])) == (7_817_247, 12_691_234)
