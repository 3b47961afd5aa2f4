"""Read the target columns, and give every row its outcome."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from striate.arrays import Floats
from striate.counting.rows import RowBlock, Rows
from striate.data.labels import Labels
from striate.data.numbers import Numbers
from striate.data.storage import Value, to_number
from striate.data.table import Table
from striate.errors import StriateError
from striate.measures.census import Census, Values
from striate.measures.target import Target, TargetColumn
from striate.runtime.shards import Shards
from striate.wording import count_of

_POSITIVE_SPELLINGS = ("true", "t", "1", "yes", "y")

Loaded = tuple[RowBlock, list[Values]]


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
            census.check_varies()
        if positive is not None:
            return (censuses[0].binary(positive),)
        if wants is None and any(census.kind(None) == "numeric" for census in censuses):
            wants = "numbers"
        columns = []
        for place, census in enumerate(censuses):
            name, kind = census.type.name, census.kind(wants)
            if kind == "binary":
                columns.append(census.binary(self._default_positive(place)))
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
        f"name the measure {'contrast' if len(columns) == 1 else 'quadratic'}."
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
