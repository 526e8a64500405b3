"""The rules that turn the rows of an event loss table into frequencies and losses."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from outof.analyses.losses.options import LossesOptions
from outof.checks import FloatArray, Integers, Mask
from outof.data.aggregate.sorting import group_rows
from outof.data.arrays import as_mask
from outof.data.clean.counts import Counts
from outof.data.clean.labels import tidy_any
from outof.data.clean.numbers import Numbers, read_numbers
from outof.data.clean.totals import TotalCheck
from outof.data.clean.untidy import note_set_aside, refuse_invalid
from outof.data.names import folded
from outof.data.options import CountColumns
from outof.data.rows import Rows
from outof.distributions.loss import Loss
from outof.distributions.loss_moments import is_amount, is_too_wide, largest_std
from outof.errors import InputError
from outof.notes import note
from outof.wording import counted, option, quoted

# A Beta on a value this many times its own scale is a Gamma, to ten digits.
_UNBOUNDED = 1e12
# Totals are printed rounded, so they may be off by this share.
_ROUNDING = 1e-3


class Events(NamedTuple):
    """One element for each row. A row that was set aside has a frequency of 0, and is not `used`."""

    frequency: FloatArray
    mean: FloatArray
    std: FloatArray
    value: FloatArray
    used: Mask

    def loss(self, rows: slice | Integers) -> Loss:
        mean, std = self.mean[rows], self.std[rows]
        if not std.any():
            return Loss._of(mean, 1.0, np.inf, np.inf, 0.0, 0.0)
        # A fixed loss is the whole of itself, which spares it the rounding of a ratio.
        return Loss(mean, std, np.where(std > 0, self.value[rows], mean), cap=True)


def read_events(rows: Rows, columns: Mapping[str, str], options: LossesOptions, *, is_part: bool) -> Events:
    """`columns` are those of the mean and any of the frequency, deviation and value, by their options.

    One part of a table may hold only a portfolio whose every row is set aside.
    """
    cap, skip_invalid = options.cap, options.skip_invalid
    read = {role: read_numbers(rows, name, options.decimal, whole=False) for role, name in columns.items()}
    if "frequency" in read and read["frequency"].blank.all() and not is_part:
        raise InputError(
            f"{rows.source.name}: {quoted(columns['frequency'])} is blank in every row, and a curve needs to "
            "know how often each event happens. Fill it in, or give one number for every event: "
            f"if each row came up once in 1,000 simulated years, give {option('frequency')} the number 0.001."
        )
    mean = read["mean"].values
    rate = (
        read["frequency"].values
        if "frequency" in read
        else np.broadcast_to(float(options.frequency), len(mean))
    )
    std = read["std"].values if "std" in read else np.broadcast_to(0.0, len(mean))
    with np.errstate(all="ignore"):
        if "value" in read:
            value = read["value"].values
        else:
            value = np.where(mean > 0, np.minimum(_UNBOUNDED * (mean + std * std / mean), 1e100), 0.0)
        sound = np.logical_and.reduce([np.asarray(is_amount(each.values)) for each in read.values()])
        if "value" in read:
            sound &= mean <= value
        too_wide = sound & is_too_wide(mean, std, value)
    name = rows.source.name
    if not sound.all() and not skip_invalid:
        refuse_invalid(rows, ~sound, lambda row: _fault(rows, row, columns, read))
    if too_wide.any() and not cap and not skip_invalid:
        _refuse_too_wide(rows, too_wide, columns, mean, value)
    used = sound if cap else sound & ~too_wide
    if cap and too_wide.any():
        template = "{table}: the deviation was lowered to the largest possible in {rows:row|rows}."
        note("deviations_capped", template, table=name, rows=rows.how_many(too_wide))
    if "value" not in read and "std" in read and (std[used] > 0).any():
        template = "{table}: without {@value} nothing limits a loss, so each is a Gamma, not a Beta."
        note("unlimited_losses", template, table=name)
    if used.all():
        return Events(rate, mean, std, value, used)
    if not used.any() and not is_part:
        raise InputError(
            f"{name} has no row that can be used. Run without {option('skip_invalid', True)} to see why."
        )
    note_set_aside(rows, ~used, "blank or impossible numbers", "added nothing to the losses.")
    rate, mean, std, value = (np.where(used, values, 0.0) for values in (rate, mean, std, value))
    return Events(rate, mean, std, value, used)


def _fault(rows: Rows, row: int, columns: Mapping[str, str], read: Mapping[str, Numbers]) -> str:
    def cell(role: str) -> str:
        return f"{quoted(columns[role])} is {rows.cell(columns[role], row, number=not read[role].text[row])}"

    for role, numbers in read.items():
        number = numbers.values[row]
        if numbers.blank[row]:
            return f"{quoted(columns[role])} is blank" + " (for a fixed loss, give 0)" * (role == "std")
        if numbers.text[row]:
            return f"{cell(role)}, which is not a number"
        if np.isnan(number):
            return f"{cell(role)}, which does not fit the column's decimal mark (see {option('decimal')})"
        if not is_amount(number):
            return f"{cell(role)}, which is {'negative' if number < 0 else 'too large'}"
    return f"{cell('mean')} but {cell('value')}, and a loss cannot exceed the value"


def _refuse_too_wide(
    rows: Rows, too_wide: Mask, columns: Mapping[str, str], mean: FloatArray, value: FloatArray
) -> None:
    def fault(row: int) -> str:
        cells = {
            role: f"{quoted(name)} is {rows.cell(name, row, number=True)}" for role, name in columns.items()
        }
        given = " and ".join(cells[role] for role in ("mean", "value") if role in cells)
        widest = largest_std(mean[row], value[row])
        return f"{cells['std']}, but where {given} the largest possible deviation is {widest:.6g}"

    raise InputError(
        f"{rows.report(too_wide, fault)}\nNo Beta has such moments. Correct them, pass {option('cap', True)} "
        f"to lower each deviation to the largest, or {option('skip_invalid', True)} to set the rows aside."
    )


def id_column(names: Sequence[str]) -> str | None:
    """The column that numbers the events, if one is named so."""
    return next((name for name in names if re.fullmatch(r"event[ _.-]?id", folded(name))), None)


def refuse_repeats(rows: Rows, name: str, portfolios: Integers, used: Mask) -> None:
    """Rows of one event are either versions of it or parts of its loss. Neither are separate events."""
    ids = tidy_any(rows.column(name))
    known = np.flatnonzero(used & as_mask(ids.is_valid()))
    if len(known) < 2:
        return
    event, examples = group_rows([pa.array(portfolios[known]), ids.take(known)])
    if len(examples) < len(known):
        first, second = known[event == event[np.argmax(np.bincount(event)[event] > 1)]][:2].tolist()
        raise InputError(
            f"{rows.place(second)}: {quoted(name)} is {rows.cell(name, second, number=True)}, as in "
            f"{rows.place(first).removeprefix(f'{rows.source.name}, ')}. In all, "
            f"{counted(len(known) - len(examples), 'row repeats', 'rows repeat')} an event, and would count "
            f"as a separate one.\nChoose one version with {option('keep')}, name the portfolios in "
            f"{option('by')}, or add up each event's rows first. If they are separate events, pass "
            f"{option('allow_repeats', True)}."
        )


def refuse_totals(rows: Rows, events: Events, portfolios: Integers, options: LossesOptions) -> None:
    """Refuse a row that is named a total, or that sums the others of the table or of its portfolio."""
    used = np.flatnonzero(events.used)
    if not len(used):
        return
    frequency, mean = events.frequency[used], events.mean[used]
    columns = CountColumns(
        count=options.mean, exposure=options.mean, decimal=options.decimal, keep=options.keep
    )
    TotalCheck(columns, by_labels_alone=True).run(rows, Counts(events.mean, events.mean, events.mean), 0)
    groups = (np.zeros(len(used), np.int64), portfolios[used])[: 1 + portfolios.any()]
    for group in groups:
        if found := _total_among(frequency, mean, group):
            row, others = found
            raise InputError(
                f"{rows.place(int(used[row]))} holds the sum of {others:,} other rows, and would "
                f"count as one more event.\nDelete it, leave it out with {option('drop')}, or pass "
                f"{option('allow_totals', True)} if it is not a total."
            )


def _total_among(frequency: FloatArray, mean: FloatArray, group: Integers) -> tuple[int, int] | None:
    """A row that holds the sums of its group's other rows, and how many those are."""

    def equal(first: FloatArray, second: FloatArray, share: float = _ROUNDING) -> Mask:
        return (second > 0) & (abs(first - second) <= share * second)

    others = np.bincount(group) - 1
    sums = np.array([np.bincount(group, values) for values in (frequency, mean, frequency * mean)])
    # A total has the highest frequency or the highest loss, wherever it stands.
    for amounts in (frequency, mean):
        highest, last = np.zeros(len(others)), np.zeros(len(others), np.int64)
        np.maximum.at(highest, group, amounts)
        tops = np.flatnonzero(amounts == highest[group])
        last[group[tops]] = tops
        rate, size = frequency[last], mean[last]
        rates, sizes, annual = sums - [rate, size, rate * size]
        # One sum may match by chance among a few round numbers, but hardly two, or one of many to 9 digits.
        both = equal(rate, rates) & (equal(size, sizes) | equal(size, annual) | equal(size * rates, annual))
        one = equal(rate, rates, 1e-9) | equal(size, sizes, 1e-9)
        if (is_total := ((others >= 3) & both) | ((others >= 10) & one)).any():
            at = np.argmax(is_total)
            return int(last[at]), int(others[at])
    return None
