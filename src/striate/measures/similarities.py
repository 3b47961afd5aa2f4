"""The similarities Π (1 - max(a, b)) between rows' ranks, and a low-rank factor of them."""

from dataclasses import dataclass

import numpy as np

from striate.arrays import Floats
from striate.runtime.draws import uniform
from striate.runtime.kernel import inlined, kernel

_ROWS_A_PIVOT, _LEAST_SAMPLE = 3, 1_500
_ROUNDS = 16
_TILE = 256


@dataclass(frozen=True)
class Factor:
    """A row's features are its similarities to the `pivots`, times `weights`.

    The dot product of two rows' features is about their similarity. `residual` is by how much it falls
    short for a row and itself, on average. Unless `is_joint`, similarities add over the targets.
    """

    pivots: Floats
    weights: Floats
    residual: float
    is_joint: bool

    @classmethod
    def of(cls, ranks: Floats, rows: int, is_joint: bool, most: int, seed: int) -> "Factor":
        """By randomly pivoted Cholesky in blocks, from the ranks of a sample in random order out of all `rows`."""
        ranks = ranks[: max(_ROWS_A_PIVOT * most, _LEAST_SAMPLE)]
        # Some rows are never pivots, to show how well the factor serves those that it has not seen.
        eligible = rows if len(ranks) == rows else len(ranks) * 3 // 4
        left = (1 - ranks).prod(axis=1) if is_joint else (1 - ranks).sum(axis=1)
        features, weights, by_target = np.empty((most, len(ranks))), np.zeros((most, most)), ranks.T.copy()
        chosen: list[int] = [0]  # It has no weight, and serves if the targets do not vary.
        width, negligible = 0, 1e-9 * left.max()
        for draws in np.array_split(uniform(np.arange(most - 1), seed, "pivots"), _ROUNDS):
            running = np.cumsum(left[:eligible])
            if not running[-1]:
                break
            new = np.unique(np.searchsorted(running, draws * running[-1], "right"))
            known = features[:width, new]
            unexplained = all_similarities(ranks[new], by_target, is_joint) - known.T @ features[:width]
            sizes, directions = np.linalg.eigh(unexplained[:, new])
            whitening = directions[:, sizes > negligible] / np.sqrt(sizes[sizes > negligible])
            added, done = slice(width, width + whitening.shape[1]), len(chosen)
            features[added] = whitening.T @ unexplained
            weights[:done, added] = -weights[:done, :width] @ known @ whitening
            weights[done : done + len(new), added] = whitening
            left -= np.square(features[added]).sum(axis=0)
            left[left < 2 * negligible] = 0
            chosen, width = [*chosen, *new], added.stop
        unseen = left[eligible:].mean() * (rows - eligible) if eligible < len(ranks) else 0.0
        residual = float(left[:eligible].sum() + unseen) / rows
        return cls(ranks[chosen], weights[: len(chosen), : max(width, 1)].copy(), residual, is_joint)

    def leading(self, ranks: Floats, width: int) -> "Factor":
        """With only the `width` combinations of features that vary most among these rows."""
        features = all_similarities(ranks, self.pivots.T.copy(), self.is_joint) @ self.weights
        centred = features - features.mean(axis=0)
        directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :width]
        return Factor(self.pivots, self.weights @ directions, np.nan, self.is_joint)

    def features(self, ranks: Floats) -> Floats:
        return _features(ranks, self.pivots, self.is_joint, self.weights)


@inlined
def _similarities(ranks: Floats, others: Floats, is_joint: bool, found: Floats) -> None:
    """Of one row to each of `others`, which is (targets, rows)."""
    found[:] = 1.0 if is_joint else 0.0
    for place in range(len(ranks)):
        rank = ranks[place]
        for other in range(len(found)):
            overlap = 1 - max(rank, others[place, other])
            found[other] = found[other] * overlap if is_joint else found[other] + overlap


@kernel
def all_similarities(ranks: Floats, others: Floats, is_joint: bool) -> Floats:
    found = np.empty((len(ranks), others.shape[1]))
    for row in range(len(ranks)):
        _similarities(ranks[row], others, is_joint, found[row])
    return found


@kernel
def _features(ranks: Floats, pivots: Floats, is_joint: bool, weights: Floats) -> Floats:
    """Not by a matrix product, whose rounding would depend on how the rows are partitioned."""
    features, similarities = np.empty((len(ranks), weights.shape[1])), np.empty(_TILE)
    for start in range(0, len(ranks), _TILE):
        tile = ranks[start : start + _TILE].T.copy()
        rows = tile.shape[1]
        sums = np.zeros((weights.shape[1], rows))
        for pivot in range(len(pivots)):
            _similarities(pivots[pivot], tile, is_joint, similarities[:rows])
            for feature in range(len(sums)):
                weight = weights[pivot, feature]
                for row in range(rows):
                    sums[feature, row] += weight * similarities[row]
        for row in range(rows):
            for feature in range(len(sums)):
                features[start + row, feature] = sums[feature, row]
    return features
