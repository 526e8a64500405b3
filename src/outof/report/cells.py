"""The table of a report: columns with plain titles, and cells as a person reads them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from outof.data.sizes import EXPOSURE
from outof.plot import marks
from outof.plot.listings import metric_title, signed
from outof.plot.marks import PLAIN, amount, expectation, loss, shortened
from outof.plot.recovering import Model
from outof.views.formatting import Scale, chance

# A result made without `by` keeps every column of its input.
_MOST_KEYS, _KEYS_ON_PHONE, _MOST_CATEGORIES = 8, 2, 12
# Where a column is seen: everywhere, on a wide page, or only once its row is chosen.
ALWAYS, WIDE, CHOSEN = "always", "wide", "chosen"


@dataclass(frozen=True, slots=True)
class Column:
    title: str
    cells: list[str]
    # What a column of numbers sorts by.
    values: Any = None
    seen: str = WIDE
    is_key: bool = False

    def heading(self) -> dict[str, object]:
        return {"title": self.title, "seen": self.seen, "key": self.is_key, "number": self.values is not None}

    def order(self) -> list[int]:
        """Each number's place among the others, from 1. Text, and no value, have 0."""
        if self.values is None or self.seen == CHOSEN:
            return [0] * len(self.cells)
        places = np.unique(self.values, return_inverse=True)[1] + 1
        return list(np.where(np.isnan(self.values), 0, places).tolist())


class _Columns(list[Column]):
    """Each method adds a column, if the result has it and any of its cells says something."""

    def __init__(self, model: Model, rows: Any) -> None:
        self.result, self.rows = model.result, rows

    def words(self, name: str, title: str, seen: str = WIDE) -> None:
        if name in self.result and any(cells := self.result.texts(name, self.rows)):
            self.append(Column(title, cells, seen=seen))

    def number(self, name: str, title: str, show: Callable[[float], str], seen: str = WIDE) -> None:
        if name in self.result and not np.isnan(values := self.result[name][self.rows]).all():
            self.append(Column(title, ["" if x != x else show(x) for x in values.tolist()], values, seen))

    def limits(self, prefix: str, title: str, show: Callable[[float], str], seen: str = WIDE) -> None:
        if f"{prefix}lower" in self.result:
            lower, upper = self.result.figures(self.rows, f"{prefix}lower", f"{prefix}upper")
            ends = zip(lower.tolist(), upper.tolist(), strict=True)
            if any(cells := [marks.span(show, *pair) for pair in ends]):
                self.append(Column(title, cells, lower, seen))

    def counts(self, seen: str = WIDE) -> None:
        self.number("count", "Count", _exact, seen)
        self.number("total", "Total", _exact, seen)
        self.number("exposure", "Exposure", _exact, seen)
        if "missing" in self.result and self.result["missing"][self.rows].any():
            self.number("missing", "Rows set aside", _exact, CHOSEN)


def columns_of(model: Model, rows: Any) -> list[Column]:
    result, columns = model.result, _Columns(model, rows)
    if not result.keys and result.kind in ("rates", "ratings") and len(result) > 1:
        columns.append(Column("Row", result.labels(rows), rows + 0.0, ALWAYS, is_key=True))
    for at, key in enumerate(result.keys[:_MOST_KEYS]):
        kind = result.table[key].type
        values = result[key][rows] if pa.types.is_integer(kind) or pa.types.is_floating(kind) else None
        is_named = at < _KEYS_ON_PHONE or key == result.keys[-1]
        cells = result.texts(key, rows, "(blank)")
        columns.append(Column(shortened(key, 60), cells, values, ALWAYS if is_named else WIDE, is_key=True))
    _BY_KIND[result.kind](columns, model, model.interval_title.capitalize())
    return columns


def _exact(value: float) -> str:
    return f"{value:,.0f}" if value.is_integer() else f"{value:,.10g}"


def _significance(value: float) -> str:
    return "<0.0001" if value < 1e-4 else f"{value:.2g}"


def _ranks(add: _Columns, seen: str) -> None:
    add.number("rank", "Rank", _exact, seen)
    add.limits("rank_", "Likely ranks", _exact)


def _rates(add: _Columns, model: Model, interval: str) -> None:
    result = model.result
    rate, ratio = (CHOSEN, ALWAYS) if "ratio" in result else (ALWAYS, CHOSEN)
    show, unit = result.scale.show, "" if result.size.whole else f" per {result.scale.per:,.0f}"
    add.words("flag", "Flag", ALWAYS)
    add.counts()
    add.number("observed", f"Observed{unit}", show)
    add.number("mean", f"Estimate{unit}", show, rate)
    add.limits("", f"{interval} of the rate" if "ratio" in result else interval, show, rate)
    add.number("expected", "Expected", expectation)
    add.number("ratio", "Ratio", PLAIN.show, ratio)
    add.limits("ratio_", interval, PLAIN.show, ratio)
    _ranks(add, WIDE)
    add.limits("next_", "Next count", _exact)
    add.number("q_value", "q-value", _significance)
    add.number("p_value", "p-value", _significance, CHOSEN)
    add.number("p_above", "Chance above", chance, CHOSEN)
    for name in ("effective_count", f"effective_{result.size.name}"):
        add.number(name, name.replace("_", " ").capitalize(), amount, CHOSEN)


def _compare(add: _Columns, model: Model, interval: str) -> None:
    result = model.result
    show, unit = result.scale.show, "" if result.size.whole else f" per {result.scale.per:,.0f}"
    add.words("verdict", "Verdict", ALWAYS)
    add.counts()
    add.number("observed", f"Observed{unit}", show, CHOSEN)
    add.number("mean", f"Estimate{unit}", show, ALWAYS)
    add.limits("", f"{interval} of the rate", show, CHOSEN)
    add.number("lift", "Lift", signed(result), ALWAYS)
    add.limits("lift_", f"{interval} of the lift", signed(result))
    points = Scale(result.scale.decimals, result.scale.per, is_percent=False)
    add.number("difference", f"Difference{unit or ' in points'}", points.show, CHOSEN)
    add.limits("difference_", f"{interval} of the difference", points.show, CHOSEN)
    add.number("p_better", "Chance better", chance)
    add.number("p_best", "Chance best", chance)
    add.number("expected_loss", "Expected loss if chosen", show, CHOSEN)


def _slices(add: _Columns, model: Model, interval: str) -> None:
    show, metric = model.result.scale.show, metric_title(model.result)
    add.words("flag", "Flag", ALWAYS)
    add.counts()
    add.number("observed", metric[0].upper() + metric[1:], show, ALWAYS)
    add.limits("", interval, show)
    add.number("rest", "The rest", show, ALWAYS)
    add.number("versus", "Other model", show, ALWAYS)
    add.number("excess", "Extra mistakes", lambda excess: f"{round(excess):+,}")
    add.number("wins", "Wins", _exact, CHOSEN)
    add.number("losses", "Losses", _exact, CHOSEN)
    add.number("p_better", "Chance better", chance, CHOSEN)
    add.number("q_value", "q-value", _significance, CHOSEN)
    add.words("explained_by", "Echo of")


def _shares(add: _Columns, model: Model, interval: str) -> None:
    show = model.result.scale.show
    add.counts()
    add.number("observed", "Observed", show)
    add.number("mean", "Estimate", show, ALWAYS)
    add.limits("", interval, show, ALWAYS)


def _ratings(add: _Columns, model: Model, interval: str) -> None:
    result = model.result
    show = result.typical_scale(EXPOSURE, "rating").show
    _ranks(add, ALWAYS)
    add.counts()
    add.number("observed", "Plain average", show)
    add.number("rating", "Rating", show, ALWAYS)
    add.limits("rating_", interval, show, ALWAYS)
    for name in [name for name in result.own if name.startswith("count_")][:_MOST_CATEGORIES]:
        add.number(name, f"Votes for {shortened(name.removeprefix('count_'), 60)}", _exact, CHOSEN)


def _losses(add: _Columns, model: Model, interval: str) -> None:
    add.number("return_period", "Once in years", _exact, ALWAYS)
    add.number("aep", "Year's total (aep)", loss, ALWAYS)
    add.number("oep", "Largest event (oep)", loss, ALWAYS)
    add.number("aep_tvar", "Mean total beyond", loss)
    add.number("oep_tvar", "Mean largest beyond", loss)
    add.number("annual_mean", "Annual mean", amount)
    add.number("layer_loss", "Layer's annual mean", amount)


_BY_KIND = {
    "rates": _rates,
    "compare": _compare,
    "slices": _slices,
    "shares": _shares,
    "ratings": _ratings,
    "losses": _losses,
}
