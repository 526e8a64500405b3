"""Loss curves and sums of losses as they are found without outof, and seeded tables to find them for.

The tests take their expected values from these too.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, special


class Events(NamedTuple):
    frequency: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    value: np.ndarray


def event_table(
    count: int, seed: int, *, a_year: float = 5, spread: tuple[float, float] = (0.5, 2)
) -> Events:
    """Log-normal values, damage ratios and frequencies. `spread` bounds a deviation over its mean."""
    rng = np.random.default_rng(seed)
    value, ratio = rng.lognormal(18, 1, count), np.minimum(rng.lognormal(-5, 1.5, count), 0.5)
    std = np.minimum(ratio * rng.uniform(*spread, count), 0.8 * np.sqrt(ratio * (1 - ratio)))
    frequency = rng.lognormal(0, 1, count)
    return Events(frequency * a_year / frequency.sum(), ratio * value, std * value, value)


def buildings(count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The means, deviations and values of one event's losses."""
    rng = np.random.default_rng(seed)
    value, ratio = rng.lognormal(12, 1, count), rng.uniform(0.02, 0.3, count)
    return ratio * value, rng.uniform(0.2, 0.6, count) * np.sqrt(ratio * (1 - ratio)) * value, value


def shapes(mean, std, value):
    ratio, strength = mean / value, mean * (value - mean) / std**2 - 1
    return ratio * strength, (1 - ratio) * strength


def layer_mean(alpha, beta, value, deductible, limit):
    """The textbook's difference of two limited means."""

    def limited(loss):
        x = np.minimum(loss / value, 1)
        below = alpha / (alpha + beta) * special.betainc(alpha + 1, beta, x)
        return value * (below + x * (1 - special.betainc(alpha, beta, x)))

    return limited(deductible + limit) - limited(deductible)


def simulated_years(events: Events, years: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each year's largest loss and its sum. Drawing how often each event comes spares a search per draw."""
    rng, batch = np.random.default_rng(seed), 100_000
    is_spread = events.std.any()
    alpha, beta = shapes(*events[1:]) if is_spread else (None, None)
    largest, total = np.zeros((2, years))
    for start in range(0, years, batch):
        size = min(batch, years - start)
        times = rng.poisson(events.frequency * size)
        loss = np.repeat(events.value if is_spread else events.mean, times)
        if is_spread:
            loss *= rng.beta(np.repeat(alpha, times), np.repeat(beta, times))
        year = rng.integers(size, size=len(loss))
        total[start : start + size] = np.bincount(year, loss, size)
        np.maximum.at(largest[start : start + size], year, loss)
    return largest, total


def simulated_curves(events: Events, periods: np.ndarray, years: int, seed: int) -> list[np.ndarray]:
    return [np.quantile(sample, 1 - 1 / periods) for sample in simulated_years(events, years, seed)]


def grid_curves(events: Events, periods: np.ndarray, top: float, cells: int) -> list[np.ndarray]:
    """oep, aep and aep_tvar by the textbook's FFT, with each loss rounded to a grid that the caller chose."""
    step = top / cells
    edges = step * (np.arange(cells) + 0.5)
    is_spread = events.std > 0
    places = np.minimum(events.mean[~is_spread] / step + 0.5, cells).astype(int)
    above = np.cumsum(np.bincount(places, events.frequency[~is_spread], cells + 1)[::-1], dtype=float)[-2::-1]
    for frequency, mean, std, value in zip(*(column[is_spread] for column in events), strict=True):
        inside = np.searchsorted(edges, value)
        above[:inside] += frequency * (1 - special.betainc(*shapes(mean, std, value), edges[:inside] / value))
    mean_past_top = (events.frequency * np.maximum(events.mean - top, 0))[~is_spread].sum()
    frequency, mean, std, value = (column[is_spread] for column in events)
    mean_past_top += frequency @ layer_mean(*shapes(mean, std, value), value, top, np.inf)
    a_year, tilt = events.frequency.sum(), np.exp(-10 / cells * np.arange(cells))
    spectrum = fft.rfft(-np.diff(above, prepend=a_year) * tilt, 2 * cells)
    below = np.cumsum(fft.irfft(np.exp(spectrum - a_year))[:cells] / tilt)
    oep, aep = (np.interp(1 - 1 / periods, cdf, edges, left=0) for cdf in (np.exp(-above), below))
    limited = np.interp(aep, edges + step / 2, step * np.cumsum(1 - below), left=0)
    return [oep, aep, aep + (step * above.sum() + mean_past_top - limited) * periods]


def simulated_sums(mean, std, value, correlation: float, draws: int, seed: int) -> np.ndarray:
    """With a correlation, each loss is read from a table of its quantiles, since inverting is far slower."""
    rng, total = np.random.default_rng(seed), np.zeros(draws)
    common, scores = correlation**0.5 * rng.standard_normal(draws), np.linspace(-6, 6, 241)
    for alpha, beta, worth in zip(*shapes(mean, std, value), value, strict=True):
        if correlation == 0:
            total += worth * rng.beta(alpha, beta, draws)
            continue
        table = worth * special.betaincinv(alpha, beta, special.ndtr(scores))
        place = np.clip(20 * (common + (1 - correlation) ** 0.5 * rng.standard_normal(draws) + 6), 0, 239.999)
        below = place.astype(int)
        total += table[below] + (place - below) * np.diff(table)[below]
    return total
