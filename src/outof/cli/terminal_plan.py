"""A plan in words."""

import shutil
import textwrap
from collections.abc import Mapping
from typing import Any

from outof.data.sizes import TOTAL
from outof.inference.planning.plan import USUAL_POWER, Plan, changed_rate, correlations, interval_options
from outof.inference.planning.plan import plan as make_plan
from outof.views.formatting import interval_title, scale_for
from outof.wording import counted


def describe(plan: Plan, asked: Mapping[str, Any]) -> str:
    """`asked` holds the options that were given."""
    question = next(name for name in ("width", "below", "above", "lift", "difference") if name in asked)
    tell = _change if plan.count is None else _width if question == "width" else _limit
    tell = tell if plan.questions is None else _models
    columns = shutil.get_terminal_size().columns
    return "\n".join(
        textwrap.fill(line, columns, break_on_hyphens=False) for line in tell(plan, question, asked)
    )


def _percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def _interval(plan: Plan, question: str, asked: Mapping[str, Any]) -> str:
    options = interval_options(question, *map(asked.get, ("method", "prior", "side")))
    limits = {"both": (plan.lower, plan.upper), "lower": (plan.lower,), "upper": (plan.upper,)}[
        options["side"]
    ]
    # Enough digits to show that the goal is met, which it is by very little.
    reached = {"width": plan.upper - plan.lower, "below": plan.upper, "above": plan.lower}[question]
    scale = scale_for(TOTAL, [], [max(abs(reached - asked[question]), (plan.upper - plan.lower) / 1e4)])
    return (
        f"For example, {plan.count:,} out of {plan.total:,} has a "
        f"{interval_title(asked['level'], options['side'])} of "
        f"{' to '.join(map(scale.show, limits))} ({options['method']})."
    )


def _width(plan: Plan, question: str, asked: Mapping[str, Any]) -> list[str]:
    rate = f"at a rate of {_percent(asked['rate'])}" if "rate" in asked else "whatever the rate"
    return [
        f"You need {counted(plan.total, 'case')} for an interval no wider than "
        f"{_percent(asked['width'])}, {rate}. That is a margin of error of about "
        f"{100 * asked['width'] / 2:.10g} percentage points either way.",
        _interval(plan, question, asked)
        if plan.clusters is None
        else f"That is {counted(plan.clusters, 'cluster')}.",
    ]


def _limit(plan: Plan, question: str, asked: Mapping[str, Any]) -> list[str]:
    if question == "below":
        events = f"at most {counted(plan.count, 'event')}" if plan.count else "no event"
    else:
        events = (
            f"at least {counted(plan.count, 'event')}" if plan.count < plan.total else "the event in each"
        )
    lines = [
        f"You need {counted(plan.total, 'case')} with {events} to show a rate {question} "
        f"{_percent(asked[question])}.",
        _interval(plan, question, asked),
    ]
    if plan.power is not None:
        lines.append(
            f"If the true rate is {_percent(asked['rate'])}, the chance of showing this (the power) is "
            f"{plan.power:.1%}."
        )
    return [*lines, "Fix the number beforehand, and count every case."]


def _change(plan: Plan, question: str, asked: Mapping[str, Any]) -> list[str]:
    other, power = changed_rate(question, asked["rate"], asked[question]), asked.get("power", USUAL_POWER)
    segments = f" in each of {asked['segments']:,} segments" if asked.get("segments", 1) > 1 else ""
    answers = [
        (plan.total, f"for one look at the end (compare --final), with {_percent(power)} power"),
        (plan.verdict_typical, "if you check as you go (compare), with 50% power"),
        (plan.verdict_total, f"if you check as you go (compare), with {_percent(power)} power"),
    ]
    clusters = (
        []
        if plan.clusters is None
        else [
            f"That is {counted(plan.clusters, 'cluster')} an arm for one look, and "
            f"{plan.verdict_clusters:,} if you check as you go, both with {_percent(power)} power."
        ]
    )
    width = max(len(f"{total:,}") for total, _ in answers)
    return [
        f"To tell {_percent(other)} from {_percent(asked['rate'])} with {asked.get('arms', 2):,} arms"
        f"{segments}, each arm needs this many cases:",
        *(f"  {total:>{width},}  {purpose}" for total, purpose in answers),
        *clusters,
        "Power is the chance of detecting the change, if it is real. For one look, fix the number beforehand "
        "and wait for it. If you check as you go (a sequential test), stop at the first verdict.",
    ]


def _models(plan: Plan, question: str, asked: Mapping[str, Any]) -> list[str]:
    other, power = changed_rate(question, asked["rate"], asked[question]), asked.get("power", USUAL_POWER)
    attempts, (similarity, consistency) = asked.get("attempts", 1), correlations(asked)
    tries = [each for each in (1, 4, 16) if each != attempts and similarity <= consistency]
    others = [
        f"{make_plan(**{**asked, 'attempts': each}).questions:,} questions with {counted(each, 'attempt')}"
        for each in tries
    ]
    return [
        f"You need {counted(plan.questions, 'question')} with {counted(attempts, 'attempt')} at each, for "
        f"outof leaderboard to tell a model at {_percent(other)} from one at {_percent(asked['rate'])} with "
        f"{_percent(power)} power (the chance of detecting that gap, if it is real).",
        *([f"Or else: {', or '.join(others)}."] if others else []),
        f"This assumes a correlation of {similarity:g} between the models' results (--similarity), and of "
        f"{consistency:g} between one model's attempts (--consistency).",
    ]
