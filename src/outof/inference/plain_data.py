"""A fitted model as plain data, which JSON can hold, and back. Loading runs nothing that the data names."""

import inspect
from collections.abc import Callable, Mapping
from types import NoneType, UnionType
from typing import TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from outof.checks import Numbers
from outof.errors import InputError

Model = TypeVar("Model")
# Raised with any change to the meaning of a saved model's fields.
FORMAT = 1


def to_plain(model: object) -> dict[str, object]:
    """For a dataclass or named tuple of numbers, arrays, None and others of its like."""
    return {"kind": type(model).__name__, "format": FORMAT, **_fields(model)}


def _fields(model: object) -> dict[str, object]:
    return {name.lstrip("_"): _plain(getattr(model, name)) for name in get_type_hints(type(model))}


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value if value is None or isinstance(value, int | float) else _fields(value)


def from_plain(kind: type[Model], data: object, trial: Callable[[Model], Numbers]) -> Model:
    """`trial` puts the model to use, and gives finite numbers unless its parts do not fit together."""
    name = kind.__name__
    if not isinstance(data, Mapping) or data.get("kind") != name:
        raise InputError(
            f"This is not a saved {name}. Give the dict from to_dict; for JSON, call json.loads."
        )
    if data.get("format") != FORMAT:
        raise InputError(
            f"This {name} was saved in format {data.get('format')!r}, and this version reads {FORMAT}. "
            "Load it with the version that saved it, or learn it again."
        )
    try:
        model = _built(kind, data, "")
        with np.errstate(all="ignore"):
            if np.isfinite(trial(model)).all():
                return model
        reason = "it gives no answer"
    except (ArithmeticError, IndexError, ValueError) as error:
        reason = str(error).rstrip(".")
    raise InputError(f"The saved {name} is damaged: {reason}. Save it again, or learn it again.")


def _built(kind: type[Model], data: object, path: str) -> Model:
    fields = {}
    for name, hint in get_type_hints(kind).items():
        key = name.lstrip("_")
        if isinstance(data, Mapping) and key in data:
            fields[name] = _field(hint, data[key], path + key)
        # A field that is added later has a default, so that what was saved before it still loads.
        elif inspect.signature(kind).parameters[name].default is inspect.Parameter.empty:
            raise ValueError(f"{path}{key} is missing")
    return kind(**fields)


def _field(hint: type, value: object, path: str) -> object:
    choices = get_args(hint) if isinstance(hint, UnionType) or NoneType in get_args(hint) else (hint,)
    if value is None and NoneType in choices:
        return None
    own = get_origin(choices[0]) or choices[0]
    if own not in (np.ndarray, bool, int, float):
        return _built(own, value, f"{path}.")
    numbers = np.array(value)
    if numbers.dtype.kind not in "biuf" or not np.isfinite(numbers).all():
        raise ValueError(f"{path} holds something other than finite numbers")
    if bool(numbers.ndim) != (own is np.ndarray):
        raise ValueError(f"{path} has the wrong shape")
    if own is not np.ndarray:
        return own(numbers)
    # Some stores drop the point from a whole float.
    return numbers.astype(np.intp if "integer" in repr(choices[0]) else float)
