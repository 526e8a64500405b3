"""Dirichlets of three categories, drawn in their triangle."""

from collections.abc import Mapping, Sequence

import numpy as np

from outof.checks import FloatArray, as_level
from outof.errors import InputError
from outof.inference.shares.regions import outline, spread_points
from outof.views.charts import marks
from outof.views.charts.marks import BLUE, Chart, layer, number
from outof.views.charts.share_charts import places, simplex_plot
from outof.views.formatting import shortened

_DOTS, _MOST_REGIONS = 600, 8


def simplex(beliefs: object, labels: Sequence[str] | None, level: float) -> Chart:
    level, named = as_level(level), _dirichlets(beliefs)
    x, y = number("x"), number("y")
    borders = [
        row | {"kind": name, "at": at}
        for name, alpha in named.items()
        for at, row in enumerate(places(outline(alpha, level)))
    ]
    layers = [marks.lines(borders, list(named), x, y, order=number("at"), columns=2)]
    about = f"Each outline holds {100 * level:.12g}% of the probability."
    if len(named) == 1:
        ((name, alpha),) = named.items()
        dot = {"type": "circle", "color": BLUE, "size": 9, "opacity": 0.45, "aria": False}
        layers.insert(0, layer(places(spread_points(alpha, _DOTS)), dot, x=x, y=y))
        about = f"{name}. Each dot is an equal part of the probability, and the outline holds "
        about += f"{100 * level:.12g}% of it."
    means = np.array([alpha / alpha.sum() for alpha in named.values()]).T
    corners = ["First", "Second", "Third"] if labels is None else [shortened(str(name)) for name in labels]
    if len(corners) != 3:
        raise InputError("Give three labels, one for each category.")
    return simplex_plot("What to believe about the shares", about, corners, layers, means, list(named))


def _dirichlets(beliefs: object) -> dict[str, FloatArray]:
    if isinstance(beliefs, Mapping):
        pairs = list(beliefs.items())
    else:
        pairs = [("", belief) for belief in (beliefs if isinstance(beliefs, list | tuple) else [beliefs])]
    is_triple = (np.shape(getattr(b, "alpha", 0)) == (3,) and not hasattr(b, "beta") for _, b in pairs)
    if not 0 < len(pairs) <= _MOST_REGIONS or not all(is_triple):
        raise InputError(
            f"Give from 1 to {_MOST_REGIONS} Dirichlets of three categories each, or a result of shares."
        )
    names = [str(name) or f"Dirichlet({', '.join(f'{a:.6g}' for a in b.alpha)})" for name, b in pairs]
    return dict(zip(marks.told_apart(names), (belief.alpha for _, belief in pairs), strict=True))
