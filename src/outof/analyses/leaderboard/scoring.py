"""From attempts to a score for each question, on which the models can be compared fairly."""

import numpy as np
import pyarrow.compute as pc

from outof.analyses.leaderboard.attempts import Attempts
from outof.analyses.leaderboard.options import LeaderboardOptions
from outof.checks import FloatArray, Mask
from outof.errors import InputError
from outof.inference.leaderboard.scores import Scores, all_pass, any_pass
from outof.inference.slices.metrics import share
from outof.notes import note
from outof.wording import counted, option, quoted, selection

_SAYS_SUMMARY = r"^\W*(grand |sub-?)?(totals?|sum|all|overall|average|avg|mean)( score)?\W*$"
# A mean that was rounded to whole percent is off by no more than this.
_ROUNDING = 0.00501
# With fewer, the t quantile takes more than a quarter off the effective size.
_FEW_CLUSTERS = 10


def question_scores(name: str, attempts: Attempts, options: LeaderboardOptions) -> tuple[Scores, FloatArray]:
    """The scores, and how many of each model's attempts they rest on. `name` is the table's."""
    answered = attempts.made > 0
    values: FloatArray = attempts.scores / np.maximum(attempts.made, 1)
    if options.question is not None and not options.allow_totals:
        _refuse_summaries(name, attempts, values, options.question)
    if k := options.pass_at or options.pass_all:
        answered = _enough_attempts(name, attempts, k, options)
        values = (any_pass if options.pass_at else all_pass)(attempts.scores, attempts.made, k) * answered
    clusters, made = attempts.clusters, attempts.made.sum(axis=1)
    if not answered.all():
        used, answered = _fair(name, attempts, answered, options)
        values, answered = np.compress(used, values, axis=1), np.compress(used, answered, axis=1)
        clusters, made = None if clusters is None else clusters[used], attempts.made @ used
    if clusters is None:
        return Scores(values, answered), made
    starts = np.flatnonzero(np.diff(clusters, prepend=-1))
    if len(starts) < _FEW_CLUSTERS:
        template = (
            "{column:q} has only {clusters:cluster|clusters}. So few say little about their own spread, "
            "which makes the limits wide and leaves most pairs undecided."
        )
        note("few_clusters", template, column=options.cluster, clusters=len(starts))
    return Scores(values, answered, starts if len(starts) < len(clusters) else None), made


def _refuse_summaries(name: str, attempts: Attempts, values: FloatArray, column: str) -> None:
    suspects = np.asarray(pc.match_substring_regex(attempts.questions, _SAYS_SUMMARY, ignore_case=True))
    for at in np.flatnonzero(suspects).tolist():
        scores, made = attempts.scores[:, ~suspects], attempts.made[:, ~suspects]
        mean = share(values[:, ~suspects].sum(axis=1), (made > 0).sum(axis=1))
        pooled = share(scores.sum(axis=1), made.sum(axis=1))
        if (np.fmin(np.abs(values[:, at] - mean), np.abs(values[:, at] - pooled)) <= _ROUNDING).all():
            label = attempts.questions[at].as_py()
            raise InputError(
                f"{name}: {quoted(label)} in {quoted(column)} sums up the other questions, so they would "
                f"count twice.\nPass {selection('drop', column, label)}, or {option('allow_totals', True)} "
                "if it is a question."
            )


def _enough_attempts(name: str, attempts: Attempts, k: int, options: LeaderboardOptions) -> Mask:
    enough, asked = attempts.made >= k, option("pass_at" if options.pass_at else "pass_all")
    short = (attempts.made > 0) & ~enough
    if short.any() and (options.missing != "skip" or not enough.any()):
        model, question = np.unravel_index(np.argmin(np.where(short, attempts.made, k)), short.shape)
        fewest = int(attempts.made[model, question])
        skip = f", or pass {option('missing', 'skip')} to leave out such questions" * bool(enough.any())
        raise InputError(
            f"{name}: {quoted(attempts.models[model])} has {counted(fewest, 'attempt')} at the question "
            f"{quoted(attempts.questions[int(question)])}, but {asked} needs {k:,} at each.\n"
            f"Give it {fewest:,} at most{skip}."
        )
    return enough


def _fair(name: str, attempts: Attempts, answered: Mask, options: LeaderboardOptions) -> tuple[Mask, Mask]:
    """The questions to use, and which of them count as answered, where some have no score."""
    lacking, every = (~answered).sum(axis=1), np.ones(answered.shape[1], bool)
    models = [attempts.models[at] for at in np.flatnonzero(lacking)]
    if options.missing == "zero":
        template = "A score of 0 was given for {answers:answer|answers} that {models:q} did not give."
        note("unanswered_as_zero", template, answers=int(lacking.sum()), models=models)
        return every, np.ones(answered.shape, bool)
    if not answered.any():
        raise InputError(f"{name} has no scores. Check the columns' names, and the export.")
    if options.pairs:
        template = "{models:q} did not answer every question. Each pair is compared on those that it shares."
        note("unanswered", template, models=models)
        return every, answered
    common, worst = np.logical_and.reduce(answered), int(lacking.argmax())
    if (common != answered.any(axis=0)).any() and (options.missing == "error" or not common.any()):
        first = attempts.questions[int(np.argmax(~answered[worst]))]
        more = f" {counted(len(models) - 1, 'more model lacks', 'more models lack')} some." * (
            len(models) > 1
        )
        skip = f"{option('missing', 'skip')} to use only the {common.sum():,} that all answered, "
        raise InputError(
            f"{name}: {quoted(attempts.models[worst])} has no score for {lacking[worst]:,} of the "
            f"{len(common):,} questions, such as {quoted(first)}.{more} Scores on different questions cannot "
            f"be ranked.\nPass {option('missing', 'zero')} to count those as failed, "
            f"{skip * bool(common.any())}or {option('pairs', True)} to compare each pair on those it shares."
        )
    template = "Left out for every model: {questions:question|questions} that {models:q} did not all answer."
    note("questions_left_out", template, questions=int((~common).sum()), models=models)
    return common, answered
