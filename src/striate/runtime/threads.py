"""A thread pool that lives for one call, so that nothing lingers across a fork."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class _Pool(NamedTuple):
    helpers: ThreadPoolExecutor
    size: int


# Helper threads and Dask workers do not see the pool, so work that is already spread runs in line.
_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


def all_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    count = count or all_cores()
    helpers = ThreadPoolExecutor(max(count - 1, 1), thread_name_prefix="striate")
    token = _pool.set(_Pool(helpers, count))
    try:
        yield
    finally:
        _pool.reset(token)
        helpers.shutdown(wait=False, cancel_futures=True)


def some_threads() -> AbstractContextManager[None]:
    """For work that has no option for them: the caller's threads, or else one for each core."""
    return nullcontext() if _pool.get() else using_threads(None)


def thread_count() -> int:
    pool = _pool.get()
    return pool.size if pool else 1


def threads_for(work: int, worth_a_thread: int) -> int:
    """Waking a thread takes time, so little work gets fewer than there are."""
    return min(thread_count(), 1 + work // worth_a_thread)


def shares(total: int, count: int) -> list[tuple[int, int]]:
    """range(total) as at most `count` (start, stop) runs of about equal length."""
    count = max(1, min(count, total))
    return list(pairwise(total * index // count for index in range(count + 1)))


def parallel_map[Item, Outcome](function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """The function of each item, in order. The calling thread works too, and so notices Ctrl-C."""
    pool = _pool.get()
    if pool is None or pool.size == 1 or len(items) < 2:
        return [function(item) for item in items]

    outcomes: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work() -> None:
        try:
            for index in waiting:
                outcomes[index] = function(items[index])
        finally:
            for _ in waiting:  # After an error, leave nothing for the other threads.
                pass

    helping = [pool.helpers.submit(work) for _ in range(min(pool.size, len(items)) - 1)]
    token = _pool.set(None)
    try:
        work()
    finally:
        _pool.reset(token)
    for future in helping:
        if not future.cancel():
            future.result()
    return outcomes
