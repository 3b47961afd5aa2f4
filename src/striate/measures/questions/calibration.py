"""Calibration curves: the mean actual value against the mean prediction, in bins of the predictions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from striate.arrays import Floats
from striate.counting.rows import RowBlock
from striate.measures.questions.tally import Tally, nth, quotient

_BINS, _ROWS_FOR_A_POINT = 8, 30


def calibration_edges(actual: Floats, predicted: Floats) -> Floats:
    """From a sample: the lowest value to draw, the cuts between the bins, and the highest value."""
    cuts = np.unique(np.quantile(predicted, np.arange(1, _BINS) / _BINS))
    return np.array([min(actual.min(), predicted.min()), *cuts, max(actual.max(), predicted.max())])


def calibration_curves(tally: Tally, edges: Floats, values: Callable[..., Sequence[Floats]]) -> Floats:
    """The (sets, bins, 2) points, with NaN where rows are few. `values` picks the actual and the predicted ones."""
    low, span, size = edges[0], edges[-1] - edges[0] or 1.0, len(edges) - 1

    def binned(shard: RowBlock) -> RowBlock:
        actual, predicted = values(*shard.observed)
        scaled = (((own - low) / span).clip(-1, 1) for own in (predicted, actual))
        return replace(shard, observed=(np.searchsorted(edges[1:-1], predicted, "right"), *scaled))

    def totals(power: int, term: Callable[..., Floats] | None = None) -> Floats:
        return np.array(list(by_bin.histograms(partial(nth, 0), size, power, term)))

    by_bin = replace(tally, rows=tally.rows.map(binned))
    counts = totals(0)
    weights = np.where(counts >= _ROWS_FOR_A_POINT, totals(1) if tally.is_weighted else counts, 0)
    return np.stack(
        [low + span * quotient(totals(1, partial(nth, index)), weights) for index in (1, 2)], axis=2
    )
