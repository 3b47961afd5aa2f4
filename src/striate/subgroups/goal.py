"""What a search looks for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats
from striate.data.column import MAX_BINS
from striate.errors import StriateError
from striate.measures.problem import Problem
from striate.measures.signed import Signed
from striate.options.search import FindOptions
from striate.rules.selectors import Pattern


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
    least_rows: int

    @classmethod
    def of(cls, problem: Problem, options: FindOptions) -> Goal:
        direction, rows = options.direction, problem.builder.rows.count
        if isinstance(problem.measure, Signed):
            is_one_sided = problem.target.is_one("binary") or options.prediction is not None
            direction = direction or ("higher" if is_one_sided else "both")
        elif direction not in (None, "both"):
            raise StriateError(
                f"The measure {problem.measure.name!r} has no direction. Leave `direction` out, "
                "or use contrast, wracc or zscore."
            )
        else:
            direction = None
        if options.least_rows(rows) >= rows:
            raise StriateError(
                f"`min_size` asks for {options.least_rows(rows):,} of the {rows:,} rows. Choose a smaller one."
            )
        return cls(options, direction, options.least_rows(rows))

    @property
    def most_values(self) -> int:
        return min(self.options.max_values or MAX_BINS, MAX_BINS)

    @property
    def signs(self) -> tuple[int, ...]:
        return {"higher": (1,), "lower": (-1,)}.get(self.direction or "", (1, -1))

    def merits(self, qualities: Floats) -> Floats:
        return (
            np.abs(qualities)
            if self.direction == "both"
            else -qualities
            if self.direction == "lower"
            else qualities
        )
