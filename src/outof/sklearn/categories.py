"""The columns of an estimator's input as Arrow arrays, and their labels as numbers from 0."""

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.utils.validation import check_array

from outof.checks import FloatArray, Integers
from outof.data.arrays import contiguous, decoded, without_nan
from outof.data.frames import to_arrow
from outof.errors import InputError


def columns_of(table: object) -> list[pa.Array]:
    """A dataframe's columns keep their own types, so that text never becomes Python objects."""
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and all(frame.shape):
        return [to_arrow(column) for column in frame.iter_columns()]
    # NumPy would turn a list of numbers and text into text throughout.
    kind = object if isinstance(table, list) and np.asarray(table).dtype.kind == "U" else None
    return [as_column(values) for values in check_array(table, dtype=kind, ensure_all_finite=False).T]


def as_column(values: object) -> pa.Array:
    """One that mixes types comes as text, as a dataframe's does."""
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return to_arrow(series)
    array = np.asarray(values)
    try:
        return contiguous(pa.array(array, from_pandas=True))
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        cells = [None if cell is None or cell != cell else str(cell) for cell in array]
        return pa.array(cells, pa.large_string())


def numbered(column: pa.Array) -> tuple[pa.Array, Integers]:
    """The distinct labels, with a null last if any is missing, and each row's place among them."""
    coded = column if pa.types.is_dictionary(column.type) else without_nan(column).dictionary_encode()
    labels, codes = contiguous(coded.dictionary), coded.indices
    if codes.null_count:
        codes = codes.cast(pa.int32()).fill_null(len(labels))
        labels = pa.concat_arrays([labels, pa.nulls(1, labels.type)])
    return labels, codes.to_numpy().astype(np.intp)


def in_order(labels: pa.Array, codes: Integers) -> tuple[pa.Array, Integers]:
    """The same with the labels sorted, and without any that a categorical type lists but no row has."""
    order = pc.sort_indices(labels).to_numpy().astype(np.intp)
    order = order[np.bincount(codes, minlength=len(labels))[order] > 0]
    places = np.zeros(len(labels), np.intp)
    places[order] = np.arange(len(order))
    return labels.take(order), places[codes]


def places_among(known: pa.Array, column: pa.Array, name: str) -> Integers:
    """Each row's place among the `known` labels, or `len(known)` for a new label."""
    labels, codes = numbered(column)
    if labels.null_count == len(labels):
        labels = pa.nulls(len(labels), known.type)
    elif known.null_count == len(known):
        known = pa.nulls(len(known), labels.type)
    elif labels.type != known.type:
        if _kind(labels.type) != _kind(known.type):
            raise InputError(
                f"{name} holds {_kind(labels.type)}, but held {_kind(known.type)} when the encoder was "
                "fitted, so no label would be known. Convert the column."
            )
        # pandas turns whole numbers into floats when one of them is missing.
        floating = pa.types.is_floating(labels.type) or pa.types.is_floating(known.type)
        common = pa.float64() if floating else pa.int64() if _kind(known.type) == "numbers" else known.type
        labels, known = labels.cast(common, safe=False), known.cast(common, safe=False)
    return pc.index_in(labels, value_set=known).fill_null(len(known)).to_numpy()[codes]


def _kind(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return "numbers"
    return "dates" if pa.types.is_temporal(kind) else "text" if pa.types.is_large_string(kind) else str(kind)


def as_times(column: pa.Array, name: str) -> tuple[FloatArray, bool]:
    """Numbers as they are, or dates in days; and whether they were dates."""
    column = without_nan(decoded(column))
    is_date = pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)
    if not is_date and _kind(column.type) != "numbers":
        raise InputError(f"{name} holds {_kind(column.type)}. The time must be dates or numbers: convert it.")
    times = column.to_numpy(zero_copy_only=False)
    times = (times - np.datetime64(0, "D")) / np.timedelta64(1, "D") if is_date else times.astype(float)
    if not (known := np.isfinite(times)).all():
        raise InputError(f"{name} has no time at index {known.argmin()}. Fill it in, or leave the row out.")
    return times, is_date
