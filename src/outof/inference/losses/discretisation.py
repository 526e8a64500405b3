"""Losses on one grid, and their sum when the factor that they share is known.

Each loss is cut into thin slices, at the grid's points and at its own quantiles. A slice is lost whole with
the mean of the true chances across it, which keeps the loss's mean exactly. Under the copula, it is lost
when the loss's Gaussian score passes a threshold. Given the factor, each slice then has a chance in closed
form, and the slices of one cell add up to the chance of passing that cell.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers
from outof.distributions.lattice import common_step, runs
from outof.distributions.loss import Loss
from outof.inference.losses.convolution import convolve
from outof.kernels.special.arithmetic import where
from outof.kernels.special.normal import normal_cdf, normal_quantiles

# A loss is followed as far as this chance, and what lies beyond is folded into its last cell.
_FAR = 1e-13
_FEWEST_CELLS, _MOST_CELLS, _CELLS_EACH = 2**14, 2**21, 16
# Quantiles are cut at evenly spaced scores. Losses share `_CUTS` by their deviations, within these bounds.
_REACH, _CUTS, _FEWEST_CUTS, _MOST_CUTS = 6.0, 2**13, 96, 4096
# The share of the sum's variance that the grid may add.
_BLUR = 1e-3
_GOLDEN = (5**0.5 - 1) / 2


class ConditionalSum(NamedTuple):
    """The sum for one value of the factor: its masses on the grid's points, from the point `start` up."""

    start: int
    masses: FloatArray


class Terms:
    """Distinct losses, each of which varies and stands for `copies` of itself."""

    def __init__(self, loss: Loss, copies: Integers, correlation: float) -> None:
        self.loss, self.copies = loss, copies
        self.shared, self.own = correlation**0.5, (1 - correlation) ** 0.5
        far = loss.isf(_FAR)
        tops = where(far > 0, far, loss.support()[1])
        self.step, self.is_exact = self._choose_step(tops, correlation)
        self.cells = np.maximum(np.ceil(tops / self.step - 1e-9), 1).astype(np.int64)
        # Losses of like length share a table, whose rows have a power of two cells.
        widths = 2 ** np.ceil(np.log2(self.cells)).astype(np.int64)
        order = np.argsort(widths, kind="stable")
        firsts = np.empty_like(widths)
        firsts[order] = np.cumsum(widths[order]) - widths[order]
        self._tables = [
            (int(firsts[widths == width].min()), int(width), copies[widths == width])
            for width in np.unique(widths)
        ]
        self._size = int(widths.sum())
        term, cell, self._weight, self._score = self._slices(correlation)
        self._place, self._copies = firsts[term] + cell, copies[term]

    def _choose_step(self, tops: FloatArray, correlation: float) -> tuple[float, bool]:
        """The grid's step, and whether every possible sum is on the grid."""
        loss, copies = self.loss, self.copies
        count, span, std = copies.sum(), (copies * tops).sum(), loss.std()
        # Skewed losses correlate less than their scores do, so this errs on the low side.
        variance = (copies * std**2).sum() + correlation**2 / 2 * (copies * std).sum() ** 2
        # Many Betas add up to a smooth curve, which needs fewer points than one with corners or steps.
        coarser = 4 if loss._only and (copies * std).sum() ** 2 > 12 * (copies * std**2).sum() else 1
        # Sharing a loss between two points adds a sixth of a step squared to its variance.
        step = min(
            span / max(_FEWEST_CELLS / coarser, _CELLS_EACH * count),
            (6 * _BLUR * variance / count) ** 0.5,
            (copies * loss.mean()).sum() / 2000 * coarser,
        )
        step = max(step, span / (_MOST_CELLS if correlation in (0, 1) else max(2**17, 64 * count)))
        is_fixed = ~loss.is_spread & (loss.p_partial > 0)
        sure = np.append(np.extract(loss.p_total, loss.value), np.extract(is_fixed, loss.value * loss.ratio))
        unit = common_step(sure)
        if unit and not loss.is_spread.any() and span / unit <= max(_MOST_CELLS / 8, span / step):
            return unit, True
        # With total losses on the grid, their sums stay sharp.
        return float(unit / np.ceil(unit / step) if unit >= step else step), False

    def _slices(self, correlation: float) -> tuple[Integers, Integers, FloatArray, FloatArray]:
        """Each slice's loss and cell, its width in steps, and the score that its chance amounts to."""
        loss, step = self.loss, self.step
        term, points = runs(self.cells + 1)
        edge = points.astype(float)
        if correlation > 0 and not self.is_exact:
            weight = self.copies * loss.std()
            cuts = np.clip(_CUTS * weight / weight.sum(), _FEWEST_CUTS, _MOST_CUTS).astype(np.int64)
            owner, place = runs(cuts)
            # Staggered, so that the thresholds of losses with one shape do not fall together.
            scores = _REACH * (2 * (place + owner * _GOLDEN % 1) / cuts[owner] - 1)
            steps = (
                np.concatenate([loss[owner].isf(normal_cdf(scores)), loss.value, loss.value * loss.ratio])
                / step
            )
            owner = np.concatenate([owner, *[np.arange(len(loss))] * 2])
            # Slices thinner than this would have a chance that is mostly rounding.
            steps = np.round(steps * 2.0**20) / 2.0**20
            inside = steps < self.cells[owner]
            term, edge = np.append(term, owner[inside]), np.append(edge, steps[inside])
            order = np.lexsort((edge, term))
            term, edge = term[order], edge[order]
        excess = np.empty(len(term))
        for start in range(0, len(term), 2**17):
            part = slice(start, start + 2**17)
            excess[part] = loss[term[part]]._excess(edge[part] * step) / step
        excess[edge == self.cells[term]] = 0
        first = np.flatnonzero((np.diff(term) == 0) & (np.diff(edge) > 0))
        width = edge[first + 1] - edge[first]
        chance = np.clip((excess[first] - excess[first + 1]) / width, 0, 1)
        return term[first], edge[first].astype(np.int64), width, -normal_quantiles(chance)

    def given(self, factor: float) -> ConditionalSum:
        chances = normal_cdf((self._score + self.shared * factor) / self.own)
        passing = np.bincount(self._place, self._weight * chances, self._size)
        tables = []
        for first, width, copies in self._tables:
            above = passing[first : first + width * len(copies)].reshape(-1, width)
            masses = np.ones((len(copies), width + 1))
            masses[:, 1:] = above
            masses[:, :-1] -= above
            tables.append(masses.repeat(copies, axis=0))
        return ConditionalSum(*convolve(tables))

    def in_step(self) -> tuple[FloatArray, FloatArray]:
        """Where all scores are equal: the slices in the order that they are lost, as widths and scores."""
        order = np.argsort(-self._score)
        return (self._weight * self._copies)[order], self._score[order]

    def means(self, factors: FloatArray) -> FloatArray:
        """The sum's mean in steps for each value of the factor, with the scores rounded to a fine grid."""
        place = (np.clip(self._score, -10, 9.999) + 10) * 200
        below, amount = place.astype(np.int64), self._weight * self._copies
        upper = amount * (place - below)
        amounts = np.bincount(below, amount - upper, 4001) + np.bincount(below + 1, upper, 4001)
        # Shifts on the same grid make every mean a sliding sum over one table of chances.
        means = np.correlate(normal_cdf(np.linspace(-18, 18, 7201) / self.own), amounts)
        return np.interp(self.shared * factors, np.linspace(-8, 8, 3201), means)
