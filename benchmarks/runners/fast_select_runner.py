"""Time fast-select on one table. Arguments: the .npz with the table, how many to select, the .npz to write."""

import sys

import numpy as np
from fast_select import calculate_mi_matrices, mRMR

from benchmarks.timing import best_time


def main(table: str, count: str, output: str) -> None:
    with np.load(table) as saved:
        columns, target = np.asfortranarray(saved["columns"]), saved["target"]
    pairs_seconds, (_, matrix) = best_time(
        lambda: calculate_mi_matrices(columns, target, backend="cpu", unit="nat")
    )
    mrmr_seconds, fitted = best_time(
        lambda: mRMR(int(count), method="MID", backend="cpu").fit(columns, target)
    )
    np.savez(output, seconds=[pairs_seconds, mrmr_seconds], matrix=matrix, selected=fitted.top_features_)


if __name__ == "__main__":
    main(*sys.argv[1:])
