"""The options of `leaderboard`."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import ClassVar

from outof.analyses.options import FalseDiscoveryRate, Level
from outof.data.options import Missing, UntidyCounts
from outof.data.options import columns as several_columns
from outof.errors import InputError
from outof.options import COLUMNS, COMPARISONS, ESTIMATES, GROUPS, UNTIDY, column, declare
from outof.wording import option

_WAYS = (("outcome",), ("count", "total"), ("columns",))


def _attempts(name: str, given: object) -> int | None:
    if given is None:
        return None
    if not isinstance(given, Integral) or isinstance(given, bool) or int(given) < 1:
        raise InputError(f"{option(name)} is given {given!r}. Give one whole number of attempts, from 1 up.")
    return int(given)


def _typed_attempts(text: str) -> int:
    if not text.strip().isdecimal():
        raise ValueError(f"{text!r} is not a number of attempts, such as 5.")
    return int(text)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LeaderboardOptions(FalseDiscoveryRate, Level, UntidyCounts):
    """Which model is better, from their scores on the same questions.

    On a terminal the result is the ranking, and who is tied with the best. Piped, it is CSV.

      outof leaderboard runs.csv --model model --question id --outcome passed
      outof leaderboard runs.csv --model model --question id --outcome passed \\
        --pairs
      outof leaderboard runs/ --model file --question id --outcome passed
      outof leaderboard wide.csv --question id --columns old,new
      outof leaderboard runs.csv --question id --count passed --total tries \\
        --pass-at 5
    """

    # One table makes one ranking, so it has no periods.
    date: ClassVar[None] = None  # type: ignore[misc]
    period: ClassVar[None] = None  # type: ignore[misc]
    date_order: ClassVar[None] = None  # type: ignore[misc]

    model: str | None = column(
        'The column that names the model, or `"file"` for a file per model. Without it, there is one model.',
        GROUPS,
    )
    question: str | None = column(
        "The column that names the question. A model's rows for one question are its attempts.", GROUPS
    )
    cluster: str | None = column("The column that names related questions, such as one passage's.", GROUPS)
    outcome: str | None = column("The column of each attempt's score: 1/0, yes/no, or a number from 0 to 1.")
    event: object = declare(COLUMNS, "The label that is a pass, if the scores are words.", metavar="LABEL")
    count: str | None = column("The column of attempts that passed. Give `total` with it.")
    total: str | None = column("The column of attempts made.")
    columns: list[str] = several_columns(
        "In a table with a column of scores for each model, those columns. With `question` alone, they are "
        "all that hold scores.",
        COLUMNS,
        "columns",
    )
    pass_at: int | None = declare(
        ESTIMATES,
        "Score the chance that any of so many attempts passes (pass@k).",
        parse=_typed_attempts,
        check=partial(_attempts, "pass_at"),
    )
    pass_all: int | None = declare(
        ESTIMATES,
        "Score the chance that all of so many attempts pass (pass^k).",
        parse=_typed_attempts,
        check=partial(_attempts, "pass_all"),
    )
    pairs: bool = declare(COMPARISONS, "Give each model against each other, instead of the ranking.", False)
    missing: Missing = declare(
        UNTIDY,
        'What a question without a score means: `"skip"` it for every model, or count `"zero"`.',
        "error",
    )

    def check(self) -> None:
        given = tuple(name for way in _WAYS for name in way if getattr(self, name) not in (None, []))
        if given not in _WAYS and (given or self.question is None or self.model is not None):
            ways = "; ".join(" and ".join(map(option, way)) for way in _WAYS)
            found = f" You gave {', '.join(map(option, given))}." if given else ""
            raise InputError(f"Name the columns that hold the scores, in one of these ways: {ways}.{found}")
        if self.model is not None and self.columns:
            raise InputError(f"{option('columns')} already names the models. Leave out {option('model')}.")
        if self.model is not None and self.question is None:
            raise InputError(
                f"Models are compared question by question, so {option('model')} needs {option('question')}. "
                "For models that answered different questions, use rates."
            )
        if self.event is not None and self.count is not None:
            raise InputError(f"{option('event')} names a label of {option('outcome')}, which was not given.")
        if self.pass_at and self.pass_all:
            raise InputError(f"A ranking has one score. Give {option('pass_at')} or {option('pass_all')}.")

    @property
    def is_wide(self) -> bool:
        """Whether each model has a column."""
        return self.outcome is None and self.count is None
