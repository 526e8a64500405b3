"""A comparison drawn for a person: a table of the arms, then the answer in words."""

from collections.abc import Iterator
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from outof.analyses.compare.columns import BETTER, CONTROL, UNDECIDED, WORSE, reading_order
from outof.analyses.rates.estimates import Estimating
from outof.cli.terminal_columns import Column, Values, amounts, chances, limit_cells, widths
from outof.cli.terminal_table import (
    MOST_ROWS,
    fit,
    label_columns,
    more_rows,
    new_console,
    no_room_for,
    print_table,
    print_unit,
)
from outof.data.aggregate.aggregates import number_groups
from outof.data.frames import take
from outof.data.sizes import TOTAL
from outof.views.formatting import Scale, interval_title, scale_for
from outof.wording import counted, listed


def show_comparison(result: pa.Table, estimating: Estimating, better: str, *, unit: str | None) -> None:
    console, frame = new_console(), nw.from_native(result)
    keys = result.column_names[: result.column_names.index("count")]
    verdicts = result["verdict"].to_numpy()
    decided = (verdicts == BETTER) | (verdicts == WORSE)
    order = reading_order(number_groups(frame, keys[:-1]), decided, verdicts == CONTROL, MOST_ROWS)
    shown = take(frame, order[:MOST_ROWS]).to_native()
    labels, values = label_columns(shown, keys), shown.drop_columns(keys).to_pydict()
    means = [mean for mean in values["mean"] if mean is not None]
    scale = scale_for(estimating.size, means, widths(values))
    numbers = _number_columns(values, estimating, scale)
    left_out = fit(labels, numbers, console.width, has_keys=True)
    hidden = len(result) - len(shown)

    print_table(console, labels + numbers, more_rows(hidden), len(shown))
    console.print()
    if len(keys) == 1 and not hidden:
        console.print(*_answers(label_columns(shown, keys)[0].cells, values), sep="\n", style="bold")
    else:
        console.print(_tally(verdicts), style="bold")
    console.print(_meaning(verdicts, estimating.level, better), style="dim")
    print_unit(console, scale, unit)
    lacking = f"{no_room_for(left_out)} " if left_out else ""
    console.print(f"{lacking}For the whole table, add -o comparison.csv", style="dim")


def _lifts(values: Values) -> list[list[str]]:
    """The lifts and their limits, with signs."""
    scale = scale_for(TOTAL, [], widths(values, "lift_"))
    return [
        ["" if lift is None else f"{lift:+,.{scale.decimals}%}" for lift in values[name]]
        for name in ("lift", "lift_lower", "lift_upper")
    ]


def _number_columns(values: Values, estimating: Estimating, scale: Scale) -> list[Column]:
    size, title = estimating.size.name, interval_title(estimating.level)
    rates = {name: list(map(scale.show, values[name])) for name in ("observed", "lower", "upper")}
    lift, *limits = _lifts(values)
    columns = [
        Column("count", amounts(values["count"]), spare=3),
        Column(size, amounts(values[size]), spare=2),
    ]
    if any(values["missing"]):
        columns.append(Column("missing", amounts(values["missing"]), spare=4))
    columns += [
        Column("rate", rates["observed"]),
        Column(title, limit_cells(rates["lower"], rates["upper"], "both"), spare=8),
        Column("lift", lift),
        Column("lift range", limit_cells(limits[0], limits[1], "both"), spare=1),
        Column("p_better", chances(values["p_better"]), spare=5),
        Column("p_best", chances(values["p_best"]), spare=6),
        Column("loss", list(map(scale.show, values["expected_loss"])), spare=7),
        Column(
            "verdict", [verdict.removesuffix(" than control") for verdict in values["verdict"]], is_label=True
        ),
    ]
    return [column for column in columns if any(column.cells)]


def _answers(arms: list[str], values: Values) -> Iterator[str]:
    """The verdicts of a single experiment, whose control comes first."""
    verdicts, lifts = values["verdict"], _lifts(values)[0]
    for arm, verdict, lift in zip(arms, verdicts, lifts, strict=True):
        if verdict in (BETTER, WORSE):
            size = f", with a lift of about {lift}" if lift else ""
            yield f"{arm} is {'better' if verdict == BETTER else 'worse'} than {arms[0]}{size}."
    if UNDECIDED not in verdicts and BETTER not in verdicts and WORSE not in verdicts:
        yield "There is nothing to compare yet."
    elif undecided := [arm for arm, verdict in zip(arms, verdicts, strict=True) if verdict == UNDECIDED]:
        yield f"No verdict yet on {listed(undecided, len(undecided), most=4)} against {arms[0]}."


def _tally(verdicts: Any) -> str:
    better, worse, undecided = (int(np.sum(verdicts == verdict)) for verdict in (BETTER, WORSE, UNDECIDED))
    return (
        f"{counted(better + worse + undecided, 'comparison')} with a control: {better:,} better, "
        f"{worse:,} worse, {undecided:,} undecided."
    )


def _meaning(verdicts: Any, level: float, better: str) -> str:
    caution = " Undecided does not mean equal." if UNDECIDED in verdicts else ""
    return (
        f"{better.capitalize()} is better. However often you look, the risk of any false verdict is at most "
        f"{100 * (1 - level):.6g}%. Ranges ({100 * level:.12g}%) and chances hold for one look only.{caution}"
    )
