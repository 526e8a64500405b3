import sqlite3
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pytest

import outof
from outof import InputError, Note

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
SITES = ["0001", "1", "1.0", "1", "Hip", "hip ", "Hip", "Hip\u00b9", "0", None, "A*", "A"]
TOTALS = {"0": 1, "1": 4, "A": 1, "A*": 1, "Hip": 4, None: 1}


def test_look_alikes_take_their_commonest_spelling(frame, cells):
    table = frame(site=SITES, died=[1] * len(SITES))
    with pytest.warns(Note, match='pass merge_labels="site"'):
        outof.rates(table, by="site", outcome="died")
    found = cells(outof.rates(table, by="site", outcome="died", merge_labels="site"))
    assert dict(zip(found["site"], found["total"], strict=True)) == TOTALS


def test_in_a_database_and_before_rows_are_chosen(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection, connection:
        connection.execute("CREATE TABLE t (site, died)")
        connection.executemany("INSERT INTO t VALUES (?, 1)", zip(SITES))
    found = outof.rates(outof.read(tmp_path / "a.db"), outcome="died", merge_labels="site", keep={"site": 1})
    assert found["total"].to_pylist() == [4]


def test_an_earlier_result_takes_todays_spelling():
    options = {"by": "site", "outcome": "died", "merge_labels": "site"}
    earlier = outof.rates(pa.table({"site": ["0001"], "died": [1]}), **options)
    found = outof.rates(pa.table({"site": ["1"], "died": [0]}), **options, previous=earlier)
    assert found.select(["site", "count", "total"]).to_pylist() == [{"site": "1", "count": 1, "total": 2}]


def test_an_arm_is_never_split_by_its_spelling(frame, cells):
    table = frame(arm=["control", "Control", "new"], k=[120, 50, 180], n=[2500, 1000, 3500])
    options = {"arm": "arm", "count": "k", "total": "n"}
    with pytest.raises(InputError, match='merge_labels="arm"'):
        outof.compare(table, **options)
    assert cells(outof.compare(table, **options, merge_labels="arm"))["count"] == [170, 180]


def test_a_table_is_not_its_own_earlier_result():
    result = outof.rates(pa.table({"g": ["a"], "died": [1]}), by="g", outcome="died")
    with pytest.raises(InputError, match="count twice"):
        outof.rates(result, by="g", count="count", total="total", previous=result)


def test_nor_is_a_file(tmp_path):
    (path := tmp_path / "a.csv").write_text("g,count,total\na,3,10\n")
    with pytest.raises(InputError, match="is given twice"):
        outof.rates(outof.read(path), by="g", count="count", total="total", previous=outof.read(path))


def test_a_column_that_is_a_total_off_by_one():
    with pytest.raises(InputError, match="count twice"):
        outof.shares(
            pa.table({"poor": [11], "good": [93], "Total": [105]}), columns=["poor", "good", "Total"]
        )


@pytest.mark.parametrize(
    "function", [outof.interval, outof.Beta, outof.Gamma, outof.Loss, outof.Beta.from_mean_var]
)
def test_series_are_never_paired_by_position(function):
    with pytest.raises(InputError, match="different indexes"):
        function(pd.Series([1, 2], ["a", "b"]), pd.Series([20, 10], ["b", "a"]))
