"""What the columns are selected for, and each step on the way."""

from dataclasses import replace
from typing import Literal

from striate.dependence.options import chosen_method
from striate.errors import StriateError, check_choice
from striate.workbench.commands.command import Command, Typed
from striate.workbench.engine import Engine
from striate.workbench.moves import AUTOMATIC, BY_HAND, lasting
from striate.workbench.state import Move, State


class TakeStep(Command):
    ask: Literal["step"]
    move: Typed
    column: str | None = None
    change = "a step of the selection"

    def apply(self, engine: Engine, state: State) -> State:
        if self.move == "clear":
            return replace(state, moves=lasting(state.moves))
        check_move(engine, state, move := Move(self.move, self.column))
        return replace(state, moves=(*(lasting(state.moves) if self.move == "all" else state.moves), move))


class SetGoal(Command):
    ask: Literal["goal"]
    target: str | None
    method: Typed | None
    change = "changing the selection's target"

    def apply(self, engine: Engine, state: State) -> State:
        check_goal(engine, self.target, self.method)
        moves = (*lasting(state.moves, but=self.target), Move("run"))
        return replace(state, target=self.target, method=self.method, moves=moves)


def check_goal(engine: Engine, target: str | None, method: str | None) -> None:
    chosen_method(method, target)
    if target is not None:
        engine.table.place(target)


def check_move(engine: Engine, state: State, move: Move) -> None:
    check_choice("move", move.move, AUTOMATIC if move.column is None else BY_HAND)
    if move.column is not None:
        engine.table.place(move.column)
        if move.column == state.target:
            raise StriateError(f"Column {move.column!r} is the target, so it cannot be selected.")
