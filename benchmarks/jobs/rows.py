"""The input of the jobs on tables: so many rows, shuffled, with keys of some twenty characters."""

import numpy as np
from table_peers import FEATURES, MEASURED, NUMBERS, STARS

from jobs.values import Values


def _table(**columns):
    import polars as pl

    table = pl.DataFrame(columns)
    if "key" in columns:
        table = table.with_columns(key=pl.format("north-east/branch-{}", pl.col("key") * 7))
    return table.sample(fraction=1, shuffle=True, seed=0)


def counts(size, seed):
    """A row for each group."""
    v = Values(size, seed)
    return _table(key=np.arange(size), events=v.k, cases=v.n)


def cases(size, seed):
    """A row for each case, in a thousandth as many groups, or in five."""
    rng, groups = np.random.default_rng(seed), max(size // 1000, 5)
    key = rng.integers(groups, size=size)
    return _table(key=key, bought=rng.binomial(1, rng.beta(3, 20, groups)[key]))


def days(size, seed):
    """A row for each group and day, over up to 200 days. One group in fifty doubles its rate half way."""
    rng, length = np.random.default_rng(seed), min(size // 5, 200)
    key, day = np.divmod(np.arange(size), length)
    total = 1 + rng.poisson(30, size)
    events = rng.binomial(total, np.where((key % 50 == 0) & (day > length / 2), 0.12, 0.06))
    return _table(key=key, day=np.datetime64("2025-03-01") + day, events=events, cases=total).sort("day")


def days_as_text(size, seed):
    table = days(size, seed)
    return table.with_columns(table["day"].dt.strftime("%d/%m/%Y"))


def patients(size, seed):
    """A hundred to a hospital, with ten measurements each."""
    rng, groups = np.random.default_rng(seed), max(size // 100, 5)
    key, numbers = rng.integers(groups, size=size), rng.normal(size=(len(NUMBERS), size))
    odds = np.exp(-2 + 0.2 * numbers.sum(axis=0) + rng.normal(0, 0.3, groups)[key])
    return _table(
        key=key, died=rng.binomial(1, odds / (1 + odds)), **dict(zip(NUMBERS, numbers.round(3), strict=True))
    )


def age_bands(size, seed):
    rng, (key, band) = np.random.default_rng(seed), np.divmod(np.arange(size), 20)
    people = rng.integers(100, 5000, size)
    return _table(key=key, age=5 * band, people=people, cases=rng.poisson(people * 1e-4 * np.exp(band / 4)))


def votes(size, seed):
    """A third as many products, since the result has a row for each of three categories."""
    rng, size = np.random.default_rng(seed), -(-size // 3)
    parts = rng.multinomial(Values(size, seed).n, rng.dirichlet([0.8, 1.5, 3], size))
    return _table(key=np.arange(size), **dict(zip(STARS, parts.T, strict=True)))


def arms(size, seed):
    """Two rows for each test."""
    rng, (key, arm) = np.random.default_rng(seed), np.divmod(np.arange(size), 2)
    total = rng.poisson(rng.uniform(500, 20_000, size)[key])
    events = rng.binomial(total, rng.beta(3, 60, size)[key] * rng.lognormal(0, 0.1, size))
    return _table(key=key, arm=np.array(["control", "new"])[arm], events=events, cases=total)


def users(size, seed):
    rng = np.random.default_rng(seed)
    return _table(arm=np.array(["control", "new"])[np.arange(size) % 2], bought=rng.binomial(1, 0.2, size))


def answers(size, seed):
    """Each model answers 25 times as many questions as there are models."""
    rng, models = np.random.default_rng(seed), round((size / 25) ** 0.5)
    model, question = np.divmod(np.arange(25 * models**2), 25 * models)
    odds = np.exp(rng.normal(size=models)[model] + rng.normal(0, 2, 25 * models)[question])
    names = np.array([f"name {at}" for at in range(25 * models)])
    return _table(model=names[model], question=names[question], passed=rng.binomial(1, odds / (1 + odds)))


def labels(size, seed):
    """Of five classes."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(5, size=size)
    return _table(truth=truth, predicted=np.where(rng.random(size) < 0.8, truth, rng.integers(5, size=size)))


def predictions(size, seed):
    """Four features of text, three of small whole numbers and three measurements. Each matters a little."""
    rng = np.random.default_rng(seed)
    codes = [rng.integers(kinds, size=size) for kinds in (12, 4, 3, 8, 12, 5, 2)]
    values = [*codes, *rng.lognormal(3, 0.5, (len(MEASURED), size)).round(3)]
    risk = 0.06 * np.exp(0.1 * sum((each - each.mean()) / each.std() for each in values))
    values[:4] = [np.array([f"kind {at}" for at in range(12)])[each] for each in codes[:4]]
    truth = rng.integers(2, size=size)
    return _table(
        truth=truth, predicted=truth ^ (rng.random(size) < risk), **dict(zip(FEATURES, values, strict=True))
    )


def events(size, seed):
    import loss_peers

    return _table(**loss_peers.event_table(size, seed)._asdict())
