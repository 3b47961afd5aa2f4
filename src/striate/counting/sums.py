"""Sums over sets of rows: all that a measure, a binning or a search ever sees."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from striate.arrays import Floats

_TINY = np.finfo(float).tiny


@dataclass(frozen=True, slots=True)
class Sums:
    """An array of row sets. The last axis of `lanes` holds each set's sums, and is skipped by indexing.

    Lane 0 is the weight, lane `first` - 1 the count of rows (the same lane without weights), and then
    come `width` statistics. Any further lanes are padding. Sums add and subtract without rounding.
    """

    lanes: Floats
    first: int
    width: int

    @property
    def weight(self) -> Floats:
        return self.lanes[..., 0]

    @property
    def rows(self) -> Floats:
        return self.lanes[..., self.first - 1]

    @property
    def statistics(self) -> Floats:
        """Each statistic's weighted sum, along the last axis."""
        return self.lanes[..., self.first : self.first + self.width]

    def holding(self, lanes: Floats) -> Sums:
        return Sums(lanes, self.first, self.width)

    def __len__(self) -> int:
        return len(self.lanes)

    def __getitem__(self, index: Any) -> Sums:
        return self.holding(self.lanes[index])

    def __add__(self, other: Sums) -> Sums:
        return self.holding(self.lanes + other.lanes)

    def __sub__(self, other: Sums) -> Sums:
        return self.holding(self.lanes - other.lanes)

    def total(self) -> Sums:
        """Over the first axis."""
        return self.holding(self.lanes.sum(axis=0))

    def prefixes(self) -> Sums:
        """Entry i is the total of the first i sets, so that a run is the difference of two entries."""
        lanes = np.zeros((len(self) + 1, *self.lanes.shape[1:]))
        np.cumsum(self.lanes, axis=0, out=lanes[1:])
        return self.holding(lanes)


@dataclass(frozen=True, slots=True)
class Moments:
    """For sets of rows: `weight`, and along one more axis the weighted sums of statistics and their squares."""

    weight: Floats
    sums: Floats
    squares: Floats

    @classmethod
    def of(cls, lanes: Floats) -> Moments:
        """From (..., 1 + width, 2): the weight, and then each statistic beside its square."""
        return cls(lanes[..., 0, 0], lanes[..., 1:, 0], lanes[..., 1:, 1])

    def __getitem__(self, index: Any) -> Moments:
        return Moments(self.weight[index], self.sums[index], self.squares[index])

    def __add__(self, other: Moments) -> Moments:
        return Moments(self.weight + other.weight, self.sums + other.sums, self.squares + other.squares)

    def __sub__(self, other: Moments) -> Moments:
        return Moments(self.weight - other.weight, self.sums - other.sums, self.squares - other.squares)

    def total(self, axis: int = 0) -> Moments:
        return Moments(self.weight.sum(axis), self.sums.sum(axis), self.squares.sum(axis))

    @property
    def mean(self) -> Floats:
        """Zero for an empty set."""
        return self.sums / np.maximum(self.weight, _TINY)[..., None]

    @property
    def variance(self) -> Floats:
        return np.maximum(self.squares_about(self.mean), 0) / np.maximum(self.weight, _TINY)[..., None]

    def squares_about(self, centre: Floats) -> Floats:
        """The weighted sum of (statistic - centre)²."""
        return self.squares - 2 * centre * self.sums + centre**2 * self.weight[..., None]
