"""The columns of `compare`, with the integrals that set the arms against each other."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from outof.analyses.analysis import Model
from outof.analyses.compare.estimates import AMONG, OWN, RIVAL
from outof.analyses.compare.evidence import STATE
from outof.analyses.compare.experiments import layout_of
from outof.analyses.compare.options import CompareOptions
from outof.analyses.compare.verdicts import VERDICTS
from outof.analyses.rates.group_counts import spread
from outof.checks import FloatArray, Integers, Mask
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.inference.experiments.best_arm import best_and_loss, p_greater
from outof.inference.experiments.contrasts import difference, lift

# Among the sums: the number of each arm's experiment.
EXPERIMENT = "experiment"
# Those that every result has after its counts.
OUTPUTS = (
    *("missing", "observed", "mean", "lower", "upper"),
    *("difference", "difference_lower", "difference_upper", "lift", "lift_lower", "lift_upper", "p_better"),
    *("p_best", "expected_loss", "p_value", "q_value", "verdict"),
)


def contrasts(
    given: Mapping[str, FloatArray], options: CompareOptions
) -> tuple[dict[str, FloatArray | pa.Array], Model]:
    """Every column, given the estimates and verdicts among the sums."""
    sums, size, experiments = dict(given), options.size, layout_of(given[EXPERIMENT])

    def beliefs(names: tuple[str, str], chosen: Mask | Integers) -> Beta | Gamma:
        return (Beta if size.whole else Gamma)(*(sums[name][chosen] for name in names))

    chances, losses = np.full((2, len(experiments.owner)), np.nan)
    is_whole = np.bincount(experiments.owner, np.isnan(sums[AMONG[0]])) == 0
    for arms in experiments.alike(is_whole & (experiments.sizes > 1)):
        chances[arms], losses[arms] = best_and_loss(beliefs(AMONG, arms), options.better)
    # Of two arms, the better is the best, so one integral serves for both columns.
    is_of_two = (is_whole & (experiments.sizes == 2))[experiments.owner]
    if "p_better" in sums:
        arms = np.flatnonzero(is_of_two & ~np.isnan(sums["p_better"]))
        controls = 2 * experiments.starts[experiments.owner[arms]] + 1 - arms
        chances[arms], chances[controls] = sums["p_better"][arms], 1 - sums["p_better"][arms]
    else:
        paired = ~np.isnan(sums[OWN[0]])
        for name, contrast in (("difference", difference), ("lift", lift)):
            limits = (
                contrast(beliefs(OWN, paired), beliefs(RIVAL, paired)).interval(options.level)
                if paired.any()
                else np.zeros((2, 0))
            )
            sums[f"{name}_lower"], sums[f"{name}_upper"] = (
                spread(np.asarray(each), paired) for each in limits
            )
        sums["p_better"] = np.where(paired, chances, np.nan)
        if (others := paired & ~is_of_two).any():
            sides = (OWN, RIVAL) if options.better == "higher" else (RIVAL, OWN)
            sums["p_better"][others] = p_greater(*(beliefs(side, others) for side in sides))
    sums |= {"p_best": chances, "expected_loss": losses, size.name: sums["total"]}
    columns: dict[str, FloatArray | pa.Array] = {
        name: sums[name] for name in ("count", size.name, *OUTPUTS, *STATE) if name in sums
    }
    columns |= {
        name: sums[name].astype(np.int64)
        for name in ("count", "total", "missing", "units")
        if name in columns
    }
    columns["verdict"] = pa.array(VERDICTS, pa.large_string()).take(sums["verdict"].astype(np.int64))
    return columns, Model(beliefs(("alpha", "beta"), ~np.isnan(sums["mean"])))
