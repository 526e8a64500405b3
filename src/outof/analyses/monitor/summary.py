"""The summary of `monitor`: the alarms, the whole table's first, and what could not have been seen."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.monitor.charts import alarms, charts_of, dated, findings, trends
from outof.analyses.monitor.reading import HISTORIES, STATES, WHOLE, Reading
from outof.analyses.monitor.stored import PREFIX
from outof.checks import Integers
from outof.inference.changes.estimates import visible_rise
from outof.inference.changes.state import Rules
from outof.kernels.changes import JUDGED_FROM
from outof.views.columns import DETAIL, EXTRA, Column, Columns
from outof.views.formatting import exact
from outof.views.result import Result, how_many
from outof.views.subject import subject_of
from outof.views.summary import (
    MOST_FINDINGS,
    MOST_LISTED,
    NO_ANSWER,
    Answer,
    Caution,
    Line,
    Listing,
    Order,
    SetAside,
    Summary,
    and_more,
)
from outof.wording import counted

SCHEMAS = [*STATES, *HISTORIES]
_FEWEST_LISTED = 10
_FATES = {
    "settled": "“Settled” means that the alarm has ended because the new level has become the baseline.",
    "back": "“Back” means that the alarm has ended because the rate has returned to its baseline.",
}


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    reading = Reading(result, analysis)
    own_rows = np.flatnonzero(~reading.is_whole | (not result.keys))
    return Summary(
        name="monitor",
        result=result,
        subject=subject_of(result, rows=own_rows, keys=result.keys, dates=_dates(reading)),
        answer=_answer(reading) if result.known.any() else NO_ANSWER,
        columns=_columns(reading),
        order=Order("the whole table first, and then the alarms", reading.first),
        listing=partial(_listing, reading),
        charts=charts_of(reading),
        cautions=list(_cautions(reading)),
        method=list(_method(reading)),
        set_aside=SetAside(own_rows, result.keys),
    )


def _dates(reading: Reading) -> str:
    if not reading.result.known.any():
        return ""
    (latest,) = reading.dates("as_of", np.array([np.nanargmax(reading.as_of)]))
    return f"up to {dated(reading, latest)}"


def _answer(reading: Reading) -> Answer:
    result, side = reading.result, reading.side * reading.is_latest
    is_group = reading.is_latest & ~reading.is_whole
    groups, whole = how_many(is_group), side[reading.is_whole].sum()
    rising, falling = (how_many(is_group & (side == sign)) for sign in (1, -1))
    has_target = reading.option("target") is not None
    up, down = ("above target", "below target") if has_target else ("rising", "falling")
    parts = [
        f"{counted(number, 'is', 'are')} {word}" for number, word in ((rising, up), (falling, down)) if number
    ]
    named = reading.noun.in_full(groups)
    headline = f"Of {named}, {' and '.join(parts)}" if parts else f"No alarm among {named}"
    if whole:
        overall = f"The {'whole table' if result.keys else 'rate'} is {up if whole > 0 else down}"
        headline = f"{overall}. {headline}" if groups else overall
    elif not groups:
        headline = "No alarm"
    standing = np.flatnonzero(side)
    rows = reading.leading(MOST_FINDINGS + 1)
    rows = rows[side[rows] != 0][:MOST_FINDINGS] if len(standing) else rows[:MOST_FINDINGS]
    told = [
        f"{label}: {words}"
        for label, words in zip(reading.labels(rows), findings(reading, rows), strict=True)
    ]
    return Answer(headline, " ".join(_meaning(reading)), and_more(told, len(standing), "with an alarm"))


def _meaning(reading: Reading) -> Iterator[str]:
    result, is_standing = reading.result, reading.is_latest & (reading.side != 0)
    if reading.option("target") is not None:
        yield "An alarm means that a rate differs from the target by more than its usual variation explains."
    else:
        shared = f", once changes that all the {reading.noun.many} share are allowed for" * reading.is_netted
        yield f"An alarm means that a rate has moved clearly from its past level (its baseline){shared}."
    if is_standing.any() and not reading.is_history:
        new, standing = how_many(is_standing & reading.is_new), how_many(is_standing)
        which = (
            "No alarm is"
            if not new
            else "Every alarm is"
            if new == standing
            else counted(new, "alarm is", "alarms are")
        )
        yield f"{which} new in this run."
    if ended := how_many(reading.is_new & ~is_standing):
        yield f"{counted(ended, 'other alarm' if is_standing.any() else 'alarm')} came and ended in this run."
    if result.is_original:
        budget = result.stated("false_alarms") or 1
        # Numbered periods are taken to be days.
        time = "in 365 periods" if reading.unit == "period" else "a year"
        yield f"Luck alone raises at most about {budget:,.6g} false alarm{'s' * (budget != 1)} {time}."
    yield from _what_shows(reading)


def _what_shows(reading: Reading) -> Iterator[str]:
    """A short history or sparse counts hide changes, so the lack of an alarm needs its measure."""
    result, record = reading.result, reading.record
    if record is None:
        return
    rows = np.flatnonzero((result["periods"] >= JUDGED_FROM) & (~reading.is_whole | (not result.keys)))
    if not len(rows):
        return
    fields = ("odds", "information", "concentration", "wobble_sum", "wobble_weight")
    state, periods = (
        {name: result[PREFIX + name][rows] for name in fields},
        30 if reading.unit == "day" else 10,
    )
    target = reading.option("target")
    rules = Rules(result.size.whole, target if isinstance(target, float) else None)
    conditions = (record.groups if result.keys else record.whole).latest
    factor = float(np.median(visible_rise(state, periods, conditions, rules)))
    baseline, direction = float(np.median(result["baseline"][rows])), reading.option("direction")
    # Of a common outcome, it is the rarer one that multiplies.
    is_fall = direction == "falling" or (direction != "rising" and result.size.whole and baseline > 0.5)
    seen = float(rules.rate(rules.odds(np.array(baseline)) * (1 / factor if is_fall else factor)))
    # The table's decimals are for its narrowest intervals, and would claim too much here.
    show = result.scale.resolving(baseline, seen, abs(seen - baseline)).show
    change = f"{'fall' if is_fall else 'rise'} from {show(baseline)} to {show(seen)}"
    opening = f"For a typical {reading.noun.one}, a" if result.keys else "A"
    yield (
        f"{opening} {change} would raise an alarm within about {counted(periods, reading.unit)}; a smaller "
        "one takes longer, or is missed."
    )


def _cautions(reading: Reading) -> Iterator[Caution]:
    result, is_group = reading.result, reading.is_latest & (~reading.is_whole | (not reading.result.keys))
    if reading.is_history and result.options.get("previous") is not None:
        periods = np.full(len(result), np.inf)
    else:
        periods = np.bincount(reading.groups)[reading.groups] if reading.is_history else result["periods"]
    noun = reading.noun
    if new := how_many(is_group & (periods <= JUDGED_FROM)):
        which = counted(new, f"{noun.one} is", f"{noun.many} are") if result.keys else "The series is"
        lead = f"{which} too new to judge."
        yield Caution(lead, f"An alarm needs {counted(JUDGED_FROM, reading.unit)} of history before it.")
    if result.known.any() and (absent := how_many(is_group & (reading.as_of < np.nanmax(reading.as_of)))):
        which = counted(absent, f"{noun.one} has", f"{noun.many} have")
        lead = f"{which} no cases in the latest {reading.unit}."
        whose, who = ("Their", "they") if absent > 1 else ("Its", "it")
        yield Caution(lead, f"{whose} figures are from the last {reading.unit} in which {who} had any.")


def _columns(reading: Reading) -> Columns:
    result, show = reading.result, reading.result.scale.show
    add = Columns(result)
    for at, key in enumerate(add):

        def cells(rows: Integers, key: Column = key, name: str = "" if at else WHOLE) -> list[str]:
            return [
                name if whole else cell
                for cell, whole in zip(key.cells(rows), reading.is_whole[rows], strict=True)
            ]

        add[at] = Column(key.title, cells, key.values, key.spare, True)
    add.append(Column("Alarm", partial(alarms, reading)))
    add.append(Column("Since", reading.since, spare=1))
    add.number("baseline", ("Baseline" if reading.option("target") is None else "Target") + result.per, show)
    add.number("mean", f"Rate now{result.per}", show)
    add.limits("", result.interval_title.capitalize(), show, 3)
    add.append(Column("As of", partial(reading.dates, "as_of"), spare=5))
    add.number("periods", "Periods", exact, DETAIL)
    add.counts(spare=EXTRA if reading.is_history or not result.known.any() else DETAIL)
    return add


def _listing(reading: Reading) -> Listing:
    groups = how_many(reading.is_latest)
    raised = how_many(reading.is_latest & (reading.is_whole | reading.is_new | (reading.side != 0)))
    shown = min(groups, max(raised, _FEWEST_LISTED), MOST_LISTED)
    rows = reading.first(shown)
    # After the whole table come the rising, the falling and the rest, each in their order.
    rows = rows[np.lexsort((reading.side[rows] < 0, reading.side[rows] == 0, ~reading.is_whole[rows]))]
    lines: list[Line | str] = [*map(Line, rows.tolist())]
    if shown < groups:
        unseen = how_many(reading.is_latest & (reading.side != 0)) - how_many(reading.side[rows] != 0)
        alarmed = f"{unseen:,}" if unseen else "none"
        lines.append(f"... {groups - shown:,} more, {alarmed} with an alarm ...")
    is_current = not len(rows) or len(set(reading.dates("as_of", rows))) == 1
    words = " ".join(reading.alarms(rows))
    captions = [meaning for word, meaning in _FATES.items() if word in words]
    return Listing(lines, captions=captions, implied=["As of"] * is_current, trends=partial(trends, reading))


def _method(reading: Reading) -> Iterator[str]:
    yield (
        "An alarm comes from a self-starting Shiryaev-Roberts chart over three sizes of rise and of fall. It "
        "allows for the doubt about the baseline, and for the usual variation from one period to the next "
        "(overdispersion) with its autocorrelation, which are learned from the counts."
    )
    yield (
        "An alarm stands until the rate is back, or until the new level has lasted long enough to become the "
        "baseline. It is a reason to look closer, and says nothing of the cause."
    )
    yield (
        "The rate now is an estimate of the underlying level, without that variation, so it is not just the "
        "latest period's rate. Its interval allows for a change not yet seen."
    )
    if reading.option("expected") or reading.option("adjust"):
        yield "Each period is judged by its own case mix. The rates shown are at the group's average mix."
