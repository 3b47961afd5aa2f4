"""Beam search: refine the best few patterns of each depth."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from heapq import merge
from itertools import islice, takewhile, tee
from math import inf
from struct import Struct

import numpy as np

from striate.arrays import Floats, Integers, Mask
from striate.counting.rows import Rows
from striate.counting.sums import Sums
from striate.data.column import CODE_SET_BYTES
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern, Selector, listed_count, refine
from striate.runtime.kernel import lean_kernel
from striate.runtime.progress import report
from striate.subgroups.goal import Goal, Hit
from striate.subgroups.proposals import (
    COLUMN,
    PARENT,
    SET,
    Proposals,
    Proposer,
    bin_proposer,
    fixed_proposer,
    roc_proposer,
    wrapping_proposer,
)
from striate.subgroups.signed_proposals import signed_proposer
from striate.subgroups.terms import condition_terms, pattern_terms
from striate.subgroups.unsigned_proposals import unsigned_proposer

_HITS_AT_ONCE, _SORTED_AT_FIRST = 48, 150
_CONDITION = Struct(f"={SET}q{CODE_SET_BYTES}s")
# A merit this small is rounding error.
NO_MERIT = 1e-12
_MAX_POLISHES = 4


def _proposers(problem: Problem, goal: Goal) -> list[Proposer]:
    options, parabola = goal.options, problem.measure.parabola(problem.builder.whole)

    def best_conditions(with_ordered: bool) -> Proposer:
        if parabola:
            return signed_proposer(problem, parabola, goal, with_ordered)
        return unsigned_proposer(problem, goal, with_ordered)

    if options.binning == "best-interval" and options.local:
        # An exact search cannot prove anything of ranges that wrap.
        wraps = options.search == "beam" and problem.table.is_cyclic.any()
        return [best_conditions(with_ordered=True), *([wrapping_proposer(problem, goal)] if wraps else [])]
    if options.binning == "best-interval":
        binned = best_conditions(with_ordered=True)
    elif options.binning == "roc":
        binned = roc_proposer(problem, goal, best_conditions(with_ordered=True))
    else:
        is_screened = options.local and not goal.is_plain
        binned = bin_proposer(problem, goal, best_conditions(with_ordered=True) if is_screened else None)
    return [binned if options.local else fixed_proposer(problem, binned), best_conditions(with_ordered=False)]


class Refiner:
    """One step of a search: it adds a condition to each of some patterns."""

    def __init__(self, problem: Problem, goal: Goal) -> None:
        self.problem, self.goal = problem, goal

    @cached_property
    def _proposers(self) -> list[Proposer]:
        return _proposers(self.problem, self.goal)

    def roughly(self, but: Pattern = ()) -> Refiner:
        """With few cuts, except in the columns of a pattern. That serves where the best hit is polished afterwards."""
        if self.goal.is_plain or not self.goal.options.local:
            return self
        return Refiner(self.problem, replace(self.goal, fine_columns=tuple(part.column for part in but)))

    def refinements(self, parents: Sequence[Pattern]) -> Iterator[Hit]:
        """All proposed patterns that are large enough, best first, built only as they are asked for."""
        kept, done = [], 0
        for batch, histograms in self.problem.builder.histograms(parents):
            proposals = Proposals.joined([propose(batch, histograms) for propose in self._proposers])
            kept.append((*self._judged(proposals, batch, histograms), proposals.conditions))
            if done:
                proposals.parents[:] += done
            done += len(batch)
        merits, sizes, conditions = (
            kept[0] if len(kept) == 1 else map(np.concatenate, zip(*kept, strict=True))
        )

        columns, max_values = self.problem.table.columns, self.goal.max_values
        for chosen in _best_first(merits):
            for (parent, column, negated, codes), merit, rows in zip(
                _CONDITION.iter_unpack(conditions.take(chosen, axis=0).data),
                merits[chosen].tolist(),
                sizes[chosen].tolist(),
                strict=True,
            ):
                if merit == -inf:
                    return
                pattern = refine(
                    parents[parent], Selector(column, int.from_bytes(codes, "little"), negated == 1)
                )
                # Two sets of values on one column merge, and may then list too many.
                is_merged = len(pattern) == len(parents[parent])
                if not (
                    is_merged
                    and any(listed_count(columns[part.column], part) > max_values for part in pattern)
                ):
                    yield Hit(pattern, merit, rows)

    def _judged(
        self, proposals: Proposals, parents: Sequence[Pattern], histograms: Sums
    ) -> tuple[Floats, Integers]:
        """The proposals' merits, less the price of their terms or -inf if they are not allowed; and their sizes."""
        table, goal, whole = self.problem.table, self.goal, self.problem.builder.whole
        merits = np.array(goal.merits(self.problem.measure.score(proposals.sums, whole)))
        sizes = proposals.sums.rows.astype(np.int64)
        if goal.is_plain:
            of_parents = [(whole.rows.item() - 1, 0)] * len(parents)
        else:
            parent_rows = histograms.rows[:, : table.offsets[1]].sum(axis=1).tolist()
            of_parents = [
                (goal.MAX_KEPT * rows, pattern_terms(table.columns, parent))
                for parent, rows in zip(parents, parent_rows, strict=True)
            ]
        shapes, limits = (table.bins, table.is_ordered, table.is_cyclic), np.array(of_parents, np.int64)
        _discount(proposals.conditions, sizes, goal.min_rows, limits, shapes, goal.term_discount, merits)
        return merits, sizes


@lean_kernel
def _discount(
    conditions: Integers,
    sizes: Integers,
    min_rows: int,
    of_parents: Integers,
    shapes: tuple[Integers, Mask, Mask],
    discount: float,
    merits: Floats,
) -> None:
    """`of_parents` has the most rows that a refinement may keep, and the parent's terms."""
    for index in range(len(merits)):
        parent, merit = conditions[index, PARENT], merits[index]
        terms = condition_terms(conditions[index, SET:], conditions[index, COLUMN], shapes)
        for _ in range(terms + of_parents[parent, 1] if discount < 1 else 0):
            merit *= discount
        is_allowed = min_rows <= sizes[index] <= of_parents[parent, 0] and merit < np.inf
        merits[index] = merit if is_allowed else -np.inf


def _best_first(merits: Floats) -> Iterator[Integers]:
    """Their indices, a few at a time. Of many, only the best are sorted until more are asked for."""
    costs, done = -merits, 0
    if len(costs) > 2 * _SORTED_AT_FIRST:
        best = np.flatnonzero(costs <= np.partition(costs, _SORTED_AT_FIRST)[_SORTED_AT_FIRST])
        yield best[costs[best].argsort(kind="stable")]
        done = len(best)
    order = costs.argsort(kind="stable")
    yield from (order[start : start + _HITS_AT_ONCE] for start in range(done, len(order), _HITS_AT_ONCE))


class RowSets:
    """Lets through only hits whose rows differ from those of all earlier ones."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._seen: set[Pattern] = set()
        self._by_size: dict[int, list[Pattern]] = {}
        self._fingerprints: dict[Pattern, int] = {}

    def first_new(self, hits: Iterator[Hit], count: int) -> list[Hit]:
        new: list[Hit] = []
        unseen = (hit for hit in hits if hit.pattern not in self._seen and not self._seen.add(hit.pattern))  # type: ignore[func-returns-value]
        while len(new) < count and (batch := list(islice(unseen, count - len(new) + count // 4 + 2))):
            self._fingerprint_rivals(batch)
            # Of two rules for the same rows, the shorter one stays.
            for hit in sorted(batch, key=lambda hit: (-hit.merit, len(hit.pattern))):
                rivals = self._by_size.setdefault(hit.rows, [])
                if len(new) == count:
                    self._seen.remove(hit.pattern)
                elif not any(
                    self._fingerprints[rival] == self._fingerprints[hit.pattern] for rival in rivals
                ):
                    rivals.append(hit.pattern)
                    new.append(hit)
        return new

    def _fingerprint_rivals(self, batch: Sequence[Hit]) -> None:
        """Only patterns of the same size can have the same rows."""
        sizes = Counter(hit.rows for hit in batch)
        shared = {rows for rows, count in sizes.items() if count > 1 or self._by_size.get(rows)}
        rivals = [hit.pattern for hit in batch if hit.rows in shared]
        rivals += [pattern for rows in shared for pattern in self._by_size.get(rows, ())]
        if unknown := [pattern for pattern in rivals if pattern not in self._fingerprints]:
            self._fingerprints.update(zip(unknown, self._rows.fingerprints(unknown), strict=True))


def beam_hits(refiner: Refiner) -> Iterator[Hit]:
    """All patterns that the beam meets and that deviate in the direction asked, best first."""
    options, row_sets = refiner.goal.options, RowSets(refiner.problem.builder.rows)
    beam: list[Pattern] = [()]
    levels, rough = [], refiner.roughly()
    for depth in range(1, options.depth + 1):
        report("Searching", depth - 1, options.depth)
        hits, copy = tee((rough if depth > 1 else refiner).refinements(beam))
        levels.append(hits)
        if depth == options.depth or not (
            beam := [hit.pattern for hit in row_sets.first_new(copy, refiner.goal.width_at(depth))]
        ):
            break
    return _above(NO_MERIT, merge(*levels, key=lambda hit: -hit.merit))


def beam_search(refiner: Refiner, top: int) -> list[Hit]:
    """The best of the beam's patterns, no two with the same rows."""
    return RowSets(refiner.problem.builder.rows).first_new(beam_hits(refiner), top)


def neighbours(pattern: Pattern, depth: int) -> list[Pattern]:
    """The parents whose refinements replace one of the pattern's conditions, or add one."""
    parents = [pattern[:index] + pattern[index + 1 :] for index in range(len(pattern))]
    return [*parents, pattern] if len(pattern) < depth else parents


def polish(refiner: Refiner, hit: Hit) -> Hit:
    """Choose each condition again given the others, since the beam chose it before knowing the later ones."""
    for _ in range(_MAX_POLISHES):
        rivals = refiner.refinements(neighbours(hit.pattern, refiner.goal.options.depth))
        if (rival := next(_above(hit.merit * (1 + 1e-9), rivals), None)) is None:
            break
        hit = rival
    return hit


def _above(floor: float, hits: Iterator[Hit]) -> Iterator[Hit]:
    return takewhile(lambda hit: hit.merit > floor, hits)
