"""Each table function's signature, docstring and command are held to the declaration of its options."""

import inspect
import pkgutil
import subprocess
import sys
from importlib import import_module
from typing import get_args

import click
import pytest
from click.testing import CliRunner

import outof
from outof import analyses
from outof.cli import commands
from outof.inference.rates.intervals import METHODS
from outof.inference.slices.metrics import METRICS
from outof.options import declarations

NAMES = [found.name for found in pkgutil.iter_modules(analyses.__path__) if found.ispkg]
each_analysis = pytest.mark.parametrize("name", NAMES)


def declared(name):
    return declarations(getattr(import_module(f"outof.analyses.{name}.options"), f"{name.title()}Options"))


def keywords(name):
    parameters = inspect.signature(getattr(outof, name)).parameters
    return {each.name: each for each in parameters.values() if each.kind is each.KEYWORD_ONLY}


@each_analysis
def test_the_signature_has_the_declared_names_and_defaults(name):
    expected = {
        option: inspect.Parameter.empty if each.required else each.default
        for option, each in declared(name).items()
    }
    assert {option: each.default for option, each in keywords(name).items()} == expected


@each_analysis
def test_the_signature_has_the_declared_choices(name):
    def texts(kind):
        return {kind} if isinstance(kind, str) else set().union(*map(texts, get_args(kind)))

    chosen = {option: set(each.choices) for option, each in declared(name).items() if each.choices}
    assert {option: texts(keywords(name)[option].annotation) for option in chosen} == chosen


def test_every_method_and_metric_is_offered():
    assert set(declared("rates")["method"].choices) == set(METHODS)
    assert set(declared("slices")["metric"].choices) == set(METRICS)


@each_analysis
def test_the_docstring_describes_every_option(name):
    lines = getattr(outof, name).__doc__.partition("Args:")[2].partition("Returns:")[0].splitlines()
    assert {line.split(":")[0].strip() for line in lines} >= set(keywords(name))


@each_analysis
def test_the_command_has_every_option_under_its_section(name):
    command = commands.get_command(click.Context(commands), name)
    assert {parameter.name for parameter in command.params} >= set(keywords(name))
    shown = CliRunner().invoke(commands, [name, "--help"]).output
    for option, each in declared(name).items():
        section = shown.partition(f"\n{each.section}:\n")[2].partition("\n\n")[0]
        assert f"  --{option.replace('_', '-')} " in section.replace("\n", " ") + " "


def test_help_loads_no_numerical_library():
    program = (
        "import sys; from outof.cli import commands\n"
        f"for name in {NAMES}: commands([name, '--help'], standalone_mode=False)\n"
        "sys.exit(' '.join({'numpy', 'pyarrow', 'narwhals'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
