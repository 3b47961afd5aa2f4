"""How time and memory grow with rows, columns and threads, and how long a warm command takes to start.

python -m benchmarks.growth DATA_FOLDER [--parts size threads start]
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import pyarrow.csv

import striate
from benchmarks.shapes import TARGETS, generate
from benchmarks.tasks import PLAIN_SEARCH, load_task
from benchmarks.timing import best_time, print_table

JOBS = {
    "find, plain": partial(striate.find, target="yes", measure="wracc", **PLAIN_SEARCH),
    "find": partial(striate.find, target="yes"),
    "discretize": partial(striate.discretize, target="yes"),
    "stripes": partial(striate.stripes, focus="first"),
    "select, target": partial(striate.select, target="yes", k=5, diagnose=False),
}
MIN_SCRIPT = """
import duckdb
import numba

@numba.njit(cache=True)
def twice(number):
    return 2 * number

twice(1)
"""


def cost(job, table):
    """Seconds, and the peak of what Python and NumPy allocate beside the table."""
    seconds, _ = best_time(lambda: job(table, drop_columns=TARGETS))
    tracemalloc.start()
    job(table, drop_columns=TARGETS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def print_sizes():
    tables, lines = [generate(200_000, 30), generate(2_000_000, 30), generate(200_000, 300)], []
    for name, job in JOBS.items():
        base, *larger = (cost(job, table) for table in tables)
        ratios = [f"{more / less:.1f}×" for costs in larger for more, less in zip(costs, base, strict=True)]
        lines.append([name, f"{base[0] * 1e3:.0f} ms", *ratios])
    print_table(["", "200,000 × 30", "10× rows: time", "memory", "10× columns: time", "memory"], lines)


def print_threads(folder):
    task = load_task("covertype", folder)
    search = partial(striate.find, task.frame, task.target, positive=task.positive)
    for name, options in {"plain": {"measure": task.measure, **PLAIN_SEARCH}, "default": {}}.items():
        one, two = (best_time(partial(search, threads=threads, **options), 7)[0] for threads in (1, 2))
        print(
            f"covertype, {name} search: {one * 1e3:.0f} ms on one thread, {two * 1e3:.0f} ms on two: {one / two:.2f}×"
        )


def print_start():
    compileall.compile_dir(Path(striate.__file__).parent, quiet=1)  # As pip has done for the libraries.
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder) / "minimal.py", Path(folder) / "small.csv"
        script.write_text(MIN_SCRIPT)
        pyarrow.csv.write_csv(striate.demo_table(2_000), data)

        def seconds(*words):
            return best_time(
                lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True), 7
            )[0]

        floor = seconds(script)
        print(f"Importing numba and DuckDB and calling one cached function: {floor:.2f} s")
        for words in (["--help"], ["find", data, "--target", "churned"], ["find", data, "--target", "bill"]):
            taken = seconds("-m", "striate", *words)
            print(f"striate {words[0]} {' '.join(words[2:])}: {taken:.2f} s, {taken / floor:.2f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", default=["size", "threads", "start"])
    arguments = parser.parse_args()
    parts = {"size": print_sizes, "threads": partial(print_threads, arguments.folder), "start": print_start}
    for part in arguments.parts:
        parts[part]()


if __name__ == "__main__":
    main()
