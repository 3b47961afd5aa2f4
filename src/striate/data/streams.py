"""Tables that are computed, not stored: Dask DataFrames, DuckDB relations and Arrow streams."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
lazy import dask
lazy import pandas as pd
lazy from distributed import default_client

from striate.arrays import Mask
from striate.data import buffers
from striate.data.files.parquet import common_type
from striate.data.frames import (
    ROWS_TO_GLANCE_AT,
    frame_source,
    index_notes,
    judge_columns,
    library_of,
    number_spellings,
    to_arrow,
)
from striate.data.source import PART_ROWS, Part, Slice, Source
from striate.data.storage import storage_of
from striate.errors import StriateError, listing
from striate.runtime.cluster import Cluster
from striate.runtime.progress import over_parts, report
from striate.runtime.shards import LocalShards, Shards
lazy from striate.data.files.parquet import TemporaryFolder
lazy from striate.runtime.dask_shards import DaskShards

# MERGED: Partitions that each have their own idea of the types become one Source.

Numbered = tuple[int, Part]


class _Sighting(NamedTuple):
    """A column in the first partition that gives it this type. `order` is an ordered categorical's."""

    type: pa.DataType
    order: tuple[object, ...] | None
    partition: int


class _ColumnSurvey(NamedTuple):
    """Only partitions that hold a value are sighted: the type of a column of blanks is a guess.

    `head` has the first rows' texts, and None for other values.
    """

    guess: pa.DataType
    sightings: list[_Sighting]
    spellings: frozenset[str] | None
    head: list[str | None]

    @classmethod
    def of(cls, column: pa.ChunkedArray, partition: int) -> _ColumnSurvey:
        kind, first = column.type, column.slice(0, ROWS_TO_GLANCE_AT)
        is_text = storage_of(kind) == "text" and not pa.types.is_dictionary(kind)
        head = first.to_pylist() if is_text else [None] * len(first)
        if _is_blank(column):
            return cls(kind, [], frozenset(), head)
        is_ordered = pa.types.is_dictionary(kind) and kind.ordered
        order = tuple(buffers.whole(column).dictionary.to_pylist()) if is_ordered else None
        return cls(kind, [_Sighting(kind, order, partition)], number_spellings(column), head)

    def merged(self, other: _ColumnSurvey) -> _ColumnSurvey:
        known = [sighting[:2] for sighting in self.sightings]
        new = [sighting for sighting in other.sightings if sighting[:2] not in known]
        spellings = None
        if self.spellings is not None and other.spellings is not None:
            spellings = self.spellings | other.spellings
        head = (self.head + other.head)[:ROWS_TO_GLANCE_AT]
        return _ColumnSurvey(self.guess, self.sightings + new, spellings, head)

    def common_type(self, name: str) -> pa.DataType:
        if not self.sightings:
            return self.guess
        first, *others = self.sightings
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


def partitioned_source(name: str, names: Sequence[str], partitions: Shards[Numbered], count: int) -> Source:
    def survey(numbered: Numbered) -> list[_ColumnSurvey]:
        index, part = numbered
        return [_ColumnSurvey.of(column, index) for column in part(names).columns]

    with over_parts("Checking types"):
        columns = partitions.reduce(
            survey, lambda first, second: list(map(_ColumnSurvey.merged, first, second, strict=False))
        )
    schema = pa.schema((name, column.common_type(name)) for name, column in zip(names, columns, strict=True))
    held = partitions.map(lambda numbered: (numbered[0], _Conformed(numbered[1], schema)))
    heads = [pa.array(column.head, pa.large_string()) for column in columns]
    marked, notes = judge_columns(schema, [column.spellings for column in columns], heads)
    return Source(name, marked, [_Fetched(held, index) for index in range(count)], notes, held)


@dataclass(frozen=True)
class _Conformed:
    part: Part
    schema: pa.Schema

    def __call__(self, names: Sequence[str]) -> pa.Table:
        table = self.part(names)
        for place, name in enumerate(names):
            column, kind = table.column(place), self.schema.field(name).type
            if column.type != kind:
                table = table.set_column(place, name, _cast(column, kind, name))
        return table


@dataclass(frozen=True)
class _Fetched:
    """One of the held parts, brought here."""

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


# MERGED: Tables that are computed, not stored: Dask DataFrames, DuckDB relations and Arrow streams.
#
# Each is computed once, since a second time may give other rows. What must not stay in this process's memory
# stays on the Dask workers, or else in temporary files.

MEMORY_BYTES = 1 << 28
_RUN_BYTES = 1 << 27
_NAME = "the table"


def is_dask_frame(data: object) -> bool:
    return library_of(data) == "dask" and hasattr(data, "columns") and getattr(data, "ndim", 0) == 2


def is_stream(data: object) -> bool:
    return isinstance(data, pa.RecordBatchReader) or type(data).__name__ == "DuckDBPyRelation"


def usual_client(data: object) -> Any:
    """The client on which Dask itself would compute a Dask DataFrame, if there is one."""
    if is_dask_frame(data):
        with suppress(ImportError, ValueError):
            return default_client()
    return None


def lazy_mask(frame: Any, mask: Callable[[Any], Mask]) -> Any:
    """A Dask Series of the mask of each partition."""
    return frame.map_partitions(lambda part: pd.Series(mask(part), part.index), meta=(None, bool))


def dask_source(frame: Any, cluster: Cluster | None) -> Source:
    source = _computed(frame, cluster)
    return replace(source, notes=source.notes + index_notes(frame._meta))


def _computed(frame: Any, cluster: Cluster | None) -> Source:
    names = to_arrow(frame._meta).column_names
    delayed: Any = dask.delayed  # type: ignore[attr-defined]
    tables = [delayed(_partition_table)(part, names, index) for index, part in enumerate(frame.to_delayed())]
    if cluster:
        # Once in their runs, the partitions need no futures of their own.
        held = DaskShards.spread(cluster, cluster.client.compute([delayed(Slice)(table) for table in tables]))
        return partitioned_source(_NAME, names, held, len(tables))
    folder = TemporaryFolder()
    paths = [folder.path / f"{index}.arrow" for index in range(len(tables))]
    delayed(list)([delayed(_write)(*pair) for pair in zip(tables, paths, strict=True)]).compute()
    parts: list[Part] = [_ArrowFile(path, folder) for path in paths]
    return partitioned_source(_NAME, names, LocalShards(list(enumerate(parts))), len(parts))


def stream_source(data: Any) -> Source:
    reader = pa.RecordBatchReader.from_stream(data)
    names = to_arrow(reader.schema.empty_table()).column_names
    runs, first = _runs(reader), []
    for run in runs:
        first.append(run)
        if sum(table.nbytes for table in first) > MEMORY_BYTES:
            break
    else:
        return frame_source(pa.concat_tables([reader.schema.empty_table(), *first]))

    folder = TemporaryFolder()
    parts: list[Part] = []
    for run in chain((first.pop(0) for _ in range(len(first))), runs):
        parts.append(_ArrowFile(_write(run, folder.path / f"{len(parts)}.arrow"), folder))
    return partitioned_source(_NAME, names, LocalShards(list(enumerate(parts))), len(parts))


@dataclass(frozen=True)
class _ArrowFile:
    path: Path
    keeps: object

    def __call__(self, names: Sequence[str]) -> pa.Table:
        try:
            # Mapped, so that only the columns that are used are ever read.
            with pa.memory_map(str(self.path)) as file:
                return pa.ipc.open_stream(file).read_all().select(names)
        except OSError as error:
            raise StriateError(
                f"The temporary copy {self.path} cannot be read: {error}. Every Dask worker must see it, so "
                "set TMPDIR to a folder that they share."
            ) from error


def _write(table: pa.Table, path: Path) -> Path:
    try:
        with pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, table.schema) as stream:
            stream.write_table(table)
    except OSError as error:
        raise StriateError(
            f"A temporary copy of the table cannot be written: {error}. Set TMPDIR to a folder with more room."
        ) from error
    return path


def _runs(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
    batches, rows, size = [], 0, 0
    for batch in reader:
        report("Reading")
        batches.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows > PART_ROWS // 2 or size > _RUN_BYTES:
            yield pa.Table.from_batches(batches)
            batches, rows, size = [], 0, 0
    if batches:
        yield pa.Table.from_batches(batches)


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
