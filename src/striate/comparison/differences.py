"""Both groups' figures within sets of rows, and their difference with its interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
lazy from scipy.special import stdtrit

from striate.arrays import Floats
from striate.comparison.result import Difference, GroupFigures
from striate.comparison.sample import Sample
from striate.counting.rows import RowBlock, Rows
from striate.measures.estimate import Estimate
from striate.measures.questions.tally import Tally, quotient, to_estimates
from striate.rules.selectors import Pattern
from striate.sampling.correlation import Correlation
from striate.sampling.design import UNITS_FOR_A_SANDWICH, cluster_sums

_Z = 1.959964
_SIDES = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class GroupSums:
    """Sums for each group and pattern, as (2, patterns) arrays. The first pattern is all rows."""

    sample: Sample
    patterns: Sequence[Pattern]
    sizes: Floats
    amounts: Floats
    exposures: Floats

    @classmethod
    def of(cls, sample: Sample, patterns: Sequence[Pattern]) -> GroupSums:
        tally = Tally.of(sample.rows, patterns)
        sizes = np.array([_of_group(sample.rows, group).sizes(tally.patterns) for group in (0, 1)], float)
        sums = tally.sums(lambda y, x, tame, g: _by_group([y, x], g))
        return cls(sample, tally.patterns, sizes, *sums.reshape(2, 2, -1))

    @cached_property
    def levels(self) -> Floats:
        return np.where(self.sizes > 0, quotient(self.amounts, self.exposures), np.nan)

    @cached_property
    def shares(self) -> Floats:
        return np.nan_to_num(quotient(self.exposures, self.exposures[:, :1])).clip(0, 1)

    @cached_property
    def totals(self) -> Floats:
        """By the weights as the user gave them."""
        return self.amounts * self.sample.weight_unit

    def differences(self, stretches: Floats | float = 1.0) -> list[Difference]:
        """`stretches` are (patterns, 2) factors on how far the intervals reach down and up."""
        metric = self.sample.metric
        values, centres, reaches = self._of_levels() if metric else self._of_shares()
        intervals = centres[:, None] + reaches[:, None] * _SIDES * stretches
        intervals = intervals.clip(-1, 1) if metric is None or metric.name == "rate" else intervals
        is_relative = metric is None or (self.levels[:, 0] > 0).all()
        figures = self.levels if metric else self.shares
        details = {"ratio": quotient(figures[1], figures[0])} if is_relative else {}
        estimates = to_estimates(
            "difference" if metric else "difference in share", values, intervals, details
        )
        return [
            Difference(size=int(self.sizes[:, index].sum()), estimate=own, groups=self._figures(index))
            for index, own in enumerate(estimates)
        ]

    def elsewhere(self) -> list[Estimate]:
        """The difference outside each pattern."""
        first, second = quotient(*(own[:, :1] - own for own in (self.amounts, self.exposures)))
        values = np.where((self.sizes < self.sizes[:, :1]).all(axis=0), second - first, np.nan)
        details = {"ratio": quotient(second, first)} if (self.levels[:, 0] > 0).all() else {}
        return to_estimates("difference", values, np.full((len(values), 2), np.nan), details)

    def of_totals(self) -> Estimate:
        """The difference of all rows' totals. How many rows a group has is taken to be chance too."""
        unit, totals = self.sample.weight_unit, self.totals[:, 0]
        [[squares]] = Tally.of(self.sample.rows).sums(lambda y, x, tame, g: [y * y], 2)
        effect = self._design_effect((), np.zeros(2), np.ones(2))
        value = totals[1] - totals[0]
        volume = np.diff(self.exposures[:, 0]) * unit * self.levels[:, 0].mean()
        interval = value + _Z * unit * np.sqrt(squares * effect) * _SIDES
        return to_estimates("difference in total", value[None], interval[None], {"volume": volume})[0]

    def _figures(self, index: int) -> tuple[GroupFigures, GroupFigures]:
        has_metric = self.sample.metric is not None
        first, second = (
            GroupFigures(
                size=int(self.sizes[at]),
                share=self.shares[at],
                value=self.levels[at] if has_metric and np.isfinite(self.levels[at]) else None,
                total=self.totals[at] if has_metric else None,
            )
            for at in ((0, index), (1, index))
        )
        return first, second

    @cached_property
    def _squares(self) -> Floats:
        """With squared weights, the sums of e², e x and x², where e is what the group's level leaves of y."""
        levels = self.sample.levels

        def products(y: Floats, x: Floats, tame: Floats, g: Floats) -> list[Floats]:
            e = y - x * np.where(g, levels[1], levels[0])
            return _by_group([e * e, e * x, x * x], g)

        return Tally.of(self.sample.rows, self.patterns[1:]).sums(products, 2).reshape(3, 2, -1)

    @property
    def _effective_sizes(self) -> Floats:
        """Kish's."""
        return np.minimum(quotient(self.exposures**2, self._squares[2]), self.sizes)

    def _of_levels(self) -> tuple[Floats, Floats, Floats]:
        """The differences, and the centres and half widths of their intervals."""
        assert self.sample.metric
        levels, sizes = self.levels, self._effective_sizes
        if self.sample.metric.name == "rate":
            centres, reaches = _agresti_caffo(levels, sizes)
        else:  # Welch's interval, with the sandwich variance of a ratio.
            shifts, (ee, ex, xx) = levels - self.sample.levels[:, None], self._squares
            squares = np.maximum(ee - 2 * shifts * ex + shifts**2 * xx, 0)
            variances = quotient(squares, self.exposures**2) * quotient(self.sizes, self.sizes - 1)
            parts = quotient(variances, variances.sum(axis=0))
            dof = np.nan_to_num(1 / quotient(parts**2, np.maximum(sizes - 1, 1)).sum(axis=0), nan=1)
            centres, reaches = levels[1] - levels[0], stdtrit(dof, 0.975) * np.sqrt(variances.sum(axis=0))
        effects = list(map(self._design_effect, self.patterns, levels.T, self.exposures.T, strict=True))
        return levels[1] - levels[0], centres, reaches * np.sqrt(effects)

    def _of_shares(self) -> tuple[Floats, Floats, Floats]:
        centres, reaches = _agresti_caffo(self.shares, self._effective_sizes[:, :1])
        effects = self.sample.assignment.effects_against_rest(self.sample.rows, self.patterns)
        return self.shares[1] - self.shares[0], centres, reaches * np.sqrt(effects)

    def _design_effect(self, pattern: Pattern, levels: Floats, exposures: Floats) -> float:
        """The cluster-robust variance of a difference over that of independent rows.

        It is below 1 where units are in both groups, and so are compared with themselves.
        """
        rows, effect = self.sample.rows, 1.0
        if not (self.sample.design.candidates and np.isfinite(levels).all()):
            return effect
        influence = partial(_influence, levels, exposures.min() / exposures)
        largest: float = rows.shards.reduce(
            lambda shard: float(np.abs(influence(shard)).max(initial=1e-300)), max
        )
        for clusters in self.sample.design.candidates:
            sums = cluster_sums(rows, clusters, lambda shard: influence(shard) / largest, [pattern], index=0)
            units, squares = np.count_nonzero(sums.weight), sums.squares.sum()
            if units < 2 or squares <= 0:
                continue
            own = Correlation.of(clusters, sums, 2)
            added = own.added_variance(sums.weight, sums.square_weight) / sums.square_weight.sum()
            if clusters.grouping.is_time:
                effect = max(effect, 1 + float(added) * own.is_clear)
                continue
            robust = (sums.residual**2).sum() / squares * units / max(int(units) - 2, 1)
            effect = robust if units >= UNITS_FOR_A_SANDWICH else max(robust, 1)
            effect *= (stdtrit(max(int(units) - 2, 1), 0.975) / _Z) ** 2
        return float(effect)


def _influence(levels: Floats, scales: Floats, shard: RowBlock) -> Floats:
    """In proportion to how far each row moves the difference."""
    _, x, tame, g = shard.observed
    first, second = (scale * (tame - level * x) for level, scale in zip(levels, scales, strict=True))
    return np.asarray(np.where(g, second, -first) * shard.is_active)


def _agresti_caffo(rates: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The centre and half width of the interval of a difference of rates, which holds near 0 and 1 too."""
    pulled = (rates * sizes + 1) / (sizes + 2)
    return pulled[1] - pulled[0], _Z * np.sqrt((pulled * (1 - pulled) / (sizes + 2)).sum(axis=0))


def _by_group(terms: Sequence[Floats], g: Floats) -> list[Floats]:
    return [term * inside for term in terms for inside in (1 - g, g)]


def _of_group(rows: Rows, group: int) -> Rows:
    return rows.map(lambda shard: shard.keeping(shard.observed[3] == group))
