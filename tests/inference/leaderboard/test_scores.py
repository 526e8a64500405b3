from itertools import combinations

import numpy as np
import pytest
from evaluation_simulations import cluster_coverage, complete, score_coverage
from scipy import stats

from outof.inference.leaderboard.scores import all_pass, any_pass, score_limits


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("questions", [1, 2, 15])
def test_passes_and_fails_have_clopper_and_pearsons_limits(questions, level):
    values = np.tri(questions + 1, questions, -1)
    exact = [stats.binomtest(k, questions).proportion_ci(level) for k in range(questions + 1)]
    assert np.transpose(score_limits(complete(values), level)) == pytest.approx(np.array(exact), abs=1e-9)


def test_graded_scores_have_the_limits_of_the_bayesian_bootstrap_with_one_more_question():
    rng = np.random.default_rng(1)
    values, weights = rng.beta(4, 2, 30), rng.dirichlet(np.ones(31), 40_000)
    drawn = [np.quantile(weights @ [*values, end], tail) for end, tail in ((0, 0.025), (1, 0.975))]
    assert np.ravel(score_limits(complete(values[None]), 0.95)) == pytest.approx(drawn, abs=0.006)


@pytest.mark.parametrize("correlation", [0.05, 0.8])
@pytest.mark.parametrize("mean", [0.01, 0.05, 0.5, 0.93, 0.99])
def test_fifteen_questions_of_four_attempts_are_covered(mean, correlation):
    ours, gaussian = score_coverage(np.random.default_rng(2), 3000, mean, 15, 4, correlation)
    assert ours >= 0.95
    assert gaussian < 0.93 or mean == 0.5


@pytest.mark.parametrize("mean", [0.5, 0.98])
def test_clusters_of_unlike_sizes_are_covered(mean):
    named, ignored = cluster_coverage(np.random.default_rng(3), 400, mean, np.arange(1, 21) * 3, 0.4, 4)
    assert named >= 0.93
    assert ignored < 0.6


def test_copies_of_a_question_in_its_cluster_add_nothing():
    values = np.tri(3, 40, 15)
    copied = score_limits(complete(values.repeat(5, axis=1), np.arange(0, 200, 5)), 0.95)
    assert np.array(copied) == pytest.approx(np.array(score_limits(complete(values), 0.95)), abs=1e-9)


@pytest.mark.parametrize("k", [1, 2, 5, 6])
def test_the_chances_of_passing_are_shares_of_all_the_choices_of_attempts(k):
    choices = np.array([list(combinations([1] * passed + [0] * (6 - passed), k)) for passed in range(7)])
    counts = np.arange(7.0), np.full(7, 6.0)
    assert any_pass(*counts, k) == pytest.approx(choices.any(axis=2).mean(axis=1))
    assert all_pass(*counts, k) == pytest.approx(choices.all(axis=2).mean(axis=1))
