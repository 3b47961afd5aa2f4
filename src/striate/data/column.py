"""What a column's byte codes stand for, and how its values become them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from striate.arrays import Array, Codes
from striate.data.calendar import CalendarPart
from striate.data.labels import HASH_BITS, HASH_MULTIPLIER, Labels, to_labels
from striate.data.storage import Numbers, Storage, Value, to_numbers
from striate.data.tags import Tag
from striate.runtime.kernel import inlined, lean_kernel

# A cell is stored as a one-byte code.
CODE_COUNT = 256
MAX_BINS = CODE_COUNT - 1  # One code is kept for missing values.
CODE_SET_BYTES = CODE_COUNT // 8  # A set of codes has one bit for each.
CODE_SET_WORDS = CODE_COUNT // 64

_GRID = 1 << 13

Kind = Literal["numeric", "date", "boolean", "ordinal", "nominal"]


class ColumnType(NamedTuple):
    """How a column is stored and how it is analysed.

    `order` lists an ordinal column's levels. `declared` says that the user chose the kind.
    """

    name: str
    kind: Kind
    storage: Storage
    order: tuple[Value, ...] = ()
    declared: bool = False

    @property
    def has_edges(self) -> bool:
        return self.kind in ("numeric", "date")

    def read(self, part: pa.Table) -> Numbers | Labels:
        return (to_numbers if self.has_edges else to_labels)(part.column(self.name), self.name)


@dataclass(frozen=True, eq=False)
class Column:
    """An encoded column: its type, and the values that each code stands for.

    Codes run from 0 to `bins` - 1, and `bins` itself means missing.

    A numeric or date column has `edges`: code c holds edges[c - 1] <= value < edges[c]. If each code
    holds one value, `distinct` lists them. Other columns have one code for each of their `levels`, and
    with `has_other` one more for all rarer values. With `groups`, each level stands for all values of its group.

    A column with a `derivation` is computed from the one that its type names. Its `distinct` lists the
    codes that occur.
    """

    type: ColumnType
    has_missing: bool
    edges: Array = field(default_factory=lambda: np.zeros(0))
    extremes: tuple[float, float] = (0, 0)
    distinct: Array | None = None
    levels: tuple[Value, ...] = ()
    has_other: bool = False
    middles: Array | None = None  # Without `distinct`: the median of each code's sampled values.
    groups: tuple[tuple[Value, ...], ...] = ()
    derivation: CalendarPart | Tag | None = None

    def grouped(self, groups: Sequence[Sequence[Value]]) -> Column:
        """As a nominal column with a code for each group of values, and one for all others."""
        kept = tuple(tuple(sorted(group)) for group in groups)
        nominal = ColumnType(self.source, "nominal", self.type.storage, declared=self.type.declared)
        levels = tuple(group[0] for group in kept)
        return Column(nominal, self.has_missing, levels=levels, has_other=True, groups=kept)

    def values_of(self, code: int) -> tuple[Value, ...]:
        """What the code of a level stands for."""
        return self.groups[code] if self.groups else (self.levels[code],)

    @property
    def name(self) -> str:
        return self.derivation.name(self.source) if self.derivation else self.source

    @property
    def source(self) -> str:
        """The name of the source's column."""
        return self.type.name

    @property
    def source_kind(self) -> str:
        if isinstance(self.derivation, CalendarPart):
            return "numeric" if self.type.storage == "time" else "date"
        return "tags" if isinstance(self.derivation, Tag) else self.kind

    @cached_property
    def is_cyclic(self) -> bool:
        """Whether the first code follows the last, so that a run of codes may wrap around."""
        return isinstance(self.derivation, CalendarPart)

    @property
    def kind(self) -> Kind:
        return self.type.kind

    @cached_property
    def is_ordered(self) -> bool:
        return self.type.kind not in ("nominal", "boolean")

    @cached_property
    def bins(self) -> int:
        return len(self.edges) + 1 if self.type.has_edges else len(self.levels) + self.has_other

    def encode(self, values: Numbers | Labels, codes: Codes) -> None:
        if isinstance(values, Numbers):
            _encode_numbers(values.values, self.edges, codes)
            if values.missing is not None:
                np.putmask(codes, values.missing, self.bins)
        else:
            known: dict[Value | None, int] = {
                value: code for code in range(len(self.levels)) for value in self.values_of(code)
            }
            known[None] = self.bins
            other = len(self.levels)
            codes[:] = values.translate(
                np.array([known.get(level, other) for level in values.levels], np.uint8)
            )


def few_distinct(values: Array, low: float, high: float, max_count: int) -> Array | None:
    """The sorted distinct values, or None as soon as there are more than `max_count`."""
    if values.dtype.kind == "i" and high - low < min(_GRID, 16 * len(values)):
        seen = np.zeros(int(high - low) + 1, bool)
        seen[0] = seen[-1] = True
        if len(seen) > 2:
            _mark(values, int(low), seen)
        distinct = np.flatnonzero(seen) + low
    else:
        firsts = np.empty(max_count + 2, np.int64)
        count = _first_rows(
            values.view(f"i{values.itemsize}"), np.zeros((2, 1 << HASH_BITS), np.int64), firsts
        )
        if count == len(firsts):
            return None
        distinct = values[firsts[:count]]
        distinct.sort()
        if values.dtype.kind == "f":  # 0.0 and -0.0 differ only in their bits.
            distinct = distinct[np.append(True, distinct[1:] != distinct[:-1])] + 0
    return distinct if len(distinct) <= max_count else None


def _encode_numbers(values: Array, edges: Array, codes: Codes) -> None:
    """Write, for each value, how many of the sorted edges are at or below it."""
    if len(edges) == 0:
        codes[:] = 0
    elif len(edges) == 1:
        np.greater_equal(values, edges[0].item(), out=codes.view(bool))
    elif values.dtype.kind == edges.dtype.kind == "i" and int(edges[-1]) - int(edges[0]) < _GRID:
        _encode_by_table(values, edges, np.zeros(edges.item(-1) - edges.item(0) + 2, np.uint8), codes)
    else:
        _encode_by_grid(values, edges, np.zeros(_GRID + 1, np.uint8), codes)


@lean_kernel
def extremes(values: Array) -> tuple[float, float]:
    low = high = values[0]
    for row in range(len(values)):
        low, high = min(low, values[row]), max(high, values[row])
    return low, high


@lean_kernel
def _mark(values: Array, low: int, seen: Array) -> None:
    for row in range(len(values)):
        seen[np.uint64(values[row] - low)] = True


@lean_kernel
def _first_rows(keys: Array, room: Array, firsts: Array) -> int:
    """Fill `firsts` with the rows at which a key first appears, until it is full."""
    table, used = room[0], room[1]
    count = 0
    for row in range(len(keys)):
        bits = np.uint64(keys[row])
        slot = (bits ^ bits >> np.uint64(32)) * HASH_MULTIPLIER >> np.uint64(64 - HASH_BITS)
        while used[slot] and table[slot] != keys[row]:
            slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
        if not used[slot]:
            used[slot], table[slot], firsts[count] = 1, keys[row], row
            count += 1
            if count == len(firsts):
                break
    return count


@lean_kernel
def _encode_by_table(values: Array, edges: Array, table: Codes, codes: Codes) -> None:
    low, high = edges[0] - 1, edges[-1]
    for edge in edges:
        table[edge - low] = 1
    for index in range(1, len(table)):
        table[index] += table[index - 1]
    for row in range(len(values)):
        codes[row] = table[np.uint64(min(max(values[row], low), high) - low)]


@inlined
def _cell(value: float, origin: float, scale: float) -> np.uint32:
    return np.uint32(min(max((value - origin) * scale + 1.0, 0.0), _GRID - 1.0))


@lean_kernel
def _encode_by_grid(values: Array, edges: Array, before: Codes, codes: Codes) -> None:
    """Find each value's cell in a uniform grid, then bisect the edges in that cell. Most cells have none."""
    # The grid leaves out the outermost edges, which long tails put far away.
    origin, end = float(edges[len(edges) // 64]), float(edges[-1 - len(edges) // 64])
    scale = min(max((_GRID - 2) / (end - origin), 1e-300), 1e300)
    for edge in edges:
        before[_cell(edge, origin, scale) + 1] += 1
    for index in range(_GRID):
        before[index + 1] += before[index]
    for row in range(len(values)):
        value = values[row]
        cell = _cell(value, origin, scale)
        low, high = np.uint32(before[cell]), np.uint32(before[cell + np.uint32(1)])
        while low < high:
            middle = np.uint32((low + high) >> np.uint32(1))
            if value >= edges[middle]:
                low = np.uint32(middle + np.uint32(1))
            else:
                high = middle
        codes[row] = low
