"""Long work says how far it is. Whoever listens may stop it by raising."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Takes what is being done, the steps finished, and the steps in all.
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def step(stage: str, done: int, total: int) -> Iterator[None]:
    """One step of a stage. The work inside still calls the listener, but as this step."""
    listener = _listener.get()
    report(stage, done, total)
    with reporting_to((lambda *_: listener(stage, done, total)) if listener else None):
        yield


def report(stage: str, done: int = 0, total: int = 1) -> None:
    if listener := _listener.get():
        listener(stage, done, total)
