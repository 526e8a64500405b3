"""The calls of a frozen SciPy distribution, for every distribution here: translated, or else explained."""

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from outof.checks import as_floats, as_shape, require
from outof.errors import InputError

Arguments: TypeAlias = dict[str, object]

# For each method, SciPy's names for the arguments, with their positions.
_POSITIONS = {
    **{name: {"x": 0} for name in ("pdf", "logpdf")},
    **{name: {"k": 0, "x": 0} for name in ("pmf", "logpmf", "cdf", "logcdf", "sf", "logsf")},
    **{name: {"q": 0} for name in ("ppf", "isf")},
    "interval": {"confidence": 0},
    "rvs": {"random_state": 1},
    "expect": {"func": 0, "lb": 1, "ub": 2},
}
_ATTRIBUTES = {
    *_POSITIONS,
    *("entropy", "mean", "median", "moment", "stats", "std", "support", "var", "skewness", "kurtosis"),
    *("args", "dist", "kwds"),
}
_INSTEAD = {
    "a": "For the shapes write alpha and beta. For SciPy's a and b, the ends of the range, write support().",
    "random_state": "It keeps no state. Pass a seed or a Generator, as in rvs(rng=0).",
}
_INSTEAD["b"] = _INSTEAD["a"]
_MASSES = {"pdf": "pmf", "logpdf": "logpmf", "pmf": "pdf", "logpmf": "logpdf"}
_STRETCHED = "For SciPy's loc and scale, write RangedBeta(a, b, loc, loc + scale)."


class CallError(InputError, TypeError):
    """Arguments that do not fit. Python raises a `TypeError` for those, and a program may expect one."""


def _renamed(named: Arguments, **own: str) -> Arguments:
    for theirs in own.keys() & named.keys():
        if own[theirs] in named:
            raise CallError(f"{theirs} and {own[theirs]} are two names for one argument. Give one of them.")
    return {own.get(name, name): value for name, value in named.items()}


def _unmoved(named: Arguments, advice: str = "Add loc to the results instead.", **usual: int) -> Arguments:
    """Without the arguments that move or stretch a distribution, which must leave it as it is."""
    for name, value in ({"loc": 0} | usual).items():
        if np.any(as_floats(name, named.get(name, value)) != value):
            raise CallError(f"This distribution takes no {name} but {value}. {advice}")
    return {name: value for name, value in named.items() if name != "loc" and name not in usual}


def _ranged_beta(named: Arguments) -> Arguments:
    if named.keys() & {"lower", "upper"}:
        return _renamed(named, a="alpha", b="beta")
    lower, width = as_floats("loc", named.pop("loc", 0)), as_shape("scale", named.pop("scale", 1))
    return _renamed(named, a="alpha", b="beta") | {"lower": lower, "upper": lower + width}


def _gamma(named: Arguments) -> Arguments:
    if "scale" in named:
        named["scale"] = 1 / as_shape("scale", named["scale"])
    return _renamed(_unmoved(named), a="alpha", scale="beta")


def _negative_binomial(named: Arguments) -> Arguments:
    if {"n", "p"} <= named.keys() and "exposure" not in named:
        p = as_floats("p", named["p"])
        require((p > 0) & (p <= 1), "p is {value}. It must be above 0, and at most 1.", value=p)
        named["exposure"] = 1 - p
    return _renamed(_unmoved(named), n="alpha", p="beta")


_CONSTRUCTORS: dict[str, Callable[[Arguments], Arguments]] = {
    "Beta": lambda named: _renamed(_unmoved(named, _STRETCHED, scale=1), a="alpha", b="beta"),
    "RangedBeta": _ranged_beta,
    "Gamma": _gamma,
    "BetaBinomial": lambda named: _renamed(_unmoved(named), n="total", a="alpha", b="beta"),
    "GammaPoisson": _negative_binomial,
    "Dirichlet": dict,
    "DirichletMultinomial": lambda named: _renamed(named, n="total"),
}
_HINTS = {
    "Beta": _STRETCHED,
    "Gamma": "Its beta is a rate: for SciPy's gamma(a), write Gamma(a, scale=1).",
    "GammaPoisson": "For SciPy's nbinom(n, p), write GammaPoisson(n=n, p=p).",
    "DirichletMultinomial": "The total comes first.",
    "Beta.fit": "It always fits the range from 0 to 1, as floc=0 and fscale=1 do, and gives a Beta.",
}


def _for_method(name: str, own: tuple[str, ...], named: Arguments) -> Arguments:
    if isinstance(state := named.get("random_state"), np.random.RandomState):
        # Before 2.2, NumPy makes no Generator of one. Drawing a seed moves it on, as scikit-learn expects.
        named["random_state"] = state.randint(2**32, size=4, dtype=np.uint64)
    return _renamed(
        named, **{theirs: own[at] for theirs, at in _POSITIONS[name].items() if theirs != own[at]}
    )


def _accepting(method: FunctionType, translate: Callable[[Arguments], Arguments]) -> Callable[..., object]:
    """A call in our own spelling goes straight through, and only one that does not fit is looked at."""

    @functools.wraps(method)
    def call(*values: object, **named: object) -> object:
        try:
            return method(*values, **named)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
        named, signature = translate(named), inspect.signature(method)
        try:
            signature.bind(*values, **named)
        except TypeError as error:
            raise _unfit(method, signature, error) from None
        return method(*values, **named)

    return call


def _unfit(method: FunctionType, signature: inspect.Signature, error: TypeError) -> CallError:
    title = method.__qualname__.removesuffix(".__init__")
    own = [each.replace(annotation=each.empty) for each in list(signature.parameters.values())[1:]]
    usage = f"{title.rpartition('.')[2]}{inspect.Signature(own)}"
    return CallError(f"The call does not fit: {error}. Write {usage}. {_HINTS.get(title, '')}".strip())


class SciPyCalls:
    """The base of every distribution, whose methods it makes take SciPy's spellings too."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, member in list(vars(cls).items()):
            method = member.__func__ if isinstance(member, classmethod) else member
            # A dataclass with slots is made twice, the second time from methods that are wrapped already.
            if not isinstance(method, FunctionType) or hasattr(method, "__wrapped__"):
                continue
            own = method.__code__.co_varnames[1 : method.__code__.co_argcount]
            if name == "__init__" and cls.__name__ in _CONSTRUCTORS and cls.__module__.startswith("outof."):
                setattr(cls, name, _accepting(method, _CONSTRUCTORS[cls.__name__]))
            elif name == "fit" and member is not method:
                setattr(cls, name, classmethod(_accepting(method, dict)))
            elif not _POSITIONS.get(name, {}).keys() <= set(own):
                setattr(cls, name, _accepting(method, functools.partial(_for_method, name, own)))

    # Hidden from type checkers, which would otherwise let any misspelt name pass.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            kind, advice = type(self), _INSTEAD.get(name, "")
            if hasattr(kind, name):  # A property has failed, and its own error is the one to see.
                return object.__getattribute__(self, name)
            if hasattr(kind, _MASSES.get(name, name)):
                advice = f"Write {_MASSES[name]}."
            elif name in _ATTRIBUTES and hasattr(kind, "to_scipy"):
                advice = f"For what SciPy has, write to_scipy().{name}."
            elif name in _ATTRIBUTES:
                has = ", ".join(sorted(each for each in _ATTRIBUTES if hasattr(kind, each)))
                advice = f"Of SciPy's methods it has {has}. The rest can be estimated from the draws of rvs."
            message = f"{kind.__name__!r} object has no attribute {name!r}. {advice}".removesuffix(". ")
            raise AttributeError(message, name=name, obj=self)
