"""Where an ordered column's micro bins lie on the number line."""

from functools import lru_cache

import numpy as np

from striate.arrays import Floats
from striate.data.column import Column
from striate.data.storage import TEMPORAL

_DAY = 86_400_000_000


def finite_range(column: Column) -> tuple[float, float]:
    """The least and the greatest value; in place of an infinite one, the nearest edge."""
    low, high = column.extremes
    inner = column.edges if len(column.edges) else np.zeros(1)
    least = low if np.isfinite(low) else min(inner[0].item(), high)
    greatest = high if np.isfinite(high) else max(inner[-1].item(), low)
    return least, greatest


def grain(column: Column) -> int:
    """The step between possible values, or 0."""
    storage = column.type.storage
    return _DAY if storage == "date" else int(storage in TEMPORAL or column.edges.dtype.kind == "i")


@lru_cache(maxsize=256)
def positions(column: Column) -> Floats:
    """Where each micro bin starts, and where the last one ends. An ordinal column's levels are 1 wide."""
    if not column.type.has_edges:
        return np.arange(column.bins + 1.0)
    low, high = finite_range(column)
    starts = np.concatenate([[low], column.edges]).astype(float)
    gaps = np.diff(starts)
    return np.append(starts, high + (gaps[gaps > 0].min() if gaps.any() else 1.0))
