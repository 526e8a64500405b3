"""Each picture, made ready to show in a notebook, and one saved as a file. The size counts the input's rows.

No other library draws these pictures, so the peer is the least that one could draw: a single layer of Altair
or Matplotlib, from figures that are ready.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import outof
from jobs import IN_A_LOOP, Job
from jobs.tables import MAIN, OTHERS, Use, result_of

USES = {use.name: use for use in (*MAIN, *OTHERS)}
_CHANCES = Use("metrics", None, {"truth": "truth", "probability": "chance", "event": 1}, None)
OF_RESULTS = {
    "intervals": USES["rates"],
    "funnel": USES["rates, flags"],
    "shrinkage": USES["rates, learned prior"],
    "timeline": USES["monitor"],
    "lifts": USES["compare, many tests"],
    "slices": USES["slices"],
    "pairs": USES["leaderboard"],
    "ranks": USES["leaderboard"]._replace(options=USES["leaderboard"].options | {"pairs": False}),
    "calibration": _CHANCES._replace(rows=lambda size, seed: _chances(size, seed)),
    "shares": USES["shares"],
    "exceedance": USES["losses"],
}
OF_BELIEFS = {
    "densities": lambda: [[outof.Beta(4, 8), outof.Beta(33, 59)]],
    "cdf": lambda: [outof.Beta(4, 8)],
    "shaded": lambda: [outof.Beta(4, 8)],
    "gaussian": lambda: [outof.Beta(1, 21)],
    "priors": lambda: [3, 10, ["uniform", "jeffreys"]],
    "updates": lambda: [[(3, 10), (29, 90)]],
    "shapes": list,
    "coverage": lambda: [40],
    "simplex": lambda: [outof.Dirichlet([3, 5, 9])],
}


def _chances(size, seed):
    import polars as pl

    rng = np.random.default_rng(seed)
    return pl.DataFrame({"chance": (chance := rng.random(size)), "truth": rng.binomial(1, chance)})


def _result(use, size, seed):
    return [result_of(use, size, seed)]


def _shown(name, arguments):
    return getattr(outof.plot, name)(*arguments).to_dict()


def _by_altair(_):
    import altair as alt

    points = [{"x": at / 200, "y": at**2} for at in range(200)]
    return alt.Chart(alt.Data(values=points)).mark_line().encode(x="x:Q", y="y:Q").to_dict()


def _saved(kind, arguments):
    with TemporaryDirectory() as folder:
        outof.plot.save(outof.plot.intervals(*arguments), Path(folder, f"picture.{kind}"))


def _by_matplotlib(kind, arguments):
    from matplotlib.figure import Figure

    top, figure = arguments[0].nlargest(20, "mean"), Figure(layout="constrained")
    errors = (top[["lower", "upper"]].T - top["mean"]).abs()
    figure.subplots().errorbar(top["mean"], top["key"], xerr=errors, fmt="o")
    with TemporaryDirectory() as folder:
        figure.savefig(Path(folder, f"picture.{kind}"))


def jobs() -> Iterator[Job]:
    peers = {"Altair": _by_altair}
    for name, use in OF_RESULTS.items():
        sizes = (1000, min(use.sizes[-1], 100_000))
        yield Job(f"plot.{name}", partial(_result, use), partial(_shown, name), peers, sizes, runs=IN_A_LOOP)
    for name, arguments in OF_BELIEFS.items():
        yield Job(
            f"plot.{name}", lambda size, seed, make=arguments: make(), partial(_shown, name), peers, (1,)
        )
    for kind in ("svg", "png"):
        peers = {"Matplotlib": partial(_by_matplotlib, kind)}
        yield Job(f"plot.save, {kind}", partial(_result, USES["rates"]), partial(_saved, kind), peers, (100,))
