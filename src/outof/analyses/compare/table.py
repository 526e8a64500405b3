"""`compare`: the arms of one or many experiments, against a control and each other."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np

from outof.analyses.compare import columns as compare_columns
from outof.analyses.compare.experiments import find_experiments
from outof.analyses.compare.splits import Split, as_split, check_split
from outof.analyses.rates.columns import rate_columns
from outof.analyses.rates.comparing import Comparing
from outof.analyses.rates.estimates import Estimating
from outof.analyses.rates.gathered import Gathered
from outof.analyses.rates.gathering import estimate
from outof.analyses.remembering import remembered
from outof.checks import as_choice
from outof.data.clean.counts import Counting
from outof.data.clean.filters import Selection, as_labels
from outof.data.clean.periods import DateOrder, Dating, Period
from outof.data.names import as_names, matches
from outof.data.opening import Choosing
from outof.errors import InputError
from outof.inference.experiments.best_arm import Better
from outof.inference.rates.priors import PriorLike, is_learned
from outof.wording import option, quoted


@remembered
def compare(
    table: Any,
    *,
    arm: str,
    control: object = None,
    by: str | Sequence[str] | None = None,
    date: str | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    count: str | None = None,
    total: str | None = None,
    failures: str | None = None,
    outcome: str | None = None,
    event: object = None,
    exposure: str | None = None,
    better: Better = "higher",
    split: Split | None = None,
    level: float = 0.95,
    prior: "PriorLike | None" = None,
    previous: Any = None,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    missing: Literal["error", "skip", "zero"] = "error",
    skip_invalid: bool = False,
    allow_no_event: bool = False,
    decimal: Literal[".", ","] | None = None,
) -> Any:
    """A row for each arm of each experiment, as the same kind of dataframe, sorted by `by` and `arm`.

    The table, its counts, its dates and the options from `previous` on are read as by `rates`.

    Args:
        arm: The column that names the arms.
        control: The arm that the others are compared with. Left out, it is each experiment's arm named
            control, ctrl, baseline, placebo, holdout, original or old, and failing that its first.
        by: The column or columns that name an experiment or a segment. Each `period` is one too.
        better: `"lower"` where the event is bad, such as a death or a lost customer.
        split: The planned shares of the traffic, in the arms' sorted order or by label, or `"any"` for no
            check. Left out, they are equal; exposures are not checked.
        level: The probability that each interval holds, and that the table never gives a false verdict.
        prior: A fixed prior for every arm's rate, as in `rates`. It has no bearing on the verdict.

    Returns:
        The keys; each arm's `count`, `total` (or `exposure`), `missing`, `observed`, `mean`, `lower` and
        `upper`; against the control, `difference` and `lift`, each with `_lower` and `_upper`, and
        `p_better`; among all arms, `p_best` and `expected_loss`; and `verdict`. Only the verdict allows for
        repeated looks and for the number of arms and segments.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    counting = Counting(
        count=count,
        total=total,
        failures=failures,
        outcome=outcome,
        event=event,
        exposure=exposure,
        allow_no_event=allow_no_event,
        missing=missing,
        skip_invalid=skip_invalid,
        decimal=decimal,
    )
    estimating = check_options(counting, arm=arm, by=by, better=better, split=split, level=level, prior=prior)
    dating = Dating(date, period, date_order)
    segments = dating.keys(by)
    choosing = Choosing(
        within=segments,
        compared=True,
        drop=as_labels("drop", drop),
        keep=as_labels("keep", keep),
        allow_totals=allow_totals,
        dating=dating,
    )
    outputs = ["count", counting.size.name, "missing", "observed", "mean", "lower", "upper"]
    outputs += [*compare_columns.AGAINST_CONTROL, *compare_columns.AMONG_ARMS, "verdict"]

    def judged(gathered: Gathered) -> dict[str, Any]:
        """The numbers that rest on the whole table, and those that they need."""
        experiments, counts = find_experiments(gathered), gathered.groups.counts
        controls = experiments.controls(control)
        if counting.size.whole:
            # A case without an outcome was still sent to its arm. A row left out is of unknown size.
            check_split(experiments, as_split(split), counts.total + counts.missing * (outcome is not None))
        columns = rate_columns(gathered, estimating, Comparing(counting=counting, prior=prior), None)
        known = ~np.isnan(columns["mean"])
        return columns | {
            "usable": compare_columns.with_enough_data(
                experiments, known, has_stated_prior=prior is not None
            ),
            "is_control": controls == np.arange(len(controls)),
            "verdict": compare_columns.verdicts(experiments, controls, estimating.level, better),
        }

    def contrasted(gathered: Gathered) -> dict[str, Any]:
        """The integrals, which each experiment has to itself."""
        columns = compare_columns.contrasts(gathered, estimating.level, better)
        return {name: columns[name] for name in outputs}

    keys = [*segments, *as_names(arm)]
    return estimate(table, keys, counting, previous, outputs, choosing, contrasted, overall=judged)


def check_options(
    counting: Counting, *, arm: object, by: object, better: str, split: object, level: float, prior: Any
) -> Estimating:
    """Refuse what is wrong whatever the rows hold, and say how each arm's rate is estimated."""
    if len(arms := as_names(arm)) != 1:
        raise InputError(f"{option('arm')} must name one column. Name segments in {option('by')}.")
    if matches(arms[0], as_names(by)):
        raise InputError(
            f"{quoted(arms[0])} names the arms, so each experiment would have one. Take it out of "
            f"{option('by')}."
        )
    as_choice("better", better, get_args(Better))
    if as_split(split) != "any" and split is not None and not counting.size.whole:
        raise InputError(f"{option('split')} is checked on cases, and an exposure has none. Leave it out.")
    if is_learned(prior):
        raise InputError(
            "Arms are compared under a fixed prior. Give a name, or two shapes such as those of a learned "
            f"prior, in {option('prior')}."
        )
    prior = "uniform" if prior is None else prior
    return Estimating(size=counting.size, level=level, prior=prior, method="equal-tailed", side="both")
