"""The columns of `compare` that set the arms against each other."""

from typing import Any

import numpy as np
import pyarrow as pa

from outof.analyses.compare.experiments import Experiments, find_experiments
from outof.analyses.rates.evidence import spread
from outof.analyses.rates.gathered import Gathered
from outof.checks import Integers, Mask
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.inference.experiments.best_arm import Better, best_and_loss, p_greater
from outof.inference.experiments.contrasts import difference, lift
from outof.inference.experiments.sequential_test import direction
from outof.notes import quietly
from outof.wording import option

AGAINST_CONTROL = (
    *("difference", "difference_lower", "difference_upper"),
    *("lift", "lift_lower", "lift_upper", "p_better"),
)
AMONG_ARMS = ("p_best", "expected_loss")
WORSE, UNDECIDED, BETTER, CONTROL, NOT_COMPARED = VERDICTS = (
    "worse than control",
    "undecided",
    "better than control",
    "control",
    "not compared",
)


def with_enough_data(experiments: Experiments, known: Mask, *, has_stated_prior: bool) -> Mask:
    """The arms whose probabilities would not be the work of a prior that nobody chose."""
    if has_stated_prior:
        return known
    gathered = experiments.gathered
    count, size, _ = gathered.groups.counts
    all_size = experiments.sums(size)
    sparse = size == 0
    for events in (count, size - count) if gathered.size.whole else (count,):
        sparse |= (events == 0) & (size * experiments.sums(events) < all_size)
    experiments.tell(
        (np.bincount(experiments.owner, sparse) > 0) & (experiments.sizes > 1),
        f"an arm has no event{' (or only events)' if gathered.size.whole else ''} and is too small to expect "
        f"otherwise, so the comparisons that need it are empty. Wait for more, or state {option('prior')}.",
    )
    enough: Mask = known & ~sparse
    return enough


def contrasts(gathered: Gathered, level: float, better: Better) -> dict[str, Any]:
    """Every column, given each arm's estimates, `verdict`, `is_control` and `usable` among the sums."""
    with quietly():
        experiments = find_experiments(gathered)
    columns = dict(gathered.groups.sums)
    usable, chosen = columns["usable"].astype(bool), np.flatnonzero(columns["is_control"])
    controls = np.full(len(experiments.sizes), -1)
    controls[experiments.owner[chosen]] = chosen
    # An arm without a posterior holds a place here, and is never used.
    shapes = (np.where(usable, columns[name], 1.0) for name in ("alpha", "beta"))
    beliefs = (Beta if gathered.size.whole else Gamma)(*shapes)
    whole = ("count", "missing", "total") if gathered.size.whole else ("count", "missing")
    return {
        **columns,
        **{name: columns[name].astype(np.int64) for name in whole},
        **against_control(beliefs, controls[experiments.owner], usable, level, better),
        **among_arms(beliefs, experiments, usable, better),
        "verdict": pa.array(VERDICTS, pa.large_string()).take(columns["verdict"].astype(np.int64)),
    }


def against_control(
    beliefs: Any, controls: Integers, usable: Mask, level: float, better: Better
) -> dict[str, Any]:
    chosen = _challengers(controls) & usable & usable[controls]
    if not chosen.any():
        return {name: np.full(len(chosen), np.nan) for name in AGAINST_CONTROL}
    arm, control = beliefs[chosen], beliefs[controls[chosen]]
    values = (
        *(arm.mean() - control.mean(), *difference(arm, control).interval(level)),
        *(arm.mean() / control.mean() - 1, *lift(arm, control).interval(level)),
        p_greater(arm, control) if better == "higher" else p_greater(control, arm),
    )
    return {name: spread(column, chosen) for name, column in zip(AGAINST_CONTROL, values, strict=True)}


def among_arms(beliefs: Any, experiments: Experiments, usable: Mask, better: Better) -> dict[str, Any]:
    chances, losses = np.full((2, len(usable)), np.nan)
    complete = (np.bincount(experiments.owner, usable) == experiments.sizes) & (experiments.sizes > 1)
    for groups in experiments.alike(complete):
        chances[groups], losses[groups] = best_and_loss(beliefs[groups], better)
    return dict(zip(AMONG_ARMS, (chances, losses), strict=True))


def verdicts(experiments: Experiments, controls: Integers, level: float, better: Better) -> Integers:
    """Positions in `VERDICTS`. The risk of a false one is shared equally among the table's comparisons."""
    count, size, _ = experiments.gathered.groups.counts
    challengers = _challengers(controls)
    is_control = (controls == np.arange(len(controls))) & (experiments.sizes[experiments.owner] > 1)
    codes: Integers = np.where(is_control, VERDICTS.index(CONTROL), VERDICTS.index(NOT_COMPARED))
    arm = np.flatnonzero(challengers & (size > 0) & (size[controls] > 0))
    if len(arm):
        risk, exposure = (1 - level) / np.count_nonzero(challengers), not experiments.gathered.size.whole
        control = controls[arm]
        signs = direction(count[arm], size[arm], count[control], size[control], risk, exposure=exposure)
        codes[arm] = VERDICTS.index(UNDECIDED) + (signs if better == "higher" else -signs)
    return codes


def _challengers(controls: Integers) -> Mask:
    """The arms that have a control other than themselves."""
    challengers: Mask = (controls >= 0) & (controls != np.arange(len(controls)))
    return challengers
