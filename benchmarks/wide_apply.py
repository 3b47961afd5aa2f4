"""The processor time of `apply` on a CSV file of 3,000 columns. It also runs with earlier releases."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import striate

COLUMNS, ROWS = 3_000, 2_000

if __name__ == "__main__":
    random = np.random.default_rng(0)
    numbers = random.normal(size=(COLUMNS, ROWS)).round(3)
    target = numbers[0] + (numbers[1] > 0) + random.normal(size=ROWS) > 1
    table = pa.table({f"x{index}": column for index, column in enumerate(numbers)} | {"y": target})
    found = striate.find(table, "y", columns=["x0", "x1", "x2"])
    striate.apply(found, table)  # Compiles.
    with tempfile.TemporaryDirectory() as folder:
        pyarrow.csv.write_csv(table, path := Path(folder, "wide.csv"))
        start = time.process_time()
        striate.apply(found, path).write(Path(folder, "flagged.csv"))
        print(f"apply on {COLUMNS:,} columns and {ROWS:,} rows: {time.process_time() - start:.1f} s")
