"""`shares`: how each group's cases divide among several categories, or its mean rating."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from outof.analyses.remembering import fitted, remembered
from outof.analyses.shares.columns import output_names, rating_columns, share_columns
from outof.analyses.shares.counts import Tallies, Tallying, tally, tally_by_row
from outof.analyses.shares.history import COUNT_PREFIX, earlier_tallies
from outof.checks import as_floats, as_level
from outof.data.clashes import refuse_clashes
from outof.data.clean.filters import Selection, as_labels
from outof.data.clean.labels import note_look_alikes
from outof.data.clean.periods import DateOrder, Dating, Period
from outof.data.clean.totals import HINTS_AT_TOTAL
from outof.data.frames import hand_back, in_spark, subset, take, with_numbers
from outof.data.names import as_names, folded
from outof.data.opening import Choosing, find_keys, open_previous, open_table, previous_needs_keys
from outof.data.series import to_arrow
from outof.data.sizes import TOTAL
from outof.data.sources import Source
from outof.distributions.dirichlet import Dirichlet
from outof.errors import InputError
from outof.inference.rates.priors import is_learned
from outof.inference.shares.priors import SharePrior, as_shapes
from outof.wording import counted, option, quoted, selection


@remembered
def shares(
    table: Any,
    *,
    by: str | Sequence[str] | None = None,
    date: str | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    category: str | None = None,
    count: str | None = None,
    columns: Sequence[str] | None = None,
    categories: Sequence[Any] | None = None,
    scores: Sequence[float] | Mapping[Any, float] | None = None,
    prior: SharePrior = None,
    level: float = 0.95,
    previous: Any = None,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    missing: Literal["error", "skip", "zero"] = "error",
    skip_invalid: bool = False,
    decimal: Literal[".", ","] | None = None,
) -> Any:
    """Each category's share of each group, with limits, as the same kind of dataframe, sorted by its keys.

    The table, its dates and the options from `level` on are read as by `rates`.

    Args:
        by: The column or columns that name a group. Without it, a wide table gives a group per row, with its
            other columns kept (or else its position, as `row`), and a long one a single group.
        category: In a long table, the column of categories. Each row is one case, unless there is a `count`.
        count: In a long table, the column of how many cases each row has.
        columns: In a wide table, the columns of counts, one for each category.
        categories: Every category, in order. Left out, the order is that of `columns`, of a mapping in
            `scores` or `prior`, of a categorical column, of numbers, or else of the labels' first rows.
        scores: What each category is worth, in their order or by label. Each group then gets one row, with
            its mean rating.
        prior: `"uniform"`, `"jeffreys"`, a number to add to every count, a shape for each category (in order
            or by label), a `Dirichlet`, or `"learn"`. Left out, means add 2/K to each of K counts, and a
            category's limits are those of `rates` against the rest.

    Returns:
        The keys, then `category`, `count`, the group's `total` and `missing`, `observed`, `mean`, `lower` and
        `upper`. With `scores`: the keys, `total`, `missing`, the `observed` mean score, `rating` with
        `rating_lower` and `rating_upper`, `rank` (1 for the highest lower limit), and `count_` for each
        category. A learned prior adds `prior_mean` and `prior_strength`.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    reading: dict[str, Any] = {"missing": missing, "skip_invalid": skip_invalid, "decimal": decimal}
    tallying = Tallying(category=category, count=count, parts=as_names(columns), **reading)  # type: ignore[arg-type]
    level, scores, prior = as_level(level), _by_label(scores), _by_label(prior)
    dating = Dating(date, period, date_order)
    choosing = Choosing(drop=as_labels("drop", drop), keep=as_labels("keep", keep), dating=dating)
    named = [*dating.keys(by), *as_names(category), *tallying.columns.values()]
    source = open_table(table, choosing, named)
    keys, outputs = find_keys(source, dating.keys(by)), output_names(prior, rated=scores is not None)
    tallying = tallying.resolved(lambda name: find_keys(source, [name])[0])
    if shared := set(keys) & {tallying.category, *tallying.columns.values()}:
        raise InputError(
            f"{quoted(shared.pop())} cannot also name the groups. Take it out of {option('by')}."
        )
    by_row = not keys and bool(tallying.parts)
    if by_row and previous is not None:
        raise previous_needs_keys()
    refuse_clashes(source, keys, outputs)
    earlier = None
    if previous is not None:
        opened = open_previous(previous, choosing, keys)
        earlier = earlier_tallies(opened, keys), opened.name

    def estimated(source: Source, tallies: Tallies, kept: Mapping[str, str]) -> Any:
        if not allow_totals and tallying.columns:
            _refuse_total_category(source, tallies, tallying)
        if earlier is not None:
            tallies = tallies.plus(*earlier)
        for key in keys:
            note_look_alikes(key, to_arrow(tallies.keys.get_column(key)), all_distinct=len(keys) == 1)
        tallies = _with_every_category(tallies, {"categories": categories, "scores": scores, "prior": prior})
        _require_usable(source, tallies)
        shapes = _in_order(prior, tallies)
        if not (is_learned(shapes) or (shapes is None and scores is None)):
            fitted(shapes=as_shapes(shapes, max(len(tallies.counts), 2)))
        if scores is not None:
            fitted(scores=_as_scores(scores, tallies))
        if scores is None:
            found = share_columns(tallies, shapes, level)
            repeated = np.repeat(np.arange(len(tallies.missing)), len(tallies.counts))
            frame = (subset if by_row else take)(tallies.keys, repeated) if kept else tallies.keys.head(0)
            if by_row and not kept:
                found = {"row": repeated} | found
        else:
            frame, found = tallies.keys, rating_columns(tallies, _as_scores(scores, tallies), shapes, level)
            counts = [folded(name) for name in found if name.startswith(COUNT_PREFIX)]
            refuse_clashes(source, list(kept), counts)
        return hand_back(with_numbers(frame, found), source.frame, kept)

    if in_spark(source.frame):
        from outof.analyses.spark.shares import shares_by_row, shares_on_spark

        # Ranks, a learned prior and an earlier result each bring every group to bear on the others.
        whole = scores is not None or is_learned(prior) or earlier is not None
        if by_row:
            return shares_by_row(source, tallying, outputs, estimated, whole=whole)
        return shares_on_spark(source, keys, tallying, estimated, whole=whole, allow_totals=allow_totals)
    if by_row:
        return estimated(source, *tally_by_row(source, tallying, outputs))
    return estimated(
        source, tally(source, keys, tallying, allow_totals=allow_totals), {key: key for key in keys}
    )


def _by_label(given: Any) -> Any:
    """A pandas series is a mapping, unless its index is only the positions."""
    return given.to_dict() if hasattr(given, "iloc") and not hasattr(given.index, "step") else given


def _refuse_total_category(source: Source, tallies: Tallies, tallying: Tallying) -> None:
    for label, counts in zip(tallies.categories.labels, tallies.counts, strict=True):
        if len(tallies.counts) > 2 and HINTS_AT_TOTAL.search(label.replace("_", " ")):
            sums = (2 * counts == tallies.counts.sum(axis=0))[counts > 0]
            if 2 * sums.sum() > len(sums):
                remedy = f"Take it out of {option('columns')}"
                if tallying.category is not None:
                    remedy = f"Pass {selection('drop', tallying.category, label)} to leave it out"
                raise InputError(
                    f"{source.name}: {quoted(label)} equals the sum of the other categories, so every case "
                    f"would count twice. {remedy}, or pass {option('allow_totals', True)} if it is no total."
                )


def _with_every_category(tallies: Tallies, options: Mapping[str, Any]) -> Tallies:
    """The first option that lists the categories sets their order, and adds those that no row has."""
    own = tallies.categories
    used = [label for label, any_ in zip(own.labels, tallies.counts.any(axis=1), strict=True) if any_]
    for name, given in options.items():
        if isinstance(given, Mapping) or (name == "categories" and given is not None):
            return tallies.over(own.declared(name, as_names(given), used))
    # Stars from 1 to 5 are their own scores, though nobody gave 2.
    scores = as_names(options["scores"])
    if not own.is_declared and len(scores) > len(own.labels) and set(own.labels) <= set(own.find(scores)):
        return tallies.over(own.declared("scores", scores, used))
    return tallies


def _require_usable(source: Source, tallies: Tallies) -> None:
    size, groups = tallies.counts.shape
    if size < 2 and groups:
        raise InputError(
            f"{source.name} has {counted(size, 'category', 'categories')}, and shares need two or more. "
            f"List them all in {option('categories')}."
        )
    if (largest := tallies.counts.sum(axis=0).max(initial=0)) > TOTAL.largest:
        raise InputError(
            f"{source.name}: a group's counts come to {largest:,.0f}, but can be at most "
            f"{TOTAL.largest:,.0f}. Check that these are the right columns."
        )


def _in_order(prior: Any, tallies: Tallies) -> Any:
    if isinstance(prior, Dirichlet) and not prior.shape:
        prior = prior.alpha
    if isinstance(prior, Mapping | list | tuple) or getattr(prior, "ndim", 0) == 1:
        prior = tallies.categories.values("prior", prior)
    if not is_learned(prior):
        as_shapes(prior, max(len(tallies.counts), 2))
    return prior


def _as_scores(scores: Any, tallies: Tallies) -> Any:
    if isinstance(scores, str) or not np.iterable(scores):
        raise InputError(f"{option('scores')} needs a number for each category, such as 1, 2, 3, 4, 5.")
    values = as_floats("scores", tallies.categories.values("scores", scores))
    if not (abs(values) < 1e100).all() or not np.ptp(values):
        raise InputError(f"{option('scores')} must be finite numbers, and not all the same.")
    return values
