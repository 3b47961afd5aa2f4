"""Each column's kind, declared or inferred from its storage, and the values that users type for a column."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from numbers import Real
from typing import Any

import pyarrow as pa

from striate.data import buffers
from striate.data.column import MAX_BINS, Column, ColumnType, Kind
from striate.data.labels import to_labels
from striate.data.source import Source
from striate.data.storage import CALENDAR, TEMPORAL, Storage, Value, from_number, storage_of, to_number
from striate.errors import StriateError, check_choice, unknown

# Field metadata that marks a dataframe's text column as holding numbers.
NUMBERS_AS_TEXT = {b"striate": b"numbers"}

_TRUTH_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_DAY = to_number(timedelta(days=1))
# By storage: the type of a boundary, and what a message asks for. Any other storage takes a number.
_BOUNDARY_TYPES: dict[str, tuple[type, str]] = {
    **dict.fromkeys(CALENDAR, (date, "a date such as 2024-03-31")),
    "time": (time, "a time such as 14:30"),
    "duration": (timedelta, "a number of seconds as text, or a timedelta"),
}


def column_types(
    source: Source, declared: Mapping[str, str | Sequence[Value]]
) -> dict[str, ColumnType | None]:
    """For every column of the source, in order; None for those that no condition can describe."""
    for name in declared:
        check_choice("column", name, source.schema.names)
    types: dict[str, ColumnType | None] = {}
    for field in source.schema:
        storage = storage_of(field.type)
        if storage is None:
            types[field.name] = None
        elif field.name in declared:
            types[field.name] = _declared(field.name, storage, declared[field.name])
        elif pa.types.is_dictionary(field.type):
            types[field.name] = _categories(source, field, storage)
        elif storage == "text" and field.metadata == NUMBERS_AS_TEXT:
            types[field.name] = ColumnType(field.name, "numeric", storage)
        else:
            types[field.name] = ColumnType(field.name, _natural_kind(storage), storage)
    return types


def _natural_kind(storage: Storage) -> Kind:
    if storage in CALENDAR:
        return "date"
    return "nominal" if storage == "text" else "boolean" if storage == "boolean" else "numeric"


def _categories(source: Source, field: pa.Field, storage: Storage) -> ColumnType:
    if field.type.ordered:
        columns = (part([field.name]).column(0) for part in source.parts)
        filled = next(
            (column for column in columns if column.null_count < len(column)), pa.nulls(0, field.type)
        )
        labels = to_labels(buffers.whole(filled).dictionary, field.name)
        order = tuple(level for index in labels.indices if (level := labels.levels[index]) is not None)
        if len(order) <= MAX_BINS:
            return ColumnType(field.name, "ordinal", storage, order)
        return ColumnType(field.name, _natural_kind(storage), storage)
    return ColumnType(field.name, "nominal", storage)


def _declared(name: str, storage: Storage, choice: str | Sequence[Value]) -> ColumnType:
    if choice == "tags" and storage != "text":
        raise StriateError(f"Column {name!r} holds neither text nor lists, so it has no tags.")
    if choice in ("nominal", "tags"):  # Only a search for subgroups takes the tags apart.
        return ColumnType(name, "nominal", storage, declared=True)
    if choice == "numeric":
        kind = "numeric" if storage == "text" else _natural_kind(storage)
        return ColumnType(name, kind, storage, declared=True)
    if choice == "ordinal" or not isinstance(choice, Sequence):
        raise StriateError(
            f"To make {name!r} ordinal, give its levels in order, such as ['low', 'mid', 'high']."
        )
    if isinstance(choice, str):
        raise unknown("column type", choice, ["numeric", "nominal", "tags"])
    order = tuple(as_level(level, storage) for level in choice)
    if len(set(order)) < len(order):
        raise StriateError(f"The order of {name!r} lists a value twice. Give each level once.")
    return ColumnType(name, "ordinal", storage, order, declared=True)


def as_level(value: Value, storage: Storage) -> Value:
    """A value that the user typed, perhaps on the command line, as the column would hold it."""
    if storage == "text":
        return str(value)
    if not isinstance(value, str):
        return value
    if storage == "boolean":
        return _TRUTH_VALUES.get(value.lower(), value)
    try:
        parsed = _parse(value, storage)
    except OverflowError, ValueError:
        return value
    return from_number(to_number(parsed), storage) if storage in CALENDAR else parsed


def read_boundary(column: Column, given: Any) -> Value:
    """A boundary that the user gave, as text or as a value, in the type of the column's values.

    Among dates, a time after midnight moves up to the next day, since no value lies in between.
    """
    storage = column.type.storage
    expected, example = _BOUNDARY_TYPES.get(storage, (Real, "a plain number such as 1234.5"))
    try:
        value = _parse(given.strip().replace("−", "-"), storage) if isinstance(given, str) else given
        number = to_number(value)
        if not (isinstance(value, expected) and math.isfinite(number)):
            raise ValueError(given)
        if storage == "date":
            number = -(-number // _DAY) * _DAY
        return from_number(number, storage) if storage in TEMPORAL else number
    except (OverflowError, TypeError, ValueError) as error:
        raise StriateError(f"{given!r} cannot be a boundary of {column.name!r}. Give {example}.") from error


def _parse(text: str, storage: Storage) -> Value:
    if storage in CALENDAR:
        return datetime.fromisoformat(text)
    if storage == "time":
        return time.fromisoformat(text)
    if storage == "duration":
        return timedelta(seconds=float(text))
    return int(text) if text.lstrip("+-").isdigit() else float(text)
