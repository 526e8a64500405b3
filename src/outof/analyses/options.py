"""The options on estimates and earlier results, which several table functions share."""

from dataclasses import dataclass

from outof import parsing
from outof.errors import InputError
from outof.options import COMPARISONS, ESTIMATES, FILES, Options, declare


def _level(given: float) -> float:
    from outof.checks import as_level

    return as_level(given)


def _fdr(given: float) -> float:
    from outof.checks import as_floats

    fdr = as_floats("fdr", given)
    if type(fdr) is not float or not 0 < fdr < 1:
        raise InputError(f"fdr is {given!r}, but it must lie between 0 and 1. For 5%, give 0.05.")
    return fdr


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Level(Options):
    level: float = declare(
        ESTIMATES, "The probability that an interval holds.", 0.95, parse=parsing.share, check=_level
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FalseDiscoveryRate(Options):
    fdr: float = declare(
        COMPARISONS,
        "The share of the flags that may be false, on average.",
        0.05,
        parse=parsing.share,
        check=_fdr,
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Previous(Options):
    previous: object = declare(
        FILES,
        "An earlier result, whose counts are added to these. The prior is applied once.",
        metavar="FILE",
    )
