"""Columns of text become numbers, dates, true/false values or tidy text, whatever file they come from."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.buffers import EMPTY, strings
from striate.data.files.cells import Batch, Cells, column_names, position_of
from striate.data.files.codes import code_note
from striate.data.files.inference import (
    TextColumn,
    check_dates,
    clock_parser,
    date_parsers,
    file_decimal_mark,
    number_parser,
    settle_order,
    shows_point,
)
from striate.data.files.notation import ORDERS, Parser, ShapeCounts
from striate.data.files.zones import in_written_zone
from striate.data.reading import ColumnReading
from striate.data.source import PART_ROWS
from striate.data.spellings import joining_notes
from striate.errors import StriateError, listing
from striate.options.table import DEFAULTS, FileOptions
from striate.runtime.threads import parallel_map

MEMORY_BYTES = 128 << 20
_ROWS_WORTH_THREADS = 20_000


@dataclass(frozen=True)
class TypedTable:
    """A table whose types are known, and whose batches are converted as they are asked for."""

    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    notes: list[str]
    fits_in_memory: bool
    readings: dict[str, ColumnReading]


def parse_text_column(name: str, column: pa.ChunkedArray, options: FileOptions = DEFAULTS) -> pa.ChunkedArray:
    """Type a column that is in memory. Real text comes back trimmed, with nulls for missing markers."""
    starts = range(0, max(len(column), 1), PART_ROWS)
    texts = [
        column.slice(index, PART_ROWS).cast(pa.string()).combine_chunks().fill_null(EMPTY) for index in starts
    ]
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
    cells: Cells,
    options: FileOptions,
    as_text: Container[str] = (),
    needed: Container[str] | None = None,
    earlier: Mapping[str, ColumnReading] | None = None,
) -> TypedTable:
    """Survey every row, then decide each column's type.

    `needed` is for a table that will be written again. Every column then also comes `as_written`, and one
    that is not needed stays text where its type is in doubt or would lose something. `earlier` are the
    readings of another file, to be followed here.
    """
    names, name_notes = column_names(cells.names)
    surveys = [ShapeCounts() for _ in names]
    own_markers: dict[int, set[str]] = defaultdict(set)

    def read() -> Iterator[Batch]:
        for batch in cells.batches():
            blanked = _without_markers(batch, options.missing_values, own_markers)
            yield [*blanked, *(() if needed is None else batch)]

    held, size = [], 0
    for batch in read():
        _map_columns(ShapeCounts.add, surveys, batch[: len(names)])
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
        index: TextColumn(
            name,
            surveys[index],
            partial(texts, index),
            partial(cells.locate, index),
            usual_markers,
            (earlier or {}).get(name),
            keeps_spelling=name in as_text or index in cells.stored_labels,
        )
        for index, name in enumerate(names)
    }
    # A separator at the end of each line, or a margin in a sheet, is no column.
    columns = {index: column for index, column in columns.items() if cells.names[index] or column.filled}
    unneeded = {index for index in columns if needed is not None and names[index] not in needed}
    parsers = _parsers(columns, cells, options, as_text, unneeded)
    written = [] if needed is None else list(columns)
    schema = pa.schema(
        [(names[index], parsers[index].kind) for index in columns]
        + [(as_written(names[index]), pa.string()) for index in written]
    )

    def convert(index: int, text: pa.StringArray) -> pa.Array:
        values = parsers[index](text)
        if parsers[index].date_formats:
            check_dates(columns[index], parsers[index], text, values)
        return values

    def convert_batch(batch: Batch) -> pa.RecordBatch:
        converted = _map_columns(convert, columns, [batch[index] for index in columns])
        return pa.RecordBatch.from_arrays(
            converted + [batch[len(names) + index] for index in written], schema=schema
        )

    notes = _notes({index: column for index, column in columns.items() if index not in unneeded}, parsers)
    readings = {names[index]: columns[index].reading(parsers[index], own_markers[index]) for index in columns}
    joined = {names[index]: readings[names[index]] for index in columns if index not in unneeded}
    notes = [*cells.notes, *name_notes, *notes, *joining_notes({} if earlier else joined)]
    return TypedTable(schema, map(convert_batch, batches()), notes, fits_in_memory, readings)


def _parsers(
    columns: dict[int, TextColumn],
    cells: Cells,
    options: FileOptions,
    as_text: Container[str],
    unneeded: set[int],
) -> dict[int, Parser]:
    parsers = {}

    @contextmanager
    def text_if_unneeded(index: int) -> Iterator[None]:
        try:
            yield
        except StriateError:
            if index not in unneeded:
                raise
            parsers[index] = columns[index].as_text()

    for index, column in columns.items():
        if index in cells.stored_labels:
            column.usual_markers = False
        was_text = column.earlier and column.earlier.kind == "text"
        if index in cells.stored_labels or column.name in as_text or was_text or column.survey.is_free_text:
            parsers[index] = column.as_text()
        elif {shape.casefold() for shape in column.values} in ({"true"}, {"false"}, {"true", "false"}):
            parsers[index] = column.typed(pa.bool_())

    left_as_text = {index: column for index, column in columns.items() if column.name in as_text}
    dates = {}
    for index in [index for index in columns if index not in parsers]:
        with text_if_unneeded(index):
            if clock := clock_parser(columns[index], cells.stored_clocks.get(index)):
                parsers[index] = clock
            elif by_order := date_parsers(columns[index], options.date_format):
                dates[index] = by_order
    file_orders = set(ORDERS).intersection(*dates.values())
    if any(len({by_order[order] for order in file_orders}) > 1 for by_order in dates.values()):
        for column in left_as_text.values():
            with suppress(StriateError):
                file_orders &= set(date_parsers(column, options.date_format) or ORDERS)
    for index, by_order in dates.items():
        with text_if_unneeded(index):
            settled = settle_order(columns[index], by_order, file_orders)
            parsers[index] = in_written_zone(settled, columns[index].values, columns[index].cleaned())
            for text in columns[index].texts() if index in unneeded else ():
                check_dates(columns[index], parsers[index], text, parsers[index](text))

    stored = {*cells.stored_numbers, *cells.stored_labels}
    rest = {index: column for index, column in columns.items() if index not in parsers}
    written = (column for index, column in (rest | left_as_text).items() if index not in stored)
    shown = options.decimal or ("." if any(map(shows_point, written)) else None)
    for index, column in rest.items():
        if not column.earlier and (note := code_note(column, shown)):
            parsers[index] = column.as_text(note)
    rest = {index: column for index, column in rest.items() if index not in parsers}
    decimal = options.decimal or file_decimal_mark(
        (column for index, column in rest.items() if index not in stored),
        (column for index, column in left_as_text.items() if index not in stored),
        cells.points_may_group,
    )
    for index, column in rest.items():
        with text_if_unneeded(index):
            earlier = column.earlier.decimal if column.earlier else None
            mark = "." if index in cells.stored_numbers else options.decimal or earlier or decimal
            parsers[index] = number_parser(column, mark) or column.as_text()
    return parsers | {index: columns[index].as_text() for index in unneeded if parsers[index].note}


def _notes(columns: dict[int, TextColumn], parsers: dict[int, Parser]) -> list[str]:
    names_by_note = defaultdict(list)
    for index, column in columns.items():
        for marker in sorted(parsers[index].missing & column.filled.keys()):
            names_by_note[f"Read {marker!r} as missing in {{}}."].append(column.name)
        if parsers[index].note:
            names_by_note[parsers[index].note].append(column.name)
    return [note.format(listing(names, 5)) for note, names in names_by_note.items()]


def _without_markers(batch: Batch, missing_values: Sequence[str] | None, found: dict[int, set[str]]) -> Batch:
    """The user's own markers may hold digits, as -999 does, so they go before shapes are taken."""
    if not missing_values:
        return batch
    markers = strings(marker.strip() for marker in missing_values)
    blanked = []
    for index, text in enumerate(batch):
        trimmed = pc.utf8_trim_whitespace(text)
        is_marker = pc.is_in(trimmed, markers)
        found[index].update(trimmed.filter(is_marker).unique().to_pylist())
        blanked.append(pc.if_else(is_marker, EMPTY, text))
    return blanked


def _map_columns[T](work: Callable[[Any, pa.StringArray], T], keys: Iterable[Any], batch: Batch) -> list[T]:
    if not batch or len(batch[0]) < _ROWS_WORTH_THREADS:
        return list(map(work, keys, batch, strict=True))
    return parallel_map(lambda pair: work(*pair), list(zip(keys, batch, strict=True)))
