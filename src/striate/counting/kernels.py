"""The loops that add rows into histograms and moments.

Every term is first rounded to a grid so coarse that no sum of them needs more than a double's 53 bits.
Sums are then fixed-point numbers: exact, whatever the order, the threads or the partitions.
"""

from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Bits, Codes, Floats, Integers
from striate.runtime.intrinsics import add_four, add_two, lowest_bit
from striate.runtime.kernel import inlined, kernel

_TILE_BYTES = 1 << 18


class Terms(NamedTuple):
    """What each row adds to the statistics. Arrays that do not apply have no rows, or no columns.

    values: (rows, width) floats. labels: (rows, any) int32, each adding 1 to the statistic of that number.
    weights: (rows,) in (0, 1]. cells: (rows,) int32. shifts: (cells, width), added by the row's cell.
    """

    values: Floats
    labels: Array
    weights: Floats
    cells: Array
    shifts: Floats


def rounders(bounds: Floats, rows: int) -> Floats:
    """For terms no larger than `bounds`, the numbers whose addition and subtraction rounds them to the grid."""
    _, exponents = np.frexp(np.maximum(bounds, 1e-280) * max(rows, 2))
    return np.asarray(np.ldexp(1.5, exponents + 1))


@inlined
def _rounded(term: float, rounder: float) -> float:
    return (term + rounder) - rounder


@kernel
def add_changes(
    codes: Codes,
    columns: Integers,
    changes: tuple[Bits, Integers, Integers],
    terms: Terms,
    rounder: Floats,
    words: tuple[int, int],
    histograms: Floats,
) -> None:
    """Add to each histogram the rows that its set has and its base lacks, and subtract the opposite.

    columns: (count, 2), each column's line in the codes and first bin. changes: lines of bits, and for
    each histogram its own line and its base's. rounder: for the weight, then for each statistic.
    """
    bits, lines, bases = changes
    values, labels, weights, _, shifts = terms
    lanes = histograms.shape[2]
    first = 2 if len(weights) else 1
    # With many classes, a row touches few lanes. Otherwise all lanes go in as vectors.
    sparse = labels.shape[1] > 0 and len(shifts) == 0 and lanes > 16 * labels.shape[1]
    dense = 2 if sparse else lanes
    # The codes of a tile of rows stay in the cache for all the histograms.
    tile = max(min(_TILE_BYTES // (64 * len(columns)), _TILE_BYTES // (256 * dense)), 1)
    rows, addends = np.empty(64 * tile, np.uint32), np.zeros((64 * tile, dense))
    is_plain = lanes == 2 and first == 1 and values.shape[1] == 1 and len(shifts) == 0

    for start in range(words[0], words[1], tile):
        for target in range(len(histograms)):
            own, base, count = bits[lines[target]], bits[bases[target]], np.uint64(0)
            for word in range(start, min(start + tile, words[1])):
                members = own[np.uint64(word)]
                changed = members ^ base[np.uint64(word)]
                while changed:
                    bit = np.uint64(lowest_bit(changed))
                    rows[count] = np.uint64(64 * word) + bit
                    addends[count, 0] = 2.0 * np.int64(members >> bit & np.uint64(1)) - 1.0
                    changed &= changed - np.uint64(1)
                    count += np.uint64(1)
            if is_plain:
                for entry in range(count):
                    addends[entry, 1] = _rounded(addends[entry, 0] * values[rows[entry], 0], rounder[1])
            else:
                _fill_addends(rows[:count], terms, rounder, sparse, addends)
            _add_dense(codes, columns, rows[:count], addends, histograms[target])
            if sparse:
                for slot, offset in columns:
                    column, part = codes[slot], histograms[target, offset:, first:]
                    for entry in range(count):
                        for label in labels[rows[entry]]:
                            part[column[rows[entry]], np.uint32(label)] += addends[entry, 0]


@kernel
def _fill_addends(rows: Array, terms: Terms, rounder: Floats, sparse: bool, addends: Floats) -> None:
    """Lane 0 comes in as the sign of each row's change."""
    values, labels, weights, cells, shifts = terms
    first = np.uint64(2 if len(weights) else 1)
    width = np.uint64(0 if sparse else len(rounder) - 1)
    for entry in range(len(rows)):
        row, weight = rows[entry], addends[entry, 0]
        if len(weights):
            addends[entry, 1] = weight
            weight = addends[entry, 0] = _rounded(weight * weights[row], rounder[0])
        if values.shape[1]:
            for lane in range(width):
                addends[entry, first + lane] = values[row, lane]
        else:
            for lane in range(width):
                addends[entry, first + lane] = 0.0
            for place in range(labels.shape[1] if width else 0):
                addends[entry, first + np.uint64(labels[row, place])] += 1.0
        if len(shifts):
            cell = np.uint32(cells[row])
            for lane in range(width):
                addends[entry, first + lane] += shifts[cell, lane]
        for lane in range(width):
            addends[entry, first + lane] = _rounded(
                weight * addends[entry, first + lane], rounder[lane + np.uint64(1)]
            )


@kernel
def _add_dense(codes: Codes, columns: Integers, rows: Array, addends: Floats, histogram: Floats) -> None:
    lanes, done = histogram.shape[1], 0
    # Four columns at a time, so that runs of one code do not make each addition wait for the last.
    while addends.shape[1] == 2 and done + 4 <= len(columns):
        a, b, c, d = (
            codes[columns[done, 0]],
            codes[columns[done + 1, 0]],
            codes[columns[done + 2, 0]],
            codes[columns[done + 3, 0]],
        )
        to_a, to_b = histogram[columns[done, 1] :], histogram[columns[done + 1, 1] :]
        to_c, to_d = histogram[columns[done + 2, 1] :], histogram[columns[done + 3, 1] :]
        for entry in range(len(rows)):
            row = rows[entry]
            add_two(to_a, a[row] * lanes, addends, 2 * entry)
            add_two(to_b, b[row] * lanes, addends, 2 * entry)
            add_two(to_c, c[row] * lanes, addends, 2 * entry)
            add_two(to_d, d[row] * lanes, addends, 2 * entry)
        done += 4
    for entry in range(len(rows) if done < len(columns) else 0):
        row = rows[entry]
        for place in range(done, len(columns)):
            at = (columns[place, 1] + codes[np.uint64(columns[place, 0]), row]) * lanes
            if addends.shape[1] == 2:
                add_two(histogram, at, addends, 2 * entry)
            else:
                for lane in range(0, lanes, 4):
                    add_four(histogram, at + lane, addends, lanes * entry + lane)


@kernel
def add_moments(bits: Bits, terms: Terms, power: int, rounder: Floats, moments: Floats) -> None:
    """moments: (lines, cells, 2, 1 + width): the weight to that power and each statistic; then squares.

    rounder: (2, 1 + width), likewise. Shifts play no part.
    """
    values, labels, weights, cells, _ = terms
    for line in range(len(bits)):
        for word in range(bits.shape[1]):
            members = bits[line, word]
            while members:
                row = np.uint64(64 * word + lowest_bit(members))
                members &= members - np.uint64(1)
                cell = np.uint32(cells[row] if moments.shape[1] > 1 else 0)
                weight = _rounded(weights[row] ** power, rounder[0, 0]) if len(weights) else 1.0
                moments[line, cell, 0, 0] += weight
                for lane in range(values.shape[1]):
                    term = weight * values[row, lane]
                    moments[line, cell, 0, lane + 1] += _rounded(term, rounder[0, lane + 1])
                    moments[line, cell, 1, lane + 1] += _rounded(
                        term * values[row, lane], rounder[1, lane + 1]
                    )
                for place in range(labels.shape[1]):
                    label = np.uint32(labels[row, place] + 1)
                    moments[line, cell, 0, label] += weight
                    moments[line, cell, 1, label] += weight
