"""The options that turn counts into estimates, checked once and then applied to any counts."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from outof.checks import Floats, Side, as_choice, as_level
from outof.data.sizes import EXPOSURE, Size
from outof.errors import InputError
from outof.inference.rates.intervals import (
    METHODS,
    METHODS_WITH_PRIOR,
    Method,
    effective_interval,
    interval,
    require_method_of_learned,
)
from outof.inference.rates.priors import Prior, PriorLike, as_prior, is_learned
from outof.wording import option


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimating:
    """How the rate behind a count and its `size` is estimated."""

    size: Size
    level: float
    prior: PriorLike
    method: Method
    side: Side

    def __post_init__(self) -> None:
        object.__setattr__(self, "level", as_level(self.level))
        as_choice("method", self.method, METHODS)
        as_choice("side", self.side, get_args(Side))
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
        prior: Any = self.prior
        if not isinstance(prior, str):
            prior.require_kind(self.size is EXPOSURE)

    @property
    def fixed_prior(self) -> Prior:
        try:
            return as_prior(self.prior, for_exposure=self.size is EXPOSURE)
        except InputError as error:
            if "prior" in str(error):
                raise
            raise InputError(f"prior is {self.prior!r}: {error}") from None

    def can_estimate(self, size: Floats) -> Any:
        """False for no exposure under a named prior, which is then no distribution whatever the count."""
        return self.size is not EXPOSURE or self.fixed_prior.exposure_shapes(0.0, size)[1] > 0

    def has_posterior(self, count: Floats, size: Floats) -> Any:
        """Among the sizes that can be estimated, where the counts leave the shapes positive."""
        if self.size is EXPOSURE:
            return self.fixed_prior.exposure_shapes(count, size)[0] > 0
        return self.fixed_prior.has_posterior(count, size)

    def posterior(self, count: Floats, size: Floats) -> Any:
        """A `Beta`, or for an exposure a `Gamma`, from counts that are checked already."""
        prior = self.fixed_prior
        return prior.after_exposure(count, size) if self.size is EXPOSURE else prior.after(count, size)

    def limits(self, count: Floats, size: Floats, *, effective: bool = False) -> tuple[Floats, Floats]:
        """The method's limits. One that takes no prior has none, and gives NaN, without any exposure."""
        options: dict[str, Any] = {"level": self.level, "method": self.method, "side": self.side}

        def find(size: Floats) -> tuple[Floats, Floats]:
            if effective:
                return effective_interval(count, size, exposure=self.size is EXPOSURE, **options)
            return interval(count, **{self.size.name: size}, **options)

        if self.method in METHODS_WITH_PRIOR:
            options["prior"] = self.prior
        elif self.size is EXPOSURE and not np.all(size):
            lower, upper = np.where(size > 0, find(np.where(size > 0, size, 1.0)), np.nan)
            return lower, upper
        return find(size)

    def forecast(self, posterior: Any, size: Floats) -> tuple[Floats, Floats]:
        """Limits for the count in a further total or exposure."""
        lower, upper = posterior.predict(size).interval(self.level, side=self.side)
        return lower, upper
