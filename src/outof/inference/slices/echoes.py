"""Telling the slices that are findings from those that only share rows with a stronger one.

Each row has a score, which counts against the model, and a slice's excess is the sum of its rows' scores.
The flagged slices are taken from the strongest down. One is an echo if a finding so far, or all of them
together by least squares, predict a fair part of its excess, and what is left of that could be luck. For one
finding this is the test of Mantel and Haenszel, with its rows and the others as the strata.
"""

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.inference.slices.crossings import CellCounter
from outof.inference.slices.metrics import share
from outof.kernels.special.normal import normal_quantile

# Each finding costs a pass over its rows, and a reader has no use for more.
MOST_FINDINGS = 25
UNEXPLAINED = -1
# Without a least share, a slice that was barely flagged would be the echo of any that it touches.
_LEAST_SHARE = 0.25
_SLICES_AT_ONCE = 256


def explain(
    counter: CellCounter,
    counted: Mask,
    cells: Integers,
    sums: FloatArray,
    signs: Integers,
    cutoff: float,
    effect: FloatArray,
) -> Integers:
    """For each of `cells` after the first, which is the whole table, its cause or `UNEXPLAINED`.

    `counted` marks the rows with a score, and `sums` holds each cell's sums of the scores' powers 0, 1 and 2.
    A sign is 1 for worse and -1 for better; the whole table, if it has one, explains slices too. A remainder
    is more than luck if its p-value is at most `cutoff`, at each cell's design `effect`.
    """
    findings, overlaps = [0], [sums[0]]
    causes, start = np.full(len(cells), UNEXPLAINED), 1
    least_deviance = float(normal_quantile(float(cutoff) / 2)) ** 2
    while start < len(cells):
        batch = np.arange(start, min(start + _SLICES_AT_ONCE, len(cells)))
        shared, among = (np.array([row[places] for row in overlaps]) for places in (batch, findings))
        alike = signs[findings][:, None] == signs[batch]
        cause = _causes(
            sums[:, findings], sums[:, batch], shared, among, alike, least_deviance * effect[batch]
        )
        causes[batch] = np.where(cause == UNEXPLAINED, UNEXPLAINED, cells[findings][cause])
        new, start = batch[cause == UNEXPLAINED], start + len(batch)
        if len(new) and len(findings) <= MOST_FINDINGS:
            findings.append(int(new[0]))
            rows = np.flatnonzero(counter.crossings.holds(cells[new[0]], counter.codes) & counted)
            overlaps.append(counter.among(rows)[cells])
            start = findings[-1] + 1
    return causes[1:]


def _causes(
    findings: FloatArray,
    slices: FloatArray,
    shared: FloatArray,
    among: FloatArray,
    alike: Mask,
    least_deviance: FloatArray,
) -> Integers:
    """Each slice's cause among the findings. They lie along the first axis, and the whole table is the first.

    `shared` counts the rows that each has of each slice, and `among` those that it has of each other.
    """
    rows, excess, _ = slices
    mean, variance, pairs = _stratum(findings[:, :, None], shared)
    other_mean, other_variance, other_pairs = _stratum(
        (findings[:, :1] - findings)[:, :, None], rows - shared
    )
    alone = shared * mean + (rows - shared) * other_mean
    variance_alone = pairs * variance + other_pairs * other_variance

    weights = np.linalg.pinv(among, hermitian=True) @ shared
    together = findings[1] @ weights
    # Exact for findings that share no rows: the background's variance, and what each finding adds to that.
    background = np.append(other_variance[1:], variance[0]).min()
    added = (pairs * np.maximum(variance - background, 0))[1:].sum(axis=0)
    variance_together = (rows - (weights * shared).sum(axis=0)) * background + added

    def suffices(predicted: FloatArray, variance: FloatArray) -> Mask:
        part = share(predicted * np.sign(excess), np.abs(excess), 0)
        # A Poisson deviance at that variance, since a normal tail is too thin where mistakes are rare.
        left, variance = np.maximum(np.abs(excess) * (1 - part) - 0.5, 0), np.maximum(variance, 1e-3)
        deviance = 2 * ((variance + left) * np.log1p(left / variance) - left)
        return (part >= _LEAST_SHARE) & (deviance < least_deviance)

    eligible = alike & (shared > 0) & (alone * excess > 0)
    sufficient = eligible & suffices(alone, variance_alone)
    causes = np.where(sufficient.any(axis=0), sufficient, eligible & suffices(together, variance_together))
    claims = np.where(causes, np.abs(alone), 0)
    # A finding that has nothing to do with a slice predicts as much as the whole table does, give or take.
    claims[0] *= 2
    return np.where(causes.any(axis=0), claims.argmax(axis=0), UNEXPLAINED)


def _stratum(sums: FloatArray, drawn: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The scores' mean and variance, and the factor that gives the variance of a sum of `drawn` of them."""
    size, score, square = sums
    mean = share(score, size, 0)
    return mean, share(square, size, 0) - mean**2, share(drawn * (size - drawn), size - 1, 0)
