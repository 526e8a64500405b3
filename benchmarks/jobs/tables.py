"""Each table function on a pandas table. The size counts the input's rows."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import table_peers as peers

import outof
from jobs import IN_A_LOOP, ROWS, Job, rows


class Use(NamedTuple):
    """A way to use a table function, whose name is the first word of `name`."""

    name: str
    rows: Callable[[int, int], object]
    options: Mapping[str, object]
    peer: Callable[[object], object]
    peer_name: str = "pandas and SciPy"
    sizes: tuple[int, ...] = ROWS

    @property
    def function(self) -> str:
        return self.name.partition(",")[0]

    def __call__(self, table: object) -> object:
        return getattr(outof, self.function)(table, **self.options)


COUNTS = {"by": "key", "count": "events", "total": "cases"}
LABELS, DRAWN = {"truth": "truth", "predicted": "predicted"}, "NumPy's draws"
# The usual way to use each function. These are also timed through the other engines and the command.
MAIN = (
    Use("rates", rows.counts, COUNTS, peers.rates),
    Use("rates, a row a case", rows.cases, {"by": "key", "outcome": "bought"}, peers.outcomes),
    Use("monitor", rows.days, COUNTS | {"date": "day", "period": "day"}, peers.alarms, "changepoint-online"),
    Use("compare", rows.users, {"arm": "arm", "outcome": "bought"}, peers.experiment, "tea-tasting"),
    Use(
        "leaderboard",
        rows.answers,
        {"model": "model", "question": "question", "outcome": "passed", "pairs": True},
        peers.pairs,
    ),
    Use("metrics", rows.labels, LABELS, peers.metrics, "scikit-learn"),
    Use("slices", rows.predictions, LABELS | {"by": peers.FEATURES}, peers.slices),
    Use("shares", rows.votes, {"by": "key", "columns": peers.STARS}, peers.shares),
    Use(
        "losses",
        rows.events,
        {name: name for name in ("frequency", "mean", "std", "value")},
        peers.losses,
        DRAWN,
        (100, 10_000, 100_000),
    ),
)
OTHERS = (
    Use("rates, flags", rows.counts, COUNTS | {"threshold": "rest"}, peers.flags),
    Use("rates, learned prior", rows.counts, COUNTS | {"prior": "learn"}, peers.learned),
    Use("rates, ranks", rows.counts, COUNTS | {"prior": "learn", "rank": True}, peers.ranked, DRAWN),
    Use("rates, by month", rows.days_as_text, COUNTS | {"date": "day", "period": "month"}, peers.by_month),
    Use(
        "rates, risk adjustment",
        rows.patients,
        {"by": "key", "outcome": "died", "adjust": peers.NUMBERS},
        peers.adjusted,
        "GPBoost",
        (500, 10_000, 200_000),
    ),
    Use(
        "rates, age standardisation",
        rows.age_bands,
        {"by": "key", "count": "cases", "exposure": "people", "adjust": "age", "standard": "pooled"},
        peers.standardised,
    ),
    Use(
        "losses, fixed amounts",
        rows.events,
        {"frequency": "frequency", "mean": "mean"},
        peers.fixed_losses,
        "aggregate",
    ),
    Use("compare, many tests", rows.arms, COUNTS | {"arm": "arm"}, peers.tests, DRAWN, (2, 100, 10_000)),
    Use(
        "shares, ratings",
        rows.votes,
        {"by": "key", "columns": peers.STARS, "scores": [1, 2, 3]},
        peers.ratings,
        DRAWN,
    ),
)


def in_pandas(make: Callable[[int, int], object], size: int, seed: int):
    return make(size, seed).to_pandas()


def jobs() -> Iterator[Job]:
    for use in (*MAIN, *OTHERS):
        yield Job(
            f"{use.name}, pandas", partial(in_pandas, use.rows), use, {use.peer_name: use.peer}, use.sizes
        )
    yield Job(
        "about", partial(result_of, MAIN[0]), lambda result: outof.about(result), {}, ROWS, runs=IN_A_LOOP
    )
    yield Job(
        "rates, with previous",
        _one_more_day,
        partial(_add_day, "rates", COUNTS),
        {"pandas and SciPy": _added},
        ROWS,
        runs=IN_A_LOOP,
    )
    yield Job(
        "monitor, with previous",
        _one_more_day,
        partial(_add_day, "monitor", MAIN[2].options),
        {},
        ROWS,
        runs=IN_A_LOOP,
    )


def result_of(use: Use, size: int, seed: int):
    return use(in_pandas(use.rows, size, seed))


def _one_more_day(size: int, seed: int):
    """Yesterday's rows and today's, and a place for yesterday's result."""
    days = (
        in_pandas(rows.counts, size, seed + day).assign(day=np.datetime64("2025-03-01") + day)
        for day in (0, 1)
    )
    return *days, {}


def _add_day(function, options, given):
    (yesterday, today, kept), call = given, partial(getattr(outof, function), **options)
    if "ours" not in kept:
        kept["ours"] = call(yesterday)
    return call(today, previous=kept["ours"])


def _added(given):
    import pandas as pd

    return peers.rates(pd.concat(given[:2]))
