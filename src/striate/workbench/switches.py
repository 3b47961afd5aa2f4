"""Buckets as switches: whether one is off, and what a click on it does."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from striate.counting.filtering import rule_sizes
from striate.counting.rows import Rows
from striate.dependence.analysis import Analysis
from striate.dependence.partition import Partition
from striate.dependence.points import bucket_rules
from striate.errors import StriateError
from striate.rules.rule import Rule
from striate.workbench.state import Filter, State

_RULES: WeakKeyDictionary[Partition, list[Rule]] = WeakKeyDictionary()


class Switch(NamedTuple):
    """`filter` would switch the bucket off, and `off_by` do. `size` counts active rows, and `total` all."""

    filter: Filter
    size: int
    total: int
    off_by: tuple[Filter, ...]


def switches(analysis: Analysis, filters: Sequence[Filter], of: str | Rule) -> list[Switch]:
    """One for each of a column's buckets; or one for a rule's rows and one for all others."""
    everyone = Rows.of(analysis.table)
    if isinstance(of, Rule):
        own = [Filter(of), Filter(of, keep=True)]
        sizes, totals = (rule_sizes(rows, [entry.off for entry in own]) for rows in (analysis.rows, everyone))
    else:
        own = [Filter(rule) for rule in _bucket_rules(analysis, of)]
        sizes = analysis.bucket_sizes(of)
        totals = analysis.bucket_sizes(of, active=False) if filters else sizes

    @cache
    def total_of(rule: Rule) -> int:
        return rule_sizes(everyone, [rule])[0]

    def is_same(mine: Filter, other: Filter, total: int) -> bool:
        """A suggestion's rule may pick a bucket's very rows in other words."""
        if mine == other or mine.keep or other.keep or not total:
            return mine == other
        return total_of(other.rule) == total == total_of(mine.rule & other.rule)

    return [
        Switch(mine, size, total, () if size else tuple(f for f in filters if is_same(mine, f, total)))
        for mine, size, total in zip(own, sizes, totals, strict=True)
    ]


def _bucket_rules(analysis: Analysis, name: str) -> list[Rule]:
    if (partition := analysis.partition(name)) not in _RULES:
        _RULES[partition] = bucket_rules(analysis, name)
    return _RULES[partition]


def flipped(state: State, switch: Switch) -> State:
    if switch.off_by:
        return replace(state, filters=tuple(entry for entry in state.filters if entry not in switch.off_by))
    if not switch.size:
        raise StriateError("There are no active rows here. To get rows back, remove a rule in the bar above.")
    return with_filter(state, switch.filter)


def with_filter(state: State, added: Filter) -> State:
    return replace(state, filters=tuple(dict.fromkeys([*state.filters, added])))
