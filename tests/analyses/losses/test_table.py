"""`losses`: known figures, public tables, every kind of dataframe, and rows that cannot be used."""

import numpy as np
import pandas as pd
import pytest
from loss_peers import Events, simulated_years
from pytest import approx  # noqa: PT013
from scipy import stats

import outof
from outof import InputError, Note

FIVE = {
    "rate": [0.1, 0.05, 0.02, 0.01, 0.002],
    "loss": [2, 5, 15, 40, 120],
    "sd": [3, 6, 15, 30, 70],
    "worth": [50, 100, 200, 300, 500],
}
FIXED = {"frequency": "rate", "mean": "loss"}
SPREAD = FIXED | {"std": "sd", "value": "worth"}
PIWIND = {"mean": "MeanLoss", "std": "SDLoss", "value": "MaxLoss"}


def five(**changes):
    return pd.DataFrame(FIVE | changes)


def assert_inside_simulation(result, events, years):
    """Each loss and each tail mean is within four standard errors of its simulated value."""
    chances = 1 / result.return_period.to_numpy()
    error = 4 * np.sqrt(chances * (1 - chances) / years)
    for name, sample in zip(("oep", "aep"), simulated_years(events, years, seed=1), strict=True):
        low, high = np.quantile(sample, [1 - chances - error, 1 - chances + error])
        assert ((low * (1 - 1e-6) <= result[name]) & (result[name] <= high * (1 + 1e-6))).all()
        for loss, tail_mean, chance in zip(result[name], result[f"{name}_tvar"], chances, strict=True):
            excess = np.maximum(sample - loss, 0) / chance
            assert tail_mean == approx(loss + excess.mean(), abs=4 * excess.std() / years**0.5 + 1e-6 * loss)


def test_five_events_in_every_kind_of_dataframe(frame, cells):
    table = frame(**FIVE)
    result = outof.losses(table, **SPREAD, return_periods=[250, 100], layer="50 xs 50")
    assert type(result) is type(table)
    found = cells(result)
    assert " ".join(found) == "return_period oep aep oep_tvar aep_tvar annual_mean layer_loss"
    assert found["return_period"] == [100, 250]
    assert found["annual_mean"] == approx([1.39] * 2, rel=1e-14)
    assert found["oep"] == approx([31.157572, 60.920443], abs=5e-7)
    assert found["aep"] == approx([31.92, 61.99], abs=0.005)
    assert found["layer_loss"] == approx([0.15134303] * 2, abs=5e-9)


def test_portfolios_are_sorted_and_worked_out_apart(frame, cells):
    table = frame(region=["south", None, "north ", "north", "south"], **FIVE)
    found = cells(outof.losses(table, **FIXED, by="region", return_periods=[200, 1000], layer=(10, 10)))
    assert found["region"] == ["north", "north", "south", "south", None, None]
    assert found["oep"] == [40, 40, 2, 120, 5, 5]
    assert found["annual_mean"][::2] == approx([0.7, 0.44, 0.25])
    assert found["layer_loss"][::2] == approx([0.02 * 5 + 0.01 * 10, 0.002 * 10, 0])


def test_many_portfolios():
    sizes = np.random.default_rng(1).permutation(np.arange(1, 301))
    table = pd.DataFrame({"book": sizes, "rate": sizes / 100, "loss": sizes})
    result = outof.losses(table, **FIXED, by="book", return_periods=200)
    assert result.aep.tolist() == (result.book * stats.poisson(result.book / 100).isf(1 / 200)).tolist()


def test_us_hurricanes(data):
    table = pd.read_csv(data / "us-hurricane.csv.gz", sep=";")
    result = outof.losses(outof.read(data / "us-hurricane.csv.gz"), frequency="Rate", mean="Loss").to_pandas()
    assert result.annual_mean[0] == approx(6_309_377.06, abs=0.005)
    rate, loss = table.Rate.to_numpy(), table.Loss.to_numpy(float)
    assert_inside_simulation(result, Events(rate, loss, 0 * loss, loss), 2_000_000)


@pytest.mark.filterwarnings("ignore:.*keep= left out")
def test_piwind_needs_a_frequency_one_version_and_a_cap(data):
    table, sampled = outof.read(data / "piwind-event-losses.csv"), {"keep": {"SampleType": 2}}
    with pytest.raises(InputError, match=r'"EventRate" is blank in every row.* one number'):
        outof.losses(table, frequency="EventRate", **PIWIND, **sampled)
    with pytest.raises(InputError, match=r"largest possible deviation is \d[^\n]*\nNo Beta"):
        outof.losses(table, frequency=0.001, **PIWIND, **sampled)
    with pytest.raises(InputError, match="378 rows repeat an event"):
        outof.losses(table, frequency=0.001, mean="MeanLoss")
    with pytest.warns(Note, match="lowered to the largest possible in 1 row"):
        result = outof.losses(table, frequency=0.001, **PIWIND, **sampled, cap=True).to_pandas()
    rows = pd.read_csv(data / "piwind-event-losses.csv").query("SampleType == 2")
    mean, std, value = (rows[name].to_numpy() for name in PIWIND.values())
    assert result.annual_mean[0] == approx(mean.sum() / 1000)
    # A hair inside its bounds, NumPy's Beta stands in for the three fixed losses and the capped one.
    std = np.clip(std, 1e-6 * mean, 0.9999 * np.sqrt(mean * (value - mean)))
    value = np.maximum(value, mean * (1 + 1e-9))
    assert_inside_simulation(
        result, Events(np.full(378, 0.001), mean, np.maximum(std, 1e-9 * mean), value), 10**6
    )


def test_without_a_value_a_loss_is_a_gamma():
    with pytest.warns(Note, match="each is a Gamma"):
        result = outof.losses(five()[:1], **FIXED, std="sd", return_periods=100, layer="unlimited xs 4")
    gamma = stats.gamma(4 / 9, scale=4.5)
    assert result.oep[0] == approx(gamma.isf(-np.log(0.99) / 0.1), rel=1e-7)
    assert result.layer_loss[0] == approx(0.1 * gamma.expect(lambda x: x - 4, lb=4), rel=1e-7)


@pytest.mark.parametrize("changes", [{"rate": 0.0}, {"loss": 0, "sd": 0}])
def test_a_table_with_nothing_to_lose(changes):
    result = outof.losses(five(**changes), **SPREAD, layer="1xs1")
    assert len(result) == 10
    assert not result.drop(columns="return_period").to_numpy().any()


def test_no_events(frame):
    with pytest.raises(InputError, match="has no rows"):
        outof.losses(frame(rate=np.zeros(0), loss=np.zeros(0)), **FIXED)


@pytest.mark.parametrize(
    ("column", "cell", "fault"),
    [
        ("rate", -0.1, '"rate" is -0.1, which is negative'),
        ("rate", None, '"rate" is blank'),
        ("loss", np.inf, '"loss" is inf, which is too large'),
        ("loss", "unknown", '"loss" is "unknown", which is not a number'),
        ("sd", None, r'"sd" is blank \(for a fixed loss, give 0\)'),
        ("worth", 4, '"loss" is 5 but "worth" is 4'),
        ("sd", 22, '"sd" is 22, but .* the largest possible deviation is 21.7945'),
    ],
)
def test_a_bad_row_is_refused_or_set_aside_with_a_note(column, cell, fault):
    table = five(**{column: [cell if at == 1 else old for at, old in enumerate(FIVE[column])]})
    with pytest.raises(InputError, match=rf"(?s)row 1 \(counting from 0\): {fault}.*skip_invalid"):
        outof.losses(table, **SPREAD)
    with pytest.warns(Note, match="1 row with blank or impossible numbers"):
        result = outof.losses(table, **SPREAD, skip_invalid=True)
    assert result.to_numpy() == approx(outof.losses(five().drop(1), **SPREAD).to_numpy())


def test_a_portfolio_with_no_sound_row_has_no_figures(frame, cells):
    table = frame(book=["a", "b"], rate=[None, 0.5], loss=[1, 2])
    with pytest.warns(Note, match="1 row with blank or impossible numbers"):
        result = outof.losses(table, **FIXED, by="book", return_periods=5, skip_invalid=True)
    assert cells(result, "oep", "annual_mean") == {"oep": [None, 2], "annual_mean": [None, 1]}
    with pytest.raises(InputError, match="no row that can be used"):
        outof.losses(frame(rate=[-1], loss=[1]), **FIXED, skip_invalid=True)


def test_equal_rows_are_separate_events_unless_they_share_an_id(frame, cells):
    twice = {"rate": [0.5, 0.5], "loss": [2, 2]}
    assert cells(outof.losses(frame(**twice), **FIXED))["annual_mean"][0] == 2
    with pytest.raises(InputError, match=r'"Event ID" is 7, as in row 0.* 1 row repeats an event'):
        outof.losses(frame(**twice, **{"Event ID": [7, 7]}), **FIXED)
    table = frame(**twice, EventId=[7, 7], book=["a", "b"])
    assert cells(outof.losses(table, **FIXED, allow_repeats=True))["annual_mean"][0] == 2
    assert cells(outof.losses(table, **FIXED, by="book"))["annual_mean"][0] == 1


def test_a_row_of_totals_is_refused():
    table = pd.concat([five(), five().sum().to_frame().T])
    with pytest.raises(InputError, match=r"row 5 .* holds the sum of 5 other rows"):
        outof.losses(table, **FIXED)
    assert outof.losses(table, **FIXED, allow_totals=True).annual_mean[0] == approx(1.39 + 0.182 * 182)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"return_periods": [100, 1]}, "holds 1. Give years above 1"),
        ({"return_periods": 0.004}, "holds 0.004"),
        ({"return_periods": 2e6}, "up to 1000000"),
        ({"return_periods": []}, "is empty"),
        ({"layer": "50"}, "not understood"),
        ({"layer": (0, 5)}, "not understood"),
        ({"frequency": -1}, "one positive number"),
        ({"frequency": 300_000}, "add up to 1,500,000 events a year"),
        ({"frequency": "loss"}, "both name the column"),
        ({"mean": "los"}, 'Did you mean "loss"'),
        ({"by": "oep"}, "named like a column of the result"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        outof.losses(five(oep=1), **FIXED | options)
