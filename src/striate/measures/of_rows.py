"""A user's own measure, as any function of a subgroup's rows.

Binnings and searches only ever add and subtract histogram bins. So here each bin holds its own name: its
parent, its column and a bit for its code. Any sum of bins then tells which rows it stands for.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np

from striate.arrays import Codes, Floats, Integers, Mask
from striate.counting.bitsets import to_mask
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import RowBlock, Rows
from striate.counting.sums import Sums
from striate.errors import StriateError
from striate.measures.custom import as_given, finite, name_of
from striate.measures.measure import Measure, MeasureKind
from striate.measures.target import Target
from striate.rules.selectors import Pattern
from striate.runtime.shards import LocalShards

MICRO_BINS = 20
# The statistics: 256 bits as eight words, and then the parent and the column, each times the count of rows.
_WORDS = 8


def row_measure(score: Callable[..., float], name: str | None = None) -> MeasureKind:
    """A quality measure for `find` and `discretize` that is any function of the rows, and so is slow.

    Parameters
    ----------
    score
        Takes the target's values inside a subgroup and outside it: arrays of one dimension, or with a column
        for each of several targets. With row weights it takes those inside and outside as well. Gives the
        quality, where higher is better.
    name
        What results call the measure. By default the name of `score`.
    """
    return _RowKind(name_of(score, name), score)


@dataclass(frozen=True)
class _Batch:
    """The active rows, and the patterns whose histograms are being scored."""

    rows: Rows
    patterns: Sequence[Pattern]

    def _gathered(self, of_block: Callable[[RowBlock], Any]) -> Any:
        parts = self.rows.shards.reduce(lambda shard: [of_block(shard)[..., shard.is_active]])
        return np.concatenate(parts, axis=-1)

    @cached_property
    def values(self) -> Floats:
        return as_given(self._gathered(lambda shard: shard.outcomes.T).T.copy())

    @cached_property
    def weights(self) -> Floats:
        return np.asarray(self._gathered(lambda shard: shard.weights))

    def members(self, parent: int) -> Mask:
        packed = self.rows.pack([self.patterns[parent]])
        return np.asarray(self._gathered(lambda shard: to_mask(shard.select(packed)[0], shard.block.rows)))

    def codes(self, column: int) -> Codes:
        slot = self.rows.table.slots[column]
        return np.asarray(self._gathered(lambda shard: shard.block.codes[slot, : shard.block.rows]))


@dataclass(frozen=True, slots=True)
class _Names(Sums):
    batch: _Batch

    def holding(self, lanes: Floats) -> _Names:
        return _Names(lanes, self.first, self.width, self.batch)

    def masks(self) -> Iterator[Mask]:
        """The rows of each set, none of which is empty."""
        words = self.statistics[:, :_WORDS].astype("<u4", order="C")
        holds = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little").view(bool)
        owners: Integers = np.rint(self.statistics[:, _WORDS:] / self.rows[:, None]).astype(np.int64)
        members_of, codes_of = lru_cache(1)(self.batch.members), lru_cache(1)(self.batch.codes)
        for (parent, column), own in zip(owners.tolist(), holds, strict=True):
            yield members_of(parent) & own.take(codes_of(column))


@dataclass(frozen=True)
class _RowMeasure(Measure):
    name: str
    formula: Callable[..., float]
    statistics = Statistics(np.ones(1), lambda shard: np.zeros((shard.block.rows, 1)))
    is_additive, micro_bins = False, MICRO_BINS

    def view(self, builder: HistogramBuilder, patterns: Sequence[Pattern], histograms: Sums) -> Sums:
        offsets, first, rows = builder.table.offsets, histograms.first, histograms.rows
        columns = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        bins = np.arange(offsets[-1])
        codes = bins - offsets[columns]
        lanes = np.zeros((*rows.shape, first + _WORDS + 2))
        lanes[..., :first] = histograms.lanes[..., :first]
        lanes[:, bins, first + codes // 32] = 2.0 ** (codes % 32)
        lanes[..., -2], lanes[..., -1] = rows * np.arange(len(patterns))[:, None], rows * columns
        return _Names(lanes, first, _WORDS + 2, _Batch(builder.rows, patterns))

    def score(self, sums: Sums, whole: Sums) -> Floats:
        assert isinstance(sums, _Names)
        scores, is_proper = np.zeros(sums.rows.shape), (sums.rows > 0) & (sums.rows < whole.rows)
        within = next(whole.holding(whole.lanes[None]).masks()) if isinstance(whole, _Names) else True
        scores[is_proper] = self._scores(sums.batch, sums.holding(sums.lanes[is_proper]).masks(), within)
        return scores

    def qualities(self, builder: HistogramBuilder, patterns: Sequence[Pattern]) -> Floats:
        batch = _Batch(builder.rows, patterns)
        return self._scores(batch, map(batch.members, range(len(patterns))), True)

    def _scores(self, batch: _Batch, masks: Iterator[Mask], within: Mask | bool) -> Floats:
        arrays = [batch.values, batch.weights] if batch.rows.table.weighted else [batch.values]
        scores: list[float] = []
        with np.errstate(all="ignore"):
            for mask in masks:
                sides = np.flatnonzero(mask), np.flatnonzero(within & ~mask)
                given = [array.take(side, axis=0) for array in arrays for side in sides]
                score: Any = self.formula(*given) if all(map(len, sides)) else 0.0
                if not isinstance(score, Real):
                    raise StriateError(
                        f"The measure {self.name!r} gave a {type(score).__name__}. Give one number."
                    )
                scores.append(float(score))
        return finite(np.array(scores))


@dataclass(frozen=True)
class _RowKind(MeasureKind):
    name: str
    formula: Callable[..., float]
    wants: str | None = "numbers"

    def fits(self, target: Target) -> bool:
        return True

    def fit(self, target: Target) -> Measure:
        if not isinstance(target.rows.shards, LocalShards):
            raise StriateError(
                f"The measure {self.name!r} needs all rows in this process. Leave out `client` and give a table "
                "in memory, or write the measure with `sum_measure`."
            )
        arguments = ["inside", "outside"] + ["inside_weights", "outside_weights"] * target.rows.table.weighted
        try:
            inspect.signature(self.formula).bind(*arguments)
        except TypeError:
            raise StriateError(
                f"The measure {self.name!r} cannot be called with ({', '.join(arguments)}). Give it those parameters."
            ) from None
        return _RowMeasure(self.name, self.formula)
