import io

import pandas as pd
import pytest

STARS = "--columns ratings_1,ratings_2,ratings_3,ratings_4,ratings_5 --scores 1,2,3,4,5"


@pytest.fixture(autouse=True)
def answers(folder):
    (folder / "answers.csv").write_text("shop,said,n\nb,low,1\nb,high,30\na,high,2\nb,mid,4\n")


def test_books_rank_through_one_command(run, data):
    books = pd.read_csv(io.StringIO(run(f"shares {data / 'book-ratings.csv'} {STARS}").stdout))
    assert len(books) == 10_000
    assert books.title[books["rank"].idxmin()] == "The Complete Calvin and Hobbes"
    assert books.sort_values("rank").rating_lower.is_monotonic_decreasing


@pytest.mark.parametrize("scores", ["", "--scores low=1,mid=2,high=3"])
@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "json"])
def test_yesterdays_result_is_the_state(run, scores, kind):
    line = f"shares answers.csv --by shop --category said --count n {scores}"
    assert run(f"{line} -o old.{kind}").exit_code == 0
    result = pd.read_csv(io.StringIO(run(f"{line} --previous old.{kind}").stdout))
    assert result.total.unique().tolist() == [4, 70]


def test_a_bad_list_is_refused(run):
    result = run("shares answers.csv --category said --scores low=1,2")
    assert result.exit_code == 2
    assert "low=1,middle=2,high=3" in result.stderr


def test_terminal_views(table_on_terminal):
    line = "shares answers.csv --by shop --category said --count n"
    assert table_on_terminal(line)[-2].split()[:6] == ["b", "high", "30", "35", "85.7%", "82.9%"]
    best, second = table_on_terminal(f"{line} --scores low=1,mid=2,high=3")[-2:]
    assert (best.split()[:3], second.split()[:3]) == (["b", "1", "35"], ["a", "2", "2"])
