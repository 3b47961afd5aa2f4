"""A selection as the moves that made it, so that it can be made again when the rows change."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from striate.dependence.stepwise import Choice, Stepwise
from striate.runtime.progress import report
from striate.workbench.state import Move

BY_HAND: dict[str, Callable[[Choice, str], Choice]] = {
    "add": Choice.adding,
    "remove": Choice.removing,
    "pin": Choice.pinning,
    "ban": Choice.banning,
    "release": Choice.releasing,
}
AUTOMATIC = ("best", "eliminate", "run", "all")


def play(stepwise: Stepwise, choice: Choice, move: Move) -> Choice:
    if move.column is not None:
        return BY_HAND[move.move](choice, move.column)
    if move.move == "all":
        return replace(choice, selected=tuple(_offered(stepwise)))
    if move.move == "run":
        return _run_to_the_end(stepwise, choice)
    return stepwise.add_best(choice) if move.move == "best" else stepwise.eliminate(choice)


def lasting(moves: Sequence[Move], but: str | None = None) -> tuple[Move, ...]:
    """Only the pins and bans that are in force, which outlast a fresh start."""
    choice = Choice()
    for move, column in moves:
        if column is not None and column != but:
            choice = BY_HAND[move](choice, column)
    return *(Move("pin", name) for name in choice.pin), *(Move("ban", name) for name in choice.ban)


def _offered(stepwise: Stepwise) -> list[str]:
    return [name for name in stepwise.analysis.table.names if name != stepwise.target]


def _run_to_the_end(stepwise: Stepwise, choice: Choice) -> Choice:
    """Add while a column helps. If none does, eliminate down to as many as adding would have chosen."""
    if (grown := stepwise.run(choice)) != choice:
        return grown
    enough = len(stepwise.run(replace(choice, selected=())).selected)
    for done in range(surplus := len(choice.selected) - enough):
        report("Eliminating", done, surplus)
        choice = stepwise.eliminate(choice)
    return choice
