"""The options of a search for slices, checked, and the limit on its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from outof.analyses.rates.comparing import check_fdr
from outof.analyses.slices.features import Feature
from outof.checks import as_choice, as_level
from outof.data.clean.numbers import DECIMAL_MARKS
from outof.errors import InputError
from outof.inference.slices.crossings import count_cells
from outof.inference.slices.metrics import METRICS
from outof.wording import listed, option, quoted

# The first bounds the memory and the second the passes over the rows.
MOST_SLICES, MOST_CROSSINGS = 1_000_000, 5_000
MOST_BINS = 100


class TooManySlicesError(InputError):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class Slicing:
    depth: int
    metric: str
    fdr: float
    level: float
    bins: int
    decimal: str | None

    def __post_init__(self) -> None:
        as_choice("metric", self.metric, list(METRICS))
        as_level(self.level)
        if self.decimal is not None:
            as_choice("decimal", self.decimal, DECIMAL_MARKS)
        if not isinstance(self.depth, Integral) or self.depth < 0:
            raise InputError(
                f"depth is {self.depth!r}. Give 1 for single features, 2 for pairs too, or 0 for no search."
            )
        if not isinstance(self.bins, Integral) or not 2 <= self.bins <= MOST_BINS:
            raise InputError(f"bins is {self.bins!r}. Give a whole number from 2 to {MOST_BINS}.")
        check_fdr(self.fdr)

    def check_size(self, features: Sequence[Feature], classes: int, margin: int = 1) -> None:
        """Refuse a search that is too large. More features only add to it, so some may be unread yet."""
        spans = [feature.span for feature in features]
        cells, crossings = (classes * count_cells(some, self.depth) for some in (spans, [1] * len(spans)))
        if cells <= margin * MOST_SLICES and crossings <= margin * MOST_CROSSINGS:
            return
        size, most = (cells, MOST_SLICES) if cells > MOST_SLICES else (crossings, MOST_CROSSINGS)
        unit = "slices" if cells > MOST_SLICES else "sets of features"
        widest = sorted(features, key=lambda feature: -feature.span)
        names = listed((f"{quoted(each.name)} ({each.span:,})" for each in widest), len(widest), most=4)
        per_class = f", or pick one of the {classes:,} classes with {option('event')}" if classes > 1 else ""
        raise TooManySlicesError(
            f"A depth of {self.depth} gives at least {size:,} {unit}, and the limit is {most:,}. The "
            f"features with most values are {names}.\nName fewer in {option('by')}, or lower "
            f"{option('depth')}{per_class}."
        )
