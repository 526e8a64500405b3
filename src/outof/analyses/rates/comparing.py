"""The options that set groups against a standard or each other, checked before any row is read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from outof.checks import as_floats
from outof.data.clean.counts import Counting
from outof.data.names import as_names
from outof.errors import InputError
from outof.inference.rates.priors import is_learned
from outof.wording import option, quoted

REST = "rest"


def check_fdr(given: float) -> None:
    fdr = as_floats("fdr", given)
    if type(fdr) is not float or not 0 < fdr < 1:
        raise InputError(f"fdr is {given!r}, but it must lie between 0 and 1. For 5%, give 0.05.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparing:
    """What is asked of the groups beyond their own rates. `prior` is None unless one was stated."""

    counting: Counting
    prior: Any = None
    within: object = None
    trend: bool = True
    outliers: bool = True
    threshold: float | str | None = None
    fdr: float = 0.05
    rank: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "threshold", self._as_threshold())
        check_fdr(self.fdr)
        if not isinstance(self.rank, bool | np.bool_):
            raise InputError(
                f"rank is {self.rank!r}. Pass {option('rank', True)}; rank 1 is the highest rate."
            )
        learning = option("prior", "learn")
        if self.has_levels and not self.compares:
            raise InputError(
                f"{option('within')} says which groups are compared, but nothing compares them. Add "
                f"{learning}, {option('threshold', REST)} or {option('rank', True)}; or, just to keep the "
                f"groups apart, name those columns in {option('by')}."
            )
        if not (self.trend and self.outliers) and not self.learns:
            raise InputError(
                f"The trend and the outliers are parts of a prior being learned. Add {learning}."
            )
        if self.counting.expected is not None and is_learned(self.prior) and not self.learns:
            raise InputError(
                f"A prior from learn_prior ignores case mix. With {option('expected')}, use {learning}."
            )

    def _as_threshold(self) -> float | str | None:
        if self.threshold is None:
            return None
        if isinstance(self.threshold, str):
            if self.threshold.strip().lower() == REST:
                return REST
            raise InputError(f'threshold is {quoted(self.threshold)}. Give a number such as 0.05, or "rest".')
        rate = as_floats("threshold", self.threshold)
        if type(rate) is not float or isinstance(self.threshold, bool) or not 0 <= rate < np.inf:
            raise InputError(f'threshold is {self.threshold!r}. Give one rate such as 0.05, or "rest".')
        if self.counting.expected is not None:
            raise InputError(
                f"{option('expected')} already says what each group is tested against. Leave out "
                f"{option('threshold')}, or pass {option('threshold', REST)} to compare the ratios."
            )
        if rate > 1 and self.counting.size.whole:
            raise InputError(f"threshold is {rate:.12g}, but a rate is at most 1. For 5%, give 0.05.")
        return rate

    @property
    def has_levels(self) -> bool:
        return bool(as_names(self.within))

    @property
    def chosen_prior(self) -> Any:
        """The stated prior. Without one, ranks learn theirs, or small groups would win by luck."""
        return self.prior if self.prior is not None else "learn" if self.rank else "uniform"

    @property
    def learns(self) -> bool:
        """Whether a prior is learned from this table."""
        return isinstance(self.chosen_prior, str) and is_learned(self.chosen_prior)

    @property
    def compares(self) -> bool:
        """Whether one group's counts bear on another's answer."""
        return self.learns or self.rank or self.threshold == REST

    @property
    def tests(self) -> bool:
        return self.threshold is not None or self.counting.expected is not None

    @property
    def gives_p_above(self) -> bool:
        """No group is accused by a prior that nobody chose."""
        return self.tests and (self.prior is not None or self.learns)
