"""Sums of what was observed in some sets of rows, from which a question takes its estimates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from striate.arrays import Array, Floats
from striate.counting.bitsets import Patterns, to_mask
from striate.counting.kernels import rounders
from striate.counting.rows import RowBlock, Rows
from striate.measures.estimate import Estimate
from striate.rules.selectors import Pattern

POISSON_LIMIT = 3.689  # The upper end of the 95% interval of a count of 0.
_ROWS_AT_ONCE, _SETS_AT_ONCE, _COUNTS_AT_ONCE = 1 << 12, 128, 1 << 19


class Ratios(NamedTuple):
    values: Floats
    errors: Floats
    numerators: Floats
    denominators: Floats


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

        def pieces(shard: RowBlock) -> Iterator[tuple[int, Floats]]:
            """The terms of a few rows at a time, which stay in the cache, each with its first row."""
            weights = shard.block.weights
            factors = shard.is_active * (weights**power if len(weights) else 1.0)
            for start in range(0, max(len(factors), 1), _ROWS_AT_ONCE):
                at = slice(start, start + _ROWS_AT_ONCE)
                yield (
                    start,
                    np.array([own * factors[at] for own in terms(*(own[at] for own in shard.observed))]),
                )

        bounds = self.rows.shards.reduce(
            lambda shard: np.max(
                [np.abs(found).max(axis=1, initial=0) for _, found in pieces(shard)], axis=0
            ),
            lambda a, b: np.maximum(a, b),
        )
        coarse = rounders(bounds, self.rows.table.rows)[:, None]
        fine = rounders(np.spacing(coarse), self.rows.table.rows)

        def summed(packed: Patterns, shard: RowBlock) -> Floats:
            # Terms on a grid add up exactly, in any order. What it rounds away is summed on a finer one, or a
            # single outlier would blur all other rows.
            bits, totals = shard.select(packed).view(np.uint8), np.zeros((2, len(bounds), packed.size))
            for start, rest in pieces(shard):
                own = bits[:, start // 8 : (start + _ROWS_AT_ONCE) // 8]
                members = np.unpackbits(own, axis=1, count=rest.shape[1], bitorder="little").astype(float)
                for total, rounder in zip(totals, (coarse, fine), strict=True):
                    part = rest + rounder
                    part -= rounder
                    total += part @ members.T
                    rest -= part
            return totals

        batches = batched(self.patterns, _SETS_AT_ONCE, strict=False)
        return np.hstack(
            [self.rows.shards.reduce(partial(summed, self.rows.pack(own))).sum(axis=0) for own in batches]
        )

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

    def ratios(self, parts: Callable[..., tuple[Any, Any]]) -> Ratios:
        """The sum of one term over that of another, with its standard error by the sandwich formula."""

        def products(*observed: Floats) -> list[Any]:
            over, under = parts(*observed)
            return [over * over, over * under, under * under]

        over, under = self.sums(parts)
        overs, both, unders = self.sums(products, 2)
        ratios, sizes = quotient(over, under), self.effective_sizes
        squares = np.maximum(overs - 2 * ratios * both + ratios**2 * unders, 0)
        return Ratios(ratios, quotient(np.sqrt(squares * quotient(sizes, sizes - 1)), under), over, under)


def nth(index: int, *observed: Array) -> Array:
    return observed[index]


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
