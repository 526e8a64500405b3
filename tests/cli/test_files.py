"""The commands on several files, on other formats, and on files as their owners publish them."""

import csv
import io
import re
import shlex

import pandas as pd
import pyarrow as pa
import pytest

import outof

COUNTS = "--by ward --count deaths --total cases"
COMMANDS = [
    "rates {} " + COUNTS,
    "compare {} --arm ward --count deaths --total cases",
    "slices {} --truth died --predicted guess --by ward",
    "shares {} --by ward --category died",
    "losses {} --frequency 0.01 --mean cases --return-periods 100",
]
TABLE = pa.table(
    {
        "ward": ["0635", "=1+1", "0635", "=1+1"],
        "deaths": [1, 2, 3, 4],
        "cases": [11, 23, 37, 41],
        "died": [1, 0, 0, 1],
        "guess": [1, 1, 0, 0],
    }
)


def counts_in(text):
    return {
        row[next(iter(row))]: (int(row["count"]), int(row["total"]))
        for row in csv.DictReader(io.StringIO(text))
    }


@pytest.mark.parametrize("line", COMMANDS)
def test_every_command_takes_several_files_of_any_format(run, line):
    outof.write(TABLE, "whole.csv")
    for at, kind in enumerate(("json", "jsonl", "parquet", "xlsx")):
        outof.write(TABLE[at : at + 1], f"part.{kind}")
    expected = run(line.format("whole.csv"))
    assert expected.exit_code == 0
    assert run(line.format("part.*")).stdout == expected.stdout


def test_files_named_one_by_one(run, folder):
    (folder / "more.jsonl").write_text('{"ward": "b", "deaths": 1, "cases": 7}')
    assert counts_in(run(f"rates deaths.csv more.jsonl {COUNTS}").stdout) == {"a": (0, 50), "b": (4, 17)}


@pytest.mark.parametrize("kind", ["csv", "tsv", "parquet", "json", "jsonl", "xlsx"])
def test_a_result_in_any_format_matches_as_previous(run, kind):
    outof.write(TABLE, "day.csv")
    run(f"rates day.csv {COUNTS} -o state.{kind}")
    result = run(f"rates day.csv {COUNTS} --previous state.{kind}")
    assert counts_in(result.stdout) == {"0635": (8, 96), "'=1+1": (12, 128)}


def test_a_sheet_whose_labels_are_all_numbers_today(run, folder):
    (folder / "state.csv").write_text("ward,count,total\n0635,1,10\n635,2,20\nA1,3,30\n")
    outof.write(pa.table({"ward": [635], "deaths": [1], "cases": [5]}), "day.xlsx")
    result = run(f"rates day.xlsx {COUNTS} --previous state.csv")
    assert counts_in(result.stdout) == {"0635": (1, 10), "635": (3, 25), "A1": (3, 30)}


def test_the_sheet_option(run):
    with pd.ExcelWriter("years.xlsx") as book:
        for name, rows in (("2023", TABLE[:2]), ("2024", TABLE[2:3])):
            rows.to_pandas().to_excel(book, sheet_name=name, index=False)
    assert "Pass --sheet NAME" in run(f"rates years.xlsx {COUNTS}").stderr
    assert counts_in(run(f"rates years.xlsx {COUNTS} --sheet 2024").stdout) == {"0635": (3, 37)}


@pytest.mark.parametrize("files", ["a.csv deaths.csv", "*.csv", "."])
def test_the_output_cannot_replace_any_input(run, folder, files):
    before = (folder / "deaths.csv").read_text()
    (folder / "a.csv").write_text(before)
    assert "whose rows would be lost" in run(f"rates {files} {COUNTS} -o deaths.csv").stderr
    assert (folder / "deaths.csv").read_text() == before


@pytest.mark.parametrize("line", [*COMMANDS[:4], COMMANDS[4] + " --by ward", COMMANDS[0] + " -o -"])
def test_control_characters_never_reach_the_terminal(on_terminal, line):
    rows = pa.concat_tables([TABLE] * 30).to_pydict()
    rows["ward"] = ["a\x1b[2J\x07z", "b\x9b\u202ez"] * 60
    rows["guess"] = [1, 1, 0, 0] * 30
    outof.write(pa.table(rows), "d.json")
    drawn = on_terminal(line.format("d.json"), 160)
    assert r"b\x9b\u202ez" in drawn
    assert not re.search("\x1b\\[2J|[\x07\x9b\u202e]", drawn)


def with_the_advice(run, line):
    """The first refusal, and the result of passing the first option that it names."""
    refusal = run(line).stderr
    advice = shlex.split(re.search(r"Pass (--.*?) to leave", refusal)[1])
    return refusal, run([*shlex.split(line), *advice]).stdout


def test_readmissions_as_published(run, data):
    path, k, n = data / "cms-readmissions.csv", "Number of Readmissions", "Number of Discharges"
    refusal, result = with_the_advice(run, f"rates '{path}' --by 'Facility ID' --count '{k}' --total '{n}'")
    assert "Too Few to Report" in refusal
    source = pd.read_csv(path, dtype={"Facility ID": str}, na_values=["Too Few to Report"])
    sums = source.dropna(subset=[k, n]).groupby("Facility ID")[[k, n]].sum()
    expected = sums.reindex(source["Facility ID"].unique(), fill_value=0)
    assert counts_in(result) == {key: (count, total) for key, count, total in expected.itertuples()}


def test_cardiac_surgery_as_published(run, data):
    path, k, n = data / "ny-cardiac.csv", "Number of Deaths", "Number of Cases"
    refusal, result = with_the_advice(run, f"rates '{path}' --by Procedure --count '{k}' --total '{n}'")
    assert "NYS - All Hospitals" in refusal
    source = pd.read_csv(path).query("`Hospital Name` != 'NYS - All Hospitals'")
    years = source["Year of Hospital Discharge"]
    source = source[~years.str.contains("-") | years.str[:4].isin(["2008", "2011", "2014", "2017"])]
    expected = source.groupby("Procedure")[[k, n]].sum()
    assert counts_in(result) == {key: (count, total) for key, count, total in expected.itertuples()}
