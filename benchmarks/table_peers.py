"""What an analyst would write in the place of each table function. Each takes a pandas table.

None checks its rows, and most give fewer figures than ours. As a script, one runs from file to file:
`python table_peers.py NAME INPUT OUTPUT.csv`.
"""

import sys
from itertools import combinations

import numpy as np
import scipy

# Simulations of so many draws give a limit to about two digits.
DRAWS = 4000
NUMBERS = [f"x{at}" for at in range(10)]
MEASURED = ["age", "income", "length"]
FEATURES = ["region", "device", "plan", "language", "month", "rating", "returning", *MEASURED]
STARS = ["one", "two", "three"]


def estimates(count, total, prior=(1.0, 1.0)):
    """The columns that `rates` adds."""
    alpha, beta = count + prior[0], total - count + prior[1]
    mean = alpha / (alpha + beta)
    return {
        "observed": count / total,
        "mean": mean,
        "std": np.sqrt(mean * (1 - mean) / (alpha + beta + 1)),
        "lower": np.where(count == 0, 0, scipy.special.betaincinv(alpha, beta, 0.025)),
        "upper": np.where(count == total, 1, scipy.special.betaincinv(alpha, beta, 0.975)),
        "alpha": alpha,
        "beta": beta,
    }


def fitted_prior(count, total):
    """One plain Beta, with no trend, no outliers and no doubt about the fit."""

    def loss(logs):
        a, b = np.exp(logs)
        return scipy.special.betaln(a, b) - scipy.special.betaln(count + a, total - count + b).mean()

    return np.exp(scipy.optimize.minimize(loss, np.log([1.0, 20.0]), method="L-BFGS-B").x)


def _sums(table, keys="key"):
    groups = table.groupby(keys, as_index=False)[["events", "cases"]].sum()
    return groups, groups["events"].to_numpy(), groups["cases"].to_numpy()


def rates(table, keys="key"):
    groups, count, total = _sums(table, keys)
    return groups.assign(**estimates(count, total))


def outcomes(table):
    groups = table.groupby("key", as_index=False)["bought"].agg(["sum", "count"])
    return groups.assign(**estimates(groups["sum"].to_numpy(), groups["count"].to_numpy()))


def by_month(table):
    import pandas as pd

    return rates(table, ["key", pd.to_datetime(table["day"], format="%d/%m/%Y").dt.to_period("M")])


def flags(table):
    groups, count, total = _sums(table)
    chance = scipy.stats.binom(total, (count.sum() - count) / (total.sum() - total))
    p_value = np.minimum(2 * np.minimum(chance.cdf(count), chance.sf(count - 1)), 1)
    return groups.assign(**estimates(count, total), q_value=scipy.stats.false_discovery_control(p_value))


def learned(table):
    groups, count, total = _sums(table)
    return groups.assign(**estimates(count, total, fitted_prior(count, total)))


def ranked(table):
    """From 200 simulated rankings."""
    groups, rng = learned(table), np.random.default_rng(0)
    draws = [(-rng.beta(groups.alpha, groups.beta)).argsort().argsort().astype(np.int32) for _ in range(200)]
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    return groups.assign(rank_lower=lower, rank_upper=upper)


def adjusted(table):
    """The fit alone, with no ratios, limits or flags."""
    import gpboost

    model = gpboost.GPModel(
        group_data=table["key"].factorize()[0], likelihood="bernoulli_logit", num_parallel_threads=1
    )
    model.fit(y=table["died"], X=table[NUMBERS].assign(one=1.0))
    return model.get_cov_pars()


def standardised(table):
    """Fay and Feuer's limits alone, with no ratios or flags."""
    weight = table.groupby("age").people.transform("sum") / table.people.sum() / table.people
    parts = table.assign(rate=weight * table.cases, variance=weight**2 * table.cases, weight=weight)
    areas = parts.groupby("key").agg({"rate": "sum", "variance": "sum", "weight": "max"})
    rate, variance, most = areas.T.to_numpy()
    scale, quantile = (variance + most**2) / (rate + most), scipy.special.gammaincinv
    lower = quantile(rate**2 / variance, 0.025) * variance / rate
    return areas.assign(lower=lower, upper=quantile((rate + most) / scale, 0.975) * scale)


def shares(table):
    long = table.groupby("key")[STARS].sum().stack().rename("count").reset_index()
    total = long.groupby("key")["count"].transform("sum").to_numpy()
    return long.assign(total=total, **estimates(long["count"].to_numpy(), total, (2 / 3, 4 / 3)))


def ratings(table):
    groups, rng = table.groupby("key")[STARS].sum(), np.random.default_rng(0)
    limits = [
        np.quantile(rng.dirichlet(row, DRAWS) @ [1, 2, 3], [0.025, 0.975]) for row in groups.values + 2 / 3
    ]
    return groups.assign(**dict(zip(("lower", "upper"), np.transpose(limits), strict=True)))


def tests(table):
    """Limits for two arms, their difference and their ratio, and the chance that the new one is better."""
    (groups, count, total), rng, found = _sums(table, ["key", "arm"]), np.random.default_rng(0), []
    for k, n in zip(count.reshape(-1, 2), total.reshape(-1, 2), strict=True):
        old, new = rng.beta(k + 1, n - k + 1, (DRAWS, 2)).T
        limits = np.quantile([old, new, new - old, new / old], [0.025, 0.975], axis=1)
        found.append([*limits.ravel(), np.mean(new > old)])
    return type(groups)(found)


def experiment(table):
    """It takes any engine's table."""
    import tea_tasting

    design = tea_tasting.Experiment({"rate": tea_tasting.Mean("bought")}, variant="arm")
    return design.analyze(table).to_pandas()


def alarms(table):
    """It has no binomial, so it takes the counts as Poisson's, and it nets out no common change."""
    from changepoint_online import Focus, Poisson

    def last_alarm(counts):
        detector, last = Focus(Poisson()), -1
        for day, count in enumerate(counts.tolist()):
            detector.update(count)
            if detector.statistic() > 15:
                detector, last = Focus(Poisson()), day
        return last

    return table.groupby("key")["events"].agg(last_alarm)


def pairs(table):
    """McNemar's exact test for every pair of models, with no limits or ranks."""
    scores = table.pivot(index="model", columns="question", values="passed")
    matrix = scores.to_numpy(float)
    alone, (first, second) = matrix @ (1 - matrix).T, np.triu_indices(len(matrix), 1)
    wins, losses = alone[first, second], alone[second, first]
    p_value = np.minimum(2 * scipy.stats.binom.cdf(np.minimum(wins, losses), wins + losses, 0.5), 1)
    names = {"model": scores.index[first], "versus": scores.index[second]}
    return type(table)(names | {"q_value": scipy.stats.false_discovery_control(p_value)})


def metrics(table):
    """With no limits."""
    from sklearn import metrics

    labels = table.truth.to_numpy(), table.predicted.to_numpy()
    found = type(table)(metrics.precision_recall_fscore_support(*labels))
    scorers = metrics.accuracy_score, metrics.balanced_accuracy_score, metrics.matthews_corrcoef
    return found.assign(**{scorer.__name__: scorer(*labels) for scorer in scorers})


def slices(table):
    """Each feature is made categorical once, and SciPy is called once on all the slices."""
    import pandas as pd

    keys = pd.DataFrame(
        {
            name: pd.qcut(table[name], 5) if name in MEASURED else table[name].astype("category")
            for name in FEATURES
        }
    )
    keys["wrong"] = table.truth != table.predicted
    sets = [list(chosen) for depth in (1, 2) for chosen in combinations(FEATURES, depth)]
    parts = [keys.groupby(names).wrong.agg(["sum", "size"]) for names in sets]
    k, n = np.concatenate(parts).T
    # Against the rest's rate, since SciPy's Fisher test would take most of the time.
    p_value = scipy.stats.binom.sf(k - 1, n, (keys.wrong.sum() - k) / (len(keys) - n))
    found = pd.DataFrame(estimates(k, n) | {"q_value": scipy.stats.false_discovery_control(p_value)})
    return found.assign(slice=[label for part in parts for label in part.index]).sort_values("q_value")


def losses(table):
    """These years put the losses at up to a thousand years within about 1%. Ours are within 0.1%."""
    import loss_peers

    events = loss_peers.Events(*(table[name].to_numpy() for name in loss_peers.Events._fields))
    years = 1_000_000 if len(table) < 1000 else 5_000_000
    return type(table)(loss_peers.simulated_curves(events, np.array([10, 50, 100, 250, 1000]), years, 0))


def fixed_losses(table):
    """The aggregate losses alone, on the library's usual 65,536 cells."""
    from aggregate import Aggregate

    table, a_year = table.sort_values("mean"), table["frequency"].sum()
    severity = {"sev_xs": table["mean"].to_numpy(), "sev_ps": table["frequency"].to_numpy() / a_year}
    model = Aggregate("events", exp_en=a_year, freq_name="poisson", sev_name="dhistogram", **severity)
    model.update(log2=16, bs=16 * table["mean"].max() / 2**16)
    return model.q(1 - 1 / np.array([10, 50, 100, 250, 1000]))


def polars_rates(table):
    import polars as pl

    groups = table.group_by("key").agg(pl.sum("events", "cases")).sort("key").lazy().collect()
    return groups.with_columns(**estimates(groups["events"].to_numpy(), groups["cases"].to_numpy()))


def polars_outcomes(table):
    import polars as pl

    return polars_rates(table.select("key", events="bought", cases=pl.lit(1)))


if __name__ == "__main__":
    name, source, output = sys.argv[1:]
    if name.startswith("polars"):
        import polars as pl

        globals()[name]((pl.scan_csv if source.endswith("csv") else pl.scan_parquet)(source)).write_csv(
            output
        )
    else:
        import pandas as pd

        read = {"csv": pd.read_csv, "parquet": pd.read_parquet}[source.rpartition(".")[2]]
        globals()[name](read(source)).to_csv(output)
