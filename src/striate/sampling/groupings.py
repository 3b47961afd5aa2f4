"""Ways in which rows belong together, and each row's cluster: its unit, or its step of time."""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from striate.arrays import Array, Integers
from striate.counting.rows import RowBlock, Rows
from striate.data.column import ColumnType
from striate.data.labels import Labels
from striate.data.storage import Numbers
from striate.errors import listing
from striate.runtime.draws import mix_in
from striate.runtime.kernel import lean_kernel

# Dependence is estimated from at most so many clusters: a sample of the units, or joined steps of time.
MAX_CLUSTERS = 1 << 14
MISSING = np.iinfo(np.int64).min
WRITTEN_TIME = re.compile(
    r"((?:19|20)\d\d)[-/]?(0[1-9]|1[0-2])(?:[-/]?([0-3]\d)(?:[ T](\d\d):(\d\d)(?::(\d\d))?.*)?)?"
)


@dataclass(frozen=True)
class Grouping:
    """Rows with equal values in `columns` form a unit. With `is_time`, rows that are near in one column do.

    `is_shared` says that other columns, too, are alike within a unit, so that chance rules can form on them.
    """

    columns: tuple[str, ...]
    is_time: bool = False
    is_declared: bool = False
    is_shared: bool = True
    are_copies: bool = False

    @property
    def name(self) -> str | None:
        return self.columns[0] if len(self.columns) == 1 else None

    @property
    def note(self) -> str:
        if self.is_time:
            what = f"Rows that are close in {self.name!r} are alike, so tests and intervals allow for drift over time."
        elif self.are_copies:
            what = (
                "Some rows are copies of one another, so tests and intervals count each set of copies once."
            )
        else:
            what = f"Rows with the same {listing(self.columns, 4)} count as one unit in tests and intervals."
        return what if self.is_declared else f"{what} Set `unit` to choose otherwise."


@dataclass(frozen=True)
class Clusters:
    """A grouping whose labels are in row `slot` of each block's `clusters`. Those below `count` are measured."""

    grouping: Grouping
    slot: int
    count: int


def sort_keys(values: Numbers | Labels) -> Integers:
    """Equal for equal values, in any part of a table. Those of numbers and dates are in their order."""
    if isinstance(values, Labels):
        texts = (None if level is None else str(level).encode(errors="replace") for level in values.levels)
        keys = [MISSING if text is None else zlib.crc32(text) << 31 ^ zlib.adler32(text) for text in texts]
        return values.translate(np.array(keys, np.int64))
    if values.values.dtype.kind == "f":
        bits = (values.values + 0.0).view(np.int64)
        numbers = np.where(bits < 0, ~bits ^ MISSING, bits)
    else:
        numbers = values.values.astype(np.int64, copy=False)
    return numbers if values.missing is None else np.where(values.missing, MISSING, numbers)


def time_keys(values: Numbers | Labels) -> Integers:
    """In the order of time, also for dates written as text with the year first. Any other text is missing."""
    if not isinstance(values, Labels):
        return sort_keys(values)
    matches = (WRITTEN_TIME.fullmatch(str(level)) for level in values.levels)
    keys = [int("".join(match.groups("00"))) if match else MISSING for match in matches]
    return values.translate(np.array(keys, np.int64))


def mixed_keys(columns: Sequence[Array] | Array) -> Integers:
    """Like `joined_keys`, but quicker, for keys that are only compared or sorted."""
    factors = joined_keys([np.arange(1, len(columns) + 1)]) | 1
    keys = np.zeros(columns.shape[1] if isinstance(columns, np.ndarray) else len(columns[0]), np.int64)
    for column, factor in zip(columns, factors.tolist(), strict=True):
        _add_multiples(np.require(column, None, ["C", "W"]), factor, keys)
    return keys


@lean_kernel
def _add_multiples(column: Array, factor: int, keys: Integers) -> None:
    for row in range(len(keys)):
        keys[row] += np.int64(column[row]) * factor


def hash_order(keys: Integers) -> Integers:
    """The order of well-mixed keys. Sorting keys that carry their row's number is much faster than `argsort`."""
    bits = len(keys).bit_length()
    carried = keys & -(1 << bits)
    carried |= np.arange(len(keys))
    carried.sort()
    carried &= (1 << bits) - 1
    return carried


def ranked(keys: Integers) -> tuple[Integers, Integers]:
    """As `np.unique` with its inverse. The keys' high bits nearly always give their order, which is quicker."""
    if not len(keys):
        return keys, keys
    bits, spans = len(keys).bit_length(), (keys - keys.min()).view(np.uint64)
    dropped = max(int(spans.max()).bit_length() + bits - 63, 0)
    order = hash_order((spans >> np.uint64(dropped)).view(np.int64) << bits)
    ordered, ranks = keys[order], np.empty(len(keys), np.int64)
    if dropped and (ordered[1:] < ordered[:-1]).any():
        order = order[ordered.argsort(kind="stable")]
        ordered = keys[order]
    is_first = np.append(True, ordered[1:] != ordered[:-1])
    ranks[order] = is_first.cumsum() - 1
    return ordered[is_first], ranks


def joined_keys(columns: Sequence[Array] | Array) -> Integers:
    """One well-mixed key for each combination of the columns' keys."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mix_in(keys, np.require(column, np.int64, ["C", "W"]).view(np.uint64))
    keys >>= np.uint64(1)
    return keys.view(np.int64)


def with_clusters(rows: Rows, groupings: Sequence[Grouping]) -> tuple[Rows, list[Clusters]]:
    """The rows with their labels in each grouping. These depend neither on the rows' order nor on partitions."""
    clusters = []
    for slot, grouping in enumerate(groupings):
        types = [rows.table.type_of(name) for name in grouping.columns]
        rows, count = (_with_times if grouping.is_time else _with_units)(rows, types)
        clusters.append(Clusters(grouping, slot, count))
    return rows, clusters


def _with_units(rows: Rows, types: Sequence[ColumnType]) -> tuple[Rows, int]:
    def keys_of(shard: RowBlock) -> Integers:
        columns = [sort_keys(values) for values in shard.block.values(types)]
        if len(columns) == 1:  # A row without an id is a unit of its own.
            columns.append(np.where(columns[0] == MISSING, shard.block.row_numbers + 1, 0))
        return joined_keys(columns)

    keyed = rows.shards.map(lambda shard: (shard, keys_of(shard)))
    # The keys are hashes, so the smallest ones are a random sample of the units.
    measured = keyed.reduce(
        lambda pair: _distinct(pair[1][pair[0].is_active])[:MAX_CLUSTERS],
        lambda first, second: np.union1d(first, second)[:MAX_CLUSTERS],
    )

    def labels(keys: Integers) -> Integers:
        own, at = MAX_CLUSTERS + (keys & (1 << 31) - 1), np.flatnonzero(keys <= measured[-1])
        own[at] = np.searchsorted(measured, keys[at])
        return own

    return replace(rows, shards=keyed.map(_labelled(labels))), len(measured)


def _distinct(keys: Integers) -> Integers:
    """Sorted. `np.unique` would hash them first, which is slower where there are many."""
    keys = np.sort(keys)
    return keys.compress(np.diff(keys, prepend=keys[:1] - 1))


def _with_times(rows: Rows, types: Sequence[ColumnType]) -> tuple[Rows, int]:
    keyed = rows.shards.map(lambda shard: (shard, time_keys(shard.block.values(types)[0])))

    def some(times: Integers) -> Integers:
        return np.sort(times[np.argsort(joined_keys([times]))[:MAX_CLUSTERS]])

    starts = keyed.reduce(
        lambda pair: some(np.unique(pair[1][pair[0].is_active & (pair[1] != MISSING)])),
        lambda first, second: some(np.union1d(first, second)),
    )

    def labels(times: Integers) -> Integers:
        return np.where(times == MISSING, MAX_CLUSTERS, np.searchsorted(starts[1:], times, "right"))

    return replace(rows, shards=keyed.map(_labelled(labels))), max(len(starts), 1)


def _labelled(labels: Callable[[Integers], Integers]) -> Callable[[tuple[RowBlock, Integers]], RowBlock]:
    return lambda pair: replace(pair[0], clusters=(*pair[0].clusters, labels(pair[1]).astype(np.uint32)))
