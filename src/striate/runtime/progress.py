"""Progress reports of long work, and a bar that shows them. A listener may stop the work by raising."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from numba.core import event
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

# Takes what is being done, the steps finished, and the steps in all.
Listener = Callable[[str, int, int], None]

_BAR_DELAY_SECONDS = 0.5
_COMPILING = "compiling for this machine, on first use only"

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_latest: ContextVar[tuple[str, int, int]] = ContextVar("latest", default=("Working", 0, 1))
_is_over_parts: ContextVar[bool] = ContextVar("is_pass", default=False)


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    with _listener.set(listener):
        yield


@contextmanager
def step(stage: str, done: int, total: int) -> Iterator[None]:
    """One step of a stage. The work inside still calls the listener, but as this step."""
    listener = _listener.get()
    report(stage, done, total)
    with reporting_to((lambda *_: listener(stage, done, total)) if listener else None):
        yield


def report(stage: str, done: int = 0, total: int = 1) -> None:
    if listener := _listener.get():
        _latest.set((stage, done, total))
        listener(stage, done, total)


@contextmanager
def over_parts(stage: str, done: int = 0, total: int = 1) -> Iterator[None]:
    """One step of a stage that goes once over a table's parts, each of which moves the progress on."""
    report(stage, done, total)
    with _is_over_parts.set(True):
        yield


def is_counting_parts() -> bool:
    return _is_over_parts.get() and _listener.get() is not None


def allow_stop() -> None:
    """Repeat the last report, so that the listener can stop the work."""
    if (listener := _listener.get()) and not _is_over_parts.get():
        listener(*_latest.get())


def advance(parts_done: int, parts: int) -> None:
    """Within `over_parts`, report the parts that are done. Elsewhere, only let the listener stop the work."""
    if not _is_over_parts.get():
        allow_stop()
    elif listener := _listener.get():
        stage, done, total = _latest.get()
        listener(stage, done * parts + parts_done, total * parts)


class _Status(event.Listener):  # type: ignore[misc]
    """The latest report, and how many kernels numba is compiling."""

    stage, done, total, compilations = "Working", 0, 1, 0

    def update(self, stage: str, done: int, total: int) -> None:
        self.stage, self.done, self.total = stage, done, total

    def on_start(self, _: object) -> None:
        self.compilations += 1

    def on_end(self, _: object) -> None:
        self.compilations -= 1


@contextmanager
def progress_bar() -> Iterator[Listener]:
    """A listener that draws a bar on standard error, but only once the work turns out to be long."""
    status, finished = _Status(), threading.Event()
    painter = threading.Thread(target=_paint, args=(status, finished), daemon=True)
    painter.start()
    try:
        with event.install_listener("numba:compile", status):
            yield status.update
    finally:
        finished.set()
        painter.join()


def _paint(status: _Status, finished: threading.Event) -> None:
    if finished.wait(_BAR_DELAY_SECONDS):
        return
    columns = SpinnerColumn(), BarColumn(24), TimeElapsedColumn(), TextColumn("{task.description}")
    with Progress(
        *columns,
        console=Console(file=sys.stderr),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("")
        while not finished.is_set():
            stage = f"{status.stage}: {_COMPILING}" if status.compilations > 0 else status.stage
            bar.update(task, description=stage, completed=status.done, total=status.total, refresh=True)
            finished.wait(0.1)
