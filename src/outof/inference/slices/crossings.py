"""Counting the rows of each kind in every crossing of some features."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import combinations

import numpy as np

from outof.checks import FloatArray, Integers, Mask

# A table of this many cells stays in cache, and so do the rows that are added to it at once.
_CELLS, _ROWS = 1 << 14, 1 << 16


def count_cells(spans: Sequence[int], depth: int) -> int:
    """How many cells the crossings of 1 to `depth` features have, found without listing them."""
    by_depth = [1] + [0] * min(depth, len(spans))
    for span in spans:
        for size in range(len(by_depth) - 1, 0, -1):
            by_depth[size] += by_depth[size - 1] * span
    return sum(by_depth) - 1


class Crossings:
    """The cells of every set of up to `depth` features, in one sequence. Cell 0 is the whole table.

    Feature f has the codes from 0 to below `spans[f]`.
    """

    def __init__(self, spans: Sequence[int], depth: int) -> None:
        self.spans, self.depth = spans, min(depth, len(spans))
        self.sets = [
            chosen for size in range(self.depth + 1) for chosen in combinations(range(len(spans)), size)
        ]
        self.starts = np.cumsum([0, *(math.prod(self.shape(chosen)) for chosen in self.sets)])
        self.size = int(self.starts[-1])

    def shape(self, features: Sequence[int]) -> tuple[int, ...]:
        return tuple(self.spans[feature] for feature in features)

    def holds(self, cell: int, codes: Sequence[Integers]) -> Mask:
        """Which rows are in a cell other than the whole table."""
        at = int(np.searchsorted(self.starts, cell, side="right")) - 1
        values = np.unravel_index(cell - self.starts[at], self.shape(self.sets[at]))
        conditions = (codes[f] == int(value) for f, value in zip(self.sets[at], values, strict=True))
        return reduce(np.logical_and, conditions)


class CellCounter:
    """Counts rows in the cells of some crossings.

    A pass over the rows costs the same however many features it crosses. So features are packed into blocks,
    the blocks are crossed, and the sets within them are summed from that small table.
    """

    def __init__(self, crossings: Crossings, codes: Sequence[Integers]) -> None:
        self.crossings, self.codes = crossings, codes
        room = min(_CELLS, len(codes[0]) / 16) if codes else 0
        self._blocks = blocks = _blocks(crossings.spans, crossings.depth, room)
        self._packed = [_packed([codes[at] for at in block], crossings.shape(block)) for block in blocks]
        block_of = {feature: at for at, block in enumerate(blocks) for feature in block}
        self._sets_within = defaultdict(list)
        for at, chosen in enumerate(crossings.sets):
            needed = dict.fromkeys([*(block_of[feature] for feature in chosen), *range(len(blocks))])
            self._sets_within[tuple(sorted(list(needed)[: crossings.depth]))].append(at)

    def by_kind(self, kind_of_row: Integers, kinds: int) -> FloatArray:
        """The rows of each kind in each cell, with the kinds along the first axis."""
        return self._tally(self._packed, [kind_of_row], kinds)

    def among(self, rows: Integers) -> FloatArray:
        """How many of the rows at these positions each cell holds. There must be a feature."""
        return self._tally([block.take(rows) for block in self._packed], [], 1)[0]

    def _tally(self, packed: Sequence[Integers], kind_of_row: Sequence[Integers], kinds: int) -> FloatArray:
        shape, starts = self.crossings.shape, self.crossings.starts
        counts = np.empty((kinds, self.crossings.size))
        for crossed, members in self._sets_within.items():
            features = [feature for at in crossed for feature in self._blocks[at]]
            spans = [kinds] * len(kind_of_row) + [math.prod(shape(self._blocks[at])) for at in crossed]
            table = _joint([*kind_of_row, *(packed[at] for at in crossed)], spans)
            table = table.reshape(kinds, *shape(features))
            for at in members:
                kept = [0, *(1 + features.index(feature) for feature in self.crossings.sets[at])]
                counts[:, starts[at] : starts[at + 1]] = _margin(table, kept).reshape(kinds, -1)
        return counts


def _blocks(spans: Sequence[int], depth: int, room: float) -> list[list[int]]:
    """Runs of features, so short that `depth` of them crossed have about `room` cells at most."""
    widest = room ** (1 / max(depth, 1))
    if depth > 1:
        widest = min(widest, (room / max(spans)) ** (1 / (depth - 1)))
    blocks: list[list[int]] = []
    for feature, span in enumerate(spans):
        if blocks and math.prod(spans[at] for at in blocks[-1]) * span <= widest:
            blocks[-1].append(feature)
        else:
            blocks.append([feature])
    return blocks


def _packed(codes: Sequence[Integers], spans: Sequence[int]) -> Integers:
    """One code for several, in the narrowest type that holds it."""
    packed = codes[0].astype(np.min_scalar_type(math.prod(spans)))
    for values, span in zip(codes[1:], spans[1:], strict=True):
        packed *= span
        np.add(packed, values, out=packed, casting="unsafe")
    return packed


def _joint(codes: Sequence[Integers], spans: Sequence[int]) -> Integers:
    size = math.prod(spans)
    counts, step = np.zeros(size, np.int64), max(_ROWS, 4 * size)
    for start in range(0, len(codes[0]), step):
        counts += np.bincount(_packed([part[start : start + step] for part in codes], spans), minlength=size)
    return counts


def _margin(table: Integers, kept: Sequence[int]) -> Integers:
    # Outer axes go first, one at a time: NumPy sums short inner axes slowly.
    for done, axis in enumerate(axis for axis in range(table.ndim) if axis not in kept):
        table = table.sum(axis=axis - done)
    return table
