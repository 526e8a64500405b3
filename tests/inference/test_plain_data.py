import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from outof import InputError, LearnedPrior, interval, learn_prior

COUNTS, TOTALS = [0, 3, 9, 14, 40], [10, 20, 30, 25, 160]
STORED = Path(__file__).parents[1] / "stored" / "learned-prior.json"


@pytest.mark.parametrize("size", ["total", "exposure"])
@pytest.mark.parametrize("options", [{}, {"trend": True}, {"trend": False, "outliers": False}])
def test_a_prior_comes_back_from_json_to_the_last_digit(size, options):
    prior = learn_prior(COUNTS, **{size.replace("total", "totals"): TOTALS}, **options)
    loaded = LearnedPrior.from_dict(json.loads(json.dumps(prior.to_dict(), allow_nan=False)))
    assert repr(loaded) == repr(prior)
    assert_array_equal(*(interval([0, 7], **{size: [3, 900]}, prior=own) for own in (loaded, prior)))


def test_a_prior_that_was_saved_earlier_still_loads():
    """If this fails, the model's fields have changed. Convert the old ones, or raise the format."""
    loaded = LearnedPrior.from_dict(json.loads(STORED.read_text()))
    assert_allclose(
        interval(2, 9, prior=loaded), interval(2, 9, prior=learn_prior(COUNTS, TOTALS)), rtol=0.02
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.pop("kind"), "not a saved LearnedPrior"),
        (lambda data: data.update(format=99), "format 99"),
        (lambda data: data["model"].pop("nodes"), "model.nodes is missing"),
        (lambda data: data.update(strength="9"), "strength holds something other"),
        (lambda data: data.update(groups=[5]), "groups has the wrong shape"),
        (lambda data: data["model"]["nodes"]["weight"].pop(), "damaged"),
        (lambda data: data["model"]["nodes"]["weight"].append(np.nan), "finite"),
    ],
)
def test_damaged_data_is_refused(damage, message):
    data = json.loads(STORED.read_text())
    damage(data)
    with pytest.raises(InputError, match=message):
        LearnedPrior.from_dict(data)
