import pytest

from outof.views.terminal.layout import TextColumn, fit, table_width


@pytest.mark.parametrize("width", range(24, 46))
def test_lesser_figures_give_way_before_keys_whose_titles_are_longer_than_their_labels(width):
    keys = [TextColumn("hospital", ["A"], is_key=True), TextColumn("surgery", ["hip"], is_key=True)]
    figures = [TextColumn("count", ["1"]), TextColumn("observed", ["5%"], 1), TextColumn("q_value", ["1"], 2)]
    fit(columns := keys + figures, width)
    assert columns[:2] == keys
    assert table_width(columns) <= width


def test_a_count_and_its_total_are_given_up_together():
    columns = [TextColumn("Rate", ["5%"]), TextColumn("Count", ["1"], 1), TextColumn("Total", ["20"], 1)]
    assert fit(columns, 12) == ["Count", "Total"]
