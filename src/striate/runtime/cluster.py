"""The Dask cluster that `client=` names, and how much memory it has for rows."""

import logging
import multiprocessing
import threading
import time
import weakref
from contextlib import ExitStack
from typing import Any, NoReturn
lazy from importlib.metadata import version

from striate.errors import StriateError, import_extra
from striate.runtime.machine import free_bytes
from striate.runtime.progress import report
from striate.runtime.threads import thread_count

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120
# Ctrl-C reaches the workers too. They are closed in good order, not with a traceback each.
_IGNORE_INTERRUPTS = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
# Past this share of its limit, a worker starts to write its data to disk, and soon after it pauses.
_WORKER_SHARE = 0.7


class Cluster:
    """A Dask client. What Striate opened for it closes with `close`, or once nothing refers to it."""

    def __init__(self, client: Any, opened: ExitStack | None = None, is_local: bool = False) -> None:
        self.client, self.is_local, self._opened = client, is_local, opened or ExitStack()
        self.round_lock = threading.RLock()
        # The collector may run on Dask's own thread, where closing would deadlock. At exit Dask closes itself.
        self._finalizer = weakref.finalize(self, _close_in_background, opened)
        self._finalizer.atexit = False

    def close(self) -> None:
        self._finalizer.detach()
        self._opened.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A whole table on Dask cannot be pickled. A function for the workers takes only its values."
        )

    def is_same(self, other: Cluster | None) -> bool:
        return other is not None and other.client is self.client

    def workers(self) -> list[dict[str, Any]]:
        """Each worker's `address`, `nthreads` and `memory_limit`, once there is one at least."""
        deadline = time.monotonic() + _WORKER_SECONDS
        while not (found := self.client.scheduler_info(n_workers=-1)["workers"]):
            if time.monotonic() > deadline:
                raise StriateError("The Dask cluster has no workers. Start some, and try again.")
            report("Waiting for Dask workers")
            time.sleep(0.2)
        return [worker | {"address": address} for address, worker in found.items()]

    def check_versions(self) -> None:
        own = version("striate")
        for address, found in self.client.run(version, "striate", on_error="return").items():
            if isinstance(found, ImportError) or (isinstance(found, str) and found != own):
                raise StriateError(
                    f"The Dask worker at {address} does not have Striate {own}. Install it on every worker."
                )


def connect(given: Any) -> Cluster | None:
    """From a Dask client, a cluster object, a scheduler's address, or "local" to start one here."""
    if given is None or isinstance(given, Cluster):
        return given
    distributed = import_extra("distributed", "dask")
    if isinstance(given, distributed.Client):
        if given.asynchronous or given.status != "running":
            raise StriateError("The Dask client is closed or asynchronous. Give an open, ordinary one.")
        return Cluster(given)
    if not (isinstance(given, str) and given) and not isinstance(given, distributed.deploy.Cluster):
        raise StriateError(
            f"`client` must be a Dask client, a scheduler's address or 'local', not {given!r}."
        )
    report("Connecting to Dask")
    with ExitStack() as opened:
        scheduler = opened.enter_context(_local_cluster(distributed)) if given == "local" else given
        try:
            client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise StriateError(
                f"No Dask scheduler answers at {given!r} ({error}). Give its address, such as "
                "tcp://host:8786, or 'local' to start one here."
            ) from error
        opened.callback(client.close)
        return Cluster(client, opened.pop_all(), is_local=given == "local")


def _local_cluster(distributed: Any) -> Any:
    if multiprocessing.current_process().name.startswith("Dask Worker"):
        raise SystemExit  # A new worker is running the user's script again. Its parent explains.
    try:
        return distributed.LocalCluster(
            n_workers=thread_count(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Or its health pages take port 8787.
            memory_limit=0,  # The workers share this machine's memory, which is checked as a whole.
            preload=[_IGNORE_INTERRUPTS],
            silence_logs=logging.CRITICAL,
        )
    except RuntimeError as error:
        raise StriateError(
            f"The local Dask cluster did not start ({error}). In a script, call Striate below "
            '`if __name__ == "__main__":`, since each worker imports the script.'
        ) from error


def _close_in_background(opened: ExitStack | None) -> None:
    if opened:
        threading.Thread(target=opened.close).start()


def cluster_bytes(cluster: Cluster) -> float:
    """The memory for rows. They are spread evenly over threads, so the least memory per thread sets it."""
    workers = cluster.workers()
    if cluster.is_local:
        return free_bytes()
    per_thread = min((worker["memory_limit"] or float("inf")) / worker["nthreads"] for worker in workers)
    return float(_WORKER_SHARE * per_thread * sum(worker["nthreads"] for worker in workers))
