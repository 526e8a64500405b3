"""How often learned intervals hold the truth, in seeded simulations. The tests run small versions.

Each simulated table is one level of a single call, so thousands of tables take seconds.
"""

import numpy as np
import workloads
from scipy import special

from outof.inference.empirical_bayes.learning import learn
from outof.inference.empirical_bayes.ranking import ranks

# name: the shapes of the Beta that the true rates follow, or one rate for all; and the median total.
WORLDS = {
    "rare": ((1, 50), 50),
    "similar": ((20, 380), 100),
    "identical": (0.05, 100),
    "spread out": ((2, 5), 20),
    "clicks": ((2, 40), 10_000),
}
# Equal sizes and rates; uneven sizes; those with varied rates; and uneven exposures.
FEW_EVENTS = ("equal", "uneven", "varied", "exposure")


def _tables(world, groups, tables, rng):
    shapes, typical_total = WORLDS[world]
    rate = rng.beta(*shapes, (tables, groups)) if np.ndim(shapes) else np.full((tables, groups), shapes)
    return rate, np.ceil(rng.lognormal(np.log(typical_total), 1, rate.shape))


def _learned(rate, total, rng, exposure=False, trend=None):
    count = rng.poisson(rate * total) if exposure else rng.binomial(total.astype(int), rate)
    levels = np.repeat(np.arange(len(rate)), rate.shape[1])
    return learn(
        count.ravel(), total.ravel(), strata=levels, exposure=exposure, trend=trend
    ).posterior, levels


def _covered(rate, total, rng, exposure=False, trend=None):
    lower, upper = _learned(rate, total, rng, exposure, trend)[0].interval()
    return ((lower <= rate.ravel()) & (rate.ravel() <= upper)).reshape(rate.shape)


def coverage(world, groups, tables, exposure=False, seed=0):
    rng = np.random.default_rng(seed)
    return _covered(*_tables(world, groups, tables, rng), rng, exposure).mean()


def coverage_of_small_groups(tables, smooth, ends=(0.04, 0.02), trend=None, seed=0):
    """300 groups, whose rates run between the `ends` with size, by a smooth slope or in two classes."""
    rng = np.random.default_rng(seed)
    size = rng.random((tables, 300)) if smooth else rng.integers(0, 2, (tables, 300)) * 0.8 + 0.1
    total = np.ceil(20 * 250**size * rng.uniform(0.7, 1.4, size.shape))
    mean = special.expit(np.interp(size, [0.1, 0.9], special.logit(ends)))
    return _covered(rng.beta(mean * 2000, (1 - mean) * 2000), total, rng, trend=trend)[size < 0.25].mean()


def coverage_with_few_events(events, groups, tables, kind="equal", seed=0):
    """Groups of about 100 cases that expect so many `events` in all. `kind` is one of `FEW_EVENTS`."""
    rng, shape = np.random.default_rng(seed), (tables, groups)
    total = np.full(shape, 100.0) if kind == "equal" else np.ceil(rng.lognormal(4.1, 1, shape))
    rate = events / total.sum(axis=1, keepdims=True) * (rng.gamma(2, 0.5, shape) if kind == "varied" else 1)
    return _covered(np.broadcast_to(np.minimum(rate, 1), shape), total, rng, kind == "exposure").mean()


def coverage_of_lone_outliers(tables, seed=0):
    """One group of 20 cases at 50%, among 500 of 100 cases at 5%."""
    rate, total = np.full((tables, 501), 0.05), np.full((tables, 501), 100.0)
    rate[:, 0], total[:, 0] = 0.5, 20
    return _covered(rate, total, np.random.default_rng(seed))[:, 0].mean()


def squared_error_over_raw(groups, seed=0):
    """On the rare workload's totals and rates."""
    rng, (_, total) = np.random.default_rng(seed + 1), workloads.counts("rare", groups, seed)
    rate = rng.beta(1, 50, groups)
    count = rng.binomial(total, rate)
    return np.mean((learn(count, total).posterior.mean() - rate) ** 2) / np.mean((count / total - rate) ** 2)


def coverage_of_ranks(world, groups, tables, seed=0):
    rng = np.random.default_rng(seed)
    rate, total = _tables(world, groups, tables, rng)
    posterior, levels = _learned(rate, total, rng)
    _, lower, upper = ranks(posterior, strata=levels)
    truth = 1 + (-rate).argsort(axis=1).argsort(axis=1).ravel()
    return np.mean((lower <= truth) & (truth <= upper))


def main():
    sizes = (5, 12, 30, 1000)
    print("| true rates | " + " | ".join(f"{groups:,} groups" for groups in sizes) + " |")
    print("| --- |" + " ---: |" * len(sizes))
    rows = {world: lambda *size, world=world: coverage(world, *size) for world in WORLDS}
    rows["rare, per exposure"] = lambda *size: coverage("rare", *size, exposure=True)
    rows |= {
        f"{world}, ranks": lambda *size, world=world: coverage_of_ranks(world, *size)
        for world in ("rare", "clicks")
    }
    for name, simulate in rows.items():
        shares = [simulate(groups, max(30_000 // groups, 100)) for groups in sizes]
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)
    print()
    for ends in ((0.04, 0.02), (0.02, 0.04), (0.12, 0.25)):
        for smooth, name in ((True, "smoothly"), (False, "in two classes")):
            default, plain = (coverage_of_small_groups(60, smooth, ends, trend) for trend in (None, False))
            print(f"Small groups, {ends} {name}: {default:.1%}, and with trend=False {plain:.1%}", flush=True)
    for groups in (3, 10, 100):
        for events in (0.1, 0.5, 1.5, 3, 5, 10):
            shares = (coverage_with_few_events(events, groups, 4000 // groups, kind) for kind in FEW_EVENTS)
            print(f"{events} events in {groups} groups:", *(f"{share:.1%}" for share in shares), flush=True)
    print(f"Lone outliers: {coverage_of_lone_outliers(4000):.1%}")
    print(f"Squared error over the raw rates', rare workload: {squared_error_over_raw(1_000_000):.2f}")


if __name__ == "__main__":
    main()
