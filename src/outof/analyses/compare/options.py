"""The options of `compare`."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from typing import TYPE_CHECKING, Literal, TypeAlias

from outof import parsing
from outof.analyses.options import FalseDiscoveryRate, Level, Previous
from outof.data.names import as_names, matches
from outof.data.options import CountColumns, columns
from outof.errors import InputError
from outof.options import COLUMNS, COMPARISONS, ESTIMATES, FILES, GROUPS, column, declarations, declare
from outof.wording import option, quoted

if TYPE_CHECKING:
    from outof.analyses.rates.options import RatesOptions
    from outof.inference.rates.priors import PriorLike

Split: TypeAlias = str | Sequence[float] | Mapping[Hashable, float]
EQUAL, ANY = "equal", "any"
# How a prior on lifts begins when it is kept as text, and the key that names each of several outcomes.
LIFTS, METRIC = "lifts:", "metric"


def _arm(given: object) -> Hashable:
    if len(arms := as_names(given)) != 1:
        raise InputError(f"{option('arm')} must name one column. Name segments in {option('by')}.")
    return arms[0]


def _split(given: Split | None) -> Split | None:
    """`"equal"`, `"any"`, a weight for each arm in order, or one for each label. Text may spell these."""
    if given is None or (isinstance(given, str) and given.strip().lower() in (EQUAL, ANY)):
        return given and given.strip().lower()
    split = _typed_split(given) if isinstance(given, str) else given
    if isinstance(split, Iterable):
        split = split if isinstance(split, Mapping) else list(split)
        weights = list(split.values()) if isinstance(split, Mapping) else split
        if len(weights) > 1 and all(isinstance(w, Real) and 0 < float(w) < math.inf for w in weights):
            return split
    raise InputError(
        f"split is {given!r}. Give each arm's planned share, above 0, as in {option('split', '90,10')} or "
        f"{option('split', 'old=90,new=10')}; or {option('split', EQUAL)}; or {option('split', ANY)}."
    )


def _typed_split(text: str) -> list[float] | dict[Hashable, float] | None:
    parts = [part.rpartition("=") for part in text.split(",")]
    try:
        if not any(sign for _, sign, _ in parts):
            return [float(part.strip(" %")) for part in text.replace("/", ",").replace(":", ",").split(",")]
        named: dict[Hashable, float] = {arm: float(share.strip(" %")) for arm, sign, share in parts if sign}
    except ValueError:
        return None
    return named if len(named) == len(parts) else None


def _outcomes(given: object) -> list[Hashable] | None:
    return list(dict.fromkeys(as_names(given))) or None


def _fdr(given: object) -> float | None:
    return None if given is None else FalseDiscoveryRate.checked({"fdr": given}).fdr


def _typed_prior(text: str) -> str | tuple[float, float]:
    return text if text.strip().lower().startswith(LIFTS) else parsing.prior(text)


def _prior(given: object) -> object:
    """An earlier result stands for the prior that it learned."""
    if not hasattr(given, "columns"):
        return given.strip().lower() if isinstance(given, str) else given
    from outof.analyses.analysis import about

    for note in about(given).notes:
        if note.code == "learned_lifts":
            return note.fields["prior"]
    raise InputError(f"That result learned no prior. Give one made with {option('prior', 'learn')}.")


def lifts_text(prior: Mapping[float, float]) -> str:
    return LIFTS + ",".join(f"{scale:g}={weight:g}" for scale, weight in prior.items())


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CompareOptions(Previous, Level, CountColumns):
    """Which arm of an experiment is better, and whether to ship it.

    The verdict stays valid however often you look, and however many arms, segments and outcomes there are:
    the risk of a false one is 1 less --level. For a test that has ended, --final decides on less evidence.
    On a terminal the result is an answer to read. Piped, it is CSV.

      outof compare users.csv --arm version --outcome bought,returned --final
      outof compare views.csv --arm page --outcome clicked --cluster user
      outof compare ab.csv --arm page --within city --count orders --total visits
      outof compare trial.csv --arm drug --outcome died --better lower
    """

    arm: str = declare(
        GROUPS, "The column that names the arms.", required=True, metavar="COLUMN", check=_arm, names="keys"
    )
    by: list[str] = columns("The columns that name an experiment or a segment. Each `period` is one too.")
    within: list[str] | None = declare(
        GROUPS,
        "The columns of strata, such as days or countries, that were fixed before the arm was assigned. Arms "
        "are compared within each, for one answer. Left out, any column of dates or periods is used; an "
        "empty value means none.",
        metavar="COLUMNS",
        parse=parsing.names,
        repeatable=True,
        check=lambda given: None if given is None else [name for name in as_names(given) if name != ""],
        names="keys",
    )
    cluster: str | None = column(
        "The column of the units that were assigned, such as users, where each has several rows. Left out, "
        "rows of counts are the units if they vary more than chance allows.",
        GROUPS,
    )
    outcome: list[str] | None = declare(  # type: ignore[assignment]
        COLUMNS,
        "In a table with one row per case, the column that says what happened. Several share one error rate.",
        metavar="COLUMNS",
        parse=parsing.names,
        repeatable=True,
        check=_outcomes,
        names="columns",
    )
    prior: "PriorLike | None" = declare(
        ESTIMATES,
        '`"learn"` shrinks the lifts by how large those of the whole table are, and gives a prior to keep '
        'for the next test. `"uniform"`, `"jeffreys"` or two shapes such as `(20, 20)` is a prior for each '
        "arm's rate. Left out, the rates and lifts are as observed. It has no bearing on the verdict.",
        metavar="PRIOR",
        parse=_typed_prior,
        check=_prior,
    )
    control: object = declare(
        COMPARISONS,
        "The arm to beat. Left out, it is each experiment's arm named control, ctrl, baseline, placebo, "
        "holdout, original or old, and failing that its first.",
        metavar="LABEL",
    )
    better: Literal["higher", "lower"] = declare(
        COMPARISONS, 'Which rate is better: `"lower"` for deaths or lost customers.', "higher"
    )
    final: bool = declare(
        COMPARISONS, "The test has ended, at a size that was fixed beforehand: judge it by one look.", False
    )
    fdr: float | None = declare(
        COMPARISONS,
        "For many tests: the share of the verdicts that may be false, on average. Left out, the chance of "
        "any false verdict is 1 less `level`.",
        parse=parsing.share,
        check=_fdr,
    )
    split: Split | None = declare(
        COMPARISONS,
        'The planned shares of the traffic: `"90,10"` in the arms\' sorted order, `"old=90,new=10"`, or '
        '`"any"` for no check. Left out, they are equal; exposures are not checked.',
        metavar="SHARES",
        check=_split,
    )
    new_units: bool = declare(FILES, "State that no user or other unit here is in `previous` too.", False)

    def check(self) -> None:
        if matches(self.arm, self.by):
            raise InputError(
                f"{quoted(self.arm)} names the arms, so each experiment would have one. Take it out of "
                f"{option('by')}."
            )
        roles: dict[str, Sequence[Hashable]] = {
            "arm": [self.arm],
            "by": self.by,
            "within": self.within or [],
            "cluster": [self.cluster],
        }
        for first, second in combinations(roles, 2):
            for name in (name for name in roles[first] if matches(name, roles[second])):
                raise InputError(
                    f"{option(first)} and {option(second)} both name {quoted(name)}. Keep it in one of them."
                )
        if self.split not in (None, ANY) and self.exposure is not None:
            raise InputError(
                f"{option('split')} is checked on cases, and an exposure has none. Leave it out."
            )
        if self.new_units and self.previous is None:
            raise InputError(f"{option('new_units')} is about {option('previous')}, which was not given.")
        if self.learns and self.has_metrics:
            raise InputError(f"Each outcome has lifts of its own size. Name one in {option('outcome')}.")
        if self.of_arms().has_learned_prior:
            raise InputError(
                "A prior from learn_prior is about the rates of groups. For lifts, pass "
                f"{option('prior', 'learn')}, or a result that was made with it."
            )
        self.of_arms().estimator()

    @property
    def has_metrics(self) -> bool:
        return len(self.outcome or ()) > 1

    @property
    def segments(self) -> list[str]:
        """The columns that name an experiment."""
        return [key for key in self.with_period(*self.by) if key not in (self.within or ())]

    @property
    def learns(self) -> bool:
        return isinstance(self.prior, str) and self.prior == "learn"

    @property
    def kept_lifts(self) -> dict[float, float] | None:
        """The scales and weights of a prior on lifts that was given."""
        if not (isinstance(self.prior, str) and self.prior.startswith(LIFTS)):
            return None
        parts = [part.partition("=") for part in self.prior.removeprefix(LIFTS).split(",")]
        with suppress(ValueError):
            prior = {float(scale): float(weight) for scale, _, weight in parts}
            if all(1e-9 <= value <= 100 for pair in prior.items() for value in pair):
                return prior
        raise InputError(
            f"prior is {quoted(self.prior)}. Give it as {option('prior', 'learn')} printed it: deviations "
            f"of the log ratio with their weights, as in {option('prior', LIFTS + '0.02=0.7,0.2=0.3')}."
        )

    def of_arms(self, outcome: int = 0) -> "RatesOptions":
        """The options with which `rates` counts and estimates each arm, for one of the outcomes."""
        from outof.analyses.rates.options import RatesOptions

        shared = {name: getattr(self, name) for name in (*declarations(CountColumns), "level", "previous")}
        shared["outcome"] = self.outcome and self.outcome[outcome]
        shared["prior"] = None if self.learns or self.kept_lifts else self.prior
        return RatesOptions().changed(shared | {"by": [*self.segments, self.arm], "within": self.segments})
