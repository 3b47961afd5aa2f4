"""How a column's values are stored, and how dates and times map to the numbers that are cut."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

import pyarrow as pa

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
]
Value = bool | int | float | str | date | datetime | time | timedelta

FLOATS: tuple[Storage, ...] = ("float", "float32")
NUMBERS: tuple[Storage, ...] = ("integer", *FLOATS, "decimal")
CALENDAR = ("date", "datetime", "datetime-utc")
TEMPORAL = (*CALENDAR, "time", "duration")

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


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
        return (
            int(number)
            if isinstance(number, float) and number.is_integer() and abs(number) < 1e15
            else number
        )
    elapsed = int(number) * _MICROSECOND
    if storage == "duration":
        return elapsed
    moment = _EPOCH + elapsed
    if storage == "date":
        return moment.date()
    if storage == "time":
        return moment.time()
    return moment.replace(tzinfo=UTC) if storage == "datetime-utc" else moment
