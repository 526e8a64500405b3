"""openpyxl stands for the spreadsheet: it makes the files that are read, and reads those that are written."""

import math
import sys
import zipfile
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pytest

from outof import InputError, Note, rates, read, write
from outof.data.read.reading import read_source

HEADER = ["ward", "deaths", "cases"]
ROWS = [HEADER, ["St Mary", 1, 20], ["0635", 0, 5]]
EXPECTED = {"ward": ["St Mary", "0635"], "deaths": [1, 0], "cases": [20, 5]}


@pytest.fixture
def book(tmp_path):
    def save(merged=(), hidden=(), **sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
        for span in merged:
            sheet.merge_cells(span)
        workbook.save(path := tmp_path / "deaths.xlsx")
        return path

    return save


def test_a_table_away_from_the_corner_below_a_title(book):
    rows = [[], [None, "Deaths in 2024"], [], *([None, *row] for row in (*ROWS[:2], [], ROWS[2]))]
    with pytest.warns(Note, match="the header is row 4"):
        source = read_source(book(Data=rows), ["deaths"])
    assert source.frame.to_native().to_pydict() == EXPECTED
    assert source.place(1).endswith("deaths.xlsx, row 7")


@pytest.mark.parametrize("late", ["<11", "#DIV/0!"])
def test_late_text_or_an_error_among_numbers_is_not_a_blank(book, late):
    source = read_source(book(Data=[HEADER, *[["a", 1, 20]] * 1500, ["b", 1, late]]), [])
    with pytest.raises(InputError, match=f'row 1502: .*"{late}"'):
        rates(source, by="ward", count="deaths", total="cases")


def test_a_number_among_text_is_not_taken_for_thousands(book):
    table = read(book(Data=[["ward", "falls", "years"], ["a", 1, 1.125], ["b", 1, "NA"]]))
    with pytest.warns(Note, match='1 row with no "years"'):
        assert rates(table, by="ward", count="falls", exposure="years")["exposure"][0].as_py() == 1.125


def test_labels_of_several_kinds(book):
    rows = [["id", "day", "died"], [635, date(2024, 1, 2), True], ["A1", datetime(2024, 1, 3, 9), False]]
    assert read(book(Data=rows)).to_pydict() == {
        "id": ["635", "A1"],
        "day": [datetime(2024, 1, 2), datetime(2024, 1, 3, 9)],
        "died": [True, False],
    }


def test_a_merged_label_names_each_row_but_a_merged_count_counts_once(book):
    path = book(merged=["A2:A3", "B2:B3"], Data=[HEADER, ["a", 1, 20], [None, None, 5]])
    with pytest.warns(Note, match="merged cells"):
        assert read(path).to_pydict() == {"ward": ["a", "a"], "deaths": [1, None], "cases": [20, 5]}


def test_the_sheet_is_the_visible_one_that_holds_the_columns(book):
    path = book(hidden=["Old"], Notes=[["About"], ["Made today"]], Old=ROWS[:2], Data=ROWS, Empty=[])
    assert read(path, columns=["deaths"]).to_pydict() == EXPECTED
    assert len(read(path, sheet="old")) == 1
    with pytest.raises(InputError, match=r'2 sheets that could be meant: "Notes", "Data". Pass sheet='):
        read(path)
    with pytest.raises(InputError, match=r'no sheet "New". Its sheets are "Notes", "Old"'):
        read(path, sheet="New")


def test_an_opendocument_sheet(tmp_path):
    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        return f'<table:table-cell office:value-type="{kind}"><text:p>{value}</text:p></table:table-cell>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    with zipfile.ZipFile(path := tmp_path / "deaths.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Data">{rows}</table:table>')
    assert read(path).to_pydict() == EXPECTED


def test_workbooks_that_cannot_be_read(book, saved):
    with pytest.raises(InputError, match="is empty"):
        read(book(Data=[]))
    with pytest.raises(InputError, match="not a whole Excel file"):
        read(saved(book(Data=ROWS).read_bytes()[:-99], "cut.xlsx"))
    with pytest.raises(InputError, match="is for workbooks"):
        read(saved("a\n1\n"), sheet="Data")


def test_text_that_is_only_named_like_a_workbook(saved):
    assert read(saved("ward\tdeaths\na\t1\n", "export.xls")).to_pydict() == {"ward": ["a"], "deaths": ["1"]}


def test_written_text_stays_text(tmp_path):
    labels = ["=1+1", "0635", "{=A1}", "mailto:a", "<r>&</r>", "#N/A", "TRUE", "1e5", "'a"]
    write(pa.table({"=ward": labels}), path := tmp_path / "r.xlsx")
    cells = [cell for [cell] in openpyxl.load_workbook(path).active.iter_rows()]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [
        (label, "s", None) for label in ["=ward", *labels]
    ]


def test_a_sheet_too_large_for_a_plain_zip_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    write(pa.table({"n": range(100)}), tmp_path / "out.xlsx")
    assert read(tmp_path / "out.xlsx")["n"].to_pylist() == list(range(100))


def test_control_characters_come_back(tmp_path):
    labels = ["a\x1b[2Jb", "a\rb", "_x0041_", "a\uffffb"]
    write(pa.table({"ward": labels}), tmp_path / "r.xlsx")
    assert read(tmp_path / "r.xlsx")["ward"].to_pylist() == labels


def test_written_values_keep_their_kind_where_excel_has_it(tmp_path):
    columns = {"n": [3, None], "rate": [math.nan, 0.25], "upper": [math.inf, 1.5], "ok": [True, False]}
    columns |= {"id": [123456789012345678, 1], "day": [date(2024, 1, 2), None]}
    write(pa.table(columns), path := tmp_path / "r.xlsx")
    assert list(openpyxl.load_workbook(path).active.values)[1:] == [
        (3, None, "inf", True, "123456789012345678", datetime(2024, 1, 2)),
        (None, 0.25, 1.5, False, "1", None),
    ]


@pytest.mark.parametrize(("cells", "limit"), [(pa.nulls(2**20), "1,048,575"), (["a" * 2**15], "32,767")])
def test_what_excel_would_cut_off_is_refused(tmp_path, cells, limit):
    with pytest.raises(InputError, match=f"at most {limit}"):
        write(pa.table({"ward": cells}), tmp_path / "r.xlsx")
    assert not list(tmp_path.iterdir())


def test_without_the_extra_the_message_names_it(book, monkeypatch):
    path = book(Data=ROWS)
    for module in ("python_calamine", "xlsxwriter"):
        monkeypatch.setitem(sys.modules, module, None)
    for use in (lambda: read(path), lambda: write(pa.table(EXPECTED), path)):
        with pytest.raises(InputError, match="needs the excel extra"):
            use()
