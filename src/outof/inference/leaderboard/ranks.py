"""Ranks with limits, from the tests of the pairs."""

import numpy as np

from outof.checks import FloatArray, Integers
from outof.inference.leaderboard.pairs import Pairs


def ranks(means: FloatArray) -> Integers:
    """1 for the highest. Means that are equal but for rounding share the better rank."""
    negated = -np.round(means, 12)
    return np.searchsorted(np.sort(negated), negated) + 1


def rank_limits(pairs: Pairs, level: float, fdr: float) -> tuple[Integers, Integers]:
    """A model ranks below all that are shown to beat it, and above all that it is shown to beat.

    One false claim among a model's own comparisons would spoil its limits, so they must pass Holm's
    procedure. They must also have a verdict, so that the ranks never claim more than the pairs do.
    """
    models = len(pairs.p_value)
    # A model's NaN against itself sorts last.
    ordered = np.sort(pairs.p_value, axis=1)[:, :-1]
    passes = np.logical_and.accumulate(ordered * np.arange(models - 1, 0, -1) <= 1 - level, axis=1)
    largest = np.where(passes, ordered, -1).max(axis=1, initial=-1, keepdims=True)
    shown = (pairs.p_value <= largest) & (pairs.q_value <= fdr)
    above, below = ((shown & (sign * pairs.difference > 0)).sum(axis=1) for sign in (-1, 1))
    return 1 + above, models - below
