"""Editing a subgroup's conditions: what each editor shows, and what its changes make of the rule.

An *aspect* is what a condition is about: a column, or a part of its dates such as `weekday(day)`. Lists are changed
one value at a time, so that a change cannot take back another that the page has not yet heard of.
"""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest
from typing import Literal

from striate.data.calendar import CalendarPart
from striate.data.column import Column
from striate.data.kinds import read_boundary
from striate.data.storage import Value, to_number
from striate.data.tags import Tag
from striate.dependence.buckets import describe
from striate.errors import StriateError
from striate.exploration.state import State
from striate.rules.conditions import CalendarRange, Condition, HasTag, Interval, Missing, ValueSet, spell
from striate.rules.rule import Rule
from striate.workbench import answers
from striate.workbench.commands import Command, Message, Typed, named, subgroup_index
from striate.workbench.context import ViewContext, show_bound
from striate.workbench.engine import Engine

_MAX_LISTED = 100


class Range(Message):
    """The ends of an interval as typed. One that is blank is open."""

    low: Typed
    high: Typed
    includes_high: bool


class Span(Message):
    """A run of weekdays, hours, months or days, which may wrap around."""

    first: int
    last: int


class Tick(Message):
    value: str
    chosen: bool


class TagChoice(Message):
    """Whether rows must have the tag or lack it. With null, either will do."""

    tag: str
    wanted: bool | None


type ConditionEdit = Literal["add", "missing", "remove"] | Range | Span | Tick | TagChoice


def aspect_of(condition: Condition) -> str:
    return condition.part.name(condition.column) if isinstance(condition, CalendarRange) else condition.column


@dataclass(frozen=True)
class _Editor:
    """A rule's conditions on one aspect. Only tags have more than one."""

    engine: Engine
    state: State
    rule: Rule
    aspect: str

    @property
    def own(self) -> list[Condition]:
        return [condition for condition in self.rule.conditions if aspect_of(condition) == self.aspect]

    @property
    def old(self) -> Condition | None:
        return next(iter(self.own), None)

    @cached_property
    def column(self) -> Column:
        table, old = self.engine.typed(self.state).table, self.old
        if isinstance(old, CalendarRange):
            return Column(table.type_of(old.column), False, derivation=old.part)
        derived = [one for one in self.engine.derived(self.state) if self.aspect in (one.name, _tagged(one))]
        if derived and not isinstance(old, Interval | ValueSet):
            return derived[0]
        if self.aspect in table.names:
            return table.columns[table.index_of(self.aspect)]
        return Column(table.type_of(self.aspect), False, has_other=True)

    @property
    def tags(self) -> dict[str, Tag]:
        known = [one.derivation for one in self.engine.derived(self.state) if _tagged(one) == self.aspect]
        used = [condition.tag for condition in self.own if isinstance(condition, HasTag)]
        return {spell(tag.value): tag for tag in [*known, *used] if isinstance(tag, Tag)}

    @property
    def is_range(self) -> bool:
        old = self.old
        return isinstance(old, Interval) or (self.column.type.has_edges and not isinstance(old, ValueSet))

    @property
    def value_set(self) -> ValueSet:
        if isinstance(old := self.old, ValueSet):
            return old
        is_missing = isinstance(old, Missing) and not old.negated
        return ValueSet(self.aspect, (), not is_missing, self.column.type.storage)

    @property
    def sizes(self) -> dict[Value, int]:
        """The active rows with each value, in the column's order."""
        known = [*self.column.type.order, *self.column.levels, *self.value_set.values]
        return dict.fromkeys(known, 0) | self.engine.value_sizes(self.state, self.aspect)

    def view(self, search: str) -> answers.EditorView:
        old, column = self.old, self.column
        if isinstance(part := column.derivation, CalendarPart):
            cycle = part.cycle
            first, last = (old.first, old.last) if isinstance(old, CalendarRange) else cycle.numbers[:2]
            span = answers.SpanView(first=first, last=last, numbers=list(cycle.numbers), names=cycle.names)
            return answers.EditorView(span=span)
        if isinstance(old, HasTag) or column.derivation:
            wanted = {one.tag: not one.negated for one in self.own if isinstance(one, HasTag)}
            tags = [answers.TagView(label=label, wanted=wanted.get(tag)) for label, tag in self.tags.items()]
            return answers.EditorView(tags=tags)
        if self.is_range:
            ends = old if isinstance(old, Interval) else Interval(column.name)
            is_closed = column.type.storage == "integer" if ends.high is None else ends.includes_high
            shown = answers.RangeView(
                low=show_bound(ends.low), high=show_bound(ends.high), includes_high=is_closed
            )
            return answers.EditorView(range=shown, has_missing=column.has_missing)
        return self._values_view(search)

    def _values_view(self, search: str) -> answers.EditorView:
        """Of a long list, the values that match: those that the condition lists, and then the most frequent."""
        sizes, listed, negated = self.sizes, set(self.value_set.values), self.value_set.negated
        values = [value for value in sizes if search.strip().casefold() in spell(value).casefold()]
        more = max(len(values) - _MAX_LISTED, 0)
        if more:
            kept = nsmallest(_MAX_LISTED, values, key=lambda value: (value not in listed, -sizes[value]))
            values = sorted(kept, key=lambda value: (-sizes[value], spell(value)))
        shown = [
            answers.ValueView(label=spell(value), size=sizes[value], chosen=(value in listed) != negated)
            for value in values
        ]
        return answers.EditorView(
            values=shown, more=more, total=len(sizes), has_missing=self.column.has_missing
        )

    def edited(self, edit: ConditionEdit) -> Rule:
        """The new conditions stand where the old ones did."""
        conditions = self.rule.conditions
        at = conditions.index(self.old) if self.old else len(conditions)
        later = [condition for condition in conditions[at:] if aspect_of(condition) != self.aspect]
        return Rule.on(
            self.engine.typed(self.state).table, (*conditions[:at], *self._conditions(edit), *later)
        )

    def _conditions(self, edit: ConditionEdit) -> Sequence[Condition]:
        if edit == "remove":
            return []
        match edit, self.column.derivation:
            case "add", _ if self.own:
                return self.own
            case "add", CalendarPart(cycle=cycle):
                return self._conditions(Span(first=cycle.numbers[0], last=cycle.numbers[-1]))
            case "add", Tag() as tag:
                return [HasTag(self.aspect, tag)]
            case "add" | "missing", None:
                return [self._presence(edit == "add")]
            case Span(first=first, last=last), CalendarPart() as part if {first, last} <= {
                *part.cycle.numbers
            }:
                return [CalendarRange(self.column.source, part, first, last, self.column.type.storage)]
            case TagChoice(tag=label, wanted=wanted), _:
                tag = named(self.tags, label)
                others = [one for one in self.own if isinstance(one, HasTag) and one.tag != tag]
                return others if wanted is None else [*others, HasTag(self.aspect, tag, not wanted)]
            case Range() as ends, None if self.is_range:
                return [self._interval(ends)]
            case Tick() as tick, None if not self.is_range:
                return [self._ticked(tick)]
        raise StriateError(f"A condition on {self.aspect!r} cannot be changed in that way.")

    def _presence(self, is_present: bool) -> Condition:
        kind = self.column.type
        return Missing(self.aspect, is_present, kind.storage, kind.storage == "text" and kind.has_edges)

    def _interval(self, ends: Range) -> Condition:
        column = self.column
        low, high = (read_boundary(column, text) if text.strip() else None for text in (ends.low, ends.high))
        if low is None and high is None:
            return self._presence(True)
        if low is not None and high is not None and to_number(low) > to_number(high):
            raise StriateError("The lower end is above the upper one. Change one of them.")
        return Interval(column.name, low, high, high is not None and ends.includes_high, column.type.storage)

    def _ticked(self, tick: Tick) -> Condition:
        old, column = self.value_set, self.column
        value = named({spell(value): value for value in self.sizes}, tick.value)
        listed = {*old.values, value} if tick.chosen != old.negated else {*old.values} - {value}
        if column.levels and not column.has_other and value in column.levels:
            chosen = [code for code, level in enumerate(column.levels) if (level in listed) != old.negated]
            if chosen:
                return describe(column, sum(1 << code for code in chosen))
        elif listed:
            return replace(old, values=tuple(sorted(listed)), ends=None)
        elif old.negated:
            return self._presence(True)
        raise StriateError("A condition needs at least one value. To do without it, remove it.")


def _tagged(column: Column) -> str | None:
    return column.source if isinstance(column.derivation, Tag) else None


def aspects(context: ViewContext) -> list[answers.Offer]:
    """All that a new condition can be about."""
    engine, state = context.engine, context.state
    kinds: dict[str, str] = {column.name: column.kind for column in engine.typed(state).table.columns}
    for column in engine.derived(state):
        kinds[_tagged(column) or column.name] = "tags" if _tagged(column) else "calendar"
    return [answers.Offer(name=name, kind=kind) for name, kind in kinds.items()]


def editor(context: ViewContext, subgroup: str, aspect: str, search: str) -> answers.EditorView:
    rule = context.state.subgroups[subgroup_index(context.state, subgroup)]
    return _Editor(context.engine, context.state, rule, aspect).view(search)


class EditCondition(Command):
    ask: Literal["condition"]
    subgroup: Typed
    aspect: str
    edit: ConditionEdit
    change = "editing a condition"

    def apply(self, engine: Engine, state: State) -> State:
        index = subgroup_index(state, self.subgroup)
        rule = _Editor(engine, state, state.subgroups[index], self.aspect).edited(self.edit)
        return _with_rule(state, index, rule)


class RestoreSubgroup(Command):
    ask: Literal["restore"]
    subgroup: Typed
    change = "restoring a subgroup"

    def apply(self, engine: Engine, state: State) -> State:
        index = subgroup_index(state, self.subgroup)
        assert state.found
        return _with_rule(state, index, state.found.result[index].rule)


def _with_rule(state: State, index: int, rule: Rule) -> State:
    rules = (*state.subgroups[:index], rule, *state.subgroups[index + 1 :])
    return replace(state, subgroups=rules).focused_like(state)
