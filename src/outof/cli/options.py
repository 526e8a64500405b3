"""The options that commands share. Each has the name of the library's keyword."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from outof.cli.option_values import as_prior, as_probability, as_threshold, as_threshold_or_rest, column_names

Command = TypeVar("Command", bound=Callable[..., Any])

_READING, _FILES = "outof.reading", "outof.files"


def _first_file(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str | None:
    context.meta[_FILES] = values
    return values[0] if values else None


# A command is given the first FILE. Like the reading options, the others go straight to the reader.
files = click.argument("file", nargs=-1, metavar="[FILE]...", callback=_first_file)


def further_files() -> tuple[str, ...]:
    return tuple(click.get_current_context().meta.get(_FILES, ())[1:])


def output_file() -> str | None:
    output: str | None = click.get_current_context().params.get("output")
    return None if output == "-" else output


def input_file(file: str | None) -> str:
    """The FILE argument, which may be left out where a table is piped in."""
    if file is None and sys.stdin.isatty():
        raise click.UsageError("Name a FILE, or pipe a table in. To see an example, run: outof demo")
    return "-" if file is None else file


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _reading(name: str, **settings: Any) -> Callable[[Command], Command]:
    """An option for the reader of the input. It goes there directly, not through each command."""

    def keep(context: click.Context, parameter: click.Parameter, value: object) -> None:
        context.meta.setdefault(_READING, {})[parameter.name] = value

    return click.option(name, expose_value=False, callback=keep, **settings)


def reading_options() -> dict[str, Any]:
    return dict(click.get_current_context().meta.get(_READING, {}))


by = click.option(
    "--by",
    metavar="COLUMNS",
    multiple=True,
    callback=column_names,
    help="The columns that name a group, with commas between them.",
)

counts = _together(
    click.option("--count", metavar="COLUMN", help="The events. Give --total, --failures or --exposure too."),
    click.option("--total", metavar="COLUMN", help="The cases, events included."),
    click.option("--failures", metavar="COLUMN", help="The cases without the event."),
    click.option("--exposure", metavar="COLUMN", help="The years, miles or the like, for events per unit."),
    click.option("--outcome", metavar="COLUMN", help="What happened, in a file with one row per case."),
    click.option("--event", metavar="LABEL", help="The outcome that counts, unless they are 1/0 or yes/no."),
)

level = click.option(
    "--level",
    metavar="NUMBER",
    default="0.95",
    show_default=True,
    callback=as_probability,
    help="The probability that the interval holds.",
)

fixed_prior = click.option(
    "--prior",
    metavar="PRIOR",
    callback=as_prior,
    help="uniform, jeffreys, or two shapes such as 20,20.  [default: uniform]",
)

previous = click.option(
    "--previous", metavar="FILE", help="An earlier result, whose counts are added to these."
)

_limits = _together(
    click.option(
        "--method",
        # Spelled out, since importing the library's list would load NumPy for --help.
        type=click.Choice(
            ["equal-tailed", "shortest", "wilson", "clopper-pearson", "wald"], case_sensitive=False
        ),
        metavar="METHOD",
        default="equal-tailed",
        help="The kind of interval: equal-tailed (the default), shortest, wilson, clopper-pearson or wald.",
    ),
    click.option(
        "--side",
        type=click.Choice(["both", "lower", "upper"], case_sensitive=False),
        default="both",
        help="For a one-sided limit, which one.  [default: both]",
    ),
)

belief = _together(
    level,
    click.option(
        "--prior",
        metavar="PRIOR",
        default="uniform",
        show_default=True,
        callback=as_prior,
        help="uniform, jeffreys, haldane, or two shapes such as 20,20.",
    ),
    _limits,
)


def table_belief(default: str) -> Callable[[Command], Command]:
    """As `belief`, where there are groups to learn from. `default` says what no --prior means."""
    choices = "learn (from the groups), uniform, jeffreys, haldane, or two shapes such as 20,20."
    prior = click.option(
        "--prior", metavar="PRIOR", callback=as_prior, help=f"{choices}  [default: {default}]"
    )
    return _together(level, prior, _limits)


fdr = click.option(
    "--fdr",
    metavar="NUMBER",
    default="0.05",
    show_default=True,
    callback=as_probability,
    help="The share of the flags that may be false.",
)

comparing = _together(
    click.option(
        "--within",
        metavar="COLUMNS",
        multiple=True,
        callback=column_names,
        help="Learn, test against the rest and rank only among groups that agree in these columns.",
    ),
    click.option("--trend/--no-trend", default=True, help="Whether a learned prior follows group size."),
    click.option("--outliers/--no-outliers", default=True, help="Whether a learned prior allows outliers."),
    click.option(
        "--threshold",
        metavar="RATE|rest",
        callback=as_threshold_or_rest,
        help="Flag the groups that really differ from this rate, such as 5%, or from the rest.",
    ),
    fdr,
    click.option("--rank", is_flag=True, help="Add ranks with limits; 1 is the highest rate or ratio."),
)

case_mix = _together(
    click.option(
        "--expected", metavar="COLUMN", help="What each row's case mix predicts. Adds ratios and flags."
    ),
    click.option(
        "--expected-as",
        type=click.Choice(["count", "rate", "percent", "risk"], case_sensitive=False),
        help="The unit of --expected.  [default: count; with --outcome, risk]",
    ),
    click.option("--weight", metavar="COLUMN", help="Survey weights."),
    click.option(
        "--cluster", metavar="COLUMN", help="Names rows that are not independent, such as one user's."
    ),
)

drop_and_keep = _together(
    click.option("--drop", metavar="COLUMN=VALUE", multiple=True, help="Leave out these rows. Repeatable."),
    click.option("--keep", metavar="COLUMN=VALUE", multiple=True, help="Use only these rows. Repeatable."),
)

choosing_rows = _together(
    drop_and_keep,
    click.option("--allow-totals", is_flag=True, help="Accept rows that look like totals of other rows."),
)

threshold = click.option(
    "--threshold",
    metavar="RATE",
    callback=as_threshold,
    help="Give the chances of a rate above and below this.",
)

spelling = _together(
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 2.000 could be either."
    ),
    _reading("--encoding", metavar="NAME", help="The file's encoding, if it is found wrongly."),
    _reading("--sheet", metavar="NAME", help="The sheet of a workbook, where several could be meant."),
    _reading("--table", metavar="NAME", help="The table to read, where FILE is a database or its URL."),
    _reading("--query", metavar="SQL", help="A SELECT to read instead of a table."),
)

period = _together(
    click.option("--date", metavar="COLUMN", help="The dates, to group by --period as well."),
    click.option(
        "--period",
        type=click.Choice(["day", "week", "month", "quarter", "year"], case_sensitive=False),
        metavar="PERIOD",
        help="day, week, month, quarter or year.",
    ),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy"], case_sensitive=False),
        help="Day or month first, where 01/02/2024 could be either.",
    ),
)

untidy_counts = _together(
    click.option(
        "--missing",
        type=click.Choice(["error", "skip", "zero"], case_sensitive=False),
        default="error",
        help="What to do about a blank count, or text such as <11.  [default: error]",
    ),
    click.option("--skip-invalid", is_flag=True, help="Set impossible rows aside instead of stopping."),
)

untidy_input = _together(
    untidy_counts,
    click.option("--allow-no-event", is_flag=True, help="Accept an --event that no row holds."),
    spelling,
)

output = click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write the result to a .csv, .tsv, .parquet, .json, .jsonl, .xlsx or .html file.",
)
