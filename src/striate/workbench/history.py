"""Undo and redo."""

from collections import deque

from striate.workbench.state import State

MOST_UNDOS = 500


class History:
    """Each entry is a state, and the name of the change between it and its neighbour nearer the present."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._past: deque[tuple[State, str]] = deque(maxlen=MOST_UNDOS)
        self._future: deque[tuple[State, str]] = deque()

    def move_to(self, state: State, change: str | None) -> None:
        """A change without a name, such as one of focus, is no step of its own."""
        if change and state != self.state:
            self._past.append((self.state, change))
            self._future.clear()
        self.state = state

    def undo(self) -> None:
        self._travel(self._past, self._future)

    def redo(self) -> None:
        self._travel(self._future, self._past)

    @property
    def names(self) -> dict[str, str | None]:
        """What an undo and a redo would change."""
        ways = {"undo": self._past, "redo": self._future}
        return {way: entries[-1][1] if entries else None for way, entries in ways.items()}

    def _travel(self, ahead: deque[tuple[State, str]], behind: deque[tuple[State, str]]) -> None:
        if ahead:
            state, change = ahead.pop()
            behind.append((self.state, change))
            self.state = state
