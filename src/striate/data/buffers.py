"""Arrow arrays as NumPy views and back.

pyarrow's own conversions, `pa.array` and `pa.scalar` among them, import pandas, which would double the
start-up time of the command line.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

from striate.arrays import Array, Mask


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """As one contiguous array, copied only if it has several chunks."""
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


def without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow cannot pick rows of string views, which is how Polars hands over text."""
    kind = column.type
    if isinstance(kind, pa.LargeListType | pa.FixedSizeListType) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.large_list(pa.large_string()))
    return column.cast(pa.large_string()) if pa.types.is_string_view(kind) else column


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


def strings(values: Iterable[str]) -> pa.StringArray:
    encoded = [value.encode(errors="replace") for value in values]
    offsets = np.zeros(len(encoded) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(encoded)), out=offsets[1:])
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


EMPTY = strings([""])[0]
NULL = pa.nulls(1, pa.string())[0]


def null_where_in(text: pa.StringArray, values: Iterable[str]) -> pa.StringArray:
    return pc.if_else(pc.is_in(text, strings(values)), NULL, text)


def bytes_of(text: pa.StringArray) -> tuple[Array, bytes]:
    """The n + 1 offsets of the values, and all their bytes end to end."""
    offsets, data = view(text, np.int32, extra=1), text.buffers()[2]
    return offsets - offsets[0], data[int(offsets[0]) : int(offsets[-1])].to_pybytes() if data else b""


def binary(content: bytes) -> pa.Array:
    """An array of this one value, without a copy."""
    offsets = pa.py_buffer(np.array([0, len(content)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(content)])
