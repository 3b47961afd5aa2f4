"""The G that a contingency table has by chance. Its degrees of freedom say so only if all cells are well filled."""

import math

import numpy as np

from striate.arrays import Floats, Integers
from striate.runtime.kernel import inlined, lean_kernel

_WELL_FILLED = 3.0  # From so many expected rows on, a cell's term comes from its moments.
_MAX_COUNT = 24  # A cell that expects fewer has no chance to speak of to reach this.
_K_LOG_K = np.array([0.0, *(count * math.log(count) for count in range(1, _MAX_COUNT + 1))])


def chance_g(counts: Floats, across: Integers) -> Floats:
    """The mean G of each column's tables with the same margins, summed over the strata.

    `counts` is (strata, buckets of one column, buckets of all), and column c has those from `across[c]` on.
    """
    means = np.zeros(len(across) - 1)
    heights = np.add.reduceat(counts, across[:-1], axis=2) if len(means) else np.zeros((len(counts), 0, 0))
    _add_means(np.ascontiguousarray(heights), np.ascontiguousarray(counts.sum(axis=1)), across, means)
    return means


@lean_kernel
def _add_means(heights: Floats, widths: Floats, across: Integers, means: Floats) -> None:
    for stratum in range(len(widths)):
        for column in range(len(means)):
            rows = 0.0
            for bucket in range(across[column], across[column + 1]):
                rows += widths[stratum, bucket]
            for line in range(heights.shape[1]):
                for bucket in range(across[column], across[column + 1]):
                    height, width = heights[stratum, line, column], widths[stratum, bucket]
                    # A margin of all rows may differ from them by rounding.
                    if min(height, width) > 0 and max(height, width) < rows * (1 - 1e-12):
                        means[column] += 2 * _mean_term(height, width, rows)


@inlined
def _mean_term(height: float, width: float, rows: float) -> float:
    """The mean of O ln(O / E), where O is hypergeometric with these margins."""
    mean = height * width / rows
    if mean < _WELL_FILLED:
        height, width = max(np.rint(height), 1.0), max(np.rint(width), 1.0)
        rows = max(np.rint(rows), height, width)
        mean, rest = height * width / rows, rows - height - width
        chance, total, terms = 1.0, 0.0, 0.0
        for count in range(int(max(-rest, 0)), _MAX_COUNT):
            total, terms = total + chance, terms + chance * _K_LOG_K[count]
            chance *= (height - count) * (width - count) / ((count + 1) * (rest + count + 1))
            if chance < 1e-5 * total:
                break
        return terms / total - mean * math.log(mean)
    dispersion = (1 - height / rows) * (1 - width / rows) * rows / (rows - 1)
    skew = (1 - 2 * height / rows) * (1 - 2 * width / rows)
    return dispersion * (1 / 2 + (dispersion / 4 - skew / 6) / mean * (1 + 1 / mean))
