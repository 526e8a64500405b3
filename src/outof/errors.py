"""The refusal of bad input."""


class InputError(ValueError):
    """The input cannot be used. The message says where, why and what to do."""
