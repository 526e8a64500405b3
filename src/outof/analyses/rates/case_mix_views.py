"""A risk model in a report: its odds ratios, its calibration, and what it is in words."""

from collections.abc import Iterator

import numpy as np

from outof.analyses.rates.case_mix import CaseMix
from outof.inference.adjustment.age_bands import STANDARDS
from outof.inference.adjustment.risk_model import RiskModel
from outof.inference.rates.intervals import effective_interval
from outof.views.charts import marks
from outof.views.charts.forest_plot import forest_plot
from outof.views.charts.marks import BLUE, GREY, Chart, layer, number, records
from outof.views.formatting import Scale, amount, interval_title, part_shown, shortened, span
from outof.views.result import Estimates, Result, highest
from outof.wording import listed

_MOST_EFFECTS = 24
# An axis goes no further than this factor from 1, lest one vague ratio flatten the others.
_WIDEST = 100.0


def adjusted_for(result: Result) -> str:
    """The columns of `adjust` in words, if they are known."""
    names = result.options.get("adjust")
    names = [names] if isinstance(names, str) else list(names) if isinstance(names, list | tuple) else []
    texts = [f"“{shortened(str(name))}”" for name in names]
    if not 1 < len(texts) <= 8:
        return listed(texts, len(texts)) or "case mix"
    return f"{', '.join(texts[:-1])} and {texts[-1]}"


def standard_title(standard: object) -> str:
    name = standard.strip().lower() if isinstance(standard, str) else ""
    if name in STANDARDS:
        return STANDARDS[name].title
    return "the table's own population" if name == "pooled" else "the stated population"


def model_method(result: Result, model: CaseMix | None) -> Iterator[str]:
    rows = "the reference's" if result.options.get("reference") else "the table's"
    if model is not None and isinstance(model.risk, RiskModel):
        yield (
            f"Expected counts come from a {'Poisson' if model.exposure else 'logistic'} regression of {rows} "
            f"rows on {adjusted_for(result)}. It was fitted beside an effect for each group, and scaled so "
            "that the expected events there add up to the observed. Limits and tests allow for the doubt "
            "about it."
        )
    elif model is not None:
        yield (
            f"Expected counts apply {rows} rate for each combination of {adjusted_for(result)} to a group's "
            "cases (indirect standardisation)."
        )
    if model is not None and not np.isnan(model.discrimination):
        yield (
            f"The c-statistic is {model.discrimination:.3f}, where 0.5 tells no cases apart and 1 tells all. "
            "Whatever the columns do not record can still differ between the groups."
        )
    if (standard := result.options.get("standard")) is not None:
        yield (
            f"An adjusted rate weighs the group's own rates by {standard_title(standard)} (direct "
            "standardisation), with Fay and Feuer's gamma limits."
        )
    elif result.is_original:
        yield (
            "An adjusted rate is the ratio times the overall rate. Where most cases have the event, it is "
            "the rate of the other outcome that is scaled."
        )


def model_charts(model: CaseMix, scale: Scale, rate_title: str) -> list[Chart]:
    charts = [_odds_ratios(model)] if len(model.odds_ratios) else []
    is_fitted = isinstance(model.risk, RiskModel) and len(model.calibration) > 1
    return [*charts, _calibration(model, scale, rate_title)] if is_fitted else charts


def _odds_ratios(model: CaseMix) -> Chart:
    table, what = model.odds_ratios, "Rate ratio" if model.exposure else "Odds ratio"
    ratio, lower, upper = (np.maximum(table[name].to_numpy(), 1e-300) for name in ("ratio", "lower", "upper"))
    rows = np.sort(
        highest(np.abs(np.log(ratio)) / np.maximum(np.log(upper) - np.log(lower), 1e-300), _MOST_EFFECTS)
    )
    labels = [shortened(f"{row['column']}: {row['comparison']}") for row in table.take(rows).to_pylist()]

    def show(value: float) -> str:
        return f"{value:,.0f}" if 1000 <= value < 1e6 else f"{value:.{4 if 0.9 < value < 1.1 else 3}g}"

    # The forest plot is drawn in logarithms, so that halving and doubling look alike.
    drawn = (np.log2(np.clip(values[rows], 1 / _WIDEST, _WIDEST)) for values in (ratio, lower, upper))
    limits = [span(show, low, high) for low, high in zip(lower[rows], upper[rows], strict=True)]
    value, low, high = drawn
    estimates = Estimates(
        np.full(len(rows), -1),
        labels,
        value,
        low,
        high,
        list(map(show, ratio[rows])),
        limits,
        ["The risk model"] * len(rows),
    )
    about = (
        f"How each column bears on the risk, with the others held equal, and its "
        f"{interval_title(model.level)}. The upright tick is no effect."
    ) + part_shown(len(rows), len(table), "comparisons", "the clearest")
    ticks: marks.Spec = {"labelExpr": "format(pow(2, datum.value), '.3~r')"}
    ticks |= {"tickMinStep": 1} if max(high.max(), 0) - min(low.min(), 0) > 2 else {}
    axis = number("x", f"{what} (log scale)", axis=ticks)
    return forest_plot(f"The risk model: {what.lower()}s", about, estimates, axis, reference=0.0)


def _calibration(model: CaseMix, scale: Scale, rate_title: str) -> Chart:
    _, size, count, expected = model.diagnostics
    lower, upper = effective_interval(
        count, size, exposure=model.exposure, level=model.level, method="wilson"
    )
    top = 1.05 * float(max(np.max(upper), (expected / size).max()))
    data = records(
        x=expected / size,
        y=count / size,
        lower=np.asarray(lower),
        upper=np.asarray(upper),
        events=map(amount, count),
        expected=map(amount, expected),
    )
    x, y = (
        number(field, f"{word} {rate_title[:1].lower()}{rate_title[1:]}", scale, domain=[0, top], nice=False)
        for field, word in (("x", "Expected"), ("y", "Observed"))
    )
    tooltip = marks.tips({"events": "Events", "expected": "Expected"})
    equal: list[marks.Spec] = [{"x": 0, "y": 0}, {"x": top, "y": top}]
    layers = [
        layer(equal, {"type": "line", "color": GREY, "strokeDash": [4, 3], "strokeWidth": 1}, x=x, y=y),
        layer(data, {"type": "rule", "color": BLUE}, x=number("x"), y=number("lower"), y2={"field": "upper"}),
        layer(
            data,
            {"type": "point", "filled": True, "color": BLUE, "size": 60, "opacity": 1},
            x=number("x"),
            y=number("y"),
            tooltip=tooltip,
        ),
    ]
    about = (
        f"The cases that it was fitted to, in {len(size)} bands of rising risk. Its risks come true where "
        f"the points lie on the dashed line. Its c-statistic is {model.discrimination:.2f}."
    )
    return Chart("The risk model: calibration", about, layers)
