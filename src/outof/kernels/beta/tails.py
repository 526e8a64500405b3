"""Chooses a method for each point, and finds the tail that can be had to full precision there."""

from outof.checks import Mask
from outof.kernels.beta.continued_fraction import ratios_by_fraction
from outof.kernels.beta.prefactor import find_prefactors, slope
from outof.kernels.beta.small_shape import ratios_of_small_shape
from outof.kernels.beta.temme import ratios_by_temme, suits_temme
from outof.kernels.compiler.lanes import Lane, Work, gather, routine, scatter, select, sweep
from outof.kernels.special.arithmetic import flag, swapped, where
from outof.kernels.special.elementary import times_exp

FRACTION, TEMME, SMALL_SHAPE = 0.0, 1.0, 2.0


def _near_small_shape(shape: Lane, x: Lane, total: Lane) -> Mask:
    """Just past its bound the fraction is at its slowest, and the series for a shape below 1 still holds."""
    return (shape < 1.0) & (x < 0.3) & (total * x < 2.0)


@sweep
def _multiply_out(point: Work) -> None:
    point.prefactor = times_exp(point.scale, point.exponent)


@sweep
def _choose(point: Work) -> None:
    """Each method finds a lower tail, so a point whose upper tail is wanted is mirrored."""
    a, b, x, y, view = point.alpha, point.beta, point.x, point.y, point.mirrored
    point.slope = slope(a, b, x, y)
    central = suits_temme((a + b) / (a * b), point.exponent)
    mirror = point.slope < where(central, 0.0, x - y)
    mirror = (mirror & ~_near_small_shape(a, x, a + b)) | _near_small_shape(b, y, a + b)
    view.alpha, view.beta = swapped(mirror, a, b)
    view.x, view.y = swapped(mirror, x, y)
    view.slope, point.upper = where(mirror, -point.slope, point.slope), flag(mirror)

    # The first terms of its series tell where the lower tail may be near 1.
    spread = (a + b) * view.x
    large = point.prefactor * (1.0 + 4.0 * spread) > 0.95 * view.alpha
    series = (view.alpha < 1.0) & (large | (spread > 0.5))
    point.method = where(central, TEMME, where(series, SMALL_SHAPE, FRACTION))


@routine
def _enqueue(points: Work, n: int, method: float) -> int:
    """Queue the points that fall to a method, with what that method needs of them."""
    queue, view, home = points.queue, points.mirrored, points.queue.home
    n = select(points.method, method, n, home)
    gather(view.alpha, home, queue.alpha, n)
    gather(view.beta, home, queue.beta, n)
    if method != TEMME:
        gather(view.x, home, queue.x, n)
    if method == FRACTION:
        gather(view.y, home, queue.y, n)
        gather(view.slope, home, queue.slope, n)
    elif method == TEMME:
        gather(points.exponent, home, queue.exponent, n)
        gather(points.scale, home, queue.scale, n)
    else:
        gather(points.prefactor, home, queue.scale, n)
        gather(points.upper, home, queue.upper, n)
    return n


@routine
def find_tails(points: Work, n: int) -> int:
    """Needs the peaks. Returns how many points did not converge."""
    queue = points.queue
    find_prefactors(points, n)
    _multiply_out(points, n)
    _choose(points, n)

    queued = _enqueue(points, n, TEMME)
    ratios_by_temme(queue, queued)
    scatter(queue.ratio, queue.home, points.ratio, queued)

    queued = _enqueue(points, n, SMALL_SHAPE)
    ratios_of_small_shape(queue, queued)
    scatter(queue.ratio, queue.home, points.ratio, queued)
    scatter(queue.upper, queue.home, points.upper, queued)

    return ratios_by_fraction(queue, _enqueue(points, n, FRACTION), points.ratio)
