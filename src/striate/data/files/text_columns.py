"""Columns of text become numbers, dates, true/false values or tidy text, whatever file they come from."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.buffers import EMPTY, strings
from striate.data.files.cells import Batch, Cells, column_names, position_of
from striate.data.files.inference import (
    TextColumn,
    check_dates,
    date_readings,
    file_decimal_mark,
    number_reading,
    settle_order,
)
from striate.data.files.notation import ORDERS, Reading, Survey
from striate.data.source import PART_ROWS
from striate.errors import StriateError, listing
from striate.options.table import DEFAULTS, FileOptions
from striate.runtime.threads import parallel_map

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


def as_written(name: str) -> str:
    """The name under which a column's untouched cells stand beside it."""
    return f"{name}\x1f"


def type_cells(
    cells: Cells, options: FileOptions, as_text: Container[str] = (), needed: Container[str] | None = None
) -> TypedTable:
    """Survey every row, then decide each column's type. The batches are converted as they are asked for.

    `needed` is for a table that will be written again. Every column then also comes `as_written`, and one
    that is not needed stays text where its type is in doubt or would lose something.
    """
    names, name_notes = column_names(cells.names)
    surveys = [Survey() for _ in names]

    def read() -> Iterator[Batch]:
        for batch in cells.batches():
            yield [*_emptied(batch, options.missing_values), *(() if needed is None else batch)]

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
    spare = {at for at in columns if needed is not None and names[at] not in needed}
    readings = _readings(columns, cells, options, as_text, spare)
    written = [] if needed is None else list(columns)
    schema = pa.schema(
        [(names[at], readings[at].kind) for at in columns]
        + [(as_written(names[at]), pa.string()) for at in written]
    )

    def convert(at: int, text: pa.StringArray) -> pa.Array:
        values = readings[at](text)
        if readings[at].date_formats:
            check_dates(columns[at], readings[at], text, values)
        return values

    typed = (
        pa.RecordBatch.from_arrays(
            _each(convert, columns, [batch[at] for at in columns])
            + [batch[len(names) + at] for at in written],
            schema=schema,
        )
        for batch in batches()
    )
    notes = _notes({at: column for at, column in columns.items() if at not in spare}, readings)
    return TypedTable(schema, typed, [*cells.notes, *name_notes, *notes], fits_in_memory)


def _readings(
    columns: dict[int, TextColumn],
    cells: Cells,
    options: FileOptions,
    as_text: Container[str],
    spare: set[int],
) -> dict[int, Reading]:
    readings = {}

    @contextmanager
    def sparing(at: int) -> Iterator[None]:
        try:
            yield
        except StriateError:
            if at not in spare:
                raise
            readings[at] = columns[at].as_text()

    for at, column in columns.items():
        if at in cells.stored_labels:
            column.usual_markers = False
        if at in cells.stored_labels or column.name in as_text or column.survey.is_free_text:
            readings[at] = column.as_text()
        elif {shape.casefold() for shape in column.values} in ({"true"}, {"false"}, {"true", "false"}):
            readings[at] = column.typed(pa.bool_())

    left_as_text = {at: column for at, column in columns.items() if column.name in as_text}
    dates = {}
    for at in [at for at in columns if at not in readings]:
        with sparing(at):
            if by_order := date_readings(columns[at], options.date_format):
                dates[at] = by_order
    file_orders = set(ORDERS).intersection(*dates.values())
    if any(len({by_order[order] for order in file_orders}) > 1 for by_order in dates.values()):
        for column in left_as_text.values():
            with suppress(StriateError):
                file_orders &= set(date_readings(column, options.date_format) or ORDERS)
    for at, by_order in dates.items():
        with sparing(at):
            readings[at] = settle_order(columns[at], by_order, file_orders)
            for text in columns[at].texts() if at in spare else ():
                check_dates(columns[at], readings[at], text, readings[at](text))

    rest = {at: column for at, column in columns.items() if at not in readings}
    stored = {*cells.stored_numbers, *cells.stored_labels}
    decimal = options.decimal or file_decimal_mark(
        (column for at, column in rest.items() if at not in stored),
        (column for at, column in left_as_text.items() if at not in stored),
        cells.points_may_group,
    )
    for at, column in rest.items():
        with sparing(at):
            mark = "." if at in cells.stored_numbers else decimal
            readings[at] = number_reading(column, mark) or column.as_text()
    return readings | {at: columns[at].as_text() for at in spare if readings[at].note}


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


def _each[T](work: Callable[[Any, pa.StringArray], T], keys: Iterable[Any], batch: Batch) -> list[T]:
    if not batch or len(batch[0]) < _ROWS_WORTH_THREADS:
        return list(map(work, keys, batch, strict=False))
    return parallel_map(lambda pair: work(*pair), list(zip(keys, batch, strict=False)))
