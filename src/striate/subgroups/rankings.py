"""Which subgroups are listed: a few distinct ones, or simply the best."""

from dataclasses import replace
from typing import NamedTuple

from striate.measures.problem import Problem
from striate.rules.selectors import Pattern
from striate.runtime.progress import report, step
from striate.subgroups.cells import Cells, Residuals
from striate.subgroups.goal import Hit
from striate.subgroups.novelty import Novelty
from striate.subgroups.pruning import prune
from striate.subgroups.refining import RowSets
from striate.subgroups.searching import Searcher
from striate.subgroups.significance import Evidence, by_bound, by_shuffles, is_hopeless

# Pruning turns many of the best rules into one.
_RULES_PRUNED_FOR_EACH = 5


class Listed(NamedTuple):
    pattern: Pattern
    evidence: Evidence
    gain: float | None = None
    new_rows: int | None = None


class _Candidate(NamedTuple):
    """A pruned pattern, with the merit that the search reached, which is what a shuffle has to match."""

    pattern: Pattern
    merit: float


def by_quality(problem: Problem, searcher: Searcher) -> list[Listed]:
    goal, cells = searcher.goal, Cells.whole(problem)
    options = goal.options
    hits = searcher.top(problem, options.top * (_RULES_PRUNED_FOR_EACH if options.prune else 1))
    if options.prune and hits:
        hits = _best_pruned(hits, cells.residuals(), searcher)
    evidence = by_bound(cells, goal, [hit.pattern for hit in hits]) if hits else []
    if open_cases := [place for place, found in enumerate(evidence) if found is None]:
        tested = by_shuffles(
            cells, goal, [hits[place].merit for place in open_cases], lambda null: searcher.top(null, 1)
        )
        for place, found in zip(open_cases, tested, strict=True):
            evidence[place] = found
    return [Listed(hit.pattern, found) for hit, found in zip(hits, evidence, strict=True) if found]


def _best_pruned(hits: list[Hit], residuals: Residuals, searcher: Searcher) -> list[Hit]:
    row_sets, top = RowSets(residuals.problem.counter.rows), searcher.goal.options.top
    best: list[Hit] = []
    for done, hit in enumerate(hits):
        if len(best) == top and hit.merit <= best[-1].merit:
            break
        report("Pruning", done, len(hits))
        best += row_sets.first_new(iter([prune(hit, residuals, searcher.goal)]), 1)
        best = sorted(best, key=lambda hit: -hit.merit)[:top]
    return best


def distinct(problem: Problem, searcher: Searcher) -> list[Listed]:
    """Each next subgroup is the best on what the earlier ones leave unexplained."""
    goal, cells, uncovered = searcher.goal, Cells.whole(problem), problem.counter.rows
    listed: list[Listed] = []
    while len(listed) < goal.options.top:
        found = _next(problem, [entry.pattern for entry in listed], cells, searcher)
        if found is None:
            break
        pattern, evidence = found
        if listed and evidence.p_adjusted is not None:  # A finding is no surer than those that it rests on.
            evidence = evidence._replace(
                p_adjusted=max(evidence.p_adjusted, listed[-1].evidence.p_adjusted or 0)
            )
        before, uncovered = uncovered.count, uncovered.outside([pattern])
        if problem.measure.is_additive:
            explained, cells = cells.explained, cells.split(pattern)
            listed.append(
                Listed(pattern, evidence, max(cells.explained - explained, 0), before - uncovered.count)
            )
        else:  # Without sums there are no residuals, so the rows that were covered count as explained.
            listed.append(Listed(pattern, evidence, None, before - uncovered.count))
            if uncovered.count <= goal.least_rows:
                break
            cells = Cells.whole(Problem.of(replace(problem.target, rows=uncovered), problem.measure))
    return listed


def _next(
    problem: Problem, listed: list[Pattern], cells: Cells, searcher: Searcher
) -> tuple[Pattern, Evidence] | None:
    goal, candidate = searcher.goal, None
    if listed and cells.problem.measure.is_additive and cells.explained > 1 - 1e-9:
        return None
    # What an additive fit leaves makes the better list. But its best rule may only repeat how the listed
    # ones overlap, which is no finding, and then the cells' own means show whether anything else is left.
    for exact in (False,) if cells.is_fit_exact else (False, True):
        residuals = cells.residuals(exact)
        with step("Searching", len(listed), goal.options.top):
            candidate = _best_novel(residuals, Novelty(problem, listed, residuals, goal), searcher)
        if candidate and (evidence := by_bound(cells, goal, [candidate.pattern])[0]):
            return candidate.pattern, evidence
    if candidate and (evidence := by_shuffles(cells, goal, [candidate.merit], searcher.best)[0]):
        return candidate.pattern, evidence
    return None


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
    for hit in hits:  # Pruning made it a near copy or flattened it, so it keeps what sets it apart.
        return _Candidate(prune(hit, residuals, searcher.goal, novelty.filter).pattern, hit.merit)
    return None
