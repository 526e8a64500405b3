"""The options that fit a model of case mix to the rows themselves."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

from outof.data.options import CountColumns, columns
from outof.errors import InputError
from outof.options import COMPARISONS, column, declare
from outof.wording import option, quoted


def is_model(value: object) -> bool:
    """Told by its type's name, since the type itself needs NumPy."""
    return type(value).__name__ == "CaseMix"


def described(value: object, otherwise: str) -> object:
    """An option that may hold a table, as a record of the options names it."""
    if isinstance(value, str | os.PathLike):
        return PurePath(os.fsdecode(value)).name
    return None if value is None else otherwise


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CaseMixOptions(CountColumns):
    expected: str | None = column("The column of what each row's case mix predicts.")
    adjust: list[str] = columns(
        "The columns that describe the cases, such as age and sex. A risk model is fitted to them, and gives "
        "the expected counts.",
        COMPARISONS,
        "columns",
    )
    indirect: bool = declare(
        COMPARISONS,
        "Standardise indirectly: instead of a model, apply the table's own rate for each combination of "
        "`adjust`.",
        False,
    )
    reference: object = declare(
        COMPARISONS, "Other rows to fit `adjust` to, such as last year's: a file or a table.", metavar="FILE"
    )

    @classmethod
    def checked(cls, given: Mapping[str, object]) -> Self:
        """A fitted model stands for its own columns."""
        if is_model(model := given.get("adjust")):
            if given.get("reference") is not None:
                raise InputError(f"This model is already fitted. Leave out {option('reference')}.")
            given = {**given, "adjust": getattr(model, "columns"), "reference": model}  # noqa: B009
        return super().checked(given)

    def check(self) -> None:
        for name, is_given in (("indirect", self.indirect), ("reference", self.reference is not None)):
            if is_given and not self.adjust:
                raise InputError(
                    f"{option(name)} needs {option('adjust')}, the columns that describe the cases."
                )
        if self.adjust and self.expected is not None:
            raise InputError(
                f"{option('adjust')} works out what is expected. Leave out {option('expected')}, or name its "
                f"column in {option('adjust')}."
            )
        for role, name in self.counts.items():
            if name in self.adjust:
                raise InputError(
                    f"{quoted(name)} is given as both {option(role)} and {option('adjust')}. Adjust only for "
                    "what was known of a case beforehand."
                )

    @property
    def has_expected(self) -> bool:
        return self.expected is not None or bool(self.adjust)

    def to_dict(self) -> dict[str, object]:
        kind = "an earlier model" if is_model(self.reference) else "another table"
        return super().to_dict() | {"reference": described(self.reference, kind)}
