"""A column's default buckets, from the histogram of its micro bins."""

import math

import numpy as np

from striate.arrays import Floats
from striate.binning.programme import best_partition
from striate.data.column import Column
from striate.dependence.partition import Partition
from striate.runtime.kernel import kernel

# The usual least count that a cell of a χ² test should expect.
CELL_ROWS = 5


def default_partition(column: Column, counts: Floats, most: int, bucket_rows: int | None) -> Partition:
    """`counts` has the effective rows of each present code.

    Without `bucket_rows`, the average cell of two such columns' table expects CELL_ROWS rows.
    """
    rows = float(counts.sum())
    average = bucket_rows or math.sqrt(CELL_ROWS * max(rows, 1))
    buckets = min(max(int(rows / average), 2), most)
    least = min(max(average / 10, CELL_ROWS), average)
    if bucket_rows is None and column.bins <= most:
        buckets = column.bins  # A few values are the user's own buckets.
    if not column.is_ordered:
        return Partition(column, _frequent_values(counts, buckets, least, column.has_other))
    places = positions(column)
    return Partition.of_runs(column, _join_small(k_medoids(places, counts, buckets), places, counts, least))


def positions(column: Column) -> Floats:
    """Where each code of an ordered column lies: a value of it, or an ordinal level's rank."""
    known = column.distinct if column.distinct is not None else column.middles
    if known is None:
        return np.arange(column.bins, dtype=float)
    # Infinite and absurdly large values stay the farthest, but their distances must add up.
    return np.asarray(np.clip(known.astype(float), -1e250, 1e250))


def k_medoids(places: Floats, counts: Floats, buckets: int) -> list[int]:
    """The runs whose rows are nearest to their medians in sum, as the starts of all but the first."""
    used = np.flatnonzero(counts)
    if len(used) <= buckets:
        return list(used[1:].tolist())
    return list(used[best_partition(_closeness(places[used], counts[used]), buckets)[1:-1]].tolist())


@kernel
def _closeness(places: Floats, counts: Floats) -> Floats:
    """Entry [start, stop] is minus the summed distance of that run's rows from their median."""
    bins = len(places)
    scores = np.full((bins + 1, bins + 1), -np.inf)
    for start in range(bins):
        # A running sum, since differences of prefix sums would let one far outlier drown all other runs.
        median, below, total, distance = start, counts[start], 0.0, 0.0
        for last in range(start, bins):
            total += counts[last]
            distance += counts[last] * (places[last] - places[median])
            while 2 * below < total:
                distance += (2 * below - total) * (places[median + 1] - places[median])
                median += 1
                below += counts[median]
            scores[start, last + 1] = -max(distance, 0.0)
    return scores


def _join_small(starts: list[int], places: Floats, counts: Floats, least: float) -> list[int]:
    """Join the smallest bucket to its nearer neighbour, until all are large enough or two are left."""
    while len(starts) > 1:
        sizes = np.add.reduceat(counts, [0, *starts])
        smallest = int(sizes.argmin())
        if sizes[smallest] >= least:
            break
        sides = [side for side in (smallest - 1, smallest) if 0 <= side < len(starts)]
        del starts[min(sides, key=lambda side: places[starts[side]] - places[starts[side] - 1])]
    return starts


def _frequent_values(counts: Floats, buckets: int, least: float, has_other: bool) -> tuple[int, ...]:
    """The most frequent values alone, and all others together."""
    ranked = np.argsort(-counts[: len(counts) - has_other], kind="stable")
    alone = max(min(int((counts[ranked] >= least).sum()), buckets - 1), 1)
    if alone > 1 and 0 < counts.sum() - counts[ranked[:alone]].sum() < least:
        alone -= 1
    groups = [1 << code for code in ranked[:alone].tolist()]
    rest = (1 << len(counts)) - 1 - sum(groups)
    if rest.bit_count() == 1:
        return tuple(sorted([*groups, rest]))
    return (*sorted(groups), rest) if rest else tuple(groups)
