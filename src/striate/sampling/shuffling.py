"""Outcomes dealt out anew within each cell, so that they have nothing to do with the columns.

Each row gets a random score, and takes the outcome of the same rank. Rows that belong together share part of
their score, so their new outcomes are as alike as their real ones (a Gaussian copula).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import factorial

import numpy as np
from numpy.polynomial.hermite_e import hermevander
lazy from scipy.special import ndtr

from striate.arrays import Array, Floats, Integers
from striate.counting.rows import RowBlock, Rows
from striate.runtime.draws import uniform
from striate.sampling.correlation import Correlation, normal
from striate.sampling.design import Design
from striate.sampling.order import row_numbers

POOL_ROWS = 1 << 18
_HERMITE_TERMS = 24


@dataclass(frozen=True)
class Pool:
    """The rows that outcomes are drawn from: all active ones, or a sample of a large table's.

    `indices`, `numbers`, `cells` and `clusters` are in the table's order. `outcomes` and `weights` are sorted by
    cell and then by size. `loadings` tell how much of a row's score each correlation's effects make up.
    """

    indices: Integers
    numbers: Integers
    cells: Array
    clusters: Array
    outcomes: Floats
    weights: Floats
    loadings: Sequence[tuple[Correlation, float]]

    @classmethod
    def of(cls, rows: Rows, design: Design) -> Pool:
        numbers_of = row_numbers(rows)

        def take(shard: RowBlock, at: Integers) -> tuple[Array, ...]:
            clusters = np.array([labels[at] for labels in shard.clusters], np.uint32).T
            own = at + shard.block.first_row, numbers_of(shard)[at], _cells(shard)[at]
            return (
                *own,
                clusters.reshape(len(at), len(shard.clusters)),
                shard.outcomes[at],
                shard.weights_at(at),
            )

        taken = rows.sample(POOL_ROWS, rows.table.options.seed, take)
        indices, numbers, cells, clusters, outcomes, weights = map(np.concatenate, zip(*taken, strict=True))
        order = np.lexsort((numbers, outcomes[:, design.signal.target], cells))
        loadings = _loadings(design.correlations, design.signal.of(outcomes))
        return cls(
            indices,
            numbers,
            cells,
            clusters.T,
            outcomes[order],
            weights[order] if len(weights) else weights,
            loadings,
        )

    def permute(self, rows: Rows, number: int, with_weights: bool) -> Rows:
        """The rows after the shuffle of that number. `with_weights` moves each weight with its outcome.

        If the pool holds all rows this is a permutation. Otherwise each row draws from its cell's pool.
        """
        scores = partial(_scores, self.loadings, rows.table.options.seed, f"shuffle {number}")
        if len(self.indices) == rows.count:
            ranks = np.empty(len(self.indices), np.int64)
            ranks[np.argsort(self.cells + scores(self.numbers, self.clusters) / 2)] = np.arange(len(ranks))
            choose = _in_turn(self.indices, ranks)
        else:
            choose = _by_chance(np.bincount(self.cells), scores)
        outcomes, weights = self.outcomes, self.weights if with_weights else None

        def permuted(shard: RowBlock) -> RowBlock:
            at, donors = choose(shard)
            return replace(
                shard,
                outcomes=_with(shard.outcomes, at, outcomes.take(donors, axis=0)),
                weights=shard.weights if weights is None else _with(shard.weights, at, weights[donors]),
            )

        return rows.map(permuted)


type _Scorer = Callable[[Integers, Sequence[Array] | Array], Floats]
type _Chooser = Callable[[RowBlock], tuple[Integers, Integers]]


def _loadings(correlations: Sequence[Correlation], signal: Floats) -> list[tuple[Correlation, float]]:
    """Scores must be more alike than the outcomes, most of all for a rare class. Mehler's formula says how much."""
    if not (share := sum(own.share for own in correlations)):
        return []
    points = np.linspace(-5, 5, 2001)
    density = np.exp(-(points**2) / 2) / np.exp(-(points**2) / 2).sum()
    values = np.quantile(signal, np.cumsum(density).clip(0, 1), method="nearest")
    values = values - density @ values
    terms = ((density * values) @ hermevander(points, _HERMITE_TERMS)) ** 2
    terms /= [factorial(order) * max(density @ values**2, 1e-300) for order in range(len(terms))]
    # Just short of 1, so that rows of a unit are not left to tie.
    of_scores = np.linspace(0, 1 - 1e-9, 501)
    of_outcomes = np.polyval(terms[::-1], of_scores) + (1 - terms.sum()) * of_scores ** (4 * _HERMITE_TERMS)
    needed = np.interp(share, of_outcomes, of_scores)
    return [(own, float(needed * own.share / share)) for own in correlations]


def _scores(
    loadings: Sequence[tuple[Correlation, float]],
    seed: int,
    purpose: str,
    numbers: Integers,
    clusters: Sequence[Array] | Array,
) -> Floats:
    """Between 0 and 1, for the rows with these numbers and clusters."""
    if not loadings:
        return uniform(numbers, seed, purpose)
    scores = np.sqrt(1 - sum(share for _, share in loadings)) * normal(numbers, seed, purpose)
    for own, share in loadings:
        slot = own.clusters.slot
        scores += np.sqrt(share) * own.effects(clusters[slot], seed, f"{purpose} of clusters {slot}")
    return np.asarray(ndtr(scores).clip(max=1 - 1e-12))


def _in_turn(indices: Integers, ranks: Integers) -> _Chooser:
    """Gives the indices of a block's active rows, and of the outcome that each takes from a pool of all rows."""

    def choose(shard: RowBlock) -> tuple[Integers, Integers]:
        at, first = np.flatnonzero(shard.is_active), np.searchsorted(indices, shard.block.first_row)
        return at, ranks[first : first + len(at)]

    return choose


def _by_chance(sizes: Integers, scores: _Scorer) -> _Chooser:
    """Likewise from a sample, whose cells have these sizes."""

    def choose(shard: RowBlock) -> tuple[Integers, Integers]:
        cells = _cells(shard)
        own_sizes = np.append(sizes, 0).take(cells, mode="clip")
        at = np.flatnonzero(shard.is_active & (own_sizes > 0))  # A cell too tiny for the pool stays as it is.
        draws = scores(at + shard.block.first_row, [labels[at] for labels in shard.clusters]) * own_sizes[at]
        return at, (np.cumsum(sizes) - sizes)[cells[at]] + draws.astype(np.int64)

    return choose


def _cells(shard: RowBlock) -> Array:
    return shard.cells if len(shard.cells) else np.zeros(shard.block.rows, shard.cells.dtype)


def _with(values: Floats, at: Integers, new: Floats) -> Floats:
    if len(at) == len(values):
        return new
    values = values.copy()
    values[at] = new
    return values
