"""Optional libraries, loaded on use."""

from importlib import import_module
from typing import Any

from outof.errors import InputError


class MissingExtraError(InputError, ImportError):
    """The commands report it as they do any refusal, and a program can catch it as a failed import."""


def require(module: str, extra: str, purpose: str) -> Any:
    """The module, or an error that gives the command to install it. `purpose` is a sentence's subject."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs the {extra} extra, and {error.name or module} is not installed. "
            f'In the folder that outof was installed from, run: pip install ".[{extra}]"'
        ) from None
