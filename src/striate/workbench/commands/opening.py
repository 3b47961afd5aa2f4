"""Going on with a saved analysis."""

import json
from typing import Literal

from striate.display.result import FORMAT
from striate.errors import StriateError
from striate.workbench.commands.command import Command
from striate.workbench.commands.selection import check_goal, check_move
from striate.workbench.engine import Engine
from striate.workbench.exploration import Exploration
from striate.workbench.state import State
from striate.workbench.table_setup import Setup


class Open(Command):
    """`text` is the content of the file."""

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
        check_goal(engine, state.target, state.method)
        for move in state.moves:
            check_move(engine, state, move)
        if not engine.analysis(state).rows.count:
            raise StriateError("Its rules leave no rows.")
        engine.stripes(state)
        if len(state.rules) != len(state.found.result if state.found else ()):
            raise StriateError("Its subgroups are damaged.")
        targets = state.found.search.targets if state.found else ()
        for name in (*targets, *(name for rule in state.rules for name in rule.columns)):
            engine.table.place(name)
    except StriateError as error:
        raise StriateError(f"That analysis does not fit this table. {error}") from error
    return state
