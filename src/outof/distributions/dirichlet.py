"""The Dirichlet distribution, and the Dirichlet-multinomial that it predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import SUM_TOLERANCE, FloatArray, Floats, Integers, Numbers, as_count, is_count, require
from outof.distributions.batch import Seed, Size, draw_shape, plain, scipy_stats
from outof.distributions.beta import Beta, BetaBinomial
from outof.distributions.categories import Categories, as_category_shapes, merged, others_of, total_of
from outof.distributions.fitting import fit_category_shapes
from outof.kernels.beta_binomial.draws import multinomial_draws
from outof.kernels.comparisons import probability_best
from outof.kernels.gamma.dirichlet_density import edge_logs, inner_logs, log_peaks
from outof.kernels.gamma.draws import dirichlet_draws
from outof.kernels.gamma.negative_binomial import LOG_MASS, chances
from outof.kernels.special.arithmetic import everywhere
from outof.kernels.special.gamma_functions import entropy_rest

if TYPE_CHECKING:
    from scipy.stats._multivariate import multi_rv_frozen


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Dirichlet(Categories):
    """The Dirichlet distribution of the shares of several categories, which sum to 1.

    The categories lie along the last axis of `alpha`, and of every point and result. Any axes before it make
    an array of distributions, which broadcasts as a `Beta`'s does.
    """

    alpha: FloatArray

    def __init__(self, alpha: ArrayLike) -> None:
        self._set(as_category_shapes(alpha))

    @classmethod
    def fit(cls, proportions: ArrayLike) -> "Dirichlet":
        """The maximum-likelihood Dirichlet for observed shares, a row for each observation.

        An exact 0, a category never seen and rows that are all alike each get a finite answer and a `Note`.
        For counts, use `learn_shares`.
        """
        return cls(fit_category_shapes(proportions))

    @cached_property
    def _at_mean(self) -> tuple[FloatArray, FloatArray]:
        """1 / mean, and the log density there."""
        total = total_of(self.alpha)
        both = np.concatenate([self.alpha, total], axis=-1)
        scale = total / both
        (peaks,) = log_peaks(both, scale)
        return np.ascontiguousarray(scale[..., :-1]), total_of(peaks[..., :-1])[..., 0] - peaks[..., -1]

    def logpdf(self, x: ArrayLike) -> Floats:
        """The density's logarithm at shares `x`, which must sum to 1."""
        x, (scale, at_mean) = self._per_category("x", x), self._at_mean
        logs = inner_logs(x, self.alpha, scale, at_mean)
        if not everywhere(np.isfinite(logs)):
            logs, edge = np.asarray(logs), ~np.isfinite(logs)
            totals = total_of(x)[..., 0]
            message = "x sums to {value}. Give shares that sum to 1, along the last axis."
            require(~(abs(totals - 1) > SUM_TOLERANCE), message, value=totals)
            *arrays, at_mean = (
                a[edge] for a in np.broadcast_arrays(x, self.alpha, scale, at_mean[..., None])
            )
            logs[edge] = edge_logs(*arrays, at_mean[:, 0])  # type: ignore[call-arg]
        return plain(logs)

    def pdf(self, x: ArrayLike) -> Floats:
        """The density at shares `x`, which must sum to 1."""
        with np.errstate(over="ignore"):
            return plain(np.exp(self.logpdf(x)))

    def marginals(self) -> Beta:
        """Each category's share against the rest, as an array of Betas."""
        return Beta._of(self.alpha, others_of(self.alpha))

    def mean(self) -> FloatArray:
        """Each category's expected share."""
        return self.alpha / total_of(self.alpha)

    def _dispersion(self, strength: FloatArray) -> FloatArray:
        return 1 / (strength + 1)

    def mode(self) -> FloatArray:
        """The most likely shares. A category with a shape up to 1 has none.

        If no shape exceeds 1, it is the corner of the largest (the last, in a tie), or for the flat density
        its centre.
        """
        excess, count = np.maximum(self.alpha - 1, 0), self.categories
        corner = np.arange(count)[::-1] == self.alpha[..., ::-1].argmax(axis=-1, keepdims=True)
        flat = (self.alpha == 1).all(axis=-1, keepdims=True)
        weights = np.where(total_of(excess) > 0, excess, corner | flat)
        return weights / total_of(weights)

    def entropy(self) -> Floats:
        """The differential entropy, in nats."""
        count, both = self.categories, np.concatenate([self.alpha, total_of(self.alpha)], axis=-1)
        offsets = np.ones(count + 1)
        offsets[-1] = count
        parts = (offsets - 0.5) * np.log(both) + entropy_rest(both, offsets)
        return plain(total_of(parts[..., :-1])[..., 0] - parts[..., -1] + (count - 1) / 2 * np.log(2 * np.pi))

    def p_largest(self) -> FloatArray:
        """Each category's chance of having the largest share."""
        probability_best.require_wide_enough(self.alpha, "a category")
        # The shares are independent Gammas over their sum, so the largest share is the largest Gamma.
        shapes = self.alpha.reshape(-1, self.categories)
        rates = np.broadcast_to(probability_best.gamma_unit(shapes, 1.0)[:, None], shapes.shape)
        return probability_best.chances_and_loss(shapes, rates)[0].reshape(self.alpha.shape)

    def rvs(self, size: Size = None, rng: Seed = None) -> FloatArray:
        """Random shares. `size` is the result's shape without the categories; `rng` is as in NumPy."""
        return dirichlet_draws(self.alpha, draw_shape(size, self.shape), np.random.default_rng(rng))

    def update(self, counts: ArrayLike, *, fractional: bool = False) -> "Dirichlet":
        """The belief after seeing these further counts, one for each category. Weights need `fractional`."""
        return self._of(self.alpha + as_count("a count", self._per_category("counts", counts), fractional))

    def merge(self, *groups: Sequence[int]) -> "Dirichlet":
        """The belief with each list of categories made one, as in `merge([0, 1], [3, 4])`.

        A merged category takes the place of its first member, and the others stay as they are.
        """
        return self._of(merged(self.alpha, groups))

    def predict(self, total: ArrayLike) -> "DirichletMultinomial":
        """The distribution of the counts among the next `total` cases."""
        return DirichletMultinomial(total, self.alpha)

    def to_scipy(self) -> "multi_rv_frozen":
        """A single distribution as a frozen `scipy.stats.dirichlet`, whose points are columns, not rows."""
        require(not self.shape, "SciPy's dirichlet holds one distribution. Pick one by its index first.")
        return scipy_stats().dirichlet(self.alpha)


def _log_mass(total: FloatArray, alpha: FloatArray, strength: FloatArray, count: FloatArray) -> FloatArray:
    """Counts are independent negative binomials, given their sum. With each at its mean, little cancels."""
    return chances(np.maximum(total, 1.0), alpha, strength, count, settings=LOG_MASS)[0]


@dataclass(frozen=True, eq=False, init=False, repr=False)
class DirichletMultinomial(Categories):
    """The counts among `total` cases that share one set of shares, drawn from Dirichlet(alpha)."""

    total: Numbers
    alpha: FloatArray

    def __init__(self, total: ArrayLike, alpha: ArrayLike) -> None:
        self._set(as_count("total", total) + 0.0, as_category_shapes(alpha))

    @property
    def shares(self) -> Dirichlet:
        """The belief about the shares."""
        return Dirichlet._of(self.alpha)

    def marginals(self) -> BetaBinomial:
        """Each category's count, as an array of beta-binomials."""
        return BetaBinomial._of(np.expand_dims(self.total, -1), self.alpha, others_of(self.alpha))

    def mean(self) -> FloatArray:
        """Each category's expected count."""
        return self.alpha * (np.asarray(self.total)[..., None] / total_of(self.alpha))

    def _dispersion(self, strength: FloatArray) -> FloatArray:
        total = np.asarray(self.total)[..., None]
        return total * (strength + total) / (strength + 1)

    def logpmf(self, counts: ArrayLike) -> Floats:
        """The logarithm of the chance of these counts. It is minus infinity unless they sum to `total`."""
        counts = self._per_category("counts", counts)
        total = np.asarray(self.total)[..., None]
        whole = is_count(counts) & (counts <= total)
        if not everywhere(whole):
            logs = np.where(whole.all(axis=-1), self.logpmf(np.where(whole, counts, 0.0)), -np.inf)
            return plain(np.where(np.isnan(counts).any(axis=-1), np.nan, logs))
        strength = total_of(self.alpha)
        if not self.shape and (self.total + 1) * self.categories < counts.size / 2:
            table = _log_mass(total, self.alpha[:, None], strength, np.arange(float(self.total) + 1))
            masses = table.take(counts.astype(np.intp) + table.shape[1] * np.arange(self.categories))
        else:
            masses = _log_mass(total, self.alpha, strength, counts)
        logs = np.minimum(total_of(masses) - self._log_mass_of_total, 0.0)
        return plain(np.where(total_of(counts) == total, logs * (total > 0), -np.inf)[..., 0])

    @cached_property
    def _log_mass_of_total(self) -> FloatArray:
        total, strength = np.asarray(self.total)[..., None], total_of(self.alpha)
        return _log_mass(total, strength, strength, total)

    def pmf(self, counts: ArrayLike) -> Floats:
        """The chance of these counts."""
        return plain(np.exp(self.logpmf(counts)))

    def rvs(self, size: Size = None, rng: Seed = None) -> Integers:
        """Random counts, as integers. `size` is the result's shape without the categories."""
        generator = np.random.default_rng(rng)
        shares = dirichlet_draws(self.alpha, draw_shape(size, self.shape), generator)
        return multinomial_draws(self.total, shares, generator)

    def to_scipy(self) -> "multi_rv_frozen":
        """The same distribution as a frozen `scipy.stats.dirichlet_multinomial`."""
        return scipy_stats().dirichlet_multinomial(self.alpha, np.int64(self.total))
