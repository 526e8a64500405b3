"""A table of the limits that a job has found so far, so that each pair of small counts is worked out once.

Small counts need the solver, which takes thirty times as long as looking them up, and they repeat: among a
million hospitals and surgeries, about one pair in twenty is new.
"""

import numpy as np

from outof.checks import Mask
from outof.kernels.compiler.lanes import BLOCK, CHUNK, Work, gather, layout, routine, scatter, select, sweep
from outof.kernels.special.arithmetic import clip, flag, larger, smaller, where

# A pair has a place if its events or its failures are fewer than FEW, which is about where the short series
# takes over, and the others fewer than MANY. Before those places comes one for each lane, for the pairs that
# have none. MANY is not a power of two, so that the table's lines do not fall on the same cache sets.
FEW, MANY = 32, 4200
PLACES = CHUNK + 2 * FEW * MANY
# An upper limit of 0 marks a place that is empty.
MEMO = layout("lower upper", PLACES, indices="asker")
ASKING = layout("is_first", CHUNK, indices="own lane place asker first")


@sweep
def _forget(memo: Work) -> None:
    memo.upper = 0.0


@sweep
def _place(lane: Work) -> Mask:
    """True where the shapes are the prior's plus a pair of counts that has a place."""
    prior_alpha, prior_beta = lane.settings.prior_alpha, lane.settings.prior_beta
    events = clip(np.floor(lane.alpha - prior_alpha + 0.5), 0.0, MANY - 1.0)
    failures = clip(np.floor(lane.beta - prior_beta + 0.5), 0.0, MANY - 1.0)
    few, many = smaller(events, failures), larger(events, failures)
    placed = (prior_alpha + events == lane.alpha) & (prior_beta + failures == lane.beta) & (few < FEW)
    place = few * MANY + many + where(events <= failures, 2.0**52 + CHUNK, 2.0**52 + CHUNK + FEW * MANY)
    lane.place = where(placed, place.view(np.uint64) & (2**52 - 1), lane.asking.own)
    return placed


@sweep
def _find_first(asking: Work) -> None:
    asking.is_first = flag(asking.asker == asking.lane)


@routine
def is_worth_recalling(work: Work, size: int) -> bool:
    """With fewer lanes, or fewer of the first that have a place, the table costs more than it saves."""
    return size >= CHUNK // 4 and _place(work, BLOCK) > BLOCK // 4


@routine
def keep_unknown(work: Work, size: int) -> int:
    """Keep in the first lanes one of each pair that the table lacks, and return how many there are."""
    memo, asking = work.memo, work.asking
    if work.resumed[0]:
        _forget(memo, CHUNK)
    else:
        _forget(memo, PLACES)
        select(memo.upper, 0.0, len(work.alpha), asking.own)
        work.resumed[0] = 1.0
    _place(work, size)
    gather(memo.upper, work.place, work.upper, size)
    n = select(work.upper, 0.0, size, asking.lane)
    gather(work.place, asking.lane, asking.place, n)
    # Of the lanes that write their number in one place, only one reads it back.
    scatter(asking.lane, asking.place, memo.asker, n)
    gather(memo.asker, asking.place, asking.asker, n)
    _find_first(asking, n)
    n = select(asking.is_first, 1.0, n, asking.first)
    gather(asking.lane, asking.first, asking.lane, n)
    gather(asking.place, asking.first, asking.place, n)
    gather(work.alpha, asking.lane, work.alpha, n)
    gather(work.beta, asking.lane, work.beta, n)
    return n


@routine
def recall(work: Work, size: int, asked: int) -> None:
    """Enter the answers to `keep_unknown`, and give every lane its limits."""
    scatter(work.lower, work.asking.place, work.memo.lower, asked)
    scatter(work.upper, work.asking.place, work.memo.upper, asked)
    gather(work.memo.lower, work.place, work.lower, size)
    gather(work.memo.upper, work.place, work.upper, size)
