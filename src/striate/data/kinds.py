"""Each column's kind: as the user declares it, or else as its storage suggests."""

from collections.abc import Mapping, Sequence
from datetime import datetime, time

import pyarrow as pa

from striate.data import buffers
from striate.data.column import MAX_BINS, ColumnType, Kind
from striate.data.labels import to_labels
from striate.data.source import Source
from striate.data.storage import CALENDAR, Storage, Value, from_number, storage_of, to_number
from striate.errors import StriateError, check_choice, unknown

# Field metadata that marks a dataframe's text column as holding numbers.
NUMBERS_AS_TEXT = {b"striate": b"numbers"}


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
        else:
            kind = (
                "numeric"
                if storage == "text" and field.metadata == NUMBERS_AS_TEXT
                else _natural_kind(storage)
            )
            types[field.name] = ColumnType(field.name, kind, storage)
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
    if choice == "nominal":
        return ColumnType(name, "nominal", storage, declared=True)
    if choice == "numeric":
        kind = "numeric" if storage == "text" else _natural_kind(storage)
        return ColumnType(name, kind, storage, declared=True)
    if choice == "ordinal" or not isinstance(choice, Sequence):
        raise StriateError(
            f"To make {name!r} ordinal, give its levels in order, such as ['low', 'mid', 'high']."
        )
    if isinstance(choice, str):
        raise unknown("column type", choice, ["numeric", "nominal"])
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
        return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}.get(
            value.lower(), value
        )
    try:
        if storage in CALENDAR:
            return from_number(to_number(datetime.fromisoformat(value)), storage)
        if storage == "time":
            return time.fromisoformat(value)
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    except ValueError:
        return value
