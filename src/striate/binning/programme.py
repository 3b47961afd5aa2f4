"""The one dynamic programme: the best way to merge neighbouring micro bins, given the worth of every run.

`scores[start, stop]`, for start < stop, is the worth of micro bins start to stop - 1 as one bin. A
partition is its bounds, from 0 to the number of micro bins. To minimise a cost, give its negative.
"""

import numpy as np

from striate.arrays import Floats, Integers
from striate.runtime.kernel import kernel


@kernel
def best_totals(scores: Floats, most_bins: int) -> Floats:
    """Entry [k, i] is the highest total for the first i micro bins in exactly k bins."""
    totals = np.full((most_bins + 1, len(scores)), -np.inf)
    totals[0, 0] = 0.0
    for bins in range(1, most_bins + 1):
        for start in range(bins - 1, len(scores) - 1):
            before, worth, best = (
                totals[bins - 1, start],
                scores[start, start + 1 :],
                totals[bins, start + 1 :],
            )
            for place in range(len(best)):
                best[place] = max(best[place], before + worth[place])
    return totals


def bounds_of(scores: Floats, totals: Floats, bins: int) -> list[int]:
    """The partition into so many bins that reaches its entry in `best_totals`."""
    bounds = [len(scores) - 1]
    for earlier in reversed(range(bins)):
        stop = bounds[-1]
        bounds.append(int((totals[earlier, :stop] + scores[:stop, stop]).argmax()))
    return bounds[::-1]


def best_partition(scores: Floats, bins: int) -> list[int]:
    """With exactly so many bins, or with one for each micro bin if those are fewer."""
    bins = min(bins, len(scores) - 1)
    return bounds_of(scores, best_totals(scores, bins), bins)


@kernel
def best_priced_partition(scores: Floats, price: float) -> Integers:
    """With any number of bins, each of which costs `price`."""
    totals, starts = np.full(len(scores), -np.inf), np.zeros(len(scores), np.int64)
    totals[0] = 0.0
    for start in range(len(scores) - 1):
        before, worth = totals[start] - price, scores[start, start + 1 :]
        best, origin = totals[start + 1 :], starts[start + 1 :]
        for place in range(len(best)):
            is_better = before + worth[place] > best[place]
            origin[place] = start if is_better else origin[place]
            best[place] = before + worth[place] if is_better else best[place]
    bounds, count = np.empty(len(scores), np.int64), 1
    bounds[-1] = len(scores) - 1
    while bounds[-count]:
        bounds[-count - 1] = starts[bounds[-count]]
        count += 1
    return bounds[-count:]
