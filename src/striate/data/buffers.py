"""Arrow arrays as NumPy views and back.

pyarrow's own conversions import pandas, which would double the start-up time of the command line.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from striate.arrays import Array, Mask


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Without dictionary encoding. Arrow cannot decode string views, in which Polars keeps its categories."""
    if not pa.types.is_dictionary(column.type):
        return column
    values = pa.large_string() if pa.types.is_string_view(column.type.value_type) else column.type.value_type
    return column.cast(pa.dictionary(column.type.index_type, values)).cast(values)


def view(array: pa.Array, dtype: DTypeLike, extra: int = 0) -> Array:
    """The array's fixed-width values, or with `extra=1` its string offsets. Nulls hold anything."""
    if len(array) == 0:
        return np.zeros(extra, dtype)
    return np.frombuffer(
        array.buffers()[1], dtype, len(array) + extra, array.offset * np.dtype(dtype).itemsize
    )


def _unpack(buffer: pa.Buffer, array: pa.Array) -> Mask:
    bits = np.unpackbits(
        np.frombuffer(buffer, np.uint8)[array.offset // 8 :],
        count=array.offset % 8 + len(array),
        bitorder="little",
    )
    return bits[array.offset % 8 :].view(bool)


def nulls(array: pa.Array) -> Mask | None:
    return ~_unpack(array.buffers()[0], array) if array.null_count else None


def to_mask(column: pa.Array | pa.ChunkedArray) -> Mask:
    """A boolean column, with false for null."""
    array = whole(column)
    if len(array) == 0:
        return np.zeros(0, bool)
    mask = _unpack(array.buffers()[1], array)
    return mask & _unpack(array.buffers()[0], array) if array.null_count else mask


def from_mask(mask: Mask) -> pa.Array:
    return pa.Array.from_buffers(
        pa.bool_(), len(mask), [None, pa.py_buffer(np.packbits(mask, bitorder="little"))]
    )


def from_numbers(numbers: Array) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])
