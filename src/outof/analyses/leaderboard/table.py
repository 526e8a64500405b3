"""`leaderboard`: which model is better."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from outof.analyses.job import Job, Output
from outof.analyses.leaderboard.attempts import Attempts, read_attempts
from outof.analyses.leaderboard.layout import score_columns
from outof.analyses.leaderboard.options import LeaderboardOptions
from outof.analyses.leaderboard.scoring import question_scores
from outof.analyses.pipeline import run
from outof.checks import FloatArray
from outof.data.engines.lazy import Request
from outof.data.frames import Columns, Frame, select
from outof.data.options import DecimalMark, Missing, Selection
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.inference.leaderboard.pairs import Pairs, compare_pairs
from outof.inference.leaderboard.ranks import rank_limits, ranks
from outof.inference.leaderboard.scores import Scores, score_limits
from outof.options import documented
from outof.wording import option

Table = TypeVar("Table")
_TEXT = pa.large_string()


@documented(LeaderboardOptions)
def leaderboard(
    table: Table,
    *,
    model: str | None = None,
    question: str | None = None,
    outcome: str | None = None,
    event: object = None,
    count: str | None = None,
    total: str | None = None,
    columns: str | Sequence[str] | None = None,
    cluster: str | None = None,
    pass_at: int | None = None,
    pass_all: int | None = None,
    pairs: bool = False,
    fdr: float = 0.05,
    level: float = 0.95,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    missing: Missing = "error",
    skip_invalid: bool = False,
    merge_labels: str | Sequence[str] | None = None,
    decimal: DecimalMark | None = None,
) -> Table:
    """Models that answered the same questions, ranked with limits, or compared pair by pair.

    Args:
        table: A pandas, Polars (eager or lazy), Arrow, DuckDB or Spark table, or a database's from `read`.

    Returns:
        The same kind of dataframe, best first: `model`, `questions`, `attempts`, `observed` (the mean score
        of a question), `lower`, `upper`, `rank`, `rank_lower`, `rank_upper`, `tied_with_best` and `missing`
        (rows set aside). With `pairs`, each pair comes both ways round: `model`, `versus`, `questions` (those
        shared), `wins`, `losses`, `difference`, `difference_lower`, `difference_upper`, `p_better`,
        `p_value`, `q_value`, `verdict` (`better`, `worse` or `undecided`) and `missing`.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    return run(LeaderboardJob, LeaderboardOptions, locals())


class LeaderboardJob(Job[LeaderboardOptions, tuple[Frame, Attempts]]):
    """A pair is compared question by question, so no sum over questions will do."""

    def __init__(self, options: LeaderboardOptions, source: Source) -> None:
        super().__init__(options, source)
        self.columns = score_columns(options, source)
        labels = [name for name in (options.model, options.question, options.cluster) if name is not None]
        self.request = Request("cases", [], others=[*labels, *self.columns])

    def aggregate(self, rows: Rows) -> tuple[Frame, Attempts]:
        if not len(rows.frame):
            raise InputError(f"{self.name} has no rows. It needs one for each question or attempt.")
        return select(rows.frame, []).head(0), read_attempts(rows, self.options, self.columns)

    def analyse(self, sums: tuple[Frame, Attempts]) -> Output:
        (no_keys, attempts), options = sums, self.options
        if options.pairs and len(attempts.models) < 2:
            raise InputError(
                f"{self.name} has one model, so there is no pair. Name the models in {option('model')} or "
                f"{option('columns')}, or leave out {option('pairs', True)}."
            )
        scores, made = question_scores(self.name, attempts, options)
        pairs = compare_pairs(scores, options.level)
        if options.pairs:
            return Output(no_keys, _pair_columns(attempts, pairs, options.fdr))
        return Output(no_keys, _ranking_columns(attempts, scores, made, pairs, options))


def _ranking_columns(
    attempts: Attempts, scores: Scores, made: FloatArray, pairs: Pairs, options: LeaderboardOptions
) -> Columns:
    means, (lower, upper) = scores.means(), score_limits(scores, options.level)
    rank, (rank_lower, rank_upper) = ranks(means), rank_limits(pairs, options.level, options.fdr)
    figures: dict[str, NDArray[np.generic]] = {
        "questions": scores.answered.sum(axis=1),
        "attempts": made.astype(np.int64),
        **{"observed": means, "lower": lower, "upper": upper},
        **{"rank": rank, "rank_lower": rank_lower, "rank_upper": rank_upper},
        "tied_with_best": rank_lower == 1,
        "missing": attempts.missing.astype(np.int64),
    }
    order = np.argsort(rank, kind="stable")
    models = pa.array(attempts.models, _TEXT)
    return {"model": models.take(order)} | {name: values[order] for name, values in figures.items()}


def _pair_columns(attempts: Attempts, pairs: Pairs, fdr: float) -> Columns:
    # Models may have answered different questions, so their order goes by their leads on the shared ones.
    order = np.argsort(ranks(np.nansum(pairs.difference, axis=1) / len(attempts.models)), kind="stable")
    model, versus = (order[places] for places in np.nonzero(~np.eye(len(order), dtype=bool)))
    found, names = Pairs(*(square[model, versus] for square in pairs)), pa.array(attempts.models, _TEXT)
    side = np.where(found.q_value <= fdr, np.sign(found.difference), 0).astype(np.int64)
    return {
        **{"model": names.take(model), "versus": names.take(versus)},
        **{"questions": found.questions.astype(np.int64), "wins": found.wins, "losses": found.losses},
        **{"difference": found.difference, "difference_lower": found.lower, "difference_upper": found.upper},
        **{"p_better": found.p_better, "p_value": found.p_value, "q_value": found.q_value},
        "verdict": pa.array(["worse", "undecided", "better"], _TEXT).take(side + 1),
        "missing": attempts.missing.astype(np.int64)[model],
    }
