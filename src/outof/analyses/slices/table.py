"""`slices`: where a classifier fails."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.analyses.job import Job, Output
from outof.analyses.pipeline import run
from outof.analyses.slices.feature_choice import FeatureChoice
from outof.analyses.slices.features import Feature
from outof.analyses.slices.options import SlicesOptions
from outof.analyses.slices.predictions import Predictions
from outof.checks import Integers
from outof.data.aggregate.aggregates import number_groups
from outof.data.arrays import as_mask
from outof.data.clean.labels import tidy_any
from outof.data.engines.lazy import Request
from outof.data.frames import Frame, select
from outof.data.options import DateOrder, DecimalMark, Period, Selection
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.inference.slices.crossings import Crossings
from outof.inference.slices.echoes import MOST_FINDINGS, UNEXPLAINED
from outof.inference.slices.metrics import BAD, GOOD, METRICS, MetricName
from outof.inference.slices.search import Found, search
from outof.notes import note
from outof.options import documented
from outof.wording import option, quoted, selection

Table = TypeVar("Table")
OVERALL = "overall"
_TEXT = pa.large_string()


@documented(SlicesOptions)
def slices(
    table: Table,
    *,
    truth: str,
    predicted: str,
    by: str | Sequence[str] | None = None,
    cluster: str | None = None,
    date: str | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    depth: int = 2,
    metric: MetricName = "error",
    event: object = None,
    versus: str | None = None,
    fdr: float = 0.05,
    level: float = 0.95,
    bins: int = 5,
    categorical: str | Sequence[str] | None = None,
    drop: Selection = None,
    keep: Selection = None,
    merge_labels: str | Sequence[str] | None = None,
    decimal: DecimalMark | None = None,
) -> Table:
    """A classifier's metric on every slice of its rows, with those flagged that are really worse.

    Args:
        table: A pandas, Polars (eager or lazy), Arrow, DuckDB or Spark table, or a database's from `read`.

    Returns:
        The same kind of dataframe: the findings, strongest first, then their echoes, the other slices and
        last `"overall"`. Its columns are `slice`, `count`, `total`, `observed`, `lower`, `upper`, `rest`
        (the metric on the other rows), `excess` (the mistakes beyond those at the rest's rate), `q_value`,
        `flag`, `explained_by` and `missing`. With `versus`, that model's metric replaces `rest`, and `wins`,
        `losses` and `p_better` follow `excess`. A result for each class starts with `class`.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    return run(SlicesJob, SlicesOptions, locals())


# No keys, the classes, the features, and each row's cluster if they have any.
_Cases: TypeAlias = tuple[Frame, Predictions, list[Feature], Integers | None]


class SlicesJob(Job[SlicesOptions, _Cases]):
    """Any two slices may overlap, so the search needs each case: its classes and its features."""

    def __init__(self, options: SlicesOptions, source: Source) -> None:
        super().__init__(options, source)
        if len(set(answers := options.answers)) < len(answers):
            raise InputError(
                f"{quoted(max(answers, key=answers.count))} is named twice. The truth and each model's "
                "predictions need a column of their own."
            )
        if options.cluster in answers:
            raise InputError(
                f"{quoted(options.cluster)} holds labels. Give {option('cluster')} a column of users."
            )
        used = [*answers, *([] if options.cluster is None else [options.cluster])]
        others = [
            name for name in source.names if name not in (*used, options.date) or name == options.period
        ]
        candidates = options.with_period(*options.by) if options.by else others
        self.choice = FeatureChoice(options, candidates if options.depth else [])
        self.request = Request("cases", [], others=[*used, *self.choice.candidates])
        self.choice.refuse_early(source)

    def aggregate(self, rows: Rows) -> _Cases:
        if not len(rows.frame):
            raise InputError(f"{self.name} has no rows. It needs one for each prediction.")
        return select(rows.frame, []).head(0), *self.choice.read(rows), self._clusters(rows)

    def _clusters(self, rows: Rows) -> Integers | None:
        if (name := self.options.cluster) is None:
            return None
        if (blank := as_mask(tidy_any(rows.column(name)).is_null())).any():
            raise InputError(
                f"{rows.report(blank, lambda row: f'{quoted(name)} is blank')}\nFill it in, or pass "
                f"{selection('drop', name, '')} to leave such rows out."
            )
        return number_groups(rows.frame, [name])

    def analyse(self, sums: _Cases) -> Output:
        (no_keys, predictions, features, clusters), options = sums, self.options
        events = predictions.events(options.metric)
        crossings = Crossings([feature.span for feature in features], options.depth)
        found = search(
            crossings,
            [feature.codes for feature in features],
            lambda at: list(_states(predictions, options.metric, events[at])),
            len(events),
            predictions.missing,
            metric=METRICS[options.metric],
            level=options.level,
            fdr=options.fdr,
            clusters=clusters,
        )
        _note_gaps(found, options.metric)
        per_class = options.metric != "error" and predictions.event is None
        columns = {"class": pa.array(predictions.classes, _TEXT).take(found.class_of)} if per_class else {}
        return Output(no_keys, columns | _columns(found, _slice_names(crossings, features)))


def _states(predictions: Predictions, metric: str, event: int | None) -> Iterator[Integers]:
    truth, *models = predictions.columns
    for model in models:
        if event is None:
            yield np.where(truth == model, np.uint8(GOOD), np.uint8(BAD))
        else:
            yield METRICS[metric].judge(truth == event, model == event)


def _slice_names(crossings: Crossings, features: Sequence[Feature]) -> pa.Array:
    names = [pa.array([OVERALL], _TEXT)]
    for chosen in crossings.sets[1:]:
        codes = np.indices(crossings.shape(chosen)).reshape(len(chosen), -1)
        parts = (pc.take(features[at].labels, some) for at, some in zip(chosen, codes, strict=True))
        names.append(pc.binary_join_element_wise(*parts, pa.scalar(" & ", _TEXT)))
    return pa.concat_arrays(names)


def _columns(found: Found, names: pa.Array) -> dict[str, pa.Array]:
    numbers = found.columns | {"q_value": found.q_value}
    return {
        "slice": names.take(found.cell),
        **{name: pa.array(values, from_pandas=True) for name, values in numbers.items()},
        "flag": pa.array(["better", None, "worse"], _TEXT).take(found.sign + 1),
        "explained_by": names.take(pa.array(found.cause, mask=found.cause == UNEXPLAINED)),
        "missing": pa.array(found.missing),
    }


def _note_gaps(found: Found, metric: str) -> None:
    if not found.columns["total"].any():
        note(
            "no_rows_count",
            "No row counts towards the {metric}. Check {@event}.",
            metric=METRICS[metric].title,
        )
    findings = (found.sign != 0) & (found.cause == UNEXPLAINED) & (found.cell > 0)
    if np.bincount(found.class_of, findings).max() > MOST_FINDINGS:
        template = (
            "Only the {most} strongest findings were tried as explanations, so some weaker ones may be "
            "echoes of each other."
        )
        note("many_findings", template, most=MOST_FINDINGS)
