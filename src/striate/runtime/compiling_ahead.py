"""Once a verb has to compile, other cores compile the kernels that it needs later, and leave them in the cache.

numba compiles on one thread, so each helper is a process. It goes through the verb's list in `first_use/`, which
has kernels with the types of their arguments. If a helper fails or the list is out of date, the verb only compiles
more itself. `make kernels` renews the lists.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from numba import types
from numba.core import event

from striate.runtime.threads import thread_count

LISTS = Path(__file__).with_name("first_use")
_MAX_HELPERS = 3


class _Helpers(event.Listener):  # type: ignore[misc]
    def __init__(self, verb: str, count: int) -> None:
        self._verb, self._count, self._waiting = verb, count, list(range(count))
        self.started: list[subprocess.Popen[bytes]] = []

    def on_start(self, compilation: event.Event) -> None:
        while self._waiting and str(compilation.data["dispatcher"].__module__).startswith("striate."):
            # With -P, no file in the working folder can pass for a module.
            command = [
                sys.executable,
                "-P",
                "-m",
                __name__,
                self._verb,
                str(self._waiting.pop()),
                str(self._count),
            ]
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            with suppress(OSError):
                self.started.append(subprocess.Popen(command, **quiet))  # type: ignore[call-overload]

    def on_end(self, compilation: event.Event) -> None:
        pass


@contextmanager
def compiling_ahead(verb: str) -> Iterator[None]:
    """Helpers start only if the work inside has to compile, and end with it."""
    is_python = Path(sys.executable or "").name.lower().startswith("python")  # Not a program that embeds it.
    helpers = _Helpers(verb, min(thread_count() - 1, _MAX_HELPERS) * is_python)
    try:
        with event.install_listener("numba:compile", helpers):
            yield
    finally:
        for process in helpers.started:
            process.kill()
            process.wait()


def spelt(kind: types.Type) -> Any:
    """A type as JSON."""
    if isinstance(kind, types.BaseNamedTuple):
        return {f"{kind.instance_class.__module__}:{kind.instance_class.__name__}": list(map(spelt, kind))}
    if isinstance(kind, types.BaseTuple):
        return list(map(spelt, kind))
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}{'' if kind.mutable else ' readonly'}"
    return str(kind)


def _type_of(spelling: Any) -> types.Type:
    if isinstance(spelling, dict):
        [(name, members)] = spelling.items()
        return types.BaseTuple.from_types(list(map(_type_of, members)), resolve_name(name))
    if isinstance(spelling, list):
        return types.BaseTuple.from_types(list(map(_type_of, spelling)))
    name, *shape = spelling.split()
    scalar = getattr(types, name)
    return types.Array(scalar, int(shape[0]), shape[1], readonly=len(shape) > 2) if shape else scalar


def compile_share(verb: str, helper: int, helpers: int) -> None:
    for name, arguments in json.loads((LISTS / f"{verb}.json").read_text())[helper::helpers]:
        resolve_name(name).compile(tuple(map(_type_of, arguments)))


if __name__ == "__main__":
    compile_share(sys.argv[1], *map(int, sys.argv[2:]))
