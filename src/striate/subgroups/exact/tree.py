"""The search among the rules on one set of columns, which can pause and go on."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from striate.arrays import Codes
from striate.counting.joint import JointCounter
from striate.counting.sums import Sums
from striate.measures.problem import Problem
from striate.measures.signed import Parabola, mean_of
from striate.rules.selectors import Pattern
from striate.subgroups.exact.branching import Aim, Stack, explore
from striate.subgroups.exact.conditions import Conditions
from striate.subgroups.goal import Goal, Hit

# About so many cells are visited between two looks at the clock.
_STEPS = 1_000_000


class Tree:
    """`most_cells` limits the size of its histogram, before that is counted."""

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
        self.columns = columns = sorted(columns, key=lambda conditions: -conditions.variety)
        self._joints, self._places = joints, [conditions.place for conditions in columns]
        self.most_cells = joints.most_cells(self._places)
        whole, bins = problem.counter.whole, np.array([conditions.column.bins for conditions in columns])
        most_listed = np.array([conditions.most_listed for conditions in columns])
        self._aim = Aim(mean_of(whole), parabola, float(goal.least_rows), bins, most_listed)

        self._roots = list(product(goal.signs, product(*(conditions.roots for conditions in columns))))[::-1]
        self._size = len(self._roots)
        self._stack: Stack | None = None  # Left to the first step, so that threads share the counting too.

    def _first_stack(self) -> Stack:
        lightest = 0.0 if self._problem.table.weighted else self._aim.least_rows
        weights = lightest, float(self._problem.counter.whole.weight)
        return Stack.of(self._joints.histogram(self._places), self._aim, self._roots, weights)

    @property
    def is_done(self) -> bool:
        return not self._size

    def advance(self, threshold: float, most: int) -> list[Hit]:
        """Search for a moment, and return up to `most` more rules with a merit above the threshold."""
        self._stack = self._stack or self._first_stack()
        marks, sums = np.empty((most, *self._stack.marks.shape[1:]), np.uint8), np.empty((most, 3))
        self._size, count = explore(self._aim, threshold, self._stack, self._size, _STEPS, (marks, sums))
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
        return tuple(sorted(filter(None, map(Conditions.selector, self.columns, marks))))
