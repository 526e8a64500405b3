"""`outof plan`."""

import sys
from collections.abc import Callable
from typing import Any

import click

from outof import parsing
from outof.analyses.options import Level
from outof.cli.declared import Command, declared, fixed_prior, parsed_by


def _share(name: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="NUMBER", callback=parsed_by(parsing.share), help=help)


@click.command(short_help="How many cases a width, a limit or a lift needs.")
@_share("--width", "For an interval no wider than this, end to end.")
@_share("--below", "To show that the rate is below this.")
@_share("--above", "To show that the rate is above this.")
@_share("--lift", "To detect a change by this share of --rate, such as 10% or -10%.")
@_share("--difference", "To detect a change by this much, such as 1% for one point.")
@_share("--rate", "The rate expected; for a change, the control's.")
@click.option("--allow", type=int, metavar="NUMBER", help="The cases that may go against a limit.")
@_share("--power", "The chance of success at --rate.  [default: 0.8]")
@click.option("--arms", type=int, metavar="NUMBER", help="The arms, control included.  [default: 2]")
@click.option("--segments", type=int, metavar="NUMBER", help="The segments judged together.  [default: 1]")
@_share("--cluster-size", "The mean number of cases of one user or other cluster.")
@_share("--correlation", "How alike two cases of one cluster are, from 0 to 1.")
@_share("--size-variation", "The deviation of the clusters' sizes over their mean.  [default: 0]")
@click.option("--attempts", type=int, metavar="NUMBER", help="For two models, the attempts at each question.")
@_share("--similarity", "The correlation between the two models' results.  [default: 0.4]")
@_share("--consistency", "That between two attempts of one model.  [default: 0.6]")
@declared(Level)
@fixed_prior
@click.option(
    "--method", metavar="METHOD", help="As in rates.  [default: equal-tailed; for a limit, clopper-pearson]"
)
@click.option("--side", metavar="both", help="Make a two-sided interval clear the limit.")
def plan(**asked: Any) -> None:
    """How many cases it takes to answer a question. Give rates as 0.05 or 5%.

    On a terminal the result is an answer to read. Piped, it is CSV.

    \b
      outof plan --width 6%
      outof plan --below 1%
      outof plan --below 1% --rate 0.5%
      outof plan --rate 5% --lift 10%
      outof plan --rate 5% --lift 10% --cluster-size 12 --correlation 0.1
      outof plan --rate 70% --difference 5% --attempts 4
    """
    import pyarrow as pa

    import outof
    from outof.cli.output import print_csv
    from outof.cli.running import running

    asked = {name: value for name, value in asked.items() if value is not None}
    asked |= {name: asked[name].lower() for name in ("method", "side") if name in asked}
    with running() as status:
        answer = outof.plan(**asked)
        if sys.stdout.isatty():
            from outof.cli.terminal_plan import describe

            click.echo(describe(answer, asked))
        else:
            print_csv(pa.Table.from_pylist([answer.to_dict()]), status)
