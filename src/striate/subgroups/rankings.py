"""Which subgroups are listed: a few distinct ones, or simply the best."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from functools import reduce, singledispatch
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from striate.arrays import Mask
from striate.counting.rows import Rows
from striate.measures.measure import Measure
from striate.measures.problem import Problem
from striate.measures.signed import Signed
from striate.rules.selectors import Pattern, refine
from striate.runtime.progress import report, step
from striate.sampling.design import Design
from striate.subgroups.beam import Refiner, RowSets, Sift, beam_search, polish
from striate.subgroups.cells import Residuals, RuleCells
from striate.subgroups.goal import Goal, Hit
from striate.subgroups.pruning import prune
from striate.subgroups.significance import Evidence, Excess, ShuffleTest, by_bound, is_hopeless
from striate.wording import count_of
lazy from striate.subgroups.exact import exact_search


class Searcher:
    """Runs the searches of one call to `find`. Exact ones share its time limit, and leave their proofs here."""

    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        limit = goal.options.time_limit
        self._deadline = None if limit is None else time.monotonic() + limit
        self._proofs: list[Any] = []

    def top(self, problem: Problem, count: int) -> list[Hit]:
        refiner = Refiner(problem, self.goal)
        if self.goal.options.search == "beam":
            return beam_search(refiner, count)
        hits, proof = exact_search(refiner, count, self._deadline)
        self._proofs.append(proof)
        return hits

    def best(self, problem: Problem, sift: Sift | None = None) -> list[Hit]:
        """The best pattern, if there is any. With `sift`, the best that a beam finds among those that it lets by."""
        if self.goal.options.search == "exact" and sift is None:
            return self.top(problem, 1)
        refiner = Refiner(problem, self.goal)
        return [polish(refiner, hit, sift or iter) for hit in beam_search(refiner, 1, sift or iter)]

    @property
    def proof(self) -> dict[str, Any] | None:
        """What the exact searches established. The first is the one on the target itself."""
        if not self._proofs:
            return None
        first, complete = self._proofs[0], sum(proof.is_complete for proof in self._proofs)
        rules = f"no rule of up to {count_of(self.goal.options.depth, 'condition')}"
        bound = Context(6, ROUND_CEILING).create_decimal_from_float(float(first.bound))
        text = f"Proven: {rules} has a quality beyond {bound}."
        if complete < len(self._proofs):
            text = f"The time limit ended {'the search' if not complete else 'the later searches'}. {text}"
        return {"is_complete": complete == len(self._proofs), "bound": first.bound, "text": text}


MAX_OVERLAP = 0.7
_MIN_OWN_Z = 2.0
_TINY_TABLE = 200
_BATCH, _MAX_BATCHES = 48, 8


class Novelty:
    """A rule must deviate by itself, the way its residuals do, and be no near copy of a listed one."""

    def __init__(self, problem: Problem, listed: Sequence[Pattern], residuals: Residuals, goal: Goal) -> None:
        self._problem, self._listed, self._residuals, self._goal = problem, listed, residuals, goal

    def filter(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        """Gives up on a long run of hits, since by then they are weak."""
        waiting = iter(hits)
        if not self._listed:
            yield from waiting
        for _ in range(_MAX_BATCHES):
            if not (batch := list(islice(waiting, _BATCH))):
                return
            patterns = [hit.pattern for hit in batch]
            yield from (
                hit
                for hit, passes in zip(
                    batch,
                    self._deviates(patterns)
                    & differ(self._problem.builder.rows, patterns, self._listed, self._goal),
                    strict=True,
                )
                if passes
            )

    def _deviates(self, patterns: Sequence[Pattern]) -> Mask:
        builder, measure = self._problem.builder, self._problem.measure
        sums, whole = builder.totals(patterns), builder.whole
        overall = self._residuals.cells.moments.total()
        sizes = sums.rows * whole.rows / np.maximum(whole.rows - sums.rows, 1)
        shifts = sums.statistics / np.maximum(sums.weight, 1e-300)[:, None] - overall.mean
        z = shifts * np.sqrt(sizes[:, None] / np.maximum(overall.variance, 1e-18))
        if self._goal.direction:
            residual = self._residuals.problem.builder
            z = z * np.sign(measure.score(residual.totals(patterns), residual.whole))[:, None]
        strongest = (z if self._goal.direction else np.abs(z)).max(axis=1)
        is_lenient = self._goal.options.alpha is None and whole.rows < _TINY_TABLE
        return np.asarray(strongest > (1e-9 if is_lenient else _MIN_OWN_Z))


def differ(rows: Rows, patterns: Sequence[Pattern], earlier: Sequence[Pattern], goal: Goal) -> Mask:
    """Whether each pattern is no near copy, by Jaccard's index, of an earlier one or of its complement."""
    pairs = [reduce(refine, old, new) for new in patterns for old in earlier]
    own, listed, shared = np.split(
        rows.sizes([*patterns, *earlier, *pairs]), np.cumsum([len(patterns), len(earlier)])
    )
    own, shared = own[:, None], shared.reshape(len(patterns), -1)
    overlap = shared / (own + listed - shared)
    if len(goal.signs) == 2:
        # Cutting both down to their smaller sides tells a near complement from a mere large rule.
        neither = rows.count - own - listed + shared
        overlap = np.maximum(
            overlap, np.minimum((own - shared) / (own + neither), (listed - shared) / (listed + neither))
        )
    return np.asarray(overlap.max(axis=1) <= MAX_OVERLAP)


# Pruning turns many of the best rules into one.
_RULES_PRUNED_FOR_EACH = 5


class Listed(NamedTuple):
    """One entry of a list. `z` is its excess in standard errors, given the entries before it."""

    pattern: Pattern
    evidence: Evidence
    z: float = np.inf
    gain: float | None = None
    new_rows: int | None = None


class Listing(NamedTuple):
    """The entries, and the sampling design given what they explain."""

    entries: list[Listed]
    design: Design


class _Candidate(NamedTuple):
    """A pruned pattern, with the merit that the search reached, which is what a shuffle has to match."""

    pattern: Pattern
    merit: float


@singledispatch
def list_subgroups(measure: Measure, problem: Problem, searcher: Searcher) -> Listing:
    """The subgroups to show. A measure that has no sums registers a search of its own."""
    return (distinct if searcher.goal.options.ranking == "distinct" else by_quality)(problem, searcher)


def by_quality(problem: Problem, searcher: Searcher) -> Listing:
    goal, cells = searcher.goal, RuleCells.whole(problem)
    options = goal.options
    hits = searcher.top(problem, options.top * (_RULES_PRUNED_FOR_EACH if options.prune else 1))
    if options.prune and hits:
        hits = _best_pruned(hits, cells.residuals(), searcher)
    evidence = by_bound(cells, goal, [hit.pattern for hit in hits]) if hits else []
    if open_cases := [index for index, found in enumerate(evidence) if found is None]:
        tested = ShuffleTest(goal, lambda null: searcher.top(null, 1))(
            cells, [hits[index].merit for index in open_cases]
        )
        for index, found in zip(open_cases, tested, strict=True):
            evidence[index] = found
    z = Excess.of(cells, [hit.pattern for hit in hits], cells.design).z.tolist() if hits else []
    entries = [
        Listed(hit.pattern, found, own) for hit, found, own in zip(hits, evidence, z, strict=True) if found
    ]
    return Listing(entries, cells.design)


def _best_pruned(hits: list[Hit], residuals: Residuals, searcher: Searcher) -> list[Hit]:
    row_sets, top = RowSets(residuals.problem.builder.rows), searcher.goal.options.top
    best: list[Hit] = []
    for done, hit in enumerate(hits):
        if len(best) == top and hit.merit <= best[-1].merit:
            break
        report("Pruning", done, len(hits))
        best += row_sets.first_new(iter([prune(hit, residuals, searcher.goal)]), 1)
        best = sorted(best, key=lambda hit: -hit.merit)[:top]
    return best


def distinct(problem: Problem, searcher: Searcher) -> Listing:
    """Each next subgroup is the best on what the earlier ones leave unexplained."""
    goal, cells, uncovered = searcher.goal, RuleCells.whole(problem), problem.builder.rows
    listed: list[Listed] = []
    shuffle_test = ShuffleTest(goal, searcher.best)
    while len(listed) < goal.options.top and not (listed and cells.explained > 1 - 1e-9):
        with step("Searching", len(listed), goal.options.top):
            found = _next(problem, cells, searcher, shuffle_test)
        if found is None:
            break
        evidence = found.evidence.after(listed[-1].evidence) if listed else found.evidence
        before, uncovered = uncovered.count, uncovered.outside([found.pattern])
        explained, cells = cells.explained, cells.split(found.pattern)
        gain = max(cells.explained - explained, 0)
        listed.append(found._replace(evidence=evidence, gain=gain, new_rows=before - uncovered.count))
    return Listing(listed, cells.design)


def _next(problem: Problem, cells: RuleCells, searcher: Searcher, shuffle_test: ShuffleTest) -> Listed | None:
    goal, candidate, design = searcher.goal, None, cells.design

    def entry(pattern: Pattern, evidence: Evidence, design: Design) -> Listed:
        return Listed(pattern, evidence, Excess.of(cells, [pattern], design).z.item())

    # What an additive fit leaves makes the better list. But its best rule may only repeat how the listed
    # ones overlap, which is no finding, and then the cells' own means show whether anything else is left.
    for exact in (False,) if cells.is_fit_exact else (False, True):
        residuals = cells.residuals(exact)
        novelty = Novelty(problem, cells.listed, residuals, goal)
        if candidate := _best_novel(residuals, novelty, searcher):
            design = _design_for(cells, candidate.pattern)
            if evidence := by_bound(cells, goal, [candidate.pattern], design)[0]:
                return entry(candidate.pattern, evidence, design)
    for pattern in _best_within_clusters(residuals, novelty, searcher):
        if evidence := by_bound(cells, goal, [pattern])[0]:
            return entry(pattern, evidence, cells.design)
    if candidate and (evidence := shuffle_test(cells, [candidate.merit], design)[0]):
        return entry(candidate.pattern, evidence, design)
    return None


def _design_for(cells: RuleCells, pattern: Pattern) -> Design:
    """One shop or one week that stands out makes its rows alike, which must not be held against that finding."""
    design = cells.design
    if design.correlations and design.may_be_due_to(cells.problem.table, pattern):
        after = cells.split(pattern).design
        return design if after.correlations else after
    return design


def _best_within_clusters(residuals: Residuals, novelty: Novelty, searcher: Searcher) -> Iterator[Pattern]:
    """Chance differences between customers can drown a real one between the rows of each, so look there too."""
    cells, goal = residuals.cells, searcher.goal
    if not (cells.design.correlations and goal.direction):
        return
    rows = cells.problem.builder.rows
    measure = Signed("contrast", cells.design.within(rows, len(cells)))
    refiner = Refiner(Problem.of(replace(cells.problem.target, rows=rows), measure), goal)
    for hit in beam_search(refiner, 1):
        pruned = prune(polish(refiner, hit), Residuals(cells, refiner.problem), goal)
        yield from (novel.pattern for novel in novelty.filter([pruned]))


def _best_novel(residuals: Residuals, novelty: Novelty, searcher: Searcher) -> _Candidate | None:
    hits: list[Hit] = []
    for sift in (None, novelty.filter):  # Sifting is slower, and mostly not needed.
        hits = searcher.best(residuals.problem, sift)
        for hit in hits:
            pruned = prune(hit, residuals, searcher.goal)
            for worthy in novelty.filter([pruned]):
                return _Candidate(worthy.pattern, hit.merit)
            if is_hopeless(residuals, searcher.goal, pruned.pattern):
                return None
    for hit in hits:  # The fully pruned rule was not novel, so prune only as far as it stays so.
        return _Candidate(prune(hit, residuals, searcher.goal, novelty.filter).pattern, hit.merit)
    return None
