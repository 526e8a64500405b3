"""Seeded simulations of `compare` on users and on strata, and its claims on half of an archive.

python benchmarks/experiment_simulations.py [--tests 2000] [--archive upworthy.csv.gz]
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import outof
from outof.inference.experiments.pairs import pairs_of_units
from outof.inference.experiments.sequential_test import direction
from outof.inference.experiments.strata import StratumSums
from outof.inference.experiments.units import UnitSums, design_effects

LOOKS, USERS, RISK = 20, 100, 0.05
COUNTS = {"arm": "arm", "by": "test", "count": "k", "total": "n", "split": "any", "allow_totals": True}
# The deviation of the log of a user's views, the correlation, and the power of the views in a user's rate.
POPULATIONS = [(1, 0.1, 0), (1.5, 0.002, 0), (1.5, 0.1, 0), (2, 0.1, 0), (1.5, 0.1, -0.25), (1.5, 0.1, 0.1)]
POPULATIONS += [(1.5, 0.1, 0.25)]


def users(
    rng: np.random.Generator, tests: int, sigma: float, correlation: float, power: float
) -> pd.DataFrame:
    test, arm, user = np.indices((tests, 2, USERS)).reshape(3, -1)
    n = np.ceil(rng.lognormal(1.5, sigma, len(arm))).astype(int)
    rate, strength = np.minimum(0.05 * (n / 5) ** power, 0.6), 1 / correlation - 1
    k = rng.binomial(n, rng.beta(rate * strength, (1 - rate) * strength))
    return pd.DataFrame({"test": test, "arm": arm, "cohort": user % 5, "k": k, "n": n})


def coverage(table: pd.DataFrame, within: list[str]) -> float:
    found = outof.compare(table, within=within, **COUNTS).dropna(subset="lift_lower")
    return float(((found["lift_lower"] < 0) & (found["lift_upper"] > 0)).mean())


def has_verdict(result: pd.DataFrame) -> NDArray[np.bool_]:
    """Each test's verdict from the result's sums, as if it were alone in its table and had all the risk."""
    column = {name: result[name].to_numpy(float) for name in result.columns if name != "verdict"}
    count, size = column["count"], column["total"]
    if "mh_weight" in column:
        sums = StratumSums._make(column[name][1::2] for name in StratumSums._fields)
        pairs = sums.as_pairs(size[::2] + size[1::2], whole=True)
    else:
        units, test = UnitSums._make(map(column.get, UnitSums._fields)), column["test"].astype(int)
        both = np.arange(len(test)).reshape(-1, 2).T
        pairs = pairs_of_units(
            count, size, design_effects(count, size, units, test, whole=True), both, whole=True
        )
    (k, j), (n, m), *_ = pairs.for_tests()
    return direction(k, n, j, m, RISK) != 0


def false_verdicts(batch: Callable[[int], pd.DataFrame], within: list[str]) -> float:
    """The share of tests with a verdict at any look. Each look adds a batch through `previous`."""
    result, found = None, []
    for look in range(LOOKS):
        result = outof.compare(batch(look), within=within, previous=result, new_units=bool(look), **COUNTS)
        found.append(has_verdict(result))
    return float(np.any(found, axis=0).mean())


def ramp(rng: np.random.Generator, tests: int, rate: float, day: int) -> pd.DataFrame:
    """A day on which the new arm's share has grown, from 1% to half, and the rate of both with it."""
    (test, arm), share = np.indices((tests, 2)).reshape(2, -1), 0.01 * 50 ** (day / (LOOKS - 1))
    n = rng.binomial(2000, np.where(arm, share, 1 - share))
    k = rng.binomial(n, rate * (1 + 2 * day / LOOKS))
    return pd.DataFrame({"test": test, "arm": arm, "cohort": day, "k": k, "n": n})


def claims(rng: np.random.Generator, archive: pd.DataFrame) -> NDArray[np.float64]:
    """What winners claim on half of each arm over what the other half gives, without a prior and with."""
    clicks, views, test = archive["clicks"], archive["impressions"], archive["test"]
    k = rng.hypergeometric(clicks, views - clicks, views // 2)
    halves = [archive.assign(k=k, n=views // 2), archive.assign(k=clicks - k, n=views - views // 2)]
    raw, shrunk = (outof.compare(halves[0], prior=prior, **COUNTS) for prior in (None, "learn"))
    rate, smoothed = ((halves[1]["k"] + more) / halves[1]["n"] for more in (0, 0.5))
    gain, log_ratio = (each - each.groupby(test).transform("first") for each in (rate, np.log(smoothed)))
    is_best = raw["observed"] == raw["observed"].groupby(test).transform("max")
    winners = [(raw["lift"] > 0) & chosen for chosen in (is_best, raw["p_value"] < RISK)]
    return np.array(
        [
            [
                [
                    found["difference"][won].sum() / gain[won].sum(),
                    np.log1p(found["lift"][won]).sum() / log_ratio[won].sum(),
                ]
                for found in (raw, shrunk)
            ]
            for won in winners
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=2000)
    parser.add_argument("--archive")
    arguments = parser.parse_args()
    rng, tests = np.random.default_rng(0), arguments.tests
    warnings.simplefilter("ignore", outof.Note)
    if arguments.archive:
        print("Claimed over delivered: difference and log ratio as observed, then both under a learned prior")
        ratios = np.mean([claims(rng, pd.read_csv(arguments.archive)) for _ in range(5)], axis=0)
        for name, found in zip(("best of its test", "p below 0.05"), ratios, strict=True):
            print(f"  {name:18}", *(f"{ratio:5.2f}" for ratio in found.ravel()))
    print(f"Coverage at {USERS} users an arm, alone and in five strata; false verdicts over {LOOKS} looks")
    for population in POPULATIONS:
        table = users(rng, tests, *population)
        covered = [coverage(table, within) for within in ([], ["cohort"])]
        false = false_verdicts(lambda _, kind=population: users(rng, tests // 4, *kind), [])
        print(f"  {population!s:18}", *(f"{share:6.1%}" for share in (*covered, false)), flush=True)
    for rate in (0.002, 0.05, 0.3):
        false = false_verdicts(partial(ramp, rng, tests // 4, rate), ["cohort"])
        print(f"False verdicts of a ramp from a rate of {rate:.1%}: {false:.1%}", flush=True)


if __name__ == "__main__":
    main()
