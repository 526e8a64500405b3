"""One summary behind every view: they agree, fit nothing again, and claim only what is known."""

import html
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner

import outof
from outof.analyses.summaries import summary_of
from outof.cli import commands
from outof.inference.empirical_bayes import learning
from outof.views.charts.forest_plot import forest_plot
from outof.views.charts.marks import number
from outof.views.columns import Columns
from outof.views.formatting import PLAIN
from outof.views.page import render
from outof.views.result import Result, Schema
from outof.views.summary import Answer, Caution, Charts, Line, Listing, Summary, table_order
from outof.views.terminal import show

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")

COUNTS = {"count": "k", "total": "n"}
PARTS = {"by": "ward", "columns": ["k", "j", "n"]}
JOBS = {
    "flags": ("rates", {"by": "ward", "within": "kind", "threshold": "rest", "prior": "learn", **COUNTS}),
    "one side": ("rates", {"by": "ward", "side": "upper", "level": 0.9, "method": "wilson", **COUNTS}),
    "exposure": ("rates", {"by": "ward", "count": "k", "exposure": "n", "threshold": 0.05}),
    "uneven split": ("compare", {"arm": "kind", "better": "lower", "level": 0.9, "split": "1,9", **COUNTS}),
    "slices": ("slices", {"truth": "truth", "predicted": "guess", "by": "kind", "metric": "f1"}),
    "shares": ("shares", {**PARTS, "prior": "learn"}),
    "ratings": ("shares", {**PARTS, "scores": [1, 2, 4], "prior": "learn"}),
    "losses": ("losses", {"frequency": 0.01, "mean": "n", "by": "kind"}),
}
NO_RECORD = "This table came without the record of how it was made."


def wards():
    at = np.arange(12)
    counts = {"k": np.where(at == 3, 90, 9 + at), "j": 30 - at, "n": 200 + 100 * (at % 2) + at}
    cases = {"truth": at % 3 > 0, "guess": at % 4 > 0}
    return pd.DataFrame({"ward": [f"W{n:02}" for n in at], "kind": ["hip", "valve"] * 6} | counts | cases)


def result_of(job):
    name, options = JOBS[job]
    return getattr(outof, name)(wards(), **options)


def words_in(page, start="<main", stop="</main>"):
    part = page[page.index(start) :]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", part[: part.index(stop)])).split())


def constant(page, name):
    return json.loads(re.search(rf"^const {name} = (.*);$", page, re.MULTILINE)[1])


@pytest.fixture
def shown(capsys, monkeypatch):
    def draw(summary, width=200):
        monkeypatch.setenv("COLUMNS", str(width))
        show(summary)
        return capsys.readouterr().out

    return draw


@pytest.mark.parametrize("job", JOBS)
def test_the_page_from_python_is_the_commands(job, tmp_path):
    name, options = JOBS[job]
    wards().to_csv(tmp_path / "wards.csv", index=False)
    line = [f"--{key}={','.join(map(str, np.atleast_1d(value)))}" for key, value in options.items()]
    line += [str(tmp_path / "wards.csv"), "-o", str(tmp_path / "command.html")]
    assert CliRunner().invoke(commands, [name, *line]).exit_code == 0
    outof.write(result_of(job), tmp_path / "python.html")
    theirs, ours = ((tmp_path / f"{way}.html").read_text("utf-8") for way in ("command", "python"))
    for part in (("<h1", '<section id="aside"'), ('<section id="method"', "<h3")):
        assert words_in(ours, *part) == words_in(theirs, *part)
    assert [constant(ours, name) for name in ("DATA", "ROWS")] == [
        constant(theirs, n) for n in ("DATA", "ROWS")
    ]
    assert ("planned shares" in words_in(ours, "<h1", "</header>")) == (job == "uneven split")
    assert NO_RECORD not in ours


@pytest.mark.parametrize("job", JOBS)
def test_the_terminal_has_the_pages_headline_and_cells(job, shown):
    summary = summary_of(result_of(job))
    page, drawn = render(summary), shown(summary)
    assert drawn.splitlines()[bool(summary.subject)] == words_in(page, "<h1", "</h1>")
    columns, rows = constant(page, "DATA")["columns"], {row[0]: row[1] for row in constant(page, "ROWS")}
    listing, lines = summary.listing(), [" ".join(line.split()) for line in drawn.splitlines()]
    for row in (line.row for line in listing.lines if isinstance(line, Line)):
        pairs = zip(columns, rows[row], strict=True)
        cells = [
            cell for own, cell in pairs if own["seen"] != "chosen" and own["title"] not in listing.implied
        ]
        pattern = ".*".join(map(re.escape, cells))
        assert any(re.search(pattern, line) for line in lines), cells


@pytest.mark.parametrize("width", [40, 50, 80, 120])
@pytest.mark.parametrize("job", JOBS)
def test_every_kind_fits_the_terminal(job, width, shown):
    assert max(map(len, shown(summary_of(result_of(job)), width).splitlines())) <= width


@pytest.mark.parametrize("job", ["flags", "shares", "ratings"])
def test_nothing_is_fitted_again(job, shown):
    result = result_of(job)

    def refuse(frame, event, argument):
        assert frame.f_code is not learning.learn.__code__

    # This sees a call by whatever name the function was imported.
    sys.setprofile(refuse)
    try:
        pages = [render(summary_of(table)) for table in (result, result.copy())]
        shown(summary_of(result))
        (outof.plot.funnel if job == "flags" else outof.plot.shares)(result)
    finally:
        sys.setprofile(None)
    assert [{bool(row[3]) for row in constant(page, "ROWS")} for page in pages] == [{True}, {False}]


def test_a_one_sided_limit_is_not_called_an_interval():
    page = render(summary_of(result := result_of("one side")))
    assert "interval" not in words_in(page) + json.dumps(constant(page, "DATA"))
    assert f"90% upper limit {result['upper'][3]:.1%})" in words_in(page)
    assert "The limits are by the wilson method." in words_in(page)


def edited(result, folder):
    result.iloc[0, 0] = result.iloc[0, 0] + "!"
    return result


def read_back(result, folder):
    outof.write(result, folder / "result.csv")
    return outof.read(folder / "result.csv")


@pytest.mark.parametrize("change", [edited, read_back, lambda result, _: result.iloc[:0:-1]])
@pytest.mark.parametrize("job", JOBS)
def test_a_table_without_its_analysis_claims_nothing_that_it_cannot_know(job, change, tmp_path, shown):
    summary = summary_of(change(result_of(job), tmp_path))
    page = render(summary)
    assert NO_RECORD in words_in(page)
    assert NO_RECORD in shown(summary)
    claims = (
        r"% interval|upper limit|at most \d|the other groups|threshold|% overall|rate is better|F1|Options"
    )
    assert not re.search(f"{claims}|Flagged beyond", words_in(page) + json.dumps(constant(page, "DATA")))
    has_densities = any(row[3] for row in constant(page, "ROWS"))
    assert has_densities == (job in ("one side", "exposure"))


def test_stated_options_describe_a_copy_but_do_not_vouch_for_its_rest():
    options = JOBS["flags"][1] | {"level": 0.95}
    page = render(summary_of(result_of("flags").copy(), options))
    assert "than the other wards with the same kind" in words_in(page)
    assert "95% interval" in words_in(page)
    assert "% overall" not in words_in(page)
    assert "Flagged beyond" not in page
    assert "Flagged beyond" in render(summary_of(result_of("exposure").copy(), {"threshold": 0.05}))


def test_a_share_is_not_called_the_largest_when_a_larger_may_be_gone():
    result = result_of("shares")
    assert summary_of(result[result.category != "j"]).headline == summary_of(result).headline
    assert summary_of(result[result.category != "n"]).headline == "This table holds only some of the shares"


def test_an_analysis_keeps_its_options_and_notes_and_takes_more():
    summary = summary_of(result := result_of("flags"), {"level": 0.5, "file": "wards.csv"}, ["For 2024."])
    assert (summary.options["level"], summary.options["file"]) == (0.95, "wards.csv")
    assert summary.notes == [*(note.public() for note in outof.about(result).notes), "For 2024."]


def test_a_key_does_not_make_a_table_one_of_another_kind():
    result = outof.rates(wards().rename(columns={"ward": "category"}), by="category", **COUNTS)
    assert summary_of(result.copy()).name == "rates"


def test_both_views_draw_a_summary_of_a_new_kind(shown):
    table = pa.table(
        {"lake": ["Erie", "Como"], "fish": [3.5, 9.0], "lower": [2.0, 8.0], "upper": [5.0, 11.0]}
    )
    result = Result(
        table, Schema("fish lower upper", "fish"), {"net": "fine"}, ["It rained."], is_original=True
    )
    columns = Columns(result)
    columns.number("fish", "Fish an hour", PLAIN.show)
    estimates = result.estimates(np.arange(2), "fish", PLAIN.show, ["a day", "a week"])
    summary = Summary(
        name="angling",
        result=result,
        answer=Answer("Como has the most fish", "Go there.", ["Erie has few."]),
        columns=columns,
        order=table_order(result, "from the north"),
        listing=lambda: Listing([Line(1), "... and Erie ..."]),
        charts=Charts({}, lambda: [forest_plot("Each lake", "", estimates, number("x", "Fish"))]),
        cautions=[Caution("Mind the ice.", "It is thin.")],
        method=["They were counted."],
    )
    page, drawn = render(summary), " ".join(shown(summary).split())
    for part in ("Como has the most fish Go there.", "Mind the ice. It is thin."):
        assert part in drawn
        assert part in words_in(page)
    assert (
        "lake Fish an hour Como 9.00 ... and Erie ... 2 rows. For the whole table, add -o angling.csv"
        in drawn
    )
    for part in (
        "Erie has few.",
        "Each lake",
        "from the north",
        "It rained.",
        "They were counted.",
        "net fine",
    ):
        assert part in words_in(page)
    assert [row[1] for row in constant(page, "ROWS")] == [["Erie", "3.50"], ["Como", "9.00"]]


def test_a_terminal_loads_no_page_and_no_other_analysis():
    script = (
        "import sys, outof, pyarrow as pa\n"
        "from outof.analyses.summaries import summary_of\n"
        "from outof.views.terminal import show\n"
        "show(summary_of(outof.rates(pa.table({'k': [1], 'n': [9]}), count='k', total='n')))\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]
    assert not re.findall(r"altair|vl_convert|outof\.plot|views\.page|(?:losses|slices)\.summary", loaded)
