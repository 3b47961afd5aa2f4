"""The Table: a source, prepared once as blocks of one byte for each cell."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from striate.arrays import Codes, Floats, Integers, Mask
from striate.data import buffers
from striate.data.column import Column, ColumnType
from striate.data.filters import RowFilter, filter_columns
from striate.data.labels import Labels
from striate.data.source import PART_ROWS, Part, Source
from striate.data.storage import Numbers, to_numbers
from striate.errors import StriateError, listing, unknown
from striate.options.table import TableOptions
from striate.runtime.cluster import Cluster, cluster_bytes
from striate.runtime.machine import free_bytes
from striate.runtime.shards import Shards
from striate.runtime.threads import parallel_map, thread_count
from striate.wording import count_of

_ROWS_WORTH_THREADS = 10_000
_CELLS_READ_AT_ONCE = 1 << 23
# Besides its codes, a row has a target, a statistic, its cell among the listed subgroups, and bits of row sets.
_ROW_BYTES = 24
_ALWAYS_FITS = 1 << 26
_WHY_SET_ASIDE = {
    "empty": "no values",
    "constant": "the same value in every row",
    "id": "ids, with a different label in nearly every row",
    "unsupported": "lists, bytes or other values that cannot be compared",
}


@dataclass(frozen=True)
class Block:
    """One part of a table: which of its rows are used, their weights, and their codes.

    `first_row` counts the used rows of earlier blocks. `weights` is empty if all rows weigh the same.
    `codes` has the shape (slots, rows), with a slot for each column and the rows padded to whole words of 64.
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

    @cached_property
    def joint_codes(self) -> dict[bytes, Codes]:
        """A cache for the codes of several columns taken together, by the way in which they are bundled."""
        return {}

    @property
    def words(self) -> int:
        return -(-self.rows // 64)

    @property
    def row_numbers(self) -> Integers:
        return np.arange(self.first_row, self.first_row + self.rows)

    def own_rows(self, sorted_numbers: Integers) -> Integers:
        """Of these rows of the table, those that the block holds, as indices into it."""
        start, stop = np.searchsorted(sorted_numbers, [self.first_row, self.first_row + self.rows])
        return sorted_numbers[start:stop] - self.first_row

    def read(self, names: Sequence[str]) -> pa.Table:
        """The used rows, with their values as the source has them."""
        table = self.part(names)
        if self.kept is None:
            return table
        columns = list(map(buffers.without_views, table.columns))
        return pa.Table.from_arrays(columns, table.column_names).filter(buffers.from_mask(self.kept))

    def values(self, types: Sequence[ColumnType]) -> list[Numbers | Labels]:
        table = self.read([column_type.name for column_type in types])
        return [column_type.read(table) for column_type in types]

    def filter(self, keep: Sequence[RowFilter], drop: Sequence[RowFilter], weights: str | None) -> Block:
        table = self.part(filter_columns([*keep, *drop], weights))
        if not (keep or drop or weights):
            return replace(self, rows=table.num_rows)
        kept = np.ones(table.num_rows, bool)
        for rule in keep:
            kept &= rule.mask(table)
        for rule in drop:
            kept &= ~rule.mask(table)
        chosen = int(kept.sum())
        row_weights = self.weights
        if weights:
            row_weights = to_numbers(table.column(weights), weights).floats()
            if len(invalid := row_weights[kept & ((row_weights < 0) | np.isinf(row_weights))]):
                raise StriateError(
                    f"The weights in {weights!r} include {invalid[0]:g}. Weights must be finite and not negative."
                )
            kept &= row_weights > 0
            row_weights = row_weights[kept]
        rows = int(kept.sum())
        return replace(
            self,
            rows=rows,
            kept=None if kept.all() else kept,
            weights=row_weights,
            filtered_out=len(kept) - chosen,
            weightless=chosen - rows,
        )

    def blank_codes(self, slots: int) -> Codes:
        # An odd count of cache lines between columns keeps them from evicting one another.
        codes = np.empty((slots, (self.words | 1) * 64), np.uint8)
        codes[:, self.rows :] = 0
        return codes

    def with_codes(self, columns: Sequence[Column], slots: Sequence[int], codes: Codes) -> Block:
        """Encode the columns from the source into those slots of `codes`."""
        self.for_each(
            [column.type for column in columns],
            lambda index, values: columns[index].encode(values, codes[slots[index], : self.rows]),
        )
        return replace(self, codes=codes)

    def for_each[T](self, types: Sequence[ColumnType], work: Callable[[int, Numbers | Labels], T]) -> list[T]:
        """Work on each column, given its index and its values. Only a few are in memory at a time."""

        def of_batch(indices: range) -> list[T]:
            table = self.read([types[index].name for index in indices])

            def of_column(index: int) -> T:
                return work(index, types[index].read(table))

            # On short columns most of the time is spent in Python, where threads wait for the GIL.
            is_short = self.rows < _ROWS_WORTH_THREADS
            return list(map(of_column, indices)) if is_short else parallel_map(of_column, indices)

        stored_rows = max(self.rows if self.kept is None else len(self.kept), 1)
        size, indices = max(_CELLS_READ_AT_ONCE // stored_rows, thread_count()), range(len(types))
        return [result for start in indices[::size] for result in of_batch(indices[start : start + size])]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table that is ready for any number of analyses. `striate.read_table` makes one.

    `columns` are those in use, and `slots` their indices in each block's codes. `set_aside` maps the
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
    column_notes: Sequence[str] = ()
    searched_values: Collection[str] = ()  # Columns of which a search saw every value, with a code or not.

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

    @cached_property
    def reading(self) -> dict[str, str | list[str]] | None:
        """The options that gave the values of its file their meaning, if any did."""
        return self.options.file_options.conventions or None

    @property
    def kinds(self) -> dict[str, int]:
        """How many of the columns in use are of each kind. Derived ones count as their source."""
        kinds = {column.source: column.source_kind for column in self.columns}
        return dict(Counter(kinds.values()).most_common())

    @property
    def notes(self) -> list[str]:
        notes = [*self.source.notes, *self.row_notes, *self.column_notes]
        for reason, wording in _WHY_SET_ASIDE.items():
            if names := [name for name, why in self.set_aside.items() if why == reason]:
                notes.append(f"Left out {listing(names, 20)}: {wording}.")
        crowded = [column.name for column in self.columns if column.has_other and not column.groups]
        if crowded := [name for name in crowded if name not in self.searched_values]:
            notes.append(f"Only the most frequent values of {listing(crowded, 20)} are told apart.")
        return notes

    @cached_property
    def is_ordered(self) -> Mask:
        return np.array([column.is_ordered for column in self.columns], bool)

    @cached_property
    def is_cyclic(self) -> Mask:
        return np.array([column.is_cyclic for column in self.columns], bool)

    @cached_property
    def has_other(self) -> Mask:
        return np.array([column.has_other for column in self.columns], bool)

    @cached_property
    def bins(self) -> Integers:
        return np.array([column.bins for column in self.columns], np.int64)

    @cached_property
    def nominal_bins(self) -> int:
        return int(self.bins[~self.is_ordered].sum())

    @cached_property
    def offsets(self) -> Integers:
        """Where each column's bins start in a histogram of all columns, and last where they end."""
        return np.cumsum([0] + [column.bins + 1 for column in self.columns])

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {column.name: index for index, column in enumerate(self.columns)}

    def index_of(self, name: object) -> int:
        """The index of a column in use."""
        if str(name) in self.set_aside:
            raise StriateError(
                f"Column {name!r} is left out, as it has {_WHY_SET_ASIDE[self.set_aside[str(name)]]}."
            )
        if str(name) not in self._indices:
            raise unknown("column", name, self._indices)
        return self._indices[str(name)]

    def type_of(self, name: object) -> ColumnType:
        """The type of any column of the source, in use or not."""
        if str(name) not in self.types:
            raise unknown("column", name, self.types)
        if (column_type := self.types[str(name)]) is None:
            raise StriateError(
                f"Column {name!r} holds {_WHY_SET_ASIDE['unsupported']}. Choose another column."
            )
        return column_type

    def without(self, names: Collection[str]) -> Table:
        unwanted = set(names)
        indices = [index for index, column in enumerate(self.columns) if column.name not in unwanted]
        set_aside = {name: why for name, why in self.set_aside.items() if name not in unwanted}
        return replace(
            self,
            columns=[self.columns[index] for index in indices],
            slots=self.slots[indices],
            set_aside=set_aside,
        )

    def recoded(self, columns: Sequence[Column]) -> Table:
        """With these columns, which have other edges or levels, in place of their namesakes."""
        slots = [int(self.slots[self.index_of(column.name)]) for column in columns]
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


def check_codes_fit(rows: int, columns: int, cluster: Cluster | None) -> None:
    """Refuse a table that will not fit in memory, before any of it is encoded."""
    _check_fits(f"{rows:,} rows of {count_of(columns, 'column')}", rows * (columns + _ROW_BYTES), cluster)


def check_statistics_fit(table: Table, width: int) -> None:
    """For a measure that keeps many floats for each row, and as many again for a shuffled target."""
    what = f"This measure's statistics of {table.rows:,} rows"
    _check_fits(what, 2 * 8 * width * table.rows, table.options.client)


def _check_fits(what: str, needed: int, cluster: Cluster | None) -> None:
    if needed <= _ALWAYS_FITS or needed <= (room := cluster_bytes(cluster) if cluster else free_bytes()):
        return
    if cluster is None or cluster.is_local:
        holder, remedy = "this machine has", "Run on a Dask cluster with `client` (--client ADDRESS)"
    else:
        holder, remedy = "the Dask workers have", "Add workers"
    raise StriateError(
        f"{what} need about {needed / 1e9:,.2f} GB of memory, and {holder} room for {room / 1e9:,.2f} GB. "
        f"{remedy}, or use less of the table with `columns` or `where`."
    )
