"""The cores and the memory that this process may use: the machine's, within the limits of any container."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

lazy import psutil

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def core_count() -> int:
    """Python counts the cores on which it may run, and knows of no quota."""
    cores = os.process_cpu_count() or 1
    return max(math.ceil(min(cores, _quota())), 1)


@cache
def _quota() -> float:
    shares = [math.inf]
    for folder in _group_folders("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # No such version of cgroups, or "max".
                quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                shares.append(quota / period if quota > 0 else math.inf)
    return min(shares)


def free_bytes() -> int:
    free = psutil.virtual_memory().available
    with suppress(OSError, RuntimeError):  # Windows raises where its performance counters are switched off.
        free += psutil.swap_memory().free
    for folder in _group_folders("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                free = min(free, int((folder / name).read_text()) - psutil.Process().memory_info().rss)
    return max(free, 0)


def _group_folders(controller: str) -> Iterator[Path]:
    """The process's control group and all above it, since each may set a limit. Version 2 names no controller."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = PurePosixPath(path.lstrip("/"))
                root = _GROUPS / controller if controllers else _GROUPS
                yield from (root / folder for folder in (group, *group.parents))
