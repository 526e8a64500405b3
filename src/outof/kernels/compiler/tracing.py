"""Stand-ins for numbers and workspaces that write LLVM vector instructions as a sweep runs on them."""

from collections.abc import Mapping, Sequence
from types import NotImplementedType

import numpy as np
from llvmlite import ir
from numpy.lib.mixins import NDArrayOperatorsMixin

from outof.kernels.compiler.lanes import WIDTH

DOUBLE, WHOLE = ir.DoubleType(), ir.IntType(64)
DOUBLES, BITS = ir.VectorType(DOUBLE, WIDTH), ir.VectorType(WHOLE, WIDTH)

_ON_DOUBLES = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negative": "fneg"}
_ON_BITS = {
    "add": "add",
    "subtract": "sub",
    "left_shift": "shl",
    "right_shift": "lshr",
    "bitwise_and": "and_",
    "bitwise_or": "or_",
    "bitwise_xor": "xor",
    "invert": "not_",
}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "==", "greater_equal": ">=", "greater": ">"}
_INTRINSICS = {"sqrt": "sqrt", "absolute": "fabs", "floor": "floor"}


class Traced(NDArrayOperatorsMixin):
    """A vector of doubles, of their bits or of truth values. NumPy's operators and a few functions apply."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value

    def __bool__(self) -> bool:
        raise TypeError("A sweep cannot branch on its lanes; use `where`.")

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: "Traced | float", out: object = None
    ) -> "Traced":
        """`out` is ignored, so that `x += y` makes a new value, as it does for a number."""
        name, builder = ufunc.__name__, self.builder
        values = [_vector(item, self.value.type) for item in inputs]
        if name in _INTRINSICS:
            return self._call(_INTRINSICS[name], values)
        if name in _COMPARISONS:
            compare = builder.fcmp_ordered if self.value.type == DOUBLES else builder.icmp_unsigned
            return Traced(builder, compare(_COMPARISONS[name], *values))
        operations = _ON_DOUBLES if self.value.type == DOUBLES else _ON_BITS
        return Traced(builder, getattr(builder, operations[name])(*values))

    def __array_function__(
        self, function: object, _: object, inputs: "Sequence[Traced | float]", options: object
    ) -> "Traced | NotImplementedType":
        if function is not np.where:
            return NotImplemented
        return Traced(self.builder, self.builder.select(*(_vector(item, DOUBLES) for item in inputs)))

    def view(self, kind: type) -> "Traced":
        return Traced(self.builder, self.builder.bitcast(self.value, BITS if kind is np.uint64 else DOUBLES))

    def product_error(self, other: "Traced | float") -> "Traced":
        return self._call("fma", [_vector(item, DOUBLES) for item in (self, other, -(self * other))])

    def bits_below(self, limit: ir.Value) -> ir.Value:
        """The truth values before lane `limit`, as the bits of a whole number."""
        builder = self.builder
        used = builder.icmp_signed("<", ir.Constant(BITS, list(range(WIDTH))), repeated(builder, limit).value)
        mask = builder.bitcast(builder.and_(self.value, used), ir.IntType(WIDTH))
        return builder.zext(mask, WHOLE)

    def _call(self, name: str, values: list[ir.Value]) -> "Traced":
        module, name = self.builder.module, f"llvm.{name}.v{WIDTH}f64"
        signature = ir.FunctionType(DOUBLES, [DOUBLES] * len(values))
        function = module.globals.get(name) or ir.Function(module, signature, name)
        return Traced(self.builder, self.builder.call(function, values))


def _vector(item: Traced | float, kind: ir.Type) -> ir.Value:
    """The LLVM value of a stand-in, or of a plain number as a constant of the given kind."""
    if isinstance(item, Traced):
        return item.value
    return ir.Constant(kind, [float(item) if kind == DOUBLES else int(item)] * WIDTH)


def repeated(builder: ir.IRBuilder, number: ir.Value) -> Traced:
    """One LLVM number in every lane."""
    blank = ir.Constant(ir.VectorType(number.type, WIDTH), None)
    first = builder.insert_element(blank, number, WHOLE(0))
    return Traced(builder, builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), WIDTH)(None)))


class TracedWork:
    """A workspace at one vector of lanes: reading a row loads it, and setting a row stores it.

    `start` points to the workspace's first double. With `lane` None it is a record of settings, whose
    numbers are the same in every lane.
    """

    _builder: ir.IRBuilder
    _fields: Mapping[str, tuple[np.dtype[np.void], int]]

    def __init__(
        self, builder: ir.IRBuilder, start: ir.Value, layout: np.dtype[np.void], lane: ir.Value | None
    ) -> None:
        vars(self).update(_builder=builder, _start=start, _fields=layout.fields, _lane=lane)

    def __getattr__(self, name: str) -> "Traced | TracedWork | _Numbers":
        builder, kind = self._builder, self._fields[name][0]
        if kind.names:
            return TracedWork(builder, self._place(name), kind, None if name == "settings" else self._lane)
        if self._lane is not None:
            return Traced(builder, builder.load(self._lanes(name), align=8))
        return _Numbers(builder, self._place(name)) if kind.shape else _Numbers(builder, self._place(name))[0]

    def __setattr__(self, name: str, value: Traced | float) -> None:
        self._builder.store(_vector(value, DOUBLES), self._lanes(name), align=8)

    def _place(self, name: str) -> ir.Value:
        return self._builder.gep(self._start, [WHOLE(self._fields[name][1] // 8)])

    def _lanes(self, name: str) -> ir.Value:
        kind = DOUBLES if self._fields[name][0].base.kind == "f" else BITS
        return self._builder.bitcast(self._builder.gep(self._place(name), [self._lane]), kind.as_pointer())


class _Numbers:
    """An array among the settings."""

    def __init__(self, builder: ir.IRBuilder, start: ir.Value) -> None:
        self.builder, self.start = builder, start

    def __getitem__(self, position: int) -> Traced:
        return repeated(self.builder, self.builder.load(self.builder.gep(self.start, [WHOLE(position)])))
