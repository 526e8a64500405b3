"""Loss curves, against closed forms and the textbook's FFT on a very fine grid."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loss_peers import Events, event_table, grid_curves, shapes
from pytest import approx  # noqa: PT013
from scipy import integrate, interpolate, optimize, special, stats

from outof import Beta, Loss
from outof.inference.losses.event_rates import FixedEvents, SpreadEvents
from outof.inference.losses.exceedance import loss_curves

PERIODS = np.array([2, 10, 100, 250, 1000.0])


def curves_of(events, periods=PERIODS):
    return loss_curves(Loss(*events[1:]), events.frequency, periods)


def chance_above(events):
    """The chance that a year's largest loss is above x."""
    alpha, beta = shapes(*events[1:])
    return lambda x: (
        -np.expm1(-events.frequency @ (1 - special.betainc(alpha, beta, np.minimum(x / events.value, 1))))
    )


@pytest.mark.parametrize("count", [1, 10, 70])
@pytest.mark.parametrize("spread", [(0.01, 0.1), (0.5, 2), (3, 10)], ids=["narrow", "usual", "heavy"])
def test_curves_match_a_fine_grid(count, spread):
    events = event_table(count, seed=count, a_year=3, spread=spread)
    found = curves_of(events)
    top, cells = 1.2 * found.aep[-1], 2**14
    for ours, theirs in zip(
        (found.oep, found.aep, found.aep_tvar), grid_curves(events, PERIODS, top, cells), strict=True
    ):
        assert ours == approx(theirs, rel=3e-4, abs=2 * top / cells)


@pytest.mark.parametrize("count", [5, 300])
def test_occurrence_losses_and_their_tail_means_match_scipy(count):
    events = event_table(count, seed=7)
    found, above, top = curves_of(events), chance_above(events), events.value.max()
    assert [1 / above(loss) for loss in found.oep] == approx(PERIODS, rel=1e-4)
    x = np.geomspace(found.oep[2], top, 801)
    assert found.oep_tvar[2] == approx(x[0] + 100 * integrate.simpson(list(map(above, x)), x=x), rel=1e-4)


def test_thirty_thousand_events_are_right_to_a_thousandth():
    events = event_table(30_000, seed=2027)
    found, above = curves_of(events), chance_above(events)
    for loss, period in zip(found.oep, PERIODS, strict=True):
        assert above(loss * 0.999) > 1 / period > above(loss * 1.001)
    # SciPy gives the frequency above some losses, and a smooth curve through them stands in for the events.
    x = np.geomspace(found.oep[1], 1.2 * found.aep[-1], 120)
    x = np.append(np.geomspace(found.oep[0] / 1e3, x[0], 15, endpoint=False), x)
    rate = interpolate.CubicSpline(np.log(x), [np.log(-np.log1p(-above(loss))) for loss in x])
    edges = np.geomspace(x[0], x[-1], 2**16)
    rates = np.exp(rate(np.log(edges)))
    sizes = np.append((edges[1:] + edges[:-1]) / 2, 2 * x[-1])
    stand_in = Events(-np.diff(rates, append=0), sizes, 0 * sizes, sizes)
    assert found.aep == approx(grid_curves(stand_in, PERIODS, x[-1], 2**19)[1], rel=1e-3)


@pytest.mark.parametrize("a_year", [0.004, 0.7, 30, 20_000])
@pytest.mark.parametrize("size", [250.0, np.pi], ids=["round", "not round"])
def test_one_fixed_loss_is_a_poisson_count(a_year, size):
    found, counts = loss_curves(Loss([size], 0, size), np.array([a_year]), PERIODS), stats.poisson(a_year)
    count = counts.isf(1 / PERIODS)
    assert found.oep.tolist() == (size * (count > 0)).tolist()
    assert found.aep == approx(size * count, rel=5e-4)
    excess = a_year * counts.sf(count - 1) - count * counts.sf(count)
    assert found.aep_tvar == approx(size * (count + excess * PERIODS), rel=5e-4)
    assert found.oep_tvar == approx(size * np.minimum(counts.sf(0) * PERIODS, 1))


@pytest.mark.parametrize(("a_year", "shape"), [(0.3, 1), (5, 0.02), (800, 1), (50_000, 0.3)])
def test_gamma_losses_match_their_series_out_to_a_million_years(a_year, shape):
    periods = np.array([5, 100, 1e4, 1e6])
    found = loss_curves(Loss.from_beta(Beta([shape], 1e12), 1e12), np.array([a_year]), periods)
    counts = np.arange(max(int(a_year - 9 * a_year**0.5), 1), a_year + 9 * a_year**0.5 + 30)
    weights = stats.poisson.pmf(counts, a_year)
    for loss, tail_mean, period in zip(found.aep, found.aep_tvar, periods, strict=True):
        expected = optimize.brentq(
            lambda x, t=period: weights @ special.gammaincc(counts * shape, x) - 1 / t, loss / 2, loss * 2
        )
        assert loss == approx(expected, rel=3e-4)
        beyond = (weights * counts * shape) @ special.gammaincc(counts * shape + 1, expected)
        assert tail_mean == approx(beyond * period, rel=3e-4)


def test_a_giant_rare_event_neither_wraps_around_nor_blurs_the_common_ones():
    sizes, frequency = np.array([np.e, 1e12]), np.array([3, 1e-4])
    found = loss_curves(Loss(sizes, 0, sizes), frequency, np.array([10, 1000, 20_000.0]))
    counts = stats.poisson(3).ppf((1 - 1 / np.array([10, 1000])) * np.exp(1e-4))
    assert found.aep == approx([*np.e * counts, 1e12], rel=5e-4)
    assert found.aep_tvar[:2] == approx([1e9, 1e11], rel=1e-4)


def test_a_loss_that_is_nothing_beside_the_mean():
    # Half the years' largest loss is below 1e-200, and nearly all the mean lies in the other half.
    found = loss_curves(Loss.from_beta(Beta([1e-3], 1), 1), np.array([2.0]), PERIODS[:1])
    assert 0 <= found.oep[0] <= found.aep[0] < 1e-12
    assert found.aep_tvar[0] == approx(2 * 2 * 1e-3 / 1.001, rel=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_damage_ratios_that_crowd_against_both_ends(seed):
    rng, count, periods = np.random.default_rng(seed), (1, 5, 80)[seed % 3], np.array([2, 100, 1e3, 1e4, 1e6])
    ratio, value = 10 ** rng.uniform(-3, -0.01, count), rng.lognormal(18, 1, count)
    std = np.sqrt(ratio * (1 - ratio)) * rng.uniform(0.5, 0.99, count)
    events = Events(np.full(count, 10 ** rng.uniform(-2, 1) / count), ratio * value, std * value, value)
    found, above, nothing = curves_of(events, periods), chance_above(events), 1e-11 * events.mean.max()
    for loss, period in zip(found.oep, periods, strict=True):
        assert above(loss * 1.001 + nothing) <= 1 / period
        assert loss < nothing or above(loss * 0.999) >= 1 / period


def test_chances_of_none_and_of_all_are_events_of_their_own():
    mixed = Loss.from_beta(Beta([2], 5), 100, p_zero=0.5, p_total=0.01)
    apart = Events(*np.array([[0.49, 0.01], [200 / 7, 100], [100 * stats.beta(2, 5).std(), 0], [100, 100]]))
    found, (oep, aep, _) = loss_curves(mixed, np.ones(1), PERIODS), grid_curves(apart, PERIODS, 256, 2**16)
    assert (found.oep, found.aep) == (approx(oep, abs=0.02), approx(aep, abs=0.03))


@pytest.mark.parametrize(("mean", "frequency"), [([], []), ([5.0], [0.0]), ([0.0], [3.0])])
def test_nothing_to_lose(mean, frequency):
    loss = Loss(mean, np.divide(mean, 2), 10)
    assert not np.any(loss_curves(loss, np.array(frequency), PERIODS))


@settings(max_examples=20)
@given(st.integers(1, 100), st.integers(0, 999), st.floats(-2, 3), st.floats(-2, 0.7), st.integers(-20, 20))
def test_splitting_events_or_changing_the_unit_changes_nothing(count, seed, a_year, spread, unit):
    events = event_table(count, seed, a_year=10**a_year, spread=(10**spread, 2 * 10**spread))
    halves = Events(
        np.tile(events.frequency / 2, 2), *(np.tile(column, 2) * 10.0**unit for column in events[1:])
    )
    whole, split = np.array(curves_of(events)), np.array(curves_of(halves)) / 10.0**unit
    assert split == approx(whole, rel=1e-3, abs=1e-9 * events.mean.max())
    assert (np.diff(whole) >= 0).all()
    assert (whole[3] >= events.frequency @ events.mean * (1 - 1e-9)).all()


def test_many_nearly_equal_sizes_are_sorted_exactly():
    rng = np.random.default_rng(1)
    sizes, frequency = 1 + rng.integers(10**6, size=20_000) * 2.0**-52, rng.random(20_000)
    fixed = FixedEvents(sizes, frequency)
    assert fixed.sizes.tolist() == sorted(sizes)
    assert fixed.rate(sizes[0]) == approx(frequency[sizes > sizes[0]].sum())


def test_the_memory_that_summing_takes_does_not_grow_with_the_events():
    def peak(count):
        events = event_table(count, seed=1)
        spread = SpreadEvents.of(Loss(*events[1:]), events.frequency)
        spread.at(np.array([1e5, 1e7]))
        tracemalloc.start()
        spread.at(np.array([1e5, 1e7]))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(160_000) < 1.5 * peak(40_000)
