"""`outof posterior`."""

import sys
from typing import Any

import click

from outof.cli import options
from outof.cli.arguments import as_number, as_odds, as_pairs


@click.command(short_help="What a count out of a total says about the rate.")
@click.argument("counts", metavar="COUNT/TOTAL...", nargs=-1, required=True)
@click.option("--exposure", is_flag=True, help="Each TOTAL is years, miles or the like, for events per unit.")
@options.belief
@options.threshold
@click.option(
    "--odds",
    metavar="WIN:STAKE",
    help="At 3:1, a bet on a rate above --threshold wins 3 or loses 1.  [default: 1:1]",
)
@click.option("--forecast", metavar="NUMBER", help="Give limits for the count in this further TOTAL.")
def posterior(
    counts: tuple[str, ...],
    exposure: bool,
    threshold: float | None,
    odds: str | None,
    forecast: str | None,
    **belief: Any,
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
    next_size = None if forecast is None else as_number(forecast)
    if forecast is not None and next_size is None:
        raise click.BadParameter(f"{forecast!r} is not a number, such as 200.", param_hint="--forecast")

    if str(belief["prior"]).strip().lower() == "learn":
        raise click.BadParameter(
            "a prior is learned from many groups. Use outof rates.", param_hint="--prior"
        )

    import pyarrow as pa

    from outof.analyses.rates.estimates import Estimating
    from outof.cli.delivering import print_csv
    from outof.cli.posterior_summary import Questions, summarise
    from outof.cli.running import running
    from outof.data.sizes import EXPOSURE, TOTAL

    with running() as status:
        estimating = Estimating(size=EXPOSURE if exposure else TOTAL, **belief)
        questions = Questions(estimating, threshold, stakes, next_size)
        steps = summarise(pairs, questions)
        if sys.stdout.isatty():
            from outof.cli.terminal_posterior import describe

            click.echo(describe(pairs, steps, questions))
        else:
            print_csv(pa.Table.from_pylist(steps), status)
