"""From rows to each arm's sums, with what shows how its units vary and which strata they lie in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from outof.analyses.compare.options import METRIC, CompareOptions
from outof.checks import FloatArray, Integers
from outof.data.aggregate.aggregates import Aggregates, number_groups
from outof.data.aggregate.keys import groups_of
from outof.data.aggregate.sorting import group_rows
from outof.data.arrays import as_mask
from outof.data.clean.counts import Counts, count_rows, without_unknown
from outof.data.clean.labels import tidy_any
from outof.data.clean.totals import TotalCheck
from outof.data.frames import Frame, from_arrow, select, take
from outof.data.rows import Rows
from outof.inference.experiments.strata import Pieces
from outof.inference.experiments.units import UnitSums
from outof.kernels.special.arithmetic import sums_by
from outof.notes import note
from outof.wording import Private

# An arm's place among the pieces, from 1, which stays with its sums while they are sorted and added to.
PLACE = "place"
# A date that this share of the rows lacks is probably that of something which did not happen to them.
_MOST_UNDATED = 0.05


@dataclass(frozen=True, slots=True)
class Tally(Aggregates):
    """Each arm's sums. `pieces` are the new rows, where the columns `within` make strata of them."""

    pieces: Pieces | None = None
    within: Sequence[str] = ()
    # The name of an earlier result that was added, and which of the columns of `STATE` it had.
    earlier: str | None = None
    earlier_state: Sequence[str] = ()


def tally_rows(
    rows: Rows, options: CompareOptions, within: Sequence[str], totals: TotalCheck | None
) -> Tally:
    arm, keys = groups_of(rows.frame, rows.keys)
    if within and options.within is None and not _is_dated(rows, within[0]):
        within = []
    stratum = number_groups(rows.frame, within) if within else None
    unit = None if options.cluster is None else _units(rows, arm, keys, options.cluster)
    outcomes, found, pieces = options.outcome or [""], [], []
    for at in range(len(outcomes)):
        counting = options.of_arms(at)
        counts = count_rows(rows, counting, continuing=options.previous is not None)
        if totals:
            totals.run(rows, counts, len(keys))
        if options.cluster is not None:
            unknown = as_mask(tidy_any(rows.column(options.cluster)).is_null())
            counts = without_unknown(rows, counting, counts, options.cluster, unknown)
        sums = {name: sums_by(arm, values, len(keys)) for name, values in counts._asdict().items()}
        if unit is not None or options.outcome is None:
            sums |= _unit_sums(_pieces(rows, counts, arm, None, unit), len(keys))
        if stratum is not None:
            own = _pieces(rows, counts, arm, stratum, unit, are_cases=options.outcome is not None)
            units = None if own.unit is None else own.unit + at * len(arm)
            pieces.append(own._replace(arm=own.arm + at * len(keys), unit=units))
        found.append(sums)
    sums = {name: np.concatenate([each[name] for each in found]) for name in found[0]}
    sums[PLACE] = np.arange(1.0, len(keys) * len(outcomes) + 1)
    arms = Aggregates(keys, sums)
    if options.has_metrics:
        arms = Aggregates(_with_metric(keys, outcomes), sums).pooled()
    if not pieces:
        return Tally(arms.keys, arms.sums)
    joined = (None if parts[0] is None else np.concatenate(parts) for parts in zip(*pieces, strict=True))
    return Tally(arms.keys, arms.sums, pieces=Pieces._make(joined), within=within)


def _with_metric(keys: Frame, outcomes: Sequence[str]) -> Frame:
    """The keys once for each outcome, which is named before the arm."""
    *segments, arm = keys.columns
    repeated = take(keys, np.tile(np.arange(len(keys)), len(outcomes)))
    names = pa.array(map(str, outcomes), pa.large_string()).take(np.arange(len(outcomes)).repeat(len(keys)))
    return select(repeated.with_columns(from_arrow(METRIC, names, repeated)), [*segments, METRIC, arm])


def _is_dated(rows: Rows, name: str) -> bool:
    undated = rows.how_many(as_mask(tidy_any(rows.column(name)).is_null()))
    if undated <= _MOST_UNDATED * rows.source_rows:
        return True
    template = (
        "{column:q} is blank in {rows:row|rows}, so its dates were not taken as strata. If they were fixed "
        "before the arm was assigned, name it in {@within}."
    )
    note("undated_rows", template, column=name, rows=undated)
    return False


def _units(rows: Rows, arm: Integers, keys: Frame, cluster: str) -> Integers:
    """Each row's unit, numbered apart for each arm."""
    labels = tidy_any(rows.column(cluster))
    user = group_rows([labels]).group_of_row
    unit, example = group_rows([pa.array(user), pa.array(arm)])
    # The units are in order of user and then arm, so one user's arms in an experiment lie together.
    experiment = number_groups(keys, rows.keys[:-1])[arm[example]]
    again = (np.diff(user[example]) == 0) & (np.diff(experiment) == 0)
    again &= as_mask(labels.is_valid())[example[1:]]
    if again.any():
        template = (
            "{table}: {units:unit|units} of {column:q} came in more than one arm, such as {example}. Each "
            "counts in every arm that it saw, which can hide a difference. Check how the arms were assigned."
        )
        note(
            "unit_in_two_arms",
            template,
            table=rows.source.name,
            units=int(np.count_nonzero(np.diff(again.astype(int), prepend=0) == 1)),
            column=cluster,
            # A page is sent to others, and names no user.
            example=Private(rows.cell(cluster, int(example[again.argmax()])), "one that is not named here"),
        )
    return unit


def _pieces(
    rows: Rows,
    counts: Counts,
    arm: Integers,
    stratum: Integers | None,
    unit: Integers | None,
    *,
    are_cases: bool = False,
) -> Pieces:
    """A piece for each row. With a `unit`, or where rows `are_cases`, those of one stratum are added up."""
    count, size, stratum = counts.count, counts.total, np.zeros_like(arm) if stratum is None else stratum
    if unit is None and not are_cases:
        repeats = np.ones(len(arm)) if rows.repeats is None else rows.repeats.astype(float)
        return Pieces(arm, stratum, count / repeats, size / repeats, repeats)
    piece, example = group_rows([pa.array(arm if unit is None else unit), pa.array(stratum)])
    count, size = sums_by(piece, count), sums_by(piece, size)
    pieces = Pieces(arm[example], stratum[example], count, size, np.ones(len(example)))
    return pieces if unit is None else pieces._replace(unit=unit[example])


def unit_sums(pieces: Pieces, group: Integers, groups: int) -> UnitSums:
    terms = UnitSums.of_units(pieces.count, pieces.size)
    return UnitSums._make(sums_by(group, values * pieces.repeats, groups) for values in terms)


def _unit_sums(pieces: Pieces, arms: int) -> dict[str, FloatArray]:
    return unit_sums(pieces, pieces.arm, arms)._asdict()
