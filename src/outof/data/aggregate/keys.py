"""Each row's group together with the groups' keys, for an analysis that adds up its rows itself."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outof.checks import Integers
from outof.data.aggregate.aggregates import Aggregates, number_groups
from outof.data.aggregate.sorting import group_rows
from outof.data.arrays import decoded
from outof.data.clean.labels import tidy_any
from outof.data.frames import Frame, column_of, select, take


class Groups(NamedTuple):
    """The keys are tidied and in sorted order, as `Aggregates.pooled` gives them."""

    group_of_row: Integers
    keys: Frame


def groups_of(frame: Frame, keys: Sequence[str]) -> Groups:
    if not keys:
        return Groups(np.zeros(len(frame), np.int64), select(frame, []).head(0))
    columns = [column_of(frame, key) for key in keys]
    spelling, examples = group_rows(columns)
    spelled = take(select(frame, keys), examples)
    if all(tidy_any(labels := decoded(column.take(examples))) is labels for column in columns):
        return Groups(spelling, spelled)
    # Spellings that tidying makes one share a number, which their mean keeps.
    number = number_groups(spelled, keys)
    groups = Aggregates(spelled, {"number": number.astype(float), "all": np.ones(len(spelled))}).pooled()
    return Groups(np.argsort(groups["number"] / groups["all"])[number][spelling], groups.keys)
