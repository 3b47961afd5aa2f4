"""The difference between the groups as a question for the search: where is it another than elsewhere?

It is the target's slope on the group, once what the other columns predict of each is taken out (Robinson's
partialling-out, as in the R-learner). Otherwise a segment with a high level, or with a changed share, would
pass for one with another difference.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from striate.arrays import Floats
from striate.comparison.sample import Sample, refitted
from striate.counting.rows import RowBlock, Rows
from striate.measures.questions.partialling import predictions
from striate.measures.questions.question import sample_of, with_residuals
from striate.measures.questions.tally import Tally, quotient
from striate.measures.target import Target
from striate.rules.selectors import Pattern

_MIN_RELATIVE_HAZARD = 0.05
_EVEN = 0.03
_ROUNDING = 1e-12


def difference_target(sample: Sample, is_balanced: bool) -> Target | None:
    """None if the difference is the same in every row. With `is_balanced`, no column predicts the group.

    Its rows have observed two more values, whose sums' quotient is the adjusted difference.
    """
    assert sample.metric
    name, share, (first, second) = sample.metric.name, sample.share, sample.levels
    has_exposures, is_relative = name in ("ratio", "hazard"), name == "hazard"
    if is_relative and not first * second:
        return None

    def scaled(shard: RowBlock) -> tuple[Floats, Floats]:
        """Amounts and exposures without the overall difference. That of hazards is a factor."""
        _, x, tame, g = shard.observed
        level = np.where(g, second, first)
        return (tame, x * level) if is_relative else (tame - x * level, x)

    def values(shard: RowBlock) -> list[Floats]:
        y, x = scaled(shard)
        return [y / x.clip(1e-300) * (x > 0), shard.observed[3]][: 1 if is_balanced else 2]

    def weights(shard: RowBlock) -> Floats:
        own = shard.block.weights
        return scaled(shard)[1] * (own if len(own) else 1) if has_exposures else own

    design = sample.design if sample.design.correlations else sample.assignment
    fit = predictions(sample.rows, design, values, weights)
    predicted = fit.of
    usual = share * second / (share * second + (1 - share) * first) if is_relative else share

    def partialled(shard: RowBlock) -> RowBlock:
        (y, x), (level, *chances) = scaled(shard), predicted(shard)
        g = shard.observed[3] - (usual if is_balanced else chances[0].clip(0, 1))
        expected = x * level.clip(_MIN_RELATIVE_HAZARD) if is_relative else x * level
        terms = g * (y - expected), g * g * (expected if is_relative else x)
        return replace(shard, observed=(*shard.observed, *terms))

    rows = sample.rows.map(partialled)
    products, squares = Tally.of(rows).sums(lambda *observed: observed[4:])[:, 0]
    slope = products / squares if squares else 0.0
    # Where the chance of either group is about the same for all rows, so is the weight to expect.
    is_even = not has_exposures and (is_balanced or _is_even(rows))

    def residuals(*observed: Floats) -> tuple[Floats, Floats | None]:
        return observed[4] - slope * observed[5], None if is_even else observed[5]

    def largest(shard: RowBlock) -> Floats:
        both = residuals(*shard.observed)[0], shard.observed[2]
        return np.array([np.abs(own).max(initial=0, where=shard.is_active) for own in both])

    left, scale = np.max(rows.shards.reduce(lambda shard: [largest(shard)]), axis=0)
    if left <= _ROUNDING * scale:
        return None
    target = with_residuals(Target((), rows, tuple(fit.notes)), sample.metric.label, residuals)
    return replace(target, design=refitted(target, sample.design))


def _is_even(rows: Rows) -> bool:
    """With p the chance of the second group, a row's weight is p² or (1 − p)², and p (1 − p) is expected."""
    roots = np.sqrt(np.sort(sample_of(Target((), rows))[5]))
    expected = roots * (1 - roots)
    return bool(expected.std() <= _EVEN * expected.mean())


def adjusted_differences(sample: Sample, rows: Rows, patterns: Sequence[Pattern]) -> list[float | None]:
    """Between rows that are alike in the columns: of all `rows`, which are the target's, and within each pattern."""
    products, squares = Tally.of(rows, patterns).sums(lambda *observed: observed[4:])
    found = quotient(products, squares) + np.diff(sample.levels)
    return [own if np.isfinite(own) else None for own in found.tolist()]
