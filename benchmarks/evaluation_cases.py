"""`leaderboard` beside a loop over SciPy and beside evalstats; `metrics` beside scikit-learn and a bootstrap.

The loops start from a matrix, and so are spared the pivot that ours does. A slow peer does a part of its job,
and its time is scaled up by the pairs or the resamples.
"""

import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Case
from scipy import special, stats
from sklearn import metrics

import outof

MODELS, PEERS_MODELS, RESAMPLES = 300, 20, 1000
LONG = {"model": "model", "question": "question", "outcome": "score", "pairs": True}
LABELS = {"truth": "truth", "predicted": "predicted"}
_SKLEARN_SCRIPT = """
import sys, pandas
from sklearn import metrics
table = pandas.read_csv(sys.argv[1])
print(metrics.classification_report(table.truth, table.predicted))
print(metrics.matthews_corrcoef(table.truth, table.predicted))
"""


def cases(groups: int, seed: int) -> Iterator[Case]:
    yield from _leaderboards(MODELS, groups // 100, seed)
    yield from _leaderboards(10, 200, seed)
    for rows in (groups, 1000):
        yield from _metrics(rows, seed)


def scores(models: int, questions: int, seed: int, *, graded: bool = False) -> np.ndarray:
    rng = np.random.default_rng(seed)
    chances = special.expit(rng.normal(size=(models, 1)) + rng.normal(0, 2, questions))
    return rng.beta(4 * chances, 4 * (1 - chances)) if graded else rng.binomial(1, chances)


def long_table(matrix: np.ndarray) -> pd.DataFrame:
    model, question = np.indices(matrix.shape).reshape(2, -1)
    names = pd.Series([f"name {at}" for at in range(max(matrix.shape))]).array
    return pd.DataFrame(
        {"model": names.take(model), "question": names.take(question), "score": matrix.ravel()}
    )


def predictions(rows: int, classes: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=rows)
    predicted = np.where(rng.random(rows) < 0.8, truth, rng.integers(classes, size=rows))
    return pd.DataFrame({"truth": truth, "predicted": predicted})


def _leaderboards(models: int, questions: int, seed: int) -> Iterator[Case]:
    some, is_large = min(models, PEERS_MODELS), models == MODELS
    scale = math.comb(models, 2) / math.comb(some, 2)
    for kind, graded in (("passes", False), ("graded", True)):
        matrix, name = scores(models, questions, seed, graded=graded), f"{models} by {questions:,}, {kind}"
        ours, loop = (
            partial(outof.leaderboard, long_table(matrix), **LONG),
            partial(_loop, matrix[:some], graded),
        )
        yield Case(f"leaderboard, {name}", "SciPy loop", ours, loop, 20 if is_large else 2, scale)
        wide = pd.DataFrame(matrix.T).add_prefix("model ")
        by_column = partial(outof.leaderboard, wide, columns=list(wide), pairs=True)
        yield Case(f"leaderboard, {name}, wide", "SciPy loop", by_column, loop, 20 if is_large else 2, scale)
        if find_spec("evalstats"):
            few = 3 if is_large else models
            peer = partial(_evalstats, long_table(matrix[:few]))
            # Scaled by the models alone, though its pairs grow faster.
            yield Case(f"leaderboard, {name}, evalstats", "evalstats", ours, peer, 10, models / few)
        else:
            print(f"| leaderboard, {name} | not timed: evalstats is in the bench extra | | | | |")


def _loop(matrix: np.ndarray, graded: bool) -> np.ndarray:
    def p_value(first: np.ndarray, second: np.ndarray) -> float:
        if graded:
            return stats.ttest_rel(first, second).pvalue
        wins, losses = np.count_nonzero(first > second), np.count_nonzero(first < second)
        return stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1.0

    return stats.false_discovery_control([p_value(*pair) for pair in combinations(matrix, 2)])


def _evalstats(table: pd.DataFrame) -> object:
    import evalstats

    return evalstats.compare(evalstats.load_from(table.rename(columns={"question": "item"})), factors="model")


def _metrics(rows: int, seed: int) -> Iterator[Case]:
    for classes in (2, 100):
        table, name = predictions(rows, classes, seed), f"metrics, {rows:,} rows of {classes} classes"
        ours = partial(outof.metrics, table, **LABELS)
        yield Case(name, "scikit-learn, no limits", ours, partial(_bare, table), 2)
        yield Case(f"{name}, bootstrap", "1,000 resamples", ours, partial(_resample, table), 100, RESAMPLES)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "predictions.csv"), index=False)
        run = partial(subprocess.run, check=True, capture_output=True)
        ours = partial(
            run, [sys.executable, "-m", "outof", "metrics", path, "--truth=truth", "--predicted=predicted"]
        )
        peer = partial(run, [sys.executable, "-c", _SKLEARN_SCRIPT, path])
        yield Case(f"{name}, command", "a scikit-learn script", ours, peer, 2)


def _bare(table: pd.DataFrame) -> object:
    labels = table.truth.to_numpy(), table.predicted.to_numpy()
    scorers = metrics.accuracy_score, metrics.balanced_accuracy_score, metrics.matthews_corrcoef
    return metrics.precision_recall_fscore_support(*labels), *(scorer(*labels) for scorer in scorers)


def _resample(table: pd.DataFrame) -> object:
    """The least that a bootstrap does each time: draw the rows, and count their confusion matrix."""
    rows = np.random.default_rng(0).integers(len(table), size=len(table))
    return metrics.confusion_matrix(table.truth.to_numpy()[rows], table.predicted.to_numpy()[rows])
