"""A column of numbers, dates or times as one NumPy array."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from striate.arrays import Array, Floats, Mask
from striate.data import buffers
from striate.data.storage import to_number
from striate.errors import StriateError

NUMBER_PATTERN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
BLANK_PATTERN = r"(?i)^(|na|n/a|nan|null|none|\?|-|\.)$"

_MICROSECONDS = {"day": 86_400 * 10**6, "s": 10**6, "ms": 10**3, "us": 1}
_CALENDAR = int(to_number(datetime.min)), int(to_number(datetime.max))


class Numbers(NamedTuple):
    """`values` is int32, int64 or float64. Where a value is missing, it repeats one that is present."""

    values: Array
    missing: Mask | None

    def floats(self) -> Floats:
        """With NaN for missing."""
        values = self.values.astype(np.float64, copy=False)
        return values if self.missing is None else np.where(self.missing, np.nan, values)


def to_numbers(column: pa.Array | pa.ChunkedArray, name: str) -> Numbers:
    array = _numeric_array(column, name)
    values, missing = _fixed_width(array), buffers.nulls(array)
    if values.dtype.kind == "f" and len(values) and np.isnan(values.min()):
        missing = np.isnan(values) if missing is None else missing | np.isnan(values)
    if missing is not None:
        values = np.where(missing, 0 if missing.all() else values[missing.argmin()], values)
    values.flags.writeable = False  # So that each kernel is compiled for one kind of array.
    return Numbers(values, missing)


def _numeric_array(column: pa.Array | pa.ChunkedArray, name: str) -> pa.Array:
    types = pa.types
    column = buffers.plain(column)
    kind = column.type
    if types.is_decimal(kind):  # Through text, because the direct cast does not round to nearest.
        column = column.cast(pa.string()).cast(pa.float64())
    elif types.is_boolean(kind) or types.is_null(kind):
        column = column.cast(pa.int32())
    elif not types.is_primitive(kind):
        column = _parse(buffers.whole(column.cast(pa.large_string())), name)
    return buffers.whole(column)


def _fixed_width(array: pa.Array) -> Array:
    kind, size = array.type, array.type.bit_width // 8
    if pa.types.is_floating(kind):
        with np.errstate(invalid="ignore"):  # Null slots may hold any bits.
            return buffers.view(array, f"f{size}").astype(np.float64, copy=False)
    if pa.types.is_unsigned_integer(kind):
        unsigned = buffers.view(array, f"u{size}")
        too_large = size == 8 and (pc.max(array).as_py() or 0) >= 2**63
        return unsigned.astype(np.float64 if too_large else np.int32 if size < 4 else np.int64)
    signed = buffers.view(array, f"i{size}")
    if pa.types.is_integer(kind):
        return signed.astype(np.int32) if size < 4 else signed
    unit = "day" if pa.types.is_date32(kind) else "ms" if pa.types.is_date64(kind) else kind.unit
    if unit == "ns":
        return signed // 1000
    # Databases write "infinity" for an open end, which no Python date can hold.
    step = _MICROSECONDS[unit]
    low, high = (-(2**62), 2**62) if pa.types.is_duration(kind) else _CALENDAR
    return np.asarray(signed.astype(np.int64, copy=False).clip(low // step, high // step) * step)


def _parse(text: pa.Array, name: str) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
    is_number = pc.match_substring_regex(text, NUMBER_PATTERN)
    others = text.filter(pc.invert(pc.or_(is_number, pc.match_substring_regex(text, BLANK_PATTERN))))
    if len(others):
        raise StriateError(
            f"Column {name!r} is used as numbers but holds {others[0].as_py()!r}. "
            "Correct that value, or use the column as nominal."
        )
    return pc.if_else(is_number, text, pa.nulls(len(text), text.type)).cast(pa.float64())
