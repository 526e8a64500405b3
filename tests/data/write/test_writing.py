import csv
import errno
import math
import os
import tempfile

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outof import InputError, read, write


def rows_in(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def test_every_kind_of_dataframe_writes_the_same_plain_text(frame, tmp_path):
    write(
        frame(ward=["a", 'b,"c"', None], year=[1, None, 3], rate=[0.1, math.nan, 1 / 3]), tmp_path / "r.CSV"
    )
    assert (
        tmp_path / "r.CSV"
    ).read_bytes() == b'ward,year,rate\na,1,0.1\n"b,""c""",,\n,3,0.3333333333333333\n'


def test_parquet_is_read_by_others(frame, tmp_path):
    write(frame(ward=["0635", "=1+1"], rate=[0.1, 0.2]), tmp_path / "r.parquet")
    assert pd.read_parquet(tmp_path / "r.parquet").to_dict("list") == {
        "ward": ["0635", "=1+1"],
        "rate": [0.1, 0.2],
    }


def test_a_named_pandas_index_is_written(tmp_path):
    write(pd.DataFrame({"ward": ["a"], "n": [1]}).set_index("ward"), tmp_path / "r.csv")
    assert rows_in(tmp_path / "r.csv") == [["ward", "n"], ["a", "1"]]


def test_a_long_table_is_written_in_order(tmp_path):
    shares = []
    write(pa.table({"n": range(70_000)}), tmp_path / "r.csv", progress=shares.append)
    assert (tmp_path / "r.csv").read_text().split() == ["n", *map(str, range(70_000))]
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_floats_keep_every_digit(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    write(pa.table({"x": values}), path)
    assert [float(cell) for [cell] in rows_in(path)[1:]] == values


@pytest.mark.parametrize("distinct", [7, 5000])
def test_floats_whether_or_not_they_repeat(tmp_path, distinct):
    values = [None, *(at % distinct / 7 for at in range(5000))]
    write(pa.table({"x": values}), tmp_path / "r.csv")
    assert [float(cell) if cell else None for [cell] in rows_in(tmp_path / "r.csv")[1:]] == values


@pytest.mark.parametrize("name", ["r.csv", "r.tsv"])
def test_labels_cannot_run_as_formulas(tmp_path, name):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1+1", " =1+1"]
    harmless = ["-5", "+1.5", "-1e-3", "-", "a=b", "'t Lange Land"]
    write(pa.table({"=name": formulas + harmless}), tmp_path / name)
    assert [cell for [cell] in rows_in(tmp_path / name)] == [
        "'" + text for text in ["=name", *formulas]
    ] + harmless


labels = st.text("='+-@1.a,;|\"\t\n\r#é ", min_size=1, max_size=6).filter(lambda text: text == text.strip())


@given(st.lists(labels, min_size=1, max_size=8), st.sampled_from(["csv", "tsv", "json", "jsonl", "xlsx"]))
def test_labels_come_back_as_they_were(tmp_path_factory, wards, extension):
    path = tmp_path_factory.getbasetemp() / f"labels.{extension}"
    write(pa.table({"ward": wards, "n": [1] * len(wards)}), path)
    assert read(path, columns=["ward", "n"])["ward"].to_pylist() == wards


def interrupt(share):
    raise KeyboardInterrupt


def fill_disk(share):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(("mishap", "raised"), [(interrupt, KeyboardInterrupt), (fill_disk, InputError)])
@pytest.mark.parametrize("name", ["r.csv", "r.json", "r.xlsx"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, name, mishap, raised):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(raised):
        write(pa.table({"n": range(70_000)}), path, progress=mishap)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")
def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    path, link = tmp_path / "r.csv", tmp_path / "latest.csv"
    path.touch(0o600)
    link.symlink_to(path)
    write(pa.table({"n": [1]}), link)
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("n\n1\n", 0o600, True)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("r.txt", ".csv, .tsv, .parquet"),
        ("absent/r.csv", "folder does not exist"),
        ("d.csv", "not an ordinary"),
    ],
)
def test_paths_that_cannot_be_written(tmp_path, name, message):
    (tmp_path / "d.csv").mkdir()
    with pytest.raises(InputError, match=message):
        write(pa.table({"n": [1]}), tmp_path / name)


def test_the_path_and_the_table_in_each_others_places():
    with pytest.raises(InputError, match="Give it second"):
        write("result.csv", pa.table({"ward": ["a"]}))
