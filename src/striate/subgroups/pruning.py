"""Take out of a rule whatever does not earn its place: conditions, ends of intervals, and listed values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import log1p, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats, Mask
from striate.counting.sums import Moments
from striate.data.column import Column
from striate.rules.selectors import Pattern, Selector, code_range, code_span, listed_count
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
        qualities, rows, worth = appraise(residuals, goal, [hit.pattern, *(step.pattern for step in simpler)])
        sign = np.sign(qualities[0]) if goal.direction else None
        merits, rows, is_value = (
            qualities[1:] * (sign or 1),
            rows[1:],
            np.array([step.is_value for step in simpler]),
        )
        tests = np.array([step.choices for step in simpler]) * len(residuals.problem.builder.bounds)
        tails = (goal.options.alpha or _USUAL_ALPHA) / tests
        is_noise = _contrasts(simpler, residuals.cells, sign) < [
            -NormalDist().inv_cdf(tail) for tail in tails.tolist()
        ]
        if not goal.is_plain:
            is_noise &= _are_comparable(simpler, residuals.cells) | (worth[1:] > _FAR_WORSE * worth[0])
        is_negligible = worth[1:] >= np.where(is_value, 1, 1 - _NEGLIGIBLE) * worth[0]
        is_sliver = ~is_value & (hit.rows > goal.MAX_KEPT * rows) & (not goal.is_plain)
        allowed = (is_noise | is_negligible | is_sliver) & (merits > 0) & (rows >= goal.min_rows)
        steps = (
            Hit(simpler[index].pattern, float(merits[index]), int(rows[index]))
            for index in np.argsort(-worth[1:], kind="stable").tolist()
            if allowed[index]
        )
        if (best := next(sift(steps), None)) is None:
            return None if is_sliver.any() else hit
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


def _are_comparable(simpler: Sequence[_Simpler], cells: RuleCells) -> Mask:
    """Whether both sides share cells. If the listed rules keep them apart, no difference can show within those."""
    patterns = [pattern for step in simpler for side in (step.kept, step.other) for pattern in side]
    weights = cells.moments_of(patterns).weight.reshape(len(simpler), 2, 2, -1)
    kept, other = (weights[:, :, 0] - weights[:, :, 1]).swapaxes(0, 1)
    shared = np.minimum(kept, other).sum(axis=1)
    return np.asarray(2 * shared >= np.minimum(kept.sum(axis=1), other.sum(axis=1)))


def _contrasts(simpler: Sequence[_Simpler], cells: RuleCells, sign: float | None) -> Floats:
    """The t statistic of `kept` against `other`; of the most telling statistic, if there are several.

    Rows are compared within cells only. Otherwise a condition could pass just by avoiding a listed subgroup.
    """
    sides = [side for step in simpler for side in (step.kept, step.other)]
    indices: dict[Pattern, int] = {}
    wholes, parts = np.array(
        [[indices.setdefault(pattern, len(indices)) for pattern in side] for side in sides]
    ).T

    def of_sides(power: int) -> Moments:
        moments = cells.moments_of(list(indices), power)
        return moments[wholes] - moments[parts]

    moments = of_sides(1)
    squares = of_sides(2).weight if cells.problem.table.weighted else moments.weight
    # Effective sizes, means and variances, by step, side and cell.
    sizes = np.where(squares > 0, moments.weight**2 / np.maximum(squares, 1e-300), 0)[..., None]
    kept, other, means, scatters = sizes[::2], sizes[1::2], moments.mean, sizes * moments.variance
    precision = kept * other / np.maximum(kept + other, 1)
    pooled = (scatters[::2] + scatters[1::2]) / np.maximum(kept + other - 2, 1)
    differences = (precision * (means[::2] - means[1::2])).sum(axis=1)
    t = differences / np.sqrt(np.maximum((precision * pooled).sum(axis=1), 1e-18))
    if cells.problem.measure.is_uneven:
        plain, squared = ([own[::2], own[1::2]] for own in (moments, of_sides(2)))
        t = Contrast.between(plain, squared).z
    strongest = (np.abs(t) if sign is None else sign * t).max(axis=1)
    tempered = list(map(_tempered, strongest.tolist(), precision.sum(axis=(1, 2)).tolist(), strict=True))
    effects = cells.design.effects(cells.problem.builder.rows, [(step.kept, step.other) for step in simpler])
    return np.asarray(tempered / np.sqrt(effects))


def _tempered(t: float, rows: float) -> float:
    """A few rows far out are much likelier than a bell curve says, if a class is rare or a tail is long.

    This reads them by Poisson's tail, as rows that each stray by the difference seen. A difference that
    is small beside the spread keeps its t.
    """
    ratio = t * t / max(rows, 1e-9)
    return t if t <= 0 or ratio < 1e-6 else sqrt(2 * rows * ((1 + 1 / ratio) * log1p(ratio) - 1))
