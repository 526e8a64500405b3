import pytest
from outof.cli.terminal_columns import Column
from outof.cli.terminal_table import fit, table_width


@pytest.mark.parametrize("width", range(24, 46))
def test_lesser_figures_give_way_before_keys_whose_titles_are_longer_than_their_labels(width):
    keys = [Column("hospital", ["A"], is_label=True), Column("surgery", ["hip"], is_label=True)]
    numbers = [Column("count", ["1"]), Column("observed", ["5%"], spare=1), Column("q_value", ["1"], spare=2)]
    fit(keys, numbers, width, has_keys=True)
    assert [key.title for key in keys] == ["hospital", "surgery"]
    assert table_width(keys + numbers) <= width
