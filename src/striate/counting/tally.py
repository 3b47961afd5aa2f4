"""Histograms of one block of rows. Each is reached from that of a similar set, by the rows that differ.

The patterns of a beam are mostly near copies of one another, so this counts a fraction of their rows.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from striate.arrays import Bits, Floats, Integers
from striate.counting.bitsets import Patterns, nearest_sets
from striate.counting.bundles import Bundles, add_unbundled
from striate.counting.kernels import TILE_BUNDLES, Terms, add_changes
from striate.counting.rows import RowBlock
from striate.runtime.kernel import kernel
from striate.runtime.threads import parallel_map, shares, thread_count

_ADDITIONS_WORTH_A_THREAD = 500_000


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
    """`known` holds sets and their histograms: the empty set, the first one counted, and the latest ones."""

    rows: RowBlock
    terms: Terms
    known: tuple[Bits, Floats] | None = field(default=None, repr=False)

    def histograms(self, patterns: Patterns, layout: Layout) -> Floats:
        codes, active = self.rows.block.codes, self.rows.active
        known_bits, known = self.known or (
            np.zeros((1, len(active)), np.uint64),
            np.zeros((1, layout.bins, layout.lanes)),
        )
        is_totals = not len(layout.bundles.members)
        if is_totals:
            known = known[:, : layout.first_bins].sum(axis=1, keepdims=True)
        bits = np.empty((len(known) + patterns.size, len(active)), np.uint64)
        bits[: len(known)] = known_bits
        patterns.rows(codes, active, out=bits[len(known) :])
        order, bases, changed = nearest_sets(bits, len(known))
        histograms = self._changes(bits, bases[len(known) :], changed, layout)
        _add_bases(known.reshape(len(known), -1), histograms.reshape(len(histograms), -1), order, bases)
        if not is_totals:
            kept = min(len(known), 2)
            fresh = max(layout.remembered_bytes // (bits[0].nbytes + known[0].nbytes), 2 - kept)
            self.known = (
                np.concatenate([bits[:kept], bits[len(known) :][:fresh]]),
                np.concatenate([known[:kept], histograms[:fresh]]),
            )
        return histograms

    def _changes(self, bits: Bits, bases: Integers, changed: int, layout: Layout) -> Floats:
        """Threads share out the columns of a wide table, and the rows of a narrow one."""
        bundles, codes = layout.bundles, self.rows.block.codes
        lines = len(bundles.offsets) - 1
        groups = [bundles.part(*span) for span in shares(lines, -(-lines // TILE_BUNDLES))]
        threads = min(
            thread_count(), 1 + changed * (lines + 4) * layout.lanes // (2 * _ADDITIONS_WORTH_A_THREAD)
        )
        spans = shares(bits.shape[1], 1 if len(groups) >= 3 * threads else threads)

        def count(span: tuple[int, int]) -> Floats:
            joint = np.zeros((len(bases), bundles.offsets[-1], layout.lanes))
            parallel_map(
                lambda group: add_changes(
                    codes, group, (bits, bases), self.terms, layout.rounder, span, joint
                ),
                groups,
            )
            if not len(bundles.members):
                return joint
            histograms = np.zeros((len(bases), layout.bins, layout.lanes))
            add_unbundled(joint.reshape(len(bases), -1), bundles, histograms.reshape(len(bases), -1))
            return histograms

        total, *others = parallel_map(count, spans)
        for histograms in others:
            total += histograms
        return total


@kernel
def _add_bases(known: Floats, changes: Floats, order: Integers, bases: Integers) -> None:
    for line in order:
        own = changes[line - len(known)]
        base = known[bases[line]] if bases[line] < len(known) else changes[bases[line] - len(known)]
        for place in range(len(own)):
            own[place] += base[place]
