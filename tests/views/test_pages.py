"""What a report says, read without a browser."""

import html
import json
import re
import sys

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import outof
from outof.analyses.summaries import summary_of
from outof.cli import commands
from outof.data.read.addresses import public_address
from outof.views import page as pages
from outof.views.terminal import show

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")

COUNTS = {"count": "k", "total": "n"}


def render(table, options=None, notes=()):
    return pages.render(summary_of(table, options, notes))


def words_of(page):
    return html.unescape(re.sub("<[^>]+>", " ", page[page.index("<main") : page.index("</main>")]))


def said(table, **options):
    return words_of(render(table, options=options))


def rows_of(page):
    return json.loads(re.search(r"^const ROWS = (.*);$", page, re.MULTILINE)[1])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *line: CliRunner().invoke(commands, list(map(str, line)), catch_exceptions=False)


def test_a_command_passes_its_options_notes_and_rows_set_aside_but_no_folder(run, tmp_path):
    folder = tmp_path / "private matters"
    folder.mkdir()
    (folder / "deaths.csv").write_text("ward,k,n\na,3,10\nb,12,9\nb,1,50\nc,<5,40\nold,1,2\n")
    line = ["--by", "ward", "--count", "k", "--total", "n", "--missing", "skip", "--skip-invalid"]
    run("rates", folder / "deaths.csv", *line, "-o", folder / "before.csv")
    more = ["--drop", "ward=old", "--previous", "private matters/before.csv", "--level", "0.9"]
    ran = run("rates", folder / "deaths.csv", *line, *more, "-o", folder / "r.html")
    assert "private matters" in ran.stderr
    page = (folder / "r.html").read_text("utf-8")
    assert "private matters" not in page
    assert tmp_path.name not in page
    for part in (
        *("A report on deaths.csv", "deaths.csv: 1 row with impossible counts", "4 rows of the input"),
        *("b: 2 rows", "c: 2 rows", "Left out on request: ward=old", "before.csv", "90% interval"),
    ):
        assert part in words_of(page)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (
            "postgresql://ann:p/a?ss@db.example/ward?host=/run/x&password=y",
            "postgresql://ann:***@db.example/ward",
        ),
        ("sqlite:////home/ann/ward.db", "ward.db"),
        ("../up/ward.db", "ward.db"),
    ],
)
def test_an_input_is_named_without_its_folder_or_password(path, name):
    assert public_address(path) == name


@pytest.mark.parametrize("path", ["secret", "secret/", "./secret/*/*.csv", "{}/secret", "~/secret/secret2"])
def test_the_files_of_a_folder_or_pattern_are_named_without_it(run, tmp_path, monkeypatch, path):
    monkeypatch.setenv("HOME", str(tmp_path))
    (folder := tmp_path / "secret" / "secret2").mkdir(parents=True)
    for name in ("a.csv", "b.csv", "memo.doc"):
        (folder / name).write_text(f"g,k,n\nx,1,\n{name[0]},2,9\n")
    run("rates", path.format(tmp_path), "--by", "g", "--count", "k", "--total", "n", "-o", "r.html")
    words = words_of((tmp_path / "r.html").read_text("utf-8"))
    assert 'a.csv, b.csv: 2 rows with no "n"' in words
    assert "secret" not in words
    assert tmp_path.name not in words


def test_a_database_and_a_query_lose_their_folders(run, tmp_path):
    (tmp_path / "rows.csv").write_text("k,n\n1,9\n")
    duckdb.connect(tmp_path / "ward.duckdb").close()
    query = f"SELECT k, n / 1 AS n FROM '{tmp_path}/rows.csv'"
    run(
        "rates",
        f"duckdb:///{tmp_path}/ward.duckdb",
        "--query",
        query,
        "--count",
        "k",
        "--total",
        "n",
        "-o",
        "r.html",
    )
    words = words_of((tmp_path / "r.html").read_text("utf-8"))
    assert "A report on ward.duckdb" in words
    assert "SELECT k, n / 1 AS n FROM 'rows.csv'" in words


def test_the_demo_ends_with_the_path_of_its_report(run, tmp_path):
    ran = run("demo")
    path = tmp_path / "outof-demo.html"
    assert ran.stderr.splitlines()[-1].strip() == str(path)
    unusual = len(re.findall(",(above|below)$", run("demo", "-o", "-").stdout, re.MULTILINE))
    words = words_of(path.read_text("utf-8"))
    assert f"{unusual} of 3,000 combinations of hospital and surgery are unusual" in words
    assert ran.stdout.splitlines()[0] in words
    assert len(ran.stdout.splitlines()) < 60
    assert words.count("500 groups,") == 6


def test_without_the_extra_the_install_command_is_given(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    for line, code in (("demo", 0), ("demo -o r.html", 1), ("explore", 1)):
        ran = run(*line.split())
        assert (ran.exit_code, ran.stderr.rstrip().endswith('pip install ".[plot]"')) == (code, True)
    assert not list(tmp_path.iterdir())


def test_a_huge_table_keeps_its_flags_and_bins_the_rest():
    rng, size = np.random.default_rng(0), 100_000
    total = rng.integers(20, 400, size)
    count = rng.binomial(total, np.where(np.arange(size) % 500, 0.05, 0.4))
    names = np.char.add("A rather long name for a group, with a < in it, № ", np.arange(size).astype(str))
    result = outof.rates(pa.table({"g": names, "k": count, "n": total}), by="g", threshold=0.05, **COUNTS)
    page, flagged = render(result), np.flatnonzero(result["flag"].is_valid())
    assert len(page.encode()) < 5_000_000
    assert sorted(row[0] for row in rows_of(page)[: len(flagged)]) == flagged.tolist()
    assert f"holds {len(rows_of(page)):,} of them" in words_of(page)
    assert "It has every flagged row" in words_of(page)
    assert f"{size - len(flagged):,} others are counted in cells" in words_of(page)
    assert sum(map(int, re.findall(r'"groups":(\d+)', page))) == size - len(flagged)


def test_findings_on_the_public_data(data):
    def read(name):
        return outof.read(data / name)

    heart = outof.rates(
        read("child-heart-surgery.csv"), by="Hospital", count="Deaths", total="Operations", threshold="rest"
    )
    assert "Bristol is unusually high: 41 out of 143 (28.7%), against 12.0% overall" in said(heart)
    game = outof.compare(read("cookie-cats.csv.gz"), arm="version", outcome="retention_7")
    assert f"18.2% against 19.0% for gate_30, a lift of {8279 / 45489 / (8502 / 44700) - 1:+.1%}" in said(
        game
    )
    risks = outof.slices(read("compas.csv"), truth="two_year_recid", predicted="predicted", metric="fpr")
    assert f"race = African-American: the false-positive rate is {805 / 1795:.1%}" in said(risks)
    pollen = outof.shares(read("pollen.csv"), columns=["Pinus", "Abies", "Quercus", "Alnus"])
    assert "“Pinus” has the largest share in each of 73 groups" in said(pollen)
    storms = outof.losses(read("us-hurricane.csv.gz"), frequency="Rate", mean="Loss")
    assert "(AAL) is 6,309,377" in said(storms)


@pytest.mark.parametrize(
    ("better", "word"), [("higher", "Ship new: it is better than old"), ("lower", "Keep old: new is worse")]
)
def test_a_verdict_names_both_arms(better, word):
    arms = pa.table({"arm": ["new", "old"], "k": [300, 100], "n": [2000, 2000]})
    result = outof.compare(arms, arm="arm", control="old", better=better, **COUNTS)
    assert word in said(result)


def test_a_learned_density_is_drawn_only_from_the_fitted_model():
    groups = pa.table({"g": list("abcdef"), "k": [1, 5, 9, 3, 30, 4], "n": [50, 60, 90, 70, 80, 40]})
    for prior in ("learn", outof.learn_prior([2, 3, 9], [40, 50, 60])):
        result = outof.rates(groups, by="g", prior=prior, **COUNTS)
        assert all(row[3] for row in rows_of(render(result)))
        page = render(result[:], options={"prior": prior})
        assert not any(row[3] for row in rows_of(page))
        assert "There is no density" in page


def test_any_dataframe_and_a_result_read_back_give_the_same_rows(frame, tmp_path):
    result = outof.rates(frame(g=["a", "b"], k=[3, 40], n=[100, 90]), by="g", threshold=0.05, **COUNTS)
    for name in ("r.html", "r.csv"):
        outof.write(result, tmp_path / name)
    outof.write(outof.read(tmp_path / "r.csv"), tmp_path / "again.html")
    first, again = ((tmp_path / name).read_text("utf-8") for name in ("r.html", "again.html"))
    assert "1 of 2 groups stands out" in first
    assert "1 of 2 groups stands out" in again
    assert "higher than the threshold of 5%" in first
    assert [row[:3] for row in rows_of(first)] == [row[:3] for row in rows_of(again)]
    assert [row[3][:3] for row in rows_of(first)] == [row[3][:3] for row in rows_of(again)]


def test_the_method_explains_the_terms_that_it_uses_and_no_others():
    table = pa.table({"g": ["a", "b"], "k": [3, 40], "n": [100, 90]})
    plain, tested = (said(outof.rates(table, by="g", **COUNTS, **more)) for more in ({}, {"threshold": 0.05}))
    assert "Interval:" in plain
    assert "False discovery rate:" not in plain
    assert "False discovery rate:" in tested
    assert "False discovery rate (fdr)" in tested


def test_another_table_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(outof.InputError, match=r"compare, .*rates, shares or slices"):
        outof.write(pa.table({"count": [1]}), tmp_path / "r.html")
    assert not list(tmp_path.iterdir())


_SIZES = st.sampled_from([None, 0, 1, 2, 30, 10**9])
_GROUPS = st.lists(st.tuples(st.sampled_from([0, 0.1, 0.5, 1]), _SIZES), min_size=1, max_size=9)
_OPTIONS = [
    *({}, {"threshold": "rest", "within": "level"}, {"threshold": 0.1, "side": "upper"}, {"method": "wald"}),
    *(
        {"prior": "learn", "expected": "e"},
        {"expected": "e", "threshold": "rest"},
        {"rank": True, "forecast": 9},
    ),
    *(
        {"exposure": "n", "total": None, "threshold": 0.2, "side": "lower"},
        {"weight": "w", "threshold": "rest"},
    ),
    *({"arm": "g", "by": "level"}, {"arm": "g", "by": None, "exposure": "n", "total": None}),
]


@settings(max_examples=50)
@given(_GROUPS, st.sampled_from(_OPTIONS), st.booleans(), st.booleans())
def test_odd_tables_give_a_whole_report(groups, options, is_copied, is_told):
    sizes = [size for _, size in groups]
    columns = {"k": [int(share * (size or 0)) for share, size in groups], "n": pa.array(sizes, pa.int64())}
    columns |= {"e": [0.3 * (size or 0) for size in sizes], "w": [1.5] * len(sizes)}
    table = pa.table({"g": range(len(sizes)), "level": [at % 2 for at in range(len(sizes))]} | columns)
    options = {"by": "g", "allow_totals": True} | COUNTS | options
    options |= {"expected_as": "count"} if "expected" in options else {}
    try:
        result = (outof.compare if "arm" in options else outof.rates)(table, **options)
    except outof.InputError:
        return
    show(summary_of(result))
    page = render(result[:] if is_copied else result, options=options if is_told else {})
    assert len(rows_of(page)) == len(result)
    cells = " ".join(cell for row in rows_of(page) for cell in row[1])
    assert not re.search(r"\b(nan|inf)\b", words_of(page) + cells)


@settings(max_examples=25)
@given(
    st.lists(st.lists(_SIZES, min_size=3, max_size=3), min_size=1, max_size=5),
    st.sampled_from([None, "jeffreys", 2.5, [1, 2, 3], "learn"]),
    st.sampled_from([None, [1, 2, 3], [0, 0, 1]]),
)
def test_odd_shares_give_a_whole_report_with_densities(rows, prior, scores):
    table = pa.table({name: pa.array([row[at] for row in rows], pa.int64()) for at, name in enumerate("abc")})
    options = {"columns": list("abc"), "prior": prior, "scores": scores, "missing": "skip", "level": 0.95}
    result = outof.shares(table, **options)
    assert not re.search(r"\b(nan|inf)\b", words_of(render(result[1:])))
    show(summary_of(result))
    page = render(result)
    assert len(rows_of(page)) == len(result)
    assert not re.search(r"\b(nan|inf)\b", words_of(page))
    totals = result["total"].to_pylist()
    assert all(row[3] for row in rows_of(page) if totals[row[0]])


@pytest.mark.parametrize(("visitors", "is_warned"), [(10_000, False), (12_000, True)])
def test_an_uneven_split_is_named_beside_the_verdict(run, tmp_path, visitors, is_warned):
    (tmp_path / "ab.csv").write_text(f"page,k,n\nold,500,10000\nnew,900,{visitors}\n")
    run(
        "compare",
        tmp_path / "ab.csv",
        "--arm",
        "page",
        "--count",
        "k",
        "--total",
        "n",
        "-o",
        tmp_path / "r.html",
    )
    opening = (tmp_path / "r.html").read_text("utf-8").partition("</header>")[0]
    assert ("planned shares" in opening) == is_warned
