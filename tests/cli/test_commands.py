import csv
import io
from importlib.metadata import version

import pytest
from scipy import stats

import outof

COUNTS = "--by ward --count deaths --total cases"


def rows_of(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_piped_output_is_csv_with_every_digit(run):
    result = run(f"rates deaths.csv {COUNTS} --level 90% --prior 20,20")
    first, second = rows_of(result)
    assert (first["ward"], second["count"], second["alpha"], result.stderr) == ("a", "3", "23", "")
    assert float(second["upper"]) == pytest.approx(stats.beta(23, 27).ppf(0.95), rel=1e-14)


@pytest.mark.parametrize("file", ["-", ""])
@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet"])
def test_standard_input(run, folder, file, extension):
    outof.write(outof.read("deaths.csv"), f"copy.{extension}")
    piped = run(f"rates {file} {COUNTS}", (folder / f"copy.{extension}").read_bytes())
    assert rows_of(piped) == rows_of(run(f"rates deaths.csv {COUNTS}"))


@pytest.mark.parametrize("by", ["""--by 'a, "b,c"'""", """--by a --by '"b,c"'"""])
def test_several_keys(run, by):
    [row] = rows_of(run(f"rates {by} --outcome status --event died", 'a,"b,c",status\n1,2,died\n1,2,lived\n'))
    assert list(row.values())[:4] == ["1", "2", "1", "2"]


def test_notes_go_to_stderr(run):
    result = run(f"rates {COUNTS}", "ward,deaths,cases\na,1,5\na,NA,NA\n")
    assert rows_of(result)[0]["missing"] == "1"
    assert result.stderr.startswith('Note: Standard input: 1 row with no "cases"')


@pytest.mark.parametrize("state", ["state.csv", "state.tsv", "state.parquet"])
def test_a_result_is_updated_in_place(run, folder, state):
    header, days = "ward,deaths,cases\n", ["=1+1,1,5\n007,0,9\n", "", "=1+1,2,5\n,1,NA\n", ",1,2\n"]
    for at, day in enumerate(days):
        assert (
            run(f"rates {COUNTS} -o {state}" + f" --previous {state}" * bool(at), header + day).exit_code == 0
        )
    run(f"rates {COUNTS} -o whole.{state}", header + "".join(days))
    assert outof.read(state).equals(outof.read(f"whole.{state}"))

    before = (folder / state).read_bytes()
    assert run(f"rates {COUNTS} -o {state} --previous {state}", header + "a,9,1\n").exit_code == 1
    assert (folder / state).read_bytes() == before


@pytest.mark.parametrize(
    ("rows", "options", "parts"),
    [
        (
            '"two\nlines",1,5\n\n,,\nb,14,9\n',
            "",
            ['bad.csv, row 7: "deaths" is 14 but "cases" is 9', "--skip-invalid"],
        ),
        ("a,-1,5\n", "", ["row 3", "negative"]),
        ("a,<11,50\n", "", ['"<11"', "--missing skip", "--missing zero"]),
        ("a,1,2.000\n", "", ["--decimal ,"]),
        ("", "", ["no rows"]),
        ("a,1,5\n", "--by wrad", ['Did you mean "ward"']),
        ("a,1,5\n", "--level 95", ["give 0.95"]),
        ("a,1,5\n", "--level high", ["such as 0.05"]),
        ("a,1,5\n", "--prior 20", ["20,20"]),
        ("a,1,5\n", "--prior 0,-1", ["positive"]),
        ("a,1,5\n", "--outcome deaths", ["--count and --total"]),
        ("a,1,5\n", "--previous absent.csv", ["Cannot read absent.csv"]),
        ("a,1,5\n", "-o bad.csv", ["one of the input files"]),
        ("a,1,5\n", "-o rates.doc", [".parquet"]),
    ],
)
def test_bad_input_gets_a_message_and_no_output(run, folder, rows, options, parts):
    (folder / "bad.csv").write_text("# remark\nward,deaths,cases\n" + rows)
    result = run(f"rates bad.csv {COUNTS} {options}")
    assert result.exit_code in (1, 2)
    assert result.stdout == ""
    assert [part for part in parts if part not in result.stderr] == []


@pytest.mark.parametrize(("forecast", "ahead"), [("200", 200), ("plan", 70), ("2025", 90), ("+2025", 2025)])
def test_a_forecast_is_a_number_or_a_column(run, forecast, ahead):
    result = run(f"rates {COUNTS} --forecast {forecast}", "ward,deaths,cases,plan,2025\na,3,10,70,90\n")
    [row] = rows_of(result)
    assert (int(row["next_lower"]), int(row["next_upper"])) == stats.betabinom(ahead, 4, 8).interval(0.95)
    assert ("Note" in result.stderr) == (forecast == "2025")


def test_exposure_is_updated_in_place_and_never_by_totals(run):
    line, day = (
        "rates --by ward --count falls --exposure years -o state.csv",
        "ward,falls,years\na,3,0.5625\n",
    )
    for previous in ("", "--previous state.csv", "--previous state.csv"):
        assert run(f"{line} {previous}", day).exit_code == 0
    assert outof.read("state.csv")["exposure"].to_pylist() == ["1.6875"]
    assert "cannot be added" in run(f"rates deaths.csv {COUNTS} --previous state.csv").stderr


def test_the_demo_is_seeded_and_the_command_it_suggests_works(run, folder):
    result = run("demo -o -")
    assert len(rows_of(result)) >= 2000
    assert result.stdout == run("demo -o -").stdout
    assert "Synthetic" in result.stderr
    (folder / "FILE.csv").write_text("hospital,surgery,deaths,cases\na,hip,1,5\n")
    suggested = next(line for line in result.stderr.splitlines() if "FILE.csv" in line)
    assert len(rows_of(run(suggested.strip().removeprefix("outof")))) == 1


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        ("siteID,Ward name,all stays,n deaths\n7,a b,10,3\n9,c,50,0\n", ["a b", "3", "10"]),
        ("age,ward,died\n70,a,yes\n81,a,no\n64,b,no\n", ["a", "1", "2"]),
    ],
)
def test_without_options_the_columns_are_listed_with_a_command_that_works(run, folder, rows, first):
    (folder / "my file.csv").write_text(rows)
    result = run("rates 'my file.csv'")
    assert (result.exit_code, result.stdout) == (1, "")
    assert all(f"  {name} " in result.stderr for name in rows.split("\n")[0].split(","))
    proposed = run(result.stderr.splitlines()[-1].strip().removeprefix("outof"))
    assert list(rows_of(proposed)[0].values())[:3] == first


def test_version(run):
    assert run("--version").stdout == f"outof {version('outof')}\n"
