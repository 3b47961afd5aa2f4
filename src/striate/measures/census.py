"""Which values a column holds, and so what kind of target it makes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from striate.data.column import MOST_BINS, ColumnType
from striate.data.kinds import as_level
from striate.data.labels import Labels
from striate.data.number_codes import extremes, few_distinct
from striate.data.numbers import Numbers
from striate.data.storage import TEMPORAL, Value, from_number
from striate.data.summary import ordinal_levels
from striate.errors import StriateError, unknown
from striate.measures.target import TargetColumn, TargetKind
from striate.rules.conditions import spell

MOST_CLASSES = 5_000
_FEW_CODES = 20

Values = Numbers | Labels


@dataclass(frozen=True)
class Census:
    """A column's present values: how many, and which, or None if there are too many to be classes."""

    type: ColumnType
    present: int
    levels: frozenset[Value] | None

    @classmethod
    def of(cls, column_type: ColumnType, values: Values) -> "Census":
        if isinstance(values, Labels):
            indices, levels = values
            missing = int(np.count_nonzero(indices == levels.index(None))) if None in levels else 0
            return cls(
                column_type,
                len(indices) - missing,
                frozenset(level for level in levels[: MOST_CLASSES + 2] if level is not None),
            )
        present = len(values.values) - (0 if values.missing is None else int(values.missing.sum()))
        distinct = (
            few_distinct(values.values, *extremes(values.values), MOST_BINS) if present else np.zeros(0)
        )
        storage = column_type.storage
        return cls(
            column_type,
            present,
            None
            if distinct is None
            else frozenset(from_number(number, storage) for number in distinct.tolist()),
        )

    def __add__(self, other: "Census") -> "Census":
        levels = None if self.levels is None or other.levels is None else self.levels | other.levels
        too_many = levels is None or len(levels) > self._most_levels
        return Census(self.type, self.present + other.present, None if too_many else levels)

    @property
    def _most_levels(self) -> int:
        return MOST_BINS if self.type.has_edges else MOST_CLASSES

    @property
    def ordered_levels(self) -> tuple[Value, ...]:
        if self.levels is None or len(self.levels) > self._most_levels:
            raise StriateError(
                f"Column {self.type.name!r} has too many different values to be classes (the limit is "
                f"{self._most_levels:,}). Choose another target, or derive a class from this one."
            )
        return (
            ordinal_levels(self.type, self.levels)
            if self.type.kind == "ordinal"
            else tuple(sorted(self.levels))
        )

    @property
    def is_whole(self) -> bool:
        return self.levels is not None and all(isinstance(level, int) for level in self.levels)

    def check_varies(self) -> None:
        name = self.type.name
        if not self.present:
            raise StriateError(f"The target {name!r} has no values. Choose another column.")
        if self.levels is not None and len(self.levels) == 1:
            [only] = self.levels
            raise StriateError(
                f"The target {name!r} is {spell(only)} in every row, so no rows can differ in it. "
                "Choose a column that varies."
            )

    def kind(self, wants: str | None) -> TargetKind:
        """`wants` tells how to read whole numbers: as numbers, as classes, or else by how few they are."""
        count = len(self.levels or ())
        if count == 2:
            return "binary"
        if not self.type.has_edges:
            return "ordinal" if self.type.kind == "ordinal" else "nominal"
        if self.type.storage in TEMPORAL:
            raise StriateError(
                f"The target {self.type.name!r} holds dates or times. Derive a number or a class from it, "
                "and explain that."
            )
        may_be_codes = (
            wants is None and not self.type.declared and count <= min(_FEW_CODES, self.present // 2)
        )
        return "nominal" if self.is_whole and (wants == "classes" or may_be_codes) else "numeric"

    def binary(self, positive: Any) -> TargetColumn:
        """One class against the rest; of an ordinal column, that level or above."""
        name, levels = self.type.name, self.ordered_levels
        level = as_level(positive.item() if isinstance(positive, np.generic) else positive, self.type.storage)
        if level not in levels:
            raise unknown(f"value in {name!r} that is", positive, levels)
        place, upward = levels.index(level), self.type.kind == "ordinal" and len(levels) > 2
        positives = levels[place : None if upward else place + 1]
        if len(positives) == len(levels):
            raise StriateError(
                f"Every row's {name!r} is {spell(levels[0])} or above. Choose a higher level as `positive`."
            )
        label = f"{name} {'>=' if len(positives) > 1 else '='} {spell(positives[0])}"
        return TargetColumn(name, "binary", label, levels, positives)
