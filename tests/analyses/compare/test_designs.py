"""Units, strata and earlier results."""

import warnings
from datetime import date, datetime, timedelta
from unittest.mock import Mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

import outof
from outof import InputError
from outof.analyses.compare.counting import tally_rows
from outof.analyses.summaries import summary_of

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")

COUNTS = {"arm": "arm", "count": "k", "total": "n"}
RAMP = {"arm": ["control", "control", "test"], "k": [400, 500, 500], "n": [10_000, 5000, 5000]}
DAYS = [date(2025, 3, 1), date(2025, 3, 2), date(2025, 3, 2)]
FIGURES = ["mean", "lower", "lift", "lift_lower", "difference_upper", "p_better", "p_value"]


def notes_of(result):
    return {note.code: note for note in outof.about(result).notes}


def users(size, tests=1, seed=0, sigma=1.5):
    """Identical arms, with a row for each user, of whom a few are very busy."""
    rng, (test, arm, _) = np.random.default_rng(seed), np.indices((tests, 2, size)).reshape(3, -1)
    n = np.ceil(rng.lognormal(1.5, sigma, len(arm))).astype(int)
    k = rng.binomial(n, rng.beta(1, 9, len(arm)))
    return pd.DataFrame({"test": test, "arm": arm, "user": np.arange(len(arm)), "k": k, "n": n})


def countries(seed=0):
    rng, base = np.random.default_rng(seed), np.repeat([0.01, 0.05, 0.3, 0.6, 0.85], 2)
    n = rng.integers(2000, 9000, 10)
    k = rng.binomial(n, base * np.tile([1, 1.06], 5))
    return pd.DataFrame({"country": np.repeat(list("vwxyz"), 2), "arm": list("ab") * 5, "k": k, "n": n})


@pytest.mark.parametrize("strata", [[], "day"])
def test_limits_cover_when_rows_are_busy_users(strata):
    table = users(100, tests=1000).assign(day=lambda rows: rows["user"] % 10)
    result = outof.compare(table, by="test", within=strata, **COUNTS)
    found = result.dropna(subset="lift")
    assert 0.93 <= ((found["lift_lower"] < 0) & (found["lift_upper"] > 0)).mean() <= 0.975
    assert (found["p_value"] < 0.05).mean() < 0.065
    assert set(notes_of(result)) == {"rows_as_units"}


def test_many_users_give_the_delta_method():
    table = users(20_000, sigma=1)
    arms = [rows for _, rows in table.groupby("arm")]
    rates = [rows.k.sum() / rows.n.sum() for rows in arms]
    variances = [(r.k - p * r.n).var() / len(r) / r.n.mean() ** 2 for r, p in zip(arms, rates, strict=True)]
    gap = stats.norm(rates[1] - rates[0], np.sqrt(sum(variances)))
    found = outof.compare(table, **COUNTS).iloc[1]
    limits = [found.difference_lower, found.difference_upper]
    assert limits == pytest.approx(gap.interval(0.95), abs=0.005 * gap.std())
    assert found.p_value == pytest.approx(2 * min(gap.cdf(0), gap.sf(0)), rel=0.01)


def test_many_users_give_what_tea_tasting_does():
    peer, table = pytest.importorskip("tea_tasting"), users(20_000, sigma=1)
    expected = peer.Experiment({"rate": peer.RatioOfMeans("k", "n")}, variant="arm").analyze(table)["rate"]
    found = outof.compare(table, **COUNTS).iloc[1]
    assert found.p_value == pytest.approx(expected.pvalue, rel=0.01)
    assert [found.lift, found.lift_lower, found.lift_upper] == pytest.approx(
        [expected.rel_effect_size, expected.rel_effect_size_ci_lower, expected.rel_effect_size_ci_upper],
        abs=1e-4,
    )


def test_a_few_equal_clusters_give_students_test():
    k = np.array([410, 520, 470, 600, 380, 640, 560, 700, 590, 660])
    table = pd.DataFrame({"arm": np.repeat([0, 1], 5), "k": k, "n": 1000})
    expected = stats.ttest_ind(k[:5], k[5:]).pvalue
    assert outof.compare(table, **COUNTS)["p_value"][1] == pytest.approx(expected, rel=0.2)


def test_a_row_for_each_view_gives_what_a_row_for_each_user_does(frame, cells):
    table = users(60, sigma=1)
    views = table.loc[table.index.repeat(table["n"])]
    clicked = (views.groupby("user").cumcount() < views["k"]).to_numpy()
    log = frame(arm=views["arm"].to_numpy(), user=views["user"].to_numpy(), y=clicked)
    expected = cells(outof.compare(table, **COUNTS))
    by_user = outof.compare(frame(**table.to_dict("list")), **COUNTS)
    for result in (by_user, outof.compare(log, arm="arm", outcome="y", cluster="user")):
        assert cells(result) == {name: pytest.approx(values) for name, values in expected.items()}


def test_rows_that_vary_by_chance_alone_are_just_added_up():
    table = users(200)
    table["k"] = np.random.default_rng(1).binomial(table["n"], 0.1)
    result, summed = outof.compare(table, **COUNTS), table.groupby("arm")[["k", "n"]].sum()
    pd.testing.assert_frame_equal(result[FIGURES], outof.compare(summed, **COUNTS)[FIGURES])
    assert "uneven_split" not in notes_of(result)


def test_the_split_is_checked_on_units():
    note = notes_of(outof.compare(users(500)[:-150], **COUNTS))["uneven_split"]
    assert '"1" has 350 (41.2%, planned 50%)' in str(note)


def test_a_user_in_two_arms_is_reported_but_not_named_on_a_page():
    table = users(30).assign(user=lambda rows: "u" + (rows["user"] % 57).astype(str))
    note = notes_of(outof.compare(table, cluster="user", **COUNTS))["unit_in_two_arms"]
    assert note.fields["units"] == 3
    assert '"u0"' in str(note)
    assert "u0" not in note.public()


def test_one_unit_is_no_evidence():
    table = pd.DataFrame({"arm": list("ab"), "shop": [1, 2], "k": [100, 900], "n": 1000})
    assert outof.compare(table, cluster="shop", **COUNTS)["verdict"][1] == "not compared"


def test_exposures_have_units_too():
    rng, (test, arm, _) = np.random.default_rng(0), np.indices((500, 2, 100)).reshape(3, -1)
    hours = rng.lognormal(1, 1, len(arm))
    table = pd.DataFrame(
        {"g": test, "arm": arm, "k": rng.poisson(hours * rng.gamma(1, 1, len(arm))), "t": hours}
    )
    p_value = outof.compare(table, arm="arm", by="g", count="k", exposure="t")["p_value"].dropna()
    assert (p_value < 0.05).mean() == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize("options", [{}, {"cluster": "user"}])
def test_earlier_units_are_added_only_if_the_others_are_new(options, tmp_path):
    table = users(150).sample(frac=1, random_state=0)
    outof.write(outof.compare(table[:200], **COUNTS, **options), tmp_path / "state.csv")
    options = options | COUNTS | {"previous": outof.read(tmp_path / "state.csv")}
    with pytest.raises(InputError, match="would count as two"):
        outof.compare(table[200:], **options)
    found = outof.compare(table[200:], new_units=True, **options)
    pd.testing.assert_frame_equal(found, outof.compare(table, **COUNTS))


def test_an_earlier_result_without_units_is_refused_for_them():
    earlier = outof.compare(pd.DataFrame({"arm": [0, 1], "k": [50, 60], "n": 500}), **COUNTS)
    with pytest.raises(InputError, match="does not record"):
        outof.compare(users(100), previous=earlier, new_units=True, **COUNTS)
    with pytest.raises(InputError, match="made from units"):
        outof.compare(
            users(9).assign(y=1), arm="arm", outcome="y", previous=outof.compare(users(99), **COUNTS)
        )


def test_strata_match_mantel_and_haenszel():
    table = countries()
    cells = np.stack([table["k"], table["n"] - table["k"]], axis=1).reshape(5, 2, 2)[:, ::-1]
    expected = StratifiedTable(list(cells))
    result = outof.compare(table, within="country", split="any", **COUNTS)
    assert result["lift"][1] + 1 == pytest.approx(expected.riskratio_pooled, rel=1e-12)
    assert result["lift"][1] + 1 == pytest.approx(result["mean"][1] / result["mean"][0])
    z = stats.norm.isf(result["p_value"][1] / 2)
    assert z**2 == pytest.approx(expected.test_null_odds().statistic, rel=1e-3)
    assert result["verdict"][1] == "better than control"
    assert "within=" in str(notes_of(outof.compare(table, **COUNTS))["rows_as_units"])


@pytest.mark.parametrize(
    "column",
    [
        {"week": [1, 2, 2]},
        {"when": DAYS},
        {"seen": [f"{day:%d %b %Y}" for day in DAYS]},
        {"t": [datetime(day.year, day.month, day.day) for day in DAYS]},
    ],
)
def test_a_ramp_makes_no_winner(column, frame, cells):
    result = outof.compare(frame(**RAMP, **column), split="any", **COUNTS)
    found = cells(result)
    assert (found["verdict"][1], found["lift"][1], found["p_value"][1]) == ("undecided", 0, 1)
    assert notes_of(result)["periods_as_strata"].fields["column"] in column
    assert notes_of(result)["unshared_strata"].fields["amount"] == 10_000


@pytest.mark.parametrize(
    "column",
    [
        {"rounds": [1, 2, 2]},
        {"days_played": [1, 2, 2]},
        {"code": ["2019", "2020", "2020"]},
        {"last_seen": DAYS},
        {"purchase_date": DAYS},
        {"when": [None, *DAYS[1:]]},
        {"date": [datetime(2025, 3, 1, 9) + timedelta(hours=hour) for hour in range(3)]},
    ],
)
def test_no_other_column_is_taken_as_strata(column):
    assert "mh_weight" not in outof.compare(pa.table(RAMP | column), **COUNTS).column_names


def test_strata_can_be_declined_or_made_of_periods():
    table = pa.table(RAMP | {"day": DAYS})
    assert outof.compare(table, within=[], **COUNTS)["mean"].to_pylist() == pytest.approx([0.06, 0.1])
    by_period = outof.compare(table, date="day", period="day", within="day", **COUNTS)
    assert by_period["lift"].to_pylist() == [None, 0]


def test_strata_add_up_through_earlier_results():
    table, options = countries(), COUNTS | {"within": "country"}
    earlier = outof.compare(table[:4], **options)
    found = outof.compare(table[4:], previous=earlier, **options)
    pd.testing.assert_frame_equal(found, outof.compare(table, **options))
    with pytest.raises(InputError, match="another control"):
        outof.compare(table[4:], previous=earlier, control="b", **options)
    with pytest.raises(InputError, match="was compared within strata"):
        outof.compare(table[4:6], previous=earlier, **COUNTS)
    with pytest.raises(InputError, match="cannot be divided"):
        outof.compare(table[4:], previous=outof.compare(table[:2], **COUNTS), **options)
    with pytest.raises(InputError, match='lost its column "mh_arm"'):
        outof.compare(table[4:], previous=earlier.drop(columns="mh_arm"), **options)


def test_an_earlier_result_without_periods_counts_as_one():
    table = pd.DataFrame(RAMP | {"week": [1, 2, 2]})
    earlier = outof.compare(table[:1].drop(columns="week"), **COUNTS)
    assert outof.compare(table[1:], previous=earlier, **COUNTS)["lift"][1] == 0


def test_an_arm_that_joins_late_is_not_taken_for_the_best():
    rows = [(1, "a", 400), (1, "b", 480), (2, "a", 1000), (2, "b", 1200), (2, "c", 1000)]
    table = pd.DataFrame(rows, columns=["week", "arm", "k"]).assign(n=10_000)
    result = outof.compare(table, **COUNTS)
    assert result["lift"][1:].tolist() == pytest.approx([0.2, 0])
    assert result["p_best"][1] > 0.99


def test_a_planned_arm_that_got_nothing_is_an_uneven_split():
    table = pa.table({"arm": ["control", "c"], "k": [500, 520], "n": [5000, 5010]})
    note = notes_of(outof.compare(table, split="control=1,b=1,c=1", **COUNTS))["uneven_split"]
    assert '"b" has 0 (0%, planned 33.3%)' in str(note)


def test_many_rows_in_memory_are_pooled_without_a_change(monkeypatch):
    table = users(15_000, sigma=0.5).assign(
        arm=lambda rows: np.array(["a", "b", " b"])[rows.arm * (1 + rows.user % 2)]
    )
    expected = outof.compare(table, **COUNTS)
    monkeypatch.setattr("outof.analyses.compare.pooling._STRETCH", 12_000)
    pd.testing.assert_frame_equal(outof.compare(table, **COUNTS), expected)
    assert expected["units"].tolist() == [15_000] * 2
    pd.testing.assert_frame_equal(outof.compare(pl.from_pandas(table), **COUNTS).to_pandas(), expected)
    table.loc[20_000, "k"] = 999
    with pytest.raises(InputError, match="row 20000"):
        outof.compare(table, **COUNTS)


def test_pooled_rows_are_tallied_once_and_a_note_names_them_as_given(monkeypatch):
    table = users(15_000, sigma=0.5)
    table.loc[[7, 12_001, 29_999], "k"] = [999, 998, 999]
    expected = outof.compare(table, skip_invalid=True, **COUNTS)
    monkeypatch.setattr("outof.analyses.compare.pooling._STRETCH", 12_000)
    monkeypatch.setattr("outof.analyses.compare.table.tally_rows", tally := Mock(wraps=tally_rows))
    result = outof.compare(table, skip_invalid=True, **COUNTS)
    pd.testing.assert_frame_equal(result, expected)
    assert "rows 7, 12001, 29999 (counting" in str(notes_of(result)["rows_set_aside"])
    assert list(map(str, notes_of(result).values())) == list(map(str, notes_of(expected).values()))
    assert tally.call_count == 1


@pytest.mark.parametrize("options", [{}, {"within": "g"}, {"cluster": "g"}, {"cluster": "g", "within": "h"}])
@pytest.mark.parametrize("size", [0, 1, 3, 8])
def test_tiny_tables_give_no_numerical_warning(options, size):
    rng = np.random.default_rng(size)
    for _ in range(5):
        arm, g, h, n = rng.integers(3, size=(4, size))
        table = pa.table({"arm": arm, "g": g, "h": h, "k": rng.integers(n + 1), "n": n})
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            result = outof.compare(table, allow_totals=True, **COUNTS, **options)
            assert summary_of(result).headline.startswith(("Wait", "There is nothing"))
