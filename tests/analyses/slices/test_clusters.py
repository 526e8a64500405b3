import numpy as np
import pandas as pd
import pytest

import outof

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")

NAMES = {"truth": "truth", "predicted": "guess"}


def predictions(seed, harm=0.0):
    """Some of 300 users are much harder than others. Only `harm` ties that to a feature."""
    rng = np.random.default_rng(seed)
    user = np.repeat(np.arange(300), np.ceil(rng.lognormal(2, 1, 300)).astype(int))
    region, plan = rng.integers(6, size=300)[user], rng.integers(3, size=300)[user]
    guess, old = (
        rng.random(len(user)) < rng.beta(1, 4, 300)[user] + more * (region == 0) for more in (harm, 0)
    )
    features = {"user": user, "region": region, "plan": plan, "hour": rng.integers(3, size=len(user))}
    return pd.DataFrame(features | {"truth": 0, "guess": 1 * guess, "old": 1 * old})


@pytest.mark.parametrize("versus", [None, "old"])
def test_hard_users_raise_no_false_flags(versus):
    options = NAMES | {"by": ["region", "plan", "hour"], "versus": versus}
    plain, clustered = (
        sum(
            outof.slices(predictions(seed), cluster=name, **options)["flag"].notna().any()
            for seed in range(12)
        )
        for name in (None, "user")
    )
    assert plain >= 10
    assert clustered <= 2


def test_a_real_fault_is_still_found_and_the_limits_cover():
    result = outof.slices(predictions(0, 0.3).drop(columns="old"), cluster="user", **NAMES)
    assert (result["slice"][0], result["flag"][0]) == ("region = 0", "worse")
    assert not result["slice"].str.contains("user").any()
    found = pd.concat(
        outof.slices(predictions(seed), by=["region", "plan"], cluster="user", **NAMES) for seed in range(15)
    )
    assert 0.92 < ((found["lower"] < 0.2) & (found["upper"] > 0.2)).mean() < 0.99


def test_clusters_of_one_row_change_no_limit():
    table = predictions(0, 0.1).assign(row=lambda rows: rows.index)
    plain, single = (
        outof.slices(table, by="region", cluster=name, **NAMES).set_index("slice") for name in (None, "row")
    )
    assert single["upper"].to_dict() == pytest.approx(plain["upper"].to_dict())
    assert single["flag"]["region = 0"] == "worse"


def test_a_blank_cluster_is_refused_with_a_remedy_that_works():
    table = pd.DataFrame({"truth": [0, 1, 1], "guess": [0, 1, 0], "user": ["a", None, "b"]})
    with pytest.raises(outof.InputError, match=r'drop=\{"user": ""\}'):
        outof.slices(table, cluster="user", **NAMES)
    assert outof.slices(table, cluster="user", drop={"user": ""}, **NAMES)["total"].tolist() == [2]


@pytest.mark.parametrize(
    ("truth", "guess"), [([2, 1] * 5, [1, 0] * 5), ([-1, 1] * 5, [0, 1] * 5), ([1, 2, 3, 3], [0, 1, 2, 1])]
)
def test_classes_under_other_codes_are_refused(truth, guess):
    with pytest.raises(outof.InputError, match="under other codes"):
        outof.slices(pd.DataFrame({"truth": truth, "guess": guess}), **NAMES)
