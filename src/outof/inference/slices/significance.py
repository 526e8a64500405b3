"""Testing each slice's metric: against the other rows, or against another model on the same rows.

Counts have the kinds of row along the first axis and the slices along the second, the whole table first.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from outof.checks import FloatArray, Integers
from outof.distributions.beta import Beta
from outof.inference.slices.metrics import BAD, GOOD, OUTSIDE, STATES, Metric, share
from outof.inference.testing.exact_tests import binomial_test, fisher_test


class Findings(NamedTuple):
    """What a test says of each slice."""

    columns: dict[str, FloatArray | Integers]
    # NaN where nothing can be tested.
    p_value: FloatArray
    # The log likelihood ratio, negative where the slice does better. Unlike a p-value, it cannot underflow.
    strength: FloatArray
    # How far one row of each kind counts against the model, or NaN for a kind that does not count.
    scores: FloatArray
    # How many rows say as much as one independent row would.
    effect: FloatArray


# `ClusteredCells.effects` for these slices, given the scores and whether they are set against the rest.
Effects: TypeAlias = Callable[[FloatArray, bool], tuple[FloatArray, FloatArray]]


def against_rest(
    counts: FloatArray, metric: Metric, level: float, effects: Effects | None = None
) -> Findings:
    """Fisher's test of each slice that is worse than the other rows. The others have a p-value of 1."""
    good, bad = counts[GOOD], counts[BAD]
    other_good, other_bad = good[0] - good, bad[0] - bad
    rows, others = good + bad, other_good + other_bad
    worse = bad * others > other_bad * rows
    p_value = np.where((rows > 0) & (others > 0), 1.0, np.nan)
    rate, scores = float(share(bad[0], rows[0], 0)), np.full(STATES, np.nan)
    scores[[GOOD, BAD]] = -rate, 1 - rate
    effect, own_effect = effects(scores, True) if effects else np.ones((2, len(rows)))
    p_value[worse] = fisher_test(
        *(each[worse] / effect[worse] for each in (bad, rows, other_bad, others))
    ).p_value

    strength = _log_likelihood_ratio(good, bad, rate) + _log_likelihood_ratio(other_good, other_bad, rate)
    columns = _estimates(good, bad, metric, level, own_effect)
    columns |= {"rest": metric.value(other_good, other_bad), "excess": bad - rows * share(other_bad, others)}
    return Findings(columns, p_value, np.where(worse, strength, -strength), scores, effect)


def against_model(
    counts: FloatArray, metric: Metric, level: float, effects: Effects | None = None
) -> Findings:
    """The sign test of each slice's wins and losses. A row's kind is its state plus 3 times the other's.

    Precision and F1 rest on different rows for each model. There the rows' influences on the difference are
    summed into effective wins and losses, which have its mean and variance. For the other metrics that gives
    just the rows on which one model alone is right, and the test is exact.
    """
    pairs = counts.reshape(STATES, STATES, -1)
    ours, theirs = pairs.sum(axis=0), pairs.sum(axis=1)
    influence = _influences(ours, theirs)
    gained, lost = ((counts * np.maximum(sign * influence, 0)).sum(axis=0) for sign in (-1, 1))
    unit = share((counts * influence**2).sum(axis=0), gained + lost, 1)
    wins, losses = (np.round(amount / unit, 6) for amount in (gained, lost))

    rows, other_rows = ours[GOOD] + ours[BAD], theirs[GOOD] + theirs[BAD]
    tested = (rows > 0) & (other_rows > 0)
    scores = share(influence[:, 0], np.where(influence[:, 0] == 0, 0, 2 * unit[0]))
    effect, own_effect = effects(scores, False) if effects else np.ones((2, len(rows)))
    won, lost = wins / effect, losses / effect
    columns = _estimates(ours[GOOD], ours[BAD], metric, level, own_effect) | {
        "versus": metric.value(theirs[GOOD], theirs[BAD]),
        "excess": ours[BAD] - share(theirs[BAD] * rows, other_rows),
        "wins": wins,
        "losses": losses,
        "p_better": np.where(tested, Beta(won + 1, lost + 1).sf(0.5), np.nan),
    }
    p_value = np.where(tested, binomial_test(lost, won + lost, 0.5).p_value, np.nan)
    return Findings(
        columns, p_value, np.sign(losses - wins) * _log_likelihood_ratio(wins, losses, 0.5), scores, effect
    )


def _estimates(
    good: FloatArray, bad: FloatArray, metric: Metric, level: float, effect: FloatArray
) -> dict[str, FloatArray | Integers]:
    count, total = metric.fraction(good, bad)
    lower, upper = metric.limits(good / effect, bad / effect, level)
    whole = {"count": count.astype(np.int64), "total": total.astype(np.int64)}
    return whole | {"observed": share(count, total), "lower": lower, "upper": upper}


def _influences(ours: FloatArray, theirs: FloatArray) -> FloatArray:
    """What one row of each kind adds to our share of bad rows less theirs, about the share of both."""
    sizes = [states[GOOD] + states[BAD] for states in (ours, theirs)]
    residuals = np.empty(ours.shape)
    pooled = share(ours[BAD] + theirs[BAD], sizes[0] + sizes[1], 0)
    residuals[OUTSIDE], residuals[GOOD], residuals[BAD] = 0, -pooled, 1 - pooled
    # Multiplied through by both sizes, so that it is 0 where either model has no rows.
    return ((residuals * sizes[1])[None] - (residuals * sizes[0])[:, None]).reshape(STATES**2, -1)


def _log_likelihood_ratio(good: FloatArray, bad: FloatArray, rate: float) -> FloatArray:
    """The log likelihood of the counts at their own share of bad rows, over that at `rate`."""
    of_good, of_bad = (
        seen * np.log(share(seen, np.where(seen > 0, (good + bad) * chance, 0), 1))
        for seen, chance in ((good, 1 - rate), (bad, rate))
    )
    return of_good + of_bad
