"""`weight` and `cluster`: pooling rows into groups that know their effective counts."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from outof.analyses.rates.companions import only_amounts, without_unknown
from outof.data.aggregate.aggregates import Groups, pool
from outof.data.arrays import as_mask
from outof.data.clean.counts import Counting, Counts
from outof.data.clean.labels import tidy_any
from outof.data.clean.numbers import read_numbers
from outof.data.frames import select
from outof.data.sources import Rows
from outof.inference.rates.effective_counts import ClusterMoments, Moments, effective_counts
from outof.notes import tell
from outof.wording import counted, quoted

# Below this, the t quantile takes more than a quarter off a group's effective size.
_FEW_CLUSTERS = 10


class Sample(NamedTuple):
    """Each group's effective counts, and the sum of its cases' weights."""

    count: Any
    size: Any
    weight: Any


def pool_sample(rows: Rows, counting: Counting, counts: Counts, expected: Any, *, is_part: bool) -> Groups:
    """The groups, with the sums that `effective_sample` needs. `expected` is each row's count, or None."""
    weight: Any = 1.0
    if counting.weight is not None:
        weight = read_numbers(rows, counting.weight, counting.decimal, whole=False).values
        counts = only_amounts(rows, counting, counts, counting.weight, weight)
    if counting.cluster is not None:
        unknown = as_mask(tidy_any(rows.column(counting.cluster)).is_null())
        counts = without_unknown(rows, counting, counts, counting.cluster, unknown)
    weight = np.where(counts.total > 0, weight, 0.0)
    # Only their ratios matter, and this keeps their squares in range. Parts must share one scale.
    weight /= 1 if is_part else weight.max(initial=0) or 1
    sums = Moments.of_rows(counts.count, counts.total, weight)._asdict()
    if expected is not None:
        sums["expected"] = weight * expected
    if counting.cluster is not None:
        clusters = pool(Groups(select(rows.frame, [*rows.keys, counting.cluster]), counts, sums))
        products = ClusterMoments.of_clusters(clusters.sums["events"], clusters.sums["size"])._asdict()
        return pool(Groups(select(clusters.keys, rows.keys), clusters.counts, {**clusters.sums, **products}))
    return pool(Groups(select(rows.frame, rows.keys), counts, sums))


def with_expected_counts(groups: Groups) -> Groups:
    """The weighted expected rate, applied to the cases as they were counted. Such groups cannot be pooled."""
    weighted, size = groups.sums["expected"] * groups.counts.total, groups.sums["size"]
    return replace(groups, sums={**groups.sums, "expected": weighted / np.where(size > 0, size, 1)})


def effective_sample(groups: Groups, counting: Counting, level: float) -> Sample:
    sums = Moments(*(groups.sums[name] for name in Moments._fields))
    clusters = None
    if counting.cluster is not None:
        clusters = ClusterMoments(*(groups.sums[name] for name in ClusterMoments._fields))
    # The tests share these counts, and a narrow interval is no reason to make them bolder.
    found = effective_counts(sums, clusters, exposure=not counting.size.whole, level=max(level, 0.95))
    if clusters is not None:
        has_repeats = not counting.size.whole or bool((clusters.clusters < sums.cases).any())
        _note_clusters(clusters.clusters, has_repeats, found.correlation, counting)
    return Sample(found.count, found.size, sums.size)


def _note_clusters(number: Any, has_repeats: bool, correlation: float, counting: Counting) -> None:
    name = quoted(counting.cluster)
    if np.isnan(correlation) and has_repeats:
        worth = "one case" if counting.size.whole else "one event at most"
        tell(f"No group shows how alike the rows of one {name} are, so each cluster is worth {worth}.")
    elif few := np.count_nonzero((number > 0) & (number < _FEW_CLUSTERS)):
        tell(
            f"{counted(int(few), 'group has', 'groups have')} fewer than {_FEW_CLUSTERS} clusters of {name}. "
            "So few say little about their own spread, which makes the limits wide and rough."
        )
