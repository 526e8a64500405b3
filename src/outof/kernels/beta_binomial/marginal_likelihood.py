"""How well a Beta prior predicts a count: the log of the beta-binomial mass, less what no prior affects.

It is the log of B(a + k, b + f) / B(a, b) for k events and f failures, less the binomial log likelihood at
k / (k + f). Learning a prior asks for it many times per group, so it trades the last digits of
`beta_binomial` for a fraction of the time. It takes fractional counts, and totals up to 1e60.
"""

from outof.kernels.beta.prefactor import peaks
from outof.kernels.compiler.lanes import CHUNK, Lane, Work, layout, routine, sweep
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import clip, larger, where
from outof.kernels.special.elementary import exp, log_of_normal

WORK = layout("count total logit strength alpha beta factor result", CHUNK)


@sweep
def _shapes(lane: Work) -> None:
    odds, strength = exp(clip(lane.logit, -150.0, 150.0)), clip(lane.strength, 1e-20, 1e60)
    lane.beta = strength / (1.0 + odds)
    lane.alpha = odds * lane.beta


@sweep
def _prior_factor(lane: Work) -> None:
    """Raising both shapes by 1 brings them within Stirling's range, at the price of a rational factor."""
    a, b = lane.alpha, lane.beta
    lane.factor = peaks(a + 1.0, b + 1.0, rough=True) * (a * b / ((a + b) * (a + b + 1.0)))


@sweep
def _posterior_factor(lane: Work) -> None:
    a, b = lane.alpha + lane.count, lane.beta + (lane.total - lane.count)
    lane.factor = lane.factor * ((a + b) * (a + b + 1.0)) / (a * b * peaks(a + 1.0, b + 1.0, rough=True))


def _log_ratio(weight: Lane, excess: Lane, whole: Lane) -> Lane:
    """weight log(whole / weight), where whole - weight is known more precisely as `excess`."""
    inverse = 1.0 / larger(weight, 1e-100)
    change = excess * inverse
    near = abs(change) < 0.5
    ratio = where(near, 1.0 + change, larger(whole * inverse, 1e-300))
    return weight * (log_of_normal(ratio) + where(near, change - (ratio - 1.0), 0.0))


def _pull(k: Lane, f: Lane, a: Lane, b: Lane) -> Lane:
    """The log likelihood of k and f at their rate when pooled with a and b, less that at their own."""
    inverse = 1.0 / ((k + f) + (a + b))
    excess, share = (a * f - b * k) * inverse, (k + f) * inverse
    return _log_ratio(k, excess, (k + a) * share) + _log_ratio(f, -excess, (f + b) * share)


@sweep
def _counts_part(lane: Work) -> None:
    pull = _pull(lane.count, lane.total - lane.count, lane.alpha + 1.0, lane.beta + 1.0)
    lane.result = log_of_normal(lane.factor) + pull


@sweep
def _prior_part(lane: Work) -> None:
    lane.result = lane.result + _pull(lane.alpha + 1.0, lane.beta + 1.0, lane.count, lane.total - lane.count)


@routine
def log_evidence(work: Work, size: int) -> int:
    _shapes(work, size)
    _prior_factor(work, size)
    _posterior_factor(work, size)
    _counts_part(work, size)
    _prior_part(work, size)
    return 0


evidence = Kernel(log_evidence, WORK, "count total logit strength", "result")
