"""A block of points (a, b, x) on Beta distributions, and the prefactor at each."""

from outof.kernels.beta.prefactor import combine, deviance, peaks, share
from outof.kernels.compiler.lanes import Work, layout, routine, sweep

# Where a method works on the points that fall to it: their places and values, and rows for its state.
QUEUE = layout(
    "alpha beta x y slope exponent scale ratio upper value inverse carry going", indices="home kept"
)

# Given: alpha, beta, x and y = 1 - x, of which the smaller is exact. Found: `prefactor`, which is also
# `scale` exp(`exponent`), and one tail as `ratio` times it; `upper` says which tail.
POINTS = layout(
    "alpha beta x y peaks exponent scale prefactor slope ratio upper method "
    "first first_low second second_low",
    mirrored=layout("alpha beta x y slope"),
    queue=QUEUE,
)


@sweep
def find_peaks(point: Work) -> None:
    """The part of the prefactor that depends on the shapes alone."""
    point.peaks = peaks(point.alpha, point.beta)


@sweep
def _shares(point: Work) -> None:
    point.first, point.first_low = share(point.alpha, point.beta, point.x, point.y)
    point.second, point.second_low = share(point.alpha, point.beta, point.y, point.x)


@sweep
def _first_deviance(point: Work) -> None:
    point.first, point.first_low = deviance(point.alpha, point.first, point.first_low)


@sweep
def _second_deviance(point: Work) -> None:
    point.second, point.second_low = deviance(point.beta, point.second, point.second_low)


@sweep
def _combine(point: Work) -> None:
    point.exponent, correction = combine(point.first, point.first_low, point.second, point.second_low)
    point.scale = point.peaks * correction


@routine
def find_prefactors(points: Work, n: int) -> None:
    """Needs the peaks. Short sweeps are quicker than one long one, which would run out of registers."""
    _shares(points, n)
    _first_deviance(points, n)
    _second_deviance(points, n)
    _combine(points, n)
