"""Which subgroups are listed: a few distinct ones, or simply the best."""

from functools import singledispatch

from striate.measures.measure import Measure
from striate.measures.problem import Problem
from striate.runtime.progress import report
from striate.subgroups.beam import RowSets
from striate.subgroups.cells import Residuals, RuleCells
from striate.subgroups.distinct import distinct
from striate.subgroups.goal import Hit
from striate.subgroups.listing import Listed, Listing, Searcher
from striate.subgroups.pruning import prune
from striate.subgroups.sandwich import discounts
from striate.subgroups.significance import Excess, ShuffleTest, by_bound

# Pruning turns many of the best rules into one.
_RULES_PRUNED_FOR_EACH = 5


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
    if not (patterns := [hit.pattern for hit in hits]):
        return Listing([], cells.design)
    evidence = by_bound(cells, goal, patterns, excess := Excess.of(cells, patterns, cells.design))
    if open_cases := [index for index, found in enumerate(evidence) if found is None]:
        merits = discounts(cells, [hits[index].pattern for index in open_cases], cells.design)
        merits *= [hits[index].merit for index in open_cases]
        tested = ShuffleTest(goal, lambda null: searcher.top(null, 1))(cells, merits.tolist())
        for index, found in zip(open_cases, tested, strict=True):
            evidence[index] = found
    z = excess.z.tolist()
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
        best += row_sets.first_new(iter([prune(hit, residuals, searcher.goal) or hit]), 1)
        best = sorted(best, key=lambda hit: -hit.merit)[:top]
    return best
