"""The columns of `shares`, from each group's counts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from outof.analyses.analysis import Model
from outof.analyses.shares.counts import Tallies
from outof.analyses.shares.previous import COUNT_PREFIX
from outof.checks import FloatArray
from outof.data.arrays import whole_numbers
from outof.data.frames import Columns
from outof.inference.rates.priors import is_learned
from outof.inference.shares.estimates import Estimates, rating_estimates, share_estimates
from outof.inference.shares.priors import as_shapes
from outof.notes import note

_SHARES, _RATINGS = ["mean", "lower", "upper"], ["rating", "rating_lower", "rating_upper"]


def _estimated(prior: object, *, rated: bool) -> list[str]:
    return (_RATINGS if rated else _SHARES) + ["prior_mean", "prior_strength"] * is_learned(prior)


def output_names(prior: object, *, rated: bool) -> list[str]:
    """With scores, a count for each category follows these."""
    names = ["total", "missing", "observed", *_estimated(prior, rated=rated)]
    return [*names, "rank"] if rated else ["category", "count", *names]


def _estimates(
    tallies: Tallies, estimate: Callable[[FloatArray], Estimates], names: list[str], each: tuple[int, ...]
) -> tuple[dict[str, FloatArray], Model]:
    """A group whose rows were all left out is unknown. One that truly had no case gets the prior."""
    known = tallies.counts.any(axis=0) | (tallies.missing == 0)
    found, learned = (
        estimate(tallies.counts if known.all() else tallies.counts[:, known]) if known.any() else ({}, None)
    )
    if not (known.all() and len(known)):
        some, found = found, {name: np.full((len(known), *each), np.nan) for name in names}
        for name, values in some.items():
            found[name][known] = values
    if learned is None:
        return found, Model()
    if groups := int(np.count_nonzero(tallies.counts.any(axis=0))):
        template = (
            "Learned a prior {what} from {groups:group|groups}, typically worth {strength:,.12g} cases."
        )
        template += " With so few groups, there is little to learn from." * (groups < 3)
        what, strength = (
            "for each category" if each else "for the ratings",
            np.nanmedian(found["prior_strength"]),
        )
        note("learned_prior", template, what=what, groups=groups, strength=float(f"{strength:.3g}"))
    return found, Model(learned.posterior, learned.summary)


def share_columns(tallies: Tallies, prior: object, level: float) -> tuple[Columns, Model]:
    """A row for each category of each group."""
    size, groups = tallies.counts.shape
    names = _estimated(prior, rated=False)
    estimates, model = _estimates(
        tallies, lambda counts: share_estimates(counts, prior, level), names, (size,)
    )
    count, total = tallies.counts.T.ravel(), np.repeat(tallies.counts.sum(axis=0), size)
    columns = {
        "category": tallies.categories.column().take(np.tile(np.arange(size), groups)),
        "count": count.astype(np.int64),
        "total": total.astype(np.int64),
        "missing": np.repeat(tallies.missing.astype(np.int64), size),
        "observed": _over(count, total),
        **{name: estimates[name].ravel() for name in names},
    }
    return columns, model if prior is None or is_learned(prior) else Model(
        shapes=as_shapes(prior, max(size, 2))
    )


def rating_columns(
    tallies: Tallies, scores: FloatArray, prior: object, level: float
) -> tuple[Columns, Model]:
    """A row for each group."""
    names, total = _estimated(prior, rated=True), tallies.counts.sum(axis=0)
    estimates, model = _estimates(
        tallies, lambda counts: rating_estimates(counts, scores, prior, level), names, ()
    )
    counts = zip(tallies.categories.labels, tallies.counts.astype(np.int64), strict=True)
    columns = {
        "total": total.astype(np.int64),
        "missing": tallies.missing.astype(np.int64),
        "observed": _over(scores @ tallies.counts, total),
        **estimates,
        "rank": _ranks(np.where(total > 0, estimates["rating_lower"], np.nan)),
        **{COUNT_PREFIX + label: values for label, values in counts},
    }
    return columns, replace(
        model, scores=scores, shapes=None if is_learned(prior) else as_shapes(prior, len(scores))
    )


def _over(amount: FloatArray, total: FloatArray) -> FloatArray:
    with np.errstate(invalid="ignore"):
        return amount / total


def _ranks(lower: FloatArray) -> pa.Array:
    """1 for the highest. Ties share the better rank, and a group without votes has none."""
    order = np.argsort(-lower)
    is_new = np.diff(lower[order], prepend=np.inf) != 0
    ranks = np.empty(len(order))
    ranks[order] = 1 + np.maximum.accumulate(np.arange(len(order)) * is_new)
    return whole_numbers(np.where(np.isnan(lower), np.nan, ranks))
