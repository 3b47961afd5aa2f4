"""Less weight for the rows whose residuals the columns predict to be noisy, as in weighted least squares.

Otherwise the noise of a few large accounts, or dear houses, would drown a clear finding among the rest.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from striate.arrays import Floats
from striate.counting.rows import RowBlock
from striate.measures.questions.partialling import predictions
from striate.measures.target import Target

_QUIETEST = 0.35  # Of the mean size of a residual.
_UNEVEN = 0.25  # The spread of the predicted sizes, over their mean, from which weighting gains a fifth.
_SAMPLE_ROWS = 1 << 13


def by_precision(target: Target) -> Target:
    """For a target with residuals. Only its weights change, so a figure that is the same everywhere stays so."""
    fit = partial(predictions, target.rows, target.design, size=_SAMPLE_ROWS)

    def sizes(levels: Callable[[RowBlock], Floats], shard: RowBlock) -> list[Floats]:
        own, sampling = (own if len(own) else 1.0 for own in (shard.weights, shard.block.weights))
        return [np.abs(shard.outcomes[:, 0] - levels(shard)[0]) * np.sqrt(own / sampling)]

    predicted = fit(partial(sizes, lambda shard: np.zeros(1)))
    if predicted.spreads.item() > _UNEVEN * predicted.means.item():
        # What is large because of a real difference is no noise.
        levels = fit(lambda shard: [shard.outcomes[:, 0]], lambda shard: shard.weights)
        predicted = fit(partial(sizes, levels.of)) if levels.spreads.item() else predicted
    if predicted.spreads.item() <= _UNEVEN * predicted.means.item():
        return target
    predict, quietest = predicted.of, _QUIETEST * predicted.means.item()

    def reweighted(shard: RowBlock) -> RowBlock:
        factors = (quietest / predict(shard)[0].clip(quietest)) ** 2
        return replace(shard, weights=factors * shard.weights if len(shard.weights) else factors)

    rows = target.rows.map(reweighted)
    return replace(target, rows=replace(rows, table=replace(rows.table, weighted=True)))
