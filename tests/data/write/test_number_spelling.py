import csv
import io
import json
import math

import numpy as np
import pyarrow as pa
import pytest

from outof.data.write.text_writer import write_json_lines, write_text

ODD = [0.0, 1.0, -20.0, 100.5, 1e-7, 5e-324, 1e15, 1e22, 1.7976931348623157e308, math.nan, None]


@pytest.fixture(scope="module")
def table():
    """Doubles of every size, beside each kind of column that could be taken for them."""
    rng, size = np.random.default_rng(0), 40 * len(ODD)
    bits = rng.integers(0, 0x7FF0 << 48, size).view(float) * rng.choice([-1, 1], size)
    return pa.table(
        {
            "any": bits,
            "odd": ODD * 40,
            "whole": np.arange(size) * 10.0,
            "signed": np.full(size, -(2**63)),
            "unsigned": np.full(size, 2**64 - 1, np.uint64),
            "small": np.ones(size, np.int8),
            "label": ["null", "1.0,"] * (size // 2),
            "gaps": [2**60 + 1, None] * (size // 2),
            "empty": pa.nulls(size, pa.float64()),
        }
    )


def rows_of(table):
    return [[None if cell != cell else cell for cell in row.values()] for row in table.to_pylist()]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_every_number_is_read_back_exactly(table, separator):
    write_text(table, sink := io.BytesIO(), separator, lambda share: None)
    _, *rows = csv.reader(io.StringIO(sink.getvalue().decode()), delimiter=separator)
    kinds = float, float, int, int, int, int, str, int, float
    found = [[kind(cell) if cell else None for kind, cell in zip(kinds, row, strict=True)] for row in rows]
    assert found == rows_of(table)
    assert [row[1] for row in rows[:4]] == ["0", "1", "-20", "100.5"]


def test_every_number_is_read_back_exactly_from_json(table):
    write_json_lines(table, sink := io.BytesIO(), lambda share: None)
    assert [list(json.loads(line).values()) for line in sink.getvalue().splitlines()] == rows_of(table)


@pytest.mark.parametrize(
    ("values", "text"), [([0.5, None], b'x\n0.5\n""\n'), ([-math.inf, 2.0, None], b'x\n-inf\n2\n""\n')]
)
def test_a_lone_column_keeps_its_blanks_and_infinities(values, text):
    write_text(pa.table({"x": values}), sink := io.BytesIO(), ",", lambda share: None)
    assert sink.getvalue() == text
