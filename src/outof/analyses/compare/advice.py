"""What a result of `compare` says to do: ship, keep or wait."""

import math
from contextlib import suppress
from functools import cached_property

import numpy as np

from outof.analyses.compare.options import LIFTS
from outof.analyses.compare.verdicts import BETTER, CONTROL, UNDECIDED, WORSE
from outof.checks import Integers, Mask
from outof.data.sizes import TOTAL
from outof.errors import InputError
from outof.inference.planning.sample_sizes import for_verdict
from outof.kernels.special.normal import normal_quantile
from outof.notes import Note
from outof.views.formatting import and_list, chance, exact, significance, span
from outof.views.leaders import called
from outof.views.result import Result, highest, how_many, is_tied
from outof.views.summary import MOST_FINDINGS, Answer
from outof.wording import counted, listed, quoted, quoted_list

# Nobody waits for so many times the cases, and the gap that gives such a figure is mostly noise.
_LONGEST_WAIT = 100
# Events in an exposure are as those of cases at so small a rate.
_TINY_RATE = 1e-6
# An arm with this chance of being the best is named beside the one to ship: the usual bar for doubt.
_CLOSE_RIVAL = 0.05


class Arms:
    """The rows of the result by their parts in the experiments."""

    def __init__(self, result: Result) -> None:
        self.result, self.experiments = result, result.codes(result.keys[:-1])
        self.better, self.worse, self.undecided, self.is_control = (
            result.holds("verdict", word) for word in (BETTER, WORSE, UNDECIDED, CONTROL)
        )
        self.decided = self.better | self.worse
        self.compared = self.decided | self.undecided
        controls = np.full(self.experiments.max(initial=0) + 1, -1)
        controls[self.experiments[self.is_control]] = np.flatnonzero(self.is_control)
        # For each arm the row of its control, or -1.
        self.controls: Integers = controls[self.experiments]
        self.notes = {note.code: note for note in result.notes if isinstance(note, Note)}
        self.is_final = result.options.get("final") is True
        self.is_shrunk = str(result.options.get("prior")).startswith(("learn", LIFTS))
        self.has_metrics = result.keys[-2:-1] == ["metric"]
        self._decimals = result.typical_scale(TOTAL, "lift").decimals

    def signed(self, lift: float) -> str:
        return "" if math.isnan(lift) else f"{round(lift, self._decimals + 2) + 0:+,.{self._decimals}%}"

    def name(self, row: int) -> str:
        return called(self.result, np.array([row]), self.result.keys[-1:])[0] if row >= 0 else "the control"

    def equals(self, row: int) -> Integers:
        """This arm, and the others of its experiment with the same verdict and the same rate."""
        alike = (self.experiments == self.experiments[row]) & self.compared & self.compared[row]
        alike &= (self.better == self.better[row]) & (self.worse == self.worse[row])
        alike &= is_tied(self.result["mean"], self.result["mean"][row])
        alike[row] = False
        return np.append(row, np.flatnonzero(alike))

    def names(self, rows: Integers, joint: str = "and") -> str:
        return and_list(called(self.result, rows, self.result.keys[-1:]), MOST_FINDINGS, joint)

    @cached_property
    def ranked(self) -> Integers:
        """The comparisons: the gains from the best, the losses from the worst, and then the undecided."""
        result, rows = self.result, np.flatnonzero(self.compared)
        size, hope = np.nan_to_num(np.abs(result["lift"])), np.nan_to_num(result["p_better"])
        if "p_best" in result and not self.experiments.any():
            size = np.where(self.better, np.nan_to_num(result["p_best"]), size)
        merit = np.where(self.decided, size, hope)
        return rows[np.lexsort((-merit[rows], ~self.better[rows], ~self.decided[rows]))]

    def field(self, code: str, name: str) -> object:
        return self.notes[code].fields[name] if code in self.notes else None

    def best_of(self, rows: Integers) -> int:
        merit = self.result["p_best" if "p_best" in self.result else "p_better"][rows]
        return int(rows[highest(self.result["p_better"][rows] if np.isnan(merit).all() else merit, 1)[0]])


def answer(arms: Arms) -> Answer:
    result = arms.result
    if not arms.compared.any():
        return Answer("There is nothing to compare yet", "A comparison needs cases in two arms.")
    rows, findings = np.flatnonzero(arms.compared), _findings(arms)
    if result.codes(result.keys[: -1 - arms.has_metrics]).max() > 0:
        headline, advice = _of_many(arms)
    elif arms.experiments.max() > 0:
        headline, advice = _of_outcomes(arms)
    else:
        headline, advice = _of_one(arms, rows)
        findings *= len(rows) > 1
    return Answer(headline, " ".join(filter(None, (*advice, _looks(arms), _independence(arms)))), findings)


def _findings(arms: Arms) -> list[str]:
    findings = [_finding(arms, row) for row in arms.ranked[:MOST_FINDINGS].tolist()]
    if not len(rest := arms.ranked[MOST_FINDINGS:]):
        return findings
    return [*findings, f"And {counted(len(rest), 'more comparison')}, in the table: {_tally(arms, rest)}."]


def _tally(arms: Arms, rows: Integers) -> str:
    """`40 better, 39 worse and 8,875 undecided`."""
    kinds = {"better": arms.better, "worse": arms.worse, "undecided": arms.undecided}
    parts = [f"{number:,} {word}" for word, kind in kinds.items() if (number := how_many(kind[rows]))]
    return and_list(parts, len(parts))


def _gap(arms: Arms, row: int, whose: str = "") -> str:
    """`5.8% against 5.0%, a lift of +16.0% (95% interval +8.3% to +24.3%)`."""
    result, control = arms.result, arms.controls[row]
    rates = result.scale.show(result["mean"][row]) + result.per
    if control >= 0:
        rates += f" against {result.scale.show(result['mean'][control])}{whose}"
    if not (lift := arms.signed(result["lift"][row])):
        return rates
    limits = span(arms.signed, result["lift_lower"][row], result["lift_upper"][row])
    return f"{rates}, a lift of {lift} ({result.interval_title} {limits})"


def _finding(arms: Arms, row: int) -> str:
    result, arm, control = arms.result, arms.name(row), arms.name(arms.controls[row])
    if len(others := arms.equals(row)[1:]):
        arm += f" (tied with {arms.names(others)})"
    claim = f"{arm} is {'better' if arms.better[row] else 'worse'} than {control}"
    claim = claim if arms.decided[row] else f"{arm} has no verdict against {control}"
    place = f"For {called(result, np.array([row]), result.keys[:-1])[0]}, " if result.keys[:-1] else ""
    return f"{place}{claim}: {_gap(arms, row)}."


def _of_one(arms: Arms, rows: Integers) -> tuple[str, list[str]]:
    """The advice on one experiment, whose compared arms are these."""
    result, control = arms.result, arms.name(arms.controls[rows[0]])
    hopes = next((rows[kind[rows]] for kind in (arms.better, arms.undecided) if kind[rows].any()), rows)
    row = arms.best_of(hopes)
    arm, equals = arms.name(row), arms.equals(row)
    tested = f"; p {_p(result['p_value'][row])}" if arms.is_final and "p_value" in result else ""
    gap = f"The rate for {arms.names(equals)} is {_gap(arms, row, f' for {control}')}{tested}."
    if arms.better[row]:
        claim = "it is" if len(equals) == 1 else "they are tied, and"
        among = _rivals(arms, equals) if len(rows) > 1 else ""
        return f"Ship {arms.names(equals, 'or')}: {claim} better than {control}", [gap, among]
    if arms.worse[row]:
        return f"Keep {control}: {arm if len(rows) == 1 else 'every other arm'} is worse", [gap]
    if arms.is_final:
        claim = f"{arm} is not" if len(rows) == 1 else "no arm is"
        return f"Keep {control}: {claim} shown to be better", [
            gap,
            _choice(arms, "If a change costs nothing", row),
        ]
    is_clear = result["lift_lower"][row] * result["lift_upper"][row] > 0
    return f"Wait: no verdict yet on {arms.names(equals, 'or')} against {control}", [
        gap,
        "The interval leaves out zero, but a test that may be checked at any time needs more evidence."
        * bool(is_clear),
        _wait(arms, row),
        _choice(arms, "If you must decide now", row),
    ]


def _rivals(arms: Arms, chosen: Integers) -> str:
    """How sure it is that the arm to ship is the best, and which others could be."""
    if "p_best" not in arms.result or np.isnan((best := arms.result["p_best"])[chosen[0]]):
        return ""
    whose = "Its chance of being" if len(chosen) == 1 else "The chance that one of them is"
    words = f"{whose} the best of all the arms is {chance(best[chosen].sum())}"
    close = np.setdiff1d(highest(best, len(best), best >= _CLOSE_RIVAL), chosen, assume_unique=True)
    return f"{words}, and {arms.names(close, 'or')} could be as good." if len(close) else f"{words}."


def _p(p_value: float) -> str:
    text = significance(p_value)
    return text.replace("<", "< ") if text.startswith("<") else f"= {text}"


def _choice(arms: Arms, lead: str, row: int) -> str:
    """The arm of this row's experiment that is expected to cost least."""
    result, own = arms.result, arms.experiments == arms.experiments[row]
    if "expected_loss" not in result or np.isnan(result["expected_loss"][own]).all():
        return ""
    row = int(highest(-result["expected_loss"], 1, own)[0])
    # An arm of few cases may cost least by its long tail alone, and be no better than the control.
    sign = {"higher": 1, "lower": -1}.get(str(result.options.get("better")), math.nan)
    if sign * result["difference"][row] <= 0 and arms.controls[row] >= 0:
        row = int(arms.controls[row])
    cost = _rough(result.scale.per * result["expected_loss"][row]) + (result.per or " percentage points")
    choice = arms.names(arms.equals(row), "or")
    return (
        f"{lead}, choose {choice}: on average that gives up {cost} against the best arm (the expected loss)."
    )


def _rough(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.12g}" if value >= 1e-4 else "under 0.0001"


def _wait(arms: Arms, row: int) -> str:
    """How many more cases give an even chance of a verdict. The limits show what those so far are worth."""
    result, level = arms.result, arms.result.stated("level")
    if level is None or arms.controls[row] < 0 or math.isnan(result["difference"][row]):
        return ""
    rates = result["mean"][[arms.controls[row], row]]
    error = (
        (result["difference_upper"][row] - result["difference_lower"][row])
        / 2
        / normal_quantile((1 - level) / 2)
    )
    unit, times = 1 if result.size.whole else _TINY_RATE / max(rates.max(), 1e-300), math.inf
    rates, risk = rates * unit, (result.stated("fdr") or 1 - level) / how_many(arms.compared)
    worth = (rates * (1 - rates)).sum() / (error * unit) ** 2
    if rates[0] != rates[1] and worth > 0:
        with suppress(InputError):
            times = for_verdict(rates[:1], rates[1:], risk, 0.5)[0] / worth - 1
    if times > _LONGEST_WAIT:
        return f"The arms are so close that a verdict could take over {_LONGEST_WAIT} times as many cases."
    own = arms.experiments == arms.experiments[row]
    name = "units" if "design_effect" in result else result.size.name
    so_far, what = result[name][own].sum(), {"total": "cases", "exposure": "of exposure"}.get(name, name)
    if name == "total" and result.named("total"):
        what = result.named("total")
    # At the very edge of a verdict, the approximation may say that there should be one already.
    more = max(times, 0.05) * so_far
    more = more if name == "exposure" else math.ceil(more)
    wait = f"about {_rough(more)} more {what}, after {exact(so_far)} so far"
    return f"If that gap is real, a verdict takes {wait}."


def _of_outcomes(arms: Arms) -> tuple[str, list[str]]:
    """The advice on one experiment with several outcomes: an arm must win on one and lose on none."""
    result, rows = arms.result, np.flatnonzero(arms.compared)
    arm_of, control = result.codes(result.keys[-1:]), arms.name(arms.controls[rows[0]])
    wins, losses = (np.bincount(arm_of, kind)[arm_of] for kind in (arms.better, arms.worse))

    def outcomes(row: int, kind: Mask) -> str:
        names = result.texts("metric", np.flatnonzero(kind & (arm_of == arm_of[row])))
        return listed(names, len(names))

    if (clear := arms.better & (losses == 0)).any():
        row = arms.best_of(np.flatnonzero(clear & (wins == wins[clear].max())))
        doubt = outcomes(row, arms.undecided)
        headline = f"Ship {arms.name(row)}: it is better than {control} on {outcomes(row, arms.better)}"
        return headline, [f"There is no verdict on {doubt}, so a loss there is not ruled out." * bool(doubt)]
    if arms.better.any():
        row = arms.best_of(np.flatnonzero(arms.better))
        gains, costs = outcomes(row, arms.better), outcomes(row, arms.worse)
        claim = f"{arms.name(row)} is better than {control} on {gains}, but worse on {costs}"
        return f"Weigh it up: {claim}", ["Decide which of these outcomes matters more."]
    if not (hopes := arms.undecided & (losses == 0)).any():
        row = int(arms.worse.argmax())
        lost = f"{arms.name(row)} is worse on {outcomes(row, arms.worse)}"
        return f"Keep {control}: {lost}", ["No arm is shown to be better on any outcome."]
    if arms.is_final:
        return f"Keep {control}: no arm is shown to be better on any outcome", []
    row = int(highest(np.abs(result["p_better"] - 0.5), 1, hopes)[0])
    nearest = (
        f"The nearest to a verdict is {arms.name(row)}, on {result.texts('metric', np.array([row]))[0]}."
    )
    return "Wait: no outcome has a verdict yet", [
        nearest,
        _wait(arms, row),
        _choice(arms, "To decide now by that outcome", row),
    ]


def _of_many(arms: Arms) -> tuple[str, list[str]]:
    test = arms.result.codes(arms.result.keys[: -1 - arms.has_metrics])
    arm_of = arms.result.codes([*arms.result.keys[: -1 - arms.has_metrics], arms.result.keys[-1]])
    has_lost = np.bincount(arm_of, arms.worse)[arm_of] > 0
    tests, wins, hopes = (
        np.bincount(test, kind) > 0
        for kind in (arms.compared, arms.better & ~has_lost, arms.compared & ~has_lost)
    )
    waits = how_many(hopes & ~wins) * (not arms.is_final)
    numbers = {
        "ship an arm in": how_many(wins),
        "keep the control in": how_many(tests & ~wins) - waits,
        "wait in": waits,
    }
    steps = ", ".join(f"{step} {number:,}" for step, number in numbers.items() if number)
    return f"Of {counted(how_many(tests), 'experiment')}, {steps}", [
        f"Each arm is compared with its experiment's control. That makes "
        f"{counted(len(arms.ranked), 'comparison')}: {_tally(arms, arms.ranked)}.",
        "Allowing for so many comparisons takes more evidence than one experiment alone would need.",
        "The largest lifts tend to be overstated (the winner's curse), unless the prior is learned."
        * (bool(arms.better.any()) and arms.result.is_original and not arms.is_shrunk),
    ]


def _looks(arms: Arms) -> str:
    """Where one look and the anytime test differ."""
    differ = arms.field("one_look_differs", "comparisons")
    if not isinstance(differ, int):
        return "Undecided does not mean equal." if arms.is_final and arms.undecided.any() else ""
    if arms.is_final:
        return (
            f"{counted(differ, 'verdict holds', 'verdicts hold')} only if the test's size was fixed "
            "beforehand, and it was not stopped because the results looked good."
        )
    return (
        "If testing has ended at a size that was fixed beforehand, use the option “final”, which gives "
        f"{counted(differ, 'more verdict' if arms.decided.any() else 'verdict')}."
    )


def _independence(arms: Arms) -> str:
    result, options = arms.result, arms.result.options
    if (cluster := options.get("cluster")) is not None:
        taken = f"Each {quoted(cluster)} is taken as one independent unit"
    elif "design_effect" in result:
        taken = (
            "Each row is taken as one independent unit"
            if result.is_original
            else "The units are taken as independent"
        )
    elif not result.size.whole:
        taken = "The events are taken as independent"
    elif options.get("outcome"):
        taken = "This assumes that each row is a different user or case"
    else:
        taken = "This assumes that no user is counted many times"
    if "mh_weight" not in result:
        return f"{taken}."
    within = options.get("within") or arms.field("periods_as_strata", "column")
    strata = "each " + quoted_list(within if isinstance(within, list) else [within]) if within else "strata"
    return f"{taken}. Arms are compared within {strata}."
