"""Time, memory and traffic of the default `find` on generated Parquet, alone and on Dask.

    python -m benchmarks.scale [--rows 50000000] [--folder DIR]

Each run is a process of its own, so that its peak memory is its own. The data takes 60 bytes a row on disk.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.timing import print_table

FILE_ROWS = 500_000
NUMBERS, COUNTS, LABELS = 12, 4, 4
COLUMNS = NUMBERS + COUNTS + LABELS
TARGETS = {"binary": "event", "numeric": "amount"}


def generated(number: int, rows: int) -> pa.Table:
    """Twenty columns, and two targets that are raised in the same three groups of 2% to 4% of the rows."""
    random = np.random.default_rng(number)
    x = random.standard_normal((NUMBERS, rows), np.float32)
    counts = random.integers(0, 100, (COUNTS, rows), np.int32)
    kinds = random.integers(0, 10, (LABELS, rows), np.int8)
    groups = [
        (x[0] >= 1) & (counts[0] < 25),
        (kinds[0] < 2) & (x[1] < -1),
        (kinds[1] == 3) & (counts[1] >= 50) & (x[2] >= 0),
    ]
    lift = np.any(groups, axis=0)
    columns = {f"x{index}": values for index, values in enumerate(x)}
    columns |= {f"count{index}": values for index, values in enumerate(counts)}
    columns |= {f"kind{index}": pa.array(list("abcdefghij")).take(codes) for index, codes in enumerate(kinds)}
    columns["event"] = random.random(rows) < 0.1 + 0.2 * lift
    columns["amount"] = random.standard_normal(rows) + 0.5 * lift
    return pa.table(columns)


def write_files(folder: Path, rows: int) -> Path:
    """A folder with so many rows. Files that an earlier run left are used again."""
    own = folder / str(rows)
    own.mkdir(parents=True, exist_ok=True)
    for number, start in enumerate(range(0, rows, FILE_ROWS)):
        if not (path := own / f"part-{number}.parquet").exists():
            repeating = [f"count{index}" for index in range(COUNTS)] + [
                f"kind{index}" for index in range(LABELS)
            ]
            pq.write_table(generated(number, min(FILE_ROWS, rows - start)), path, use_dictionary=repeating)
    return own


def peak_bytes() -> int:
    if (status := Path("/proc/self/status")).exists():  # Linux's getrusage also counts the parent's peak.
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(path: str, warm_up: str, kind: str, scheduler: str | None = None) -> dict:
    """One timed search, reading included, after a small one that loads the compiled kernels."""
    import striate

    options = {"target": TARGETS[kind], "progress": False, "client": scheduler}
    options["drop_columns"] = [name for name in TARGETS.values() if name != TARGETS[kind]]
    striate.find(warm_up, **options)
    traffic = count_traffic() if scheduler else []
    start, cpu = time.perf_counter(), time.process_time()
    found = striate.find(path, **options)
    return {
        "seconds": time.perf_counter() - start,
        "cpu": time.process_time() - cpu,
        "peak": peak_bytes(),
        "rules": [subgroup.rule.text for subgroup in found],
        "traffic": traffic,
    }


def count_traffic() -> list[int]:
    """From now on, the size of each round's answer: what one worker thread sends in it."""
    import pickle

    from striate.runtime.dask_shards import DaskShards

    sizes, reduce = [], DaskShards.reduce

    def counted(*arguments):
        sizes.append(len(pickle.dumps(answer := reduce(*arguments))))
        return answer

    DaskShards.reduce = counted
    return sizes


def in_own_process(*arguments: object) -> dict:
    command = [sys.executable, "-m", "benchmarks.scale", "--measure", *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def on_dask(path: Path, warm_up: Path, workers: int) -> dict:
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0
    ) as cluster:
        return in_own_process(path, warm_up, "binary", cluster.scheduler_address)


def gigabytes(run: dict) -> str:
    return f"{run['peak'] / 1e9:.2f} GB"


def main(folder: Path, rows: int) -> None:
    sizes = rows // 10, rows
    paths = {size: write_files(folder, size) for size in sizes}
    warm_up = folder / "warm-up"
    warm_up.mkdir(exist_ok=True)
    for number in range(2):  # One file for each worker.
        pq.write_table(generated(number, 10_000), warm_up / f"part-{number}.parquet")

    alone = {(kind, size): in_own_process(paths[size], warm_up, kind) for kind in TARGETS for size in sizes}
    print_table(
        ["target", "rows", "time", "ratio", "CPU time", "ratio", "peak memory", "subgroups"],
        [
            [
                kind,
                f"{size:,}",
                f"{run['seconds']:.1f} s",
                f"{run['seconds'] / alone[kind, sizes[0]]['seconds']:.1f}",
                f"{run['cpu']:.1f} s",
                f"{run['cpu'] / alone[kind, sizes[0]]['cpu']:.1f}",
                gigabytes(run),
                str(len(run["rules"])),
            ]
            for (kind, size), run in alone.items()
        ],
    )
    print(flush=True)

    spread = {
        (workers, size): on_dask(paths[size], warm_up, workers)
        for workers, size in [(1, rows), (2, rows), (2, sizes[0])]
    }
    for (_, size), run in spread.items():
        assert run["rules"] == alone["binary", size]["rules"], "Dask found other rules"
    print_table(
        [
            "workers",
            "rows",
            "time",
            "speed-up",
            "client's peak memory",
            "rounds",
            "sent by a worker",
            "most in a round",
        ],
        [
            [
                str(workers),
                f"{size:,}",
                f"{run['seconds']:.1f} s",
                f"{spread[1, rows]['seconds'] / run['seconds']:.2f}" if size == rows else "",
                gigabytes(run),
                str(len(run["traffic"])),
                f"{sum(run['traffic']) / 1e6:.0f} MB",
                f"{max(run['traffic']) / 1e6:.1f} MB",
            ]
            for (workers, size), run in spread.items()
        ],
    )
    cell_seconds = 2 * spread[2, rows]["seconds"] / (rows * COLUMNS)
    print(f"\nA cell costs {cell_seconds * 1e9:.0f} ns of one worker's time, reading included.")
    print(f"Estimate for 10 billion rows on 256 worker threads: {cell_seconds * 1e10 * COLUMNS / 256:.0f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--folder", type=Path, help="keep the data here; by default it is temporary")
    parser.add_argument("--measure", nargs="+", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        print(json.dumps(measure(*given.measure)))
    else:
        with tempfile.TemporaryDirectory(prefix="striate-scale-") as temporary:
            main(given.folder or Path(temporary), given.rows)
