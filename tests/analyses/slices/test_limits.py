import duckdb
import narwhals as nw
import numpy as np
import pyarrow as pa
import pytest

from outof import InputError, slices
from outof.data.engines.lazy import MEMBERS, Request
from outof.data.rows import pooled_rows
from outof.data.sources import Source

ANSWERS = {"truth": "truth", "predicted": "guess"}


def test_a_vast_search_is_refused_from_the_first_rows():
    """No machine could read all these rows."""
    features = ", ".join(f"'v' || hash(range, {at}) % 60 AS f{at}" for at in range(40))
    table = duckdb.sql(f"SELECT range % 2 AS truth, range % 3 % 2 AS guess, {features} FROM range({10**14})")
    with pytest.raises(InputError, match=r"at least [\d,]+ slices, and the limit is 1,000,000"):
        slices(table, **ANSWERS)
    with pytest.raises(InputError, match="A depth of 1000000000 gives"):
        slices(table, depth=10**9, **ANSWERS)


def test_the_first_rows_do_not_refuse_what_all_of_them_allow():
    """They hold no event, and 20 values of each number that is cut into 5 ranges in the end."""
    rng, rows = np.random.default_rng(0), 100_000
    late = np.arange(rows) >= 5000
    columns = {f"f{at}": np.where(late, 20 * rng.random(rows), rng.integers(0, 20, rows)) for at in range(5)}
    truth = np.where(late & (rng.random(rows) < 0.5), "sick", rng.choice(["well", "tired"], rows))
    table = pa.table(columns | {"truth": truth, "guess": rng.permutation(truth)})
    for options in ({}, {"event": "sick", "metric": "fpr"}):
        assert len(slices(table, depth=5, **ANSWERS, **options)) == 6**5


def test_tallies_are_not_made_into_more_rows_than_fit():
    tallies = nw.from_native(pa.table({"truth": [1], "guess": [1], MEMBERS: [10**12]}))
    with pytest.raises(InputError, match=r"1,000,000,000,000 rows of 2 columns.*1,000,000,000 cells"):
        pooled_rows(Source(tallies, "The table"), tallies, Request("cases", [], others=["truth", "guess"]))
