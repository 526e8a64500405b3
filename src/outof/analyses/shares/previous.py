"""Reading an earlier result of `shares` back, so that new rows can be added to it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outof.analyses.shares.categories import Categories
from outof.analyses.shares.counts import Tallies, tally
from outof.analyses.shares.options import SharesOptions
from outof.data.aggregate.results import not_a_result, refuse_finer
from outof.data.names import find_column, folded, matches
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.notes import quietly

COUNT_PREFIX = "count_"


def earlier_tallies(source: Source, keys: Sequence[str]) -> Tallies:
    """The keys and counts of a result, with or without scores."""
    names, frame = source.names, source.collect()
    found = [find_column(key, names, source.name) for key in keys]
    rows = Rows(replace(source, frame=frame), frame, found)
    missing = find_column("missing", names, source.name)
    if matches("rating", names) and matches("rank", names):
        first = find_column("total", names, source.name)
        parts = [name for name in names[names.index(first) :] if folded(name).startswith(COUNT_PREFIX)]
        both = _strictly(rows, SharesOptions(columns=[*parts, missing]))
        labels = Categories.of_columns(name.strip()[len(COUNT_PREFIX) :] for name in parts)
        tallies, rows_per_group = Tallies(both.keys, labels, both.counts[:-1], both.counts[-1]), 1
    else:
        first, count = (find_column(name, names, source.name) for name in ("category", "count"))
        tallies = _strictly(rows, SharesOptions(category=first, count=count))
        # Each of a group's rows repeats its number of missing rows.
        repeated = _strictly(rows, SharesOptions(category=first, count=missing)).counts
        tallies = tallies._replace(missing=np.max(repeated, axis=0, initial=0))
        rows_per_group = len(tallies.counts)
    refuse_finer(source, first, found, has_merged=len(frame) > rows_per_group * len(tallies.missing))
    return tallies


def _strictly(rows: Rows, options: SharesOptions) -> Tallies:
    """A result never holds untidy rows, so the options that forgive them in new rows do not apply."""
    try:
        with quietly():
            return tally(rows, options)
    except InputError as error:
        raise not_a_result(str(error).rpartition("\n")[0] or str(error)) from None
