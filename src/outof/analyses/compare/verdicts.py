"""The verdicts, at any time or after one look, under one error rate for the whole table."""

import numpy as np

from outof.analyses.compare.evidence import Evidence, challengers_of
from outof.analyses.compare.experiments import Experiments
from outof.analyses.compare.options import CompareOptions
from outof.analyses.rates.group_counts import spread
from outof.checks import FloatArray, Integers
from outof.inference.experiments.one_look import holm, p_values
from outof.inference.experiments.pairs import Pairs
from outof.inference.experiments.sequential_test import direction
from outof.inference.testing.fdr import q_values
from outof.notes import note

WORSE, UNDECIDED, BETTER, CONTROL, NOT_COMPARED = VERDICTS = (
    "worse than control",
    "undecided",
    "better than control",
    "control",
    "not compared",
)


def verdict_columns(
    evidence: Evidence, experiments: Experiments, options: CompareOptions
) -> dict[str, FloatArray]:
    """`p_value`, `q_value`, and each `verdict` as a position in `VERDICTS`."""
    controls, pairs, risk = evidence.controls, evidence.pairs.for_tests(), 1 - options.level
    p_value = p_values(pairs)
    q_value = q_values(p_value)
    passed = holm(p_value, risk) if options.fdr is None else q_value <= options.fdr
    one_look = passed * np.sign(pairs.rates[0] - pairs.rates[1]).astype(int)
    anytime = _anytime(pairs, int(np.count_nonzero(challengers_of(controls))), risk, options.fdr)
    signs = one_look if options.final else anytime
    if differ := int(np.count_nonzero(passed & (anytime == 0))):
        template = (
            "{comparisons:verdict holds|verdicts hold} only if the test's size was fixed beforehand. "
            "Repeated looks need more evidence."
            if options.final
            else "If the test has ended at a size fixed beforehand, {@final=True} gives "
            "{comparisons:more verdict|more verdicts}."
        )
        note("one_look_differs", template, comparisons=differ)
    is_control = (controls == np.arange(len(controls))) & (experiments.sizes[experiments.owner] > 1)
    codes = np.where(is_control, VERDICTS.index(CONTROL), VERDICTS.index(NOT_COMPARED))
    codes[evidence.compared] = VERDICTS.index(UNDECIDED) + (signs if options.better == "higher" else -signs)
    tests = {"p_value": p_value, "q_value": q_value}
    return {name: spread(each, evidence.compared) for name, each in tests.items()} | {"verdict": 1.0 * codes}


def _anytime(pairs: Pairs, comparisons: int, risk: float, fdr: float | None) -> Integers:
    """The risk is shared equally. With `fdr`, by e-BH, each verdict that stands adds one such share."""
    signs, live, shares = np.zeros(pairs.count.shape[1], int), np.arange(pairs.count.shape[1]), comparisons
    while len(live):
        (k, j), (n, m) = pairs.count[:, live], pairs.size[:, live]
        each = risk / comparisons if fdr is None else fdr * shares / comparisons
        signs[live] = direction(k, n, j, m, each, exposure=not pairs.whole)
        live = np.flatnonzero(signs)
        if fdr is None or len(live) == shares:
            break
        shares = len(live)
    return signs
