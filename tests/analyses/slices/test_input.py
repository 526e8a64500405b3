"""How `slices` reads labels and features, and what it refuses."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import outof
from outof import InputError, Note


def search(options=None, **columns):
    """Each slice's count, total and missing rows. Unless given, every prediction is right."""
    rows = len(next(iter(columns.values())))
    table = pa.table({"truth": [1] * rows, "predicted": [1] * rows} | columns)
    result = outof.slices(table, truth="truth", predicted="predicted", **options or {}).to_pylist()
    return {row["slice"]: (row["count"], row["total"], row["missing"]) for row in result}


def sizes(values, **options):
    return {name: row[1] for name, row in search(options, x=values).items() if name != "overall"}


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [
        (["1", "0", "1"], ["1.0", "0.0", "0.0"]),
        (["Yes", "No", "Yes"], ["yes", " no", "NO"]),
        ([True, False, True], [1, 0, 0]),
        (["Cat", "Dog", "Fox"], ["cat", "dog", "dog"]),
        ([1, 2, 3], ["01", "2.0", "2"]),
    ],
)
def test_spelling_is_no_error_and_gets_a_note(truth, predicted):
    with pytest.warns(Note, match="differ only in spelling"):
        assert search(truth=truth, predicted=predicted) == {"overall": (1, 3, 0)}


def test_labels_that_are_really_different_stay_so():
    assert search(truth=["t", "y", "a"], predicted=["y", "t", "a"])["overall"][0] == 2
    assert search(truth=[2**60, 2**60 + 1], predicted=[2**60 + 1] * 2)["overall"][0] == 1
    with pytest.warns(Note, match='both hold "A" / "a"'):
        assert search(truth=["a", "A", "b"], predicted=["A", "a", "b"])["overall"][0] == 2
    with pytest.warns(Note, match='never has, in 1 row: "unsure"'):
        assert search(truth=["a", "b"], predicted=["a", "unsure"])["overall"][0] == 1


def test_a_stray_word_among_binary_labels_gets_a_note():
    with pytest.warns(Note, match='include "unknown", and any such label is a class'):
        assert search(truth=["unknown", "1", "0"], predicted=["1", "1", "0"])["overall"] == (1, 3, 0)


def test_blank_truths_and_predictions_are_counted(frame, cells):
    table = frame(t=["1", "NA", "0", "", "1"], p=[1.0, 1.0, 1.0, None, float("nan")], x=list("aaabb"))
    with pytest.warns(Note, match=r'3 rows with a blank \("t" in 2, "p" in 2\) added to no'):
        result = cells(outof.slices(table, truth="t", predicted="p"), "slice", "total", "missing", "upper")
    assert list(zip(*result.values(), strict=True))[1] == ("x = b", 0, 2, None)
    assert (result["total"][-1], result["missing"][-1]) == (2, 3)


FIFTHS = {"x < 20": 20, "20 <= x < 40": 20, "40 <= x < 60": 20, "60 <= x < 80": 20, "x >= 80": 20}


@pytest.mark.parametrize("spell", [int, float, decimal.Decimal, str, " {}.0".format, "{},0".format])
def test_numbers_are_cut_into_ranges_however_they_come(spell):
    assert sizes([spell(number) for number in range(100)], by="x") == FIFTHS


def test_blanks_and_words_among_numbers_are_values():
    expected = FIFTHS | {"x is blank": 3, "x = unknown": 2}
    assert sizes([*map(str, range(100)), "", None, "N/A", "unknown", "unknown"]) == expected
    assert sizes([*range(100), None, float("nan")]) == FIFTHS | {"x is blank": 2}
    assert sizes(["NA", "EU", " EU", "", None]) == {"x = EU": 2, "x = NA": 1, "x is blank": 2}


@pytest.mark.parametrize("low", [-130, -1, 255, 2**40])
def test_a_few_whole_numbers_are_values_wherever_they_lie(low):
    expected = {f"x = {low}": 2000, f"x = {low + 1}": 1000}
    assert sizes([low, low + 1, low] * 1000) == expected
    assert sizes([low, low + 1, low] * 1000 + [low - 5]) == expected | {f"x = {low - 5}": 1}


def test_a_value_that_fills_most_rows_has_its_own_range():
    assert sizes([0] * 900 + list(range(1, 101))) == {"x < 1": 900, "x >= 1": 100}


@pytest.mark.parametrize("spell", [lambda day: day, str, lambda day: pd.Timestamp(day, tz="Asia/Tokyo")])
def test_dates_are_cut_into_ranges(spell):
    days = [spell(datetime.date(2024, 1, 1) + datetime.timedelta(day)) for day in range(62)]
    assert sizes(days, bins=2) == {"x < 2024-02-01": 31, "x >= 2024-02-01": 31}


@settings(max_examples=60)
@given(
    st.lists(
        st.floats(allow_nan=False) | st.integers(-5, 5).map(float), min_size=22, max_size=60, unique=True
    ),
    st.integers(0, 100),
    st.integers(2, 12),
)
def test_a_range_holds_just_the_rows_that_its_name_says(distinct, repeats, bins):
    values = distinct + distinct[:1] * repeats
    found = sizes(values, by="x", bins=bins)
    assert found == {name: sum(eval(name, {"x": value}) for value in values) for name in found}
    assert sum(found.values()) == len(values)


def test_codes_are_not_cut_into_ranges():
    codes = list(range(30)) * 3
    assert sizes(codes, categorical="x") == {f"x = {code}": 3 for code in range(30)}
    assert sizes([f"{code:03}" for code in codes]) == {f"x = {code:03}": 3 for code in range(30)}
    assert "x = 099" in sizes([*map(str, codes * 30), "099"])
    assert search(store_id=codes)["store_id = 7"] == (0, 3, 0)


def test_ids_scores_and_constants_are_passed_over_with_a_note():
    rng = np.random.default_rng(0)
    score = rng.random(1000)
    columns = {
        "name": [f"user {row}" for row in range(1000)],
        "row": np.arange(1000),
        "score": score,
        "town": [f"town {row % 200}" for row in range(1000)],
        "year": [2024] * 1000,
    }
    answers = {"truth": rng.integers(2, size=1000), "predicted": (score > 0.37).astype(int)}
    with pytest.warns(Note) as notes:
        found = search(**columns, **answers, sex=["f", "m"] * 500)
    assert set(found) == {"sex = f", "sex = m", "overall"}
    assert [str(note.message).split('"')[1] for note in notes] == list(columns)
    assert len(search({"by": ["row", "score", "town"], "depth": 1}, **columns, **answers)) == 5 + 5 + 200 + 1


def test_pandas_index_categories_and_odd_columns_are_features():
    table = pd.DataFrame({0: [1, 0, 1], 1: [1, 1, 1], "tags": [[1], [1], [2]], "mixed": [1, "a", "a"]})
    table = table.assign(size=pd.Categorical(["s", None, "s"], ["l", "s"])).rename_axis("key")
    result = outof.slices(table, truth=0, predicted=1, by=["key", "size", "tags", "mixed"], depth=1)
    totals = result.set_index("slice").total
    assert totals[["key = 2", "size = s", "size is blank", "tags = [1]", "mixed = a"]].tolist() == [
        1,
        2,
        1,
        2,
        2,
    ]


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        ({}, {"truth": [0, 1], "predicted": [0.0, 0.83]}, r'row 1 .*"0.83"(.|\n)*look like scores'),
        ({}, {"truth": [0, 1, 0, 1], "predicted": [1, 9, 3, 7]}, r'row 1 .*"9"(.|\n)*look like scores'),
        ({}, {"truth": ["died", "lived"], "predicted": [1, 0]}, "no label in common"),
        ({}, {"truth": [1, None], "predicted": [None, 0]}, "no row has both"),
        ({}, {"x": []}, "has no rows"),
        ({"event": "cow"}, {"truth": ["cat", "dog"], "predicted": ["cat"] * 2}, 'no row has the event "cow"'),
        ({"by": "regoin"}, {"region": [1]}, 'Did you mean "region"'),
        ({"versus": "predicted"}, {"x": [1]}, '"predicted" is named twice'),
        ({"metric": "auc"}, {"x": [1]}, '"precision", "recall"'),
        ({"depth": 1.5}, {"x": [1]}, "depth is 1.5"),
        ({"bins": 1}, {"x": [1]}, "bins is 1"),
        ({"fdr": 5}, {"x": [1]}, "fdr is 5"),
        ({}, {"x": [f"1.{n}00" for n in range(10)] + [f"2.{n:03}" for n in range(20)]}, "decimal="),
        ({"depth": 6}, {f"x{n}": list(range(20)) for n in range(50)}, "slices, and the limit is 1,000,000"),
        ({}, {f"x{n}": [0, 1] for n in range(120)}, "sets of features, and the limit is 5,000"),
    ],
)
def test_bad_input_is_refused(options, columns, message):
    with pytest.raises(InputError, match=message):
        search(options, **columns)


def test_full_width_digits_fall_in_their_range():
    typed = [str(number) for number in range(1, 51)] * 4
    assert sizes(["\uff11\uff12", *typed]) == sizes(["12", *typed])
