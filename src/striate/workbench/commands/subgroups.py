"""What to search for, and what to do with a subgroup."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from striate.data.column import Column
from striate.data.storage import to_number
from striate.dependence.partition import describe
from striate.errors import StriateError
from striate.rules.conditions import Condition, Interval, Missing
from striate.rules.rule import Rule
from striate.rules.selectors import code_range
from striate.subgroups.options import FindOptions
from striate.workbench.bounds import read_bound
from striate.workbench.commands.command import Command, Message, Place, RuleUse, Typed, at, using
from striate.workbench.engine import Engine
from striate.workbench.state import Search, State


class SearchForm(Message):
    """`positive` is a code of the one target."""

    targets: Annotated[list[str], Field(min_length=1, max_length=1000)]
    positive: Place | None = None
    depth: Place = 3
    top: Place = 10
    min_size: Annotated[float, Field(gt=0, lt=1)] = 0.01
    direction: Typed | None = None

    def checked(self, engine: Engine, state: State) -> Search:
        first, *_ = [engine.typed(state).partition(name).column for name in self.targets]
        positive = None if self.positive is None else at(first.levels, self.positive)
        search = Search(tuple(self.targets), positive, self.depth, self.top, self.min_size, self.direction)
        FindOptions(**search.options)
        return search


class UseSubgroup(Command):
    ask: Literal["subgroup"]
    subgroup: Place
    use: RuleUse
    change = "using a subgroup"

    def apply(self, engine: Engine, state: State) -> State:
        return using(state, at(state.rules, self.subgroup), self.use)


class RestoreSubgroup(Command):
    ask: Literal["restore"]
    subgroup: Place
    change = "restoring a subgroup"

    def apply(self, engine: Engine, state: State) -> State:
        found = at(state.found.result.subgroups if state.found else (), self.subgroup)
        return _with_rule(state, self.subgroup, found.rule)


class Range(Message):
    """An end that is blank is open."""

    low: Typed
    high: Typed


class Codes(Message):
    codes: Annotated[list[Annotated[int, Field(ge=0, le=255)]], Field(max_length=256)]


class EditCondition(Command):
    ask: Literal["condition"]
    subgroup: Place
    column: str
    edit: Literal["present", "missing", "remove"] | Range | Codes
    change = "editing a condition"

    def apply(self, engine: Engine, state: State) -> State:
        column = engine.typed(state).partition(self.column).column
        rule = at(state.rules, self.subgroup)
        conditions = {condition.column: condition for condition in rule.conditions}
        if self.edit == "remove":
            conditions.pop(self.column, None)
        elif isinstance(self.edit, Range):
            conditions[self.column] = _interval(column, self.edit, conditions.get(self.column))
        elif isinstance(self.edit, Codes):
            conditions[self.column] = _value_set(column, self.edit.codes)
        else:
            conditions[self.column] = _presence(column, self.edit == "present")
        return _with_rule(state, self.subgroup, replace(rule, conditions=tuple(conditions.values())))


def _with_rule(state: State, place: int, rule: Rule) -> State:
    """A stripe that shows the subgroup follows it."""
    focus = rule if state.focus == state.rules[place] else state.focus
    return replace(state, focus=focus, rules=(*state.rules[:place], rule, *state.rules[place + 1 :]))


def _presence(column: Column, is_present: bool) -> Condition:
    storage = column.type.storage
    return Missing(column.name, is_present, storage, storage == "text" and column.type.has_edges)


def _interval(column: Column, ends: Range, old: Condition | None) -> Condition:
    if not column.type.has_edges:
        raise StriateError(f"Column {column.name!r} is {column.kind}, so choose among its values.")
    low, high = (read_bound(column, text) if text.strip() else None for text in (ends.low, ends.high))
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
