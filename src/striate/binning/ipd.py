"""Cuts where the other columns' joint distribution changes (Nguyen, Müller, Vreeken and Böhm, 2014)."""

from functools import cache
from math import ceil, sqrt

import numpy as np

from striate.arrays import Codes, Floats, Integers
from striate.binning.histogram import ColumnHistogram
from striate.binning.options import BinningOptions
from striate.binning.programme import best_charged_partition, log_choices
from striate.data.column import MOST_BINS
from striate.data.table import Table
from striate.errors import StriateError
from striate.runtime.kernel import kernel

MOST_COLUMNS = 200
ROWS_COMPARED = 48


def ipd(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    distances, size = _neighbour_distances(histogram), len(histogram)
    is_high = distances > np.sort(distances)[(len(distances) - 1) // 3] * (1 + 1e-9)
    integer_bits = _integer_bits()
    charges = integer_bits[:size] + log_choices(size - 1)
    return histogram.cuts_at(best_charged_partition(_savings(is_high.cumsum(), integer_bits), charges))


def ipd_micro_bins(rows: float) -> int:
    return ceil(sqrt(rows))


def checked_for_ipd(table: Table, options: BinningOptions) -> Table:
    count = sum(column.is_ordered for column in table.columns)
    if not 2 <= count <= MOST_COLUMNS:
        raise StriateError(
            f"The binning 'ipd' compares each ordered column with all others, so it needs 2 to {MOST_COLUMNS} of "
            f"them, and the table has {count:,}. Choose other `columns`, or another binning such as 'flexi'."
        )
    return table


@cache
def _integer_bits() -> Floats:
    """Rissanen's code lengths for the integers from 0, where 0 costs what 1 does."""
    bits = np.full(MOST_BINS + 1, np.log2(2.865064))
    term = np.arange(MOST_BINS + 1.0)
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
    scope, place = histogram.scope, histogram.place
    codes, weights = scope.sample
    others = [
        other
        for other, column in enumerate(scope.problem.table.columns)
        if column.is_ordered and other != place
    ]
    order = np.argsort(codes[place], kind="stable")
    bounds = np.searchsorted(codes[place, order], np.append(histogram.codes, histogram.stop))
    return _distances(codes, np.array(others), scope.ranks, weights, order, bounds)


@kernel
def _distances(
    codes: Codes, others: Integers, ranks: Floats, weights: Floats, order: Integers, bounds: Integers
) -> Floats:
    """`order[bounds[i] : bounds[i + 1]]` are the rows of micro bin i, of which some, evenly spaced, are used."""
    distances = np.zeros(len(bounds) - 1)
    # The micro bin before and this one take turns in the two halves. Unused places have no weight.
    heights, shares = np.zeros((len(others), 2 * ROWS_COMPARED)), np.zeros(2 * ROWS_COMPARED)
    similarities, own_before = np.empty(2 * ROWS_COMPARED), 0.0
    for piece in range(len(distances)):
        size, first = bounds[piece + 1] - bounds[piece], piece % 2 * ROWS_COMPARED
        used, other_first = min(size, ROWS_COMPARED), ROWS_COMPARED - first
        shares[first : first + ROWS_COMPARED] = 0
        for entry in range(used):
            row = order[bounds[piece] + entry * size // used]
            shares[first + entry] = weights[row]
            for line, column in enumerate(others):
                heights[line, first + entry] = 1 - ranks[column, codes[column, row]]
        shares[first : first + used] /= shares[first : first + used].sum()
        own = shared = 0.0
        for entry in range(first, first + used):
            for other in range(2 * ROWS_COMPARED):
                similarities[other] = shares[entry] * shares[other]
            for line in range(len(others)):
                height = heights[line, entry]
                for other in range(2 * ROWS_COMPARED):
                    similarities[other] *= min(height, heights[line, other])
            own += similarities[first : first + ROWS_COMPARED].sum()
            shared += similarities[other_first : other_first + ROWS_COMPARED].sum()
        distance = own_before - 2 * shared + own
        distances[piece], own_before = distance if distance > 1e-12 * own else 0.0, own
    return distances[1:]
