"""Compressed files, and several files as one table."""

import bz2
import gzip
import io
import lzma
import zipfile

import duckdb
import pyarrow as pa
import pytest

from outof import InputError, Note, rates, read, write
from outof.data.read.reading import read_source

CLEAN = b"ward,deaths,cases\nSt Mary,1,20\n0635,0,5\n"


def zipped(content, *names):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names or ("data/deaths", "README.txt", "__MACOSX/._deaths"):
            archive.writestr(name, content)
    return packed.getvalue()


PACKINGS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "Zstandard": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": zipped,
}


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("packing", PACKINGS)
def test_a_compressed_file_is_read_unless_it_is_cut_short(saved, tmp_path, packing, kind):
    table = pa.table({"ward": ["St Mary", "0635"], "deaths": ["1", "0"]})
    write(table, plain := tmp_path / f"plain.{kind}")
    packed = PACKINGS[packing](plain.read_bytes())
    assert read(saved(packed, "packed")).to_pydict() == table.to_pydict()
    with pytest.raises(InputError, match=f"not a whole {packing} file"):
        read(saved(packed[:-9], "cut"))


def test_an_archive_of_two_tables_is_refused(saved):
    with pytest.raises(InputError, match=r'holds "a\.csv", "b\.csv"'):
        read(saved(zipped(CLEAN, "a.csv", "b.csv"), "both.zip"))


def test_a_list_a_pattern_and_a_folder_give_one_table(saved, tmp_path):
    first = saved(CLEAN, "in/1.csv")
    second = saved(gzip.compress(b"Cases;WARD;deaths\n10;St Mary;2\n"), "in/2.csv.gz")
    third = saved('{"ward": "0635", "deaths": 1, "cases": 7}', "in/3.jsonl")
    saved(CLEAN, "in/.hidden.csv"), saved("", "in/_SUCCESS")
    for path in ([first, second, third], tmp_path / "in" / "*", tmp_path / "in"):
        result = rates(read(path), by="ward", count="deaths", total="cases")
        assert result.select(range(3)).to_pydict() == {
            "ward": ["0635", "St Mary"],
            "count": [1, 3],
            "total": [12, 30],
        }


def test_an_error_names_the_file_that_holds_the_row(saved):
    source = read_source([saved(CLEAN, "a.csv"), saved(CLEAN + b"Leeds,9,5\n", "b.csv")], [])
    with pytest.raises(InputError, match=r"b\.csv, row 4"):
        rates(source, by="ward", count="deaths", total="cases")


def test_a_column_that_only_some_files_have(saved):
    paths = [saved(CLEAN, "a.csv"), saved("ward,deaths\nLeeds,1\n", "b.csv")]
    with pytest.raises(InputError, match=r'b\.csv has no column "cases"'):
        read(paths, columns=["cases"])
    with pytest.warns(Note, match='Only some of the files have "cases"'):
        assert read(paths)["cases"].to_pylist() == ["20", "5", None]


def test_no_file_counts_twice_or_is_passed_over_in_silence(saved, tmp_path):
    path = saved(CLEAN)
    with pytest.raises(InputError, match="named twice"):
        read([path, tmp_path / "*.csv"])
    with pytest.raises(InputError, match="No file matches"):
        read([path, tmp_path / "*.tsv"])
    saved(CLEAN, "more.txt")
    with pytest.warns(Note, match=r"Not read.*more\.txt"):
        assert len(read(tmp_path)) == 2


def test_partitioned_parquet_as_duckdb_writes_it(tmp_path):
    rows = pa.table({"ward": ["0635", "a/b c", None, "0635"], "year": [1, 1, 1, 2], "deaths": [1, 2, 3, 4]})
    duckdb.from_arrow(rows).to_parquet(str(tmp_path / "parts"), partition_by=["ward", "year"])
    expected = rows.set_column(1, "year", rows["year"].cast(pa.string())).to_pydict()
    for path in (tmp_path / "parts", tmp_path / "parts/**/*.parquet"):
        assert read(path).sort_by("deaths").to_pydict() == expected
    assert read(tmp_path / "parts/ward=0635", columns=["ward"])["ward"].to_pylist() == ["0635"] * 2


def test_a_table_with_deleted_rows_among_its_files_is_refused(saved, tmp_path):
    saved("{}", "_delta_log/0.json")
    with pytest.raises(InputError, match="Delta"):
        read(tmp_path)
