"""Beam search: refine the best few patterns of each depth."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from heapq import merge
from itertools import islice, takewhile, tee

import numpy as np

from striate.arrays import Floats
from striate.counting.rows import Rows
from striate.counting.sums import Sums
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern, Selector, listed_count, refine
from striate.runtime.progress import report
from striate.subgroups.goal import Goal, Hit
from striate.subgroups.proposals import (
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

_HITS_AT_ONCE = 48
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
        wraps = options.search == "beam" and any(column.is_cyclic for column in problem.table.columns)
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
        builder, kept, done = self.problem.builder, [], 0
        for batch, histograms in builder.histograms(parents):
            proposals = Proposals.joined([propose(batch, histograms) for propose in self._proposers])
            merits = self.goal.merits(self.problem.measure.score(proposals.sums, builder.whole))
            if not self.goal.is_plain:
                merits = self._discounted(merits, proposals, batch, histograms)
            kept.append(
                (
                    merits,
                    proposals.sums.rows.astype(np.int64),
                    proposals.parents + done,
                    proposals.columns,
                    proposals.negated,
                    proposals.code_sets,
                )
            )
            done += len(batch)
        merits, *fields, code_sets = (
            kept[0] if len(kept) == 1 else map(np.concatenate, zip(*kept, strict=True))
        )
        large = np.flatnonzero(
            (fields[0] >= self.goal.min_rows) & (fields[0] < builder.whole.rows) & np.isfinite(merits)
        )
        order = large[np.argsort(-merits[large], kind="stable")]

        columns, max_values = self.problem.table.columns, self.goal.max_values
        for start in range(0, len(order), _HITS_AT_ONCE):
            chosen = order[start : start + _HITS_AT_ONCE]
            sets = code_sets[chosen].view("V32")[:, 0].tolist()
            for codes, merit, rows, parent, column, negated in zip(
                sets, *(field[chosen].tolist() for field in (merits, *fields)), strict=True
            ):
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

    def _discounted(
        self, merits: Floats, proposals: Proposals, parents: Sequence[Pattern], histograms: Sums
    ) -> Floats:
        table, goal = self.problem.table, self.goal
        terms = condition_terms(table, proposals.columns, proposals.code_sets)
        if any(parents):
            terms = terms + pattern_terms(table, parents)[proposals.parents]
        max_rows = goal.MAX_KEPT * histograms.rows[:, : table.offsets[1]].sum(axis=1)
        return np.where(
            proposals.sums.rows <= max_rows[proposals.parents], merits * goal.discounts(terms), -np.inf
        )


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
