"""`monitor` on a year of days, beside loops over two peers and its own method in plain NumPy."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
from harness import Case, best_seconds

import outof
from outof.inference.changes import estimates, scan, shared
from outof.inference.changes.state import Cells, Rules, blank_state
from outof.kernels import changes

COUNTS = {"by": "shop", "count": "failed", "total": "calls"}
DAILY = {**COUNTS, "date": "day", "period": "day"}
_LOOPED = 100


def days_of(groups: int, days: int, seed: int, first: int = 0) -> pl.DataFrame:
    """About 20 calls a day at 5%. One shop in a hundred doubles its odds from day 200."""
    rng = np.random.default_rng(seed + first)
    day, shop = np.divmod(np.arange(groups * days), groups)
    calls = 1 + rng.poisson(19, len(day))
    failed = rng.binomial(calls, np.where((shop % 100 == 0) & (day + first >= 200), 2 / 21, 0.05))
    names = pl.Series([f"shop {number:07}" for number in range(groups)])
    dates = np.datetime64("2026-01-01") + first + day
    return pl.DataFrame({"shop": names[shop], "day": dates, "failed": failed, "calls": calls})


def focus_loop(table: pd.DataFrame) -> dict[str, int]:
    """It has no binomial, so it gets the counts as Poisson's, and nets nothing out."""
    from changepoint_online import Focus, Poisson

    alarms = {}
    for shop, counts in table.groupby("shop")["failed"]:
        detector = Focus(Poisson())
        for day, count in enumerate(counts.tolist()):
            detector.update(count)
            if detector.statistic() > 15:
                alarms[shop], detector = day, Focus(Poisson())
    return alarms


class _InNumpy:
    """A kernel's formulas on whole arrays, with no workspace and no copies."""

    def __init__(self, kernel, formulas):
        self.inputs, self.outputs, self.formulas = kernel.inputs, kernel.outputs, formulas

    def __call__(self, *arrays, settings=None):
        lane = SimpleNamespace(settings=settings, **dict(zip(self.inputs, arrays, strict=True)))
        with np.errstate(all="ignore"):
            self.formulas(lane)
        return [getattr(lane, name) for name in self.outputs]


def in_numpy(table: pd.DataFrame) -> object:
    """pandas lays out the days, and the same formulas run with NumPy's own functions. Nothing is checked."""
    wide = table.pivot(index="day", columns="shop", values=["failed", "calls"])
    count, size = (wide[name].to_numpy(float) for name in ("failed", "calls"))
    (day, shop), groups = np.nonzero(size), size.shape[1]
    cells, rules = Cells(day, shop, count.ravel(), size.ravel()), Rules()
    own = {"log": np.log, "exp": np.exp, "larger": np.maximum, "smaller": np.minimum, "clip": np.clip}
    with ExitStack() as stack:
        stack.enter_context(mock.patch.multiple(changes, **own))
        step = _InNumpy(changes.against_own, lambda lane: changes._step(lane, has_target=False))
        stack.enter_context(mock.patch.object(scan, "against_own", step))
        now = _InNumpy(changes.estimate_now, changes._level_now.__wrapped__)
        stack.enter_context(mock.patch.object(estimates, "estimate_now", now))
        for name, sweep in (("predict", changes._predicted), ("score_counts", changes._scored)):
            stack.enter_context(
                mock.patch.object(shared, name, _InNumpy(getattr(changes, name), sweep.__wrapped__))
            )
        totals, watch = scan.Totals.of(cells), scan.Watch(blank_state(groups), rules)
        list(watch.steps(cells, watch.learning(totals, np.arange(groups) / groups)))
        whole = scan.Watch(blank_state(1), rules)
        list(whole.steps(totals.cells, whole.learning(totals, None)))
        return estimates.rates_of(
            estimates.snapshot(watch.state, 1.0, watch.shared.latest, rules), 0.95, rules
        )


def cases(groups: int, seed: int) -> Iterator[Case]:
    shops = groups // 100
    year = days_of(shops, 365, seed).to_pandas()
    some, name = year[year.shop < f"shop {_LOOPED:07}"], f"{shops:,} groups by 365 days"

    def ours() -> object:
        return outof.monitor(year, **DAILY)

    yield Case(f"{name}, looped", "changepoint-online", ours, lambda: focus_loop(some), 50, shops / _LOOPED)
    yield Case(f"{name}, vectorised", "pandas and NumPy", ours, lambda: in_numpy(year), 2)
    past, today = days_of(groups, 2, seed), days_of(groups, 1, seed, first=2)
    state, counts = outof.monitor(past, **DAILY), outof.rates(past, **COUNTS)
    yield Case(
        f"One more day, {groups:,} groups",
        "rates with previous",
        lambda: outof.monitor(today, previous=state, **DAILY),
        lambda: outof.rates(today, previous=counts, **COUNTS),
        0.5,
    )


# A binomial CUSUM for each shop, which is told the baseline and the shift. R times the loop itself.
_SURVEILLANCE = """
suppressMessages(library(surveillance))
rows <- read.csv(file("stdin"))
both <- function(p, days) matrix(c(p, 1 - p), 2, days)
mass <- function(y, size, mu, log = FALSE) dbinom(y[1, ], size, mu[1, ], log = log)
cat(system.time(for (shop in split(rows, rows$shop)) {
  days <- nrow(shop)
  counts <- cbind(shop$failed, shop$calls - shop$failed)
  series <- sts(counts, population = cbind(shop$calls, shop$calls), multinomialTS = TRUE)
  categoricalCUSUM(series, list(range = 1:days, h = 12, pi0 = both(0.05, days), pi1 = both(2 / 21, days),
    dfun = function(y, size, mu, log) mass(cbind(y), size, cbind(mu), log), ret = "value"))
})[["elapsed"]])
"""


def findings(groups: int, seed: int) -> Iterator[tuple[str, float, str, bool]]:
    year = days_of(groups // 100, 365, seed).to_pandas()
    some = year[year.shop < f"shop {_LOOPED:07}"].to_csv(index=False)
    if shutil.which("Rscript"):
        done = subprocess.run(
            ["Rscript", "-e", _SURVEILLANCE], input=some, capture_output=True, text=True, check=False
        )
        if not done.returncode:
            (ours,) = best_seconds(lambda: outof.monitor(year, **DAILY))
            ratio = float(done.stdout) * groups / 100 / _LOOPED / ours
            yield "Times as fast as a loop over R's surveillance", ratio, "50x", ratio >= 50
