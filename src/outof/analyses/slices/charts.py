"""The chart of `slices`: the worst of them beside the other rows."""

import numpy as np

from outof.checks import Mask
from outof.views.charts.forest_plot import BETTER_LOOK, MOST_LINES, UNMARKED, WORSE_LOOK, forest_plot
from outof.views.charts.marks import ORANGE, Chart, number
from outof.views.formatting import capitalised, part_shown
from outof.views.result import Result, highest, how_many

_LOOKS = {"Worse": WORSE_LOOK, "Better": BETTER_LOOK, "Echo": (ORANGE, "square"), "Not flagged": UNMARKED}


def worst_slices(
    result: Result, metric: str, is_overall: Mask, is_echo: Mask, most: int = MOST_LINES
) -> Chart:
    searched, is_paired = ~is_overall & (result["total"] > 0), "versus" in result
    flagged = searched & result.flagged
    # Findings, then their echoes; with neither, the slices that came nearest.
    rows = highest(-is_echo.astype(float), most, flagged) if flagged.any() else np.flatnonzero(searched)[:5]
    rows = rows[: max(how_many(flagged & ~is_echo) + 6, 5)][:most]
    shown = len(rows)
    if how_many(is_overall) == 1 or not shown:
        rows = np.append(rows, np.flatnonzero(is_overall)[:most])
    flags = zip(result.texts("flag", rows, "not flagged"), is_echo[rows], strict=True)
    states = ["Echo" if echo else flag.capitalize() for flag, echo in flags]
    about = (
        f"Each slice's {metric} with its {result.interval_title}. The upright tick is "
        f"{'the other model on the same rows' if is_paired else 'that of all the other rows'}."
        + (" An echo is flagged only for the rows that it shares with a finding." if "Echo" in states else "")
        + part_shown(
            shown, how_many(flagged), "flagged slices", "the strongest" if result.is_original else "the first"
        )
    )
    title = "Where the models differ" if is_paired else "The worst slices"
    if not flagged.any():
        title = "The nearest to being flagged" if result.is_original else "The first slices"
    return forest_plot(
        title if shown else "Overall",
        about,
        result.estimates(rows, "observed", result.scale.show),
        number("x", capitalised(metric), result.scale),
        states=states,
        looks=_LOOKS,
        reference=result["versus" if is_paired else "rest"][rows],
    )
