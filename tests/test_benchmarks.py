"""The benchmarks leave out no public name. Nothing is timed here."""

import re
from importlib import import_module

import click
from timing import SECTIONS

import outof
from outof.cli import commands

# These only hold what a function found, or why it failed.
RECORDS = {"Analysis", "InputError", "LearnedPrior", "Note", "Plan"}


def test_every_public_name_has_a_job():
    jobs = [job.name for section in SECTIONS for job in import_module(f"jobs.{section}").jobs()]
    names = set(outof.__all__) - RECORDS
    for module in ("plot", "polars", "sklearn"):
        names |= {f"{module}.{name}" for name in getattr(outof, module).__all__}
    names |= {f"outof {name}" for name in commands.list_commands(click.Context(commands))}
    assert [name for name in names if not any(re.match(rf"{name}\b", job) for job in jobs)] == []
    assert len(set(jobs)) == len(jobs)
