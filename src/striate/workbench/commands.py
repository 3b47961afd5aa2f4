"""The requests that change the analysis. Each is a checked message that makes a new state from the old one.

A command names what it acts on by a key or a name, never by a position, so it cannot meet anything else.
"""

import json
from abc import abstractmethod
from collections.abc import Mapping
from copy import replace
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from striate.display.result import FORMAT
from striate.errors import StriateError, check_choice
from striate.exploration.result import Exploration
from striate.exploration.state import AUTOMATIC, BY_HAND, Filter, Move, MoveName, Setup, State, Unit, lasting
from striate.options.selection import chosen_method
from striate.rules.rule import Rule
from striate.workbench.engine import Engine

MAX_COLUMNS_AT_START = 1000

Typed = Annotated[str, Field(max_length=200)]
type RuleUse = Literal["show", "keep", "exclude"]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


class Origin(Message):
    """The window that sends an action, the action's number there, and the revision that the user saw."""

    window: Typed
    number: int
    revision: int


class Action(Message):
    origin: Origin | None = None


class Travel(Action):
    ask: Literal["undo", "redo"]


class Command(Action):
    # What an undo would take back.
    change: ClassVar[str]

    @abstractmethod
    def apply(self, engine: Engine, state: State) -> State: ...


def named[Name, Item](items: Mapping[Name, Item], name: Name) -> Item:
    if name not in items:
        raise StriateError("That is no longer there, as the analysis has changed. Nothing was done.")
    return items[name]


def subgroup_index(state: State, key: str) -> int:
    keys = state.found.subgroup_keys if state.found else ()
    return named({own: index for index, own in enumerate(keys)}, key)


def _using(state: State, rule: Rule, use: RuleUse) -> State:
    return (
        replace(state, focus=rule)
        if use == "show"
        else state.with_filter(Filter(rule=rule, keep=use == "keep"))
    )


class Focus(Command):
    """Without a column it keeps the focus. A report takes that for the way back to its rule."""

    ask: Literal["focus"]
    column: str | None
    change = "a change of focus"

    def apply(self, engine: Engine, state: State) -> State:
        if self.column is None:
            return state
        engine.table.index_of(self.column)
        return replace(state, focus=self.column)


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
        rules = {Filter(rule=one.rule, keep=False).key: one.rule for one in engine.distortions(state)}
        return _using(state, named(rules, self.key), self.use)


class TakeStep(Command):
    ask: Literal["step"]
    move: MoveName | Literal["clear"]
    column: str | None = None
    change = "a step of the selection"

    def apply(self, engine: Engine, state: State) -> State:
        if self.move == "clear":
            return replace(state, moves=lasting(state.moves))
        if self.move == "all" and len(engine.table.columns) > MAX_COLUMNS_AT_START:
            raise StriateError(
                f"To eliminate from more than {MAX_COLUMNS_AT_START:,} columns would take too long. "
                "Start with no columns, and add."
            )
        _check_move(engine, state, move := Move(self.move, self.column))
        if move.column is not None and move.column == state.target:
            raise StriateError(f"Column {move.column!r} is the target, so it cannot be selected.")
        return replace(state, moves=(*(lasting(state.moves) if self.move == "all" else state.moves), move))


class SetGoal(Command):
    ask: Literal["goal"]
    target: str | None
    method: Typed | None
    change = "changing the selection's target"

    def apply(self, engine: Engine, state: State) -> State:
        _check_goal(engine, self.target, self.method)
        moves = (*lasting(state.moves), Move("run"))
        return replace(state, target=self.target, method=self.method, moves=moves)


class SetUnit(Command):
    """It holds at once for the stripes and the selection, and for all that is asked from now on."""

    ask: Literal["unit"]
    unit: Unit
    change = "changing the unit"

    def apply(self, engine: Engine, state: State) -> State:
        return replace(state, unit=self.unit)


def _check_goal(engine: Engine, target: str | None, method: str | None) -> None:
    chosen_method(method, target)
    if target is not None:
        engine.table.index_of(target)


def _check_move(engine: Engine, state: State, move: Move) -> None:
    check_choice("move", move.move, AUTOMATIC if move.column is None else BY_HAND)
    if move.column not in (None, *engine.table.names) and not any(
        move.column in (part.name, part.source) for part in engine.derived(state)
    ):
        engine.table.index_of(move.column)


class UseSubgroup(Command):
    ask: Literal["subgroup"]
    subgroup: Typed
    use: RuleUse
    change = "using a subgroup"

    def apply(self, engine: Engine, state: State) -> State:
        return _using(state, state.subgroups[subgroup_index(state, self.subgroup)], self.use)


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
        flags = " and ".join(f"`--{name.replace('_', '-')}`" for name in names)
        raise StriateError(
            f"That analysis was made with another {flags} than this "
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
        for name in (*targets, *([state.compared.contrast.by] if state.compared else ())):
            engine.table.index_of(name)
        for name in (name for rule in state.subgroups for name in rule.columns):
            check_choice("column", name, engine.table.types)
    except StriateError as error:
        raise StriateError(f"That analysis does not fit this table. {error}") from error
    return state
