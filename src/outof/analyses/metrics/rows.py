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
            f"Chance {edges}" if edges else TITLES.get(name, name)
            for name, edges in zip(names, bins, strict=True)
        ]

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
