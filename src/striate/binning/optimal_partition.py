"""Dynamic programming for the best way to merge neighbouring micro bins, given the score of every run.

`scores[start, stop]`, for start < stop, is the score of micro bins start to stop - 1 as one bin. A
partition is its bounds, from 0 to the number of micro bins. To minimise a cost, give its negative.
`monotone_partitioner` needs no table of scores, but serves only some costs.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from striate.arrays import Floats, Integers
from striate.runtime.kernel import inlined, int64, kernel


@kernel
def _best_totals(scores: Floats, max_bins: int) -> Floats:
    """Entry [k, i] is the highest total for the first i micro bins in exactly k bins."""
    totals = np.full((max_bins + 1, len(scores)), -np.inf)
    totals[0, 0] = 0.0
    for bins in range(1, max_bins + 1):
        for start in range(bins - 1, len(scores) - 1):
            before, run_scores = totals[bins - 1, start], scores[start, start + 1 :]
            best = totals[bins, start + 1 :]
            for index in range(len(best)):
                best[index] = max(best[index], before + run_scores[index])
    return totals


@kernel
def _trace_back(scores: Floats, totals: Floats, bins: int) -> Integers:
    """The partition into so many bins that reaches its entry in `_best_totals`."""
    bounds = np.full(bins + 1, len(scores) - 1)
    for earlier in range(bins - 1, -1, -1):
        stop = bounds[earlier + 1]
        best, bounds[earlier] = -np.inf, 0
        for start in range(stop):
            if totals[earlier, start] + scores[start, stop] > best:
                best, bounds[earlier] = totals[earlier, start] + scores[start, stop], start
    return bounds


def best_partition(scores: Floats, bins: int) -> list[int]:
    """With exactly so many bins, or with one for each micro bin if those are fewer."""
    bins = min(bins, len(scores) - 1)
    return list(_trace_back(scores, _best_totals(scores, bins), bins).tolist())


@kernel
def best_charged_partition(scores: Floats, charges: Floats) -> Integers:
    """With any number of bins, where k of them cost `charges[k - 1]` bits in all."""
    # If each bin costs the same price, the best total bounds that of every count. This rules out most.
    counts, bounds, reached = np.arange(1, len(charges) + 1), np.full(len(charges), np.inf), -np.inf
    for price in (0.0, 1.0, 2.0, 4.0, 8.0):
        best = best_priced_partition(scores, price)
        total, bins = 0.0, len(best) - 1
        for index in range(bins):
            total += scores[best[index], best[index + 1]]
        bounds = np.minimum(bounds, total + price * (counts - bins) - charges)
        reached = max(reached, total - charges[bins - 1])
    max_bins = counts[bounds >= reached - 1e-9 * abs(reached)][-1]
    totals = _best_totals(scores, max_bins)
    return _trace_back(scores, totals, 1 + int((totals[1:, -1] - charges[:max_bins]).argmax()))


@cache
def log_choices(cuts: int) -> Floats:
    """Entry k is the bits that it takes to say which k of so many cuts are made."""
    chosen = np.arange(1, cuts + 1)
    return np.concatenate([[0], np.cumsum(np.log2((cuts + 1 - chosen) / chosen))])


@kernel
def best_priced_partition(scores: Floats, price: float) -> Integers:
    """With any number of bins, each of which costs `price`."""
    totals, starts = np.full(len(scores), -np.inf), np.zeros(len(scores), np.int64)
    totals[0] = 0.0
    for start in range(len(scores) - 1):
        before, run_scores = totals[start] - price, scores[start, start + 1 :]
        best, origin = totals[start + 1 :], starts[start + 1 :]
        for index in range(len(best)):
            is_better = before + run_scores[index] > best[index]
            origin[index] = start if is_better else origin[index]
            best[index] = before + run_scores[index] if is_better else best[index]
    bounds, count = np.empty(len(scores), np.int64), 1
    bounds[-1] = len(scores) - 1
    while bounds[-count]:
        bounds[-count - 1] = starts[bounds[-count]]
        count += 1
    return bounds[-count:]


def monotone_partitioner[Known](
    cost_of: Callable[[Known, int, int], float],
) -> Callable[[Known, int, int], Integers]:
    """A kernel for the cheapest partition of so many micro bins, given the cost of a run from what is known.

    The cost must meet the quadrangle inequality. The last bin then never starts earlier for more bins or a
    later end (Knuth), so few starts are tried.
    """

    def cheapest(known: Known, size: int, bins: int) -> Integers:
        bins = min(bins, size)
        costs, starts = np.zeros(size + 1), np.zeros((bins + 1, size + 2), np.int64)
        for stop in range(1, size + 1):
            costs[stop] = cost_of(known, int64(0), stop)
        for count in range(2, bins + 1):
            starts[count, size + 1] = size
            for stop in range(size, count - 1, -1):
                last, best = min(starts[count, stop + 1], stop - 1), np.inf
                for start in range(min(max(starts[count - 1, stop], count - 1), last), last + 1):
                    cost = costs[start] + cost_of(known, start, stop)
                    if cost < best * (1 - 1e-13):
                        best, starts[count, stop] = cost, start
                costs[stop] = best
        bounds = np.full(bins + 1, size)
        for count in range(bins, 0, -1):
            bounds[count - 1] = starts[count, bounds[count]]
        return bounds

    cheapest.__name__ = cheapest.__qualname__ = f"cheapest{cost_of.__name__}"  # Kernels are kept by name.
    return kernel(cheapest)


@inlined
def _squared_weight(before: Floats, start: int, stop: int) -> float:
    return (before[stop] - before[start]) ** 2  # type: ignore[no-any-return]


_most_even = monotone_partitioner(_squared_weight)


def even_bounds(weights: Floats, bins: int) -> Integers:
    """The partition whose bins are closest to equal in weight, by least squares."""
    return _most_even(np.append(0.0, np.cumsum(weights)), len(weights), bins)
