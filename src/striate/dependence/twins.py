"""Columns that hold the same thing under other labels, such as a grade and its number.

Their buckets may pool different values, so it takes their micro bins to see it.
"""

from collections import defaultdict

import numpy as np

from striate.arrays import Integers
from striate.counting.contingency import BucketMap, cross
from striate.dependence.analysis import Analysis


def twin_numbers(analysis: Analysis) -> Integers:
    """A number for each column, which twins share. One of two twins at least must have labels."""
    columns, numbers = analysis.table.columns, np.arange(len(analysis.partitions))
    pooled = [index for index, one in enumerate(analysis.partitions) if len(one.groups) < one.column.bins]
    widths = {columns[index].bins for index in pooled if not columns[index].is_ordered}
    if len(pooled := [index for index in pooled if columns[index].bins in widths]) < 2:
        return numbers
    bins, by_sizes = BucketMap.of_bins(analysis.table), defaultdict[bytes, list[int]](list)
    counts = np.split(cross(analysis.rows, bins[:0], bins[pooled]), bins[pooled].offsets[1:-1])
    for index, sizes in zip(pooled, counts, strict=True):
        by_sizes[np.sort(sizes).tobytes()].append(index)
    for alike in by_sizes.values():
        for index in alike if len(alike) > 1 else ():
            if numbers[index] == index and not columns[index].is_ordered:
                filled = cross(analysis.rows, bins[[index]], bins[alike]) > 0
                cells = np.add.reduceat(filled.sum(axis=0), bins[alike].offsets[:-1])
                numbers[np.compress(cells == filled.any(axis=1).sum(), alike)] = index
    return numbers
