import io
import sys
import time

import pytest
from rich.cells import cell_len

from outof.cli import commands
from outof.cli.running import Status
from outof.views.formatting import Scale

RATES = "rates deaths.csv --by ward --count deaths --total cases"


def test_a_table_shows_percentages_and_bars(on_terminal):
    subject, headline, *_, header, first, second = on_terminal(RATES).splitlines()
    assert subject == "Counted: deaths out of cases, by ward."
    assert headline == "Rates run from 1.9% to 33.3% in 2 wards"
    assert header.split()[:7] == ["ward", "deaths", "cases", "rate", "rate", "95%", "interval"]
    assert first.split()[:8] == ["a", "0", "50", "0.0%", "1.9%", "0.0%", "to", "7.0%"]
    assert second.split()[:8] == ["b", "3", "10", "30.0%", "33.3%", "10.9%", "to", "61.0%"]
    assert first.index("●") < second.index("●")


@pytest.mark.parametrize("by", ["--by ward", ""])
def test_a_long_wide_table_fits_and_says_what_it_leaves_out(on_terminal, folder, by):
    rows = "".join(
        f"{'東京 hospital ' * 9}{at:03},{'x' * 30},{'y' * 30},{at},12345678\n" for at in range(100)
    )
    (folder / "deaths.csv").write_text("ward,region,district,deaths,cases\n" + rows, encoding="utf-8")
    drawn = on_terminal(f"rates deaths.csv {by} --count deaths --total cases")
    assert max(map(cell_len, drawn.splitlines())) <= 80
    assert "80 more rows" in drawn
    assert drawn.count("12,345,678") == 20


@pytest.mark.parametrize("output", ["", "-o -"])
def test_labels_cannot_drive_the_terminal(on_terminal, folder, output):
    rows = "\x1b]0;title\x07a,1,5\n[red]b[/] :smile:,1,5\nc\x9b2J\u202e,1,5\n"
    (folder / "deaths.csv").write_text("ward,deaths,cases\n" + rows, encoding="utf-8")
    drawn = on_terminal(f"{RATES} {output}", width=120)
    assert all(line.isprintable() for line in drawn.split("\n"))
    assert r"\x1b]0;title\x07a" in drawn
    assert "[red]b[/] :smile:" in drawn


def test_limits_outside_the_range_are_shown_as_they_are(on_terminal, folder):
    (folder / "deaths.csv").write_text("ward,deaths,cases\na,1,100\nb,0,5\nc,9,10\n")
    *_, first, second, third, _, caption = on_terminal(f"{RATES} --method wald").splitlines()
    assert ("-1.0% to" in first, "108.6%" in third, "wald" in caption) == (True, True, True)
    assert first.index("●") < second.index("●") < third.index("●")


def test_one_very_wide_interval_does_not_squeeze_the_others(on_terminal, folder):
    (folder / "deaths.csv").write_text("ward,deaths,cases\na,20,1000\nb,60,1000\nc,40,1000\nd,0,8\n")
    low, high, _, tiny = (line for line in on_terminal(RATES, width=110).splitlines() if "●" in line)
    assert high.index("●") - low.index("●") >= 6
    assert (tiny[-1], "→" in low + high) == ("→", False)


def test_events_are_shown_per_a_power_of_ten(on_terminal, folder):
    (folder / "falls.csv").write_text("ward,falls,days\na,7,1250\n")
    drawn = on_terminal("rates falls.csv --by ward --count falls --exposure days --side lower")
    row = drawn.splitlines()[-1]
    assert row.split()[:5] == ["a", "7", "1,250", "5.6", "6.4"]
    assert row[-1] == "→"
    assert "Counted: falls per 1,000 days." in drawn


@pytest.mark.parametrize(
    ("rate", "text"), [(0, "0.0%"), (1e-9, "<0.1%"), (0.256, "25.6%"), (1 - 1e-9, ">99.9%"), (1, "100.0%")]
)
def test_only_certainty_looks_certain(rate, text):
    assert Scale(1).show(rate) == text


class Screen(io.StringIO):
    def isatty(self):
        return True


def test_long_work_shows_a_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Screen())
    status = Status()
    status.begin("Writing [b]")
    status.advance(0.5)
    for _ in range(200):
        if "50%" not in screen.getvalue():
            time.sleep(0.05)
    status.close()
    assert "Writing [b]" in screen.getvalue()
    assert "50%" in screen.getvalue()


@pytest.mark.parametrize("output", ["", "-o out.csv"])
def test_the_answer_comes_before_the_notes(monkeypatch, output):
    monkeypatch.setattr(sys, "stdout", screen := Screen())
    monkeypatch.setattr(sys, "stderr", screen)
    commands.main(f"{RATES} --threshold 0.1 {output}".split(), standalone_mode=False)
    drawn = screen.getvalue()
    assert drawn.index("Counted: deaths") < drawn.index("95% interval") < drawn.index("Note: Flagged")
    assert drawn.endswith("Wrote 2 rows to out.csv.\n") == bool(output)


@pytest.mark.parametrize("by", ["", "--by ward"])
def test_whoever_writes_a_report_is_told_if_its_rows_lose_their_names(run, by):
    said = run(f"rates deaths.csv {by} --count deaths --total cases -o page.html").stderr
    assert ("its rows are numbered. To name them, pass --by." in said) == (not by)
