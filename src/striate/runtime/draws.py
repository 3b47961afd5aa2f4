"""Random numbers that depend only on a seed and a row's number, never on threads or partitions."""

import numpy as np
from numpy.typing import NDArray


def uniform(numbers: NDArray[np.int64], seed: int, purpose: str) -> NDArray[np.float64]:
    """One draw from [0, 1) for each number. Draws for different purposes are independent."""
    key = np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1, np.uint64)
    # The SplitMix64 generator, read at the given positions.
    state = scrambled(numbers.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + key)
    return (state >> np.uint64(11)).view(np.int64).astype(np.float64) / 2**53


def scrambled(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's mixing, in place."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    return state


def sample_rows(rows: int, size: int, seed: int) -> NDArray[np.int64]:
    """The sorted numbers of `size` rows, one from each of as many equal runs; or of all rows, if fewer."""
    if rows <= size:
        return np.arange(rows)
    starts = np.arange(size + 1) * rows // size
    offsets = uniform(np.arange(size), seed, "sample") * np.diff(starts)
    return starts[:-1] + offsets.astype(np.int64)
