"""Take out of a rule whatever does not earn its place: conditions, ends of intervals, and listed values."""

from collections.abc import Iterator, Sequence
from math import log1p, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats
from striate.data.column import Column
from striate.rules.selectors import Pattern, Selector, code_range, code_span, listed_count
from striate.subgroups.beam import Sift
from striate.subgroups.cells import Cells, Residuals
from striate.subgroups.goal import Goal, Hit

_USUAL_ALPHA = 0.05
# Neighbouring cuts select nearly the same rows, so an ordered column offers about this many independent choices.
_CHOICES_IN_A_COLUMN = 20
# On a large table everything is significant, even a condition that adds this share of the merit.
_NEGLIGIBLE = 0.005


class _Simpler(NamedTuple):
    """A simpler pattern, which is as good unless the rows of `kept` differ from those of `other`.

    Each is a pattern's rows without those of a second. `choices` counts what the search chose among.
    """

    pattern: Pattern
    kept: tuple[Pattern, Pattern | None]
    other: tuple[Pattern, Pattern]
    choices: int
    is_value: bool = False


def prune(hit: Hit, residuals: Residuals, goal: Goal, sift: Sift = iter) -> Hit:
    """Only steps to a pattern that `sift` lets by are taken."""
    problem = residuals.problem
    if not (goal.options.prune and problem.measure.is_additive):
        return hit
    while simpler := list(_simplifications(hit.pattern, problem.table.columns)):
        sums = problem.counter.totals([hit.pattern, *(step.pattern for step in simpler)])
        qualities = problem.measure.score(sums, problem.counter.whole)
        sign = np.sign(qualities[0]) if goal.direction else None
        merits, rows = qualities[1:] * (sign or 1), sums.rows[1:]
        tails = (
            (goal.options.alpha or _USUAL_ALPHA) / np.array([step.choices for step in simpler]) / sums.width
        )
        is_noise = _contrasts(simpler, residuals.cells, sign) < [
            -NormalDist().inv_cdf(tail) for tail in tails.tolist()
        ]
        is_negligible = (merits >= (1 - _NEGLIGIBLE) * hit.merit) & [not step.is_value for step in simpler]
        allowed = (is_noise | is_negligible) & (merits > 0) & (rows >= goal.least_rows)
        steps = (
            Hit(simpler[place].pattern, float(merits[place]), int(rows[place]))
            for place in np.argsort(-merits, kind="stable").tolist()
            if allowed[place]
        )
        if (best := next(sift(steps), None)) is None:
            break
        hit = best
    return hit


def _simplifications(pattern: Pattern, columns: Sequence[Column]) -> Iterator[_Simpler]:
    for place, selector in enumerate(pattern):
        column, before, after = columns[selector.column], pattern[:place], pattern[place + 1 :]
        parent = before + after
        choices = min(column.bins, _CHOICES_IN_A_COLUMN) if column.is_ordered else column.bins
        if parent:
            yield _Simpler(parent, (pattern, None), (parent, pattern), choices * len(columns))
        for codes in _simpler_codes(column, selector):
            simpler = (*before, selector._replace(codes=codes), *after)
            if codes > selector.codes:
                yield _Simpler(
                    simpler,
                    (pattern, None),
                    (simpler, pattern),
                    choices * _CHOICES_IN_A_COLUMN**column.is_ordered,
                    not column.is_ordered,
                )
            else:
                yield _Simpler(simpler, (pattern, simpler), (parent, pattern), choices, True)


def _simpler_codes(column: Column, selector: Selector) -> Iterator[int]:
    present = code_range(0, column.bins)
    if selector.codes >= present:
        return
    if column.is_ordered:
        start, stop = code_span(selector.codes)
        opened = {code_range(0, stop), code_range(start, column.bins)} - {selector.codes}
        yield from sorted(opened if column.has_missing else opened - {present})
    elif listed_count(column, selector) > 1:
        listed = selector.codes ^ present if selector.negated else selector.codes
        yield from (selector.codes ^ 1 << code for code in range(column.bins) if listed >> code & 1)


def _contrasts(simpler: Sequence[_Simpler], cells: Cells, sign: float | None) -> Floats:
    """The t statistic of `kept` against `other`; of the most telling statistic, if there are several.

    Rows are compared within cells only. Otherwise a condition could pass just by avoiding a listed subgroup.
    """
    patterns = list(
        {pattern: None for step in simpler for pattern in (*step.kept, *step.other) if pattern is not None}
    )
    moments = cells.moments_of(patterns)
    squares = cells.moments_of(patterns, power=2).weight if cells.problem.table.weighted else moments.weight

    def figures(whole: Pattern, part: Pattern | None) -> tuple[Floats, Floats, Floats]:
        """For each cell: the effective size, means and variances of the rows of `whole` outside `part`."""
        rest, rest_squares = moments[patterns.index(whole)], squares[patterns.index(whole)]
        if part is not None:
            rest, rest_squares = (
                rest - moments[patterns.index(part)],
                rest_squares - squares[patterns.index(part)],
            )
        sizes = np.where(rest_squares > 0, rest.weight**2 / np.maximum(rest_squares, 1e-300), 0)
        return sizes, rest.mean, rest.variance

    def contrast(step: _Simpler) -> float:
        kept, kept_mean, kept_variance = figures(*step.kept)
        other, other_mean, other_variance = figures(*step.other)
        precision = kept * other / np.maximum(kept + other, 1)
        pooled = (kept[:, None] * kept_variance + other[:, None] * other_variance) / np.maximum(
            kept + other - 2, 1
        )[:, None]
        t = precision @ (kept_mean - other_mean) / np.sqrt(np.maximum(precision @ pooled, 1e-18))
        return _tempered(float((np.abs(t) if sign is None else sign * t).max()), float(precision.sum()))

    return np.array([contrast(step) for step in simpler])


def _tempered(t: float, rows: float) -> float:
    """A few rows far out are much likelier than a bell curve says, if a class is rare or a tail is long.

    This reads them by Poisson's tail, as rows that each stray by the difference seen. A difference that
    is small beside the spread keeps its t.
    """
    ratio = t * t / max(rows, 1e-9)
    return t if t <= 0 or ratio < 1e-6 else sqrt(2 * rows * ((1 + 1 / ratio) * log1p(ratio) - 1))
