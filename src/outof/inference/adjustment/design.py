"""A risk model's design matrix, which is never held whole: its products are added up chunk by chunk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from outof.checks import FloatArray, Integers
from outof.kernels.special.arithmetic import sums_by

Element = TypeVar("Element", bound=np.generic)

# So many cells of the matrix stay in the processor's cache, and so many sums by group take 16 MB.
_CHUNK_CELLS, _BLOCK_CELLS = 2**16, 2**21
_FEWEST_ROWS = 4000


@dataclass(frozen=True, eq=False)
class Design:
    """Its columns are an indicator for each level of each category, then the numbers, then the hinges.

    A hinge is how far the number `bent` lies above its knot, or 0. The cases are in order of group, and group
    i has those from `starts[i]` to `starts[i + 1]`, which is at least one.
    """

    starts: Integers
    codes: Sequence[Integers]
    levels: Sequence[int]
    # A row for each number.
    numbers: FloatArray
    bent: Integers
    knots: FloatArray

    @cached_property
    def categories(self) -> list[slice]:
        """The columns of each category."""
        ends = np.cumsum(self.levels, dtype=int).tolist()
        return [slice(end - levels, end) for end, levels in zip(ends, self.levels, strict=True)]

    @cached_property
    def dense(self) -> slice:
        """The columns of the numbers and the hinges."""
        return slice(sum(self.levels), self.width)

    @cached_property
    def width(self) -> int:
        return sum(self.levels) + len(self.numbers) + len(self.knots)

    def with_hinges(self, bent: Integers, knots: FloatArray) -> "Design":
        return replace(self, bent=np.append(self.bent, bent), knots=np.append(self.knots, knots))

    def by_group(self, values: FloatArray) -> FloatArray:
        return np.add.reduceat(values, self.starts[:-1])

    def each_case(self, values: NDArray[Element]) -> NDArray[Element]:
        return values.repeat(self.starts[1:] - self.starts[:-1])

    def times(self, coefficients: FloatArray) -> FloatArray:
        """X b."""
        result = np.empty(self.starts[-1])
        for rows, dense in self._chunks(0, len(result)):
            result[rows] = coefficients[self.dense] @ dense
        for codes, columns in zip(self.codes, self.categories, strict=True):
            result += coefficients[columns][codes]
        return result

    def group_sums(
        self, weight: FloatArray, visit: Callable[[slice, FloatArray, FloatArray], None] | None = None
    ) -> Iterator[tuple[slice, FloatArray]]:
        """The columns' weighted sums in each group, for a block of groups at a time.

        On the way, `visit` gets each run of cases, with its numbers and hinges as they are and weighted.
        """
        step, space = max(_BLOCK_CELLS // max(self.width, 1), 1), self._space()
        for first in range(0, len(self.starts) - 1, step):
            starts = self.starts[first : first + step + 1]
            groups, cases = len(starts) - 1, slice(starts[0], starts[-1])
            sums = np.zeros((self.width, groups))
            for rows, dense in self._chunks(cases.start, cases.stop):
                low, high = starts.searchsorted(rows.start, "right") - 1, starts.searchsorted(rows.stop)
                weighted = np.multiply(dense, weight[rows], out=space[:, : dense.shape[1]])
                edges = np.maximum(starts[low:high] - rows.start, 0)
                sums[self.dense, low:high] += np.add.reduceat(weighted, edges, axis=1)
                if visit:
                    visit(rows, dense, weighted)
            for codes, columns, size in zip(self.codes, self.categories, self.levels, strict=True):
                cells = np.repeat(np.arange(groups) * size, np.diff(starts)) + codes[cases]
                sums[columns] = sums_by(cells, weight[cases], groups * size).reshape(groups, size).T
            yield slice(first, first + groups), sums

    def products(self, weight: FloatArray, vectors: Sequence[FloatArray]) -> tuple[FloatArray, FloatArray]:
        """X' W X with each group's weighted means taken out, and X' v for each vector, in one pass.

        The first is the Schur complement of the groups' own effects.
        """
        squares, between = np.zeros((2, self.width, self.width))
        slopes = np.zeros((len(vectors), self.width))
        categories = list(zip(self.codes, self.categories, self.levels, strict=True))

        def add(rows: slice, dense: FloatArray, weighted: FloatArray) -> None:
            squares[self.dense, self.dense] += weighted @ dense.T
            for slope, values in zip(slopes, vectors, strict=True):
                slope[self.dense] += dense @ values[rows]
            for codes, columns, size in categories:
                own = codes[rows].astype(np.intp)
                for square, values in zip(squares[self.dense], weighted, strict=True):
                    square[columns] += sums_by(own, values, size)

        root = np.sqrt(np.maximum(self.by_group(weight), 1e-300))
        for groups, sums in self.group_sums(weight, add):
            sums /= root[groups]
            between += sums @ sums.T
        for at, (codes, own, size) in enumerate(categories):
            slopes[:, own] = [sums_by(codes, values, size) for values in vectors]
            squares[own, own] = np.diag(sums_by(codes, weight, size))
            for others, theirs, span in categories[:at]:
                squares[own, theirs] = sums_by(codes * span + others, weight, size * span).reshape(size, span)
        return np.tril(squares) + np.tril(squares, -1).T - between, slopes

    @cached_property
    def _step(self) -> int:
        """The cases in a run."""
        width = len(self.numbers) + len(self.knots)
        return min(max(_CHUNK_CELLS // max(width, 1), _FEWEST_ROWS), int(self.starts[-1]))

    def _space(self) -> FloatArray:
        """Room for a run's numbers and hinges."""
        # Rows whose length is a multiple of a large power of two would compete for the same lines of cache.
        return np.empty((len(self.numbers) + len(self.knots), self._step | 8))

    def _chunks(self, start: int, stop: int) -> Iterator[tuple[slice, FloatArray]]:
        """Runs of cases, each with its numbers and hinges, which the next run overwrites."""
        plain, step, space, zeros = len(self.numbers), self._step, self._space(), np.zeros(self._step)
        for first in range(start, stop, step):
            rows = slice(first, min(first + step, stop))
            dense = self.numbers[:, rows]
            if len(self.knots):
                numbers, dense = dense, space[:, : rows.stop - first]
                dense[:plain] = numbers
                for hinge, number, knot in zip(dense[plain:], self.bent, self.knots, strict=True):
                    np.subtract(numbers[number], knot, out=hinge)
                np.maximum(dense[plain:], zeros[: rows.stop - first], out=dense[plain:])
            yield rows, dense
