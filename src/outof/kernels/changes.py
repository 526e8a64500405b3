"""One period of a self-starting Shiryaev-Roberts chart, with a group in each lane.

A group's level is its odds, or with an exposure (`bounded` is 0) its rate. Each period's count is scored
against what the earlier periods predict, allowing for binomial luck, for a logit-normal wobble that is AR(1),
and for the doubt about the level and about the wobble. The score multiplies the evidence for three sizes of
rise and three of fall. Each likelihood ratio has a mean of about 1 while nothing changes, so evidence that
is fed 1 a period reaches A at most once in A periods.

The rows named in `LEARNED` and `WATCH` are stored in results. docs/monitor-state.md defines them.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import Numbers
from outof.kernels.compiler.lanes import CHUNK, Lane, Work, layout, routine, sweep
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import clip, flag, larger, smaller, where
from outof.kernels.special.elementary import exp, log

# The shifts that are looked for, each twice the last. The first is in standard deviations of one period.
SCALES, _SMALLEST_SHIFT = ("small", "medium", "large"), 0.5
# Evidence gathers once a group has so many periods, and outliers are clipped once it has the second number.
_GATHERS_FROM, JUDGED_FROM = 5, 10
# 2 / 0.3^2. A prior deviation of 0.3 on the wobble's variance is worth this over W^2 periods of variance W.
_SPARSE_PRIOR = 22.0
# The variance in log odds of a rate that swings between none and all of a million cases.
_MOST_WOBBLE = 200.0
# Nine tenths of steady groups have less evidence than this, all six kinds together.
_SUSPECT = 200.0
# At most 5/6 of the budget then goes to one side, which costs the other about a tenth in delay.
_LEANING = 2 / 3
# The share of the largest scale's budget that is kept for leaps. It costs that scale 0.2 in log evidence.
_LEAP = 0.2
# The prior chance of a change in one period, for the rate now. It gives the interval 90% or more a month
# after odds have doubled or halved, in benchmarks/monitor_simulations.py.
_HAZARD = 0.07
# The periods that `recent` holds, a digit each. A spreadsheet keeps 15 digits.
RECENT = 14

LEARNED = "periods odds information concentration wobble_sum wobble_weight residual"
WATCH = " ".join(f"{scale}_{part}" for scale in SCALES for part in ("rise", "fall", "events", "base", "age"))
SETTINGS = np.dtype(
    [(name, float) for name in ("bounded", "target", "doubt", "wobble", "borrowed", "correlation")]
)
_STEP_IN = f"{LEARNED} {WATCH} recent former_odds count size factor gap"
_STEP_OUT = f"{LEARNED} {WATCH} recent evidence"
_EVIDENCE = " ".join(f"{scale}_{side}" for scale in SCALES for side in ("rise", "fall"))
_PREDICT_IN = f"odds information concentration wobble_sum wobble_weight residual {_EVIDENCE} factor"
_SCORE_IN, _SCORE_OUT = "count size odds spread bounded", "value information shift"
_NOW_IN = f"odds information concentration wobble_sum wobble_weight {WATCH}"


class Score(NamedTuple):
    """A count's departure from its prediction. `value / information` estimates the shift in log odds."""

    value: Lane
    information: Lane
    # The count's binomial variance, and the third cumulant of the value over its second.
    variance: Lane
    skew: Lane
    # The empirical shift in log odds, with half a count added.
    shift: Lane


def score(count: Lane, size: Lane, odds: Lane, spread: Lane, bounded: Numbers) -> Score:
    """For log odds that vary by `spread`: the excess count if luck dominates, or else the empirical logit."""
    q = 1.0 / (1.0 + bounded * odds)
    events = size * odds * q
    excess, variance, skew = count - events, events * q, 2.0 * q - 1.0
    above, below = events + 0.5, bounded * size * q + 0.5
    shift = log((count + 0.5) * below / (above * (bounded * (size - count) + 0.5)))
    tangent = above * below / (below + bounded * above)
    secant = where(abs(shift) > 1e-6, excess / where(abs(shift) > 1e-6, shift, 1.0), tangent)
    widened, luck = 1.0 + spread * tangent, 1.0 / (1.0 + spread * variance)
    # This makes up for the curve of the logit, so that the mean is 0.
    curve = 0.5 * variance * smaller(spread, 1.0) * skew / widened
    value = excess * widened * luck / (1.0 + spread * secant) + curve
    return Score(value, variance * luck, variance, skew * luck, shift)


def wobble_of(group: Work, pooled: Numbers, borrowed: Numbers) -> Lane:
    """The variance of a period's fresh wobble in log odds: the group's own, helped by that of all groups.

    The others can raise it, by the worth of `borrowed` periods. They lower it only where counts are sparse,
    or by as much as luck alone would have added.
    """
    usual = group.information * group.concentration
    excess, weight = larger(group.wobble_sum, 0.0), group.wobble_weight
    own, luck = excess / (weight + 1e-9), 1.0 / usual
    prior = smaller(pooled, 4.0 * (own + luck))
    # A period of the usual size has a weight of 1/4.
    sparse, lent = 0.25 * _SPARSE_PRIOR * luck * luck, 0.25 * borrowed
    so_far = (excess + sparse * prior) / (weight + sparse)
    by_luck = luck * np.sqrt(0.5 / (weight + sparse + 0.25))
    so_far = larger(so_far - by_luck, smaller(so_far, prior))
    return smaller(so_far + lent / (weight + lent + 1e-9) * larger(prior - so_far, 0.0), _MOST_WOBBLE)


def calm(group: Work, suspect: float = _SUSPECT) -> Lane:
    """A weight that falls from 1 as evidence of a change gathers. It is known before the period's count."""
    evidence = 0.0 * group.odds
    for scale in SCALES:
        evidence = evidence + getattr(group, f"{scale}_rise") + getattr(group, f"{scale}_fall")
    return 1.0 / (1.0 + evidence / suspect)


def trust_in(group: Work, variance: Lane, wobble: Lane, doubt: Numbers) -> Lane:
    """A period's weight in the level. Under wobble, a large period tells little more than a usual one."""
    beside_usual = (1.0 + wobble * group.information * group.concentration) / (1.0 + wobble * variance)
    return smaller(beside_usual, 1.0) / (1.0 + doubt * variance)


def _step(lane: Work, has_target: bool) -> None:
    told = lane.settings
    bounded, periods, odds, information = told.bounded, lane.periods, lane.odds, lane.information
    count, size, factor, concentration = lane.count, lane.size, lane.factor, lane.concentration
    wobble = wobble_of(lane, told.wobble, told.borrowed) * (1.0 + concentration)
    doubt, carried = 1.0 / information + told.doubt, told.correlation * lane.residual
    own = judged = score(count, size, odds * factor * exp(carried), wobble + doubt, bounded)
    is_alarmed = lane.former_odds > 0.0
    if has_target:
        # While an alarm stands, the watch is for a change from the group's own level.
        ahead = told.correlation * wobble * own.information * log(odds / told.target)
        centre = where(is_alarmed, odds, told.target * exp(ahead)) * factor * exp(carried)
        judged = score(count, size, centre, wobble + where(is_alarmed, doubt, 0.0), bounded)

    # Mantel and Haenszel's sums. With no factor, they update a Beta or a Gamma exactly.
    q = 1.0 / (1.0 + bounded * odds * factor)
    p = odds * factor * q
    trust = trust_in(lane, size * p * q, wobble, told.doubt)
    events, base, added = trust * count * q, trust * (size - bounded * count) * p, trust * size * p * q
    _learn_wobble(lane, own, wobble, doubt)
    _watch(lane, judged, wobble, events, base / odds)
    shown = where(is_alarmed, lane.former_odds, told.target if has_target else odds) * factor
    _remember(lane, shown, wobble + told.doubt)

    share = added / (information + added)
    lane.odds = odds * (information + events) / (information + base)
    lane.information = (information + events) * (information + base) / (information + added)
    lane.concentration = (1.0 - share) * (1.0 - share) * concentration + share * share
    lane.residual = (1.0 - share) * (carried + wobble * own.value)
    lane.periods = periods + 1.0


def _watch(lane: Work, judged: Score, wobble: Lane, events: Lane, base: Lane) -> None:
    """Each scale also keeps the sums since its change, averaged over when that may have been."""
    information, periods, gap = judged.information, lane.periods, lane.gap
    # Wallace's normal score of Student's t, since the wobble is an estimate.
    freedom = larger(smaller(periods - 1.0, 4.0 * lane.wobble_weight) + lane.settings.borrowed, 1.0)
    tail = judged.value * judged.value / ((information + 0.5 * abs(judged.skew)) * freedom) + 1e-6
    value = judged.value * np.sqrt((1.0 - 0.5 / freedom) * log(1.0 + tail) / tail)
    # A period that can show little feeds little, or time alone would raise an alarm.
    fed = flag(periods >= _GATHERS_FROM) * smaller(2.0 * information, 1.0)
    # Wobble is never quite as modelled, so a group that is all wobble spends about half of its budget.
    luck = smaller(
        information / judged.variance, 1.0 / (1.0 + wobble * lane.information * lane.concentration)
    )
    fed = fed * (0.45 + 0.55 * luck * luck)
    # Where events are sparse, more of the budget goes to the side on which they multiply.
    leaning = _LEANING * fed * judged.skew
    # The cumulants are those of a scaled Poisson with the score's variance and skew.
    skew = where(abs(judged.skew) < 0.01, 0.01, judged.skew)
    shift, mean = _SMALLEST_SHIFT / np.sqrt(information + 0.5), information / (skew * skew)
    up = exp(skew * shift)
    down, rises, falls = 1.0 / up, 0.0 * up, 0.0 * up

    def ratio(shift: Lane, power: Lane) -> Lane:
        return exp(clip(shift * value - mean * (power - 1.0 - skew * shift), -50.0, 50.0))

    for scale in SCALES:
        rise, fall = getattr(lane, f"{scale}_rise"), getattr(lane, f"{scale}_fall")
        new_rise = for_rise = ratio(shift, up)
        new_fall = for_fall = ratio(-shift, down)
        shift, up, down = 2.0 * shift, up * up, down * down
        if scale == SCALES[-1]:
            # A change that begins now may be a leap of twice the size, which one period can show.
            new_rise = (1.0 - _LEAP) * for_rise + _LEAP * ratio(shift, up)
            new_fall = (1.0 - _LEAP) * for_fall + _LEAP * ratio(-shift, down)
        risen = rise * for_rise + (fed + leaning) * new_rise
        fallen = fall * for_fall + (fed - leaning) * new_fall
        earlier = (rise * for_rise + fall * for_fall) / (risen + fallen + 1e-300)
        setattr(lane, f"{scale}_rise", risen)
        setattr(lane, f"{scale}_fall", fallen)
        setattr(lane, f"{scale}_events", earlier * getattr(lane, f"{scale}_events") + events)
        setattr(lane, f"{scale}_base", earlier * getattr(lane, f"{scale}_base") + base)
        setattr(lane, f"{scale}_age", earlier * (getattr(lane, f"{scale}_age") + gap))
        rises, falls = rises + risen, falls + fallen
    lane.evidence = flag(periods >= JUDGED_FROM) * where(rises > falls, rises, -falls)


def _learn_wobble(lane: Work, own: Score, wobble: Lane, doubt: Lane) -> None:
    """By moments, with Dean's adjustment for sparse counts."""
    variance, concentration = own.variance, lane.concentration
    widening = variance / own.information
    limit = where(lane.periods >= JUDGED_FROM, 3.5 * np.sqrt(variance * widening) + 2.0, 1e150)
    excess = clip(own.value * widening, -limit, limit)
    beyond = excess * (excess - own.skew) - variance * (1.0 + variance * doubt)
    # Each period weighs by the inverse square of its variance, in units that give one of the usual size 1/4.
    usual = lane.information * concentration
    knee = usual / (1.0 + wobble * usual)
    root = (usual + knee) / (2.0 * usual * (variance + knee) * (1.0 + lane.settings.doubt * variance))
    # A change under way must not pass for wobble. While little is known of that, it takes more evidence.
    heed = larger(calm(lane), smaller(2.0 * JUDGED_FROM / lane.periods, 1.0) * calm(lane, 10.0 * _SUSPECT))
    lane.wobble_sum = lane.wobble_sum + heed * root * root * beyond / (1.0 + concentration)
    lane.wobble_weight = lane.wobble_weight + heed * root * root * variance * variance


def _remember(lane: Work, odds: Lane, spread: Lane) -> None:
    """Append a digit from 1 to 8: 4 and 5 lie within a standard deviation of the baseline."""
    q = 1.0 / (1.0 + lane.settings.bounded * odds)
    events, recent = lane.size * odds * q, lane.recent
    z = (lane.count - events) / np.sqrt(events * q * (1.0 + spread * events * q))
    kept = recent - 10.0 ** (RECENT - 1) * np.floor(recent / 10.0 ** (RECENT - 1))
    lane.recent = 10.0 * kept + clip(np.floor(z + 5.0), 1.0, 8.0)


@sweep
def _against_own(lane: Work) -> None:
    _step(lane, has_target=False)


@sweep
def _against_target(lane: Work) -> None:
    _step(lane, has_target=True)


@sweep
def _level_now(lane: Work) -> None:
    """The posterior over no change and each scale's change, as its centre and its variance in log odds."""
    told, odds, information = lane.settings, lane.odds, lane.information
    lasting = wobble_of(lane, told.wobble, told.borrowed) / (
        (1.0 - told.correlation) * (1.0 - told.correlation)
    )
    steady, usual = 1.0 / information + lasting * lane.concentration, information * lane.concentration
    chances, first, second = 1.0 + 0.0 * odds, 0.0 * odds, steady
    for scale in SCALES:
        chance = (getattr(lane, f"{scale}_rise") + getattr(lane, f"{scale}_fall")) * (_HAZARD / 6.0)
        events, base = getattr(lane, f"{scale}_events") + 0.5, getattr(lane, f"{scale}_base") * odds + 0.5
        shift = log(events / base)
        variance = 2.0 / (events + base) + lasting * smaller(usual / base, 1.0)
        chances, first = chances + chance, first + chance * shift
        second = second + chance * (shift * shift + larger(variance, steady))
    centre = first / chances
    # The windows reach back before a change, so a shift that shows in part may be larger. The variance is
    # therefore taken mostly about the old level.
    lane.now, lane.variance, lane.steady = (
        odds * exp(centre),
        second / chances - 0.3 * centre * centre,
        steady,
    )


@sweep
def _predicted(lane: Work) -> None:
    """What the groups' pasts say of this period, before any shift that they share."""
    told = lane.settings
    wobble = wobble_of(lane, told.wobble, told.borrowed)
    lane.spread, lane.calm = wobble * (1.0 + lane.concentration) + 1.0 / lane.information, calm(lane)
    lane.odds = lane.odds * lane.factor * exp(told.correlation * lane.residual)


@sweep
def _scored(lane: Work) -> None:
    found = score(lane.count, lane.size, lane.odds, lane.spread, lane.bounded)
    lane.value, lane.information, lane.shift = found.value, found.information, found.shift


@routine
def predicted_levels(work: Work, size: int) -> int:
    return _predicted(work, size)


@routine
def scored_counts(work: Work, size: int) -> int:
    return _scored(work, size)


@routine
def step_against_own(work: Work, size: int) -> int:
    return _against_own(work, size)


@routine
def step_against_target(work: Work, size: int) -> int:
    return _against_target(work, size)


@routine
def level_now(work: Work, size: int) -> int:
    return _level_now(work, size)


_STEP = layout(f"{_STEP_IN} evidence", CHUNK, settings=SETTINGS)
_NOW = layout(f"{_NOW_IN} now variance steady", CHUNK, settings=SETTINGS)
_PREDICT = layout(f"{_PREDICT_IN} spread calm", CHUNK, settings=SETTINGS)
predict = Kernel(predicted_levels, _PREDICT, _PREDICT_IN, "odds spread calm")
score_counts = Kernel(scored_counts, layout(f"{_SCORE_IN} {_SCORE_OUT}", CHUNK), _SCORE_IN, _SCORE_OUT)
against_own = Kernel(step_against_own, _STEP, _STEP_IN, _STEP_OUT)
against_target = Kernel(step_against_target, _STEP, _STEP_IN, _STEP_OUT)
estimate_now = Kernel(level_now, _NOW, _NOW_IN, "now variance steady")
