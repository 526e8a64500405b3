import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import special, stats

import outof
from outof import Note, rates, read
from outof.analyses.discoveries import tally_tests, with_discoveries
from outof.analyses.rates.flags import flag_columns
from outof.analyses.rates.group_counts import Evidence
from outof.analyses.rates.options import RatesOptions
from outof.analyses.summaries import summary_of

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
COUNTS = {"by": "g", "count": "k", "total": "n"}
# Forty large groups with a logit-normal spread about 10%, and one at 60%.
RATES = np.append(special.expit(stats.norm.ppf(np.linspace(0.02, 0.98, 40), special.logit(0.1), 0.3)), 0.6)
SPREAD = {
    "g": np.arange(41),
    "k": np.round(20_000 * RATES).astype(int),
    "n": [20_000] * 41,
    "e": [2000.0] * 41,
}


@pytest.mark.parametrize(
    "options",
    [{"threshold": "rest"}, {"expected": "e"}, {"threshold": "rest", "total": None, "exposure": "n"}],
)
def test_of_many_flags_only_the_outlier_is_unusual(frame, cells, options):
    with pytest.warns(Note, match="Of those flagged, 1 is unusual"):
        result = cells(rates(frame(**SPREAD), **COUNTS | options))
    assert sum(map(bool, result["flag"])) > 30
    assert result["unusual"] == [None] * 40 + ["above"]


def test_each_stratum_has_its_own_spread_and_a_small_one_has_none():
    tight = [2000, 2010, 1985, 1990, 2030, 1970, 2005, 2600]
    k, strata = [*SPREAD["k"], *tight, 100, 110, 9000], ["wide"] * 41 + ["tight"] * 8 + ["few"] * 3
    table = pd.DataFrame({"g": range(52), "s": strata, "k": k, "n": 20_000, "e": 2000.0})
    result = rates(table, **COUNTS, within="s", expected="e")
    assert result.g[result.unusual.notna()].tolist() == [40, 48]
    assert "unusual" not in rates(table, **COUNTS, threshold=0.1)


def test_parts_of_a_table_come_to_the_same_findings():
    options = RatesOptions.checked({**COUNTS, "threshold": "rest"})
    k, n = np.tile(SPREAD["k"], 2).astype(float), np.full(82, 20_000.0)
    k[-1] = 5200
    groups = Evidence(k, n, np.arange(82) // 41, None, None)
    halves = (groups.of(groups.stratum == at) for at in (0, 1))
    parts = [pa.table(flag_columns(half, options, is_part=True).columns) for half in halves]
    amend = with_discoveries(list(map(tally_tests, parts)), 0.05)
    whole = pa.table(flag_columns(groups, options, is_part=False).columns)
    assert pa.concat_tables(map(amend, parts)).to_pydict() == whole.to_pydict()


def test_the_views_lead_with_the_unusual_and_give_the_spread():
    result = rates(pa.table(SPREAD), **COUNTS, threshold="rest")
    summary = summary_of(result)
    assert summary.headline == "1 of 41 groups is unusual"
    assert "nine in ten ordinary groups have rates from 6." in summary.answer.meaning
    assert [line.row for line in summary.listing().lines[:3]] == [40, 39, 38]
    funnel = summary.charts.named["funnel"]()
    curves, points = (layer["data"]["values"] for layer in funnel.layers[1:])
    assert [point["row"] for point in points if point["kind"] != "Not unusual"] == [40]
    wide = [
        [row["y"] for row in curves if row["kind"].startswith("Unusual") and row["side"] == side]
        for side in (0, 1)
    ]
    assert max(wide[0]) < RATES[0] < RATES[39] < min(wide[1]) < RATES[40]
    assert any(row["kind"].startswith("Flagged") for row in curves)


def test_one_flag_among_alike_groups_is_no_spread():
    table = pa.table(
        {"g": range(7), "k": [100, 96, 104, 91, 108, 99, 150], "n": [1000] * 7, "e": [100.0] * 7}
    )
    assert summary_of(rates(table, **COUNTS, expected="e")).headline == "1 of 7 groups stands out"


def test_where_nobody_is_unusual_the_extremes_are_named():
    answer = summary_of(rates(pa.table(SPREAD)[:40], **COUNTS, threshold="rest")).answer
    assert answer.headline == "None of 40 groups is unusual, though 35 are flagged"
    assert all(words in answer.meaning for words in ("high is “g 39” (17.1%)", "low is “g 0” (5.7%)"))


@pytest.mark.parametrize("options", [{"threshold": "rest"}, {"threshold": 0.1}, {"expected": "e"}])
@pytest.mark.parametrize("gap", [5, 17])
def test_luck_is_offered_only_if_it_explains_the_whole_table(options, gap):
    table = pd.DataFrame(
        {
            "g": range(20),
            "k": [100 - gap] * 5 + [100 + gap] * 5 + [100 - gap - 1, 100 + gap] * 2 + [100] * 6,
            "n": 1000,
            "e": 100.0,
        }
    )
    result = rates(table, **COUNTS, **options)
    assert result.flag.isna().all()
    differ = stats.chi2_contingency([table.k, table.n - table.k]).pvalue < 0.01
    answer = summary_of(result).answer
    assert ("Luck could explain" in answer.meaning, "together they differ" in answer.headline) == (
        not differ,
        differ,
    )
    assert differ == (gap == 17)
    assert "Luck could" not in summary_of(result[:]).answer.meaning


def test_emergency_departments_differ_but_none_is_unusual(data):
    chosen = {"type": 1, "period": "2019-03-01"}
    table = read(data / "emergency-waits.csv.gz")
    result = rates(table, by="org_code", count="breaches", total="attendances", keep=chosen, threshold="rest")
    assert (len(result), result["flag"].null_count, result["unusual"].null_count) == (134, 6, 134)


def test_bristol_alone_is_unusual(data):
    table = outof.read(data / "child-heart-surgery.csv")
    result = rates(table, by="Hospital", count="Deaths", total="Operations", threshold="rest").to_pandas()
    assert result.dropna(subset="unusual")[["Hospital", "unusual"]].values.tolist() == [["Bristol", "above"]]
