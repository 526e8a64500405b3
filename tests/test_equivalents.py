"""Each row of the tables in docs/coming-from.md holds two expressions, which must give the same numbers."""

import doctest
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

PAGE = (Path(__file__).parents[1] / "docs" / "coming-from.md").read_text("utf-8")
pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")


def rows(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    found = re.findall(r"^\| [^|]+ \| `([^`]+)` \| `([^`]+)` \|$", section, re.MULTILINE)
    assert len(found) == section.count("\n| ") - 2
    return found


@pytest.fixture(scope="module")
def numbers():
    """Evaluates an expression with the names that the page's first example defines."""
    names = {}
    for example in doctest.DocTestParser().get_examples(PAGE.split("\n## ")[0]):
        exec(example.source, names)
    return lambda expression: np.ravel(eval(expression, names)).astype(float)


@pytest.mark.parametrize(("theirs", "ours"), rows("SciPy") + rows("statsmodels"))
def test_python_agrees(numbers, theirs, ours):
    assert numbers(ours) == pytest.approx(numbers(theirs), rel=1e-7, abs=0)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_agrees(numbers):
    script = "\n".join(f'cat(sprintf("%.17g", {theirs}), "\\n")' for theirs, _ in rows("R"))
    ran = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True, check=True)
    for (_, ours), line in zip(rows("R"), ran.stdout.splitlines(), strict=True):
        assert numbers(ours) == pytest.approx(list(map(float, line.split())), rel=1e-7, abs=0), ours
