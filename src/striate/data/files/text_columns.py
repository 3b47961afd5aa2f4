"""Columns of text become numbers, dates, true/false values or tidy text, whatever file they come from."""

import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.files.cells import Batch, Cells, column_names, position_of
from striate.data.files.column import TextColumn
from striate.data.files.date_columns import check_dates, date_readings, settle_order
from striate.data.files.dates import ORDERS
from striate.data.files.number_columns import file_decimal_mark, number_reading
from striate.data.files.options import DEFAULTS, FileOptions
from striate.data.files.reading import Reading
from striate.data.files.shapes import Survey
from striate.data.files.strings import EMPTY, strings
from striate.data.source import PART_ROWS
from striate.errors import listing

MEMORY_BYTES = 128 << 20
_ROWS_WORTH_THREADS = 20_000

T = TypeVar("T")


@dataclass(frozen=True)
class TypedTable:
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    notes: list[str]
    fits_in_memory: bool


def parse_text_column(name: str, column: pa.ChunkedArray, options: FileOptions = DEFAULTS) -> pa.ChunkedArray:
    """Type a column that is in memory. Real text comes back trimmed, with nulls for missing markers."""
    starts = range(0, max(len(column), 1), PART_ROWS)
    texts = [column.slice(at, PART_ROWS).cast(pa.string()).combine_chunks().fill_null(EMPTY) for at in starts]
    cells = Cells(
        [name or "column"],
        lambda: ([text] for text in texts),
        lambda _, value: f"row {position_of(value, texts) + 1:,}",
    )
    typed = type_cells(cells, options)
    return pa.chunked_array([batch[0] for batch in typed.batches], typed.schema.types[0])


def type_cells(cells: Cells, options: FileOptions, as_text: Container[str] = ()) -> TypedTable:
    """Survey every row, then decide each column's type. The batches are converted as they are asked for."""
    names, name_notes = column_names(cells.names)
    surveys = [Survey() for _ in names]

    def read() -> Iterator[Batch]:
        return (_emptied(batch, options.missing_values) for batch in cells.batches())

    held, size = [], 0
    for batch in read():
        _each(Survey.add, surveys, batch)
        size += sum(text.nbytes for text in batch)
        held.append(batch)
        if size > MEMORY_BYTES:
            held.clear()
    fits_in_memory = size <= MEMORY_BYTES

    def batches() -> Iterable[Batch]:
        return held if fits_in_memory else read()

    def texts(position: int) -> Iterator[pa.StringArray]:
        return (batch[position] for batch in batches())

    usual_markers = options.missing_values != ()
    columns = {
        at: TextColumn(name, surveys[at], partial(texts, at), partial(cells.locate, at), usual_markers)
        for at, name in enumerate(names)
    }
    # A separator at the end of each line, or a margin in a sheet, is no column.
    columns = {at: column for at, column in columns.items() if cells.names[at] or column.filled}
    readings = _readings(columns, cells, options, as_text)
    schema = pa.schema((column.name, readings[at].kind) for at, column in columns.items())

    def convert(at: int, text: pa.StringArray) -> pa.Array:
        values = readings[at](text)
        if readings[at].date_formats:
            check_dates(columns[at], readings[at], text, values)
        return values

    typed = (
        pa.RecordBatch.from_arrays(_each(convert, columns, [batch[at] for at in columns]), schema=schema)
        for batch in batches()
    )
    return TypedTable(schema, typed, [*cells.notes, *name_notes, *_notes(columns, readings)], fits_in_memory)


def _readings(
    columns: dict[int, TextColumn], cells: Cells, options: FileOptions, as_text: Container[str]
) -> dict[int, Reading]:
    readings = {}
    for at, column in columns.items():
        if at in cells.stored_labels:
            column.usual_markers = False
        if at in cells.stored_labels or column.name in as_text or column.survey.is_free_text:
            readings[at] = column.as_text()
        elif {shape.casefold() for shape in column.values} in ({"true"}, {"false"}, {"true", "false"}):
            readings[at] = column.typed(pa.bool_())

    dates = {at: date_readings(columns[at], options.date_format) for at in columns if at not in readings}
    dates = {at: by_order for at, by_order in dates.items() if by_order}
    file_orders = set(ORDERS).intersection(*dates.values())
    readings |= {at: settle_order(columns[at], by_order, file_orders) for at, by_order in dates.items()}

    rest = {at: column for at, column in columns.items() if at not in readings}
    written = (column for at, column in rest.items() if at not in cells.stored_numbers)
    decimal = options.decimal or file_decimal_mark(written, cells.points_may_group)
    for at, column in rest.items():
        readings[at] = (
            number_reading(column, "." if at in cells.stored_numbers else decimal) or column.as_text()
        )
    return readings


def _notes(columns: dict[int, TextColumn], readings: dict[int, Reading]) -> list[str]:
    names_by_note = defaultdict(list)
    for at, column in columns.items():
        for marker in sorted(readings[at].missing & column.filled.keys()):
            names_by_note[f"Read {marker!r} as missing in {{}}."].append(column.name)
        if readings[at].note:
            names_by_note[readings[at].note].append(column.name)
    return [note.format(listing(names, 5)) for note, names in names_by_note.items()]


def _emptied(batch: Batch, missing_values: Sequence[str] | None) -> Batch:
    """The user's own markers may hold digits, as -999 does, so they go before shapes are taken."""
    if not missing_values:
        return batch
    markers = strings(marker.strip() for marker in missing_values)
    return [pc.if_else(pc.is_in(pc.utf8_trim_whitespace(text), markers), EMPTY, text) for text in batch]


def _each(work: Callable[[Any, pa.StringArray], T], keys: Iterable[Any], batch: Batch) -> list[T]:
    if not batch or len(batch[0]) < _ROWS_WORTH_THREADS:
        return list(map(work, keys, batch))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, keys, batch))
