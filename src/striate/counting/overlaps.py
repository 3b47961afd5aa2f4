"""The contingency tables of all pairs of columns, by counting the bits that their buckets share."""

from functools import partial
from typing import NamedTuple

import numpy as np

from striate.arrays import Bits, Integers
from striate.counting import bitsets
from striate.runtime.intrinsics import popcount
from striate.runtime.kernel import kernel
from striate.runtime.progress import allow_stop
from striate.runtime.threads import parallel_map, threads_for

_WORDS_WORTH_A_THREAD = 1_000_000
_WORDS_IN_CACHE = 512
_LINES_IN_CACHE = 64


class Buckets(NamedTuple):
    """A line of bits for each bucket. Those from `offsets[c]` to `offsets[c + 1]` share out the rows by column c.

    Only the lines `counted` are compared: not the empty ones, nor each column's first, which is what the
    others leave.
    """

    bits: Bits
    offsets: Integers
    sizes: Integers
    counted: Integers

    @classmethod
    def of(cls, bits: Bits, offsets: Integers) -> "Buckets":
        sizes = bitsets.sizes(bits)
        is_counted = sizes > 0
        is_counted[offsets[:-1]] = False
        return cls(bits, offsets, sizes, np.flatnonzero(is_counted))


def overlaps(down: Buckets, across: Buckets) -> Integers:
    """How many rows each bucket of `down` shares with each of `across`."""
    counts, words = np.zeros((len(down.bits), len(across.bits)), np.int64), down.bits.shape[1]
    runs, is_symmetric = range(0, len(down.counted), _LINES_IN_CACHE), down is across
    threads = threads_for(len(down.counted) * len(across.counted) * words, _WORDS_WORTH_A_THREAD)

    def count(low: int, thread: int) -> None:
        for start in runs[thread::threads]:
            allow_stop()
            _count_tile(down, across, (start, low), is_symmetric, counts)

    for low in range(0, words, _WORDS_IN_CACHE):
        parallel_map(partial(count, low), range(threads))
    _complete(down, across, is_symmetric, counts)
    return counts


@kernel
def _count_tile(
    down: Buckets, across: Buckets, corner: tuple[int, int], is_symmetric: bool, counts: Integers
) -> None:
    """The tile of `down` from that counted line and word. If symmetric, cells left of its diagonal are skipped."""
    start, low = corner
    first, lines, second, others = down.bits, down.counted, across.bits, across.counted
    stop, high, last = min(start + _LINES_IN_CACHE, len(lines)), low + _WORDS_IN_CACHE, len(others) - 1
    for other in range(start if is_symmetric else 0, len(others), 4):
        a, b = second[others[other], low:high], second[others[min(other + 1, last)], low:high]
        c, d = second[others[min(other + 2, last)], low:high], second[others[min(other + 3, last)], low:high]
        # Two lines against four, so that a word once loaded serves several pairs.
        for line in range(start, stop, 2):
            x, y = first[lines[line], low:high], first[lines[min(line + 1, stop - 1)], low:high]
            xa = xb = xc = xd = ya = yb = yc = yd = 0
            for word in range(len(x)):
                xa, ya = xa + popcount(x[word] & a[word]), ya + popcount(y[word] & a[word])
                xb, yb = xb + popcount(x[word] & b[word]), yb + popcount(y[word] & b[word])
                xc, yc = xc + popcount(x[word] & c[word]), yc + popcount(y[word] & c[word])
                xd, yd = xd + popcount(x[word] & d[word]), yd + popcount(y[word] & d[word])
            shared = (xa, xb, xc, xd), (ya, yb, yc, yd)
            for row in range(min(2, stop - line)):
                for place in range(min(4, len(others) - other)):
                    counts[lines[line + row], others[other + place]] += shared[row][place]


@kernel
def _complete(down: Buckets, across: Buckets, is_symmetric: bool, counts: Integers) -> None:
    """Fill in the cells that were skipped."""
    for line in down.counted:
        own = counts[line]
        for other in range(line if is_symmetric else 0):
            own[other] = counts[other, line]
    for line in down.counted:
        own = counts[line]
        for column in range(len(across.offsets) - 1):
            left = down.sizes[line]
            for other in range(across.offsets[column] + 1, across.offsets[column + 1]):
                left -= own[np.uint64(other)]
            own[across.offsets[column]] = left
    for column in range(len(down.offsets) - 1):
        rest = counts[down.offsets[column]]
        for other in range(len(rest)):
            rest[other] = across.sizes[other]
        for line in range(down.offsets[column] + 1, down.offsets[column + 1]):
            for other in range(len(rest)):
                rest[other] -= counts[line, other]
