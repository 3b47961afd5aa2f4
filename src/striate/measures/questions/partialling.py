"""What a table's columns predict of some values, so that it can be taken out of them.

The fit is additive in the columns' codes, with a few small trees for steps and interactions. A term is kept only
if it is clearly more than chance, so values that were assigned at random get their mean. Each half of the rows
is predicted from the other.
"""

from collections.abc import Callable, Mapping, Sequence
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
_TREE_DEPTH, _TREE_COLUMNS, _COLUMNS_RETOLD = 4, 9, 3
_DETERMINED, _SUMMED = (
    0.995,
    0.985,
)  # Shares of a value's variance. A sum adds up the errors of its terms' codes.
_MAX_SUMMANDS = 24


class Predictions(NamedTuple):
    """`of` gives a block's (values, rows) predictions. `copies` name the columns that give a value away.

    Those are not used, and should be left out of the search.
    """

    of: Callable[[RowBlock], Floats]
    copies: list[str]
    means: Floats
    is_constant: bool

    @property
    def notes(self) -> list[str]:
        if not self.copies:
            return []
        return [
            f"Left out {listing(self.copies)}: among rows that are alike in "
            f"{'these' if len(self.copies) > 1 else 'it'}, nothing is left to compare."
        ]


def predictions(
    rows: Rows,
    design: Design,
    values: Callable[[RowBlock], Sequence[Floats]],
    weights: Callable[[RowBlock], Floats] = lambda shard: shard.block.weights,
    size: int = SAMPLE_ROWS,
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

    taken = zip(*rows.sample(size, table.options.seed, take), strict=True)
    codes, numbers, masses, is_second = (np.concatenate(parts, axis=-1) for parts in taken)
    numbers, masses = np.array([own.clip(*fences(own)) for own in numbers]), masses / masses.mean()
    centres = (numbers @ masses / len(masses))[:, None]
    numbers -= centres
    scales = np.abs(numbers).max(axis=1, keepdims=True).clip(1e-300)
    numbers /= scales

    shares = np.array([_explained(own, numbers, masses) for own in codes]).reshape(len(codes))
    ranked = np.argsort(-shares, kind="stable").tolist()
    copies = [index for index in ranked if shares[index] >= _DETERMINED]
    amounts = [own for own in ranked if own not in copies and table.columns[own].type.kind == "numeric"]
    copies += _summands(table.columns, amounts[:_MAX_SUMMANDS], codes, numbers[0])
    usable = [index for index in ranked if index not in copies]
    bases = {index: _basis(table.columns[index], codes[index]) for index in usable}
    is_ordered = table.is_ordered
    halves = [half for half in (is_second, ~is_second) if half.any()]
    fits = [
        _Backfitting(codes.compress(half, axis=1), numbers.compress(half, axis=1), masses[half]).fitted(
            bases, is_ordered
        )
        for half in halves
    ]

    is_constant = all(len(terms) == 1 for terms in fits)

    def predict(shard: RowBlock) -> Floats:
        found = np.zeros((len(centres), shard.block.rows))
        folds = -1 if is_constant else (draw(shard) < 0.5) * (len(fits) - 1)
        for fold, terms in enumerate([] if is_constant else fits):
            at = np.flatnonzero(folds == fold)
            used = {column for source, _ in terms for column in source.columns}
            taken = {column: shard.block.codes[slots[column]].take(at) for column in used}
            found[:, at] = sum(levels.take(source.of(taken, len(at)), axis=1) for source, levels in terms)
        return np.asarray(centres + scales * found)

    return Predictions(
        predict, [table.columns[index].name for index in sorted(copies)], centres[:, 0], is_constant
    )


def _summands(columns: Sequence[Column], indices: Sequence[int], codes: Codes, values: Floats) -> list[int]:
    """Those of these columns that add up to the values, as the floors of a house do to its area."""
    if not 1 < len(indices) < len(values) // 10:
        return []
    terms = np.array([np.append(_positions(columns[own]), 0).take(codes[own]) for own in indices])
    terms /= np.abs(terms).max(axis=1, keepdims=True).clip(1e-300)
    terms, values = terms - terms.mean(axis=1, keepdims=True), values - values.mean()
    terms /= terms.std(axis=1, keepdims=True).clip(1e-300)
    slopes = np.linalg.solve(terms @ terms.T + 1e-3 * np.eye(len(terms)), terms @ values)
    if (values - slopes @ terms).var() >= (1 - _SUMMED) * values.var():
        return []
    return [own for own, slope in zip(indices, slopes, strict=True) if abs(slope) > 0.1 * values.std()]


def _positions(column: Column) -> Floats:
    """A typical value of each code of an ordered column, or else its rank."""
    given = column.middles if column.distinct is None else column.distinct
    if given is None or len(given) != column.bins:
        return np.arange(float(column.bins))
    return np.asarray(given, float).clip(-1e300, 1e300)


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
    positions = _positions(column)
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
    """Each row's code in one column, or its leaf of a tree on some; without columns, 0.

    A level of the tree has, for each node, the column that splits it and the side to which each code goes.
    """

    columns: tuple[int, ...] = ()
    tree: tuple[tuple[Integers, Array], ...] = ()

    def of(self, codes: Codes | Mapping[int, Codes], rows: int) -> Integers:
        if self.columns and not self.tree:
            return codes[self.columns[0]].astype(np.intp)
        nodes, own = np.zeros(rows, np.intp), np.array([codes[column] for column in self.columns])
        for level in self.tree:
            nodes = _children(nodes, own, *level)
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
        self._terms.append(self._term(_Labels()))
        self._settle()
        for column, basis in bases.items():
            self._try(self._term(_Labels((column,)), basis))
        self._settle()
        additive = self._terms[1:]
        for value in range(len(self._left)):
            sizes = [term.masses @ term.levels[value] ** 2 for term in additive]
            clear = [
                additive[index]
                for index in np.argsort(sizes)[::-1][:_TREE_COLUMNS]
                if self._is_clear(additive[index], np.array(sizes[index]))[value]
            ]
            columns = np.array([term.source.columns[0] for term in clear], np.intp)
            for start in range(0, min(len(clear), 2 * _COLUMNS_RETOLD), _COLUMNS_RETOLD):
                # An additive fit leaves no first split to an interaction, so the tree sees its strongest terms again.
                retold = sum(term.levels[value].take(term.labels) for term in clear[start:][:_COLUMNS_RETOLD])
                tree = self._grown(self._left[value] + retold, columns, is_ordered[columns])
                if tree and self._try(
                    self._term(_Labels(tuple(columns.tolist()), tree)), first=clear[start:][:_COLUMNS_RETOLD]
                ):
                    self._settle()
        return [(term.source, term.levels) for term in self._terms]

    def _term(self, source: _Labels, basis: Floats | None = None) -> _Term:
        labels = source.of(self._codes, len(self._weights))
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
        nodes, codes, tree = np.zeros(len(values), np.intp), self._codes[columns], []
        addends = np.array([self._weights, values * self._weights])
        floor = _CLEAR_SPLIT_Z**2 * (values.var() * self._square_weights.sum() / self._weights.sum())
        for depth in range(_TREE_DEPTH):
            count, firsts = 1 << depth, nodes * CODE_COUNT
            counted = np.array([_sums(firsts + own, addends, count * CODE_COUNT) for own in codes])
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
            tree.append((best, sides))
            nodes = _children(nodes, codes, *tree[-1])
        return tuple(tree)
