import datetime

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from outof import InputError, Note, rates, read

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
COUNTS = {"count": "k", "total": "n"}


def two_years(frame, label, convert=int):
    return frame(
        year=[1, 1, 1, 2, 2, 2],
        ward=["a", "b", label, "a", label, "b"],
        k=list(map(convert, [3, 14, 17, 5, 26, 21])),
        n=list(map(convert, [41, 96, 137, 52, 163, 111])),
    )


@pytest.mark.parametrize("convert", [int, str])
@pytest.mark.parametrize("label", ["STATEWIDE", "New York", None])
def test_pooled_totals_are_refused_and_the_advice_works(frame, cells, label, convert):
    table = two_years(frame, label, convert)
    with pytest.raises(InputError, match=f'drop={{"ward": "{label or ""}"}}'):
        rates(table, by="year", **COUNTS)
    with pytest.warns(Note, match="left out 2 rows of 6"):
        assert cells(rates(table, by="year", **COUNTS, drop={"ward": label}))["total"] == [137, 163]
    assert cells(rates(table, by="year", **COUNTS, allow_totals=True))["total"] == [274, 326]


@pytest.mark.parametrize("by", ["ward", None])
@pytest.mark.parametrize(
    "options", [{"prior": "learn"}, {"rank": True}, {"threshold": "rest", "within": "year"}]
)
def test_compared_totals_are_refused(frame, by, options):
    with pytest.raises(InputError, match=r'"ward" is "Total".*compared'):
        rates(two_years(frame, "Total"), by=by, **COUNTS, **options)


def test_a_total_that_meets_no_other_row_is_a_group(frame, cells):
    assert cells(rates(two_years(frame, "Total"), by="ward", **COUNTS, threshold=0.1))["total"] == [
        300,
        93,
        207,
    ]


def test_a_foot_without_any_label_is_named_by_its_size(frame):
    with pytest.raises(InputError, match='"n" is "1237"'):
        rates(frame(k=[31, 40, 71], n=[600, 637, 1237]), **COUNTS, prior="learn")


def test_rounded_exposures(frame):
    table = frame(g=[1, 1, 1], ward=["a", "b", "All"], k=[3, 4, 7], t=[100.4, 200.4, 300.9])
    with pytest.raises(InputError, match="count twice"):
        rates(table, by="g", count="k", exposure="t")


def test_a_total_over_hidden_counts_is_refused(frame):
    table = frame(g=[1] * 4, ward=["a", "b", "c", "Total"], k=["13", "14", "<5", "29"], n=[50, 60, 20, 130])
    with pytest.raises(InputError, match="count twice"):
        rates(table, by="g", **COUNTS, missing="skip")


def test_a_total_in_the_previous_result_is_caught_and_dropped(frame, cells):
    table = two_years(frame, "Total")
    options = {"by": "ward", **COUNTS, "threshold": "rest", "previous": rates(table, by="ward", **COUNTS)}
    with pytest.raises(InputError, match="count twice"):
        rates(table, **options)
    assert cells(rates(table, **options, drop="ward=total"))["total"] == [186, 414]


@pytest.mark.parametrize(
    ("k", "n"), [([50, 50], [1037, 1037]), ([50, 25, 25], [1000, 500, 500]), ([0, 0, 0], [7, 3, 4])]
)
def test_coincidences_pass(k, n):
    table = pa.table({"g": [1] * len(k), "arm": list("abc")[: len(k)], "k": k, "n": n})
    assert rates(table, by="g", **COUNTS)["total"].to_pylist() == [sum(n)]


def test_keep_and_drop_combine_on_any_type(frame, cells):
    days = [datetime.date(2025, 1, day) for day in (1, 1, 2, 2)]
    table = frame(
        day=days, size=[1.0, 2.0, 1.0, float("nan")], ward=[" a", "a", "b", "c"], k=[1, 2, 4, 8], n=[9] * 4
    )

    def counts(**options):
        return sorted(cells(rates(table, **COUNTS, **options))["count"])

    assert counts(keep={"ward": ["a", "c"]}, drop={"size": 2}) == [1, 8]
    assert counts(keep="day=2025-01-02", drop={"size": None}) == [4]
    with pytest.raises(InputError, match='no row has "z"'):
        counts(keep={"ward": "z"})
    with pytest.warns(Note, match='no row has "z"'):
        assert counts(drop={"ward": "z"}) == [1, 2, 4, 8]


def test_dropped_rows_are_not_checked_and_the_others_keep_their_places():
    table = pd.DataFrame(
        {"ward": ["note", "a", "b"], "k": ["see below", 1, 7], "n": [1, 5, 5]}, index=list("xyz")
    )
    with pytest.raises(InputError, match=r"row 2 \(counting from 0\)"):
        rates(table, **COUNTS, drop={"ward": "note"})
    assert rates(table, **COUNTS, keep={"ward": "a"}).index.tolist() == ["y"]


def test_random_tables_raise_no_alarm():
    rng = np.random.default_rng(11)
    for n in rng.integers(1, 12, (300, 4)):
        table = pa.table({"g": [1] * 4, "ward": list("abcd"), "k": rng.binomial(n, 0.2), "n": n})
        assert rates(table, by="g", **COUNTS)["total"].to_pylist() == [n.sum()]


def test_the_totals_of_new_york(data):
    table, counts = read(data / "ny-cardiac.csv"), {"count": "Number of Deaths", "total": "Number of Cases"}
    with pytest.raises(InputError, match="NYS - All Hospitals"):
        rates(table, by="Procedure", **counts)
    with pytest.raises(InputError, match="NYS - All Hospitals"), pytest.warns(Note, match="leading zeros"):
        rates(table, by="Hospital Name", **counts, threshold="rest", drop={"Facility ID": "0"})


def test_columns_of_any_type_may_stand_beside_the_counts():
    table = duckdb.connect().sql(
        "SELECT INTERVAL 1 DAY AS g, 2 AS k, 10::HUGEINT AS n, md5(range::TEXT)::UUID AS id, "
        "TIME '10:00' AS t, "
        "range::UBIGINT AS u, range::TINYINT AS i, [range] AS l, 1.5 AS d, 'x'::BLOB AS b FROM range(4)"
    )
    assert rates(table, by="g", **COUNTS).select("total").fetchall() == [(40,)]
    assert len(rates(table, **COUNTS, threshold="rest").fetchall()) == 4
    first = table.select("id::TEXT").fetchall()[0][0]
    rest = rates(table, by="g", **COUNTS, drop={"id": first, "u": 1, "i": 2}, keep={"t": "10:00:00.000000"})
    assert rest.select("total").fetchall() == [(10,)]
    odd = pd.DataFrame({"g": 1, "k": [2] * 4, "n": 10, "z": 1j, "l": [[1], "a", {}, None]})
    assert rates(odd, by="g", **COUNTS)["total"].tolist() == [40]
