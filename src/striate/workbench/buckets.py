"""Buckets as things to click: switching their rows off and on, and editing them."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from copy import replace
from functools import cache
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from striate.counting.rows import Rows, rule_sizes
from striate.data.column import Column, Kind
from striate.data.kinds import read_boundary
from striate.data.storage import TEMPORAL, Value, from_number, to_number
from striate.dependence.analysis import Analysis, bucket_rules, flexi_edits
from striate.dependence.buckets import Partition
from striate.errors import StriateError, check_choice
from striate.exploration.state import Filter, State
from striate.rules.conditions import spell, store_value
from striate.rules.rule import Rule
from striate.workbench.commands import Command, Typed, named
from striate.workbench.engine import Engine

_RULES: WeakKeyDictionary[Partition, list[Rule]] = WeakKeyDictionary()
_STEPS = {"left": -1, "right": 1}


class Switch(NamedTuple):
    """A bucket as something to click on and off.

    `filter` is what a click would add to switch it off, and `off_by` the filters that hold some or all of its
    rows and no others. `size` counts its active rows, `total` all its rows, and `deleted` those that are off
    with this bucket or with an earlier one of its column.
    """

    filter: Filter
    size: int
    total: int
    off_by: tuple[Filter, ...]
    deleted: int


def switches(analysis: Analysis, filters: Sequence[Filter], of: str | Rule) -> list[Switch]:
    """One for each of a column's buckets; or one for a rule's rows and one for all others."""
    everyone = Rows.of(analysis.table)
    if isinstance(of, Rule):
        own = [Filter(rule=of, keep=False), Filter(rule=of, keep=True)]
        sizes, totals = (rule_sizes(rows, [entry.off for entry in own]) for rows in (analysis.rows, everyone))
    else:
        own = _bucket_filters(analysis, of)
        sizes = analysis.bucket_sizes(of)
        totals = analysis.bucket_sizes(of, active=False) if filters else sizes
    # The deleted buckets that have since been merged, split or moved.
    strays = [other for other in deletions(filters, of) if other not in own]
    left = analysis.switched_off([other.off for other in strays]).bucket_sizes(of) if strays else totals

    @cache
    def total_of(rule: Rule) -> int:
        return rule_sizes(everyone, [rule])[0]

    def lies_in(other: Filter, mine: Filter, size: int, total: int, rest: int) -> bool:
        if mine == other or mine.keep or other.keep or not total:
            return mine == other
        if other in strays:
            return rest < total and total_of(other.rule) == total_of(mine.rule & other.rule)
        # A suggestion's rule may pick a bucket's very rows in other words.
        return not size and total_of(other.rule) == total == total_of(mine.rule & other.rule)

    found = []
    for mine, size, total, rest in zip(own, sizes, totals, left, strict=True):
        off_by = tuple(other for other in filters if lies_in(other, mine, size, total, rest))
        is_whole = any(other not in strays for other in off_by)
        found.append(Switch(mine, size, total, off_by, total if is_whole else total - rest))
    return found


def deletions(filters: Sequence[Filter], column: str | Rule) -> list[Filter]:
    """The filters that switch rows off by this column alone."""
    return [entry for entry in filters if not entry.keep and entry.rule.columns == [column]]


def _bucket_filters(analysis: Analysis, name: str) -> list[Filter]:
    if (partition := analysis.partition(name)) not in _RULES:
        _RULES[partition] = bucket_rules(analysis, name)
    return [Filter(rule=rule, keep=False) for rule in _RULES[partition]]


class Toggle(Command):
    """Switches a bucket's rows off or on. Without a column, the buckets are the stripes of the focus."""

    ask: Literal["toggle"]
    column: str | None
    bucket: Typed
    off: bool
    change = "switching rows"

    def apply(self, engine: Engine, state: State) -> State:
        of = state.focus if self.column is None else self.column
        found = switches(engine.analysis(state), state.filters, of)
        switch = named({one.filter.key: one for one in found}, self.bucket)
        if self.off and switch.size:
            return state.with_filter(switch.filter)
        if not switch.off_by and (switch.deleted or not switch.size):
            raise StriateError(
                "A wider rule switches these rows off. To get them back, remove it in the bar above."
            )
        kept = [entry for entry in state.filters if self.off or entry not in switch.off_by]
        return replace(state, filters=tuple(kept))


class BucketEdit(Command):
    """`to` is the key of another bucket, or "left" or "right" for a neighbour."""

    column: str
    change = "editing buckets"

    @abstractmethod
    def edit(self, analysis: Analysis) -> dict[str, Any]: ...

    def apply(self, engine: Engine, state: State) -> State:
        analysis = engine.analysis(state)
        edited = analysis.edited([self.edit(analysis) | {"column": self.column}])
        return replace(state, edits=tuple(edited.edits))

    def index(self, analysis: Analysis, key: str, beside: int = 0) -> int:
        if key in _STEPS:
            return max(beside + _STEPS[key], 0)
        return named(
            {one.key: index for index, one in enumerate(_bucket_filters(analysis, self.column))}, key
        )


class MoveBoundary(BucketEdit):
    """Moves the boundary that is `at` one value to another."""

    ask: Literal["boundary"]
    at: Typed
    value: Typed

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        partition = analysis.partition(self.column)
        if not (column := partition.column).type.has_edges:
            raise StriateError(f"Column {self.column!r} is {column.kind}, so it has no boundaries.")
        old = to_number(read_boundary(column, self.at))
        old = math.ceil(old) if column.edges.dtype.kind == "i" else old
        found = {edge: index for index, edge in enumerate(partition.edges)}
        to = store_value(read_boundary(column, self.value))
        return {"op": "move", "boundary": named(found, old), "to": to}


class Split(BucketEdit):
    ask: Literal["split"]
    bucket: Typed

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        return {"op": "split", "bucket": self.index(analysis, self.bucket)}


class Merge(BucketEdit):
    ask: Literal["merge"]
    bucket: Typed
    to: Typed

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        return {"op": "merge", "buckets": [self.index(analysis, key) for key in (self.bucket, self.to)]}


class Reorder(BucketEdit):
    ask: Literal["reorder"]
    bucket: Typed
    to: Typed

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        bucket = self.index(analysis, self.bucket)
        order = [old for old in range(len(analysis.partition(self.column).groups)) if old != bucket]
        order.insert(self.index(analysis, self.to, bucket), bucket)
        return {"op": "reorder", "order": order}


class Regroup(BucketEdit):
    """Without `to`, or beyond the last bucket, the value gets a new one."""

    ask: Literal["regroup"]
    value: str
    to: Typed | None

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        partition = analysis.partition(self.column)
        levels = partition.column.levels
        code = named({spell(level): code for code, level in enumerate(levels)}, self.value)
        into = None if self.to is None else self.index(analysis, self.to, int(partition.lookup[code]))
        into = None if into == len(partition.groups) else into
        return {"op": "regroup", "values": [store_value(levels[code])], "into": into}


class TakeFlexi(BucketEdit):
    ask: Literal["flexi"]
    target: str

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        if not (edits := flexi_edits(analysis, self.target, [self.column])):
            raise StriateError(
                f"FLEXI finds no cut of {self.column!r} for {self.target!r}. Try another target."
            )
        return dict(edits[0])


class Reset(Command):
    """Back to the column's first type and buckets, none of them deleted."""

    ask: Literal["reset"]
    column: str
    change = "resetting buckets"

    def apply(self, engine: Engine, state: State) -> State:
        deleted = deletions(state.filters, self.column)
        filters = tuple(entry for entry in state.filters if entry not in deleted)
        return replace(_untouched(state, self.column), filters=filters)


class Retype(Command):
    ask: Literal["retype"]
    column: str
    kind: Kind
    change = "changing a type"

    def apply(self, engine: Engine, state: State) -> State:
        first = engine.table.columns[engine.table.index_of(self.column)]
        check_choice("type", self.kind, possible_kinds(first))
        retyped = _untouched(state, self.column)
        if self.kind != first.kind:
            kind = _order(engine.analysis(state), self.column) if self.kind == "ordinal" else self.kind
            retyped = replace(retyped, types=(*retyped.types, (self.column, kind)))
        typed = engine.typed(retyped)
        if typed.partition(self.column).column.type.has_edges:
            return retyped
        # Groups of values are as good with an order as without.
        edits = [edit for edit in state.edits if edit["column"] != self.column or "groups" in edit]
        return replace(retyped, edits=tuple(edits))


def possible_kinds(column: Column) -> list[Kind]:
    storage = column.type.storage
    few = column.distinct is not None and bool(np.isfinite(column.distinct).all())
    can_be: dict[Kind, bool] = {
        "numeric": storage in ("text", "integer", "float", "float32"),
        "ordinal": storage not in (*TEMPORAL, "boolean")
        and (few if column.type.has_edges else not column.has_other),
        "nominal": storage != "boolean",
    }
    return list(dict.fromkeys([column.kind, *(kind for kind, can in can_be.items() if can)]))


def _order(analysis: Analysis, name: str) -> tuple[Value, ...]:
    """Numbers in their own order, and other values as their buckets stand."""
    partition = analysis.partition(name)
    column = partition.column
    if not column.type.has_edges:
        return tuple(value for bucket in range(len(partition.groups)) for value in partition.values(bucket))
    if column.distinct is None or column.type.storage == "text":
        raise StriateError(f"Make {name!r} nominal first, and put its values in order. Then make it ordinal.")
    return tuple(from_number(number, column.type.storage) for number in column.distinct.tolist())


def _untouched(state: State, name: str) -> State:
    types = tuple(entry for entry in state.types if entry[0] != name)
    return replace(state, types=types, edits=tuple(edit for edit in state.edits if edit["column"] != name))
