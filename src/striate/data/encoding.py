"""Choose each column's codes from a summary of all rows, and write them.

Summaries of parts merge exactly: the sample is a fixed set of row numbers, so neither it nor the codes depend
on how the rows are split.

The micro bins of an ordered column meet at round numbers near its quantiles. A bin includes its lower edge.
The edge is the threshold that rules print, so a short threshold is also exact.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Any

import numpy as np

from striate.arrays import Array, Integers
from striate.data.column import MAX_BINS, Column, ColumnType, extremes, few_distinct
from striate.data.labels import Labels
from striate.data.storage import CALENDAR, TEMPORAL, Numbers, Storage, Value
from striate.data.table import Block
from striate.errors import StriateError, listing
from striate.runtime.draws import sample_rows
from striate.runtime.kernel import lean_kernel
from striate.runtime.progress import over_parts, report
from striate.runtime.shards import LocalShards, Shards

SAMPLE_ROWS = 1 << 16
_ID_SHARE = 0.9  # A text column with more distinct values than this share of its rows holds ids.
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(23)])  # All that are exact.
_WHOLE_STEPS = np.array([step * 10**exponent for exponent in range(18, -1, -1) for step in (5, 1)])


def encode(
    blocks: Shards[Block], types: Sequence[ColumnType], rows: int, seed: int
) -> tuple[Shards[Block], list[Column | str]]:
    """The blocks with `types[i]` encoded in slot i, and for each type its Column or why it is set aside."""
    if isinstance(blocks, LocalShards) and len(blocks.shards) == 1:
        block, outcomes = _encode_alone(blocks.shards[0], types, seed)
        return LocalShards([block]), outcomes

    def summaries(block: Block) -> list[Any]:
        sampled = block.own_rows(sample_rows(rows, SAMPLE_ROWS, seed))
        return block.for_each(types, lambda _, values: _summarise(values, sampled, alone=False))

    with over_parts("Reading", 0, 2):
        merged = blocks.reduce(summaries, lambda first, second: list(map(add, first, second, strict=True)))
    outcomes = [
        _column_or_reason(summary, column_type, rows)
        for summary, column_type in zip(merged, types, strict=True)
    ]
    usable = {slot: outcome for slot, outcome in enumerate(outcomes) if isinstance(outcome, Column)}
    with over_parts("Reading", 1, 2):
        encoded = blocks.map(
            lambda block: block.with_codes(list(usable.values()), list(usable), block.blank_codes(len(types)))
        )
    return encoded, outcomes


def _encode_alone(block: Block, types: Sequence[ColumnType], seed: int) -> tuple[Block, list[Column | str]]:
    """With nothing to merge, each column is read once, and encoded while it is still in the cache."""
    sampled = sample_rows(block.rows, SAMPLE_ROWS, seed)
    codes = block.blank_codes(len(types))

    def encode_column(slot: int, values: Numbers | Labels) -> Column | str:
        report("Reading", slot, len(types))
        outcome = _column_or_reason(_summarise(values, sampled, alone=True), types[slot], block.rows)
        if isinstance(outcome, Column):
            outcome.encode(values, codes[slot, : block.rows])
        return outcome

    return replace(block, codes=codes), block.for_each(types, encode_column)


def _column_or_reason(
    summary: _NumberSummary | _LabelSummary, column_type: ColumnType, rows: int
) -> Column | str:
    if not summary.present:
        return "empty"
    if summary.present == rows and summary.distinct is not None and len(summary.distinct) == 1:
        return "constant"
    may_be_id = column_type.kind == "nominal" and not column_type.declared
    if may_be_id and isinstance(summary, _LabelSummary) and summary.is_id:
        return "id"
    return summary.column(column_type, rows)


@dataclass(frozen=True)
class _NumberSummary:
    """What decides the codes of numbers or dates.

    `distinct` is None past MAX_BINS values. `sample` holds the present values of the sampled rows.
    """

    present: int
    low: float
    high: float
    distinct: Array | None
    sample: Array

    @classmethod
    def of(cls, numbers: Numbers, sampled: Integers, alone: bool) -> _NumberSummary:
        values, missing = numbers
        present = len(values) - (0 if missing is None else int(np.count_nonzero(missing)))
        if not present:
            return cls(0, np.inf, -np.inf, values[:0], values[:0])
        low, high = (
            (values.min().item(), values.max().item()) if values.dtype.kind == "f" else extremes(values)
        )
        distinct = few_distinct(values, low, high, MAX_BINS)
        if alone and distinct is not None:
            return cls(present, low, high, distinct, values[:0])
        if missing is not None:
            sampled = sampled[~missing[sampled]]
        return cls(present, low, high, distinct, values if len(sampled) == len(values) else values[sampled])

    def __add__(self, other: _NumberSummary) -> _NumberSummary:
        distinct = None
        if self.distinct is not None and other.distinct is not None:
            distinct = np.union1d(self.distinct, other.distinct)
        return _NumberSummary(
            self.present + other.present,
            min(self.low, other.low),
            max(self.high, other.high),
            distinct if distinct is not None and len(distinct) <= MAX_BINS else None,
            np.concatenate([self.sample, other.sample]),
        )

    def column(self, column_type: ColumnType, rows: int) -> Column:
        middles = None
        if self.distinct is not None:
            edges = _edges_between(self.distinct, column_type.storage)
        else:  # A column that is nearly all missing may have no value in the sample.
            sample = np.sort(self.sample) if len(self.sample) else np.array([self.low, self.high])
            edges = _quantile_edges(sample, MAX_BINS, column_type.storage)
            starts = np.concatenate([[0], np.searchsorted(sample, edges), [len(sample) - 1]])
            middles = sample[(starts[:-1] + starts[1:]) // 2]
        ends = self.low, self.high
        return Column(column_type, self.present < rows, edges, ends, self.distinct, middles=middles)


@dataclass(frozen=True)
class _LabelSummary:
    """What decides the codes of labels.

    `distinct` is None past MAX_BINS values. `sample` counts the present values of the sampled rows.
    """

    present: int
    distinct: frozenset[Value] | None
    sample: Counter[Value]

    @classmethod
    def of(cls, labels: Labels, sampled: Integers, alone: bool) -> _LabelSummary:
        indices, levels = labels
        missing = int(np.count_nonzero(indices == levels.index(None))) if None in levels else 0
        few = len(levels) - bool(missing) <= MAX_BINS
        sample: Counter[Value] = Counter()
        if not (alone and few):
            found, counts = np.unique(indices[sampled], return_counts=True)
            pairs = zip((levels[index] for index in found.tolist()), counts.tolist(), strict=True)
            sample.update({level: count for level, count in pairs if level is not None})
        distinct = frozenset(level for level in levels if level is not None) if few else None
        return cls(len(indices) - missing, distinct, sample)

    def __add__(self, other: _LabelSummary) -> _LabelSummary:
        distinct = None if self.distinct is None or other.distinct is None else self.distinct | other.distinct
        few = distinct is not None and len(distinct) <= MAX_BINS
        return _LabelSummary(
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
        frequent = sorted(self.sample, key=lambda level: (-self.sample[level], level))[: MAX_BINS - 1]
        return Column(column_type, has_missing, levels=tuple(sorted(frequent)), has_other=True)


def ordinal_levels(column_type: ColumnType, distinct: frozenset[Value] | None) -> tuple[Value, ...]:
    """The levels that occur, in the column's order."""
    name, order = column_type.name, column_type.order
    if distinct is None:
        raise StriateError(
            f"Column {name!r} has more than {MAX_BINS} values, too many for an ordinal column. "
            "Use it as nominal or numeric."
        )
    if unlisted := sorted(distinct.difference(order)):
        raise StriateError(
            f"Column {name!r} holds {listing(unlisted)}, which its order does not list. Add every value to `types`."
        )
    return tuple(level for level in order if level in distinct)


def _summarise(values: Numbers | Labels, sampled: Integers, alone: bool) -> _NumberSummary | _LabelSummary:
    """`alone` says that no other part follows, so that a column of few values needs no sample."""
    if isinstance(values, Numbers):
        return _NumberSummary.of(values, sampled, alone)
    return _LabelSummary.of(values, sampled, alone)


def _edges_between(distinct: Array, storage: Storage) -> Array:
    """The roundest edge between each two neighbouring values."""
    return round_edges(distinct[:-1], distinct[1:], distinct[1:], storage)


def _quantile_edges(ordered: Array, bins: int, storage: Storage) -> Array:
    """Edges for at most `bins` about equal bins of a sorted sample. A frequent value gets a bin of its own."""
    runs = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1], [True])))
    starts = np.empty_like(runs)
    starts = starts[: _equal_groups(runs, bins, starts)]
    firsts, lasts = ordered[starts[:-1]], ordered[starts[1:] - 1]
    middles = ordered[(starts[:-1] + starts[1:]) // 2]
    # An edge may move up to the middle of either bin to become round, but not past a bin of a single value.
    lone = firsts == lasts
    fixed = lone[:-1] | lone[1:]
    above, upto = np.where(fixed, lasts[:-1], middles[:-1]), np.where(fixed, firsts[1:], middles[1:])
    return round_edges(above, upto, firsts[1:], storage)


@lean_kernel
def _equal_groups(bounds: Integers, max_groups: int, kept: Integers) -> int:
    """Join runs, given by their bounds, into at most `max_groups` of about equal size: so many `kept` bounds."""
    size = max((bounds[-1] - bounds[0]) // max_groups, 1)
    too_small, enough = 0, bounds[-1] - bounds[0]
    while True:
        kept[0], count = bounds[0], 1
        for run in range(1, len(bounds)):
            if run == len(bounds) - 1 or bounds[run + 1] - kept[count - 1] > size:
                kept[count] = bounds[run]
                count += 1
        if count - 1 > max_groups:
            too_small = size
        elif count - 1 > 0.97 * max_groups or size - too_small <= 1:
            return count
        else:
            enough = size
        size = min((too_small + enough + 1) // 2, size + size // 8 + 1)


def round_edges(above: Array, upto: Array, near: Array, storage: Storage) -> Array:
    """For each range (above, upto], its roundest number; among equally round ones, one next to `near`."""
    if storage in TEMPORAL:
        return _round_times(above, upto, "YMDhms" if storage in CALENDAR else "Dhms")
    if near.dtype.kind == "f":
        _round_decimals(above, upto, edges := near.copy(), _POWERS_OF_TEN)
    else:
        _round_integers(
            above.astype(np.int64), upto.astype(np.int64), edges := near.astype(np.int64), _WHOLE_STEPS
        )
    return edges


def _round_times(above: Array, upto: Array, units: str) -> Array:
    edges = upto.copy()
    for unit in reversed(units):
        floor = upto.view("M8[us]").astype(f"M8[{unit}]").astype("M8[us]").view(np.int64)
        edges = np.where(floor > above, floor, edges)
    return edges


@lean_kernel
def _round_integers(above: Integers, upto: Integers, edges: Integers, steps: Integers) -> None:
    for index in range(len(edges)):
        if above[index] + 1 == upto[index]:
            continue
        largest = max(abs(above[index]), abs(upto[index]))
        for place in range(len(steps)):
            step = steps[place]
            if step // 10 > largest:
                continue
            rest = edges[index] % step
            if rest < edges[index] - above[index]:
                edges[index] -= rest
                break
            if step - rest <= upto[index] - edges[index]:
                edges[index] += step - rest
                break


@lean_kernel
def _round_decimals(above: Array, upto: Array, edges: Array, powers: Array) -> None:
    for index in range(len(edges)):
        low, high, anchor = above[index], upto[index], edges[index]
        if anchor == np.inf:  # An infinite value is cut off by a finite edge, which JSON can hold.
            anchor = edges[index] = 0.0 if low < 0 else np.nextafter(low, np.inf)
        if low < 0 <= high:
            edges[index] = 0.0
            continue
        magnitude = int(np.floor(np.log10(max(abs(anchor), 1e-300)))) + 1
        for attempt in range(60):
            exponent = magnitude - attempt // 4
            if abs(exponent) >= len(powers):
                continue
            step = 1.0 if attempt & 2 else 5.0
            scaled = anchor / powers[exponent] if exponent >= 0 else anchor * powers[-exponent]
            digits = (np.floor(scaled / step) + (attempt & 1)) * step
            # One exact number divided by another is the double nearest to the decimal.
            edge = digits * powers[exponent] if exponent >= 0 else digits / powers[-exponent]
            if low < edge <= high:
                edges[index] = edge
                break
