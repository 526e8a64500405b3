from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pytest

import outof

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
COUNTS = {"count": "k", "total": "n"}


def shown(result):
    return ElementTree.fromstring(outof.about(result)._repr_html_())


@pytest.mark.filterwarnings("ignore::outof.Note")
@pytest.mark.parametrize(
    ("name", "file", "options"),
    [
        ("rates", "operations", {"by": "hospital", "count": "deaths", "total": "cases", "threshold": "rest"}),
        ("compare", "orders", {"arm": "page", "count": "orders", "total": "visitors"}),
        ("slices", "predictions", {"truth": "label", "predicted": "guess"}),
        ("shares", "reviews", {"by": "product", "category": "stars"}),
        ("losses", "events", {"frequency": "rate", "mean": "mean", "std": "sd", "value": "value"}),
    ],
)
def test_each_analysis_shows_an_answer_and_a_table(name, file, options):
    page = shown(getattr(outof, name)(outof.read(EXAMPLES / f"{file}.csv"), **options))
    assert page.find("p/strong").text
    widths = {sum(int(cell.get("colspan", 1)) for cell in row) for row in page.iter("tr")}
    assert len(widths) == 1
    assert len(page.find(".//tbody")) > 1


def test_labels_stay_text_and_notes_are_listed():
    label = "<script>alert(1)</script>"
    table = pa.table({"ward": [label, "b", "b"], "k": [3, 0, None], "n": [10, 50, 5]})
    with pytest.warns(outof.Note) as notes:
        page = shown(outof.rates(table, by="ward", **COUNTS, missing="skip"))
    assert page.find(".//script") is None
    assert [cell.text for cell in page.find(".//tbody/tr")][:6] == [
        label,
        "3",
        "10",
        "30.0%",
        "33.3%",
        "10.9% to 61.0%",
    ]
    assert page.find("ul/li").text == notes[0].message.public()


@pytest.mark.parametrize(("groups", "rows"), [(0, 0), (5000, 21)])
def test_a_table_of_any_length_is_brief(groups, rows):
    table = pa.table({"k": pa.array(range(groups), pa.int64()), "n": pa.array([9000] * groups, pa.int64())})
    assert len(shown(outof.rates(table, **COUNTS)).find(".//tbody")) == rows
