"""Random numbers that depend only on a seed and a row's number, never on threads or partitions."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from striate.runtime.kernel import inlined, lean_kernel


def uniform(numbers: NDArray[np.int64], seed: int, purpose: str) -> NDArray[np.float64]:
    """One draw from [0, 1) for each number. Draws for different purposes are independent."""
    draws = np.empty(numbers.shape)
    _draw(np.require(numbers, np.int64, ["C", "W"]).ravel(), _key(seed, purpose), draws.ravel())
    return draws


@lru_cache(maxsize=256)
def _key(seed: int, purpose: str) -> np.uint64:
    return np.uint64(np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1, np.uint64)[0])


@lean_kernel
def _draw(numbers: NDArray[np.int64], key: np.uint64, draws: NDArray[np.float64]) -> None:
    """The SplitMix64 generator, read at the given positions."""
    for index in range(len(numbers)):
        state = _mixed(np.uint64(numbers[index]) * np.uint64(0x9E3779B97F4A7C15) + key)
        draws[index] = np.int64(state >> np.uint64(11)) * 2.0**-53


@lean_kernel
def mix_in(keys: NDArray[np.uint64], added: NDArray[np.uint64]) -> None:
    for index in range(len(keys)):
        keys[index] = _mixed(keys[index] + added[index])


@inlined
def _mixed(state: np.uint64) -> np.uint64:
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.uint64((state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB))


def sample_rows(rows: int, size: int, seed: int) -> NDArray[np.int64]:
    """The sorted numbers of `size` rows, one from each of as many equal runs; or of all rows, if fewer."""
    if rows <= size:
        return np.arange(rows)
    starts = np.arange(size + 1) * rows // size
    offsets = uniform(np.arange(size), seed, "sample") * np.diff(starts)
    return starts[:-1] + offsets.astype(np.int64)
