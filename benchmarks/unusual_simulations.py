"""How often `unusual` is false, and how much of what `flag` finds it finds too, in seeded simulations.

Each simulated table is one stratum of a single call, with its false discoveries controlled alone.
"""

import numpy as np
from scipy import special

from outof.inference.testing.exact_tests import fisher_test, sum_of_rest
from outof.inference.testing.fdr import q_values
from outof.inference.testing.overdispersion import Spread

# name: the true rates, as a Beta's shapes or a logit-normal's median and deviation; and the median total.
WORLDS = {
    "Beta(1, 50), small groups": ("beta", 1, 50, 50),
    "Beta(2, 40), large groups": ("beta", 2, 40, 10_000),
    "Beta(20, 380)": ("beta", 20, 380, 300),
    "Beta(200, 1800), large groups": ("beta", 200, 1800, 10_000),
    "Beta(2, 2)": ("beta", 2, 2, 300),
    "Beta(0.5, 5)": ("beta", 0.5, 5, 1000),
    "logit-normal at 2%, deviation 1, small groups": ("logit", 0.02, 1, 50),
    "logit-normal at 15%, deviation 0.6, large groups": ("logit", 0.15, 0.6, 10_000),
    "logit-normal at 10%, deviation 0.15": ("logit", 0.1, 0.15, 300),
    "logit-normal at 50%, deviation 1": ("logit", 0.5, 1, 1000),
    "one rate of 10%": ("logit", 0.1, 0, 300),
}


def _found(count, total, every_flag=False):
    """For tables in rows: the groups that are flagged against the rest, and those that are unusual.

    Without `every_flag` the exact test, which is the slow part, is made only where it could matter to those.
    """
    k, n = count.ravel().astype(float), total.ravel().astype(float)
    strata = np.repeat(np.arange(len(count)), count.shape[1])
    beyond = Spread.of(k, n, strata, None, exposure=False).test(k, n, strata, None, 0.05)
    some, p_values = (beyond.p_value < 1) | every_flag, np.ones((2, len(k)))
    exact = fisher_test(k[some], n[some], sum_of_rest(k, strata)[some], sum_of_rest(n, strata)[some])
    larger = np.maximum(exact.p_value, beyond.p_value[some])
    p_values[:, some] = exact.p_value, np.where(exact.above == beyond.above[some], larger, 1)
    return (np.array([q_values(table) <= 0.05 for table in p.reshape(count.shape)]) for p in p_values)


def false_tables(world, groups, tables, seed=0):
    """The share of tables with any unusual group. Totals vary by a factor of e."""
    rng, (family, first, second, typical_total) = np.random.default_rng(seed), WORLDS[world]
    shape = tables, groups
    rate = (
        rng.beta(first, second, shape)
        if family == "beta"
        else special.expit(rng.normal(special.logit(first), second, shape))
    )
    total = np.ceil(rng.lognormal(np.log(typical_total), 1, shape)).astype(int)
    _, unusual = _found(rng.binomial(total, rate), total)
    return unusual.any(axis=1).mean()


def power(cases, outliers, tables, groups=300, seed=0):
    """Of the groups with doubled odds, among others at 10%: the shares that are flagged, and unusual."""
    rate, total = np.full((tables, groups), 0.1), np.full((tables, groups), cases)
    rate[:, :outliers] = 2 / 11
    count = np.random.default_rng(seed).binomial(total, rate)
    return [found[:, :outliers].mean() for found in _found(count, total, every_flag=True)]


def main():
    sizes = {10: 1000, 30: 500, 300: 100, 3000: 20, 100_000: 5}
    print("| true rates | " + " | ".join(f"{groups:,} groups" for groups in sizes) + " |")
    print("| --- |" + " ---: |" * len(sizes))
    for world in WORLDS:
        shares = (false_tables(world, *size) for size in sizes.items())
        print(f"| {world} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)
    for cases in (100, 150, 200, 300):
        for outliers in (3, 15):
            flagged, unusual = power(cases, outliers, 100)
            print(f"{outliers} of 300 groups of {cases}: {flagged:.1%} flagged, {unusual:.1%} unusual")


if __name__ == "__main__":
    main()
