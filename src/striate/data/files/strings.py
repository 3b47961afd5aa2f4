"""Arrow strings from Python's, without `pa.array` and `pa.scalar`, which import pandas."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from striate.arrays import Array
from striate.data.buffers import view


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
    """All values end to end, and the n + 1 offsets that part them."""
    offsets, data = view(text, np.int32, extra=1), text.buffers()[2]
    return offsets - offsets[0], data[int(offsets[0]) : int(offsets[-1])].to_pybytes() if data else b""
