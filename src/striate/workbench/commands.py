"""The requests that change the analysis. Each is a checked message that makes a new state from the old one."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from copy import replace
from datetime import timedelta
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from striate.counting.rows import Rows, rule_sizes
from striate.data.column import Column, Kind
from striate.data.kinds import read_boundary
from striate.data.storage import TEMPORAL, Value, from_number, to_number
from striate.dependence.analysis import Analysis, bucket_rules, flexi_edits
from striate.dependence.buckets import Partition, describe
from striate.display.result import FORMAT
from striate.errors import StriateError, check_choice
from striate.exploration.result import Exploration
from striate.exploration.state import (
    AUTOMATIC,
    BY_HAND,
    Direction,
    Filter,
    Move,
    MoveName,
    Search,
    Setup,
    State,
    lasting,
)
from striate.options.search import FindOptions
from striate.options.selection import chosen_method
from striate.rules.conditions import Condition, Interval, Missing, spell, store_value
from striate.rules.rule import Rule
from striate.rules.selectors import code_range
from striate.workbench.engine import Engine

_RULES: WeakKeyDictionary[Partition, list[Rule]] = WeakKeyDictionary()

Index = Annotated[int, Field(ge=0, le=10_000)]
Typed = Annotated[str, Field(max_length=200)]
type RuleUse = Literal["show", "keep", "exclude"]


def show_bound(value: Value | None) -> str:
    if isinstance(value, timedelta):
        value = from_number(value.total_seconds(), "float")
    return "" if value is None else spell(value).removesuffix(" UTC")


class Switch(NamedTuple):
    """A bucket as something to click on and off.

    `filter` is what a click would add to switch it off, and `off_by` the filters that have done so already.
    `size` counts its active rows, and `total` all its rows.
    """

    filter: Filter
    size: int
    total: int
    off_by: tuple[Filter, ...]


def switches(analysis: Analysis, filters: Sequence[Filter], of: str | Rule) -> list[Switch]:
    """One for each of a column's buckets; or one for a rule's rows and one for all others."""
    everyone = Rows.of(analysis.table)
    if isinstance(of, Rule):
        own = [Filter(rule=of, keep=False), Filter(rule=of, keep=True)]
        sizes, totals = (rule_sizes(rows, [entry.off for entry in own]) for rows in (analysis.rows, everyone))
    else:
        own = [Filter(rule=rule, keep=False) for rule in _bucket_rules(analysis, of)]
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


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Command(Message):
    # What an undo would take back, or None if it is no step of its own.
    change: ClassVar[str | None]

    @abstractmethod
    def apply(self, engine: Engine, state: State) -> State: ...


def _at[Item](items: Sequence[Item], index: int) -> Item:
    if index >= len(items):
        raise StriateError("That is no longer there, as the analysis has changed. Try again.")
    return items[index]


def _using(state: State, rule: Rule, use: RuleUse) -> State:
    return (
        replace(state, focus=rule)
        if use == "show"
        else state.with_filter(Filter(rule=rule, keep=use == "keep"))
    )


class Focus(Command):
    ask: Literal["focus"]
    column: str
    change = None

    def apply(self, engine: Engine, state: State) -> State:
        engine.table.index_of(self.column)
        return replace(state, focus=self.column)


class Toggle(Command):
    """Switches a bucket's rows off or on. Without a column, the buckets are the stripes of the focus."""

    ask: Literal["toggle"]
    column: str | None
    bucket: Index
    change = "switching rows"

    def apply(self, engine: Engine, state: State) -> State:
        of = state.focus if self.column is None else self.column
        switch = _at(switches(engine.analysis(state), state.filters, of), self.bucket)
        if switch.off_by:
            return replace(state, filters=tuple(f for f in state.filters if f not in switch.off_by))
        if not switch.size:
            raise StriateError(
                "There are no active rows here. To get rows back, remove a rule in the bar above."
            )
        return state.with_filter(switch.filter)


class Unfilter(Command):
    ask: Literal["unfilter"]
    key: str
    change = "switching rows on"

    def apply(self, engine: Engine, state: State) -> State:
        return replace(state, filters=tuple(entry for entry in state.filters if entry.key != self.key))


class TakeSuggestion(Command):
    ask: Literal["suggestion"]
    key: str
    use: RuleUse
    change = "using a suggestion"

    def apply(self, engine: Engine, state: State) -> State:
        rules = [
            one.rule for one in engine.distortions(state) if Filter(rule=one.rule, keep=False).key == self.key
        ]
        return _using(state, _at(rules, 0), self.use)


class BucketEdit(Command):
    column: str
    change = "editing buckets"

    @abstractmethod
    def edit(self, analysis: Analysis) -> dict[str, Any]: ...

    def apply(self, engine: Engine, state: State) -> State:
        analysis = engine.analysis(state)
        edited = analysis.edited([self.edit(analysis) | {"column": self.column}])
        return replace(state, edits=tuple(edited.edits))


class MoveBoundary(BucketEdit):
    """Moves the boundary below the bucket."""

    ask: Literal["boundary"]
    bucket: Index
    value: Typed

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        bound = read_boundary(analysis.partition(self.column).column, self.value)
        return {"op": "move", "boundary": self.bucket - 1, "to": store_value(bound)}


class Split(BucketEdit):
    ask: Literal["split"]
    bucket: Index

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        return {"op": "split", "bucket": self.bucket}


class Merge(BucketEdit):
    ask: Literal["merge"]
    bucket: Index
    to: Index

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        return {"op": "merge", "buckets": [self.bucket, self.to]}


class Reorder(BucketEdit):
    ask: Literal["reorder"]
    bucket: Index
    to: Index

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        order = [old for old in range(len(analysis.partition(self.column).groups)) if old != self.bucket]
        order.insert(self.to, self.bucket)
        return {"op": "reorder", "order": order}


class Regroup(BucketEdit):
    ask: Literal["regroup"]
    code: Index
    to: Index | None

    def edit(self, analysis: Analysis) -> dict[str, Any]:
        value = _at(analysis.partition(self.column).column.levels, self.code)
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
    kind: Kind
    change = "changing a type"

    def apply(self, engine: Engine, state: State) -> State:
        first = engine.table.columns[engine.table.index_of(self.column)]
        check_choice("type", self.kind, possible_kinds(first))
        plain = _untouched(state, self.column)
        if self.kind == first.kind:
            return plain
        kind = _order(engine.analysis(state), self.column) if self.kind == "ordinal" else self.kind
        retyped = replace(plain, types=(*plain.types, (self.column, kind)))
        engine.typed(retyped).table.index_of(self.column)
        return retyped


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


class TakeStep(Command):
    ask: Literal["step"]
    move: MoveName | Literal["clear"]
    column: str | None = None
    change = "a step of the selection"

    def apply(self, engine: Engine, state: State) -> State:
        if self.move == "clear":
            return replace(state, moves=lasting(state.moves))
        _check_move(engine, state, move := Move(self.move, self.column))
        return replace(state, moves=(*(lasting(state.moves) if self.move == "all" else state.moves), move))


class SetGoal(Command):
    ask: Literal["goal"]
    target: str | None
    method: Typed | None
    change = "changing the selection's target"

    def apply(self, engine: Engine, state: State) -> State:
        _check_goal(engine, self.target, self.method)
        moves = (*lasting(state.moves, but=self.target), Move("run"))
        return replace(state, target=self.target, method=self.method, moves=moves)


def _check_goal(engine: Engine, target: str | None, method: str | None) -> None:
    chosen_method(method, target)
    if target is not None:
        engine.table.index_of(target)


def _check_move(engine: Engine, state: State, move: Move) -> None:
    check_choice("move", move.move, AUTOMATIC if move.column is None else BY_HAND)
    if move.column is not None:
        engine.table.index_of(move.column)
        if move.column == state.target:
            raise StriateError(f"Column {move.column!r} is the target, so it cannot be selected.")


class SearchForm(Message):
    """What to search for. `positive` is the index of the class of interest among the one target's values."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    targets: Annotated[list[str], Field(min_length=1, max_length=1000)]
    positive: Index | None = None
    depth: Index = 3
    top: Index = 10
    min_size: Annotated[float, Field(gt=0, lt=1)] = 0.01
    direction: Direction | None = None

    @classmethod
    def of(cls, search: Search, analysis: Analysis) -> Self:
        levels = analysis.partition(search.targets[0]).column.levels
        positive = levels.index(search.positive) if search.positive in levels else None
        fields: dict[str, Any] = search.to_dict() | {"positive": positive}
        return cls.model_construct(**fields)  # A saved search need not be within the form's limits.

    def checked(self, engine: Engine, state: State) -> Search:
        first, *_ = [engine.typed(state).partition(name).column for name in self.targets]
        positive = None if self.positive is None else _at(first.levels, self.positive)
        search = Search.from_dict(dict(self) | {"positive": positive})
        FindOptions(**search.options)
        return search


class UseSubgroup(Command):
    ask: Literal["subgroup"]
    subgroup: Index
    use: RuleUse
    change = "using a subgroup"

    def apply(self, engine: Engine, state: State) -> State:
        return _using(state, _at(state.subgroups, self.subgroup), self.use)


class RestoreSubgroup(Command):
    ask: Literal["restore"]
    subgroup: Index
    change = "restoring a subgroup"

    def apply(self, engine: Engine, state: State) -> State:
        found = _at(state.found.result.subgroups if state.found else (), self.subgroup)
        return _with_rule(state, self.subgroup, found.rule)


class Range(Message):
    """The ends of an interval as typed. One that is blank is open."""

    low: Typed
    high: Typed


class Codes(Message):
    codes: Annotated[list[Annotated[int, Field(ge=0, le=255)]], Field(max_length=256)]


class EditCondition(Command):
    ask: Literal["condition"]
    subgroup: Index
    column: str
    edit: Literal["present", "missing", "remove"] | Range | Codes
    change = "editing a condition"

    def apply(self, engine: Engine, state: State) -> State:
        rule = _at(state.subgroups, self.subgroup)
        conditions = list(rule.conditions)
        # A date or a column of tags may have several conditions. The editor shows the first.
        at = next((at for at, old in enumerate(conditions) if old.column == self.column), len(conditions))
        if self.edit == "remove":
            del conditions[at : at + 1]
        else:
            column = engine.typed(state).partition(self.column).column
            if isinstance(self.edit, Range):
                new = _interval(column, self.edit, conditions[at] if at < len(conditions) else None)
            elif isinstance(self.edit, Codes):
                new = _value_set(column, self.edit.codes)
            else:
                new = _presence(column, self.edit == "present")
            conditions[at : at + 1] = [new]
        return _with_rule(state, self.subgroup, replace(rule, conditions=tuple(conditions)))


def _with_rule(state: State, index: int, rule: Rule) -> State:
    """A stripe that shows the subgroup follows it."""
    focus = rule if state.focus == state.subgroups[index] else state.focus
    return replace(
        state, focus=focus, subgroups=(*state.subgroups[:index], rule, *state.subgroups[index + 1 :])
    )


def _presence(column: Column, is_present: bool) -> Condition:
    storage = column.type.storage
    return Missing(column.name, is_present, storage, storage == "text" and column.type.has_edges)


def _interval(column: Column, ends: Range, old: Condition | None) -> Condition:
    if not column.type.has_edges:
        raise StriateError(f"Column {column.name!r} is {column.kind}, so choose among its values.")
    low, high = (read_boundary(column, text) if text.strip() else None for text in (ends.low, ends.high))
    if low is None and high is None:
        return _presence(column, True)
    if low is not None and high is not None and to_number(low) > to_number(high):
        raise StriateError("The lower end is above the upper one. Change one of them.")
    includes_high = high is not None and isinstance(old, Interval) and old.includes_high
    return Interval(column.name, low, high, includes_high, column.type.storage)


def _value_set(column: Column, codes: list[int]) -> Condition:
    chosen = sum({1 << code for code in codes}) & code_range(0, column.bins)
    if column.type.has_edges or not chosen:
        raise StriateError("A condition needs at least one value. To do without it, remove it.")
    return describe(column, chosen)


class Open(Command):
    """Goes on with a saved analysis. `text` is the content of its file."""

    ask: Literal["open"]
    text: str
    change = "opening an analysis"

    def apply(self, engine: Engine, state: State) -> State:
        try:
            stored = json.loads(self.text.removeprefix("\ufeff"))
            if stored["kind"] != Exploration.kind:
                raise KeyError("kind")
            if stored["format"] > FORMAT:
                raise StriateError("That analysis comes from a newer Striate. Upgrade Striate to open it.")
            _check_setup(engine, Setup.from_dict(stored["setup"]))
            return fitted(engine, State.from_dict(stored))
        except StriateError:
            raise
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise StriateError(
                "That file is damaged, or is no analysis. Open one that the Save button wrote."
            ) from error


def _check_setup(engine: Engine, saved: Setup) -> None:
    """The table cannot be opened anew from here, since the page may bring no SQL to run."""
    if names := saved.differences(engine.setup):
        raise StriateError(
            f"That analysis was made with another {' and '.join(f'`{name}`' for name in names)} than this "
            "table was opened with, so its figures would differ. To take up its options, start the workbench "
            "with the file as `--analysis`, or in Python as `analysis`."
        )


def fitted(engine: Engine, state: State) -> State:
    """The state, if all that it names is in this table."""
    try:
        _check_goal(engine, state.target, state.method)
        for move in state.moves:
            _check_move(engine, state, move)
        if not engine.analysis(state).rows.count:
            raise StriateError("Its rules leave no rows.")
        engine.stripes(state)
        if len(state.subgroups) != len(state.found.result if state.found else ()):
            raise StriateError("Its subgroups are damaged.")
        targets = state.found.search.targets if state.found else ()
        for name in targets:
            engine.table.index_of(name)
        for name in (name for rule in state.subgroups for name in rule.columns):
            check_choice("column", name, engine.table.types)
    except StriateError as error:
        raise StriateError(f"That analysis does not fit this table. {error}") from error
    return state
