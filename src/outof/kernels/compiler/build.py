"""Compiles a kernel to an object file that needs neither Numba nor Python.

Numba compiles the routines, in which each loop over lanes is only a call. It optimises a callee again within
every caller, so those loops, which are most of the code, are written afterwards (see `loops`) and go through
LLVM once.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import partial

import numba
import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

from outof.kernels.compiler import lanes
from outof.kernels.compiler.loading import ENTRY, target_machine
from outof.kernels.compiler.loops import MOVES, write_sweep
from outof.kernels.compiler.tracing import DOUBLE, WHOLE

# Routines allocate nothing, so they need no reference counting, and Python never calls them directly.
# Fast math stays off: it would undo the exact sums, and the agreement with the uncompiled path.
OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False, "no_cpython_wrapper": True}

# What writes each loop that a routine calls, and the types of its arguments, by the name of its symbol.
_CALLED: dict[str, tuple[Callable[..., ir.Value], ir.FunctionType, Sequence[types.Type]]] = {}


def _teach(loop: Callable[..., object], parameters: list[inspect.Parameter]) -> None:
    """Have Numba call a function that is yet to be written wherever a routine calls this loop."""
    names: dict[tuple[types.Type, ...], str] = {}

    def result_type(*arguments: types.Type) -> types.Type:
        return types.int64

    def lower(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        values, kinds = [], []
        for parameter, kind, value in zip(parameters, signature.args, arguments, strict=True):
            if isinstance(kind, types.Array):
                row = context.make_array(kind)(context, builder, value)
                step = (
                    WHOLE(1)
                    if kind.is_contig
                    else builder.ashr(builder.extract_value(row.strides, 0), WHOLE(3))
                )
                values += [builder.bitcast(row.data, WHOLE.as_pointer()), step]
                kinds.append(types.Array(types.int64, 1, kind.layout))
            else:
                number = types.int64 if parameter.name == "n" else types.float64
                kinds.append(kind if isinstance(kind, types.Record) else number)
                values.append(context.cast(builder, value, kind, kinds[-1]))
        name = names.setdefault(tuple(kinds), f"outof_{loop.__name__}_{len(_CALLED)}")
        declared = ir.FunctionType(WHOLE, [value.type for value in values])
        _CALLED[name] = MOVES.get(loop) or partial(write_sweep, loop, kinds[0].dtype), declared, kinds
        # Numba links what it compiles, and wants an address for each name. Its own copy is never run.
        llvm.add_symbol(name, 1)
        return builder.call(cgutils.get_or_insert_function(builder.module, declared, name), values)

    result_type.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    extending.type_callable(loop)(lambda context: result_type)
    extending.lower_builtin(loop, types.VarArg(types.Any))(lower)


for _move in MOVES:
    _teach(_move, list(inspect.signature(_move).parameters.values()))


def _write_loop(module: ir.Module, name: str) -> None:
    write, declared, kinds = _CALLED[name]
    function = ir.Function(module, declared, name)
    function.attributes.add("noinline")
    builder, values = ir.IRBuilder(function.append_basic_block()), iter(function.args)
    arguments = [
        (next(values), next(values)) if isinstance(kind, types.Array) else next(values) for kind in kinds
    ]
    builder.ret(write(builder, *arguments))


def _write_entry(module: ir.Module, routine: str) -> None:
    """The function that Python calls. Numba's own wrapper would need Numba, to report exceptions.

    Numba's functions take places for the result and for an exception, and return 0 unless one was raised.
    """
    function = ir.Function(module, ir.FunctionType(WHOLE, [WHOLE] * 3), ENTRY)
    builder = ir.IRBuilder(function.append_basic_block())
    arguments = [builder.alloca(WHOLE), builder.alloca(WHOLE), *function.args]
    callee = ir.Function(module, ir.FunctionType(ir.IntType(32), [each.type for each in arguments]), routine)
    status = builder.call(callee, arguments)
    raised = builder.icmp_signed("!=", status, status.type(0))
    builder.ret(builder.select(raised, WHOLE(1), builder.load(arguments[0])))


def _reader(kind: types.Type) -> Callable[[int], object]:
    """For compiled code, a function from an address to the workspace or the list of matrices there."""
    matrix = types.float64[:, :]

    def read(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        if isinstance(kind, types.Record):
            return builder.inttoptr(arguments[0], context.get_value_type(kind))
        table, matrices = builder.inttoptr(arguments[0], WHOLE.as_pointer()), []
        for at in range(len(kind)):
            address, *sizes = (builder.load(builder.gep(table, [WHOLE(5 * at + i)])) for i in range(5))
            array = context.make_array(matrix)(context, builder)
            data = builder.inttoptr(address, DOUBLE.as_pointer())
            context.populate_array(
                array, data=data, shape=sizes[:2], strides=sizes[2:], itemsize=8, meminfo=None
            )
            matrices.append(array._getvalue())
        return context.make_tuple(builder, kind, matrices)

    return extending.intrinsic(lambda typing, address: (kind(types.int64), read))


def _compile_routines(
    function: Callable[..., int], layout: np.dtype[np.void], matrices: int
) -> tuple[str, str]:
    """LLVM's text for a routine and those it calls, and the name of the outermost."""
    while lanes.SWEEPS:
        work, *numbers = inspect.signature(sweep := lanes.SWEEPS.pop()).parameters.values()
        _teach(sweep, [work, work.replace(name="n"), *numbers])
    while lanes.ROUTINES:
        extending.register_jitable(**OPTIONS)(lanes.ROUTINES.pop())
    work_at = _reader(numba.from_dtype(layout))
    matrices_at = _reader(types.UniTuple(types.float64[:, :], matrices))

    def on_rows(work: int, n: int, table: int) -> int:
        return function(work_at(work), n)

    def on_matrices(work: int, n: int, table: int) -> int:
        return function(work_at(work), n, matrices_at(table))

    compiled = numba.cfunc("int64(int64, int64, int64)", error_model="numpy", _nrt=False)(
        on_matrices if matrices else on_rows
    )
    return compiled.inspect_llvm(), compiled.native_name.removeprefix("cfunc.")


def build(function: Callable[..., int], layout: np.dtype[np.void], matrices: int, processor: str) -> bytes:
    """An object file for `loading`, of a routine that takes a workspace, a number and so many matrices."""
    routines, outermost = _compile_routines(function, layout, matrices)
    context, machine, ours = llvm.create_context(), target_machine(processor), ir.Module()
    module = llvm.parse_assembly(routines, context)
    ours.triple, ours.data_layout = module.triple, module.data_layout
    _write_entry(ours, outermost)
    for symbol in module.functions:
        if symbol.name in _CALLED:
            _write_loop(ours, symbol.name)
    # Otherwise LLVM makes a loop that stores zeros into a call of the C library's `memset`.
    module.link_in(llvm.parse_assembly(str(ours).replace(" noinline", ' noinline "no-builtins"'), context))
    # Whatever the entry does not reach can then be dropped.
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != ENTRY:
            symbol.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    code: bytes = machine.emit_object(module)
    return code
