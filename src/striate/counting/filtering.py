"""The rows of rules on a table's own values: from the codes where those suffice, else from the source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from striate.arrays import Bits, Mask
from striate.counting.bitsets import sizes, to_bits
from striate.counting.rows import RowBlock, Rows
from striate.data.column import Column
from striate.data.filters import RowFilter
from striate.data.storage import to_number
from striate.data.table import Table
from striate.errors import check_choice
from striate.rules.conditions import Condition, Interval, Missing, ValueSet
from striate.rules.rule import Rule
from striate.rules.selectors import Pattern, Selector, code_range, refine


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
    """A function that gives a line of bits for each rule: the active rows of a block that it selects."""
    flipped = [isinstance(rule, Opposite) for rule in rules]
    rules = [rule.rule if isinstance(rule, Opposite) else rule for rule in rules]
    patterns = [_to_pattern(rows.table, rule) if isinstance(rule, Rule) else None for rule in rules]
    packed = rows.pack([pattern or () for pattern in patterns])
    unread = {line: rule for line, rule in enumerate(rules) if patterns[line] is None}
    for name in (name for rule in unread.values() for name in rule.columns):
        check_choice("column", name, rows.table.types)

    def select(shard: RowBlock) -> Bits:
        bits = shard.select(packed)
        for line, rule in unread.items():
            bits[line] &= to_bits(rule.mask(shard.block.read(rule.columns)))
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


def _to_pattern(table: Table, rule: Rule) -> Pattern | None:
    """None if the rule needs more than the codes tell."""
    pattern: Pattern = ()
    names = table.names
    for condition in rule.conditions:
        if condition.column not in names:
            return None
        place = table.place(condition.column)
        column = table.columns[place]
        if condition.storage != column.type.storage or (codes := _codes_of(column, condition)) is None:
            return None
        pattern = refine(pattern, Selector(place, codes))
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
