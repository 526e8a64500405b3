import pickle
from datetime import timedelta

import encoder_scores
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.estimator_checks import check_estimator

from outof import InputError
from outof.sklearn import RateEncoder
from outof.sklearn.folds import Folds

CITIES, BOUGHT = ["b", "a", None, "a", "b", "a"], [1, 0, 1, 1, 1, 0]


def test_scikit_learns_checks():
    check_estimator(RateEncoder(), on_skip=None)


@pytest.mark.parametrize(
    "make",
    [
        lambda labels: pd.DataFrame({"city": labels}),
        lambda labels: pd.DataFrame({"city": pd.Categorical(labels, ["z", "unused", "b", "a"])}),
        lambda labels: pl.DataFrame({"city": labels}),
        lambda labels: pl.DataFrame({"city": pl.Series(labels, dtype=pl.Categorical)}),
        lambda labels: pa.table({"city": labels}),
        lambda labels: np.array(labels, object)[:, None],
        lambda labels: [[label] for label in labels],
    ],
)
def test_a_fixed_prior_gives_laplaces_rule_for_known_missing_and_new_labels(make):
    encoder = pickle.loads(pickle.dumps(RateEncoder("add-one").fit(make(CITIES), BOUGHT)))
    assert encoder.categories_[0].tolist() == ["a", "b", None]
    assert_allclose(encoder.transform(make(["a", "b", None, "z"]))[:, 0], [2 / 5, 3 / 4, 2 / 3, 1 / 2])


def test_whole_numbers_are_known_again_as_floats_but_not_as_text():
    encoder = RateEncoder("add-one").fit(pd.DataFrame({"id": [1, 1, 2]}), [1, 1, 0])
    assert_allclose(encoder.transform(pd.DataFrame({"id": [1, None, 2.5]}))[:, 0], [3 / 4, 1 / 2, 1 / 2])
    assert_allclose(encoder.transform(pd.DataFrame({"id": [None]})), 1 / 2)
    with pytest.raises(InputError, match="holds text, but held numbers"):
        encoder.transform(pd.DataFrame({"id": ["1"]}))


@pytest.mark.parametrize("classes", [2, 3])
def test_cross_fitting_matches_target_encoder_under_the_same_prior(classes):
    rng = np.random.default_rng(1)
    X, y = rng.integers(8, size=(600, 2)), np.arange(600) % classes
    # Unshuffled folds of this target are exactly balanced, so the peer's prior is the flat one too.
    peer = TargetEncoder(smooth=float(classes))
    expected = np.vstack(
        [peer.fit(X[train], y[train]).transform(X[test]) for train, test in KFold().split(X)]
    )
    assert_allclose(RateEncoder("add-one", cv=KFold()).fit_transform(X, y), expected)


def test_a_rows_own_target_cannot_be_read_out_of_its_encoding():
    rng = np.random.default_rng(2)
    X, y = rng.integers(2000, size=(4000, 1)), rng.integers(2, size=4000)
    encoder = RateEncoder("add-one")
    assert roc_auc_score(y, encoder.fit_transform(X, y)) == pytest.approx(0.5, abs=0.04)
    assert roc_auc_score(y, encoder.transform(X)) > 0.8
    assert roc_auc_score(y, RateEncoder().fit_transform(X, y)) == pytest.approx(0.5, abs=0.04)


def test_a_group_is_encoded_without_its_own_rows():
    users = np.repeat(np.arange(10), 6)
    found = RateEncoder("add-one", cv=GroupKFold()).fit_transform(users[:, None], users % 2, groups=users)
    assert_allclose(found, 0.5)


@pytest.mark.parametrize("rows", [23, 200_000])
def test_folds_are_stratified(rows):
    classes = (np.arange(rows) % 4 == 0).astype(int)
    folds = Folds.dealt(5, classes, 0).of_row
    for own in (folds[classes == 0], folds[classes == 1]):
        assert np.ptp(np.bincount(own)) <= max(1, len(own) / 1000)


def test_output_is_named_and_keeps_the_index():
    X = pd.DataFrame({"city": CITIES, "day": range(6), "age": 30}, index=list("uvwxyz"))
    found = RateEncoder(time="day").set_output(transform="pandas").fit_transform(X, list("rgbrgb"))
    assert list(found) == ["city_b", "city_g", "city_r", "age_b", "age_g", "age_r"]
    assert found.index.equals(X.index)
    assert_allclose(found.filter(like="city").sum(axis=1), 1)
    both = make_column_transformer((RateEncoder(), ["city"]), remainder="passthrough")
    found = both.set_output(transform="polars").fit_transform(pl.from_pandas(X), pl.Series(BOUGHT))
    assert found.columns[0] == "rateencoder__city"


@pytest.mark.parametrize("half_life", [None, 0.01, 3.0])
def test_with_a_time_each_row_is_encoded_from_the_faded_earlier_ones(half_life):
    rng = np.random.default_rng(3)
    shop, day, y = rng.integers(4, size=300), rng.integers(60, size=300), rng.integers(2, size=300)

    def expected(now, counted):
        ages = np.maximum(now - day, 0) / (half_life or np.inf)
        weights = (shop[:, None] == shop) * counted * 0.5**ages
        return (weights @ y + 1) / (weights.sum(axis=1) + 2)

    X = pd.DataFrame({"shop": shop, "day": pd.Timestamp("2025-01-01", tz="UTC") + pd.to_timedelta(day, "D")})
    encoder = RateEncoder("add-one", time="day", half_life=half_life and timedelta(half_life))
    assert_allclose(encoder.fit_transform(X, y)[:, 0], expected(day[:, None], day[:, None] > day))
    assert_allclose(encoder.transform(X)[:, 0], expected(day.max(), True))


def test_decay_follows_rates_that_drift():
    rng = np.random.default_rng(4)
    X = np.column_stack([rng.integers(100, size=30_000), rng.integers(100, size=30_000)])
    y = rng.random(30_000) < 1 / (1 + np.exp(-rng.normal(0, 0.2, (100, 100)).cumsum(axis=1)))[*X.T]
    old, new = X[:, 1] < 95, X[:, 1] >= 95
    faded, plain = (
        log_loss(y[new], RateEncoder(time=1, half_life=span).fit(X[old], y[old]).transform(X[new]))
        for span in (8, None)
    )
    assert faded < plain - 0.02


@pytest.mark.parametrize("time", [None, 1])
def test_the_learned_prior_is_the_one_that_made_the_rates(time):
    rng = np.random.default_rng(5)
    X = np.column_stack([rng.integers(3000, size=60_000), rng.integers(1000, size=60_000)])
    y = (rng.random((60_000, 1)) > rng.dirichlet([6, 3, 1], 3000).cumsum(axis=1)[X[:, 0]]).sum(axis=1)
    assert_allclose(RateEncoder(time=time).fit(X, y).priors_[0], [6, 3, 1], rtol=0.1)


def check_no_worse(tables):
    for name, X, y in tables:
        train, test = next(StratifiedKFold(2, shuffle=True, random_state=0).split(X, y))
        found = (own.fit(X.iloc[train, :1], y[train]) for own in (RateEncoder(), TargetEncoder()))
        rates = (np.clip(own.transform(X.iloc[test, :1]), 1e-6, 1 - 1e-6) for own in found)
        ours, peer = (log_loss(y[test], p / p.sum(1)[:, None] if p.shape[1] > 1 else p) for p in rates)
        assert ours < peer + 1e-3, name


def test_held_out_log_loss_is_no_worse_than_target_encoders():
    check_no_worse(encoder_scores.simulated(10_000))


def test_nor_is_it_on_real_tables(data):
    check_no_worse(encoder_scores.real(data))


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, [0.5, 1, 0, 1, 0, 1], "y is continuous"),
        ({}, [0, 1, None, 1, 0, 1], "y is missing at index 2"),
        ({"cv": 1}, BOUGHT, "2 folds or more"),
        ({"cv": TimeSeriesSplit(2)}, BOUGHT, "exactly once"),
        ({"half_life": 3}, BOUGHT, "half_life needs time"),
        ({"time": "date"}, BOUGHT, "one of the columns"),
        ({"time": "city"}, BOUGHT, "holds text"),
        ({"time": "gaps"}, BOUGHT, "no time at index 1"),
        ({"time": "day", "half_life": 0}, BOUGHT, "positive number"),
        ({"time": "day", "half_life": timedelta(3)}, BOUGHT, "in the unit of"),
        ({"prior": "flat"}, BOUGHT, "prior is 'flat'"),
    ],
)
def test_bad_input_is_refused(options, y, message):
    X = pd.DataFrame({"city": CITIES, "day": range(6), "gaps": [1, None, 3, 4, 5, 6]})
    with pytest.raises(InputError, match=message):
        RateEncoder(**options).fit_transform(X, y)
