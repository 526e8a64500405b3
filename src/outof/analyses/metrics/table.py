"""`metrics`: how good a classifier is."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from outof.analyses.job import Job, Output
from outof.analyses.metrics.cases import Cases, read_cases
from outof.analyses.metrics.matrices import matrix_columns
from outof.analyses.metrics.options import MetricsOptions
from outof.analyses.pipeline import run
from outof.checks import FloatArray, Integers
from outof.data.aggregate.results import refuse_clashes
from outof.data.arrays import whole_numbers
from outof.data.engines.lazy import Request
from outof.data.frames import take
from outof.data.names import matches
from outof.data.options import DateOrder, DecimalMark, Missing, Period, Selection
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.inference.metrics.averages import AVERAGES, averages
from outof.inference.metrics.calibration import BINS, calibration
from outof.inference.metrics.shares import BY_CLASS, Figures, accuracy, by_class
from outof.options import documented
from outof.wording import quoted

Table = TypeVar("Table")
OVERALL, CALIBRATION = ("accuracy", *AVERAGES), "calibration"
_METRICS = (*OVERALL, *BY_CLASS, CALIBRATION)
_OUTPUTS = ("metric", "class", *Figures._fields, "missing")
_OF_CALIBRATION = ("bin", "expected", "p_value", "q_value", "flag")
_TEXT = pa.large_string()


@documented(MetricsOptions)
def metrics(
    table: Table,
    *,
    truth: str | None = None,
    predicted: str | None = None,
    by: str | Sequence[str] | None = None,
    date: str | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    event: object = None,
    count: str | None = None,
    cluster: str | None = None,
    probability: str | None = None,
    level: float = 0.95,
    fdr: float = 0.05,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    missing: Missing = "error",
    skip_invalid: bool = False,
    merge_labels: str | Sequence[str] | None = None,
    decimal: DecimalMark | None = None,
) -> Table:
    """A classifier's metrics with limits, from its predictions or its confusion matrix.

    Args:
        table: A pandas, Polars (eager or lazy), Arrow, DuckDB or Spark table, or a database's from `read`.

    Returns:
        The same kind of dataframe: the keys, then `metric`, `class`, `count`, `total`, `observed`, `lower`,
        `upper` and `missing` (the group's rows set aside). Each group has `accuracy`, `balanced_accuracy`,
        `macro_f1` and `mcc`, and for each class `precision`, `recall`, `specificity`, `f1` and
        `selection_rate`. `probability` adds a row of `calibration` for each tenth of the chances, and the
        columns `bin`, `expected`, `p_value`, `q_value` and `flag` (`above` or `below` what was expected).

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    return run(MetricsJob, MetricsOptions, locals())


class MetricsJob(Job[MetricsOptions, Cases]):
    def __init__(self, options: MetricsOptions, source: Source) -> None:
        super().__init__(options, source)
        keys = self.keys = options.with_period(*options.by)
        roles = options.truth, options.predicted, options.count, options.probability, options.cluster
        named = [name for name in roles if name is not None]
        if len(set(every := [*keys, *named])) < len(every):
            raise InputError(
                f"{quoted(max(every, key=every.count))} is named twice. Give each option its own."
            )
        chosen = [name for given in (*options.keep, *options.drop) for name in matches(given, source.names)]
        others = [name for name in source.names if name not in (*every, options.date)]
        self.matrix: Sequence[str] = ()
        if options.is_matrix:
            self.matrix = matrix_columns(options, source, [name for name in others if name not in chosen])
        refuse_clashes(self.name, keys, [*_OUTPUTS, *_OF_CALIBRATION * (options.probability is not None)])
        self.request = Request("tallies", keys, others=[*named, *self.matrix])

    def aggregate(self, rows: Rows) -> Cases:
        if not len(rows.frame):
            raise InputError(f"{self.name} has no rows. It needs one for each prediction, or each cell.")
        return read_cases(rows, self.options, self.matrix)

    def analyse(self, sums: Cases) -> Output:
        parts = _parts(sums, self.options.level)
        group, metric, label = (np.concatenate([part.places[at] for part in parts]) for at in range(3))
        # The rows for the whole matrix come first, then each class's together, and last the bins.
        order = np.lexsort((metric, label, metric == _METRICS.index(CALIBRATION), group))
        group, metric, label = group[order], metric[order], label[order]

        def gathered(name: str) -> FloatArray:
            blanks = (np.full(len(part.places[0]), np.nan) for part in parts)
            return np.concatenate(
                [part.values.get(name, blank) for part, blank in zip(parts, blanks, strict=True)]
            )[order]

        columns = {
            "metric": pa.array(_METRICS, _TEXT).take(metric),
            "class": pa.array([None, *sums.classes], _TEXT).take(label + 1),
        }
        if sums.forecasts is not None:
            edges = [f"{at / BINS:g} to {(at + 1) / BINS:g}" for at in range(BINS)]
            columns["bin"] = pa.array(edges, _TEXT).take(whole_numbers(gathered("bin")))
        columns |= {name: whole_numbers(gathered(name)) for name in ("count", "total")}
        columns |= {name: gathered(name) for name in ("observed", "lower", "upper")}
        if sums.forecasts is not None:
            columns |= {name: gathered(name) for name in ("expected", "p_value", "q_value")}
            side = np.where(columns["observed"] > columns["expected"], 1, 2) * (
                columns["q_value"] <= self.options.fdr
            )
            columns["flag"] = pa.array([None, "above", "below"], _TEXT).take(side)
        return Output(
            take(sums.keys, group) if self.keys else sums.keys, columns | {"missing": sums.missing[group]}
        )


class _Part(NamedTuple):
    """Some rows of the result: the group, metric and class (or -1) of each, and their figures."""

    places: Sequence[Integers]
    values: Mapping[str, FloatArray]

    @classmethod
    def of(
        cls, group: Integers, metric: str, label: Integers | int, values: Mapping[str, FloatArray]
    ) -> "_Part":
        return cls(np.broadcast_arrays(group, _METRICS.index(metric), label), values)


def _parts(cases: Cases, level: float) -> list[_Part]:
    cells, right = cases.cells, accuracy(cases.cells, level)
    overall = {"accuracy": right.figures(level), **averages(cells, right, level)}
    parts = [_Part.of(np.arange(cells.groups), name, -1, found._asdict()) for name, found in overall.items()]
    group, label = np.divmod(np.arange(cells.groups * cells.classes), cells.classes)
    wanted = slice(None) if cases.event is None else label == cases.event
    for name, found in by_class(cells, level).items():
        values = {column: each[wanted] for column, each in found._asdict().items()}
        parts.append(_Part.of(group[wanted], name, label[wanted], values))
    if cases.forecasts is not None:
        bins = calibration(cases.forecasts, level)
        values = {
            "bin": bins.bin.astype(float),
            "expected": bins.expected,
            "p_value": bins.p_value,
            "q_value": bins.q_value,
        }
        of = -1 if cases.forecast_class is None else cases.forecast_class
        parts.append(_Part.of(bins.group, CALIBRATION, of, bins.figures._asdict() | values))
    return parts
