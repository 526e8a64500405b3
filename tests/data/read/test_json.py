import json
import math
from datetime import date

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outof import InputError, rates, read, write
from outof.data.read import decoding
from outof.data.read.reading import read_source

EXPECTED = {"ward": ["St Mary", "0635"], "deaths": [1, 0], "cases": [20, 5]}
RECORDS = pa.table(EXPECTED).to_pylist()
SHAPES = {
    **{
        kind: pd.DataFrame(EXPECTED).to_json(orient=kind) for kind in ("records", "split", "index", "columns")
    },
    "lines": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "lists": json.dumps(EXPECTED, indent=2),
    "wrapped": json.dumps({"page": 1, "results": RECORDS}),
    "utf-16": json.dumps(RECORDS).encode("utf-16"),
}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("name", ["deaths.json", "export"])
@pytest.mark.parametrize("content", SHAPES.values(), ids=SHAPES)
def test_the_shapes_that_programs_give_a_table(saved, content, name):
    assert read(saved(content, name)).to_pydict() == EXPECTED


def test_a_list_that_is_named_like_lines(saved):
    assert read(saved(json.dumps(RECORDS, indent=1), "deaths.jsonl")).to_pydict() == EXPECTED


def test_a_header_in_brackets_is_not_json(saved):
    assert read(saved("[ward],{n}\na,1\n")).column_names == ["[ward]", "{n}"]


def test_nested_keys_and_labels_that_look_like_times(saved):
    records = {"at": "2024-01-02T03:04", "user": {"plan": "pro"}}, {"at": "2024-01-02", "user": None}
    expected = {"at": ["2024-01-02T03:04", "2024-01-02"], "user.plan": ["pro", None]}
    assert read(saved(lines(*records), "a.jsonl")).to_pydict() == expected
    flat = lines(*({"at": at} for at in expected["at"]))
    assert read(saved(flat, "a.jsonl"))["at"].to_pylist() == expected["at"]


def test_a_late_key_or_type_is_not_lost(saved, monkeypatch):
    monkeypatch.setattr(decoding, "PIECE", 100)
    content = lines(*[{"k": 1, "n": 5, "id": 2**53 + 1}] * 50, {"k": "<11", "n": 5.5, "new": True})
    source = read_source(saved(content, "a.jsonl"), [])
    assert source.frame.to_native().to_pylist()[-2:] == [
        {"k": "1", "n": 5, "id": 2**53 + 1, "new": None},
        {"k": "<11", "n": 5.5, "id": None, "new": True},
    ]
    with pytest.raises(InputError, match='row 51: "k" is "<11"'):
        rates(source, count="k", total="n")


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (lines(*RECORDS)[:-9], "a.jsonl", "row 2: the JSON breaks off.*cut short"),
        (json.dumps(RECORDS)[:-1], "a.json", "cut short"),
        (lines(RECORDS[0], [1]), "a.jsonl", "row 2: .* is not an object"),
        (json.dumps({"a": RECORDS, "b": RECORDS}), "a.json", "does not hold one table"),
        ("[]", "a.json", "is empty"),
        ("[" * 100_000, "a.json", "nested too deeply"),
        ('[{"a": "\\ud800"}]', "a.json", "half of a character"),
    ],
    ids=lambda value: value[-16:],
)
def test_broken_json_is_refused(saved, content, name, message):
    with pytest.raises(InputError, match=message):
        read(saved(content, name))


@given(st.lists(st.tuples(st.none() | st.text(), st.floats(allow_nan=False, allow_infinity=False))))
def test_what_is_written_is_what_python_reads(tmp_path_factory, rows):
    records = [{'a "ward"': ward, "rate": rate} for ward, rate in rows]
    table = pa.Table.from_pylist(records, pa.schema({'a "ward"': pa.string(), "rate": pa.float64()}))
    write(table, path := tmp_path_factory.getbasetemp() / "r.json")
    assert json.loads(path.read_bytes(), parse_int=float) == records
    write(table, path := path.with_suffix(".jsonl"))
    assert [json.loads(line, parse_int=float) for line in path.read_bytes().splitlines()] == records


def test_values_that_json_lacks(tmp_path):
    write(pa.table({"x": [math.nan, math.inf], "day": [date(2024, 1, 2), None]}), tmp_path / "r.jsonl")
    assert (tmp_path / "r.jsonl").read_text() == '{"x":null,"day":"2024-01-02"}\n{"x":"inf","day":null}\n'
