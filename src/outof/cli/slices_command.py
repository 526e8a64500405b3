"""`outof slices`."""

from typing import Any

import click

from outof.cli import options
from outof.cli.option_values import column_names


@click.command(short_help="Where a classifier fails, from one row per prediction.")
@options.files
@click.option("--truth", metavar="COLUMN", required=True, help="The true labels.")
@click.option("--predicted", metavar="COLUMN", required=True, help="The predicted labels.")
@click.option(
    "--by",
    metavar="COLUMNS",
    multiple=True,
    callback=column_names,
    help="The features to search, with commas between them.  [default: all but ids and scores]",
)
@options.period
@click.option(
    "--depth", metavar="NUMBER", default=2, show_default=True, help="How many features a slice may combine."
)
@click.option(
    "--metric",
    # Spelled out, since importing the library's list would load NumPy for --help.
    type=click.Choice(["error", "precision", "recall", "fpr", "fnr", "f1"], case_sensitive=False),
    metavar="METRIC",
    default="error",
    help="error (the default), precision, recall, f1, fpr (the false-positive rate) or fnr.",
)
@click.option("--event", metavar="LABEL", help="The positive class.  [default: 1 or yes; else each in turn]")
@click.option("--versus", metavar="COLUMN", help="Another model's predictions, to compare with row by row.")
@options.fdr
@options.level
@click.option(
    "--bins", metavar="NUMBER", default=5, show_default=True, help="The ranges to cut numbers and times into."
)
@click.option(
    "--categorical",
    metavar="COLUMNS",
    multiple=True,
    callback=column_names,
    help="Features whose numbers are labels, not to be cut into ranges.",
)
@options.drop_and_keep
@options.spelling
@options.output
def slices(
    file: str | None,
    truth: str,
    predicted: str,
    versus: str | None,
    by: list[str],
    date: str | None,
    period: Any,
    date_order: Any,
    categorical: list[str],
    event: str | None,
    drop: tuple[str, ...],
    keep: tuple[str, ...],
    output: str | None,
    **searching: Any,
) -> None:
    """Find the slices of FILE on which a classifier is really worse than on the rest.

    FILE has one row per prediction: files, a database, or - for standard input. On a terminal the result is
    the findings. Piped, it is CSV with every slice.

    \b
      outof slices test.csv --truth label --predicted guess
      outof slices test.csv --truth label --predicted guess --by sex --metric fpr
      outof slices test.csv --truth label --predicted new --versus old
    """
    file = options.input_file(file)

    import outof
    from outof.analyses.slices.options import Slicing
    from outof.cli.delivering import check_output, send
    from outof.cli.inputs import read_input
    from outof.cli.running import running
    from outof.data.clean.filters import as_labels
    from outof.data.clean.periods import Dating

    with running() as status:
        # Slips in the options are refused before a long file is read.
        Slicing(**searching)
        chosen: dict[str, Any] = {"drop": as_labels("drop", drop), "keep": as_labels("keep", keep)}
        dates: dict[str, Any] = {"date": date, "period": period, "date_order": date_order}
        dating = Dating(**dates)
        check_output(output)
        answers = [truth, predicted] if versus is None else [truth, predicted, versus]
        columns = [*answers, *by, *categorical, *chosen["drop"], *chosen["keep"]]
        source = read_input(file, dating.columns(columns), status)
        status.begin("Searching")
        chosen |= {"by": by, "categorical": categorical, "event": event, **dates}
        result = outof.slices(source, truth=truth, predicted=predicted, versus=versus, **chosen, **searching)
        send(result, output, status)
