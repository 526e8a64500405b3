"""The state as a result's columns, and back. docs/monitor-state.md defines the format.

A change to the meaning of a field needs a new `FORMAT`, and a way to read the old one.
"""

import json
from dataclasses import asdict, dataclass
from typing import NoReturn

import numpy as np
import pyarrow as pa

from outof.analyses.monitor.counting import TALLIES
from outof.analyses.monitor.options import MonitorOptions
from outof.analyses.monitor.periods import period_numbers, period_starts
from outof.checks import FloatArray, Integers
from outof.data.arrays import as_text, decoded
from outof.data.clean.numbers import read_numbers
from outof.data.clean.periods import with_periods
from outof.data.engines.lazy import LazyTable
from outof.data.frames import Frame, column_of, select, take
from outof.data.names import find_column
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.inference.changes.shared import Shared
from outof.inference.changes.state import FIELDS, STANDING, TIMES, Conditions, State
from outof.wording import option, quoted

FORMAT, PREFIX, RECORD = 1, "state_", "state_record"
_PLAIN = ("as_of", "count", "missing", "expected", "periods")
_WHOLE_NUMBERS = {"count": np.int64, "missing": np.int64, "periods": np.int64, "last_count": np.int64}
_WHOLE_NUMBERS |= {"recent": np.int64, "side": np.int64, "stage": np.int64}
_SIGNED = (*TIMES, "side", "shared", "wobble_sum", "residual")


@dataclass(frozen=True, slots=True)
class Record:
    """What belongs to no one group. The whole table's row holds it, as JSON."""

    # The options that a later run must repeat, and the `direction` that this one showed.
    options: dict[str, object]
    groups: Shared
    whole: Shared

    @classmethod
    def first(cls, options: MonitorOptions) -> "Record":
        return cls(_lasting(options), Shared(), Shared())

    def to_json(self) -> str:
        parts = {"groups": self.groups, "whole": self.whole}
        shared = {name: asdict(each) | {"latest": each.latest._asdict()} for name, each in parts.items()}
        return json.dumps({"format": FORMAT, "options": self.options, **shared})

    @classmethod
    def from_json(cls, text: str, name: str) -> "Record":
        try:
            parts = json.loads(text)
            if (version := parts["format"]) == FORMAT:
                return cls(dict(parts["options"]), _shared(parts["groups"]), _shared(parts["whole"]))
        except (ValueError, TypeError, KeyError):
            _refuse(f"{name}: {quoted(RECORD)} is damaged.")
        raise InputError(
            f"{name} holds a state of format {quoted(version)}, and this version of outof reads format "
            f"{FORMAT}. Upgrade outof, or start again without {option('previous')}."
        )


def _shared(fields: dict[str, dict[str, float]]) -> Shared:
    latest = Conditions(**{name: float(value) for name, value in dict(fields["latest"]).items()})
    numbers = [float(str(fields[name])) for name in ("centre", "scatter", "lag_products", "lag_squares")]
    if not np.isfinite([*numbers, *latest]).all():
        raise ValueError
    centre, scatter, products, squares = numbers
    return Shared(centre, scatter, products, squares, int(str(fields["most_groups"])), latest)


def _lasting(options: MonitorOptions) -> dict[str, object]:
    return {
        "by": len(options.by),
        "period": options.period,
        "exposure": options.exposure is not None,
        "expected": options.expected is not None,
        "adjust": getattr(options.reference, "fingerprint", None),
        "target": options.target,
    }


def column_names(size_name: str, *, has_expected: bool) -> dict[str, str]:
    """Each field of the state, with the name of its column."""
    first = ["as_of", "count", "total", "missing", "expected", "periods"]
    fields = [
        field for field in dict.fromkeys([*first, *FIELDS, *TALLIES]) if field != "expected" or has_expected
    ]
    return {
        field: size_name if field == "total" else PREFIX * (field not in _PLAIN) + field for field in fields
    }


def state_columns(state: State, options: MonitorOptions) -> dict[str, "np.ndarray | pa.Array"]:
    kinds = _WHOLE_NUMBERS | (dict.fromkeys(("total", "last_total"), np.int64) if options.size.whole else {})
    return {
        name: period_starts(state[field], options.period)
        if field in TIMES
        else state[field].astype(kinds.get(field, float), copy=False)
        for field, name in column_names(options.size.name, has_expected=options.has_expected).items()
    }


def read_whole(earlier: Source, options: MonitorOptions) -> tuple[Record, State]:
    """The record and the whole table's state, once it is clear that this run can go on from them."""
    if RECORD not in earlier.names:
        is_history = {"as_of", "baseline", "observed"} <= set(earlier.names)
        what = f"was made with {option('history', True)}" if is_history else "is no result of monitor"
        _refuse(f"{earlier.name} {what}, so it holds no state.")
    table = earlier.frame
    if isinstance(table, LazyTable):
        table = table.where(RECORD, pa.nulls(1), keep=False).collect()
    if len(rows := _with_record(table)) != 1:
        _refuse(f"{earlier.name} has {len(rows)} rows for the whole table, where a result has one.")
    # A slice, since Arrow joins all the chunks of a column to take one row from it.
    whole = table[int(rows[0]) : int(rows[0]) + 1]
    record = Record.from_json(as_text(column_of(whole, RECORD))[0].as_py(), earlier.name)
    for name, value in _lasting(options).items():
        if (was := record.options.get(name)) != value:
            how = f"with {option(name, str(was))}" if was else f"without {option(name)}"
            if was and name in ("by", "exposure", "expected"):
                how = f"with {'other columns in ' * (name == 'by')}{option(name)}"
            elif was and name == "adjust":
                how = f"with {'another model in ' * bool(value)}{option(name)}"
            raise InputError(
                f"{earlier.name} was made {how}, and its state holds only for that. Pass the same again, or "
                f"start afresh on all the rows, without {option('previous')}."
            )
    return record, read_state(Rows(Source(whole, earlier.name), whole, [], np.ones(1, np.int64)), options)


def read_groups(earlier: Source, options: MonitorOptions) -> tuple[Frame, State]:
    """The keys and the state of every group. Without `by`, the whole table is the one group."""
    keys = [find_column(key, earlier.names, earlier.name) for key in options.by]
    frame = earlier.collect()
    state, whole = read_state(Rows(earlier, frame, keys), options), _with_record(frame)
    if not keys or not len(whole):
        return select(frame, keys), state
    others = np.delete(np.arange(len(frame)), whole)
    rows = slice(len(others)) if whole[0] == len(others) else others
    return take(select(frame, keys), others), {name: values[rows] for name, values in state.items()}


def _with_record(frame: Frame) -> Integers:
    cells = decoded(column_of(frame, RECORD))
    rows = np.flatnonzero(cells.is_valid().to_numpy(zero_copy_only=False))
    return rows[np.array([bool(cell) for cell in as_text(cells.take(rows)).to_pylist()], bool)]


def read_state(rows: Rows, options: MonitorOptions) -> State:
    names = column_names(options.size.name, has_expected=options.has_expected)
    if lacking := [name for name in names.values() if name not in rows.frame.columns]:
        _refuse(f"{rows.source.name} has lost its column {quoted(lacking[0])}.")
    state = {
        field: read_periods(rows, name, options.period, options.date_order)
        if field in TIMES
        else _read(rows, name)
        for field, name in names.items()
    }
    has_begun, is_standing = state["periods"] > 0, state["stage"] == STANDING
    positive = dict.fromkeys(("odds", "information", "concentration"), has_begun) | {
        "former_odds": is_standing
    }
    for field, values in state.items():
        # One pass settles most columns. NaN fails the comparison.
        if field in TIMES:
            faulty = np.isnan(values) & (has_begun if field in ("as_of", "first") else is_standing)
        elif (
            field in positive
            or not np.isfinite(values.sum())
            or (field not in _SIGNED and values.min(initial=0) < 0)
        ):
            faulty = ~np.isfinite(values) | ((values < 0) & (field not in _SIGNED))
            faulty |= (values == 0) & positive.get(field, False)
        else:
            continue
        if faulty.any():
            name = names[field]
            _refuse(rows.report(faulty, lambda row, name=name: f"{quoted(name)} is {rows.cell(name, row)}"))  # type: ignore[misc]
    return {"expected": np.zeros(len(has_begun))} | state


def _read(rows: Rows, name: str) -> FloatArray:
    column = decoded(rows.column(name))
    try:
        # Read as the product writes numbers. Only a spreadsheet's copy may have decimal commas.
        return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return read_numbers(rows, name, None, whole=False).values


def read_periods(rows: Rows, name: str, period: str | None, order: str | None) -> FloatArray:
    column = decoded(rows.column(name))
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    if period is None:
        return _read(rows, name)
    if not pa.types.is_temporal(column.type):
        source = with_periods(Source(select(rows.frame, [name]), rows.source.name), name, period, order)
        column = column_of(source.collect(), period)
    return period_numbers(column, period)


def _refuse(fault: str) -> NoReturn:
    raise InputError(
        f"{fault}\nPass the last run's result, with its rows and columns, as {option('previous')}."
    )
