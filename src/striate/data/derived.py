"""Columns that are computed from others: the parts of dates, and tags.

They get codes like any column, so that a search need not know of them. Their conditions name the source column.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from striate.arrays import Codes
from striate.data import buffers
from striate.data.calendar import CYCLES, CalendarPart, Period, calendar_codes
from striate.data.column import Column, ColumnType
from striate.data.storage import CALENDAR, to_number
from striate.data.table import Block, Table, check_codes_fit
from striate.data.tags import SEPARATORS, are_tags, frequent_tags, is_tag_list, likely_splitting, tag_codes
from striate.runtime.draws import sample_rows
from striate.runtime.threads import parallel_map

MAX_TAGS = 100
_TAG_SAMPLE_ROWS = 1 << 14
_HEAD_ROWS = 200


class Derived(NamedTuple):
    """Columns with one source, and what writes a row of codes for each from the source's values."""

    columns: Sequence[Column]
    encode: Callable[[pa.ChunkedArray, Codes], None]


def with_derived(table: Table) -> Table:
    """With the parts of each date after the table's own columns, and with tags in place of their columns."""
    families = [family for column in table.columns if (family := _calendar_parts(table, column))]
    tagged, notes = list[str](), list[str]()
    for name in _tag_candidates(table):
        if tags := _tags(table, name, notes):
            families.append(tags)
            tagged.append(name)
    if not families:
        return table
    added = [column for family in families for column in family.columns]
    check_codes_fit(table.rows, len(table.columns) + len(added), table.options.client)
    table = table.without(tagged)
    slots, first = table.slots.tolist(), len(table.columns)
    blocks = table.blocks.map(lambda block: with_more_codes(block, slots, families))
    seen = blocks.reduce(lambda block: _codes_seen(block, first, added), np.logical_or)

    columns, kept = list(table.columns), list(range(first))
    for slot, column in enumerate(added, first):
        present = np.flatnonzero(seen[slot - first, : column.bins])
        if len(present) > 1 and column.name not in table.types:
            has_missing = bool(seen[slot - first, column.bins])
            columns.append(replace(column, has_missing=has_missing, distinct=present))
            kept.append(slot)
    return replace(
        table, blocks=blocks, columns=columns, slots=np.array(kept, np.int64), column_notes=tuple(notes)
    )


def with_more_codes(block: Block, slots: Sequence[int], families: Sequence[Derived]) -> Block:
    """The block with the codes of those slots, and then those of the derived columns."""
    bounds = np.cumsum([len(slots), *(len(family.columns) for family in families)]).tolist()
    codes = block.blank_codes(bounds[-1])
    for new, old in enumerate(slots):
        codes[new] = block.codes[old]

    def encode(job: tuple[Derived, tuple[int, int]]) -> None:
        family, (start, stop) = job
        family.encode(block.read([family.columns[0].source]).column(0), codes[start:stop, : block.rows])

    parallel_map(encode, list(zip(families, pairwise(bounds), strict=True)))
    return replace(block, codes=codes)


def _codes_seen(block: Block, first: int, columns: Sequence[Column]) -> Any:
    seen = np.zeros((len(columns), max(column.bins for column in columns) + 1), bool)
    for index, column in enumerate(columns):
        codes = block.codes[first + index, : block.rows]
        seen[index, : column.bins + 1] = [(codes == code).any() for code in range(column.bins + 1)]
    return seen


def _calendar_parts(table: Table, column: Column) -> Derived | None:
    name, storage = column.name, column.type.storage
    if storage not in (*CALENDAR, "time") or not column.type.has_edges or column.type.declared:
        return None
    if storage == "time":  # For the ranges that run through midnight.
        periods: list[Period] = ["hour"]
    else:
        span = column.extremes[1] - column.extremes[0]
        steps = np.diff(column.distinct) if column.distinct is not None else ()
        step = np.median(steps) if len(steps) else 0
        periods = [
            period
            for period, cycle in CYCLES.items()
            if span >= to_number(cycle.min_span) and step <= to_number(cycle.max_step)
            if (storage, period) != ("date", "hour")
        ]
    zone = getattr(table.source.schema.field(name).type, "tz", None)
    parts = [CalendarPart(period, zone) for period in periods]
    columns = [
        Column(ColumnType(name, "ordinal", storage), False, levels=tuple(part.cycle.numbers), derivation=part)
        for part in parts
    ]
    return Derived(columns, partial(calendar_codes, name, parts)) if parts else None


def _tag_candidates(table: Table) -> Iterator[str]:
    """The columns that may hold tags, as far as a quick look tells."""
    declared, schema = table.options.types or {}, table.source.schema
    texts = {column.name: column.levels for column in table.columns if _may_be_tags(column.type)}
    ids = [name for name, why in table.set_aside.items() if why == "id" and _may_be_tags(table.type_of(name))]
    if ids:
        heads: list[dict[str, Any]] = table.blocks.reduce(
            lambda block: (
                block.read(ids)[: _HEAD_ROWS - block.first_row].to_pylist()
                if block.first_row < _HEAD_ROWS
                else []
            )
        )
        texts |= {name: tuple(row[name] or "" for row in heads) for name in ids}
    for name in (*table.names, *table.set_aside):
        if name in texts:
            joined = "".join(map(str, texts[name]))
            if any(mark in joined for mark in SEPARATORS):
                yield name
        elif _is_declared(declared.get(name)) or (
            name in table.set_aside and is_tag_list(schema.field(name).type)
        ):
            yield name


def _may_be_tags(column_type: ColumnType) -> bool:
    return column_type.storage == "text" and column_type.kind == "nominal" and not column_type.declared


def _is_declared(choice: object) -> bool:
    return isinstance(choice, str) and choice == "tags"


def _tags(table: Table, name: str, notes: list[str]) -> Derived | None:
    rows, seed = table.rows, table.options.seed

    def sample(block: Block) -> list[Any]:
        indices = block.own_rows(sample_rows(rows, _TAG_SAMPLE_ROWS, seed))
        values = buffers.without_views(buffers.plain(block.read([name]).column(0)))
        return list(values.take(buffers.from_numbers(indices)).drop_null().to_pylist())

    cells, splitting = table.blocks.reduce(sample), None
    if table.types[name]:
        texts = set(cells)
        splitting = likely_splitting(texts)
        if not _is_declared((table.options.types or {}).get(name)):
            if not are_tags(texts, splitting):
                return None
            written = "lists of tags" if splitting.brackets else f"tags separated by {splitting.separator!r}"
            notes.append(f"Column {name!r} is read as {written}. To keep its values whole, make it nominal.")
        split = {text: splitting.split(text) for text in texts}
        cells = [split[text] for text in cells]
    tags = frequent_tags(cells, splitting)
    if len(tags) > MAX_TAGS:
        notes.append(f"Only the {MAX_TAGS} most frequent tags of {name!r} are searched.")
    tags = tags[:MAX_TAGS]
    column_type = ColumnType(name, "boolean", "text" if splitting else "list")
    columns = [Column(column_type, False, levels=(False, True), derivation=tag) for tag in tags]
    return Derived(columns, partial(tag_codes, tags)) if tags else None
