"""A thread pool that lives for one call, so that nothing lingers across a fork."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import pairwise
from typing import Any, NamedTuple

from striate.runtime.machine import core_count


class _Pool(NamedTuple):
    helpers: ThreadPoolExecutor
    size: int


# Helper threads and Dask workers do not see the pool, so work that is already spread is not spread again.
_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    count = count or core_count()
    helpers = ThreadPoolExecutor(max(count - 1, 1), thread_name_prefix="striate")
    try:
        with _pool.set(_Pool(helpers, count)):
            yield
    finally:
        helpers.shutdown(wait=False, cancel_futures=True)


def some_threads() -> AbstractContextManager[None]:
    """For work without a `threads` option: the caller's threads, or else one for each core."""
    return nullcontext() if _pool.get() else using_threads(None)


def thread_count() -> int:
    pool = _pool.get()
    return pool.size if pool else 1


def threads_for(work: int, min_per_thread: int) -> int:
    """How many threads to use. Waking one takes time, so small work gets fewer than there are."""
    return min(thread_count(), 1 + work // min_per_thread)


def shares(total: int, count: int) -> list[tuple[int, int]]:
    """range(total) as at most `count` (start, stop) runs of about equal length."""
    if (count := min(count, total)) <= 1:
        return [(0, total)]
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
    with _pool.set(None):
        work()
    for future in helping:
        if not future.cancel():
            future.result()
    return outcomes
