import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse, stats

from outof import Dirichlet, InputError, Note, learn_shares, smooth


def log_likelihood(alpha, counts):
    return stats.dirichlet_multinomial.logpmf(counts, alpha, counts.sum(axis=1)).sum()


def test_pollen_gives_the_published_maximum(data):
    learned = learn_shares(pd.read_csv(data / "pollen.csv"))
    assert_allclose(learned.alpha, [51.8953, 0.98874, 5.34529, 1.96602], rtol=5e-6)


@pytest.mark.parametrize("alpha", [[0.05, 0.1, 0.02], [1, 2], [30, 3, 10, 0.5]])
def test_scipys_optimiser_finds_the_same_maximum(alpha):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(rng.integers(1, 200, 300), rng.dirichlet(alpha, 300))
    best = optimize.minimize(lambda logs: -log_likelihood(np.exp(logs), counts), np.log(alpha))
    for kind in (np.asarray, sparse.csr_array, sparse.coo_matrix):
        assert_allclose(learn_shares(kind(counts)).alpha, np.exp(best.x), rtol=1e-4)


@given(st.integers(0, 10**6), st.integers(2, 30), st.floats(-2, 4), st.floats(0, 9))
def test_any_counts_get_a_maximum_or_an_explanation(seed, rows, strength, size):
    rng = np.random.default_rng(seed)
    shares = Dirichlet(10**strength * rng.uniform(0.01, 1, 4)).rvs(rows, rng)
    counts = rng.multinomial((10 ** rng.uniform(0, size, rows)).astype(int), shares)
    with warnings.catch_warnings(record=True, action="always", category=Note) as notes:
        alpha = learn_shares(counts).alpha
    assert np.isfinite(alpha).all()
    for nudge in [] if notes else 1 + 0.05 * np.vstack([np.eye(4), -np.eye(4), np.ones(4), -np.ones(4)]):
        assert log_likelihood(alpha * nudge, counts) <= log_likelihood(alpha, counts) + 1e-4


def test_rows_that_differ_only_by_chance_are_worth_all_their_cases():
    with pytest.warns(Note, match="no more than chance"):
        assert_allclose(learn_shares([[10, 20, 70]] * 5).alpha, [50, 100, 350], rtol=0.01)


def test_an_unseen_category_gets_half_a_sighting():
    counts = np.array([[9, 1, 1, 0], [2, 8, 0, 0], [5, 5, 0, 0], [10, 0, 0, 0]])
    with pytest.warns(Note, match="1 of 4 categories never occur"):
        alpha = learn_shares(counts).alpha
    assert_allclose(alpha[:3], learn_shares(counts[:, :3]).alpha)
    assert alpha[3] == pytest.approx(alpha[2] / 2)


@pytest.mark.parametrize(
    ("counts", "said", "strength"),
    [([[5, 0], [0, 7], [3, 0]], "hardly ever mix", 1 / 6), ([[1, 0], [0, 1], [1, 0]], "No row has two", 2)],
)
def test_rows_that_show_no_strength(counts, said, strength):
    with pytest.warns(Note, match=said):
        assert learn_shares(counts).alpha.sum() == pytest.approx(strength)


def test_repeats_and_stored_zeros_in_a_sparse_matrix_are_added_up_in_a_copy():
    untidy = sparse.csr_array(([4, 5, 1, 0, 8, 5, 5], [0, 0, 1, 0, 1, 0, 1], [0, 3, 5, 7]))
    assert learn_shares(untidy) == learn_shares([[9, 1], [0, 8], [5, 5]])
    assert untidy.nnz == 7


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
@pytest.mark.parametrize("bad", [-1, 0.5, np.nan, np.inf])
def test_a_bad_count_is_placed(kind, bad):
    with pytest.raises(InputError, match="row 1, column 2"):
        learn_shares(kind([[1, 0, 3], [0, 2, bad]]))


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("prior", "added"),
    [(None, 2 / 3), ("add-one", 1), ("jeffreys", 0.5), (0.1, 0.1), (Dirichlet([1, 2, 3]), [1, 2, 3])],
)
def test_smoothing_adds_the_prior(kind, prior, added):
    counts = np.array([[3, 0, 1.5], [0, 0, 0], [0, 9, 0]])
    expected = (counts + added) / (counts + added).sum(axis=1, keepdims=True)
    assert_allclose(smooth(kind(counts), prior), expected)
    assert_allclose(smooth(kind(counts), prior, log=True), np.log(expected))
    assert_allclose(smooth(counts[0], prior), expected[0])


def test_smoothing_with_a_learned_prior():
    counts = np.array([[9, 1], [0, 8], [5, 5]])
    assert_allclose(smooth(counts, "learn"), learn_shares(counts).update(counts).mean())


def test_smoothing_refusals():
    with pytest.raises(InputError, match="40 GB"):
        smooth(sparse.csr_array((100_000, 50_000)))
    with pytest.raises(InputError, match="add-one"):
        smooth([1, 2], "haldane")
    with pytest.raises(InputError, match="2 categories"):
        smooth([1, 2], [1, 2, 3])
