"""Design effects for slices whose rows come in clusters, such as the many predictions for one user."""

from collections.abc import Iterator, Sequence

import numpy as np

from outof.checks import FloatArray, Integers
from outof.inference.experiments.units import UnitSums, design_effects, student_inflation
from outof.inference.grouping import distinct_codes, sort_codes
from outof.inference.slices.crossings import Crossings
from outof.inference.slices.metrics import BAD, OUTSIDE, STATES, share
from outof.kernels.special.arithmetic import sums_by


class ClusteredCells:
    """`clusters` numbers each row's from 0. A part is the rows that one cluster has in one cell."""

    def __init__(self, crossings: Crossings, codes: Sequence[Integers], clusters: Integers) -> None:
        # In order of cluster, the rows' parts are found by nearly sorted keys.
        self._order, clusters = sort_codes(clusters)
        self._crossings, self._clusters = crossings, clusters.astype(np.int64, copy=False)
        self._codes = [each[self._order] for each in codes]

    def _parts(self) -> Iterator[tuple[slice, Integers, Integers, Integers]]:
        """For each set of features: its cells, each row's part, and each part's cluster and cell."""
        crossings = self._crossings
        for chosen, start, stop in zip(crossings.sets, crossings.starts, crossings.starts[1:], strict=False):
            key = self._clusters
            for feature in chosen:
                key = key * crossings.spans[feature] + self._codes[feature]
            parts, part = distinct_codes(key)
            yield slice(start, stop), part, *np.divmod(parts, stop - start)

    def effects(
        self, kinds: Integers, cells: Integers, level: float, scores: FloatArray, against_rest: bool
    ) -> tuple[FloatArray, FloatArray]:
        """Each cell's design effect for its test, and for the limits of its own metric. None is below 1.

        A test's is the sum of the squares of the clusters' scores over that of the rows'. As the scores are
        those of no difference, a slice that rests on a few clusters cannot be sure.
        """
        kinds = kinds[self._order]
        score = np.append(np.nan_to_num(scores), 0)[kinds]
        amounts = 1.0 * (kinds % STATES == BAD), 1.0 * (kinds % STATES != OUTSIDE), score, score * score
        whole = sums_by(self._clusters, score)
        sums = np.zeros((len(UnitSums._fields) + 5, self._crossings.size))
        for place, part, cluster, cell in self._parts():
            bad, rows, added, squares = (sums_by(part, values, len(cell)) for values in amounts)
            terms = bad, rows, squares, added * added, added * whole[cluster], *UnitSums.of_units(bad, rows)
            sums[:, place] = [sums_by(cell, values, place.stop - place.start) for values in terms]
        bad, rows, apart, together, crossed, *units = sums[:, cells]
        if against_rest:
            # The test's score is a slice's own less its share of the whole table's.
            held = share(rows, rows[0], 0)
            together, apart = (
                together - 2 * held * crossed + held**2 * together[0],
                held * (1 - held) * apart[0],
            )
        own, freedom = design_effects(bad, rows, UnitSums(*units), np.zeros(len(cells), np.int64), whole=True)
        # However few they are, clusters are worth no less than if the rows in each all ended alike.
        own = np.minimum(own * student_inflation(np.maximum(freedom, 1), level), share(units[3], rows, 1))
        return np.maximum(share(together, apart, 1), 1), np.maximum(own, 1)
