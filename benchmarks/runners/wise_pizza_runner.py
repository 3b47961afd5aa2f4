"""wise-pizza on the nominal columns. Arguments: a case's Parquet file, the .npz to write."""

import sys
import time

import numpy as np
import pandas as pd
from wise_pizza import explain_changes_in_average


def segments(frame: pd.DataFrame, dims: list[str]) -> list[dict[str, str]]:
    first, second = (
        own.groupby(dims, observed=True)["y"].agg(total="sum", size="size").reset_index()
        for _, own in frame.groupby("group")
    )
    fits = explain_changes_in_average(
        first, second, dims, "total", "size", how="split_fits", max_depth=2, max_segments=5
    )
    return [found["segment"] for fit in (fits.s1, fits.s2) for found in fit.segments]


def main(path: str, output: str) -> None:
    frame = pd.read_parquet(path)
    dims = list(frame.select_dtypes(exclude="number"))
    frame[dims] = frame[dims].astype(object).fillna("missing")
    segments(frame[:500], dims[:3])  # So that nothing is loaded while the clock runs.
    start = time.perf_counter()
    found = segments(frame, dims)
    seconds = time.perf_counter() - start
    masks = [(frame[list(segment)] == pd.Series(segment)).all(axis=1) for segment in found]
    np.savez(output, seconds=seconds, masks=masks)


if __name__ == "__main__":
    main(*sys.argv[1:])
