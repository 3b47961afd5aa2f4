"""Conditions on a table as its owner has it: with the padding, markers and spellings that Striate's reader removed."""

import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import replace
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, PlainSerializer

from striate.data import buffers
from striate.data.labels import to_labels
from striate.data.missing import is_marker
from striate.data.reading import ColumnReading, label_key, tidied
from striate.data.storage import NUMBER_PATTERN, NUMBERS, storage_of, to_numbers
from striate.data.table import Table
from striate.errors import StriateError
from striate.rules.conditions import Condition, Interval, ValueSet

Readings = Mapping[str, ColumnReading]
StoredReadings = Annotated[
    Readings,
    PlainSerializer(lambda readings: {name: reading.to_dict() for name, reading in readings.items()}),
    Field(exclude_if=operator.not_),
]


class Cleaning(NamedTuple):
    """What SQL or dataframe code does to a column before it compares. It leaves a clean column as it is.

    `parses` is for numbers, dates or truth values that any plain reader takes for text, and `may_be_text` for those
    that a dataframe's reader does. `markers` are the cells to make null, besides those that do not parse.
    `date_format` is one that a plain reader might mistake, and `codes` are labels that it might take for numbers.
    """

    trims: bool = False
    markers: tuple[str, ...] = ()
    parses: bool = False
    may_be_text: bool = False
    date_format: str = ""
    codes: tuple[str, ...] = ()


def labels_in(conditions: Iterable[Condition]) -> dict[str, set[str]]:
    labels = defaultdict[str, set[str]](set)
    for condition in conditions:
        if isinstance(condition, ValueSet) and condition.storage == "text":
            labels[condition.column].update(map(str, condition.values))
    return dict(labels)


def readings_of(table: Table, names: Iterable[str], labels: Mapping[str, Iterable[str]] = {}) -> Readings:
    """How these columns were written. Of spellings, only those of the `labels` are kept."""
    readings = {}
    for name in names:
        if reading := table.source.readings.get(name):
            if reading.spellings:
                spellings = reading.for_labels(sorted(labels.get(name, ()))).spellings.items()
                kept = {label: cells for label, cells in spellings if cells != (label,) or is_marker(label)}
                reading = replace(reading, spellings=kept)
            readings[name] = reading
        elif name in labels and _has_one_spelling(table, name):
            readings[name] = ColumnReading()
    return readings


def _has_one_spelling(table: Table, name: str) -> bool:
    """Whether no two labels of a typed table look alike, so that a look-alike in new rows is the same label."""
    try:
        column = table.columns[table.index_of(name)]
    except StriateError:
        return False
    return not column.has_other and _are_unlike(
        tuple(str(value) for code in range(len(column.levels)) for value in column.values_of(code))
    )


@lru_cache(maxsize=64)
def _are_unlike(labels: tuple[str, ...]) -> bool:
    keys = {label_key(label) for label in labels if label == tidied(label) != "" and not is_marker(label)}
    return len(keys) == len(labels)


def merged(readings: Iterable[Readings], labels: Mapping[str, Iterable[str]] = {}) -> Readings:
    """One reading for each column, which knows all spellings, and the `labels` that new spellings may join."""
    found: dict[str, ColumnReading] = {}
    for each in readings:
        for name, reading in each.items():
            if (first := found.setdefault(name, reading)) is not reading and reading.spellings:
                found[name] = replace(first, spellings={**reading.spellings, **first.spellings})
    for name in found.keys() & labels.keys():
        own = {label: (label,) for label in sorted(labels[name])}
        found[name] = replace(found[name], spellings={**own, **found[name].spellings})
    return found


def for_new_file(readings: Readings, labels: Mapping[str, Iterable[str]]) -> Readings:
    """For the reader to follow. Labels of which no more is known must be spelt exactly."""
    return merged([readings, dict.fromkeys(labels, ColumnReading(is_exact=True))], labels)


def as_written(conditions: Iterable[Condition], readings: Readings) -> list[tuple[Condition, Cleaning]]:
    """Each condition with every spelling of its labels, and how its column is to be cleaned."""
    return [_as_written(condition, readings.get(condition.column)) for condition in conditions]


def _as_written(condition: Condition, reading: ColumnReading | None) -> tuple[Condition, Cleaning]:
    if reading is None:
        return condition, Cleaning()
    if reading.kind == "text":
        markers, codes = reading.missing, tuple[str, ...]()
        if isinstance(condition, ValueSet):
            cells = (
                cell for label in map(str, condition.values) for cell in (label, *reading.cells_of(label))
            )
            condition = replace(condition, values=tuple(dict.fromkeys(cells)))
            markers = markers if condition.negated else ()
            codes = _numbers_among(map(str, condition.values))
        return condition, Cleaning(reading.is_padded, markers, codes=codes)
    numbers = _numbers_among(reading.missing) if condition.storage in NUMBERS else ()
    if reading.is_converted:  # Parsing would make nulls of such cells, where a comparison fails aloud.
        return condition, Cleaning(markers=numbers, date_format=next(iter(reading.date_formats), ""))
    may_be_text = reading.is_padded or reading.kind in ("date", "time")
    return condition, Cleaning(False, numbers, len(numbers) < len(reading.missing), may_be_text)


def needs_integers(condition: Condition) -> bool:
    """Whether it names a whole number that no float holds."""
    named: Any = (
        (condition.low, condition.high)
        if isinstance(condition, Interval)
        else getattr(condition, "values", ())
    )
    return condition.storage == "integer" and any(abs(value or 0) >= 2**53 for value in named)


def _numbers_among(markers: Iterable[str]) -> tuple[str, ...]:
    return tuple(marker for marker in markers if re.fullmatch(NUMBER_PATTERN, marker, re.ASCII))


def as_read(values: pa.ChunkedArray, name: str, reading: ColumnReading) -> pa.ChunkedArray:
    """A column of a typed table, with the labels and the missing values that its cells had in the first one."""
    storage = storage_of(values.type)
    if storage in NUMBERS and (markers := _numbers_among(reading.missing)):
        is_marked = np.isin(to_numbers(values, name).values, list(map(float, markers)))
        values = buffers.plain(values)
        return pc.if_else(buffers.from_mask(is_marked), pa.nulls(len(values), values.type), values)
    if storage != "text":
        return values
    if reading.decimal == "," and values.null_count < len(values):
        raise StriateError(
            f"Column {name!r} had a decimal comma when the rule was found, and here it is text. "
            "Convert it to numbers, or give the file itself."
        )
    indices, levels = to_labels(values, name)
    cells = buffers.strings(str(level or "") for level in levels)
    labels = reading.labels_of(cells)
    if labels.to_pylist() == levels:
        return values
    return pa.chunked_array([labels.take(buffers.from_numbers(indices.astype(np.int64)))])


def caveats(readings: Readings) -> list[str]:
    """What SQL cannot do to the file's own cells."""
    return [
        f"Column {name!r} must hold the values as Striate read them. It converted the file's cells"
        f"{_notation(reading)}, which this SQL cannot do. Load the table that "
        "striate.read_table(path).to_arrow() gives."
        for name, reading in readings.items()
        if reading.is_converted
    ]


def _notation(reading: ColumnReading) -> str:
    signs = [*reading.date_formats, reading.unit, "decimal comma" if reading.decimal == "," else ""]
    return f" ({', '.join(filter(None, signs))})" if any(signs) else ""
