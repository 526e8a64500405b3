"""The charts of `leaderboard`: scores, ranks, one model's leads, and the grid of verdicts."""

from functools import partial

import numpy as np
import pyarrow as pa

from outof.checks import Integers, Mask
from outof.data.arrays import as_text, contiguous, distinct
from outof.data.sizes import TOTAL
from outof.views.charts import marks
from outof.views.charts.forest_plot import BETTER_LOOK, MOST_LINES, UNMARKED, WORSE_LOOK, forest_plot
from outof.views.charts.marks import BLUE, INK, NARROW, RED, Chart, layer, number, records
from outof.views.formatting import Scale, capitalised, exact, part_shown
from outof.views.result import Result, first_rows, highest
from outof.wording import counted

_TIED, _BEHIND = "Could be the best", "Shown to be behind"
_RANK_LOOKS = {_TIED: BETTER_LOOK, _BEHIND: UNMARKED}
_VERDICT_LOOKS = {"Better": BETTER_LOOK, "Worse": WORSE_LOOK, "Undecided": UNMARKED}
_CELL_HEIGHT = 22
# The labels narrow the chart itself, so they go by the window. A saved picture has none.
_LABEL_WIDTH = "windowSize()[0] < 600 ? 120 : 260"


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


def each_pair_once(result: Result) -> Integers:
    """The first row of each pair."""
    names = pa.concat_arrays([as_text(contiguous(result.table[name])) for name in ("model", "versus")])
    codes = distinct(names)[1].astype(np.int64).reshape(2, len(result))
    pairs = np.unique(codes.min(axis=0) * len(names) + codes.max(axis=0), return_inverse=True)[1]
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
    """The columns are numbered as the rows are, since names would not fit above them."""
    firsts = first_rows(result.codes(["model"]))
    names = result.texts("model", firsts[:most])
    place = {name: at for at, name in enumerate(names, 1)}
    rows = np.flatnonzero(result.holds("model", *names) & result.holds("versus", *names) & result.known)
    models, others = (result.texts(name, rows) for name in ("model", "versus"))
    show = partial(points, result.typical_scale(TOTAL, "difference"))
    estimates = result.estimates(rows, "difference", show, sources(result, rows))
    states = list(map(capitalised, result.texts("verdict", rows)))
    data = records(
        row=rows,
        model=[f"{place.get(model)}. {model}" for model in models],
        at=map(place.get, models),
        column=map(place.get, others),
        label=[f"{model} against {other}" for model, other in zip(models, others, strict=True)],
        kind=states,
        sign=[{"Better": "+", "Worse": "\N{MINUS SIGN}"}.get(state, "") for state in states],
        shown=estimates.shown,
        limits=estimates.limits,
    )
    plain = {"title": None, "ticks": False, "domain": False, "labelColor": INK}
    x = {
        "field": "column",
        "type": "ordinal",
        "axis": plain | {"orient": "top", "labelAngle": 0, "labelOverlap": True},
    }
    y = marks.text("model") | {
        "sort": {"field": "at", "op": "min"},
        "axis": plain | {"labelLimit": {"expr": _LABEL_WIDTH}},
    }
    fill = marks.kinds(list(_VERDICT_LOOKS), [BLUE, RED, "#e4e8ec"])
    tooltip = marks.tips(
        {"label": "title", "kind": "Verdict", "shown": "Lead in points", "limits": "Interval"}
    )
    sign = {"type": "text", "color": "white", "fontSize": {"expr": f"{NARROW} ? 10 : 14"}, "aria": False}
    layers = [
        layer(None, {"type": "rect", "stroke": "white"}, x=x, y=y, fill=fill, tooltip=tooltip),
        layer(None, sign, x=x, y=y, text=marks.text("sign"), tooltip=tooltip),
    ]
    about = (
        "Read along a model's row to see which others it beats. A column's number stands for the model with "
        "that number."
    )
    about += part_shown(len(names), len(firsts), "models", "the best first")
    return Chart("Which model beats which", about, layers, _CELL_HEIGHT * len(names), rows=data)
