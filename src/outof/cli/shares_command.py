"""`outof shares`."""

from collections.abc import Callable
from typing import Any

import click

from outof.cli import options
from outof.cli.option_values import column_names


def _numbers(context: click.Context, parameter: click.Parameter, value: str | None) -> object:
    """Numbers in order, or by label as in `low=1,high=3`. A prior may also be a name or one number."""
    if value is None or (parameter.name == "prior" and value.strip().replace("-", "").isalpha()):
        return value
    parts = [part.rpartition("=") for part in column_names(context, parameter, (value,))]
    try:
        numbers = [float(number) for _, _, number in parts]
    except ValueError:
        numbers = []
    labels = [label for label, sign, _ in parts if sign]
    if not numbers or len(set(labels)) not in (0, len(numbers)):
        raise click.BadParameter(f"{value!r} is not a list such as 1,2,3 or low=1,middle=2,high=3.")
    if labels:
        return dict(zip(labels, numbers, strict=True))
    return numbers[0] if parameter.name == "prior" and len(numbers) == 1 else numbers


def _list(name: str, metavar: str, text: str) -> Callable[[options.Command], options.Command]:
    return click.option(name, metavar=metavar, multiple=True, callback=column_names, help=text)


@click.command(short_help="Shares of several categories, or ratings with ranks.")
@options.files
@options.by
@options.period
@click.option("--category", metavar="COLUMN", help="Each row's category, in a long file.")
@click.option("--count", metavar="COLUMN", help="Each row's cases, in a long file.  [default: one a row]")
@_list("--columns", "COLUMNS", "The counts, a column for each category, in a wide file.")
@_list("--categories", "LABELS", "Every category, in order, including any that no row has.")
@click.option(
    "--scores",
    metavar="NUMBERS",
    callback=_numbers,
    help="Rate and rank the groups: each category's worth, as 1,2,3 or as low=1,middle=2,high=3.",
)
@click.option(
    "--prior",
    metavar="PRIOR",
    callback=_numbers,
    help="learn, uniform, jeffreys, a number to add to every count, or one for each.  [default: 2/K each]",
)
@options.level
@options.previous
@options.choosing_rows
@options.untidy_counts
@options.spelling
@options.output
def shares(file: str | None, previous: str | None, output: str | None, **given: Any) -> None:
    """Estimate how each group's cases divide among several categories.

    FILE is long, with a row per case or per category, or wide, with a column per category. With --scores,
    each group gets a mean rating, and is ranked by its lower limit.

    \b
      outof shares answers.csv --by region --category answer
      outof shares votes.csv --by ward --category party --count votes --prior learn
      outof shares books.csv --columns one,two,three,four,five --scores 1,2,3,4,5
    """
    file = options.input_file(file)

    import outof
    from outof.analyses.shares.counts import Tallying
    from outof.checks import as_level
    from outof.cli.delivering import check_output, send
    from outof.cli.inputs import read_inputs, require_rows
    from outof.cli.running import running
    from outof.data.clean.filters import as_labels
    from outof.data.clean.periods import Dating

    with running() as status:
        # Slips in the options are refused before a long file is read.
        tallying = Tallying(category=given["category"], count=given["count"], parts=given["columns"])
        as_level(given["level"])
        dating = Dating(given["date"], given["period"], given["date_order"])
        given |= {name: as_labels(name, given[name]) for name in ("drop", "keep")}
        given["categories"] = given["categories"] or None
        check_output(output)
        others = dating.columns([*filter(None, [given["category"]]), *given["drop"], *given["keep"]])
        keys = dating.undated(given["by"])
        source, earlier = read_inputs(file, previous, keys, others, tallying, status)
        require_rows(source, earlier)
        status.begin("Estimating")
        result = outof.shares(source, previous=earlier, **given)
        send(result, output, status)
