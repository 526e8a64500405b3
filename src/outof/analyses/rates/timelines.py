"""`rates` by period, drawn in time order: a chart for each group."""

from typing import get_args

import numpy as np

from outof.checks import Integers
from outof.data.names import as_names
from outof.data.options import Period
from outof.errors import InputError
from outof.views.charts.marks import Panels
from outof.views.charts.timeline import MOST_TIMELINES, Course, timeline
from outof.views.result import Result, first_rows, highest, how_many
from outof.wording import counted, option

# The latest periods of each chart. Past this a browser slows down, and the points hide each other.
_MOST_PERIODS = 400


def period_key(result: Result) -> str | None:
    """The key that holds periods, if there are several. A result that was read back has it by name."""
    names = [result.options.get("period")] if result.is_original else get_args(Period)
    found = (
        name for name in result.keys if name in names and len(np.unique(result.days(name)[result.known])) > 1
    )
    return next(found, None)


def in_time_order(result: Result, rows: Integers) -> Integers:
    """By group and then by period. Without periods, or where each is a stratum, the rows stay as they are."""
    if (key := period_key(result)) is None or key in as_names(result.options.get("within")):
        return rows
    groups = result.codes([name for name in result.keys if name != key])
    return rows[np.lexsort((result.days(key)[rows], groups[rows]))]


def timelines(result: Result, most: int = MOST_TIMELINES) -> Panels:
    """The groups with the most flags come first, and then the largest."""
    if (key := period_key(result)) is None:
        raise InputError(
            f"A timeline needs several periods. Give rates a {option('date')} and a {option('period')}."
        )
    others, days = [name for name in result.keys if name != key], result.days(key)
    groups, sizes = result.codes(others), result[result.size.name]
    placed = result.known & ~np.isnan(days) & (sizes > 0)
    cases = np.bincount(groups, sizes * placed)
    chosen = highest(np.bincount(groups, result.flagged) + cases / (2 * cases.max() + 1), most, cases > 0)
    charts = []
    for group, label in zip(chosen, result.labels(first_rows(groups)[chosen], others), strict=True):
        own = np.flatnonzero(placed & (groups == group))
        rows = own[np.argsort(days[own])][-_MOST_PERIODS:]
        names, flagged = result.texts(key, rows), result.flagged[rows]
        observed, mean, lower, upper = (result[name][rows] for name in ("observed", "mean", "lower", "upper"))
        course = Course(days[rows], names, result.counts(rows), observed, mean, lower, upper, flagged=flagged)
        about = f"The latest {len(rows)} of {counted(len(own), key)}." * (len(rows) < len(own))
        charts.append(timeline(label, about, course, (f"Rate{result.per}", result.scale)))
    about = (
        f"Dots are the observed rates. The line is each {key}'s estimate, with its {result.interval_title}."
    )
    about += " A ring marks a flag." * bool(result.flagged.any())
    more = how_many(cases > 0) - len(chosen)
    return Panels(result.title_of(f"By {key}"), about, charts, f"Not drawn: {more:,} more." * bool(more))
