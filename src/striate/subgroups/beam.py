"""Beam search: refine the best few patterns of each depth."""

from itertools import takewhile

from striate.rules.selectors import Pattern
from striate.runtime.progress import report
from striate.subgroups.goal import Hit
from striate.subgroups.refining import Refiner, RowSets

# A merit this small is rounding error.
NO_MERIT = 1e-12


def beam_search(refiner: Refiner, top: int) -> list[Hit]:
    """The best patterns that deviate in the direction asked, best first, no two with the same rows."""
    options, row_sets = refiner.goal.options, RowSets(refiner.problem.counter.rows)
    beam: list[Pattern] = [()]
    best: list[Hit] = []
    for depth in range(1, options.depth + 1):
        report("Searching", depth - 1, options.depth)
        hits = refiner.refinements(beam)
        if depth < options.depth:
            new = row_sets.first_new(hits, max(options.width, top))
        else:
            floor = best[-1].merit if len(best) == top else NO_MERIT
            new = row_sets.first_new(takewhile(lambda hit: hit.merit > floor, hits), top)  # noqa: B023
        best = sorted(best + [hit for hit in new if hit.merit > NO_MERIT], key=lambda hit: -hit.merit)[:top]
        if not (beam := [hit.pattern for hit in new[: options.width]]):
            break
    return best
