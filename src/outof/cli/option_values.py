"""Turning the text of an option into its value."""

import csv
import math

import click


def column_names(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    rows = csv.reader((" ".join(value.splitlines()) for value in values), skipinitialspace=True)
    return [name for row in rows for name in row if name.strip()]


def as_prior(context: click.Context, parameter: click.Parameter, value: str | None) -> object:
    if value is None or value.strip().isalpha():
        return value
    try:
        alpha, beta = map(float, value.strip("()[] ").split(","))
    except ValueError:
        raise click.BadParameter(
            f"{value!r} is neither a prior's name nor two shapes such as 20,20."
        ) from None
    return alpha, beta


def _share(text: str) -> float:
    return float(text[:-1] + "e-2" if text.endswith("%") else text)


def as_share(context: click.Context, parameter: click.Parameter, value: str | None) -> float | None:
    try:
        return None if value is None else _share(value)
    except ValueError:
        raise click.BadParameter(f"{value!r} is not a number. Give one such as 0.05, or 5%.") from None


def as_probability(context: click.Context, parameter: click.Parameter, value: str) -> float:
    try:
        return _share(value)
    except ValueError:
        usual = float(str(parameter.default))
        raise click.BadParameter(f"{value!r} is not a number. For {100 * usual:g}%, give {usual}.") from None


def as_threshold(context: click.Context, parameter: click.Parameter, value: str | None) -> float | None:
    try:
        if value is None or 0 <= _share(value) < math.inf:
            return None if value is None else _share(value)
    except ValueError:
        pass
    raise click.BadParameter(f"{value!r} is not a rate. Give a number such as 0.05, or 5%.")


def as_threshold_or_rest(context: click.Context, parameter: click.Parameter, value: str | None) -> object:
    if value is not None and value.strip().lower() == "rest":
        return "rest"
    try:
        return as_threshold(context, parameter, value)
    except click.BadParameter:
        raise click.BadParameter(f"{value!r} is not a rate. Give one such as 0.05 or 5%, or rest.") from None
