"""Where a Dirichlet of three categories lies: points spread as its probability is, and a region's outline.

The first share, and the second as a share of the remainder, are independent Betas. In their logits the
density is log-concave whatever the shapes, so its contours are closed even where the shares' density spikes.
"""

from typing import Any

import numpy as np

from outof.distributions.beta import Beta
from outof.kernels.roots import bisect

_NODES, _HALVINGS, _CORNERS = 400, 60, 241
_GOLDEN = (5**0.5 - 1) / 2
# Past this logit a share is 0 or 1 to any eye, and the logarithms still hold it.
_FAR = 700.0


def spread_points(alpha: Any, number: int) -> Any:
    """Three rows of shares. Each column stands for an equal part of the probability."""
    first, second = _sticks(alpha)
    steps = np.arange(number) + 0.5
    return _shares(first.ppf(steps / number), second.ppf(steps * _GOLDEN % 1))


def outline(alpha: Any, level: float) -> Any:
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


def _sticks(alpha: Any) -> tuple[Beta, Beta]:
    return Beta(alpha[0], alpha[1] + alpha[2]), Beta(alpha[1], alpha[2])


def _shares(first: Any, second: Any) -> Any:
    return np.array([first, (1 - first) * second, (1 - first) * (1 - second)])


def _fall(stick: Beta, logit: Any) -> Any:
    """How far the log density of the logit is below its peak."""
    a, b = stick.alpha, stick.beta
    return a * (np.logaddexp(0, -logit) - np.log1p(b / a)) + b * (np.logaddexp(0, logit) - np.log1p(a / b))


def _fallen_by(stick: Beta, depth: Any, side: Any) -> Any:
    peak = np.full(len(side), np.log(stick.alpha / stick.beta))
    inner, _ = bisect(lambda logit: _fall(stick, logit) > depth, peak, side * _FAR, _HALVINGS)
    return 1 / (1 + np.exp(-inner))
