"""Where rows come from: a schema, and parts that can be read again at any time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa

PART_ROWS = 1 << 20

# Returns the named columns of one run of about PART_ROWS rows at most. It can be pickled, so that a
# Dask worker can call it.
Part = Callable[[Sequence[str]], pa.Table]


@dataclass(frozen=True)
class Source:
    """A table as its parts in row order. `notes` tell the user what the reader decided or skipped."""

    name: str
    schema: pa.Schema
    parts: Sequence[Part]
    notes: tuple[str, ...] = ()

    @classmethod
    def in_memory(cls, name: str, table: pa.Table, notes: Sequence[str] = ()) -> "Source":
        starts = range(0, max(table.num_rows, 1), PART_ROWS)
        return cls(
            name, table.schema, [_Slice(table.slice(start, PART_ROWS)) for start in starts], tuple(notes)
        )


@dataclass(frozen=True)
class _Slice:
    table: pa.Table

    def __call__(self, names: Sequence[str]) -> pa.Table:
        return self.table.select(names)
