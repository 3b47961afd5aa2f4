"""Target values as ranks: the share of the rows at or below each, so that neither units nor outliers matter."""

from dataclasses import dataclass

import numpy as np

from striate.arrays import Array, Floats
from striate.counting.counter import Counter, Statistics
from striate.measures.target import Target
from striate.runtime.kernel import kernel

_KNOTS = 2_048
_BATCH = 64


@dataclass(frozen=True)
class Ranks:
    """Exact at each target's `knots`. The few values between two knots share the rank halfway.

    `shares` holds, for one target after another, the rank before each knot, on it, and after the last.
    """

    knots: tuple[Floats, ...]
    shares: Floats

    @classmethod
    def of(cls, target: Target) -> "Ranks":
        ordered = np.sort(target.sample.T, axis=1)
        knots = tuple(np.unique(values[:: -(-len(values) // _KNOTS)]) for values in ordered)
        lengths = [2 * len(own) + 1 for own in knots]
        steps = Statistics(np.ones(sum(lengths)), lambda shard: _steps(knots, shard.outcomes))
        counts = Counter.of(target.rows, steps, once=True).moments([()]).mean.ravel()
        shares = []
        for column, own in zip(target.columns, np.split(counts, np.cumsum(lengths)[:-1]), strict=True):
            # Of two values, the positive one is coded 1 even if it is the lower.
            order = slice(None, None, -1 if column.levels and column.positives == column.levels[:1] else 1)
            ranks = np.cumsum(own[order])[order]
            ranks[::2] -= own[::2] / 2
            shares.append(ranks.round(12))
        return cls(knots, np.concatenate(shares))

    def __call__(self, outcomes: Floats) -> Floats:
        return np.asarray(self.shares[self.steps(outcomes)])

    def steps(self, outcomes: Floats) -> Array:
        """Each value's place in `shares`."""
        return _steps(self.knots, outcomes)


def _steps(knots: tuple[Floats, ...], outcomes: Floats) -> Array:
    steps, first = np.empty(outcomes.shape, np.int32), 0
    for place, own in enumerate(knots):
        _find_steps(own, outcomes, place, first, steps)
        first += 2 * len(own) + 1
    return steps


@kernel
def _find_steps(knots: Floats, outcomes: Floats, place: int, first: int, steps: Array) -> None:
    """Bisects for a batch of rows in step, so that none waits on a branch: several times NumPy's speed."""
    below = np.empty(_BATCH, np.uint64)
    for start in range(0, len(outcomes), _BATCH):
        values, size = outcomes[start : start + _BATCH, place], np.uint64(len(knots))
        below[:] = 0
        while size > 1:
            half = size >> np.uint64(1)
            for row in range(len(values)):
                below[row] += half * np.uint64(knots[below[row] + half] <= values[row])
            size -= half
        for row in range(len(values)):
            knot, value = knots[below[row]], values[row]
            steps[start + row, place] = first + 2 * np.int64(below[row]) + (value >= knot) + (value > knot)
