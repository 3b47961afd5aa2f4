"""Where rows come from: a schema, and parts that can be read again at any time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from striate.runtime.shards import Shards

PART_ROWS = 1 << 20

# Returns the named columns of one run of about PART_ROWS rows at most. It can be pickled, so that a
# Dask worker can call it.
Part = Callable[[Sequence[str]], pa.Table]


@dataclass(frozen=True)
class Source:
    """A table as its parts in row order. `notes` tell the user what the reader decided or skipped.

    `held` are the parts with their numbers, if they already have a place, such as on Dask workers.
    """

    name: str
    schema: pa.Schema
    parts: Sequence[Part]
    notes: tuple[str, ...] = ()
    held: Shards[tuple[int, Part]] | None = None

    @classmethod
    def in_memory(cls, name: str, table: pa.Table, notes: Sequence[str] = ()) -> Source:
        starts = range(0, max(table.num_rows, 1), PART_ROWS)
        return cls(
            name, table.schema, [Slice(table.slice(start, PART_ROWS)) for start in starts], tuple(notes)
        )


@dataclass(frozen=True)
class Slice:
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
