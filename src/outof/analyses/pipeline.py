"""The one driver of the table functions: options, read, clean, aggregate, analyse, and back to the caller."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from outof.analyses.analysis import ANALYSES, Analysis, Model
from outof.analyses.job import Job, Sums
from outof.data.engines.lazy import LazyTable
from outof.data.frames import Frame, with_numbers
from outof.data.opening import AnyOptions, open_previous, open_table, refuse_same_table
from outof.data.registry import snapshot
from outof.data.rows import load_rows
from outof.data.sources import Source, as_source
from outof.errors import InputError
from outof.notes import recording
from outof.wording import option


class Results(NamedTuple):
    """One result twice: where it was made, and as the kind of table that was given."""

    as_made: object
    like_input: object


def run(make: type[Job[AnyOptions, Sums]], kind: type[AnyOptions], arguments: Mapping[str, object]) -> Any:
    """A table function, given its `arguments`. It returns whatever kind of table it was given."""
    return analyse(make, kind.checked(arguments), arguments["table"], arguments.get("previous")).like_input


def analyse(
    make: type[Job[AnyOptions, Sums]], options: AnyOptions, table: object, previous: object
) -> Results:
    figures: object
    with recording() as notes:
        refuse_same_table(table, previous, options)
        source, options = open_table(table, options)
        earlier = None if previous is None else as_source(previous, "The previous result")
        if earlier is not None:
            options = options.changed({"previous": earlier.origin.options.get("file", "an earlier result")})
        job, rows = make(options, source), source.frame
        if earlier is not None:
            if job.by_row:
                raise InputError(
                    f"{option('previous')} needs {option('by')}, to say which rows belong together."
                )
            earlier = open_previous(earlier, job.previous_options, job.keys, source)
        if isinstance(rows, LazyTable) and rows.is_distributed:
            from outof.analyses.on_spark import on_spark

            spread = on_spark(job, source, earlier)
            results, figures, model = Results(spread, spread), spread.select("*"), Model()
        else:
            frame, model = _in_one_process(job, source, earlier)
            native, kept = frame.to_native(), job.kept or {key: key for key in job.keys}
            results = Results(native, rows.hand_back(frame, kept) if isinstance(rows, LazyTable) else native)
            figures = snapshot(frame)
    read = [*source.origin.notes, *(earlier.origin.notes if earlier else ())]
    used = {**source.origin.options, **options.to_dict()}
    analysis = Analysis(options.analysis(), used, (*read, *notes), job.strata, model, figures)
    for result in {id(each): each for each in results}.values():
        ANALYSES.add(result, analysis, figures)
    return results


def _in_one_process(
    job: Job[AnyOptions, Sums], source: Source, earlier: Source | None
) -> tuple[Frame, Model]:
    sums = job.aggregate(load_rows(source, job.request))
    keys, columns, model = job.analyse(job.overall(sums if earlier is None else job.add(sums, earlier)))
    return with_numbers(keys, columns), model
