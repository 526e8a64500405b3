"""What a reader does with a report: searching it, printing it, and opening it on a phone."""

from itertools import combinations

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


def test_search_finds_a_figure(report):
    events = pa.table({"rate": [0.1, 0.01], "loss": [7.0, 91.0]})
    page = report(outof.losses(events, frequency="rate", mean="loss", return_periods=[25, 250, 1000]))
    for words, years in (("250", "250"), ("1000", "1,000"), ("1,000", "1,000")):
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
    # Playwright gives Firefox the size in inches, which it reads as centimetres.
    page.pdf(width="21in", height="29.7in")
    printed = page.evaluate(
        "[...printed.querySelectorAll('#rows td:first-child')].map((e) => +e.textContent)"
    )
    assert printed == [*range(100), *range(236, 400)]
    tally = page.evaluate("printed.querySelector('#shown').textContent")
    assert (tally, len(labels(page))) == ("Printed: 264 of 400 rows, with every flagged row.", 25)


def test_a_phones_table_shows_its_figures_and_breaks_no_common_word(report):
    keys = {"name": ["x" * 90, "y" * 90], "state": ["Massachusetts"] * 2, "ward": ["Cardiovascular"] * 2}
    table = pa.table(keys | {"k": [50, 160], "n": [1000] * 2})
    page = report(outof.rates(table, by=list(keys), threshold=0.05, **COUNTS), width=390)
    assert page.evaluate("byId('rows').getBoundingClientRect().right") <= 390
    assert broken_words(page) == {"x" * 90, "y" * 90}


def broken_words(page):
    script = r"""[...document.querySelectorAll('#rows td')].flatMap(({ firstChild: text }) =>
        [...(text?.data.matchAll(/\w+/g) ?? [])].filter(({ 0: word, index }) => {
            const range = new Range();
            range.setStart(text, index);
            range.setEnd(text, index + word.length);
            const boxes = [...range.getClientRects()].filter((box) => box.width);
            return new Set(boxes.map((box) => box.top)).size > 1;
        }).map(([word]) => word))"""
    return set(page.evaluate(script))


LONG = [
    *(f"Regional distribution centre of the north-western district, building {end}" for end in "AB"),
    "MEMORIAL_WOMENS_AND_MATERNITY_HOSPITAL_WAREHAM_WEST_WING",
]


def long_labelled(kind):
    if kind == "intervals":
        return rates_of(LONG, [200, 50, 5], threshold=0.05)
    if kind == "shares":
        votes = pa.table({"name": LONG} | {name: [5, 9 + at, 30] for at, name in enumerate(LONG)})
        return outof.shares(votes, by="name", columns=LONG)
    answers = {"model": LONG * 30, "question": sorted(list(range(30)) * 3), "right": [1, 1, 0] * 30}
    return outof.leaderboard(
        pa.table(answers), model="model", question="question", outcome="right", pairs=True
    )


def check_charts(page):
    """Each chart has every label whole, inside its frame, and clear of the other texts and of the lines."""
    script = """[...document.querySelectorAll('svg.marks')].map((svg) => {
        const box = (part) => ['left', 'top', 'right', 'bottom'].map((s) => part.getBoundingClientRect()[s]);
        const all = (parts) => [...svg.querySelectorAll(parts)];
        const texts = all('text').filter((text) => text.textContent && text.getAttribute('opacity') !== '0');
        const shapes = all('.mark-symbol.role-mark path, .mark-rect.role-mark path');
        const isLabel = (text) => text.closest('.role-mark') && /[a-z]/i.test(text.textContent);
        const placed = texts.map((text) => [text.textContent, box(text), !!isLabel(text)]);
        return [box(svg), placed, shapes.map(box)];
    })"""

    def overlap(one, other):
        # Firefox pads the box of a text by up to two pixels.
        return all(min(one[at + 2], other[at + 2]) - max(one[at], other[at]) > 3 for at in (0, 1))

    charts = page.evaluate(script)
    assert charts
    for frame, texts, shapes in charts:
        drawn = "".join(words for words, _, _ in texts).replace(" ", "")
        assert all(label.replace(" ", "") in drawn for label in LONG[1:])
        for words, box, is_label in texts:
            assert frame[0] - 2 <= box[0] < box[2] <= frame[2] + 2, words
            assert not (is_label and any(overlap(box, shape) for shape in shapes)), words
        assert not [(one[0], other[0]) for one, other in combinations(texts, 2) if overlap(one[1], other[1])]


@pytest.mark.parametrize("kind", ["intervals", "shares", "pairs"])
def test_long_labels_are_drawn_whole_and_apart_at_any_width(report, kind):
    page = report(long_labelled(kind), width=390)
    check_charts(page)
    assert broken_words(page) <= {LONG[2]}
    lines = "document.querySelectorAll('figure .role-mark text').length"
    narrow = page.evaluate(lines)
    page.set_viewport_size({"width": 900, "height": 800})
    page.wait_for_function(f"{lines} < {narrow}")
    page.wait_for_function("[...document.querySelectorAll('figure .chart')].every((e) => e.textContent)")
    check_charts(page)


def test_a_saved_picture_has_its_labels_whole_and_apart(visit, tmp_path):
    outof.plot.intervals(long_labelled("intervals")).save(tmp_path / "chart.svg")
    (tmp_path / "chart.html").write_bytes(
        b"<!DOCTYPE html><meta charset=utf-8>" + (tmp_path / "chart.svg").read_bytes()
    )
    check_charts(visit(tmp_path / "chart.html", ready="svg"))


def test_numbers_stay_to_the_right_of_a_right_to_left_label(report):
    hebrew, arabic = "\u05e6\u05e4\u05d5\u05df", "\u0634\u0645\u0627\u0644 3"
    table = pa.table(
        {"name": [hebrew, arabic, "c"], "year": [2019, 2019, 2020], "k": [200, 200, 50], "n": [1000] * 3}
    )
    result = outof.rates(table, by=["name", "year"], threshold=0.05, **COUNTS)
    page = report(result, notes=[f'"{label}": 200 rows' for label in (hebrew, arabic)])
    page.locator("#rows td", has_text=hebrew).click()
    start_of = """({ firstChild: text }, words) => {
        const range = new Range();
        range.setStart(text, text.data.indexOf(words));
        range.setEnd(text, text.data.indexOf(words) + words.length);
        return range.getBoundingClientRect().left;
    }"""
    for place, *parts in [
        *(("header li", label, "2019", "200", "out of") for label in (hebrew, arabic)),
        *(("#aside li", label, '": ', "200", "rows") for label in (hebrew, arabic)),
        *(("figure text", label, "2019") for label in (hebrew, arabic)),
        ("#chosen", hebrew, "2019"),
    ]:
        element = page.locator(place, has_text=parts[0]).first
        starts = [element.evaluate(start_of, words) for words in parts]
        assert starts == sorted(set(starts)), place


def test_a_long_table_without_a_flag_lists_its_nearest_misses():
    counts = [50] * 100
    counts[47], counts[61] = 68, 35
    lines = summary_of(rates_of(list(range(100)), counts, threshold=0.05)).listing().lines
    assert [line.row for line in lines[:2]] == [47, 61]
