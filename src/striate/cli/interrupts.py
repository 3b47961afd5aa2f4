"""Ctrl-C ends a command at once and without a traceback, whatever it is doing."""

import _thread
import atexit
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Timer

INTERRUPTED = 130
_AGAIN_SECONDS = 0.05


@contextmanager
def stopping_on_interrupt() -> Iterator[None]:
    """Python drops an interrupt that lands in a finaliser or a callback, where the compiler spends much time.

    Such a one is raised again. If the compiler fails first, for want of its callback, that counts as the interrupt.
    """
    dropped = Event()

    def raise_again(unraisable: sys.UnraisableHookArgs) -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            dropped.set()
            Timer(_AGAIN_SECONDS, _thread.interrupt_main).start()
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
        os._exit(INTERRUPTED)  # A normal exit would wait for threads that are still compiling.
