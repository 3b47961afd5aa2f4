"""Whether a subgroup is more than the best that the same search finds by chance.

A bound settles the clear cases at no cost. For the rest, the search runs again on shuffled targets. The
two tests share `alpha`, so that together they keep to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats
from striate.data.column import Column
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern, Selector, code_span, listed_count
from striate.runtime.draws import uniform
from striate.runtime.progress import step
from striate.sampling.design import Design
from striate.sampling.shuffling import Pool
from striate.subgroups.cells import RuleCells
from striate.subgroups.goal import CHOICES_IN_A_COLUMN, Goal, Hit
from striate.subgroups.sandwich import Contrast, discounts

# The rest of `alpha` is a margin for later subgroups, whose null is built from what was found before.
_BOUND_SHARE, _SHUFFLES_SHARE = 0.2, 0.7
_MIN_SHUFFLES, _MAX_SHUFFLES = 4, 24
_MAX_LATER_SHUFFLES = 12  # Less hangs on the end of a list than on whether there is one.
_MIN_SPREAD = 0.04  # Of the shuffles' mean. On a few rows, all of them may reach the same merit.
_SAME_NULL = 0.98  # With so much of the deviation left, the earlier shuffles are simply added to.
_LARGE_SUBGROUP_ROWS = 40_000
_BELL_SHAPED_VARIANCE = 100

type Search = Callable[[Problem], list[Hit]]


class Evidence(NamedTuple):
    p_adjusted: float | None
    p_method: str | None


UNTESTED = Evidence(None, None)


class Excess(NamedTuple):
    """For patterns and statistics: the sum of deviations from the cells' means, and its variance by chance.

    `effects` are the patterns' design effects, which `variance` does not include.
    """

    sums: Floats
    variance: Floats
    effects: Floats

    @classmethod
    def of(cls, cells: RuleCells, patterns: Sequence[Pattern], design: Design) -> Excess:
        overall, inside = cells.moments, cells.moments_of(patterns)
        sums = (inside.sums - inside.weight[..., None] * overall.mean).sum(axis=1)
        if cells.problem.measure.is_uneven:
            variance = Contrast.with_the_rest(cells, patterns).variance
        elif cells.problem.table.weighted:
            # Weights may go with the columns, as in a survey, or with the target. The larger variance covers both.
            with_columns = cells.moments_of(patterns, power=2).weight @ overall.variance
            rows = cells.moments_of([(), *patterns], power=0).weight
            with_target = rows[1:] / rows[0] @ cells.moments_of([()], power=2)[0].squares_about(overall.mean)
            variance = np.maximum(with_columns, with_target)
        else:  # Within a cell the rows outside the rule have the opposite excess, so the fewer rows serve.
            variance = np.minimum(inside.weight, overall.weight - inside.weight) @ overall.variance
        return cls(sums, variance, design.effects_against_rest(cells.problem.builder.rows, patterns))

    @property
    def z(self) -> Floats:
        """The size of each pattern's most telling excess, in standard errors."""
        return np.sqrt((self.sums**2 / np.maximum(self.variance, 1e-300)).max(axis=1) / self.effects)


def by_bound(
    cells: RuleCells, goal: Goal, patterns: Sequence[Pattern], excess: Excess | None = None
) -> list[Evidence | None]:
    """None for each pattern that the bound leaves open."""
    alpha = goal.options.alpha
    if alpha is None:
        return [UNTESTED] * len(patterns)
    excess = excess or Excess.of(cells, patterns, cells.design)
    p_values = _bounded_p(cells, goal, patterns, excess) / _BOUND_SHARE
    return [Evidence(p, "bound") if p <= alpha else None for p in p_values.tolist()]


class ShuffleTest:
    """Tests merits against the best ones that `search` finds on shuffled targets.

    Those have a tail no longer than Gumbel's, so a few give a p-value. More are drawn only while it is close.
    """

    def __init__(self, goal: Goal, search: Search) -> None:
        self._goal, self._search = goal, search
        self._earlier: dict[bool, tuple[float, list[float]]] = {}

    def __call__(
        self, cells: RuleCells, merits: Sequence[float], design: Design | None = None
    ) -> list[Evidence | None]:
        """None for each merit that is not significant. They were found on what the cells' means leave."""
        goal, alpha = self._goal, self._goal.options.alpha
        if alpha is None:
            return [UNTESTED] * len(merits)
        if goal.options.search == "exact" or _bound_suffices(cells, goal):
            return [None] * len(merits)
        observed, p_values = np.array(merits), np.zeros(len(merits))
        # Weights may belong to the columns, as in a survey, or to the target. A finding must stand either way.
        ways = [False, True] if cells.problem.table.weighted else [False]
        if (
            cells.problem.measure.is_uneven
        ):  # A residual keeps its weight, and `discounts` allow for the design.
            ways, design = ways[-1:], Design()
        pool = cache(lambda: Pool.of(cells.problem.builder.rows, design or cells.design))
        for with_weights in ways:
            if (p_values <= alpha).any():
                own = self._p_values(cells, pool, observed, with_weights, alpha * _SHUFFLES_SHARE)
                p_values = np.maximum(p_values, own / _SHUFFLES_SHARE)
        return [Evidence(p, "shuffles") if p <= alpha else None for p in p_values.tolist()]

    def _p_values(
        self, cells: RuleCells, pool: Callable[[], Pool], observed: Floats, with_weights: bool, level: float
    ) -> Floats:
        limit = _MAX_LATER_SHUFFLES if cells.listed else _MAX_SHUFFLES

        def decided(by_chance: Sequence[float], scale: float = 1.0) -> Floats | None:
            """The p-values, unless more shuffles could change a verdict. `scale` is how far the null has shrunk."""
            if len(by_chance) < _MIN_SHUFFLES:
                is_hopeless = len(by_chance) > 1 and observed.max() < scale * min(by_chance)
                return np.ones(len(observed)) if is_hopeless else None
            p_values, done = gumbel_p(observed, by_chance), min(len(by_chance) / limit, 1)
            at_best = p_values if scale == 1 else gumbel_p(observed / scale, by_chance)
            is_clear = (p_values <= level * done**2) | (at_best > level + 0.06 * (1 / done - 1))
            return p_values if is_clear.all() else None

        # Each listed rule leaves less variance, so the shuffles for an earlier one err on the safe side.
        deviation, by_chance = self._earlier.get(with_weights, (np.inf, []))
        left = min(cells.deviation / max(deviation, 1e-300), 1)
        if cells.design.correlations or left < _SAME_NULL:
            scale = (
                left**cells.problem.measure.spread_power * 0.999 if not cells.design.correlations else 1e-9
            )
            if by_chance and (p_values := decided(by_chance, scale)) is not None:
                return p_values
            self._earlier[with_weights] = cells.deviation, (by_chance := [])
        while (p_values := decided(by_chance)) is None:
            with step("Testing against shuffled targets", len(by_chance), limit):
                merit = _best_by_chance(cells, pool(), len(by_chance) + 1, with_weights, self._search)
            if not np.isfinite(merit):
                return np.ones(len(observed))
            by_chance.append(merit)
        return p_values


def gumbel_p(observed: Floats, by_chance: Sequence[float]) -> Floats:
    """The chance that one more Gumbel draw lies as many of these draws' deviations above their mean."""
    mean, spread = np.mean(by_chance), np.std(by_chance, ddof=1)
    distances = (observed * (1 - 1e-9) - mean) / max(spread, _MIN_SPREAD * abs(mean), 1e-300)
    means, spreads = _gumbel_samples(len(by_chance))
    heights = (means + distances.clip(-50, 1e6)[:, None] * spreads).clip(min=-50)
    return np.asarray(np.maximum(-np.expm1(-np.exp(-heights)).mean(axis=1), 1e-300))


@cache
def _gumbel_samples(size: int) -> tuple[Floats, Floats]:
    """The means and deviations of many samples. They are the same for every Gumbel distribution, but for its scale."""
    draws = -np.log(-np.log(uniform(np.arange(4_000 * size), 0, "gumbel").clip(1e-16))).reshape(-1, size)
    return draws.mean(axis=1), draws.std(axis=1, ddof=1)


def _best_by_chance(cells: RuleCells, pool: Pool, number: int, with_weights: bool, search: Search) -> float:
    problem = cells.problem
    target = replace(problem.target, rows=pool.permute(problem.builder.rows, number, with_weights))
    shuffled = replace(cells, problem=Problem.of(target, problem.measure))
    hits = search(shuffled.residuals(exact=True).problem)
    # Draws from a sample, unlike a permutation, vary in spread.
    scale = cells.deviation / shuffled.deviation if shuffled.deviation else np.inf
    # The best rule is picked before its discount, and another may lose less. So only half of it counts, by ratio.
    merit = hits[0].merit * discounts(shuffled, [hits[0].pattern], Design()).item() ** 0.5 if hits else 0.0
    return max(merit, 1e-300) * scale**problem.measure.spread_power


def interval_stretch(z: Floats, columns: Sequence[Column]) -> Floats:
    """The factor on the inner half of a found subgroup's interval, for the luck that the search picks up.

    One that was only just found may owe nearly all of its `z` to luck, so its interval reaches as far as the
    best rule on noise would. From three times that height on, nothing is added.
    """
    choices = sum(min(column.bins - 1, CHOICES_IN_A_COLUMN) for column in columns)
    by_luck = np.sqrt(6 + 3.2 * log(max(choices, 1)))
    return np.asarray(1 + (by_luck / 1.96 - 1) * ((3 - z / by_luck) / 1.6).clip(0, 1) ** 3)


def _bound_suffices(cells: RuleCells, goal: Goal) -> bool:
    """Whether even the smallest subgroup allowed is so large that the bound misses only faint effects.

    Each shuffle would cost a whole search of a huge table.
    The bound is loose for a rare class or a long tail, whose sums have little variance for their range.
    """
    builder = cells.problem.builder
    if goal.min_rows < _LARGE_SUBGROUP_ROWS or cells.reaches is None:
        return False
    variance = cells.moments.weight @ cells.moments.variance * goal.min_rows / builder.rows.count
    return bool((variance >= _BELL_SHAPED_VARIANCE * builder.bounds**2).all())


def _bounded_p(cells: RuleCells, goal: Goal, patterns: Sequence[Pattern], excess: Excess) -> Floats:
    """A p-value that holds for any sample size and any distribution, and for the best of all possible rules.

    The null hypothesis is that, within each cell, the target is unrelated to the columns. A rule's rows are
    then a draw without replacement from each cell, and Bennett's inequality bounds the tail of their sum.
    The error is shared out among all rules beforehand, more to simple ones.
    """
    problem = cells.problem
    if (reaches := cells.reaches) is None:
        return np.ones(len(patterns))
    reach = ((cells.moments_of(patterns).weight > 0)[..., None] * reaches).max(axis=1)
    sums, variance, effects = excess
    ratio = (
        reach
        * np.maximum(goal.merits(sums) if goal.direction else np.abs(sums), 0)
        / np.maximum(variance, 1e-300)
    )
    surprise = np.where(
        variance > 0, variance / np.maximum(reach, 1e-150) ** 2 * ((1 + ratio) * np.log1p(ratio) - ratio), 0
    )
    tests = log(len(goal.signs) * sums.shape[1])
    rivals = [_log_rivals(pattern, problem.table.columns, goal.options.depth) for pattern in patterns]
    # Rows that belong together tell only as much as so many times fewer independent ones.
    return np.asarray(np.exp(np.minimum(np.array(rivals) + tests - surprise.max(axis=1) / effects, 0)))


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
