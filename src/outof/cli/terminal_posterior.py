"""The figures that `outof posterior` gives after each count, and their layout for a person."""

import math
import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import click

from outof.analyses.rates.estimator import Estimator
from outof.checks import as_counts, as_events, as_probability
from outof.cli.terminal_density import draw_density
from outof.distributions.beta import Beta
from outof.views.formatting import Scale, count_range, interval_title, scale_for

Summary: TypeAlias = dict[str, Any]

# The Gaussian shortcut is called safe when no value of its cdf is off by more than this.
SAFE_ERROR = 0.01
Facts: TypeAlias = list[tuple[str, str]]

_NARROWEST, _WIDEST = 40, 78
_WIDEST_PICTURE = 61
_INDENT = "  "
_TITLES = {"mode": "most likely (mode)", "std": "standard deviation"}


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
        summary |= _wager(belief.sf(questions.threshold), belief.cdf(questions.threshold), *questions.odds)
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


def _wager(above: float, below: float, win: float, stake: float) -> Summary:
    """The two sides of one bet: what either gains, the other loses."""
    gains, losses = above * win, below * stake
    is_fair = math.isclose(gains, losses, rel_tol=1e-12)
    return {
        "p_above": above,
        "p_below": below,
        "bet": "neither" if is_fair else "above" if gains > losses else "below",
        "expected_gain": 0.0 if is_fair else abs(gains - losses),
    }


def describe(pairs: Sequence[tuple[float, float]], steps: Sequence[Summary], questions: Questions) -> str:
    """The steps, if there are several, and then all about the last."""
    estimator, last = questions.estimator, steps[-1]
    size = estimator.size
    width = min(max(shutil.get_terminal_size().columns, _NARROWEST), _WIDEST) - len(_INDENT)
    scale = scale_for(size, [last["mean"]], [last["std"] / 2])
    heading = size.describe(last["count"], last[size.name])
    if not size.whole:
        heading += f"; rates are per {scale.per:,.0f}"

    title = interval_title(estimator.level, estimator.side)
    if estimator.method != "equal-tailed":
        title += f" ({estimator.method})"
    belief = estimator.posterior(last["count"], last[size.name])
    limits = last["lower"], last["upper"]
    sections = [_estimates(last, estimator, scale), _intervals(last, estimator, scale)]
    if questions.threshold is not None:
        unit = "" if size.whole else f" per {scale.per:,.0f}"
        sections.append(_bet(last, questions, scale.tick(questions.threshold, 12) + unit))
    if questions.forecast is not None:
        sections.append(_forecast(last, questions))
    names = max(len(name) for facts in sections for name, _ in facts)

    blocks = [_steps(pairs, steps, estimator, scale)] if len(steps) > 1 else []
    blocks.append(draw_density(belief, limits, title, scale, min(width, _WIDEST_PICTURE)))
    blocks += [_aligned(facts, names, width) for facts in sections]
    texts = (textwrap.indent("\n".join(block), _INDENT) for block in blocks)
    answer = textwrap.fill(_answer(last, estimator, scale), width)
    return "\n\n".join([f"{click.style(heading, bold=True)}\n{answer}", *texts])


def _answer(summary: Summary, estimator: Estimator, scale: Scale) -> str:
    mean, observed = scale.show(summary["mean"]), scale.show(summary["observed"])
    limits, title = (
        _limits(summary, "", scale, estimator.side),
        interval_title(estimator.level, estimator.side),
    )
    per = "" if estimator.size.whole else f" per {scale.per:,.0f}"
    words = f"The rate is about {mean}{per} ({title}: {limits})."
    if not observed:
        return f"{words} With nothing counted, this is the prior (the starting belief) alone."
    if observed != mean:
        words += (
            f" That differs from the observed {observed} because the prior (the starting belief) counts too."
        )
    return f"{words} The curve (the posterior) is highest at the rates that are most plausible."


def _aligned(facts: Facts, names: int, width: int) -> list[str]:
    return [
        textwrap.fill(
            text,
            width,
            initial_indent=name.ljust(names + 2),
            subsequent_indent=" " * (names + 2),
            break_on_hyphens=False,
            break_long_words=False,
        )
        for name, text in facts
    ]


def _steps(
    pairs: Sequence[tuple[float, float]], steps: Sequence[Summary], estimator: Estimator, scale: Scale
) -> list[str]:
    rows = [["after", "posterior", "mean", interval_title(estimator.level, estimator.side)]]
    rows += [
        [
            f"{count:,.0f}/{size:,.16g}",
            _distribution(estimator, step["alpha"], step["beta"]),
            scale.show(step["mean"]),
            _limits(step, "", scale, estimator.side),
        ]
        for (count, size), step in zip(pairs, steps, strict=True)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _distribution(estimator: Estimator, alpha: float, beta: float) -> str:
    return f"{'Beta' if estimator.size.whole else 'Gamma'}({_shape(alpha)}, {_shape(beta)})"


def _shape(value: float) -> str:
    """Every digit of a whole number, but not the rounding error of a sum of fractions."""
    return f"{value:.{15 if value % 1 else 16}g}"


def _limits(summary: Summary, prefix: str, scale: Scale, side: str = "both") -> str:
    lower, upper = scale.show(summary[prefix + "lower"]), scale.show(summary[prefix + "upper"])
    if not lower:
        return "none"
    return {"both": f"{lower} to {upper}", "lower": f"at least {lower}", "upper": f"at most {upper}"}[side]


def _estimates(summary: Summary, estimator: Estimator, scale: Scale) -> Facts:
    shown = {
        name: scale.show(summary[name]) or "none" for name in ("observed", "mean", "median", "mode", "std")
    }
    alpha, beta = summary["alpha"], summary["beta"]
    if estimator.size.whole and alpha == beta == 1:
        shown["mode"] = "none: every rate is as likely"
    elif estimator.size.whole and max(alpha, beta) < 1:
        shown["mode"] = "both 0% and 100%"
    prior, fixed = estimator.prior, estimator.fixed_prior
    return [
        (
            "prior",
            prior
            if isinstance(prior, str)
            else _distribution(estimator, float(fixed.alpha), float(fixed.beta)),
        ),
        ("posterior", _distribution(estimator, alpha, beta)),
        *((_TITLES.get(name, name), text) for name, text in shown.items()),
    ]


def _intervals(summary: Summary, estimator: Estimator, scale: Scale) -> Facts:
    level, method, side = f"{100 * estimator.level:.12g}%", estimator.method, estimator.side
    facts = [
        (f"{level} equal-tailed", _limits(summary, "equal_tailed_", scale)),
        (f"{level} shortest", _limits(summary, "shortest_", scale)),
    ]
    if side != "both" or method not in ("equal-tailed", "shortest"):
        name = "one-sided" if method == "equal-tailed" else method
        facts.insert(0, (f"{level} {name}", _limits(summary, "", scale, side)))
    if "gaussian_error" in summary:
        facts += [(f"{level} Gaussian", _limits(summary, "gaussian_", scale)), ("", _verdict(summary))]
    return facts


def _verdict(summary: Summary) -> str:
    error = f"its chances are off by up to {100 * summary['gaussian_error']:.2g} percentage points"
    if summary["gaussian_safe"]:
        return f"This normal approximation is safe, except far in the tails: {error}."
    if summary["gaussian_error"] > SAFE_ERROR:
        return f"Do not use this normal approximation: {error}."
    return "Do not use this normal approximation: it reaches below 0% or above 100%."


def _chance(probability: float) -> str:
    return Scale(1).show(min(max(probability, math.ulp(0)), math.nextafter(1, 0)))


def _bet(summary: Summary, questions: Questions, threshold: str) -> Facts:
    estimator, rate, (win, stake) = questions.estimator, questions.threshold or 0.0, questions.odds
    # A probability that has underflowed is still not a certainty, unless the threshold is an end.
    show = Scale(1).show if rate == 0 or (rate == 1 and estimator.size.whole) else _chance
    above = show(summary["p_above"])
    if estimator.can_estimate(0.0) and estimator.has_posterior(0.0, 0.0):
        above += f" (from the prior alone, {show(estimator.posterior(0.0, 0.0).sf(rate))})"
    terms = (
        f"A bet on above wins {win:g} or loses {stake:g}; one on below wins {stake:g} or loses {win:g}. "
        f"They break even when above has a chance of {_chance(stake / (win + stake))}."
    )
    advice = f"Bet on {summary['bet']}: it gains {summary['expected_gain']:.3g} on average."
    return [
        (f"chance above {threshold}", above),
        (f"chance below {threshold}", show(summary["p_below"])),
        (f"odds {win:g}:{stake:g}", terms),
        ("the bet", "Neither side gains on average." if summary["bet"] == "neither" else advice),
    ]


def _forecast(summary: Summary, questions: Questions) -> Facts:
    estimator = questions.estimator
    counts = count_range(summary["next_lower"], summary["next_upper"], estimator.side)
    chance = f"with a chance of {100 * estimator.level:.12g}% or more"
    return [(f"in the next {questions.forecast:,.16g}", f"expect a count of {counts}, {chance}")]
