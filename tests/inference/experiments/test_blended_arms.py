import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import outof
from outof import (
    Beta,
    Gamma,
    InputError,
    Mixture,
    RangedBeta,
    difference,
    expected_loss,
    lift,
    next_arm,
    p_best,
    p_greater,
    traffic_shares,
)

COUNTS, TOTALS = [0, 3, 9, 14, 40], [10, 20, 30, 25, 160]
LEARNED = outof.posterior(COUNTS, TOTALS, prior="learn")
PER_EXPOSURE = outof.posterior(COUNTS, exposure=np.multiply(TOTALS, 1e4), prior="learn")
RANGED = [
    RangedBeta(2, 3, 1, 9),
    RangedBeta(0.5, 0.7, 2, 6),
    RangedBeta(4, 1, 0, 7),
    RangedBeta(3, 3, 9.5, 10),
]
NAMED = {"old": Beta(30, 70), "new": Beta(40, 60), "odd": Beta(2, 8)}


@pytest.mark.parametrize("better", ["higher", "lower"])
@pytest.mark.parametrize("kind", [Beta, Gamma])
def test_blends_of_one_part_agree_with_the_plain_integrals(kind, better):
    rng = np.random.default_rng(0)
    arms = kind(*np.exp(rng.uniform(-2, 9, (2, 12, 3))))
    blended = [Mixture.of(arms[:, at]) for at in range(3)]
    assert_allclose(p_best(blended, better=better), p_best(arms, better=better), atol=1e-8)
    scale = arms.mean().max(axis=1, keepdims=True)
    losses = (expected_loss(own, better=better) / scale for own in (blended, arms))
    assert_allclose(*losses, rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize("contrast", [difference, lift])
@pytest.mark.parametrize("kind", [Beta, Gamma])
def test_so_do_their_contrasts(kind, contrast):
    x, y = kind([0.5, 3, 500, 2e6], [20, 9, 9e8, 1e6]), kind([4, 1, 520, 2e6], [30, 2, 9e8, 1.001e6])
    plain, blended = contrast(x, y), contrast(Mixture.of(x), y)
    limits = plain.interval()
    assert_allclose(blended.interval(), limits, rtol=1e-6)
    for name in ("cdf", "sf", "pdf"):
        assert_allclose(getattr(blended, name)(limits), getattr(plain, name)(limits), rtol=1e-5)
    assert_allclose(blended.support(), plain.support())


@pytest.mark.parametrize("learned", [LEARNED, PER_EXPOSURE])
def test_a_chance_between_mixtures_is_the_weighted_chance_between_their_parts(learned):
    (first, x), (second, y) = learned[2].padded(), learned[4].padded()
    assert p_greater(learned[2], learned[4]) == pytest.approx(first @ p_greater(x[:, None], y) @ second)
    assert lift(learned[2], learned[4]).sf(0.3) == pytest.approx(first @ lift(x[:, None], y).sf(0.3) @ second)


def test_ranges_of_their_own_match_scipys_quadrature():
    peers = [stats.beta(arm.alpha, arm.beta, arm.lower, arm.width) for arm in RANGED[:3]]

    def over(own, function):
        return integrate.quad(lambda p: function(own.ppf(p)), 0, 1, epsabs=1e-7, epsrel=1e-7)[0]

    chances = [
        over(own, lambda x, own=own: np.prod([y.cdf(x) for y in peers if y is not own])) for own in peers
    ]
    assert_allclose(p_best(RANGED[:3]), chances, atol=1e-6)
    assert difference(*RANGED[:2]).cdf(1) == pytest.approx(over(peers[1], lambda y: peers[0].cdf(y + 1)))
    assert lift(*RANGED[:2]).sf(0.5) == pytest.approx(over(peers[1], lambda y: peers[0].sf(1.5 * y)))
    assert lift(*RANGED[:2]).mean() == pytest.approx(peers[0].mean() * over(peers[1], np.reciprocal) - 1)
    assert (p_greater(RANGED[3], RANGED[0]), p_greater(RANGED[0], RANGED[3])) == (1, 0)
    assert difference(*RANGED[:2]).support() == (-5, 7)


@pytest.mark.parametrize("better", ["higher", "lower"])
@pytest.mark.parametrize(
    "arms", [LEARNED, PER_EXPOSURE, RANGED, [LEARNED[3], Beta(5, 5), RangedBeta(2, 2, -1, 2)]]
)
def test_answers_match_simulation(arms, better):
    rng, sign = np.random.default_rng(1), 1 if better == "higher" else -1
    draws = sign * np.column_stack([arm.rvs(40_000, rng) for arm in arms])
    chances, short = p_best(arms, better=better), draws.max(axis=1, keepdims=True) - draws
    assert_allclose(chances, (short == 0).mean(axis=0), atol=0.01)
    assert_allclose(expected_loss(arms, better=better), short.mean(axis=0), atol=0.03 * short.std())
    picks = next_arm(arms, 40_000, rng, better=better)
    assert_allclose(np.bincount(picks, minlength=len(chances)) / 40_000, chances, atol=0.01)


@pytest.mark.parametrize("contrast", [difference, lift])
@pytest.mark.parametrize("pair", [LEARNED[2:4], PER_EXPOSURE[3:], RANGED[:2], RANGED[2:]])
def test_quantiles_invert_the_tails_and_the_spread_is_that_of_draws(contrast, pair):
    own, p = contrast(*pair), np.array([1e-5, 0.1, 0.5, 0.975])
    assert_allclose(own.cdf(own.ppf(p)), p, rtol=1e-6)
    assert own.std() == pytest.approx(own.rvs(100_000, 2).std(), rel=0.02)


def test_arms_by_name_are_answered_by_name():
    listed = list(NAMED.values())
    for function in (p_best, expected_loss, traffic_shares):
        assert function(NAMED) == dict(zip(NAMED, function(listed).tolist(), strict=True))
    assert p_greater(NAMED, "old") == {name: p_greater(NAMED[name], NAMED["old"]) for name in ("new", "odd")}
    assert lift(NAMED, "old")["new"] == lift(NAMED["new"], NAMED["old"])
    assert list(difference(NAMED, Beta(1, 1))) == list(NAMED)
    assert next_arm(NAMED, rng=3) == list(NAMED)[next_arm(listed, rng=3)]
    assert next_arm(NAMED, 50, 3).tolist() == [list(NAMED)[at] for at in next_arm(listed, 50, 3)]
    assert p_best({"a": LEARNED, "b": Beta(3, 7)})["a"] == pytest.approx(p_greater(LEARNED, Beta(3, 7)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: p_greater(LEARNED, PER_EXPOSURE), "all of one kind"),
        (lambda: p_best({}), "as a dict by name"),
        (lambda: p_best(LEARNED[0]), "along its last axis"),
        (lambda: p_greater(LEARNED, LEARNED[:2]), "do not line up"),
        (lambda: lift(NAMED, "control"), "one of the names"),
        (lambda: lift(Beta(2, 2), RangedBeta(2, 2, -1, 1)), "use difference"),
    ],
)
def test_what_cannot_be_compared_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
