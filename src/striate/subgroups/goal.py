"""What a search looks for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats
from striate.data.column import MAX_BINS
from striate.errors import StriateError
from striate.measures.problem import Problem
from striate.options.search import FindOptions
from striate.rules.selectors import Pattern

# Neighbouring cuts select nearly the same rows, so an ordered column offers about this many independent choices.
CHOICES_IN_A_COLUMN = 20


class Hit(NamedTuple):
    """A pattern that a search found. `merit` is its quality in the direction asked, so higher is better."""

    pattern: Pattern
    merit: float
    rows: int


@dataclass(frozen=True)
class Goal:
    """The options, with what depends on the data settled. `direction` is None for an unsigned measure."""

    options: FindOptions
    direction: str | None
    min_rows: int

    @classmethod
    def of(cls, problem: Problem, options: FindOptions) -> Goal:
        direction, rows = (
            problem.measure.direction(options.direction, problem.target),
            problem.builder.rows.count,
        )
        if options.min_rows(rows) >= rows:
            raise StriateError(
                f"`min_size` asks for {options.min_rows(rows):,} of the {rows:,} rows. Choose a smaller one."
            )
        return cls(options, direction, options.min_rows(rows))

    @property
    def max_values(self) -> int:
        return min(self.options.max_values or MAX_BINS, MAX_BINS)

    @property
    def signs(self) -> tuple[int, ...]:
        return {"higher": (1,), "lower": (-1,)}.get(self.direction or "", (1, -1))

    def merits(self, qualities: Floats) -> Floats:
        if self.direction == "both":
            return np.abs(qualities)
        return -qualities if self.direction == "lower" else qualities
