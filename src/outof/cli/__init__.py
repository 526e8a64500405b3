"""The `outof` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import pkgutil
from importlib import import_module

import click

from outof.cli.process import prepare_process

# A file named rates_command.py holds the command `rates`.
_COMMANDS = [
    getattr(import_module(f"{__name__}.{module.name}"), module.name.removesuffix("_command"))
    for module in pkgutil.iter_modules(__path__)
    if module.name.endswith("_command")
]


@click.group(commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="outof", message="outof %(version)s")
def commands() -> None:
    """Turn "k out of n" into a rate with honest uncertainty. To see it work, run: outof demo"""


def main() -> None:
    prepare_process()
    commands(prog_name="outof")
