"""Multinomial naive Bayes with a Dirichlet prior."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from outof.checks import FloatArray, Integers, Numbers, as_floats
from outof.errors import InputError
from outof.inference.rates.priors import is_learned
from outof.inference.shares.count_matrices import Matrix, MatrixLike, entries, is_sparse
from outof.inference.shares.learning import fit_to_counts
from outof.inference.shares.priors import SharePrior, as_shapes
from outof.kernels.special.arithmetic import sums_by
from outof.notes import quietly
from outof.sklearn.calibration import ENTRIES, FEWEST_ROWS, ROWS, Margins, sharpness, softmax
from outof.sklearn.likelihoods import burstiness, class_counts, left_out

# The score of a class without a row, as far below the others as can be multiplied and squared.
_NEVER = -1e100
# A class within this factor of the mean size gets exactly add-one smoothing by default.
_EVEN = 1.1


class NaiveBayes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier for counts, such as those of words. Sparse input stays sparse.

    Args:
        prior: The Dirichlet prior on each class's shares of the features: `"add-one"` (the same classifier
            as `MultinomialNB()`), `"jeffreys"`, a number to add to every count, a shape for each feature, a
            `Dirichlet`, or `"learn"` for the one under which the classes' counts are likeliest. Left out,
            it is add-one for classes of about equal size, and otherwise in proportion to a class's rows, so
            that rare classes are not smoothed away.
        predictive: Use the full Dirichlet-multinomial predictive, in which a feature that has come up in a
            row is likelier to come up again, in place of each class's mean shares.
        calibrate: Scale all scores by the factor that suits training rows left out of the counts. It changes
            probabilities but never a predicted class. Left out, it is on only if no prior is given.
        class_prior: Each class's probability before a row is seen. Left out, it is its share of the rows.

    Attributes:
        classes_: The labels, sorted.
        class_count_: Each class's rows, weighted.
        feature_count_: Each class's counts, weighted.
        prior_: The shapes that were added to those counts.
        class_log_prior_: The logarithm of each class's probability.
        feature_log_prob_: The logarithms of each class's mean shares.
        sharpness_: The factor on the scores, which is 1 without calibration.
    """

    def __init__(
        self,
        prior: SharePrior = None,
        *,
        predictive: bool = False,
        calibrate: bool | None = None,
        class_prior: ArrayLike | None = None,
    ) -> None:
        self.prior = prior
        self.predictive = predictive
        self.calibrate = calibrate
        self.class_prior = class_prior

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        # The checks' clouds of points differ in ways that shares of a total cannot show.
        tags.classifier_tags.poor_score = True
        return tags

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Count each class's features, forgetting any earlier rows."""
        return self._add(X, y, None, sample_weight, first=True)

    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add more rows. The first call must list all the `classes`."""
        first = not hasattr(self, "classes_")
        if first and classes is None:
            raise InputError("The first call of partial_fit must list every label, in classes=.")
        if not first and classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes is {classes!r}, but was {self.classes_!r} on the first call.")
        return self._add(X, y, classes if first else self.classes_, sample_weight, first=first)

    def _add(
        self,
        data: MatrixLike,
        target: ArrayLike,
        classes: ArrayLike | None,
        sample_weight: ArrayLike | None,
        *,
        first: bool,
    ) -> Self:
        X, y = validate_data(self, data, target, accept_sparse="csr", reset=first)
        _require_counts(X)
        if y.dtype.kind not in "biuU":
            check_classification_targets(y)
        labels = np.unique(y if classes is None else classes)
        codes = np.minimum(np.searchsorted(labels, y), len(labels) - 1)
        if classes is not None and (unknown := labels[codes] != y).any():
            raise InputError(
                f"y holds {y[unknown].tolist()[0]!r}, which is not among the classes {labels!r}."
            )
        weights = _as_weights("sample_weight", sample_weight, len(y))
        rows, counts = sums_by(codes, weights, len(labels)), class_counts(X, codes, weights, len(labels))
        if is_learned(self.prior):
            earlier = 0.0 if first else self._sightings
            self._sightings: float = earlier + float(weights @ np.diff(entries(X).starts))
        if not first:
            rows, counts = rows + self.class_count_, counts + self.feature_count_
        chances = (
            rows if self.class_prior is None else _as_weights("class_prior", self.class_prior, len(rows))
        )
        self.prior_: FloatArray = np.broadcast_to(self._prior(rows, counts), counts.shape)
        self.classes_: NDArray[np.generic] = labels
        self.class_count_: FloatArray = rows
        self.feature_count_: FloatArray = counts
        with np.errstate(divide="ignore"):
            self.class_log_prior_ = np.log(chances / chances.sum())
        alpha = counts + self.prior_
        alpha /= alpha.sum(axis=1, keepdims=True)
        # In this layout a sparse product needs no copy.
        self.feature_log_prob_ = np.asfortranarray(np.log(alpha, out=alpha))
        self.sharpness_ = 1.0
        if first:
            self._margins = Margins(np.zeros((len(labels), 0)), np.zeros(0))
        if self.prior is None if self.calibrate is None else self.calibrate:
            self._margins = self._left_out_margins(X, codes, weights).after(self._margins)
            self.sharpness_ = sharpness(self._margins)
        return self

    def _prior(self, rows: FloatArray, counts: FloatArray) -> Numbers:
        if self.prior is None:
            sizes = np.maximum(len(rows) * rows / rows.sum(), 1e-10)
            return (sizes / np.clip(sizes, 1 / _EVEN, _EVEN))[:, None]
        if not is_learned(self.prior):
            return as_shapes(self.prior, counts.shape[1])
        if not counts.any() or counts.shape[1] < 2:
            return 1.0
        # Weights such as tf-idf are not counts. A typical one stands for one sighting.
        unit = 1.0 if np.array_equal(np.floor(counts), counts) else counts.sum() / self._sightings
        with quietly():
            return unit * fit_to_counts(entries(counts / unit))

    def _left_out_margins(self, X: Matrix, codes: Integers, weights: FloatArray) -> Margins:
        most = int(np.clip(ENTRIES * len(codes) / max(X.size, 1), FEWEST_ROWS, ROWS))
        if len(codes) > most:
            # Steps of the golden ratio spread evenly, and fall in with no pattern in the rows' order.
            chosen = np.sort(np.arange(most) * 0.6180339887498949 % 1 * len(codes)).astype(np.intp)
            X, codes, weights = X[chosen], codes[chosen], weights[chosen]
        scores, chances = self._scores(X), np.maximum(self.class_log_prior_, _NEVER)
        own = left_out(entries(X), codes, weights, self.feature_count_, self.prior_, self.predictive)
        gaps = np.maximum(scores.T, _NEVER, order="C") - (own + chances[codes])
        gaps[codes, np.arange(len(codes))] = 0
        return Margins(gaps, weights * (chances[codes] > _NEVER))

    def _scores(self, X: Matrix) -> FloatArray:
        scores = np.asarray(X @ self.feature_log_prob_.T)
        if self.predictive:
            scores += burstiness(X, self.feature_count_ + self.prior_)
        scores += self.class_log_prior_
        return scores

    def predict_joint_log_proba(self, X: MatrixLike) -> FloatArray:
        """Each class's score: the log chance of it and the row, less terms that all classes share."""
        check_is_fitted(self, "classes_")
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        if self.predictive:
            _require_counts(X)
            if is_sparse(X) and not X.has_canonical_format:
                X = X.tocoo().tocsr()
        return self._scores(X)

    def predict(self, X: MatrixLike) -> NDArray[np.generic]:
        """The likeliest class of each row."""
        best = self.predict_joint_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _sharpened(self, X: MatrixLike) -> FloatArray:
        """The calibrated scores, with the classes along the first axis."""
        return np.multiply(self.predict_joint_log_proba(X).T, self.sharpness_, order="C")

    def predict_proba(self, X: MatrixLike) -> FloatArray:
        """Each class's probability for each row."""
        return softmax(self._sharpened(X)).T

    def predict_log_proba(self, X: MatrixLike) -> FloatArray:
        """The logarithms of those probabilities, which keep their digits where those would round to 0."""
        return softmax(self._sharpened(X), log=True).T


def _require_counts(X: Matrix) -> None:
    if (X.data if is_sparse(X) else X).min(initial=0) < 0:
        raise InputError("Negative values in data passed to NaiveBayes. Give counts, or weights from 0 up.")


def _as_weights(name: str, given: ArrayLike | None, size: int) -> FloatArray:
    weights = 1.0 if given is None else as_floats(name, given)
    if np.shape(weights) not in ((), (size,)):
        raise InputError(f"{name} has shape {np.shape(weights)}, but must have {size:,} values.")
    if not (np.isfinite(weights).all() and np.min(weights) >= 0 and np.any(weights)):
        raise InputError(f"{name} must hold finite weights from 0 up, not all of them zero.")
    return np.full(size, weights)
