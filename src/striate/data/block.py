"""One part of a table: which of its rows are used, their weights, and their codes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from striate.arrays import Codes, Floats, Integers, Mask
from striate.data import buffers
from striate.data.column import Column, ColumnType
from striate.data.filters import RowFilter
from striate.data.labels import Labels
from striate.data.numbers import Numbers, to_numbers
from striate.data.source import Part
from striate.errors import StriateError
from striate.runtime.threads import parallel_map, thread_count

_ROWS_WORTH_THREADS = 10_000
_CELLS_READ_AT_ONCE = 1 << 23

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Block:
    """`first_row` counts the used rows of earlier blocks. `weights` is empty if all rows weigh the same.

    `codes` has a line for each column, padded to whole words of 64 rows.
    """

    part: Part
    index: int
    rows: int = 0
    first_row: int = 0
    kept: Mask | None = None
    weights: Floats = field(default_factory=lambda: np.zeros(0))
    codes: Codes = field(default_factory=lambda: np.zeros((0, 0), np.uint8))
    filtered_out: int = 0
    weightless: int = 0

    @property
    def words(self) -> int:
        return -(-self.rows // 64)

    @property
    def row_numbers(self) -> Integers:
        return np.arange(self.first_row, self.first_row + self.rows)

    def own_rows(self, sorted_numbers: Integers) -> Integers:
        """The places in this block of those of the table's rows that it holds."""
        start, stop = np.searchsorted(sorted_numbers, [self.first_row, self.first_row + self.rows])
        return sorted_numbers[start:stop] - self.first_row

    def read(self, names: Sequence[str]) -> pa.Table:
        """The used rows, with their values as the source has them."""
        table = self.part(names)
        if self.kept is None:
            return table
        # Arrow cannot filter string views, which is how Polars hands over text.
        columns = [
            column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column
            for column in table.columns
        ]
        return pa.Table.from_arrays(columns, table.column_names).filter(buffers.from_mask(self.kept))

    def values(self, types: Sequence[ColumnType]) -> list[Numbers | Labels]:
        table = self.read([column_type.name for column_type in types])
        return [column_type.read(table) for column_type in types]

    def filter(self, keep: Sequence[RowFilter], drop: Sequence[RowFilter], weights: str | None) -> "Block":
        names = [name for rule in (*keep, *drop) for name in rule.columns] + ([weights] if weights else [])
        table = self.part(list(dict.fromkeys(names)))
        if not (keep or drop or weights):
            return replace(self, rows=table.num_rows)
        kept = np.ones(table.num_rows, bool)
        for rule in keep:
            kept &= rule.mask(table)
        for rule in drop:
            kept &= ~rule.mask(table)
        chosen = int(kept.sum())
        amounts = self.weights
        if weights:
            amounts = to_numbers(table.column(weights), weights).floats()
            if len(unfit := amounts[kept & ((amounts < 0) | np.isinf(amounts))]):
                raise StriateError(
                    f"The weights in {weights!r} include {unfit[0]:g}. Weights must be finite and not negative."
                )
            kept &= amounts > 0
            amounts = amounts[kept]
        rows = int(kept.sum())
        return replace(
            self,
            rows=rows,
            kept=None if kept.all() else kept,
            weights=amounts,
            filtered_out=len(kept) - chosen,
            weightless=chosen - rows,
        )

    def blank_codes(self, lines: int) -> Codes:
        # An odd count of cache lines between columns keeps them from evicting one another.
        codes = np.empty((lines, (self.words | 1) * 64), np.uint8)
        codes[:, self.rows :] = 0
        return codes

    def with_codes(self, columns: Sequence[Column], slots: Sequence[int], codes: Codes) -> "Block":
        """Encode the columns from the source into those lines of `codes`."""
        self.for_each(
            [column.type for column in columns],
            lambda place, values: columns[place].encode(values, codes[slots[place], : self.rows]),
        )
        return replace(self, codes=codes)

    def for_each(
        self, types: Sequence[ColumnType], work: Callable[[int, Numbers | Labels], Outcome]
    ) -> list[Outcome]:
        """Work on each column, given its place and its values. Only a few are in memory at a time."""

        def of_batch(places: range) -> list[Outcome]:
            table = self.read([types[place].name for place in places])

            def of_column(place: int) -> Outcome:
                return work(place, types[place].read(table))

            # On short columns, threads would only take turns at the interpreter.
            is_short = self.rows < _ROWS_WORTH_THREADS
            return list(map(of_column, places)) if is_short else parallel_map(of_column, places)

        stored_rows = max(self.rows if self.kept is None else len(self.kept), 1)
        size, places = max(_CELLS_READ_AT_ONCE // stored_rows, thread_count()), range(len(types))
        return [outcome for start in places[::size] for outcome in of_batch(places[start : start + size])]
