"""What `monitor` says of made-up changes, whose truth is known, and of real tables."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats
from scipy.special import expit, logit

import outof
from outof import InputError, monitor

DAILY = {"by": "shop", "count": "k", "total": "n", "date": "day", "period": "day"}
ONE = {name: value for name, value in DAILY.items() if name != "by"}
START, TRIPLED = pd.Timestamp("2026-01-01"), expit(logit(0.05) + np.log(3))


def day(number):
    return START + pd.Timedelta(days=number)


def alarms(result):
    return result.dropna(subset="alarm").fillna({"shop": "whole"}).set_index("shop")["alarm"].to_dict()


def test_a_change_has_its_direction_date_baseline_and_rate(shops):
    table = shops(60, 32, lambda day, shop: (day >= 24) * np.log(3) * ((shop == 3) * 1.0 - (shop == 5)))
    result = monitor(table, **DAILY)
    assert " ".join(result.columns[:10]) == "shop as_of baseline mean lower upper alarm since new whole"
    assert alarms(result) == {"s0003": "rising", "s0005": "falling"}
    assert result.shop[result.new].tolist() == ["s0003", "s0005"]
    risen = result.iloc[3]
    assert (risen.since, risen.as_of) == (day(24), day(31))
    assert risen.baseline == approx(0.05, abs=0.006)
    assert risen.lower < TRIPLED < risen.upper < 0.17
    assert result.whole.tolist() == [False] * 60 + [True]
    assert (result["count"].iloc[-1], result.total.iloc[-1]) == (table.k.sum(), table.n.sum())
    assert alarms(monitor(table, direction="falling", **DAILY)) == {"s0005": "falling"}


@pytest.mark.parametrize(("size", "prior"), [("total", (0.5, 1)), ("exposure", (0.5, 0))])
def test_a_steady_baseline_is_the_pooled_rate_under_jeffreys_prior(size, prior):
    table = pd.DataFrame({"i": [1, 2, 3, 5], "k": [3, 0, 9, 4], "n": [40, 12, 150, 60]})
    (row,) = monitor(table, date="i", count="k", **{size: "n"}).itertuples()
    assert row.baseline == approx((16 + prior[0]) / (262 + prior[1]), rel=1e-12)
    lower, upper = (
        stats.beta.interval(0.95, 16.5, 246.5)
        if size == "total"
        else stats.gamma.interval(0.95, 16.5, scale=1 / 262)
    )
    assert (row.lower, row.upper) == approx((lower, upper), rel=0.03)
    assert (row.as_of, row.periods, row.whole) == (5, 4, True)


def test_a_lasting_level_becomes_the_baseline_and_a_spike_does_not(shops):
    weeks = {"date": "day", "period": "week", "count": "k", "total": "n", "history": True}
    lasting = monitor(shops(1, 350, lambda day, shop: (day >= 109) * np.log(3)), **weeks)
    assert lasting.new.sum() == 1
    assert lasting.alarm.count() == 30
    assert lasting.since.dropna().unique().tolist() == [day(109)]
    assert lasting.baseline.iloc[-1] == approx(TRIPLED, rel=0.03)
    spike = monitor(shops(1, 30, lambda day, shop: (day == 20) * 3.0), history=True, **ONE)
    assert spike.as_of[spike.new].tolist() == spike.as_of[spike.alarm.notna()].tolist() == [day(20)]
    assert spike.baseline.iloc[-1] == approx(0.05, abs=0.005)


@pytest.mark.parametrize(
    "outage",
    [lambda shop: 2.0, lambda shop: 30.0, lambda shop: 1.5 + shop % 7 / 2],
    ids=["even", "total", "uneven"],
)
def test_an_outage_everywhere_is_one_alarm(shops, outage):
    table = shops(50, 26, lambda day, shop: shop % 5 / 3 + (day == 24) * outage(shop))
    history = monitor(table, history=True, **DAILY)
    assert history[history.new][["whole", "alarm", "as_of"]].values.tolist() == [[True, "rising", day(24)]]


def test_an_outage_in_a_fifth_of_the_groups_names_each_of_them(shops):
    result = monitor(shops(100, 26, lambda day, shop: (day == 25) * (shop % 5 == 0) * 2.5), **DAILY)
    assert np.flatnonzero(result.new[:100]).tolist() == list(range(0, 100, 5))


def test_a_group_is_judged_net_of_weekends_and_a_slide(shops):
    def shift(day, shop):
        return (day % 7 > 4) * 1.0 + day / 50 + (shop == 2) * (day >= 30) * 0.7

    result = monitor(shops(12, 42, shift), **DAILY)
    assert alarms(result[~result.whole]) == {"s0002": "rising"}
    assert result["mean"][3:12].to_numpy() == approx(expit(logit(0.05) + shift(41, 0)), rel=0.15)


def test_under_five_groups_nothing_is_netted_out(shops):
    result = monitor(shops(4, 24, lambda day, shop: (day >= 20) * 1.5), **DAILY)
    assert result.alarm.tolist() == ["rising"] * 5


def test_a_giant_s_own_change_is_not_everyone_s(shops):
    calls = np.tile([100_000, 400, 400, 400, 400, 400], 30)
    result = monitor(shops(6, 30, lambda day, shop: (shop == 0) * (day >= 22) * 1.0, calls), **DAILY)
    assert alarms(result) == {"s0000": "rising", "whole": "rising"}


def test_a_target_catches_a_group_that_was_always_off_it(shops):
    table = shops(8, 26, lambda day, shop: 0.7 * ((shop == 1) - 1.0 * (shop == 2) + (shop == 3) * (day < 14)))
    result = monitor(table, target=0.05, **DAILY)
    assert alarms(result[:8]) == {"s0001": "rising", "s0002": "falling"}
    assert set(result.baseline) == {0.05}
    assert result["mean"][1] == approx(expit(logit(0.05) + 0.7), rel=0.1)


def test_sicker_patients_raise_no_alarm_but_worse_care_does():
    rng, (week, ward) = np.random.default_rng(1), np.divmod(np.arange(30 * 2 * 300) // 300, 2)
    risk = expit(rng.normal(-2.5, 0.8, len(week)) + 1.2 * (week >= 22) * (ward == 0))
    died = rng.random(len(week)) < expit(logit(risk) + 1.2 * (week >= 22) * (ward == 1))
    table = pd.DataFrame({"shop": ward, "week": week, "died": died, "risk": risk})
    options = {"by": "shop", "date": "week", "outcome": "died"}
    assert alarms(monitor(table, **options)[:2]) == {0: "rising", 1: "rising"}
    assert alarms(monitor(table, expected="risk", **options)[:2]) == {1: "rising"}


def test_history_ends_in_the_state_on_every_engine(shops, frame, cells):
    table = shops(5, 13, lambda day, shop: (day == 12) * (shop == 1) * 3.0).sample(frac=1, random_state=0)
    table.loc[::3, "shop"] += " "
    given = frame(**{name: table[name].to_numpy() for name in table})
    state, history = cells(monitor(given, **DAILY)), cells(monitor(given, history=True, **DAILY))
    assert state["alarm"][:5] == [None, "rising", None, None, None]
    assert state["count"][:5] == table.groupby(table.shop.str.strip()).k.sum().tolist()
    for name in list(state)[:10]:
        assert history[name][12::13] == state[name], name


def test_extreme_counts_and_empty_groups_have_sound_answers():
    counts = {
        "none": (0, 50),
        "all": (50, 50),
        "huge": (10**12, 10**14),
        "one": (0, 1),
        "empty": (0, 0),
        "x": (3, 9),
    }
    table = pd.DataFrame(
        [(name, at, *pair) for name, pair in counts.items() for at in range(25)], columns=list("gikn")
    )
    result = monitor(table, by="g", date="i", count="k", total="n").set_index("g")
    assert not result.new.any()
    assert result.loc["empty", ["mean", "as_of"]].isna().all()
    known = result.drop("empty")
    assert (
        (known.lower >= 0)
        & (known.lower <= known["mean"])
        & (known["mean"] <= known.upper)
        & (known.upper <= 1)
    ).all()
    assert result.upper["none"] > stats.beta.ppf(0.975, 0.5, 1250.5) * 0.95
    assert result.lower["all"] < 1 - stats.beta.ppf(0.975, 0.5, 1250.5) * 0.95


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"date": None, "period": None}, "Name the column of dates"),
        ({"period": None}, "Dates need period="),
        ({"by": ["shop", "day"]}, "by= names the dates"),
        ({"target": 5}, "For 5%, give 0.05"),
        ({"target": 0}, "above 0"),
        ({"target": 0.1, "expected": "k"}, "Leave one of them out"),
        ({"false_alarms": -1}, "above 0"),
        ({"false_alarms": "few"}, "above 0"),
        ({"direction": "up"}, "rising"),
        ({"total": "k"}, "both name the column"),
    ],
)
def test_slips_are_refused(shops, options, words):
    with pytest.raises(InputError, match=words):
        monitor(shops(2, 2), **DAILY | options)


def test_a_row_without_a_date_is_refused_or_set_aside_aloud(shops):
    table = shops(2, 3)
    table.loc[1, "day"] = None
    with pytest.raises(InputError, match=r'row 1 .*"day" is blank'):
        monitor(table, **DAILY)
    with pytest.warns(outof.Note, match='1 row with no "day"'):
        assert monitor(table, missing="skip", **DAILY).periods.tolist() == [3, 2, 3]


def test_a_total_among_the_groups_is_refused(shops):
    table = shops(4, 3)
    total = table.groupby("day", as_index=False)[["k", "n"]].sum().assign(shop="Total")
    with pytest.raises(InputError, match="Total"):
        monitor(pd.concat([table, total]), **DAILY)


def test_a_national_total_that_only_wobbles_has_no_alarm(data):
    weeks = pd.read_csv(data / "four-hour-target.csv")
    assert not monitor(weeks, date="i", count="r", total="n", history=True).new.any()


def test_most_of_the_largest_shifts_in_emergency_waits_are_caught(data):
    waits = pd.read_csv(data / "emergency-waits.csv.gz").query("type == '1'")
    options = {"count": "breaches", "total": "attendances", "date": "period", "period": "month"}
    raised = monitor(waits, by="org_code", history=True, **options).query("new")
    odds = waits.assign(y=logit((waits.breaches + 0.5) / (waits.attendances + 1))).pivot(
        index="period", columns="org_code", values="y"
    )
    net = (odds - odds.mean()).pipe(lambda own: own.sub(own.median(axis=1), axis=0))

    def largest_step(column):
        months = column.dropna().to_numpy()
        return max(
            (abs(months[at:].mean() - months[:at].mean()) for at in range(6, len(months) - 5)), default=0
        )

    assert len(raised) <= 25
    assert len(set(net.apply(largest_step).nlargest(10).index) & set(raised.org_code)) >= 5
