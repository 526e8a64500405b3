import pickle

import learning_simulations as simulate
import mpmath as mp
import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, stats

from outof import Beta, InputError, interval, learn_prior, posterior
from outof.inference.empirical_bayes.learning import learn
from outof.kernels.beta_binomial.marginal_likelihood import evidence

RNG = np.random.default_rng(0)
TOTAL = np.ceil(RNG.lognormal(4, 1, 40))
COUNT = RNG.binomial(TOTAL.astype(int), RNG.beta(4, 40, 40)).astype(float)


def test_evidence_matches_arbitrary_precision():
    rng = np.random.default_rng(1)
    total, logit, log_strength = (
        10 ** rng.uniform(-1, 12, 200),
        rng.normal(0, 5, 200),
        rng.uniform(-5, 35, 200),
    )
    count = total * rng.choice([0, 0.001, 0.4, 1], 200)
    with mp.workdps(60):
        for ours, k, n, w, u in zip(
            evidence(count, total, logit, np.exp(log_strength))[0],
            count,
            total,
            logit,
            log_strength,
            strict=True,
        ):
            k, n, a, b = mp.mpf(k), mp.mpf(n), mp.exp(u) / (1 + mp.exp(-w)), mp.exp(u) / (1 + mp.exp(w))
            exact = mp.log(mp.beta(a + k, b + n - k) / mp.beta(a, b)) - sum(
                x * mp.log(x / n) for x in (k, n - k) if x
            )
            assert ours == pytest.approx(float(exact), rel=1e-11, abs=1e-9)


def test_the_textbook_model_on_the_rat_tumours(data):
    rats = pd.read_csv(data / "rat-tumors.csv", comment="#")
    last = learn(rats.y.to_numpy(), rats.K.to_numpy(), trend=False, outliers=False).posterior[-1]
    assert (last.mean(), *last.interval()) == pytest.approx((0.2105, 0.0865, 0.3775), abs=0.0005)


@pytest.mark.parametrize(
    ("count", "total"),
    [
        ([3], [10]),
        ([5, 5, 6, 4, 10], [100, 100, 100, 100, 20]),
        ([50, 52, 48, 51, 90], [1000] * 5),
        ([2, 9, 5], [10] * 3),
    ],
)
def test_few_groups_agree_with_a_full_grid(count, total):
    belief = learn(np.array(count), np.array(total), trend=True).posterior
    mean, (below, above) = reference.population_posterior(count, total, belief.interval())
    assert np.abs((belief.mean() - mean) / belief.std()).max() < 0.05
    assert_allclose([below, 1 - above], 0.025, atol=0.005)


def test_many_groups_give_the_maximum_likelihood_prior():
    rng = np.random.default_rng(2)
    total = rng.integers(2000, 9000, 30_000)
    count = rng.binomial(total, rng.beta(2, 40, len(total)))
    best = optimize.minimize(
        lambda logs: -stats.betabinom.logpmf(count, total, *np.exp(logs)).sum(),
        np.log([2, 40]),
        method="Nelder-Mead",
    )
    alpha, beta = np.exp(best.x)
    prior = learn_prior(count, total, trend=False, outliers=False)
    assert (prior.typical_rate, prior.strength) == pytest.approx(
        (alpha / (alpha + beta), alpha + beta), rel=1e-3
    )
    assert interval(3, 20, prior=prior) == pytest.approx(
        stats.beta(alpha + 3, beta + 17).interval(0.95), rel=2e-3
    )


@pytest.mark.parametrize("exposure", [False, True])
def test_it_recovers_a_trend_outliers_and_case_mix(exposure):
    rng = np.random.default_rng(3)
    size, mix = rng.normal(size=20_000), rng.normal(0, 0.5, 20_000)
    total, mean = np.ceil(500 * np.exp(size)), 0.01 * np.exp(mix - 0.2 * size)
    rate = np.where(
        rng.random(20_000) < 0.03, rng.beta(0.5, 0.5, 20_000), rng.beta(mean * 800, (1 - mean) * 800)
    )
    count = rng.poisson(total * rate) if exposure else rng.binomial(total.astype(int), rate)
    learned = learn(count, total, exposure=exposure, expected=0.01 * np.exp(mix), trend=True)
    assert np.ravel(learned.summary[:5]) == pytest.approx([20_000, 0.01, 800, -0.2, 0.03], rel=0.12)
    assert_allclose(learned.prior_mean, mean, rtol=0.1)


@pytest.mark.parametrize(("groups", "tables"), [(5, 1200), (12, 600), (30, 300), (1000, 10)])
@pytest.mark.parametrize("world", ["rare", "similar"])
def test_intervals_cover(world, groups, tables):
    assert simulate.coverage(world, groups, tables) >= 0.93


def test_intervals_cover_per_exposure():
    assert simulate.coverage("rare", 12, 600, exposure=True) >= 0.93


@pytest.mark.parametrize("smooth", [False, True])
def test_small_groups_are_covered_when_rate_falls_with_size(smooth):
    assert simulate.coverage_of_small_groups(10, smooth) >= 0.93
    assert simulate.coverage_of_small_groups(30, smooth, trend=True) >= 0.9


def test_size_widens_a_posterior_without_moving_it():
    rng = np.random.default_rng(5)
    total = np.geomspace(30, 5000, 300).round()
    count = np.maximum(rng.binomial(total.astype(int), 0.5 * total**-0.3), 1)
    default, plain = (learn(count, total, trend=trend).posterior for trend in (None, False))
    assert_allclose(default.mean(), plain.mean(), rtol=1e-9)
    assert np.all(default.std() >= plain.std() * (1 - 1e-9))
    new = [posterior(3, 30, prior=learn_prior(count, total, trend=trend)) for trend in (None, False)]
    assert new[0].mean() == pytest.approx(new[1].mean())
    assert new[0].std() > 1.5 * new[1].std()


@pytest.mark.parametrize("exposure", [False, True])
def test_no_group_without_an_event_is_estimated_above_the_typical_rate(exposure):
    rng = np.random.default_rng(6)
    strata, total = np.repeat(np.arange(40), 25), np.floor(rng.lognormal(3.5, 2, 1000))
    count = rng.binomial(total.astype(int), rng.beta(1, 30, 40)[strata])
    learned = learn(count, total, strata=strata, exposure=exposure)
    assert np.all((learned.posterior.mean() / learned.summary.typical_rate[strata])[count == 0] < 1 + 1e-12)


@pytest.mark.parametrize("events", [0.1, 1.5, 10])
@pytest.mark.parametrize("kind", ["equal", "exposure"])
def test_tables_with_few_events_are_covered(events, kind):
    assert simulate.coverage_with_few_events(events, 10, 100, kind) >= 0.93


@pytest.mark.parametrize("size", ["total", "exposure"])
def test_wards_without_events_claim_no_more_than_all_of_them_together(size):
    pooled = 1 - 0.025 ** (1 / 1000)
    for counts in ([0] * 10, [0] * 10 + [60]):
        assert interval(counts, **{size: 100}, prior="learn")[1].min() >= pooled
    assert learn_prior([0] * 10, **{size.replace("total", "totals"): 100}).typical_rate < pooled


def test_lone_outliers_are_covered():
    assert simulate.coverage_of_lone_outliers(1000) >= 0.9
    count, total = [*np.random.default_rng(4).binomial(100, 0.05, 500), 10], [100] * 500 + [20]
    assert posterior(count, total, prior="learn")[-1].interval() == pytest.approx((0.29, 0.71), abs=0.005)


def test_squared_error_is_under_half_the_raw_rates():
    assert simulate.squared_error_over_raw(20_000) < 0.5


def test_degenerate_tables_get_sensible_answers():
    assert interval(3, 10, prior="learn") == pytest.approx(interval(3, 10, prior="jeffreys"), abs=0.02)
    lower, upper = interval([0] * 30, 20, prior="learn")
    assert lower.max() < 1e-5 < 1e-3 < upper.min() <= upper.max() < interval(0, 20)[1]
    assert_allclose(interval([20] * 30, 20, prior="learn"), (1 - upper, 1 - lower), atol=1e-4)
    (lower, upper), pooled, alone = (
        interval([5] * 30, 100, prior="learn"),
        interval(150, 3000),
        interval(5, 100),
    )
    assert alone[0] < lower[0] < pooled[0] < pooled[1] < upper[0] < alone[1]
    assert_allclose(interval([0, 0], 0, prior="learn"), [[0, 0], [1, 1]], atol=0.01)


def test_each_level_is_learned_as_if_alone():
    levels = np.append(np.arange(40) % 3, [3, 3])
    count, total = np.append(COUNT, [0, 0]), np.append(TOTAL, [0, 0])
    together = np.array(learn(count, total, strata=levels).posterior.interval())
    for level in range(4):
        own = levels == level
        assert_allclose(together[:, own], interval(count[own], total[own], prior="learn"), rtol=1e-4)


def test_order_and_groups_without_cases_change_nothing():
    order = RNG.permutation(40)
    padded = posterior([*COUNT[order], 0, 0], [*TOTAL[order], 0, 0], prior="learn")
    assert_allclose(padded[:40].mean(), posterior(COUNT, TOTAL, prior="learn").mean()[order], rtol=1e-6)


def test_the_unit_of_exposure_does_not_matter():
    days, years = (interval(COUNT, exposure=TOTAL / unit, prior="learn") for unit in (1, 365))
    assert_allclose(np.array(days) * 365, years, rtol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_wild_tables_all_converge(seed):
    rng = np.random.default_rng(seed)
    levels = np.repeat(np.arange(150), rng.integers(1, 25, 150))

    def scattered(centres, spreads):
        return centres[levels] + rng.normal(size=len(levels)) * rng.choice(spreads, 150)[levels]

    total = np.floor(10 ** scattered(rng.uniform(0, 9, 150), [0, 0.5, 2]).clip(-1, 15))
    count = rng.binomial(
        total.astype(int), 1 / (1 + np.exp(scattered(rng.normal(0, 6, 150), [0, 0.01, 0.3, 5])))
    )
    belief = learn(count, total, strata=levels, exposure=seed % 2 == 1, outliers=seed < 2).posterior
    lower, upper = belief.interval()
    assert np.all((lower >= 0) & (lower <= upper) & np.isfinite(upper))
    plenty = np.minimum(count, total - count) > 1e4
    assert_allclose(belief.mean()[plenty], count[plenty] / total[plenty], rtol=0.07)


def test_a_learned_prior_meets_new_counts_by_bayes_rule():
    prior = pickle.loads(pickle.dumps(learn_prior(COUNT, TOTAL, trend=False)))
    before, after = posterior(0, 0, prior=prior), posterior(9, 20, prior=prior)
    x = np.linspace(0.02, 0.9, 12)
    ratio = after.pdf(x) / (before.pdf(x) * stats.binom.pmf(9, 20, x))
    assert_allclose(ratio, 1 / before.predict(20).pmf(9), rtol=1e-9)


@pytest.mark.parametrize("name", ["total", "exposure"])
def test_a_mixtures_answers_agree_with_its_density(name):
    many = posterior([*COUNT, 7], **{name: [*TOTAL, 20]}, prior="learn")
    belief, end = many[-1], 1 if name == "total" else 5
    x = np.linspace(1e-9, end - 1e-9, 40_001)
    density = belief.pdf(x)
    mean = integrate.simpson(x * density, x=x)
    assert (belief.mean(), belief.var()) == pytest.approx(
        (mean, integrate.simpson((x - mean) ** 2 * density, x=x))
    )
    assert belief.matched().stats() == pytest.approx((belief.mean(), belief.var()))
    assert belief.sf(x[8000]) == pytest.approx(integrate.simpson(density[8000:], x=x[8000:]), rel=1e-6)
    p = np.array([1e-12, 0.025, 0.5, 0.9])[:, None]
    assert_allclose(many.cdf(many.ppf(p)), p + 0 * many.mean(), rtol=1e-3)
    assert_allclose(many.sf(many.isf(p)), p + 0 * many.mean(), rtol=1e-3)
    assert_array_equal(belief.ppf([0, 1, np.nan]), [0, 1 if name == "total" else np.inf, np.nan])
    assert stats.kstest(belief.rvs(5000, rng=0), belief.cdf).pvalue > 0.001
    counts = np.arange(200)[:, None]
    chances = stats.binom.cdf(counts, 60, x) if name == "total" else stats.poisson.cdf(counts, 60 * x)
    cdf = integrate.simpson(chances * density, x=x)
    assert belief.predict(60).interval(0.9) == tuple(np.searchsorted(cdf, [0.05, 0.95]))
    assert belief.predict(60).cdf(20) == pytest.approx(cdf[20], rel=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: learn_prior([], []), "no groups"),
        (lambda: learn_prior([1, 9], [5, 5]), "At index 1: count is 9"),
        (lambda: learn_prior([0, 0], exposure=0), "Every exposure is 0"),
        (lambda: posterior(1, exposure=3, prior=learn_prior([1], [4])), "learned from counts out of totals"),
        (lambda: interval([1], [4], prior="learn", method="wilson"), "equal-tailed limits only"),
        (lambda: posterior([1, 2], 4, prior="learn").cdf([0, 0, 0]), "do not line up"),
        (lambda: posterior(1, 4, prior=Beta(1, 1).predict(3)), "or a Beta"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
