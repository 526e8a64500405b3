import csv
import io

import pytest

import outof

LINE = "slices test.csv --truth label --predicted new"


@pytest.fixture(autouse=True)
def predictions(folder):
    """The new model errs on half of the north and 5% of the rest, the old one on 5% of all."""
    rows = [
        f"{region},{device},yes,{'no' if n % (2 if region == 'north' else 20) == 0 else 'yes'},"
        f"{'no' if n % 20 == 1 else 'yes'}"
        for region in ("north", "south", "[b]east\x1b[31m")
        for device in ("phone", "tablet", "laptop")
        for n in range(100)
    ]
    (folder / "test.csv").write_text(
        "\n".join(["region,device,label,new,old", *rows, "south,phone,no,no,no"])
    )


def test_piped_it_is_csv_with_every_slice(run):
    rows = list(csv.DictReader(io.StringIO(run(f"{LINE} --by region,device").stdout)))
    assert len(rows) == 3 + 3 + 9 + 1
    shown = [[row[name] for name in ("slice", "count", "total", "flag")] for row in (rows[0], rows[-1])]
    assert shown == [["region = north", "150", "300", "worse"], ["overall", "180", "901", ""]]


def test_rows_can_be_chosen_and_the_result_saved(run):
    assert run(f"{LINE} --by device --keep region=north --metric RECALL -o out.parquet").exit_code == 0
    assert outof.read("out.parquet")["observed"].to_pylist() == [0.5] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [("--event maybe", "--event"), ("-o test.csv", "one of the input files"), ("--depth -1", "depth is -1")],
)
def test_a_slip_ends_in_a_message(run, options, message):
    result = run(f"{LINE} {options}")
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize("width", [60, 80, 120])
def test_a_terminal_gets_an_answer_that_fits(on_terminal, width):
    drawn = on_terminal(f"{LINE} --by region,device", width)
    assert max(map(len, drawn.splitlines())) <= width
    words = " ".join(drawn.split())
    assert "The overall error rate is 20.0%" in words
    assert "4 of 15 slices are really worse than the rest" in words
    assert "1 finding, and 3 echoes" in words
    assert (words.count(" echo: "), "and 1 more echo" in words) == (2, True)


def test_a_terminal_says_which_model_is_better(on_terminal):
    words = " ".join(on_terminal(f"{LINE} --versus old").split())
    assert 'Row by row, "new" wins 45 and loses 180' in words
    assert "this model is worse" in words


def test_a_terminal_says_when_nothing_stands_out_and_obeys_no_label(on_terminal):
    drawn = on_terminal(f"{LINE} --by region --drop region=north", 120)
    assert "None of 2 slices" in drawn
    assert "[b]east\\x1b[31m" in drawn
    assert "\x1b" not in drawn
