"""The Table: a source, prepared once as one byte for each cell."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from striate.arrays import Integers
from striate.data.block import Block
from striate.data.column import Column, ColumnType
from striate.data.options import TableOptions
from striate.data.source import PART_ROWS, Source
from striate.errors import StriateError, listing, unknown
from striate.runtime.shards import Shards

_WHY_SET_ASIDE = {
    "empty": "no values",
    "constant": "the same value in every row",
    "id": "ids, with a different label in nearly every row",
    "unsupported": "lists, bytes or other values that cannot be compared",
}


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table that is ready for any number of analyses. `striate.read_table` makes one.

    `columns` are those in use, and `slots` their lines in each block's codes. `set_aside` maps the
    names of useless columns to the reason. `types` covers every column of the source.
    """

    source: Source
    options: TableOptions
    types: dict[str, ColumnType | None]
    blocks: Shards[Block]
    rows: int
    columns: Sequence[Column]
    slots: Integers
    set_aside: dict[str, str]
    row_notes: Sequence[str]
    weighted: bool

    def __len__(self) -> int:
        return self.rows

    def __repr__(self) -> str:
        return f"<Table of {self.rows:,} rows and {len(self.columns):,} columns>"

    @property
    def is_large(self) -> bool:
        """Whether an array for all rows is better computed again, part by part, than kept."""
        return self.rows > PART_ROWS

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def reading(self) -> dict[str, str | list[str]] | None:
        """The options that gave the values of its file their meaning, if any did."""
        return self.options.file_options.conventions or None

    @property
    def kinds(self) -> dict[str, int]:
        """How many of the columns in use are of each kind."""
        return dict(Counter(column.kind for column in self.columns).most_common())

    @property
    def notes(self) -> list[str]:
        notes = [*self.source.notes, *self.row_notes]
        for reason, wording in _WHY_SET_ASIDE.items():
            if names := [name for name, why in self.set_aside.items() if why == reason]:
                notes.append(f"Left out {listing(names, 20)}: {wording}.")
        if crowded := [column.name for column in self.columns if column.has_other]:
            notes.append(f"Only the most frequent values of {listing(crowded, 20)} are told apart.")
        return notes

    @cached_property
    def offsets(self) -> Integers:
        """Where each column's bins start in a histogram of all columns, and last where they end."""
        return np.cumsum([0] + [column.bins + 1 for column in self.columns])

    @cached_property
    def _places(self) -> dict[str, int]:
        return {column.name: place for place, column in enumerate(self.columns)}

    def place(self, name: object) -> int:
        """The index of a column in use."""
        if str(name) in self.set_aside:
            raise StriateError(
                f"Column {name!r} is left out, as it has {_WHY_SET_ASIDE[self.set_aside[str(name)]]}."
            )
        if str(name) not in self._places:
            raise unknown("column", name, self._places)
        return self._places[str(name)]

    def type_of(self, name: object) -> ColumnType:
        """The type of any column of the source, in use or not."""
        if str(name) not in self.types:
            raise unknown("column", name, self.types)
        if (column_type := self.types[str(name)]) is None:
            raise StriateError(
                f"Column {name!r} holds {_WHY_SET_ASIDE['unsupported']}. Choose another column."
            )
        return column_type

    def without(self, names: Collection[str]) -> "Table":
        unwanted = set(names)
        places = [place for place, column in enumerate(self.columns) if column.name not in unwanted]
        set_aside = {name: why for name, why in self.set_aside.items() if name not in unwanted}
        return replace(
            self,
            columns=[self.columns[place] for place in places],
            slots=self.slots[places],
            set_aside=set_aside,
        )

    def recoded(self, columns: Sequence[Column]) -> "Table":
        """With these columns, which have other edges or levels, in place of their namesakes."""
        slots = [int(self.slots[self.place(column.name)]) for column in columns]
        changed = {column.name: column for column in columns}
        return replace(
            self,
            blocks=self.blocks.map(lambda block: block.with_codes(columns, slots, block.codes.copy())),
            columns=[changed.get(column.name, column) for column in self.columns],
        )

    def to_arrow(self, columns: Sequence[str] | None = None) -> pa.Table:
        """The rows in use, typed as Striate reads them: the table on which a rule's SQL runs."""
        names = self.source.schema.names if columns is None else list(columns)
        return pa.concat_tables(self.blocks.reduce(lambda block: [block.read(names)]))
