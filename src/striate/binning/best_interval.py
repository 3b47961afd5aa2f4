"""The single best interval of a column, with whatever lies on either side of it."""

import numpy as np

from striate.binning.histogram import ColumnHistogram


def best_interval(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    """The search has quicker ways to the same interval, which also heed its direction and least size."""
    scores = histogram.scores()
    start, stop = np.unravel_index(scores.argmax(), scores.shape)
    return histogram.cuts_at(sorted({0, int(start), int(stop), len(histogram)}))
