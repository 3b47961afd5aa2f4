"""The loops that add rows into histograms and moments.

Every term is first rounded to a grid so coarse that no sum of them needs more than a double's 53 bits.
Sums are then fixed-point numbers: exact, whatever the order, the threads or the partitions.
"""

from math import frexp, ldexp
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from striate.arrays import Array, Bits, Codes, Floats, Integers
from striate.counting.bitsets import Patterns, Sets
from striate.data.column import CODE_COUNT
from striate.data.table import Table
from striate.runtime.intrinsics import add_four, add_two, claim, lowest_bit
from striate.runtime.kernel import inlined, lean_kernel
from striate.runtime.threads import shares

_MIN_ROWS_PER_JOINT_CODE = 128  # On fewer rows, taking a bundle apart costs more than it saves.
_MIN_CELLS_PER_BIN = 16  # Bundling must spare so many cells to pay for a second histogram.

# So many bundles of so many rows are counted at a time, for all histograms while they are in the cache.
_TILE_BUNDLES, _TILE_ROWS = 32, 4096
_TILE_STRIDE = _TILE_ROWS + 32  # Keeps a row's entries in different sets of the cache.
_ADDENDS_AT_ONCE = 1 << 15


class Bundles(NamedTuple):
    """Columns of few codes, which are counted together as one joint code and taken apart afterwards.

    Forty-four indicator columns then cost as much as six. Bundle b has the joint bins from `offsets[b]` to
    `offsets[b + 1]`. `members` is (columns, 5), sorted by bundle: a column's bundle, its index in a block's
    codes, what its code is multiplied by, how many codes it has, and its first bin in the table's histogram.
    """

    members: Integers
    offsets: Integers

    @property
    def is_plain(self) -> bool:
        """Whether each column is alone, and has the same bins as in the table's histogram."""
        return len(self.members) < len(self.offsets)

    def groups(self) -> list[Bundles]:
        """Those that are counted at a time, numbered from 0, with their bins where they are."""
        count = len(self.offsets) - 1
        spans = np.array(shares(count, -(-count // _TILE_BUNDLES)))
        return [
            Bundles(self.members[first:last] - np.array([start, 0, 0, 0, 0]), self.offsets[start : stop + 1])
            for (start, stop), (first, last) in zip(
                spans.tolist(), np.searchsorted(self.members[:, 0], spans).tolist(), strict=True
            )
        ]


class BundleLayout(NamedTuple):
    """A table's bundles: all of them, and their groups."""

    bundles: Bundles
    groups: list[Bundles]


# One bundle of no columns puts all rows in one bin.
_NO_BUNDLES = Bundles(np.zeros((0, 5), np.int64), np.arange(2))
NO_COLUMNS = BundleLayout(_NO_BUNDLES, [_NO_BUNDLES])

_layouts: WeakKeyDictionary[Table, BundleLayout] = WeakKeyDictionary()


def layout_of(table: Table) -> BundleLayout:
    if table not in _layouts:
        max_codes = min(CODE_COUNT, table.rows // _MIN_ROWS_PER_JOINT_CODE)
        counts = [column.bins + column.has_missing for column in table.columns]
        slots, firsts = table.slots.tolist(), table.offsets.tolist()
        members, sizes = [], list[int]()
        for index in sorted(range(len(counts)), key=counts.__getitem__):
            if not sizes or sizes[-1] * counts[index] > max_codes:
                sizes.append(1)
            members.append((len(sizes) - 1, slots[index], sizes[-1], counts[index], firsts[index]))
            sizes[-1] *= counts[index]
        offsets = np.cumsum([0, *sizes])
        if table.rows * (len(counts) - len(sizes)) <= _MIN_CELLS_PER_BIN * offsets[-1]:
            members = [(index, slots[index], 1, count, firsts[index]) for index, count in enumerate(counts)]
            offsets = table.offsets
        bundles = Bundles(np.array(members, np.int64).reshape(-1, 5), offsets)
        _layouts[table] = BundleLayout(bundles, bundles.groups())
    return _layouts[table]


@lean_kernel
def add_unbundled(joint: Floats, bundles: Bundles, histograms: Floats) -> None:
    """Add bundles' histograms to their columns'. Both are (patterns, bins × lanes). Overwrites `joint`."""
    members, offsets = bundles
    lanes = joint.shape[1] // offsets[-1]
    for pattern in range(len(joint)):
        # A bundle's last column has one run of joint codes for each code. Adding the runs leaves the others.
        for member in range(len(members) - 1, -1, -1):
            bundle, factor = members[member, 0], members[member, 2]
            count, first = members[member, 3], members[member, 4]
            source, target = joint[pattern, offsets[bundle] * lanes :], histograms[pattern, first * lanes :]
            for index in range(count * lanes if factor == 1 else 0):
                target[index] += source[index]
            for code in range(count if factor > 1 else 0):
                run, own = source[code * factor * lanes :], target[code * lanes :]
                for lane in range(lanes):
                    total = 0.0
                    for step in range(factor):
                        total += run[np.uint64(step * lanes + lane)]
                    own[lane] += total
                for index in range(factor * lanes if code else 0):
                    source[index] += run[index]


class Terms(NamedTuple):
    """What each row adds to the statistics. Arrays that do not apply have no rows, or no columns.

    values: (rows, width) floats. labels: (rows, any) int32, each adding 1 to the statistic of that number.
    weights: (rows,) in (0, 1]. cells: (rows,) unsigned. shifts: (cells, width), added by the row's cell.
    """

    values: Floats
    labels: Array
    weights: Floats
    cells: Array
    shifts: Floats


class Tiles(NamedTuple):
    """A shared cursor over the rows. Each thread claims the next tile when free, so none waits for another."""

    next_word: Integers
    max_words: int

    @classmethod
    def of(cls, words: int, threads: int) -> Tiles:
        return cls(np.zeros(1, np.int64), max(min(-(-words // threads), _TILE_ROWS // 64), 1))


def rounders(bounds: Floats, rows: int) -> Floats:
    """For terms no larger than `bounds`, the numbers whose addition and subtraction rounds them to the grid."""
    each = [ldexp(3, frexp(max(bound, 1e-280) * max(rows, 2))[1]) for bound in np.ravel(bounds).tolist()]
    return np.array(each).reshape(np.shape(bounds))


@inlined
def _rounded(term: float, rounder: float) -> float:
    return (term + rounder) - rounder


def add_changes(
    codes: Codes,
    bundles: Bundles,
    changes: tuple[Sets, Integers],
    terms: Terms,
    rounder: Floats,
    tiles: Tiles,
    histograms: Floats,
) -> None:
    """Add to each histogram the rows that its set has and its base lacks, and subtract the opposite.

    changes: the sets, of which the new ones are the histograms' own; and for each of those the number
    of its base. rounder: for the weight, then for each statistic.
    """
    labels, lanes = terms.labels.shape[1], histograms.shape[2]
    # With many classes, a row touches few lanes. Otherwise all lanes go in as vectors.
    dense = 2 if labels and not len(terms.shifts) and lanes > 16 * labels else lanes
    rows = 64 * min(max(_ADDENDS_AT_ONCE // dense // 64, 1), tiles.max_words)
    bins = np.empty((len(bundles.offsets) - 1) * _TILE_STRIDE, np.uint16)
    scratch = bins, np.empty(rows, np.uint32), (np.zeros if dense > 2 else np.empty)((rows, dense))
    # None leaves the general case out of the machine code.
    general = None if lanes == 2 and terms.values.shape[1] else True
    _add_changes(codes, bundles, changes, terms, rounder, tiles, scratch, general, histograms)


@lean_kernel
def _add_changes(
    codes: Codes,
    bundles: Bundles,
    changes: tuple[Sets, Integers],
    terms: Terms,
    rounder: Floats,
    tiles: Tiles,
    scratch: tuple[Array, Array, Floats],
    general: bool | None,
    histograms: Floats,
) -> None:
    ((known, bits), bases), (bins, rows, addends) = changes, scratch
    bundle_count, tile = len(bundles.offsets) - 1, len(rows) // 64
    while True:
        start = claim(tiles.next_word, 0, tile)
        if start >= bits.shape[1]:
            return
        stop, origin, has_bins = min(start + tile, bits.shape[1]), np.uint32(64 * start), False
        for target in range(len(histograms)):
            base = known[bases[target]] if bases[target] < len(known) else bits[bases[target] - len(known)]
            count = _list_changes(bits[target, start:stop], base[start:stop], rows, addends)
            if count == 0:
                continue
            if not has_bins:
                _find_bins(codes, bundles, 64 * start, 64 * stop, bins)
                has_bins = True
            histogram = histograms[target, bundles.offsets[0] :]
            if general is None:
                _fill_one_addend(rows[:count], origin, terms, rounder[1], addends)
                _add_pairs(bins, bundle_count, rows[:count], addends, histogram)
            else:
                _add_any(bins, bundle_count, rows[:count], origin, terms, rounder, addends, histogram)


@inlined
def _list_changes(own: Bits, base: Bits, rows: Array, addends: Floats) -> int:
    """The rows that differ, with 1 or -1 in lane 0."""
    count = np.uint64(0)
    for word in range(len(own)):
        members = own[word]
        changed = members ^ base[word]
        while changed:
            bit = np.uint64(lowest_bit(changed))
            rows[count] = np.uint64(64 * word) + bit
            addends[count, 0] = 2.0 * np.int64(members >> bit & np.uint64(1)) - 1.0
            changed &= changed - np.uint64(1)
            count += np.uint64(1)
    return np.int64(count)  # type: ignore[return-value]


@inlined
def _find_bins(codes: Codes, bundles: Bundles, start: int, stop: int, bins: Array) -> None:
    """Each row's joint bin in each bundle, counted from the first bundle's first."""
    members, offsets = bundles
    for bundle in range(len(offsets) - 1):
        joint, first = bins[bundle * _TILE_STRIDE :], np.uint16(offsets[bundle] - offsets[0])
        for row in range(stop - start):
            joint[row] = first
    for member in range(len(members)):
        joint, column = bins[members[member, 0] * _TILE_STRIDE :], codes[members[member, 1], start:stop]
        factor = np.uint16(members[member, 2])
        for row in range(len(column)):
            joint[row] += factor * column[row]


@inlined
def _fill_one_addend(
    rows: Array, origin: int | np.uint32, terms: Terms, rounder: float, addends: Floats
) -> None:
    """`fill_addends` for the commonest case, one statistic and no weights."""
    values, _, _, cells, shifts = terms
    for entry in range(len(rows)):
        row = origin + rows[entry]
        value = values[row, 0] + shifts[np.uint32(cells[row]), 0] if len(shifts) else values[row, 0]
        addends[entry, 1] = _rounded(addends[entry, 0] * value, rounder)


@lean_kernel
def fill_addends(
    rows: Array, origin: int | np.uint32, terms: Terms, rounder: Floats, sparse: bool, addends: Floats
) -> None:
    """Write the lanes that each row adds. Lane 0 comes in as the sign of the row's change."""
    values, labels, weights, cells, shifts = terms
    first = np.uint64(2 if len(weights) else 1)
    width = np.uint64(0 if sparse else len(rounder) - 1)
    for entry in range(len(rows)):
        row, weight = origin + rows[entry], addends[entry, 0]
        if len(weights):
            addends[entry, 1] = weight
            weight = addends[entry, 0] = _rounded(weight * weights[row], rounder[0])
        if values.shape[1]:
            for lane in range(width):
                addends[entry, first + lane] = values[row, lane]
        else:
            for lane in range(width):
                addends[entry, first + lane] = 0.0
            for index in range(labels.shape[1] if width else 0):
                addends[entry, first + np.uint64(labels[row, index])] += 1.0
        if len(shifts):
            cell = np.uint32(cells[row])
            for lane in range(width):
                addends[entry, first + lane] += shifts[cell, lane]
        for lane in range(width):
            addends[entry, first + lane] = _rounded(
                weight * addends[entry, first + lane], rounder[lane + np.uint64(1)]
            )


@inlined
def _add_any(
    bins: Array,
    bundle_count: int,
    rows: Array,
    origin: np.uint32,
    terms: Terms,
    rounder: Floats,
    addends: Floats,
    histogram: Floats,
) -> None:
    lanes, stride = np.uint64(histogram.shape[1]), np.uint64(_TILE_STRIDE)
    labels, first = terms.labels, 2 if len(terms.weights) else 1
    is_sparse = addends.shape[1] < histogram.shape[1]
    fill_addends(rows, origin, terms, rounder, is_sparse, addends)
    if addends.shape[1] == 2:
        _add_pairs(bins, bundle_count, rows, addends, histogram)
    for entry in range(np.uint64(len(rows) if addends.shape[1] > 2 else 0)):
        for bundle in range(np.uint64(bundle_count)):
            at = bins[bundle * stride + rows[entry]] * lanes
            for lane in range(np.uint64(0), lanes, np.uint64(4)):
                add_four(histogram, at + lane, addends, lanes * entry + lane)
    for entry in range(len(rows) if is_sparse else 0):
        for index in range(labels.shape[1]):
            own = np.uint32(first + labels[origin + rows[entry], index])
            for bundle in range(np.uint64(bundle_count)):
                histogram[bins[bundle * stride + rows[entry]], own] += addends[entry, 0]


@inlined
def _add_pairs(bins: Array, bundle_count: int, rows: Array, addends: Floats, histogram: Floats) -> None:
    """Row by row, not column by column: additions to one bin in succession would each wait for the last."""
    lanes, stride = np.uint64(histogram.shape[1]), np.uint64(_TILE_STRIDE)
    if len(histogram) == 1:
        weight, total = 0.0, 0.0
        for entry in range(len(rows)):
            weight, total = weight + addends[entry, 0], total + addends[entry, 1]
        add_two(histogram, 0, weight, total)
    else:
        for entry in range(len(rows)):
            row, weight, total = rows[entry], addends[entry, 0], addends[entry, 1]
            for bundle in range(np.uint64(bundle_count)):
                add_two(histogram, bins[bundle * stride + row] * lanes, weight, total)


@lean_kernel
def add_moments(
    changes: tuple[Sets, Integers], terms: Terms, power: int, rounder: Floats, tiles: Tiles, moments: Floats
) -> None:
    """moments: (sets, cells, 1 + width, 2): the weight to that power; then each statistic and its square.

    rounder: (1 + width, 2), likewise. Shifts play no part. `changes` are as in `add_changes`.
    """
    (known, bits), bases = changes
    values, labels, weights, cells, _ = terms
    stride, width = np.uint64(2 * moments.shape[2]), np.uint64(values.shape[1])
    while True:
        start = claim(tiles.next_word, 0, tiles.max_words)
        if start >= bits.shape[1]:
            return
        for bitset in range(len(bits)):
            own = moments[bitset]
            base = known[bases[bitset]] if bases[bitset] < len(known) else bits[bases[bitset] - len(known)]
            for word in range(start, min(start + tiles.max_words, bits.shape[1])):
                members = bits[bitset, word]
                changed = members ^ base[word]
                while changed:
                    bit = np.uint64(lowest_bit(changed))
                    row, sign = (
                        np.uint64(64 * word) + bit,
                        2.0 * np.int64(members >> bit & np.uint64(1)) - 1.0,
                    )
                    changed &= changed - np.uint64(1)
                    at = stride * np.uint64(cells[row] if len(own) > 1 else 0)
                    if width == 1 and not len(weights):  # The commonest case, twice as fast.
                        add_two(own, at, sign, 0.0)
                        _add_with_square(own, at, np.uint64(1), sign, values[row, 0], rounder)
                        continue
                    weight = sign * _rounded(weights[row] ** power, rounder[0, 0]) if len(weights) else sign
                    add_two(own, at, weight, 0.0)
                    for lane in range(width):
                        _add_with_square(own, at, lane + np.uint64(1), weight, values[row, lane], rounder)
                    for index in range(labels.shape[1]):
                        add_two(own, at + np.uint64(2 * labels[row, index] + 2), weight, weight)


@inlined
def _add_with_square(
    moments: Floats, at: np.uint64, lane: np.uint64, weight: float, value: float, rounder: Floats
) -> None:
    term = weight * value
    add_two(
        moments, at + lane + lane, _rounded(term, rounder[lane, 0]), _rounded(term * value, rounder[lane, 1])
    )


@lean_kernel
def add_own_histograms(
    codes: Codes, bits: Bits, patterns: Patterns, terms: Terms, rounder: Floats, histograms: Floats
) -> None:
    values, weights = terms.values, terms.weights
    for use in range(len(patterns.uses)):
        own, column = bits[patterns.uses[use, 0]], codes[patterns.slots[patterns.uses[use, 1]]]
        histogram = histograms[use]
        for word in range(len(own)):
            members = own[word]
            while members:
                row = np.uint64(64 * word + lowest_bit(members))
                members &= members - np.uint64(1)
                weight = _rounded(weights[row], rounder[0]) if len(weights) else 1.0
                add_two(histogram, np.uint64(3) * column[row], weight, 1.0)
                histogram[column[row], 2] += _rounded(weight * values[row, 0], rounder[1])


@lean_kernel
def widen_extremes(terms: Terms, is_active: Array, extremes: Floats) -> None:
    """`extremes` is (2, cells, width): the lowest values so far, and the highest."""
    values, low, high, cells = terms.values, extremes[0], extremes[1], extremes.shape[1]
    for row in range(len(values)):
        cell = np.uint32(terms.cells[row] if cells > 1 else 0)
        for lane in range(values.shape[1] if is_active[row] else 0):
            low[cell, lane] = min(low[cell, lane], values[row, lane])
            high[cell, lane] = max(high[cell, lane], values[row, lane])
