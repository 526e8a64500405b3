import pyarrow as pa
import pytest

from outof import InputError, Note, rates


def sums(labels, **options):
    [row] = rates(pa.table({"status": labels}), outcome="status", **options).to_pylist()
    return row["count"], row["total"], row["missing"]


@pytest.mark.parametrize(
    "labels",
    [
        [1, 0, 1],
        [1.0, 0.0, 1.0],
        [True, False, True],
        ["TRUE", "false", " True"],
        ["Yes", "n", "Y"],
        ["1", "0", "1.0"],
    ],
)
def test_yes_and_no_are_understood(frame, cells, labels):
    found = cells(rates(frame(ward=["a"] * 3, died=labels), by="ward", outcome="died"))
    assert (found["count"], found["total"]) == ([2], [3])


def test_blank_outcomes_are_missing_and_their_group_stays(frame, cells):
    table = frame(ward=list("aaabb"), died=["yes", "NA", "no", None, None])
    with pytest.warns(Note, match='3 rows with no "died"'):
        found = cells(rates(table, by="ward", outcome="died"), "total", "missing", "mean")
    assert found == {"total": [2, 0], "missing": [1, 2], "mean": [0.5, None]}


@pytest.mark.parametrize(("labels", "seen"), [(["lived", "died"], '"died", "lived"'), ([1, 2], '"1", "2"')])
def test_other_labels_need_an_event(frame, labels, seen):
    with pytest.raises(InputError, match=f"(?s)holds {seen}.*event="):
        rates(frame(status=labels), outcome="status")


@pytest.mark.parametrize(
    ("labels", "event"),
    [(["Died", "lived", " died"], "died"), ([2, 1, 2], "2"), (["n", "y", "No"], False), ([0, 1, 0], 0)],
)
def test_the_event_is_matched_by_what_it_says(labels, event):
    assert sums(labels, event=event) == (2, 3, 0)


def test_several_other_labels_are_pointed_out():
    with pytest.warns(Note, match='"lived", "unknown" all count as no event'):
        assert sums(["died", "lived", "unknown"], event="died") == (1, 3, 0)


def test_an_event_that_matches_none_of_several_labels_is_a_slip():
    with pytest.raises(InputError, match='no row has the event "dead"; "status" holds "died", "lived"'):
        sums(["died", "lived"], event="dead")


def test_a_day_without_the_event_still_counts():
    with pytest.raises(InputError, match="allow_no_event"):
        sums(["Deceased", "Deceased"], event="died")
    with pytest.warns(Note, match="Every count is 0"):
        assert sums(["lived", "lived"], event="died", allow_no_event=True) == (0, 2, 0)
    earlier = pa.table({"count": [1], "total": [5]})
    with pytest.warns(Note, match="Every count is 0"):
        assert sums(["home", "transferred"], event="died", previous=earlier) == (1, 7, 0)


def test_a_first_day_without_the_event_has_a_way_through():
    with pytest.raises(InputError, match="allow_no_event=True"):
        sums(["home", "transferred"], event="died")
    with pytest.warns(Note, match="Every count is 0"):
        assert sums(["home", "transferred"], event="died", allow_no_event=True) == (0, 2, 0)
