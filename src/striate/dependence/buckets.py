"""One column's buckets: sets of its codes, their description in its own values, and the default ones."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from striate.arrays import Codes, Floats, Integers, Mask
from striate.binning.optimal_partition import monotone_partitioner
from striate.data.column import CODE_COUNT, CODE_SET_BYTES, Column
from striate.data.storage import Value, from_number
from striate.rules.conditions import Condition, ValueSet, store_value
from striate.rules.rule import Rule
from striate.rules.selectors import Selector, code_range, code_span, to_condition
from striate.runtime.kernel import inlined, lean_kernel

# One change to one column's buckets, as plain JSON. `edits.py` lists the operations.
Edit = Mapping[str, Any]

# The usual minimum count that a cell of a χ² test should expect.
_CELL_ROWS = 5
# A gap between two values is wide if it is so many times most of the few on either side.
_WIDE_GAP, _GAPS_COMPARED = 25, 5
_MEDIAN_GRID = 1024  # A table of so many quantiles tells where the search for a run's median starts.


@dataclass(frozen=True, eq=False)
class Partition:
    """A column's buckets. Missing values are one more bucket, numbered last.

    `groups` are sets of codes, bit c for code c. Those of a numeric or date column are runs, in order.
    The rows of `deleted` buckets do not count. Groups that were chosen for a target have `fitted_dof`: the G
    that this choice gains by chance.
    """

    column: Column
    groups: tuple[int, ...]
    deleted: frozenset[int] = frozenset()
    fitted_dof: float = 0.0

    @classmethod
    def of_runs(cls, column: Column, starts: list[int]) -> Partition:
        """`starts` are the first codes of all runs but the first."""
        return cls(column, tuple(map(code_range, [0, *starts], [*starts, column.bins], strict=True)))

    def __len__(self) -> int:
        """The missing bucket counts only if the column has missing values."""
        return len(self.groups) + self.column.has_missing

    def codes(self, bucket: int) -> int:
        return self.groups[bucket] if bucket < len(self.groups) else 1 << self.column.bins

    @cached_property
    def lookup(self) -> Codes:
        """Each code's bucket."""
        code_sets = np.frombuffer(
            b"".join(group.to_bytes(CODE_SET_BYTES, "little") for group in self.groups), np.uint8
        )
        holds = np.ones((len(self.groups) + 1, CODE_COUNT), np.uint8)
        holds[:-1] = np.unpackbits(code_sets, bitorder="little").reshape(-1, CODE_COUNT)
        return np.asarray(holds.argmax(axis=0).astype(np.uint8))

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """One for each bucket."""
        return tuple(Rule((describe(self.column, self.codes(bucket)),)) for bucket in range(len(self)))

    @property
    def edges(self) -> list[float]:
        """The `cuts`, as the numbers that the column's own edges are."""
        return [self.column.edges[code_span(group)[0] - 1].item() for group in self.groups[1:]]

    @property
    def cuts(self) -> list[Value]:
        """The boundaries of a numeric or date column. Each belongs to the bucket above it."""
        return [from_number(edge, self.column.type.storage) for edge in self.edges]

    def values(self, bucket: int) -> list[Value]:
        """The values in a bucket of a column that is not cut at boundaries."""
        return [level for code, level in enumerate(self.column.levels) if self.codes(bucket) >> code & 1]

    def to_edit(self) -> Edit:
        """The one edit that gives this column these buckets, also in a table with other rows."""
        edit: dict[str, Any] = {"column": self.column.name, "op": "set"}
        if self.column.type.has_edges:
            edit["cuts"] = [store_value(cut) for cut in self.cuts]
        else:
            buckets = range(len(self.groups))
            edit["groups"] = [[store_value(value) for value in self.values(bucket)] for bucket in buckets]
            if self.column.has_other:
                edit["rest"] = int(self.lookup[len(self.column.levels)])
        return edit | ({"deleted": sorted(self.deleted)} if self.deleted else {})


def code_set(holds: Mask) -> int:
    return sum(1 << code for code in np.flatnonzero(holds).tolist())


def describe(column: Column, codes: int) -> Condition:
    """The shortest condition for the missing code alone, or for a set of the others."""
    is_present = not codes >> column.bins
    if column.is_ordered and is_present and codes != code_range(*code_span(codes)):
        values = tuple(level for code, level in enumerate(column.levels) if codes >> code & 1)
        return ValueSet(column.name, values, storage=column.type.storage)
    if len(column.levels) == 1 and is_present and not column.has_other:
        return ValueSet(column.name, column.levels, storage=column.type.storage)
    count = codes.bit_count()
    negated = not (column.is_ordered or column.has_other) and count > 3 and 2 * count > column.bins
    return to_condition(column, Selector(0, codes, negated))


def default_partition(column: Column, counts: Floats, max_buckets: int, bucket_rows: int | None) -> Partition:
    """The default buckets, from the effective rows of each present code.

    Without `bucket_rows`, the average cell of two such columns' table expects _CELL_ROWS rows.
    """
    rows = float(counts.sum())
    average = bucket_rows or math.sqrt(_CELL_ROWS * max(rows, 1))
    buckets = min(max(int(rows / average), 2), max_buckets)
    min_rows = min(max(average / 10, _CELL_ROWS), average)
    if bucket_rows is None and column.bins <= max_buckets:
        buckets = column.bins  # A few values are the user's own buckets.
    if not column.is_ordered:
        return Partition(column, _frequent_values(counts, buckets, min_rows, column.has_other))
    starts = k_medoids(scale(column, counts, min_rows), counts, buckets)
    return Partition.of_runs(column, _join_small(starts, positions(column), counts, min_rows))


def positions(column: Column) -> Floats:
    """Where each code of an ordered column lies: a value of it, or an ordinal level's rank."""
    known = column.distinct if column.distinct is not None else column.middles
    if known is None or not column.type.has_edges:
        return np.arange(column.bins, dtype=float)
    # Infinite and absurdly large values stay the farthest, but their distances must add up.
    return np.asarray(np.clip(known.astype(float), -1e250, 1e250))


def scale(column: Column, counts: Floats, min_rows: float = 1) -> Floats:
    """Where k-medoids sees each code. Values count by rank, so that a long tail gets no more than its share.

    Ranks alone would join a far code such as -999 to real values, so wide gaps stay wide.
    """
    points = positions(column)
    if not (column.type.has_edges and counts.any()):
        return points
    ranks = (counts.cumsum() - counts / 2) / counts.sum()
    used, follows = np.flatnonzero(counts), np.zeros(len(points), bool)
    _mark_wide_gaps(np.diff(points[used]), counts[used].cumsum(), used, float(min_rows), follows)
    return np.asarray(ranks + follows.cumsum())


@lean_kernel
def _mark_wide_gaps(gaps: Floats, rows_up_to: Floats, used: Integers, min_rows: float, follows: Mask) -> None:
    """Mark the `used` codes that follow one. Only gaps with enough rows for a bucket on either side count."""
    for index in range(len(gaps)):
        below, total = rows_up_to[index], rows_up_to[-1]
        start, stop, narrow = max(index - _GAPS_COMPARED, 0), min(index + _GAPS_COMPARED + 1, len(gaps)), 0
        for other in range(start, stop):
            narrow += _WIDE_GAP * gaps[other] < gaps[index]
        follows[used[index + 1]] = 2 * narrow >= stop - start and min(below, total - below) >= min_rows


def k_medoids(points: Floats, counts: Floats, buckets: int) -> list[int]:
    """The runs whose rows are nearest to their medians in sum, as the starts of all but the first."""
    used = np.flatnonzero(counts)
    if len(used) <= buckets:
        return list(used[1:].tolist())
    points, before = points[used] - points[used[0]], np.append(0.0, counts[used].cumsum())
    moments, density = np.append(0.0, (points * counts[used]).cumsum()), _MEDIAN_GRID / before[-1]
    guesses = np.searchsorted(before[1:], np.arange(-1, _MEDIAN_GRID) / density)
    bounds = _nearest_to_medians((points, before, moments, guesses, density), len(used), buckets)
    return list(used[bounds[1:-1]].tolist())


@inlined
def _distance(known: tuple[Floats, Floats, Floats, Integers, float], start: int, stop: int) -> float:
    """The summed distance of a run's rows from their median, from prefix sums of the counts and the moments."""
    points, before, moments, guesses, density = known
    low, high, one = np.uint64(start), np.uint64(stop), np.uint64(1)
    half = (before[low] + before[high]) / 2
    median = np.uint64(guesses[np.uint32(half * density)])
    while before[median + one] < half:
        median += one
    balance = 2 * (before[median] - half)
    return balance * points[median] + moments[low] + moments[high] - 2 * moments[median]  # type: ignore[no-any-return]


_nearest_to_medians = monotone_partitioner(_distance)


def _join_small(starts: list[int], points: Floats, counts: Floats, min_rows: float) -> list[int]:
    """Join the smallest bucket to its nearer neighbour, until all are large enough or two are left."""
    while len(starts) > 1:
        sizes = np.add.reduceat(counts, [0, *starts])
        smallest = int(sizes.argmin())
        if sizes[smallest] >= min_rows:
            break
        sides = [side for side in (smallest - 1, smallest) if 0 <= side < len(starts)]
        del starts[min(sides, key=lambda side: points[starts[side]] - points[starts[side] - 1])]
    return starts


def _frequent_values(counts: Floats, buckets: int, min_rows: float, has_other: bool) -> tuple[int, ...]:
    """The most frequent values alone, and all others together."""
    ranked = np.argsort(-counts[: len(counts) - has_other], kind="stable")
    alone = max(min(int((counts[ranked] >= min_rows).sum()), buckets - 1), 1)
    if alone > 1 and 0 < counts.sum() - counts[ranked[:alone]].sum() < min_rows:
        alone -= 1
    groups = [1 << code for code in ranked[:alone].tolist()]
    rest = (1 << len(counts)) - 1 - sum(groups)
    if rest.bit_count() == 1:
        return tuple(sorted([*groups, rest]))
    return (*sorted(groups), rest) if rest else tuple(groups)
