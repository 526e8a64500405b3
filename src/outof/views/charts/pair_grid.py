"""A square grid with a cell for each pair. Its columns are numbered, since names would not fit above them."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from outof.views.charts import marks
from outof.views.charts.marks import INK, WIDTH, Chart, Spec, layer, number
from outof.views.charts.row_labels import TEXT, row_labels

_PADDING = 3


def pair_grid(
    title: str, about: str, names: Sequence[str], cells: Sequence[Spec], fill: Spec, tooltip: list[Spec]
) -> Chart:
    """A cell has the numbers `at` and `column`, which count the names from 1, and a `sign` to show."""
    numbered = [f"{at}. {name}" for at, name in enumerate(names, 1)]
    axis: Spec = {"title": None, "ticks": False, "domain": False, "labelColor": INK, "orient": "top"}
    axis |= {"labelAngle": 0, "labelOverlap": True, "labelSeparation": 3}
    x = {"field": "column", "type": "ordinal", "axis": axis}

    def laid_out(width: int) -> Chart:
        labels = row_labels(numbered, 0.45 * width, _PADDING, _PADDING)
        edges = np.append(labels.top, labels.height).tolist()
        spans = {
            at: {"top": edges[at - 1], "bottom": edges[at], "middle": (edges[at - 1] + edges[at]) / 2}
            for at in range(1, len(edges))
        }
        data = [cell | spans[cast(int, cell["at"])] for cell in cells]
        box = {"x": x, "y": number("top"), "y2": {"field": "bottom"}}
        sign = TEXT | {"color": "white", "fontSize": 14 if width == WIDTH else 10}
        layers = [
            labels.drawn(x=-6, align="right"),
            layer(None, {"type": "rect", "stroke": "white"}, **box, fill=fill, tooltip=tooltip),
            layer(None, sign, x=x, y=number("middle"), text=marks.text("sign"), tooltip=tooltip),
        ]
        return Chart(title, about, layers, labels.height, rows=data)

    return marks.for_each_screen(laid_out)
