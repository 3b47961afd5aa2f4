"""The command line. Nothing here imports a compiled library until a command runs."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from striate.cli.interrupts import stopping_on_interrupt
from striate.errors import StriateError
from striate.wording import remark

USER_ERROR, READER_LEFT = 2, 141
# Imports make lasting objects by the hundred thousand, which the default threshold has searched again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    from cyclopts import CycloptsError

    from striate.cli.commands import app

    try:
        app(arguments)
    except (CycloptsError, StriateError) as error:
        remark("Error:", *str(error).splitlines())
        return USER_ERROR
    return 0


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Results and help have signs that not every encoding has.
    try:
        with stopping_on_interrupt():
            status = run(sys.argv[1:])
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = READER_LEFT
    gc.freeze()  # Spares the exit a search for garbage among all that numba has built.
    sys.exit(status)
