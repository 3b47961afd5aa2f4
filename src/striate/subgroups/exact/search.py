"""The best rules of all, with a proof."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb, sqrt

from striate.counting.joint import MOST_JOINT_COLUMNS, JointCounter
from striate.errors import StriateError
from striate.measures.signed import Signed, mean_of
from striate.runtime.progress import report
from striate.runtime.threads import parallel_map
from striate.subgroups.beam import NO_MERIT, beam_search, polish
from striate.subgroups.exact.conditions import Conditions
from striate.subgroups.exact.tree import Tree
from striate.subgroups.goal import Hit
from striate.subgroups.refining import Refiner, RowSets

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
    _check(refiner)
    search = _Search(refiner, top, deadline)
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
                if (least := factor * search.best) < bound:
                    search.run(column_sets, total, least)
                    bound = least
        search.run(column_sets, total)
    except _OutOfTime:
        return search.hits, Proof(False, max(bound, search.best * (1 + _TIE)))
    return search.hits, Proof(True, search.best * (1 + _TIE))


def _check(refiner: Refiner) -> None:
    problem, options = refiner.problem, refiner.goal.options
    if not isinstance(problem.measure, Signed):
        raise StriateError(
            f"The exact search cannot bound the measure {problem.measure.name!r}. "
            "Use contrast, wracc or zscore, or set `search` to beam."
        )
    if options.binning != "best-interval" or not options.local:
        raise StriateError(
            "The exact search tries every interval. Leave out `binning` and `local`, or set `search` to beam."
        )
    if min(options.depth, len(problem.table.columns)) > MOST_JOINT_COLUMNS:
        raise StriateError(
            f"The exact search takes a `depth` of at most {MOST_JOINT_COLUMNS}. "
            "Choose a smaller one, or set `search` to beam."
        )


class _OutOfTime(Exception):
    pass


class _Search:
    def __init__(self, refiner: Refiner, top: int, deadline: float | None) -> None:
        problem = refiner.problem
        assert isinstance(problem.measure, Signed)
        self._problem, self._goal, self._top, self._deadline = problem, refiner.goal, top, deadline
        self._parabola = problem.measure.parabola(problem.counter.whole)
        self._joints, self._row_sets = JointCounter(problem.counter), RowSets(problem.counter.rows)
        self.columns = [
            Conditions.of(place, column, refiner.goal.most_values)
            for place, column in enumerate(problem.table.columns)
        ]
        self.hits: list[Hit] = []
        seeds = beam_search(refiner, top)
        self._keep(seeds + [polish(refiner, hit) for hit in seeds[:1]])

    @property
    def best(self) -> float:
        return self.hits[0].merit if self.hits else NO_MERIT

    def ceiling(self) -> float:
        """What no set of rows can exceed. By Cauchy and Schwarz, excess² ≤ squares · w (whole - w) / whole."""
        whole, (constant, linear, _) = self._problem.counter.whole, self._parabola
        squares = self._joints.squares_about(mean_of(whole))
        return sqrt(squares * (float(whole.weight) / (4 * constant) if constant else 1 / linear))

    def run(
        self, column_sets: Iterable[ColumnSet], total: int, least: float = 0.0, is_glance: bool = False
    ) -> list[ColumnSet]:
        """Put every rule on these columns with a merit above `least` on the list, if it belongs there.

        A glance gives each set one step only. Returns the sets that were left unfinished.
        """
        stage = f"Ruling out a quality above {least:.3g}" if least else "Trying all rules"
        waiting, done = iter(column_sets), 0
        unfinished: list[ColumnSet] = []
        trees: list[Tree] = []
        while done < total:
            if self._deadline is not None and time.monotonic() > self._deadline:
                raise _OutOfTime
            report(stage, done, total)
            while (
                len(trees) < _TREES_AT_ONCE
                and sum(tree.most_cells for tree in trees) < _CELLS_AT_ONCE
                and (columns := next(waiting, None))
            ):
                trees.append(Tree(self._problem, self._goal, self._parabola, self._joints, columns))
            self._advance(trees, least)
            going = [tree for tree in trees if not tree.is_done]
            if is_glance:
                unfinished += [tree.columns for tree in going]
                going = []
            done, trees = done + len(trees) - len(going), going
        return unfinished

    def _advance(self, trees: Sequence[Tree], least: float) -> None:
        floor = self.hits[-1].merit * (1 + _TIE) if len(self.hits) == self._top else NO_MERIT
        threshold, most = max(floor, least), min(self._top, _HITS_AT_ONCE)
        self._keep(
            [hit for hits in parallel_map(lambda tree: tree.advance(threshold, most), trees) for hit in hits]
        )

    def _keep(self, hits: list[Hit]) -> None:
        hits = sorted(
            (hit for hit in hits if hit.merit > NO_MERIT), key=lambda hit: (-hit.merit, len(hit.pattern))
        )
        new = self._row_sets.first_new(iter(hits), self._top)
        self.hits = sorted(self.hits + new, key=lambda hit: -hit.merit)[: self._top]
