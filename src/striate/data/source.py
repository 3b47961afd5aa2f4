"""Where rows come from: a schema, and parts in memory or in temporary files that can be read at any time."""

import errno
import math
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from striate.data.reading import ColumnReading
from striate.errors import StriateError
from striate.runtime.shards import Shards

PART_ROWS = 1 << 20

# Returns the named columns of one run of about PART_ROWS rows at most. It can be pickled, so that a
# Dask worker can call it.
Part = Callable[[Sequence[str]], pa.Table]


@dataclass(frozen=True)
class Source:
    """A table as its parts in row order. `notes` tell the user what the reader decided or skipped.

    `held` are the numbered parts as shards, if they are already distributed, such as on Dask workers.
    `counts` names the column by which its rows have been repeated, if they have.
    `readings` tell how each column was written, for those that were not stored as they are read.
    """

    name: str
    schema: pa.Schema
    parts: Sequence[Part]
    notes: tuple[str, ...] = ()
    held: Shards[tuple[int, Part]] | None = None
    counts: str | None = None
    readings: Mapping[str, ColumnReading] = field(default_factory=dict)

    @classmethod
    def in_memory(cls, name: str, table: pa.Table, notes: Sequence[str] = ()) -> Source:
        starts = range(0, max(table.num_rows, 1), PART_ROWS)
        return cls(
            name, table.schema, [Slice(table.slice(start, PART_ROWS)) for start in starts], tuple(notes)
        )


@dataclass(frozen=True)
class Slice:
    """A part in memory."""

    table: pa.Table

    def __call__(self, names: Sequence[str]) -> pa.Table:
        return self.table.select(names)

    def __reduce__(self) -> tuple[Callable[[pa.Buffer], Slice], tuple[pa.Buffer]]:
        # Arrow would pickle the whole table that this is a slice of.
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.table.schema) as stream:
            stream.write_table(self.table)
        return _unpickled_slice, (sink.getvalue(),)


def _unpickled_slice(stream: pa.Buffer) -> Slice:
    return Slice(pa.ipc.open_stream(stream).read_all())


class TemporaryFolder:
    """Removed with the last part that needs it, or at exit. Its pickled copies own nothing."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="striate-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class SpilledPart:
    """A part in a temporary Arrow file. Like Parquet's reader, it leaves out the names that it lacks."""

    folder: TemporaryFolder
    index: int

    @property
    def path(self) -> Path:
        return self.folder.path / f"{self.index}.arrow"

    def write(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch | pa.Table]) -> None:
        try:
            with pa.OSFile(str(self.path), "wb") as file, pa.ipc.new_stream(file, schema) as stream:
                for batch in batches:
                    stream.write(batch)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise  # Such as a failure of the query that gives the batches.
            raise StriateError(
                f"A temporary copy of the table cannot be written: {error}. Set TMPDIR to a folder with more room."
            ) from error

    def __call__(self, names: Sequence[str]) -> pa.Table:
        try:
            # Mapped, so that only the columns that are used are ever read.
            with pa.memory_map(str(self.path)) as file:
                table = pa.ipc.open_stream(file).read_all()
        except OSError as error:
            raise StriateError(
                f"The temporary copy {self.path} cannot be read: {error}. Every Dask worker must see it, so "
                "set TMPDIR to a folder that they share."
            ) from error
        stored = set(table.column_names)
        return table.select([name for name in names if name in stored])


def spill(schema: pa.Schema, batches: Iterable[pa.RecordBatch], max_bytes: float = math.inf) -> list[Part]:
    """Write a table that is too large for memory to private temporary files, one batch at a time."""
    index = rows = size = 0

    def part_index(batch: pa.RecordBatch) -> int:
        nonlocal index, rows, size
        if rows and (rows + len(batch) > PART_ROWS or size > max_bytes):
            index, rows, size = index + 1, 0, 0
        rows, size = rows + len(batch), size + batch.nbytes
        return index

    folder = TemporaryFolder()
    parts: list[Part] = []
    for number, group in groupby(batches, part_index):
        parts.append(part := SpilledPart(folder, number))
        part.write(schema, group)
    return parts
