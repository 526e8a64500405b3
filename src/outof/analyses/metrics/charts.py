"""The charts of `metrics`: forest plots of the metrics, and the reliability diagram."""

import numpy as np

from outof.analyses.metrics.rows import TITLES, MetricRows
from outof.analyses.metrics.table import OVERALL
from outof.checks import Integers, Mask
from outof.views.charts import marks
from outof.views.charts.forest_plot import FLAG_LOOKS, MOST_LINES, forest_plot, point_looks
from outof.views.charts.marks import GREY, Chart, Panels, layer, number, records
from outof.views.formatting import and_list, capitalised, part_shown, shortened
from outof.views.leaders import called
from outof.views.result import highest

_MOST_DIAGRAMS = 6


def on_page(rows: MetricRows) -> list[Chart | Panels]:
    """The classes' own charts are for where the first one has no room for them."""
    names = ["recall", "precision"] if _shares(rows).sum() > MOST_LINES else []
    if len(rows.of("accuracy")) > 1:
        names = ["recall", "precision", "specificity", "selection_rate"]
    by_class = (_one_metric(rows, name, MOST_LINES) for name in names if len(rows.of(name)))
    return [intervals(rows), *by_class, *([calibration(rows)] if rows.is_bin.any() else [])]


def _shares(rows: MetricRows) -> Mask:
    return rows.result.known & ~rows.is_bin & ~rows.result.holds("metric", "mcc")


def intervals(rows: MetricRows, most: int = MOST_LINES, within: object = None) -> Chart:
    """Each group's accuracy or, for one group, its metrics that are percentages."""
    result = rows.result
    if len(rows.of("accuracy")) > 1:
        return _one_metric(rows, "accuracy", most)
    shares = np.flatnonzero(_shares(rows))
    if len(shares) > most and len(overall := shares[result.holds("metric", *OVERALL)[shares]]):
        shares = overall
    shares = shares[:most]
    classes, estimates = result.texts("class", shares), rows.estimates(shares)
    labels = [
        f"{title} of class {label}" if label else title
        for title, label in zip(estimates.labels, classes, strict=True)
    ]
    return forest_plot(
        "How good the predictions are",
        " ".join([f"The line is the {result.interval_title}.", *rows.meanings(shares)]),
        estimates._replace(labels=labels),
        number("x", "", result.scale),
    )


def _one_metric(rows: MetricRows, metric: str, most: int) -> Chart:
    """If not all fit, those at both ends, from the highest."""
    result, shown = rows.result, rows.of(metric)
    left_out = part_shown(most, len(shown), "rows", "the highest and then the lowest")
    if left_out:
        ranked = shown[highest(result["observed"][shown], len(shown))]
        shown = np.concatenate([ranked[: most // 2], ranked[len(ranked) - (most + 1) // 2 :]])
    keys, title = [*result.keys, *["class"] * (metric not in OVERALL)], TITLES[metric]
    if len(keys) > 1 and keys[-1] == "class" and not result.varying(["class"], shown):
        title += f" of class {result.texts(keys.pop(), shown[:1])[0]}"
    return forest_plot(
        f"{title} by {and_list([shortened(key, 60) for key in keys], 3)}" if keys else title,
        " ".join([*rows.meanings(shown), f"The line is the {result.interval_title}.{left_out}"]),
        rows.estimates(shown, keys)._replace(labels=called(result, shown, keys)),
        number("x", title, result.scale),
    )


def calibration(rows: MetricRows, most: int = _MOST_DIAGRAMS) -> Chart | Panels:
    result, bins = rows.result, np.flatnonzero(rows.is_bin)
    about = (
        "Each point is a band of predicted chances, such as 20% to 30%, and shows how often those "
        f"predictions came true, with the {result.interval_title}. Right chances lie on the diagonal."
    )
    groups = np.unique(rows.group[bins])
    if len(groups) == 1:
        return _diagram(rows, bins, "Calibration", about)
    each = [bins[rows.group[bins] == group] for group in groups[:most]]
    diagrams = [_diagram(rows, own, result.labels(own[:1])[0], "") for own in each]
    return Panels(
        "Calibration", about, diagrams, part_shown(len(each), len(groups), "groups", "the first").strip()
    )


def _diagram(rows: MetricRows, bins: Integers, title: str, about: str) -> Chart:
    result, found = rows.result, rows.estimates(bins)
    states = list(map(capitalised, result.texts("flag", bins, "not flagged")))
    data = records(
        row=bins,
        label=found.labels,
        kind=states,
        colour=[FLAG_LOOKS[state][0] for state in states],
        x=result["expected"][bins],
        y=found.value,
        lower=found.lower,
        upper=found.upper,
        predicted=map(result.scale.show, result["expected"][bins].tolist()),
        shown=found.shown,
        limits=found.limits,
        details=found.sources,
    )
    x = number("x", "Predicted chance", result.scale, domain=[0, 1])
    y = number("y", "How often it came true", result.scale, domain=[0, 1])
    tips = {
        "label": "title",
        "predicted": "Predicted",
        "shown": "Observed",
        "limits": "Limits",
        "details": "From",
    }
    point = {"type": "point", "filled": True, "size": 110, "opacity": 1}
    diagonal = {"type": "line", "color": GREY, "strokeDash": [4, 4], "strokeWidth": 1}
    layers = [
        layer(records(x=[0, 1], y=[0, 1]), diagonal, x=number("x"), y=number("y")),
        layer(
            None,
            {"type": "rule", "strokeWidth": 2},
            x=number("x"),
            y=number("lower"),
            y2={"field": "upper"},
            stroke=marks.OWN_COLOUR,
        ),
        layer(None, point, x=x, y=y, tooltip=marks.tips(tips), **point_looks(states, FLAG_LOOKS)),
    ]
    return Chart(title, about, layers, rows=data)
