"""The pictures of `monitor`: each group through time, and the alarms beside their baselines."""

from functools import partial

import numpy as np

from outof.analyses.monitor.reading import Reading, has_dates, marked, sides, times
from outof.analyses.monitor.stored import PREFIX
from outof.checks import FloatArray, Integers
from outof.errors import InputError
from outof.kernels.changes import RECENT
from outof.views.charts.forest_plot import FLAG_LOOKS, MOST_LINES, UNMARKED, forest_plot
from outof.views.charts.marks import Chart, Panels, number
from outof.views.charts.timeline import MOST_TIMELINES, Change, Course, timeline
from outof.views.formatting import part_shown, span
from outof.views.result import Result, how_many
from outof.views.summary import Charts
from outof.wording import counted, option

# A chart has at most so many points. Sparse periods are pooled until a point has so many events.
_MOST_POINTS, _FEWEST_POINTS, _EVENTS_IN_POINT = 120, 20, 5
_MOST_ON_PAGE, _FEWEST_ON_PAGE, _SPARKLINE = 30, 4, 18
_LOOKS = {"Rising": FLAG_LOOKS["Above"], "Falling": FLAG_LOOKS["Below"], "No alarm": UNMARKED}


def charts_of(reading: Reading) -> Charts:
    def on_page() -> list[Chart | Panels]:
        raised = how_many(reading.is_latest & ~reading.is_whole & (reading.is_new | (reading.side != 0)))
        panels = _timelines(reading, min(max(raised + 1, _FEWEST_ON_PAGE), _MOST_ON_PAGE))
        return [panels] if panels else [_intervals(reading)]

    def named(most: int = MOST_TIMELINES) -> Panels:
        if panels := _timelines(reading, most):
            return panels
        raise InputError(
            "This result has too few periods to draw: a state keeps none, and a run has only its own. Run "
            f"monitor on all the rows, with {option('history', True)} for a result that is to be read back."
        )

    return Charts({"timeline": named, "intervals": partial(_intervals, reading)}, on_page)


def findings(reading: Reading, rows: Integers) -> list[str]:
    """For each row, its alarm and its rate now, without its label."""
    result, show = reading.result, reading.result.scale.show
    against = "baseline" if reading.option("target") is None else "target"
    figures = (result[name][rows] for name in ("baseline", "mean", "lower", "upper"))
    return [
        _told(alarm, dated(reading, since))
        + f". The rate now is {show(mean)} ({result.interval_title} {span(show, lower, upper)}), against a "
        f"{against} of {show(baseline)}."
        for alarm, since, baseline, mean, lower, upper in zip(
            alarms(reading, rows), reading.since(rows), *figures, strict=True
        )
    ]


def alarms(reading: Reading, rows: Integers) -> list[str]:
    """A rate that has always been above its target is not rising."""
    words = reading.alarms(rows)
    if reading.option("target") is None:
        return words
    return [each.replace("rising", "above target").replace("falling", "below target") for each in words]


def dated(reading: Reading, period: str) -> str:
    return "period " * (reading.unit == "period" and period.isdecimal()) + period


def _told(alarm: str, since: str) -> str:
    change, _, fate = alarm.partition(", ")
    if fate in ("settled", "back"):
        now = "has settled at the new level" if fate == "settled" else "is back at its baseline"
        return f"{change} around {since}, and {now}"
    if since:
        return f"{change} since about {since}" + " (a new alarm)" * (fate == "new")
    return "its alarm has ended" if alarm else "no alarm"


def _intervals(reading: Reading, most: int = MOST_LINES, within: object = None) -> Chart:
    result, rows = reading.result, reading.leading(most)
    about = f"Each rate now with its {result.interval_title}. The upright tick is its baseline."
    return forest_plot(
        "The rate now, against the baseline",
        about + part_shown(len(rows), how_many(reading.is_latest), "rows", "alarms first"),
        result.estimates(rows, "mean", result.scale.show)._replace(labels=reading.labels(rows)),
        number("x", result.rate_title, result.scale),
        states=[word.capitalize() for word in result.texts("alarm", rows, "no alarm")],
        looks=_LOOKS,
        reference=result["baseline"][rows],
    )


def _timelines(reading: Reading, most: int) -> Panels | None:
    result, rows = reading.result, reading.leading(most)
    charts = [
        _timeline(reading, label, finding, periods)
        for row, label, finding in zip(
            rows.tolist(), reading.labels(rows), findings(reading, rows), strict=True
        )
        if (periods := reading.periods(row)) is not None and len(periods) > 2
    ]
    against = "the baseline" if reading.option("target") is None else "the target"
    against += ", which moves with what all the groups share" * reading.is_netted
    about = (
        f"Dots are the observed rates. The line is the rate as it was estimated at the time, with its "
        f"{result.interval_title}, and the dashes are {against}. "
        "Shading runs from about when a change began until its alarm. Those with alarms come first."
    )
    more = how_many(reading.is_latest & (reading.side != 0)) - how_many(
        reading.side[rows[: len(charts)]] != 0
    )
    left_out = f"Not drawn: {counted(more, 'more alarm')}." if more else ""
    return Panels(result.title_of("Through time"), about, charts, left_out) if charts else None


def _timeline(reading: Reading, label: str, finding: str, periods: Result) -> Chart:
    result, time, side = reading.result, times(periods, "as_of"), sides(periods)
    count, size = periods["count"], periods[periods.size.name]
    events = min(count.sum(), (size - count).sum() if periods.size.whole else np.inf)
    points = np.clip(events / _EVENTS_IN_POINT, _FEWEST_POINTS, _MOST_POINTS)
    # Whole weeks hide a weekday pattern.
    width = int(np.ceil(len(time) / points))
    width = 7 * int(np.ceil(width / 7)) if reading.unit == "day" and width > 3 else width
    starts = _starts(len(time), width)
    last, sizes = np.append(starts[1:], len(time)) - 1, np.add.reduceat(size, starts)

    def pooled(values: FloatArray) -> FloatArray:
        return np.add.reduceat(values * size, starts) / sizes

    names = zip(*(Reading(periods, None).dates("as_of", ends) for ends in (starts, last)), strict=True)
    course = Course(
        (time[starts] + time[last]) / 2,
        [first if first == final else f"{first} to {final}" for first, final in names],
        list(map(periods.size.describe, np.add.reduceat(count, starts), sizes)),
        pooled(periods["observed"]),
        pooled(periods["mean"]),
        pooled(periods["lower"]),
        pooled(periods["upper"]),
        pooled(periods["baseline"]),
    )
    since, raised = times(periods, "since"), np.flatnonzero(marked(periods, "new") & (side != 0))
    # A further alarm of the same change has its rule, but the stretch is shaded once.
    is_further = np.append(False, since[raised][1:] == since[raised][:-1])
    changes = [
        Change(float(time[at] if further else since[at]), float(time[at]), bool(side[at] > 0))
        for at, further in zip(raised, is_further, strict=False)
    ]
    about = finding[0].upper() + finding[1:] + f" A dot pools {counted(width, reading.unit)}." * (width > 1)
    return timeline(
        label,
        about,
        course,
        (f"Rate{result.per}", result.scale),
        has_dates=has_dates(periods),
        changes=changes,
    )


def _starts(size: int, width: int) -> Integers:
    """Where runs of so many periods begin. The first takes the odd ones, so that the latest is whole."""
    return np.append(0, np.arange(size % width + width, size, width))


def trends(reading: Reading, rows: Integers) -> list[FloatArray]:
    """This run's rates, net of the whole table's, or else the departures that the state remembers."""
    return [_trend(reading, row) for row in rows.tolist()]


def _trend(reading: Reading, row: int) -> FloatArray:
    periods = reading.periods(row)
    if periods is None or (len(periods) < RECENT and not reading.is_history):
        recent = f"{reading.result[PREFIX + 'recent'][row]:.0f}".lstrip("0") if not reading.is_history else ""
        return (np.array(list(map(int, recent)), float) - 0.5) / 8
    starts = _starts(len(periods), max(len(periods) // _SPARKLINE, 1))[-_SPARKLINE:]
    usual = periods[periods.size.name]
    if reading.is_netted and not reading.is_whole[row] and (whole := reading.whole_periods) is not None:
        usual = usual * np.interp(times(periods, "as_of"), times(whole, "as_of"), whole["observed"])
    rates = np.add.reduceat(periods["count"], starts) / np.maximum(np.add.reduceat(usual, starts), 1e-300)
    # Mere noise must not fill the height. The median step is about one standard deviation of it.
    noise = float(np.median(np.abs(np.diff(rates)))) if len(rates) > 1 else 0.0
    return 0.5 + (rates - (rates.min() + rates.max()) / 2) / (max(np.ptp(rates), 10 * noise) or 1)
