"""`summary_of`: a table's summary, from the analysis that made it or whose columns it has.

An analysis takes part by having a module `summary` in its folder. That holds `SCHEMAS`, by which its tables
are recognised, and `summarise(result, analysis)`, which is given None for a table that has no `Analysis`.
"""

import pkgutil
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from outof import analyses
from outof.analyses.analysis import Analysis, find_analysis
from outof.data.sources import arrow_table
from outof.errors import InputError
from outof.notes import Note
from outof.views.result import Result
from outof.views.summary import Summary


def summary_of(
    table: object, options: Mapping[str, object] | None = None, notes: Sequence[Note | str] = ()
) -> Summary:
    """`options` add those that the table's analysis lacks, and `notes` follow its own."""
    result, module, analysis = result_of(table, options, notes)
    summary: Summary = module.summarise(result, analysis)
    return summary


def result_of(
    table: object, options: Mapping[str, object] | None = None, notes: Sequence[Note | str] = ()
) -> tuple[Result, ModuleType, Analysis | None]:
    """Also the module that summarises it, and its analysis if it has one."""
    options, notes = dict(options or {}), [notes] if isinstance(notes, str) else list(notes)
    if analysis := table if isinstance(table, Analysis) else find_analysis(table):
        figures, names = analysis.table, [analysis.name]
        options = {name: value for name, value in options.items() if name not in analysis.options}
        options, notes = options | dict(analysis.options), [*analysis.notes, *notes]
    else:
        figures, names = arrow_table(table), _names()
    modules = map(_module, names)
    fitting = [
        (schema, own) for own in modules for schema in own.SCHEMAS if schema.fits(figures.column_names)
    ]
    if not fitting:
        *others, last = _names()
        raise InputError(
            f"Pictures and reports are of a result of {', '.join(others)} or {last}, with all of its "
            "columns. This table is none of these. For any other table, write a .csv file."
        )
    # One kind of result may have all the columns of another, and more.
    schema, module = max(fitting, key=lambda pair: len(pair[0].columns.split()))
    return Result(figures, schema, options, notes, is_original=analysis is not None), module, analysis


def _names() -> list[str]:
    packages = (found.name for found in pkgutil.iter_modules(analyses.__path__) if found.ispkg)
    return [name for name in packages if find_spec(f"{analyses.__name__}.{name}.summary")]


def _module(name: str) -> ModuleType:
    return import_module(f"{analyses.__name__}.{name}.summary")
