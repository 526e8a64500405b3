"""The life of an alarm: it is raised, it stands, and then it either passes or becomes the baseline."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Mask
from outof.inference.changes.estimates import levels_now
from outof.inference.changes.state import PASSED, SETTLED, STANDING, WATCH, Conditions, Rules, State
from outof.kernels.changes import SCALES, trust_in, wobble_of

# In standard errors from the old baseline. A level that has drifted to within the first is back. After a
# sharp turn it is back within the second, and beyond that on the other side it is a new alarm.
_BACK, _BACK_AFTER_TURN = 0.3, 3.0


class _Window(NamedTuple):
    """Mantel and Haenszel's sums since a change, whose ratio is the odds, and the periods since it."""

    events: FloatArray
    base: FloatArray
    age: FloatArray


def restart(groups: State, before: State, period: int, conditions: Conditions, rules: Rules) -> None:
    """Give groups whose evidence crossed the threshold their new level, and any alarm that it deserves.

    `before` is their state before this period, with its `count`, `size` and `factor`.
    """
    side, odds, information = np.sign(groups["evidence"]), before["odds"], before["information"]
    q = 1 / (1 + rules.is_bounded * odds * before["factor"])
    earlier = SimpleNamespace(**before)
    wobble = wobble_of(earlier, conditions.wobble, conditions.borrowed)
    variance = before["size"] * odds * before["factor"] * q * q
    trust = trust_in(earlier, variance, wobble * (1 + before["concentration"]), conditions.doubt)
    others = before["size"] - rules.is_bounded * before["count"]
    today = _Window(trust * before["count"] * q, trust * others * before["factor"] * q, np.zeros(len(q)))
    is_fresh, usual = groups["stage"] != STANDING, information * before["concentration"]
    reference = odds if rules.target is None else np.where(is_fresh, rules.target_odds, odds)
    window = _likeliest(groups, today, side, reference, wobble * usual / odds)

    # The baseline has taken in the window's earlier periods, which are now taken out again.
    events, base = window.events - today.events, (window.base - today.base) * odds
    part = 0.8 * information / np.maximum(np.maximum(events, base), 0.8 * information)
    events, base = information - part * events, information - part * base
    former = (odds * events / base, events) if rules.target is None else (rules.target_odds, 0.0)
    for name, value in zip(("former_odds", "former_information"), former, strict=True):
        groups[name] = np.where(is_fresh, value, groups[name])

    events, base = window.events + q / 2, window.base * odds + (1 - q) / 2
    groups["odds"], groups["information"] = odds * events / base, 1 / (q / events + (1 - q) / base)
    groups["concentration"] = np.clip(usual / base, 1 / (window.age + 1), 1)
    # A change is no wobble.
    groups["wobble_sum"], groups["wobble_weight"] = before["wobble_sum"], before["wobble_weight"]
    _clear_watch(groups, np.ones(len(q), bool))

    distance = _distance(groups, conditions, rules)
    has_turned = ~is_fresh & (side != groups["side"])
    is_other = is_fresh | (has_turned & (distance < -_BACK_AFTER_TURN))
    _end(groups, has_turned & (np.abs(distance) <= _BACK_AFTER_TURN), rules)
    # The age is a mean, and the likeliest is less.
    groups["changed"] = np.where(is_other, period - np.floor(window.age + 0.2), groups["changed"])
    groups["raised"] = np.where(is_other | ~has_turned, period, groups["raised"])
    groups["side"] = np.where(is_other, side, groups["side"])
    groups["stage"] = np.where(is_other, STANDING, groups["stage"])


def review(groups: State, period: int, conditions: Conditions, rules: Rules) -> None:
    """End the standing alarms of groups that are back at their baseline, or whose new level has lasted."""
    _end(groups, _distance(groups, conditions, rules) < _BACK, rules)
    if rules.target is None:
        has_lasted = (groups["stage"] == STANDING) & (period - groups["raised"] >= rules.standing)
        _set(groups, has_lasted, stage=SETTLED, former_odds=0.0, former_information=0.0)


def _likeliest(
    groups: State, today: _Window, side: FloatArray, odds: FloatArray, wobble: FloatArray
) -> _Window:
    """Of this period alone and each scale's window, the one that departs most surely on that side."""
    events, base, age = (
        np.array([own, *(groups[f"{scale}_{part}"] for scale in SCALES)])
        for part, own in zip(_Window._fields, today, strict=True)
    )
    seen, expected = events + 0.5, base * odds + 0.5
    variance = 2 / (seen + expected) + wobble * odds / expected
    best = np.argmax(side * np.log(seen / expected) / np.sqrt(variance), axis=0), np.arange(len(side))
    return _Window(events[best], base[best], age[best])


def _distance(groups: State, conditions: Conditions, rules: Rules) -> FloatArray:
    """How many standard errors the level lies beyond the old baseline, on the side of its alarm."""
    now, _, steady = levels_now(groups, conditions, rules)
    if rules.target is None:
        steady = steady + 1 / groups["former_information"]
    return groups["side"] * np.log(now / groups["former_odds"]) / np.sqrt(steady)


def _end(groups: State, is_back: Mask, rules: Rules) -> None:
    if not is_back.any():
        return
    if rules.target is None:
        # The old baseline's periods were not kept, but they were of about the size of the latest.
        usual, information = groups["information"] * groups["concentration"], groups["former_information"]
        concentration = np.clip(usual / information, 1 / groups["periods"], 1)
        _set(
            groups, is_back, odds=groups["former_odds"], information=information, concentration=concentration
        )
    _clear_watch(groups, is_back)
    _set(groups, is_back, stage=PASSED, former_odds=0.0, former_information=0.0)


def _clear_watch(groups: State, chosen: Mask) -> None:
    _set(groups, chosen, **dict.fromkeys([*WATCH, "residual"], 0.0))


def _set(groups: State, chosen: Mask, **values: FloatArray | float) -> None:
    for name, value in values.items():
        groups[name] = np.where(chosen, value, groups[name])
