"""The histogram with the shortest description, which ignores the target (Kontkanen and Myllymäki, 2007)."""

import numpy as np

from striate.arrays import Floats
from striate.binning.extent import positions
from striate.binning.histogram import ColumnHistogram
from striate.binning.programme import best_charged_partition, log_choices
from striate.runtime.kernel import kernel


def mdl_histogram(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    """The candidate cuts are the micro bins' edges. The precision ε adds the same to every histogram."""
    sums = histogram.sums.prefixes()
    ends = positions(histogram.column)[np.append(histogram.codes, histogram.stop)]
    charges = _log_complexities(int(sums.rows[-1]), len(histogram)) + log_choices(len(histogram) - 1)
    scores = _log_likelihoods(sums.weight * histogram.rows_per_weight, ends)
    return histogram.cuts_at(best_charged_partition(scores, charges))


@kernel
def _log_likelihoods(counts: Floats, ends: Floats) -> Floats:
    """For every run, h log(h / w), given the count of rows before each bound and its position."""
    scores = np.zeros((len(ends), len(ends)))
    # A micro bin of infinite values has no width of its own.
    narrowest = max((ends[-1] - ends[0]) * 1e-15, 1e-300)
    for start in range(len(ends)):
        for stop in range(start + 1, len(ends)):
            count = max(counts[stop] - counts[start], 1e-300)
            scores[start, stop] = count * np.log2(count / max(ends[stop] - ends[start], narrowest) + 1e-300)
    return scores


@kernel
def _log_complexities(rows: int, most_bins: int) -> Floats:
    """log R(rows, K), for K from 1."""
    ratios = np.ones(most_bins)  # Of each R to the one before, since R itself overflows.
    # R(n, 2) is also the sum over k of n! / ((n - k)! n^k), whose terms soon vanish.
    term, taken = 1.0, 0
    while term > 1e-17:
        term, taken = term * (1 - taken / rows), taken + 1
        ratios[1] += term
    for bins in range(3, most_bins + 1):
        ratios[bins - 1] = 1 + rows / (bins - 2) / ratios[bins - 2]
    return np.cumsum(np.log2(ratios))
