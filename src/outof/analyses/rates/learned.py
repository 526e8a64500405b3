"""A learned prior in a table: the groups' posterior under it, and the note that says what it is."""

from collections.abc import Callable

import numpy as np

from outof.analyses.rates.group_counts import Evidence
from outof.analyses.rates.options import RatesOptions
from outof.checks import FloatArray
from outof.inference.empirical_bayes.learning import Learned, LearnedPrior, Summary, learn
from outof.inference.rates.hidden_counts import Bounds
from outof.notes import note

_STRATA_DESCRIBED = 4
_FEW_GROUPS = 3
# A trend is mentioned when it is this many standard errors from 0.
_CLEAR = 3


def learned_beliefs(
    groups: Evidence, options: RatesOptions, name_stratum: Callable[[int], str], bounds: Bounds | None
) -> Learned:
    if isinstance(options.prior, LearnedPrior):
        return options.prior.meet(groups.count, groups.size, bounds)
    present = np.bincount(groups.stratum) > 0
    learned = learn(
        groups.count,
        groups.size,
        exposure=not options.size.whole,
        strata=(np.cumsum(present) - 1)[groups.stratum] if options.within else None,
        expected=groups.expected_rate,
        trend=options.trend,
        outliers=options.outliers,
        borrow=True,
        bounds=bounds,
    )
    strata = np.flatnonzero(present)
    _note_learned(learned.summary, options, lambda at: name_stratum(int(strata[at])))
    return learned


def _note_learned(summary: Summary, options: RatesOptions, name_stratum: Callable[[int], str]) -> None:
    strata, figures = len(summary.groups), _figures(summary, options)
    if not options.within:
        template = "Learned a prior from {groups:group|groups}: {figures}."
    elif strata > _STRATA_DESCRIBED:
        template = "Learned a prior for each of {strata:,} levels, from {groups:group|groups}: {figures}."
    else:
        template = "Learned a prior for each level, from {groups:group|groups}.{figures}"
        each = (Summary(*(values[at : at + 1] for values in summary)) for at in range(strata))
        figures = "".join(
            f"\n  Where {name_stratum(at)}: {_figures(own, options)}." for at, own in enumerate(each)
        )
    if few := int(np.count_nonzero(summary.groups < _FEW_GROUPS)):
        template += " {few:level has|levels have}" if options.within else " The table has"
        template += f" fewer than {_FEW_GROUPS} groups with cases, so "
        template += "the other levels fill in." if strata > 1 else "there is little to learn from."
    if options.trend is None and (is_clear := np.abs(summary.trend) > _CLEAR * summary.trend_error).any():
        template += (
            f" At twice the size, a group's {'odds are' if options.size.whole else 'rate is'} "
            f"{_doubling(summary.trend[is_clear])} times as high{' in some strata' * (not is_clear.all())}. "
            "The limits allow for that, and the estimates do not use it unless you pass {@trend=True}."
        )
    if options.trend and options.missing == "skip" and options.hidden is None:
        template += (
            " If the rows left out hid small counts, the small groups that remain are the high ones, and the "
            "trend learns that: then pass {@hidden}, or leave out {@trend=True}."
        )
    if options.prior is None:
        template += (
            " {@rank=True} needs one, or small groups would win by luck, and every estimate uses it. To "
            "choose another, pass {@prior}."
        )
    note("learned_prior", template, groups=int(summary.groups.sum()), strata=strata, few=few, figures=figures)


def _figures(summary: Summary, options: RatesOptions) -> str:
    whole = options.size.whole
    rate = _span(100 * summary.typical_rate, "%") if whole else f"{_span(summary.typical_rate)} per unit"
    parts = [f"typical rate {rate}", f"worth {_span(summary.strength)} {'cases' if whole else 'of exposure'}"]
    if options.trend:
        factor = _doubling(summary.trend)
        parts.append(f"{'odds' if whole else 'rate'} times {factor} at twice the size")
    if options.outliers:
        parts.append(f"{_span(100 * summary.outlier_share, '%', digits=2)} outliers")
    return ", ".join(parts)


def _doubling(trend: FloatArray) -> str:
    return _span(np.round(2.0**trend, 2))


def _span(values: FloatArray, unit: str = "", digits: int = 3) -> str:
    """One figure, or the range of several."""
    ends = (f"{float(f'{end:.{digits}g}'):,.12g}{unit}" for end in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends))
