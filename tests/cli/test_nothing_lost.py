"""No option, input or update is dropped, and no page or error shows what it should not."""

import csv
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest

from outof.data.engines.sqlite import read_only_address
from outof.data.write.locking import locked

R = "--by ward --count deaths --total cases"
OUTOF = [sys.executable, "-m", "outof"]
on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows does this")


@pytest.mark.parametrize(
    "line",
    [
        f"rates deaths.csv {R} --count cases",
        f"rates deaths.csv {R} -o a.csv --output=b.csv",
        f"rates deaths.csv {R} --trend --no-trend",
        "posterior 3/10 --level 0.9 --level 0.8",
    ],
)
def test_an_option_of_one_value_is_not_given_twice(run, line):
    result = run(line)
    assert (result.exit_code, "more than once" in result.stderr) == (2, True)


def test_every_layer_is_priced_and_named(run):
    Path("events.csv").write_text("rate,loss\n0.1,120\n0.01,1000\n")
    line = "losses events.csv --frequency rate --mean loss --layer 50xs100 --layer unlimitedxs150"
    row = next(csv.DictReader(run(line).stdout.splitlines()))
    assert float(row["layer_loss_50xs100"]) == pytest.approx(0.1 * 20 + 0.01 * 50)
    assert float(row["layer_loss_unlimitedxs150"]) == pytest.approx(0.01 * 850)
    run(line + " -o a.html")
    assert "the layer 50 xs 100 pays 2.5" in Path("a.html").read_text(encoding="utf-8")


def test_standard_input_is_not_overwritten():
    before = Path("deaths.csv").read_bytes()
    with Path("deaths.csv").open() as rows:
        ran = subprocess.run(
            [*OUTOF, "rates", *R.split(), "-o", "deaths.csv"], stdin=rows, capture_output=True
        )
    assert (b"one of the input files" in ran.stderr, Path("deaths.csv").read_bytes()) == (True, before)


def test_updates_take_turns(run):
    run(f"rates deaths.csv {R} -o c.csv")
    line = [*OUTOF, *f"rates deaths.csv {R} --previous c.csv -o c.csv".split()]
    with locked(Path("c.csv"), pytest.fail):
        runs = [subprocess.Popen(line, stderr=subprocess.PIPE) for _ in range(2)]
        assert all(b"Waiting for another run" in each.stderr.readline() for each in runs)
    assert [each.communicate()[1] for each in runs] == [b"", b""]
    assert [row["total"] for row in csv.DictReader(Path("c.csv").read_text().splitlines())] == ["150", "30"]
    assert sorted(path.name for path in Path().iterdir()) == ["c.csv", "deaths.csv"]


@pytest.mark.parametrize(
    "line",
    [
        "rates --count deaths --total cases",
        "rates --count deaths --total cases --within site --threshold rest",
        "shares --columns deaths,cases",
        "shares --columns deaths,cases --scores 1,2",
    ],
)
def test_a_page_holds_no_title_and_no_other_column(run, line):
    rows = "patient,site,deaths,cases\nSECRET one,x,3,10\nSECRET two,x,0,50\n\nSource: SECRET\n"
    Path("a.csv").write_text("Exported for SECRET\n" + rows)
    assert "SECRET one" in run(f"{line} a.csv").stdout
    assert "Exported for SECRET" in run(f"{line} a.csv -o a.html").stderr
    page = Path("a.html").read_text(encoding="utf-8")
    assert ("SECRET" in page, "Row 2" in page) == (False, True)


@pytest.mark.parametrize(
    "given",
    [
        '"host=db user=me password=SECRET"',
        "password=SECRET host=db",
        'deaths.csv --previous "Server=db;Pwd=SECRET"',
    ],
)
def test_a_connection_string_is_not_repeated(run, given):
    said = run(f"rates {given} {R}").stderr
    assert ("SECRET" in said, "postgresql://" in said) == (False, True)


def test_an_unknown_parameter_is_named_unless_it_may_be_a_password(run):
    pytest.importorskip("psycopg")
    assert 'the parameter "schema"' in run(f"rates postgresql://me:SECRET@localhost/db?schema=a {R}").stderr
    assert "SECRET" not in run(f"rates postgresql://me:a?SECRET=b@localhost/db {R}").stderr


def test_sqlite_on_a_network_share():
    assert (
        read_only_address(PureWindowsPath(r"\\host\share\a b.db")) == "file:////host/share/a%20b.db?mode=ro"
    )
    assert read_only_address(PureWindowsPath(r"C:\a.db")) == "file:///C:/a.db?mode=ro"


def test_arguments_are_taken_as_they_are():
    Path("a.csv").write_text("ward,deaths,cases\n$$,1,10\n$,2,20\n")
    printed = subprocess.check_output([*OUTOF, "rates", "a.csv", *R.split(), "--keep", "ward=$$"], text=True)
    assert printed.splitlines()[1].startswith("$$,1,10")


@on_windows
def test_an_output_that_is_open_elsewhere_is_found_before_the_work(run):
    import _winapi

    Path("out.csv").touch()
    # As Excel does: others may read it, but not write.
    handle = _winapi.CreateFile("out.csv", _winapi.GENERIC_READ, 1, 0, _winapi.OPEN_EXISTING, 0, 0)
    said = run(f"rates absent.csv {R} -o out.csv").stderr
    _winapi.CloseHandle(handle)
    assert "open in a program such as Excel" in said


@on_windows
def test_a_closed_pipe_ends_the_run_quietly():
    Path("a.csv").write_text("ward,deaths,cases\n" + "".join(f"w{at},1,9\n" for at in range(2000)))
    line = [*OUTOF, "rates", "a.csv", *R.split()]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
