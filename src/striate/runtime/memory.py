"""How much memory the rows may take."""

from contextlib import suppress
from pathlib import Path

from striate.runtime.cluster import Cluster

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
# Past this share of its limit, a worker starts to write its data to disk, and soon after it pauses.
_WORKER_SHARE = 0.7


def free_bytes() -> int:
    """On this machine, or in this container."""
    import psutil

    free = psutil.virtual_memory().available + psutil.swap_memory().free
    with suppress(OSError, ValueError):  # No container, or one without a limit.
        free = min(free, int(_CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
    return free


def cluster_bytes(cluster: Cluster) -> float:
    """Rows are dealt out evenly to threads, so the worker with the least memory for each sets the limit."""
    workers = cluster.workers()
    if cluster.is_local:
        return free_bytes()
    least = min((worker["memory_limit"] or float("inf")) / worker["nthreads"] for worker in workers)
    return float(_WORKER_SHARE * least * sum(worker["nthreads"] for worker in workers))
