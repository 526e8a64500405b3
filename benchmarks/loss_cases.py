"""`Loss`, `sum_losses` and `losses` at four sizes, beside SciPy, NumPy simulations and `aggregate`.

A simulation is given as many draws as put every figure within 1%, 19 times in 20. Ours are within 0.1%.
Run as a script, this file prints how time and memory grow with the events.
"""

import math
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import loss_peers as peers
import numpy as np
import pyarrow as pa
from harness import Case, best_seconds
from scipy import special, stats

import outof
from outof.analyses.losses.options import RETURN_PERIODS
from outof.inference.losses.sums import MOST_LOSSES

PERIODS = np.array(RETURN_PERIODS, float)
FIXED = {"frequency": "frequency", "mean": "mean"}
SPREAD = FIXED | {"std": "std", "value": "value"}


def cases(groups: int, seed: int) -> Iterator[Case]:
    sizes = sorted({1, 100, 10_000, groups})
    for size in sorted({*sizes, 30_000}):
        yield from _curve_cases(size, seed)
    for size in sorted({min(size, MOST_LOSSES) for size in sizes}):
        yield from _sum_cases(size, seed)
    for size in sizes:
        yield from _array_cases(size, seed)


def _draws_for_one_percent(chances: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    """From a quantile's standard error. `lower` and `upper` are the quantiles at chances 10% apart."""
    slope = np.log(upper / lower) / math.log(1.1)
    return max(((1.96 * slope / 0.01) ** 2 * (1 - chances) / chances).max(), 10 / chances.min())


def _curve_cases(size: int, seed: int) -> Iterator[Case]:
    spread = peers.event_table(size, seed)
    table = pa.table(spread._asdict())
    ours = partial(outof.losses, table, **SPREAD)
    around = [ours(return_periods=PERIODS * 1.1**half) for half in (-0.5, 0.5)]
    years = max(
        _draws_for_one_percent(1 / PERIODS, *(curve[name].to_numpy() for curve in around))
        for name in ("oep", "aep")
    )
    timed = min(int(years), 1_000_000)
    simulate = partial(peers.simulated_curves, spread, PERIODS, timed, seed)
    name, target = f"losses, {size:,} events", 20 if size == 30_000 else 2
    yield Case(name, f"NumPy, {years:,.0f} years", ours, simulate, target, years / timed)
    if size == 30_000:
        return
    fixed = partial(outof.losses, table, **FIXED)
    if find_spec("aggregate"):
        # With deviations, it would take many minutes on the larger tables.
        if size <= 100:
            yield Case(name, "aggregate", ours, partial(_aggregate, spread), 2)
        yield Case(f"{name}, fixed", "aggregate", fixed, partial(_aggregate_fixed, spread), 2)
    else:
        print(f"| {name} | not timed: aggregate is in the bench extra | | | | |")


def _aggregate(events: peers.Events) -> object:
    """The aggregate losses alone, on the library's usual 65,536 cells."""
    from aggregate import Aggregate

    alpha, beta = peers.shapes(*events[1:])
    severity = {"sev_name": "beta", "sev_a": alpha, "sev_b": beta, "sev_scale": events.value, "sev_wt": 1}
    model = Aggregate("events", exp_en=events.frequency, freq_name="poisson", **severity)
    model.update(log2=16, bs=events.value.max() / 2**16)
    return model.q(1 - 1 / PERIODS)


def _aggregate_fixed(events: peers.Events) -> object:
    from aggregate import Aggregate

    order, a_year = np.argsort(events.mean), events.frequency.sum()
    severity = {"sev_xs": events.mean[order], "sev_ps": events.frequency[order] / a_year}
    model = Aggregate("events", exp_en=a_year, freq_name="poisson", sev_name="dhistogram", **severity)
    model.update(log2=16, bs=16 * events.mean.max() / 2**16)
    return model.q(1 - 1 / PERIODS)


def _sum_cases(size: int, seed: int) -> Iterator[Case]:
    moments = peers.buildings(size, seed)
    # The simulation is timed on some of the losses.
    sample = [column[:50] for column in moments]
    for correlation in (0, 0.3):

        def ours(chances: object = 0.005, correlation: float = correlation) -> np.ndarray:
            return outof.sum_losses(outof.Loss(*moments), correlation=correlation).isf(chances)

        draws = int(_draws_for_one_percent(np.array(0.005), *ours(0.005 * 1.1 ** np.array([0.5, -0.5]))))
        yield Case(
            f"sum_losses, {size:,} losses, correlation {correlation}",
            f"NumPy, {draws:,} draws",
            ours,
            lambda c=correlation, n=draws: np.quantile(peers.simulated_sums(*sample, c, n, seed), 0.995),
            2,
            size / len(sample[0]),
        )


def _array_cases(size: int, seed: int) -> Iterator[Case]:
    moments = peers.buildings(size, seed)
    mean, std, value = moments if size > 1 else (float(column[0]) for column in moments)
    loss, (alpha, beta) = outof.Loss(mean, std, value), peers.shapes(mean, std, value)
    frozen, rng, calls = (
        stats.beta(alpha, beta, scale=value),
        np.random.default_rng(seed),
        max(10_000 // size // 10, 1),
    )

    def tail_mean() -> object:
        return mean * (1 - special.betainc(alpha + 1, beta, frozen.ppf(0.99) / value)) / 0.01

    for name, ours, peer in (
        (
            "Loss()",
            partial(outof.Loss, mean, std, value),
            lambda: stats.beta(*peers.shapes(mean, std, value), scale=value),
        ),
        ("Loss.cdf", partial(loss.cdf, mean), partial(frozen.cdf, mean)),
        ("Loss.ppf", partial(loss.ppf, 0.99), partial(frozen.ppf, 0.99)),
        ("Loss.tail_mean", partial(loss.tail_mean, 0.99), tail_mean),
        (
            "Loss.mean_after",
            partial(loss.mean_after, mean, std),
            partial(peers.layer_mean, alpha, beta, value, mean, std),
        ),
        ("Loss.rvs", partial(loss.rvs, rng=rng), partial(frozen.rvs, random_state=rng)),
    ):
        title = f"{name}, {size:,} losses" + f", {calls:,} calls" * (calls > 1)
        yield Case(title, "SciPy", partial(_repeat, ours, calls), partial(_repeat, peer, calls), 2)


def _repeat(call: Callable[[], object], times: int) -> None:
    for _ in range(times):
        call()


def findings(groups: int, seed: int) -> Iterator[tuple[str, float, str, bool]]:
    """As in `scaling`: what was measured, its value, the target in words, and whether that is met."""
    tables = [pa.table(peers.event_table(size, seed)._asdict()) for size in (groups // 10, groups)]
    calls = [partial(outof.losses, table, **SPREAD) for table in tables]
    short, long = best_seconds(*calls)
    yield "time for ten times the events", long / short, "about 10", long / short < 12
    tracemalloc.start()
    calls[1]()
    ratio = tracemalloc.get_traced_memory()[1] / tables[1].nbytes
    tracemalloc.stop()
    yield "peak memory over the table of events", ratio, "4 or less", ratio <= 4


if __name__ == "__main__":
    for finding in findings(1_000_000, 2027):
        print("{}: {:.2f} (target: {})".format(*finding))
