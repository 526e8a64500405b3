"""The summary of `leaderboard`: who leads and who is tied with the best, or which pairs are decided."""

from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.leaderboard import charts
from outof.analyses.leaderboard.charts import points, score_title, tied
from outof.checks import Integers
from outof.data.sizes import TOTAL
from outof.views.columns import DETAIL, EXTRA, Column, Columns
from outof.views.formatting import capitalised, chance, exact, significance
from outof.views.result import Result, Schema, first_rows, highest, how_many
from outof.views.summary import (
    MOST_FINDINGS,
    MOST_LISTED,
    NO_ANSWER,
    Answer,
    Charts,
    Listing,
    SetAside,
    Summary,
    ends,
    table_order,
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


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    return _of_pairs(result) if "verdict" in result else _of_ranking(result)


def _of_ranking(result: Result) -> Summary:
    scores, ranks = partial(charts.scores, result), partial(charts.ranks, result)
    order = highest(result["observed"], len(result))
    is_ranked = len(result) > 1 or not result.is_original
    return Summary(
        name="leaderboard",
        result=result,
        answer=_ranking_answer(result, order) if result.known.any() else NO_ANSWER,
        columns=_ranking_columns(result, is_ranked),
        order=table_order(result, "best first"),
        listing=lambda: Listing(ends(order, MOST_LISTED - 10, 5), "observed"),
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
    best = result.estimates(
        order[:MOST_FINDINGS], "observed", result.scale.show, charts.sources(result, order[:MOST_FINDINGS])
    )
    name, title, interval = best.labels[0], score_title(result), result.interval_title
    figure = f"{best.shown[0]} ({interval} {best.limits[0]})"
    if len(result) == 1:
        return Answer(f"The {title} is {figure}", f"It rests on {_asked(result)}.")
    meaning = f"{counted(len(result), 'model')} answered {_asked(result)}. The highest {title} is {figure}. "
    rivals, findings = how_many(tied(result)[order[1:]]), best.sentences(interval)
    if result["rank"][order[0]] > 1:
        return Answer(f"Of the models in this table, {name} has the highest {title}", meaning, findings)
    if result["rank_upper"][order[0]] == 1:
        return Answer(f"{name} is the best", f"{meaning}It is shown to beat every other model.", findings)
    if not rivals:
        meaning += "Every other model is shown to be beaten by some model."
        return Answer(f"{name} leads, and no other is tied with it", meaning, findings)
    lead = (
        "shares the lead, and"
        if result["observed"][order[0]] - result["observed"][order[1]] < 1e-12
        else "leads, but"
    )
    return Answer(
        f"{name} {lead} {counted(rivals, 'other is', 'others are')} tied with it",
        f"{meaning}Allowing for the number of models, any of these {rivals + 1:,} could be the best, so "
        "choose among them on other grounds, or ask more questions.",
        findings,
    )


def _ranking_columns(result: Result, is_ranked: bool) -> Columns:
    add, show = Columns(result), result.scale.show
    add.number("observed", capitalised(score_title(result)), show)
    add.limits("", result.interval_title.capitalize(), show, 1)
    if is_ranked:
        add.number("rank", "Rank", exact, 3)
        add.limits("rank_", "Could rank", exact, 2)
        marks = np.where(tied(result), "tied", "")
        add.append(Column("With best", lambda rows: list(marks[rows].tolist())))
    add.number("questions", "Questions", exact, DETAIL)
    add.number("attempts", "Attempts", exact, DETAIL)
    return add


def _of_pairs(result: Result) -> Summary:
    once, model = charts.each_pair_once(result), result.codes(["model"])
    leads, grid = partial(charts.leads, result), partial(charts.verdicts, result)
    return Summary(
        name="leaderboard",
        result=result,
        answer=_pairs_answer(result, once) if result.known.any() else NO_ANSWER,
        columns=_pair_columns(result),
        order=table_order(result, "best first, with each pair both ways round"),
        listing=partial(_pairs_listing, result, once),
        charts=Charts({"intervals": leads, "pairs": grid}, lambda: [*[grid()] * (len(once) > 1), leads()]),
        method=[_PAIRS, _VERDICTS],
        set_aside=SetAside(first_rows(model), ["model"]),
    )


def _pairs_listing(result: Result, once: Integers) -> Listing:
    """A few models' pairs all fit. Of more, the leader's are those that a reader looks for."""
    if len(once) <= MOST_LISTED:
        return Listing(ends(once, MOST_LISTED))
    own = np.flatnonzero(result.codes(["model"]) == 0)
    caption = f"These are the pairs of the first model, {result.texts('model', own[:1])[0]}."
    return Listing(ends(own, MOST_LISTED - 10), sentences=[caption], implied=["model"])


def _pairs_answer(result: Result, once: Integers) -> Answer:
    rows, show = once[result.known[once]], partial(points, result.typical_scale(TOTAL, "difference"))
    first = result.estimates(
        rows[:MOST_FINDINGS], "difference", show, charts.sources(result, rows[:MOST_FINDINGS])
    )
    models, others, verdicts = (result.texts(name, first.rows) for name in ("model", "versus", "verdict"))
    findings = [
        f"{model} against {other}: {shown} points ({result.interval_title} {limits}) on {source}, {verdict}."
        for model, other, shown, limits, source, verdict in zip(
            models, others, first.shown, first.limits, first.sources, verdicts, strict=True
        )
    ]
    if len(once) == 1:
        if verdicts[0] == "undecided":
            advice = " To tell them apart, ask more questions."
            return Answer(f"Neither {models[0]} nor {others[0]} is shown to be better", findings[0] + advice)
        return Answer(f"{models[0]} is {verdicts[0]} than {others[0]}", findings[0])
    decided = how_many(result.holds("verdict", "better", "worse")[once])
    meaning = "Each pair is compared on the questions that both answered. "
    meaning += (
        f"On average, {result.false_share} of the verdicts are false. An interval is for its "
        "pair alone, so it may leave out 0 where there is no verdict."
        if decided
        else "Luck could explain each gap."
    )
    number, verb = f"{decided:,}" if decided else "None", "are" if decided > 1 else "is"
    return Answer(f"{number} of {len(once):,} pairs {verb} decided", meaning, findings)


def _pair_columns(result: Result) -> Columns:
    add, show = Columns(result), partial(points, result.typical_scale(TOTAL, "difference"))
    add.words("verdict", "Verdict")
    add.number("difference", "Points ahead", show)
    add.limits("difference_", result.interval_title.capitalize(), show, 1)
    for name in ("wins", "losses"):
        add.number(name, name.capitalize(), lambda number: exact(round(number, 1)), 3)
    add.number("p_better", "Chance better", chance, 4)
    add.number("q_value", "q-value", significance, EXTRA + 1)
    add.number("p_value", "p-value", significance, DETAIL)
    add.number("questions", "Questions", exact, DETAIL)
    return add
