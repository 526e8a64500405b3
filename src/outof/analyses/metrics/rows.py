"""The rows of a result of `metrics`, as its summary and its charts name and show them."""

from collections.abc import Sequence

import numpy as np

from outof.analyses.metrics.table import CALIBRATION
from outof.checks import Integers
from outof.inference.metrics.shares import BY_CLASS
from outof.views.formatting import Scale, capitalised, span
from outof.views.result import Estimates, Result
from outof.wording import counted

TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro-F1",
    "mcc": "Matthews' correlation",
    **{name: capitalised(metric.title) for name, metric in BY_CLASS.items()},
}
MEANINGS = {
    "accuracy": "the share of all cases that were predicted correctly",
    "balanced_accuracy": "the average of the classes' recalls, so that a rare class counts equally",
    "macro_f1": "the average of the classes' F1 scores",
    "mcc": "1 for perfect predictions, and 0 for guessing",
    "precision": "the share of the predictions of a class that were right",
    "recall": "the share of a class's real cases that were found (sensitivity)",
    "specificity": "the share of other cases not mistaken for a class (100% less the false-positive rate)",
    "f1": "the harmonic mean of precision and recall, and is high only if both are",
    "selection_rate": "the share of all cases that were predicted to be of a class",
}


class MetricRows:
    def __init__(self, result: Result) -> None:
        self.result, self.group = result, result.codes(result.keys)
        self.is_bin = result.holds("metric", CALIBRATION) & ("bin" in result)

    def of(self, metric: str) -> Integers:
        """The rows that have a figure for it."""
        return np.flatnonzero(self.result.holds("metric", metric) & self.result.known)

    def titles(self, rows: Integers) -> list[str]:
        names = self.result.texts("metric", rows)
        bins = self.result.texts("bin", rows) if "bin" in self.result else [""] * len(rows)
        return [
            f"Predicted chance {edges}" if edges else TITLES.get(name, name)
            for name, edges in zip(names, bins, strict=True)
        ]

    def meanings(self, rows: Integers) -> list[str]:
        """A sentence on each metric that these rows have."""
        names = dict.fromkeys(self.result.texts("metric", rows))
        return [f"{TITLES[name]} is {MEANINGS[name]}." for name in names if name in MEANINGS]

    def estimates(self, rows: Integers, keys: Sequence[str] = ()) -> Estimates:
        """They are called by these keys, or else by their metrics. A correlation is no percentage."""
        result, scale = self.result, self.result.scale
        value, lower, upper, count, total = (
            result[name][rows] for name in ("observed", "lower", "upper", "count", "total")
        )
        names = result.texts("metric", rows)
        plain = Scale(scale.decimals + 2, 1, is_percent=False)
        shows = [plain.show if name == "mcc" else scale.show for name in names]
        return Estimates(
            rows,
            result.labels(rows, keys) if keys else self.titles(rows),
            *(value, lower, upper),
            [show(each) for show, each in zip(shows, value.tolist(), strict=True)],
            list(map(span, shows, lower.tolist(), upper.tolist())),
            [
                counted(int(n), "case") if np.isnan(k) else result.size.describe(k, n)
                for k, n in zip(count, total, strict=True)
            ],
        )
