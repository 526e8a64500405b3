"""Which columns of a table are the models, and the slips in naming them that would mislead."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from outof.analyses.leaderboard.options import LeaderboardOptions
from outof.data.arrays import as_text, distinct
from outof.data.clean.counts import meaning_of
from outof.data.clean.numbers import BLANKS
from outof.data.frames import column_of
from outof.data.names import folded, matches
from outof.data.read.paths import FILE
from outof.data.sources import Source
from outof.errors import InputError
from outof.notes import note
from outof.wording import option, printable, quoted

_ENDING = r"([ _]?(id|name|index|idx|number|no))?"
_LIKE_MODEL = re.compile(rf"(model|system|agent){_ENDING}")
_LIKE_QUESTION = re.compile(rf"id|(question|task|problem|item|example|instance|doc){_ENDING}")
_LIKE_ATTEMPT = re.compile(rf"(attempt|trial|sample|seed|run|epoch|repeat|rep|fold){_ENDING}")
# The rows that show whether a column holds scores.
_SAMPLE = 1000


def score_columns(options: LeaderboardOptions, source: Source) -> list[str]:
    """The columns of scores, or of counts. Refuses a table whose models or questions were not named."""
    roles = options.model, options.question, options.cluster, options.outcome, options.count, options.total
    named = [name for name in (*roles, *options.columns) if name is not None]
    if len(set(named)) < len(named):
        raise InputError(f"{quoted(max(named, key=named.count))} is named twice. Give each option its own.")
    chosen = [name for given in options.keep for name in matches(given, source.names)]
    others = [name for name in source.names if name not in named]
    for name, labels, rows in _like(_LIKE_QUESTION, source, others if options.question is None else []):
        if labels < rows:
            raise _unnamed(source, name, "question", "the attempts at one would count as several questions")
    for name, labels, _ in _like(_LIKE_MODEL, source, others if options.model is None else []):
        if labels > 1:
            raise _unnamed(source, name, "model", "they would all count as one")
    if not options.is_wide:
        if options.model is None and (files := len(source.origin.files)) > 1:
            one = "" if options.outcome is None else option("columns", printable(str(options.outcome)))
            raise InputError(
                f"{source.name}: nothing says which model each of the {files:,} files is of.\nPass "
                f"{option('model', FILE)} to name the models after their files (in Python, first read them "
                f'with columns="{FILE}").' + f" If they are all one model's, pass {one} instead." * bool(one)
            )
        return [name for name in (options.outcome, options.count, options.total) if name is not None]
    return options.columns or _models(options, source, [name for name in others if name not in chosen])


def _like(pattern: re.Pattern[str], source: Source, names: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Each column with such a name, and how many labels and rows it has."""
    for name in names:
        if pattern.fullmatch(folded(name)):
            column = column_of(source.collect([name]), name)
            yield name, len(distinct(column)[0]), len(column)


def _unnamed(source: Source, name: str, role: str, risk: str) -> InputError:
    return InputError(
        f"{source.name}: {quoted(name)} seems to name the {role}s, and without it {risk}.\n"
        f"Pass {option(role, printable(name))}, or rename that column if it is something else."
    )


def _models(options: LeaderboardOptions, source: Source, names: Sequence[str]) -> list[str]:
    def holds_scores(name: str) -> bool:
        labels, positions = distinct(as_text(column_of(sample, name)))
        meanings = list(map(meaning_of, labels.to_pylist()))
        if options.event is not None:
            return meaning_of(str(options.event)) in meanings
        are_scores = np.array([isinstance(each, float) and 0 <= each <= 1 for each in meanings])[positions]
        are_filled = np.array([each not in BLANKS for each in meanings])[positions]
        return bool(2 * are_scores.sum() >= are_filled.sum())

    sample = source.collect(names, _SAMPLE)
    models = [name for name in names if not _LIKE_ATTEMPT.fullmatch(folded(name)) and holds_scores(name)]
    if len(models) < 2:
        raise InputError(
            f"{source.name} does not have a column of scores from 0 to 1 for each of several models.\nName "
            f"the scores in {option('outcome')}, in {option('count')} and {option('total')}, or in "
            f"{option('columns')}."
        )
    if left_out := [name for name in names if name not in models]:
        template = "Every column was taken for a model, except {columns:q}. To choose them, pass {@columns}."
        note("columns_not_models", template, columns=left_out)
    return models
