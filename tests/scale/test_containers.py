"""The limits of a container are heeded, wherever among its control groups they are set."""

import os
from types import SimpleNamespace

import psutil
import pytest

from striate.runtime import machine
from striate.runtime.threads import thread_count, using_threads

GB = 10**9


@pytest.mark.parametrize(
    ("own", "files", "cores", "gigabytes"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 64, 99),
        ("0::/", {"cpu.max": "150000 100000", "memory.max": 4 * GB}, 2, 3),
        (
            "0::/pods/one/job",
            {
                "pods/cpu.max": "50000 100000",
                "pods/one/memory.max": 3 * GB,
                "pods/one/job/memory.max": 9 * GB,
            },
            1,
            2,
        ),
        (
            "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/",
            {
                "memory/memory.limit_in_bytes": 2 * GB,
                "cpu/cpu.cfs_quota_us": 300,
                "cpu/cpu.cfs_period_us": 100,
            },
            3,
            1,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 64, 99),
        (None, {}, 64, 99),
    ],
)
def test_limits(tmp_path, monkeypatch, request, own, files, cores, gigabytes):
    def no_counters():
        raise RuntimeError("PdhAddEnglishCounterW failed")

    for name, content in (files | ({"own": own} if own else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=99 * GB))
    monkeypatch.setattr(psutil, "swap_memory", no_counters)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=GB))
    machine._quota.cache_clear()
    request.addfinalizer(machine._quota.cache_clear)
    with using_threads(None):
        assert (thread_count(), machine.free_bytes()) == (cores, gigabytes * GB)
