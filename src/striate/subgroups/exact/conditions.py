"""The conditions that a column allows, as marks for the search, and from decided marks back to a selector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from striate.arrays import Codes
from striate.data.column import Column
from striate.rules.selectors import Selector
from striate.subgroups.exact.branching import FORM, IN, OPEN, OUT, RUN


@dataclass(frozen=True)
class Conditions:
    """All conditions on one column. `roots` has a line of marks for each form that they take."""

    place: int
    column: Column
    most_listed: int
    roots: Sequence[Codes]

    @classmethod
    def of(cls, place: int, column: Column, most: int) -> "Conditions":
        bins, levels = column.bins, len(column.levels)

        def root(form: int, other: int = OPEN) -> Codes:
            marks = np.full(FORM + 1, OUT, np.uint8)
            marks[:bins], marks[FORM] = OPEN, form
            marks[bins - column.has_other : bins] = other
            return marks

        if column.is_ordered:
            roots = [root(RUN)]
        elif levels <= (most if column.has_other else 2 * most + 1):  # Any set has a wording short enough.
            roots, most = [root(IN)], 256
        else:
            roots = [root(IN, other=OUT), root(OUT, other=IN)]
        if column.has_missing:
            roots.append(missing := root(RUN))
            missing[:bins], missing[bins] = OUT, IN
        return cls(place, column, most, roots)

    @property
    def variety(self) -> float:
        """About the logarithm of their number."""
        bins = self.column.bins
        return float(
            2 * np.log2(bins) - 1
            if self.column.is_ordered
            else min(bins - 1, self.most_listed * np.log2(bins))
        )

    def selector(self, marks: Codes) -> Selector | None:
        """None if all rows pass. Codes that are still open have no rows, and go where the wording is shortest."""
        column, marks = self.column, marks[: self.column.bins + 1]
        present, negated = marks[:-1], False
        if not column.is_ordered and marks[-1] == OUT:
            other = present[-1] if column.has_other else OPEN
            negated = other == IN or (other == OPEN and np.sum(present == OUT) < np.sum(present == IN))
        members = marks != OUT if negated or column.is_ordered else marks == IN
        if members[:-1].all() and not column.has_missing:
            return None
        codes = int.from_bytes(np.packbits(members, bitorder="little").tobytes(), "little")
        return Selector(self.place, codes, bool(negated))
