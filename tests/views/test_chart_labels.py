"""The labels and ticks of charts, as they are drawn in a saved picture."""

import re
from datetime import date

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import outof
from outof.views.charts.wrapping import text_width, wrapped

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
COUNTS = {"count": "k", "total": "n"}


@pytest.fixture
def texts_of(tmp_path):
    def draw(chart):
        chart.save(tmp_path / "chart.svg")
        found = re.findall("<text.*?</text>", (tmp_path / "chart.svg").read_text("utf-8"))
        return [" ".join(re.sub("<.*?>", " ", text).split()) for text in found]

    return draw


@given(st.text("aW -_·&病\u0301", max_size=80), st.integers(20, 300))
def test_wrapping_keeps_every_letter_within_the_room(words, room):
    lines = wrapped(words, room)
    assert "".join(lines).replace(" ", "") == words.replace(" ", "")
    assert max(map(text_width, lines)) <= room


def test_a_line_ends_between_conditions_if_it_can():
    assert wrapped("race = Asian & priors_count >= 6", 170) == ["race = Asian &", "priors_count >= 6"]


def test_labels_that_differ_only_past_the_longest_shown_are_numbered(texts_of):
    table = pa.table({"name": ["word " * 50 + end for end in "AB"], "k": [1, 2], "n": [9, 9]})
    texts = texts_of(outof.plot.intervals(outof.rates(table, by="name", **COUNTS)))
    assert [text[-3:] for text in texts if "…" in text] == ["(1)", "(2)"]


def test_a_key_has_its_names_whole(texts_of):
    names = [f"The belief that was held by the committee's member for {end}" for end in ("Ayr", "Ely")]
    assert set(names) <= set(texts_of(outof.plot.densities(dict.fromkeys(names, outof.Beta(2, 3)))))


def test_a_few_years_are_each_named_once(texts_of):
    table = pa.table(
        {"day": [date(year, 3, 1) for year in (2017, 2018, 2019)], "k": [5, 9, 7], "n": [90] * 3}
    )
    texts = texts_of(outof.plot.timeline(outof.rates(table, date="day", period="year", **COUNTS)))
    assert [text for text in texts if re.fullmatch(r"(\w+ )?2,?0\d\d", text)] == ["2017", "2018", "2019"]
