"""What the answers tell a reader: what was counted, the best first, how many remain, and who is tied."""

import numpy as np
import pandas as pd
import pytest

import outof
from outof.analyses.summaries import summary_of
from outof.views.columns import ESSENTIAL
from outof.views.summary import Line

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
ORDERS = {"arm": "page", "count": "orders", "total": "visitors"}
LABELS = {"truth": "label", "predicted": "guess"}


def summary(name, columns, /, **options):
    return summary_of(getattr(outof, name)(pd.DataFrame(columns), **options))


def titles(found, most_spare=99):
    return [column.title for column in found.columns if column.spare <= most_spare]


def cells(found, title):
    (column,) = (column for column in found.columns if column.title == title)
    return column.cells(np.arange(len(found.result)))


def listed(found, key):
    rows = [line.row for line in found.listing().lines if isinstance(line, Line)]
    return found.result.texts(key, np.array(rows))


def pages(orders):
    columns = {"page": list("abcd")[: len(orders)], "orders": orders, "visitors": 10_000}
    return summary("compare", columns, **ORDERS)


def test_a_comparison_uses_the_users_names():
    found = pages([500, 700])
    assert found.subject == "Counted: orders out of visitors, by page. A higher rate is better."
    assert titles(found)[2:4] == ["orders", "visitors"]
    rows = {"page": ["a", "b"] * 20, "bought": [0, 1, 1, 0] * 10}
    found = summary("compare", rows, arm="page", outcome="bought")
    assert titles(found)[2:4] == ["bought", "Cases"]


@pytest.mark.parametrize(("better", "sign"), [("higher", 1), ("lower", -1)])
def test_an_archive_starts_with_its_largest_gains_and_counts_the_rest(better, sign):
    gains = np.array([0] * 20 + [-900, 500, 900, 600, 800, 700])
    orders = np.column_stack([np.full(len(gains), 1000), 1000 + sign * gains]).ravel()
    columns = {"test": np.arange(52) // 2, "page": [0, 1] * 26, "orders": orders, "visitors": 100_000}
    found = summary("compare", columns, by="test", better=better, allow_totals=True, **ORDERS)
    *leading, rest = found.answer.findings
    assert [text.split(":")[0] for text in leading] == [
        f"For test {test}, page 1 is better than page 0" for test in (22, 24, 25)
    ]
    assert rest == "And 23 more comparisons, in the table: 2 better, 1 worse and 20 undecided."
    assert listed(found, "test")[:12:2] == ["22", "24", "25", "23", "21", "20"]
    assert "winner's curse" in found.answer.meaning
    drawn = found.charts.named["lifts"]().rows
    assert [row["label"] for row in drawn[:2]] == ["test 22 · page 1", "test 24 · page 1"]


def test_equal_and_nearly_equal_arms_are_named():
    assert pages([500, 800, 800, 510]).headline == "Ship b or c: they are tied, and better than a"
    assert pages([500, 800, 800]).answer.findings[0].startswith("b (tied with c) is better than a")
    assert "and c could be as good" in pages([500, 800, 790, 510]).answer.meaning
    assert "could be as good" not in pages([500, 900, 700]).answer.meaning


def test_a_wait_explains_an_interval_that_leaves_out_zero():
    assert "The interval leaves out zero" in pages([500, 575]).answer.meaning
    assert "The interval leaves out zero" not in pages([500, 520]).answer.meaning


def test_an_uneven_split_says_how_many_experiments_have_it():
    visitors = [1000, 2000] * 2 + [1000, 1000]
    columns = {"test": np.arange(6) // 2, "page": [0, 1] * 3, "orders": 50, "visitors": visitors}
    (caution,) = summary("compare", columns, by="test", **ORDERS).cautions
    assert caution.text.startswith("In 2 experiments, the arms did not")
    assert "sample ratio mismatch" in caution.text


def models(passes, **options):
    results = {name: (np.arange(60) < passed).astype(int) for name, passed in passes.items()}
    return summary("leaderboard", results, columns=list(passes), **options)


def test_a_leaderboard_names_equal_scores_and_close_rivals():
    found = models({"e": 5, "a": 50, "b": 50, "c": 49, "d": 10})
    assert found.headline == "a and b share the lead, but 1 other could be the best"
    assert "the gap to “c” (a statistical tie)" in found.answer.meaning
    assert found.answer.findings[0].startswith("a (tied with 1 other): 83.3%")
    assert found.answer.findings[3] == "And 2 more with no higher score, in the table."


def test_pairs_start_with_the_best_models_wins_and_keep_three_columns_on_a_phone():
    found = models({"d": 10, "a": 50, "b": 49, "c": 30}, pairs=True)
    assert "a, is shown to beat 2 of 3 others, and cannot be told apart from “b”" in found.answer.meaning
    assert found.answer.findings[0].startswith("a is better than c: a lead of +33.3 percentage points")
    assert found.answer.findings[3] == "And 3 more pairs, in the table, of which 2 differ."
    assert titles(found, ESSENTIAL) == ["model", "versus", "Verdict"]


def test_one_models_score_is_explained_and_not_named_after_its_column():
    columns = {"task": range(30), "correct": [0, 2, 5] * 10, "samples": 5}
    found = summary("leaderboard", columns, question="task", count="correct", total="samples", pass_at=2)
    assert "at least one of 2 attempts" in found.answer.meaning
    assert found.subject == "Counted: the results (correct out of samples) for each task."
    assert "model" not in titles(found)


def test_metrics_start_with_the_best_group_and_name_ties_and_unlike_mistakes():
    cells = {"tp": [200, 450, 450, 400], "fn": [300, 50, 50, 100], "fp": [0, 50, 50, 200]}
    found = summary("metrics", {"site": list("abcd"), **cells, "tn": [500, 450, 450, 300]}, by="site")
    assert found.headline == "The accuracy runs from 70.0% to 90.0% in 4 sites"
    assert "highest for “b” and “c”, and lowest for “a” and “d”" in found.answer.meaning
    assert "90.0% for “b” against 40.0% for “a”" in found.answer.meaning
    assert [text[:6] for text in found.answer.findings] == ["b: 90.", "a: 70.", "And 2 "]


def test_metrics_are_defined_and_f1_shows_no_doubled_count():
    found = summary("metrics", {"label": [1, 1, 1, 0], "guess": [1, 1, 0, 0]}, event=1, **LABELS)
    shown = dict(zip(cells(found, "Metric"), cells(found, "Cases"), strict=True))
    assert (shown["Recall"], shown["F1"]) == ("2 out of 3", "")
    drawn = ~np.isnan(found.listing().figures(found.result, np.arange(4))[:, 1])
    assert [name for name, has_bar in zip(shown, drawn, strict=False) if not has_bar] == [
        "Matthews' correlation"
    ]
    assert any(text.startswith("Recall is the share") for text in found.listing().captions)


def test_a_chart_of_many_groups_has_both_ends_from_the_best():
    right = np.random.default_rng(0).permutation(30) + 50
    columns = {"id": right, "tp": right, "fn": 100 - right, "fp": 10, "tn": 90}
    drawn = summary("metrics", columns, by="id").charts.named["intervals"](most=4).rows
    assert [row["label"] for row in drawn] == ["id 79", "id 78", "id 51", "id 50"]


def test_slices_mark_echoes_on_a_phone_and_count_the_other_findings():
    at = np.arange(8000)
    region = at % 20
    wrong = (at // 40) % np.where(region < 5, 2, 20) == 0
    columns = {"region": [f"r{n}" for n in region], "device": at // 20 % 2, "label": 0, "guess": 1 * wrong}
    found = summary("slices", columns, metric="fpr", **LABELS)
    assert "Flag" in titles(found, ESSENTIAL)
    assert cells(found, "Flag")[4:6] == ["worse", "worse (echo)"]
    assert found.answer.findings[3] == "And 2 more findings, in the table."
    assert found.listing().figures(found.result, np.arange(1))[0, 3] == pytest.approx(
        wrong[region != 0].mean()
    )
    assert "Look first at" in found.answer.meaning
    assert {"False positives", "Real negatives"} < set(titles(found))
    assert "false positives out of real negatives, where guess is checked against label" in found.subject


def test_equal_shares_and_ratings_are_named():
    found = summary(
        "shares", {"party": list("abcd"), "votes": [5, 40, 40, 15]}, category="party", count="votes"
    )
    assert found.headline.startswith("“b” and “c” tie for the largest share")
    assert found.answer.findings[3] == "And 1 more with no larger share, in the table."
    assert titles(found)[:3] == ["party", "votes", "Out of"]
    books = {"book": list("abcde"), "bad": [50, 10, 10, 12, 90], "good": [50, 90, 90, 88, 10]}
    found = summary("shares", books, by="book", columns=["bad", "good"], scores=[0, 1])
    assert found.headline == "“b” and “c” tie for first of 5"
    assert "“d” could be as high" in found.answer.meaning
    assert found.answer.findings[3] == "And 2 more ranked no higher, in the table."


def test_a_group_without_votes_is_no_rival_and_a_tie_in_every_group_is_named():
    books = {"book": list("abc"), "bad": [0, 5, 50], "good": [0, 5, 50]}
    options = {"by": "book", "columns": ["bad", "good"]}
    assert "always tied, among “bad” and “good”" in summary("shares", books, **options).answer.meaning
    found = summary("shares", books, scores=[0, 1], **options)
    assert found.headline == "“c” ranks first of 2"
    assert "since “b” could be as high" in found.answer.meaning


def test_many_groups_shares_start_with_the_highest_of_the_largest_category():
    yes = np.arange(60, 90)
    found = summary("shares", {"ward": yes, "no": 100 - yes, "yes": yes}, by="ward", columns=["no", "yes"])
    assert found.headline == "“yes” has the largest share in each of 30 wards"
    assert "“yes” has 74.5% of all 3,000 cases" in found.answer.meaning
    assert found.answer.findings[0].startswith("“yes” in ward 89:")
    assert found.charts.named["shares"]().title == "The share of each category, by ward"
    assert listed(found, "ward")[:4] == ["89", "89", "88", "88"]


def test_a_loss_answer_has_the_trades_terms_and_says_that_it_rounds():
    found = summary("losses", {"rate": [0.02], "loss": [1_234_567]}, frequency="rate", mean="loss")
    assert found.headline == "Once in 100 years, a year's total loss exceeds 1,235,000"
    terms = ["return period", "exceedance probability of 1%", "(VaR)", "(TVaR)", "(OEP)", "rounded"]
    assert [term for term in [*terms, "(AAL) is 24,691"] if term not in found.answer.meaning] == []
    assert cells(found, "Chance in a year")[7] == "0.4%"


def test_a_loss_that_is_rarer_than_the_return_period_is_not_said_to_exceed_zero():
    found = summary("losses", {"loss": [1000]}, frequency=0.002, mean="loss")
    assert found.headline == "A year with any loss comes at most once in 100 years"


def test_portfolios_start_with_the_costliest_and_years_are_years():
    columns = {"day": [f"{year}-06-01" for year in range(2015, 2021)], "loss": [1, 2, 3, 9, 5, 9]}
    found = summary("losses", columns, frequency=0.1, mean="loss", date="day", period="year")
    assert found.headline == "“2018” and “2020” tie for the highest average annual loss (AAL) of 6 years"
    assert found.answer.findings[3] == "And 3 more with no higher average, in the table."
    assert listed(found, "year")[::10] == ["2018", "2020", "2019", "2017"]
