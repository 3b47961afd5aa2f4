"""Tables that are computed, not stored: Dask DataFrames, DuckDB relations and Arrow streams.

Each is computed once, since a second time may give other rows. What does not fit in this process's memory
stays on the Dask workers, or else in temporary files. Partitions may disagree on a column's type, so all are
surveyed and then cast to a common one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
lazy import dask
lazy import pandas as pd
lazy from distributed import default_client

from striate.arrays import Mask
from striate.data import buffers
from striate.data.frames import (
    PREVIEW_ROWS,
    frame_source,
    index_notes,
    is_dask_frame,
    mark_numeric_text,
    number_spellings,
    to_arrow,
)
from striate.data.source import Part, Slice, Source, SpilledPart, TemporaryFolder, spill
from striate.data.storage import common_type, is_plain_text
from striate.errors import StriateError, listing
from striate.runtime.cluster import Cluster
from striate.runtime.progress import over_parts, report
from striate.runtime.shards import LocalShards, Shards
lazy from striate.runtime.dask_shards import DaskShards

MEMORY_BYTES = 1 << 28
_RUN_BYTES = 1 << 27  # The size of each part of a stream that is spilled.
_NAME = "the table"

Numbered = tuple[int, Part]


def usual_client(data: object) -> Any:
    """The client on which Dask itself would compute a Dask DataFrame, if there is one."""
    if is_dask_frame(data):
        with suppress(ImportError, ValueError):
            return default_client()
    return None


def lazy_mask(frame: Any, mask: Callable[[Any], Mask]) -> Any:
    """A Dask Series of the mask of each partition."""
    return frame.map_partitions(_mask_series, mask, meta=(None, bool))


def _mask_series(partition: Any, mask: Callable[[Any], Mask]) -> Any:
    # Not a lambda: cloudpickle cannot send one that uses a lazy import.
    return pd.Series(mask(partition), partition.index)


def dask_source(frame: Any, cluster: Cluster | None) -> Source:
    names = to_arrow(frame._meta).column_names
    delayed: Any = dask.delayed  # type: ignore[attr-defined]
    tables = [delayed(_partition_table)(part, names, index) for index, part in enumerate(frame.to_delayed())]
    held: Shards[Numbered]
    if cluster:
        # The futures are not kept: the shards hold the partitions from here on.
        held = DaskShards.spread(cluster, cluster.client.compute([delayed(Slice)(table) for table in tables]))
    else:
        folder = TemporaryFolder()
        parts = [SpilledPart(folder, index) for index in range(len(tables))]
        writes = [delayed(_write)(part, table) for part, table in zip(parts, tables, strict=True)]
        delayed(list)(writes).compute()
        held = LocalShards(list(enumerate(parts)))
    source = _partitioned_source(names, held, len(tables))
    return replace(source, notes=source.notes + index_notes(frame._meta))


def stream_source(data: Any) -> Source:
    reader = pa.RecordBatchReader.from_stream(data)
    names = to_arrow(reader.schema.empty_table()).column_names
    batches, first, size = _with_progress(reader), [], 0
    for batch in batches:
        first.append(batch)
        if (size := size + batch.nbytes) > MEMORY_BYTES:
            break
    else:
        return frame_source(pa.Table.from_batches(first, reader.schema))
    popped = (first.pop(0) for _ in range(len(first)))  # So that each is freed once it is written.
    parts = spill(reader.schema, chain(popped, batches), _RUN_BYTES)
    return _partitioned_source(names, LocalShards(list(enumerate(parts))), len(parts))


def _with_progress(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    for batch in reader:
        report("Reading")
        yield batch


def _write(part: SpilledPart, table: pa.Table) -> None:
    part.write(table.schema, [table])


def _partition_table(partition: Any, names: list[str], index: int) -> pa.Table:
    table = to_arrow(partition)
    if not table.num_rows:
        return pa.table({name: table[name] if name in table.column_names else pa.nulls(0) for name in names})
    if differing := sorted(set(names) ^ set(table.column_names)):
        raise StriateError(
            f"Partition {index} and the Dask DataFrame's `meta` differ in the columns {listing(differing)}. "
            "Give every partition the same ones."
        )
    return table


def _partitioned_source(names: Sequence[str], partitions: Shards[Numbered], count: int) -> Source:
    def survey(numbered: Numbered) -> list[_ColumnSurvey]:
        index, part = numbered
        return [_ColumnSurvey.of(column, index) for column in part(names).columns]

    with over_parts("Checking types"):
        columns = partitions.reduce(
            survey, lambda first, second: list(map(_ColumnSurvey.merged, first, second, strict=True))
        )
    schema = pa.schema((name, column.common_type(name)) for name, column in zip(names, columns, strict=True))
    held = partitions.map(lambda numbered: (numbered[0], _Conformed(numbered[1], schema)))
    heads = [pa.array(column.head, pa.large_string()) for column in columns]
    marked, notes = mark_numeric_text(schema, [column.spellings for column in columns], heads)
    return Source(_NAME, marked, [_Fetched(held, index) for index in range(count)], notes, held)


class _SeenType(NamedTuple):
    """A column's type, and the first partition that has it. `order` lists an ordered categorical's levels."""

    type: pa.DataType
    order: tuple[object, ...] | None
    partition: int


class _ColumnSurvey(NamedTuple):
    """The types that a column has in some partitions.

    A partition in which it is all missing does not count as `seen`, since its type there is only a `guess`.
    `head` has the first rows' texts, and None for other values.
    """

    guess: pa.DataType
    seen: list[_SeenType]
    spellings: frozenset[str] | None
    head: list[str | None]

    @classmethod
    def of(cls, column: pa.ChunkedArray, partition: int) -> _ColumnSurvey:
        kind, first = column.type, column.slice(0, PREVIEW_ROWS)
        head = first.to_pylist() if is_plain_text(kind) else [None] * len(first)
        if _is_blank(column):
            return cls(kind, [], frozenset(), head)
        is_ordered = pa.types.is_dictionary(kind) and kind.ordered
        order = tuple(buffers.whole(column).dictionary.to_pylist()) if is_ordered else None
        return cls(kind, [_SeenType(kind, order, partition)], number_spellings(column), head)

    def merged(self, other: _ColumnSurvey) -> _ColumnSurvey:
        known = [one[:2] for one in self.seen]
        new = [one for one in other.seen if one[:2] not in known]
        spellings = None
        if self.spellings is not None and other.spellings is not None:
            spellings = self.spellings | other.spellings
        head = (self.head + other.head)[:PREVIEW_ROWS]
        return _ColumnSurvey(self.guess, self.seen + new, spellings, head)

    def common_type(self, name: str) -> pa.DataType:
        if not self.seen:
            return self.guess
        first, *others = self.seen
        kind = first.type
        for other in others:
            if other.order != first.order:
                raise StriateError(
                    f"Column {name!r} has other ordered categories in partition {other.partition} than in "
                    f"partition {first.partition}. Give every partition the same ones."
                )
            try:
                kind = common_type(kind, other.type)
            except pa.ArrowException as error:
                raise StriateError(
                    f"Column {name!r} is {first.type} in partition {first.partition}, but {other.type} in "
                    f"partition {other.partition}. Give it one type, such as with `astype`."
                ) from error
        return kind


@dataclass(frozen=True)
class _Conformed:
    """A partition, cast to the common schema."""

    part: Part
    schema: pa.Schema

    def __call__(self, names: Sequence[str]) -> pa.Table:
        table = self.part(names)
        for index, name in enumerate(names):
            column, kind = table.column(index), self.schema.field(name).type
            if column.type != kind:
                table = table.set_column(index, name, _cast(column, kind, name))
        return table


@dataclass(frozen=True)
class _Fetched:
    """One of the held parts, fetched into this process."""

    held: Shards[Numbered]
    index: int

    def __call__(self, names: Sequence[str]) -> pa.Table:
        index = self.index
        return self.held.reduce(lambda numbered: [numbered[1](names)] if numbered[0] == index else [])[0]


def _is_blank(column: pa.ChunkedArray) -> bool:
    return bool(pc.all(column.is_null(nan_is_null=True), min_count=0).as_py())


def _cast(column: pa.ChunkedArray, kind: pa.DataType, name: str) -> pa.Array | pa.ChunkedArray:
    if _is_blank(column):
        return pa.nulls(len(column), kind)
    try:
        return column.cast(kind)
    except pa.ArrowException as error:
        raise StriateError(
            f"Column {name!r} is {column.type} in one partition and {kind} in others ({error}). Give it one type."
        ) from error
