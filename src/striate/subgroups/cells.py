"""What the subgroups listed so far explain, and what they leave.

The listed rules cut the table into cells: sets of rows that satisfy the same rules.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import sumprod
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Floats, Mask
from striate.counting.bitsets import renumber
from striate.counting.rows import RowBlock
from striate.counting.sums import Moments, Sums
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern
from striate.sampling.design import Design

_MAX_KNOWN = 1 << 21


class Outline(NamedTuple):
    """A pattern beside the listed rules. `shared` counts its rows in each of those.

    `shift` is its mean less the overall one, in standard deviations of the statistic where that is most.
    `inflation` is the variance of its indicator, over what the listed ones leave of it.
    """

    rows: float
    shift: float
    inflation: float
    shared: list[float]


@dataclass(frozen=True)
class RuleCells:
    """`members[cell, rule]` says whether a cell lies within a listed rule. Rows know their cells."""

    problem: Problem
    listed: tuple[Pattern, ...]
    members: Mask

    @classmethod
    def whole(cls, problem: Problem) -> RuleCells:
        return cls(problem, (), np.zeros((1, 0), bool))

    def __len__(self) -> int:
        return len(self.members)

    def moments_of(self, patterns: Sequence[Pattern], power: int = 1) -> Moments:
        """For each pattern and cell."""
        return Moments.of(self.lanes_of(patterns, power))

    def lanes_of(self, patterns: Sequence[Pattern], power: int = 1) -> Floats:
        """`moments_of` as one array, which must not be written to."""
        builder = self.problem.builder
        known = self._known[power := power if builder.table.weighted else 1]
        if unknown := list(dict.fromkeys([pattern for pattern in patterns if pattern not in known])):
            if len(known) * len(self) * len(builder.bounds) > _MAX_KNOWN:
                known.clear()
                unknown = list(dict.fromkeys(patterns))
            counted = builder.moment_lanes(unknown, len(self), power)
            known.update(zip(unknown, counted, strict=True))
            if len(unknown) == len(patterns):
                return counted
        if len(patterns) == 1:
            return known[patterns[0]][None]
        return np.array([known[pattern] for pattern in patterns])

    def outlines(self, patterns: Sequence[Pattern]) -> list[Outline]:
        if unknown := [pattern for pattern in patterns if pattern not in self._outlines]:
            lanes, count = self.lanes_of(unknown), len(self.listed)
            totals, all_weight = lanes[..., 0].sum(axis=1), self.overall.weight.item()
            shifts = (totals[:, 1:] / np.maximum(totals[:, :1], 1e-300) - self._mean) / self._spread
            if len(self._mean) > 1:
                shifts = np.take_along_axis(shifts, np.abs(shifts).argmax(axis=1, keepdims=True), 1)
            products = sizes = (lanes[:, :, 0, 0] @ self._projection).tolist()
            if self.problem.table.weighted:
                sizes = (self.lanes_of(unknown, power=0)[:, :, 0, 0] @ self._projection).tolist()
            for pattern, [shift], own, rows in zip(unknown, shifts.tolist(), products, sizes, strict=True):
                variance = max(own[0] - own[0] ** 2 / all_weight, 1e-300)
                predicted = sumprod(own[1 + count : 1 + 2 * count], own[1 + 2 * count :])
                inflation = 1 / max(1 - predicted / variance, 1e-3)
                self._outlines[pattern] = Outline(rows[0], shift, inflation, rows[1 : 1 + count])
        return [self._outlines[pattern] for pattern in patterns]

    @cached_property
    def _known(self) -> dict[int, dict[Pattern, Floats]]:
        return defaultdict(dict)

    @cached_property
    def _outlines(self) -> dict[Pattern, Outline]:
        return {}

    @cached_property
    def _projection(self) -> Floats:
        """For each cell: 1, its indicators, those centred, and those times the inverse of their Gram matrix."""
        indicators, _, inverse = self._regression
        return np.concatenate(
            [np.ones((len(self), 1)), self.members, indicators, indicators @ inverse], axis=1
        )

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.lanes_of([()])[0])

    @cached_property
    def overall(self) -> Moments:
        return Moments.of(self.lanes_of([()])[0].sum(axis=0))

    @cached_property
    def _mean(self) -> Floats:
        return self.overall.mean

    @cached_property
    def _spread(self) -> Floats:
        return np.sqrt(np.maximum(self.overall.variance, 1e-18))

    @cached_property
    def design(self) -> Design:
        """The sampling design, given what the listed rules explain."""
        design, rows = self.problem.target.design, self.problem.builder.rows
        return design.fitted(rows, len(self), 1 + len(self.listed)) if self.listed else design

    @cached_property
    def reaches(self) -> Floats | None:
        return self.problem.measure.reach(self.problem.builder, self.moments.mean)

    def split(self, pattern: Pattern) -> RuleCells:
        """With one more rule listed."""
        rows, inside = self.moments_of([(), pattern], power=0).weight
        is_cut = (inside > 0) & (inside < rows)
        # The rows of a cut cell that satisfy the rule move to a new cell.
        moved = np.where(is_cut, len(self) + np.cumsum(is_cut) - 1, np.arange(len(self)))
        kind = np.uint16 if moved.max() < 1 << 16 else np.uint32
        packed = self.problem.builder.rows.pack([pattern])

        def regroup(shard: RowBlock) -> RowBlock:
            cells: Array = shard.cells.astype(kind) if len(shard.cells) else np.zeros(shard.block.rows, kind)
            renumber(cells, shard.select(packed)[0], moved)
            return replace(shard, cells=cells)

        within = np.concatenate([inside == rows, np.ones(is_cut.sum(), bool)])
        members = np.column_stack([np.concatenate([self.members, self.members[is_cut]]), within])
        problem = replace(self.problem, builder=self.problem.builder.regrouped(regroup))
        every, own = self.lanes_of([(), pattern])
        lanes = np.concatenate([every - own * is_cut[:, None, None], own[is_cut]])
        return RuleCells(problem, (*self.listed, pattern), members)._knowing(lanes)

    def without(self, pattern: Pattern) -> RuleCells:
        """With one rule fewer."""
        members = np.delete(self.members, self.listed.index(pattern), axis=1)
        numbers: dict[bytes, int] = {}
        keys = np.packbits(np.column_stack([members, np.ones(len(members), bool)]), axis=1)
        rows = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}")[:, 0].tolist()
        merged = np.array([numbers.setdefault(row, len(numbers)) for row in rows])
        builder = self.problem.builder.regrouped(
            lambda shard: replace(shard, cells=merged.astype(shard.cells.dtype).take(shard.cells))
        )
        kept = np.empty((len(numbers), members.shape[1]), bool)
        kept[merged], every = members, self.lanes_of([()])[0]
        np.add.at(lanes := np.zeros((len(kept), *every.shape[1:])), merged, every)
        listed = tuple(own for own in self.listed if own != pattern)
        return RuleCells(replace(self.problem, builder=builder), listed, kept)._knowing(lanes)

    def _knowing(self, lanes: Floats) -> RuleCells:
        """Sums are exact, so those of all rows follow from the earlier cells without a count."""
        self._known[1][()] = lanes
        return self

    @cached_property
    def _regression(self) -> tuple[Floats, Floats, Floats]:
        """The cells' centred indicators, their Gram matrix, and its inverse."""
        weights = self.moments.weight
        indicators = self.members - weights @ self.members / weights.sum()
        gram = (indicators.T * weights) @ indicators
        # A slight ridge, for rules that add up to all rows.
        return indicators, gram, np.linalg.inv(gram + np.diag(gram.diagonal() * 1e-11 + 1e-300))

    @cached_property
    def additive_fit(self) -> Floats:
        """Each cell's statistics, as a least-squares fit on the listed rules' indicators predicts them."""
        indicators, _, inverse = self._regression
        return np.asarray(self._mean + indicators @ (inverse @ (indicators.T @ self.moments.sums)))

    @cached_property
    def squares(self) -> float:
        """The statistics' sum of squares about their overall means."""
        return max(float(self.overall.squares_about(self._mean).sum()), 1e-300)

    def gain_of(self, pattern: Pattern) -> float:
        """What listing the pattern would add to `explained`."""
        inside, total = Moments.of(self.lanes_of([pattern])[0]), self.overall.weight.item()
        excess, weight = inside.sums.sum(axis=0) - inside.weight @ self.additive_fit, inside.weight.sum()
        variance = max(weight - weight**2 / total, 1e-300) / self.outlines([pattern])[0].inflation
        return float(excess @ excess / variance / self.squares)

    def gains(self, greedy: bool) -> tuple[list[int], Floats]:
        """An order of the listed rules, and what each adds to those before it. With `greedy`, the best comes next."""
        indicators, gram, _ = self._regression
        excess, floor = indicators.T @ self.moments.sums, gram.diagonal() * 1e-9 + 1e-300
        order, gains = list[int](), []
        for place in range(len(gram)):
            variance = np.where(gram.diagonal() > floor, gram.diagonal(), np.inf)
            own = (excess**2).sum(axis=1) / variance
            own[order] = -1
            order.append(index := int(own.argmax()) if greedy else place)
            gains.append(own[index] / self.squares)
            factors = gram[:, index, None] / variance[index]
            excess, gram = excess - factors * excess[index], gram - factors * gram[index]
        return order, np.array(gains)

    @property
    def last_gains(self) -> Floats:
        """What each listed rule adds to all the others."""
        indicators, _, inverse = self._regression
        slopes = inverse @ (indicators.T @ self.moments.sums)
        return np.asarray((slopes**2).sum(axis=1) / inverse.diagonal() / self.squares)

    @cached_property
    def explained(self) -> float:
        """The share of the statistics' variance that the additive fit explains."""
        return float(1 - self.moments.squares_about(self.additive_fit).sum() / self.squares)

    @cached_property
    def deviation(self) -> float:
        """The statistics' standard deviation within cells."""
        return float(
            np.sqrt(
                (self.moments.variance.sum(axis=1) * self.moments.weight).sum() / self.moments.weight.sum()
            )
        )

    def residuals(self, exact: bool = False) -> Residuals:
        """What the additive fit leaves, or with `exact` what the cells' own means leave."""
        shifts = self._mean - (self.moments.mean if exact else self.additive_fit)
        builder = self.problem.builder.shifted(shifts) if len(self) > 1 else self.problem.builder
        return Residuals(self, replace(self.problem, builder=builder), shifts)

    @property
    def is_fit_exact(self) -> bool:
        return len(self) <= len(self.listed) + 1 and bool(
            np.allclose(self.additive_fit, self.moments.mean, rtol=0)
        )


@dataclass(frozen=True)
class Residuals:
    """The problem with what was fitted taken out of each cell's rows, so that any measure scores what is left."""

    cells: RuleCells
    problem: Problem
    shifts: Floats
    _qualities: dict[Pattern, float] = field(default_factory=dict)

    def qualities(self, patterns: Sequence[Pattern]) -> list[float]:
        """As the problem's builder would give them, but from the cells' moments, which are mostly known."""
        if unknown := [pattern for pattern in patterns if pattern not in self._qualities]:
            scores = self.problem.measure.score(self._totals(unknown), self._whole)
            self._qualities.update(zip(unknown, scores.tolist(), strict=True))
        return [self._qualities[pattern] for pattern in patterns]

    def _totals(self, patterns: Sequence[Pattern]) -> Sums:
        inside = self.cells.lanes_of(patterns)[..., 0]
        lanes, is_weighted = inside.sum(axis=1), self.problem.table.weighted
        lanes[:, 1:] += inside[..., 0] @ self.shifts
        if is_weighted:
            lanes = np.insert(lanes, 1, [own.rows for own in self.cells.outlines(patterns)], axis=1)
        return Sums(lanes, 1 + is_weighted, self.shifts.shape[1])

    @cached_property
    def _whole(self) -> Sums:
        return self._totals([()])[0]
