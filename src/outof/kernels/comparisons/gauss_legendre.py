"""Many integrals over logits at once, by Gauss-Legendre panels that are halved until they are smooth."""

import functools
from collections.abc import Callable

import numpy as np

from outof.checks import FloatArray, Integers, Numbers, unconverged
from outof.kernels.beta.limits import find_limits

NODES = 32
# A panel's last Legendre coefficients may be this share of its integral. The rule's error is near its square.
ROUGHNESS = 1e-5
MOST_HALVINGS = 40
# A Beta's range leaves out this much probability at each end.
OUTSIDE = 1e-16


@functools.cache
def _rule() -> tuple[FloatArray, FloatArray]:
    """Nodes on (-1, 1), and the weights that give the integral and the last two coefficients."""
    nodes, weights = np.polynomial.legendre.leggauss(NODES)
    last = np.polynomial.legendre.legvander(nodes, NODES - 1)[:, -2:] * (NODES - 1)
    return nodes, np.column_stack([weights, weights[:, None] * last]).T.copy()


def logit_range(alpha: FloatArray, beta: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Logits between which a Beta has all but `OUTSIDE` of its probability on each side."""
    (low, high), (high_rest, low_rest) = find_limits(alpha, beta, OUTSIDE), find_limits(beta, alpha, OUTSIDE)

    def log(x: FloatArray, shape: FloatArray) -> FloatArray:
        # Where a limit underflows, the tail falls off as x^shape.
        return np.log(np.maximum(x, 1e-300)) + np.where(x < 1e-300, np.log(OUTSIDE) / shape, 0.0)

    rest, other = np.log(np.maximum(low_rest, 1e-300)), np.log(np.maximum(high, 1e-300))
    return log(low, alpha) - rest, other - log(high_rest, beta)


def integrate(
    function: Callable[[Integers, FloatArray], FloatArray], edges: FloatArray, floor: Numbers
) -> FloatArray:
    """The integrals of `function(owners, logits)` between each row's first and last `edges`.

    The function is given panels' logits as rows, and the row of `edges` that each belongs to. It returns its
    integrands along a new first axis, and so does this. Each is right to about 1e-10 of itself or `floor`.
    A bell much narrower than the range must have edges of its own, or it could fall between the nodes.
    """
    nodes, weights = _rule()
    # The panels are laid in arcsinh of the logit, which reins in the long tails of tiny shapes.
    edges = np.arcsinh(edges)
    owners, columns = np.nonzero(edges[:, 1:] > edges[:, :-1])
    start, stop, total = edges[owners, columns], edges[owners, columns + 1], np.zeros(1)

    def sums(values: FloatArray) -> FloatArray:
        return np.array([np.bincount(owners, row, len(edges)) for row in values])

    for _ in range(MOST_HALVINGS):
        middle, half = (start + stop) / 2, (stop - start) / 2
        logits = np.sinh(middle[:, None] + half[:, None] * nodes)
        values = function(owners, logits) * np.sqrt(1 + logits * logits)
        area, *last = np.einsum("kn,ipn->kip", weights, values) * half
        scale = np.maximum(total + sums(area), floor)[:, owners]
        rough = (np.abs(last).sum(axis=0) > ROUGHNESS * scale).any(axis=0) & (half > 1e-12)
        total = total + sums(area * ~rough)
        if not rough.any():
            return total
        owners = np.tile(owners[rough], 2)
        start, stop = np.append(start[rough], middle[rough]), np.append(middle[rough], stop[rough])
    raise unconverged("An integral")
