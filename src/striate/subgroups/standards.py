"""What a rule is worth beside the listed ones, and what it must meet to stand on its own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats, Mask
from striate.rules.selectors import Pattern
from striate.subgroups.beam import neighbours
from striate.subgroups.cells import Residuals, RuleCells
from striate.subgroups.coherence import are_coherent
from striate.subgroups.goal import Goal, Hit
from striate.subgroups.sandwich import own_z
from striate.subgroups.terms import pattern_terms

MAX_OVERLAP = 0.7
_MIN_OWN_Z = 2.0
_MIN_UNEVEN_Z = (
    3.0  # A question's figure seldom moves evenly in a listed rule, which leaves more to explain away.
)
_TINY_TABLE = 200
_BATCHES = (8, 16, 32, 64, 128, 128)  # After so many hits, the rest are weak.


class Appraisal(NamedTuple):
    """Patterns' qualities on the residuals, their sizes, and their worth.

    That is the merit, less a price for each term. It is raised for the part of a rule that the listed ones
    predict, so that for `contrast` it is the root of the exact least-squares gain.
    """

    qualities: Floats
    rows: Floats
    worth: Floats


def appraise(residuals: Residuals, goal: Goal, patterns: Sequence[Pattern]) -> Appraisal:
    problem, sums = residuals.problem, residuals.totals(patterns)
    qualities = problem.measure.score(sums, residuals.whole)
    worth = goal.merits(qualities)
    if goal.is_plain:
        return Appraisal(qualities, sums.rows, worth)
    gains = residuals.cells.inflation(patterns) * goal.TERM_PRICE ** pattern_terms(problem.table, patterns)
    return Appraisal(qualities, sums.rows, worth * goal.as_merits(gains))


class Standards:
    """A listed rule deviates by itself, the way its residuals do, and is no near copy of a listed one.

    Unless the goal is plain, it is also coherent, and the smaller side where the direction allows.
    """

    def __init__(self, residuals: Residuals, goal: Goal, cells: RuleCells | None = None) -> None:
        """`cells` hold the target itself, if the residuals are of something else."""
        self.residuals, self.goal = residuals, goal
        self._cells = cells or residuals.cells
        rows = self._cells.problem.builder.rows.count
        self._max_rows = rows if goal.is_plain or len(goal.signs) == 1 else rows // 2

    def ranked(self, hits: Iterable[Hit], floor: float = 0.0, batches: int | None = None) -> Iterator[Hit]:
        """The hits that meet the standards and are worth more than `floor`. Within a batch, the best come first."""
        waiting = (hit for hit in hits if hit.rows <= self._max_rows)
        for size in _BATCHES[:batches]:
            if not (batch := list({hit.pattern: hit for hit in islice(waiting, size)}.values())):
                return
            worth = appraise(self.residuals, self.goal, [hit.pattern for hit in batch]).worth
            order = [index for index in np.argsort(-worth, kind="stable").tolist() if worth[index] > floor]
            if not order:
                return
            yield from self.met([batch[index] for index in order])

    def met(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        waiting = [hit for hit in hits if hit.rows <= self._max_rows]
        if waiting and (self._cells.listed or self._cells is not self.residuals.cells):
            patterns = [hit.pattern for hit in waiting]
            is_novel = self._deviates(patterns) & self._differs(patterns)
            waiting = [hit for hit, passes in zip(waiting, is_novel.tolist(), strict=True) if passes]
        if self.goal.is_plain or not self.goal.direction:
            yield from waiting
            return
        # Mostly the first will do.
        for batch in (waiting[size // 4 : size] for size in (1, 4, 16, 64, 256) if size // 4 < len(waiting)):
            batch = list(compress(batch, self._sharpens([hit.pattern for hit in batch])))
            if patterns := [hit.pattern for hit in batch]:
                yield from compress(batch, are_coherent(self._cells, patterns, self.goal.is_sample))

    def _sharpens(self, patterns: Sequence[Pattern]) -> list[bool]:
        """Whether each condition moves the figure outward. One that only avoids a listed rule would mislead."""
        parents = {own: neighbours(own, 0) if self._cells.listed and len(own) > 1 else [] for own in patterns}
        if not (others := [parent for own in parents.values() for parent in own]):
            return [True] * len(patterns)
        every = [(), *patterns, *others]
        means = self._cells.moments_of(every).total(1).mean[:, 0]
        shift = dict(zip(every, (means - means[0]).tolist(), strict=True))
        return [
            all(shift[parent] * shift[own] < shift[own] ** 2 for parent in parents[own]) for own in patterns
        ]

    def _deviates(self, patterns: Sequence[Pattern]) -> Mask:
        cells = self._cells
        rows, overall = cells.problem.builder.rows.count, cells.moments.total()
        if cells.problem.measure.is_uneven:
            z = own_z(cells, patterns) * _MIN_OWN_Z / _MIN_UNEVEN_Z
        else:
            own = cells.moments_of(patterns, power=0).weight.sum(axis=1)
            shifts = cells.moments_of(patterns).total(1).mean - overall.mean
            z = shifts * np.sqrt(
                (own * rows / np.maximum(rows - own, 1))[:, None] / overall.variance.clip(1e-18)
            )
        if self.goal.direction:
            left = self.residuals.totals(patterns)
            z = z * np.sign(self.residuals.problem.measure.score(left, self.residuals.whole))[:, None]
        strongest = (z if self.goal.direction else np.abs(z)).max(axis=1)
        is_lenient = self.goal.options.alpha is None and rows < _TINY_TABLE
        return np.asarray(strongest > (1e-9 if is_lenient else _MIN_OWN_Z))

    def _differs(self, patterns: Sequence[Pattern]) -> Mask:
        sizes = self._cells.moments_of([(), *patterns], power=0).weight
        shared = sizes @ self._cells.members
        return differ(sizes[1:].sum(axis=1), shared[0], shared[1:], sizes[0].sum(), self.goal)


def differ(own: Floats, listed: Floats, shared: Floats, rows: float, goal: Goal) -> Mask:
    """Whether each rule is no near copy, by Jaccard's index, of a listed one or of its complement.

    `own` and `listed` are their sizes, and `shared` is (own, listed).
    """
    own = own[:, None]
    overlap = shared / (own + listed - shared)
    if len(goal.signs) == 2:
        # Cutting both down to their smaller sides tells a near complement from a mere large rule.
        neither = rows - own - listed + shared
        overlap = np.maximum(
            overlap, np.minimum((own - shared) / (own + neither), (listed - shared) / (listed + neither))
        )
    return np.asarray(overlap.max(axis=1, initial=0) <= MAX_OVERLAP)
