"""The binnings that FLEXI is compared with."""

from dataclasses import replace
from functools import cache

import numpy as np

from striate.arrays import Array, Codes, Floats, Integers
from striate.binning.histogram import ColumnHistogram, finite_range, positions, value_step
from striate.binning.optimal_partition import best_charged_partition, even_bounds, log_choices
from striate.data.column import MAX_BINS, Column
from striate.data.table import Table
from striate.errors import StriateError
from striate.options.search import BinningOptions
from striate.runtime.kernel import inlined, kernel

_DEFAULT_BINS = 5
_MAX_IPD_COLUMNS = 200
_ROWS_COMPARED = 48


def equal_frequency(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    return histogram.cuts_at(even_bounds(histogram.sums.weight, bins or _DEFAULT_BINS))


def equal_width(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    """Exact on the whole of a table from `on_even_grid`; within a subgroup, to the nearest grid line."""
    column, codes, bins = histogram.column, histogram.codes, bins or _DEFAULT_BINS
    if column.type.has_edges:
        low, high = finite_range(column)
        starts = np.concatenate([[low], column.edges])
        ends = np.concatenate([column.edges - value_step(column), [high]])
    else:
        starts = ends = np.arange(column.bins, dtype=float)
    low, high = float(starts[codes[0]]), float(ends[codes[-1]])
    cuts = np.searchsorted(starts, _between(low, high, np.arange(1, bins) / bins - 1e-9))
    # Of the cuts around an empty bin, one is enough.
    _, firsts = np.unique(np.searchsorted(codes, cuts), return_index=True)
    return [cut for cut in cuts[firsts].tolist() if codes[0] < cut <= codes[-1]]


def on_even_grid(table: Table, options: BinningOptions) -> Table:
    """The table with micro bins of equal width, a whole number of them to a bin."""
    cells = MAX_BINS - MAX_BINS % (options.bins or _DEFAULT_BINS)
    columns = [column for column in table.columns if column.type.has_edges and column.bins > 1]
    return table.recoded([replace(column, edges=_grid(column, cells), distinct=None) for column in columns])


def _grid(column: Column, cells: int) -> Array:
    low, high = finite_range(column)
    if step := value_step(column):
        steps = (int(high) - int(low)) // step
        return np.unique([int(low) - step * (-steps * cell // cells) for cell in range(1, cells)])
    # Twelve digits of the range print 31.6 for what would be 31.599999999999998.
    digits = 12 - int(np.ceil(np.log10(min(high - low, 1e308)))) if high > low else 0
    return np.unique(
        [round(edge, digits) for edge in _between(low, high, np.arange(1, cells) / cells).tolist()]
    )


def _between(low: float, high: float, shares: Array) -> Array:
    """Interpolate in halves, since the range itself may exceed the largest float."""
    return 2 * (low / 2 + (high / 2 - low / 2) * shares)


def mdl(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    """Split by information gain for as long as that shortens the description (Fayyad and Irani, 1993)."""
    scope = histogram.scope
    before = scope.present(scope.classes, histogram.index).prefixes().statistics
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


def mdl_histogram(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    """The histogram with the shortest description, which ignores the target (Kontkanen and Myllymäki, 2007).

    The candidate cuts are the micro bins' edges. The precision ε adds the same to every histogram.
    """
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
def _log_complexities(rows: int, max_bins: int) -> Floats:
    """The log of the parametric complexity R(rows, K), for K bins from 1 up."""
    ratios = np.ones(max_bins)  # Of each R to the one before, since R itself overflows.
    # R(n, 2) is also the sum over k of n! / ((n - k)! n^k), whose terms soon vanish.
    term, taken = 1.0, 0
    while term > 1e-17:
        term, taken = term * (1 - taken / rows), taken + 1
        ratios[1] += term
    for bins in range(3, max_bins + 1):
        ratios[bins - 1] = 1 + rows / (bins - 2) / ratios[bins - 2]
    return np.cumsum(np.log2(ratios))


def ipd(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    """Cut where the other columns' joint distribution changes (Nguyen, Müller, Vreeken and Böhm, 2014)."""
    distances, size = _neighbour_distances(histogram), len(histogram)
    is_high = distances > np.sort(distances)[(len(distances) - 1) // 3] * (1 + 1e-9)
    integer_bits = _integer_bits()
    charges = integer_bits[:size] + log_choices(size - 1)
    return histogram.cuts_at(best_charged_partition(_savings(is_high.cumsum(), integer_bits), charges))


def checked_for_ipd(table: Table, options: BinningOptions) -> Table:
    count = sum(column.is_ordered for column in table.columns)
    if not 2 <= count <= _MAX_IPD_COLUMNS:
        raise StriateError(
            f"The binning 'ipd' compares each ordered column with all others, so it needs 2 to {_MAX_IPD_COLUMNS} of "
            f"them, and the table has {count:,}. Choose other `columns`, or another binning such as 'flexi'."
        )
    return table


@cache
def _integer_bits() -> Floats:
    """Rissanen's code lengths for the integers from 0, where 0 costs what 1 does."""
    bits = np.full(MAX_BINS + 1, np.log2(2.865064))
    term = np.arange(MAX_BINS + 1.0)
    while (term := np.log2(np.maximum(term, 1))).any():
        bits += term
    return bits


@kernel
def _savings(highs: Integers, integer_bits: Floats) -> Floats:
    """Minus the bits for each run as one bin. `highs[i]` counts the high boundaries up to the one after bin i."""
    size = len(highs) + 1
    scores, logs = np.zeros((size + 1, size + 1)), np.log2(np.arange(size + 1))
    for start in range(size):
        for stop in range(start + 1, size + 1):
            length = stop - start
            high = highs[stop - 2] - (highs[start - 1] if start else 0) if length > 1 else 0
            bits = integer_bits[length] + logs[size] - logs[length]
            scores[start, stop] = -bits - (integer_bits[high] + high * logs[length - 1] if high else 0.0)
    return scores


def _neighbour_distances(histogram: ColumnHistogram) -> Floats:
    """The quadratic integral over the other ordered columns, between each micro bin and the next."""
    scope, index = histogram.scope, histogram.index
    codes, weights = scope.sample
    others = [
        other
        for other, column in enumerate(scope.problem.table.columns)
        if column.is_ordered and other != index
    ]
    order = np.argsort(codes[index], kind="stable")
    bounds = np.searchsorted(codes[index, order], np.append(histogram.codes, histogram.stop))
    return _distances(codes, np.array(others), scope.ranks, weights, order, bounds)


@kernel
def _distances(
    codes: Codes, others: Integers, ranks: Floats, weights: Floats, order: Integers, bounds: Integers
) -> Floats:
    """`order[bounds[i] : bounds[i + 1]]` are the rows of micro bin i, of which some, evenly spaced, are used."""
    distances = np.zeros(len(bounds) - 1)
    # The micro bin before and this one take turns in the two halves. Unused entries have no weight.
    heights, shares = np.zeros((len(others), 2 * _ROWS_COMPARED)), np.zeros(2 * _ROWS_COMPARED)
    similarities, own_before = np.empty(2 * _ROWS_COMPARED), 0.0
    for piece in range(len(distances)):
        size, first = bounds[piece + 1] - bounds[piece], piece % 2 * _ROWS_COMPARED
        used, other_first = min(size, _ROWS_COMPARED), _ROWS_COMPARED - first
        shares[first : first + _ROWS_COMPARED] = 0
        for entry in range(used):
            row = order[bounds[piece] + entry * size // used]
            shares[first + entry] = weights[row]
            for position, column in enumerate(others):
                heights[position, first + entry] = 1 - ranks[column, codes[column, row]]
        shares[first : first + used] /= shares[first : first + used].sum()
        own = shared = 0.0
        for entry in range(first, first + used):
            for other in range(2 * _ROWS_COMPARED):
                similarities[other] = shares[entry] * shares[other]
            for position in range(len(others)):
                height = heights[position, entry]
                for other in range(2 * _ROWS_COMPARED):
                    similarities[other] *= min(height, heights[position, other])
            own += similarities[first : first + _ROWS_COMPARED].sum()
            shared += similarities[other_first : other_first + _ROWS_COMPARED].sum()
        distance = own_before - 2 * shared + own
        distances[piece], own_before = distance if distance > 1e-12 * own else 0.0, own
    return distances[1:]
