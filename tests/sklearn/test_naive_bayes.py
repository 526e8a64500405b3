import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special, stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_validate
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from outof import InputError, learn_shares
from outof.sklearn import NaiveBayes


def documents(classes, rows=300, words=40, strength=30, seed=0):
    """Each document has its own shares, near its class's, so its words are not independent."""
    rng = np.random.default_rng(seed)
    topics, labels = rng.dirichlet(np.full(words, 8), classes), rng.integers(0, classes, rows)
    return np.array([rng.multinomial(50, rng.dirichlet(strength * topics[k])) for k in labels]), labels


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [NaiveBayes(), NaiveBayes("add-one"), NaiveBayes("learn", predictive=True)])
def test_scikit_learns_estimator_checks(model):
    outcomes = check_estimator(model, on_fail=None, on_skip=None)
    assert len(outcomes) > 40
    assert [check["check_name"] for check in outcomes if check["status"] == "failed"] == []


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize(("prior", "added"), [("add-one", 1), (0.01, 0.01), (np.arange(1, 41),) * 2])
def test_a_fixed_prior_equals_multinomial_nb(kind, classes, prior, added):
    counts, labels = documents(classes)
    X, y, weights = kind(counts), np.array(list("fedcba"))[labels], np.linspace(0, 3, len(labels))
    ours, theirs = NaiveBayes(prior).fit(X, y, weights), MultinomialNB(alpha=added).fit(X, y, weights)
    assert (ours.predict(X) == theirs.predict(X)).all()
    for name in ("predict_proba", "predict_log_proba", "predict_joint_log_proba"):
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_the_predictive_is_the_dirichlet_multinomial(kind):
    X, y = documents(3)
    logs = [
        stats.dirichlet_multinomial.logpmf(X, X[y == k].sum(axis=0) + 0.5, 50) + np.log(np.mean(y == k))
        for k in range(3)
    ]
    ours = NaiveBayes("jeffreys", predictive=True).fit(kind(X), y).predict_proba(kind(X))
    assert_allclose(ours, special.softmax(logs, axis=0).T, rtol=1e-8)


def test_a_learned_prior_is_that_of_the_classes_counts():
    model = NaiveBayes("learn").fit(*documents(6))
    assert_allclose(model.prior_[0], learn_shares(model.feature_count_).alpha)


@pytest.mark.parametrize("prior", [None, "add-one", "learn"])
def test_partial_fit_ends_with_the_same_counts_and_classes(prior):
    X, y = documents(4)
    whole, parts = NaiveBayes(prior).fit(X, y), NaiveBayes(prior)
    for rows in np.array_split(np.argsort(y), 7):
        parts.partial_fit(sparse.csr_array(X[rows]), y[rows], classes=[0, 1, 2, 3])
        assert np.isfinite(parts.predict_proba(X)).all()
    assert_allclose(parts.predict_joint_log_proba(X), whole.predict_joint_log_proba(X))
    with pytest.raises(InputError, match="holds 9"):
        parts.partial_fit(X[:1], [9])


@pytest.mark.parametrize("prior", [None, "add-one", "learn"])
def test_an_unseen_word_never_gives_probability_zero(prior):
    model = NaiveBayes(prior).fit([[5, 1, 0], [0, 6, 0]], [0, 1])
    assert (model.predict_proba([[0, 0, 3], [1, 0, 1]]) > 0).all()


def test_calibration_finds_the_best_factor_for_new_rows():
    X, y = documents(3, rows=4000)
    model = NaiveBayes().fit(X[:2000], y[:2000])
    scores = model.predict_joint_log_proba(X[2000:])
    best = min(log_loss(y[2000:], special.softmax(t * scores, axis=1)) for t in np.geomspace(0.1, 2, 30))
    assert log_loss(y[2000:], model.predict_proba(X[2000:])) < best + 0.005
    assert best < log_loss(y[2000:], special.softmax(scores, axis=1)) - 0.1


def test_a_huge_sparse_matrix_stays_sparse():
    X, y = sparse.eye_array(300_000, format="csr"), np.arange(300_000) % 2
    assert (NaiveBayes(predictive=True).fit(X, y).predict(X) == y).all()


@pytest.mark.parametrize("folds", [5, KFold(10, shuffle=True, random_state=1)])
def test_the_default_beats_multinomial_nb_on_reviews(data, folds):
    lines = (data / "amazon-reviews.txt").read_text().splitlines()
    texts, labels = zip(*(line.rsplit("\t", 1) for line in lines), strict=True)
    scoring = ["accuracy", "neg_log_loss"]
    ours, theirs = (
        cross_validate(make_pipeline(CountVectorizer(), model), texts, labels, cv=folds, scoring=scoring)
        for model in (NaiveBayes(), MultinomialNB())
    )
    assert ours["test_accuracy"].mean() >= theirs["test_accuracy"].mean()
    assert ours["test_neg_log_loss"].mean() > theirs["test_neg_log_loss"].mean() + 0.005


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int64, np.float32])
def test_sparse_counts_of_any_type_add_up_past_its_range(kind):
    counts, labels = documents(5, rows=2000)
    model = NaiveBayes("add-one").fit(sparse.csr_array(counts.astype(kind)), labels)
    expected = MultinomialNB().fit(counts, labels).feature_count_
    assert expected.max() > 255
    assert_allclose(model.feature_count_, expected)
