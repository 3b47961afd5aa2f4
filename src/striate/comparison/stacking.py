"""Two tables as one source, so that they share their types and bins."""

import os
from collections.abc import Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from striate.data import buffers
from striate.data.labels import to_labels
from striate.data.preparing import open_source
from striate.data.reading import ColumnReading, label_key
from striate.data.source import Part, Source
from striate.data.storage import common_type, storage_of
from striate.data.table import Table
from striate.errors import StriateError, listing, unknown
from striate.options.comparison import CompareOptions
from striate.options.table import FileOptions
from striate.rules.written import Readings, as_read
from striate.runtime.shards import Shards
lazy from striate.runtime.dask_shards import DaskShards


def without_file_options(options: CompareOptions) -> CompareOptions:
    return options.model_copy(update=dict.fromkeys(FileOptions.model_fields))


def stacked(tables: Sequence[Any], names: Sequence[str], options: CompareOptions) -> Source:
    """The columns that both tables have, and a last one that is true in the rows of the second."""
    sources = [_opened(tables[0], options)]
    # What the first file shows of decimal marks and dates settles what the second leaves in doubt.
    notations = {name: own for name, own in sources[0].readings.items() if own.kind != "text"}
    sources.append(_opened(tables[1], options, notations))
    for source, name in zip(sources, names, strict=True):
        for column in (*options.reserved, options.weights, options.counts, options.unit):
            if column and column not in source.schema.names:
                raise unknown(f"column in {name} named", column, source.schema.names)
    first, second = (dict.fromkeys(source.schema.names) for source in sources)
    fields = {name: _common_field(name, sources) for name in first if name in second}
    if clashing := [name for name, field in fields.items() if field is None]:
        # Codes such as 007 may look like numbers in one file only. As text they are as they were written.
        notations = {name: own for name, own in notations.items() if name not in clashing}
        as_text = replace(options, types={**dict.fromkeys(clashing, "nominal"), **(options.types or {})})
        sources = [
            _opened(table, as_text, earlier) if _is_path(table) and Path(table).is_file() else source
            for table, source, earlier in zip(tables, sources, (None, notations), strict=True)
        ]
    if not fields:
        raise StriateError(f"{names[0]} and {names[1]} have no column in common. Give them the same names.")

    notes = [
        f"In {name}: {note}" for source, name in zip(sources, names, strict=True) for note in source.notes
    ]
    for name, own in zip(names, (first, second), strict=True):
        if lone := [column for column in own if column not in fields and _is_chosen(column, options)]:
            where = f"the {name} table" if name in ("first", "second") else name
            notes.append(f"Left out {listing(lone, 20)}: only in {where}.")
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
    joins = {name: joined for name in fields if (joined := _joined_spellings(name, sources))}
    if joins:
        notes.append(
            f"The two files spell some labels of {listing(joins, 20)} differently. They count as the same."
        )
    respelt = {name: ColumnReading(spellings=own, is_exact=True) for name, own in joins.items()}
    parts = [
        _Marked(part, schema, bool(index), respelt) for index, own in enumerate(sources) for part in own.parts
    ]
    readings = {
        name: _common_reading(name, sources, joins.get(name, {}))
        for name in fields
        if any(name in own.readings for own in sources)
    }
    held = _held(sources, schema, options)
    return Source(" and ".join(names), schema, parts, tuple(notes), held, readings=readings)


def _is_path(table: Any) -> bool:
    return isinstance(table, str | os.PathLike)


def _is_chosen(name: str, options: CompareOptions) -> bool:
    return name in (options.columns or [name]) and name not in (options.drop_columns or ())


def _opened(table: Any, options: CompareOptions, earlier: Readings | None = None) -> Source:
    if isinstance(table, Table):
        return Source.in_memory(table.source.name, table.to_arrow(), table.source.notes)
    return open_source(
        table, options if _is_path(table) else without_file_options(options), options.reserved, earlier
    )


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


def _joined_spellings(name: str, sources: Sequence[Source]) -> dict[str, tuple[str, ...]]:
    """Labels that only the first file has, such as Paris, each with those like PARIS that only the second has."""
    readings = [source.readings.get(name) for source in sources]
    if not all(own and own.kind == "text" and not own.is_exact for own in readings):
        return {}
    first, second = (
        {
            str(level)
            for part in own.parts
            for level in to_labels(part([name]).column(0), name).levels
            if level is not None
        }
        for own in sources
    )
    by_key = {label_key(label): label for label in sorted(second - first)}
    return {label: (by_key[key],) for label in sorted(first - second) if (key := label_key(label)) in by_key}


def _common_reading(
    name: str, sources: Sequence[Source], joined: Mapping[str, tuple[str, ...]]
) -> ColumnReading:
    """With which a rule's SQL selects its rows of either file."""
    readings = [source.readings[name] for source in sources if name in source.readings]
    spellings = {
        label: tuple(
            dict.fromkeys(
                cell
                for own in readings
                for one in (label, *joined.get(label, ()))
                for cell in own.cells_of(one)
            )
        )
        for label in sorted(
            {*joined, *(label for own in readings for label in own.spellings)} - {*chain(*joined.values())}
        )
    }
    return replace(
        readings[0],
        spellings=spellings,
        missing=tuple(sorted({cell for own in readings for cell in own.missing})),
        is_padded=any(own.is_padded for own in readings),
        is_converted=any(own.is_converted for own in readings),
    )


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
        return held.map(lambda numbered: (start + numbered[0], _Marked(numbered[1], schema, is_second, {})))

    first, second = marked(sources[0], 0, False), marked(sources[1], len(sources[0].parts), True)
    return DaskShards(options.client, [*first.runs, *second.runs], first.count + second.count)


@dataclass(frozen=True)
class _Marked:
    """A part of either table in the common `schema`, whose last column tells which."""

    part: Part
    schema: pa.Schema
    is_second: bool
    respelt: Readings

    def __call__(self, names: Sequence[str]) -> pa.Table:
        *own, marker = self.schema.names
        table = self.part([name for name in names if name != marker] or own[:1])
        for index, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
            if column.type != (kind := self.schema.field(name).type):
                is_blank = column.null_count == len(column)
                cast = pa.nulls(len(column), kind) if is_blank else column.cast(kind, safe=False)
                table = table.set_column(index, name, cast)
            elif self.is_second and name in self.respelt:
                table = table.set_column(index, name, as_read(column, name, self.respelt[name]))
        if marker in names:
            table = table.append_column(marker, buffers.from_mask(np.full(table.num_rows, self.is_second)))
        return table.select(names)
