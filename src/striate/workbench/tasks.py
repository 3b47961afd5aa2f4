"""The work that is under way: how far each piece is, and stopping those that nobody wants any more."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import get_ident
from typing import Any

from striate.errors import StriateError
from striate.runtime.progress import reporting_to
from striate.runtime.threads import using_threads


class Cancelled(Exception):
    pass


class Tasks:
    def __init__(self, threads: int | None) -> None:
        self._threads = threads
        self._progress: dict[int, dict[str, Any]] = {}

    @property
    def progress(self) -> list[dict[str, Any]]:
        return list(self._progress.values())

    @contextmanager
    def running(self, task: str, is_wanted: Callable[[], bool] = lambda: True) -> Iterator[None]:
        """Raises Cancelled from inside the work, at its next report, once it is not wanted."""
        thread = get_ident()

        def listen(stage: str, done: int, total: int) -> None:
            if not is_wanted():
                raise Cancelled
            self._progress[thread] = {"task": task, "stage": stage, "done": int(done), "total": int(total)}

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
