"""The work that is under way: how far each piece is, and stopping those that nobody wants any more."""

import logging
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from striate.errors import StriateError
from striate.options.comparison import CompareOptions
from striate.options.search import FindOptions
from striate.runtime.progress import reporting_to
from striate.runtime.threads import using_threads
from striate.workbench.answers import Progress

# What the page calls the options that it offers.
_LABELS = {
    "target": "Target",
    "positive": "Class",
    "direction": "Direction",
    "depth": "Conditions",
    "min_size": "Size",
    "top": "List",
    "unit": "Unit",
    "drop_columns": "Leave out",
    "per": "Per",
    "event": "Event",
    "slope": "Slope on",
    "prediction": "Prediction",
    "loss": "Judge by",
    "threshold": "Threshold",
    "baseline": "Against",
    "by": "Groups in",
}
_OPTION = re.compile(r"`(\w+)(?:=[^`]*)?`(?: \(--[^)]*\))?")


class Cancelled(Exception):
    """Raised inside work that is no longer wanted."""


class Tasks:
    """Runs work on the table's `threads`, and keeps the progress of each piece."""

    def __init__(self, threads: int | None) -> None:
        self._threads = threads
        self._progress: dict[Event, Progress] = {}

    @property
    def progress(self) -> list[Progress]:
        return list(self._progress.values())

    def cancel(self, tasks: Collection[str]) -> None:
        for cancelled, progress in self._progress.copy().items():
            if progress.task in tasks:
                cancelled.set()

    @contextmanager
    def running(self, task: str, is_wanted: Callable[[], bool] = lambda: True) -> Iterator[None]:
        """Raises Cancelled from inside the work, at its next report, once it is not wanted."""
        cancelled = Event()

        def listen(stage: str, done: int, total: int) -> None:
            if cancelled.is_set() or not is_wanted():
                raise Cancelled
            self._progress[cancelled] = Progress(task=task, stage=stage, done=int(done), total=int(total))

        try:
            listen("", 0, 1)
            with using_threads(self._threads), reporting_to(listen):
                yield
        finally:
            self._progress.pop(cancelled, None)


def explain(error: Exception) -> str:
    """For the page, which must hear of every failure or it would wait for ever. A fault of ours is logged."""
    if isinstance(error, StriateError):
        return in_page_words(str(error))
    logging.getLogger("striate").error("The workbench failed.", exc_info=error)
    return f"Striate failed with {type(error).__name__}. Python's log has the details, and your analysis is unchanged."


def in_page_words(message: str) -> str:
    """With the page's labels in place of the library's options, and without advice that it cannot follow."""
    absent = {*FindOptions.model_fields, *CompareOptions.model_fields} - _LABELS.keys()
    cause, *remedies = re.split(r"(?<=\.) (?=[A-Z])", message)
    kept = [remedy for remedy in remedies if absent.isdisjoint(_OPTION.findall(remedy))]
    return _OPTION.sub(
        lambda named: f"“{_LABELS[named[1]]}”" if named[1] in _LABELS else named[0], " ".join([cause, *kept])
    )


class Job[Form]:
    """A search in the background, which outlives a reload of the page and can be cancelled.

    `form` is what was asked. `failure` says why it ended without a result, unless it was cancelled.
    """

    def __init__(self, name: str, form: Form) -> None:
        self.name, self.form = name, form
        self.failure: str | None = None
        self.is_running = True

    def start(self, tasks: Tasks, work: Callable[[], None], on_end: Callable[[], None]) -> None:
        def run() -> None:
            try:
                with tasks.running(self.name, is_wanted=lambda: self.is_running):
                    work()
            except Cancelled:
                pass
            except Exception as error:
                self.failure = explain(error)
            finally:
                self.is_running = False
                on_end()

        Thread(target=run, name=f"striate-{self.name}", daemon=True).start()
