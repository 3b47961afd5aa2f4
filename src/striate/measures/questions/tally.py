"""Sums of what was observed in some sets of rows, from which a question takes its estimates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import batched
from typing import Any

import numpy as np
lazy from scipy.special import stdtrit

from striate.arrays import Array, Floats
from striate.counting.bitsets import Patterns, to_mask
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.kernels import rounders
from striate.counting.rows import RowBlock, Rows
from striate.measures.estimate import Estimate
from striate.rules.selectors import Pattern

POISSON_LIMIT = 3.689  # The upper end of the 95% interval of a count of 0.
_COUNTS_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class Tally:
    """The rows of each pattern, with the table's own weights. The first pattern is all rows.

    `stretches` has, for each, factors on how many standard errors its interval reaches down and up.
    """

    rows: Rows
    patterns: Sequence[Pattern]
    stretches: Floats

    @classmethod
    def of(cls, rows: Rows, patterns: Sequence[Pattern] = (), stretches: Floats | None = None) -> Tally:
        stretches = np.ones((len(patterns), 2)) if stretches is None else stretches
        return cls(rows, [(), *patterns], np.vstack([np.ones(2), stretches]))

    def __len__(self) -> int:
        return len(self.patterns)

    @cached_property
    def is_weighted(self) -> bool:
        return self.rows.shards.reduce(lambda shard: len(shard.block.weights)) > 0

    @cached_property
    def sizes(self) -> Array:
        return self.rows.sizes(self.patterns)

    @cached_property
    def effective_sizes(self) -> Floats:
        """Kish's: as many rows of equal weight as would give a mean the same precision."""
        if not self.is_weighted:
            return self.sizes.astype(float)
        [plain], [squared] = (self.sums(lambda *observed: [1.0], power) for power in (1, 2))
        return np.nan_to_num(quotient(plain**2, squared))

    def sums(self, terms: Callable[..., Sequence[Any]], power: int = 1) -> Floats:
        """The (terms, sets) sums of terms of the observed values, with the weights raised to `power`."""

        def with_terms(shard: RowBlock) -> RowBlock:
            weights = shard.block.weights
            factors = shard.is_active * (weights**power if len(weights) else 1.0)
            found = np.array([term * factors for term in terms(*shard.observed)])
            return replace(shard, outcomes=found, weights=np.zeros(0))

        table, shards = self.rows.table, self.rows.shards
        rows = Rows(
            replace(table, weighted=False), (shards.view if table.is_large else shards.map)(with_terms)
        )
        bounds = rows.shards.reduce(lambda shard: np.abs(shard.outcomes).max(axis=1, initial=0), np.maximum)
        rounder = rounders(bounds, table.rows)[:, None]

        def in_two_parts(shard: RowBlock) -> Floats:
            # What the grid of exact sums would round away is summed too, or one outlier would blur all others.
            coarse = (shard.outcomes + rounder) - rounder
            return np.concatenate([coarse, shard.outcomes - coarse]).T

        statistics = Statistics(np.append(bounds, np.spacing(rounder)), in_two_parts)
        totals = HistogramBuilder.of(rows, statistics, once=True).totals(self.patterns).statistics.T
        return np.asarray(totals[: len(bounds)] + totals[len(bounds) :])

    def histograms(
        self,
        labels: Callable[..., Array],
        size: int,
        power: int = 1,
        term: Callable[..., Floats] | None = None,
    ) -> Iterator[Floats]:
        """For each set in turn, the summed weights of its rows with each label below `size`.

        Each weight is multiplied by the `term`, if there is one, which lies between -1 and 1.
        """
        rounder = rounders(np.ones(1), self.rows.table.rows).item()

        def counted(packed: Patterns, shard: RowBlock) -> Floats:
            own, weights = labels(*shard.observed), shard.block.weights**power
            if term:
                weights = term(*shard.observed) * (weights if len(weights) else 1)
            weights = (weights + rounder) - rounder
            members = (np.flatnonzero(to_mask(bits, len(own))) for bits in shard.select(packed))
            return np.array(
                [np.bincount(own[at], weights[at] if len(weights) else None, size) for at in members], float
            )

        for batch in batched(self.patterns, max(_COUNTS_AT_ONCE // size, 1), strict=False):
            yield from self.rows.shards.reduce(partial(counted, self.rows.pack(batch)))

    def intervals(self, values: Floats, errors: Floats, dof: Floats | float = np.inf) -> Floats:
        """The (sets, 2) ends of Student's 95% intervals, given the standard errors."""
        reaches = np.where(np.asarray(dof) >= 1, stdtrit(np.maximum(dof, 1), 0.975), np.nan) * errors
        return np.asarray(values[:, None] + reaches[:, None] * self.stretches * [-1, 1])

    def ratios(self, parts: Callable[..., tuple[Any, Any]]) -> tuple[Floats, Floats]:
        """The sum of one term over that of another, and its standard error by the sandwich formula."""

        def products(*observed: Floats) -> list[Any]:
            over, under = parts(*observed)
            return [over * over, over * under, under * under]

        over, under = self.sums(parts)
        overs, both, unders = self.sums(products, 2)
        ratios, sizes = quotient(over, under), self.effective_sizes
        squares = np.maximum(overs - 2 * ratios * both + ratios**2 * unders, 0)
        return ratios, quotient(np.sqrt(squares * quotient(sizes, sizes - 1)), under)


def quotient(over: Any, under: Any) -> Floats:
    """NaN where the denominator is not positive."""
    return np.asarray(over / np.where(np.asarray(under) > 0, under, np.nan))


def to_estimates(
    name: str,
    values: Floats,
    intervals: Floats,
    details: Mapping[str, Floats] | None = None,
    curves: Sequence[Floats] | Floats = (),
) -> list[Estimate]:
    """One for each set. Whatever is not finite is None."""

    def known(number: float) -> float | None:
        return float(number) if np.isfinite(number) else None

    return [
        Estimate(
            name=name,
            value=known(value),
            interval=tuple(intervals[index]) if np.isfinite(intervals[index]).all() else None,
            details={key: known(figures[index]) for key, figures in (details or {}).items()},
            curve=curves[index][np.isfinite(curves[index]).all(axis=1)].tolist() if len(curves) else (),
        )
        for index, value in enumerate(values)
    ]
