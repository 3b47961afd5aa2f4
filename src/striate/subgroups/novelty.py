"""Whether a rule that was found on residuals is worth a place in the list."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice

import numpy as np

from striate.arrays import Mask
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern, refine
from striate.subgroups.cells import Residuals
from striate.subgroups.goal import Goal, Hit

MOST_OVERLAP = 0.7
_LEAST_OWN_Z = 2.0
_TINY_TABLE = 200
_BATCH, _MOST_BATCHES = 48, 8


class Novelty:
    """A rule must deviate by itself, the way its residuals do, and be no near copy of a listed one."""

    def __init__(self, problem: Problem, listed: Sequence[Pattern], residuals: Residuals, goal: Goal) -> None:
        self._problem, self._listed, self._residuals, self._goal = problem, listed, residuals, goal

    def filter(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        """Gives up on a long run of hits, since by then they are weak."""
        waiting = iter(hits)
        if not self._listed:
            yield from waiting
        for _ in range(_MOST_BATCHES):
            if not (batch := list(islice(waiting, _BATCH))):
                return
            patterns = [hit.pattern for hit in batch]
            yield from (
                hit
                for hit, passes in zip(batch, self._deviates(patterns) & self._differs(patterns), strict=True)
                if passes
            )

    def _deviates(self, patterns: Sequence[Pattern]) -> Mask:
        counter, measure = self._problem.counter, self._problem.measure
        sums, whole = counter.totals(patterns), counter.whole
        if not measure.is_additive:
            return measure.qualities(counter, patterns) > 0
        overall = self._residuals.cells.moments.total()
        sizes = sums.rows * whole.rows / np.maximum(whole.rows - sums.rows, 1)
        shifts = sums.statistics / np.maximum(sums.weight, 1e-300)[:, None] - overall.mean
        z = shifts * np.sqrt(sizes[:, None] / np.maximum(overall.variance, 1e-18))
        if self._goal.direction:
            residual = self._residuals.problem.counter
            z = z * np.sign(measure.score(residual.totals(patterns), residual.whole))[:, None]
        strongest = (z if self._goal.direction else np.abs(z)).max(axis=1)
        is_lenient = self._goal.options.alpha is None and whole.rows < _TINY_TABLE
        return np.asarray(strongest > (1e-9 if is_lenient else _LEAST_OWN_Z))

    def _differs(self, patterns: Sequence[Pattern]) -> Mask:
        """By Jaccard's index, against each listed rule and, if it could be listed, against its complement."""
        rows = self._problem.counter.rows
        pairs = [reduce(refine, old, new) for new in patterns for old in self._listed]
        own, listed, shared = np.split(
            rows.sizes([*patterns, *self._listed, *pairs]), np.cumsum([len(patterns), len(self._listed)])
        )
        own, shared = own[:, None], shared.reshape(len(patterns), -1)
        overlap = shared / (own + listed - shared)
        if len(self._goal.signs) == 2:
            # Cutting both down to their smaller sides tells a near complement from a mere large rule.
            neither = rows.count - own - listed + shared
            overlap = np.maximum(
                overlap, np.minimum((own - shared) / (own + neither), (listed - shared) / (listed + neither))
            )
        return np.asarray(overlap.max(axis=1) <= MOST_OVERLAP)
