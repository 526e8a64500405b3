"""`weight` and `cluster`: pooling rows into groups that know their effective counts."""

import numpy as np

from outof.analyses.rates.options import RatesOptions
from outof.checks import FloatArray
from outof.data.aggregate.aggregates import Aggregates
from outof.data.arrays import as_mask
from outof.data.clean.counts import Counts, only_amounts, without_unknown
from outof.data.clean.labels import tidy_any
from outof.data.clean.numbers import read_numbers
from outof.data.frames import select
from outof.data.rows import Rows
from outof.inference.rates.effective_counts import ClusterMoments, Moments, effective_counts
from outof.notes import note

# Below this, the t quantile takes more than a quarter off a group's effective size.
_FEW_CLUSTERS = 10


def pool_sample(
    rows: Rows, options: RatesOptions, counts: Counts, expected: FloatArray | None, *, is_part: bool
) -> Aggregates:
    """The groups, with the sums that `effective_sample` needs. `expected` is each row's count, or None."""
    weight: FloatArray = np.ones(1)
    if options.weight is not None:
        weight = read_numbers(rows, options.weight, options.decimal, whole=False).values
        counts = only_amounts(rows, options, counts, options.weight, weight)
    if options.cluster is not None:
        unknown = as_mask(tidy_any(rows.column(options.cluster)).is_null())
        counts = without_unknown(rows, options, counts, options.cluster, unknown)
    weight = np.where(counts.total > 0, weight, 0.0)
    # Only their ratios matter, and this keeps their squares in range. Parts must share one scale.
    weight /= 1 if is_part else weight.max(initial=0) or 1
    sums = counts._asdict() | Moments.of_rows(counts.count, counts.total, weight)._asdict()
    if expected is not None:
        sums["expected"] = weight * expected
    if options.cluster is None:
        return Aggregates(select(rows.frame, rows.keys), sums).pooled()
    clusters = Aggregates(select(rows.frame, [*rows.keys, options.cluster]), sums).pooled()
    products = ClusterMoments.of_clusters(clusters["events"], clusters["size"])._asdict()
    return Aggregates(select(clusters.keys, rows.keys), {**clusters.sums, **products}).pooled()


def effective_sample(groups: Aggregates, options: RatesOptions) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each group's effective count and size, and the sum of its cases' weights."""
    sums = Moments(*(groups[name] for name in Moments._fields))
    clusters = None
    if options.cluster is not None:
        clusters = ClusterMoments(*(groups[name] for name in ClusterMoments._fields))
    # The tests share these counts, and a narrow interval is no reason to make them bolder.
    found = effective_counts(sums, clusters, exposure=not options.size.whole, level=max(options.level, 0.95))
    if clusters is not None:
        has_repeats = not options.size.whole or bool((clusters.clusters < sums.cases).any())
        _note_clusters(clusters.clusters, has_repeats, found.correlation, options)
    return found.count, found.size, sums.size


def _note_clusters(number: FloatArray, has_repeats: bool, correlation: float, options: RatesOptions) -> None:
    if np.isnan(correlation) and has_repeats:
        worth = "one case" if options.size.whole else "one event at most"
        template = (
            "No group shows how alike the rows of one {column:q} are, so each cluster is worth {worth}."
        )
        note("unknown_correlation", template, column=options.cluster, worth=worth)
    elif few := int(np.count_nonzero((number > 0) & (number < _FEW_CLUSTERS))):
        template = (
            "{groups:group has|groups have} fewer than {least} clusters of {column:q}. So few say little "
            "about their own spread, which makes the limits wide and rough."
        )
        note("few_clusters", template, groups=few, least=_FEW_CLUSTERS, column=options.cluster)
