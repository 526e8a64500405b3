"""The pictures of a report. Their titles become the page's own text, which wraps on a phone."""

import numpy as np

from outof.plot import exceeding, listings, portions, scatters
from outof.plot.marks import WIDTH, Spec
from outof.plot.recovering import Model
from outof.report.markup import Html, tag

# A funnel of fewer groups shows nothing that their intervals do not.
_FEWEST_IN_FUNNEL = 5


def figures_of(model: Model) -> tuple[list[Html], list[Spec]]:
    """The sections of pictures, and the chart for each of their figures in turn."""
    specs: list[Spec] = []

    def figure(spec: Spec, rank: str = "h2") -> Html:
        title = spec["title"]
        specs.append(fitted(spec))
        about = tag("p", " ".join(title.get("subtitle", [])), class_="quiet")
        height = f"min-height: {spec['height'] + 50}px"
        caption = tag("figcaption", tag(rank, title["text"]), about)
        return tag("figure", caption, tag("div", class_="chart", style=height))

    result = model.result
    if not result.known.any():
        return [], []
    sections = [figure(spec) for spec in _leading(model)]
    if result.kind == "rates" and np.count_nonzero(result.evidence[1] > 0) >= _FEWEST_IN_FUNNEL:
        funnels, about, left_out = scatters.funnels(model)
        if funnels:
            opening = (
                tag("h2", "Each group against its size"),
                tag("p", f"{about} {left_out}", class_="quiet"),
            )
            for spec in funnels if not model.within else []:
                spec["title"]["text"] = "All groups"
            sections.append(tag("section", *opening, *(figure(spec, "h3") for spec in funnels)))
        if "prior_strength" in result:
            sections.append(figure(scatters.raw_and_learned(model)))
    return sections, specs


def _leading(model: Model) -> list[Spec]:
    result = model.result
    match result.kind:
        case "rates":
            return [listings.intervals(model)]
        case "compare":
            has_lifts = not np.isnan(result["lift"]).all()
            return [*([listings.lifts(model)] if has_lifts else []), listings.intervals(model)]
        case "slices":
            return [listings.worst_slices(model)]
        case "losses":
            curves = ["aep", "oep"] if result.codes(result.keys).any() else [None]
            return [exceeding.exceedance(result, curve) for curve in curves]
    is_triangle = portions.has_three(result) and len(result) > 3
    return [portions.shares(model), *([portions.groups_in_simplex(result)] if is_triangle else [])]


def fitted(spec: Spec) -> Spec:
    """The chart without its title. One of the usual width takes that of the page."""
    chart = {name: part for name, part in spec.items() if name != "title"}
    if chart["width"] == WIDTH:
        chart |= {"width": "container", "autosize": {"type": "fit-x", "contains": "padding"}}
    return chart
