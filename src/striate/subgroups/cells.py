"""What the subgroups listed so far explain, and what they leave.

The listed rules cut the table into cells: sets of rows that satisfy the same rules.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from striate.arrays import Array, Floats, Mask
from striate.counting.bitsets import to_mask
from striate.counting.rows import RowBlock
from striate.counting.sums import Moments, Sums
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern
from striate.sampling.design import Design

_MAX_KNOWN = 1 << 21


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
        known = self._known[power := power if self.problem.table.weighted else 1]
        if unknown := list(dict.fromkeys(pattern for pattern in patterns if pattern not in known)):
            if len(known) * len(self) * len(self.problem.builder.bounds) > _MAX_KNOWN:
                known.clear()
                unknown = list(dict.fromkeys(patterns))
            counted = self.problem.builder.moments(unknown, len(self), power)
            lanes = np.concatenate([counted.weight[..., None], counted.sums, counted.squares], axis=2)
            known.update(zip(unknown, lanes, strict=True))
        width = len(self.problem.builder.bounds)
        lanes = np.array([known[pattern] for pattern in patterns]).reshape(-1, len(self), 1 + 2 * width)
        return Moments(lanes[..., 0], lanes[..., 1 : 1 + width], lanes[..., 1 + width :])

    @cached_property
    def _known(self) -> dict[int, dict[Pattern, Floats]]:
        return defaultdict(dict)

    @cached_property
    def moments(self) -> Moments:
        return self.moments_of([()])[0]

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
            indices = np.flatnonzero(to_mask(shard.select(packed)[0], len(cells)))
            cells[indices] = moved[cells[indices]]
            return replace(shard, cells=cells)

        within = np.concatenate([inside == rows, np.ones(is_cut.sum(), bool)])
        members = np.column_stack([np.concatenate([self.members, self.members[is_cut]]), within])
        return RuleCells(
            replace(self.problem, builder=self.problem.builder.regrouped(regroup)),
            (*self.listed, pattern),
            members,
        )

    def without(self, pattern: Pattern) -> RuleCells:
        """With one rule fewer."""
        members = np.delete(self.members, self.listed.index(pattern), axis=1)
        numbers: dict[bytes, int] = {}
        merged = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in members])
        builder = self.problem.builder.regrouped(
            lambda shard: replace(shard, cells=merged.astype(shard.cells.dtype).take(shard.cells))
        )
        return RuleCells(
            replace(self.problem, builder=builder),
            tuple(own for own in self.listed if own != pattern),
            members[np.unique(merged, return_index=True)[1]],
        )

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
        return np.asarray(
            self.moments.total().mean + indicators @ (inverse @ (indicators.T @ self.moments.sums))
        )

    def inflation(self, patterns: Sequence[Pattern]) -> Floats:
        """The variance of each pattern's indicator, over what the listed ones leave of it."""
        if not self.listed:
            return np.ones(len(patterns))
        indicators, _, inverse = self._regression
        inside = self.moments_of(patterns).weight
        weights, products = inside.sum(axis=1), inside @ indicators
        variance = np.maximum(weights - weights**2 / self.moments.weight.sum(), 1e-300)
        return np.asarray(1 / np.maximum(1 - (products @ inverse * products).sum(axis=1) / variance, 1e-3))

    @cached_property
    def _squares(self) -> float:
        whole = self.moments.total()
        return max(float(whole.squares_about(whole.mean).sum()), 1e-300)

    def gain_of(self, pattern: Pattern) -> float:
        """What listing the pattern would add to `explained`."""
        inside, total = self.moments_of([pattern])[0], self.moments.weight.sum()
        excess, weight = inside.sums.sum(axis=0) - inside.weight @ self.additive_fit, inside.weight.sum()
        variance = max(weight - weight**2 / total, 1e-300) / self.inflation([pattern])[0]
        return float(excess @ excess / variance / self._squares)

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
            gains.append(own[index] / self._squares)
            factors = gram[:, index, None] / variance[index]
            excess, gram = excess - factors * excess[index], gram - factors * gram[index]
        return order, np.array(gains)

    @property
    def last_gains(self) -> Floats:
        """What each listed rule adds to all the others."""
        indicators, _, inverse = self._regression
        slopes = inverse @ (indicators.T @ self.moments.sums)
        return np.asarray((slopes**2).sum(axis=1) / inverse.diagonal() / self._squares)

    @cached_property
    def explained(self) -> float:
        """The share of the statistics' variance that the additive fit explains."""
        return float(1 - self.moments.squares_about(self.additive_fit).sum() / self._squares)

    @property
    def deviation(self) -> float:
        """The statistics' standard deviation within cells."""
        return float(
            np.sqrt(
                (self.moments.variance.sum(axis=1) * self.moments.weight).sum() / self.moments.weight.sum()
            )
        )

    def residuals(self, exact: bool = False) -> Residuals:
        """What the additive fit leaves, or with `exact` what the cells' own means leave."""
        shifts = self.moments.total().mean - (self.moments.mean if exact else self.additive_fit)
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

    def totals(self, patterns: Sequence[Pattern]) -> Sums:
        """As the problem's builder gives them, but from the cells' moments, which are mostly known."""
        inside, builder = self.cells.moments_of(patterns), self.problem.builder
        sums = builder.blank(len(patterns))
        sums.weight[:] = inside.weight.sum(axis=1)
        if self.problem.table.weighted:
            sums.rows[:] = self.cells.moments_of(patterns, power=0).weight.sum(axis=1)
        sums.statistics[:] = inside.sums.sum(axis=1) + inside.weight @ self.shifts
        return sums

    @cached_property
    def whole(self) -> Sums:
        return self.totals([()])[0]
