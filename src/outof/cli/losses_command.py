"""`outof losses`."""

from typing import Any

import click

from outof.cli import options


def _periods(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> Any:
    try:
        return [float(part) for value in values for part in value.replace(",", " ").split()] or None
    except ValueError:
        raise click.BadParameter("Give years with commas between them, such as 100,250,1000.") from None


@click.command(short_help="Losses at return periods, from an event loss table.")
@options.files
@click.option(
    "--frequency",
    metavar="COLUMN|NUMBER",
    required=True,
    help="How often a year each event happens, or one number for all, such as 1/1000.",
)
@click.option("--mean", metavar="COLUMN", required=True, help="Each event's mean loss.")
@click.option("--std", metavar="COLUMN", help="Its standard deviation.  [default: losses are fixed]")
@click.option("--value", metavar="COLUMN", help="The most that it can destroy.  [default: no limit]")
@options.by
@options.period
@click.option(
    "--return-periods",
    metavar="YEARS",
    multiple=True,
    callback=_periods,
    help="With commas between them.  [default: ten from 2 to 1000]",
)
@click.option("--layer", metavar="LIMITxsSTART", help="Price a cover of each event, such as 50xs100.")
@click.option("--cap", is_flag=True, help="Lower a deviation that no Beta has to the largest possible.")
@options.choosing_rows
@click.option("--allow-repeats", is_flag=True, help="Take rows that share an EventId for separate events.")
@click.option("--skip-invalid", is_flag=True, help="Set blank or impossible rows aside instead of stopping.")
@options.spelling
@options.output
def losses(file: str | None, frequency: str, output: str | None, **given: Any) -> None:
    """Find the losses that a year exceeds once in so many years.

    FILE has one row per event, or is - for standard input. oep is the loss of a year's largest event, aep
    that of all its events, and each tvar the mean of the years that are at least so bad.

    \b
      outof losses events.csv --frequency Rate --mean Loss
      outof losses events.csv --frequency rate --mean mean --std sd --value exposure
      outof losses events.csv --frequency 1/1000 --mean loss --by region --layer 50xs100
    """
    file = options.input_file(file)

    import outof
    from outof.analyses.losses.options import as_layer, as_periods, typed_frequency
    from outof.cli.delivering import check_output, send
    from outof.cli.inputs import read_input
    from outof.cli.running import running
    from outof.data.clean.filters import as_labels
    from outof.data.clean.periods import Dating

    with running() as status:
        # Slips in the options are refused before a long file is read.
        as_periods(given["return_periods"])
        as_layer(given["layer"], given["decimal"])
        for_all = typed_frequency(frequency)
        given |= {name: as_labels(name, given[name]) for name in ("drop", "keep")}
        dating = Dating(given["date"], given["period"], given["date_order"])
        check_output(output)
        numbers = [None if for_all else frequency, given["mean"], given["std"], given["value"]]
        columns = [*given["by"], *filter(None, numbers), *given["drop"], *given["keep"]]
        source = read_input(file, dating.columns(columns), status)
        status.begin("Adding up")
        result = outof.losses(source, frequency=for_all or frequency, **given)
        send(result, output, status)
