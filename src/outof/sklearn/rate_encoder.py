"""Categories as rates under a learned prior: target encoding by empirical Bayes."""

from datetime import timedelta
from numbers import Integral, Real
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from outof.checks import FloatArray, Integers
from outof.errors import InputError
from outof.inference.empirical_bayes.learning import LearnedPrior, learn_prior
from outof.inference.rates.priors import is_learned
from outof.inference.shares.count_matrices import entries
from outof.inference.shares.learning import fit_to_counts
from outof.inference.shares.priors import SharePrior, as_shapes
from outof.notes import quietly
from outof.sklearn.categories import as_column, as_times, columns_of, in_order, numbered, places_among
from outof.sklearn.decay import best_shapes, history
from outof.sklearn.folds import Folds, Splits, tally
from outof.wording import quoted

# Fewer categories show no trend with size and no outliers, and a plain Beta fits in a twentieth of the time.
MANY = 20


class RateEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Replaces each category with the rate of the target in it, shrunk by a prior learned for its column.

    Two classes give one column for each feature: the rate of the second class. More give a column for each
    class. A missing label is a category of its own, and one that was never seen gets the prior's mean.

    `fit_transform` encodes each row from the counts of other rows, so that a later model cannot read the
    row's own target out of it. So it differs from `fit` followed by `transform`, which is for new rows. The
    few numbers of each prior are learned from all the rows.

    Args:
        prior: `"learn"`, or a fixed prior as `smooth` takes it, with the classes in sorted order.
        cv: The number of folds for `fit_transform`, which are shuffled and stratified; or a splitter, or
            pairs of training and test rows, in which each row is tested once.
        time: The name or position of a column of dates or numbers. It is not encoded, and is left out of the
            output. With it, `fit_transform` encodes each row from the rows of earlier times, without folds,
            and `transform` gives the rates as they stood at the last time that was fitted.
        half_life: The time after which a row counts half: a `timedelta`, or a number in the column's unit,
            which for dates is days. Left out, nothing fades.
        random_state: The seed of the folds.

    Attributes:
        classes_: The target's labels, sorted.
        categories_: Each encoded feature's labels, sorted, with a missing one last.
        encodings_: For each of those features, a row of output for each label.
        priors_: For each of them, the prior's shape for each class; or a `LearnedPrior`, which is used for
            two classes and 20 categories or more, without `time`.
    """

    def __init__(
        self,
        prior: SharePrior = "learn",
        *,
        cv: Splits = 5,
        time: str | int | None = None,
        half_life: float | timedelta | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.prior = prior
        self.cv = cv
        self.time = time
        self.half_life = half_life
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def fit(self, X: object, y: ArrayLike) -> Self:
        """Learn each column's prior and each category's rate, from all the rows."""
        self._fit(X, y, None, encode=False)
        return self

    def fit_transform(self, X: object, y: ArrayLike, groups: ArrayLike | None = None) -> FloatArray:
        """Fit, and encode each row without its own target. `groups` go to the splitter in `cv`."""
        return self._fit(X, y, groups, encode=True)

    def transform(self, X: object) -> FloatArray:
        """The rates of new rows. They need not have sensible times, but must have the column."""
        check_is_fitted(self, "encodings_")
        columns = columns_of(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        names, result = self._input_names(), self._empty(len(columns[0]))
        fitted = zip(self._features, self._labels, self.encodings_, self.priors_, result, strict=True)
        for at, labels, rates, prior, block in fitted:
            table = np.hstack([rates.T, _rates(np.zeros((len(self.classes_), 1)), prior)])
            block[:] = table.take(places_among(labels, columns[at], quoted(names[at])), axis=1)
        return np.concatenate(result).T

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Each encoded feature's name; with more than two classes, once for each, as in `city_red`."""
        check_is_fitted(self, "encodings_")
        names = self._input_names(input_features)[self._features]
        if len(self.classes_) <= 2:
            return names
        return np.array([f"{name}_{label}" for name in names for label in self.classes_], object)

    def _input_names(self, given: ArrayLike | None = None) -> NDArray[np.object_]:
        return OneToOneFeatureMixin.get_feature_names_out(self, given)

    def _empty(self, rows: int) -> FloatArray:
        """The output, with the rows along the last axis of a block for each feature."""
        return np.empty((len(self._features), len(self.classes_) if len(self.classes_) > 2 else 1, rows))

    def _fit(self, X: object, y: ArrayLike, groups: ArrayLike | None, *, encode: bool) -> FloatArray:
        columns = columns_of(X)
        validate_data(self, X, y, skip_check_array=True)
        self.classes_, classes = _as_classes(y)
        check_consistent_length(columns[0], classes)
        clock = self._time_column()
        self._features = [at for at in range(len(columns)) if at != clock]
        moments = None if clock is None else self._moments(columns[clock], self._input_names()[clock])
        folds = self._folds(classes, groups) if encode and moments is None else None
        result, width = self._empty(len(classes) * encode), len(self.classes_)
        fitted = []
        for at, block in zip(self._features, result, strict=True):
            labels, codes = in_order(*numbered(columns[at]))
            if moments is None:
                counts = tally(classes, codes, width, len(labels))
                prior = self._fixed_prior() if self._is_fixed() else _learned_prior(counts)
                if folds is not None:
                    others, places = folds.training_counts(classes, codes, counts)
                    block[:] = _rates(others, prior).take(places, axis=1)
            else:
                past = history(codes, classes, width, *moments)
                counts, prior = past.latest, self._fixed_prior() if self._is_fixed() else best_shapes(past)
                if encode:
                    block[:] = _rates(past.earlier, prior).take(past.cells, axis=1)
            fitted.append((labels, prior, _rates(counts, prior).T))
        self._labels, self.priors_, self.encodings_ = map(list, zip(*fitted, strict=True))
        self.categories_ = [labels.to_numpy(zero_copy_only=False) for labels in self._labels]
        return np.concatenate(result).T

    def _is_fixed(self) -> bool:
        return not (self.prior is None or (isinstance(self.prior, str) and is_learned(self.prior)))

    def _fixed_prior(self) -> FloatArray:
        return np.full(len(self.classes_), as_shapes(self.prior, len(self.classes_)))

    def _folds(self, classes: Integers, groups: ArrayLike | None) -> Folds:
        if not isinstance(self.cv, Integral):
            return Folds.of_splitter(self.cv, classes, groups)
        if groups is not None:
            raise InputError("groups need a splitter that uses them, as in cv=GroupKFold(5).")
        return Folds.dealt(int(self.cv), classes, check_random_state(self.random_state).randint(2**31))

    def _time_column(self) -> int | None:
        names = list(self._input_names())
        if self.time is None:
            if self.half_life is not None:
                raise InputError("half_life needs time=, the name or position of the column of times.")
            return None
        if len(names) < 2:
            raise InputError("X has one column, so beside the time there is nothing to encode.")
        if isinstance(self.time, Integral) and -len(names) <= int(self.time) < len(names):
            return int(self.time) % len(names)
        if self.time not in names:
            raise InputError(f"time is {self.time!r}. Give a position, or one of the columns {names}.")
        return names.index(self.time)

    def _moments(self, column: pa.Array, name: str) -> tuple[Integers, FloatArray]:
        """Each row's place among the distinct times, and those in half-lives."""
        (times, is_date), span = as_times(column, quoted(name)), self.half_life
        if is_date and isinstance(span, timedelta | np.timedelta64):
            span = span / np.timedelta64(1, "D") if isinstance(span, np.timedelta64) else span / timedelta(1)
        if span is not None and not (isinstance(span, Real) and float(span) > 0):
            kinds = "number of days, or a timedelta" if is_date else f"number, in the unit of {quoted(name)}"
            raise InputError(f"half_life is {self.half_life!r}. Give a positive {kinds}.")
        distinct, moments = in_order(*numbered(pa.array(times + 0.0)))
        return moments, (distinct.to_numpy() - times.max()) / (np.inf if span is None else float(span))


def _learned_prior(counts: FloatArray) -> LearnedPrior | FloatArray:
    """Here a category's size may move its estimate: the aim is to predict, and nobody is being judged."""
    with quietly():
        if len(counts) == 2 and counts.shape[1] >= MANY:
            return learn_prior(counts[1], counts.sum(axis=0), trend=True)
        return fit_to_counts(entries(counts.T))


def _rates(counts: FloatArray, prior: LearnedPrior | FloatArray) -> FloatArray:
    """The posterior means, with a row for each class that is put out."""
    totals = counts.sum(axis=0)
    if isinstance(prior, LearnedPrior):
        # A sliver of a case marks a category without rows as one of the smallest.
        means: FloatArray = prior.meet(np.append(counts[1], 0.0), np.append(totals, 1e-9)).posterior.mean()
        return np.where(totals[None] > 0, means[:-1], means[-1])
    shown = slice(None) if len(prior) > 2 else slice(-1, None)
    return (counts[shown] + prior[shown, None]) / (totals + prior.sum())


def _as_classes(target: ArrayLike) -> tuple[NDArray[np.generic], Integers]:
    is_flat = len(getattr(target, "shape", ())) == 1
    labels, classes = in_order(*numbered(as_column(target if is_flat else column_or_1d(target, warn=True))))
    if labels.null_count:
        raise InputError(f"y is missing at index {classes.argmax()}. Leave out the rows without a target.")
    values = labels.to_numpy(zero_copy_only=False)
    if values.dtype.kind == "f" and not (np.isfinite(values) & (np.floor(values) == values)).all():
        raise InputError(
            "Unknown label type: y is continuous, and RateEncoder takes classes. For the mean of a number in "
            "each category, use scikit-learn's TargetEncoder."
        )
    return values, classes
