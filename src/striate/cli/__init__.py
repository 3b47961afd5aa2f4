"""The command line. Nothing here imports a compiled library until a command runs."""

import _thread
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Timer

lazy from cyclopts import CycloptsError

from striate.errors import StriateError
from striate.wording import remark
lazy from striate.cli.commands import app

_USER_ERROR, _INTERRUPTED, _BROKEN_PIPE = 2, 130, 141
_RETRY_SECONDS = 0.05
# Imports make long-lived objects by the hundred thousand, which the default threshold would scan again and again.
_GC_THRESHOLD = 50_000


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        app(arguments)
    except (CycloptsError, StriateError) as error:
        remark("Error:", *str(error).splitlines())
        return _USER_ERROR
    return 0


def main() -> None:
    gc.set_threshold(_GC_THRESHOLD)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Results and help have signs that not every encoding has.
    try:
        with _stopping_on_interrupt():
            status = run(sys.argv[1:])
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _BROKEN_PIPE
    gc.freeze()  # Spares the exit a search for garbage among all that numba has built.
    sys.exit(status)


@contextmanager
def _stopping_on_interrupt() -> Iterator[None]:
    """Ctrl-C ends the process at once and without a traceback, whatever it is doing.

    Python drops an interrupt that lands in a finaliser or a callback, where the compiler spends much time, so
    it is raised again. If the compiler fails first because its callback was cut short, that counts as the interrupt.
    """
    dropped = Event()

    def raise_again(unraisable: sys.UnraisableHookArgs) -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            dropped.set()
            Timer(_RETRY_SECONDS, _thread.interrupt_main).start()
        else:
            sys.__unraisablehook__(unraisable)

    sys.unraisablehook = raise_again
    try:
        yield
    except BaseException as error:
        if not (isinstance(error, KeyboardInterrupt) or dropped.is_set()):
            raise
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        print("Stopped.", file=sys.stderr, flush=True)
        atexit._run_exitfuncs()  # They remove temporary files.
        os._exit(_INTERRUPTED)  # A normal exit would wait for threads that are still compiling.
