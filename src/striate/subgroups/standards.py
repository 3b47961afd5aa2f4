"""What a rule is worth beside the listed ones, and what it must meet to stand on its own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from math import sqrt
from typing import NamedTuple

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
_TIE = 1e-11  # Of two equal halves, the higher one is listed.
_BATCHES = (8, 16, 32, 64, 128, 128)  # After so many hits, the rest are weak.
_CHECKED_AT_ONCE = (1, 3, 4, 8, 16, 32, 64, 128)  # Mostly the first will do.


class Appraisal(NamedTuple):
    """A pattern's quality on the residuals, its size, and its worth.

    That is the merit, less a price for each term. It is raised for the part of a rule that the listed ones
    predict, so that for `contrast` it is the root of the exact least-squares gain.
    """

    quality: float
    rows: int
    worth: float


def appraise(residuals: Residuals, goal: Goal, patterns: Sequence[Pattern]) -> list[Appraisal]:
    columns, discount, appraisals = residuals.problem.table.columns, goal.term_discount, []
    for pattern, outline, quality in zip(
        patterns, residuals.cells.outlines(patterns), residuals.qualities(patterns), strict=True
    ):
        worth = goal.merits(quality)
        if not goal.is_plain:
            worth *= goal.as_merit(outline.inflation) * discount ** pattern_terms(columns, pattern)
        worth *= 1 + _TIE * (quality > 0)
        appraisals.append(Appraisal(quality, int(outline.rows), worth))
    return appraisals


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
            worth = [own.worth for own in appraise(self.residuals, self.goal, [hit.pattern for hit in batch])]
            order = sorted(range(len(batch)), key=lambda index: -worth[index])
            if not (better := [batch[index] for index in order if worth[index] > floor]):
                return
            yield from self.met(better)

    def met(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        small = [hit for hit in hits if hit.rows <= self._max_rows]
        waiting = iter(small)
        if small and (self._cells.listed or self._cells is not self.residuals.cells):
            waiting = compress(small, self._are_novel([hit.pattern for hit in small]))
        if self.goal.is_plain or not self.goal.direction:
            yield from waiting
            return
        for size in _CHECKED_AT_ONCE:
            if not (batch := list(islice(waiting, size))):
                return
            patterns = [hit.pattern for hit in batch]
            if batch := list(compress(batch, are_coherent(self._cells, patterns, self.goal.is_sample))):
                yield from compress(batch, self._sharpens([hit.pattern for hit in batch]))

    def _sharpens(self, patterns: Sequence[Pattern]) -> list[bool]:
        """Whether each condition moves the figure outward. One that only avoids a listed rule would mislead."""
        parents = {own: neighbours(own, 0) if self._cells.listed and len(own) > 1 else [] for own in patterns}
        every = [*patterns, *(parent for own in parents.values() for parent in own)]
        shift = {own: outline.shift for own, outline in zip(every, self._cells.outlines(every), strict=True)}
        return [
            all(shift[parent] * shift[own] < shift[own] ** 2 * (1 - 1e-12) for parent in parents[own])
            for own in patterns
        ]

    def _are_novel(self, patterns: Sequence[Pattern]) -> Iterator[bool]:
        cells, goal = self._cells, self.goal
        whole, *outlines = cells.outlines([(), *patterns])
        z = [own.shift * sqrt(own.rows * whole.rows / max(whole.rows - own.rows, 1)) for own in outlines]
        if cells.problem.measure.is_uneven:
            z = (own_z(cells, patterns)[:, 0] * _MIN_OWN_Z / _MIN_UNEVEN_Z).tolist()
        min_z = 1e-9 if goal.options.alpha is None and whole.rows < _TINY_TABLE else _MIN_OWN_Z
        for own, outline, left in zip(z, outlines, self.residuals.qualities(patterns), strict=True):
            deviates = abs(own) > min_z and (own * left > 0 or not goal.direction)
            yield deviates and differs(outline.rows, whole.shared, outline.shared, whole.rows, goal)


def differs(own: float, listed: Sequence[float], shared: Sequence[float], rows: float, goal: Goal) -> bool:
    """Whether a rule is no near copy, by Jaccard's index, of a listed one or of its complement.

    `own` and `listed` are their sizes, and `shared` counts its rows in each.
    """
    is_two_sided = len(goal.signs) == 2
    for other, both in zip(listed, shared, strict=True):
        if both > MAX_OVERLAP * (own + other - both):
            return False
        # Cutting both down to their smaller sides tells a near complement from a mere large rule.
        neither = rows - own - other + both
        if is_two_sided and all(size - both > MAX_OVERLAP * (size + neither) for size in (own, other)):
            return False
    return True
