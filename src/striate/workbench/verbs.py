"""`striate.explore` and `striate.report`."""

import os
import sys
from copy import replace
from dataclasses import dataclass
from typing import Any

from striate.data.preparing import prepare_with
from striate.data.verb import running, verb
from striate.dependence.statistics import most_connected
from striate.display.writing import replacing
from striate.errors import StriateError, import_extra
from striate.exploration.result import Exploration
from striate.exploration.state import Search, State
from striate.loading import load_result
from striate.options.workbench import PythonExploreOptions, WorkbenchOptions
from striate.workbench.commands import SetGoal, fitted
from striate.workbench.engine import Engine
from striate.workbench.handler import Handler
from striate.workbench.page import report_page
from striate.workbench.tasks import searched, with_found
lazy from striate.workbench.server import Server
lazy from striate.workbench.widget import Widget

# Beyond this, comparing all pairs only to choose the first focus would keep the user waiting.
_MAX_COLUMNS_COMPARED = 1000


def start(data: Any, options: WorkbenchOptions) -> tuple[Engine, State]:
    """The engine and the first state, from a verb's options."""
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
    state = fitted(engine, saved.state) if saved else State.initial(options.target or table.names[0])
    if options.target not in (None, state.target):
        state = SetGoal(ask="goal", target=options.target, method=None).apply(engine, state)
    if options.focus is not None:
        return engine, replace(state, focus=options.focus)
    if saved or options.target or len(table.columns) > _MAX_COLUMNS_COMPARED:
        return engine, state
    # Two stripes mirror each other, so neither would stand out.
    return engine, replace(state, focus=most_connected(engine.analysis(state), min_buckets=3))


def _saved(given: Any) -> Exploration | None:
    saved = load_result(given) if isinstance(given, str | os.PathLike) else given
    if saved is None or isinstance(saved, Exploration):
        return saved
    raise StriateError("`analysis` must be one that the workbench saved. This is another kind of result.")


@dataclass(frozen=True, repr=False)
class Report:
    """One HTML page that works offline. It holds counts, and no rows."""

    html: str
    notes: tuple[str, ...]

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as draft:
            draft.write_bytes(self.html.encode())

    def __repr__(self) -> str:
        return f"<Report of {len(self.html) / 1e6:.1f} MB. Write it with .save('report.html').>"


@verb(WorkbenchOptions)
def report(data: Any, options: WorkbenchOptions) -> Report:
    """Make the workbench's views into one HTML page, to read without Python and without the data."""
    engine, state = start(data, options)
    if options.target is not None and state.found is None:
        state = with_found(state, searched(engine, state, Search(targets=(options.target,))))
    return Report(report_page(engine, state), tuple(engine.analysis(state).notes))


@verb(PythonExploreOptions, runs=False)
def explore(data: Any, options: PythonExploreOptions) -> Widget | Server:
    """Open the workbench: a widget in a notebook, and else a browser tab. What it returns has the user's choices."""
    as_widget = _is_notebook() if options.widget is None else options.widget
    if as_widget:
        import_extra("anywidget", "notebook")
    with running(options):
        handler = Handler(*start(data, options))
    if options.target is not None and handler.state.found is None:
        handler.handle({"ask": "search", "search": {"targets": [options.target]}})
    if as_widget:
        return Widget(handler, options.height)

    server = Server(handler, options.port or 0)
    how_to_stop = "\nPress Ctrl-C to stop it." if options.wait else ""
    print(f"The workbench is at {server.url}{how_to_stop}", file=sys.stderr, flush=True)
    if options.browser:
        server.open_browser()
    if options.wait:
        server.wait()
    return server


def _is_notebook() -> bool:
    ipython, marimo = sys.modules.get("IPython"), sys.modules.get("marimo")
    return bool(
        (ipython and hasattr(ipython.get_ipython(), "kernel")) or (marimo and marimo.running_in_notebook())
    )
