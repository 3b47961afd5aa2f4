"""Variances for a question's residuals, which differ from row to row.

The search takes a row's variance to be in proportion to its weight. A group that is only noisier than that would
pass for a finding, so each variance is also measured on the group's own rows (the sandwich), and the larger counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats
from striate.counting.sums import Moments
from striate.rules.selectors import Pattern
from striate.sampling.design import Design
from striate.subgroups.cells import RuleCells


class Contrast(NamedTuple):
    """The excess of some rows over others of the same cells, and its variance: `assumed` and `measured`."""

    excess: Floats
    assumed: Floats
    measured: Floats

    @classmethod
    def between(cls, plain: Sequence[Moments], squared: Sequence[Moments], skew: float = 0.0) -> Contrast:
        """Each holds the (sets, cells) moments of both sides, with the weights to the power 1 or 2.

        With a `skew`, an excess raises the measured variance by itself, as more events do. A test that allows for
        skew need not count that in full, and keeps the third that Bernstein's inequality does.
        """
        own, other = plain
        both = own + other
        share = (own.weight / both.weight.clip(1e-300))[..., None]
        inside, outside = (side.squares_about(both.mean).clip(0) for side in squared)
        excess = (1 - share) * own.sums - share * other.sums
        due_to_excess = (skew * excess * (1 - 2 * share)).sum(axis=1).clip(0)
        return cls(
            excess.sum(axis=1),
            (share * (1 - share) * (inside + outside)).sum(axis=1),
            ((1 - share) ** 2 * inside + share**2 * outside).sum(axis=1) - 2 / 3 * due_to_excess,
        )

    @classmethod
    def with_the_rest(cls, cells: RuleCells, patterns: Sequence[Pattern]) -> Contrast:
        plain, squared = (cells.moments_of([(), *patterns], power) for power in (1, 2))
        return cls.with_the_first(plain, squared, cells.problem.measure.skew)

    @classmethod
    def with_the_first(cls, plain: Moments, squared: Moments, skew: float = 0.0) -> Contrast:
        """Of each later set against the rest of the first."""
        return cls.between([plain[1:], plain[:1] - plain[1:]], [squared[1:], squared[:1] - squared[1:]], skew)

    @property
    def z(self) -> Floats:
        return np.asarray(self.excess / np.sqrt(self.variance.clip(1e-300)))

    @property
    def variance(self) -> Floats:
        return np.maximum(self.assumed, self.measured)


def own_z(cells: RuleCells, patterns: Sequence[Pattern]) -> Floats:
    """How far each pattern lies from all other rows in standard errors, whatever is listed."""
    plain, squared = (cells.moments_of([(), *patterns], power).total(1)[:, None] for power in (1, 2))
    return Contrast.with_the_first(plain, squared).z


def discounts(cells: RuleCells, patterns: Sequence[Pattern], design: Design) -> Floats:
    """Factors on merits, for the variance that the search did not assume. A shuffle's best merit gets one too."""
    if not (patterns and cells.problem.measure.is_uneven):
        return np.ones(len(patterns))
    contrast = Contrast.with_the_rest(cells, patterns)
    effects = design.effects_against_rest(cells.problem.builder.rows, patterns)
    return np.asarray(np.sqrt((contrast.assumed / contrast.variance.clip(1e-300))[:, 0] / effects))
