"""The future count of a group whose rate has a `Mixture` as its posterior."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import Floats, Numbers, as_floats
from outof.distributions.batch import Quantiles
from outof.distributions.counts import first_count
from outof.distributions.mixture_parts import Parts

if TYPE_CHECKING:
    from outof.distributions.mixture import Mixture


@dataclass(frozen=True, slots=True, eq=False)
class MixtureForecast(Quantiles):
    """The count in the next `total` cases, or that much exposure. Methods are as `BetaBinomial`'s."""

    rate: "Mixture"
    total: Floats

    def mean(self) -> Floats:
        return self.rate.mean() * self.total

    def pmf(self, count: ArrayLike) -> Floats:
        return self._at("pmf", count)

    def cdf(self, count: ArrayLike) -> Floats:
        return self._at("cdf", count)

    def sf(self, count: ArrayLike) -> Floats:
        return self._at("sf", count)

    @staticmethod
    def _counts(blend: Parts, total: Any) -> Parts:
        return replace(blend, parts=blend.parts.predict(total[blend.owners]))

    def _at(self, method: str, count: ArrayLike) -> Floats:
        def chance(blend: Parts, total: Any, k: Any) -> Any:
            return np.minimum(self._counts(blend, total).at(method, k), 1)

        return self.rate._each(chance, self.total, as_floats("count", count))

    def _quantile(self, p: Numbers, upper: bool) -> Floats:
        def search(blend: Parts, total: Any, p: Any) -> Any:
            counts = self._counts(blend, total)
            last = np.empty(blend.size)
            last[counts.owners] = counts.parts.support()[1]
            return first_count(
                p,
                upper,
                last,
                guess=lambda p: np.round(counts.total(counts.parts._rough_quantile(p[counts.owners], upper))),
                tail=lambda live, k: counts.of(live).at("sf" if upper else "cdf", k),
            )

        return self.rate._each(search, self.total, p)
