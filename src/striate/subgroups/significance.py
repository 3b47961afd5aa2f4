"""Whether a subgroup is more than the best that the same search finds by chance.

A bound settles the clear cases at no cost. For the rest, the search runs again on shuffled targets. The
two tests share `alpha`, so that together they keep to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil, lgamma, log
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats
from striate.counting.shuffling import Pool
from striate.data.column import Column
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern, Selector, code_span, listed_count
from striate.runtime.progress import step
from striate.subgroups.cells import Residuals, RuleCells
from striate.subgroups.goal import Goal, Hit

# The rest of `alpha` is a margin for later subgroups, whose null is built from what was found before.
_BOUND_SHARE, _SHUFFLES_SHARE = 0.2, 0.5
_MAX_SHUFFLES = 4_000
_SHUFFLES_FOR_A_SPREAD = 4
_SMALL_TABLE_CELLS = 2_000_000
_LARGE_SUBGROUP_ROWS = 40_000
_BELL_SHAPED_VARIANCE = 100
_FAINT_DEVIATIONS = 0.05


class Evidence(NamedTuple):
    p_adjusted: float | None
    p_method: str | None

    def after(self, earlier: Evidence) -> Evidence:
        """A finding is no surer than the earlier one that it rests on."""
        if self.p_adjusted is None or earlier.p_adjusted is None:
            return self
        return self._replace(p_adjusted=max(self.p_adjusted, earlier.p_adjusted))


UNTESTED = Evidence(None, None)


def by_bound(cells: RuleCells, goal: Goal, patterns: Sequence[Pattern]) -> list[Evidence | None]:
    """None for each pattern that the bound leaves open."""
    alpha = goal.options.alpha
    if alpha is None:
        return [UNTESTED] * len(patterns)
    p_values = bounded_p(cells, goal, patterns) / _BOUND_SHARE
    return [Evidence(p, "bound") if p <= alpha else None for p in p_values.tolist()]


def by_shuffles(
    cells: RuleCells, goal: Goal, merits: Sequence[float], search: Callable[[Problem], list[Hit]]
) -> list[Evidence | None]:
    """None for each merit that is not significant. `search` found them on what the cells' means leave."""
    table, alpha = cells.problem.table, goal.options.alpha
    assert alpha is not None
    # The test fails once so many shuffles do as well. More make it sharper, and slower.
    exceedances = 2 if table.rows * len(table.columns) <= _SMALL_TABLE_CELLS else 1
    shuffles = ceil(exceedances / max(alpha * _SHUFFLES_SHARE, 1e-9) - 1e-9) - 1
    if shuffles > _MAX_SHUFFLES or goal.options.search == "exact" or _bound_suffices(cells, goal):
        return [None] * len(merits)

    pool, as_good = Pool.of(cells.problem.builder.rows), np.zeros(len(merits))
    observed: Floats = np.array(merits) * (1 - 1e-9)  # A tie counts against the finding.
    # Weights may belong to the columns, as in a survey, or to the target. A finding must stand either way.
    for with_weights in (False, True) if table.weighted else (False,):
        by_chance: list[float] = []
        for number in range(shuffles):
            with step("Testing against shuffled targets", number, shuffles):
                by_chance.append(_best_by_chance(cells, pool, number, with_weights, search))
            count = (np.array(by_chance)[:, None] >= observed).sum(axis=0)
            if count.min() >= exceedances or _is_futile(observed.max(), by_chance, exceedances / shuffles):
                return [None] * len(merits)
        as_good = np.maximum(as_good, count)
    p_values = np.minimum((as_good + 1) / (shuffles + 1) / _SHUFFLES_SHARE, alpha)
    return [
        Evidence(p, "shuffles") if count < exceedances else None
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
    cells, builder = residuals.cells, residuals.problem.builder
    if not _bound_suffices(cells, goal) or by_bound(cells, goal, [best])[0]:
        return False
    sums, overall = builder.totals([best])[0], cells.moments.total()
    shifts = sums.statistics / sums.weight - overall.mean
    return bool((shifts**2 <= _FAINT_DEVIATIONS**2 * overall.variance).all())


def _bound_suffices(cells: RuleCells, goal: Goal) -> bool:
    """Whether even the smallest subgroup allowed is so large that the bound misses only faint effects.

    Each shuffle would cost a whole search of a huge table.
    The bound is loose for a rare class or a long tail, whose sums have little variance for their range.
    """
    if goal.min_rows < _LARGE_SUBGROUP_ROWS:
        return False
    builder = cells.problem.builder
    variance = cells.moments.weight @ cells.moments.variance * goal.min_rows / builder.rows.count
    return bool((variance >= _BELL_SHAPED_VARIANCE * builder.bounds**2).all())


def _best_by_chance(
    cells: RuleCells, pool: Pool, number: int, with_weights: bool, search: Callable[[Problem], list[Hit]]
) -> float:
    problem = cells.problem
    target = replace(problem.target, rows=pool.permute(problem.builder.rows, number, with_weights))
    shuffled = replace(cells, problem=Problem.of(target, problem.measure))
    hits = search(shuffled.residuals(exact=True).problem)
    merit = hits[0].merit if hits else 0.0
    # Draws from a pool, unlike a permutation, vary in spread.
    scale = cells.deviation / shuffled.deviation if shuffled.deviation else np.inf
    return max(merit, 1e-300) * scale**problem.measure.spread_power


def bounded_p(cells: RuleCells, goal: Goal, patterns: Sequence[Pattern]) -> Floats:
    """A p-value that holds for any sample size and any distribution, and for the best of all possible rules.

    The null hypothesis is that, within each cell, the target is unrelated to the columns. A rule's rows are
    then a draw without replacement from each cell, and Bennett's inequality bounds the tail of their sum.
    The error is shared out among all rules beforehand, more to simple ones.
    """
    problem, overall = cells.problem, cells.moments
    inside = cells.moments_of(patterns)
    excess = (inside.sums - inside.weight[..., None] * overall.mean).sum(axis=1)
    if problem.table.weighted:
        # Weights may go with the columns, as in a survey, or with the target. The larger variance covers both.
        with_columns = cells.moments_of(patterns, power=2).weight @ overall.variance
        rows = cells.moments_of([(), *patterns], power=0).weight
        with_target = rows[1:] / rows[0] @ cells.moments_of([()], power=2)[0].squares_about(overall.mean)
        variance = np.maximum(with_columns, with_target)
    else:  # Within a cell the rows outside the rule have the opposite excess, so the fewer rows serve.
        variance = np.minimum(inside.weight, overall.weight - inside.weight) @ overall.variance
    reach = problem.measure.reach(problem.builder, overall.mean)
    ratio = (
        reach
        * np.maximum(goal.merits(excess) if goal.direction else np.abs(excess), 0)
        / np.maximum(variance, 1e-300)
    )
    surprise = np.where(
        variance > 0, variance / np.maximum(reach, 1e-150) ** 2 * ((1 + ratio) * np.log1p(ratio) - ratio), 0
    )
    tests = log(len(goal.signs) * excess.shape[1])
    rivals = [_log_rivals(pattern, problem.table.columns, goal.options.depth) for pattern in patterns]
    return np.asarray(np.exp(np.minimum(np.array(rivals) + tests - surprise.max(axis=1), 0)))


def _log_rivals(pattern: Pattern, columns: Sequence[Column], depth: int) -> float:
    """Minus the log of the pattern's share of the error. The shares of all patterns add up to 1 at most."""
    conditions = sum(_log_conditions(columns[selector.column], selector) for selector in pattern)
    return log(depth) + _log_choices(len(columns), len(pattern)) + conditions


def _log_conditions(column: Column, selector: Selector) -> float:
    if not column.is_ordered:
        return log(2 * (column.bins + 1)) + _log_choices(column.bins, listed_count(column, selector))
    if column.is_cyclic:
        return 2 * log(column.bins)
    start, stop = code_span(selector.codes)
    is_open = start == 0 or stop >= column.bins  # So are "missing" and "not missing".
    return log(2) + (log(2 * column.bins) if is_open else _log_choices(column.bins - 1, 2))


def _log_choices(among: int, chosen: int) -> float:
    return lgamma(among + 1) - lgamma(chosen + 1) - lgamma(among - chosen + 1)
