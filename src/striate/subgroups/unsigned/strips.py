"""A batch of histograms laid end to end, without their empty bins."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats, Integers
from striate.counting.sums import Sums
from striate.runtime.kernel import kernel

# Scores `sums[highs] - sums[lows]`, given `sums`, `highs` and `lows`.
Scorer = Callable[[Sums, Integers, Integers], Floats]


class Strips(NamedTuple):
    """A strip is one column within one parent, without the missing bin.

    Its bounds are the entries of `prefixes` from `firsts` to `lasts`, both included, and each totals the
    strip's bins before it. At each bound, `starts` has the first code of the next bin, and `stops` one past
    the last code of the bin before.
    """

    parents: Integers
    columns: Integers
    firsts: Integers
    lasts: Integers
    prefixes: Sums
    starts: Integers
    stops: Integers

    @classmethod
    def of(cls, histograms: Sums, offsets: Integers, columns: Integers, most_bins: int) -> "Strips":
        """Neighbours are merged into `most_bins` of about equal weight, where there are more."""
        count = len(histograms) * len(columns)
        room = len(histograms) * int(np.diff(offsets)[columns].sum())
        firsts, codes = np.zeros(count + 1, np.int64), np.empty((2, room), np.int64)
        lanes = np.empty((room, histograms.lanes.shape[2]))
        _lay_out(histograms.lanes, histograms.first - 1, offsets, columns, most_bins, firsts, codes, lanes)
        parents, places = np.divmod(np.arange(count), max(len(columns), 1))
        prefixes = histograms.holding(lanes[: firsts[-1]])
        return cls(parents, columns[places], firsts[:-1], firsts[1:] - 1, prefixes, codes[0], codes[1])

    @property
    def sizes(self) -> Integers:
        return self.lasts - self.firsts


@kernel
def _lay_out(
    histograms: Floats,
    rows_lane: int,
    offsets: Integers,
    columns: Integers,
    most_bins: int,
    firsts: Integers,
    codes: Integers,
    prefixes: Floats,
) -> None:
    bound = strip = 0
    for parent in range(len(histograms)):
        for column in columns:
            bins = histograms[parent, offsets[column] : offsets[column + 1] - 1]
            is_merged = len(bins) > most_bins and np.count_nonzero(bins[:, rows_lane]) > most_bins
            piece_weight = bins[:, 0].sum() / most_bins if is_merged else 0.0
            prefixes[bound], piece = 0.0, -1
            for code in range(len(bins)):
                if bins[code, rows_lane]:
                    own = int((prefixes[bound, 0] + bins[code, 0] / 2) / piece_weight) if is_merged else code
                    before = bound
                    if own != piece:
                        codes[0, bound], piece, bound = code, own, bound + 1
                    codes[1, bound] = code + 1
                    for lane in range(bins.shape[1]):
                        prefixes[bound, lane] = prefixes[before, lane] + bins[code, lane]
            bound, strip = bound + 1, strip + 1
            firsts[strip] = bound
