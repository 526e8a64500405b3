"""`sum_losses`: adding up losses that tend to be large together."""

from collections.abc import Iterable

import numpy as np

from outof.checks import FloatArray, Integers, as_floats
from outof.distributions.beta import Beta
from outof.distributions.loss import Loss
from outof.distributions.loss_sum import LossSum
from outof.errors import InputError
from outof.kernels.special.normal import normal_cdf, normal_quantiles

MOST_LOSSES = 50_000


def sum_losses(losses: Loss | Beta | Iterable[Loss | Beta], *, correlation: float) -> LossSum:
    """The distribution of the sum of some losses, such as those of the buildings that one storm hits.

    Args:
        losses: A `Loss` of arrays, or a list of them. A `Beta` is the damage ratio of a value of 1.
        correlation: From 0, for independent losses, to 1, where all are at the same quantile. It is that
            between any two losses' Gaussian scores: a Gaussian copula with one factor.

    Returns:
        A distribution with `cdf`, `sf`, `ppf`, `isf`, `interval`, `tail_mean`, `mean_after`, `mean`, `std`
        and `rvs`.
    """
    rho = as_floats("correlation", correlation)
    if type(rho) is not float or not 0 <= rho <= 1:
        raise InputError(
            f"correlation is {correlation!r}. Give one number from 0, for independent losses, to 1, for "
            "losses that move as one."
        )
    distinct, copies = np.unique(_parameters(losses), axis=1, return_counts=True)
    loss = Loss._of(*distinct)
    means, varies = copies * loss.mean(), loss.var() > 0
    mean, sure = float(means.sum()), float(means[~varies].sum())
    if not varies.any():
        return LossSum(np.array([mean, mean]), np.array([1.0, 0.0]), mean, mean)
    x, above = _line(loss[varies], copies[varies], rho if copies[varies].sum() > 1 else 0.0)
    return LossSum(sure + x, above, mean, float((copies * loss.support()[1]).sum()))


def _parameters(losses: Loss | Beta | Iterable[Loss | Beta]) -> FloatArray:
    """A column of `Loss`'s fields for each loss."""
    is_one = isinstance(losses, Loss | Beta) or not isinstance(losses, Iterable)
    columns = [np.empty((len(Loss.__match_args__), 0))]
    for item in [losses] if is_one else losses:
        if not isinstance(item, Loss | Beta):
            raise InputError(
                f"losses holds a {type(item).__name__}. Give an outof.Loss(mean, std, value), whose "
                "arguments may be arrays, or a list of them."
            )
        loss = Loss.from_beta(item) if isinstance(item, Beta) else item
        columns.append(np.array([np.ravel(field) for field in loss._values()]))
    parameters = np.concatenate(columns, axis=1)
    if parameters.shape[1] > MOST_LOSSES:
        raise InputError(
            f"There are {parameters.shape[1]:,} losses, and at most {MOST_LOSSES:,} can be added up. Merge "
            "neighbouring buildings into one loss first."
        )
    return parameters


def _line(loss: Loss, copies: Integers, correlation: float) -> tuple[FloatArray, FloatArray]:
    """Sums from the least to the largest, and the chance above each."""
    from outof.inference.losses.copula_factor import tail_of_sum
    from outof.inference.losses.discretisation import Terms

    terms = Terms(loss, copies, correlation)
    if correlation == 1:
        widths, scores = terms.in_step()
        tail = normal_cdf(scores)
    else:
        tail = tail_of_sum(terms)
        widths = np.ones(len(tail))
    # Each chance is the mean over its cell, or on an exact grid holds all across it.
    ends = np.append(0.0, np.cumsum(widths)) * terms.step
    if terms.is_exact:
        x, tail = np.repeat(ends, 2)[1:-1], np.repeat(tail, 2)
    else:
        # Skewed losses crowd against 0, so the line must fall there at once to keep the first cell's mean.
        x = np.append(ends[1] / 1000, (ends[1:] + ends[:-1]) / 2)
        tail = np.append(tail[0] + (tail[0] - tail[min(1, len(tail) - 1)]) / 2, tail)
    support = loss.support()
    least, largest = ((copies * end).sum() for end in support)
    at_least = _chance_of_all(loss.cdf(support[0]), copies, correlation)
    at_top = np.where(loss.is_spread | (loss.p_total > 0), loss.p_total, loss.p_partial)
    at_largest = _chance_of_all(at_top, copies, correlation)
    inside = (x > least) & (x < largest)
    top = min(largest, ends[-1])
    x = np.concatenate([[least, least], x[inside], [top, top]])
    tail = np.concatenate(
        [[1, 1 - at_least], np.clip(tail[inside], at_largest, 1 - at_least), [at_largest, 0]]
    )
    return x, np.minimum.accumulate(tail)


def _chance_of_all(chances: FloatArray, copies: Integers, correlation: float) -> float:
    """The chance that every loss is at one end of its range, given the chance of each."""
    if correlation == 1 or not chances.all():
        return float(chances.min())
    if correlation == 0:
        return float(np.prod(chances**copies))
    chances, position = np.unique(chances, return_inverse=True)
    scores, copies = -normal_quantiles(chances), np.bincount(position, copies)
    shared, own = correlation**0.5, (1 - correlation) ** 0.5
    # The product climbs from 0 to 1 around the least likely loss's threshold, which gets nodes of its own.
    climb = np.clip((own * np.linspace(-9, 9, 73) - scores[0]) / shared, -9, 9)
    edges = np.union1d(np.linspace(-9, 9, 37), climb)
    nodes, weights = np.polynomial.legendre.leggauss(6)
    half = np.diff(edges)[:, None] / 2
    factors, weights = (edges[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()
    products = np.array(
        [np.prod(normal_cdf((scores + shared * factor) / own) ** copies) for factor in factors]
    )
    return float(weights @ (products * np.exp(-(factors**2) / 2)) / (2 * np.pi) ** 0.5)
