"""What a reader does with a report: searching it, printing it, and opening it on a phone."""

import pyarrow as pa
import pytest

import outof
from outof.analyses.summaries import summary_of

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
COUNTS = {"count": "k", "total": "n"}


def labels(page):
    return page.locator("#rows tbody td:first-child").all_text_contents()


def rates_of(names, counts, **options):
    table = pa.table({"name": names, "k": counts, "n": [1000] * len(names)})
    return outof.rates(table, by="name", **COUNTS, **options)


def test_search_puts_whole_words_first_and_is_linked_from_the_top(report):
    page = report(rates_of(["sex = Female", "sex = Male", "age = 40"], [90, 50, 10]))
    page.click("header a")
    page.keyboard.type("sex = Male")
    assert labels(page) == ["sex = Male", "sex = Female"]


@pytest.mark.parametrize(("words", "years"), [("250", "250"), ("1000", "1,000"), ("1,000", "1,000")])
def test_search_finds_a_figure(report, words, years):
    events = pa.table({"rate": [0.1, 0.01], "loss": [7.0, 91.0]})
    page = report(outof.losses(events, frequency="rate", mean="loss", return_periods=[25, 250, 1000]))
    page.fill("#search", words)
    assert labels(page) == [years]


def test_search_says_where_a_row_that_was_left_out_may_be(report):
    page = report(rates_of(["a", "b", "c"], [1, 2, 4], drop={"name": "c"}))
    page.fill("#search", "c")
    assert "left out on request" in page.text_content("#shown")
    page = report(rates_of(list(range(20_005)), [5] * 20_005))
    page.fill("#search", "nowhere")
    assert "one of the other 5" in page.text_content("#shown")


def test_print_has_every_flagged_row_in_any_order(report):
    page = report(rates_of(list(range(400)), [50] * 236 + [200] * 164, threshold=0.05))
    page.click("th:has-text('name')")
    page.evaluate("addEventListener('beforeprint', () => { window.printed = document.body.cloneNode(true) })")
    page.pdf()
    printed = page.evaluate(
        "[...printed.querySelectorAll('#rows td:first-child')].map((e) => +e.textContent)"
    )
    assert printed == [*range(100), *range(236, 400)]
    tally = page.evaluate("printed.querySelector('#shown').textContent")
    assert (tally, len(labels(page))) == ("Printed: 264 of 400 rows, with every flagged row.", 25)


def test_an_unbroken_label_leaves_room_for_the_figures_on_a_phone(report):
    page = report(rates_of(["x" * 90, "y" * 90], [50, 60]), width=390)
    assert page.evaluate("byId('rows').getBoundingClientRect().right") <= 390


@pytest.mark.parametrize("label", ["\u05e6\u05e4\u05d5\u05df", "\u0634\u0645\u0627\u0644 3"])
def test_a_findings_numbers_stay_to_the_right_of_a_right_to_left_label(report, label):
    page = report(rates_of([label, "b", "c"], [200, 50, 50], threshold=0.05))
    start_of = """(words) => {
        const [text, range] = [document.querySelector('header li').firstChild, new Range()];
        range.setStart(text, text.data.indexOf(words));
        range.setEnd(text, text.data.indexOf(words) + words.length);
        return range.getBoundingClientRect().left;
    }"""
    places = [page.evaluate(start_of, words) for words in (label, "200", "out of")]
    assert places == sorted(places)


def test_a_long_table_without_a_flag_lists_its_nearest_misses():
    counts = [50] * 100
    counts[47], counts[61] = 68, 35
    lines = summary_of(rates_of(list(range(100)), counts, threshold=0.05)).listing().lines
    assert [line.row for line in lines[:2]] == [47, 61]
