"""A prior, a method and a level, checked once and then applied to any counts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from outof.checks import Floats, Numbers, Side, Truths, as_floats
from outof.data.sizes import EXPOSURE, Size
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.errors import InputError
from outof.inference.rates.intervals import (
    METHODS_WITH_PRIOR,
    Method,
    effective_interval,
    interval,
    require_method_of_learned,
)
from outof.inference.rates.priors import Prior, PriorLike, as_prior, is_learned
from outof.wording import option

if TYPE_CHECKING:
    from outof.distributions.mixture import Belief
    from outof.inference.empirical_bayes.learning import LearnedPrior


@dataclass(frozen=True, slots=True)
class Estimator:
    """How the rate behind a count and its `size` is estimated."""

    size: Size
    level: float
    prior: PriorLike
    method: Method
    side: Side

    def __post_init__(self) -> None:
        if self.method == "shortest" and self.side != "both":
            raise InputError(
                f"{option('method', self.method)} has no one-sided form. "
                f"Leave it out, or {option('side', self.side)}."
            )
        if is_learned(self.prior):
            self._check_learned()
        elif np.ndim(self.fixed_prior.alpha) or np.ndim(self.fixed_prior.beta):
            raise InputError(
                "prior must be the same for every group: give two numbers as its shapes, not arrays."
            )

    def _check_learned(self) -> None:
        require_method_of_learned(self.method)
        if not isinstance(self.prior, str):
            cast("LearnedPrior", self.prior).require_kind(self.size is EXPOSURE)

    @property
    def fixed_prior(self) -> Prior:
        try:
            return as_prior(self.prior, for_exposure=self.size is EXPOSURE)
        except InputError as error:
            if "prior" in str(error):
                raise
            raise InputError(f"prior is {self.prior!r}: {error}") from None

    def can_estimate(self, size: Numbers) -> Truths:
        """False for no exposure under a named prior, which is then no distribution whatever the count."""
        return self.size is not EXPOSURE or self.fixed_prior.exposure_shapes(0.0, size)[1] > 0

    def has_posterior(self, count: Numbers, size: Numbers) -> Truths:
        """Among the sizes that can be estimated, where the counts leave the shapes positive."""
        if self.size is EXPOSURE:
            return self.fixed_prior.exposure_shapes(count, size)[0] > 0
        return self.fixed_prior.has_posterior(count, size)

    def posterior(self, count: Numbers, size: Numbers) -> Beta | Gamma:
        """A `Beta`, or for an exposure a `Gamma`, from counts that are checked already."""
        prior = self.fixed_prior
        return prior.after_exposure(count, size) if self.size is EXPOSURE else prior.after(count, size)

    def limits(self, count: Numbers, size: Numbers, *, effective: bool = False) -> tuple[Floats, Floats]:
        """The method's limits. One that takes no prior has none, and gives NaN, without any exposure."""
        options: dict[str, Any] = {"level": self.level, "method": self.method, "side": self.side}

        def find(size: Numbers) -> tuple[Floats, Floats]:
            if effective:
                return effective_interval(
                    *np.atleast_1d(count, size), exposure=not self.size.whole, **options
                )
            return (
                interval(count, size, **options)
                if self.size.whole
                else interval(count, exposure=size, **options)
            )

        if self.method in METHODS_WITH_PRIOR:
            options["prior"] = self.prior
        elif self.size is EXPOSURE and not np.all(size):
            lower, upper = np.where(size > 0, find(np.where(size > 0, size, 1.0)), np.nan)
            return lower, upper
        return find(size)

    def forecast(self, posterior: "Belief", size: Numbers) -> tuple[Floats, Floats]:
        """Limits for the count in a further total or exposure."""
        lower, upper = posterior.predict(size).interval(self.level, side=self.side)
        return lower, upper

    def next_size(self, forecast: float) -> float:
        """One further total or exposure, checked."""
        value, size = as_floats("forecast", forecast), self.size
        if type(value) is not float or isinstance(forecast, bool) or np.isnan(value):
            raise InputError(f"forecast must be one number, the next {size.name}, or the name of a column.")
        if not size.holds(value):
            raise InputError(
                f"forecast is {value:.16g}, which is {size.fault(value)}. Give the next {size.name}."
            )
        return value
