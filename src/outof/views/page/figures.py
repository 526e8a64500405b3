"""The pictures of a page. Their titles become the page's own text, which wraps on a phone."""

from collections.abc import Sequence

from outof.views.charts import marks
from outof.views.charts.marks import BLUE, INK, WIDTH, Chart, Panels, Spec, layer, number
from outof.views.formatting import Scale
from outof.views.page.markup import Html, tag


def figures(pictures: Sequence[Chart | Panels]) -> tuple[list[Html], list[Spec]]:
    """A section for each picture, and the layouts of each of their figures in turn."""
    specs: list[Spec] = []

    def figure(chart: Chart, rank: str) -> Html:
        narrow = chart.narrow and _fitted(chart.narrow)
        specs.append({"wide": _fitted(chart), "narrow": narrow, "width": chart.width})
        caption = tag("figcaption", tag(rank, chart.title), tag("p", chart.about, class_="quiet"))
        return tag("figure", caption, tag("div", class_="chart", style=f"min-height: {chart.height + 50}px"))

    def section(panels: Panels) -> Html:
        opening = tag("h2", panels.title), tag("p", f"{panels.about} {panels.left_out}", class_="quiet")
        return tag("section", *opening, *(figure(chart, "h3") for chart in panels.charts))

    return [section(part) if isinstance(part, Panels) else figure(part, "h2") for part in pictures], specs


def _fitted(chart: Chart) -> Spec:
    """The chart without its title. One of the usual width takes that of the page."""
    fitting = {"width": "container", "autosize": {"type": "fit-x", "contains": "padding"}}
    return chart.untitled() | (fitting if chart.width == WIDTH else {})


def empty_chart(names: Sequence[str], title: str, scale: Scale, height: int = 220) -> Spec:
    """The page fills the data `curves`, `shade`, `impossible` and `guides`, and sets `span` and `top`."""
    x = number("x", title, scale, domain={"expr": "span"}, nice=False, zero=False)
    is_rescaled = not scale.is_percent and scale.per != 1
    y = marks.density_axis("Density of events per 1" if is_rescaled else "Density", {"expr": "[0, top]"})
    area: Spec = {"type": "area", "opacity": 0.28, "clip": True, "aria": False}
    under = {"x": number("x"), "y": number("y") | {"stack": None}}
    tooltip = marks.tips({"kind": "title", "rate": title if scale.is_percent else "At", "density": "Density"})
    layers = [
        ("shade", layer(None, area | {"color": BLUE}, **under)),
        ("impossible", layer(None, area | {"color": marks.ORANGE}, **under, detail=marks.text("side"))),
        ("guides", layer(None, {"type": "rule", "color": INK, "strokeWidth": 1.3}, x=number("x"))),
        ("curves", marks.lines(None, names, x, y)),
        ("curves", marks.hover(None, x, y, tooltip)),
    ]
    named = [part | {"data": {"name": name}} for name, part in layers]
    params = [{"name": "span", "value": [0, 1]}, {"name": "top", "value": 1}]
    return _fitted(Chart("", "", named, height)) | {"params": params}
