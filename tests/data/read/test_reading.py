import csv
import io
import unicodedata
from unittest import mock

import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outof import InputError, Note, read
from outof.data.read import decoding

CLEAN = "ward,deaths,cases\nSt Mary,1,20\n0635,0,5\n"
EXPECTED = {"ward": ["St Mary", "0635"], "deaths": ["1", "0"], "cases": ["20", "5"]}


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "declared": "sep=:\n" + CLEAN.replace(",", ":"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": 'ward, deaths, cases\n"St Mary", "1", "20"\n"0635", "0", "5"\n',
    "remarks": "# Deaths, by ward, 2024\n# Source\n" + CLEAN,
    "empty rows": "\n\n" + CLEAN.replace("\n", '\n\n,,\n  \n"",""\n'),
    "spare separator": CLEAN.replace("\n", ",\n"),
    "spare separator in the rows": CLEAN.replace("0\n", "0,\n").replace("5\n", "5,\n"),
    "spare separator in the header": CLEAN.replace("cases", "cases,"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without its mark": CLEAN.encode("utf-16-le"),
}


@pytest.mark.parametrize("columns", [(), ["DEATHS", "cases"]])
@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_files_as_they_are_saved(saved, content, columns):
    assert read(saved(content), columns=columns).to_pydict() == EXPECTED


@pytest.mark.parametrize("columns", [(), ["deaths", "cases"]])
@pytest.mark.parametrize("above", ["Deaths\n\n", "Deaths,,\n,,\n", "Made,today\nBy,us\n", '"Best wards\n'])
def test_titles_are_passed_over_with_a_note(saved, above, columns):
    with pytest.warns(Note, match="Left out above it"):
        table = read(saved(above + CLEAN), columns=columns)
    assert table.to_pydict() == EXPECTED


def test_a_label_is_not_taken_for_the_header(saved):
    table = read(saved("ward,status\na,died\nb,lived\nc,died\n"), columns=["died"])
    assert (table.column_names, len(table)) == (["ward", "status"], 3)


def test_joined_files_lose_only_the_second_header(saved):
    with pytest.warns(Note, match="the header comes again in 1 row"):
        assert read(saved(CLEAN + CLEAN))["ward"].to_pylist() == EXPECTED["ward"] * 2


def test_no_label_is_taken_for_a_remark_or_a_quote(saved):
    wards = ["#1 Clinic", "'t Lange Land", '5" pipe', "St James'", '6" pipe', "back\\", "NA"]
    content = "ward,deaths\n" + "".join(f"{ward},1\n" for ward in wards)
    assert read(saved(content))["ward"].to_pylist() == wards


def test_a_late_fraction_is_not_rounded(saved):
    assert read(saved("ward,deaths\n" + "a,1\n" * 60_000 + "a,2.7\n"))["deaths"][-1].as_py() == "2.7"


@pytest.mark.parametrize("rows_before", [0, 60_000])
@pytest.mark.parametrize(
    "ward",
    [
        "H\xf4pital Saint-\xc9loi",
        "M\xfcller",
        "Jos\xe9",
        "St Mary\u2019s",
        "M\xe1laga",
    ],
)
def test_windows_accents_however_late(saved, ward, rows_before):
    content = ("ward,deaths\n" + "a,1\n" * rows_before + f"{ward},2\n").encode("cp1252")
    with pytest.warns(Note, match="was read as"):
        assert read(saved(content))["ward"][-1].as_py() == ward


@pytest.mark.parametrize("encoding", ["cp1250", "cp1251", "cp932", "gb18030", "utf-16", "utf-32"])
@pytest.mark.filterwarnings("ignore::outof.Note")
def test_other_scripts(saved, encoding):
    wards = {
        "cp1250": "Łódź Śląsk",
        "cp1251": "Городская больница",
        "cp932": "東京都立中央病院の心臓血管外科とリハビリテーションセンター",
    }
    ward = wards.get(encoding, "北京市第一人民医院")
    assert read(saved(f"ward,deaths\n{ward},2\n".encode(encoding)))["ward"].to_pylist() == [ward]


def test_the_encoding_can_be_named(saved):
    path = saved("ward,deaths\nЖизнь,1\n".encode("koi8-r"))
    assert read(path, encoding="koi8-r")["ward"].to_pylist() == ["Жизнь"]
    with pytest.raises(InputError, match="is not utf-8 text"):
        read(path, encoding="utf-8")
    with pytest.raises(InputError, match="is not known"):
        read(path, encoding="klingon")


def test_a_path_is_only_a_path(saved):
    saved("ward\nwrong\n", "ward=all/d1.csv")
    assert read(saved(CLEAN, "ward=all/d[1].csv")).to_pydict() == EXPECTED


def test_in_a_single_column_an_empty_line_is_a_blank_value(saved):
    assert read(saved("died\nyes\n\nno\n\n"))["died"].to_pylist() == ["yes", None, "no"]


def test_columns_without_a_name_of_their_own(saved):
    path = saved(",n,n,ward\n1,2,3,a\n")
    assert read(path).column_names == ["column 1", "n", "n (2)", "ward"]
    with pytest.raises(InputError, match='2 columns named "n"'):
        read(path, columns=["n"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (CLEAN + "Smith, John,1,5\n", 'row 4: "Smith, John,1,5" has 4 cells, but the header in row 1 has 3'),
        (CLEAN + "\nLeeds,1", "row 5: .* has 2 cells"),
        (CLEAN + "ward,year,deaths,cases\n" + "a,2024,1,5\n" * 9, "row 4: .* has 4 cells"),
        (CLEAN + '"Leeds,1,5\nYork,1,5\n', "(?s)row 4: .*quote"),
        (CLEAN + 'Leeds,1,"5\nYork,1,5\n', "row 4: a quote is opened"),
        (CLEAN + '"Leeds,1,5\n"York",1,5\n', "row 4: a quote is opened"),
        (CLEAN + 'Leeds,1,"5\n' + "York,1,5\n" * 20_000, "row 4: .*never closed"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\x81\x8d\x90", "Save it as CSV, TSV, Parquet"),
        (CLEAN.encode("utf-16")[:-1], "cut short"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_broken_files_are_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content), columns=["deaths"])


def test_paths_that_cannot_be_read(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read(path)


def test_parquet_keeps_its_types(tmp_path):
    table, path = pa.table({"ward": ["=a"], "deaths": pa.array([1], pa.int8())}), tmp_path / "d.parquet"
    pyarrow.parquet.write_table(table, path)
    assert read(path).equals(table)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="not a whole Parquet file"):
        read(path)


def test_rat_tumours_below_their_remarks(data):
    table = read(data / "rat-tumors.csv")
    assert (table.column_names, len(table)) == (["y", "K"], 71)


@pytest.mark.filterwarnings("ignore::outof.Note")
@pytest.mark.parametrize("ward", ["Citt\xe0", "Ni\xf1o"])
def test_one_windows_accent_in_a_tiny_file(saved, ward):
    assert read(saved(f"ward,deaths\n{ward},2\n".encode("cp1252")))["ward"].to_pylist() == [ward]


def test_the_note_on_a_guess_shows_what_it_gives(saved):
    with pytest.warns(Note, match='which gives "M\xfcller"'):
        read(saved("ward,deaths\nM\xfcller,1\n".encode("cp1252")))


@pytest.mark.parametrize("sample", range(64, 68))
def test_a_sample_may_end_within_a_character(saved, monkeypatch, sample):
    monkeypatch.setattr(decoding, "SAMPLE", sample)
    assert read(saved("ward,deaths\n" + "\u6771\u4eac,1\n" * 20))["ward"][-1].as_py() == "\u6771\u4eac"


def test_an_accent_past_the_sample(saved, monkeypatch):
    monkeypatch.setattr(decoding, "SAMPLE", 64)
    content = "ward,deaths\n" + "a,1\n" * 99 + "Jos\xe9,2\n"
    assert read(saved(content))["ward"][-1].as_py() == "Jos\xe9"
    with pytest.raises(InputError, match=r"near .*Jos.*cp1252"):
        read(saved(content.encode("cp1252")))


@given(st.lists(st.text(st.characters(categories=["L", "N", "S"]), min_size=1), min_size=1))
def test_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, wards):
    wards = [unicodedata.normalize("NFC", f"a{ward}") for ward in wards]
    path = tmp_path_factory.getbasetemp() / "scripts.csv"
    path.write_text("ward,n\n" + "".join(f"{ward},1\n" for ward in wards), "utf-8")
    assert read(path, columns=["ward", "n"])["ward"].to_pylist() == wards


@given(
    st.lists(st.tuples(*[st.text('a,"\n\r', max_size=5).map("<{}>".format)] * 2), min_size=1, max_size=12),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 30),
)
def test_rows_are_whole_wherever_a_block_ends(tmp_path_factory, rows, line_end, quoting, piece):
    lines = []
    for row in [("x", "y"), *rows]:
        csv.writer(line := io.StringIO(), quoting=quoting).writerow(row)
        lines.append(line.getvalue()[:-2] + line_end)
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_bytes("".join(lines).encode())
    with mock.patch.object(decoding, "PIECE", piece):
        table = read(path, columns=["x", "y"])
    assert [tuple(row.values()) for row in table.to_pylist()] == rows


def test_past_a_limit_the_refusal_names_it(saved):
    with pytest.raises(InputError, match="at most 100,000"):
        read(saved("a," * 100_000 + "a\n"), columns=["a"])
    with pytest.raises(InputError, match="row 4: a row can have at most 16,777,216 bytes"):
        read(saved(CLEAN + "a" * 25_000_000))
