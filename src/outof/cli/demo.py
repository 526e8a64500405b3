"""`outof demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from outof.analyses.rates.options import RatesOptions
from outof.cli.declared import declared
from outof.cli.table_commands import FileOptions

if TYPE_CHECKING:
    import pyarrow as pa

_HOSPITALS = 500
# Invented figures: each surgery's typical death rate, and its typical number of cases in a hospital.
_SURGERIES = {
    "appendix": (0.003, 250),
    "bowel": (0.05, 90),
    "bypass": (0.025, 150),
    "hip": (0.01, 300),
    "pancreas": (0.07, 30),
    "valve": (0.04, 60),
}
# So many pairs of hospital and surgery truly have this many times the usual rate.
_PLANTED, _EXCESS = 12, 5
_REPORT = "outof-demo.html"
_OWN_FILE = (
    "outof rates FILE.csv --by hospital --count deaths --total cases "
    "--prior learn --within surgery --threshold rest"
)


@click.command(short_help="Run rates on a built-in, synthetic table.")
@declared(RatesOptions, "level", "prior", "method", "side")
@declared(FileOptions, "output")
def demo(output: str | None, **belief: Any) -> None:
    """Run `outof rates` on a built-in, synthetic table of deaths by hospital and surgery.

    It learns the prior, unless given one or another --method. Without -o it also writes a report,
    outof-demo.html, in the current folder.
    """
    import outof
    from outof.analyses.summaries import summary_of
    from outof.cli.output import check_output, is_report, send
    from outof.cli.running import running
    from outof.kernels.compiler.jobs import without_compiling
    from outof.views.terminal import show

    with running() as status:
        check_output(output)
        table = _synthetic_deaths()
        if belief["prior"] is None and belief["method"] == "equal-tailed":
            belief["prior"] = "learn"
        status.say(
            f"Synthetic data: made-up deaths for {len(table):,} pairs of hospital and surgery.\n"
            f"{_PLANTED} of them truly have {_EXCESS} times the usual rate.\n"
        )
        columns: dict[str, Any] = {"by": "hospital", "within": "surgery", "count": "deaths", "total": "cases"}
        status.hold_notes()
        with without_compiling():
            result = outof.rates(table, threshold="rest", **columns, **belief)
        if output is None:
            # Also down a pipe, where 3,000 lines of CSV would bury the explanation.
            status.close()
            show(summary_of(result))
        elif not is_report(output):
            send(result, output, status)
        status.close()
        status.release_notes()
        status.say(
            "\nThe fewer the cases, the more an estimated rate leans on the other hospitals.\n"
            f"To do the same on your own file:\n  {_OWN_FILE}"
        )
        if output is not None and not is_report(output):
            return
        path = output or _REPORT
        try:
            with without_compiling():
                outof.write(result, path, options={"file": "synthetic data"})
        except outof.InputError as error:
            # The demo has done its job without a report that nobody asked for.
            if output:
                raise
            status.say(f"\nNo report with pictures was written. {error}")
        else:
            status.say(
                f"\nA report with pictures, to open in a browser:\n  {Path(path).expanduser().absolute()}"
            )


def _synthetic_deaths() -> "pa.Table":
    import numpy as np
    import pyarrow as pa

    rng = np.random.default_rng(2)
    typical_rate, typical_cases = np.array(list(_SURGERIES.values())).T
    size = rng.lognormal(0, 0.5, (_HOSPITALS, 1))
    cases = 1 + rng.poisson(size * typical_cases)
    rate = typical_rate * rng.lognormal(0, 0.1, cases.shape)
    rate.flat[rng.choice(rate.size, _PLANTED, replace=False)] *= _EXCESS
    deaths = rng.binomial(cases, rate)
    return pa.table(
        {
            "hospital": [f"Synthetic {at + 1:03}" for at in range(_HOSPITALS) for _ in _SURGERIES],
            "surgery": list(_SURGERIES) * _HOSPITALS,
            "deaths": deaths.ravel(),
            "cases": cases.ravel(),
        }
    )
