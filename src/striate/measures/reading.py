"""Read the target columns, decide what kind each is, and give every row its outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from striate.arrays import Floats
from striate.counting.rows import RowBlock, Rows
from striate.data.column import MOST_BINS, ColumnType
from striate.data.kinds import as_level
from striate.data.labels import Labels
from striate.data.number_codes import extremes, few_distinct
from striate.data.numbers import Numbers
from striate.data.storage import TEMPORAL, Value, from_number, to_number
from striate.data.summary import ordinal_levels
from striate.data.table import Table
from striate.errors import StriateError, unknown
from striate.measures.target import Target, TargetColumn, TargetKind
from striate.rules.conditions import spell
from striate.runtime.shards import Shards
from striate.wording import count_of

MOST_CLASSES = 5_000
_FEW_CODES = 20
_POSITIVE_SPELLINGS = ("true", "1", "yes")

Values = Numbers | Labels
Loaded = tuple[RowBlock, list[Values]]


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
        too_many = levels is None or len(levels) > (MOST_BINS if self.type.has_edges else MOST_CLASSES)
        return Census(self.type, self.present + other.present, None if too_many else levels)

    @property
    def ordered_levels(self) -> tuple[Value, ...]:
        if self.levels is None or len(self.levels) > MOST_CLASSES:
            raise StriateError(
                f"Column {self.type.name!r} has too many different values to be classes (the limit is "
                f"{MOST_CLASSES:,}). Choose another target."
            )
        return (
            ordinal_levels(self.type, self.levels)
            if self.type.kind == "ordinal"
            else tuple(sorted(self.levels))
        )

    @property
    def is_whole(self) -> bool:
        return self.levels is not None and all(isinstance(level, int) for level in self.levels)

    @property
    def may_be_codes(self) -> bool:
        return (
            self.is_whole
            and not self.type.declared
            and len(self.levels or ()) <= min(_FEW_CODES, self.present // 2)
        )


class TargetReader:
    """Some columns' values, beside their rows. Those of a large table are read again at each use."""

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        types = [table.type_of(name) for name in names]
        self.table = table
        shards = Rows.of(table).shards
        load = shards.view if table.is_large else shards.map
        self.loaded: Shards[Loaded] = load(lambda shard: (shard, shard.block.values(types)))
        self.censuses: list[Census] = self.loaded.reduce(
            lambda loaded: [Census.of(*pair) for pair in zip(types, loaded[1], strict=True)],
            lambda first, second: [a + b for a, b in zip(first, second, strict=True)],
        )

    def columns(self, count: int, positive: Any, wants: str | None) -> tuple[TargetColumn, ...]:
        """The first so many columns as targets. `wants` is what the measure reads: numbers or classes."""
        censuses = self.censuses[:count]
        for census in censuses:
            _check_varies(census)
        if positive is not None:
            return (_binary(censuses[0], _known_level(censuses[0], positive)),)
        if wants is None and any(_kind(census, None) == "numeric" for census in censuses):
            wants = "numbers"
        columns = []
        for place, census in enumerate(censuses):
            name, kind = census.type.name, _kind(census, wants)
            if kind == "binary":
                columns.append(_binary(census, self._default_positive(place)))
            else:
                columns.append(
                    TargetColumn(name, kind, name, () if kind == "numeric" else census.ordered_levels)
                )
        return tuple(columns)

    def target(
        self,
        columns: tuple[TargetColumn, ...],
        outcomes: Callable[[list[Values]], list[Floats]],
        lacking: str = "no target",
    ) -> Target:
        """`outcomes` gives an array for each column, with NaN where a row has none."""

        def with_outcomes(loaded: Loaded) -> RowBlock:
            shard, found = loaded[0], outcomes(loaded[1])
            values = np.stack(found, axis=1) if len(found) > 1 else np.require(found[0], None, ["W"])[:, None]
            with np.errstate(invalid="ignore", over="ignore"):
                if np.isfinite(values.sum()):
                    return replace(shard, outcomes=values)
            known = np.asarray(np.isfinite(values).all(axis=1))
            return replace(shard.keeping(known), outcomes=np.where(known[:, None], values, 0))

        rows = Rows(self.table, self.loaded.map(with_outcomes))
        if not rows.count:
            raise StriateError(f"Every row has {lacking}. Choose other columns.")
        left_out = self.table.rows - rows.count
        return Target(
            columns, rows, (f"Left out {count_of(left_out, 'row')} with {lacking}.",) if left_out else ()
        )

    def _default_positive(self, place: int) -> Value:
        census = self.censuses[place]
        levels = census.ordered_levels
        for level in levels:
            if str(level).strip().lower() in _POSITIVE_SPELLINGS:
                return level
        column = TargetColumn("", "binary", "", levels, levels[1:])
        seconds = self.loaded.reduce(
            lambda loaded: int(np.count_nonzero(outcome(column, loaded[1][place]) == 1))
        )
        return levels[2 * seconds <= census.present]


def read_target(table: Table, names: Sequence[str], positive: Any, wants: str | None) -> Target:
    reader = TargetReader(table, names)
    columns = reader.columns(len(names), positive, wants)
    lacking = (
        "a missing or infinite target" if any(column.kind == "numeric" for column in columns) else "no target"
    )
    target = reader.target(
        columns, lambda values: [outcome(*pair) for pair in zip(columns, values, strict=True)], lacking
    )
    codes = [
        f"The few whole numbers in {column.name!r} are taken as classes. To average them, "
        "name a measure such as contrast."
        for column, census in zip(columns, reader.censuses, strict=True)
        if wants is None and column.kind == "nominal" and census.type.has_edges
    ]
    return replace(target, notes=(*target.notes, *codes[:1]))


def outcome(column: TargetColumn, values: Values) -> Floats:
    """NaN for a missing value, and for a class that the column does not know."""
    if isinstance(values, Labels):
        numbers: dict[Value | None, float] = {level: place for place, level in enumerate(column.levels)}
        if column.kind == "binary":
            numbers = {level: level in column.positives for level in values.levels if level is not None}
        return values.translate(np.array([numbers.get(level, np.nan) for level in values.levels], float))
    if column.kind == "numeric":
        return values.floats()
    if column.kind == "binary":
        found = values.values == to_number(column.positives[0])
        return Numbers(found, values.missing).floats()
    levels = np.array([to_number(level) for level in column.levels])
    places = np.searchsorted(levels, values.values).clip(max=len(levels) - 1)
    return np.where(levels[places] == values.values, Numbers(places, values.missing).floats(), np.nan)


def _check_varies(census: Census) -> None:
    name = census.type.name
    if not census.present:
        raise StriateError(f"The target {name!r} has no values. Choose another column.")
    if census.levels is not None and len(census.levels) == 1:
        [only] = census.levels
        raise StriateError(
            f"The target {name!r} is {spell(only)} in every row, so no rows can differ in it. "
            "Choose a column that varies."
        )


def _kind(census: Census, wants: str | None) -> TargetKind:
    column_type, levels = census.type, census.levels
    if levels is not None and len(levels) == 2:
        return "binary"
    if not column_type.has_edges:
        return "ordinal" if column_type.kind == "ordinal" else "nominal"
    if column_type.storage in TEMPORAL:
        raise StriateError(
            f"The target {column_type.name!r} holds dates or times. Derive a number or a class from it, "
            "and explain that."
        )
    is_classes = census.is_whole if wants == "classes" else wants is None and census.may_be_codes
    return "nominal" if is_classes else "numeric"


def _known_level(census: Census, positive: Any) -> Value:
    levels = census.ordered_levels
    level = as_level(positive.item() if isinstance(positive, np.generic) else positive, census.type.storage)
    if level not in levels:
        raise unknown(f"value in {census.type.name!r} that is", positive, levels)
    return levels[levels.index(level)]


def _binary(census: Census, positive: Value) -> TargetColumn:
    name, levels = census.type.name, census.ordered_levels
    upward = census.type.kind == "ordinal" and len(levels) > 2
    positives = levels[levels.index(positive) :] if upward else (positive,)
    if len(positives) == len(levels):
        raise StriateError(
            f"Every row's {name!r} is {spell(positive)} or above. Choose a higher level as `positive`."
        )
    return TargetColumn(
        name, "binary", f"{name} {'>=' if len(positives) > 1 else '='} {spell(positive)}", levels, positives
    )
