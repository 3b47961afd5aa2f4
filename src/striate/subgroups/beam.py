"""Beam search: refine the best few patterns of each depth."""

from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from striate.rules.selectors import Pattern
from striate.runtime.progress import report
from striate.subgroups.goal import Hit
from striate.subgroups.refining import Refiner, RowSets

# A merit this small is rounding error.
NO_MERIT = 1e-12
_MOST_POLISHES = 4

Sift = Callable[[Iterable[Hit]], Iterator[Hit]]


def beam_search(refiner: Refiner, top: int, sift: Sift = iter) -> list[Hit]:
    """The best patterns that deviate in the direction asked, best first, no two with the same rows."""
    options, row_sets = refiner.goal.options, RowSets(refiner.problem.counter.rows)
    beam: list[Pattern] = [()]
    best: list[Hit] = []
    for depth in range(1, options.depth + 1):
        report("Searching", depth - 1, options.depth)
        hits = sift(refiner.refinements(beam))
        if depth < options.depth:
            new = row_sets.first_new(hits, max(options.width, top))
        else:
            floor = best[-1].merit if len(best) == top else NO_MERIT
            new = row_sets.first_new(_above(floor, hits), top)
        best = sorted(best + [hit for hit in new if hit.merit > NO_MERIT], key=lambda hit: -hit.merit)[:top]
        if not (beam := [hit.pattern for hit in new[: options.width]]):
            break
    return best


def polish(refiner: Refiner, hit: Hit, sift: Sift = iter) -> Hit:
    """Choose each condition again given the others, since the beam chose it before knowing the later ones."""
    for _ in range(_MOST_POLISHES):
        pattern, floor = hit.pattern, hit.merit * (1 + 1e-9)
        parents = [pattern[:place] + pattern[place + 1 :] for place in range(len(pattern))]
        if len(pattern) < refiner.goal.options.depth:
            parents.append(pattern)
        if (rival := next(sift(_above(floor, refiner.refinements(parents))), None)) is None:
            break
        hit = rival
    return hit


def _above(floor: float, hits: Iterator[Hit]) -> Iterator[Hit]:
    return takewhile(lambda hit: hit.merit > floor, hits)
