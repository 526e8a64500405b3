"""False flags and coverage with `adjust`, `hidden` and `within`, in seeded simulations.

The tests run small versions.
"""

import warnings

import numpy as np
import pyarrow as pa
from scipy import special, stats

import outof

# How the log odds depend on a severity that is normal in each group. The last is given as its exponential.
CURVES = {
    "slightly bent": lambda x: -2.5 + 0.6 * x + 0.05 * x**2,
    "U-shaped": lambda x: -3 + 0.4 * x + 0.3 * x**2,
    "levelling off": lambda x: -2.5 + 1.5 * np.tanh(x),
    "a step": lambda x: -3 + 1.5 * (x > 0.7),
    "logarithmic": lambda x: -2.5 + 0.8 * x,
}


def _rates(columns, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", outof.Note)
        result = outof.rates(pa.table(columns), **options)
    return {name: result[name].to_numpy() for name in result.column_names}


def patients(curve, cases, groups, rng, giant=False):
    """Groups that differ in case mix alone. A giant holds a third of the cases, and the sickest."""
    share, severity = np.ones(groups), rng.normal(0, 0.6, groups)
    if giant:
        share[0], severity[0] = (groups - 1) / 2, 1.2
    group = rng.choice(groups, cases, p=share / share.sum())
    x, urgent = rng.normal(severity[group]), rng.random(cases) < rng.uniform(0.1, 0.5, groups)[group]
    return {
        "group": group,
        "severity": np.exp(x) if curve == "logarithmic" else x,
        "urgent": urgent,
        "died": rng.random(cases) < special.expit(CURVES[curve](x) + 0.7 * urgent),
    }


def with_case_mix(curve, cases, groups, tables, giant=False, reference=False, seed=0):
    """The share of tables with a flag, and how often the ratio's limits hold 1: for all, and the first."""
    rng, flagged, covered = np.random.default_rng(seed), [], []
    for _ in range(tables):
        earlier = pa.table(patients(curve, cases, groups, rng)) if reference else None
        table = patients(curve, cases, groups, rng, giant)
        found = _rates(table, by="group", outcome="died", adjust=["severity", "urgent"], reference=earlier)
        flagged.append(found["q_value"].min() <= 0.05)
        covered.append((found["ratio_lower"] <= 1) & (found["ratio_upper"] >= 1))
    return np.mean(flagged), np.mean(covered), np.mean(covered, axis=0)[0]


def counties(between, within, rng, strata=50):
    """Counties of one to eight hospitals at about 7%, whose log odds deviate so. The first has one."""
    county = np.repeat(np.arange(strata), np.append(1, rng.integers(1, 9, strata - 1)))
    total = np.ceil(rng.lognormal(4.5, 1, len(county))).astype(int)
    logit = special.logit(0.07) + rng.normal(0, between, strata)[county] + rng.normal(0, within, len(county))
    rate = special.expit(logit)
    return {
        "county": county,
        "hospital": np.arange(len(county)),
        "k": rng.binomial(total, rate),
        "n": total,
    }, rate


def learned_by_county(table):
    return _rates(
        table, by="hospital", within="county", count="k", total="n", prior="learn", allow_totals=True
    )


def coverage_by_county(between, within, tables, strata=50, seed=0):
    rng, covered = np.random.default_rng(seed), []
    for _ in range(tables):
        table, rate = counties(between, within, rng, strata)
        found = learned_by_county(table)
        covered.extend((found["lower"] <= rate) & (rate <= found["upper"]))
    return np.mean(covered)


def coverage_of_outlying_county(tables, seed=0):
    """Thirty cases at 30%, among fifty counties at 7%. Each likely count is weighed by its chance."""
    rng, covered = np.random.default_rng(seed), 0.0
    for _ in range(tables):
        table, _ = counties(0, 0, rng, 51)
        for count in range(5, 17):
            table["k"][0], table["n"][0] = count, 30
            found = learned_by_county(table)
            covered += stats.binom.pmf(count, 30, 0.3) * (found["lower"][0] <= 0.3 <= found["upper"][0])
    return covered / tables


def with_hidden_counts(tables, totals_too=False, rows=1, seed=0):
    """300 groups at about 10%, with counts below 11 hidden. The coverage, and the mean typical rate."""
    rng, covered, typical = np.random.default_rng(seed), [], []
    for _ in range(tables):
        rate, group = rng.beta(20, 180, 300), np.repeat(np.arange(300), rows)
        total = np.ceil(rng.lognormal(4.7, 0.8, len(group)))
        count = rng.binomial(total.astype(int), rate[group])
        table = {
            "group": group,
            "k": pa.array(count, mask=count < 11),
            "n": pa.array(total, mask=(count < 11) & totals_too),
        }
        found = _rates(table, by="group", count="k", total="n", hidden=11, prior="learn", allow_totals=True)
        known = found["total"] > 0
        covered.extend(((found["lower"] <= rate) & (rate <= found["upper"]))[known])
        typical.append(found["prior_mean"][known].mean())
    return np.mean(covered), np.mean(typical)


if __name__ == "__main__":
    print(
        "| risk | table | tables with a flag | coverage | of the first |\n| --- | --- | ---: | ---: | ---: |"
    )
    for name, cases, groups, tables, giant, reference in (
        ("20 groups of 200", 4000, 20, 200, False, False),
        ("one holds a third of 4,000", 4000, 20, 200, True, False),
        ("one holds a third of 30,000", 30_000, 10, 200, True, False),
        ("a third of 4,000, by a reference", 4000, 20, 200, True, True),
    ):
        for seed, curve in enumerate(CURVES):
            figures = with_case_mix(curve, cases, groups, tables, giant, reference, seed)
            print(f"| {curve} | {name} | " + " | ".join(f"{each:.1%}" for each in figures) + " |", flush=True)
    for between, within, strata in ((0, 0, 50), (0.3, 0.3, 50), (1, 0.1, 50), (0.1, 0.7, 50), (0.5, 0.3, 3)):
        figure = coverage_by_county(between, within, 1000 // strata if strata > 10 else 80, strata)
        print(
            f"{strata} counties, deviations {between} between and {within} within: {figure:.1%}", flush=True
        )
    print(f"An outlying county: {coverage_of_outlying_county(8):.1%}")
    for name, totals_too, rows in (
        ("counts", False, 1),
        ("counts, 4 rows a group", False, 4),
        ("totals too", True, 1),
    ):
        print(
            "Hidden {}: coverage {:.1%}, typical rate {:.2%}".format(
                name, *with_hidden_counts(20, totals_too, rows)
            )
        )
