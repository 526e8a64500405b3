"""The folds of cross-fitting, and the counts from which each fold's rows are encoded."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, check_cv

from outof.checks import FloatArray, Integers
from outof.errors import InputError

Splits: TypeAlias = "int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]]"
# A large class deals one shuffled deck of this many rounds again and again, as shuffling it all would take
# a third of the encoder's time. A prime falls in with no pattern in the rows' order.
ROUNDS = 10_007


def tally(classes: Integers, codes: Integers, width: int, labels: int) -> FloatArray:
    """How many rows each of `width` classes has with each label."""
    return np.bincount(classes * labels + codes, minlength=width * labels).reshape(width, labels) + 0.0


class Folds(NamedTuple):
    """Each row's fold. Without `training` rows, a fold is trained on all the others."""

    of_row: Integers
    size: int
    training: Sequence[Integers] = ()

    @classmethod
    def dealt(cls, size: int, classes: Integers, seed: int) -> "Folds":
        """Shuffled and stratified, several times quicker than by `StratifiedKFold`."""
        if size < 2:
            raise InputError(f"cv is {size}. Give 2 folds or more.")
        generator, sizes = np.random.default_rng(seed), np.bincount(classes)
        hands = [
            np.resize(generator.permutation((start + np.arange(min(rows, ROUNDS * size))) % size), rows)
            for start, rows in zip(np.cumsum(sizes) - sizes, sizes, strict=True)
        ]
        of_row, small = np.empty_like(classes), classes.astype(np.min_scalar_type(len(sizes)))
        of_row[np.argsort(small, kind="stable")] = np.concatenate(hands)
        return cls(of_row, size)

    @classmethod
    def of_splitter(cls, splitter: Splits, classes: Integers, groups: ArrayLike | None) -> "Folds":
        splits, rows = list(check_cv(splitter).split(classes, classes, groups)), np.arange(len(classes))
        of_row, tested = np.zeros_like(rows), np.zeros_like(rows)
        for fold, (_, test) in enumerate(splits):
            of_row[test] = fold
            tested[test] += 1
        if (tested != 1).any():
            raise InputError(
                "cv must test each row exactly once, as KFold and GroupKFold do. To encode each row from "
                "earlier ones, name the column of times in time=."
            )
        return cls(of_row, len(splits), [rows[train] for train, _ in splits])

    def training_counts(
        self, classes: Integers, codes: Integers, counts: FloatArray
    ) -> tuple[FloatArray, Integers]:
        """Those of each fold, side by side, and each row's place among them. `counts` are of all the rows."""
        width, labels = counts.shape
        places = self.of_row * labels + codes
        if self.training:
            return np.hstack([tally(classes[at], codes[at], width, labels) for at in self.training]), places
        return np.tile(counts, self.size) - tally(classes, places, width, self.size * labels), places
