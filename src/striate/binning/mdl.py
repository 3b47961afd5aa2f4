"""Splitting by information gain, for as long as a split shortens the description (Fayyad and Irani, 1993)."""

import numpy as np

from striate.arrays import Floats, Integers
from striate.binning.histogram import ColumnHistogram
from striate.runtime.kernel import inlined, kernel


def mdl(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    scope = histogram.scope
    before = scope.present(scope.classes, histogram.place).prefixes().statistics
    return histogram.cuts_at(_split(before[np.append(histogram.codes, -1)] * histogram.rows_per_weight))


@kernel
def _split(prefixes: Floats) -> Integers:
    """The bounds of the bins, given the (micro bins + 1, classes) counts before each micro bin."""
    is_bound = np.zeros(len(prefixes), np.bool_)
    is_bound[0] = is_bound[-1] = True
    waiting = [(0, len(prefixes) - 1)]
    while waiting:
        start, stop = waiting.pop()
        rows, entropy, classes = _describe(prefixes, start, stop)
        best_gain, best_cut, price = 0.0, 0, 0.0
        for cut in range(start + 1, stop):
            left_rows, left_entropy, left_classes = _describe(prefixes, start, cut)
            right_rows, right_entropy, right_classes = _describe(prefixes, cut, stop)
            gain = rows * entropy - left_rows * left_entropy - right_rows * right_entropy
            if gain > best_gain + 1e-9:
                best_gain, best_cut = gain, cut
                price = left_classes * left_entropy + right_classes * right_entropy - classes * entropy
        # The second term is log(3^classes - 2), in a form that cannot overflow.
        price += np.log2(max(rows - 1, 1)) + classes * np.log2(3) + np.log2(1 - 2 * 3.0**-classes)
        if best_cut and best_gain > price:
            is_bound[best_cut] = True
            waiting.extend([(start, best_cut), (best_cut, stop)])
    return np.flatnonzero(is_bound)


@inlined
def _describe(prefixes: Floats, start: int, stop: int) -> tuple[float, float, int]:
    """A run's count of rows, their entropy in bits, and how many classes they have."""
    rows, spread, classes = 0.0, 0.0, 0
    for label in range(prefixes.shape[1]):
        count = prefixes[stop, label] - prefixes[start, label]
        if count > 0:
            rows, spread, classes = rows + count, spread + count * np.log2(count), classes + 1
    return rows, np.log2(rows) - spread / rows, classes
