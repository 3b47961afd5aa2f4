"""The search that proves that no rule is better: branch and bound over all rules on the micro bins."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import comb, sqrt

import numpy as np

from striate.arrays import Codes
from striate.counting.joint import MAX_JOINT_COLUMNS, JointBuilder
from striate.counting.sums import Sums
from striate.data.column import Column
from striate.errors import StriateError
from striate.measures.measure import Parabola
from striate.measures.problem import Problem
from striate.measures.signed import mean_of
from striate.options.search import FindOptions
from striate.rules.selectors import Pattern, Selector
from striate.runtime.progress import report
from striate.runtime.threads import parallel_map
from striate.subgroups.beam import NO_MERIT, Refiner, RowSets, beam_search, polish
from striate.subgroups.branch_and_bound import FORM, IN, OPEN, OUT, RUN, Objective, Stack, explore
from striate.subgroups.goal import Goal, Hit


@dataclass(frozen=True)
class Conditions:
    """All conditions on one column. `roots` has a row of marks for each form that they take."""

    index: int
    column: Column
    most_listed: int
    roots: Sequence[Codes]

    @classmethod
    def of(cls, index: int, column: Column, max_hits: int) -> Conditions:
        bins, levels = column.bins, len(column.levels)

        def root(form: int, other: int = OPEN) -> Codes:
            marks = np.full(FORM + 1, OUT, np.uint8)
            marks[:bins], marks[FORM] = OPEN, form
            marks[bins - column.has_other : bins] = other
            return marks

        if column.is_ordered:
            roots = [root(RUN)]
        elif levels <= (
            max_hits if column.has_other else 2 * max_hits + 1
        ):  # Any set has a wording short enough.
            roots, max_hits = [root(IN)], 256
        else:
            roots = [root(IN, other=OUT), root(OUT, other=IN)]
        if column.has_missing:
            roots.append(missing := root(RUN))
            missing[:bins], missing[bins] = OUT, IN
        return cls(index, column, max_hits, roots)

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
        return Selector(self.index, codes, bool(negated))


# About so many cells are visited between two looks at the clock.
_STEPS = 1_000_000


class Tree:
    """`max_cells` limits the size of its histogram, before that is counted."""

    def __init__(
        self,
        problem: Problem,
        goal: Goal,
        parabola: Parabola,
        joints: JointBuilder,
        columns: Sequence[Conditions],
    ) -> None:
        self._problem, self._goal = problem, goal
        # The pivot is not branched on until the end, so it should be the column with the most conditions.
        self.columns = columns = sorted(columns, key=lambda conditions: -conditions.variety)
        self._joints, self._places = joints, [conditions.index for conditions in columns]
        self.max_cells = joints.max_cells(self._places)
        whole, bins = problem.builder.whole, np.array([conditions.column.bins for conditions in columns])
        most_listed = np.array([conditions.most_listed for conditions in columns])
        self._objective = Objective(mean_of(whole), parabola, float(goal.min_rows), bins, most_listed)

        self._roots = list(product(goal.signs, product(*(conditions.roots for conditions in columns))))[::-1]
        self._size = len(self._roots)
        self._stack: Stack | None = None  # Left to the first step, so that threads share the counting too.

    def _first_stack(self) -> Stack:
        lightest = 0.0 if self._problem.table.weighted else self._objective.min_rows
        weights = lightest, float(self._problem.builder.whole.weight)
        return Stack.of(self._joints.histogram(self._places), self._objective, self._roots, weights)

    @property
    def is_done(self) -> bool:
        return not self._size

    def advance(self, threshold: float, max_hits: int) -> list[Hit]:
        """Search for a moment, and return up to `most` more rules with a merit above the threshold."""
        self._stack = self._stack or self._first_stack()
        marks, sums = np.empty((max_hits, *self._stack.marks.shape[1:]), np.uint8), np.empty((max_hits, 3))
        self._size, count = explore(
            self._objective, threshold, self._stack, self._size, _STEPS, (marks, sums)
        )
        if not count:
            return []
        merits = self._goal.merits(
            self._problem.measure.score(Sums(sums[:count], 2, 1), self._problem.builder.whole)
        )
        return [
            Hit(self._pattern(marks[rule]), merit, int(sums[rule, 1]))
            for rule, merit in enumerate(merits.tolist())
        ]

    def _pattern(self, marks: Codes) -> Pattern:
        return tuple(sorted(filter(None, map(Conditions.selector, self.columns, marks, strict=False))))


# Merits closer than this share are equal: a rounding error must not send the search through every tie.
_TIE = 1e-9
# Neither depends on the threads, and so the result does not.
_TREES_AT_ONCE, _CELLS_AT_ONCE = 16, 1 << 22
_HITS_AT_ONCE = 64
# That no rule is some times better than the best known is far quicker to prove than that none is better.
_FACTORS = (16.0, 8.0, 4.0, 2.0, 1.4, 1.15)

ColumnSet = Sequence[Conditions]


@dataclass(frozen=True)
class Proof:
    """No rule's merit exceeds `bound`. If `is_complete`, no rule is missing from the list either."""

    is_complete: bool
    bound: float


def exact_search(refiner: Refiner, top: int, deadline: float | None) -> tuple[list[Hit], Proof]:
    """Like `beam_search`, among all rules. It stops early once `time.monotonic()` passes the deadline."""
    search = _Search(refiner, checked_parabola(refiner.problem, refiner.goal.options), top, deadline)
    bound, columns = search.ceiling(), search.columns
    sizes = range(1, min(refiner.goal.options.depth, len(columns)) + 1)
    column_sets: Iterable[ColumnSet] = (chosen for size in sizes for chosen in combinations(columns, size))
    total = sum(comb(len(columns), size) for size in sizes)
    try:
        if deadline is not None:
            # Time may run out, so settle what is easy, and then tighten the bound on the rest step by step.
            column_sets = search.run(column_sets, total, is_glance=True)
            total = len(column_sets)
            for factor in _FACTORS:
                if (floor_merit := factor * search.best) < bound:
                    search.run(column_sets, total, floor_merit)
                    bound = floor_merit
        search.run(column_sets, total)
    except _OutOfTime:
        return search.hits, Proof(False, max(bound, search.best * (1 + _TIE)))
    return search.hits, Proof(True, search.best * (1 + _TIE))


def checked_parabola(problem: Problem, options: FindOptions) -> Parabola:
    """The measure's parabola, if the exact search can do what the options ask."""
    if (parabola := problem.measure.parabola(problem.builder.whole)) is None:
        raise StriateError(
            f"The exact search cannot bound the measure {problem.measure.name!r}. "
            "Use contrast, wracc or zscore, or set `search` to beam."
        )
    if options.binning != "best-interval" or not options.local:
        raise StriateError(
            "The exact search tries every interval. Leave out `binning` and `local`, or set `search` to beam."
        )
    if min(options.depth, len(problem.table.columns)) > MAX_JOINT_COLUMNS:
        raise StriateError(
            f"The exact search takes a `depth` of at most {MAX_JOINT_COLUMNS}. "
            "Choose a smaller one, or set `search` to beam."
        )
    return parabola


class _OutOfTime(Exception):
    pass


class _Search:
    def __init__(self, refiner: Refiner, parabola: Parabola, top: int, deadline: float | None) -> None:
        problem = refiner.problem
        self._problem, self._goal, self._top, self._deadline = problem, refiner.goal, top, deadline
        self._parabola = parabola
        self._joints, self._row_sets = JointBuilder(problem.builder), RowSets(problem.builder.rows)
        self.columns = [
            Conditions.of(index, column, refiner.goal.max_values)
            for index, column in enumerate(problem.table.columns)
        ]
        self.hits: list[Hit] = []
        seeds = beam_search(refiner, top)
        self._keep(seeds + [polish(refiner, hit) for hit in seeds[:1]])

    @property
    def best(self) -> float:
        return self.hits[0].merit if self.hits else NO_MERIT

    def ceiling(self) -> float:
        """What no set of rows can exceed. By Cauchy and Schwarz, excess² ≤ squares · w (whole - w) / whole."""
        whole, (constant, linear, _) = self._problem.builder.whole, self._parabola
        squares = self._joints.squares_about(mean_of(whole))
        return sqrt(squares * (float(whole.weight) / (4 * constant) if constant else 1 / linear))

    def run(
        self, column_sets: Iterable[ColumnSet], total: int, floor_merit: float = 0.0, is_glance: bool = False
    ) -> list[ColumnSet]:
        """Put every rule on these columns with a merit above `least` on the list, if it belongs there.

        A glance gives each set one step only. Returns the sets that were left unfinished.
        """
        stage = f"Ruling out a quality above {floor_merit:.3g}" if floor_merit else "Trying all rules"
        waiting, done = iter(column_sets), 0
        unfinished: list[ColumnSet] = []
        trees: list[Tree] = []
        while done < total:
            if self._deadline is not None and time.monotonic() > self._deadline:
                raise _OutOfTime
            report(stage, done, total)
            while (
                len(trees) < _TREES_AT_ONCE
                and sum(tree.max_cells for tree in trees) < _CELLS_AT_ONCE
                and (columns := next(waiting, None))
            ):
                trees.append(Tree(self._problem, self._goal, self._parabola, self._joints, columns))
            self._advance(trees, floor_merit)
            going = [tree for tree in trees if not tree.is_done]
            if is_glance:
                unfinished += [tree.columns for tree in going]
                going = []
            done, trees = done + len(trees) - len(going), going
        return unfinished

    def _advance(self, trees: Sequence[Tree], floor_merit: float) -> None:
        floor = self.hits[-1].merit * (1 + _TIE) if len(self.hits) == self._top else NO_MERIT
        threshold, max_hits = max(floor, floor_merit), min(self._top, _HITS_AT_ONCE)
        self._keep(
            [
                hit
                for hits in parallel_map(lambda tree: tree.advance(threshold, max_hits), trees)
                for hit in hits
            ]
        )

    def _keep(self, hits: list[Hit]) -> None:
        hits = sorted(
            (hit for hit in hits if hit.merit > NO_MERIT), key=lambda hit: (-hit.merit, len(hit.pattern))
        )
        new = self._row_sets.first_new(iter(hits), self._top)
        self.hits = sorted(self.hits + new, key=lambda hit: -hit.merit)[: self._top]
