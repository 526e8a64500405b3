"""The charts of `leaderboard`: scores, ranks, one model's leads, and the grid of verdicts."""

from functools import partial

import numpy as np
import pyarrow as pa

from outof.checks import Integers, Mask
from outof.data.arrays import as_text, contiguous, distinct
from outof.data.sizes import TOTAL
from outof.inference.grouping import group_codes
from outof.views.charts import marks
from outof.views.charts.forest_plot import BETTER_LOOK, MOST_LINES, UNMARKED, WORSE_LOOK, forest_plot
from outof.views.charts.marks import BLUE, RED, Chart, number, records
from outof.views.charts.pair_grid import pair_grid
from outof.views.formatting import Scale, capitalised, exact, part_shown
from outof.views.result import Result, first_rows, highest
from outof.wording import counted

_TIED, _BEHIND = "Could be the best", "Shown to be behind"
_RANK_LOOKS = {_TIED: BETTER_LOOK, _BEHIND: UNMARKED}
_VERDICT_LOOKS = {"Better": BETTER_LOOK, "Worse": WORSE_LOOK, "Undecided": UNMARKED}


def score_title(result: Result) -> str:
    if k := result.stated("pass_at"):
        return f"pass@{k:.0f}"
    return f"pass^{k:.0f}" if (k := result.stated("pass_all")) else "score"


def score_meaning(result: Result) -> str:
    """What a score is, in everyday words."""
    if k := result.stated("pass_at"):
        return f"the chance that at least one of {counted(int(k), 'attempt')} at a question passes"
    if k := result.stated("pass_all"):
        return f"the chance that a question passes every time in {counted(int(k), 'attempt')}"
    return "the average result on a question"


def tied(result: Result) -> Mask:
    return result["rank_lower"] == 1


def points(scale: Scale, difference: float) -> str:
    """A difference in percentage points."""
    return f"{100 * difference:+.{scale.decimals}f}" if difference else "0"


def sources(result: Result, rows: Integers) -> list[str]:
    return [counted(int(questions), "question") for questions in result["questions"][rows]]


def _numbered(result: Result) -> Integers:
    """Each row's model, and the one that it is compared with, numbered from 0 in order of appearance."""
    names = pa.concat_arrays([as_text(contiguous(result.table[name])) for name in ("model", "versus")])
    return distinct(names)[1].astype(np.int64).reshape(2, len(result))


def each_pair_once(result: Result) -> Integers:
    """The first row of each pair."""
    codes = _numbered(result)
    pairs = group_codes(codes.min(axis=0) * codes.size + codes.max(axis=0))[0]
    return np.sort(first_rows(pairs))


def _best(result: Result, most: int) -> tuple[Integers, list[str], str]:
    """The rows to draw, their states, and a sentence on those left out."""
    rows = highest(result["observed"], most)
    states = np.where(tied(result)[rows], _TIED, _BEHIND).tolist() if len(result) > 1 else []
    return rows, states, part_shown(len(rows), len(result), "models", "the highest")


def scores(result: Result, most: int = MOST_LINES, within: object = None) -> Chart:
    (rows, states, left_out), title = _best(result, most), score_title(result)
    overlap = " Two models may differ though their intervals overlap, since they had the same questions."
    return forest_plot(
        f"Each model's {title}" if len(result) > 1 else f"The {title}",
        f"The point is {score_meaning(result)}, and the line its {result.interval_title}."
        f"{overlap * (len(result) > 1)}{left_out}",
        result.estimates(rows, "observed", result.scale.show, sources(result, rows)),
        number("x", capitalised(title), result.scale),
        states=states,
        looks=_RANK_LOOKS,
    )


def ranks(result: Result, most: int = MOST_LINES) -> Chart:
    rows, states, left_out = _best(result, most)
    return forest_plot(
        "Where each model could rank",
        f"The point is its rank on these questions. The line is the {result.interval_title} for its rank on "
        f"all questions of this kind.{left_out}",
        result.estimates(rows, "rank", exact, sources(result, rows)),
        number(
            "x",
            "Rank (1 is the best)",
            axis={"tickMinStep": 1, "labelExpr": "datum.value < 1 ? '' : datum.value"},
        ),
        states=states,
        looks=_RANK_LOOKS,
    )


def leads(result: Result, most: int = MOST_LINES, within: object = None) -> Chart:
    model, scale = result.codes(["model"]), result.typical_scale(TOTAL, "difference")
    own = np.flatnonzero((model == model[result.known.argmax()]) & result.known)
    rows = own[:most]
    estimates = result.estimates(rows, "difference", partial(points, scale), sources(result, rows))
    return forest_plot(
        f"{''.join(result.texts('model', rows[:1]))} against each other model",
        f"Its lead on the questions that both answered, with the {result.interval_title}."
        + part_shown(len(rows), len(own), "models", "the best first"),
        estimates._replace(labels=result.texts("versus", rows)),
        number(
            "x",
            f"Lead in {score_title(result)}, in percentage points",
            Scale(scale.decimals, is_percent=False),
        ),
        states=list(map(capitalised, result.texts("verdict", rows))),
        looks=_VERDICT_LOOKS,
        reference=0.0,
    )


def verdicts(result: Result, most: int = MOST_LINES) -> Chart:
    numbers, versus = _numbered(result)
    firsts = first_rows(numbers)
    names = result.texts("model", firsts[:most])
    rows = np.flatnonzero((np.maximum(numbers, versus) < len(names)) & result.known)
    models, others = (result.texts(name, rows) for name in ("model", "versus"))
    show = partial(points, result.typical_scale(TOTAL, "difference"))
    estimates = result.estimates(rows, "difference", show, sources(result, rows))
    states = list(map(capitalised, result.texts("verdict", rows)))
    data = records(
        row=rows,
        at=numbers[rows] + 1,
        column=versus[rows] + 1,
        label=[f"{model} against {other}" for model, other in zip(models, others, strict=True)],
        kind=states,
        sign=[{"Better": "+", "Worse": "\N{MINUS SIGN}"}.get(state, "") for state in states],
        shown=estimates.shown,
        limits=estimates.limits,
    )
    fill = marks.kinds(list(_VERDICT_LOOKS), [BLUE, RED, "#e4e8ec"])
    tooltip = marks.tips(
        {"label": "title", "kind": "Verdict", "shown": "Lead in points", "limits": "Interval"}
    )
    about = (
        "Read along a model's row to see which others it beats. A column's number stands for the model with "
        "that number."
    )
    about += part_shown(len(names), len(firsts), "models", "the best first")
    return pair_grid("Which model beats which", about, names, data, fill, tooltip)
