"""Whole numbers that were saved as `2.0`, and that an option names as `2`."""

import pytest

from outof import InputError, Note, compare, rates, shares

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
COUNTS = {"count": "k", "total": "n"}


@pytest.mark.parametrize(
    ("cell", "given"), [("2.0", 2), ("2.00", "2"), ("2.000000", 2.0), ("2", "2.0"), ("-2.0", -2)]
)
def test_keep_and_drop_find_the_number(frame, cells, cell, given):
    table = frame(kind=["1.0", cell, "20"], k=[1, 2, 4], n=[9] * 3)
    assert cells(rates(table, **COUNTS, keep={"kind": given}))["count"] == [2]
    assert sorted(cells(rates(table, **COUNTS, drop={"kind": given}))["count"]) == [1, 4]


@pytest.mark.parametrize(("cell", "given"), [("2.000", "2"), ("1.10", "1.1"), ("20", "2"), ("2.01", "2")])
def test_other_numbers_and_versions_stay_apart(frame, cell, given):
    with pytest.raises(InputError, match="no row has"):
        rates(frame(kind=[cell], k=[1], n=[9]), **COUNTS, keep={"kind": given})


def test_the_exact_spelling_wins_and_the_other_gets_a_note(frame, cells):
    with pytest.warns(Note, match=r'also has "2\.0"'):
        kept = rates(frame(kind=["2", "2.0"], k=[1, 2], n=[9, 9]), **COUNTS, keep="kind=2")
    assert cells(kept)["count"] == [1]


def test_a_control_and_a_split(frame, cells):
    table = frame(arm=["1.0", "2.0"], k=[5, 6], n=[40, 60])
    result = compare(table, arm="arm", **COUNTS, control=2, split={1: 40, 2: 60})
    assert cells(result)["verdict"] == ["undecided", "control"]


def test_scores_by_label(frame, cells):
    result = shares(frame(stars=["1.0", "3.0", "3.0", "3.0"]), category="stars", scores={1: 1, 2: 2, 3: 3})
    assert cells(result)["observed"] == [2.5]
