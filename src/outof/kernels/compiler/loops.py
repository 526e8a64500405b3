"""Writes LLVM's instructions for the loops that routines call: the sweeps, and the four that move lanes.

Each is handed a builder and its arguments. A row comes as a pointer and a step, and its elements are moved as
bits.
"""

import inspect
from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from outof.kernels.compiler import lanes
from outof.kernels.compiler.lanes import WIDTH
from outof.kernels.compiler.tracing import BITS, DOUBLE, DOUBLES, WHOLE, Traced, TracedWork, repeated

RowAt = tuple[ir.Value, ir.Value]


def _place(builder: ir.IRBuilder, row: RowAt, position: ir.Value) -> ir.Value:
    return builder.gep(row[0], [builder.mul(row[1], position)])


def _add_to(builder: ir.IRBuilder, total: ir.Value, more: ir.Value) -> None:
    builder.store(builder.add(builder.load(total), more), total)


def write_sweep(
    sweep: Callable[..., object],
    layout: np.dtype[np.void],
    builder: ir.IRBuilder,
    start: ir.Value,
    n: ir.Value,
    *numbers: ir.Value,
) -> ir.Value:
    start, vectors = (
        builder.bitcast(start, DOUBLE.as_pointer()),
        [repeated(builder, each) for each in numbers],
    )
    total = cgutils.alloca_once_value(builder, WHOLE(0))
    with cgutils.for_range_slice(builder, WHOLE(0), n, WHOLE(WIDTH)) as (lane, _):
        flags = inspect.unwrap(sweep)(TracedWork(builder, start, layout, lane), *vectors)
        if flags is not None:
            _add_to(builder, total, builder.ctpop(flags.bits_below(builder.sub(n, lane))))
    return builder.load(total)


def _select(builder: ir.IRBuilder, row: RowAt, wanted: ir.Value, n: ir.Value, found: RowAt) -> ir.Value:
    """A vector at a time and without a branch: a table lists the lanes for each pattern of matches."""
    listed = ir.VectorType(ir.IntType(8), WIDTH)
    orders = [sorted(range(WIDTH), key=lambda lane: ~pattern >> lane & 1) for pattern in range(2**WIDTH)]
    table = ir.ArrayType(listed, len(orders))([listed(order) for order in orders])
    table = cgutils.global_constant(builder, builder.module.get_unique_name("orders"), table)
    total = cgutils.alloca_once_value(builder, WHOLE(0))
    with cgutils.for_range_slice(builder, WHOLE(0), n, WHOLE(WIDTH)) as (lane, _):
        values = builder.load(builder.bitcast(builder.gep(row[0], [lane]), DOUBLES.as_pointer()), align=8)
        matches = Traced(builder, builder.fcmp_ordered("==", values, repeated(builder, wanted).value))
        pattern = matches.bits_below(builder.sub(n, lane))
        order = builder.zext(builder.load(builder.gep(table, [WHOLE(0), pattern])), BITS)
        target = builder.bitcast(builder.gep(found[0], [builder.load(total)]), BITS.as_pointer())
        builder.store(builder.add(order, repeated(builder, lane).value), target, align=8)
        _add_to(builder, total, builder.ctpop(pattern))
    return builder.load(total)


def _move(
    builder: ir.IRBuilder,
    source: RowAt,
    target: RowAt,
    n: ir.Value,
    taken: RowAt | None = None,
    put: RowAt | None = None,
) -> ir.Value:
    with cgutils.for_range(builder, n) as loop:
        at, to = (
            builder.load(_place(builder, row, loop.index)) if row else loop.index for row in (taken, put)
        )
        builder.store(builder.load(_place(builder, source, at)), _place(builder, target, to))
    return n


MOVES: dict[Callable[..., object], Callable[..., ir.Value]] = {
    lanes.select: _select,
    lanes.copy: _move,
    lanes.gather: lambda builder, source, positions, target, n: _move(builder, source, target, n, positions),
    lanes.scatter: lambda builder, source, positions, target, n: _move(
        builder, source, target, n, put=positions
    ),
}
