"""Each group's shares and mean rating, from counts with a row per category and a column per group."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from outof.checks import FloatArray
from outof.distributions.beta import Beta
from outof.distributions.categories import others_of
from outof.inference.rates.intervals import interval
from outof.inference.rates.priors import is_learned
from outof.inference.shares.priors import ADDED, as_shapes
from outof.kernels.beta.wald_wilson import reaching_ends

if TYPE_CHECKING:
    from outof.inference.empirical_bayes.learning import Learned

# How many votes the pooled shares are worth, in judging how far one group's votes scatter.
_POOLED_VOTES = 10


def _reaches_ends(prior: object) -> bool:
    return prior is None or (isinstance(prior, str) and prior.strip().lower() in ADDED)


class Estimates(NamedTuple):
    columns: dict[str, FloatArray]
    learned: "Learned | None" = None


def share_estimates(counts: FloatArray, prior: object, level: float) -> Estimates:
    """`mean`, `lower` and `upper`, and what a learned prior adds, each with a row for each group."""
    k = np.ascontiguousarray(counts.T)
    n = np.broadcast_to(counts.sum(axis=0)[:, None], k.shape)
    if is_learned(prior):
        return _learned_shares(k, n, level)
    shapes = as_shapes(prior, len(counts))
    if prior is None:
        lower, upper = interval(k, n, level=level)
    else:
        lower, upper = Beta._of(k + shapes, (n - k) + others_of(shapes)).interval(level)
        if _reaches_ends(prior):
            lower, upper = reaching_ends(k, n, lower, upper)
    return Estimates({"mean": (k + shapes) / (n + shapes.sum()), "lower": lower, "upper": upper})


def _learned_shares(k: FloatArray, n: FloatArray, level: float) -> Estimates:
    """Each category against the rest, under the model of `rates`. A Dirichlet would fall into its traps."""
    from outof.inference.empirical_bayes.learning import learn

    learned = learn(k.ravel(), n.ravel(), strata=np.tile(np.arange(k.shape[1]), len(k)))
    lower, upper = (limits.reshape(k.shape) for limits in learned.posterior.interval(level))
    mean, prior_mean = (values.reshape(k.shape) for values in (learned.posterior.mean(), learned.prior_mean))
    mean = mean / mean.sum(axis=1, keepdims=True)
    columns = {
        "mean": mean,
        "lower": np.minimum(lower, mean),
        "upper": np.maximum(upper, mean),
        "prior_mean": prior_mean / prior_mean.sum(axis=1, keepdims=True),
        "prior_strength": learned.prior_strength.reshape(k.shape),
    }
    return Estimates(columns, learned)


def rating_estimates(counts: FloatArray, scores: FloatArray, prior: object, level: float) -> Estimates:
    """`rating`, `rating_lower` and `rating_upper`, and what a learned prior adds."""
    if is_learned(prior):
        return _learned_ratings(counts, scores, level)
    from outof.inference.shares.ratings import rating_limits

    alpha = counts + as_shapes(prior, len(counts))[:, None]
    lower, upper = rating_limits(alpha, scores, (1 - level) / 2)
    if _reaches_ends(prior):
        low, high = scores.min(), scores.max()
        lower = np.where(counts[scores > low].any(axis=0), lower, low)
        upper = np.where(counts[scores < high].any(axis=0), upper, high)
    rating = scores @ alpha / alpha.sum(axis=0)
    return Estimates({"rating": rating, "rating_lower": lower, "rating_upper": upper})


def _learned_ratings(counts: FloatArray, scores: FloatArray, level: float) -> Estimates:
    learned, worth = learn_ratings(counts, scores)
    rates = learned.posterior.mean(), *learned.posterior.interval(level), learned.prior_mean
    names = "rating", "rating_lower", "rating_upper", "prior_mean"
    low, span = scores.min(), np.ptp(scores)
    columns = {name: low + span * values for name, values in zip(names, rates, strict=True)}
    return Estimates(columns | {"prior_strength": learned.prior_strength / worth}, learned)


def learn_ratings(counts: FloatArray, scores: FloatArray) -> tuple["Learned", FloatArray]:
    """A rating on a scale from 0 to 1 is a rate, learned as `rates` learns one. Also gives a vote's worth.

    Votes between the ends scatter less than yes and no do, and each is worth that many more cases.
    """
    from outof.inference.empirical_bayes.learning import learn

    scale, pooled = (scores - scores.min()) / np.ptp(scores), counts.sum(axis=1) + 2 / len(counts)
    shares = counts + (_POOLED_VOTES * pooled / pooled.sum())[:, None]
    shares /= shares.sum(axis=0)
    mean = scale @ shares
    worth = mean * ((1 - scale) @ shares) / (shares * (scale[:, None] - mean) ** 2).sum(axis=0)
    if len(np.unique(scores)) == 2:
        worth = np.ones(len(mean))
    events = worth * (scale @ counts)
    return learn(events, events + worth * ((1 - scale) @ counts)), worth
