"""`rates`: a rate and its interval for every group of a table."""

from collections.abc import Sequence
from typing import Any, Literal

from outof.analyses.rates.columns import output_names, rate_columns
from outof.analyses.rates.comparing import Comparing
from outof.analyses.rates.estimates import Estimating
from outof.analyses.rates.forecasts import as_forecast_size
from outof.analyses.rates.gathered import Gathered
from outof.analyses.rates.gathering import estimate
from outof.analyses.remembering import remembered
from outof.checks import Side
from outof.data.clean.counts import Counting
from outof.data.clean.filters import Selection, as_labels
from outof.data.clean.periods import DateOrder, Dating, Period
from outof.data.opening import Choosing
from outof.errors import InputError
from outof.inference.rates.intervals import Method
from outof.inference.rates.priors import PriorLike
from outof.wording import option


@remembered
def rates(
    table: Any,
    *,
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
    level: float = 0.95,
    prior: "PriorLike | None" = None,
    method: Method = "equal-tailed",
    side: Side = "both",
    within: str | Sequence[str] | None = None,
    trend: bool = True,
    outliers: bool = True,
    threshold: float | Literal["rest"] | None = None,
    fdr: float = 0.05,
    expected: str | None = None,
    expected_as: Literal["count", "rate", "percent", "risk"] | None = None,
    rank: bool = False,
    weight: str | None = None,
    cluster: str | None = None,
    forecast: float | str | None = None,
    previous: Any = None,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    missing: Literal["error", "skip", "zero"] = "error",
    skip_invalid: bool = False,
    allow_no_event: bool = False,
    decimal: Literal[".", ","] | None = None,
) -> Any:
    """A rate with an interval for each group, as the same kind of dataframe, sorted by its keys.

    Args:
        table: A pandas, Polars (eager or lazy), Arrow, DuckDB or Spark table, or a database's from `read`.
        by: The column or columns that name a group. Without it, counts give one row per input row, with
            its other columns kept, and outcomes give one row in all.
        date: A column of dates, however they are spelled, to group by `period` as well.
        period: `"day"`, `"week"`, `"month"`, `"quarter"` or `"year"`. A key of that name holds its first day.
        date_order: `"dmy"` or `"mdy"`, where no date shows whether 01/02/2024 has the day or month first.
        count: The column of events. Give `total`, `failures` or `exposure` with it.
        total: The column of cases, events included.
        failures: The column of cases without the event.
        outcome: For a table with one row per case, the column that says what happened.
        event: The label of `outcome` that counts, unless they are 1/0, true/false or yes/no.
        exposure: The column of years, miles or the like in which the events happened. The rate is then
            events per unit, and its posterior a `Gamma`.
        level: The probability that the interval holds.
        prior: `"uniform"`, `"jeffreys"`, `"haldane"`, a pair of shapes, or a `Beta` (with `exposure`, a
            `Gamma`); `"learn"`, to learn one from the groups; or one from `learn_prior`. Left out, it is
            uniform, or with `rank` learned.
        method: How `lower` and `upper` are found, as in `outof.interval`. The prior sets the other
            estimates even where the method takes none.
        side: `"upper"` or `"lower"` for one-sided limits.
        within: The column or columns whose levels each have their own learned prior, rest and ranks.
        trend: Whether a learned prior lets the rate depend on a group's size.
        outliers: Whether a learned prior allows for a few groups unlike the others.
        threshold: A rate to test each group against, or `"rest"` for the other groups together.
        fdr: The share of the flags that may be false, on average.
        expected: The column of what each row's case mix predicts, to test each group against.
        expected_as: Its unit. Left out, it is a count, or for outcomes each case's risk.
        rank: Add each group's rank, 1 for the highest rate or ratio, with limits.
        weight: The column of survey weights.
        cluster: The column that names rows which are not independent, such as those of one user.
        forecast: The next total or exposure: a number, or a column that is summed for each group.
        previous: An earlier result, whose counts are added to these. The prior is applied once.
        drop: Rows to leave out, as `{column: label}` or `{column: [labels]}`.
        keep: The only rows to use, in the same form.
        allow_totals: Accept rows that look like totals of other rows.
        missing: What a blank count or text such as `<11` means: `"skip"` the row, or count it as `"zero"`.
        skip_invalid: Set impossible rows aside, such as a count above its total, instead of refusing them.
        allow_no_event: Accept an `event` that no row holds, instead of taking it for a slip.
        decimal: The decimal mark of numbers held as text, for a column that fits both.

    Returns:
        The keys, then `count`, `total` (or `exposure`), `missing` (rows that added to neither), `observed`
        (count / total), the posterior's `mean` and `std`, the limits `lower` and `upper`, and the shapes
        `alpha` and `beta`. With `forecast`, also the limits of the next count, `next_lower` and `next_upper`.
        A learned prior adds `prior_mean` and `prior_strength`. `threshold` and `expected` add `p_value`,
        `q_value`, `flag` and, if a prior was stated or learned, `p_above`. `expected` adds itself and
        `ratio`, and `rank` itself, the last two with `_lower` and `_upper`. `weight` and `cluster` add
        `effective_count` and `effective_total`.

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
        forecast=forecast if isinstance(forecast, str) else None,
        expected=expected,
        expected_as=expected_as,
        weight=weight,
        cluster=cluster,
        allow_no_event=allow_no_event,
        missing=missing,
        skip_invalid=skip_invalid,
        decimal=decimal,
    )
    comparing = Comparing(
        counting=counting,
        prior=prior,
        within=within,
        trend=trend,
        outliers=outliers,
        threshold=threshold,
        fdr=fdr,
        rank=rank,
    )
    size = counting.size
    estimating = Estimating(size=size, level=level, prior=comparing.chosen_prior, method=method, side=side)
    if counting.is_sampled:
        _refuse_with_samples(previous, forecast)
    if forecast is not None and not isinstance(forecast, str):
        forecast = as_forecast_size(forecast, size)
    choosing = Choosing(
        within=within,
        compared=comparing.compares,
        drop=as_labels("drop", drop),
        keep=as_labels("keep", keep),
        allow_totals=allow_totals,
        dating=Dating(date, period, date_order),
    )
    outputs = output_names(comparing, has_forecast=forecast is not None)

    def columns(gathered: Gathered) -> dict[str, Any]:
        found = rate_columns(gathered, estimating, comparing, forecast)
        return {name: found[name] for name in outputs}

    return estimate(
        table, by, counting, previous, outputs, choosing, columns, fdr=fdr if comparing.tests else None
    )


def _refuse_with_samples(previous: object, forecast: object) -> None:
    sampled = f"cannot be used with {option('weight')} or {option('cluster')}"
    if previous is not None:
        raise InputError(
            f"{option('previous')} {sampled}: effective counts cannot be added up, and a cluster may span "
            "both tables. Run on all the rows at once."
        )
    if forecast is not None:
        raise InputError(
            f"{option('forecast')} {sampled}: the next count depends on how the next cases are sampled. "
            "Leave it out."
        )
