"""The example notebook in a real kernel, and what each kind of value shows there."""

import re
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import outof
from outof import Beta, Dirichlet, Gamma, Loss, RangedBeta

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"
LEARNED = outof.posterior([3, 9, 0, 14], [20, 30, 10, 25], prior="learn")


def cells_of(markup):
    """Parsing it as XML shows that every tag is closed."""
    return [["".join(cell.itertext()) for cell in row] for row in ElementTree.fromstring(markup).iter("tr")]


def test_the_example_notebook_runs_and_needs_no_network(monkeypatch, tmp_path):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    notebook = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, startup_timeout=300).execute(cwd=str(EXAMPLES))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    # A value that fails to show itself prints a traceback, and the cell still succeeds.
    assert "error" not in {output.output_type for output in outputs}
    assert all("Note: " in output.text for output in outputs if output.output_type == "stream")
    pages = [output.data.get("text/html", "") for output in outputs if "data" in output]
    assert "<svg" in pages[0]
    assert not re.search(r"<script|<link|src=|url\(|https?:", "".join(pages))


def test_a_belief_shows_its_figures():
    # From qbeta(c(0.5, 0.025, 0.975), 4, 8).
    assert cells_of(Beta(4, 8)._repr_html_())[1][:3] == ["0.333", "0.324", "0.109 to 0.61"]
    lower, upper = cells_of(Beta(5e8, 5e8)._repr_html_())[1][2].split(" to ")
    assert float(lower) < 0.5 < float(upper)


def test_a_million_beliefs_show_the_first_few():
    markup = Beta(np.arange(1, 1e6 + 1), 5)._repr_html_()
    assert len(cells_of(markup)) == 11
    assert "The first 10 of 1,000,000." in markup


@pytest.mark.parametrize(
    ("own", "rows"),
    [
        (Beta(1e-3, 1e-3), 1),
        (Beta(1e-100, 1e100), 1),
        (Beta([], []), 0),
        (Beta([[1], [2]], [3, 4]), 4),
        (Beta(2, [30, 40]).gaussian(), 2),
        (Beta(2, 3).predict([0, 10**9]), 2),
        (RangedBeta(2, 3, -5, 5), 1),
        (Gamma(0.5, 1e6).predict(1e7), 1),
        (Dirichlet([1, 2, 3]).predict(9), 3),
        (Loss([0, 3, 4], [0, 0, 2], 10), 3),
        (outof.sum_losses(Loss([3, 4], 1, 10), correlation=0), 1),
        (LEARNED[:2].predict(10), 2),
        (outof.lift(RangedBeta(3, 4, 0.1, 0.5), Beta([1, 5], 9)), 2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_kind_of_distribution_shows_itself(own, rows):
    markup = own._repr_html_()
    assert (len(cells_of(markup)) - 1, markup.count("<svg")) == (rows, rows)
    assert not re.search(r'\bd="[^"]*(nan|inf)', markup)
