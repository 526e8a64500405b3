"""The Dirichlet-multinomial distribution: how the next cases divide, when the shares are uncertain."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import Floats, as_count, is_count
from outof.distributions.batch import Seed, Size, plain, scipy_stats
from outof.distributions.beta_binomial import BetaBinomial
from outof.distributions.categories import Categories, as_category_shapes, others_of, total_of
from outof.distributions.dirichlet import Dirichlet
from outof.distributions.gamma_poisson import GammaPoisson
from outof.kernels.compiler.jobs import elementwise


def _log_mass(total: Any, alpha: Any, strength: Any, count: Any) -> Any:
    """Counts are independent negative binomials, given their sum. With each at its mean, little cancels."""

    def part(exposure: Any, alpha: Any, rate: Any, count: Any) -> tuple[Any]:
        return (GammaPoisson._of(exposure, alpha, rate)._log_mass(count),)

    return elementwise(part, np.maximum(total, 1.0), alpha, strength, count, outputs=1)[0]


@dataclass(frozen=True, eq=False, init=False, repr=False)
class DirichletMultinomial(Categories):
    """The counts among `total` cases that share one set of shares, drawn from Dirichlet(alpha)."""

    total: Floats
    alpha: Any

    def __init__(self, total: ArrayLike, alpha: ArrayLike) -> None:
        self._set(as_count("total", total) + 0.0, as_category_shapes(alpha))

    @property
    def shares(self) -> Dirichlet:
        """The belief about the shares."""
        return Dirichlet._of(self.alpha)

    def marginals(self) -> BetaBinomial:
        """Each category's count, as an array of beta-binomials."""
        return BetaBinomial._of(np.expand_dims(self.total, -1), self.alpha, others_of(self.alpha))

    def logpmf(self, counts: ArrayLike) -> Floats:
        """The logarithm of the chance of these counts. It is minus infinity unless they sum to `total`."""
        counts = self._per_category("counts", counts)
        total = np.asarray(self.total)[..., None]
        whole = is_count(counts) & (counts <= total)
        if not whole.all():
            logs = np.where(whole.all(axis=-1), self.logpmf(np.where(whole, counts, 0.0)), -np.inf)
            return plain(np.where(np.isnan(counts).any(axis=-1), np.nan, logs))
        strength = total_of(self.alpha)
        if not self.shape and (self.total + 1) * self.categories < counts.size / 2:
            table = _log_mass(total, self.alpha[:, None], strength, np.arange(self.total + 1))
            masses = table.take(counts.astype(np.intp) + table.shape[1] * np.arange(self.categories))
        else:
            masses = _log_mass(total, self.alpha, strength, counts)
        logs = np.minimum(total_of(masses) - self._log_mass_of_total, 0.0)
        return plain(np.where(total_of(counts) == total, logs * (total > 0), -np.inf)[..., 0])

    @cached_property
    def _log_mass_of_total(self) -> Any:
        total, strength = np.asarray(self.total)[..., None], total_of(self.alpha)
        return _log_mass(total, strength, strength, total)

    def pmf(self, counts: ArrayLike) -> Floats:
        """The chance of these counts."""
        return plain(np.exp(self.logpmf(counts)))

    def rvs(self, size: Size = None, rng: Seed = None) -> Any:
        """Random counts, as integers. `size` is the result's shape without the categories."""
        generator = np.random.default_rng(rng)
        return generator.multinomial(np.int64(self.total), self.shares.rvs(size, generator))

    def to_scipy(self) -> Any:
        """The same distribution as a frozen `scipy.stats.dirichlet_multinomial`."""
        return scipy_stats().dirichlet_multinomial(self.alpha, np.int64(self.total))
