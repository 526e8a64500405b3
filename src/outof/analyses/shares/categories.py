"""The categories of `shares`: their labels, their order, and the values that the user gives for each."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from outof.checks import Integers
from outof.data.arrays import contiguous, decoded, distinct
from outof.data.clean.labels import label_texts, note_look_alikes, spelled
from outof.data.engines.lazy import LazyTable
from outof.data.names import matching_labels
from outof.data.rows import Rows
from outof.errors import InputError
from outof.wording import option, quoted_list


@dataclass(frozen=True, slots=True)
class Categories:
    """Labels as text, in the result's order."""

    labels: list[str]
    # Whether the user set that order, as against its being that of the labels' first rows.
    is_declared: bool
    # The type that the labels had, to give them back in.
    kind: pa.DataType

    @classmethod
    def of_columns(cls, names: Iterable[object]) -> "Categories":
        return cls(list(map(str, names)), True, pa.large_string())

    @property
    def numbers(self) -> list[float] | None:
        """The labels as numbers, if they all are."""
        with suppress(ValueError):
            if np.isfinite(numbers := list(map(float, self.labels))).all():
                return numbers
        return None

    def in_order(self) -> "Categories":
        if self.is_declared or self.numbers is None:
            return self
        return replace(self, labels=sorted(self.labels, key=lambda label: (float(label), label)))

    def after(self, earlier: "Categories") -> "Categories":
        """With those of an earlier result, whose order stands unless these have their own."""
        first, second = (self, earlier) if self.is_declared else (earlier, self)
        return replace(self, labels=list(dict.fromkeys([*first.labels, *second.labels]))).in_order()

    def column(self) -> pa.Array:
        text = pa.array(self.labels, pa.large_string())
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if label_texts(typed := text.cast(self.kind)) == self.labels:
                return typed
        return text

    def find(self, given: Iterable[object]) -> list[str]:
        """The labels that the user means, whatever their case. One that is not here yet stays as it is."""
        known = set(self.labels)
        texts = [spelled(label) for label in given]
        return [
            text if text in known else (matching_labels(text, self.labels) or [text])[0] for text in texts
        ]

    def declared(self, name: str, given: Iterable[object], used: Sequence[str]) -> "Categories":
        """The categories that the option `name` lists, which must include those `used`."""
        labels = self.find(given)
        if len(set(labels)) < len(labels) or "" in labels:
            raise InputError(f"{option(name)} has a blank category, or one twice. Name each once.")
        if lacking := sorted(set(used) - set(labels)):
            raise InputError(
                f"{option(name)} leaves out {quoted_list(lacking)}, which the table "
                f"has. Name every category, or leave those rows out with {option('drop')}."
            )
        return replace(self, labels=labels, is_declared=True)

    def values(self, name: str, given: Sequence[float] | Mapping[Any, float]) -> list[float]:
        """A value for each category, from a mapping by label or a sequence in their order."""
        shown = quoted_list(self.labels)
        if isinstance(given, Mapping):
            self.declared(name, given, self.labels)
            by_label = dict(zip(self.find(given), given.values(), strict=True))
            return [by_label[label] for label in self.labels]
        if len(given) != len(self.labels):
            raise InputError(
                f"{option(name)} has {len(given):,} values, but there are {len(self.labels):,} categories: "
                f"{shown}. Give one for each, or list the categories in {option('categories')}."
            )
        if not self.is_declared and self.numbers is None and len(set(given)) > 1:
            raise InputError(
                f"The categories ({shown}) have no order of their own, so {option(name)} could be matched to "
                f"the wrong ones. List them in its order in {option('categories')}."
            )
        return list(given)


def categories_in(rows: Rows, name: str) -> tuple[Categories, Integers]:
    """A column's categories and each row's position among them, which for a blank is one past the last."""
    column = rows.column(name)
    is_listed = pa.types.is_dictionary(column.type) and column.type.ordered
    # pandas lists the labels of an unordered categorical too, by default in the order of the alphabet.
    is_unordered = rows.frame.implementation.is_pandas_like() and rows.frame.schema[name] == nw.Categorical
    is_declared = is_listed and not is_unordered
    if is_listed:
        values = contiguous(column.dictionary)
        positions = column.indices.cast(pa.int64()).fill_null(len(values)).to_numpy()
    else:
        values, positions = distinct(column)
    texts = label_texts(values)
    # A part of a table may lack some of its categories.
    whole = rows.all_labels.get(name)
    labels = [text for text in dict.fromkeys(texts if whole is None else label_texts(whole)) if text]
    # A lazy engine gives its rows in any order.
    if not is_listed and (whole is not None or isinstance(rows.source.frame, LazyTable)):
        labels.sort()
    note_look_alikes(name, pa.array(labels, pa.large_string()), all_distinct=True)
    categories = Categories(labels, is_declared, decoded(values).type).in_order()
    codes = {label: at for at, label in enumerate([*categories.labels, ""])}
    return categories, np.array([codes[text] for text in [*texts, ""]])[positions]
