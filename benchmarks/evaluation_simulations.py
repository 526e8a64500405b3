"""How often the limits of `leaderboard` and `metrics` hold the truth, and how often a verdict is false.

Run it as a script. Each setting is one line, with the coverage of ours and of the usual alternative.
"""

import argparse
import csv
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from outof.inference.leaderboard.pairs import compare_pairs
from outof.inference.leaderboard.ranks import rank_limits
from outof.inference.leaderboard.scores import Scores, score_limits
from outof.inference.metrics.averages import averages
from outof.inference.metrics.confusion import Confusion
from outof.inference.metrics.shares import accuracy, by_class

MATRICES = Path(__file__).resolve().parents[2] / "shared" / "data" / "confusion-matrices.csv"
LEVEL = 0.95


def complete(values: np.ndarray, starts: np.ndarray | None = None) -> Scores:
    return Scores(values, np.ones(values.shape, bool), starts)


def chances(rng: Generator, mean: object, correlation: float, size: object = None) -> np.ndarray:
    """Beta-distributed chances, whose outcomes have this correlation."""
    strength = 1 / correlation - 1
    return rng.beta(np.maximum(mean * strength, 1e-9), np.maximum((1 - mean) * strength, 1e-9), size)


def score_coverage(
    rng: Generator, runs: int, mean: float, questions: int, attempts: int, correlation: float
) -> tuple[float, float]:
    """Ours, and the Gaussian error bar's."""
    values = rng.binomial(attempts, chances(rng, mean, correlation, (runs, questions))) / attempts
    lower, upper = score_limits(complete(values), LEVEL)
    gaussian = np.abs(values.mean(axis=1) - mean) <= 1.96 * stats.sem(values, axis=1)
    return np.mean((lower <= mean) & (mean <= upper)), gaussian.mean()


def cluster_coverage(
    rng: Generator, runs: int, mean: float, sizes: np.ndarray, correlation: float, models: int = 2
) -> tuple[float, float]:
    """With the clusters named, and without."""
    held = np.zeros(2)
    for _ in range(runs // models):
        chance = chances(rng, mean, correlation, (models, len(sizes))).repeat(sizes, axis=1)
        values = rng.binomial(1, chance).astype(float)
        for at, starts in enumerate((np.cumsum(sizes) - sizes, None)):
            lower, upper = score_limits(complete(values, starts), LEVEL)
            held[at] += np.mean((lower <= mean) & (mean <= upper))
    return tuple(held / (runs // models))


def answers(rng: Generator, skills: np.ndarray, sizes: np.ndarray, attempts: int) -> np.ndarray:
    """A probit model, in which a cluster has a difficulty and suits some models better than others."""
    shared = rng.normal(0, 1.2, len(sizes)) + rng.normal(0, 0.7, (len(skills), len(sizes)))
    chance = special.ndtr(skills[:, None] * np.sqrt(1 + 1.2**2 + 0.7**2) + shared).repeat(sizes, axis=1)
    return rng.binomial(attempts, chance) / attempts if attempts else chance


def board_errors(
    rng: Generator, runs: int, means: np.ndarray, sizes: np.ndarray, attempts: int
) -> tuple[float, float, float]:
    """The coverage of the worst pair's difference and of the worst model's rank, and the false verdicts."""
    gaps, starts = means[:, None] - means, np.cumsum(sizes) - sizes if sizes.max() > 1 else None
    best, worst = 1 + (gaps < 0).sum(axis=1), (gaps <= 0).sum(axis=1)
    held, ranked, false = np.eye(len(means)) * runs, np.zeros(len(means)), 0.0
    for _ in range(runs):
        pairs = compare_pairs(complete(answers(rng, special.ndtri(means), sizes, attempts), starts), LEVEL)
        # A limit of 0 beside a significant test leaves 0 out.
        held += np.where(gaps == 0, pairs.p_value > 1 - LEVEL, (pairs.lower <= gaps) & (gaps <= pairs.upper))
        lower, upper = rank_limits(pairs, LEVEL, 0.05)
        ranked += (lower <= best) & (worst <= upper)
        better = (pairs.q_value <= 0.05) & (pairs.difference > 0)
        false += (better & (gaps <= 0)).sum() / max(better.sum(), 1)
    return min(held[gaps == gap].mean() for gap in np.unique(gaps)) / runs, ranked.min() / runs, false / runs


def true_metrics(shares: np.ndarray) -> dict[str, np.ndarray]:
    hits, actual, predicted = shares.diagonal(), shares.sum(axis=1), shares.sum(axis=0)
    f1, spread = 2 * hits / (actual + predicted), (1 - actual @ actual) * (1 - predicted @ predicted)
    return {
        "accuracy": hits.sum(),
        "balanced_accuracy": np.mean(hits / actual),
        "macro_f1": f1.mean(),
        "mcc": (hits.sum() - actual @ predicted) / np.sqrt(spread),
        "precision": hits / predicted,
        "recall": hits / actual,
        "specificity": 1 - (predicted - hits) / (1 - actual),
        "f1": f1,
        "selection_rate": predicted,
    }


def metric_coverage(cells: Confusion, shares: np.ndarray) -> dict[str, float]:
    """Each group is a run. A run in which no case bears on a metric makes no claim about it."""
    right = accuracy(cells, LEVEL)
    found = {"accuracy": right.figures(LEVEL), **averages(cells, right, LEVEL), **by_class(cells, LEVEL)}
    held = {}
    for name, truth in true_metrics(shares).items():
        lower, upper = (limit.reshape(cells.groups, -1) for limit in found[name][-2:])
        inside = (lower <= truth + 1e-12) & (truth - 1e-12 <= upper)
        held[name] = inside.sum() / np.count_nonzero(~np.isnan(lower))
    return held


def sampled(rng: Generator, runs: int, shares: np.ndarray, cases: int, *, fixed: bool = False) -> Confusion:
    """With `fixed`, every class has just its share of the cases."""
    classes, actual = len(shares), shares.sum(axis=1)
    if fixed:
        counts = rng.multinomial(
            np.round(cases * actual).astype(int), shares / actual[:, None], (runs, classes)
        )
    else:
        counts = rng.multinomial(cases, shares.ravel(), runs).reshape(runs, classes, classes)
    return Confusion(runs, classes, *np.nonzero(counts), counts[counts > 0].astype(float))


def many_classes(rng: Generator, classes: int, recall: float, confusions: int) -> np.ndarray:
    """Classes of one size and unlike recalls, each mistaken for so many others."""
    recalls, shares = chances(rng, recall, 0.15, classes), np.zeros((classes, classes))
    for label in range(classes):
        others = (label + 1 + rng.choice(classes - 1, confusions, replace=False)) % classes
        shares[label, others], shares[label, label] = (1 - recalls[label]) / confusions, recalls[label]
    return shares / classes


def in_clusters(rng: Generator, runs: int, recall: float, clusters: int, size: int) -> Confusion:
    """Two classes of one size, where the chance of a right answer differs by cluster."""
    right = chances(rng, recall, 0.2, (runs * clusters, 1))
    counts = rng.multinomial(size, np.hstack([right, 1 - right, 1 - right, right]) / 2)
    cluster, cell = np.nonzero(counts)
    return Confusion(runs, 2, cluster // clusters, cell // 2, cell % 2, counts[counts > 0] * 1.0, cluster)


def score_lines(rng: Generator, runs: int) -> Iterator[str]:
    means = (0.005, 0.02, 0.05, 0.1, 0.3, 0.5, 0.8, 0.95, 0.99)
    for questions, attempts in ((15, 1), (15, 4), (15, 64), (50, 4), (164, 1), (800, 10)):
        settings = product(means, (0.05, 0.4, 0.8))
        found = np.array([score_coverage(rng, runs, mean, questions, attempts, r) for mean, r in settings])
        least, usual = found.min(axis=0), found.mean(axis=0)
        yield f"{questions} by {attempts}: least {least[0]:.1%}, mean {usual[0]:.1%}; Gaussian {least[1]:.1%}"


def cluster_lines(rng: Generator, runs: int) -> Iterator[str]:
    for sizes, correlation in product((np.full(8, 20), np.full(30, 10), np.arange(1, 21) * 3), (0.05, 0.4)):
        found = np.array([cluster_coverage(rng, runs, mean, sizes, correlation) for mean in (0.5, 0.9, 0.98)])
        named, ignored = found.min(axis=0)
        yield f"{len(sizes)} clusters, correlation {correlation}: least {named:.1%}; ignored {ignored:.1%}"


def pair_lines(rng: Generator, runs: int) -> Iterator[str]:
    boards = {
        "equal": np.full(10, 0.6),
        "spread": np.array([0.99, 0.95, 0.8, 0.8, 0.8, 0.5, 0.2, 0.05, 0.01]),
    }
    single = [(np.ones(size, int), k) for size, k in ((15, 1), (15, 4), (15, 0), (164, 1), (100, 4))]
    for (sizes, attempts), name in product([*single, (np.full(10, 20), 1), (np.arange(1, 21), 1)], boards):
        held, ranked, false = board_errors(rng, runs // 2, boards[name], sizes, attempts)
        setting = f"{sizes.sum()} questions in {len(sizes)} units by {attempts or 'a score'}, {name}"
        yield f"{setting}: difference {held:.1%}, rank {ranked:.1%}, false verdicts {false:.1%}"


def _least(held: dict[str, float]) -> str:
    averaged = ", ".join(f"{name} {held.pop(name):.1%}" for name in ("balanced_accuracy", "macro_f1", "mcc"))
    return f"{averaged}, the others at least {min(held.values()):.1%}"


def matrix_lines(rng: Generator, runs: int) -> Iterator[str]:
    for row in csv.DictReader(MATRICES.read_text().splitlines()) if MATRICES.exists() else ():
        counts = np.array([[row["tn"], row["fp"]], [row["fn"], row["tp"]]], float)
        # The matrix as published is the truth, and then one in which no cell is impossible.
        truths = [each / each.sum() for each in (counts, counts + 0.5)]
        found = [metric_coverage(sampled(rng, runs, each, int(counts.sum())), each) for each in truths]
        yield f"matrix {row['id']}: " + _least({name: min(each[name] for each in found) for name in found[0]})


def class_lines(rng: Generator, runs: int) -> Iterator[str]:
    for classes, recall, confusions, fixed in product((10, 100), (0.3, 0.7, 0.95), (1, 9), (True, False)):
        shares = many_classes(rng, classes, recall, confusions)
        held = metric_coverage(sampled(rng, runs // 2, shares, 5 * classes, fixed=fixed), shares)
        size = 5 if fixed else "about 5"
        yield f"{classes} classes of {size}, recall {recall}, mistaken for {confusions}: {_least(held)}"
    for recall, (clusters, size) in product((0.7, 0.95), ((10, 50), (50, 10))):
        shares = np.array([[recall, 1 - recall], [1 - recall, recall]]) / 2
        held = metric_coverage(in_clusters(rng, runs, recall, clusters, size), shares)
        yield f"{clusters} clusters of {size}, recall {recall}: {_least(held)}"


SECTIONS = {
    "scores": score_lines,
    "clusters": cluster_lines,
    "pairs": pair_lines,
    "matrices": matrix_lines,
    "classes": class_lines,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--runs", type=int, default=2000)
    given = parser.parse_args()
    for section in given.sections or SECTIONS:
        for line in SECTIONS[section](np.random.default_rng(2027), given.runs):
            print(line, flush=True)
