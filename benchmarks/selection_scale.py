"""Time the steps of an interactive analysis on a long table, and measure the memory that a wide one needs."""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

import striate
from benchmarks.timing import best_time, print_table
from striate import Analysis, Choice, Stepwise
from striate.dependence.distortions import distortions_of
from striate.dependence.stripes import stripes_of
from striate.runtime.threads import using_threads

WIDE_CALLS = {
    "select, no target, k=20": ("select", {"k": 20}),
    "select for the class": ("select", {"target": "class"}),
    "associations": ("associations", {}),
    "stripes": ("stripes", {"focus": "class"}),
}


def time_long_table(rows: int, columns: int) -> None:
    random = np.random.default_rng(0)
    gap = random.random(rows) < 1 / 3
    values = {f"x{index}": random.standard_normal(rows, np.float32) for index in range(columns)}
    for name in list(values)[:4]:
        values[name][gap] = -999
    table = striate.read_table(values)
    analysis = Analysis.of(table)
    stripe = analysis.partition("x0").rules[0]
    edit = {"column": "x9", "op": "split", "at": 0.12345}
    # A copy of an analysis has counted nothing yet.
    steps = {
        "default buckets": lambda: Analysis.of(table),
        "change of focus": lambda: stripes_of(replace(analysis), "x9"),
        "stripe switched off": lambda: stripes_of(replace(analysis).switched_off([stripe]), "x9"),
        "boundary typed": lambda: stripes_of(analysis.edited([edit]), "x9"),
        "selection of 20": lambda: Stepwise.of(replace(analysis)).run(Choice(), 20),
        "distortions": lambda: distortions_of(analysis),
    }
    with using_threads(None):
        lines = [[name, f"{1000 * best_time(step)[0]:,.0f}"] for name, step in steps.items()]
    print_table([f"{rows:,} × {columns}", "ms"], lines)


def wide_call(file: Path, name: str) -> list[str]:
    verb, options = WIDE_CALLS[name]
    start = time.perf_counter()
    str(getattr(striate, verb)(file, **options, progress=False))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return [name, f"{time.perf_counter() - start:.1f}", f"{peak / 1e9:.2f}"]


def measure_wide_table(file: Path) -> None:
    """Each call has a fresh process, so that the peak is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as processes:
        lines = [processes.submit(wide_call, file, name).result() for name in WIDE_CALLS]
    print_table([file.stem, "s", "peak GB"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.selection_scale", description=__doc__)
    parser.add_argument("data_folder", type=Path, nargs="?", help="the folder with golub_leukemia.parquet")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if arguments.data_folder:
        measure_wide_table(arguments.data_folder / "golub_leukemia.parquet")
        print()
    time_long_table(arguments.rows, 100)


if __name__ == "__main__":
    main()
