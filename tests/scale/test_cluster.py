import gc
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client

import striate
from striate import StriateError
from striate.cli import run
from striate.runtime import dask_shards
from striate.runtime.cluster import Cluster
from striate.runtime.dask_shards import DaskShards
from striate.runtime.progress import over_parts, reporting_to

OPTIONS = {"target": "churn", "drop_columns": ["spend", "plan"], "top": 2, "depth": 2}


def eventually(holds, seconds=10):
    deadline = time.monotonic() + seconds
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.02)
    return holds()


def test_each_worker_keeps_its_own_run_of_shards(client):
    shards = DaskShards.spread(Cluster(client), range(6)).map(lambda shard: (shard[1], os.getpid()))
    values, makers, users = zip(*shards.reduce(lambda shard: [(*shard, os.getpid())]), strict=True)
    assert values == tuple(range(6))
    assert makers == users
    assert len(set(makers[:3])) == len(set(makers[3:])) == 1
    assert set(makers) == set(client.run(os.getpid).values())


def test_rounds_of_several_threads_leave_no_task_to_steal(cluster, client):
    shards, queued = DaskShards.spread(Cluster(client), range(2)), []
    shards.reduce(len)
    with ThreadPoolExecutor(3) as threads:
        rounds = [threads.submit(shards.reduce, lambda shard: time.sleep(0.2) or 1) for _ in range(3)]
        while not all(one.done() for one in rounds):
            queued += [len(worker.processing) for worker in cluster.scheduler.workers.values()]
            time.sleep(0.01)
    assert [one.result() for one in rounds] == [2, 2, 2]
    assert max(queued) == 1


def test_a_deep_tree_merges_in_row_order_on_the_workers(client):
    cluster, here = Cluster(client), os.getpid()
    runs = [run for number in range(23) for run in DaskShards.spread(cluster, [number]).runs]
    numbers, merged_here = DaskShards(cluster, runs, 23).reduce(
        lambda shard: ([shard[1]], 0),
        lambda first, second: (
            first[0] + second[0],
            first[1] + second[1] + (os.getpid() == here),
        ),
    )
    assert numbers == list(range(23))
    assert merged_here < dask_shards.FAN_IN


def test_nothing_stays_on_the_cluster(frame, split, cluster, client, monkeypatch, request):
    monkeypatch.setattr(dask_shards, "_REPORT_SECONDS", 0.002)
    gc.disable()
    request.addfinalizer(gc.enable)
    before = set(cluster.scheduler.tasks)
    found = striate.find(split(frame, 3), client=client, **OPTIONS)
    assert eventually(lambda: set(cluster.scheduler.tasks) <= before)
    assert len(found) == 2


def test_a_function_cannot_take_the_table_along(frame, client):
    table = striate.read_table(frame, client=client)
    with pytest.raises(TypeError, match="whole table"):
        table.blocks.reduce(lambda block: table.rows)


def test_workers_use_their_cached_kernels(client):
    from striate.counting.bitsets import fingerprint

    def is_own(_):
        return [fingerprint is sys.modules["striate.counting.bitsets"].fingerprint]

    assert DaskShards.spread(Cluster(client), [0]).reduce(is_own) == [True]


def test_long_work_shows_progress_and_stops_on_the_workers(client):
    shards, seen = DaskShards.spread(Cluster(client), range(2_000)), []

    def interrupt(stage, done, total):
        seen.append((stage, total))
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), reporting_to(interrupt), over_parts("Reading"):
        shards.map(lambda shard: time.sleep(0.05))
    assert seen[-1] == ("Reading", 2_000)
    assert eventually(lambda: not any(client.run(lambda dask_worker: len(dask_worker.active_keys)).values()))


def test_an_error_on_a_worker_keeps_its_message(frame, split, client):
    with pytest.raises(StriateError, match="Weights must be finite and not negative"):
        striate.read_table(split(frame, 3), weights="late", client=client)


def test_an_address_is_connected_to_and_left_again(frame, cluster, client, tmp_path, capsys):
    frame.to_parquet(path := tmp_path / "customers.parquet")
    before, tasks_run = set(cluster.scheduler.clients), cluster.scheduler.n_tasks
    assert run(["associations", str(path), "--client", cluster.scheduler_address]) == 0
    on_dask = capsys.readouterr().out
    assert cluster.scheduler.n_tasks > tasks_run
    assert eventually(lambda: set(cluster.scheduler.clients) <= before)
    assert run(["associations", str(path)]) == 0
    assert capsys.readouterr().out == on_dask


def test_a_table_keeps_its_connection_as_long_as_it_lives(frame, cluster, client):
    before = set(cluster.scheduler.clients)
    table = striate.read_table(frame, client=cluster.scheduler_address)
    assert striate.associations(table).rows == len(frame)
    del table
    gc.collect()
    assert eventually(lambda: set(cluster.scheduler.clients) <= before)


def test_a_dask_frame_runs_on_the_default_client(frame, split, client):
    with client.as_current():
        assert striate.read_table(split(frame, 3)).options.client.client is client


def test_a_closed_client_is_named(frame, cluster):
    with Client(cluster, set_as_default=False) as own:
        table = striate.read_table(frame, client=own)
    with pytest.raises(StriateError, match="closed"):
        striate.associations(table)
    with pytest.raises(StriateError, match="closed"):
        striate.associations(frame, client=own)


@pytest.mark.parametrize("given", [True, 4, "", "nonsense://"])
def test_what_is_no_client_is_refused(frame, given):
    with pytest.raises(StriateError, match="'local'"):
        striate.associations(frame, client=given)


def test_a_local_cluster_is_started_and_closed(frame):
    before, during = set(multiprocessing.active_children()), set()
    found = striate.associations(
        frame, client="local", threads=1, progress=lambda *_: during.update(multiprocessing.active_children())
    )
    assert found.to_dict() == striate.associations(frame).to_dict()
    assert len(during - before) == 1
    assert eventually(lambda: set(multiprocessing.active_children()) <= before)


def test_a_script_without_a_main_guard_is_told_so(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import striate\nstriate.read_table({'x': [1, 2]}, client='local', threads=1)")
    ended = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert '`if __name__ == "__main__":`' in ended.stderr.splitlines()[-1]


def test_a_table_too_large_for_the_workers_is_refused(frame, client, monkeypatch):
    monkeypatch.setattr("striate.data.table._ALWAYS_FITS", 0)
    monkeypatch.setattr("striate.runtime.cluster._WORKER_SHARE", 1e-9)
    with pytest.raises(StriateError, match="Add workers"):
        striate.read_table(frame, client=client)


@pytest.mark.parametrize("partitions", [1, 17])
def test_losing_a_worker_in_mid_search_changes_nothing(frame, split, cluster, client, partitions):
    client.wait_for_workers(2, timeout=120)
    ended = []

    def end_a_worker(stage, done, total):
        if (stage, done) == ("Searching", 1) and not ended:
            address, _ = max(client.has_what().items(), key=lambda held: len(held[1]))
            [nanny] = [nanny for nanny in cluster.workers.values() if nanny.worker_address == address]
            os.kill(nanny.pid, 9)
            ended.append(address)

    found = striate.find(split(frame, partitions), client=client, progress=end_a_worker, **OPTIONS)
    assert ended and ended[0] not in cluster.scheduler.workers
    assert found.to_dict() == striate.find(frame, **OPTIONS).to_dict()
    client.wait_for_workers(2, timeout=120)
