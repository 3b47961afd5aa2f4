"""The distinct ranking: each subgroup is the best on what the others leave unexplained."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from heapq import merge
from itertools import chain, compress, islice
from math import ceil, isclose
from typing import NamedTuple

import numpy as np

from striate.counting.rows import Rows
from striate.measures.problem import Problem
from striate.measures.signed import Signed
from striate.rules.selectors import Pattern, listed_count
from striate.runtime.progress import step
from striate.sampling.design import Design
from striate.sampling.order import content_sample
from striate.subgroups.beam import Refiner, beam_hits, neighbours
from striate.subgroups.cells import Residuals, RuleCells
from striate.subgroups.goal import Goal, Hit
from striate.subgroups.listing import Listed, Listing, Searcher
from striate.subgroups.pairs import paired_quarters
from striate.subgroups.pruning import prune
from striate.subgroups.sandwich import discounts
from striate.subgroups.significance import Excess, ShuffleTest, by_bound
from striate.subgroups.standards import Standards, appraise
from striate.subgroups.terms import pattern_terms

MIN_GAIN_SHARE = 0.005  # Of what the whole list explains.
_SAME_GAIN = 0.15
_BEYOND_DOUBT_Z = 10.0  # On a sample. A test on all rows would only lower a tiny p-value.
_MIN_Z = 3.0  # Of a rule's gain, given all the others.
_ROWS_WORTH_A_SAMPLE, _MIN_SAMPLE_ROWS = 200_000, 20_000
_MAX_FILLS, _MAX_POLISHES, _MAX_PRUNED, _MAX_SIMPLE = 3, 3, 4, 32


def distinct(problem: Problem, searcher: Searcher) -> Listing:
    goal = searcher.goal.for_readers()
    options, chooser = goal.options, _Chooser(problem, searcher, goal)
    draft = _Draft(chooser, RuleCells.whole(problem))
    is_long = not goal.is_plain and options.search == "beam" and problem.table.rows > _ROWS_WORTH_A_SAMPLE
    if is_long and (sample := content_sample(problem.builder.rows)).count >= _MIN_SAMPLE_ROWS:
        draft.start_from(sample)
        draft.complete(again=False)
    else:
        draft.complete(again=True)
    return with_gains(draft.cells, draft.listed, greedy=options.prune)


def with_gains(cells: RuleCells, listed: Mapping[Pattern, Listed], greedy: bool) -> Listing:
    """The `listed` ones among the cells' rules, each with what it adds to those before it."""
    for pattern in cells.listed:
        cells = cells if pattern in listed else cells.without(pattern)
    order, gains = cells.gains(greedy)
    sizes, entries = cells.moments_of([()], power=0).weight[0], list[Listed]()
    for index, gain in zip(order, gains.tolist(), strict=True):
        new_rows, sizes = int(sizes @ cells.members[:, index]), sizes * ~cells.members[:, index]
        entries.append(listed[cells.listed[index]].after(entries)._replace(gain=gain, new_rows=new_rows))
    return Listing(entries, cells.design, cells)


@dataclass
class _Draft:
    """A list in the making."""

    chooser: _Chooser
    cells: RuleCells
    listed: dict[Pattern, Listed] = field(default_factory=dict)

    @property
    def is_full(self) -> bool:
        return len(self.listed) == self.chooser.goal.options.top

    def add(self, entry: Listed) -> None:
        self.listed[entry.pattern], self.cells = entry, self.cells.split(entry.pattern)

    def complete(self, again: bool) -> None:
        """Add rules while any is significant. With `again`, then choose each again. Drop those that add too little."""
        options = self.chooser.goal.options
        for fill in range(_MAX_FILLS):
            while not self.is_full and not (self.listed and self.cells.explained > 1 - 1e-9):
                if (found := self.chooser.next(self.cells)) is None:
                    break
                self.add(found._replace(gain=self.cells.gain_of(found.pattern)))
            if not options.prune or len(self.listed) < 2:
                return
            was_full = self.is_full
            if again and not fill:
                self.choose_again(self._overlapped())
            while needless := _needless(self.cells, options.alpha is not None):
                del self.listed[needless]
                self.cells = self.cells.without(needless)
            if self.is_full or not was_full:
                return

    def _overlapped(self) -> list[Pattern]:
        """The rules whose gain the later ones have changed."""
        gains = zip(self.cells.listed, self.cells.last_gains.tolist(), strict=True)
        return [
            own for own, gain in gains if not isclose(gain, self.listed[own].gain or 0, rel_tol=_SAME_GAIN)
        ]

    def choose_again(self, patterns: Sequence[Pattern]) -> None:
        for done, pattern in enumerate(patterns):
            with step("Choosing each rule again", done, len(patterns)):
                others = self.cells.without(pattern)
                if better := self.chooser.again(others, pattern):
                    del self.listed[pattern]
                    self.cells = others
                    self.add(better)

    def start_from(self, rows: Rows) -> None:
        """What a sample shows beyond doubt needs no search of all rows, only a recount."""
        problem, goal = self.cells.problem, self.chooser.goal
        target = replace(problem.target, rows=rows, design=problem.target.design.fitted(rows))
        sample = Problem.of(target, problem.measure)
        scaled = replace(
            goal, is_sample=True, min_rows=ceil(goal.min_rows * rows.count / problem.builder.rows.count)
        )
        first = _Draft(_Chooser(sample, self.chooser.searcher, scaled), RuleCells.whole(sample))
        first.complete(again=True)

        sizes = problem.builder.rows.sizes(list(first.listed)).tolist()
        hits = [Hit(pattern, 0, size) for pattern, size in zip(first.listed, sizes, strict=True)]
        large = (hit for hit in hits if hit.rows >= goal.with_small_groups().min_rows)
        for hit in Standards(self.cells.residuals(), goal).met(large):
            entry = first.listed[hit.pattern]
            if entry.z > _BEYOND_DOUBT_Z and not first.cells.design.correlations:
                self.add(entry._replace(z=entry.z * (problem.builder.rows.count / rows.count) ** 0.5))
            else:
                self.add(self.chooser.bounded(self.cells, hit.pattern) or entry)
        if not first.is_full:  # Or the search for more would find the slivers that its cuts missed.
            self.choose_again(list(self.listed))


def with_telling_side(goal: Goal, problem: Problem) -> Goal:
    """If the strongest finding is that a few rows lie lower, the default direction must not hide it."""
    options = goal.options
    is_usual = options.ranking == "distinct" and options.prune and options.binning == "best-interval"
    if options.direction or goal.direction != "higher" or not is_usual:
        return goal
    both, whole = replace(goal, direction="both"), problem.builder.whole
    for hit in islice(Refiner(problem, both).refinements([()]), 1):
        cells = RuleCells.whole(problem)
        [quality] = cells.residuals().qualities([hit.pattern])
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

    def __init__(self, problem: Problem, searcher: Searcher, goal: Goal) -> None:
        self.searcher, self.goal, self._problem = searcher, goal, problem
        # Only the bound can vouch for a very small subgroup. In shuffles, such groups would drown larger ones.
        self._bold = self.goal.with_small_groups()
        # What an additive fit leaves makes the better list. But its best rule may only repeat how the listed
        # ones overlap, which is no finding, and then the cells' own means show whether anything else is left.
        self._is_exact = False
        self._shuffle_test = ShuffleTest(goal, lambda null: list(islice(beam_hits(Refiner(null, goal)), 1)))

    @cached_property
    def _quarters(self) -> list[Pattern]:
        columns = self._problem.table.columns
        return [
            pattern
            for pattern in (paired_quarters(self._problem) if self.goal.has_free_pairs else ())
            if all(listed_count(columns[part.column], part) <= self.goal.max_values for part in pattern)
        ]

    def next(self, cells: RuleCells) -> Listed | None:
        while True:
            candidate = self._best(Standards(cells.residuals(self._is_exact), self._bold))
            if candidate and self._is_negligible(cells, candidate.pattern):
                return None
            if candidate and (entry := self.bounded(cells, candidate.pattern)):
                return entry
            is_small = candidate is not None and candidate.reached.rows < self.goal.min_rows
            self._bold = self.goal
            if not is_small:
                if self._is_exact or cells.is_fit_exact:
                    break
                self._is_exact = True
        if entry := self._within_clusters(cells):
            return entry
        if candidate is None or self.goal.is_sample:
            return None
        design = _design_for(cells, candidate.pattern)
        merits = candidate.reached.merit * discounts(cells, [candidate.reached.pattern], design)
        [evidence] = self._shuffle_test(cells, merits.tolist(), design)
        if evidence is None:
            return self._simple(cells)
        return Listed(candidate.pattern, evidence, Excess.of(cells, [candidate.pattern], design).z.item())

    def again(self, others: RuleCells, pattern: Pattern) -> Listed | None:
        """A rule near this one that is worth more beside the others, if the bound vouches for one."""
        residuals, goal = others.residuals(), self.goal.with_small_groups()
        standards = Standards(residuals, goal)
        [(_, rows, worth)] = appraise(residuals, goal, [pattern])
        if worth <= 0:
            return None
        hit = _polished(Hit(pattern, worth, rows), Refiner(residuals.problem, goal), standards)
        if (finished := _finished(hit, standards)) is None or finished.pattern == pattern:
            return None
        if appraise(residuals, goal, [finished.pattern])[0].worth <= worth:
            return None
        return self.bounded(others, finished.pattern)

    def _within_clusters(self, cells: RuleCells) -> Listed | None:
        """Chance differences between customers or weeks can drown a real one between the rows of each."""
        problem = cells.problem
        if problem.measure.is_uneven:  # Their levels come from clipped outcomes, which would bias residuals.
            return None
        if not (self._bold.direction and (within := cells.design.within(problem.builder.rows, len(cells)))):
            return None
        target = replace(problem.target, rows=within.rows, design=within.design)
        inner = replace(cells, problem=Problem.of(target, Signed("contrast", within.statistics)))
        found = self._best(Standards(inner.residuals(exact=True), self._bold, cells))
        if found is None or self._is_negligible(cells, found.pattern):
            return None
        return self.bounded(inner, found.pattern)

    def _simple(self, cells: RuleCells) -> Listed | None:
        """The best rule may be the luck of a few units, beside a single condition that holds across all of them.

        The bound holds for all rules at once, so trying more of them costs no `alpha`.
        """
        if not cells.design.correlations:
            return None
        standards = Standards(cells.residuals(exact=True), self.goal)
        hits = list(islice(Refiner(standards.residuals.problem, self.goal).refinements([()]), _MAX_SIMPLE))
        evidence = by_bound(cells, self.goal, [hit.pattern for hit in hits]) if hits else []
        for hit in standards.met(compress(hits, evidence)):
            finished = _finished(hit, standards)
            if finished is None or self._is_negligible(cells, finished.pattern):
                continue
            if entry := self.bounded(cells, finished.pattern):
                return entry
        return None

    def _best(self, standards: Standards) -> _Candidate | None:
        with step("Searching", len(standards.residuals.cells.listed), self._bold.options.top):
            return next(self._candidates(standards), None)

    def _candidates(self, standards: Standards) -> Iterator[_Candidate]:
        residuals, searched = standards.residuals, standards.residuals.problem
        refiner = Refiner(searched, self._bold)
        hits: Iterator[Hit] = merge(beam_hits(refiner), self._paired(residuals), key=lambda hit: -hit.merit)
        if is_exact := self._bold.options.search == "exact":
            hits = chain(self.searcher.top(searched, 1), hits)
        for hit in islice(standards.ranked(hits), _MAX_PRUNED):
            is_settled = len(hit.pattern) == 1 or (is_exact and self._bold.is_plain)
            if finished := _finished(hit if is_settled else _polished(hit, refiner, standards), standards):
                yield _Candidate(finished.pattern, hit)

    def _paired(self, residuals: Residuals) -> list[Hit]:
        if not (patterns := self._quarters):
            return []
        goal, columns = self._bold, residuals.problem.table.columns
        hits = (
            Hit(own, goal.merits(quality) * goal.term_discount ** pattern_terms(columns, own), rows)
            for own, (quality, rows, _) in zip(patterns, appraise(residuals, goal, patterns), strict=True)
        )
        return sorted((hit for hit in hits if hit.rows >= goal.min_rows), key=lambda hit: -hit.merit)

    def _is_negligible(self, cells: RuleCells, pattern: Pattern) -> bool:
        if self._bold.is_plain or not cells.listed:
            return False
        gain = cells.gain_of(pattern)
        return gain < MIN_GAIN_SHARE * (cells.explained + gain)

    def bounded(self, cells: RuleCells, pattern: Pattern) -> Listed | None:
        excess = Excess.of(cells, [pattern], _design_for(cells, pattern))
        [evidence] = by_bound(cells, self._bold, [pattern], excess)
        return evidence and Listed(pattern, evidence, excess.z.item())


def _polished(hit: Hit, refiner: Refiner, standards: Standards) -> Hit:
    """Choose each condition again given the others, since the beam chose it before knowing the later ones."""
    residuals, goal = standards.residuals, standards.goal
    [(_, _, worth)] = appraise(residuals, goal, [hit.pattern])
    for _ in range(_MAX_POLISHES):
        rivals = refiner.roughly(but=hit.pattern).refinements(neighbours(hit.pattern, goal.options.depth))
        if (rival := next(standards.ranked(rivals, worth * (1 + 1e-9), batches=2), None)) is None:
            break
        is_rough = not {part.column for part in rival.pattern} <= {part.column for part in hit.pattern}
        before, hit = worth, rival
        [(_, _, worth)] = appraise(residuals, goal, [hit.pattern])
        if not is_rough and (len(hit.pattern) == 1 or worth < 1.01 * before):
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
