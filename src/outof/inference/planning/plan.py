"""`plan`: how many cases a question needs."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import (
    FloatArray,
    Floats,
    Integers,
    Mask,
    Numbers,
    Side,
    as_count,
    as_floats,
    as_level,
    common_shape,
    require,
    require_aligned,
)
from outof.errors import InputError, as_choice
from outof.inference.planning import sample_sizes
from outof.inference.planning.questions import questions_needed
from outof.inference.planning.sample_sizes import Limits
from outof.inference.rates.intervals import METHODS, Method, interval
from outof.inference.rates.priors import NAMED, PriorLike, as_prior, is_learned

USUAL_POWER = 0.8
# Between two models' results on a question, and between two attempts of one. The first has a median of 0.43
# on HumanEval+ and 0.33 on AIME. The second is 0.40 on tau-bench, 0.49 on AIME and 0.85 on CRUXEval.
USUAL_SIMILARITY, USUAL_CONSISTENCY = 0.4, 0.6
_OF_MODELS = ("attempts", "similarity", "consistency")
_WHOLE = ("questions", "total", "count", "verdict_typical", "verdict_total", "clusters", "verdict_clusters")
_OF_CLUSTERS = ("cluster_size", "correlation", "size_variation")
_OF_LIMITS = ("rate", "allow", "power", "method", "prior", "side")
_OF_LIFTS = ("rate", "power", "arms", "segments", *_OF_CLUSTERS, *_OF_MODELS)
_SIDES: dict[str, Side] = {"width": "both", "below": "upper", "above": "lower"}
# Each question, and the options that bear on it.
_QUESTIONS = {
    "width": ("rate", "method", "prior", *_OF_CLUSTERS),
    "below": _OF_LIMITS,
    "above": _OF_LIMITS,
    "lift": _OF_LIFTS,
    "difference": _OF_LIFTS,
}


@dataclass(frozen=True, slots=True, repr=False)
class Plan:
    """The answer of `plan`, as numbers or arrays. What does not apply to the question is None.

    Attributes:
        total: The cases needed. For a lift, those in each arm of a test that is looked at once.
        count: The events assumed for a width; the most that stay `below` a limit, or the fewest `above` it.
        lower: The lower limit that `interval` gives for `count` out of `total`.
        upper: Its upper limit.
        power: The chance of clearing the limit at the expected rate.
        verdict_typical: The cases in each arm at which `compare` gives its verdict half the time.
        verdict_total: The cases in each arm at which it gives its verdict with the chance `power`.
        clusters: The users or other clusters that hold `total` cases.
        verdict_clusters: The clusters that hold `verdict_total` cases.
        questions: The questions that both models must answer. `total` is then each model's attempts in all.
    """

    total: Floats
    count: Floats = None
    lower: Floats = None
    upper: Floats = None
    power: Floats = None
    verdict_typical: Floats = None
    verdict_total: Floats = None
    clusters: Floats = None
    verdict_clusters: Floats = None
    questions: Floats = None

    def to_dict(self) -> dict[str, Numbers | Integers]:
        """The fields that apply."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def __repr__(self) -> str:
        return f"Plan({', '.join(f'{name}={value!r}' for name, value in self.to_dict().items())})"


class IntervalOptions(TypedDict):
    method: Method
    prior: PriorLike
    side: Side


def plan(
    *,
    width: ArrayLike | None = None,
    below: ArrayLike | None = None,
    above: ArrayLike | None = None,
    lift: ArrayLike | None = None,
    difference: ArrayLike | None = None,
    rate: ArrayLike | None = None,
    allow: ArrayLike | None = None,
    power: ArrayLike | None = None,
    arms: ArrayLike | None = None,
    segments: ArrayLike | None = None,
    cluster_size: ArrayLike | None = None,
    correlation: ArrayLike | None = None,
    size_variation: ArrayLike | None = None,
    attempts: ArrayLike | None = None,
    similarity: ArrayLike | None = None,
    consistency: ArrayLike | None = None,
    level: float = 0.95,
    method: Method | None = None,
    prior: "PriorLike | None" = None,
    side: Side | None = None,
) -> Plan:
    """The sample size for an A/B test, an interval's width or a limit. Numbers but `level` may be arrays.

    Args:
        width: For an interval no wider than this from end to end: 0.06 for 3 points either way.
        below: To show that the rate is below this limit.
        above: To show that it is above this one.
        lift: To detect a change by this share of `rate`: 0.1 for 10% more, -0.1 for 10% fewer.
        difference: To detect a change by this much: 0.01 for one point more.
        rate: The rate expected; for a change, the control's. Without it, a width is for the worst case.
        allow: How many failures a test against a limit permits. Without it or `rate`, none.
        power: The chance of success, if `rate` and the change are as given. Left out, 0.8.
        arms: The number of arms, control included, all of one size. Left out, 2.
        segments: The number of segments or experiments that `compare` will judge together.
        cluster_size: Where cases come in clusters, such as one user's views, the mean number in each.
        correlation: How alike two cases of one cluster are, from 0 to 1: the intraclass correlation.
        size_variation: The standard deviation of the clusters' sizes over their mean. Left out, 0.
        attempts: To tell two models apart in `leaderboard`, each one's attempts at each shared question.
        similarity: The correlation between the two models' results on a question. Left out, 0.4.
        consistency: The correlation between two attempts of one model. Left out, 0.6.
        level: The level of the interval, or one minus the risk of a false winner.
        method: As in `interval`. Left out, a limit is shown by `"clopper-pearson"` unless there is a `prior`.
        prior: As in `interval`: a name or two shapes.
        side: `"both"` if a two-sided interval must clear the limit. Left out, a one-sided one must.

    Raises:
        InputError: The question is unclear, or no number of cases can answer it.
    """
    numbers = {"width": width, "below": below, "above": above, "lift": lift, "difference": difference}
    numbers |= {"rate": rate, "allow": allow, "power": power, "arms": arms, "segments": segments}
    numbers |= {"cluster_size": cluster_size, "correlation": correlation, "size_variation": size_variation}
    require_aligned(**numbers)
    numbers |= {"attempts": attempts, "similarity": similarity, "consistency": consistency}
    given = {name: as_floats(name, value) for name, value in numbers.items() if value is not None}
    choices = {"method": method, "prior": prior, "side": side}
    question = _question([*given, *(name for name, value in choices.items() if value is not None)])
    _check_ranges(given)
    shape, level = common_shape(**given), as_level(level)
    given = {name: np.broadcast_to(value, shape) for name, value in given.items()}
    if question in ("lift", "difference"):
        answer = _to_detect(question, given, level)
    else:
        options = interval_options(question, method, prior, side)
        limits: Limits = partial(interval, level=level, **options)
        if question == "width":
            answer = _to_narrow(given, limits, options["prior"])
        else:
            answer = _to_clear(question, given, limits)
        answer["lower"], answer["upper"] = limits(answer["count"], answer["total"])
    if any(name in given for name in _OF_CLUSTERS):
        answer = _in_clusters(answer, given)
    arrays = {name: np.array(value, np.int64 if name in _WHOLE else float) for name, value in answer.items()}
    return Plan(**{name: values if shape else values.item() for name, values in arrays.items()})


def _question(names: list[str]) -> str:
    asked = [name for name in names if name in _QUESTIONS]
    if len(asked) != 1:
        found = f", not {' and '.join(asked)}" if asked else ""
        raise InputError(f"Give one of width, below, above, lift or difference{found}.")
    if asked[0] in ("below", "above") and not set(names).isdisjoint(_OF_CLUSTERS):
        raise InputError("An exact limit needs independent cases. Plan for it with each cluster as one case.")
    if idle := [name for name in names if name not in (*asked, *_QUESTIONS[asked[0]])]:
        raise InputError(f"{idle[0]} has no bearing on a plan for {asked[0]}. Leave it out.")
    return asked[0]


def _check_ranges(given: dict[str, FloatArray]) -> None:
    for name, value in given.items():
        if name in ("width", "below", "above", "power"):
            message = name + " is {value}, but it must lie between 0 and 1. For 5%, give 0.05."
            require((value > 0) & (value < 1), message, value=value)
        elif name in ("cluster_size", "size_variation"):
            least = int(name == "cluster_size")
            require(
                (value >= least) & (value <= 1e9),
                name + " is {value}. " + f"Give {least} or more.",
                value=value,
            )
        elif name in ("rate", "correlation", "similarity", "consistency"):
            message = name + " is {value}, but it must be from 0 to 1. For 5%, give 0.05."
            require((value >= 0) & (value <= 1), message, value=value)
        elif fewest := {"arms": 2, "segments": 1, "attempts": 1}.get(name):
            message = name + " is {value}. " + f"Give {fewest} or more."
            require(as_count(name, value) >= fewest, message, value=value)
        elif name == "allow":
            as_count(name, value)
        else:
            require(np.isfinite(value), name + " is {value}. Give a number: for 10%, 0.1.", value=value)


def interval_options(
    question: str, method: Method | None, prior: "PriorLike | None", side: Side | None
) -> IntervalOptions:
    """The options of `interval` that a plan for a width or a limit is made for."""
    if method is None:
        method = "equal-tailed" if question == "width" or prior is not None else "clopper-pearson"
    as_choice("method", method, [name for name in METHODS if name != "wald"])
    prior = "uniform" if prior is None else prior
    if is_learned(prior) or (fixed := as_prior(prior)) is NAMED["haldane"] or np.ndim(fixed.alpha):
        raise InputError('A plan takes the prior "uniform" or "jeffreys", or two numbers as its shapes.')
    own_side = _SIDES[question]
    if side is not None:
        as_choice("side", side, (own_side, "both"))
    return {"method": method, "prior": prior, "side": side or own_side}


def _to_narrow(given: dict[str, FloatArray], limits: Limits, prior: PriorLike) -> dict[str, FloatArray]:
    shapes, rate = as_prior(prior), given.get("rate")

    def count_in(total: FloatArray) -> FloatArray:
        if rate is None:
            return np.clip(np.round((total + shapes.beta - shapes.alpha) / 2), 0, total)
        return np.round(rate * total)

    total = sample_sizes.for_width(given["width"], count_in, limits)
    return {"total": total, "count": count_in(total)}


def _to_clear(question: str, given: dict[str, FloatArray], limits: Limits) -> dict[str, FloatArray]:
    limit, rate, is_below = given[question], given.get("rate"), question == "below"

    def clears(against: FloatArray, total: FloatArray) -> Mask:
        return limits(against, total)[1] < limit if is_below else limits(total - against, total)[0] > limit

    if "power" in given and (rate is None or "allow" in given):
        raise InputError("power sets how many cases to allow, from the rate expected. Give rate, not allow.")
    allowed = given.get("allow", np.zeros_like(limit))
    if rate is not None:
        message = "rate is {rate}, so no number of cases can show that it is " + question + " {limit}."
        require(rate < limit if is_below else rate > limit, message, rate=rate, limit=limit)
        rate = rate if is_below else 1 - rate
        if "allow" not in given:
            allowed = sample_sizes.allowance_for_power(rate, given.get("power", USUAL_POWER), clears)
    total = sample_sizes.for_allowance(allowed, clears)
    answer = {"total": total, "count": allowed if is_below else total - allowed}
    if rate is not None:
        answer["power"] = sample_sizes.chance_of_at_most(allowed, total, rate)
    return answer


def changed_rate(question: str, rate: Numbers, change: Numbers) -> Floats:
    """The rate after a lift or a difference."""
    return rate * (1 + change) if question == "lift" else rate + change


def _to_detect(question: str, given: dict[str, FloatArray], level: float) -> dict[str, FloatArray]:
    if "rate" not in given:
        raise InputError(f"A plan for a {question} needs rate, the rate expected of the control.")
    rate, change = given["rate"], given[question]
    other = changed_rate(question, rate, change)
    require(
        (other >= 0) & (other <= 1) & (other != rate) & (np.abs(other - rate) < 1),
        f"A {question}"
        + " of {change} takes a rate of {rate} to {other:.6g}. Give one that leads to another "
        "rate between 0 and 1: for 10%, give 0.1.",
        change=change,
        rate=rate,
        other=other,
    )
    if not given.keys().isdisjoint(_OF_MODELS):
        return _for_models(given, other, level)
    risk = (1 - level) / ((given.get("arms", 2) - 1) * given.get("segments", 1))
    power = given.get("power", USUAL_POWER)
    powers = np.stack([np.broadcast_to(chance, rate.shape) for chance in (power, 0.5)])
    most, typical = sample_sizes.for_verdict(rate, other, risk, powers)
    return {
        "verdict_total": most,
        "verdict_typical": typical,
        "total": sample_sizes.for_fixed_test(rate, other, risk, power),
    }


def _for_models(given: dict[str, FloatArray], other: FloatArray, level: float) -> dict[str, FloatArray]:
    if idle := [name for name in ("arms", "segments", *_OF_CLUSTERS) if name in given]:
        raise InputError(f"{idle[0]} has no bearing on a plan for two models' attempts. Leave it out.")
    attempts, power = given.get("attempts", 1), given.get("power", USUAL_POWER)
    similarity, consistency = correlations(given)
    require(
        (attempts == 1) | np.less_equal(similarity, consistency),
        "similarity is {similarity} and consistency {consistency}, but a model cannot agree with another "
        "more than with itself. Give a consistency at least as high.",
        similarity=similarity,
        consistency=consistency,
    )
    questions = questions_needed(given["rate"], other, attempts, similarity, consistency, level, power)
    require(questions * attempts <= 1e15, "That would take more than 1e15 attempts. Ask for less.")
    return {"total": questions * attempts, "questions": questions}


def correlations(given: Mapping[str, Numbers]) -> tuple[Numbers, Numbers]:
    """The similarity and the consistency that a plan for two models assumes."""
    return given.get("similarity", USUAL_SIMILARITY), given.get("consistency", USUAL_CONSISTENCY)


def _in_clusters(answer: dict[str, FloatArray], given: dict[str, FloatArray]) -> dict[str, FloatArray]:
    """The cases that say as much as these independent ones, by Kish's design effect for unequal clusters."""
    if "cluster_size" not in given or "correlation" not in given:
        raise InputError(
            "A plan for clusters needs cluster_size and correlation. A pilot's compare gives both."
        )
    size = given["cluster_size"]
    effect = 1 + ((1 + given.get("size_variation", 0) ** 2) * size - 1) * given["correlation"]
    # The rounding keeps a product that should be whole from gaining a case.
    answer = answer | {name: np.ceil(np.round(answer[name] * effect, 6)) for name in _WHOLE if name in answer}
    require(
        answer.get("verdict_total", answer["total"]) <= 1e15,
        "That would take more than 1e15 cases. Ask for less.",
    )
    totals = {"clusters": "total", "verdict_clusters": "verdict_total"}
    return answer | {name: np.ceil(answer[cases] / size) for name, cases in totals.items() if cases in answer}
