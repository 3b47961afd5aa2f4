"""The loops that add rows into histograms and moments.

Every term is first rounded to a grid so coarse that no sum of them needs more than a double's 53 bits.
Sums are then fixed-point numbers: exact, whatever the order, the threads or the partitions.
"""

from collections.abc import Callable
from functools import partial
from itertools import count as count_from
from itertools import groupby
from math import frexp, ldexp
from operator import itemgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from striate.arrays import Array, Bits, Codes, Floats, Integers
from striate.counting.bitsets import Sets
from striate.data.column import CODE_COUNT
from striate.data.table import Block, Table
from striate.runtime.intrinsics import add_four, add_two, claim, lowest_bit
from striate.runtime.kernel import inlined, lean_kernel
from striate.runtime.threads import parallel_map

_MIN_ROWS_PER_JOINT_CODE = 128  # On fewer rows, taking a bundle apart costs more than it saves.
_MIN_CELLS_PER_BIN = 16  # Bundling must spare so many cells to pay for a second histogram.

# So many rows are counted at a time, for all histograms while their codes are in the cache.
_TILE_ROWS = 4096
_ADDENDS_AT_ONCE = 1 << 15


class Bundles(NamedTuple):
    """Columns of few codes, which are counted together as one joint code and taken apart afterwards.

    Forty-four indicator columns then cost as much as six. Bundle b has the joint bins from `offsets[b]` to
    `offsets[b + 1]`. `members` is (columns, 5), sorted by bundle: a column's bundle, its index in a block's
    codes, what its code is multiplied by, how many codes it has, and its first bin in the table's histogram.
    `slots` has the index in a block's codes of each bundle's one column; or for several, ~ that in its `joint_codes`.
    """

    members: Integers
    offsets: Integers
    slots: Integers

    @property
    def is_plain(self) -> bool:
        """Whether each column is alone, and has the same bins as in the table's histogram."""
        return len(self.members) < len(self.offsets)

    def joint_codes(self, block: Block, keep: bool) -> Codes:
        """With `keep` they stay with the block, where they take up to half as much room as its own."""
        if self.is_plain:
            return block.codes
        if (joint := block.joint_codes.get(key := self.members.tobytes())) is None:
            shared = np.flatnonzero(self.slots < 0).tolist()
            joint = block.blank_codes(len(shared))

            def fill(bundle: int) -> None:
                own = joint[~self.slots[bundle]]
                own[:] = 0
                for _, slot, factor, *_ in self.members[self.members[:, 0] == bundle].tolist():
                    own += block.codes[slot] * np.uint8(factor)

            parallel_map(fill, shared)
            if keep:
                block.joint_codes.clear()
                block.joint_codes[key] = joint
        return joint


# One bundle of no columns puts all rows in one bin.
NO_COLUMNS = Bundles(np.zeros((0, 5), np.int64), np.arange(2), np.zeros(0, np.int64))

_bundles: WeakKeyDictionary[Table, Bundles] = WeakKeyDictionary()


def bundles_of(table: Table) -> Bundles:
    if table not in _bundles:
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
        groups, joined = [list(own) for _, own in groupby(members, itemgetter(0))], count_from(0)
        places = [own[0][1] if len(own) == 1 else ~next(joined) for own in groups]
        _bundles[table] = Bundles(
            np.array(members, np.int64).reshape(-1, 5), offsets, np.array(places, np.int64)
        )
    return _bundles[table]


@lean_kernel
def add_unbundled(joint: Floats, bundles: Bundles, histograms: Floats) -> None:
    """Add bundles' histograms to their columns'. Both are (patterns, bins × lanes). Overwrites `joint`."""
    members, offsets, _ = bundles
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


# A block's codes and joint codes, and for some bundles their `slots` and `offsets`.
_Columns = tuple[Codes, Codes, Integers, Integers]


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


def change_adder(
    codes: tuple[Codes, Codes],
    bundles: Bundles,
    span: tuple[int, int],
    changes: tuple[Sets, Integers],
    terms: Terms,
    rounder: Floats,
    tiles: Tiles,
    histograms: Floats,
) -> Callable[[], None]:
    """A job that adds to each histogram the rows that its set has and its base lacks, and subtracts the opposite.

    It needs no more Python, so threads that run such jobs do not wait for each other.

    codes: a block's own, and its joint ones. span: the bundles to count. changes: the sets, of which the
    new ones are the histograms' own; and for each of those the number of its base. rounder: for the weight,
    then for each statistic.
    """
    labels, lanes = terms.labels.shape[1], histograms.shape[2]
    # With many classes, a row touches few lanes. Otherwise all lanes go in as vectors.
    dense = 2 if labels and not len(terms.shifts) and lanes > 16 * labels else lanes
    rows = 64 * min(max(_ADDENDS_AT_ONCE // dense // 64, 1), tiles.max_words)
    # None leaves all but the commonest case, one statistic and no weights, out of the machine code.
    general = None if lanes == 2 and terms.values.shape[1] else True
    scratch = np.empty(rows, np.uint32), (np.zeros if general else np.empty)((rows, dense))
    columns = *codes, bundles.slots[slice(*span)], bundles.offsets[span[0] :]
    return partial(
        _add_changes, columns, changes, terms, rounder, tiles.next_word, scratch, general, histograms
    )


@lean_kernel
def _add_changes(
    columns: _Columns,
    changes: tuple[Sets, Integers],
    terms: Terms,
    rounder: Floats,
    next_word: Integers,
    scratch: tuple[Array, Floats],
    general: bool | None,
    histograms: Floats,
) -> None:
    ((known, bits), bases), (room, addends) = changes, scratch
    tile, is_sparse = len(room) // 64, addends.shape[1] < histograms.shape[2]
    while True:
        start = claim(next_word, 0, tile)
        if start >= bits.shape[1]:
            return
        stop = min(start + tile, bits.shape[1])
        for target in range(len(histograms)):
            base = known[bases[target]] if bases[target] < len(known) else bits[bases[target] - len(known)]
            rows = room[: _list_changes(bits[target], base, start, stop, room, addends)]
            if general is None:
                _fill_one_addend(rows, terms, rounder[1], addends)
            else:
                fill_addends(rows, terms, rounder, is_sparse, addends)
                if is_sparse:
                    _add_labels(columns, rows, terms, addends, histograms[target])
            _add_rows(columns, rows, addends, general, histograms[target])


@inlined
def _list_changes(own: Bits, base: Bits, start: int, stop: int, rows: Array, addends: Floats) -> int:
    """The rows that differ, with 1 or -1 in lane 0."""
    count = np.uint64(0)
    for word in range(np.uint64(start), np.uint64(stop)):
        members = own[word]
        changed = members ^ base[word]
        while changed:
            bit = np.uint64(lowest_bit(changed))
            rows[count] = np.uint64(64) * word + bit
            addends[count, 0] = 2.0 * np.int64(members >> bit & np.uint64(1)) - 1.0
            changed &= changed - np.uint64(1)
            count += np.uint64(1)
    return np.int64(count)  # type: ignore[return-value]


@inlined
def _fill_one_addend(rows: Array, terms: Terms, rounder: float, addends: Floats) -> None:
    """`fill_addends` for the commonest case, one statistic and no weights."""
    values, _, _, cells, shifts = terms
    for entry in range(len(rows)):
        row = rows[entry]
        value = values[row, 0] + shifts[np.uint32(cells[row]), 0] if len(shifts) else values[row, 0]
        addends[entry, 1] = _rounded(addends[entry, 0] * value, rounder)


@lean_kernel
def fill_addends(rows: Array, terms: Terms, rounder: Floats, sparse: bool, addends: Floats) -> None:
    """Write the lanes that each row adds. Lane 0 comes in as the sign of the row's change."""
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
def _add_rows(
    columns: _Columns, rows: Array, addends: Floats, general: bool | None, histogram: Floats
) -> None:
    """Four bundles at a time: their bins stay in the cache, and no addition waits for the last one to its bin."""
    codes, joint, slots, offsets = columns
    count = np.uint64(len(rows))
    for first in range(0, len(slots) - 3, 4):
        a = codes[slots[first]] if slots[first] >= 0 else joint[~slots[first]]
        b = codes[slots[first + 1]] if slots[first + 1] >= 0 else joint[~slots[first + 1]]
        c = codes[slots[first + 2]] if slots[first + 2] >= 0 else joint[~slots[first + 2]]
        d = codes[slots[first + 3]] if slots[first + 3] >= 0 else joint[~slots[first + 3]]
        to_a, to_b = histogram[offsets[first] :], histogram[offsets[first + 1] :]
        to_c, to_d = histogram[offsets[first + 2] :], histogram[offsets[first + 3] :]
        for entry in range(count):
            row = rows[entry]
            in_a, in_b, in_c, in_d, pair = a[row], b[row], c[row], d[row], _pair(addends, entry)
            _add_row(to_a, in_a, pair, addends, entry, general)
            _add_row(to_b, in_b, pair, addends, entry, general)
            _add_row(to_c, in_c, pair, addends, entry, general)
            _add_row(to_d, in_d, pair, addends, entry, general)
    for first in range(len(slots) & -4, len(slots)):
        a, to_a = (
            codes[slots[first]] if slots[first] >= 0 else joint[~slots[first]],
            histogram[offsets[first] :],
        )
        for entry in range(count):
            _add_row(to_a, a[rows[entry]], _pair(addends, entry), addends, entry, general)
    for lane in range(0 if len(slots) else addends.shape[1]):
        total = 0.0
        for entry in range(count):
            total += addends[entry, lane]
        histogram[0, lane] += total


@inlined
def _pair(addends: Floats, entry: int) -> tuple[float, float]:
    return addends[entry, 0], addends[entry, 1]


@inlined
def _add_row(
    bins: Floats,
    code: np.uint8,
    pair: tuple[float, float],
    addends: Floats,
    entry: int,
    general: bool | None,
) -> None:
    lanes = np.uint64(2 if general is None else bins.shape[1])
    if general is None or addends.shape[1] == 2:
        add_two(bins, code * lanes, pair[0], pair[1])
    else:
        for lane in range(np.uint64(0), lanes, np.uint64(4)):
            add_four(bins, code * lanes + lane, addends, lanes * entry + lane)


@inlined
def _add_labels(columns: _Columns, rows: Array, terms: Terms, addends: Floats, histogram: Floats) -> None:
    codes, joint, slots, offsets = columns
    labels, first_lane = terms.labels, 2 if len(terms.weights) else 1
    for bundle in range(max(len(slots), 1)):
        slot, bins = slots[bundle] if len(slots) else 0, histogram[offsets[bundle] :]
        for entry in range(len(rows)):
            row = rows[entry]
            code = np.uint8((codes[slot, row] if slot >= 0 else joint[~slot, row]) if len(slots) else 0)
            for index in range(labels.shape[1]):
                bins[code, np.uint32(first_lane + labels[row, index])] += addends[entry, 0]


@lean_kernel
def add_moments(
    changes: tuple[Sets, Integers], terms: Terms, power: int, rounder: Floats, tiles: Tiles, moments: Floats
) -> None:
    """moments: (sets, cells, 1 + width, 2): the weight to that power; then each statistic and its square.

    rounder: (1 + width, 2), likewise. Shifts play no part. `changes` are as in `change_adder`.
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
    codes: Codes, bits: Bits, uses: Integers, terms: Terms, rounder: Floats, histograms: Floats
) -> None:
    """uses: pairs of a bitset and a column's slot, sorted. histograms: (uses, codes, 4).

    The lanes are the weight, the statistic, and with weights the rows.
    """
    values, weights, first = terms.values, terms.weights, 0
    for stop in range(1, len(uses) + 1):
        if stop < len(uses) and uses[stop, 0] == uses[first, 0]:
            continue
        own = bits[uses[first, 0]]
        for word in range(len(own)):
            members = own[word]
            while members:
                row = np.uint64(64 * word + lowest_bit(members))
                members &= members - np.uint64(1)
                weight = _rounded(weights[row], rounder[0]) if len(weights) else 1.0
                total = _rounded(weight * values[row, 0], rounder[1])
                for use in range(np.uint64(first), np.uint64(stop)):
                    at = np.uint64(4) * (np.uint64(CODE_COUNT) * use + codes[np.uint64(uses[use, 1]), row])
                    add_two(histograms, at, weight, total)
                    if len(weights):
                        add_two(histograms, at + np.uint64(2), 1.0, 0.0)
        first = stop


@lean_kernel
def widen_extremes(terms: Terms, is_active: Array, extremes: Floats) -> None:
    """`extremes` is (2, cells, width): the lowest values so far, and the highest."""
    values, low, high, cells = terms.values, extremes[0], extremes[1], extremes.shape[1]
    for row in range(len(values)):
        cell = np.uint32(terms.cells[row] if cells > 1 else 0)
        for lane in range(values.shape[1] if is_active[row] else 0):
            low[cell, lane] = min(low[cell, lane], values[row, lane])
            high[cell, lane] = max(high[cell, lane], values[row, lane])
