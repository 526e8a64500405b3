"""The summary of `leaderboard`: who leads and who is tied with the best, or which pairs are decided."""

from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.leaderboard import charts
from outof.analyses.leaderboard.charts import points, score_meaning, score_title, tied
from outof.checks import Integers
from outof.data.sizes import TOTAL
from outof.views.columns import DETAIL, EXTRA, Column, Columns
from outof.views.formatting import and_list, capitalised, chance, exact, significance
from outof.views.leaders import leaders, some_of
from outof.views.result import Result, Schema, first_rows, highest, how_many
from outof.views.subject import subject_of
from outof.views.summary import (
    MOST_FINDINGS,
    MOST_LISTED,
    NO_ANSWER,
    Answer,
    Charts,
    Listing,
    SetAside,
    Summary,
    and_more,
    ends,
    table_order,
    tie,
)
from outof.wording import counted, quoted

SCHEMAS = [
    Schema("questions observed lower upper rank rank_lower rank_upper tied_with_best", "observed", "model"),
    Schema("questions difference difference_lower difference_upper q_value verdict", "difference", "versus"),
]
_SCORES = (
    "A score is the mean over the questions, each of which counts once however many attempts it had. Its "
    "limits are for all questions of this kind. For passes and fails they are Clopper and Pearson's, and "
    "otherwise Gaffke's extension of them."
)
_PAIRS = (
    "Two models are compared on the questions that both answered, by McNemar's mid-p test. Partial scores, "
    "several attempts and clusters are summed into effective wins and losses."
)
_RANKS = (
    "A model's rank lies below all that are shown to beat it and above all that it is shown to beat, by "
    "Holm's procedure over its own comparisons, which is stricter than a pair's verdict. It is tied with the "
    "best if it could rank first."
)
_VERDICTS = (
    "The verdicts control the false discovery rate over all the pairs, by Benjamini and Hochberg's method. "
    "Each interval is Bonett and Price's, for that pair alone."
)
_TIED = "“Tied with the best” means that the gap could be luck, though the scores may differ."
_LEAD = (
    "A lead is the gap between two scores, in percentage points. Wins and losses count the questions on "
    "which the first model did better and worse."
)


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    return _of_pairs(result) if "verdict" in result else _of_ranking(result)


def _subject(result: Result) -> str:
    count, total, outcome, event = map(result.named, ("count", "total", "outcome", "event"))
    what = f"{count} out of {total}" if count and total else " = ".join(filter(None, [outcome, event]))
    what = f"the results{f' ({what})' * bool(what)} for each {result.named('question') or 'question'}"
    return subject_of(result, what + f", by {result.named('model') or 'model'}" * (len(result) > 1), [])


def _of_ranking(result: Result) -> Summary:
    scores, ranks = partial(charts.scores, result), partial(charts.ranks, result)
    order = highest(result["observed"], len(result))
    is_ranked = len(result) > 1 or not result.is_original
    captions = [_TIED] * is_ranked
    return Summary(
        name="leaderboard",
        result=result,
        subject=_subject(result),
        answer=_ranking_answer(result, order) if result.known.any() else NO_ANSWER,
        columns=_ranking_columns(result, is_ranked),
        order=table_order(result, "best first"),
        listing=lambda: Listing(ends(order, MOST_LISTED - 10, 5), "observed", captions=captions),
        charts=Charts({"intervals": scores, "ranks": ranks}, lambda: [scores(), *[ranks()] * is_ranked]),
        method=[_SCORES, *[_PAIRS, _RANKS] * is_ranked],
        applies={"fdr": is_ranked},
    )


def _asked(result: Result) -> str:
    """`15 questions, with 4 attempts at each`."""
    questions = result["questions"]
    words = counted(int(questions.max()), "question")
    if cluster := result.options.get("cluster"):
        words += f", clustered by {quoted(cluster)}"
    each = result["attempts"].sum() / questions.sum() if "attempts" in result else 1
    if each > 1:
        words += (
            f", with {each:.0f} attempts at each"
            if each % 1 == 0
            else f", with {each:.2f} attempts on average"
        )
    return words


def _ranking_answer(result: Result, order: Integers) -> Answer:
    rows, title, interval = order[:MOST_FINDINGS], score_title(result), result.interval_title
    best = result.estimates(rows, "observed", result.scale.show, charts.sources(result, rows))
    figure = f"{best.shown[0]} ({interval} {best.limits[0]})"
    if len(result) == 1:
        return Answer(
            f"The {title} is {figure}",
            f"That is {score_meaning(result)}, from {_asked(result)}. Quote it with its interval, which more "
            "questions would narrow.",
        )
    meaning = (
        f"{counted(len(result), 'model')} answered {_asked(result)}. The highest {title} "
        f"({score_meaning(result)}) is {best.shown[0]}."
    )
    labels = [label + tie(result["observed"], row) for label, row in zip(best.labels, rows, strict=True)]
    findings = and_more(best._replace(labels=labels).sentences(interval), len(result), "with no higher score")
    headline, advice = _lead(result, order)
    return Answer(headline, f"{meaning} {advice}".strip(), findings)


def _lead(result: Result, order: Integers) -> tuple[str, str]:
    """Who has the highest score, and who else could be the best."""
    first = leaders(result["observed"])
    name, is_alone = and_list(result.labels(first), MOST_FINDINGS), len(first) == 1
    if result["rank"][first[0]] > 1:
        verb = "has" if is_alone else "share"
        return f"Of the models in this table, {name} {verb} the highest {score_title(result)}", ""
    if is_alone and result["rank_upper"][first[0]] == 1:
        return f"{name} is the best", f"{name} is shown to beat every other model, so choose it."
    rivals = np.setdiff1d(order[tied(result)[order]], first, assume_unique=True)
    lead = f"{name} {'leads' if is_alone else 'share the lead'}"
    if not len(rivals):
        choice = "choose it" if is_alone else "choose among them on other grounds, such as cost"
        beaten = f"Every other model is shown to be beaten by some model, so {choice}."
        return f"{lead}, and no other could be the best", beaten
    return f"{lead}, but {counted(len(rivals), 'other')} could be the best", (
        f"Luck could explain the gap to {some_of(result, rivals)} (a statistical tie). Choose among these "
        f"{len(first) + len(rivals):,} on other grounds, such as cost, or ask more questions."
    )


def _ranking_columns(result: Result, is_ranked: bool) -> Columns:
    add, show = Columns(result), result.scale.show
    if not is_ranked and not any(map(result.options.get, ("model", "columns"))):
        add.clear()  # The one model is only named after the column of its results.
    add.number("observed", capitalised(score_title(result)), show)
    add.limits("", result.interval_title.capitalize(), show, 1)
    if is_ranked:
        add.number("rank", "Rank", exact, 3)
        add.limits("rank_", "Could rank", exact, 2)
        marks = np.where(tied(result), "yes", "")
        add.append(Column("Tied with the best", lambda rows: list(marks[rows].tolist())))
    add.number("questions", "Questions", exact, DETAIL)
    add.number("attempts", "Attempts", exact, DETAIL)
    return add


def _of_pairs(result: Result) -> Summary:
    once, model = charts.each_pair_once(result), result.codes(["model"])
    leads, grid = partial(charts.leads, result), partial(charts.verdicts, result)
    return Summary(
        name="leaderboard",
        result=result,
        subject=_subject(result),
        answer=_pairs_answer(result, once) if result.known.any() else NO_ANSWER,
        columns=_pair_columns(result),
        order=table_order(result, "best first, with each pair both ways round"),
        listing=partial(_pairs_listing, result, once),
        charts=Charts({"intervals": leads, "pairs": grid}, lambda: [*[grid()] * (len(once) > 1), leads()]),
        method=[_LEAD, _PAIRS, _VERDICTS],
        set_aside=SetAside(first_rows(model), ["model"]),
    )


def _pairs_listing(result: Result, once: Integers) -> Listing:
    """A few models' pairs all fit. Of more, the leader's are those that a reader looks for."""
    if len(once) <= MOST_LISTED:
        return Listing(ends(once, MOST_LISTED), captions=[_LEAD])
    own = np.flatnonzero(result.codes(["model"]) == 0)
    whose = f"Each row sets {result.texts('model', own[:1])[0]}, the first model, against another."
    return Listing(ends(own, MOST_LISTED - 10), sentences=[whose], captions=[_LEAD], implied=["model"])


def _pairs_answer(result: Result, once: Integers) -> Answer:
    is_decided, known = result.holds("verdict", "better", "worse"), once[result.known[once]]
    claims, figures = _pair_findings(result, known[highest(1.0 * is_decided[known], MOST_FINDINGS)])
    if len(once) == 1:
        advice = (
            "Choose the better one." if is_decided[once[0]] else "To tell them apart, ask more questions."
        )
        return Answer(claims[0], f"The first model's lead is {figures[0]}. {advice}")
    decided = how_many(is_decided[once])
    findings = [f"{claim}: a lead of {figure}." for claim, figure in zip(claims, figures, strict=True)]
    if len(once) > len(findings):
        more = counted(len(once) - len(findings), "more pair")
        findings.append(f"And {more}, in the table, of which {max(decided - len(findings), 0):,} differ.")
    meaning = "Each pair is compared on the questions that both answered. "
    meaning += (
        f"{_record(result)} On average, {result.false_share} of the verdicts are false. Go by the verdicts: "
        "unlike the intervals, they allow for the number of pairs."
        if decided
        else "Luck could explain each gap. To tell the models apart, ask more questions."
    )
    number, verb = f"{decided:,}" if decided else "None", "differ" if decided > 1 else "differs"
    return Answer(f"{number} of {len(once):,} pairs of models {verb} by more than luck", meaning, findings)


def _pair_findings(result: Result, rows: Integers) -> tuple[list[str], list[str]]:
    """What is shown of each of these pairs, and the first model's lead."""
    show = partial(points, result.typical_scale(TOTAL, "difference"))
    leads = result.estimates(rows, "difference", show, charts.sources(result, rows))
    pairs = zip(*(result.texts(name, rows) for name in ("model", "versus", "verdict")), strict=True)
    return [
        f"Neither {model} nor {other} is shown to be better"
        if verdict == "undecided"
        else f"{model} is {verdict} than {other}"
        for model, other, verdict in pairs
    ], [
        f"{shown} percentage points ({result.interval_title} {limits}) on {source}"
        for shown, limits, source in zip(leads.shown, leads.limits, leads.sources, strict=True)
    ]


def _record(result: Result) -> str:
    """How the first model does against the others."""
    own = result.codes(["model"]) == 0
    wins, level = own & result.holds("verdict", "better"), own & result.holds("verdict", "undecided")
    name, others = result.texts("model", np.array([0]))[0], counted(how_many(own), "other")
    words = f"The first model, {name}, is shown to beat {how_many(wins):,} of {others}"
    if not level.any():
        return f"{words}."
    return f"{words}, and cannot be told apart from {some_of(result, np.flatnonzero(level), ['versus'])}."


def _pair_columns(result: Result) -> Columns:
    add, show = Columns(result), partial(points, result.typical_scale(TOTAL, "difference"))
    add.words("verdict", "Verdict")
    # Two names and the verdict fill a phone's width.
    add.number("difference", "Lead in points", show, 1)
    add.limits("difference_", result.interval_title.capitalize(), show, 2)
    for name in ("wins", "losses"):
        add.number(name, name.capitalize(), lambda number: exact(round(number, 1)), 3)
    add.number("p_better", "Chance of being better", chance, 4)
    add.number("q_value", "q-value", significance, EXTRA + 1)
    add.number("p_value", "p-value", significance, DETAIL)
    add.number("questions", "Questions", exact, DETAIL)
    return add
