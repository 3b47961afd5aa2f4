"""Columns of few codes are counted together, as one joint code, and taken apart afterwards.

Forty-four indicator columns then cost as much as six.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from striate.arrays import Floats, Integers
from striate.data.table import Table
from striate.runtime.kernel import kernel

_MOST_JOINT_CODES = 256
_ROWS_FOR_A_JOINT_CODE = 128  # On fewer rows, taking a bundle apart costs more than it saves.
_CELLS_FOR_A_BIN = 16  # Bundling must spare so many cells to pay for a second histogram.


class Bundles(NamedTuple):
    """Bundle b has the joint bins from `offsets[b]` to `offsets[b + 1]`.

    `members` has a line for each column, by bundle: its bundle, its line in the codes, what its code is
    multiplied by, how many codes it has, and its first bin in the table's histogram.
    """

    members: Integers
    offsets: Integers

    @property
    def is_plain(self) -> bool:
        """Whether each column is alone, and has the same bins as in the table's histogram."""
        return len(self.members) < len(self.offsets)

    def part(self, start: int, stop: int) -> "Bundles":
        """Those bundles, numbered from 0, with their bins where they are."""
        first, last = np.searchsorted(self.members[:, 0], [start, stop])
        return Bundles(
            self.members[first:last] - np.array([start, 0, 0, 0, 0]), self.offsets[start : stop + 1]
        )


# One bundle of no columns puts all rows in one bin.
NO_COLUMNS = Bundles(np.zeros((0, 5), np.int64), np.arange(2))

_known: WeakKeyDictionary[Table, Bundles] = WeakKeyDictionary()


def bundles_of(table: Table) -> Bundles:
    if table not in _known:
        room = min(_MOST_JOINT_CODES, table.rows // _ROWS_FOR_A_JOINT_CODE)
        counts = [column.bins + column.has_missing for column in table.columns]
        slots, firsts = table.slots.tolist(), table.offsets.tolist()
        members, sizes = [], list[int]()
        for place in sorted(range(len(counts)), key=counts.__getitem__):
            if not sizes or sizes[-1] * counts[place] > room:
                sizes.append(1)
            members.append((len(sizes) - 1, slots[place], sizes[-1], counts[place], firsts[place]))
            sizes[-1] *= counts[place]
        offsets = np.cumsum([0, *sizes])
        if table.rows * (len(counts) - len(sizes)) <= _CELLS_FOR_A_BIN * offsets[-1]:
            members = [(place, slots[place], 1, count, firsts[place]) for place, count in enumerate(counts)]
            offsets = table.offsets
        _known[table] = Bundles(np.array(members, np.int64).reshape(-1, 5), offsets)
    return _known[table]


@kernel
def add_unbundled(joint: Floats, bundles: Bundles, histograms: Floats) -> None:
    """Both arrays are (patterns, bins × lanes), with as many lanes. `joint` is used up."""
    members, offsets = bundles
    lanes = joint.shape[1] // offsets[-1]
    for pattern in range(len(joint)):
        # A bundle's last column has one run of joint codes for each code. Adding the runs leaves the others.
        for member in range(len(members) - 1, -1, -1):
            bundle, _, factor, count, first = members[member]
            source, target = joint[pattern, offsets[bundle] * lanes :], histograms[pattern, first * lanes :]
            for place in range(count * lanes if factor == 1 else 0):
                target[place] += source[place]
            for code in range(count if factor > 1 else 0):
                run, own = source[code * factor * lanes :], target[code * lanes :]
                for lane in range(lanes):
                    total = 0.0
                    for step in range(factor):
                        total += run[np.uint64(step * lanes + lane)]
                    own[lane] += total
                for place in range(factor * lanes if code else 0):
                    source[place] += run[place]
