"""What a quality measure is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from striate.arrays import Floats
from striate.counting.counter import Counter, Statistics
from striate.counting.sums import Sums
from striate.measures.target import Target
from striate.rules.selectors import Pattern


class Measure(ABC):
    """A measure that has been fitted to a target: statistics for each row, and a score of their sums.

    The statistics depend on a row's outcomes alone, so that the significance test can shuffle those. The
    distinct ranking shifts them, so a score must cope with sums that no real rows have, such as a class
    count below zero.
    """

    name: str
    statistics: Statistics
    notes: Sequence[str] = ()
    is_additive = True

    @abstractmethod
    def score(self, sums: Sums, whole: Sums) -> Floats:
        """The quality of each set of rows within `whole`. It is 0 for no rows and for all of them."""

    def interval_scores(self, prefixes: Sums, whole: Sums) -> Floats:
        """Entry [start, stop] scores that run of bins, for start < stop. The other entries mean nothing."""
        scores = np.zeros((len(prefixes), len(prefixes)))
        for start in range(len(prefixes) - 1):
            scores[start, start + 1 :] = self.score(prefixes[start + 1 :] - prefixes[start], whole)
        return scores

    def qualities(self, counter: Counter, patterns: Sequence[Pattern]) -> Floats:
        """The qualities to report."""
        return self.score(counter.totals(patterns), counter.whole)


class MeasureKind(ABC):
    """A measure before it has seen a target. `wants` tells how to read a column of whole numbers."""

    name: str
    wants: str | None = None

    @abstractmethod
    def fits(self, target: Target) -> bool: ...

    @abstractmethod
    def fit(self, target: Target) -> Measure: ...
