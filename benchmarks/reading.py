"""Time and peak memory to read generated CSV files, beside DuckDB's own reader.

    python benchmarks/reading.py --megabytes 1000

Each reader runs in a process of its own. Striate opens the file and reads every part once. DuckDB types the
file from all rows, as Striate does, or from its default sample, and holds the table in memory.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

COLUMNS = (
    "round(random() * 1000, 2)",
    "(random() * 100000)::INTEGER",
    "['north', 'south', 'east', 'west'][1 + (random() * 3)::INTEGER]",
    "CASE WHEN random() > 0.1 THEN round(random(), 5) END",
    "DATE '2020-01-01' + (random() * 1500)::INTEGER",
)
BYTES_PER_CELL = 7.5
DUCKDB = "duckdb.execute('CREATE TABLE t AS FROM read_csv(?, sample_size={})', [path])"
STRIATE = """
with using_threads(None):
    source = open_file(path)
    for part in source.parts:
        part(source.schema.names)
"""
READERS = {
    "Striate": (
        "from striate.data.files.opening import open_file\nfrom striate.runtime.threads import using_threads",
        STRIATE,
    ),
    "DuckDB, all rows": ("import duckdb", DUCKDB.format(-1)),
    "DuckDB, sample": ("import duckdb", DUCKDB.format(20480)),
}
MEASURE = """
import re, sys, time
{}
path, wall, cpu = sys.argv[1], time.perf_counter(), time.process_time()
{}
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(f"{{time.perf_counter() - wall:.1f}} s, {{time.process_time() - cpu:.1f}} s CPU, {{peak // 1024}} MB")
"""


def write_csv(path: Path, columns: int, megabytes: int) -> None:
    rows = int(megabytes * 1e6 / BYTES_PER_CELL / columns)
    values = ", ".join(f"{COLUMNS[at % len(COLUMNS)]} AS c{at}" for at in range(columns))
    duckdb.sql(f"SELECT {values} FROM range({rows})").write_csv(str(path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000, help="the long file; the wide one is a tenth")
    megabytes = parser.parse_args().megabytes
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for columns, size in (20, megabytes), (5000, megabytes // 10):
            write_csv(path, columns, size)
            print(f"{columns:,} columns, {path.stat().st_size / 1e6:,.0f} MB")
            for name, code in READERS.items():
                command = [sys.executable, "-c", MEASURE.format(*code), str(path)]
                output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
                print(f"  {name}: {output.splitlines()[-1].strip()}", flush=True)


if __name__ == "__main__":
    main()
