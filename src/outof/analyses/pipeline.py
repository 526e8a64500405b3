"""The one driver of the table functions: options, read, clean, aggregate, analyse, and back to the caller."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from outof.analyses.analysis import ANALYSES, Analysis, Model
from outof.analyses.job import Job, Sums
from outof.data.engines.lazy import LazyTable
from outof.data.frames import Frame, with_numbers
from outof.data.opening import AnyOptions, open_previous, open_table
from outof.data.registry import snapshot
from outof.data.rows import load_rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.notes import recording
from outof.wording import option


class Results(NamedTuple):
    """One result twice: in memory, and as the kind of table that was given."""

    in_memory: object
    like_input: object


def run(make: type[Job[AnyOptions, Sums]], kind: type[AnyOptions], arguments: Mapping[str, object]) -> Any:
    """A table function, given its `arguments`. It returns whatever kind of table it was given."""
    return analyse(make, kind.checked(arguments), arguments["table"], arguments.get("previous")).like_input


def analyse(
    make: type[Job[AnyOptions, Sums]], options: AnyOptions, table: object, previous: object
) -> Results:
    with recording() as notes:
        source, options = open_table(table, options)
        job, earlier = make(options, source), None
        if previous is not None:
            if job.by_row:
                raise InputError(
                    f"{option('previous')} needs {option('by')}, to say which rows belong together."
                )
            earlier = open_previous(previous, options, job.keys)
        rows = source.frame
        if isinstance(rows, LazyTable) and rows.is_distributed:
            from outof.analyses.on_spark import on_spark

            results, model = Results(None, on_spark(job, source, earlier)), Model()
            figures = results.like_input.select("*")  # type: ignore[attr-defined]
        else:
            frame, model = _in_one_process(job, source, earlier)
            kept, figures = job.kept or {key: key for key in job.keys}, snapshot(frame)
            native = frame.to_native()
            results = Results(native, rows.hand_back(frame, kept) if isinstance(rows, LazyTable) else native)
    used, read = {**source.origin.options, **options.to_dict()}, source.origin.notes
    if earlier is not None:
        used["previous"] = earlier.origin.options.get("file", "an earlier result")
        read = [*read, *earlier.origin.notes]
    analysis = Analysis(options.analysis(), used, (*read, *notes), job.strata, model, figures)
    for result in {id(each): each for each in results if each is not None}.values():
        ANALYSES.add(result, analysis, figures)
    return results


def _in_one_process(
    job: Job[AnyOptions, Sums], source: Source, earlier: Source | None
) -> tuple[Frame, Model]:
    sums = job.aggregate(load_rows(source, job.request))
    keys, columns, model = job.analyse(job.overall(sums if earlier is None else job.add(sums, earlier)))
    return with_numbers(keys, columns), model
