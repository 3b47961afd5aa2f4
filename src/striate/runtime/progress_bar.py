"""A progress bar on standard error, which appears only once work turns out to be long."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from striate.runtime.progress import Listener

_PATIENCE_SECONDS = 0.5
_COMPILING = "compiling for this machine, on first use only"


class _Status(event.Listener):  # type: ignore[misc]
    stage, done, total, compilations = "Working", 0, 1, 0

    def update(self, stage: str, done: int, total: int) -> None:
        self.stage, self.done, self.total = stage, done, total

    def on_start(self, _: object) -> None:
        self.compilations += 1

    def on_end(self, _: object) -> None:
        self.compilations -= 1


@contextmanager
def progress_bar() -> Iterator[Listener]:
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
    if finished.wait(_PATIENCE_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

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
