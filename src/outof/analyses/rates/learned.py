"""A learned prior in a table: the groups' posterior under it, and the note that says what it is."""

from collections.abc import Callable
from typing import Any

import numpy as np

from outof.analyses.rates.comparing import Comparing
from outof.analyses.rates.evidence import Evidence
from outof.inference.empirical_bayes.learning import Learned, Summary, learn
from outof.notes import tell
from outof.wording import counted, option

_LEVELS_DESCRIBED = 4
_FEW_GROUPS = 3


def learned_beliefs(groups: Evidence, comparing: Comparing, name_level: Callable[[int], str]) -> Learned:
    if not comparing.learns:
        met: Learned = comparing.prior.meet(groups.count, groups.size)
        return met
    present = np.bincount(groups.level) > 0
    learned = learn(
        groups.count,
        groups.size,
        exposure=not comparing.counting.size.whole,
        levels=(np.cumsum(present) - 1)[groups.level] if comparing.has_levels else None,
        expected=groups.expected_rate,
        trend=comparing.trend,
        outliers=comparing.outliers,
    )
    levels = np.flatnonzero(present)
    tell(_account(learned.summary, comparing, lambda at: name_level(int(levels[at]))))
    return learned


def _account(summary: Summary, comparing: Comparing, name_level: Callable[[int], str]) -> str:
    levels, groups = len(summary.groups), counted(int(summary.groups.sum()), "group")
    if not comparing.has_levels:
        account = f"Learned a prior from {groups}: {_figures(summary, comparing)}."
    elif levels > _LEVELS_DESCRIBED:
        account = (
            f"Learned a prior for each of {levels:,} levels, from {groups}: {_figures(summary, comparing)}."
        )
    else:
        account = f"Learned a prior for each level, from {groups}."
        for at in range(levels):
            own = Summary(*(values[at : at + 1] for values in summary))
            account += f"\n  Where {name_level(at)}: {_figures(own, comparing)}."
    if few := int(np.count_nonzero(summary.groups < _FEW_GROUPS)):
        which = f"{counted(few, 'level has', 'levels have')}" if comparing.has_levels else "The table has"
        account += f" {which} fewer than {_FEW_GROUPS} groups with cases, so there is little to learn from."
    if comparing.trend and comparing.counting.missing == "skip":
        account += (
            " If the rows left out hid small counts, the small groups that remain are the high ones, and the "
            f"trend learns that: then pass {option('trend', False)}."
        )
    if comparing.prior is None:
        account += (
            f" {option('rank', True)} needs one, or small groups would win by luck, and every estimate uses "
            f"it. To choose another, pass {option('prior')}."
        )
    return account


def _figures(summary: Summary, comparing: Comparing) -> str:
    whole = comparing.counting.size.whole
    rate = _span(100 * summary.typical_rate, "%") if whole else f"{_span(summary.typical_rate)} per unit"
    parts = [f"typical rate {rate}", f"worth {_span(summary.strength)} {'cases' if whole else 'of exposure'}"]
    if comparing.trend:
        factor = _span(np.round(2.0**summary.trend, 2))
        parts.append(f"{'odds' if whole else 'rate'} times {factor} at twice the size")
    if comparing.outliers:
        parts.append(f"{_span(100 * summary.outlier_share, '%', digits=2)} outliers")
    return ", ".join(parts)


def _span(values: Any, unit: str = "", digits: int = 3) -> str:
    """One figure, or the range of several."""
    ends = (f"{float(f'{end:.{digits}g}'):,.12g}{unit}" for end in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends))
