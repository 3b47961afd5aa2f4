"""Take out of a rule whatever does not earn its place: conditions, ends of intervals, and listed values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import log1p, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats, Integers
from striate.counting.sums import Moments
from striate.data.column import Column
from striate.rules.selectors import Pattern, Selector, code_range, code_span, listed_count
from striate.runtime.kernel import inlined, lean_kernel
from striate.sampling.design import NO_ROWS, Side
from striate.subgroups.cells import Residuals, RuleCells
from striate.subgroups.goal import CHOICES_IN_A_COLUMN, Goal, Hit
from striate.subgroups.sandwich import Contrast
from striate.subgroups.standards import appraise

_USUAL_ALPHA = 0.05
# On a large table everything is significant, even a condition that adds this share of the merit.
_NEGLIGIBLE = 0.005
_FAR_WORSE = 0.8


class _Simpler(NamedTuple):
    """A simpler pattern, which is as good unless the rows of `kept` differ from those of `other`.

    Each is a pattern's rows without those of a second. `choices` counts what the search chose among.
    """

    pattern: Pattern
    kept: Side
    other: Side
    choices: int
    is_value: bool = False


def prune(
    hit: Hit, residuals: Residuals, goal: Goal, sift: Callable[[Iterable[Hit]], Iterator[Hit]] = iter
) -> Hit | None:
    """Only steps to a pattern that `sift` lets by are taken. None if that leaves a bound which trims a sliver."""
    while goal.options.prune and (
        simpler := list(_simplifications(hit.pattern, residuals.problem.table.columns))
    ):
        own, *others = appraise(residuals, goal, [hit.pattern, *(step.pattern for step in simpler)])
        sign = (own.quality > 0) - (own.quality < 0) if goal.direction else None
        allowed, trims_a_sliver = list[tuple[float, Hit]](), False
        for step, (quality, rows, worth), (t, is_comparable) in zip(
            simpler, others, _contrasts(simpler, residuals.cells, sign), strict=True
        ):
            tests = step.choices * len(residuals.problem.builder.bounds)
            is_noise = t < -NormalDist().inv_cdf((goal.options.alpha or _USUAL_ALPHA) / tests)
            is_noise &= goal.is_plain or is_comparable or worth > _FAR_WORSE * own.worth
            is_negligible = worth >= (1 if step.is_value else 1 - _NEGLIGIBLE) * own.worth
            is_sliver = not (step.is_value or goal.is_plain) and hit.rows > goal.MAX_KEPT * rows
            merit, trims_a_sliver = quality * (sign or 1), trims_a_sliver or is_sliver
            if (is_noise or is_negligible or is_sliver) and merit > 0 and rows >= goal.min_rows:
                allowed.append((worth, Hit(step.pattern, merit, rows)))
        steps = (step for _, step in sorted(allowed, key=lambda pair: -pair[0]))
        if (best := next(sift(steps), None)) is None:
            return None if trims_a_sliver else hit
        hit = best
    return hit


def _simplifications(pattern: Pattern, columns: Sequence[Column]) -> Iterator[_Simpler]:
    for index, selector in enumerate(pattern):
        column, before, after = columns[selector.column], pattern[:index], pattern[index + 1 :]
        parent = before + after
        choices = min(column.bins, CHOICES_IN_A_COLUMN) if column.is_ordered else column.bins
        if parent:
            yield _Simpler(parent, (pattern, NO_ROWS), (parent, pattern), choices * len(columns))
        for codes in _simpler_codes(column, selector):
            simpler = (*before, selector._replace(codes=codes), *after)
            if codes > selector.codes:
                yield _Simpler(
                    simpler,
                    (pattern, NO_ROWS),
                    (simpler, pattern),
                    choices * CHOICES_IN_A_COLUMN**column.is_ordered,
                    not column.is_ordered,
                )
            else:
                yield _Simpler(simpler, (pattern, simpler), (parent, pattern), choices, True)


def _simpler_codes(column: Column, selector: Selector) -> Iterator[int]:
    present = code_range(0, column.bins)
    if selector.codes >= present or column.is_cyclic:  # A cycle has no end to open.
        return
    if column.is_ordered:
        start, stop = code_span(selector.codes)
        opened = {code_range(0, stop), code_range(start, column.bins)} - {selector.codes}
        yield from sorted(opened if column.has_missing else opened - {present})
    elif listed_count(column, selector) > 1:
        listed = selector.codes ^ present if selector.negated else selector.codes
        yield from (selector.codes ^ 1 << code for code in range(column.bins) if listed >> code & 1)


def _contrasts(simpler: Sequence[_Simpler], cells: RuleCells, sign: float | None) -> list[tuple[float, bool]]:
    """The t statistic of `kept` against `other`, of the most telling statistic; and whether both share cells.

    Rows are compared within cells only. Otherwise a condition could pass just by avoiding a listed subgroup.
    If the listed rules keep the sides apart, no difference can show within those.
    """
    indices: dict[Pattern, int] = {}
    sides = np.array(
        [
            [indices.setdefault(pattern, len(indices)) for pattern in (*step.kept, *step.other)]
            for step in simpler
        ]
    )
    plain = cells.lanes_of(list(indices))
    squared = cells.lanes_of(list(indices), 2) if cells.problem.table.weighted else plain
    t, figures = np.empty((len(sides), plain.shape[2] - 1)), np.empty((len(sides), 2))
    _compare(plain, squared, sides, t, figures)
    if cells.problem.measure.is_uneven:
        first, second = (
            [Moments.of(own[sides[:, at]] - own[sides[:, at + 1]]) for at in (0, 2)]
            for own in (plain, squared)
        )
        t = Contrast.between(first, second).z
    strongest = (np.abs(t) if sign is None else sign * t).max(axis=1).tolist()
    effects = cells.design.effects(cells.problem.builder.rows, [(step.kept, step.other) for step in simpler])
    return [
        (_tempered(own, rows) / sqrt(effect), bool(is_comparable))
        for own, (rows, is_comparable), effect in zip(
            strongest, figures.tolist(), effects.tolist(), strict=True
        )
    ]


@lean_kernel
def _compare(plain: Floats, squared: Floats, sides: Integers, t: Floats, figures: Floats) -> None:
    """Each step's t for each statistic; and as `figures`, the effective rows behind it and whether it can tell."""
    for step in range(len(sides)):
        for lane in range(1, plain.shape[2]):
            difference = variance = rows = shared = kept_weight = other_weight = 0.0
            for cell in range(plain.shape[1]):
                weight, size, mean, scatter = _side(
                    plain, squared, sides[step, 0], sides[step, 1], cell, lane
                )
                other = _side(plain, squared, sides[step, 2], sides[step, 3], cell, lane)
                precision = size * other[1] / max(size + other[1], 1.0)
                difference, rows = difference + precision * (mean - other[2]), rows + precision
                variance += precision * (scatter + other[3]) / max(size + other[1] - 2, 1.0)
                shared += min(weight, other[0])
                kept_weight, other_weight = kept_weight + weight, other_weight + other[0]
            t[step, lane - 1] = difference / sqrt(max(variance, 1e-18))
            figures[step, 0], figures[step, 1] = rows, 2 * shared >= min(kept_weight, other_weight)


@inlined
def _side(
    plain: Floats, squared: Floats, whole: int, part: int, cell: int, lane: int
) -> tuple[float, float, float, float]:
    """Of one pattern's rows without another's: their weight, effective size, mean, and scatter about it."""
    weight = plain[whole, cell, 0, 0] - plain[part, cell, 0, 0]
    squares = squared[whole, cell, 0, 0] - squared[part, cell, 0, 0]
    if weight <= 0 or squares <= 0:
        return weight, 0.0, 0.0, 0.0
    size, mean = (
        weight * weight / squares,
        (plain[whole, cell, lane, 0] - plain[part, cell, lane, 0]) / weight,
    )
    variance = (plain[whole, cell, lane, 1] - plain[part, cell, lane, 1]) / weight - mean * mean
    return weight, size, mean, size * max(variance, 0.0)


def _tempered(t: float, rows: float) -> float:
    """A few rows far out are much likelier than a bell curve says, if a class is rare or a tail is long.

    This reads them by Poisson's tail, as rows that each stray by the difference seen. A difference that
    is small beside the spread keeps its t.
    """
    ratio = t * t / max(rows, 1e-9)
    return t if t <= 0 or ratio < 1e-6 else sqrt(2 * rows * ((1 + 1 / ratio) * log1p(ratio) - 1))
