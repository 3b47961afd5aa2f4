"""The focus, and which rows are active."""

from dataclasses import replace
from typing import Literal

from striate.workbench.commands.command import Command, Place, RuleUse, at, using
from striate.workbench.engine import Engine
from striate.workbench.state import Filter, State
from striate.workbench.switches import flipped, switches


class Focus(Command):
    ask: Literal["focus"]
    column: str
    change = None

    def apply(self, engine: Engine, state: State) -> State:
        engine.table.place(self.column)
        return replace(state, focus=self.column)


class Toggle(Command):
    """Without a column, the buckets are the stripes of the focus."""

    ask: Literal["toggle"]
    column: str | None
    bucket: Place
    change = "switching rows"

    def apply(self, engine: Engine, state: State) -> State:
        of = state.focus if self.column is None else self.column
        return flipped(state, at(switches(engine.analysis(state), state.filters, of), self.bucket))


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
        rules = [one.rule for one in engine.distortions(state) if Filter(one.rule).key == self.key]
        return using(state, at(rules, 0), self.use)
