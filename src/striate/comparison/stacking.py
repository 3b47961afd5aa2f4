"""Two tables as one source, so that they share their types and bins."""

import os
from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from striate.data import buffers
from striate.data.preparing import open_source
from striate.data.source import Part, Source
from striate.data.storage import common_type, storage_of
from striate.data.table import Table
from striate.errors import StriateError, listing, unknown
from striate.options.comparison import CompareOptions
from striate.options.table import FileOptions
from striate.runtime.shards import Shards
lazy from striate.runtime.dask_shards import DaskShards


def without_file_options(options: CompareOptions) -> CompareOptions:
    return replace(options, **dict.fromkeys(FileOptions.model_fields))


def stacked(tables: Sequence[Any], names: Sequence[str], options: CompareOptions) -> Source:
    """The columns that both tables have, and a last one that is true in the rows of the second."""
    sources = [_opened(table, options) for table in tables]
    for source, name in zip(sources, names, strict=True):
        for column in (*options.reserved, options.weights, options.counts, options.unit):
            if column and column not in source.schema.names:
                raise unknown(f"column in {name} named", column, source.schema.names)
    first, second = (dict.fromkeys(source.schema.names) for source in sources)
    fields = {name: _common_field(name, sources) for name in first if name in second}
    if clashing := [name for name, field in fields.items() if field is None]:
        # Codes such as 007 may look like numbers in one file only. As text they are as they were written.
        as_text = replace(options, types={**dict.fromkeys(clashing, "nominal"), **(options.types or {})})
        sources = [
            _opened(table, as_text) if _is_path(table) and os.path.isfile(table) else source  # noqa: PTH113
            for table, source in zip(tables, sources, strict=True)
        ]
    if not fields:
        raise StriateError(f"{names[0]} and {names[1]} have no column in common. Give them the same names.")

    notes = [
        f"In {name}: {note}" for source, name in zip(sources, names, strict=True) for note in source.notes
    ]
    for name, own in zip(names, (first, second), strict=True):
        if lone := [column for column in own if column not in fields and _is_chosen(column, options)]:
            notes.append(f"Left out {listing(lone, 20)}: only in {name}.")
    if clashing:
        notes.append(
            f"The two tables hold {listing(clashing, 20)} in different types, so both count as text."
        )
    marker = "table"
    while marker in first or marker in second:
        marker += "_"
    schema = pa.schema(
        [*(field or pa.field(name, pa.string()) for name, field in fields.items()), (marker, pa.bool_())]
    )
    parts = [_Marked(part, schema, bool(index)) for index, own in enumerate(sources) for part in own.parts]
    readings = {
        name: own for source in sources[::-1] for name, own in source.readings.items() if name in fields
    }
    held = _held(sources, schema, options)
    return Source(" and ".join(names), schema, parts, tuple(notes), held, readings=readings)


def _is_path(table: Any) -> bool:
    return isinstance(table, str | os.PathLike)


def _is_chosen(name: str, options: CompareOptions) -> bool:
    return name in (options.columns or [name]) and name not in (options.drop_columns or ())


def _opened(table: Any, options: CompareOptions) -> Source:
    if isinstance(table, Table):
        return Source.in_memory(table.source.name, table.to_arrow(), table.source.notes)
    return open_source(table, options if _is_path(table) else without_file_options(options), options.reserved)


def _common_field(name: str, sources: Sequence[Source]) -> pa.Field | None:
    """None if only text can hold the values of both."""
    first, second = (source.schema.field(name) for source in sources)
    if first.type == second.type:
        return first if first.metadata == second.metadata else first.remove_metadata()
    # A column without values has only a guess for its type.
    for source, field in zip(sources, (second, first), strict=True):
        if all(len(column := part([name]).column(0)) == column.null_count for part in source.parts):
            return field
    try:
        return pa.field(name, common_type(first.type, second.type))
    except pa.ArrowException:
        storages = {storage_of(first.type), storage_of(second.type)}
    if None in storages:
        raise StriateError(
            f"Column {name!r} is {first.type} in one table and {second.type} in the other. Give it one type."
        )
    if storages <= {"date", "datetime", "datetime-utc"}:
        return pa.field(name, pa.timestamp("us", "UTC" if "datetime-utc" in storages else None))
    if storages <= {"boolean", "integer", "float", "float32", "decimal"}:
        return pa.field(name, pa.float64())
    return pa.field(name, pa.large_string()) if storages == {"text"} else None


def _held(
    sources: Sequence[Source], schema: pa.Schema, options: CompareOptions
) -> Shards[tuple[int, Part]] | None:
    """Rows that are on Dask workers stay there."""
    if options.client is None or not any(isinstance(source.held, DaskShards) for source in sources):
        return None

    def marked(source: Source, start: int, is_second: bool) -> Any:
        held = (
            source.held
            if isinstance(source.held, DaskShards)
            else DaskShards.spread(options.client, source.parts)
        )
        return held.map(lambda numbered: (start + numbered[0], _Marked(numbered[1], schema, is_second)))

    first, second = marked(sources[0], 0, False), marked(sources[1], len(sources[0].parts), True)
    return DaskShards(options.client, [*first.runs, *second.runs], first.count + second.count)


@dataclass(frozen=True)
class _Marked:
    """A part of either table in the common `schema`, whose last column tells which."""

    part: Part
    schema: pa.Schema
    is_second: bool

    def __call__(self, names: Sequence[str]) -> pa.Table:
        *own, marker = self.schema.names
        table = self.part([name for name in names if name != marker] or own[:1])
        for index, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
            if column.type != (kind := self.schema.field(name).type):
                is_blank = column.null_count == len(column)
                cast = pa.nulls(len(column), kind) if is_blank else column.cast(kind, safe=False)
                table = table.set_column(index, name, cast)
        if marker in names:
            table = table.append_column(marker, buffers.from_mask(np.full(table.num_rows, self.is_second)))
        return table.select(names)
