"""What tells a type checker that floats give a float, and arrays an array.

A distribution is generic in its `Value`: `Beta[float]` is one belief, and `Beta[FloatArray]` many. A bare
`Beta` may be either. The decorators here do nothing at run time, and spare each method its own overloads.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate, Never, ParamSpec, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import FloatArray, Floats, Side

if TYPE_CHECKING:
    # Type checkers know this module even where it is not installed.
    from typing_extensions import TypeVar

    Value = TypeVar("Value", bound=Floats, default=Floats, covariant=True)
else:
    from typing import TypeVar

    Value = TypeVar("Value", covariant=True)

Size: TypeAlias = int | tuple[int, ...] | None
# Quoted, so that `numpy.random` is imported only for a draw.
Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | np.random.BitGenerator | None"


One: TypeAlias = float | np.integer | np.floating

if TYPE_CHECKING:
    from outof.distributions.batch import Quantiles

    Own = ParamSpec("Own")

    class _AtPoints(Protocol[Own, Value]):
        @overload
        def __call__(self, at: One, /) -> Value: ...
        @overload
        def __call__(self, at: ArrayLike, /) -> FloatArray: ...
        @overload
        def __call__(self, *args: Own.args, **kwargs: Own.kwargs) -> Floats: ...

    class _Limits(Protocol[Value]):
        @overload
        def __call__(self, level: One = ..., *, side: Side = ...) -> tuple[Value, Value]: ...
        @overload
        def __call__(self, *, confidence: One) -> tuple[Value, Value]: ...
        @overload
        def __call__(self, level: ArrayLike, *, side: Side = ...) -> tuple[Floats, Floats]: ...

    class _Draws(Protocol[Value]):
        @overload
        def __call__(self, size: None = None, rng: Seed = ..., *, random_state: object = ...) -> Value: ...
        @overload
        def __call__(self, size: int, rng: Seed = ..., *, random_state: object = ...) -> FloatArray: ...
        @overload
        def __call__(self, size: Size, rng: Seed = ..., *, random_state: object = ...) -> Floats: ...

    class _PointwiseMethod(Protocol[Own]):
        @overload
        def __get__(self, instance: None, owner: type) -> Callable[..., Floats]: ...
        @overload
        def __get__(self, instance: Quantiles[Value], owner: type) -> _AtPoints[Own, Value]: ...

    class _LimitsMethod(Protocol):
        @overload
        def __get__(self, instance: None, owner: type) -> Callable[..., tuple[Floats, Floats]]: ...
        @overload
        def __get__(self, instance: Quantiles[Value], owner: type) -> _Limits[Value]: ...

    class _DrawsMethod(Protocol):
        def __get__(self, instance: Quantiles[Value], owner: type) -> _Draws[Value]: ...

    def pointwise(method: Callable[Concatenate[Never, Own], Floats]) -> _PointwiseMethod[Own]: ...
    def limiting(method: Callable[..., tuple[Floats, Floats]]) -> _LimitsMethod: ...
    def drawing(method: Callable[..., Floats]) -> _DrawsMethod: ...

else:
    pointwise = limiting = drawing = lambda method: method
