"""Results that commit 9344f7c wrote still open. format-1/README.md says how they were made."""

import csv
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

import outof
from outof.cli import commands
from outof.inference.experiments.units import UnitSums

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")

STORED = Path(__file__).parent / "format-1"
FIRST, LATER = STORED / "inputs" / "first.csv", STORED / "inputs" / "later.csv"
FORMATS = ["csv", "tsv", "parquet", "json", "jsonl", "xlsx"]
LABELS = {"0635", "=SUM(1)", "North, upper", "Zoë", None}
ROWS = {
    **dict.fromkeys(["totals", "exposure", "expected", "learned", "ratings"], 5),
    **{"period": 10, "compare": 10, "slices": 6, "shares": 15, "losses": 15},
}

COUNTS = {"by": "ward", "count": "deaths", "total": "cases"}
VOTES = {"by": "ward", "columns": ["one", "two", "three"]}
# The sums of both inputs, in the result's order of wards: 0635, 635, =SUM(1), North, Zoë and the blank.
DEATHS, CASES = [10, 7, 80, 14, 3, 7], [125, 56, 231, 115, 199, 85]
ONES, TWOS, THREES = [2, 3, 22, 6, 1, 3], [6, 4, 7, 12, 4, 6], [14, 3, 3, 7, 27, 4]
SUMS = {"count": DEATHS, "total": CASES}
# For each kind that can be `previous`: its function, its options, and the sums that the update must hold.
UPDATES = {
    "totals": ("rates", COUNTS, SUMS),
    "exposure": (
        "rates",
        {"by": "ward", "count": "deaths", "exposure": "years"},
        {"count": DEATHS, "exposure": [40, 16.5, 73.75, 33.5, 59.75, 23.25]},
    ),
    "expected": (
        "rates",
        COUNTS | {"expected": "expected"},
        SUMS | {"expected": [13.25, 5.75, 23.5, 11.75, 20.25, 9]},
    ),
    "learned": ("rates", COUNTS | {"prior": "learn", "rank": True}, SUMS),
    "period": (
        "rates",
        COUNTS | {"date": "day", "period": "month"},
        {
            "count": [3, 7, 7, 30, 50, 8, 6, 0, 1, 2, 1, 2, 4],
            "total": [40, 85, 56, 90, 141, 67, 48, 70, 85, 44, 30, 20, 35],
        },
    ),
    "compare": (
        "compare",
        # The stored result has no strata, so only a run without them can equal its update.
        COUNTS | {"arm": "arm", "within": []},
        {
            "count": [3, 7, 3, 4, 39, 41, 8, 6, 0, 3, 5, 2],
            "total": [40, 85, 27, 29, 121, 110, 67, 48, 70, 129, 65, 20],
        },
    ),
    "shares": (
        "shares",
        VOTES,
        {"count": [n for ward in zip(ONES, TWOS, THREES, strict=True) for n in ward]},
    ),
    "ratings": (
        "shares",
        VOTES | {"scores": [1, 2, 3]},
        {"count_one": ONES, "count_two": TWOS, "count_three": THREES},
    ),
}

every_format = pytest.mark.parametrize("suffix", FORMATS)


def figures(columns):
    """The cells in one form, whatever types their format has: labels as text and numbers as floats."""

    def plain(name, cell):
        if cell is None or name == "ward":
            return cell
        try:
            return float(cell)
        except (TypeError, ValueError):
            return str(cell)

    return {name: [plain(name, cell) for cell in cells] for name, cells in columns.items()}


def assert_same(table, columns, suffix=None):
    """A workbook keeps 16 digits of a number, and the other formats every one."""
    found, expected = figures(table.to_pydict()), figures(columns)
    assert list(found) == list(expected)
    close = partial(pytest.approx, rel=1e-15 if suffix == "xlsx" else 0, abs=0)
    for name, cells in expected.items():
        assert found[name] == [close(cell) if type(cell) is float else cell for cell in cells], name


def assert_updated(result, kind):
    function, options, sums = UPDATES[kind]
    assert figures(result.select(list(sums)).to_pydict()) == sums
    at_once = getattr(outof, function)(outof.read([FIRST, LATER]), **options)
    # A stored comparison does not record how its rows varied, so its update has no such sums.
    lost = UnitSums._fields if kind == "compare" else ()
    # With `previous`, a result by month also records its last day.
    result = result.drop_columns(["as_of"] * (kind == "period"))
    assert_same(result, at_once.drop_columns(list(lost)).to_pydict())


@every_format
@pytest.mark.parametrize("kind", ROWS)
def test_a_result_reads_whole(kind, suffix):
    with (STORED / f"{kind}.csv").open(encoding="utf-8", newline="") as file:
        names, *rows = ([cell.removeprefix("'") or None for cell in row] for row in csv.reader(file))
    table = outof.read(STORED / f"{kind}.{suffix}")
    assert len(table) == ROWS[kind]
    assert_same(table, dict(zip(names, zip(*rows, strict=True), strict=True)), suffix)
    assert kind == "slices" or set(table["ward"].to_pylist()) == LABELS


@every_format
@pytest.mark.parametrize("kind", UPDATES)
def test_the_library_adds_new_rows_to_a_result(kind, suffix):
    function, options, _ = UPDATES[kind]
    previous = outof.read(STORED / f"{kind}.{suffix}")
    assert_updated(getattr(outof, function)(outof.read(LATER), previous=previous, **options), kind)


@every_format
@pytest.mark.parametrize("kind", UPDATES)
def test_the_command_adds_new_rows_to_a_result(kind, suffix, tmp_path):
    function, options, _ = UPDATES[kind]
    output = tmp_path / "updated.parquet"
    line = [function, str(LATER), "--previous", str(STORED / f"{kind}.{suffix}"), "-o", str(output)]
    for name, value in options.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else value
        line.append(f"--{name}" if value is True else f"--{name}={text}")
    run = CliRunner().invoke(commands, line, catch_exceptions=False)
    assert run.exit_code == 0, run.output
    assert_updated(outof.read(output), kind)


@every_format
@pytest.mark.parametrize("kind", ROWS)
def test_a_result_is_written_again_in_another_format(kind, suffix, tmp_path):
    table = outof.read(STORED / f"{kind}.{suffix}")
    other = FORMATS[FORMATS.index(suffix) - 1]
    outof.write(table, tmp_path / f"again.{other}")
    assert_same(outof.read(tmp_path / f"again.{other}"), table.to_pydict(), other)


@every_format
@pytest.mark.parametrize("kind", ROWS)
def test_a_result_is_written_as_a_page(kind, suffix, tmp_path):
    outof.write(outof.read(STORED / f"{kind}.{suffix}"), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<h1" in page
    assert "North, upper" in page
