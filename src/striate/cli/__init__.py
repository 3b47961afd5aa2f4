"""The command line. Nothing here imports a compiled library until a command runs."""

import _thread
import atexit
import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Timer

lazy from cyclopts import CycloptsError

from striate.errors import StriateError
from striate.wording import remark
lazy from striate.cli.commands import app

_USER_ERROR, _SIGNALLED, _BROKEN_PIPE = 2, 128, 141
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
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the exit would flush it again.
        status = _BROKEN_PIPE if error.errno == errno.EPIPE else _USER_ERROR
        if status == _USER_ERROR:
            remark("Error:", f"The output is incomplete: {error.strerror}. Make room, or write it elsewhere.")
    gc.freeze()  # Spares the exit a search for garbage among all that numba has built.
    sys.exit(status)


@contextmanager
def _stopping_on_interrupt() -> Iterator[None]:
    """Ctrl-C, `kill` and a closed terminal end the process at once, without a traceback or a temporary file.

    Python drops an interrupt that lands in a finaliser or a callback, where the compiler spends much time, so
    it is raised again. If the compiler fails first because its callback was cut short, that counts as the interrupt.
    """
    dropped, received = Event(), [signal.SIGINT]

    def interrupt(number: int, _frame: object) -> None:
        received.append(signal.Signals(number))
        raise KeyboardInterrupt

    for number in signal.Signals:
        # One that is ignored stays so, as under nohup.
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, interrupt)

    def raise_again(unraisable: sys.UnraisableHookArgs) -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            dropped.set()
            Timer(_RETRY_SECONDS, _thread.interrupt_main, received[-1:]).start()
        else:
            sys.__unraisablehook__(unraisable)

    sys.unraisablehook = raise_again
    try:
        yield
    except BaseException as error:
        if not (isinstance(error, KeyboardInterrupt) or dropped.is_set()):
            raise
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        with suppress(OSError):  # The terminal may be gone.
            print("Stopped.", file=sys.stderr, flush=True)
        atexit._run_exitfuncs()  # They remove temporary files.
        os._exit(_SIGNALLED + received[-1])  # A normal exit would wait for threads that are still compiling.
