"""The `outof` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import pkgutil
from importlib import import_module

import click

from outof import analyses
from outof.cli.process import prepare_process

_OTHERS = ("compile", "demo", "explore", "plan", "posterior")


class _Commands(click.Group):
    """One for each folder of `analyses`, and the others. Only the one that is run is loaded."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(
            [*_OTHERS, *(each.name for each in pkgutil.iter_modules(analyses.__path__) if each.ispkg)]
        )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _OTHERS:
            command: click.Command = getattr(import_module(f"outof.cli.{cmd_name}"), cmd_name)
            return command
        from outof.cli.table_commands import table_command

        return table_command(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.list_commands(ctx):
            # Click looks here for the name that was meant.
            self.commands = {name: click.Command(name) for name in self.list_commands(ctx)}
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            _refuse_repeats(command, click.Context(command, ctx, name), rest)
        return name, command, rest


def _refuse_repeats(command: click.Command, context: click.Context, args: list[str]) -> None:
    """Click would keep the last value, and drop the others in silence."""
    _, _, given = command.make_parser(context).parse_args(list(args))
    for each in given:
        takes_one = isinstance(each, click.Option) and not each.multiple
        is_switch = isinstance(each, click.Option) and each.is_flag and not each.secondary_opts
        if takes_one and not is_switch and given.count(each) > 1:
            raise click.UsageError(f"{each.opts[-1]} is given more than once, but takes one value.", context)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="outof", message="outof %(version)s")
def commands() -> None:
    """Turn "k out of n" into a rate with honest uncertainty. To see it work, run: outof demo"""


def main() -> None:
    prepare_process()
    # On Windows, Click would expand patterns and variables in every argument, labels and queries included.
    commands(prog_name="outof", windows_expand_args=False)
