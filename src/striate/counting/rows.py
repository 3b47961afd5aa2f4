"""The rows that an analysis looks at, with what it knows of each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from striate.arrays import Array, Bits, Floats, Integers, Mask
from striate.counting.bitsets import Patterns, all_bits, fingerprint, sizes, to_bits, to_mask
from striate.data.column import CODE_COUNT, Column
from striate.data.filters import RowFilter
from striate.data.storage import to_number
from striate.data.table import Block, Table
from striate.errors import check_choice
from striate.rules.conditions import Condition, Interval, Missing, ValueSet
from striate.rules.rule import Rule
from striate.rules.selectors import Pattern, Selector, code_range, refine
from striate.runtime.draws import sample_rows
from striate.runtime.shards import LocalShards, Shards

# The high bits of a code, since a selector's cost grows with its runs of codes.
_SETS_IN_A_CODE = 4
_CODES_WITH_BIT = [
    sum(1 << code for code in range(CODE_COUNT) if code & 128 >> bit) for bit in range(_SETS_IN_A_CODE)
]


@dataclass(frozen=True)
class RowBlock:
    """A block with what is known of its rows, of which only the `active` ones count.

    `outcomes` is (rows, targets). `cells` numbers groups of rows from 0. `clusters` has, for each way in which
    rows belong together, each row's label. If the outcomes were derived, `observed` has the values behind them.
    """

    block: Block
    active: Bits
    weights: Floats
    outcomes: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    cells: Array = field(default_factory=lambda: np.zeros(0, np.uint16))
    clusters: tuple[Array, ...] = ()
    observed: tuple[Array, ...] = ()

    @property
    def is_active(self) -> Mask:
        return to_mask(self.active, self.block.rows)

    def weights_at(self, indices: Integers) -> Floats:
        """Empty, like `weights`, if all rows weigh the same."""
        return self.weights[indices] if len(self.weights) else self.weights

    def select(self, patterns: Patterns) -> Bits:
        return patterns.rows(self.block.codes, self.active)

    def keeping(self, mask: Mask) -> RowBlock:
        return replace(self, active=self.active & to_bits(mask))


@dataclass(frozen=True)
class Rows:
    """A table's active rows. Every method leaves them where they are, and brings back only small answers."""

    table: Table
    shards: Shards[RowBlock]

    @classmethod
    def of(cls, table: Table) -> Rows:
        return cls(
            table, table.blocks.map(lambda block: RowBlock(block, all_bits(block.rows), block.weights))
        )

    @cached_property
    def count(self) -> int:
        return self.shards.reduce(lambda shard: int(np.bitwise_count(shard.active).sum()))

    def map(self, change: Callable[[RowBlock], RowBlock]) -> Rows:
        return Rows(self.table, self.shards.map(change))

    def with_columns(self, columns: Mapping[int, Column]) -> Rows:
        """With these columns, encoded from the source, at their indices in the table or after its end."""
        if not columns:
            return self
        every = list((dict(enumerate(self.table.columns)) | dict(columns)).values())
        old, new, indices = self.table.slots.tolist(), list(columns.values()), list(columns)
        count = len(every)

        def recoded(shard: RowBlock) -> RowBlock:
            codes = shard.block.blank_codes(count)
            for index, slot in enumerate(old):
                codes[index] = shard.block.codes[slot]
            return replace(shard, block=shard.block.with_codes(new, indices, codes))

        shards = self.shards.map(recoded)
        blocks = shards.map(lambda shard: shard.block)
        return Rows(replace(self.table, blocks=blocks, columns=every, slots=np.arange(count)), shards)

    def encoded_as(self, table: Table) -> Rows:
        """With the columns of a table that `with_columns` made from this one."""
        own = dict(enumerate(self.table.columns))
        return self.with_columns({at: new for at, new in enumerate(table.columns) if new is not own.get(at)})

    def sample[Taken](self, size: int, seed: int, take: Callable[[RowBlock, Integers], Taken]) -> list[Taken]:
        """What `take` makes of each block's indices among about `size` active rows, whatever the partitions."""
        rows = self.table.rows
        drawn = size * rows // max(self.count, 1)

        def of_block(shard: RowBlock) -> list[Taken]:
            indices = shard.block.own_rows(sample_rows(rows, drawn, seed))
            return [take(shard, indices[shard.is_active[indices]])]

        return self.shards.reduce(of_block)

    def pack(self, patterns: Sequence[Pattern]) -> Patterns:
        return Patterns.pack(patterns, self.table.slots)

    def outside(self, patterns: Sequence[Pattern]) -> Rows:
        """Without the rows of any of the patterns."""
        packed = self.pack(patterns)
        return self.map(
            lambda shard: replace(
                shard, active=shard.active & ~np.bitwise_or.reduce(shard.select(packed), axis=0)
            )
        )

    def sizes(self, patterns: Sequence[Pattern]) -> Integers:
        packed = self.pack(patterns)
        return self.shards.reduce(lambda shard: sizes(shard.select(packed)))

    def fingerprints(self, patterns: Sequence[Pattern]) -> list[int]:
        """Equal for patterns that select the same rows, and for others with a chance of about 2⁻⁶⁴."""
        packed = self.pack(patterns)
        hashes = self.shards.reduce(lambda shard: fingerprint(shard.select(packed), shard.block.first_row))
        return list(hashes.tolist())


def sampled(rows: Rows, size: int, seed: int) -> Rows:
    """About `size` of the active rows, as a table of their own."""
    return gathered(rows, sample_rows(rows.table.rows, size * rows.table.rows // max(rows.count, 1), seed))


def gathered(rows: Rows, sorted_numbers: Integers) -> Rows:
    """The active ones of these rows, as a table of their own. It has codes only: its source cannot be read."""
    table = rows.table

    def take(shard: RowBlock) -> list[tuple[Array, ...]]:
        at = shard.block.own_rows(sorted_numbers)
        at = at[shard.is_active[at]]
        arrays = shard.weights, shard.outcomes, *shard.clusters
        return [(shard.block.codes.take(at, axis=1), *(own[at] if len(own) else own for own in arrays))]

    parts, *others = zip(*rows.shards.reduce(take), strict=True)
    weights, outcomes, *clusters = (
        np.concatenate([part for part in own if len(part)] or own) for own in others
    )
    count = sum(part.shape[1] for part in parts)
    block = Block(table.source.parts[0], 0, count, weights=weights)
    block = replace(block, codes=block.blank_codes(len(parts[0])))
    np.concatenate(parts, axis=1, out=block.codes[:, :count])
    shard = RowBlock(block, all_bits(count), weights, outcomes, clusters=tuple(clusters))
    return Rows(replace(table, blocks=LocalShards([block]), rows=count), LocalShards([shard]))


@dataclass(frozen=True)
class Opposite:
    """The rows that a rule does not select, those with missing values included."""

    rule: Rule

    @property
    def columns(self) -> list[str]:
        return self.rule.columns

    def mask(self, data: Any) -> Mask:
        return ~self.rule.mask(data)

    def sql(self, dialect: str = "duckdb") -> str:
        return f"({self.rule.sql(dialect)}) IS NOT TRUE"


def rows_of(rows: Rows, rules: Sequence[RowFilter]) -> Callable[[RowBlock], Bits]:
    """A function that gives a row of bits for each rule: the active rows of a block that it selects."""
    flipped = [isinstance(rule, Opposite) for rule in rules]
    rules = [rule.rule if isinstance(rule, Opposite) else rule for rule in rules]
    patterns = [to_pattern(rows.table, rule) if isinstance(rule, Rule) else None for rule in rules]
    packed = rows.pack([pattern or () for pattern in patterns])
    unread = {row: rule for row, rule in enumerate(rules) if patterns[row] is None}
    for name in (name for rule in unread.values() for name in rule.columns):
        check_choice("column", name, rows.table.types)

    def select(shard: RowBlock) -> Bits:
        bits = shard.select(packed)
        for row, rule in unread.items():
            bits[row] &= to_bits(rule.mask(shard.block.read(rule.columns)))
        bits[np.flatnonzero(flipped)] ^= shard.active
        return bits

    return select


def outside(rows: Rows, rules: Sequence[RowFilter]) -> Rows:
    select = rows_of(rows, rules)
    return rows.map(
        lambda shard: replace(shard, active=shard.active & ~np.bitwise_or.reduce(select(shard), axis=0))
    )


def rule_sizes(rows: Rows, rules: Sequence[RowFilter]) -> list[int]:
    select = rows_of(rows, rules)
    return list(rows.shards.reduce(lambda shard: sizes(select(shard))).tolist())


def to_pattern(table: Table, rule: Rule) -> Pattern | None:
    """None if the rule needs more than the codes tell."""
    pattern: Pattern = ()
    names = table.names
    for condition in rule.conditions:
        if condition.column not in names:
            return None
        index = table.index_of(condition.column)
        column = table.columns[index]
        if (
            column.groups
            or condition.storage != column.type.storage
            or (codes := _codes_of(column, condition)) is None
        ):
            return None
        pattern = refine(pattern, Selector(index, codes))
    return pattern


def _codes_of(column: Column, condition: Condition) -> int | None:
    match condition:
        case Missing(negated=negated):
            return code_range(0, column.bins) if negated else 1 << column.bins
        case ValueSet(values=values, negated=negated) if not column.type.has_edges:
            if column.has_other and not set(values) <= set(column.levels):
                return None
            codes = sum(1 << code for code, level in enumerate(column.levels) if level in values)
            return codes ^ code_range(0, column.bins) if negated else codes
        case Interval() if column.type.has_edges:
            start = 0 if condition.low is None else _codes_below(column, to_number(condition.low), False)
            stop: int | None = column.bins
            if condition.high is not None:
                stop = _codes_below(column, to_number(condition.high), condition.includes_high)
            return None if start is None or stop is None else code_range(start, max(start, stop))
    return None


def _codes_below(column: Column, bound: float, inclusive: bool) -> int | None:
    """How many codes hold only values below the bound; None if it cuts through one."""
    if column.distinct is not None:
        return int(np.searchsorted(column.distinct, bound, "right" if inclusive else "left"))
    edges = column.edges.tolist()
    return edges.index(bound) + 1 if bound in edges and not inclusive else None


def with_sets(rows: Rows, select: Callable[[RowBlock], Bits], count: int) -> Rows:
    """The rows with codes that only tell in which of so many sets each is. `in_sets` makes patterns on them.

    Whatever counts patterns can then count any rule, and any combination of rules, without reading it again.
    """
    slots = max(-(-count // _SETS_IN_A_CODE), 1)

    def recoded(shard: RowBlock) -> RowBlock:
        codes, length = shard.block.blank_codes(slots), shard.block.rows
        codes[:] = 0
        for index, bits in enumerate(select(shard)):
            slot, bit = divmod(index, _SETS_IN_A_CODE)
            codes[slot, :length] |= to_mask(bits, length).view(np.uint8) * np.uint8(128 >> bit)
        return replace(shard, block=replace(shard.block, codes=codes))

    return Rows(replace(rows.table, columns=[], slots=np.arange(slots)), rows.shards.map(recoded))


def in_sets(inside: Iterable[int], outside: Iterable[int] = ()) -> Pattern:
    """The rows of `with_sets` that are in all of some sets, and in none of some others."""
    pattern: Pattern = ()
    for indices, flip in ((inside, 0), (outside, code_range(0, CODE_COUNT))):
        for index in indices:
            slot, bit = divmod(index, _SETS_IN_A_CODE)
            pattern = refine(pattern, Selector(slot, _CODES_WITH_BIT[bit] ^ flip))
    return pattern
