"""The figures that `outof posterior` reports after each count."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from outof.analyses.rates.estimator import Estimator
from outof.checks import as_counts, as_events, as_probability
from outof.distributions.beta import Beta

Summary: TypeAlias = dict[str, Any]

# The Gaussian shortcut is called safe when no value of its cdf is off by more than this.
SAFE_ERROR = 0.01


@dataclass(frozen=True, slots=True)
class Questions:
    """What is asked of the posterior. At `odds`, a bet on above wins the first or loses the second."""

    estimator: Estimator
    threshold: float | None
    odds: tuple[float, float]
    forecast: float | None

    def __post_init__(self) -> None:
        size = self.estimator.size
        if self.threshold is not None and size.whole:
            as_probability("threshold", self.threshold)
        if self.forecast is not None:
            self.estimator.next_size(self.forecast)


def summarise(pairs: Sequence[tuple[float, float]], questions: Questions) -> list[Summary]:
    """One summary for each count, of it and all those before it."""
    check = as_counts if questions.estimator.size.whole else as_events
    counts, sizes = zip(*(check(*pair) for pair in pairs), strict=True)
    return [
        _summary(math.fsum(counts[:seen]), math.fsum(sizes[:seen]), questions)
        for seen in range(1, len(pairs) + 1)
    ]


def _summary(count: float, size: float, questions: Questions) -> Summary:
    estimator = questions.estimator
    belief = estimator.posterior(count, size)
    summary: Summary = {
        "count": int(count),
        estimator.size.name: int(size) if estimator.size.whole else size,
        "observed": count / size if size else math.nan,
        "mean": belief.mean(),
        "median": belief.median(),
        "mode": belief.mode(),
        "std": belief.std(),
        **_named("", estimator.limits(count, size)),
        "alpha": belief.alpha,
        "beta": belief.beta,
        **_named("equal_tailed_", replace(estimator, method="equal-tailed", side="both").limits(count, size)),
        **_named("shortest_", replace(estimator, method="shortest", side="both").limits(count, size)),
    }
    if isinstance(belief, Beta):
        summary |= _shortcut(belief, estimator.level)
    if questions.threshold is not None:
        summary |= _bet(belief.sf(questions.threshold), belief.cdf(questions.threshold), *questions.odds)
    if questions.forecast is not None:
        limits = _named("next_", estimator.forecast(belief, questions.forecast))
        summary |= {name: int(limit) if math.isfinite(limit) else None for name, limit in limits.items()}
    return summary


def _named(prefix: str, limits: tuple[float, float]) -> Summary:
    return {f"{prefix}lower": float(limits[0]), f"{prefix}upper": float(limits[1])}


def _shortcut(belief: Beta, level: float) -> Summary:
    gaussian = belief.gaussian()
    (lower, upper), error = gaussian.interval(level), gaussian.error()
    is_safe = bool(error <= SAFE_ERROR and lower >= 0 and upper <= 1)
    return {**_named("gaussian_", (lower, upper)), "gaussian_error": error, "gaussian_safe": is_safe}


def _bet(above: float, below: float, win: float, stake: float) -> Summary:
    """The two sides of one bet: what either gains, the other loses."""
    gains, losses = above * win, below * stake
    is_fair = math.isclose(gains, losses, rel_tol=1e-12)
    return {
        "p_above": above,
        "p_below": below,
        "bet": "neither" if is_fair else "above" if gains > losses else "below",
        "expected_gain": 0.0 if is_fair else abs(gains - losses),
    }
