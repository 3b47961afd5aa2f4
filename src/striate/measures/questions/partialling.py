"""What a table's columns predict of some values, so that it can be taken out of them.

The fit is additive in the columns' codes, with a few small trees for steps and interactions. A term is kept only
if it is clearly more than chance, so values that were assigned at random get their mean. Each half of the rows
is predicted from the other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Codes, Floats, Integers
from striate.counting.rows import RowBlock, Rows
from striate.data.column import CODE_COUNT, Column
from striate.data.encoding import SAMPLE_ROWS
from striate.errors import listing
from striate.measures.target import fences
from striate.sampling.design import Design

_MAX_LEVELS, _KNOTS = 24, 13  # An ordered column of more values gets a broken line.
_CLEAR_Z, _CLEAR_SPLIT_Z = 3.5, 4.5
_MAX_SWEEPS = 8
_TREE_DEPTH, _TREE_COLUMNS, _COLUMNS_RETOLD = 4, 6, 3
_DETERMINED = 0.995


class Predictions(NamedTuple):
    """`of` gives a block's (values, rows) predictions. `copies` name columns that were too close to be used."""

    of: Callable[[RowBlock], Floats]
    copies: list[str]

    @property
    def notes(self) -> list[str]:
        if not self.copies:
            return []
        return [
            f"Not adjusted for {listing(self.copies)}, which would leave nothing to compare. "
            "Leave such columns out with `drop_columns`."
        ]


def predictions(
    rows: Rows,
    design: Design,
    values: Callable[[RowBlock], Sequence[Floats]],
    weights: Callable[[RowBlock], Floats] = lambda shard: shard.block.weights,
) -> Predictions:
    """Fitted on a sample, in folds that keep units whole. Empty `weights` are all the same."""
    table, draw = rows.table, design.draws(rows, "folds")
    slots = table.slots

    def take(shard: RowBlock, at: Integers) -> tuple[Array, ...]:
        own = weights(shard)
        return (
            shard.block.codes.take(at, axis=1)[slots],
            np.array([numbers[at] for numbers in values(shard)], float),
            own[at] if len(own) else np.ones(len(at)),
            draw(shard)[at] < 0.5,
        )

    taken = zip(*rows.sample(SAMPLE_ROWS, table.options.seed, take), strict=True)
    codes, numbers, masses, is_second = (np.concatenate(parts, axis=-1) for parts in taken)
    numbers, masses = np.array([own.clip(*fences(own)) for own in numbers]), masses / masses.mean()
    centres = (numbers @ masses / len(masses))[:, None]
    numbers -= centres
    scales = np.abs(numbers).max(axis=1, keepdims=True).clip(1e-300)
    numbers /= scales

    shares = np.array([_explained(own, numbers, masses) for own in codes]).reshape(len(codes))
    usable = [index for index in np.argsort(-shares, kind="stable").tolist() if shares[index] < _DETERMINED]
    bases = {index: _basis(table.columns[index], codes[index]) for index in usable}
    is_ordered = np.array([column.is_ordered for column in table.columns])
    fits = [
        _Backfitting(codes.compress(half, axis=1), numbers.compress(half, axis=1), masses[half]).fitted(
            bases, is_ordered
        )
        for half in (is_second, ~is_second)
        if half.any()
    ]

    def predict(shard: RowBlock) -> Floats:
        folds, found = (draw(shard) < 0.5) * (len(fits) - 1), np.zeros((len(centres), shard.block.rows))
        for fold, terms in enumerate(fits):
            at = np.flatnonzero(folds == fold)
            own = shard.block.codes.take(at, axis=1)[slots]
            found[:, at] = sum(levels.take(labels(own), axis=1) for labels, levels in terms)
        return np.asarray(centres + scales * found)

    return Predictions(
        predict, [table.columns[index].name for index in np.flatnonzero(shares >= _DETERMINED)]
    )


def _sums(labels: Array, values: Floats, size: int = CODE_COUNT) -> Floats:
    labels = labels.astype(np.intp, copy=False)
    return np.array([np.bincount(labels, own, size) for own in values])


def _explained(codes: Codes, values: Floats, weights: Floats) -> float:
    """The largest share of any value's variance that the codes' means explain."""
    weighted = values * weights
    masses, *sums = _sums(codes, [weights, *weighted])  # type: ignore[arg-type]
    if 2 * np.count_nonzero(masses) > len(codes):
        return 0.0
    return float(
        (np.square(sums) @ (1 / masses.clip(1e-300)) / (weighted * values).sum(axis=1).clip(1e-300)).max()
    )


def _basis(column: Column, codes: Codes) -> Floats | None:
    """The (codes, functions) of a broken line, and of a level for missing values. None for a level for each code."""
    if not column.is_ordered or column.bins <= _MAX_LEVELS:
        return None
    given = column.middles if column.distinct is None else column.distinct
    positions = (
        np.arange(column.bins) if given is None or len(given) != column.bins else given.clip(-1e300, 1e300)
    )
    below = np.cumsum(np.bincount(codes, minlength=CODE_COUNT)[: column.bins])
    knots = np.unique(
        positions[np.searchsorted(below, np.linspace(0, below[-1], min(_KNOTS, 2 + len(codes) // 200)))]
    )
    along = np.interp(positions, knots, np.arange(len(knots)))
    basis = np.zeros((CODE_COUNT, len(knots) + 1))
    basis[: column.bins, :-1] = (1 - np.abs(along[:, None] - np.arange(len(knots)))).clip(0)
    basis[column.bins, -1] = 1
    return basis


class _Labels(NamedTuple):
    """Each row's code in one column, or its leaf of a tree.

    A level of the tree has, for each node, the column that splits it and the side to which each code goes.
    """

    column: int = 0
    tree: tuple[tuple[Integers, Array], ...] = ()

    def __call__(self, codes: Codes) -> Integers:
        if not self.tree:
            return (
                codes[self.column].astype(np.intp) if self.column >= 0 else np.zeros(codes.shape[1], np.intp)
            )
        nodes = np.zeros(codes.shape[1], np.intp)
        for level in self.tree:
            nodes = _children(nodes, codes, *level)
        return nodes


def _children(nodes: Integers, codes: Codes, columns: Integers, sides: Array) -> Integers:
    own = codes.take(columns.take(nodes) * len(nodes) + np.arange(len(nodes)))
    return np.asarray(2 * nodes + sides.take(nodes * CODE_COUNT + own))


@dataclass
class _Term:
    """`levels` are (values, labels). With a `basis` they are kept to its span."""

    source: _Labels
    labels: Integers
    masses: Floats
    basis: Floats | None
    levels: Floats
    dof: int = field(init=False)

    def __post_init__(self) -> None:
        self.dof = int(np.count_nonzero(self.masses if self.basis is None else self.masses @ self.basis))

    def least_squares(self, sums: Floats) -> Floats:
        if self.basis is None:
            return np.asarray(sums / self.masses.clip(1e-300))
        gram = (self.basis.T * self.masses) @ self.basis + 1e-3 * np.eye(self.basis.shape[1])
        return np.asarray(self.basis @ np.linalg.solve(gram, self.basis.T @ sums.T)).T


class _Backfitting:
    """Fits one term at a time to what the others leave."""

    def __init__(self, codes: Codes, values: Floats, weights: Floats) -> None:
        self._codes, self._left, self._weights = codes, values, weights
        self._square_weights = weights**2
        self._terms: list[_Term] = []

    def fitted(self, bases: dict[int, Floats | None], is_ordered: Array) -> list[tuple[_Labels, Floats]]:
        self._terms.append(self._term(_Labels(-1)))
        self._settle()
        for column, basis in bases.items():
            self._try(self._term(_Labels(column), basis))
        self._settle()
        additive = self._terms[1:]
        for value in range(len(self._left)):
            sizes = [term.masses @ term.levels[value] ** 2 for term in additive]
            clear = [
                additive[index]
                for index in np.argsort(sizes)[::-1][:_TREE_COLUMNS]
                if self._is_clear(additive[index], np.array(sizes[index]))[value]
            ]
            columns = np.array([term.source.column for term in clear], np.intp)
            for start in range(0, len(clear), _COLUMNS_RETOLD):
                # An additive fit leaves no first split to an interaction, so the tree sees its strongest terms again.
                retold = sum(term.levels[value].take(term.labels) for term in clear[start:][:_COLUMNS_RETOLD])
                tree = self._grown(self._left[value] + retold, columns, is_ordered[columns])
                if tree and self._try(self._term(_Labels(tree=tree)), first=clear[start:][:_COLUMNS_RETOLD]):
                    self._settle()
        return [(term.source, term.levels) for term in self._terms]

    def _term(self, source: _Labels, basis: Floats | None = None) -> _Term:
        labels = source(self._codes)
        masses = np.bincount(labels, self._weights, CODE_COUNT)
        return _Term(source, labels, masses, basis, np.zeros((len(self._left), CODE_COUNT)))

    def _variances(self) -> Floats:
        return np.asarray(self._left**2 @ self._square_weights / self._weights.sum()).clip(1e-12)

    def _is_clear(self, term: _Term, gains: Floats) -> Array:
        """By Wilson and Hilferty's normal form of the chi-squared test."""
        spread = 2 / (9 * max(term.dof - 1, 1))
        return np.asarray(
            np.cbrt(gains / self._variances() * spread * 4.5) > 1 - spread + _CLEAR_Z * spread**0.5
        )

    def _try(self, term: _Term, first: Sequence[_Term] = ()) -> bool:
        """Keep the term if it clearly adds to the others. It is then fitted ahead of those `first`."""
        sums = _sums(term.labels, self._left * self._weights)
        if (
            4 * term.dof > len(term.labels)
            or not self._is_clear(term, (term.least_squares(sums) * sums).sum(axis=1)).any()
        ):
            return False
        for other in first:
            self._shift(other, -other.levels)
        for own in (term, *first):
            self._refit(own)
        self._terms.append(term)
        return True

    def _settle(self) -> None:
        for _ in range(_MAX_SWEEPS):
            gains = sum(self._refit(term) for term in self._terms)
            if (gains < self._variances() * sum(term.dof for term in self._terms) / 4).all():
                break

    def _refit(self, term: _Term) -> Floats:
        """Gives the fall in each value's sum of squares."""
        sums = _sums(term.labels, self._left * self._weights)
        self._shift(term, change := term.least_squares(sums))
        return np.asarray((change * sums).sum(axis=1))

    def _shift(self, term: _Term, change: Floats) -> None:
        term.levels = term.levels + change
        self._left -= change.take(term.labels, axis=1)

    def _grown(
        self, values: Floats, columns: Integers, is_ordered: Array
    ) -> tuple[tuple[Integers, Array], ...]:
        """A regression tree on these columns, level by level, with only the clear splits."""
        nodes, tree = np.zeros(len(values), np.intp), []
        addends = np.array([self._weights, values * self._weights])
        floor = _CLEAR_SPLIT_Z**2 * (values.var() * self._square_weights.sum() / self._weights.sum())
        for depth in range(_TREE_DEPTH):
            count, firsts = 1 << depth, nodes * CODE_COUNT
            counted = np.array(
                [_sums(firsts + self._codes[own], addends, count * CODE_COUNT) for own in columns]
            )
            masses, sums = counted.reshape(len(columns), 2, count, CODE_COUNT).transpose(1, 2, 0, 3)
            order = np.broadcast_to(np.arange(CODE_COUNT), sums.shape).copy()
            order[:, ~is_ordered] = np.argsort((sums / masses.clip(1e-300))[:, ~is_ordered], kind="stable")
            masses, sums = (np.take_along_axis(own, order, 2).cumsum(axis=2) for own in (masses, sums))
            shares = masses / masses[..., -1:].clip(1e-300)
            gains = (sums - shares * sums[..., -1:]) ** 2 / (masses * (1 - shares)).clip(1)
            gains = gains.astype(np.float32).reshape(count, -1)  # So that rounding breaks no ties.
            if not (is_split := gains.max(axis=1) > floor).any():
                break
            best, cuts = np.divmod(gains.argmax(axis=1), CODE_COUNT)
            sides = (order[np.arange(count), best].argsort() > cuts[:, None]) & is_split[:, None]
            tree.append((columns[best], sides))
            nodes = _children(nodes, self._codes, *tree[-1])
        return tuple(tree)
