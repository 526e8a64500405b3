"""Adding an earlier result of `compare`, with the sums that its units and strata left."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from outof.analyses.compare.counting import Tally
from outof.analyses.compare.evidence import EARLIER, STATE, WAS_CONTROL
from outof.analyses.compare.options import CompareOptions
from outof.analyses.compare.verdicts import CONTROL
from outof.analyses.rates.previous import earlier_sums
from outof.data.aggregate.aggregates import Aggregates
from outof.data.aggregate.results import not_a_result
from outof.data.arrays import as_text, holds_any
from outof.data.clean.labels import label_texts
from outof.data.clean.numbers import read_numbers
from outof.data.frames import select
from outof.data.names import find_column
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.inference.experiments.strata import StratumSums
from outof.inference.experiments.units import UnitSums
from outof.wording import option, quoted


def with_earlier(tally: Tally, source: Source, keys: Sequence[str], options: CompareOptions) -> Tally:
    """Its counts are added to the new ones. They are also kept apart, with its state, under other names."""
    counts = earlier_sums(source, keys, options.of_arms())
    state = [name for name in STATE if name in source.names]
    for kind in (StratumSums._fields, UnitSums._fields[1:]):
        if (lacking := [name for name in kind if name not in state]) and len(lacking) < len(kind):
            raise InputError(
                f"{source.name} has lost its column {quoted(lacking[0])}. Pass an earlier result, unchanged, "
                f"as {option('previous')}."
            )
    sums = {EARLIER + name: counts[name] for name in ("count", "total")}
    sums |= _state(source, keys, state).sums if state else {}
    arms = tally.plus(counts.with_sums(sums), source.name)
    return replace(tally, keys=arms.keys, sums=arms.sums, earlier=source.name, earlier_state=state)


def _state(source: Source, keys: Sequence[str], state: Sequence[str]) -> Aggregates:
    found = [find_column(key, source.names, source.name) for key in keys]
    verdict = find_column("verdict", source.names, source.name)
    rows = Rows(source, source.collect([*found, verdict, *state]), found)
    sums = {WAS_CONTROL: np.array([text == CONTROL for text in label_texts(rows.column(verdict))], float)}
    for name in (name for name in state if name != "design_effect"):
        # A result has decimal points. Only one that a spreadsheet saved again can have commas.
        decimal = "," if holds_any(as_text(rows.column(name)), ",") else "."
        sums[EARLIER + name] = values = read_numbers(rows, name, decimal, whole=False).values
        if (unsound := ~(np.isfinite(values) & (values >= 0))).any():
            raise not_a_result(rows.report(unsound, partial(_fault, rows, name)))
    return Aggregates(select(rows.frame, found), sums).pooled()


def _fault(rows: Rows, name: str, row: int) -> str:
    return f"{quoted(name)} is {rows.cell(name, row, number=True)}"
