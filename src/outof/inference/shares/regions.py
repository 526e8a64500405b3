"""Where a Dirichlet of three categories lies: points spread as its probability is, and a region's outline.

The first share, and the second as a share of the remainder, are independent Betas. In their logits the
density is log-concave whatever the shapes, so its contours are closed even where the shares' density spikes.
"""

import numpy as np

from outof.checks import FloatArray
from outof.distributions.beta import Beta
from outof.kernels.roots import bisect

_NODES, _HALVINGS, _CORNERS = 400, 60, 241
_GOLDEN = (5**0.5 - 1) / 2
# Past this logit a share is 0 or 1 to any eye, and the logarithms still hold it.
_FAR = 700.0


def spread_points(alpha: FloatArray, number: int) -> FloatArray:
    """Three rows of shares. Each column stands for an equal part of the probability."""
    first, second = _sticks(alpha)
    steps = np.arange(number) + 0.5
    return _shares(first.ppf(steps / number), second.ppf(steps * _GOLDEN % 1))


def outline(alpha: FloatArray, level: float) -> FloatArray:
    """Three rows of shares, which go once round a region that holds `level` of the probability."""
    sticks, p = _sticks(alpha), (np.arange(_NODES) + 0.5) / _NODES
    falls = []
    for stick in sticks:
        x, rest = np.maximum([stick.ppf(p), Beta(stick.beta, stick.alpha).isf(p)], np.exp(-_FAR))
        falls.append(_fall(stick, np.log(x) - np.log(rest)))
    depth = np.quantile(np.add.outer(*falls), level)
    angle = np.linspace(0, 2 * np.pi, _CORNERS)
    ways = zip(sticks, (np.cos(angle), np.sin(angle)), strict=True)
    return _shares(*(_fallen_by(stick, depth * way**2, np.sign(way)) for stick, way in ways))


def _sticks(alpha: FloatArray) -> tuple[Beta, Beta]:
    return Beta(alpha[0], alpha[1] + alpha[2]), Beta(alpha[1], alpha[2])


def _shares(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.array([first, (1 - first) * second, (1 - first) * (1 - second)])


def _fall(stick: Beta, logit: FloatArray) -> FloatArray:
    """How far the log density of the logit is below its peak."""
    a, b = stick.alpha, stick.beta
    return a * (np.logaddexp(0, -logit) - np.log1p(b / a)) + b * (np.logaddexp(0, logit) - np.log1p(a / b))


def _fallen_by(stick: Beta, depth: FloatArray, side: FloatArray) -> FloatArray:
    peak = np.full(len(side), np.log(stick.alpha / stick.beta))
    inner, _ = bisect(lambda logit: _fall(stick, logit) > depth, peak, side * _FAR, _HALVINGS)
    return 1 / (1 + np.exp(-inner))
