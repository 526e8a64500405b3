"""`outof losses`, piped and on a terminal."""

import io

import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

EVENTS = """region,rate,mean,sd,value
north,0.1,2,3,50
north,0.05,5,6,100
south,0.02,15,15,200
south,0.01,40,30,300
south,0.002,120,70,500
"""
LINE = "losses events.csv --frequency rate --mean mean --std sd --value value"


@pytest.fixture(autouse=True)
def events(folder):
    (folder / "events.csv").write_text(EVENTS)
    return folder / "events.csv"


def printed(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize(
    "text", [EVENTS, EVENTS.replace(",", ";").replace(".", ",")], ids=["plain", "European"]
)
def test_piped_it_prints_the_figures_in_full(run, events, text):
    events.write_text(text)
    table = printed(run(f"{LINE} --return-periods 100,250 --layer 50xs50"))
    assert table.oep.tolist() == approx([31.157572, 60.920443], abs=5e-7)
    assert table.layer_loss[0] == approx(0.15134303, abs=5e-9)


def test_one_frequency_for_all_from_standard_input(run):
    table = printed(run("losses - --frequency 1/1000 --mean mean --by region --return-periods 1000", EVENTS))
    assert table.annual_mean.tolist() == approx([0.007, 0.175])


def test_several_files_into_one(run, folder):
    (folder / "more.csv").write_text("region,rate,mean,sd,value\neast,0.5,2,0,2\n")
    assert run(f"{LINE} more.csv -o curves.parquet").exit_code == 0
    assert pd.read_parquet("curves.parquet").annual_mean[0] == approx(2.39)


def test_a_bad_row_is_named_by_its_line(run, events):
    events.write_text(EVENTS.replace("5,6,100", "5,60,100"))
    refused = run(f"{LINE} -o curves.csv")
    assert refused.exit_code != 0
    assert 'events.csv, row 3: "sd" is 60' in refused.stderr
    assert "--cap" in refused.stderr
    assert not events.with_name("curves.csv").exists()
    capped = run(f"{LINE} --cap")
    assert printed(capped).annual_mean[0] == approx(1.39)
    assert "lowered to the largest possible in 1 row" in capped.stderr


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--return-periods soon", "Give years"),
        ("--return-periods 0.5", "--return-periods holds 0.5"),
        ("--return-periods 250,1,000", "--return-periods holds 0"),
        ("--layer 50", "--layer 50xs100"),
        ("--frequency 0", "one positive number"),
        ("--keep region=west", "west"),
        ("-o events.csv", "input file"),
    ],
)
def test_slips(run, more, message):
    line = LINE.replace("--frequency rate", "") if "--frequency" in more else LINE
    refused = run(f"{line} {more}")
    assert refused.exit_code != 0
    assert message in refused.stderr


def test_on_a_terminal(on_terminal):
    answer, table, captions = on_terminal(f"{LINE} --return-periods 100,250 --layer 50xs50").split("\n\n")
    assert "(AAL) is 1.39, of which the layer 50 xs 50 pays 0.1513." in " ".join(answer.split())
    assert [line.split()[:6] for line in table.splitlines()[-2:]] == [
        ["100", "1%", "31.92", "31.16", "69.94", "68.86"],
        ["250", "0.4%", "61.99", "60.92", "108.9", "107.5"],
    ]
    assert "value at risk" in captions


def test_many_portfolios_on_a_narrow_terminal(on_terminal, events):
    events.write_text("book,rate,mean\n" + "".join(f"[red]{n:02},0.5,1234567890\n" for n in range(30)))
    drawn = on_terminal("losses events.csv --frequency rate --mean mean --by book", width=45)
    assert "“[red]02” and 27 more tie for the highest average annual loss" in " ".join(drawn.split())
    assert "260 more rows" in drawn
    assert max(map(len, drawn.splitlines())) <= 45
