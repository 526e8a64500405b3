"""Gives each table function's result its analysis, until they share one driver."""

import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from outof.analyses.analysis import Analysis, Model, remember
from outof.data.clean.filters import as_labels
from outof.data.names import as_names
from outof.notes import recording

Function = TypeVar("Function", bound=Callable[..., Any])
FITTED: ContextVar[dict[str, Any] | None] = ContextVar("fitted", default=None)


def fitted(**parts: Any) -> None:
    if (found := FITTED.get()) is not None:
        found.update(parts)


def remembered(function: Function) -> Function:
    @functools.wraps(function)
    def run(table: Any, **given: Any) -> Any:
        bound = inspect.signature(function).bind(table, **given)
        bound.apply_defaults()
        options = {name: value for name, value in bound.arguments.items() if name != "table"}
        options |= {name: as_labels(name, options[name]) for name in ("drop", "keep")}
        options |= {name: as_names(options[name]) for name in ("by", "within") if name in options}
        if options.get("previous") is not None:
            options["previous"] = "an earlier result"
        parts: dict[str, Any] = {}
        FITTED.set(parts)
        with recording() as notes:
            result = function(table, **given)
        strata, name = parts.pop("strata", []), function.__name__
        remember(result, lambda copy: Analysis(name, options, tuple(notes), strata, Model(**parts), copy))
        return result

    return cast(Function, run)
