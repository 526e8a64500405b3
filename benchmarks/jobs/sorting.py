"""Numbering rows by their sorted group, beside the fastest way to that answer in Arrow and in DuckDB.

This is no public call. It shows why every table function sorts with our own code.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from jobs import IN_A_LOOP, Job

KEYS = {
    "integers": lambda ids: [ids],
    "integers far apart": lambda ids: [ids * 1_000_003],
    "short text": lambda ids: [[f"ad-{number}" for number in ids]],
    "50 characters": lambda ids: [
        [f"https://example.org/catalogue/items/2024/ad-{number}" for number in ids]
    ],
    "two columns": lambda ids: [[f"ad-{number}" for number in ids // 10], ids % 10],
}


def jobs() -> Iterator[Job]:
    for few in (True, False):
        for kind, make in KEYS.items():
            name = f"sorting, {kind}, {'100 groups' if few else 'all distinct'}"
            peers = {"Arrow": partial(_arrow, few), "DuckDB": partial(_duckdb, few)}
            yield Job(name, partial(_columns, make, few), _ours, peers, (1_000_000,), runs=IN_A_LOOP)


def _columns(make, few, size, seed):
    import pyarrow as pa

    rng = np.random.default_rng(seed)
    columns = make(rng.integers(100, size=size) if few else rng.permutation(size))
    return [pa.array(column, pa.large_string() if isinstance(column, list) else None) for column in columns]


def _ours(columns):
    from outof.data.aggregate.sorting import group_rows

    return group_rows(columns)


def _arrow(few, columns):
    import pyarrow as pa
    import pyarrow.compute as pc

    def ranks(column, hashed=few):
        if not hashed:
            return pc.rank(column, tiebreaker="dense").to_numpy().view(np.int64) - 1
        encoded = column.dictionary_encode()
        return ranks(encoded.dictionary, hashed=False)[encoded.indices.to_numpy()]

    group = ranks(columns[0])
    for further in map(ranks, columns[1:]):
        group = ranks(pa.array(group * (further.max() + 1) + further))
    return _with_examples(group)


def _duckdb(few, columns):
    import duckdb
    import pyarrow as pa

    database = duckdb.connect(config={"threads": 1})
    database.execute("SET enable_progress_bar = false")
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
