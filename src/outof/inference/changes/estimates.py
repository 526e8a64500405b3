"""What a state says of its groups: the baseline, the rate now, and the change that could be seen."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.inference.changes.state import Conditions, Rules, State, on_lanes
from outof.kernels.changes import estimate_now, wobble_of


class Rates(NamedTuple):
    baseline: FloatArray
    mean: FloatArray
    lower: FloatArray
    upper: FloatArray


def levels_now(groups: State, conditions: Conditions, rules: Rules) -> list[FloatArray]:
    """The odds now, the variance of their logarithm, and that variance if nothing has changed of late."""
    return on_lanes(estimate_now, [groups[name] for name in estimate_now.inputs], conditions.settings(rules))


def snapshot(groups: State, mix: FloatArray | float, conditions: Conditions, rules: Rules) -> State:
    """The odds of the `baseline` and `now` at a case mix, with what the groups share put back."""
    now, variance, _ = levels_now(groups, conditions, rules)
    factor, former = mix * np.exp(groups["shared"]), groups["former_odds"]
    baseline = np.where(former > 0, former, rules.target_odds or groups["odds"])
    return {"baseline": baseline * factor, "now": now * factor, "variance": variance + conditions.doubt}


def rates_of(levels: State, level: float, rules: Rules) -> Rates:
    """From a snapshot. A steady group without wobble has about the limits of Jeffreys's prior."""
    now, variance = levels["now"], levels["variance"]
    # With shapes below a half, which no count gives, the limits would close in on 0.
    precision = np.maximum(1 / variance, 0.5 / (1 + np.minimum(now, 1 / now) * rules.is_bounded))
    belief = (
        Beta(precision * (1 + now), precision * (1 + 1 / now))
        if rules.is_bounded
        else Gamma(precision, precision / now)
    )
    lower, upper = belief.interval(level)
    baseline = rules.rate(levels["baseline"]) if rules.target is None else np.full(len(now), rules.target)
    return Rates(baseline, rules.rate(now), np.asarray(lower), np.asarray(upper))


def visible_rise(groups: State, periods: int, conditions: Conditions, rules: Rules) -> FloatArray:
    """The factor on the odds that would raise an alarm within so many periods, about half of the time."""
    wobble = wobble_of(SimpleNamespace(**groups), conditions.wobble, conditions.borrowed)
    share = 1 / periods + groups["concentration"] * (rules.target is None)
    luck = share / (groups["information"] * groups["concentration"])
    variance = luck + share * wobble / (1 - conditions.correlation) ** 2
    shift = np.sqrt(2 * np.log(conditions.quiet_periods) * variance)
    # Luck is steady on the scale of a count's square root, and wobble on that of its logarithm.
    by_luck = luck / variance
    return np.exp(np.minimum(by_luck * 2 * np.log1p(shift / 2) + (1 - by_luck) * shift, 50))
