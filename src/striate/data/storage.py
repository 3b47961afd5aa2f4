"""How a column's values are stored, and how numbers, dates and times become one NumPy array of numbers."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from striate.arrays import Array, Floats, Mask
from striate.data import buffers
from striate.data.missing import BLANK_PATTERN
from striate.errors import StriateError

Storage = Literal[
    "integer",
    "float",
    "float32",
    "decimal",
    "text",
    "boolean",
    "date",
    "datetime",
    "datetime-utc",
    "time",
    "duration",
    "list",  # Only conditions on tags have it.
]
Value = bool | int | float | str | date | datetime | time | timedelta

FLOATS: tuple[Storage, ...] = ("float", "float32")
NUMBERS: tuple[Storage, ...] = ("integer", *FLOATS, "decimal")
CALENDAR = ("date", "datetime", "datetime-utc")
TEMPORAL = (*CALENDAR, "time", "duration")

NUMBER_PATTERN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_MICROSECONDS = {"day": 86_400 * 10**6, "s": 10**6, "ms": 10**3, "us": 1}
_DATETIME_RANGE = (datetime.min - _EPOCH) // _MICROSECOND, (datetime.max - _EPOCH) // _MICROSECOND


def storage_of(arrow_type: pa.DataType) -> Storage | None:
    """None for lists, structs, bytes and whatever else cannot be put in a condition."""
    types = pa.types
    if types.is_dictionary(arrow_type):
        return storage_of(arrow_type.value_type)
    if types.is_integer(arrow_type):
        return "integer"
    if types.is_large_string(arrow_type) or types.is_string(arrow_type) or types.is_string_view(arrow_type):
        return "text"
    if types.is_decimal(arrow_type):
        return "decimal"
    if types.is_float64(arrow_type) or types.is_null(arrow_type):
        return "float"
    if types.is_floating(arrow_type):
        return "float32"
    if types.is_boolean(arrow_type):
        return "boolean"
    if types.is_date(arrow_type):
        return "date"
    if types.is_timestamp(arrow_type):
        return "datetime-utc" if arrow_type.tz else "datetime"
    if types.is_time(arrow_type):
        return "time"
    return "duration" if types.is_duration(arrow_type) else None


def is_plain_text(arrow_type: pa.DataType) -> bool:
    """Text that is not dictionary-encoded, which would mark it as categories."""
    return storage_of(arrow_type) == "text" and not pa.types.is_dictionary(arrow_type)


def common_type(*types: pa.DataType) -> pa.DataType:
    """The type that holds the values of all. Raises an ArrowException if there is none."""
    if len({pa.types.is_dictionary(one) for one in types}) > 1:
        types = tuple(one.value_type if pa.types.is_dictionary(one) else one for one in types)
    if len({one.tz for one in types if getattr(one, "tz", None)}) > 1:
        types = tuple(pa.timestamp(one.unit, "UTC") if getattr(one, "tz", None) else one for one in types)
    schemas = [pa.schema({"column": one}) for one in types]
    return pa.unify_schemas(schemas, promote_options="permissive").types[0]


def to_number(value: Value) -> int | float:
    """A number as it is; a date, time or duration in microseconds."""
    match value:
        case datetime():
            return (value - (_EPOCH.replace(tzinfo=UTC) if value.tzinfo else _EPOCH)) // _MICROSECOND
        case date():
            return to_number(datetime.combine(value, time()))
        case time():
            return to_number(datetime.combine(_EPOCH, value))
        case timedelta():
            return value // _MICROSECOND
        case str():
            return float(value)
    return value


def from_number(number: int | float, storage: Storage) -> Value:
    if storage not in TEMPORAL:
        is_whole = isinstance(number, float) and number.is_integer() and abs(number) < 1e15
        return int(number) if is_whole else number
    elapsed = int(number) * _MICROSECOND
    if storage == "duration":
        return elapsed
    moment = _EPOCH + elapsed
    if storage == "date":
        return moment.date()
    if storage == "time":
        return moment.time()
    return moment.replace(tzinfo=UTC) if storage == "datetime-utc" else moment


class Numbers(NamedTuple):
    """A column as int32, int64 or float64. A missing value repeats a present one, so kernels need no mask."""

    values: Array
    missing: Mask | None

    def at(self, rows: Array) -> Numbers:
        return Numbers(self.values[rows], None if self.missing is None else self.missing[rows])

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
    low, high = (-(2**62), 2**62) if pa.types.is_duration(kind) else _DATETIME_RANGE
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
