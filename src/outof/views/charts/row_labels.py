"""The rows of a chart, each as tall as its label needs."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray
from outof.views.charts import marks
from outof.views.charts.marks import INK, Spec, layer, number
from outof.views.charts.wrapping import FONT_SIZE, LINE_HEIGHT, wrapped

TEXT: Spec = {"type": "text", "fontSize": FONT_SIZE, "color": INK, "aria": False}


class RowLabels(NamedTuple):
    """Places are in pixels from the top. `last` is the middle of each label's last line."""

    lines: list[Spec]
    top: FloatArray
    last: FloatArray
    height: int

    def position(self, field: str) -> Spec:
        return number(field, domain=[self.height, 0], nice=False, zero=False) | {"axis": None}

    def drawn(self, **mark: object) -> Spec:
        """Each line is a mark of its own, so that right-to-left text is never reordered across lines."""
        return layer(self.lines, TEXT | mark, y=self.position("y"), text=marks.text("line"))


def row_labels(
    labels: Sequence[str], room: float, above: int, below: int, rows: Sequence[int] = ()
) -> RowLabels:
    """Each label is wrapped to `room`, with so many pixels free above and below it.

    On a page, a click on a label opens its row among any `rows`.
    """
    # Labels too long for any view arrive cut short, and may then be alike.
    alike = [label for label in labels if "…" in label and labels.count(label) > 1]
    texts = [
        wrapped(f"{label} ({at})" if label in alike else label, room) for at, label in enumerate(labels, 1)
    ]
    sizes = np.array([above + LINE_HEIGHT * len(own) + below for own in texts], float)
    bottom = np.cumsum(sizes)
    lines: list[Spec] = [
        {"row": row, "line": line, "y": top + above + LINE_HEIGHT * (at + 0.5)}
        for row, own, top in zip_longest(rows, texts, (bottom - sizes).tolist())
        for at, line in enumerate(own)
    ]
    return RowLabels(lines, bottom - sizes, bottom - below - LINE_HEIGHT / 2, max(int(sizes.sum()), 1))
