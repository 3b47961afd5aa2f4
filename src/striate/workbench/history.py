"""The analysis over time: undo and redo, and which window changed it when."""

from collections import deque
from collections.abc import Callable
from copy import replace

from striate.exploration.state import State

MAX_UNDOS = 500


class History:
    """Each entry of the undo and redo stacks is a state, and the name of the change that going to it crosses.

    `revision` counts all that a window must hear of.
    """

    def __init__(self, state: State) -> None:
        self.state, self.revision = state, 0
        self._past: deque[tuple[State, str]] = deque(maxlen=MAX_UNDOS)
        self._future: deque[tuple[State, str]] = deque()
        self._last_changes: dict[str, int] = {}

    def move_to(self, state: State, change: str, window: str) -> None:
        """A change of focus alone is no step."""
        if replace(state, focus=self.state.focus) != self.state:
            self._past.append((self.state, change))
            self._future.clear()
            self._last_changes[window] = self.revision + 1
        self.state = state

    def travel(self, way: str, window: str) -> None:
        ahead, behind = (self._past, self._future) if way == "undo" else (self._future, self._past)
        if ahead:
            state, change = ahead.pop()
            behind.append((self.state, change))
            self.state = state.focused_like(self.state)
            self._last_changes[window] = self.revision + 1

    def rewrite(self, change: Callable[[State], State]) -> None:
        """As if it had been so from the start."""
        self.state = change(self.state)
        self._past = deque(((change(state), name) for state, name in self._past), MAX_UNDOS)
        self._future = deque((change(state), name) for state, name in self._future)

    def changers_since(self, revision: int) -> set[str]:
        return {window for window, last in self._last_changes.items() if last > revision}

    @property
    def names(self) -> dict[str, str | None]:
        """What an undo and a redo would change."""
        ways = {"undo": self._past, "redo": self._future}
        return {way: entries[-1][1] if entries else None for way, entries in ways.items()}
