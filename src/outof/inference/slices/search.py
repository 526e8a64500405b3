"""The search for slices: count them, test them as one family, mark the echoes and put them in order."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outof.checks import FloatArray, Integers, Mask
from outof.inference.slices.clusters import ClusteredCells
from outof.inference.slices.crossings import CellCounter, Crossings
from outof.inference.slices.echoes import UNEXPLAINED, explain
from outof.inference.slices.metrics import STATES, Metric
from outof.inference.slices.significance import against_model, against_rest
from outof.inference.testing.fdr import q_values


class Found(NamedTuple):
    """The cells that hold rows, for each class: findings, echoes, the others, and last the whole table."""

    class_of: Integers
    cell: Integers
    columns: dict[str, NDArray[np.number]]
    q_value: FloatArray
    # 1 where flagged as worse, -1 as better, and otherwise 0.
    sign: Integers
    # The cell that explains this one, or `UNEXPLAINED`.
    cause: Integers
    missing: Integers


def search(
    crossings: Crossings,
    codes: Sequence[Integers],
    states_of: Callable[[int], Sequence[Integers]],
    classes: int,
    missing: Mask,
    *,
    metric: Metric,
    level: float,
    fdr: float,
    clusters: Integers | None = None,
) -> Found:
    """`states_of(class)` gives the rows' states under one model or two. `missing` rows are only counted."""

    def kinds_of(at: int) -> tuple[Integers, int]:
        first, *second = states_of(at)
        kinds, last = (first + STATES * second[0], STATES**2) if second else (first, STATES)
        return (np.where(missing, np.uint8(last), kinds) if missing.any() else kinds), last

    counter, tallies, tests = CellCounter(crossings, codes), [], []
    by_cluster = None if clusters is None else ClusteredCells(crossings, codes, clusters)
    for at in range(classes):
        kinds, last = kinds_of(at)
        tallies.append(counter.by_kind(kinds, last + 1))
        # The same for every class.
        cells = np.flatnonzero(tallies[0].any(axis=0) | (np.arange(crossings.size) == 0))
        effects = None if by_cluster is None else partial(by_cluster.effects, kinds, cells, level)
        against = against_model if last > STATES else against_rest
        tests.append(against(tallies[at][:last, cells], metric, level, effects))

    p_value, strength = np.array([test.p_value for test in tests]), np.array([t.strength for t in tests])
    effect = np.array([test.effect for test in tests])
    q_value = np.full(p_value.shape, np.nan)
    is_whole = np.broadcast_to(cells == 0, p_value.shape)
    # Which model is better overall is a question of its own, asked before any search.
    searched = ~np.isnan(p_value) & ~is_whole
    for family in (searched, ~np.isnan(p_value) & is_whole):
        q_value[family] = q_values(p_value[family])
    sign = np.where(q_value <= fdr, np.sign(strength), 0).astype(int)
    weakness = _sort_key(strength, effect, sign)

    cause = np.full(p_value.shape, UNEXPLAINED)
    for at, test in enumerate(tests):
        flagged = np.flatnonzero((sign[at] != 0) & searched[at])
        if len(flagged):
            places = np.append(0, flagged[np.argsort(weakness[at, flagged], kind="stable")])
            has_score = np.append(~np.isnan(test.scores), False)
            powers = test.scores[has_score[:-1]] ** np.arange(3)[:, None]
            sums = powers @ tallies[at][has_score][:, cells[places]]
            counted, cutoff = _among(kinds_of(at)[0], has_score), fdr / searched.sum()
            cause[at, places[1:]] = explain(
                counter, counted, cells[places], sums, sign[at, places], cutoff, test.effect[places]
            )

    if (cause != UNEXPLAINED).any():
        q_value = _without_echoes(
            p_value, q_value, searched, np.searchsorted(cells, cause), cause != UNEXPLAINED
        )
        sign = np.where(q_value <= fdr, sign, 0)
        cause[sign == 0] = UNEXPLAINED
        weakness = _sort_key(strength, effect, sign)

    tier = np.select([is_whole, ~searched, sign == 0, cause != UNEXPLAINED], [4, 3, 2, 1], 0)
    order = np.lexsort((np.where(is_whole, 0, weakness).ravel(), tier.ravel()))
    class_of, place = np.divmod(order, len(cells))
    return Found(
        class_of,
        cells[place],
        {name: np.concatenate([test.columns[name] for test in tests])[order] for name in tests[0].columns},
        q_value.ravel()[order],
        sign.ravel()[order],
        cause.ravel()[order],
        tallies[0][-1, cells[place]].astype(np.int64),
    )


def _sort_key(strength: FloatArray, effect: FloatArray, sign: Integers) -> FloatArray:
    """Rounded, so that slices of the same rows tie and the simplest of them leads.

    Findings go by their rows alone. By clusters, any part that has all of its users would be as strong.
    """
    return -np.round(np.where(sign != 0, np.abs(strength), strength / effect), 8)


def _without_echoes(
    p_value: FloatArray, q_value: FloatArray, searched: Mask, place_of_cause: Integers, is_echo: Mask
) -> FloatArray:
    """Q-values with the echoes counted as tests but not as discoveries. No echo is surer than its cause.

    Otherwise one fault's hundred echoes would make room for several false findings.
    """
    alone = q_value.copy()
    alone[searched] = q_values(np.where(is_echo, 1.0, p_value)[searched])
    return np.where(is_echo, np.maximum(q_value, np.take_along_axis(alone, place_of_cause, axis=1)), alone)


def _among(kinds: Integers, chosen: Mask) -> Mask:
    """`chosen[kinds]`, several times faster for so few kinds."""
    return np.logical_or.reduce([kinds == kind for kind in np.flatnonzero(chosen).tolist()])
