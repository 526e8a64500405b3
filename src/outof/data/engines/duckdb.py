"""DuckDB's relations, and the SQL that they need beyond what Narwhals writes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import duckdb
import narwhals as nw
import pyarrow as pa
import pyarrow.compute as pc

from outof.data.arrays import contiguous, is_ascii
from outof.data.engines.dataframes import DataFrameTable, inner
from outof.data.engines.interrupts import Result, interruptibly, restoring
from outof.data.engines.sql import identifier
from outof.data.frames import Frame, as_ordered, column_of, from_arrow, to_arrow
from outof.errors import InputError
from outof.wording import printable

# The usual keys, which come back from Arrow in their own types. Each cast costs DuckDB another plan.
_KEPT_BY_ARROW = (nw.String, nw.Int32, nw.Int64, nw.Date, nw.Boolean)


class DuckDBTable(DataFrameTable):
    @classmethod
    def _numbered(cls, frame: nw.LazyFrame[Any], names: Sequence[str]) -> nw.LazyFrame[Any]:
        relation: duckdb.DuckDBPyRelation = frame.to_native()
        return nw.from_native(
            relation.project(", ".join(f"#{at + 1} AS {inner(at)}" for at in range(len(names))))
        )

    def _collected(self, frame: nw.LazyFrame[Any]) -> Frame:
        return self._with_enums(executed(frame.collect))

    def _with_enums(self, rows: Frame) -> Frame:
        """DuckDB sorts an enum in its declared order, but does not tell Arrow so."""
        for name, kind in zip(rows.columns, self.schema.values(), strict=True):
            if kind == nw.Enum:
                rows = rows.with_columns(from_arrow(name, as_ordered(to_arrow(rows.get_column(name))), rows))
        return rows

    def if_few(self, most: int) -> Frame | None:
        """A collation may make two spellings one group, and DuckDB does not tell which columns have one."""
        rows, texts = super().if_few(most), [name for name, kind in self.schema.items() if kind == nw.String]
        return None if rows is None or any(_may_collate(column_of(rows, name)) for name in texts) else rows

    def hand_back(self, result: Frame, kept: Mapping[str, str]) -> duckdb.DuckDBPyRelation:
        """A relation that can be joined with the caller's, with its kept columns typed as before."""
        relation, outof_result = self.frame.to_native(), result.to_arrow()
        is_typed = all(self.columns[name].kind in _KEPT_BY_ARROW for name in kept.values())
        # Narwhals takes JSON for text.
        is_typed = is_typed and "JSON" not in map(str, relation.types)
        listing = "*" if is_typed else self._with_own_types(outof_result, kept)
        try:
            # Only `query` reaches a relation's connection. DuckDB finds the table there by its Python name.
            found = relation.query("outof_input", f"SELECT {listing} FROM outof_result")
        except duckdb.CatalogException:
            found = _as_constants(relation, outof_result).project(listing)
        handed: duckdb.DuckDBPyRelation = found.set_alias("rates")
        return handed

    def _with_own_types(self, result: pa.Table, kept: Mapping[str, str]) -> str:
        """SQL that selects every column of a result, and casts the kept ones back."""
        own = self.select(list(kept.values()))
        types = dict(zip(own.columns, map(str, own.selected().to_native().types), strict=True))
        selected = []
        for at, (name, column) in enumerate(zip(result.column_names, result.columns, strict=True)):
            kind = types[kept[name]] if name in kept else None
            if kind and pa.types.is_dictionary(column.type) and len(column):
                # An enum may have gained labels.
                kind = enum_type(contiguous(column).dictionary)
            selected.append(f"{f'CAST(#{at + 1} AS {kind})' if kind else f'#{at + 1}'} AS {identifier(name)}")
        return ", ".join(selected)

    def _with_monday(self, days: str, new: str) -> object:
        return self.frame.to_native().project(f"*, CAST(date_trunc('week', {days}) AS DATE) AS {new}")

    def _with_looked_up(self, name: str, new: str, texts: pa.Array, days: pa.Array) -> object:
        """An enum finds a text by its hash, where a map would be searched and a join may reorder the rows."""
        listing = ", ".join(f"DATE '{day}'" for day in days.to_pylist())
        place = f"enum_code(TRY_CAST({name} AS {enum_type(texts)}))::INTEGER + 1"
        return self.frame.to_native().project(f"*, [{listing}][{place}] AS {new}")


def executed(query: Callable[[], Result]) -> Result:
    """What a query gives, with its failures as the user is to see them."""
    try:
        with restoring():
            return interruptibly(query)
    except duckdb.Error as error:
        reason = printable(str(error).splitlines()[0])
        raise InputError(f"DuckDB could not read the rows. {reason}") from None
    except RuntimeError as error:
        # DuckDB swallows Ctrl-C, and raises this in its place.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def _may_collate(labels: pa.Array) -> bool:
    """Whether any labels differ only in case, accents or invisible characters."""
    labels = labels.unique()
    if is_ascii(labels):
        plain = pc.ascii_lower(labels)
    else:
        plain = pc.replace_substring_regex(pc.utf8_normalize(pc.utf8_lower(labels), "NFKD"), r"[\pM\pC]", "")
    return not plain.equals(labels) and len(plain.unique()) < len(labels)


def enum_type(labels: pa.Array) -> str:
    return "ENUM('" + "', '".join(label.replace("'", "''") for label in labels.to_pylist()) + "')"


def _as_constants(relation: duckdb.DuckDBPyRelation, table: pa.Table) -> duckdb.DuckDBPyRelation:
    """The table on a connection that may not look into Python, as with external access off.

    Each column goes as one constant: a JSON list of its values as text, which DuckDB casts back exactly.
    """
    places = range(table.num_columns)
    with duckdb.connect(config={"threads": 1}) as own:
        rows = own.from_arrow(table.rename_columns(list(map(inner, places))))
        types = list(map(str, rows.types))
        lists = rows.aggregate(", ".join(f"to_json(list({inner(at)}::VARCHAR))" for at in places)).fetchall()[
            0
        ]
    constants = (duckdb.ConstantExpression(text).alias(inner(at)) for at, text in enumerate(lists))
    cells = (
        f"unnest({inner(at)}::JSON::VARCHAR[])::{types[at]} AS {identifier(name)}"
        for at, name in enumerate(table.column_names)
    )
    return relation.limit(0).aggregate("count(*)").select(*constants).project(", ".join(cells))
