"""What each comparison rests on: independent cases, or units, in strata or not."""

from dataclasses import dataclass

import numpy as np

from outof.analyses.compare.counting import PLACE, Tally, unit_sums
from outof.analyses.compare.experiments import Experiments
from outof.analyses.compare.options import CompareOptions
from outof.checks import FloatArray, Integers, Mask
from outof.errors import InputError
from outof.inference.experiments.pairs import Pairs, pairs_of_units
from outof.inference.experiments.strata import Pieces, StratumSums, stratum_sums
from outof.inference.experiments.units import UnitSums, are_overdispersed, design_effects, ratio
from outof.inference.grouping import group_codes
from outof.kernels.special.arithmetic import sums_by
from outof.notes import note
from outof.wording import option, quoted_list

# The last columns of a result, as far as it needs them. It has the first just if it rests on units.
STATE = ("design_effect", *UnitSums._fields, *StratumSums._fields)
# Among the sums: the mark of those of an earlier result, and whether an arm was a control in that.
EARLIER, WAS_CONTROL = "earlier_", "was_control"
# So many rows of so few cases each are users, whose numbers of cases differ without any fault in the split.
_MANY_ROWS, _FEW_CASES = 20, 100


@dataclass(frozen=True, slots=True)
class Evidence:
    """`pairs` has the arms that can be `compared`, in order. The other arrays have every arm."""

    controls: Integers
    compared: Mask
    pairs: Pairs
    # The size of independent cases that each arm is worth alone, and what the split is checked on.
    size: FloatArray
    assigned: FloatArray
    state: dict[str, FloatArray]

    @property
    def is_stratified(self) -> bool:
        return "mh_weight" in self.state


def challengers_of(controls: Integers) -> Mask:
    """The arms that have a control other than themselves."""
    challengers: Mask = (controls >= 0) & (controls != np.arange(len(controls)))
    return challengers


def weigh(tally: Tally, experiments: Experiments, controls: Integers, options: CompareOptions) -> Evidence:
    whole, (count, size, missing) = options.size.whole, experiments.groups.counts
    pieces = None if tally.pieces is None else _in_order(tally.pieces, tally[PLACE])
    units, by_units, are_users = _find_units(tally, pieces, options)
    _check_earlier(tally, controls, options, by_units=by_units)
    both = np.array([np.arange(len(controls)), controls])
    # A case without an outcome was still sent to its arm. A row left out is of unknown size.
    assigned: FloatArray = size + missing * (options.outcome is not None)
    state: dict[str, FloatArray] = {}
    effective = size
    if units is not None:
        assigned = units.units if by_units or are_users else assigned
        state = {"units": units.units} if pieces is not None else units._asdict()
    if pieces is not None:
        sums, effect = _within_strata(tally, pieces, experiments, controls, options, by_units=by_units)
        pairs, state = sums.as_pairs(size[both].sum(axis=0), whole=whole), state | sums._asdict()
        # One stratum changes nothing, not even the last digit.
        same = np.isclose([pairs.count, pairs.size], [count[both], size[both]], 1e-12, 0).all(axis=(0, 1))
        pairs = Pairs(np.where(same, count[both], pairs.count), np.where(same, size[both], pairs.size), whole)
    elif units is not None and by_units:
        design = design_effects(count, size, units, experiments.owner, whole=whole)
        pairs, effect = pairs_of_units(count, size, design, both, whole=whole), design.effect
        effective = size / effect
        template = "an arm has only one unit, which cannot show how much units vary, so it is not compared."
        experiments.note(sums_by(experiments.owner, units.units == 1) > 0, "one_unit", template)
    else:
        pairs = Pairs(count[both], size[both], whole)
    if by_units:
        state = {"design_effect": effect} | state
    if by_units and options.cluster is None:
        template = (
            "{table}: the rows vary more than chance allows, so each was taken as one unit, such as a user. "
            "If they are countries or the like, name that column in {@within}. If a user has several rows, "
            "pass {@cluster}."
        )
        note("rows_as_units", template, table=experiments.groups.name)
    compared = challengers_of(controls) & (pairs.size > 0).all(axis=0)
    return Evidence(controls, compared, pairs.of(compared), effective, assigned, state)


def _in_order(pieces: Pieces, places: FloatArray) -> Pieces:
    """With the arms numbered as the sums now lie. Those of an earlier result alone have the place 0."""
    return pieces._replace(arm=np.argsort(places)[np.count_nonzero(places == 0) :][pieces.arm])


def _find_units(
    tally: Tally, pieces: Pieces | None, options: CompareOptions
) -> tuple[UnitSums | None, bool, bool]:
    """Any sums over units; whether the variance rests on them; and whether the rows look like users."""
    sums, whole = tally.sums, options.size.whole
    if "units" not in sums:
        return None, False, False
    has_earlier = tally.earlier is None or "units" in tally.earlier_state
    units = UnitSums._make(sums[name] + sums.get(EARLIER + name, 0) for name in UnitSums._fields)
    if pieces is None:
        tested = units
        count, size = (
            sums[name] - (0 if has_earlier else sums[EARLIER + name]) for name in ("count", "total")
        )
    else:
        cell, _ = group_codes(pieces.arm * (pieces.stratum.max(initial=0) + 1) + pieces.stratum)
        tested = unit_sums(pieces, cell, 0)
        count, size = (sums_by(cell, values * pieces.repeats) for values in (pieces.count, pieces.size))
    by_units = (
        options.cluster is not None
        or "design_effect" in tally.earlier_state
        or are_overdispersed(count, size, tested, whole=whole)
    )
    has_repeats = bool((tested.units > 1).any())
    if not by_units and not (has_earlier and (has_repeats or pieces is not None)):
        return None, False, False
    are_many = has_repeats and units.units.mean() >= _MANY_ROWS if len(units.units) else False
    return units, by_units, bool(are_many and sums["total"].sum() < _FEW_CASES * units.units.sum())


def _check_earlier(tally: Tally, controls: Integers, options: CompareOptions, *, by_units: bool) -> None:
    """Refuse an earlier result whose sums do not go with those of the new rows."""
    if tally.earlier is None:
        return
    name, state, again = (
        tally.earlier,
        tally.earlier_state,
        f"Run on all the rows, without {option('previous')}",
    )
    had_units, had_strata, has_strata = (
        "design_effect" in state,
        "mh_weight" in state,
        tally.pieces is not None,
    )
    if had_strata and not has_strata:
        raise InputError(f"{name} was compared within strata. Name their columns in {option('within')}.")
    if has_strata and not had_strata and (options.within is not None or by_units):
        raise InputError(
            f"{name} was not compared within {quoted_list(tally.within)}, and its counts cannot be divided "
            f"now. {again}, or give {option('within')} an empty value."
        )
    if had_strata and (tally[WAS_CONTROL] > (controls == np.arange(len(controls)))).any():
        raise InputError(
            f"{name} was compared within strata against another control. Name that one in "
            f"{option('control')}. {again}, to change it."
        )
    if had_units and not by_units:
        raise InputError(f"{name} was made from units, such as users. Name them in {option('cluster')}.")
    if by_units and "units" not in state:
        raise InputError(
            f"The new rows are units, such as users, but {name} does not record how much its own "
            f"varied. {again}."
        )
    if by_units and not options.new_units:
        raise InputError(
            f"The rows are units, such as users, and one who is in {name} too would count as two, which "
            f"gives false verdicts. {again}. If none of them is in both, pass {option('new_units', True)}."
        )


def _within_strata(
    tally: Tally,
    pieces: Pieces,
    experiments: Experiments,
    controls: Integers,
    options: CompareOptions,
    *,
    by_units: bool,
) -> tuple[StratumSums, FloatArray]:
    """The sums, with any earlier ones, and each comparison's design effect in the new rows."""
    sums, table = tally.sums, experiments.groups.name
    if is_added := tally.earlier is not None and "mh_weight" not in tally.earlier_state:
        arms = np.arange(len(controls))
        earlier = arms, np.full(len(arms), pieces.stratum.max(initial=0) + 1)
        amounts = sums[EARLIER + "count"], sums[EARLIER + "total"], np.ones(len(arms))
        pieces = Pieces._make([*map(np.append, pieces[:5], (*earlier, *amounts)), None])
    found, plain, alone = stratum_sums(pieces, controls, whole=options.size.whole, by_units=by_units)
    if options.within is None:
        template = "{table}: the arms are compared within each {column:q}, since it holds dates or periods."
        template += " The earlier result counts as one period." * is_added
        note(
            "periods_as_strata",
            template + " To change that, pass {@within}.",
            table=table,
            column=tally.within[0],
        )
    if alone.any():
        template = (
            "{table}: {amount:,.12g} {size} fell in a {columns:q} that lacks the other arm, and so add to "
            "the counts but not to the lifts or verdicts."
        )
        note(
            "unshared_strata",
            template,
            table=table,
            amount=alone.sum(),
            size="cases" if options.size.whole else "of the exposure",
            columns=list(tally.within),
        )
    added = StratumSums._make(
        values + sums.get(EARLIER + name, 0) for name, values in found._asdict().items()
    )
    return added, ratio(found.mh_variance, plain, np.nan)
