"""What a reader who is no statistician is told of `rates`."""

import pyarrow as pa
import pytest

import outof
from outof.analyses.summaries import summary_of
from outof.notes import Note
from outof.views.formatting import shortened
from outof.views.summary import Line
from outof.views.terminal import show

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")


def summary(deaths, **options):
    size = len(deaths)
    table = {"ward": [f"w{at:02}" for at in range(size)], "deaths": deaths, "cases": [1000] * size}
    table |= {"due": [50.0] * size, "kind": ["hip"] * size}
    counts = {"by": "ward", "count": "deaths", "total": "cases"}
    return summary_of(outof.rates(pa.table(table), **counts | options))


def listed(found):
    return [line.row for line in found.listing().lines if isinstance(line, Line)]


def first_row(found):
    return [(column.title, cells[0]) for column, cells in found.cells(found.order.first(1))]


def test_a_count_stands_beside_the_expected_count_and_a_rate_beside_the_expected_rate():
    found = summary([100, 50, 50], expected="due")
    assert first_row(found)[2:7] == [
        ("deaths", "100"),
        ("Expected count", "50.0"),
        ("cases", "1,000"),
        ("Observed rate", "10.0%"),
        ("Expected rate", "5.0%"),
    ]
    words = "w00 is flagged high: 100 out of 1,000 (10.0%), where 50.0 (5.0%) were expected."
    assert found.answer.findings == [words]


def test_the_shrunken_ratio_and_the_raw_one_have_different_names():
    deaths = [80, *range(40, 60)]
    raw, learned = summary(deaths, expected="due"), summary(deaths, expected="due", prior="learn")
    assert "Shrunken ratio" not in dict(first_row(raw))
    for found in (raw, learned):
        assert dict(first_row(found))["Observed over expected"] == "1.60"
    assert 1 < float(dict(first_row(learned))["Shrunken ratio"]) < 1.6
    assert learned.densities().title == "Shrunken ratio"
    assert "Each point is the shrunken ratio" in learned.charts.named["intervals"]().about


@pytest.mark.parametrize(
    ("options", "mark"), [({"expected": "due"}, "what was expected"), ({"threshold": 0.05}, "the threshold")]
)
def test_the_bars_are_drawn_against_what_was_tested(options, mark, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    show(summary([100, 10, 60], **options))
    drawn = capsys.readouterr().out
    high, low, plain = (
        next(line for line in drawn.splitlines() if line.startswith(f"w0{at}")) for at in range(3)
    )
    assert low.index("●") < low.index("│") == high.index("│") == plain.index("┼") < high.index("●")
    assert f"its upright mark is {mark}." in drawn


def test_the_findings_start_with_the_strongest_and_count_the_rest():
    findings = summary([100, 140, 120, 110, 105, 50], threshold=0.05).answer.findings
    assert [words[:3] for words in findings[:3]] == ["w01", "w02", "w03"]
    assert findings[3:] == ["And 2 more flagged, in the table."]


def test_p_values_too_small_for_a_float_still_put_the_strongest_first():
    assert listed(summary([800, 990, 900], threshold=0.01)) == [1, 2, 0]


def test_a_long_listing_of_flags_shows_both_sides():
    rows = listed(summary([200] * 50 + [20] * 5, threshold=0.05))
    assert rows == [*range(25), *range(50, 55)]


def test_without_a_flag_the_nearest_miss_is_named_with_its_ties():
    found = summary([50, 66, 52, 66, 49, 50, 51, 50, 48, 50], threshold=0.05)
    assert "The nearest to a flag is “w01” (tied with 1 other)." in found.answer.meaning
    assert found.answer.findings[0] == "w01 is not flagged: 66 out of 1,000 (6.6%)."
    assert "not enough for a flag, which allows for testing 10 wards" in found.listing().captions[0]


def test_the_highest_and_the_lowest_are_named_with_their_ties():
    highest, lowest = summary([7, 3, 7, 7]).answer.findings
    assert highest.startswith("The highest is w00 (tied with 2 others): ")
    assert lowest.startswith("The lowest is w01: ")


def test_a_long_table_without_tests_lists_its_highest_and_lowest():
    deaths = [(at * 37) % 60 for at in range(60)]
    assert [deaths[row] for row in listed(summary(deaths))] == [*range(59, 49, -1), *range(9, -1, -1)]


def test_a_long_table_of_wards_by_year_lists_its_nearest_miss_first():
    table = {
        "ward": [at // 2 for at in range(60)],
        "day": ["2019-05-01", "2020-05-01"] * 30,
        "n": [1000] * 60,
    }
    table["k"] = [50] * 31 + [66] + [50] * 28
    options = {"by": "ward", "date": "day", "period": "year", "threshold": 0.05}
    found = summary_of(outof.rates(pa.table(table), count="k", total="n", **options))
    assert listed(found)[0] == 31
    assert "The nearest to a flag is “ward 15 · 2020”." in found.answer.meaning


def test_a_key_with_one_value_is_stated_once():
    found = summary([3, 7], by=["kind", "ward"])
    assert found.subject == "Counted: deaths out of cases, by ward. Only kind = hip."
    assert first_row(found)[:2] == [("ward", "w01"), ("deaths", "7")]


def test_a_right_to_left_label_that_starts_with_a_number_is_marked_at_both_ends():
    name = "12 \u05d3\u05e8\u05d5\u05dd"
    assert shortened(name) == shortened(shortened(name)) == f"\u200f{name}\u200e"
    assert shortened("12 Z\u00fcrich") == "12 Z\u00fcrich"


def test_a_right_to_left_label_is_closed_off_before_a_number_in_notes_and_errors():
    name = "\u05de\u05d5\u05d5\u05ea"
    note = Note(
        "{plain}: 3, {label:q}: 4, {some:list}: 5", "code", {"plain": name, "label": name, "some": [name]}
    )
    assert str(note) == f'{name}\u200e: 3, "{name}"\u200e: 4, {name}\u200e: 5'
    with pytest.raises(outof.InputError, match=f'"{name}"\u200e is 14'):
        outof.rates(pa.table({name: [14], "n": [9]}), count=name, total="n")
