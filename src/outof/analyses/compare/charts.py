"""The charts of `compare`: each arm's lift, and its rate."""

import numpy as np

from outof.analyses.compare.columns import BETTER, CONTROL, WORSE
from outof.checks import Integers
from outof.views.charts.forest_plot import BETTER_LOOK, MOST_LINES, UNMARKED, WORSE_LOOK, forest_plot
from outof.views.charts.marks import INK, Chart, number, tick_text
from outof.views.formatting import PERCENT, Show, part_shown
from outof.views.result import Result
from outof.views.summary import Charts

_STATES = {BETTER: "Better", WORSE: "Worse", CONTROL: "Control"}
_LOOKS = {"Better": BETTER_LOOK, "Worse": WORSE_LOOK, "Undecided": UNMARKED, "Control": (INK, "square")}


def charts_of(result: Result, order: Integers, signed: Show) -> Charts:
    """`order` is that in which to read the arms, and `signed` writes a lift."""
    compared = order[~np.isnan(result["lift"][order])]

    def states(rows: Integers) -> list[str]:
        return [_STATES.get(verdict, "Undecided") for verdict in result.texts("verdict", rows)]

    def intervals(most: int = MOST_LINES, within: object = None) -> Chart:
        """An arm has no reference for `within` to change."""
        rows, x = order[:most], number("x", result.rate_title, result.scale)
        about = f"Each estimate with its {result.interval_title}: the shorter the line, the surer."
        about += part_shown(len(rows), len(result), "arms", "decided experiments first")
        estimates = result.estimates(rows, "mean", result.scale.show)
        return forest_plot("Each arm's rate", about, estimates, x, states=states(rows), looks=_LOOKS)

    def lifts(most: int = MOST_LINES) -> Chart:
        rows, title = compared[:most], "The lift of each arm"
        about = (
            "How far each arm's rate is from its control's, as a share of that, with its "
            f"{result.interval_title}. The upright tick is no change. A line can clear it and still be "
            "undecided, since only the verdict allows for repeated looks."
        ) + part_shown(len(rows), len(compared), "comparisons", "the decided first")
        ticks = f"(datum.value > 0 ? '+' : '') + {tick_text(PERCENT)}"
        x = number("x", "Lift over the control", axis={"labelExpr": ticks})
        estimates = result.estimates(rows, "lift", signed)
        return forest_plot(title, about, estimates, x, states=states(rows), looks=_LOOKS, reference=0.0)

    return Charts(
        {"intervals": intervals, "lifts": lifts},
        lambda: [lifts(), intervals()] if len(compared) else [intervals()],
    )
