"""The little that a result keeps of a column's distribution, to draw its bins over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from striate.arrays import Floats
from striate.binning.extent import grain, positions
from striate.data.column import Column
from striate.data.storage import from_number
from striate.rules.conditions import spell

_BARS = 40
_TAIL = 0.005


@dataclass(frozen=True)
class Outline:
    """Bars of equal width, with the count of `rows` in each. Far tails count in the outer bars.

    `bounds` are those of the column's bins, in bar widths from the left, and `labels` spell their values.
    """

    rows: tuple[int, ...]
    bounds: tuple[float, ...]
    labels: tuple[str, ...]

    @classmethod
    def of(cls, column: Column, rows: Floats, bounds: Sequence[int]) -> "Outline":
        """From the rows in each micro bin, and the codes that bound the bins."""
        if not column.type.has_edges or (column.distinct is not None and column.bins <= _BARS):
            starts = [_start(column, code) for code in bounds[:-1]]
            return cls(tuple(rows.astype(int).tolist()), tuple(map(float, bounds)), (*starts, ""))
        # Some programs write the largest float for "no data", which leaves no room for a margin.
        places, before = positions(column).clip(-1e307, 1e307), np.concatenate([[0], np.cumsum(rows)])
        inner = np.searchsorted(before, before[-1] * np.array([_TAIL, 1 - _TAIL])).clip(1, column.bins - 1)
        low, high = places[min([inner[0], *bounds[1:-1]])], places[max([inner[1], *bounds[1:-1]])]
        margin = (high - low) / 10 or places[-1] - places[0]
        low, high = max(low - margin, places[0]), min(high + margin, places[-1])
        width = (high - low) / _BARS
        if step := grain(column):  # Or whole numbers would make the bars look like a comb.
            low, width = step * np.floor(low / step), step * np.ceil(width / step)
        edges = low + width * np.arange(1, np.ceil((high - low) / width - 1e-9))
        counts = np.diff(np.interp(edges, places, before).round(), prepend=0, append=before[-1])
        cuts = (places[bounds[1:-1]] - low) / width
        labels = [_start(column, code) for code in bounds[1:-1]]
        ends = [
            spell(from_number(end, column.type.storage)) if low <= end <= high else ""
            for end in column.extremes
        ]
        return cls(
            tuple(counts.astype(int).tolist()),
            (0.0, *cuts.tolist(), float(len(counts))),
            (ends[0], *labels, ends[1]),
        )

    def to_dict(self) -> dict[str, Any]:
        return {key: list(values) for key, values in vars(self).items()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Outline":
        return cls(**{key: tuple(values) for key, values in stored.items()})


def _start(column: Column, code: int) -> str:
    if not column.type.has_edges:
        return spell(column.levels[code])
    start = column.edges[code - 1].item() if code else column.extremes[0]
    return spell(from_number(start, column.type.storage))
