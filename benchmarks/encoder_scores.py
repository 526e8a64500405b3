"""Held-out log loss of `RateEncoder` beside `TargetEncoder`, on simulated tables and those in a folder.

Each encoding is scored as a probability itself, and as the input of a logistic regression.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from outof.sklearn import RateEncoder

Table = tuple[str, pd.DataFrame, np.ndarray]


def simulated(rows: int = 40_000, seed: int = 2027) -> Iterator[Table]:
    """Only the first follows the encoder's own model."""
    rng, size = np.random.default_rng(seed), rows // 20
    even, skewed = np.full(size, 1 / size), 1 / np.arange(1, size + 1)
    skewed /= skewed.sum()
    trend = 0.5 * (np.log(skewed) - np.log(skewed).mean())
    kinds = {
        "rates from a Beta": (skewed, rng.beta(2, 8, size)),
        "no differences": (skewed, np.full(size, 0.2)),
        "rare events": (skewed, expit(rng.normal(-5, 1, size))),
        "heavy tails": (even, expit(-1 + 0.5 * rng.standard_t(2, size))),
        "two kinds of category": (even, rng.choice([0.05, 0.6], size)),
        "one in twenty is certain": (even, np.where(rng.random(size) < 0.05, 1, 0.1)),
        "all are certain": (skewed, rng.choice([0.0, 1.0], size)),
        "rates rise with size": (skewed, expit(-2 + trend + rng.normal(0, 0.3, size))),
        "five large categories": (np.full(5, 0.2), np.linspace(0.1, 0.5, 5)),
    }
    for name, (sizes, rates) in kinds.items():
        codes = rng.choice(len(sizes), rows, p=sizes)
        yield name, pd.DataFrame({"x": codes}), rng.random(rows) < rates[codes]
    codes, shares = rng.choice(size, rows, p=skewed), rng.dirichlet([4, 2, 1, 1], size)
    yield "four classes", pd.DataFrame({"x": codes}), (rng.random((rows, 1)) > shares.cumsum(1)[codes]).sum(1)
    codes = rng.choice(size, (rows, 3), p=skewed)
    effects = rng.normal(0, [1, 0.4, 0], (size, 3))[codes, np.arange(3)].sum(axis=1)
    yield "three columns", pd.DataFrame(codes, columns=list("abc")), rng.random(rows) < expit(effects - 1)


def _cases(table: pd.DataFrame, counts: np.ndarray, most: int = 100_000) -> tuple[pd.DataFrame, np.ndarray]:
    """A sample of the cases behind counts that have a column for each class."""
    cells = np.repeat(np.arange(counts.size), counts.ravel().astype(int))
    cells = np.random.default_rng(0).choice(cells, min(most, len(cells)), replace=False)
    return table.iloc[cells // counts.shape[1]], cells % counts.shape[1]


def real(folder: Path) -> Iterator[Table]:
    compas = pd.read_csv(folder / "compas.csv")
    yield "COMPAS", compas[["priors_count", "age_cat", "race", "sex"]], compas["two_year_recid"].to_numpy()
    surgeons = pd.read_csv(folder / "surgeons.csv")
    yield (
        "surgeons",
        surgeons[["Parsonnet", "surgeon"]],
        surgeons.eval("status == 1 and time <= 30").to_numpy(),
    )
    batting = pd.read_csv(folder / "batting.csv.gz")
    yield "batting", *_cases(batting[["playerID"]], np.c_[batting.AB - batting.H, batting.H])
    coding = pd.read_csv(folder / "humaneval-plus.csv.gz")
    yield "HumanEval+", coding[["example_id", "model"]], coding["pass1"].to_numpy()
    books = pd.read_csv(folder / "book-ratings.csv")
    yield "books' stars", *_cases(books[["title"]], books.filter(like="ratings_").to_numpy() // 100)


def losses(encoder: object, table: pd.DataFrame, target: np.ndarray) -> np.ndarray:
    """Over five folds: that of the first column's encoding, and that of a regression on them all."""
    found = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(table, target):
        model = make_pipeline(encoder, StandardScaler(), LogisticRegression())
        model.fit(table.iloc[train], target[train])
        rates = model[0].transform(table.iloc[test])
        own = np.clip(rates[:, : rates.shape[1] // table.shape[1]], 1e-6, 1 - 1e-6)
        own = own / own.sum(axis=1, keepdims=True) if own.shape[1] > 1 else own
        found.append([log_loss(target[test], p) for p in (own, model.predict_proba(table.iloc[test]))])
    return np.mean(found, axis=0)


def main(folder: str | None = None) -> None:
    print("| table | as a probability | `TargetEncoder` | in a regression | `TargetEncoder` |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, table, target in (*simulated(), *(real(Path(folder)) if folder else ())):
        peer = TargetEncoder(cv=StratifiedKFold(5, shuffle=True, random_state=0))
        both = np.column_stack([losses(encoder, table, target) for encoder in (RateEncoder(), peer)])
        print(f"| {name} | {' | '.join(f'{loss:.4f}' for loss in both.ravel())} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
