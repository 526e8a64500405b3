"""The SQL that DuckDB's relations need beyond what Narwhals writes."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from outof.data.arrays import contiguous


def identifier(name: str) -> str:
    """A name as SQL quotes it."""
    return '"' + name.replace('"', '""') + '"'


def _enum(labels: pa.Array) -> str:
    return "ENUM('" + "', '".join(label.replace("'", "''") for label in labels.to_pylist()) + "')"


def with_days(relation: Any, name: str, texts: pa.Array, days: pa.Array) -> Any:
    """An enum finds a text by its hash, where a map would be searched and a join may reorder the rows."""
    column, listing = identifier(name), ", ".join(f"DATE '{day}'" for day in days.to_pylist())
    place = f"enum_code(TRY_CAST({column} AS {_enum(texts)}))::INTEGER + 1"
    return relation.project(f"* REPLACE ([{listing}][{place}] AS {column})")


def on_connection_of(relation: Any, outof_result: pa.Table, kept: Mapping[str, str]) -> Any:
    """An Arrow table as a relation that can be joined with `relation`, its kept columns typed as before."""
    types = dict(zip(relation.columns, map(str, relation.types), strict=True))
    selected = []
    for name, column in zip(outof_result.column_names, outof_result.columns, strict=True):
        spelled = identifier(name)
        kind = types[kept[name]] if name in kept else None
        if kind and pa.types.is_dictionary(column.type):
            # An enum may have gained labels.
            kind = _enum(contiguous(column).dictionary) if len(column) else kind
        selected.append(f"CAST({spelled} AS {kind}) AS {spelled}" if kind else spelled)
    # Only `query` reaches a relation's connection. DuckDB finds the table there by its Python name.
    return relation.query("outof_input", f"SELECT {', '.join(selected)} FROM outof_result").set_alias("rates")
