import numpy as np
import pytest
import unusual_simulations as simulate
from scipy import integrate, special, stats

from outof.inference.testing.homogeneity import homogeneity_p_value, standard_p_value
from outof.inference.testing.overdispersion import Spread
from outof.inference.testing.random_effects import Fit, Groups, beta_saddle, logit_normal_saddle, normal_score


def fitted(count, total, **options):
    count, total = np.array(np.broadcast_arrays(count, total), float)
    arguments = count, total, np.zeros(len(count), int), options.get("expected")
    spread = Spread.of(*arguments, exposure=options.get("exposure", False))
    return spread, spread.test(*arguments)


@pytest.mark.parametrize(("count", "total"), [(0, 3000), (2, 900), (6, 12), (70, 200), (9000, 30_000)])
def test_both_tails_match_their_definitions(count, total):
    mean, variance, above = 0.05, 0.4, count > 0.05 * total
    known = Fit(*np.array([[special.logit(mean)], [0], [variance], [1], [1e12]]))
    group = Groups(np.array([count]), np.array([total - count]), np.zeros(1), np.zeros(1, int))
    strength = 1 / (variance * mean * (1 - mean)) - 1
    counts = np.arange(count, total + 1) if above else np.arange(count + 1)
    beta = stats.betabinom.pmf(counts, total, mean * strength, (1 - mean) * strength).sum()
    z = np.linspace(-10, 10, 20_001)
    law = stats.binom(total, special.expit(special.logit(mean) + z * variance**0.5))
    normal = integrate.simpson((law.sf(count - 1) if above else law.cdf(count)) * stats.norm.pdf(z), x=z)
    for saddle, tail in ((beta_saddle, beta), (logit_normal_saddle, normal)):
        assert normal_score(group, np.array([above]), known, saddle) == pytest.approx(
            stats.norm.isf(tail), abs=0.03
        )


def test_huge_groups_get_about_a_leave_one_out_t_test():
    logits = np.append(np.random.default_rng(0).normal(-2, 0.01, 14), -1.96)
    _, tested = fitted(np.round(1e12 * special.expit(logits)), 1e12)
    p_value = stats.ttest_ind(logits[:-1], logits[-1:]).pvalue
    assert tested.p_value[-1] == pytest.approx(p_value, rel=0.15)


@pytest.mark.parametrize("exposure", [False, True])
def test_the_spread_is_recovered_despite_outliers_and_case_mix(exposure):
    rng = np.random.default_rng(1)
    expected, total = rng.uniform(0.005, 0.02, 8000), rng.integers(500, 20_000, 8000)
    rate = expected * 1.5 * rng.lognormal(0, 0.2, 8000) * np.where(np.arange(8000) < 400, 8, 1)
    spread, tested = fitted(rng.poisson(total * rate), total, expected=expected, exposure=exposure)
    ends = spread.ordinary_range(np.zeros(1, int), np.array([0.01]), 0.9)
    assert np.ravel(ends) == pytest.approx(stats.lognorm(0.2, scale=0.015).interval(0.9), rel=0.02)
    assert np.mean(tested.p_value[:400] < 1e-4) > 0.95


def test_outliers_do_not_mask_each_other():
    _, tested = fitted([95, 110, 120, 88, 100, 79, 130, 105, 92, 115, 420, 990], 1000)
    assert (tested.p_value < 0.004).tolist() == [False] * 10 + [True] * 2


def test_a_count_is_beyond_the_limits_just_when_its_test_says_so():
    spread, _ = fitted(np.random.default_rng(2).binomial(400, np.linspace(0.2, 0.3, 50)), 400)
    count, size, stratum = np.arange(301.0), np.full(301, 300.0), np.zeros(301, int)
    lower, upper = spread.limits(size, stratum, None, 0.01)
    beyond = spread.test(count, size, stratum, None).p_value < 0.01
    assert ((count / 300 < lower) | (count / 300 > upper)).tolist() == beyond.tolist()


@pytest.mark.parametrize("world", simulate.WORLDS)
@pytest.mark.parametrize(("groups", "tables"), [(10, 400), (100, 100)])
def test_few_tables_of_ordinary_groups_have_an_unusual_one(world, groups, tables):
    assert simulate.false_tables(world, groups, tables) * tables <= stats.binom.ppf(0.99, tables, 0.05)


def test_doubled_odds_among_equal_groups_are_found():
    flagged, unusual = simulate.power(cases=250, outliers=15, tables=30)
    assert unusual >= 0.9 * flagged > 0.5


@pytest.mark.parametrize("exposure", [False, True])
def test_wild_tables_get_p_values(exposure):
    rng = np.random.default_rng(3)
    strata = np.repeat(np.arange(400), rng.integers(5, 25, 400))

    def scattered(centres, spreads):
        return centres[strata] + rng.normal(size=len(strata)) * rng.choice(spreads, 400)[strata]

    total = np.floor(10 ** scattered(rng.uniform(0, 9, 400), [0, 0.5, 2]).clip(0, 15))
    count = rng.binomial(
        total.astype(int), special.expit(scattered(rng.normal(0, 6, 400), [0, 0.01, 0.3, 5]))
    )
    for expected in (None, special.expit(rng.normal(0, 3, len(strata)))):
        arguments = count.astype(float), total, strata, expected
        p_value = Spread.of(*arguments, exposure=exposure).test(*arguments).p_value
        assert np.all((p_value >= 0) & (p_value <= 1))


def test_the_whole_table_test_is_pearsons_for_large_counts():
    count, total = np.array([480.0, 530, 1100, 455, 500]), np.array([5000.0, 5000, 10_000, 5000, 5000])
    p_value = stats.chi2_contingency([count, total - count]).pvalue
    for expected in (None, np.full(5, 0.3)):
        found = homogeneity_p_value(count, total, np.zeros(5, int), expected, whole=True)
        assert found == pytest.approx(p_value, rel=0.01)


@pytest.mark.parametrize("cases", [1, 20, 1000])
def test_the_whole_table_tests_hold_their_level(cases):
    total, rate, strata = np.full(40, float(cases)), np.full(40, 0.03), np.arange(40) // 4
    counts = np.random.default_rng(4).binomial(cases, 0.03, (300, 40)).astype(float)
    assert np.mean([homogeneity_p_value(k, total, strata, None, whole=True) < 0.05 for k in counts]) < 0.08
    assert np.mean([standard_p_value(k, total, rate, whole=True) < 0.05 for k in counts]) < 0.08
