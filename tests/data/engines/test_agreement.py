"""One table gives the same numbers wherever it lives."""

import csv
import random
from collections import Counter
from datetime import date, timedelta
from functools import cache
from itertools import count, product

import duckdb
import openpyxl
import polars as pl
import pyarrow as pa
import pytest

import outof

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
WARD = 'the "ward" a.b'
# Each label, and that of the group which it belongs to.
LABELS = {
    label: label for label in ("0635", "635", "=1+1", "O'Neil", 'a,"b"\nc', "NA", "b", "B", "\\N", "東京")
}
LABELS |= {" b\xa0": "b", "e\u0301": "\xe9", "\xe9": "\xe9", "": None, " ": None, None: None}
SCHEMA = pa.schema(
    {WARD: pa.string(), "arm": pa.string(), "when": pa.string(), "y": pa.int64(), "guess": pa.int64()}
    | {"k": pa.int64(), "n": pa.int64(), "stars": pa.int64(), "rate": pa.float64(), "loss": pa.float64()}
)
CALLS = {
    "rates": {"by": WARD, "count": "k", "total": "n", "threshold": 0.3, "date": "when", "period": "month"},
    "compare": {"by": WARD, "arm": "arm", "outcome": "y", "control": "old"},
    "slices": {"truth": "y", "predicted": "guess", "by": [WARD, "arm"]},
    "shares": {"by": WARD, "category": "stars"},
    "losses": {
        "by": WARD,
        "frequency": "rate",
        "mean": "loss",
        "return_periods": [10, 50],
        "skip_invalid": True,
    },
}


def row(ward, arm, day, y, guess, k, others, stars, rate, loss):
    when = None if day is None else f"{date(2024, 1, 1) + timedelta(day):%d %b %Y}"
    counts = (None, None) if others is None else (k, k + others)
    return dict(zip(SCHEMA.names, (ward, arm, when, y, guess, *counts, stars, rate, loss), strict=True))


def random_rows(seed):
    rng = random.Random(seed)

    def blank_or(value):
        return value if rng.random() < 0.75 else None

    return [
        row(
            rng.choice(list(LABELS)),
            rng.choice(["old", "new"]),
            blank_or(rng.randrange(70)),
            blank_or(rng.randrange(2)),
            blank_or(rng.randrange(2)),
            rng.choice([0, rng.randrange(30)]),
            blank_or(rng.choice([0, rng.randrange(30), rng.randrange(3000)])),
            blank_or(rng.randint(1, 5)),
            blank_or(rng.uniform(0, 0.2)),
            round(rng.lognormvariate(3, 1), 2),
        )
        for _ in range([60, 3, 150][seed % 3])
    ]


# What every function needs, a group whose every value is blank, and one that has no case.
ALWAYS = [
    row("a", "old", 40, 1, 1, 2, 5, 1, 0.1, 7.5),
    row("a", "new", 41, 0, 1, 1, 11, 2, 0.2, 9.0),
    row("unknown", "old", None, None, None, 0, None, None, None, 1.0),
    row("idle", "new", 0, 0, 0, 0, 0, 3, 0.0, 1.0),
]


@pytest.fixture(scope="module")
def held_by(request, stored_in, tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("tables"), count()

    def hold(engine, table):
        lines = [table.column_names, *(list(each.values()) for each in table.to_pylist())]
        path = folder / f"{next(numbers)}.{'xlsx' if engine == 'excel' else 'csv'}"
        match engine:
            case "pandas":
                return table.to_pandas()
            case "polars" | "lazy polars":
                return pl.from_arrow(table) if engine == "polars" else pl.from_arrow(table).lazy()
            case "duckdb":
                return duckdb.connect().from_arrow(table)
            case "spark":
                return request.getfixturevalue("spark").createDataFrame(table)
            case "sqlite" | "postgres":
                address, name = stored_in(engine, table)
                return outof.read(address, table=name)
            case "excel":
                book = openpyxl.Workbook()
                for line in lines:
                    book.active.append(line)
                for cell in book.active["A"]:
                    cell.data_type = "s"
                book.save(path)
            case _:
                with path.open("w", encoding="utf-8", newline="") as file:
                    csv.writer(file).writerows(lines)
        return outof.read(path, stream=engine == "streamed csv")

    return hold


def as_arrow(result):
    """Periods as dates and categories as text, which is what they are once written to a file."""
    table = (
        result.toArrow()
        if hasattr(result, "toArrow")
        else pa.table(getattr(result, "collect", lambda: result)())
    )
    kinds = {"month": pa.date32(), "category": pa.string()}
    return pa.table(
        {name: table[name].cast(kinds.get(name, table[name].type)) for name in table.column_names}
    )


@cache
def from_arrow(seed):
    table = pa.Table.from_pylist([*random_rows(seed), *ALWAYS], SCHEMA)
    return table, results(table)


def results(table):
    return [as_arrow(getattr(outof, name)(table, **options)) for name, options in CALLS.items()]


ENGINES = ["pandas", "polars", "lazy polars", "duckdb", "csv", "streamed csv", "excel", "sqlite", "postgres"]


@pytest.mark.parametrize(("engine", "seed"), [*product(ENGINES, range(3)), ("spark", 0), ("spark", 1)])
def test_all_five_functions_agree_with_arrow(engine, seed, held_by, assert_same):
    table, expected = from_arrow(seed)
    for found, wanted in zip(results(held_by(engine, table)), expected, strict=True):
        assert_same(found, wanted)


@pytest.mark.parametrize("seed", range(6))
def test_arrow_agrees_with_a_count_in_plain_python(seed):
    rows = random_rows(seed)
    expected = {name: Counter() for name in ("count", "total", "missing")}
    for each in rows:
        for name, amount in (("count", each["k"]), ("total", each["n"]), ("missing", each["n"] is None)):
            expected[name][LABELS[each[WARD]]] += amount or 0
    found = outof.rates(pa.Table.from_pylist(rows, SCHEMA), by=WARD, count="k", total="n", allow_totals=True)
    for name, sums in expected.items():
        assert dict(zip(found[WARD].to_pylist(), found[name].to_pylist(), strict=True)) == dict(sums)
