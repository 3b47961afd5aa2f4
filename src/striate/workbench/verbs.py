"""`striate.explore` and `striate.report`."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from copy import replace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from striate.data.frames import library_of
from striate.data.preparing import prepare_with
from striate.data.verb import running, verb
from striate.dependence.statistics import most_connected
from striate.display.writing import replacing
from striate.errors import StriateError, import_extra
from striate.exploration.result import Exploration
from striate.exploration.state import State
from striate.loading import load_result
from striate.options.workbench import PythonExploreOptions, WorkbenchOptions
from striate.wording import printable
from striate.workbench.autosave import Autosave
from striate.workbench.commands import SetGoal, fitted
from striate.workbench.comparing import CompareForm, StartComparison
from striate.workbench.engine import Engine
from striate.workbench.handler import Handler
from striate.workbench.page import report_page
from striate.workbench.questions import Question, SearchForm, StartSearch
lazy from striate.workbench.server import Server
lazy from striate.workbench.widget import Widget

# Beyond this, comparing all pairs only to choose the first focus would keep the user waiting.
_MAX_COLUMNS_COMPARED = 1000


def start(data: Any, options: WorkbenchOptions) -> tuple[Engine, State]:
    """The engine and the first state, from a verb's options."""
    path = str(Path(data).expanduser().absolute()) if isinstance(data, str | os.PathLike) else None
    if saved := _saved(options.analysis):
        options = saved.setup.filling(options, is_file=path is not None)
    needed = [
        name
        for name in (options.target, options.focus, options.by, *options.question.values())
        if name is not None
    ]
    table = prepare_with(data, options, needed)
    if len(table.columns) < 2:
        raise StriateError(
            " ".join(["The workbench needs two columns that vary. Give a table with more.", *table.notes])
        )
    labels = {str(label): label for label in data.columns} if library_of(data) == "pandas" else {}
    engine = Engine(table, options.buckets, path, labels)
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
    for question in _first_questions(options, state):
        state = question.prepare(engine, state)()(state)
    return Report(report_page(engine, state), tuple(engine.analysis(state).notes))


@verb(PythonExploreOptions, runs=False)
def explore(data: Any, options: PythonExploreOptions) -> Widget | Server:
    """Open the workbench: a widget in a notebook, and else a browser tab. What it returns has the user's choices."""
    as_widget = _is_notebook() if options.widget is None else options.widget
    if as_widget:
        import_extra("anywidget", "notebook")
    output = options.output and options.output.expanduser().absolute()
    asked, options = options, _resuming(options, output)
    with running(options):
        handler = Handler(*start(data, options), Autosave(output) if as_widget else Autosave(output, _say))
    handler.begin(_first_questions(options, handler.state))
    if as_widget:
        return Widget(handler, options.height)

    server = Server(handler, options.port or 0)
    _say(f"The workbench is at {server.url}")
    if options is not asked:
        _say(f"Going on with the analysis in {printable(str(output))}, with its own target and focus.")
    if options.wait:
        _say("Press Ctrl-C to stop it.")
    if options.browser:
        server.open_browser()
    if options.wait:
        server.wait()
    return server


def _first_questions(options: WorkbenchOptions, state: State) -> Iterator[Question]:
    """What the options ask, unless a saved analysis has its own answers."""
    if options.by is not None and state.compared is None:
        groups = list(options.groups) if options.groups else None
        asked: dict[str, Any] = {"target": options.target, "per": options.per, "event": options.event}
        yield StartComparison(ask="compare", form=CompareForm(by=options.by, groups=groups, **asked))
    if options.target is not None and state.found is None:
        yield StartSearch(ask="search", form=SearchForm(targets=[options.target], **options.question))


def _resuming(options: PythonExploreOptions, output: Path | None) -> PythonExploreOptions:
    """An output that holds an analysis is gone on with, and never replaced by a new one."""
    if output is None or not output.exists() or (output.is_file() and not output.stat().st_size):
        return options
    try:
        saved = _saved(output) if output.is_file() else None
    except StriateError:
        saved = None
    if saved is None:
        raise StriateError(
            f"{output} is no analysis that this Striate can open, and would be replaced. Choose another `output`."
        )
    given = options.analysis
    if given is not None and not (
        isinstance(given, str | os.PathLike) and Path(given).expanduser().resolve() == output.resolve()
    ):
        raise StriateError(
            f"{output} holds an analysis already. To go on with it, leave `analysis` out; or choose another `output`."
        )
    # These said how it started. The user may have chosen others since.
    unasked = dict.fromkeys(["target", "focus", "by", "groups", *options.question])
    return options.model_copy(update={"analysis": saved, **unasked})


def _say(message: str) -> None:
    with suppress(OSError):  # The terminal may have been closed.
        print(message, file=sys.stderr, flush=True)


def _is_notebook() -> bool:
    ipython, marimo = sys.modules.get("IPython"), sys.modules.get("marimo")
    return bool(
        (ipython and hasattr(ipython.get_ipython(), "kernel")) or (marimo and marimo.running_in_notebook())
    )
