"""Time all pairs and mRMR beside fast-select, on one generated table, and compare their answers."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import striate
from benchmarks.environments import run_peer
from benchmarks.timing import best_time, print_table

LEVELS, SELECTED = 10, 20

METHOD = """\
{rows:,} rows and {columns} columns of {levels} levels; best of three warm runs, on {cores} cores.
Striate's times start from a DataFrame and include encoding; fast-select is given column-major byte codes.
The two matrices differ by at most {difference:.0e} nats. The selections share {shared} of {selected} columns."""


def generated(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns that follow hidden factors in groups of four, and a binary target that the factors explain."""
    random = np.random.default_rng(0)
    factors = random.normal(size=(-(-columns // 4), rows))
    values = factors[np.arange(columns) // 4] + random.normal(size=(columns, rows))
    codes = np.digitize(values, np.quantile(values[0], np.arange(1, LEVELS) / LEVELS)).astype(np.uint8)
    strengths = 0.95 ** np.arange(len(factors))
    return codes.T, (strengths @ factors + random.normal(size=rows) > 0).astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.selection_peers", description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--columns", type=int, default=100)
    arguments = parser.parse_args()
    columns, target = generated(arguments.rows, arguments.columns)

    with tempfile.TemporaryDirectory() as scratch:
        table, output = Path(scratch) / "table.npz", Path(scratch) / "outcome.npz"
        np.savez(table, columns=columns, target=target)
        run_peer("fast_select", table, str(SELECTED), output)
        with np.load(output) as saved:
            peer = dict(saved)

    frame = pd.DataFrame(columns).assign(target=target)
    pairs_seconds, pairs = best_time(lambda: striate.associations(frame, measure="mutual-information"))
    mrmr_seconds, selection = best_time(
        lambda: striate.select(frame, "target", k=SELECTED, method="mrmr", diagnose=False)
    )

    tasks = ["mutual information of all pairs", f"mRMR of {SELECTED}"]
    print_table(
        ["", "Striate, s", "fast-select, s", "ratio"],
        [
            [task, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}×"]
            for task, ours, theirs in zip(tasks, [pairs_seconds, mrmr_seconds], peer["seconds"], strict=True)
        ],
    )
    print()
    print(
        METHOD.format(
            **vars(arguments),
            levels=LEVELS,
            cores=os.cpu_count(),
            difference=np.abs(np.triu(pairs.matrix[:-1, :-1] - peer["matrix"], 1)).max(),
            shared=len(set(selection) & set(map(str, peer["selected"]))),
            selected=SELECTED,
        )
    )


if __name__ == "__main__":
    main()
