"""What must be known of a column to choose its codes.

Summaries of parts merge exactly: the sample is a fixed set of row numbers, so neither it nor the codes
depend on how the rows are split.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from striate.arrays import Array, Integers
from striate.data.column import MOST_BINS, Column, ColumnType
from striate.data.edges import edges_between, quantile_edges
from striate.data.labels import Labels
from striate.data.number_codes import extremes, few_distinct
from striate.data.numbers import Numbers
from striate.data.storage import Value
from striate.errors import StriateError, listing

SAMPLE_ROWS = 1 << 16
_ID_SHARE = 0.9


@dataclass(frozen=True)
class NumberSummary:
    """`distinct` is None past MOST_BINS values. `sample` holds the present values of the sampled rows."""

    present: int
    low: float
    high: float
    distinct: Array | None
    sample: Array

    @classmethod
    def of(cls, numbers: Numbers, sampled: Integers, alone: bool) -> "NumberSummary":
        values, missing = numbers
        present = len(values) - (0 if missing is None else int(np.count_nonzero(missing)))
        if not present:
            return cls(0, np.inf, -np.inf, values[:0], values[:0])
        low, high = (
            (values.min().item(), values.max().item()) if values.dtype.kind == "f" else extremes(values)
        )
        distinct = few_distinct(values, low, high, MOST_BINS)
        if alone and distinct is not None:
            return cls(present, low, high, distinct, values[:0])
        if missing is not None:
            sampled = sampled[~missing[sampled]]
        return cls(present, low, high, distinct, values if len(sampled) == len(values) else values[sampled])

    def __add__(self, other: "NumberSummary") -> "NumberSummary":
        distinct = None
        if self.distinct is not None and other.distinct is not None:
            distinct = np.union1d(self.distinct, other.distinct)
        return NumberSummary(
            self.present + other.present,
            min(self.low, other.low),
            max(self.high, other.high),
            distinct if distinct is not None and len(distinct) <= MOST_BINS else None,
            np.concatenate([self.sample, other.sample]),
        )

    def column(self, column_type: ColumnType, rows: int) -> Column:
        middles = None
        if self.distinct is not None:
            edges = edges_between(self.distinct, column_type.storage)
        else:  # A column that is nearly all missing may have no value in the sample.
            sample = np.sort(self.sample) if len(self.sample) else np.array([self.low, self.high])
            edges = quantile_edges(sample, MOST_BINS, column_type.storage)
            starts = np.concatenate([[0], np.searchsorted(sample, edges), [len(sample) - 1]])
            middles = sample[(starts[:-1] + starts[1:]) // 2]
        ends = self.low, self.high
        return Column(column_type, self.present < rows, edges, ends, self.distinct, middles=middles)


@dataclass(frozen=True)
class LabelSummary:
    """`distinct` is None past MOST_BINS values. `sample` counts the present values of the sampled rows."""

    present: int
    distinct: frozenset[Value] | None
    sample: Counter[Value]

    @classmethod
    def of(cls, labels: Labels, sampled: Integers, alone: bool) -> "LabelSummary":
        indices, levels = labels
        missing = int(np.count_nonzero(indices == levels.index(None))) if None in levels else 0
        few = len(levels) - bool(missing) <= MOST_BINS
        sample: Counter[Value] = Counter()
        if not (alone and few):
            places, counts = np.unique(indices[sampled], return_counts=True)
            found = zip((levels[place] for place in places.tolist()), counts.tolist(), strict=True)
            sample.update({level: count for level, count in found if level is not None})
        distinct = frozenset(level for level in levels if level is not None) if few else None
        return cls(len(indices) - missing, distinct, sample)

    def __add__(self, other: "LabelSummary") -> "LabelSummary":
        distinct = None if self.distinct is None or other.distinct is None else self.distinct | other.distinct
        few = distinct is not None and len(distinct) <= MOST_BINS
        return LabelSummary(
            self.present + other.present, distinct if few else None, self.sample + other.sample
        )

    @property
    def is_id(self) -> bool:
        if self.distinct is not None:
            return len(self.distinct) == self.present > 2
        return len(self.sample) > _ID_SHARE * self.sample.total()

    def column(self, column_type: ColumnType, rows: int) -> Column:
        has_missing = self.present < rows
        if column_type.kind == "ordinal":
            return Column(column_type, has_missing, levels=ordinal_levels(column_type, self.distinct))
        if self.distinct is not None:
            return Column(column_type, has_missing, levels=tuple(sorted(self.distinct)))
        frequent = sorted(self.sample, key=lambda level: (-self.sample[level], level))[: MOST_BINS - 1]
        return Column(column_type, has_missing, levels=tuple(sorted(frequent)), has_other=True)


def ordinal_levels(column_type: ColumnType, distinct: frozenset[Value] | None) -> tuple[Value, ...]:
    """The levels that occur, in the column's order."""
    name, order = column_type.name, column_type.order
    if distinct is None:
        raise StriateError(
            f"Column {name!r} has more than {MOST_BINS} values, too many for an ordinal column. "
            "Use it as nominal or numeric."
        )
    if unlisted := sorted(distinct.difference(order)):
        raise StriateError(
            f"Column {name!r} holds {listing(unlisted)}, which its order does not list. Add every value to `types`."
        )
    return tuple(level for level in order if level in distinct)


Summary = NumberSummary | LabelSummary


def summarise(values: Numbers | Labels, sampled: Integers, alone: bool) -> Summary:
    """`alone` says that no other part follows, so that a column of few values needs no sample."""
    if isinstance(values, Numbers):
        return NumberSummary.of(values, sampled, alone)
    return LabelSummary.of(values, sampled, alone)
