"""What a search looks for."""

from dataclasses import dataclass, replace
from math import sqrt
from typing import ClassVar, NamedTuple

import numpy as np

from striate.arrays import Floats, Mask
from striate.data.column import MAX_BINS
from striate.data.table import Table
from striate.errors import StriateError
from striate.measures.problem import Problem
from striate.options.search import SMALL_ROWS, FindOptions
from striate.rules.selectors import Pattern

# Neighbouring cuts select nearly the same rows, so an ordered column offers about this many independent choices.
CHOICES_IN_A_COLUMN = 20
_BINS_IN_A_BEAM = 60_000


class Hit(NamedTuple):
    """A pattern that a search found. `merit` is its quality in the direction asked, so higher is better."""

    pattern: Pattern
    merit: float
    rows: int


@dataclass(frozen=True)
class Goal:
    """The options, with what depends on the data settled. `direction` is None for an unsigned measure.

    A plain goal is the measure alone. Otherwise each term costs a share of the gain, and no condition may keep
    nearly all of the rows that the others select.
    """

    TERM_PRICE: ClassVar[float] = 0.93
    MAX_KEPT: ClassVar[float] = 0.9

    options: FindOptions
    direction: str | None
    min_rows: int
    width: int = 1
    is_plain: bool = True
    is_sample: bool = False
    fine_columns: tuple[int, ...] | None = None  # If given, all other columns are cut only roughly.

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
        width = options.width or int(np.clip(_BINS_IN_A_BEAM // problem.table.offsets[-1], 3, 12))
        return cls(options, direction, options.min_rows(rows), width)

    def for_readers(self) -> Goal:
        return replace(self, is_plain=not self.options.prune)

    def with_small_groups(self) -> Goal:
        """For a search whose findings only the bound will test."""
        options = self.options
        is_free = options.min_size is None and options.alpha and options.search == "beam"
        return replace(self, min_rows=min(self.min_rows, SMALL_ROWS)) if is_free else self

    def width_at(self, depth: int) -> int:
        """Polishing adds conditions too, so by default only the best half of the longer rules are refined."""
        return self.width if depth == 1 or self.is_plain or self.options.width else -(-self.width // 2)

    def is_rough(self, table: Table) -> Mask:
        """Whether CHOICES_IN_A_COLUMN pieces of each column will do."""
        if self.fine_columns is None:
            return np.zeros(len(table.columns), bool)
        is_rough = table.is_ordered & (table.bins >= 2 * CHOICES_IN_A_COLUMN)
        for index in self.fine_columns:
            is_rough[index] = False
        return is_rough

    @property
    def has_free_pairs(self) -> bool:
        """Whether a rule may be any two conditions, and the search may miss the best."""
        options = self.options
        return options.depth > 1 and options.search == "beam" and options.binning == "best-interval"

    @property
    def max_values(self) -> int:
        return min(self.options.max_values or MAX_BINS, MAX_BINS)

    @property
    def signs(self) -> tuple[int, ...]:
        return {"higher": (1,), "lower": (-1,)}.get(self.direction or "", (1, -1))

    def merits[Qualities: (float, Floats)](self, qualities: Qualities) -> Qualities:
        if self.direction == "both":
            return abs(qualities)
        return -qualities if self.direction == "lower" else qualities

    def as_merit(self, factor: float) -> float:
        """A factor on a gain, as a factor on a merit. A signed merit is the root of a gain."""
        return sqrt(factor) if self.direction else factor

    @property
    def term_discount(self) -> float:
        """The factor on a merit for each term."""
        return 1.0 if self.is_plain else self.as_merit(self.TERM_PRICE)
