"""Each table is refused, and what the refusal says to pass gives the figures of the cases counted once."""

import io
import re
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from overlap_simulations import SIZES, draw, is_refused

import outof
from outof import InputError, rates

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
COUNTS = {"count": "k", "total": "n"}


def typed(text):
    return pyarrow.csv.read_csv(io.BytesIO(text.replace(" | ", "\n").encode()))


def advised(function, table, **options):
    with pytest.raises(InputError, match="count twice") as refusal:
        function(table, **options)
    advice = re.search("Pass (.*) to leave out what overlaps", str(refusal.value))[1]
    remedy = eval(f"dict({advice.replace('} and drop=', '}, drop=')})")
    return function(
        table, **options | {name: options.get(name, {}) | given for name, given in remedy.items()}
    )


BREAKDOWNS = (
    "g,pupils,k,n | Ash,Girls,32,50 | Ash,Boys,28,50 | Ash,Free meals,14,30 | Ash,No free meals,46,70 | "
    "Elm,Girls,45,60 | Elm,Boys,39,60 | Elm,Free meals,24,40 | Elm,No free meals,60,80"
)
POOLED = {
    "subtotals below": (
        "g,ward,k,n | N,A,3,101 | N,B,4,53 | N,Subtotal,7,154 | S,C,5,77 | S,D,9,91 | S,Subtotal,14,168",
        [(7, 154), (14, 168)],
    ),
    "a spreadsheet's subtotals": (
        "g,region,k,n | 1,N,3,101 | 1,N,4,53 | 1,N Total,7,154 | 1,S,5,77 | 1,S,9,91 | 1,S Total,14,168 | "
        "1,Grand Total,21,322",
        [(21, 322)],
    ),
    "regions above their districts": (
        "g,area,k,n | 1,Upland,152,2113 | 1,A,70,1008 | 1,B,82,1105 | 1,Isle,9,77 | 1,Isle town,9,77 | "
        "1,Lowland,114,1907 | 1,C,50,803 | 1,D,64,1104",
        [(275, 4097)],
    ),
    "a region in alphabetical order": (
        "g,area,k,n | 1,A,2703,10080 | 1,B,500,8031 | 1,C,5520,21131 | 1,D,640,11042 | 1,E,2817,11051",
        [(6660, 40204)],
    ),
    "breakdowns": (BREAKDOWNS, [(60, 100), (84, 120)]),
    "breakdowns and their total": (
        BREAKDOWNS + " | Ash,Total Cohort,60,100 | Elm,Total Cohort,84,120",
        [(60, 100), (84, 120)],
    ),
    "breakdowns that miss some cases": (
        "g,who,k,n | 1,All pupils,60,100 | 1,Girls,30,48 | 1,Boys,28,50 | 1,Asian,14,30 | 1,White,40,61",
        [(60, 100)],
    ),
    "a total off by rounding": (
        "g,area,k,n | 1,A,105,1005 | 1,B,210,3000 | 1,National,315,4010",
        [(315, 4005)],
    ),
    "a kind beside all kinds": ("g,kind,k,n | 1,All PCI,17,680 | 1,Emergency PCI,9,110", [(9, 110)]),
    "rolling years": (
        "g,years,k,n | 1,2013-2015,9,300 | 1,2014-2016,7,310 | 1,2015-2017,8,290 | 1,2016-2018,5,280",
        [(14, 580)],
    ),
    "years and their span": ("g,years,k,n | 1,2013,3,90 | 1,2014,2,99 | 1,2013\u201315,9,300", [(5, 189)]),
}


@pytest.mark.parametrize("name", POOLED)
def test_pooled_rows(frame, cells, name):
    text, expected = POOLED[name]
    table = frame(**typed(text).to_pydict())
    found = cells(advised(rates, table, by="g", **COUNTS))
    assert list(zip(found["count"], found["total"], strict=True)) == expected
    assert sum(cells(rates(table, by="g", **COUNTS, allow_totals=True))["total"]) == sum(
        typed(text)["n"].to_pylist()
    )


def test_a_total_does_not_narrow_the_spread_around_what_was_expected():
    table = typed("g,k,n,e | A,31,412,20.5 | B,9,377,18.5 | C,22,509,23.0 | All hospitals,62,1298,62.0")
    assert advised(rates, table, by="g", **COUNTS, expected="e")["g"].to_pylist() == ["A", "B", "C"]
    assert len(rates(table, by="g", **COUNTS, threshold=0.05)) == 4
    years = typed("g,year,k,n,e | A,2013-2015,31,412,20.5 | A,2014-2016,28,430,21.5")
    assert rates(years, by=["g", "year"], **COUNTS, expected="e")["count"].to_pylist() == [31, 28]


def test_advice_allows_for_what_is_kept_already():
    table = typed(POOLED["breakdowns and their total"][0])
    kept = {"pupils": table["pupils"].unique().to_pylist()}
    assert advised(rates, table, by="g", **COUNTS, keep=kept)["total"].to_pylist() == [100, 120]


def test_a_rollup_gives_no_winner():
    table = typed(
        "arm,day,k,n | A,Mon,50,1000 | A,Tue,52,1001 | A,,102,2001 | B,Mon,75,1003 | B,Tue,74,998 | "
        "B,,149,2001 | ,,251,4002"
    )
    found = advised(outof.compare, table, arm="arm", **COUNTS).to_pydict()
    assert (found["count"], found["total"], found["verdict"][1]) == ([102, 149], [2001, 2001], "undecided")


@pytest.mark.parametrize("sets", ["ROLLUP(g, a, b)", "CUBE(g, a, b)", "GROUPING SETS ((g, a), (g, b))"])
@pytest.mark.parametrize("labels", [3, 60])
@pytest.mark.parametrize("lazy", [False, True])
def test_sql_totals_at_any_depth(cells, sets, labels, lazy):
    rng = np.random.default_rng(labels)
    g, a, b = np.indices((2, labels, labels)).reshape(3, -1)
    n = rng.integers(20, 400, len(g))
    leaves = pa.table({"g": g, "a": a, "b": b, "k": (k := rng.binomial(n, 0.2)), "n": n})
    summed = duckdb.connect().from_arrow(leaves).aggregate("g, a, b, sum(k)::INT k, sum(n)::INT n", sets)
    summed = summed.filter("g IS NOT NULL").order("hash(a, b, g)")
    found = cells(advised(rates, summed if lazy else summed.to_arrow_table(), by="g", **COUNTS))
    assert (found["count"], found["total"]) == (np.bincount(g, k).tolist(), np.bincount(g, n).tolist())


@pytest.mark.parametrize("label", ["Total", "New York"])
def test_totals_at_the_end_of_a_long_table(frame, cells, label):
    rng = np.random.default_rng(3)
    n = rng.integers(20, 400, (3, 2000))
    k = rng.binomial(n, 0.1)
    table = frame(
        g=[*np.repeat([0, 1, 2], 2000), 0, 1, 2],
        ward=[f"w{at}" for at in range(6000)] + [label] * 3,
        k=np.append(k, k.sum(axis=1)),
        n=np.append(n, n.sum(axis=1)),
    )
    assert cells(advised(rates, table, by="g", **COUNTS))["total"] == n.sum(axis=1).tolist()


@pytest.mark.parametrize("nation", [" | Nation,2660,4000", ""])
def test_regions_are_not_compared_with_their_districts(frame, cells, nation):
    text = (
        "area,k,n | A,700,1000 | B,820,1100 | Upland,1520,2100 | C,500,900 | D,640,1000 | Lowland,1140,1900"
    )
    found = cells(
        advised(rates, frame(**typed(text + nation).to_pydict()), by="area", **COUNTS, threshold="rest")
    )
    assert found["area"] == ["A", "B", "C", "D"]


def test_a_category_that_is_a_total_off_by_one(frame, cells):
    table = typed("shop,said,n | a,poor,11 | a,good,93 | a,Total,105 | b,poor,7 | b,good,12 | b,Total,20")
    found = advised(outof.shares, frame(**table.to_pydict()), by="shop", category="said", count="n")
    assert cells(found)["total"] == [104, 104, 19, 19]


def test_all_may_be_an_answer():
    table = typed("said,n | None,11 | Some,23 | All,105")
    assert outof.shares(table, category="said", count="n")["total"].to_pylist() == [139] * 3


@pytest.mark.parametrize("total", ["Total,0.135,363300", "Total,0.14,363000"])
def test_a_total_on_top_of_the_events(frame, cells, total):
    table = typed(f"id,rate,loss | {total} | 1,0.02,12500 | 2,0.011,100000 | 3,0.004,250000 | 4,0.1,800")
    found = advised(outof.losses, frame(**table.to_pydict()), frequency="rate", mean="loss")
    assert cells(found)["annual_mean"][0] == pytest.approx(250 + 1100 + 1000 + 80)


def test_an_unnamed_total_on_top_of_the_events():
    table = typed("rate,loss | 0.135,363300 | 0.02,12500 | 0.011,100000 | 0.004,250000 | 0.1,800")
    with pytest.raises(InputError, match=r"row 0 .* the sum of 4 other rows"):
        outof.losses(table, frequency="rate", mean="loss")


def test_in_a_database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection, connection:
        connection.execute("CREATE TABLE t (g, pupils, k, n)")
        connection.executemany(
            "INSERT INTO t VALUES (?, ?, ?, ?)", ([*r.values()] for r in typed(BREAKDOWNS).to_pylist())
        )
    assert advised(rates, outof.read(tmp_path / "a.db"), by="g", **COUNTS)["total"].to_pylist() == [100, 120]


@pytest.mark.parametrize(
    "labels",
    [
        ["2013-14", "2014-15", "2015-16"],
        ["2013/2014", "2014/2015", "2015/2016"],
        ["2010-2012", "2012-2014", "2014-2016"],
        ["2001-03", "2001-04", "2001-11"],
        ["Total hip", "Partial hip", "Knee"],
        ["Hysterectomy, total", "Hernia", "Knee"],
        ["All Saints", "St Mary", "St John"],
        ["National", "American", "Federal"],
    ],
)
def test_labels_that_only_sound_like_overlaps(labels):
    table = pa.table({"g": [1] * 3, "kind": labels, "k": [31, 4, 9], "n": [500, 130, 210]})
    assert rates(table, by="g", **COUNTS)["total"].to_pylist() == [840]


def test_different_studies_may_share_years():
    table = typed("g,author,years,k,n | 1,Ash,2010-2015,3,41 | 1,Elm,2012-2018,9,150")
    assert rates(table, by="g", **COUNTS)["total"].to_pylist() == [191]


def test_clean_tables_are_hardly_ever_refused():
    rng = np.random.default_rng(5)
    refused = [is_refused(draw(rng, design), compared=False) for design in SIZES for _ in range(40)]
    assert sum(refused) <= 1


def test_batting_is_clean(data):
    table = outof.read(data / "batting.csv.gz")
    player, year, *_ = table.column_names
    counts = {"count": "H", "total": "AB"}
    for by in (player, year):
        assert sum(rates(table, by=by, **counts)["total"].to_pylist()) == sum(
            map(int, table["AB"].to_pylist())
        )


def test_new_yorks_rolling_years(data):
    table, counts = (
        outof.read(data / "ny-cardiac.csv"),
        {"count": "Number of Deaths", "total": "Number of Cases"},
    )
    hospital = {"Hospital Name": "Albany Med. Ctr", "Procedure": "Emergency PCI"}
    found = advised(rates, table, by=list(hospital), **counts, keep=hospital)
    once = [
        int(row["Number of Cases"])
        for row in table.to_pylist()
        if hospital.items() <= row.items()
        and row["Year of Hospital Discharge"][:4] in ("2008", "2011", "2014", "2017")
    ]
    assert found["total"].to_pylist() == [sum(once)]
