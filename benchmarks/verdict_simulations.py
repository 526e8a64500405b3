"""Seeded simulations of the verdict of `compare`: how often it is false, and how long it takes.

python benchmarks/verdict_simulations.py [--tests 2000] [--seed 0]
"""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np

import outof
from outof.inference.experiments.sequential_test import direction

RISK = 0.05
LOOKS_PER_FIXED_SAMPLE = 10
LIFTS = [(0.001, 0.05), (0.001, 1), (0.02, 0.02), (0.02, 0.2), (0.02, 4), (0.2, 0.005), (0.2, 0.01)]
LIFTS += [(0.2, 0.1), (0.2, 1), (0.5, 0.02), (0.5, 0.5), (0.9, -0.1), (0.2, 0.001)]


def false_winners(
    rng: np.random.Generator, tests: int, rate: Any, cases: Any, segments: int = 1, *, greedy: bool = False
) -> float:
    """The share of tests of identical arms with any verdict. `cases` has a row a look, a column an arm.

    If `greedy`, the arm that leads gets nine times its cases.
    """
    arms = cases.shape[1]
    count, total = np.zeros((2, tests, segments, arms), int)
    risk, found = RISK / (segments * (arms - 1)), np.zeros(tests, bool)
    for new, rate_now in zip(cases, np.broadcast_to(rate, len(cases)), strict=True):
        leads = (count / np.maximum(total, 1)).argmax(axis=-1)[..., None] == np.arange(arms)
        new = new * np.where(leads & greedy, 9, 1)
        count, total = count + rng.binomial(new, rate_now), total + new
        signs = direction(count[..., 1:], total[..., 1:], count[..., :1], total[..., :1], risk)
        found |= signs.any(axis=(1, 2))
    return float(found.mean())


def cases_to_verdict(
    rng: np.random.Generator, tests: int, rates: Sequence[float], step: Sequence[int], segments: int = 1
) -> Any:
    """The cases in both arms together at each test's first right verdict, with `step` more at each look."""
    count, looks = np.zeros((tests, 2), int), np.zeros(tests)
    active, look = np.arange(tests), 0
    while len(active):
        look += 1
        count[active] += rng.binomial(step, rates, (len(active), 2))
        signs = direction(count[active, 1], look * step[1], count[active, 0], look * step[0], RISK / segments)
        looks[active] = look
        active = active[signs != np.sign(rates[1] - rates[0])]
    return looks * sum(step)


def price(
    rng: np.random.Generator, tests: int, rate: float, lift: float, segments: int = 1, share: float = 0.5
) -> float:
    """The mean sample at the verdict over the fixed-size one, with `share` of the cases in the new arm."""
    rates = (rate, rate * (1 + lift))
    fixed = outof.plan(rate=rate, lift=lift, segments=segments).total / (2 * share * (1 - share))
    step = [max(round(part * fixed / LOOKS_PER_FIXED_SAMPLE), 1) for part in (1 - share, share)]
    return float(cases_to_verdict(rng, tests, rates, step, segments).mean() / fixed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, tests = np.random.default_rng(arguments.seed), arguments.tests
    daily = np.full((20, 2), 1000)
    designs: dict[str, dict[str, Any]] = {
        "20 looks": {"cases": daily},
        "20 looks, 12 segments": {"cases": daily, "segments": 12},
        "20 looks, 12 segments, 5 arms": {"cases": np.full((20, 5), 1000), "segments": 12},
        "1,000 looks, up to 10 million cases": {"cases": np.geomspace([1, 1], 1.15e5, 1000).astype(int)},
        "20 looks, split 95 to 5": {"cases": np.tile([1900, 100], (20, 1))},
        "200 looks, 90% of traffic to the leader": {"cases": np.full((200, 2), 100), "greedy": True},
    }
    rates = (0.002, 0.05, 0.5)
    print(f"False winners at rates of {rates}")
    for name, design in designs.items():
        print(f"  {name:42}", *(f"{false_winners(rng, tests, rate, **design):6.2%}" for rate in rates))
    print("Mean sample at the verdict over the fixed-size one: two arms, 12 segments, split 90 to 10")
    for rate, lift in LIFTS:
        prices = (price(rng, tests, rate, lift, *design) for design in ((1, 0.5), (12, 0.5), (1, 0.1)))
        fixed = outof.plan(rate=rate, lift=lift).total
        print(f"  rate {rate:5.1%}, lift {lift:+7.1%}, fixed {fixed:>9,}", *(f"{p:5.2f}" for p in prices))


if __name__ == "__main__":
    main()
