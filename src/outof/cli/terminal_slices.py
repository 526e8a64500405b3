"""A search for slices told as an answer: the overall figure, the findings, and the echoes under each."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
from rich.cells import cell_len

from outof.analyses.slices.options import Slicing
from outof.analyses.slices.table import OVERALL
from outof.cli.terminal_columns import Column, limit_cells, significance
from outof.cli.terminal_table import (
    bars_in_room,
    new_console,
    print_row,
    shown_label,
    table_width,
)
from outof.data.sizes import TOTAL
from outof.inference.slices.metrics import METRICS
from outof.views.formatting import Scale, chance, interval_title, scale_for
from outof.wording import counted, printable, quoted

Row: TypeAlias = Mapping[str, Any]

_MOST_FINDINGS, _MOST_ECHOES, _NEAREST, _MOST_CLASSES = 15, 2, 3, 20
_ROOMY_LABEL, _NARROWEST_LABEL, _NARROWEST_BAR = 30, 12, 10


def show_slices(result: pa.Table, slicing: Slicing, models: Sequence[str], event: str | None) -> None:
    console = new_console()
    is_overall = pc.equal(result["slice"], OVERALL)
    overall, searched = result.filter(is_overall).to_pylist(), result.filter(pc.invert(is_overall))
    searched = searched.filter(searched["q_value"].is_valid())
    flagged = searched.filter(searched["flag"].is_valid())
    findings = flagged.filter(flagged["explained_by"].is_null())
    leading = (findings[:_MOST_FINDINGS] if len(flagged) else searched[:_NEAREST]).to_pylist()
    lines = [line for row in leading + overall[:_MOST_CLASSES] for line in _with_echoes(row, flagged)]
    rows = [row for _, row in lines if row and 0 < row["count"] < row["total"]]
    scale = scale_for(TOTAL, [], [row["upper"] - row["lower"] for row in rows])

    title = METRICS[slicing.metric].title + ("" if event is None else f" for {quoted(event)}")
    if len(overall) > 1:
        console.print(f"The {title} of each of {len(overall):,} classes, against the others.")
    else:
        console.print(_overall(overall[0], title, models, scale, slicing.level))
    if len(searched):
        console.print(_verdict(len(searched), len(flagged), len(findings), slicing.fdr, models), style="bold")
    elif slicing.depth:
        console.print("There is no slice to test. Name features that divide the rows in --by.")
    if len(lines) == 1:
        return
    console.print()
    columns = _fitted(lines, scale, slicing, console.width)
    print_row(console, columns, [column.title for column in columns], "bold")
    for at, (label, row) in enumerate(lines):
        if row is None:
            console.print(label, style="dim")
        else:
            print_row(console, columns, [c.cells[at] for c in columns], "dim" if row["explained_by"] else "")
    console.print()
    if len(flagged) > len(findings):
        console.print("An echo is flagged only for the rows that it shares with a finding.", style="dim")
    more = len(findings) - _MOST_FINDINGS
    unshown = f"Not shown: {counted(more, 'weaker finding')}. " if more > 0 else ""
    console.print(f"{unshown}For all {len(result):,} rows, add -o slices.csv", style="dim")


def _overall(row: Row, title: str, models: Sequence[str], scale: Scale, level: float) -> str:
    if not row["total"]:
        return f"No row counts towards the {title}."
    limits = f"{interval_title(level)} {scale.show(row['lower'])} to {scale.show(row['upper'])}"
    if len(models) == 1:
        return f"Overall {title}: {scale.show(row['observed'])} ({limits})."
    ours, theirs = map(quoted, models)
    figures = f"Overall {title}: {scale.show(row['observed'])} for {ours} ({limits})"
    if row["p_better"] is None:
        return f"{figures}. No row counts for {theirs}."
    verdict = f"{ours} is {row['flag']}" if row["flag"] else "Neither is shown to be better"
    return (
        f"{figures}, {scale.show(row['versus'])} for {theirs}.\n{verdict}. Row by row, {ours} wins "
        f"{row['wins']:,.0f} and loses {row['losses']:,.0f}; its chance of being the better is "
        f"{chance(row['p_better'])}."
    )


def _verdict(searched: int, flagged: int, findings: int, fdr: float, models: Sequence[str]) -> str:
    claim = "really worse than the rest" if len(models) == 1 else "really different between the models"
    control = f"false discovery rate {100 * fdr:.12g}%"
    if not flagged:
        return f"None of {counted(searched, 'slice')} is shown to be {claim} ({control}). The nearest:"
    echoes = f" and {counted(flagged - findings, 'echo', 'echoes')}" if flagged > findings else ""
    verb = "is" if flagged == 1 else "are"
    return (
        f"{flagged:,} of {counted(searched, 'slice')} {verb} {claim} ({control}): "
        f"{counted(findings, 'finding')}{echoes}."
    )


def _with_echoes(row: Row, flagged: pa.Table) -> list[tuple[str, Row | None]]:
    """The label of a slice and of its first echoes, each with its row."""
    its_own = pc.equal(flagged["explained_by"], row["slice"])
    label = shown_label(printable(row["slice"]))
    if "class" in row:
        its_own = pc.and_(its_own, pc.equal(flagged["class"], row["class"]))
        label = f"{shown_label(printable(row['class']))}: {label}"
    echoes = flagged.filter(its_own)
    lines: list[tuple[str, Row | None]] = [(label, row)]
    lines += [(f"  echo: {shown_label(printable(e['slice']))}", e) for e in echoes[:_MOST_ECHOES].to_pylist()]
    if (more := len(echoes) - _MOST_ECHOES) > 0:
        lines.append((f"  and {counted(more, 'more echo', 'more echoes')}", None))
    return lines


def _fitted(
    lines: Sequence[tuple[str, Row | None]], scale: Scale, slicing: Slicing, width: int
) -> list[Column]:
    """The table's columns, less those for which there is no room."""
    names = next(row for _, row in lines if row)
    values: dict[str, list[Any]] = {name: [row and row[name] for _, row in lines] for name in names}

    def rates(name: str) -> list[str]:
        return list(map(scale.show, values[name]))

    def whole(name: str, sign: str = "") -> list[str]:
        return ["" if value is None else f"{round(value):{sign},}" for value in values[name]]

    is_paired = "versus" in names
    other = "versus" if is_paired else "rest"
    label = Column(
        "class: slice" if "class" in names else "slice", [text for text, _ in lines], is_label=True
    )
    columns = [
        label,
        Column("count", whole("count"), spare=2),
        Column("total", whole("total"), spare=1),
        Column(slicing.metric, rates("observed")),
        Column(interval_title(slicing.level), limit_cells(rates("lower"), rates("upper"), "both")),
        Column(other, rates(other)),
        Column("excess", whole("excess", "+"), spare=3),
        Column("q_value", list(map(significance, values["q_value"])), spare=4 if any(values["flag"]) else 1),
    ]
    if is_paired:
        columns.append(Column("flag", [flag or "" for flag in values["flag"]], is_label=True))
    longest, label.width = label.width, min(label.width, _ROOMY_LABEL)
    while table_width(columns) > width and (last := max(columns, key=lambda column: column.spare)).spare:
        columns.remove(last)
    label.width = min(longest, max(label.width + width - table_width(columns), _NARROWEST_LABEL))
    label.cells = [
        cell if cell_len(cell) <= label.width else cell.replace(" & ", "\n      & ") for cell in label.cells
    ]
    if any(values["upper"]):
        columns += bars_in_room(values | {"mean": values["observed"]}, scale, columns, width, _NARROWEST_BAR)
    return columns
