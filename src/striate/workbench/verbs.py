"""`striate.explore` and `striate.report`."""

import os
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from striate.data.verbs import running, verb
from striate.display.files import replacing
from striate.errors import import_extra
from striate.workbench.exports.recording import report_page
from striate.workbench.handler import Handler
from striate.workbench.options import PythonExploreOptions, WorkbenchOptions
from striate.workbench.searching import searched, with_found
from striate.workbench.starting import start
from striate.workbench.state import Search

if TYPE_CHECKING:
    from striate.workbench.server import Server
    from striate.workbench.widget import Widget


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
        state = with_found(state, searched(engine, state, Search((options.target,))))
    return Report(report_page(engine, state), tuple(engine.analysis(state).notes))


@verb(PythonExploreOptions, runs=False)
def explore(data: Any, options: PythonExploreOptions) -> "Widget | Server":
    """Open the workbench: a widget in a notebook, and else a browser tab. What it returns has the user's choices."""
    as_widget = _is_notebook() if options.widget is None else options.widget
    if as_widget:
        import_extra("anywidget", "notebook")
    with running(options):
        handler = Handler(*start(data, options))
    if options.target is not None and handler.state.found is None:
        handler.handle({"ask": "search", "search": {"targets": [options.target]}})
    if as_widget:
        from striate.workbench.widget import Widget

        return Widget(handler, options.height)

    from striate.workbench.server import Server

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
