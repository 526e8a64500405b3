"""The options of `compare`."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Literal, TypeAlias

from outof import parsing
from outof.analyses.options import Level, Previous
from outof.data.names import as_names, matches
from outof.data.options import CountColumns, columns
from outof.errors import InputError
from outof.options import COMPARISONS, ESTIMATES, GROUPS, declare
from outof.wording import option, quoted

if TYPE_CHECKING:
    from outof.analyses.rates.options import RatesOptions
    from outof.inference.rates.priors import PriorLike

Split: TypeAlias = str | Sequence[float] | Mapping[Hashable, float]
EQUAL, ANY = "equal", "any"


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


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CompareOptions(Previous, Level, CountColumns):
    """Which arm of an experiment is better, however often you look.

    The verdict stays valid however often you look, and however many arms and segments there are: the risk
    of a false one is 1 less --level. On a terminal the result is an answer to read. Piped, it is CSV.

      outof compare users.csv --arm version --outcome bought
      outof compare ab.csv --arm page --by city --count orders --total visits
      outof compare trial.csv --arm drug --outcome died --better lower
    """

    arm: str = declare(
        GROUPS, "The column that names the arms.", required=True, metavar="COLUMN", check=_arm, names="keys"
    )
    by: list[str] = columns("The columns that name an experiment or a segment. Each `period` is one too.")
    prior: "PriorLike | None" = declare(
        ESTIMATES,
        'A fixed prior for every arm: `"uniform"` (if left out), `"jeffreys"`, or two shapes such as '
        "`(20, 20)`. It has no bearing on the verdict.",
        metavar="PRIOR",
        parse=parsing.prior,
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
    split: Split | None = declare(
        COMPARISONS,
        'The planned shares of the traffic: `"90,10"` in the arms\' sorted order, `"old=90,new=10"`, or '
        '`"any"` for no check. Left out, they are equal; exposures are not checked.',
        metavar="SHARES",
        check=_split,
    )

    def check(self) -> None:
        if matches(self.arm, self.by):
            raise InputError(
                f"{quoted(self.arm)} names the arms, so each experiment would have one. Take it out of "
                f"{option('by')}."
            )
        if self.split not in (None, ANY) and self.exposure is not None:
            raise InputError(
                f"{option('split')} is checked on cases, and an exposure has none. Leave it out."
            )
        if self.of_arms().has_learned_prior:
            raise InputError(
                "Arms are compared under a fixed prior. Give a name, or two shapes such as those of a "
                f"learned prior, in {option('prior')}."
            )
        self.of_arms().estimator()

    def of_arms(self) -> "RatesOptions":
        """The options with which `rates` estimates each arm."""
        from outof.analyses.rates.options import RatesOptions

        own = ("arm", "control", "better", "split")
        shared = {name: value for name, value in vars(self).items() if name not in own}
        segments = self.with_period(*self.by)
        return RatesOptions().changed(shared | {"by": [*segments, self.arm], "within": segments})
