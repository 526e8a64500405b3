"""`outof compare`."""

from typing import Any

import click

from outof.cli import options


@click.command(short_help="Which arm of an experiment is better, however often you look.")
@options.files
@click.option("--arm", metavar="COLUMN", required=True, help="The column that names the arms.")
@click.option(
    "--control",
    metavar="LABEL",
    help="The arm to beat.  [default: one named control or the like, or the first]",
)
@options.by
@options.period
@options.counts
@click.option(
    "--better",
    type=click.Choice(["higher", "lower"], case_sensitive=False),
    default="higher",
    show_default=True,
    help="Which rate is better: lower for deaths or churn.",
)
@click.option(
    "--split", metavar="SHARES", help="The planned traffic: 90,10, old=90,new=10, or any.  [default: equal]"
)
@options.level
@options.fixed_prior
@options.previous
@options.choosing_rows
@options.untidy_input
@options.output
def compare(
    file: str | None,
    arm: str,
    control: str | None,
    by: list[str],
    date: str | None,
    period: Any,
    date_order: Any,
    better: str,
    split: str | None,
    level: float,
    prior: Any,
    previous: str | None,
    drop: tuple[str, ...],
    keep: tuple[str, ...],
    allow_totals: bool,
    output: str | None,
    **counting: Any,
) -> None:
    """Compare the arms of the experiments in FILE: files, a database, or - for standard input.

    The verdict stays valid however often you look, and however many arms and segments there are: the risk
    of a false one is 1 less --level. On a terminal the result is an answer to read. Piped, it is CSV.

    \b
      outof compare users.csv --arm version --outcome bought
      outof compare ab.csv --arm page --by city --count orders --total visits
      outof compare trial.csv --arm drug --outcome died --better lower
    """
    file = options.input_file(file)

    import outof
    from outof.analyses.compare.table import check_options
    from outof.cli.delivering import check_output, send
    from outof.cli.inputs import read_inputs, require_rows
    from outof.cli.running import running
    from outof.data.clean.counts import Counting
    from outof.data.clean.filters import as_labels
    from outof.data.clean.periods import Dating

    with running() as status:
        given = Counting(**counting)
        asked: dict[str, Any] = {"arm": arm, "by": by, "better": better, "split": split}
        asked |= {"level": level, "prior": prior}
        check_options(given, **asked)
        chosen: dict[str, Any] = {"drop": as_labels("drop", drop), "keep": as_labels("keep", keep)}
        dates: dict[str, Any] = {"date": date, "period": period, "date_order": date_order}
        dating = Dating(**dates)
        check_output(output)
        others = [*chosen["drop"], *chosen["keep"]]
        source, earlier = read_inputs(
            file, previous, [*dating.undated(by), arm], dating.columns(others), given, status
        )
        status.begin("Comparing")
        result = outof.compare(
            source,
            control=control,
            previous=earlier,
            allow_totals=allow_totals,
            **asked,
            **chosen,
            **dates,
            **counting,
        )
        require_rows(source, earlier)
        send(result, output, status)
