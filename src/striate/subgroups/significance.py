"""Whether a subgroup is more than the best that the same search finds by chance.

A bound settles the clear cases at no cost. For the rest, the search runs again on shuffled targets. The
two tests share `alpha`, so that together they keep to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats
from striate.counting.shuffling import Pool
from striate.errors import StriateError
from striate.measures.problem import Problem
from striate.measures.signed import Signed
from striate.rules.selectors import Pattern
from striate.runtime.progress import step
from striate.subgroups.bound import bounded_p
from striate.subgroups.cells import Cells, Residuals
from striate.subgroups.goal import Goal, Hit

# The rest of `alpha` is a margin for later subgroups, whose null is built from what was found before.
_BOUND_SHARE, _SHUFFLES_SHARE = 0.2, 0.5
_MOST_SHUFFLES = 4_000
_SHUFFLES_FOR_A_SPREAD = 4
_SMALL_TABLE_CELLS = 2_000_000
_LARGE_SUBGROUP_ROWS = 40_000
_BELL_SHAPED_VARIANCE = 100
_FAINT_DEVIATIONS = 0.05


class Evidence(NamedTuple):
    p_adjusted: float | None
    p_method: str | None


UNTESTED = Evidence(None, None)


def by_bound(cells: Cells, goal: Goal, patterns: Sequence[Pattern]) -> list[Evidence | None]:
    """None for each pattern that the bound leaves open."""
    alpha = goal.options.alpha
    if alpha is None:
        return [UNTESTED] * len(patterns)
    if not cells.problem.measure.is_additive:
        return [None] * len(patterns)
    p_values = bounded_p(cells, goal, patterns) / _BOUND_SHARE
    return [Evidence(p, "bound") if p <= alpha else None for p in p_values.tolist()]


def by_shuffles(
    cells: Cells, goal: Goal, merits: Sequence[float], search: Callable[[Problem], list[Hit]]
) -> list[Evidence | None]:
    """None for each merit that is not significant. `search` found them on what the cells' means leave."""
    table, alpha = cells.problem.table, goal.options.alpha
    assert alpha is not None
    # The test fails once so many shuffles do as well. More make it sharper, and slower.
    strikes = 2 if table.rows * len(table.columns) <= _SMALL_TABLE_CELLS else 1
    shuffles = ceil(strikes / max(alpha * _SHUFFLES_SHARE, 1e-9) - 1e-9) - 1
    if shuffles > _MOST_SHUFFLES and not cells.problem.measure.is_additive:
        raise StriateError(
            f"A measure of rows is tested by shuffles, and an `alpha` of {alpha:g} would take too many. "
            "Choose 0.001 or more, or none."
        )
    if shuffles > _MOST_SHUFFLES or goal.options.search == "exact" or _bound_suffices(cells, goal):
        return [None] * len(merits)

    pool, as_good = Pool.of(cells.problem.counter.rows), np.zeros(len(merits))
    observed: Floats = np.array(merits) * (1 - 1e-9)  # A tie counts against the finding.
    # Weights may belong to the columns, as in a survey, or to the target. A finding must stand either way.
    for with_weights in (False, True) if table.weighted else (False,):
        by_chance: list[float] = []
        for number in range(shuffles):
            with step("Testing against shuffled targets", number, shuffles):
                by_chance.append(_best_by_chance(cells, pool, number, with_weights, search))
            count = (np.array(by_chance)[:, None] >= observed).sum(axis=0)
            if count.min() >= strikes or _is_futile(observed.max(), by_chance, strikes / shuffles):
                return [None] * len(merits)
        as_good = np.maximum(as_good, count)
    p_values = np.minimum((as_good + 1) / (shuffles + 1) / _SHUFFLES_SHARE, alpha)
    return [
        Evidence(p, "shuffles") if count < strikes else None
        for p, count in zip(p_values.tolist(), as_good, strict=True)
    ]


def _is_futile(merit: float, by_chance: Sequence[float], level: float) -> bool:
    """Whether a merit is too close to those of the first shuffles to be worth more. This can only fail a test."""
    if len(by_chance) < _SHUFFLES_FOR_A_SPREAD or level > 0.05 or not np.isfinite(by_chance).all():
        return False
    # One that passes lies over two standard deviations above their mean.
    return bool(merit < np.mean(by_chance) + 1.5 * np.std(by_chance))


def is_hopeless(residuals: Residuals, goal: Goal, best: Pattern) -> bool:
    """Whether a huge table's best pattern is faint and fails the test, so that weaker ones are not worth a search."""
    cells, counter = residuals.cells, residuals.problem.counter
    if not _bound_suffices(cells, goal) or by_bound(cells, goal, [best])[0]:
        return False
    sums, overall = counter.totals([best])[0], cells.moments.total()
    shifts = sums.statistics / sums.weight - overall.mean
    return bool((shifts**2 <= _FAINT_DEVIATIONS**2 * overall.variance).all())


def _bound_suffices(cells: Cells, goal: Goal) -> bool:
    """Whether even the smallest subgroup allowed is so large that the bound misses only faint effects.

    Each shuffle would cost a whole search of a huge table.
    The bound is loose for a rare class or a long tail, whose sums have little variance for their range.
    """
    if goal.least_rows < _LARGE_SUBGROUP_ROWS or not cells.problem.measure.is_additive:
        return False
    counter = cells.problem.counter
    variance = cells.moments.weight @ cells.moments.variance * goal.least_rows / counter.rows.count
    return bool((variance >= _BELL_SHAPED_VARIANCE * counter.bounds**2).all())


def _best_by_chance(
    cells: Cells, pool: Pool, number: int, with_weights: bool, search: Callable[[Problem], list[Hit]]
) -> float:
    problem = cells.problem
    target = replace(problem.target, rows=pool.deal(problem.counter.rows, number, with_weights))
    shuffled = replace(cells, problem=Problem.of(target, problem.measure))
    hits = search(shuffled.residuals(exact=True).problem)
    merit = hits[0].merit if hits else 0.0
    if isinstance(problem.measure, Signed):  # Draws from a pool, unlike a permutation, vary in spread.
        return merit * cells.deviation / shuffled.deviation if shuffled.deviation else np.inf
    return merit
