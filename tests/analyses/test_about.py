"""A result remembers how it was made, for as long as it is the very table that was returned."""

import gc
import weakref

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from scipy import stats

import outof
from outof.cli import commands

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
WARDS = {"ward": ["a", "b", "c"], "deaths": [3, 0, 1], "cases": [10, 50, None]}
COUNTS = {"by": "ward", "count": "deaths", "total": "cases"}


def test_options_notes_and_model_on_every_engine(frame):
    analysis = outof.about(outof.rates(frame(**WARDS), **COUNTS, level=0.9, prior=(2, 5)))
    assert (analysis.name, analysis.options["level"], analysis.options["side"]) == ("rates", 0.9, "both")
    assert [note.fields["rows"] for note in analysis.notes] == [1]
    assert analysis.table["count"].to_pylist() == [3, 0, 0]
    assert analysis.model.posterior.ppf(0.3) == pytest.approx(stats.beta([5, 2], [12, 55]).ppf(0.3))


def test_notes_are_kept_though_warnings_are_ignored_and_only_by_their_own_call():
    arms = pa.table({"arm": ["a", "b"], "orders": [50, 70], "visits": [1000, 1400]})
    uneven = outof.compare(arms, arm="arm", count="orders", total="visits")
    stated = outof.compare(arms, arm="arm", count="orders", total="visits", split={"a": 5, "b": 7})
    assert [note.code for note in outof.about(uneven).notes] == ["uneven_split"]
    assert list(outof.about(stated).notes) == []


def _set_cell(table):
    table.loc[0, "upper"] = 0.5


def _rename(table):
    table.columns = ["unit", *table.columns[1:]]


@pytest.mark.parametrize(
    ("make", "edit"),
    [
        (pd.DataFrame, _set_cell),
        (pd.DataFrame, _rename),
        (pd.DataFrame, lambda table: table.insert(0, "year", 2025)),
        (pd.DataFrame, lambda table: table.pop("std")),
        (pl.DataFrame, lambda table: table.__setitem__((0, "upper"), 0.5)),
        (pl.DataFrame, _rename),
        (pl.DataFrame, lambda table: table.drop_in_place("std")),
    ],
)
def test_an_edit_is_noticed_and_leaves_the_analysis_as_it_was(make, edit):
    result = outof.rates(make(WARDS), **COUNTS)
    analysis = outof.about(result)
    edit(result)
    with pytest.raises(outof.InputError, match="has been edited"):
        outof.about(result)
    assert analysis.table["ward"].to_pylist() == WARDS["ward"]
    assert analysis.table["upper"][0].as_py() == pytest.approx(stats.beta(4, 8).ppf(0.975))


@pytest.mark.parametrize(
    ("make", "derive"),
    [
        (pd.DataFrame, lambda table: table[table["count"] > 0]),
        (pl.DataFrame, lambda table: table.sort("mean")),
        (pl.LazyFrame, lambda table: table.collect()),
        (pa.table, lambda table: table.slice(1)),
    ],
)
def test_a_derived_table_has_no_analysis(make, derive):
    result = outof.rates(make(WARDS), **COUNTS)
    with pytest.raises(outof.InputError, match="Pass the result itself"):
        outof.about(derive(result))


def test_an_analysis_is_freed_with_its_result_and_holds_no_input(frame):
    table = frame(**WARDS)
    earlier = outof.rates(table, **COUNTS)
    result = outof.rates(table, **COUNTS, previous=earlier)
    analysis, before = weakref.ref(outof.about(result)), weakref.ref(earlier)
    del earlier
    gc.collect()
    assert (before(), analysis() is None) == (None, False)
    del result
    gc.collect()
    assert analysis() is None


def test_running_the_command_changes_nothing_that_the_library_returns(tmp_path):
    outof.write(pa.table(WARDS), path := tmp_path / "wards.csv")

    def from_library():
        result = outof.rates(outof.read(path), **COUNTS)
        return result, list(map(str, outof.about(result).notes))

    before = from_library()
    options = [word for name, value in COUNTS.items() for word in (f"--{name}", value)]
    done = CliRunner().invoke(commands, ["rates", str(path), *options, "-o", str(tmp_path / "page.html")])
    assert done.exit_code == 0
    assert from_library() == before
