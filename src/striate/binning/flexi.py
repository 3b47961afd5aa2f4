"""FLEXI: the bins with the highest mean quality, for any measure (Nguyen and Vreeken, 2016)."""

import numpy as np

from striate.arrays import Floats, Integers
from striate.binning.histogram import ColumnHistogram
from striate.binning.optimal_partition import best_partition, best_priced_partition
from striate.runtime.kernel import kernel


def flexi(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    scores = histogram.scores()
    if bins:
        return histogram.cuts_at(_with_bin_count(histogram, scores, bins))

    # Dinkelbach's method. A partition's mean exceeds λ exactly if its total stays positive when each
    # bin costs λ. So start from the best single cut, and charge the best mean so far until nothing gains.
    cut = 1 + int((scores[0, 1:-1] + scores[1:-1, -1]).argmax())
    best = np.array([0, cut, len(histogram)])
    while True:
        price = _mean(scores, best) * (1 + 1e-12)  # The margin lets fewer bins win a tie.
        rival = best_priced_partition(scores, price)
        if _mean(scores, rival) <= price:
            return histogram.cuts_at(best) if price else []
        best = rival


def flexi_total(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    """The highest total in place of the highest mean. A tiny price lets fewer bins win a tie."""
    scores = histogram.scores()
    return histogram.cuts_at(
        _with_bin_count(histogram, scores, bins)
        if bins
        else best_priced_partition(scores, 1e-12 * scores.max())
    )


def _with_bin_count(histogram: ColumnHistogram, scores: Floats, bins: int) -> list[int]:
    """Exactly so many bins. Many partitions tie under WRAcc, so a tiny bonus picks one without slivers."""
    before = histogram.sums.prefixes().weight
    shares = np.maximum((before - before[:, None]) / before[-1], 1e-12)
    bonus = np.square(scores / (scores.max() or 1)) / shares
    return best_partition(scores + 1e-10 * scores.max() * bonus / (bonus.max() or 1), bins)


@kernel
def _mean(scores: Floats, bounds: Integers) -> float:
    return float(np.array([scores[bounds[bin], bounds[bin + 1]] for bin in range(len(bounds) - 1)]).mean())


def best_interval(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    """The single best interval, with whatever lies on either side of it.

    The search has quicker ways to the same interval, which also heed its direction and minimum size.
    """
    scores = histogram.scores()
    start, stop = np.unravel_index(scores.argmax(), scores.shape)
    return histogram.cuts_at(sorted({0, int(start), int(stop), len(histogram)}))
