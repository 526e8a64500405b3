"""The manual's examples, run in order in a copy of docs/examples.

A `pycon` block is a doctest. A `console` block holds commands, each after `$ `, with what a terminal shows.
In an `sh` block, each `outof` command must succeed.
"""

import contextlib
import doctest
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import outof

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
BLOCK = re.compile(r"^```(pycon|console|sh)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
LENIENCE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
# A dumb terminal gets no progress bar, and without Numba no run announces a compile.
TERMINAL = {"TERM": "dumb", "COLUMNS": "100", "LINES": "50", "PYTHONUTF8": "1", "NUMBA_DISABLE_JIT": "1"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def on_terminal(command):
    """A shell command's exit code, and all that it drew, less the styles."""
    ours, theirs = pytest.importorskip("pty").openpty()
    settings = os.environ | TERMINAL | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    drawn = b""
    with subprocess.Popen(
        command, shell=True, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, env=settings
    ) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while part := os.read(ours, 65536):
                drawn += part
    os.close(ours)
    return process.returncode, re.sub(r"\x1b\[\d*m|\r", "", drawn.decode())


def check_console(block):
    for step in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        code, drawn = on_terminal(command)
        assert doctest.OutputChecker().check_output(shown, drawn, LENIENCE), f"$ {command}\n{drawn}"
        assert code == ("Error: " in shown), command


def check_sh(block):
    for command in re.findall(r"^outof .*", block.replace("\\\n", ""), re.MULTILINE):
        code, drawn = on_terminal("NUMBA_DISABLE_JIT=0 " * (command == "outof compile") + command)
        assert code == 0, f"$ {command}\n{drawn}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search(r"^(>>>|\$|outof) ", page.read_text("utf-8"), re.M)],
    ids=name_of,
)
def test_examples_do_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DOCS / "examples", tmp_path / "examples"))
    names = {}
    for kind, block in BLOCK.findall(page.read_text("utf-8")):
        if kind == "pycon":
            example = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert doctest.DocTestRunner(optionflags=LENIENCE).run(example, clear_globs=False).failed == 0
            names = example.globs
        elif kind == "console":
            check_console(block)
        else:
            check_sh(block)


@pytest.mark.parametrize("page", sorted(ROOT.glob("*.md")), ids=name_of)
def test_links_outside_the_site_lead_somewhere(page):
    """MkDocs checks those within it."""
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def public_objects():
    modules = (outof, outof.plot, outof.polars, outof.sklearn)
    return {
        f"{module.__name__}.{name}": getattr(module, name) for module in modules for name in module.__all__
    }


def test_the_reference_holds_every_public_name_once():
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("reference/*.md"))
    assert sorted(re.findall(r"^::: (\S+)$", text, re.MULTILINE)) == sorted(public_objects())


def test_every_public_name_and_method_has_a_docstring():
    found = public_objects()
    for path, owner in public_objects().items():
        for name, member in inspect.getmembers(owner) if inspect.isclass(owner) else ():
            code = member.fget if isinstance(member, property) else member
            if inspect.isroutine(code) and str(getattr(code, "__module__", "")).startswith("outof"):
                found |= {} if name.startswith("_") else {f"{path}.{name}": member}
    assert "outof.Gamma.cdf" in found
    assert [path for path, member in found.items() if not inspect.getdoc(member)] == []
