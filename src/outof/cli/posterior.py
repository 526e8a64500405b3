"""`outof posterior`."""

import sys
from typing import TYPE_CHECKING

import click

from outof import parsing
from outof.analyses.rates.options import RatesOptions
from outof.cli.arguments import as_odds, as_pairs
from outof.cli.declared import declared, fixed_prior, parsed_by

if TYPE_CHECKING:
    from outof.checks import Side
    from outof.inference.rates.intervals import Method


@click.command(short_help="What a count out of a total says about the rate.")
@click.argument("counts", metavar="COUNT/TOTAL...", nargs=-1, required=True)
@click.option("--exposure", is_flag=True, help="Each TOTAL is years, miles or the like, for events per unit.")
@fixed_prior
@declared(RatesOptions, "level", "method", "side")
@click.option(
    "--threshold",
    metavar="RATE",
    callback=parsed_by(parsing.rate),
    help="Give the chances of a rate above and below this.",
)
@click.option(
    "--odds",
    metavar="WIN:STAKE",
    help="At 3:1, a bet on a rate above --threshold wins 3 or loses 1.  [default: 1:1]",
)
@click.option(
    "--forecast",
    metavar="NUMBER",
    callback=parsed_by(parsing.number),
    help="Give limits for the count in this further TOTAL.",
)
def posterior(
    counts: tuple[str, ...],
    exposure: bool,
    threshold: float | None,
    odds: str | None,
    forecast: float | None,
    prior: str | tuple[float, float] | None,
    level: float,
    method: "Method",
    side: "Side",
) -> None:
    """What to believe about a rate after seeing COUNT out of TOTAL. Several update the belief in turn.

    On a terminal the result is a summary to read. Piped, it is CSV with every digit, a row for each step.

    \b
      outof posterior 3/10
      outof posterior 3/10 32/90 --prior 20,20 --forecast 200
      outof posterior 3/10 --threshold 0.5 --odds 3:1
      outof posterior 7/1250.5 --exposure
    """
    pairs, stakes = as_pairs(counts, exposure=exposure), as_odds("1:1" if odds is None else odds)
    if odds is not None and threshold is None:
        raise click.UsageError("--odds needs --threshold, the rate to bet on being above or below.")

    import pyarrow as pa

    from outof.analyses.rates.estimator import Estimator
    from outof.checks import as_level
    from outof.cli.output import print_csv
    from outof.cli.running import running
    from outof.cli.terminal_posterior import Questions, summarise
    from outof.data.sizes import EXPOSURE, TOTAL

    with running() as status:
        estimator = Estimator(
            EXPOSURE if exposure else TOTAL, as_level(level), prior or "uniform", method, side
        )
        questions = Questions(estimator, threshold, stakes, forecast)
        steps = summarise(pairs, questions)
        if sys.stdout.isatty():
            from outof.cli.terminal_posterior import describe

            click.echo(describe(pairs, steps, questions))
        else:
            print_csv(pa.Table.from_pylist(steps), status)
