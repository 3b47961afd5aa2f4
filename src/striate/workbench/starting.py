"""From a verb's options to an engine and its first state."""

import os
from dataclasses import replace
from typing import Any

from striate.data.preparing import prepare_with
from striate.dependence.pairs import most_connected
from striate.errors import StriateError
from striate.loading import load_result
from striate.workbench.commands.opening import fitted
from striate.workbench.commands.selection import SetGoal
from striate.workbench.engine import Engine
from striate.workbench.exploration import Exploration
from striate.workbench.options import WorkbenchOptions
from striate.workbench.state import State

# Beyond this, comparing all pairs only to choose the first focus would keep the user waiting.
_MOST_COLUMNS_COMPARED = 1000


def start(data: Any, options: WorkbenchOptions) -> tuple[Engine, State]:
    path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    if saved := _saved(options.analysis):
        options = saved.setup.filling(options, is_file=path is not None)
    needed = [name for name in (options.target, options.focus) if name is not None]
    table = prepare_with(data, options, needed)
    if len(table.columns) < 2:
        raise StriateError(
            " ".join(["The workbench needs two columns that vary. Give a table with more.", *table.notes])
        )
    engine = Engine(table, options.buckets, path)
    state = fitted(engine, saved.state) if saved else State(options.target or table.names[0])
    if options.target not in (None, state.target):
        state = SetGoal(ask="goal", target=options.target, method=None).apply(engine, state)
    if options.focus is not None:
        return engine, replace(state, focus=options.focus)
    if saved or options.target or len(table.columns) > _MOST_COLUMNS_COMPARED:
        return engine, state
    # Two stripes mirror each other, so neither would stand out.
    return engine, replace(state, focus=most_connected(engine.analysis(state), least_buckets=3))


def _saved(given: Any) -> Exploration | None:
    saved = load_result(given) if isinstance(given, str | os.PathLike) else given
    if saved is None or isinstance(saved, Exploration):
        return saved
    raise StriateError("`analysis` must be one that the workbench saved. This is another kind of result.")
