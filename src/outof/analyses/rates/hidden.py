"""`hidden`: from rows whose small counts were not published to what is known of each group's count."""

import numpy as np

from outof.analyses.rates.estimator import Estimator
from outof.analyses.rates.group_counts import Evidence, GroupCounts
from outof.analyses.rates.options import REST, RatesOptions
from outof.checks import FloatArray
from outof.data.clean.counts import Counts
from outof.data.clean.hidden import find_hidden
from outof.data.clean.numbers import read_numbers
from outof.data.rows import Rows
from outof.distributions.beta import Beta
from outof.distributions.mixture import Mixture
from outof.inference.rates.hidden_counts import Bounds, nearest_counts, updated_within
from outof.kernels.gamma import probabilities as gamma
from outof.notes import note, quietly

# A group that had this chance of being published was hardly chosen for its count.
SURELY_SHOWN = 0.95


def hidden_amounts(rows: Rows, options: RatesOptions, counts: Counts) -> FloatArray:
    """The most that each row hides, which is never more than its total, or NaN where it hides nothing."""
    assert options.count is not None
    assert options.hidden is not None
    with quietly():
        numbers = read_numbers(rows, options.count, options.decimal, whole=not options.fractional)
    most = rows.repeated(find_hidden(rows, options.count, numbers, options.hidden).most)
    return np.minimum(most, counts.total) if options.size.whole else most


def hidden_sums(rows: Rows, most: FloatArray, given: Counts, counts: Counts) -> dict[str, FloatArray]:
    """`given` are the counts as they were read, and `counts` those that other columns have left in."""
    is_hidden, has_cases = ~np.isnan(most), counts.total > 0
    shown = ~is_hidden & has_cases
    kinds = {
        "hidden_rows": is_hidden & has_cases & (most > 0),
        "unsized_rows": is_hidden & (given.missing > 0),
        "shown_rows": shown,
        "zero_rows": shown & (counts.count == 0),
    }
    sums = {name: rows.repeated(chosen.astype(float)) for name, chosen in kinds.items()}
    return sums | {"hidden_most": np.where(is_hidden & has_cases, most, 0.0)}


def bounds_of(groups: GroupCounts, options: RatesOptions) -> Bounds:
    sums, count, below = groups.sums, groups.counts.count, options.hidden or 0
    # A publisher who shows zeros has hidden none.
    has_zeros = bool(sums["zero_rows"].any())
    least, most = count + sums["hidden_rows"] * has_zeros, count + sums["hidden_most"]
    if rows := int(sums["hidden_rows"].sum()):
        template = "{table}: {rows:row has|rows have} a hidden count, taken to be from {least} to {most:,}"
        template += ", since zeros are shown." if has_zeros else "."
        note("hidden_counts", template, table=groups.name, rows=rows, least=int(has_zeros), most=below - 1)
    floor = np.zeros(len(count))
    # Where most hidden counts have their totals, a row without one is just missing.
    if sums["unsized_rows"].sum() > rows:
        # A row that is below the threshold and here all the same was not chosen for its count.
        floor = below * (sums["shown_rows"] - sums["zero_rows"])
        floor *= count >= floor
        template = (
            "{table}: rows with counts below {below:,} lack their {size} too, so the small groups that "
            "remain are the high ones. Tests and any learned prior allow for that."
        )
        note("truncated_counts", template, table=groups.name, below=below, size=options.size.name)
    return Bounds(np.minimum(least, most), most, floor)


def hidden_posterior(estimator: Estimator, bounds: Bounds, size: FloatArray) -> Mixture:
    """Under a fixed prior."""
    # A sliver of the counts makes a distribution even of an improper prior.
    share = np.where(bounds.is_hidden, 1e-12, 1)
    start = estimator.posterior(share * (bounds.least + bounds.most) / 2, share * size)
    return updated_within(Mixture.of(start), bounds, size)


def least_accused(evidence: Evidence, bounds: Bounds, options: RatesOptions) -> Evidence:
    """With each hidden count as near to what it is tested against as it can be."""
    rate = evidence.expected_rate
    expected = evidence.size * (1 if rate is None else np.nan_to_num(rate))
    if options.threshold == REST:
        return evidence._replace(count=nearest_counts(bounds, expected, evidence.stratum))
    expected *= float(options.threshold or 0) if rate is None else 1
    return evidence._replace(count=nearest_counts(bounds, expected))


def chance_of_showing(floor: FloatArray, size: FloatArray, rate: FloatArray, *, whole: bool) -> FloatArray:
    """That a group at this rate has enough events to be published."""
    chance, chosen = np.ones(len(floor)), floor > 0
    k, n, p = floor[chosen], size[chosen], rate[chosen]
    chance[chosen] = (
        Beta._of(k, n - k + 1).cdf(p) if whole else gamma.tail(k, 1.0, n * p, upper=False, log=False)
    )
    return np.maximum(chance, 1e-300)
