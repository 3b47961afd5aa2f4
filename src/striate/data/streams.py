"""Tables that are computed, not stored: Dask DataFrames, DuckDB relations and Arrow streams.

Each is computed once, since a second time may give other rows. What must not stay in this process's memory
stays on the Dask workers, or else in temporary files.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from striate.arrays import Mask
from striate.data.frames import frame_source, index_notes, library_of, to_arrow
from striate.data.source import PART_ROWS, Part, Slice, Source
from striate.errors import StriateError, listing
from striate.runtime.cluster import Cluster
from striate.runtime.progress import report
from striate.runtime.shards import LocalShards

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
            from distributed import default_client

            return default_client()
    return None


def lazy_mask(frame: Any, mask: Callable[[Any], Mask]) -> Any:
    """A Dask Series of the mask of each partition."""
    import pandas as pd

    return frame.map_partitions(lambda part: pd.Series(mask(part), part.index), meta=(None, bool))


def dask_source(frame: Any, cluster: Cluster | None) -> Source:
    source = _computed(frame, cluster)
    return replace(source, notes=source.notes + index_notes(frame._meta))


def _computed(frame: Any, cluster: Cluster | None) -> Source:
    import dask

    from striate.data.files.parquet import TemporaryFolder
    from striate.data.partitions import partitioned_source

    names = to_arrow(frame._meta).column_names
    delayed: Any = dask.delayed  # type: ignore[attr-defined]
    tables = [delayed(_partition_table)(part, names, index) for index, part in enumerate(frame.to_delayed())]
    if cluster:
        from striate.runtime.dask_shards import DaskShards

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

    from striate.data.files.parquet import TemporaryFolder
    from striate.data.partitions import partitioned_source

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
