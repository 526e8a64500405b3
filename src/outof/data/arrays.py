"""Small tools for single Arrow columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outof.checks import FloatArray, Integers, Mask


def contiguous(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column in one piece, its text (if any) in the one layout that every function takes."""
    if pa.types.is_dictionary(column.type):
        if pa.types.is_string_view(column.type.value_type):
            column = column.cast(
                pa.dictionary(column.type.index_type, pa.large_string(), column.type.ordered)
            )
    elif pa.types.is_string(column.type) or pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    elif pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def decoded(column: pa.Array) -> pa.Array:
    """A categorical column as its plain values; any other column as it is."""
    return (
        contiguous(column.dictionary).take(column.indices) if pa.types.is_dictionary(column.type) else column
    )


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_large_string(column.type))


def as_text(column: pa.Array) -> pa.Array:
    """Any column as text. Floats keep every digit, whole ones lose their point, and NaN becomes null."""
    column = decoded(column)
    if getattr(column.type, "extension_name", None) == "pandas.interval":
        bands = column.type.to_pandas_dtype().__from_arrow__(column)
        return pa.array(list(map(str, bands)), pa.large_string(), mask=bands.isna())
    # Arrow would spell a duration as a bare number, in a unit that it does not name.
    if not isinstance(column.type, pa.BaseExtensionType) and not pa.types.is_duration(column.type):
        try:
            return without_nan(column).cast(pa.large_string())
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            pass
    return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.large_string())


def without_nan(column: pa.Array) -> pa.Array:
    """Engines differ on whether NaN is a value or the lack of one. Here it is always the lack."""
    if pa.types.is_floating(column.type) and pc.any(nan := pc.is_nan(column)).as_py():
        return pc.if_else(nan, None, column)
    return column


def as_doubles(column: pa.Array) -> FloatArray:
    """Arrow's numbers as NumPy's doubles, with null as NaN."""
    # Arrow's cast would give a read-only array, which NumPy copies for each `bincount` and `argmax`.
    if pa.types.is_integer(column.type):
        doubles: FloatArray = column.to_numpy(zero_copy_only=False).astype(float, copy=False)
        return doubles
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def as_mask(truths: pa.Array) -> Mask:
    """Arrow's booleans as NumPy's, with null as false."""
    mask: Mask = (truths.fill_null(False) if truths.null_count else truths).to_numpy(zero_copy_only=False)
    return mask


def distinct(column: pa.Array) -> tuple[pa.Array, Integers]:
    """A column's distinct values, null among them, and each row's position in those."""
    encoded = decoded(column).dictionary_encode(null_encoding="encode")
    return encoded.dictionary, encoded.indices.to_numpy()


def text_bytes(text: pa.Array) -> tuple[NDArray[np.uint8], Integers]:
    """The UTF-8 bytes of all the cells in a row, and the offsets that divide them."""
    _, offset_buffer, byte_buffer = text.buffers()
    if not len(text) or byte_buffer is None:
        return np.zeros(0, np.uint8), np.zeros(len(text) + 1, np.int64)
    offsets = np.frombuffer(offset_buffer, np.int64, len(text) + 1, 8 * text.offset)
    data = np.frombuffer(byte_buffer, np.uint8)[offsets[0] : offsets[-1]]
    return data, offsets - offsets[0] if offsets[0] else offsets


def is_ascii(text: pa.Array) -> bool:
    return bool(text_bytes(text)[0].max(initial=0) < 0x80)


def holds_any(text: pa.Array, characters: str, *, at_start: bool = False) -> bool:
    """A quick look for ASCII characters anywhere in the cells, or at the start of one. False is certain."""
    data, offsets = text_bytes(text)
    searched = (data.take(offsets[:-1], mode="clip") if at_start and len(data) else data).tobytes()
    return any(character in searched for character in characters.encode())


def whole_numbers(values: FloatArray) -> pa.Array:
    """A whole number cannot be infinite, so the lack of a limit is no value too."""
    return pa.array(values, mask=~np.isfinite(values)).cast(pa.int64())
