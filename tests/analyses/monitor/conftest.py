import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit


@pytest.fixture(scope="session")
def shops():
    """Makes days of calls from 1 January 2026, with `shift(day, shop)` added to log odds of 5%."""

    def make(groups, days, shift=lambda day, shop: 0, calls=400, seed=0):
        day, shop = np.divmod(np.arange(groups * days), groups)
        failed = np.random.default_rng(seed).binomial(calls, expit(logit(0.05) + shift(day, shop)), len(day))
        dates = (np.datetime64("2026-01-01") + day).astype("M8[us]")
        return pd.DataFrame({"shop": [f"s{at:04}" for at in shop], "day": dates, "k": failed, "n": calls})

    return make
