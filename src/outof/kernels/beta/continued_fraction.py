"""The lower tail by the continued fraction of DiDonato and Morris (1992), summed by Steed's method.

It is the even part of DLMF 8.17.22, written in a y - b x so that nothing cancels at large shapes. It holds
for x below (a + 1) / (a + b + 2). Near that bound the terms needed grow with the smaller shape, so large
shapes near their centre go to `temme`.
"""

from outof.checks import Mask
from outof.kernels.compiler.lanes import Lane, Row, Work, gather, routine, scatter, select, sweep
from outof.kernels.special.arithmetic import flag

TERMS_PER_ROUND = 3
# The slowest points sent here, a shape near 0 with (a + b) x = 2, take under 60 terms.
MOST_TERMS = 300


@sweep
def _begin(point: Work) -> None:
    point.value = point.alpha / (point.alpha + 1.0) * (point.slope + 1.0)
    point.inverse, point.carry = 0.0, 1.0


@sweep
def _advance(point: Work, k: Lane) -> Mask:
    """Add the terms from the k-th on. A carry of zero freezes the lane, whatever its neighbours need."""
    a, b, x, value, inverse, carry = point.alpha, point.beta, point.x, point.value, point.inverse, point.carry
    after = 1.0 / (a + (2.0 * k - 1.0))
    for _ in range(TERMS_PER_ROUND):
        before, after = after, 1.0 / (a + (2.0 * k + 1.0))
        shared = k * (b - k) * (x * before)
        numerator = (a + (k - 1.0)) * (((a + b) + (k - 1.0)) * (x * before)) * shared
        denominator = (k + shared) + (a + k) * after * ((point.slope + 1.0) + k * (1.0 + point.y))
        inverse = 1.0 / (denominator + numerator * inverse)
        change = numerator * carry * inverse
        value, carry, k = value + change, -change * inverse, k + 1.0
    going = abs(change) > 2.0**-52 * value
    point.value, point.inverse, point.carry, point.going = value, inverse, carry * flag(going), flag(going)
    return going


@sweep
def _finish(point: Work) -> None:
    point.ratio = 1.0 / point.value


@routine
def ratios_by_fraction(queue: Work, n: int, ratios: Row) -> int:
    """Store the lower tail over the prefactor at each point's home. Returns how many did not converge."""
    _begin(queue, n)
    for k in range(1, MOST_TERMS, TERMS_PER_ROUND):
        left = _advance(queue, n, k)
        # Compacting the unfinished lanes costs about one iteration, so it waits until most lanes are idle.
        if 3 * left <= n:
            _finish(queue, n)
            scatter(queue.ratio, queue.home, ratios, n)
            if left == 0:
                return 0
            n = select(queue.going, 1.0, n, queue.kept)
            for row in (queue.alpha, queue.beta, queue.x, queue.y, queue.slope):
                gather(row, queue.kept, row, n)
            for row in (queue.value, queue.inverse, queue.carry):
                gather(row, queue.kept, row, n)
            gather(queue.home, queue.kept, queue.home, n)
    return n
