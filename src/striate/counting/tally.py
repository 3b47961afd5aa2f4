"""Histograms of one block of rows. Each is reached from that of a similar set, by the rows that differ.

The patterns of a beam are mostly near copies of one another, so this counts a fraction of their rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from striate.arrays import Bits, Floats, Integers
from striate.counting.bitsets import Patterns, Sets, nearest_sets
from striate.counting.bundles import Bundles, add_unbundled
from striate.counting.kernels import TILE_BUNDLES, Terms, Tiles, add_changes, add_moments
from striate.counting.rows import RowBlock
from striate.runtime.kernel import kernel
from striate.runtime.threads import parallel_map, shares, threads_for

_ADDITIONS_WORTH_A_THREAD = 500_000
_BYTES_FOR_MORE_THREADS = 1 << 27


class Layout(NamedTuple):
    """The first column has `first_bins` of the `bins`. Without columns, there is one bin of totals."""

    bundles: Bundles
    bins: int
    first_bins: int
    lanes: int
    rounder: Floats
    remembered_bytes: int


@dataclass
class Tally:
    """`known` holds sets and their histograms: the empty set, the first one counted, and the latest ones.

    The histograms that it returns are the ones that it remembers, so they must not be written to.
    """

    rows: RowBlock
    terms: Terms
    known: tuple[Bits, Floats] | None = field(default=None, repr=False)

    def histograms(self, patterns: Patterns, layout: Layout) -> Floats:
        words, is_totals = len(self.rows.active), not len(layout.bundles.members)
        known_bits, known = self.known or (
            np.zeros((1, words), np.uint64),
            np.zeros((1, layout.bins, layout.lanes)),
        )
        if is_totals:
            known = known[:, : layout.first_bins].sum(axis=1, keepdims=True)
        kept = min(len(known), 2)
        bits = np.empty((kept + patterns.size, words), np.uint64)
        bits[:kept] = known_bits[:kept]
        sets = Sets(known_bits, patterns.rows(self.rows.block.codes, self.rows.active, out=bits[kept:]))
        order, bases, changed = nearest_sets(sets)
        # Both arrays start with the lines that stay known, so that remembering them needs no copy.
        lines = _written_zeros((len(bits), layout.bins, layout.lanes))
        lines[:kept], histograms = known[:kept], lines[kept:]
        self._add_changes(sets, bases, changed, layout, histograms)
        _add_bases(known.reshape(len(known), -1), histograms.reshape(len(histograms), -1), order, bases)
        if not is_totals:
            room = max(kept + layout.remembered_bytes // (bits[0].nbytes + known[0].nbytes), 2)
            self.known = (bits, lines) if room >= len(bits) else (bits[:room].copy(), lines[:room].copy())
        return histograms

    def moments(self, patterns: Patterns, cells: int, power: int, rounder: Floats) -> Floats:
        bits = self.rows.select(patterns)
        moments = _written_zeros((patterns.size, cells, *rounder.shape))
        threads = _threads(
            64 * bits.size * (1 + self.terms.values.shape[1] + self.terms.labels.shape[1]), moments
        )
        tiles = Tiles.of(bits.shape[1], threads)
        _add_on_threads(
            lambda own: add_moments(bits, self.terms, power, rounder, tiles, own), threads, moments
        )
        return moments

    def _add_changes(
        self, sets: Sets, bases: Integers, changed: int, layout: Layout, histograms: Floats
    ) -> None:
        """Threads share out the columns of a wide table, and the rows of a narrow one."""
        bundles, codes = layout.bundles, self.rows.block.codes
        lines = len(bundles.offsets) - 1
        groups = [bundles.part(*span) for span in shares(lines, -(-lines // TILE_BUNDLES))]
        additions = changed * (lines + 4) * layout.lanes // 2 + 2 * sets.new.size
        threads = _threads(additions, histograms)
        threads = 1 if len(groups) >= 3 * threads else threads
        jobs = [(group, Tiles.of(sets.new.shape[1], threads)) for group in groups]

        def add(own: Floats) -> None:
            joint = own if bundles.is_plain else _written_zeros((len(own), bundles.offsets[-1], layout.lanes))
            parallel_map(
                lambda job: add_changes(
                    codes, job[0], (sets, bases), self.terms, layout.rounder, job[1], joint
                ),
                jobs,
            )
            if not bundles.is_plain:
                add_unbundled(joint.reshape(len(own), -1), bundles, own.reshape(len(own), -1))

        _add_on_threads(add, threads, histograms)


def _written_zeros(shape: tuple[int, ...]) -> Floats:
    """Adding into np.zeros reads each new page and then copies it, which interrupts the other threads."""
    return np.full(shape, 0.0)


def _threads(additions: int, total: Floats) -> int:
    """Each thread needs a copy of `total`, which takes memory, and time to add."""
    worth = max(_ADDITIONS_WORTH_A_THREAD, total.size)
    return min(threads_for(additions, worth), 2 + _BYTES_FOR_MORE_THREADS // max(total.nbytes, 1))


def _add_on_threads(add: Callable[[Floats], None], threads: int, total: Floats) -> None:
    """Each thread adds into an array of its own."""
    others = [_written_zeros(total.shape) for _ in range(threads - 1)]
    parallel_map(add, [total, *others])
    for sums in others:
        total += sums


@kernel
def _add_bases(known: Floats, changes: Floats, order: Integers, bases: Integers) -> None:
    for line in order:
        own = changes[line]
        base = known[bases[line]] if bases[line] < len(known) else changes[bases[line] - len(known)]
        for place in range(len(own)):
            own[place] += base[place]
