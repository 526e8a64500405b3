"""The notes on files have codes, and their form for a page holds no folder and no line of the input."""

import openpyxl
import pytest

from outof import read
from outof.data.read.reading import read_source
from outof.notes import recording

CLEAN = "ward,deaths\nYork,3\n"


@pytest.mark.parametrize(
    ("files", "code", "public"),
    [
        (
            {"a.csv": "A secret title\n" + CLEAN},
            "lines_above_header",
            "a.csv: the header is row 2. Left out above it: 1 line.",
        ),
        (
            {"a.csv": (CLEAN + "secret café,1\n").encode("cp1252")},
            "encoding_guessed",
            'a.csv was read as cp1252. If that is wrong, name its encoding, as in encoding="cp1252".',
        ),
        (
            {"a.csv": CLEAN * 2, "{b}.csv": CLEAN * 2},
            "header_repeated",
            "a.csv, {b}.csv: the header comes again in 2 rows, left out of the counts.",
        ),
        (
            {"a.csv": CLEAN, "b.txt": CLEAN},
            "files_not_read",
            "Not read, since not named like a table: b.txt.",
        ),
        (
            {"a.csv": CLEAN, "b.csv": "ward\nHull\n"},
            "columns_in_some_files",
            'Only some of the files have "deaths". The rows of the others are blank there, as those of '
            'b.csv are in "deaths".',
        ),
    ],
)
def test_a_note_for_a_page(saved, tmp_path, files, code, public):
    for name, content in files.items():
        saved(content, f"secret/{name}")
    with recording(warn=False) as notes:
        read(tmp_path / "secret", columns=["ward"])
    [note] = notes
    assert (note.code, note.public()) == (code, public)
    assert str(tmp_path / "secret") in str(note)


def test_the_place_of_a_row_in_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("May")
    sheet.append(["ward", "deaths"])
    sheet.append(["York", 3])
    book.save(tmp_path / "a.xlsx")
    place = read_source(tmp_path / "a.xlsx", []).place(0)
    assert place == f'{tmp_path / "a.xlsx"}, sheet "May", row 2'
    assert place.public == 'a.xlsx, sheet "May", row 2'
