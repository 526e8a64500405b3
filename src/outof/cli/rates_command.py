"""`outof rates`."""

from typing import Any

import click

from outof.cli import options
from outof.cli.arguments import as_number


@click.command(short_help="A rate with an interval for each group in a file.")
@options.files
@options.by
@options.period
@options.counts
@options.table_belief("uniform; with --rank, learn")
@options.comparing
@options.case_mix
@click.option(
    "--forecast", metavar="NUMBER|COLUMN", help="Add limits for the count in this further total or exposure."
)
@options.previous
@options.choosing_rows
@options.untidy_input
@options.output
def rates(
    file: str | None,
    by: list[str],
    date: str | None,
    period: Any,
    date_order: Any,
    level: float,
    prior: Any,
    method: Any,
    side: Any,
    within: list[str],
    trend: bool,
    outliers: bool,
    threshold: Any,
    fdr: float,
    rank: bool,
    drop: tuple[str, ...],
    keep: tuple[str, ...],
    allow_totals: bool,
    forecast: str | None,
    previous: str | None,
    output: str | None,
    **counting: Any,
) -> None:
    """A rate with an interval for each group in FILE: files, a database, or - for standard input.

    On a terminal the result is a table to read. Piped, it is CSV with every digit.

    \b
      outof rates deaths.csv --by hospital,surgery --count deaths --total cases
      outof rates patients.csv --by hospital --outcome status --event died
      outof rates stays.db --table stays --outcome died --date day --period week
      outof rates falls.csv --by ward --count falls --exposure bed_days
      outof rates deaths.csv --by hospital --count deaths --total cases \\
        --prior learn --within surgery --threshold rest
    """
    file = options.input_file(file)

    import outof
    from outof.analyses.rates.comparing import Comparing
    from outof.analyses.rates.estimates import Estimating
    from outof.analyses.rates.forecasts import as_forecast_size
    from outof.cli.delivering import check_output, send
    from outof.cli.inputs import read_inputs, require_rows
    from outof.cli.running import running
    from outof.data.clean.counts import Counting
    from outof.data.clean.filters import as_labels
    from outof.data.clean.periods import Dating
    from outof.notes import tell

    with running() as status:
        # Slips in the options are refused before a long file is read.
        given = Counting(**counting)
        asked: dict[str, Any] = {"prior": prior, "within": within, "trend": trend, "outliers": outliers}
        asked |= {"threshold": threshold, "fdr": fdr, "rank": rank}
        limits = {"level": level, "method": method, "side": side}
        Estimating(size=given.size, prior=Comparing(counting=given, **asked).chosen_prior, **limits)
        chosen: dict[str, Any] = {"drop": as_labels("drop", drop), "keep": as_labels("keep", keep)}
        columns = [*within, *chosen["drop"], *chosen["keep"]]
        next_size = None if forecast is None else as_number(forecast)
        if next_size is not None:
            as_forecast_size(next_size, given.size)
        elif forecast is not None:
            columns.append(forecast)
        dates: dict[str, Any] = {"date": date, "period": period, "date_order": date_order}
        dating = Dating(**dates)
        check_output(output)
        source, earlier = read_inputs(
            file, previous, dating.undated(by), dating.columns(columns), given, status
        )
        status.begin("Estimating")
        if next_size is not None and forecast in source.frame.columns:
            tell(f"--forecast {forecast} was taken for a column's name. For the number, give +{forecast}.")
            next_size = None
        ahead = forecast if next_size is None else next_size
        result = outof.rates(
            source,
            by=by,
            forecast=ahead,
            previous=earlier,
            allow_totals=allow_totals,
            **asked,
            **limits,
            **chosen,
            **dates,
            **counting,
        )
        require_rows(source, earlier)
        send(result, output, status)
