"""Less weight for the rows whose residuals the columns predict to be noisy, as in weighted least squares.

Otherwise the noise of a few large accounts, or dear houses, would drown a clear finding among the rest.
"""

from dataclasses import replace

import numpy as np

from striate.arrays import Array, Floats, Integers
from striate.counting.rows import RowBlock
from striate.measures.questions.partialling import predictions
from striate.measures.target import Target

_SAMPLE_ROWS = 1 << 13
_STRATA = 1.25 ** np.arange(-4, 16)  # Their bounds, in mean sizes of a residual.
_MIN_STRATUM_ROWS = 30
_QUIETEST = 0.2  # Of the mean variance.
_NOISY = 2.0  # Times the usual variance. Up to there a row keeps its weight.


def by_precision(target: Target) -> Target:
    """For a target with residuals. Only its weights change, so a figure that is the same everywhere stays so."""

    def own_weights(shard: RowBlock) -> Floats:
        """Without the table's, which say nothing of a row's variance."""
        if not len(shard.weights):
            return np.ones(shard.block.rows)
        return shard.weights / shard.block.weights if len(shard.block.weights) else shard.weights

    def sizes(shard: RowBlock) -> list[Floats]:
        return [np.abs(shard.outcomes[:, 0]) * np.sqrt(own_weights(shard))]

    predicted = predictions(target.rows, target.design, sizes, size=_SAMPLE_ROWS)
    if predicted.is_constant:
        return target
    predict, bounds = predicted.of, _STRATA * predicted.means.item()
    stratified = target.rows.map(
        lambda shard: replace(shard, cells=np.searchsorted(bounds, predict(shard)[0]).astype(np.uint16))
    )

    def take(shard: RowBlock, at: Integers) -> tuple[Array, ...]:
        return shard.cells[at], shard.outcomes[at, 0], own_weights(shard)[at]

    taken = stratified.sample(8 * _SAMPLE_ROWS, target.rows.table.options.seed, take)
    factors = _factors(*map(np.concatenate, zip(*taken, strict=True)))
    if (factors == 1).all():
        return target

    def reweighted(shard: RowBlock) -> RowBlock:
        weights = factors[shard.cells] * (shard.weights if len(shard.weights) else 1)
        return replace(shard, weights=weights, cells=shard.cells[:0])

    rows = stratified.map(reweighted)
    return replace(target, rows=replace(rows, table=replace(rows.table, weighted=True)))


def _factors(strata: Array, outcomes: Floats, weights: Floats) -> Floats:
    """For each stratum. A real fault makes residuals large too, so its variance is taken about its own mean."""
    count, outcomes = len(_STRATA) + 1, outcomes / np.abs(outcomes).max()
    means = np.bincount(strata, weights * outcomes, count) / np.bincount(strata, weights, count).clip(1e-300)
    rows = np.bincount(strata, minlength=count)
    variances = np.bincount(strata, weights * (outcomes - means[strata]) ** 2, count) / rows.clip(1)
    if not len(measured := np.flatnonzero(rows >= _MIN_STRATUM_ROWS)):
        return np.ones(count)
    variances = np.interp(np.arange(count), measured, variances[measured])
    # Most rows may have no variance at all, as where two models agree.
    if not (usual := max(np.median(variances[strata]), _QUIETEST * variances[strata].mean())):
        return np.ones(count)
    return np.where(variances > _NOISY * usual, usual / variances.clip(usual), 1)
