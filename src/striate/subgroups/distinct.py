"""The distinct ranking: each subgroup is the best on what the others leave unexplained."""

from collections.abc import Iterator
from dataclasses import replace
from heapq import merge
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from striate.measures.problem import Problem
from striate.measures.signed import Signed
from striate.rules.selectors import Pattern, listed_count
from striate.runtime.progress import step
from striate.sampling.design import Design
from striate.subgroups.beam import Refiner, beam_hits, neighbours
from striate.subgroups.cells import Residuals, RuleCells
from striate.subgroups.goal import Goal, Hit
from striate.subgroups.listing import Listed, Listing, Searcher
from striate.subgroups.pairs import paired_quarters
from striate.subgroups.pruning import prune
from striate.subgroups.sandwich import discounts
from striate.subgroups.significance import Evidence, Excess, ShuffleTest, by_bound
from striate.subgroups.standards import Standards, appraise
from striate.subgroups.terms import pattern_terms

MIN_GAIN_SHARE = 0.005  # Of what the whole list explains.
_MIN_Z = 3.0  # Of a rule's gain, given all the others.
_MAX_FILLS, _MAX_POLISHES, _MAX_PRUNED = 3, 3, 4


def distinct(problem: Problem, searcher: Searcher) -> Listing:
    options, chooser = searcher.goal.options, _Chooser(problem, searcher)
    cells, listed = RuleCells.whole(problem), dict[Pattern, Listed]()
    for fill in range(_MAX_FILLS):
        while len(listed) < options.top and not (listed and cells.explained > 1 - 1e-9):
            if (found := chooser.next(cells)) is None:
                break
            listed[found.pattern], cells = found.after(listed.values()), cells.split(found.pattern)
        if not options.prune or len(listed) < 2:
            break
        was_full = len(listed) == options.top
        for done, entry in enumerate([] if fill else list(listed.values())[:-1]):
            with step("Choosing each rule again", done, len(listed)):
                others = cells.without(entry.pattern)
                if better := chooser.again(others, entry):
                    del listed[entry.pattern]
                    listed[better.pattern], cells = better, others.split(better.pattern)
        while needless := _needless(cells, options.alpha is not None):
            del listed[needless]
            cells = cells.without(needless)
        if not was_full or len(listed) == options.top:
            break

    order, gains = cells.gains(greedy=options.prune)
    sizes, entries = cells.moments_of([()], power=0).weight[0], list[Listed]()
    for index, gain in zip(order, gains.tolist(), strict=True):
        new_rows, sizes = int(sizes @ cells.members[:, index]), sizes * ~cells.members[:, index]
        entries.append(listed[cells.listed[index]].after(entries)._replace(gain=gain, new_rows=new_rows))
    return Listing(entries, cells.design, cells)


def with_telling_side(goal: Goal, problem: Problem) -> Goal:
    """If the strongest finding is that a few rows lie lower, the default direction must not hide it."""
    options = goal.options
    if options.direction or goal.direction != "higher" or options.ranking != "distinct" or not options.prune:
        return goal
    both, whole = replace(goal, direction="both"), problem.builder.whole
    for hit in islice(Refiner(problem, both).refinements([()]), 1):
        cells = RuleCells.whole(problem)
        [quality] = problem.measure.score(cells.residuals().totals([hit.pattern]), whole)
        lower_rows = hit.rows if quality < 0 else whole.rows - hit.rows
        if lower_rows < (1 - goal.MAX_KEPT) * whole.rows and by_bound(cells, both, [hit.pattern])[0]:
            return both
    return goal


def _needless(cells: RuleCells, is_tested: bool) -> Pattern | None:
    """The rule that adds least, if that is next to nothing now that the others are listed."""
    order, gains = cells.gains(greedy=True)
    gains = np.minimum(gains[np.argsort(order)], cells.last_gains)
    builder = cells.problem.builder
    by_chance = is_tested * _MIN_Z**2 * (1 - cells.explained) / (builder.rows.count * len(builder.bounds))
    is_needless = len(gains) > 1 and gains.min() < max(MIN_GAIN_SHARE * cells.explained, by_chance)
    return cells.listed[gains.argmin()] if is_needless else None


class _Candidate(NamedTuple):
    """A finished pattern, and the hit that the search reached, whose merit is what a shuffle has to match."""

    pattern: Pattern
    reached: Hit


class _Chooser:
    """Chooses and tests rules. It starts out bold, and grows careful once the bound leaves a rule open."""

    def __init__(self, problem: Problem, searcher: Searcher) -> None:
        self._searcher, self._usual = searcher, searcher.goal.for_readers()
        # Only the bound can vouch for a very small subgroup. In shuffles, such groups would drown larger ones.
        self._goal = self._usual.with_small_groups()
        # What an additive fit leaves makes the better list. But its best rule may only repeat how the listed
        # ones overlap, which is no finding, and then the cells' own means show whether anything else is left.
        self._is_exact = False
        self._shuffle_test = ShuffleTest(
            self._usual, lambda null: list(islice(beam_hits(Refiner(null, self._usual)), 1))
        )
        self._quarters = [
            pattern
            for pattern in (paired_quarters(problem) if self._usual.has_free_pairs else ())
            if all(
                listed_count(problem.table.columns[part.column], part) <= self._usual.max_values
                for part in pattern
            )
        ]

    def next(self, cells: RuleCells) -> Listed | None:
        while True:
            candidate = self._best(Standards(cells.residuals(self._is_exact), self._goal))
            if candidate and self._is_negligible(cells, candidate.pattern):
                return None
            if candidate and (entry := self._bounded(cells, candidate.pattern)):
                return entry
            is_small = candidate is not None and candidate.reached.rows < self._usual.min_rows
            self._goal = self._usual
            if not is_small:
                if self._is_exact or cells.is_fit_exact:
                    break
                self._is_exact = True
        if entry := self._within_clusters(cells):
            return entry
        if candidate is None:
            return None
        design = _design_for(cells, candidate.pattern)
        merits = candidate.reached.merit * discounts(cells, [candidate.reached.pattern], design)
        [evidence] = self._shuffle_test(cells, merits.tolist(), design)
        return evidence and _entry(cells, candidate.pattern, evidence, design)

    def again(self, others: RuleCells, entry: Listed) -> Listed | None:
        """A rule near the entry's that is worth more beside the others, if the bound vouches for one."""
        residuals, goal = others.residuals(), self._usual.with_small_groups()
        standards, pattern = Standards(residuals, goal), entry.pattern
        _, [rows], [worth] = appraise(residuals, goal, [pattern])
        if worth <= 0:
            return None
        hit = _polished(Hit(pattern, worth, int(rows)), Refiner(residuals.problem, goal), standards)
        if (finished := _finished(hit, standards)) is None or finished.pattern == pattern:
            return None
        if appraise(residuals, goal, [finished.pattern]).worth[0] <= worth:
            return None
        return self._bounded(others, finished.pattern)

    def _within_clusters(self, cells: RuleCells) -> Listed | None:
        """Chance differences between customers or weeks can drown a real one between the rows of each."""
        problem = cells.problem
        if problem.measure.is_uneven:  # Their levels come from clipped outcomes, which would bias residuals.
            return None
        if not (self._goal.direction and (within := cells.design.within(problem.builder.rows, len(cells)))):
            return None
        target = replace(problem.target, rows=within.rows, design=within.design)
        inner = replace(cells, problem=Problem.of(target, Signed("contrast", within.statistics)))
        found = self._best(Standards(inner.residuals(exact=True), self._goal, cells))
        if found is None or self._is_negligible(cells, found.pattern):
            return None
        return self._bounded(inner, found.pattern)

    def _best(self, standards: Standards) -> _Candidate | None:
        with step("Searching", len(standards.residuals.cells.listed), self._goal.options.top):
            return next(self._candidates(standards), None)

    def _candidates(self, standards: Standards) -> Iterator[_Candidate]:
        residuals, searched = standards.residuals, standards.residuals.problem
        refiner = Refiner(searched, self._goal)
        hits = merge(beam_hits(refiner), self._paired(residuals), key=lambda hit: -hit.merit)
        if is_exact := self._goal.options.search == "exact":
            hits = chain(self._searcher.top(searched, 1), hits)
        for hit in islice(standards.ranked(hits), _MAX_PRUNED):
            is_settled = len(hit.pattern) == 1 or (is_exact and self._goal.is_plain)
            if finished := _finished(hit if is_settled else _polished(hit, refiner, standards), standards):
                yield _Candidate(finished.pattern, hit)

    def _paired(self, residuals: Residuals) -> list[Hit]:
        if not (patterns := self._quarters):
            return []
        goal, (qualities, rows, _) = self._goal, appraise(residuals, self._goal, patterns)
        merits = goal.merits(qualities) * goal.discounts(pattern_terms(residuals.problem.table, patterns))
        hits = map(Hit, patterns, merits.tolist(), rows.astype(int).tolist(), strict=True)
        return sorted((hit for hit in hits if hit.rows >= goal.min_rows), key=lambda hit: -hit.merit)

    def _is_negligible(self, cells: RuleCells, pattern: Pattern) -> bool:
        if self._goal.is_plain or not cells.listed:
            return False
        gain = cells.gain_of(pattern)
        return gain < MIN_GAIN_SHARE * (cells.explained + gain)

    def _bounded(self, cells: RuleCells, pattern: Pattern) -> Listed | None:
        design = _design_for(cells, pattern)
        [evidence] = by_bound(cells, self._goal, [pattern], design)
        return evidence and _entry(cells, pattern, evidence, design)


def _entry(cells: RuleCells, pattern: Pattern, evidence: Evidence, design: Design) -> Listed:
    return Listed(pattern, evidence, Excess.of(cells, [pattern], design).z.item())


def _polished(hit: Hit, refiner: Refiner, standards: Standards) -> Hit:
    """Choose each condition again given the others, since the beam chose it before knowing the later ones."""
    residuals, goal = standards.residuals, standards.goal
    [worth] = appraise(residuals, goal, [hit.pattern]).worth
    for _ in range(_MAX_POLISHES):
        rivals = refiner.refinements(neighbours(hit.pattern, goal.options.depth))
        if (rival := next(standards.ranked(rivals, worth * (1 + 1e-9), batches=2), None)) is None:
            break
        before, hit = worth, rival
        [worth] = appraise(residuals, goal, [hit.pattern]).worth
        if len(hit.pattern) == 1 or worth < 1.005 * before:
            break
    return hit


def _finished(hit: Hit, standards: Standards) -> Hit | None:
    """Pruned as far as it still meets the standards."""
    pruned = prune(hit, standards.residuals, standards.goal)
    if pruned and (pruned.pattern == hit.pattern or any(standards.met([pruned]))):
        return pruned
    return prune(hit, standards.residuals, standards.goal, standards.met)


def _design_for(cells: RuleCells, pattern: Pattern) -> Design:
    """One shop or one week that stands out makes its rows alike, which must not be held against that finding."""
    design = cells.design
    if design.correlations and design.may_be_due_to(cells.problem.table, pattern):
        after = cells.split(pattern).design
        return design if after.correlations else after
    return design
