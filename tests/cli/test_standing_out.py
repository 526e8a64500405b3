import csv
import io
import shlex
import subprocess
import sys
from itertools import pairwise

import pytest
from rich.cells import cell_len

RATES = "rates deaths.csv --by ward --count deaths --total cases"


def test_a_threshold_may_be_a_percentage(run):
    result = run(f"{RATES} --threshold 8%")
    assert result.stdout == run(f"{RATES} --threshold 0.08").stdout
    assert [row["flag"] for row in csv.DictReader(io.StringIO(result.stdout))] == ["", ""]
    assert "Flagged 0 of 2 groups" in result.stderr


def test_the_advice_on_totals_can_be_pasted(run, folder):
    (folder / "deaths.csv").write_text("ward,deaths,cases\na,3,10\nb,4,50\nAll wards,7,60\n")
    refused = run(f"{RATES} --threshold rest")
    advice = refused.stderr.partition("Pass ")[2].partition(" to leave")[0]
    assert (refused.exit_code, shlex.split(advice)) == (1, ["--drop", "ward=All wards"])
    assert len(run(f"{RATES} --threshold rest {advice}").stdout.splitlines()) == 3


def test_a_result_with_case_mix_is_updated_from_its_file(run, folder):
    (folder / "deaths.csv").write_text("ward,deaths,cases,e\na,1,10,1.125\nb,4,50,3.5\n")
    run(f"{RATES} --expected e -o so-far.csv")
    rows = csv.DictReader(io.StringIO(run(f"{RATES} --expected e --previous so-far.csv").stdout))
    assert [row["expected"] for row in rows] == ["2.25", "7"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{RATES} --threshold most", "or rest"),
        (f"{RATES} --drop ward", "--drop hospital=Total"),
        (f"{RATES} --no-outliers", "--prior learn"),
        ("posterior 3/10 --prior learn", "many groups"),
    ],
)
def test_slips_are_explained(run, line, message):
    result = run(line)
    assert result.exit_code
    assert message in result.stderr


@pytest.mark.parametrize("width", [80, 120])
def test_flagged_rows_come_first_and_the_table_fits(table_on_terminal, folder, width):
    rows = "".join(f"General ward {at},{90 if at == 33 else 8 + at % 5},{200 + at},10\n" for at in range(60))
    (folder / "deaths.csv").write_text("ward,deaths,cases,e\n" + rows)
    lines = table_on_terminal(f"{RATES} --expected e --rank", width)
    assert max(map(cell_len, lines)) <= width
    titles, first = next(pair for pair in pairwise(lines) if pair[0].startswith("ward"))
    assert {"ratio", "Rank", "Flag"} <= set(titles.split())
    assert first.startswith("General ward 33")
    assert "above" in first


def test_the_demo_flags_without_the_compiler(folder, monkeypatch):
    script = (
        "import sys; from outof.cli import commands; from outof.kernels.compiler import policy\n"
        "policy.price_of = lambda function: 0\n"
        "commands(['demo'], standalone_mode=False); assert 'numba' not in sys.modules"
    )
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder))
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "Learned a prior" in ran.stderr
    assert " above " in ran.stdout
