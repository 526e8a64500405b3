"""From rows, in either layout, to each model's attempts at each question."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from outof.analyses.labels import Labels, read_labels
from outof.analyses.leaderboard.options import LeaderboardOptions
from outof.checks import FloatArray, Integers, Mask
from outof.data.aggregate.sorting import group_rows
from outof.data.arrays import as_text, distinct
from outof.data.clean.counts import Counts, count_rows, meaning_of
from outof.data.clean.numbers import read_numbers
from outof.data.clean.untidy import COUNTED_AS_MISSING, note_set_aside, note_zeroed, refuse_invalid
from outof.data.options import CountColumns
from outof.data.rows import Rows
from outof.errors import InputError
from outof.kernels.special.arithmetic import sums_by
from outof.notes import note, quietly
from outof.wording import counted, option, quoted

# The pairs of so many models take about 6 GB, and so do the scores of so many models times questions.
MOST_MODELS, MOST_CELLS = 5_000, 150_000_000


@dataclass(frozen=True, slots=True)
class Attempts:
    """`scores` and `made` have a row for each model and a column for each question."""

    models: list[str]
    questions: pa.Array
    # The sum of the attempts' scores, and their number.
    scores: FloatArray
    made: FloatArray
    # For each model, the rows that were set aside.
    missing: FloatArray
    # Each question's cluster, in rising order.
    clusters: Integers | None


def read_attempts(rows: Rows, options: LeaderboardOptions, names: Sequence[str]) -> Attempts:
    """`names` are the columns of scores, or of counts."""
    (questions, question), clusters = _questions(rows, options)
    model: Integers = np.zeros(1, np.int64)
    if options.model is None:
        models = list(map(str, names if options.is_wide else names[:1]))
    else:
        labels, model = read_labels(rows, options.model)
        models = labels.to_pylist()
    shape = len(models), len(questions)
    if shape[0] > MOST_MODELS or shape[0] * shape[1] > MOST_CELLS:
        raise InputError(
            f"{rows.source.name} has {counted(shape[0], 'model')} and {counted(shape[1], 'question')}. The "
            f"limits are {MOST_MODELS:,} models and {MOST_CELLS:,} models times questions. Check that the "
            f"right columns are named, or choose some rows with {option('keep')}."
        )
    scores: FloatArray
    made: FloatArray
    if options.is_wide:
        scores, made, missing = np.empty(shape), np.empty(shape), np.empty(shape[0])
        for at, name in enumerate(names):
            counts = _read_scores(rows, options, name)
            scores[at], made[at] = (sums_by(question, each, shape[1]) for each in counts[:2])
            missing[at] = counts.missing.sum()
    else:
        if options.outcome is None:
            counts = count_rows(rows, _counting(options, count=options.count, total=options.total))
        else:
            counts = _read_scores(rows, options, options.outcome)
        cell = model * shape[1] + question
        scores, made = (sums_by(cell, each, shape[0] * shape[1]).reshape(shape) for each in counts[:2])
        missing = np.bincount(cell[counts.missing > 0] // shape[1], minlength=shape[0]).astype(float)
        if options.outcome is None and np.count_nonzero(counts.total) > np.count_nonzero(made):
            template = (
                "A model has several rows of counts for one {column:q}, and they were added up as attempts "
                "at it. If they are different tasks, choose one with {@keep}."
            )
            note("counts_added", template, column=options.question)
    return Attempts(models, questions, scores, made, missing, clusters)


def _questions(rows: Rows, options: LeaderboardOptions) -> tuple[Labels, Integers | None]:
    """Each row's question, numbered cluster by cluster, and each question's cluster."""
    if options.question is None:
        places = np.arange(len(rows.frame))
        questions = Labels(as_text(pa.array(places + 1)), places)
    else:
        questions = read_labels(rows, options.question)
    if options.cluster is None:
        return questions, None
    size, clusters = len(questions.texts), read_labels(rows, options.cluster).codes
    codes, firsts = group_rows([pa.array(clusters * size + questions.codes)])
    if len(firsts) > size:
        template = "Some labels of {question:q} are in more than one {cluster:q}. Each is a question in each."
        note("questions_within_clusters", template, question=options.question, cluster=options.cluster)
    return Labels(questions.texts.take(questions.codes[firsts]), codes), clusters[firsts]


def _counting(options: LeaderboardOptions, **columns: object) -> CountColumns:
    rules = CountColumns(missing=options.missing, skip_invalid=options.skip_invalid, decimal=options.decimal)
    return rules.changed(columns)


def _read_scores(rows: Rows, options: LeaderboardOptions, name: str) -> Counts:
    """Each row's score, whether it is an attempt, and whether it was set aside."""

    def cell(row: int) -> str:
        return f"{quoted(name)} is {rows.cell(name, row, number=True)}"

    if options.event is not None:
        # One model among several may well have passed nothing.
        rules = _counting(options, outcome=name, event=options.event, allow_no_event=options.is_wide)
        if options.missing != "zero":
            return count_rows(rows, rules)
        with quietly():
            passed, _, blank = count_rows(rows, rules)
        note_zeroed(rows, blank > 0)
        return Counts(passed, np.ones(len(passed)), np.zeros(len(passed)))
    values, unknown = _numbers(rows, options, name)
    usable = (values >= 0) & (values <= 1)
    if not usable.all():
        invalid = ~usable & ~unknown
        if invalid.any() and not options.skip_invalid:
            refuse_invalid(rows, invalid, lambda row: f"{cell(row)}, but a score is from 0 to 1")
        if options.missing == "zero":
            note_zeroed(rows, unknown)
        effect = f"counted as no attempt. {COUNTED_AS_MISSING}"
        note_set_aside(rows, unknown & (options.missing != "zero"), f"no {quoted(name)}", effect)
        note_set_aside(rows, invalid, f"an impossible {quoted(name)}", effect)
        values, usable = np.where(usable, values, 0.0), usable | (unknown & (options.missing == "zero"))
    if (options.pass_at or options.pass_all) and (graded := (values > 0) & (values < 1)).any():
        report = rows.report(graded, cell)
        raise InputError(
            f"{report}\n{option('pass_at' if options.pass_at else 'pass_all')} needs each attempt to pass or "
            f"fail. Give 1 or 0, or the numbers of attempts in {option('count')} and {option('total')}."
        )
    return Counts(values, usable.astype(float), (~usable).astype(float))


def _numbers(rows: Rows, options: LeaderboardOptions, name: str) -> tuple[FloatArray, Mask]:
    """With yes and no as 1 and 0, and the rows that hold neither those nor a number."""
    values, blank, text = read_numbers(rows, name, options.decimal, whole=False)
    if not text.any():
        return values, blank
    words, positions = distinct(as_text(rows.column(name).filter(text)))
    meanings = map(meaning_of, words.to_pylist())
    values = values.copy()
    values[text] = np.array([np.nan if isinstance(each, str) else each for each in meanings])[positions]
    text = text & np.isnan(values)
    if text.any() and (options.missing == "error" or np.isnan(values).all()):
        report = rows.report(text, lambda row: f"{quoted(name)} is {rows.cell(name, row)}")
        advice = f"Pass {option('event', 'LABEL')} to say which label is a pass."
        if not np.isnan(values).all():
            advice = (
                f"Pass {option('missing', 'zero')} to count such an attempt as failed, or "
                f"{option('missing', 'skip')} to leave it out."
            )
        raise InputError(f"{report}\nA score is 1/0, true/false, yes/no or a number from 0 to 1. {advice}")
    return values, blank | text
