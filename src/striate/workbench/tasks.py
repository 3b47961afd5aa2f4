"""The work that is under way: how far each piece is, and stopping those that nobody wants any more."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import replace
from threading import Event, Thread, get_ident

from striate.errors import StriateError
from striate.exploration.state import Found, Search, State
from striate.runtime.progress import reporting_to
from striate.runtime.threads import thread_count, using_threads
from striate.subgroups.find import find
from striate.workbench.answers import Progress
from striate.workbench.engine import Engine


class Cancelled(Exception):
    """Raised inside work that is no longer wanted."""


class Tasks:
    """Runs work on the table's `threads`, and keeps the progress of each piece."""

    def __init__(self, threads: int | None) -> None:
        self._threads = threads
        self._progress: dict[int, Progress] = {}

    @property
    def progress(self) -> list[Progress]:
        return list(self._progress.values())

    @contextmanager
    def running(self, task: str, is_wanted: Callable[[], bool] = lambda: True) -> Iterator[None]:
        """Raises Cancelled from inside the work, at its next report, once it is not wanted."""
        thread = get_ident()

        def listen(stage: str, done: int, total: int) -> None:
            if not is_wanted():
                raise Cancelled
            self._progress[thread] = Progress(task=task, stage=stage, done=int(done), total=int(total))

        try:
            listen("", 0, 1)
            with using_threads(self._threads), reporting_to(listen):
                yield
        finally:
            self._progress.pop(thread, None)


def explain(error: Exception) -> str:
    """For the page, which must hear of every failure or it would wait for ever. A fault of ours is logged."""
    if isinstance(error, StriateError):
        return str(error)
    logging.getLogger("striate").error("The workbench failed.", exc_info=error)
    return f"Striate failed with {type(error).__name__}. Python's log has the details, and your analysis is unchanged."


def searched(engine: Engine, state: State, search: Search) -> Found:
    result = find(
        engine.typed(state).table,
        **search.options,
        drop_rows=[entry.off for entry in state.filters] or None,
        seed=engine.table.options.seed,
        threads=thread_count(),
        progress=False,
    )
    return Found(search=search, filters=state.filters, result=result)


def with_found(state: State, found: Found) -> State:
    return replace(state, found=found, subgroups=tuple(subgroup.rule for subgroup in found.result))


class Searching:
    """A subgroup search in the background, which outlives a reload of the page and can be cancelled.

    `failure` says why it ended without a result, unless it was cancelled.
    """

    def __init__(self, tasks: Tasks, work: Callable[[], Found], deliver: Callable[[Found], None]) -> None:
        self.failure: str | None = None
        self._over = Event()

        def run() -> None:
            try:
                with tasks.running("search", is_wanted=lambda: self.is_running):
                    found = work()
                    if self.is_running:
                        deliver(found)
            except Cancelled:
                pass
            except Exception as error:
                self.failure = explain(error)
            finally:
                self._over.set()

        Thread(target=run, name="striate-search", daemon=True).start()

    @property
    def is_running(self) -> bool:
        return not self._over.is_set()

    def cancel(self) -> None:
        self._over.set()
