"""Arrow strings from Python's. `pa.array` and `pa.scalar` would import pandas, which doubles a warm start."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def strings(values: Iterable[str]) -> pa.StringArray:
    encoded = [value.encode(errors="replace") for value in values]
    offsets = np.zeros(len(encoded) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(encoded)), out=offsets[1:])
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


EMPTY = strings([""])[0]
NULL = pa.nulls(1, pa.string())[0]


def null_where_in(text: pa.StringArray, values: Iterable[str]) -> pa.StringArray:
    return pc.if_else(pc.is_in(text, strings(values)), NULL, text)


def bytes_of(text: pa.StringArray) -> tuple[np.ndarray, bytes]:
    """All values end to end, and the n + 1 offsets that part them."""
    if not len(text):
        return np.zeros(1, np.int32), b""
    _, offset_buffer, data = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(text) + 1, 4 * text.offset)
    return offsets - offsets[0], data[int(offsets[0]) : int(offsets[-1])].to_pybytes() if data else b""
