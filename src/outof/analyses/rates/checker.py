"""The options that say how often the judge or test behind the counts is right."""

import re
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from outof import parsing
from outof.errors import InputError
from outof.options import ESTIMATES, Options, declare
from outof.wording import option

if TYPE_CHECKING:
    from outof.inference.rates.misclassification import Accuracy


def _typed(text: str) -> "Accuracy":
    try:
        count, *total = re.split(r"/|\s*(?:out\s+)?of", text)
        return (parsing.number(count), parsing.number(*total)) if len(total) == 1 else parsing.share(text)
    except ValueError:
        raise ValueError(
            f"{text!r} is neither counts such as 31/34 nor a share such as 0.9 or 90%."
        ) from None


def _checked(name: str, given: object) -> "Accuracy | None":
    import numpy as np

    from outof.checks import are_counts, as_floats

    if given is None:
        return None
    values = np.asarray(as_floats(name, given))
    if values.shape == () and 0 <= values <= 1:
        return float(values)
    if values.shape == (2,) and are_counts(values[0], values[1]) and values[1] > 0:
        return int(values[0]), int(values[1])
    raise InputError(
        f"{name} is {given!r}. Give a share from 0 to 1, or the cases that the checker got right and then "
        "all those that it was tried on."
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Checker(Options):
    sensitivity: "Accuracy | None" = declare(
        ESTIMATES,
        "Where a judge or test made the counts, the share of true events that it finds: a number, or a count "
        "and a total. With `specificity`, adds the rate corrected for its errors.",
        metavar="SHARE|K/N",
        parse=_typed,
        check=partial(_checked, "sensitivity"),
    )
    specificity: "Accuracy | None" = declare(
        ESTIMATES,
        "The share of the other cases that it rightly rejects, in the same form.",
        metavar="SHARE|K/N",
        parse=_typed,
        check=partial(_checked, "specificity"),
    )

    def check(self) -> None:
        if self.sensitivity is None and self.specificity is None:
            return
        from outof.inference.rates.misclassification import as_share

        if self.sensitivity is None or self.specificity is None:
            raise InputError(
                f"A correction needs both {option('sensitivity')} and {option('specificity')}. For a kind of "
                "error that the checker never makes, give 1."
            )
        found, rejected = as_share(self.sensitivity), as_share(self.specificity)
        if round(found + rejected, 12) <= 1:
            raise InputError(
                f"The checker passes {found:.1%} of the true events and {1 - rejected:.1%} of the other "
                "cases, so it is no better than chance and its counts cannot be corrected. Check the two "
                "figures, or use another checker."
            )
        given = self.to_dict()
        if given.get("exposure") is not None:
            raise InputError(f"{option('sensitivity')} corrects a share of cases, so it takes no exposure.")
        if given.get("expected") is not None or isinstance(given.get("threshold"), float):
            standard = option("threshold" if given.get("expected") is None else "expected")
            raise InputError(
                f"{standard} would test the rate that the checker saw, not the corrected one. Leave it out, "
                "and set the corrected limits beside your standard."
            )
