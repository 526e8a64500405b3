import numpy as np
import pytest
from evaluation_simulations import board_errors, complete
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from statsmodels.stats.multitest import multipletests

from outof.inference.leaderboard.pairs import compare_pairs
from outof.inference.leaderboard.ranks import rank_limits, ranks
from outof.inference.leaderboard.scores import Scores


def two_models(wins, losses, ties):
    return np.repeat([[1.0, 0, 1], [0, 1, 1]], [wins, losses, ties], axis=1)


@pytest.mark.parametrize(("wins", "losses"), [(24, 3), (5, 0), (3, 9), (400, 100)])
def test_the_p_value_is_mcnemars_mid_p(wins, losses):
    pairs = compare_pairs(complete(two_models(wins, losses, 50)), 0.95)
    fewer, null = min(wins, losses), stats.binom(wins + losses, 0.5)
    assert (pairs.wins[0, 1], pairs.losses[0, 1]) == (wins, losses)
    assert pairs.p_value[0, 1] == pytest.approx(2 * null.cdf(fewer) - null.pmf(fewer), rel=1e-10, abs=0)
    assert pairs.p_better[1, 0] == pytest.approx(stats.beta.cdf(0.5, wins + 1, losses + 1), rel=1e-10, abs=0)


def test_the_limits_are_bonett_and_prices():
    pairs, (won, lost) = compare_pairs(complete(two_models(24, 3, 137)), 0.95), np.array([25, 4]) / 166
    limits = stats.norm.interval(0.95, won - lost, np.sqrt((won + lost - (won - lost) ** 2) / 166))
    assert (pairs.lower[0, 1], pairs.upper[0, 1]) == pytest.approx(limits)


def test_graded_scores_have_about_the_p_value_of_flipping_their_signs():
    rng = np.random.default_rng(4)
    values = rng.beta([[5], [4]], 3, (2, 40))
    gaps = values[0] - values[1]
    flipped = np.mean(np.abs(rng.choice([-1, 1], (50_000, 40)) @ gaps) >= abs(gaps.sum()))
    assert compare_pairs(complete(values), 0.95).p_value[0, 1] == pytest.approx(flipped, rel=0.15)


@settings(max_examples=60)
@given(
    arrays(float, (4, 12), elements=st.sampled_from([0, 1, 1, 0.25, 1 / 3, np.nan])),
    st.sampled_from([None, np.array([0, 1, 4, 6, 11])]),
    st.booleans(),
)
def test_a_pair_depends_on_its_shared_questions_alone_and_mirrors_itself(values, starts, is_binary):
    answered, values = ~np.isnan(values), np.nan_to_num(values.round() if is_binary else values)
    pairs = compare_pairs(Scores(values, answered, starts), 0.95)
    known = pairs.questions > 0
    assert (pairs.p_better + pairs.p_better.T)[known] == pytest.approx(1, abs=1e-15)
    assert np.array_equal(pairs.lower, -pairs.upper.T, equal_nan=True)
    assert ((pairs.lower <= pairs.difference) & (pairs.difference <= pairs.upper))[known].all()
    assert (pairs.p_value <= 0.05)[(pairs.lower > 0) | (pairs.upper < 0)].all()
    if (shared := answered[1] & answered[3]).any():
        cluster = np.arange(12) if starts is None else np.searchsorted(starts, np.arange(12), "right")
        alone = complete(values[[1, 3]][:, shared], np.unique(cluster[shared], return_index=True)[1])
        expected = [each[0, 1] for each in compare_pairs(alone, 0.95)[:-1]]
        assert [each[1, 3] for each in pairs[:-1]] == pytest.approx(expected)


def test_models_in_different_blocks_are_paired_rightly():
    values = np.random.default_rng(5).random((9, 10_000))
    pairs, means = compare_pairs(complete(values), 0.95), values.mean(axis=1)
    assert np.nan_to_num(pairs.difference) == pytest.approx(means[:, None] - means)


def test_rounding_decides_nothing():
    values = np.repeat([[0.1 + 0.2], [0.3]], 50, axis=1)
    assert compare_pairs(complete(values), 0.95).p_value[0, 1] == 1
    assert ranks(np.array([0.1 + 0.2, 0.9, 0.3, 0.1])).tolist() == [2, 1, 2, 4]


def test_rank_limits_count_the_models_that_holms_procedure_separates():
    rng = np.random.default_rng(6)
    values = rng.binomial(1, np.linspace(0.8, 0.3, 8)[:, None], (8, 120)).astype(float)
    pairs = compare_pairs(complete(values), 0.95)
    for model, limits in enumerate(zip(*rank_limits(pairs, 0.95, 0.99), strict=True)):
        p_values, gaps = (np.delete(each[model], model) for each in (pairs.p_value, pairs.difference))
        gaps = gaps[multipletests(p_values, method="holm")[0]]
        assert limits == (1 + np.sum(gaps < 0), 8 - np.sum(gaps > 0))


@pytest.mark.parametrize(("sizes", "attempts"), [([1] * 15, 4), ([1] * 15, 0), ([10] * 15, 1)])
def test_differences_and_ranks_are_covered_and_few_verdicts_are_false(sizes, attempts):
    means = np.array([0.97, 0.8, 0.8, 0.8, 0.05])
    held, ranked, false = board_errors(np.random.default_rng(7), 300, means, np.array(sizes), attempts)
    assert min(held, ranked) >= 0.93
    assert false <= 0.05
