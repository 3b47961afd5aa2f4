"""A few recent results. Unlike with functools' caches, threads that want the same one share the work."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(Generic[Value]):
    def __init__(self, size: int) -> None:
        self._size, self._lock = size, Lock()
        self._slots: dict[Hashable, tuple[Lock, list[Value]]] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            making, made = self._slots[key] = self._slots.pop(key, (Lock(), []))
            if len(self._slots) > self._size:
                del self._slots[next(iter(self._slots))]
        with making:
            if not made:
                made.append(make())
            return made[0]
