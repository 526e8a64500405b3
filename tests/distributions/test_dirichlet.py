import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

from outof import Beta, Dirichlet, DirichletMultinomial, InputError, Note
from outof.kernels.compiler.jobs import without_compiling

shapes = st.floats(-3, 6).map(lambda exponent: 10.0**exponent)


def exact_logpdf(alpha, x):
    with mpmath.workdps(50):
        alpha, x = ([mpmath.mpf(float(value)) for value in values] for values in (alpha, x))
        terms = [(a - 1) * mpmath.log(p / sum(x)) - mpmath.loggamma(a) for a, p in zip(alpha, x, strict=True)]
        return float(sum(terms) + mpmath.loggamma(sum(alpha)))


@given(shapes, shapes, st.floats(0.001, 0.999))
def test_two_categories_are_a_beta(a, b, x):
    pair, beta = Dirichlet([a, b]), Beta(a, b)
    assert pair.logpdf([x, 1 - x]) == pytest.approx(beta.logpdf(x), rel=1e-9, abs=1e-9)
    assert pair.entropy() == pytest.approx(beta.entropy(), rel=1e-11, abs=1e-11)
    for name in ("mean", "var", "std", "mode"):
        assert getattr(pair, name)()[0] == pytest.approx(getattr(beta, name)(), rel=1e-12)
    assert pair.p_largest()[0] == pytest.approx(beta.sf(0.5), abs=1e-8)
    assert pair.update([3, 7]).alpha.tolist() == [a + 3, b + 7]
    assert pair.predict(10).logpmf([3, 7]) == pytest.approx(beta.predict(10).logpmf(3), rel=1e-9, abs=1e-11)


@given(st.lists(shapes, min_size=2, max_size=12))
def test_log_density_matches_arbitrary_precision(alpha):
    x = np.maximum(np.random.default_rng(0).dirichlet(np.add(alpha, 1)), 1e-12)
    x /= x.sum()
    assert Dirichlet(alpha).logpdf(x) == pytest.approx(exact_logpdf(alpha, x), rel=1e-11, abs=1e-10)


def test_huge_shapes_keep_their_digits():
    alpha, x = [1e12, 2e12, 1e12], [0.25 + 2.0**-22, 0.5 - 2.0**-22, 0.25]
    assert Dirichlet(alpha).logpdf(x) == pytest.approx(exact_logpdf(alpha, x), rel=1e-10)


@pytest.mark.parametrize("own_shapes", [False, True])
def test_many_densities_match_scipy(own_shapes):
    rng = np.random.default_rng(1)
    alpha = rng.uniform(0.3, 30, (200_000, 4) if own_shapes else 4)
    x = rng.dirichlet([2, 3, 1, 1], 200_000)
    expected = ((alpha - 1) * np.log(x) - special.gammaln(alpha)).sum(axis=1) + special.gammaln(alpha.sum(-1))
    assert_allclose(Dirichlet(alpha).logpdf(x), expected, rtol=1e-11, atol=1e-11)


def test_moments_and_entropy_match_scipy():
    alpha = np.array([[0.4, 5, 15], [2, 2, 2]])
    batch = Dirichlet(alpha)
    assert (batch.shape, batch.categories) == ((2,), 3)
    for at, row in enumerate(alpha):
        for name in ("mean", "var", "cov", "entropy"):
            assert_allclose(getattr(batch, name)()[at], getattr(stats.dirichlet(row), name)(), rtol=1e-12)
        assert_allclose(batch[at].to_scipy().mean(), row / row.sum())
    assert_allclose(Dirichlet([2, 3, 5]).mode(), np.array([1, 2, 4]) / 7)


def test_shapes_put_the_mass_at_the_corners_evenly_or_in_the_middle():
    corner, middle = Dirichlet([[1 / 3] * 3, [1] * 3, [2] * 3]).pdf([[[0.98, 0.01, 0.01]], [[1 / 3] * 3]])
    assert corner[0] > middle[0]
    assert_allclose([corner[1], middle[1]], 2)
    assert corner[2] < middle[2]


def test_edges_and_points_outside():
    assert Dirichlet([1, 2, 3]).pdf([0, 0.5, 0.5]) == pytest.approx(60 * 0.5**3)
    assert Dirichlet([2, 2, 3]).pdf([0, 0.5, 0.5]) == 0
    assert Dirichlet([0.5, 2, 3]).pdf([0, 0.5, 0.5]) == np.inf
    assert Dirichlet([2, 2, 3]).pdf([-0.5, 1, 0.5]) == 0
    assert np.isnan(Dirichlet([2, 2, 3]).pdf([np.nan, 0.5, 0.5]))


@pytest.mark.parametrize("size", [5_000, 100_000])
def test_draws_with_tiny_shapes_sum_to_one(size):
    draws = Dirichlet([1e-4] * 4).rvs(size, rng=0)
    assert_allclose(draws.sum(axis=1), 1, rtol=1e-15)
    assert stats.chisquare(np.bincount(draws.argmax(axis=1))).pvalue > 1e-3


@pytest.mark.parametrize("size", [5_000, 100_000])
@pytest.mark.parametrize("alpha", [[2, 3, 5], [1, 1, 1], [0.2, 1, 40, 0.7], [1e9, 3e9, 2]])
def test_draws_have_the_right_marginals_and_sums(alpha, size):
    draws, total = Dirichlet(alpha).rvs(size, rng=1), sum(alpha)
    for values, a in [*zip(draws.T, alpha, strict=True), (draws[:, 0] + draws[:, 2], alpha[0] + alpha[2])]:
        assert stats.kstest(values, stats.beta(a, total - a).cdf).pvalue > 1e-4


def test_draws_for_a_shape_each_do_not_depend_on_the_compiler_or_threads(monkeypatch):
    alpha = np.random.default_rng(2).choice([0.3, 1, 4], (100_000, 3))
    with without_compiling():
        plain = Dirichlet(alpha).rvs(rng=3)
    monkeypatch.setenv("OUTOF_THREADS", "1")
    assert np.array_equal(plain, Dirichlet(alpha).rvs(rng=3))
    uniform = special.betainc(alpha[:, 0], alpha[:, 1:].sum(axis=1), plain[:, 0])
    assert stats.kstest(uniform, "uniform").pvalue > 1e-3


def test_chance_of_being_largest_matches_quadrature():
    alpha = np.array([0.5, 3, 4, 4.5])

    def integrand(x, k):
        return stats.gamma.pdf(x, alpha[k]) * special.gammainc(np.delete(alpha, k), x).prod()

    expected = [integrate.quad(integrand, 0, np.inf, (k,), epsabs=1e-12)[0] for k in range(4)]
    assert_allclose(Dirichlet(alpha).p_largest(), expected, atol=1e-9)


def test_merging_adds_shapes():
    assert Dirichlet([1, 2, 3, 4, 5]).merge([3, 0], [1, 2]) == Dirichlet([5, 5, 5])
    assert Dirichlet([1, 2, 3, 4]).merge([1, -1]) == Dirichlet([1, 6, 3])


def test_predictive_matches_scipy():
    alpha, counts = [0.5, 2, 7], np.array([[0, 0, 12], [3, 4, 5], [12, 0, 0]])
    ours, theirs = Dirichlet(alpha).predict(12), stats.dirichlet_multinomial(alpha, 12)
    assert_allclose(ours.logpmf(counts), theirs.logpmf(counts), rtol=1e-12)
    for name in ("mean", "var", "cov"):
        assert_allclose(getattr(ours, name)(), getattr(theirs, name)(), rtol=1e-12)
    assert ours.pmf([1, 1, 1]) == ours.pmf([0.5, 0.5, 11]) == 0
    assert DirichletMultinomial(0, alpha).pmf([0, 0, 0]) == 1
    draws = ours.rvs(40_000, rng=4)
    assert (draws.sum(axis=1) == 12).all()
    assert_allclose(np.cov(draws.T), theirs.cov(), rtol=0.03, atol=0.04)


@pytest.mark.parametrize("alpha", [[0.2, 0.5, 0.3], [2, 30, 5, 1], [5e4, 2e4, 1e3]])
def test_fit_solves_the_likelihood_equations(alpha):
    x = np.random.default_rng(5).dirichlet(alpha, 500)
    logs = np.log(x).mean(axis=0)
    root = optimize.root(
        lambda v: special.psi(np.exp(v)) - special.psi(np.exp(v).sum()) - logs, np.log(alpha)
    )
    assert_allclose(Dirichlet.fit(x).alpha, np.exp(root.x), rtol=1e-5)


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([[0.2, 0.8, 0], [0.4, 0.6, 0], [0.3, 0.7, 0]], "0 in every row"),
        ([[0.2, 0.7, 0.1], [0.4, 0.6, 0], [0.3, 0.5, 0.2]], "exactly 0"),
        ([[0.2, 0.3, 0.5]] * 3, "same shares"),
    ],
)
def test_fit_explains_what_has_no_maximum(rows, said):
    with pytest.warns(Note, match=said):
        fitted = Dirichlet.fit(rows)
    assert_allclose(fitted.mean(), np.mean(rows, axis=0), atol=0.04)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: Dirichlet([1]), "two or more"),
        (lambda: Dirichlet([1, 0]), "positive"),
        (lambda: Dirichlet([1, 2]).pdf([0.2, 0.2]), "sums to 0.4"),
        (lambda: Dirichlet([1, 2]).pdf([0.2, 0.3, 0.5]), "2 categories"),
        (lambda: Dirichlet([1, 2]).update([1, -1]), "whole number"),
        (lambda: Dirichlet([1, 2, 3]).merge([0, 1], [1, 2]), "named twice"),
        (lambda: Dirichlet([1, 2]).merge([0, 1]), "at least two"),
        (lambda: Dirichlet.fit([[3, 4], [5, 6]]), "learn_shares"),
    ],
)
def test_refusals(call, said):
    with pytest.raises(InputError, match=said):
        call()


@pytest.mark.parametrize("alpha", [[0.5, 2, 7], [1e-5, 1e-5, 1e-5], [40, 1e-3, 9]])
def test_drawn_counts_have_the_predictives_masses(alpha):
    ours = DirichletMultinomial(30, alpha)
    draws = ours.rvs(50_000, rng=5)
    assert (draws.sum(axis=1) == 30).all()
    for counts, shape in zip(draws.T, alpha, strict=True):
        masses = stats.betabinom.pmf(np.arange(31), 30, shape, sum(alpha) - shape)
        assert stats.binom.cdf(np.bincount(counts, minlength=31), 50_000, masses).min() > 1e-4
        assert stats.binom.sf(np.bincount(counts, minlength=31) - 1, 50_000, masses).min() > 1e-4
