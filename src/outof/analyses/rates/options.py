"""The options of `rates`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self, TypeAlias

from outof import parsing
from outof.analyses.options import FalseDiscoveryRate, Level, Previous
from outof.analyses.rates.case_mix_options import CaseMixOptions, described
from outof.analyses.rates.checker import Checker
from outof.data.options import PublishedCounts, columns
from outof.errors import InputError
from outof.options import COLUMNS, COMPARISONS, ESTIMATES, ROWS, column, declare
from outof.wording import option, quoted

if TYPE_CHECKING:
    from outof.analyses.rates.estimator import Estimator
    from outof.inference.rates.priors import PriorLike

ExpectedUnit: TypeAlias = Literal["count", "rate", "percent", "risk"]
REST = "rest"


def _typed_threshold(text: str) -> float | str:
    try:
        return REST if text.strip().lower() == REST else parsing.rate(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a rate. Give one such as 0.05 or 5%, or rest.") from None


def _threshold(given: float | str | None) -> float | str | None:
    from outof.checks import as_floats

    if given is None:
        return None
    if isinstance(given, str):
        if given.strip().lower() == REST:
            return REST
        raise InputError(f'threshold is {quoted(given)}. Give a number such as 0.05, or "rest".')
    rate = as_floats("threshold", given)
    if type(rate) is not float or isinstance(given, bool) or not 0 <= rate < float("inf"):
        raise InputError(f'threshold is {given!r}. Give one rate such as 0.05, or "rest".')
    return rate


def _rank(given: object) -> bool:
    import numpy as np

    if not isinstance(given, bool | np.bool_):
        raise InputError(f"rank is {given!r}. Pass {option('rank', True)}; rank 1 is the highest rate.")
    return bool(given)


def _per(given: float | None) -> float | None:
    from outof.checks import as_floats

    per = None if given is None else as_floats("per", given)
    if per is not None and (type(per) is not float or isinstance(given, bool) or not 1e-15 <= per <= 1e15):
        raise InputError(f"per is {given!r}. Give one number above 0, such as 100000.")
    return per


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RatesOptions(Checker, Previous, FalseDiscoveryRate, Level, CaseMixOptions, PublishedCounts):
    """A rate with an interval for each group in a file.

    On a terminal the result is a table to read. Piped, it is CSV with every digit.

      outof rates deaths.csv --by hospital,surgery --count deaths --total cases
      outof rates patients.csv --by hospital --outcome status --event died
      outof rates stays.db --table stays --outcome died --date day --period week
      outof rates patients.csv --by hospital --outcome died --adjust age,sex
      outof rates falls.csv --by ward --count falls --exposure bed_days
      outof rates deaths.csv --by hospital --count deaths --total cases \\
        --prior learn --within surgery --threshold rest
    """

    by: list[str] = columns(
        "The columns that name a group. Without it, each row of counts is a group and keeps its other "
        "columns, and outcomes make one group."
    )
    within: list[str] = columns(
        "Compare groups only inside each stratum of these columns, such as the kind of surgery."
    )
    expected: str | None = column(
        "The column of expected events from a risk model. Adds observed over expected (the SMR) and flags. "
        "It needs no total."
    )
    expected_as: ExpectedUnit | None = declare(
        COLUMNS, "The unit of `expected`. Left out, it is a count, or with `outcome` each case's risk."
    )
    weight: str | None = column("The column of survey weights.")
    cluster: str | None = column("The column that names rows which are not independent, such as one user's.")
    prior: "PriorLike | None" = declare(
        ESTIMATES,
        '`"learn"` (empirical Bayes, from the groups), `"uniform"`, `"jeffreys"`, `"haldane"`, or two '
        "shapes such as `(20, 20)`. Left out, it is uniform, or with `rank` learned.",
        metavar="PRIOR",
        parse=parsing.prior,
    )
    method: Literal["equal-tailed", "shortest", "wilson", "clopper-pearson", "wald"] = declare(
        ESTIMATES, "The kind of interval. The prior sets the other estimates whatever it is.", "equal-tailed"
    )
    side: Literal["both", "lower", "upper"] = declare(ESTIMATES, "For a one-sided limit, which one.", "both")
    trend: bool | None = declare(
        ESTIMATES,
        "Whether a learned prior's rate depends on a group's size. Left out, size does not move the "
        "estimates, and the limits allow for it.",
    )
    outliers: bool = declare(ESTIMATES, "Whether a learned prior allows for a few unlike groups.", True)
    forecast: float | str | None = declare(
        ESTIMATES,
        "Add limits for the count in this further total or exposure: a number, or a column to sum.",
        metavar="NUMBER|COLUMN",
        parse=parsing.number_or_column,
        names="a column, if text",
    )
    per: float | None = declare(
        ESTIMATES,
        "Give rates, and take `threshold`, per so many cases or so much exposure, such as 100000.",
        parse=parsing.number,
        check=_per,
    )
    standard: object = declare(
        COMPARISONS,
        'Standardise directly by `adjust`: to `"pooled"` (the table\'s own population), by age to '
        '`"us2000"`, `"europe2013"` or `"who"`, or to each band\'s people in a file, table or mapping.',
        metavar="NAME|FILE",
    )
    threshold: float | str | None = declare(
        COMPARISONS,
        'Flag the groups that really differ from this rate, or with `"rest"` from the other groups together.',
        metavar="RATE|rest",
        parse=_typed_threshold,
        check=_threshold,
    )
    allow_repeats: bool = declare(
        ROWS, "With `date`, add rows even for days that `previous` has counted already.", False
    )
    rank: bool = declare(
        COMPARISONS, "Add ranks with limits; 1 is the highest rate or ratio.", False, check=_rank
    )

    @classmethod
    def checked(cls, given: Mapping[str, object]) -> Self:
        """Counts with only what was expected of them are events in that much exposure."""
        named = {name for name, value in given.items() if value is not None}
        if {"count", "expected"} <= named and not named & {"total", "failures", "outcome", "exposure"}:
            if given.get("expected_as") not in (None, "count"):
                raise InputError(
                    f"{option('expected_as', str(given['expected_as']))} needs {option('total')} or "
                    f"{option('exposure')}, to turn {option('expected')} into counts."
                )
            if given["count"] == given["expected"]:
                raise InputError(
                    f"{option('count')} and {option('expected')} name one column. Give each its own."
                )
            given = {**given, "exposure": given["expected"]}
        return super().checked(given)

    def check(self) -> None:
        if self.expected_as is not None and self.expected is None:
            raise InputError(
                f"{option('expected_as')} is the unit of {option('expected')}, which was not given."
            )
        self._check_comparisons()
        self._check_adjustment()
        estimator = self.estimator()
        sampled = f"cannot be used with {option('weight')} or {option('cluster')}"
        if self.is_sampled and self.previous is not None:
            raise InputError(
                f"{option('previous')} {sampled}: effective counts cannot be added up, and a cluster may "
                "span both tables. Run on all the rows at once."
            )
        if self.is_sampled and self.forecast is not None:
            raise InputError(
                f"{option('forecast')} {sampled}: the next count depends on how the next cases are sampled. "
                "Leave it out."
            )
        if self.forecast is not None and not isinstance(self.forecast, str):
            estimator.next_size(self.forecast)

    def _check_adjustment(self) -> None:
        adjust, hidden = option("adjust"), option("hidden")
        if self.standard is not None and not self.adjust:
            raise InputError(f"{option('standard')} needs {adjust}, the column of ages or other bands.")
        sampling = f"{option('weight')} or {option('cluster')}"
        has_hidden, has_previous = self.hidden is not None, self.previous is not None
        for clashes, message in (
            (
                self.sensitivity is not None and (self.adjust or has_hidden),
                f"{option('sensitivity')} is for plain rates, and cannot go with {adjust} or {hidden}.",
            ),
            (
                self.adjust and has_previous,
                f"{option('previous')} cannot be used with {adjust}, since a model is fitted to the rows "
                f"themselves. Run on all the rows at once, or judge the new ones by the old with "
                f"{option('reference')}.",
            ),
            (
                self.adjust and self.is_sampled,
                f"{adjust} takes cases to be independent and equal in weight, so it cannot be used with "
                f"{sampling}. Give each case's risk as {option('expected')} instead.",
            ),
            (
                self.adjust and has_hidden,
                f"{adjust} needs every count, so it cannot be used with {hidden}. Use wider bands in which "
                f"none is hidden, or give {option('expected')}.",
            ),
            (
                has_hidden and self.is_sampled,
                f"{hidden} cannot be used with {sampling}, which need every count.",
            ),
            (
                has_hidden and has_previous,
                f"{option('previous')} cannot be used with {hidden}. Run on all the rows at once.",
            ),
        ):
            if clashes:
                raise InputError(message)

    def to_dict(self) -> dict[str, object]:
        return super().to_dict() | {"standard": described(self.standard, "a stated population")}

    def _check_comparisons(self) -> None:
        learning, expecting = option("prior", "learn"), option("adjust" if self.adjust else "expected")
        if isinstance(self.threshold, float) and self.has_expected:
            raise InputError(
                f"{expecting} already says what each group is tested against. Leave out "
                f"{option('threshold')}, or pass {option('threshold', REST)} to compare the ratios."
            )
        if isinstance(self.threshold, float) and self.threshold > (self.per or 1) and self.exposure is None:
            raise InputError(
                f"threshold is {self.threshold:.12g}, but a rate is at most {self.per or 1:,.12g}. "
                f"For 5%, give {0.05 * (self.per or 1):.12g}."
            )
        if self.within and not (self.compares or self.finds_unusual):
            raise InputError(
                f"{option('within')} says which groups are compared, but nothing compares them. Add "
                f"{learning}, {option('threshold', REST)} or {option('rank', True)}; or, just to keep the "
                f"groups apart, name those columns in {option('by')}."
            )
        if (self.trend is False or not self.outliers) and not self.learns:
            raise InputError(
                f"The trend and the outliers are parts of a prior being learned. Add {learning}."
            )
        if self.has_expected and self.has_learned_prior and not self.learns:
            raise InputError(f"A prior from learn_prior ignores case mix. With {expecting}, use {learning}.")

    def estimator(self) -> "Estimator":
        from outof.analyses.rates.estimator import Estimator

        return Estimator(self.size, self.level, self.chosen_prior, self.method, self.side)

    @property
    def chosen_prior(self) -> "PriorLike":
        """The stated prior. Without one, ranks learn theirs, or small groups would win by luck."""
        return self.prior if self.prior is not None else "learn" if self.rank else "uniform"

    @property
    def has_learned_prior(self) -> bool:
        from outof.inference.rates.priors import is_learned

        return is_learned(self.chosen_prior)

    @property
    def learns(self) -> bool:
        """Whether a prior is learned from this table."""
        return isinstance(self.chosen_prior, str) and self.has_learned_prior

    @property
    def compares(self) -> bool:
        """Whether one group's counts bear on another's estimate, rank or flag."""
        return self.learns or self.rank or self.threshold == REST

    @property
    def tests(self) -> bool:
        return self.threshold is not None or self.has_expected

    @property
    def finds_unusual(self) -> bool:
        return self.threshold == REST or self.has_expected

    @property
    def expected_is_exposure(self) -> bool:
        return (
            self.expected is not None
            and self.expected == self.exposure
            and self.expected_as in (None, "count")
        )

    @property
    def is_sampled(self) -> bool:
        """Whether weights or clusters make the cases worth less than their number."""
        return self.weight is not None or self.cluster is not None
