"""What `outof monitor` does beyond any table command, so that a scheduler can run the same line each day."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from outof.analyses.monitor.options import MonitorOptions
from outof.data.options import TableOptions
from outof.errors import InputError
from outof.notes import note
from outof.options import FILES, Options, declare

if TYPE_CHECKING:
    import pyarrow as pa

# 1 is a refusal, and 2 a slip in the options.
GROUP_ALARM, WHOLE_ALARM = 3, 4


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExitCode(Options):
    exit_code: bool = declare(
        FILES,
        f"Once the result is written, exit with {GROUP_ALARM} on a group's new alarm, or with {WHOLE_ALARM} "
        "on one for the whole table.",
        False,
    )


def prepared(options: TableOptions, output: str | None) -> TableOptions:
    """A state that this run is to write need not exist yet. Any other that is missing is a slip."""
    if (
        not isinstance(options, MonitorOptions)
        or not isinstance(options.previous, str)
        or output in (None, "-")
    ):
        return options
    state = Path(options.previous).expanduser().resolve()
    if state != Path(str(output)).expanduser().resolve():
        return options
    if options.history or state.suffix.lower() == ".html":
        what = "--history" if options.history else "A report"
        raise InputError(
            f"{what} holds no state, so it cannot be both --previous and --output. Name another file."
        )
    if state.exists():
        return options
    note("first_run", "{file} does not exist yet, so this run starts it.", file=state.name)
    return options.changed({"previous": None})


def exit_code(result: "pa.Table") -> int:
    raised = result.filter(result["new"])["whole"].to_pylist()
    return WHOLE_ALARM if any(raised) else GROUP_ALARM if raised else 0
