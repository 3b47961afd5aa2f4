"""A p-value that holds for any sample size and any distribution, and for the best of all possible rules.

The null hypothesis is that, within each cell, the target is unrelated to the columns. A rule's rows are
then a draw without replacement from each cell, and Bennett's inequality bounds the tail of their sum.
The error is shared out among all rules beforehand, more to simple ones.
"""

from collections.abc import Sequence
from math import lgamma, log

import numpy as np

from striate.arrays import Floats
from striate.data.column import Column
from striate.measures.signed import Signed
from striate.rules.selectors import Pattern, Selector, code_span, listed_count
from striate.subgroups.cells import Cells
from striate.subgroups.goal import Goal


def bounded_p(cells: Cells, goal: Goal, patterns: Sequence[Pattern]) -> Floats:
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
    # No row is further than this from its cell's mean. A signed measure's statistic has a range of 1.
    reach = problem.counter.bounds
    if not isinstance(problem.measure, Signed):
        reach = np.abs(problem.counter.extremes()[:, None] - overall.mean).max(axis=(0, 1))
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
    start, stop = code_span(selector.codes)
    is_open = start == 0 or stop >= column.bins  # So are "missing" and "not missing".
    return log(2) + (log(2 * column.bins) if is_open else _log_choices(column.bins - 1, 2))


def _log_choices(among: int, chosen: int) -> float:
    return lgamma(among + 1) - lgamma(chosen + 1) - lgamma(among - chosen + 1)
