"""Numbering rows by their sorted group, beside the fastest way to that answer in Arrow and in DuckDB."""

from collections.abc import Iterator, Sequence
from functools import partial

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from harness import Case

from outof.data.aggregate.sorting import group_rows

LONG_PREFIX = "https://example.org/catalogue/items/2024/ad-"


def cases(groups: int, seed: int) -> Iterator[Case]:
    rng, database = np.random.default_rng(seed), duckdb.connect(config={"threads": 1})
    database.execute("SET enable_progress_bar = false")
    for few, ids in ((True, rng.integers(100, size=groups)), (False, rng.permutation(groups))):
        keys = {
            "integers": [pa.array(ids)],
            "integers far apart": [pa.array(ids * 1_000_003)],
            "short text": [_labels("ad-", ids)],
            "50 characters": [_labels(LONG_PREFIX, ids)],
            "two columns": [_labels("ad-", ids // 10), pa.array(ids % 10)],
        }
        for kind, columns in keys.items():
            name, ours = f"{kind}, {'100 groups' if few else 'all distinct'}", partial(group_rows, columns)
            # Few groups are left to Arrow's hashing, so a tie is the most to expect.
            yield Case(name, "Arrow", ours, partial(_arrow, columns, few), 0.8 if few else 2)
            yield Case(name, "DuckDB", ours, partial(_duckdb, database, columns, few), 2)


def _labels(prefix: str, ids: np.ndarray) -> pa.Array:
    return pa.array([f"{prefix}{number}" for number in ids.tolist()], pa.large_string())


def _arrow(columns: Sequence[pa.Array], few: bool) -> object:
    def ranks(column: pa.Array, hashed: bool = few) -> np.ndarray:
        if not hashed:
            return pc.rank(column, tiebreaker="dense").to_numpy().view(np.int64) - 1
        encoded = column.dictionary_encode()
        return ranks(encoded.dictionary, hashed=False)[encoded.indices.to_numpy()]

    group = ranks(columns[0])
    for further in map(ranks, columns[1:]):
        group = ranks(pa.array(group * (further.max() + 1) + further))
    return _with_examples(group)


def _duckdb(database: duckdb.DuckDBPyConnection, columns: Sequence[pa.Array], few: bool) -> object:
    names = [f"key{at}" for at in range(len(columns))]
    table, keys = pa.table([*columns, np.arange(len(columns[0]))], [*names, "place"]), ", ".join(names)
    rank = f"dense_rank() OVER (ORDER BY {keys}) - 1 AS code"
    joined = f"SELECT place, code FROM t JOIN (SELECT *, {rank} FROM (SELECT DISTINCT {keys} FROM t))"
    query = f"{joined} USING ({keys})" if few else f"SELECT place, {rank} FROM t"
    found, group = database.from_arrow(table).query("t", query).fetchnumpy(), np.empty(len(table), np.int64)
    group[found["place"]] = found["code"]
    return _with_examples(group)


def _with_examples(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    example = np.empty(group.max() + 1, np.int64)
    example[group] = np.arange(len(group))
    return group, example
