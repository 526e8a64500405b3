"""A note on rows that were set aside says which they are."""

import pyarrow as pa
import pytest

import outof
from outof import Note


def note_on(deaths, **options):
    table = pa.table({"ward": [str(at % 2) for at in range(len(deaths))], "died": deaths})
    with pytest.warns(Note) as caught:
        outof.rates(table, by="ward", outcome="died", **options)
    return str(caught[-1].message)


def test_one_row_of_a_dataframe_is_named_by_its_position():
    assert note_on([1, 0, None]).endswith("\nSee row 2 (counting from 0).")


def test_only_the_first_five_are_named():
    note = note_on([1] + [None] * 6)
    assert note.startswith('The table: 6 rows with no "died"')
    assert note.endswith("\nSee rows 1, 2, 3, 4, 5 (counting from 0), among others.")


def test_positions_count_the_rows_that_were_dropped():
    assert note_on([1, None, None, 0, None], drop={"ward": "1"}).endswith("rows 2, 4 (counting from 0).")


def test_rows_that_an_engine_pooled_are_given_no_position():
    duckdb = pytest.importorskip("duckdb")
    with pytest.warns(Note, match=r"counts such rows\.$"):
        outof.rates(duckdb.sql("SELECT unnest([1, NULL, 0, NULL]) AS died"), outcome="died")
