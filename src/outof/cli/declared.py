"""Click's options, made from the library's declarations, and their help in sections."""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from typing import Any, TypeVar

import click

from outof import parsing
from outof.options import Option, Options, declarations

Command = TypeVar("Command", bound=Callable[..., object])


def parsed_by(parse: Callable[..., object]) -> Callable[[click.Context, click.Parameter, object], object]:
    """A callback that turns an option's text, if it was given, into its value."""

    def callback(context: click.Context, parameter: click.Parameter, value: object) -> object:
        try:
            return None if value is None or value == () else parse(value)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _fixed_prior(text: str) -> str | tuple[float, float]:
    if text.strip().lower() == "learn":
        raise ValueError(
            "a prior is learned from many groups. Use outof rates, or give a name or two shapes."
        )
    return parsing.prior(text)


# For the commands that have no groups to learn from.
fixed_prior = click.option(
    "--prior",
    metavar="PRIOR",
    callback=parsed_by(_fixed_prior),
    help="uniform, jeffreys, haldane, or two shapes such as 20,20.  [default: uniform]",
)


class DeclaredOption(click.Option):
    def __init__(self, names: Sequence[str], *, section: str, **settings: Any) -> None:
        super().__init__(names, **settings)
        self.section = section


def declared(group: type[Options], *names: str) -> Callable[[Command], Command]:
    """Gives a command these options of a group, or else all of them."""
    every = declarations(group)

    def decorate(command: Command) -> Command:
        for name in reversed(names or every):
            flag, settings = _settings(name, every[name], every)
            command = click.option(*flag, cls=DeclaredOption, section=every[name].section, **settings)(
                command
            )
        return command

    return decorate


def _settings(name: str, option: Option, known: Collection[str]) -> tuple[list[str], dict[str, Any]]:
    flag, default = "--" + name.replace("_", "-"), option.default
    settings: dict[str, Any] = {"help": _in_command_spelling(option.help, known)}
    if isinstance(default, bool) or option.has_three_states:
        return [f"{flag}/--no-{flag[2:]}" if default is not False else flag], settings | {
            "is_flag": True,
            "default": default,
        }
    settings |= {
        "required": option.required,
        "multiple": option.repeatable,
        "metavar": option.metavar or "NUMBER",
    }
    if default is not None:
        settings |= {"default": str(default) if option.parse else default, "show_default": True}
    if option.choices:
        settings |= {"type": click.Choice(option.choices, case_sensitive=False), "metavar": None}
    if option.parse:
        settings["callback"] = parsed_by(option.parse)
    return ["-o", flag] if name == "output" else [flag], settings


def _in_command_spelling(help: str, known: Collection[str]) -> str:
    def spelled(found: re.Match[str]) -> str:
        word = found[1]
        return "--" + word.replace("_", "-") if word in known else word.strip('"()').replace(", ", ",")

    return re.sub("`([^`]+)`", spelled, help)


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options: Sequence[DeclaredOption] = [each for each in self.params if isinstance(each, DeclaredOption)]
        for section, some in groupby(options, lambda each: each.section):
            with formatter.section(section):
                formatter.write_dl(
                    [record for each in some if (record := each.get_help_record(ctx))], col_max=24
                )
