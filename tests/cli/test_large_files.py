"""A streamed file gives what the same file gives when it is loaded, messages included."""

import gzip
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import outof
from outof.data.engines import streamed_files
from outof.data.engines.lazy import MEMBERS, Request
from outof.data.read import decoding, parquet_reader, reading
from outof.data.sizes import TOTAL

COUNTS = "--by ward --count deaths --total cases"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(params=[-(10**9), 10**9], ids=["pooled", "fetched"])
def both(run, monkeypatch, request):
    """Runs a command line loaded and then streamed in small blocks, and requires the same of both."""
    monkeypatch.setattr(streamed_files, "SPARE_ROWS", request.param)

    def compare(line):
        loaded = run(line)
        with monkeypatch.context() as patch:
            patch.setattr(reading, "STREAMED_FROM", 0)
            patch.setattr(decoding, "PIECE", 2000)
            patch.setattr(parquet_reader, "_MOST_CELLS", 400)
            streamed = run(line)
        # Only for a report is a stream read again to name the rows that it pooled and set aside.
        unnamed = loaded.stderr if ".html" in line else re.sub(r"\nSee .*", "", loaded.stderr)
        assert streamed.stderr in (loaded.stderr, unnamed)
        assert streamed.stdout == loaded.stdout
        assert streamed.exit_code == loaded.exit_code
        return streamed

    return compare


@pytest.fixture
def patients():
    rng, size = np.random.default_rng(0), 600
    wards = np.array(["0635", "635", " a", "a", "=1+1", 'b,"c"\nd', "\xe9", None])
    cases = rng.integers(1, 50, size)
    return pa.table(
        {
            "ward": rng.choice(wards, size),
            "arm": rng.choice(["control", "new"], size),
            "died": rng.choice(np.array(["yes", "no", "NO", None]), size),
            "guess": rng.choice(["yes", "no"], size),
            "deaths": rng.binomial(cases, 0.2),
            "cases": cases,
            "years": cases / 4,
            "day": np.datetime64("2025-03-01") + rng.integers(20, size=size),
        }
    )


@pytest.mark.parametrize("kind", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize(
    "line",
    [
        "rates {} --by ward --outcome died",
        "rates {} --outcome died",
        "rates {} " + COUNTS + " --drop arm=new --threshold rest",
        "rates {} --count deaths --total cases",
        "rates {} --by ward --count deaths --exposure years",
        "compare {} --arm arm --outcome died",
        "compare {} --arm arm --count deaths --total cases",
        "monitor {} " + COUNTS + " --date day --period day",
        "slices {} --truth died --predicted guess --by ward,arm",
        "shares {} --by ward --category arm --categories new,control",
        "losses {} --frequency 0.001 --mean cases --return-periods 10",
    ],
)
def test_every_command_streams(both, patients, line, kind):
    outof.write(patients, f"p.{kind}")
    assert both(line.format(f"p.{kind}")).exit_code == 0


@pytest.mark.parametrize(
    ("last", "options", "message"),
    [
        ("b,9,5,x\n", "", 'row 2002: "deaths" is 9 but "cases" is 5'),
        ("b,9,5,y\nb,9,5,x\n", "--drop site=y", 'row 2003: "deaths" is 9'),
        ("b,<11,50,x\n" * 5, "", "row 2004: .* 2 more rows"),
        ("b,1", "", 'row 2002: "b,1" has 2 cells'),
        ('"b,1,5,x\nc,1,5,x\n', "", "(?s)row 2002: .*quote"),
        ("a,2000,14000,Total\n", "", "--drop site=Total"),
    ],
)
def test_a_fault_far_down_is_named_by_its_row(both, folder, last, options, message):
    (folder / "d.csv").write_text("ward,deaths,cases,site\n" + "a,1,7,x\n" * 2000 + last)
    result = both(f"rates d.csv {COUNTS} {options} -o out.csv")
    assert (result.exit_code, (folder / "out.csv").exists()) == (1, False)
    assert re.search(message, result.stderr)


@pytest.mark.parametrize(
    "line",
    [
        "rates --by ward --count k --total n --missing skip",
        "rates --count k --total n --missing skip",
        "rates --by ward --outcome k",
        "compare --arm ward --outcome k",
        "slices --truth k --predicted guess --by ward",
        "shares --by ward --category k",
        "shares --by ward --category k --count n",
        "shares --by ward --columns k,n --missing skip",
        "losses --frequency 0.001 --mean k --return-periods 10 --skip-invalid",
    ],
)
def test_a_report_names_the_rows_set_aside(both, folder, line):
    rows = [f"{'ab'[at % 2]},{int(at % 3 == 0)},{5 + at % 4},1,x" for at in range(600)]
    for at in (0, 1, 300, 301, 590, 595):
        rows[at] = f"{'ab'[at % 2]},,7,1,{'y' if at == 1 else 'x'}"
    rows.insert(299, "")
    (folder / "d.csv").write_text("ward,k,n,guess,site\n" + "\n".join(rows))
    assert both(f"{line} d.csv --drop site=y -o r.html").exit_code == 0
    assert "See row 2; row 303; row 304; row 593; row 598." in (folder / "r.html").read_text("utf-8")


def test_rows_set_aside_in_several_files_are_named_with_their_files(both, folder):
    (folder / "more").mkdir()
    (folder / "more" / "a.csv").write_text("ward,deaths,cases\na,1,5\na,9,5\n")
    (folder / "more" / "b.csv").write_text("ward,deaths,cases\nb,7,6\nb,1,5\n")
    both(f"rates more {COUNTS} --skip-invalid -o r.html")
    assert "See a.csv, row 3; b.csv, row 2." in (folder / "r.html").read_text("utf-8")


def test_an_impossible_row_in_parquet(both):
    outof.write(pa.table({"ward": ["a"] * 900, "deaths": [1] * 899 + [9], "cases": [5] * 900}), "d.parquet")
    assert 'row 900: "deaths" is 9' in both(f"rates d.parquet {COUNTS}").stderr


def test_a_fault_after_many_batches_of_distinct_rows(both, folder):
    rows = "".join(f"w{at},1,7\n" for at in range(300_000))
    (folder / "d.csv").write_text(f"ward,deaths,cases\n{rows}b,1")
    assert 'row 300002: "b,1" has 2 cells' in both(f"rates d.csv {COUNTS}").stderr


def test_an_ordered_key_keeps_its_order(both):
    ward = pa.DictionaryArray.from_arrays([2, 0, 1], ["low", "middle", "high"], ordered=True)
    outof.write(pa.table({"ward": ward, "deaths": [1, 2, 3], "cases": [9, 9, 9]}), "d.parquet")
    lines = both(f"rates d.parquet {COUNTS}").stdout.splitlines()
    assert [line.partition(",")[0] for line in lines[1:]] == ["low", "middle", "high"]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+05:30"])
def test_times_fall_on_their_own_days(both, zone):
    # 23:00 on 1 January 1970 in Greenwich.
    outof.write(pa.table({"at": pa.array([82_800], pa.timestamp("s", zone)), "died": [1]}), "d.parquet")
    assert "\n1970-01-02,1,1," in both("rates d.parquet --date at --period day --outcome died").stdout


@pytest.mark.parametrize("kind", [pa.duration("s"), pa.decimal256(50, 0), pa.float16()], ids=str)
def test_types_that_duckdb_lacks(both, kind):
    outof.write(pa.table({"key": pa.array([1, 2, 1]).cast(kind), "died": [1, 0, 0]}), "d.parquet")
    assert both("rates d.parquet --by key --outcome died").stdout.count("\n") == 3


def test_names_that_cannot_be_streamed_are_loaded(run, folder, monkeypatch):
    monkeypatch.setattr(reading, "STREAMED_FROM", 0)
    (folder / "d.csv").write_text("plan,Plan,died\npro,x,1\n")
    result = run("rates d.csv --by plan --outcome died")
    assert "\npro,1,1," in result.stdout
    assert "is loaded whole" in result.stderr


@pytest.mark.parametrize(
    "line",
    [
        "rates --by u.plan --count k.x --total n.x --keep u.plan=a",
        "rates --by u.plan --outcome k.x --date d.t --period month",
        "shares --by u.plan --columns k.x,n.x",
        "slices --truth k.x --predicted n.x --by u.plan",
    ],
)
def test_names_may_have_dots(both, folder, line):
    (folder / "d.csv").write_text("u.plan,k.x,n.x,d.t\n" + "a,1,1,2024-01-13\nb,0,1,2024-02-13\n" * 4)
    assert both(f"{line} d.csv").exit_code == 0


def test_unused_columns_may_have_dots(both, folder):
    (folder / "d.csv").write_text("ward,deaths,cases,a.b\n" + "a,1,7,x\n" * 4)
    assert "\na,4,28," in both(f"rates d.csv {COUNTS}").stdout


@pytest.mark.parametrize(("groups", "days"), [(200_000, 1), (50_000, 4), (2, 100_000)])
def test_rows_are_held_only_where_each_is_a_group(folder, groups, days):
    wards = np.tile(np.arange(groups), days)
    outof.write(pa.table({"ward": wards, "cases": np.full(len(wards), 7)}), "d.parquet")
    table = reading.read_source("d.parquet", [], stream=True).frame
    rows = table.pool(Request("sums", ["ward"], [("cases", TOTAL)]))
    assert (len(rows), rows[MEMBERS].sum(), rows["cases"].sum()) == (groups, 200_000, 1_400_000)
    # DuckDB's sums are doubles.
    assert rows.schema["cases"].is_integer() == (days == 1)


def test_a_header_alone(both, folder):
    (folder / "d.csv").write_text("ward,deaths,cases\n")
    assert "has a header but no rows" in both(f"rates d.csv {COUNTS}").stderr


def test_a_stream_for_programs(folder, monkeypatch):
    monkeypatch.setattr(decoding, "SAMPLE", 64)
    monkeypatch.setattr(decoding, "PIECE", 2000)
    content = b"ward,died\n" + b"a,1\na,0\nb,0\n" * 9000
    (folder / "d.csv.gz").write_bytes(gzip.compress(content))
    result = outof.rates(outof.read("d.csv.gz", stream=True), by="ward", outcome="died")
    assert result.select("ward, count, total").fetchall() == [("a", 9000, 18000), ("b", 0, 9000)]
    (folder / "d.csv").write_bytes(content + b"c")
    with pytest.raises(outof.InputError, match="row 27002"):
        outof.rates(outof.read("d.csv", stream=True), by="ward", outcome="died")


def run_streamed(line, before):
    script = (
        "import os, signal\nfrom outof.data.read import decoding, reading, text_reader\n"
        f"reading.STREAMED_FROM, decoding.PIECE = 0, 2000\n{before}\nfrom outof.cli import main\nmain()"
    )
    return subprocess.run([sys.executable, "-c", script, *line.split()], capture_output=True, text=True)


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_middle_of_a_stream(folder, number):
    (folder / "deaths.csv").write_text("ward,deaths,cases\n" + "a,1,7\n" * 200_000)
    result = run_streamed(
        f"rates deaths.csv {COUNTS} -o out.csv",
        "signal.signal(signal.SIGINT, signal.default_int_handler)\nbatch = text_reader._Parser.batch\n"
        "def signalling(self, block, chosen):\n"
        "    if block.lines_above <= 5000 < block.lines_above + block.lines:\n"
        f"        os.kill(os.getpid(), {int(number)})\n"
        "    return batch(self, block, chosen)\n"
        "text_reader._Parser.batch = signalling",
    )
    assert result.returncode == 128 + number
    assert result.stderr == ("Interrupted.\n" if number == signal.SIGINT else "")
    assert list(folder.iterdir()) == [folder / "deaths.csv"]


@posix
@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_disk_that_takes_no_more(folder, name):
    (folder / "deaths.csv").write_text("deaths,cases\n" + "".join(f"1,{n + 1}\n" for n in range(500)))
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))"
    before = f"import sys; sys.dont_write_bytecode = True\n{limit}"
    result = run_streamed(f"rates deaths.csv --count deaths --total cases -o {name}", before)
    assert (result.returncode, result.stderr) == (1, f"Error: Cannot write {name}. File too large.\n")
    assert list(folder.iterdir()) == [folder / "deaths.csv"]
