import csv
import io

import pytest

COMPARE = "compare test.csv --arm page --count orders --total visits"


@pytest.fixture(autouse=True)
def experiment(folder):
    (folder / "test.csv").write_text("page;orders;visits\nold;500;10000\nnew;650;10000\n[red]x;510;10000\n")


def rows(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_compare_pipes_csv_and_continues_from_its_own_result(run):
    assert [row["verdict"] for row in rows(run(COMPARE))] == ["undecided", "better than control", "control"]
    assert run(f"{COMPARE} -o state.csv").exit_code == 0
    again = rows(run(f"{COMPARE} --previous state.csv --better lower"))[1]
    assert (again["count"], again["total"], again["verdict"]) == ("1300", "20000", "worse than control")


def test_cookie_cats_from_the_file(run, data):
    result = run(
        ["compare", str(data / "cookie-cats.csv.gz"), "--arm", "version", "--outcome", "retention_7"]
    )
    assert float(rows(result)[1]["p_better"]) == pytest.approx(0.000777, abs=5e-7)
    assert "the split is uneven (p = 0.0087)" in result.stderr


@pytest.mark.parametrize("width", [80, 120])
def test_a_comparison_reads_as_an_answer(on_terminal, width):
    drawn = on_terminal(COMPARE, width)
    assert drawn.index("\nnew ") < drawn.index("\nold ")
    assert "new is better than old: 6.5% against 5.0%, a lift of +30.0%" in drawn
    assert "[red]x has no verdict against old:" in drawn
    assert max(map(len, drawn.splitlines())) <= width


def test_decided_segments_lead_a_long_table(on_terminal, folder):
    lines = [f"{g},{arm},{300 if (g, arm) == (77, 'b') else 100},1000\n" for g in range(99) for arm in "ab"]
    (folder / "test.csv").write_text("g,page,orders,visits\n" + "".join(lines))
    drawn = on_terminal(f"{COMPARE} --by g")
    rows = [line.split()[:2] for line in drawn.split("\n\n")[1].splitlines() if line[0].isdigit()]
    assert rows[:2] == [["77", "b"], ["77", "a"]]
    assert "\nOf 99 experiments, ship an arm in 1, wait in 98\n" in drawn


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("--below 1%", "You need 299 cases with no event to show a rate below 1%."),
        ("--above 99% --allow 2", "You need 628 cases with at least 626 events"),
        ("--width 0.06 --method wilson", "You need 1,064 cases"),
        ("--rate 5% --lift 10%", "31,234  for one look"),
        ("--rate 5% --lift 10%", "Power is the chance of detecting the change"),
    ],
)
def test_a_plan_reads_as_an_answer(on_terminal, line, answer):
    assert answer in on_terminal(f"plan {line}")


def test_a_piped_plan_is_csv(run):
    assert rows(run("plan --below 0.01"))[0]["total"] == "299"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{COMPARE} --control blue", '--control names "blue"'),
        (f"{COMPARE} --split 50,50", "--split has 2 shares"),
        (f"{COMPARE} --split old=1,new=1", "no share to the arm"),
        (f"{COMPARE} -o test.csv", "one of the input files"),
        ("compare test.csv --arm page", "--count and --total"),
        ("plan", "Give one of"),
        ("plan --below few", "not a number"),
        ("plan --lift 10 --rate 20%", "for 10%, give 0.1"),
    ],
)
def test_slips_end_in_a_message(run, line, message):
    result = run(line)
    assert result.exit_code
    assert message in result.stderr
