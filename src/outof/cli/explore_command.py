"""`outof explore`."""

from typing import Any

import click

from outof.cli import options
from outof.cli.arguments import as_pairs


@click.command(short_help="Write a page with sliders for a prior and counts.")
@click.argument("counts", metavar="[COUNT/TOTAL]", nargs=-1)
@options.fixed_prior
@options.threshold
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="outof-explore.html",
    show_default=True,
    help="The page to write.",
)
def explore(counts: tuple[str, ...], prior: Any, threshold: float | None, output: str) -> None:
    """Write a page on which sliders move a prior, its likelihood, the posterior and its Gaussian shortcut.

    The page needs no network. Its path is printed: open that in a browser.

    \b
      outof explore
      outof explore 0/50 --prior jeffreys --threshold 5%
    """
    count, total = map(sum, zip(*as_pairs(counts or ["3/10"], exposure=False), strict=True))
    if not output.lower().endswith(".html"):
        raise click.BadParameter(f"{output!r} must end in .html.", param_hint="--output")
    if str(prior).strip().lower() == "learn":
        raise click.BadParameter(
            "the sliders need a name or two shapes, such as 20,20.", param_hint="--prior"
        )

    from outof.cli.running import running
    from outof.data.write.replacing import replacing
    from outof.views.page.explorer import explorer
    from outof.wording import printable
    from outof.writing import check_destination

    with running():
        destination = check_destination(output)
        page = explorer(count, total, prior or "uniform", 0.5 if threshold is None else threshold)
        with replacing(destination) as sink:
            sink.write(page.encode())
        click.echo(printable(str(destination.absolute())))
