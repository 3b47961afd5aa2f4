"""What the subgroups listed so far explain, and what they leave.

The listed rules cut the table into cells: sets of rows that satisfy the same rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from striate.arrays import Array, Floats, Mask
from striate.counting.bitsets import to_mask
from striate.counting.rows import RowBlock
from striate.counting.sums import Moments
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern
from striate.sampling.design import Design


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
        return self.problem.builder.moments(patterns, len(self), power)

    @cached_property
    def moments(self) -> Moments:
        return self.moments_of([()])[0]

    @cached_property
    def design(self) -> Design:
        """The sampling design, given what the listed rules explain."""
        design, rows = self.problem.target.design, self.problem.builder.rows
        return design.fitted(rows, len(self), 1 + len(self.listed)) if self.listed else design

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

    @cached_property
    def additive_fit(self) -> Floats:
        """Each cell's statistics, as a least-squares fit on the listed rules' indicators predicts them."""
        design, roots = (
            np.column_stack([np.ones(len(self)), self.members]),
            np.sqrt(self.moments.weight)[:, None],
        )
        return np.asarray(design @ np.linalg.lstsq(design * roots, self.moments.mean * roots)[0])

    @property
    def explained(self) -> float:
        """The share of the statistics' variance that the additive fit explains."""
        whole = self.moments.total()
        left = self.moments.squares_about(self.additive_fit).sum()
        return float(1 - left / max(whole.squares_about(whole.mean).sum(), 1e-300))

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
        return Residuals(self, replace(self.problem, builder=builder))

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
