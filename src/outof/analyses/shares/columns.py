"""The columns of `shares`, from each group's counts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from outof.analyses.remembering import fitted
from outof.analyses.shares.counts import Tallies
from outof.analyses.shares.history import COUNT_PREFIX
from outof.data.arrays import whole_numbers
from outof.inference.rates.priors import is_learned
from outof.inference.shares.estimates import rating_estimates, share_estimates
from outof.notes import tell
from outof.wording import counted

_SHARES, _RATINGS = ["mean", "lower", "upper"], ["rating", "rating_lower", "rating_upper"]


def _estimated(prior: object, *, rated: bool) -> list[str]:
    return (_RATINGS if rated else _SHARES) + ["prior_mean", "prior_strength"] * is_learned(prior)


def output_names(prior: object, *, rated: bool) -> list[str]:
    """With scores, a count for each category follows these."""
    names = ["total", "missing", "observed", *_estimated(prior, rated=rated)]
    return [*names, "rank"] if rated else ["category", "count", *names]


def _estimates(
    tallies: Tallies, find: Callable[[Any], Any], names: list[str], each: tuple[int, ...]
) -> dict[str, Any]:
    """A group whose rows were all left out is unknown. One that truly had no case gets the prior."""

    def estimate(counts: Any) -> dict[str, Any]:
        columns, learned = find(counts)
        if learned:
            fitted(posterior=learned.posterior, learned=learned.summary)
        return dict(columns)

    known = tallies.counts.any(axis=0) | (tallies.missing == 0)
    if known.all() and len(known):
        return estimate(tallies.counts)
    columns = {name: np.full((len(known), *each), np.nan) for name in names}
    if known.any():
        for name, values in estimate(tallies.counts[:, known]).items():
            columns[name][known] = values
    return columns


def share_columns(tallies: Tallies, prior: object, level: float) -> dict[str, Any]:
    """A row for each category of each group."""
    size, groups = tallies.counts.shape
    names = _estimated(prior, rated=False)
    estimates = _estimates(tallies, lambda counts: share_estimates(counts, prior, level), names, (size,))
    _note_learned(tallies, estimates, "for each category")
    count, total = tallies.counts.T.ravel(), np.repeat(tallies.counts.sum(axis=0), size)
    return {
        "category": tallies.categories.column().take(np.tile(np.arange(size), groups)),
        "count": count.astype(np.int64),
        "total": total.astype(np.int64),
        "missing": np.repeat(tallies.missing.astype(np.int64), size),
        "observed": _over(count, total),
    } | {name: estimates[name].ravel() for name in names}


def rating_columns(tallies: Tallies, scores: Any, prior: object, level: float) -> dict[str, Any]:
    """A row for each group."""
    names, total = _estimated(prior, rated=True), tallies.counts.sum(axis=0)
    estimates = _estimates(tallies, lambda counts: rating_estimates(counts, scores, prior, level), names, ())
    _note_learned(tallies, estimates, "for the ratings")
    counts = zip(tallies.categories.labels, tallies.counts.astype(np.int64), strict=True)
    return {
        "total": total.astype(np.int64),
        "missing": tallies.missing.astype(np.int64),
        "observed": _over(scores @ tallies.counts, total),
        **estimates,
        "rank": _ranks(np.where(total > 0, estimates["rating_lower"], np.nan)),
    } | {COUNT_PREFIX + label: values for label, values in counts}


def _over(amount: Any, total: Any) -> Any:
    with np.errstate(invalid="ignore"):
        return amount / total


def _ranks(lower: Any) -> pa.Array:
    """1 for the highest. Ties share the better rank, and a group without votes has none."""
    order = np.argsort(-lower)
    is_new = np.diff(lower[order], prepend=np.inf) != 0
    ranks = np.empty(len(order))
    ranks[order] = 1 + np.maximum.accumulate(np.arange(len(order)) * is_new)
    return whole_numbers(np.where(np.isnan(lower), np.nan, ranks))


def _note_learned(tallies: Tallies, estimates: dict[str, Any], what: str) -> None:
    if "prior_strength" in estimates and (groups := np.count_nonzero(tallies.counts.any(axis=0))):
        strength = float(f"{np.nanmedian(estimates['prior_strength']):.3g}")
        few = " With so few groups, there is little to learn from." * int(groups < 3)
        tell(
            f"Learned a prior {what} from {counted(int(groups), 'group')}, typically worth {strength:,.12g} "
            f"cases.{few}"
        )
