"""The one kind of column that is taken for strata unasked: dates or periods."""

import re

import narwhals as nw

from outof.analyses.compare.options import CompareOptions
from outof.data.arrays import as_text
from outof.data.clean.dates import read_date
from outof.data.clean.numbers import BLANKS, plain
from outof.data.frames import column_of
from outof.data.names import folded
from outof.data.sources import Source

# Names that settle it whatever the column holds, the finest first.
_PERIODS = ("date", "day", "dt", "ds", "week", "month", "quarter", "year", "period")
# The date of something that an arm may cause can hide its effect or reverse it. A birthday is no period.
_LATER = re.compile(
    "last|latest|end|until|final|purchas|order|bought|paid|pay|conver|click|churn|cancel|clos|complet|exit|"
    "left|return|renew|refund|ship|deliver|updat|modif|expir|death|died|discharg|event|follow|birth|born|dob"
)
_ASSIGNED = re.compile("assign|expos|enrol|random|start|first|sign|install|regist|join|creat|cohort")
_MIDNIGHT, _MOMENT = re.compile(r"[t ]00:00(:00(\.0+)?)? ?(z|[+-][\d:]+)?$"), re.compile(r":|\d{9}")
_KINDS = (nw.Date, nw.Datetime, nw.String, nw.Categorical, nw.Enum, nw.Object)
_FIRST_ROWS = 100


def period_column(source: Source, options: CompareOptions) -> list[str]:
    """Its name, or nothing. The first rows show what a column holds."""
    used = [name for names in options.named().values() for name in names] + [options.period]
    schema = source.frame.schema
    names = [
        name
        for name in source.names
        if name not in used
        and not _LATER.search(folded(name))
        and (schema[name] in _KINDS or _is_named(name))
    ]
    if not names:
        return []
    first = source.collect(names, _FIRST_ROWS)
    found = [name for name in names if _holds_periods(name, as_text(column_of(first, name)).to_pylist())]
    ranks = {name: place for place, name in enumerate(_PERIODS)}
    if plainly := [name for name in found if folded(name) in ranks]:
        return [min(plainly, key=lambda name: ranks[folded(name)])]
    return found if len(found) < 2 else [name for name in found if _ASSIGNED.search(folded(name))][:1]


def _is_named(name: str) -> bool:
    """As in `week` and `signup_week`, but not `days_played` or `visits_per_day`."""
    *before, last = re.split(r"[\W_]+", folded(name))
    return last in _PERIODS and (not before or last == "date" or bool(_ASSIGNED.search("".join(before))))


def _holds_periods(name: str, texts: list[str | None]) -> bool:
    """A moment is no period: each would be a stratum of one row."""
    cells = [_MIDNIGHT.sub("", cell) for cell in set(map(plain, texts)) - BLANKS]
    if not cells or any(map(_MOMENT.search, cells)):
        return False
    # A bare number may read as a year or a spreadsheet's day, and be neither.
    return _is_named(name) or all(
        not re.fullmatch(r"[\d,]+(\.\d+)?", cell) and any(read_date(cell)[:2]) for cell in cells
    )
