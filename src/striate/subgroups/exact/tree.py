"""The search among the rules on one set of columns, which can pause and go on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from striate.arrays import Codes
from striate.counting.joint import Joint, JointCounter
from striate.counting.sums import Sums
from striate.data.column import Column
from striate.measures.problem import Problem
from striate.measures.signed import Parabola, mean_of
from striate.rules.selectors import Pattern, Selector
from striate.subgroups.exact.branching import (
    FORM,
    IN,
    MOST_WEIGHT_SPLITS,
    OPEN,
    OUT,
    RUN,
    Aim,
    Stack,
    explore,
)
from striate.subgroups.goal import Goal, Hit

# About so many cells are visited between two looks at the clock.
_STEPS = 1_000_000


@dataclass(frozen=True)
class Conditions:
    """All conditions on one column. `roots` has a line of marks for each form that they take."""

    place: int
    column: Column
    most_listed: int
    roots: Sequence[Codes]

    @classmethod
    def of(cls, place: int, column: Column, max_values: int | None) -> "Conditions":
        bins, levels, most = column.bins, len(column.levels), max_values or 255

        def root(form: int, other: int = OPEN) -> Codes:
            marks = np.full(FORM + 1, OUT, np.uint8)
            marks[:bins], marks[FORM] = OPEN, form
            marks[bins - column.has_other : bins] = other
            return marks

        if column.is_ordered:
            roots = [root(RUN)]
        elif levels <= (most if column.has_other else 2 * most + 1):  # Any set has a wording short enough.
            roots, most = [root(IN)], 256
        else:
            roots = [root(IN, other=OUT), root(OUT, other=IN)]
        if column.has_missing:
            roots.append(missing := root(RUN))
            missing[:bins], missing[bins] = OUT, IN
        return cls(place, column, most, roots)

    @property
    def variety(self) -> float:
        """About the logarithm of their number."""
        bins = self.column.bins
        return float(
            2 * np.log2(bins) - 1
            if self.column.is_ordered
            else min(bins - 1, self.most_listed * np.log2(bins))
        )

    def selector(self, marks: Codes) -> Selector | None:
        """None if all rows pass. Codes that are still open have no rows, and go where the wording is shortest."""
        column, marks = self.column, marks[: self.column.bins + 1]
        present, negated = marks[:-1], False
        if not column.is_ordered and marks[-1] == OUT:
            other = present[-1] if column.has_other else OPEN
            negated = other == IN or (other == OPEN and np.sum(present == OUT) < np.sum(present == IN))
        members = marks != OUT if negated or column.is_ordered else marks == IN
        if members[:-1].all() and not column.has_missing:
            return None
        codes = int.from_bytes(np.packbits(members, bitorder="little").tobytes(), "little")
        return Selector(self.place, codes, bool(negated))


class Tree:
    def __init__(
        self,
        problem: Problem,
        goal: Goal,
        parabola: Parabola,
        joints: JointCounter,
        columns: Sequence[Conditions],
    ) -> None:
        self._problem, self._goal = problem, goal
        # The pivot is not branched on until the end, so it should be the column with the most conditions.
        self._columns = columns = sorted(columns, key=lambda conditions: -conditions.variety)
        self._joints, self._places = joints, [conditions.place for conditions in columns]
        self.most_cells = joints.most_cells(self._places)
        whole, bins = problem.counter.whole, np.array([conditions.column.bins for conditions in columns])
        most_listed = np.array([conditions.most_listed for conditions in columns])
        self._aim = Aim(mean_of(whole), parabola, float(goal.least_rows), bins, most_listed)

        roots = list(product(goal.signs, product(*(conditions.roots for conditions in columns))))
        levels = int(bins.sum()) + MOST_WEIGHT_SPLITS + 2
        nodes = len(roots) + levels + len(columns)
        self._stack = stack = Stack(
            np.empty((nodes, len(columns), FORM + 1), np.uint8),
            np.empty((nodes, 5)),
            np.empty((levels, bins[0] + 1, 3)),
            np.empty(levels, np.int64),
        )
        self._size = len(roots)
        self._joint: Joint | None = None
        for node, (sign, marks) in enumerate(reversed(roots)):
            stack.marks[node], stack.scopes[node] = (
                marks,
                (sign, 0 if problem.table.weighted else goal.least_rows, whole.weight, 1, 0),
            )

    @property
    def is_done(self) -> bool:
        return not self._size

    def advance(self, threshold: float, most: int) -> list[Hit]:
        """Search for a moment, and return up to `most` more rules with a merit above the threshold."""
        if self._joint is None:  # Counted here, so that threads share the counting too.
            self._joint = self._joints.histogram(self._places)
            self._stack.sure[0], self._stack.undecided[0] = 0, len(self._joint.keys)
        marks, sums = np.empty((most, *self._stack.marks.shape[1:]), np.uint8), np.empty((most, 3))
        self._size, count = explore(
            self._joint, self._aim, threshold, self._stack, self._size, _STEPS, (marks, sums)
        )
        if not count:
            return []
        merits = self._goal.merits(
            self._problem.measure.score(Sums(sums[:count], 2, 1), self._problem.counter.whole)
        )
        return [
            Hit(self._pattern(marks[rule]), merit, int(sums[rule, 1]))
            for rule, merit in enumerate(merits.tolist())
        ]

    def _pattern(self, marks: Codes) -> Pattern:
        return tuple(sorted(filter(None, map(Conditions.selector, self._columns, marks))))
