"""The command line. Nothing here imports a compiled library until a command runs."""

import atexit
import io
import os
import sys
from collections.abc import Sequence

from striate.errors import StriateError
from striate.wording import remark

USER_ERROR, INTERRUPTED, READER_LEFT = 2, 130, 141


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    from cyclopts import CycloptsError

    from striate.cli.app import app

    try:
        app(arguments)
    except (CycloptsError, StriateError) as error:
        remark("Error:", *str(error).splitlines())
        return USER_ERROR
    return 0


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Results and help have signs that not every encoding has.
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr, flush=True)
        atexit._run_exitfuncs()  # They remove temporary files.
        os._exit(INTERRUPTED)  # A normal exit would wait for threads that are still compiling.
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = READER_LEFT
    sys.exit(status)
