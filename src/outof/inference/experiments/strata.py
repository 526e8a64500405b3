"""An arm against its control within strata, such as days, with the weights of Mantel and Haenszel.

A stratum of n and m cases has the weight w = n m / (n + m), so one that lacks either arm has none. Everything
is a sum over strata, to which later strata can be added.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers
from outof.inference.experiments.pairs import Pairs
from outof.inference.experiments.units import ratio, spread_of
from outof.inference.grouping import distinct_codes
from outof.kernels.special.arithmetic import sums_by


class Pieces(NamedTuple):
    """The counts of each row, or of each unit within one stratum. `repeats` says how many are just alike."""

    arm: Integers
    stratum: Integers
    count: FloatArray  # type: ignore[assignment]
    size: FloatArray
    repeats: FloatArray
    # Numbered apart for each arm. With None, each piece is a unit of its own.
    unit: Integers | None = None


class StratumSums(NamedTuple):
    """For each arm, sums of w, of w times its rate and its control's, of w^2 / n, and the gap's variance."""

    mh_weight: FloatArray
    mh_arm: FloatArray
    mh_control: FloatArray
    mh_share: FloatArray
    mh_variance: FloatArray

    def as_pairs(self, cases: FloatArray, *, whole: bool) -> Pairs:
        """Counts with the weighted rates, whose z-test is that of Cochran, Mantel and Haenszel."""
        weight, rates = self.mh_weight, ratio(np.array([self.mh_arm, self.mh_control]), self.mh_weight)
        size = ratio(weight**2, np.array([self.mh_share, weight - self.mh_share]))
        pooled = spread_of(ratio((rates * size).sum(axis=0), size.sum(axis=0)), whole)
        # With the same correction for a finite sample as in each stratum, one stratum gives the plain counts.
        size *= ratio(weight * pooled * (ratio(cases, cases - 1) if whole else 1), self.mh_variance, 1)
        return Pairs(np.minimum(rates, 1 if whole else np.inf) * size, size, whole)


def stratum_sums(
    pieces: Pieces, controls: Integers, *, whole: bool, by_units: bool
) -> tuple[StratumSums, FloatArray, FloatArray]:
    """Also, for each arm, the variance of independent cases, and its size in strata that it has alone.

    `controls` gives each arm's control, or -1. The arms of one control lie together.
    """
    arms, span = len(controls), int(pieces.stratum.max(initial=0)) + 1
    sums, is_used = np.zeros((len(StratumSums._fields) + 1, arms)), np.zeros(len(pieces.arm), bool)
    challengers = np.flatnonzero((controls >= 0) & (controls != np.arange(arms)))
    turns = np.arange(len(challengers)) - np.searchsorted(controls[challengers], controls[challengers])
    # Each turn sets one more arm of every experiment against its control.
    for turn in range(turns.max(initial=-1) + 1):
        own, pair_of = challengers[turns == turn], np.full(arms, -1)
        pair_of[own] = pair_of[controls[own]] = own
        rows = np.flatnonzero(pair_of[pieces.arm] >= 0)
        arm, stratum = pieces.arm[rows], pieces.stratum[rows]
        count, size, repeats = pieces.count[rows], pieces.size[rows], pieces.repeats[rows]
        pair = pair_of[arm]
        (cells, cell), is_arm = distinct_codes(pair * span + stratum), arm == pair
        (k, j), (n, m) = (
            [sums_by(cell, values * repeats * side) for side in (is_arm, ~is_arm)] for values in (count, size)
        )
        weight, rate = ratio(n * m, n + m), ratio(k + j, n + m)
        plain = weight * spread_of(rate, whole) * (ratio(n + m, n + m - 1) if whole else 1)
        terms = weight, ratio(weight * k, n), ratio(weight * j, m), ratio(weight**2, n), plain, plain
        found = np.array([sums_by(cells // span, values, arms) for values in terms], float)
        if by_units:
            # A large unit pulls its stratum's rate towards its own, which the root undoes.
            residual = ratio(
                count - size * rate[cell], np.sqrt(np.maximum(1 - ratio(size, (n + m)[cell]), 0))
            )
            influence = (is_arm - ratio(n, n + m)[cell]) * residual
            if pieces.unit is not None:
                influence *= sums_by(pieces.unit[rows], influence)[pieces.unit[rows]]
            else:
                influence *= influence * repeats
            found[-2] = np.maximum(sums_by(pair, influence, arms), found[-1])
        sums += found
        is_used[rows] |= weight[cell] > 0
    is_paired = np.isin(np.arange(arms), [challengers, controls[challengers]])
    alone = sums_by(pieces.arm, pieces.size * pieces.repeats * ~is_used, arms) * is_paired
    return StratumSums(*sums[:-1]), sums[-1], alone
