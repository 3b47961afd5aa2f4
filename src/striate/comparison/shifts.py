"""How each column's distribution differs between the groups."""

from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
lazy from scipy.special import chdtrc

from striate.arrays import Floats
from striate.comparison.sample import Sample
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import RowBlock
from striate.data.column import Column
from striate.data.table import Table
from striate.measures.problem import Problem
from striate.measures.signed import SignedKind
from striate.options.search import FindOptions
from striate.rules.selectors import Pattern, Selector
from striate.subgroups.beam import Refiner
from striate.subgroups.goal import Goal

# The chance that any column of two alike groups is said to differ.
ALPHA = 0.01
_BUCKETS, _MIN_EXPECTED = 10, 5
_SEPARATED, _MIN_SEPARATED_ROWS = 0.97, 10


class Shift(NamedTuple):
    """A column, and the condition on it that tells the groups apart best."""

    name: str
    pattern: Pattern
    distance: float
    p_adjusted: float


@dataclass(frozen=True)
class Distributions:
    """For each column and code: the rows, both groups' weights, and with weights the variance of their excess."""

    table: Table
    histograms: list[Floats]

    @classmethod
    def of(cls, sample: Sample) -> Distributions:
        table, share = sample.table, sample.share
        if not table.columns:
            return cls(table, [])

        def statistics(shard: RowBlock) -> Floats:
            g = shard.observed[3]
            return (
                np.stack([g, shard.weights * (g - share) ** 2], axis=1) if len(shard.weights) else g[:, None]
            )

        builder = HistogramBuilder.of(
            sample.rows, Statistics(np.ones(1 + table.weighted), statistics), once=True
        )
        root = builder.root
        second = root.statistics[:, 0]
        lanes = np.stack(
            [root.rows, np.maximum(root.weight - second, 0), second, root.statistics[:, -1]], axis=1
        )
        return cls(table, np.split(lanes, table.offsets[1:-1]))

    def giveaways(self) -> list[Column]:
        """The columns whose value alone tells a row's group."""
        columns = self.table.columns
        return [own for own, lanes in zip(columns, self.histograms, strict=False) if _separates(own, lanes)]

    def shifts(self, sample: Sample, among: Sequence[Column], options: FindOptions) -> list[Shift]:
        """Those of the columns that differ by more than chance, most first."""
        table = self.table
        indices = sorted(table.index_of(column.name) for column in among)
        tests = {
            index: _test(table.columns[index], self.histograms[index], table.weighted) for index in indices
        }

        def p_value(index: int, effect: float = 1.0) -> float:
            statistic, dof, _ = tests[index]
            return min(float(chdtrc(dof, statistic / effect)) * len(indices), 1.0) if dof else 1.0

        if not (suspects := [index for index in indices if p_value(index) <= ALPHA]):
            return []
        patterns = dict(self._best_conditions(sample, suspects, options))
        # Rao and Scott's correction, by the design effect where the column differs most.
        effects = sample.assignment.effects_against_rest(sample.rows, patterns.values())
        found = [
            Shift(table.columns[index].name, pattern, tests[index][2], p_value(index, effect))
            for (index, pattern), effect in zip(patterns.items(), effects.tolist(), strict=True)
        ]
        return sorted((own for own in found if own.p_adjusted <= ALPHA), key=lambda own: -own.distance)

    def _best_conditions(
        self, sample: Sample, indices: Sequence[int], options: FindOptions
    ) -> Iterator[tuple[int, Pattern]]:
        target, table = sample.of_group, sample.table
        others = set(table.names) - {table.columns[index].name for index in indices}
        target = replace(target, rows=replace(target.rows, table=table.without(others)))
        problem = Problem.of(target, SignedKind("contrast").fit(target))
        options = replace(options, max_values=min(options.max_values or 3, 3))
        best: dict[int, Selector] = {}
        half = target.rows.count / 2
        # A condition ties with its opposite, and the smaller side says more.
        hits = Refiner(problem, Goal(options, "both", 1)).refinements([()])
        for hit in sorted(hits, key=lambda hit: -hit.merit * (0.9 if hit.rows > half else 1)):
            best.setdefault(hit.pattern[0].column, hit.pattern[0])
        return ((indices[at], (selector._replace(column=indices[at]),)) for at, selector in best.items())


def _shares(lanes: Floats) -> Floats:
    """(2, codes)."""
    return np.asarray((lanes[:, 1:3] / np.maximum(lanes[:, 1:3].sum(axis=0), 1e-300)).T)


def _separates(column: Column, lanes: Floats) -> bool:
    rows, (first, second) = lanes[:, 0], _shares(lanes)
    if rows.sum() * lanes[:, 1:3].sum(axis=0).min() < _MIN_SEPARATED_ROWS * lanes[:, 1:3].sum():
        return False
    if not column.is_ordered:  # A value of a few rows is in one group by chance.
        return bool(np.abs(second - first)[rows >= _MIN_EXPECTED].sum() / 2 >= _SEPARATED)
    gaps = np.cumsum(second - first)
    # Two months share at most the week in which one ends.
    is_shared = (first > 0) & (second > 0)
    only_touch = (
        is_shared.sum() == 1 and np.abs(gaps).max() >= 1 - np.maximum(first, second)[is_shared][0] - 1e-9
    )
    is_fine = only_touch and max(first[is_shared][0], second[is_shared][0]) < 0.3
    return bool(np.ptp(gaps) >= _SEPARATED or is_fine)


def _test(column: Column, lanes: Floats, is_weighted: bool) -> tuple[float, int, float]:
    """Pearson's statistic, its degrees of freedom, and the total variation distance, on tenths or on values."""
    if column.is_ordered and np.count_nonzero(lanes[:-1, 0]) > _BUCKETS * (2.4 if column.is_cyclic else 1):
        rows = lanes[:-1, 0]
        tenths = (np.cumsum(rows) - rows / 2) * _BUCKETS // rows.sum()
        lanes = np.add.reduceat(lanes, [*np.flatnonzero(np.diff(tenths, prepend=-1)), len(rows)])
    weights = lanes[:, 1:3].sum(axis=0)
    share = weights[1] / weights.sum()
    is_rare = lanes[:, 0] * min(share, 1 - share) < _MIN_EXPECTED
    lanes = np.vstack([lanes[~is_rare], lanes[is_rare].sum(axis=0)])
    distance = float(np.abs(np.diff(_shares(lanes), axis=0)).sum() / 2)
    lanes = lanes[lanes[:, 0] * min(share, 1 - share) >= 1]
    rows, first, second, squares = lanes.T
    variance = rows * share * (1 - share)
    if is_weighted:  # The weights may go with the column, or with the group.
        variance = np.maximum(squares, (first + second) ** 2 / rows * share * (1 - share))
    excess = second - share * (first + second)
    return float((excess**2 / np.maximum(variance, 1e-300)).sum()), max(len(rows) - 1, 0), distance
