"""Shards on Dask workers.

Each worker thread holds one run of neighbouring shards, as LocalShards. A round is then one task for each
thread, however many parts the table has, and no thread stands idle to steal another's rows. Dask knows how
each run was made, so it makes those of a lost worker again, and forgets a run once nothing refers to it.
"""

import functools
import io
import itertools
import operator
import pickle
import pkgutil
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cloudpickle
from distributed import Future, KilledWorker, Reschedule, get_worker
from distributed.client import ClosedClientError
from numba.extending import is_jitted

from striate.errors import StriateError
from striate.runtime.cluster import Cluster
from striate.runtime.progress import advance, is_counting_parts, over_parts, reporting_to
from striate.runtime.shards import LocalShards, Shards
from striate.runtime.threads import shares

FAN_IN = 4
_TOPIC = "striate-progress"
_REPORT_SECONDS = 0.25

# For each round that is being waited for: how many shards each run has finished.
_finished: dict[str, dict[int, int]] = {}


@dataclass(frozen=True)
class DaskShards[Shard](Shards[Shard]):
    cluster: Cluster
    runs: Sequence[Future[Any]]
    count: int

    @classmethod
    def spread(cls, cluster: Cluster, values: Sequence[Any]) -> DaskShards[tuple[int, Any]]:
        """Each value with its index. A value may be a Dask future."""
        workers, client = cluster.workers(), cluster.client
        cluster.check_versions()
        client.subscribe_topic(_TOPIC, _note_progress)
        # Every worker's first thread comes before any second one, so that a few parts spread too.
        threads = sorted(
            (thread, worker["address"]) for worker in workers for thread in range(worker["nthreads"])
        )
        name = _round_name("spread")
        spans = shares(len(values), len(threads))
        with warnings.catch_warnings():
            # Rows from this process go into the graph on purpose: scattered ones are lost with their worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            submit = functools.partial(client.submit, _make_run, allow_other_workers=True)
            runs = [
                submit(start, *values[start:stop], key=(name, start), workers=[address])
                for (start, stop), (_, address) in zip(spans, threads, strict=False)
            ]
        return DaskShards(cluster, runs, len(values))

    def map[Outcome](self, function: Callable[[Shard], Outcome]) -> Shards[Outcome]:
        with self._one_round(), _explaining_losses():
            name, runs = self._start("map", function)
            if is_counting_parts():
                self._wait(name, runs)
        return DaskShards(self.cluster, runs, self.count)

    def reduce[Outcome](
        self,
        function: Callable[[Shard], Outcome],
        merge: Callable[[Outcome, Outcome], Outcome] = operator.add,
    ) -> Outcome:
        client = self.cluster.client
        with self._one_round(), _explaining_losses():
            name, level = self._start("reduce", function, merge)
            while len(level) > FAN_IN:
                groups = [list(group) for group in itertools.batched(level, FAN_IN, strict=False)]
                merge_group = functools.partial(_merge, _pickled(merge))
                level = client.map(merge_group, groups, key=_keys("merge", len(groups)))
            self._wait(name, level)
            outcomes: list[Outcome] = client.gather(level)
        return functools.reduce(merge, outcomes)

    @contextmanager
    def _one_round(self) -> Iterator[None]:
        """Run one round at a time. Tasks that queue on a slow worker get stolen, and their rows copied."""
        while not self.cluster.round_lock.acquire(timeout=_REPORT_SECONDS):
            advance(0, self.count)
        try:
            yield
        finally:
            self.cluster.round_lock.release()

    def _start(self, method: str, *functions: Callable[..., Any]) -> tuple[str, list[Future[Any]]]:
        keys = _keys(method, len(self.runs))
        work = functools.partial(_work, method, _pickled(functions))
        return keys[0][0], self.cluster.client.map(work, self.runs, key=keys)

    def _wait(self, name: str, futures: Sequence[Future[Any]]) -> None:
        finished = _finished.setdefault(name, {})
        try:
            for future in futures:
                ended = _done_event(future)
                while not (ended.wait(_REPORT_SECONDS) or future.done()):
                    advance(sum(finished.copy().values()), self.count)
        except BaseException:  # Such as Ctrl-C, whose traceback would keep the tasks wanted.
            for future in futures:
                future.release()
            raise
        finally:
            del _finished[name]


@contextmanager
def _explaining_losses() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise StriateError(
            "Dask workers keep dying on this table, most likely for lack of memory. Give the cluster more, "
            "or choose fewer `columns`."
        ) from error
    except (CancelledError, ClosedClientError) as error:
        raise StriateError(
            "The Dask cluster that held the rows was closed, restarted or lost. Read the table again."
        ) from error


def _done_event(future: Future[Any]) -> threading.Event:
    # Dask's own `wait` times out by an exception, whose traceback keeps every caller's shards until a collection.
    ended = threading.Event()
    future.add_done_callback(lambda _: ended.set())
    return ended


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # numba would send a kernel's code, and each worker would compile it again, past the cache.
        if is_jitted(value) and value.__module__.startswith("striate."):
            return pkgutil.resolve_name, (f"{value.__module__}:{value.__name__}",)
        return super().reducer_override(value)


def _pickled(value: object) -> bytes:
    """Pickle a function once for all the workers that are to run it."""
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


def _round_name(kind: str) -> str:
    return f"striate-{kind}-{uuid.uuid4().hex}"


def _keys(kind: str, count: int) -> list[tuple[str, int]]:
    name = _round_name(kind)
    return [(name, index) for index in range(count)]


def _note_progress(event: tuple[float, tuple[str, int, int]]) -> None:
    _, (name, run, done) = event
    _finished.get(name, {})[run] = done


# The rest runs on the workers.


def _make_run(start: int, *values: Any) -> LocalShards[tuple[int, Any]]:
    return LocalShards(list(enumerate(values, start)))


def _work(method: str, pickled: bytes, run: LocalShards[Any]) -> Any:
    worker: Any = get_worker()
    key, reported = worker.get_current_task(), time.monotonic()

    def between_shards(_: str, done: int, total: int) -> None:
        nonlocal reported
        if worker.state.tasks[key].state == "cancelled":
            raise Reschedule  # Unlike an error, this does no harm if the task is wanted again.
        if time.monotonic() > reported + _REPORT_SECONDS:
            worker.log_event(_TOPIC, (*key, done))
            reported = time.monotonic()

    with reporting_to(between_shards), over_parts(method):
        return getattr(run, method)(*pickle.loads(pickled))


def _merge(pickled: bytes, outcomes: Sequence[Any]) -> Any:
    return functools.reduce(pickle.loads(pickled), outcomes)
