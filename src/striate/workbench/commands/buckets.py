"""Edits to one column's buckets, and to its type."""

import json
from abc import abstractmethod
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from striate.data.column import Column
from striate.data.storage import TEMPORAL, Value, from_number
from striate.dependence.analysis import Analysis
from striate.dependence.partition import Edit
from striate.dependence.supervised import flexi_edits
from striate.errors import StriateError, check_choice
from striate.rules.stored import store_value
from striate.workbench.bounds import read_bound
from striate.workbench.commands.command import Command, Place, Typed, at
from striate.workbench.engine import Engine
from striate.workbench.state import State


class BucketEdit(Command):
    column: str
    change = "editing buckets"

    @abstractmethod
    def edit(self, analysis: Analysis) -> dict[str, Any]: ...

    def apply(self, engine: Engine, state: State) -> State:
        analysis = engine.analysis(state)
        return _with_edits(state, analysis.edited([self.edit(analysis) | {"column": self.column}]).edits)


class MoveBoundary(BucketEdit):
    """The boundary below the bucket."""

    ask: Literal["boundary"]
    bucket: Place
    value: Typed

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        bound = read_bound(analysis.partition(self.column).column, self.value)
        return {"op": "move", "boundary": self.bucket - 1, "to": store_value(bound)}


class Split(BucketEdit):
    ask: Literal["split"]
    bucket: Place

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        return {"op": "split", "bucket": self.bucket}


class Merge(BucketEdit):
    ask: Literal["merge"]
    bucket: Place
    to: Place

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        return {"op": "merge", "buckets": [self.bucket, self.to]}


class Reorder(BucketEdit):
    ask: Literal["reorder"]
    bucket: Place
    to: Place

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        order = [old for old in range(len(analysis.partition(self.column).groups)) if old != self.bucket]
        order.insert(self.to, self.bucket)
        return {"op": "reorder", "order": order}


class Regroup(BucketEdit):
    ask: Literal["regroup"]
    code: Place
    to: Place | None

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        value = at(analysis.partition(self.column).column.levels, self.code)
        return {"op": "regroup", "values": [store_value(value)], "into": self.to}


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
    """Back to the column's first type and buckets."""

    ask: Literal["reset"]
    column: str
    change = "resetting buckets"

    def apply(self, engine: Engine, state: State) -> State:
        return _untouched(state, self.column)


class Retype(Command):
    ask: Literal["retype"]
    column: str
    kind: Typed
    change = "changing a type"

    def apply(self, engine: Engine, state: State) -> State:
        first = engine.table.columns[engine.table.place(self.column)]
        check_choice("type", self.kind, possible_kinds(first))
        plain = _untouched(state, self.column)
        if self.kind == first.kind:
            return plain
        kind = _order(engine.analysis(state), self.column) if self.kind == "ordinal" else self.kind
        retyped = replace(plain, types=(*plain.types, (self.column, kind)))
        engine.typed(retyped).table.place(self.column)
        return retyped


def possible_kinds(column: Column) -> list[str]:
    storage = column.type.storage
    few = column.distinct is not None and np.isfinite(column.distinct).all()
    can_be = {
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


def _with_edits(state: State, edits: list[Edit]) -> State:
    return replace(state, edits_json=json.dumps(edits))


def _untouched(state: State, name: str) -> State:
    types = tuple(entry for entry in state.types if entry[0] != name)
    return _with_edits(replace(state, types=types), [edit for edit in state.edits if edit["column"] != name])
