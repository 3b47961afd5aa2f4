"""What a column adds to all selected ones together."""

import numpy as np
from scipy.special import chdtrc

from striate.arrays import Floats, Integers, Mask
from striate.dependence.analysis import Analysis

# A column must add this share of what the fit explains, or of what is left if that is less.
_WORTHWHILE = 0.01


class AdditiveFit:
    """A least-squares fit of the target, with one effect for each bucket of each selected column.

    It tells what a column adds to all selected ones together, yet needs only the contingency tables of pairs.
    It grows by a column at a time. An ordered target counts by its ranks, and any other class by class.
    """

    def __init__(self, analysis: Analysis, target: int) -> None:
        self._analysis, self._offsets = analysis, analysis.bucket_map.offsets
        self._rows = float(analysis.counts[self._buckets(target)].sum())
        products, own = self._products(target), self._buckets(target)
        scores = np.eye(len(products))
        if analysis.table.columns[target].is_ordered:
            scores = (analysis.counts[own].cumsum() - analysis.counts[own] / 2)[:, None] / self._rows
        scores = scores @ _whitening(scores.T @ products[:, own] @ scores)
        # Each score has a sum of squares of 1. These are the buckets' products with what is left of them.
        self._unexplained = products.T @ scores[:, scores.any(axis=0)]
        self._factor, self._explained = np.zeros((0, self._offsets[-1])), 0.0
        self.columns = 0

    def add(self, index: int) -> None:
        """One block of a Cholesky factorisation."""
        own = self._buckets(index)
        products = self._products(index) - self._factor[:, own].T @ self._factor
        basis = _whitening(products[:, own])
        basis = basis[:, basis.any(axis=0)].T
        factor, effects = basis @ products, basis @ self._unexplained[own]
        self._unexplained -= factor.T @ effects
        self._explained += float(np.square(effects).sum())
        self._factor = np.vstack([self._factor, factor])
        self.columns += 1

    def gains(self, indices: Integers) -> tuple[Floats, Floats]:
        """The sum of squares that each of these columns would explain besides, and its degrees of freedom."""
        widths = self._analysis.bucket_map.widths[indices]
        gains, dof = np.zeros((2, len(indices)))
        for width in np.unique(widths).tolist():
            buckets = self._offsets[indices[widths == width], None] + np.arange(width)
            counts, factor = self._analysis.counts[buckets][..., None], self._factor.T[buckets]
            products = counts * (np.eye(width) - counts.swapaxes(1, 2) / self._rows)
            bases = _whitening(products - factor @ factor.swapaxes(1, 2))
            effects = bases.swapaxes(1, 2) @ self._unexplained[buckets]
            gains[widths == width] = np.square(effects).sum(axis=(1, 2))
            dof[widths == width] = bases.any(axis=1).sum(axis=1) * effects.shape[2]
        return gains, dof

    def is_improved_by(self, indices: Integers, alpha: float, design_effects: Floats) -> Mask:
        """Whether each column would improve the fit significantly, and by enough to be worth having."""
        gains, dof = self.gains(indices)
        scores, dof = self._unexplained.shape[1], dof + self._analysis.fitted_dof[indices]
        left = max(scores - self._explained, 1e-9)
        noise = left / max(scores * (self._rows - 1 - len(self._factor)), 1)
        is_significant = chdtrc(np.maximum(dof, 1), gains / (noise * design_effects)) < alpha
        return np.asarray(is_significant & (gains - dof * noise > _WORTHWHILE * min(self._explained, left)))

    def _buckets(self, index: int) -> slice:
        return slice(self._offsets[index], self._offsets[index + 1])

    def _products(self, index: int) -> Floats:
        """Of the centred indicators of one column's buckets with those of all."""
        counts = self._analysis.counts
        return self._analysis.cross([index]) - np.outer(counts[self._buckets(index)], counts / self._rows)


def _whitening(products: Floats) -> Floats:
    """W with WᵀPW = I on the last two axes, but for a column of zeros in each direction that does not vary."""
    values, vectors = np.linalg.eigh(products)
    return np.asarray(vectors / np.sqrt(np.where(values > 1e-4, values, np.inf))[..., None, :])
