"""The refusal of bad input."""

from collections.abc import Sequence


class InputError(ValueError):
    """The input cannot be used. The message says where, why and what to do."""


def as_choice(name: str, value: object, choices: Sequence[str]) -> None:
    """Refuse a value that is not among the choices."""
    if not (isinstance(value, str) and value in choices):
        listed = ", ".join(f'"{choice}"' for choice in choices)
        raise InputError(f"{name} is {value!r}. Give one of {listed}.")
