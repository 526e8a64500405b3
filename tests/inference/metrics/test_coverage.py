import numpy as np
import pytest
from evaluation_simulations import in_clusters, many_classes, metric_coverage, sampled
from scipy import stats
from sklearn import metrics

from outof.inference.metrics.averages import averages
from outof.inference.metrics.confusion import Confusion
from outof.inference.metrics.shares import accuracy


@pytest.mark.parametrize(
    "counts", [[3, 0.5, 0.5, 4], [3, 1, 0, 10], [19, 1, 12, 2], [150, 0, 12, 3], [2, 12, 2, 136]]
)
def test_small_matrices_are_covered(counts):
    shares = np.reshape(counts, (2, 2)) / sum(counts)
    held = metric_coverage(sampled(np.random.default_rng(1), 2000, shares, int(sum(counts))), shares)
    assert min(held.values()) >= 0.94, held


@pytest.mark.parametrize("fixed", [True, False])
def test_a_hundred_classes_of_five_are_covered(fixed):
    rng = np.random.default_rng(2)
    shares = many_classes(rng, 100, 0.7, 9)
    held = metric_coverage(sampled(rng, 400, shares, 500, fixed=fixed), shares)
    assert min(held.values()) >= 0.93, held


def test_clusters_are_covered_only_when_named():
    cells = in_clusters(np.random.default_rng(3), 600, 0.8, 15, 30)
    shares = np.array([[0.4, 0.1], [0.1, 0.4]])
    assert min(metric_coverage(cells, shares).values()) >= 0.93
    assert metric_coverage(cells._replace(cluster=None).pooled(), shares)["mcc"] < 0.7


def test_a_large_sample_has_the_limits_of_the_bootstrap():
    counts = np.array([[9000, 700, 300], [400, 2500, 100], [200, 300, 1500]])
    truth, predicted = np.indices((3, 3)).reshape(2, -1)
    cells = Confusion(1, 3, 0 * truth, truth, predicted, counts.ravel() * 1.0)
    found = averages(cells, accuracy(cells, 0.95), 0.95)
    scorers = {
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "macro_f1": lambda *labels, **weights: metrics.f1_score(*labels, **weights, average="macro"),
        "mcc": metrics.matthews_corrcoef,
    }
    for name, scorer in scorers.items():
        # The delta method's variance, which the bootstrap's tends to.
        observed, *moved = (
            scorer(truth, predicted, sample_weight=cells.cases + more) for more in np.eye(10, 9, -1)
        )
        limits = stats.norm.interval(0.95, observed, np.sqrt(cells.cases @ (np.array(moved) - observed) ** 2))
        assert (found[name].lower[0], found[name].upper[0]) == pytest.approx(limits, abs=4e-4)
