"""Fixed priors, and the posterior that counts turn them into."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import (
    FloatArray,
    Numbers,
    Truths,
    as_counts,
    as_events,
    common_shape,
    require,
    require_total_or_exposure,
)
from outof.distributions.batch import Batch
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.distributions.result_types import One
from outof.errors import InputError

if TYPE_CHECKING:
    from outof.distributions.mixture import Mixture
    from outof.inference.empirical_bayes.learning import LearnedPrior

PriorLike: TypeAlias = "str | tuple[ArrayLike, ArrayLike] | list[float] | Beta | Gamma | LearnedPrior"
# For type checkers: a prior that is the same for every group, and one that is not learned.
OnePrior: TypeAlias = str | tuple[One, One] | Beta[float] | Gamma[float] | None
FixedPrior: TypeAlias = "OnePrior | tuple[ArrayLike, ArrayLike] | list[float] | Beta | Gamma"

NO_POSTERIOR_ADVICE = (
    'The "haldane" prior has no posterior at a count of 0 or of the whole total. '
    'Use the prior "uniform" or "jeffreys".'
)


@dataclass(frozen=True, slots=True, eq=False)
class Prior:
    """Shapes to add to the counts. Unlike a `Beta`'s they may be zero."""

    alpha: Numbers
    beta: Numbers
    # Whether an interval reaches 0 at a count of 0, and 1 at a count of the whole total.
    reaches_ends: bool = False

    def has_posterior(self, count: Numbers, total: Numbers) -> Truths:
        """Where the counts leave both shapes positive."""
        return (self.alpha + count > 0) & (self.beta + (total - count) > 0)

    def update(self, count: ArrayLike, total: ArrayLike | None) -> Beta:
        """The posterior after `count` out of `total`."""
        return self.after(*as_counts(count, total))

    def after(self, k: Numbers, n: Numbers) -> Beta:
        """The same, for counts that are checked already and may be fractional."""
        if self is NAMED["haldane"]:
            require(self.has_posterior(k, n), "{k} out of {n}. " + NO_POSTERIOR_ADVICE, k=k, n=n)
        elif type(self.alpha) is not float:
            common_shape(prior=self.alpha, count=k, total=n)
        return Beta._of(self.alpha + k, self.beta + (n - k))

    def exposure_shapes(self, count: Numbers, exposure: Numbers) -> tuple[Numbers, Numbers]:
        """The Gamma posterior's shape and rate. There is none where either is 0.

        A named prior is worth no exposure at all, so that the answer does not depend on the unit.
        """
        return self.alpha + count, (0.0 if self in NAMED.values() else self.beta) + exposure

    def after_exposure(self, k: Numbers, t: Numbers) -> Gamma:
        """The posterior after `k` events in the exposure `t`, which are checked and may be fractional."""
        if type(self.alpha) is not float:
            common_shape(prior=self.alpha, count=k, exposure=t)
        shape, rate = self.exposure_shapes(k, t)
        require(rate > 0, "exposure is 0, so a named prior has no posterior. Give a prior such as (1, 100).")
        require(shape > 0, "count is 0. " + NO_POSTERIOR_ADVICE)
        return Gamma(shape, rate)


NAMED = {
    "uniform": Prior(1.0, 1.0, reaches_ends=True),
    "jeffreys": Prior(0.5, 0.5, reaches_ends=True),
    "haldane": Prior(0.0, 0.0),
}


def is_learned(prior: object) -> bool:
    """Whether it is `"learn"` or a `LearnedPrior`, without the cost of importing the latter."""
    return prior.strip().lower() == "learn" if isinstance(prior, str) else hasattr(prior, "outlier_share")


def learns(prior: object) -> bool:
    """Whether it is `"learn"`, under which each group's answer depends on the others."""
    return isinstance(prior, str) and is_learned(prior)


def as_prior(prior: "PriorLike | None", for_exposure: bool = False) -> Prior:
    """The fixed prior that a name, a pair of shapes or a distribution stands for. None is the default."""
    if prior is None:
        return NAMED["uniform"]
    kind = Gamma if for_exposure else Beta
    if isinstance(prior, str):
        if named := NAMED.get(prior) or NAMED.get(prior.strip().lower()):
            return named
    elif isinstance(prior, Batch):
        if isinstance(prior, kind):
            return Prior(prior.alpha, prior.beta)
    elif isinstance(prior, tuple | list | np.ndarray) and np.iterable(prior) and len(prior) == 2:
        return as_prior(kind(*prior), for_exposure)
    names = ", ".join(f'"{name}"' for name in (*NAMED, "learn"))
    raise InputError(
        f"prior is {prior!r}. Give one of {names}, two shapes such as (20, 20), or a {kind.__name__}."
    )


@overload
def posterior(  # type: ignore[overload-overlap]
    count: ArrayLike,
    total: ArrayLike | None = None,
    *,
    exposure: ArrayLike | None = None,
    prior: "Literal['learn'] | LearnedPrior",
    fractional: bool = False,
) -> "Mixture": ...
@overload
def posterior(count: One, total: One, *, prior: OnePrior = None, fractional: bool = False) -> Beta[float]: ...
@overload
def posterior(
    count: One, *, exposure: One, prior: OnePrior = None, fractional: bool = False
) -> Gamma[float]: ...
@overload
def posterior(
    count: ArrayLike, total: ArrayLike | None, *, prior: FixedPrior = None, fractional: bool = False
) -> Beta[FloatArray]: ...
@overload
def posterior(
    count: ArrayLike, *, exposure: ArrayLike | None, prior: FixedPrior = None, fractional: bool = False
) -> Gamma[FloatArray]: ...
@overload
def posterior(
    count: ArrayLike,
    total: ArrayLike | None,
    *,
    exposure: ArrayLike | None,
    prior: "PriorLike | None" = None,
    fractional: bool = False,
) -> "Beta | Gamma | Mixture": ...
def posterior(
    count: ArrayLike,
    total: ArrayLike | None = None,
    *,
    exposure: ArrayLike | None = None,
    prior: "PriorLike | None" = None,
    fractional: bool = False,
) -> "Beta | Gamma | Mixture":
    """The posterior distribution of a rate, from `count` out of `total` or `count` events in `exposure`.

    `prior` is `"uniform"` (Beta(1, 1), the default), `"jeffreys"` (Beta(1/2, 1/2)), `"haldane"` (the raw
    counts as shapes), a pair of shapes or a `Beta`. With `exposure` the result is a `Gamma`, and so is a
    stated prior. Counts and the prior's shapes may be arrays. Weighted or decayed counts need `fractional`.

    `"learn"` fits the prior to the groups (empirical Bayes). It and `learn_prior`'s priors give a `Mixture`.
    """
    require_total_or_exposure(total, exposure)
    if is_learned(prior):
        from outof.inference.empirical_bayes.learning import learned_posterior

        return learned_posterior(prior, count, total, exposure, fractional)
    if exposure is None:
        return as_prior(prior).after(*as_counts(count, total, fractional))
    return as_prior(prior, for_exposure=True).after_exposure(*as_events(count, exposure, fractional))
