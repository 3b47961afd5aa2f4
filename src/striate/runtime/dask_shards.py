"""Shards on Dask workers."""

import functools
import io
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
from striate.runtime.shards import LocalShards, Outcome, Shard, Shards
from striate.runtime.threads import shares

# MERGED: Functions as bytes, pickled once for all the workers that are to run them.


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # numba would send a kernel's code, and each worker would compile it again, past the cache.
        if is_jitted(value) and value.__module__.startswith("striate."):
            return pkgutil.resolve_name, (f"{value.__module__}:{value.__name__}",)
        return super().reducer_override(value)


def pack(value: object) -> bytes:
    """`pickle.loads` unpacks it."""
    parcel = io.BytesIO()
    _Pickler(parcel).dump(value)
    return parcel.getvalue()


# MERGED: Shards on Dask workers.
#
# Each worker thread holds one run of neighbouring shards, as LocalShards. A round is then one task for each
# thread, however many parts the table has, and no thread stands idle to steal another's rows. Dask knows how
# each run was made, so it makes those of a lost worker again, and forgets a run once nothing refers to it.

FAN_IN = 4
_TOPIC = "striate-progress"
_REPORT_SECONDS = 0.25

# For each round that is being waited for: how many shards each run has finished.
_finished: dict[str, dict[int, int]] = {}


@dataclass(frozen=True)
class DaskShards(Shards[Shard]):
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
            (turn, worker["address"]) for worker in workers for turn in range(worker["nthreads"])
        )
        name = _round_name("place")
        with warnings.catch_warnings():
            # Rows from this process go into the graph on purpose: scattered ones are lost with their worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            runs = [
                client.submit(
                    _place,
                    start,
                    *values[start:stop],
                    key=(name, start),
                    workers=[address],
                    allow_other_workers=True,
                )
                for (start, stop), (_, address) in zip(
                    shares(len(values), len(threads)), threads, strict=False
                )
            ]
        return DaskShards(cluster, runs, len(values))

    def map(self, function: Callable[[Shard], Outcome]) -> Shards[Outcome]:
        with self._in_turn(), _explaining_losses():
            name, runs = self._start("map", function)
            if is_counting_parts():
                self._wait(name, runs)
        return DaskShards(self.cluster, runs, self.count)

    def reduce(
        self,
        function: Callable[[Shard], Outcome],
        merge: Callable[[Outcome, Outcome], Outcome] = operator.add,
    ) -> Outcome:
        client = self.cluster.client
        with self._in_turn(), _explaining_losses():
            name, level = self._start("reduce", function, merge)
            while len(level) > FAN_IN:
                level = client.map(
                    functools.partial(_merge, pack(merge)),
                    [level[start : start + FAN_IN] for start in range(0, len(level), FAN_IN)],
                    key=_keys("merge", -(-len(level) // FAN_IN)),
                )
            self._wait(name, level)
            outcomes: list[Outcome] = client.gather(level)
        return functools.reduce(merge, outcomes)

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """Rounds of several threads would queue on a slow worker, and an idle one would copy its rows to help."""
        while not self.cluster.turn.acquire(timeout=_REPORT_SECONDS):
            advance(0, self.count)
        try:
            yield
        finally:
            self.cluster.turn.release()

    def _start(self, method: str, *functions: Callable[..., Any]) -> tuple[str, list[Future[Any]]]:
        keys = _keys(method, len(self.runs))
        work = functools.partial(_work, method, pack(functions))
        return keys[0][0], self.cluster.client.map(work, self.runs, key=keys)

    def _wait(self, name: str, futures: Sequence[Future[Any]]) -> None:
        finished = _finished.setdefault(name, {})
        try:
            for future in futures:
                ended = _ending(future)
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


def _ending(future: Future[Any]) -> threading.Event:
    # Dask's own `wait` times out by an exception, whose traceback keeps every caller's shards until a collection.
    ended = threading.Event()
    future.add_done_callback(lambda _: ended.set())
    return ended


def _round_name(kind: str) -> str:
    return f"striate-{kind}-{uuid.uuid4().hex}"


def _keys(kind: str, count: int) -> list[tuple[str, int]]:
    name = _round_name(kind)
    return [(name, index) for index in range(count)]


def _note_progress(event: tuple[float, tuple[str, int, int]]) -> None:
    _, (name, run, done) = event
    _finished.get(name, {})[run] = done


# The rest runs on the workers.


def _place(start: int, *values: Any) -> LocalShards[tuple[int, Any]]:
    return LocalShards(list(enumerate(values, start)))


def _work(method: str, parcel: bytes, run: LocalShards[Any]) -> Any:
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
        return getattr(run, method)(*pickle.loads(parcel))


def _merge(parcel: bytes, outcomes: Sequence[Any]) -> Any:
    return functools.reduce(pickle.loads(parcel), outcomes)
