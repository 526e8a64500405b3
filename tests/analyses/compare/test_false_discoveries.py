"""The sequential verdicts under `fdr`."""

import numpy as np
import pandas as pd
import pytest

import outof
from outof.inference.experiments.sequential_test import direction


@pytest.mark.filterwarnings("ignore::outof.Note")
def test_verdicts_are_those_of_the_e_bh_procedure():
    """Wang and Ramdas: of m tests, reject the most, r, whose e-values all reach m / (fdr r)."""
    tests, total, fdr = 30, 2000, 0.1
    control, variant = np.full(tests, 200), 200 + 5 * np.arange(tests)
    passing = [direction(variant, total, control, total, fdr * r / tests) > 0 for r in range(1, tests + 1)]
    expected = [passed for r, passed in enumerate(passing, 1) if passed.sum() >= r][-1]
    assert passing[0].sum() < expected.sum() < passing[-1].sum()

    test, arm = np.indices((tests, 2)).reshape(2, -1)
    table = pd.DataFrame({"test": test, "arm": arm, "k": np.c_[control, variant].ravel(), "n": total})
    found = outof.compare(table, by="test", arm="arm", count="k", total="n", fdr=fdr)
    assert (found["verdict"][1::2] == "better than control").tolist() == expected.tolist()
