"""What is to be explained, as one number for each row and target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from striate.arrays import Floats
from striate.counting.rows import RowBlock, Rows
from striate.data.column import MAX_BINS, ColumnType, extremes, few_distinct
from striate.data.encoding import SAMPLE_ROWS, ordinal_levels
from striate.data.kinds import as_level
from striate.data.labels import Labels
from striate.data.storage import TEMPORAL, Numbers, Value, from_number, to_number
from striate.data.table import Table
from striate.errors import StriateError, unknown
from striate.measures.class_codes import are_class_codes
from striate.rules.conditions import StoredValue, spell
from striate.runtime.shards import Shards
from striate.sampling.design import Design, with_design
from striate.sampling.groupings import Grouping
from striate.wording import count_of
lazy from striate.measures.estimate import Estimate
lazy from striate.measures.questions.question import Question
lazy from striate.measures.questions.tally import Tally

TargetKind = Literal["binary", "numeric", "nominal", "ordinal"]
_LARGEST = 1e305  # Fences and intervals lie a few ranges further out.
MAX_CLASSES = 5_000
_FEW_CODES = 20
_POSITIVE_SPELLINGS = ("true", "t", "1", "yes", "y")

Values = Numbers | Labels
Loaded = tuple[RowBlock, list[Values]]


@dataclass(frozen=True)
class TargetColumn:
    """One column to explain. `label` says in words what is measured, such as "income = >50K".

    A binary outcome is 1 for `positives`; a class is its index in `levels`; a number is itself.
    """

    name: str
    kind: TargetKind
    label: str
    levels: tuple[StoredValue, ...] = ()
    positives: tuple[StoredValue, ...] = ()

    @property
    def classes(self) -> int:
        return 2 if self.kind == "binary" else len(self.levels)


@dataclass(frozen=True)
class Spread:
    """Where each target's values lie. Values outside the fences are far outliers."""

    low: Floats
    high: Floats
    median: Floats
    low_fence: Floats
    high_fence: Floats


@dataclass(frozen=True)
class Target:
    """The target columns with each row's outcomes. Rows without a target are not active, and their outcomes are 0.

    A `question` beyond the mean has an `estimator` of its figure. With `has_residuals`, the outcomes and weights
    are the question's own, and serve only the search.
    """

    columns: tuple[TargetColumn, ...]
    rows: Rows
    notes: tuple[str, ...] = ()
    design: Design = field(default_factory=Design)
    question: Question | None = None
    estimator: Callable[[Tally], list[Estimate]] | None = None
    has_residuals: bool = False

    def with_design(self, known: Sequence[Grouping] | None = None) -> Target:
        """Having found out which rows belong together."""
        names = self.question.names if self.question else [own.name for own in self.columns]
        rows, design = with_design(self.rows, names, known)
        target = replace(self, rows=rows, design=design)
        return self.question.given_design(target) if self.question else target

    @property
    def kinds(self) -> list[TargetKind]:
        return [column.kind for column in self.columns]

    def is_one(self, *kinds: TargetKind) -> bool:
        return len(self.columns) == 1 and self.columns[0].kind in kinds

    def are_all(self, *kinds: TargetKind) -> bool:
        return all(kind in kinds for kind in self.kinds)

    def __str__(self) -> str:
        kinds = " and ".join(dict.fromkeys(self.kinds))
        return f"one {kinds} target" if len(self.columns) == 1 else f"{len(self.columns)} {kinds} targets"

    @cached_property
    def sample(self) -> Floats:
        """The (rows, targets) outcomes of up to SAMPLE_ROWS rows, whatever the partitions."""
        seed = self.rows.table.options.seed
        return np.concatenate(
            self.rows.sample(SAMPLE_ROWS, seed, lambda shard, indices: shard.outcomes[indices])
        )

    @cached_property
    def spread(self) -> Spread:
        def extremes(shard: RowBlock) -> list[Floats]:
            present = shard.outcomes[shard.is_active].T.copy()
            return [np.stack([present.min(axis=1, initial=np.inf), present.max(axis=1, initial=-np.inf)])]

        found = np.stack(self.rows.shards.reduce(extremes))
        low, high = found[:, 0].min(axis=0), found[:, 1].max(axis=0)
        for column, size in zip(self.columns, np.maximum(-low, high).tolist(), strict=True):
            if size > _LARGEST:
                raise StriateError(
                    f"{column.label!r} reaches {size:.3g} in size, too much to compute with. If such values "
                    "stand for missing ones, leave them out with `drop_rows`."
                )
        ordered = np.sort(self.sample.T, axis=1)
        ends = np.array([_fences(values) for values in ordered])
        median = ordered[:, ordered.shape[1] // 2]
        return Spread(low, high, median, np.maximum(low, ends[:, 0]), np.minimum(high, ends[:, 1]))


def fences(values: Floats) -> tuple[float, float]:
    """Beyond these, values are far outliers."""
    return _fences(np.sort(values)) if len(values) else (-np.inf, np.inf)


def _fences(ordered: Floats) -> tuple[float, float]:
    """As far beyond the 1st and 99th percentiles as those are apart."""
    # One far value that repeats too often to be skipped must not set the scale.
    inner = ordered[(ordered > ordered[0]) & (ordered < ordered[-1])]
    if 2 * len(inner) > len(ordered) and (reach := 10 * (inner[-1] - inner[0])):
        ordered = ordered[(ordered >= inner[0] - reach) & (ordered <= inner[-1] + reach)]
    # A value that nearly all rows share, such as a claim of 0, says nothing of the others' scale.
    usual = ordered[len(ordered) // 2]
    for values in (ordered, np.sort(np.append(ordered[ordered != usual], usual))):
        skipped = max(len(values) // 100, 1) if len(values) >= 10 else 0
        low, high = min(values[skipped], usual), max(values[-1 - skipped], usual)
        if low < high:
            return 2 * low - high, 2 * high - low
    return -np.inf, np.inf


@dataclass(frozen=True)
class ValueSummary:
    """A column's present values: how many, and which, or None if there are too many to be classes."""

    type: ColumnType
    present: int
    levels: frozenset[Value] | None

    @classmethod
    def of(cls, column_type: ColumnType, values: Values) -> ValueSummary:
        if isinstance(values, Labels):
            indices, levels = values
            missing = int(np.count_nonzero(indices == levels.index(None))) if None in levels else 0
            return cls(
                column_type,
                len(indices) - missing,
                frozenset(level for level in levels[: MAX_CLASSES + 2] if level is not None),
            )
        present = len(values.values) - (0 if values.missing is None else int(values.missing.sum()))
        distinct = few_distinct(values.values, *extremes(values.values), MAX_BINS) if present else np.zeros(0)
        storage = column_type.storage
        return cls(
            column_type,
            present,
            None
            if distinct is None
            else frozenset(from_number(number, storage) for number in distinct.tolist()),
        )

    def __add__(self, other: ValueSummary) -> ValueSummary:
        levels = None if self.levels is None or other.levels is None else self.levels | other.levels
        too_many = levels is None or len(levels) > self._max_levels
        return ValueSummary(self.type, self.present + other.present, None if too_many else levels)

    @property
    def _max_levels(self) -> int:
        return MAX_BINS if self.type.has_edges else MAX_CLASSES

    @property
    def ordered_levels(self) -> tuple[Value, ...]:
        if self.levels is None or len(self.levels) > self._max_levels:
            raise StriateError(
                f"Column {self.type.name!r} has too many different values to be classes (the limit is "
                f"{self._max_levels:,}). Choose another target, or derive a class from this one."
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
        """Whether these are so few whole numbers that they could stand for classes."""
        is_few = 2 < len(self.levels or ()) <= min(_FEW_CODES, self.present // 2)
        return is_few and self.is_whole and self.type.has_edges and not self.type.declared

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
        """`wants` tells how to read whole numbers: as classes, or else as numbers."""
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
        return "nominal" if self.is_whole and wants == "classes" else "numeric"

    def binary(self, positive: Any) -> TargetColumn:
        """One class against the rest; of an ordinal column, that level or above."""
        name, levels = self.type.name, self.ordered_levels
        level = as_level(positive.item() if isinstance(positive, np.generic) else positive, self.type.storage)
        if level not in levels:
            raise unknown(f"value in {name!r} that is", positive, levels)
        index, upward = levels.index(level), self.type.kind == "ordinal" and len(levels) > 2
        positives = levels[index : None if upward else index + 1]
        if len(positives) == len(levels):
            raise StriateError(
                f"Every row's {name!r} is {spell(levels[0])} or above. Choose a higher level as `positive`."
            )
        label = f"{name} {'>=' if len(positives) > 1 else '='} {spell(positives[0])}"
        return TargetColumn(name, "binary", label, levels, positives)


class TargetReader:
    """Some columns' values, beside their rows. Those of a large table are read again at each use."""

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        types = [table.type_of(name) for name in names]
        self.table, self.names = table, tuple(names)
        shards = Rows.of(table).shards
        load = shards.view if table.is_large else shards.map
        self.loaded: Shards[Loaded] = load(lambda shard: (shard, shard.block.values(types)))
        self.summaries: list[ValueSummary] = self.loaded.reduce(
            lambda loaded: [ValueSummary.of(*pair) for pair in zip(types, loaded[1], strict=True)],
            lambda first, second: [a + b for a, b in zip(first, second, strict=True)],
        )

    def columns(self, count: int, positive: Any, wants: str | None) -> tuple[TargetColumn, ...]:
        """The first so many columns as targets. `wants` is what the measure reads: numbers or classes."""
        summaries = self.summaries[:count]
        for summary in summaries:
            summary.check_varies()
        if positive is not None:
            return (summaries[0].binary(positive),)
        if wants is None:
            numeric = [index for index, summary in enumerate(summaries) if summary.kind(None) == "numeric"]
            wants = "classes" if all(map(self._holds_codes, numeric)) else "numbers"
        columns = []
        for index, summary in enumerate(summaries):
            name, kind = summary.type.name, summary.kind(wants)
            if kind == "binary":
                columns.append(summary.binary(self.default_positive(index)))
            else:
                columns.append(
                    TargetColumn(name, kind, name, () if kind == "numeric" else summary.ordered_levels)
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

    def _holds_codes(self, index: int) -> bool:
        if not (summary := self.summaries[index]).may_be_codes:
            return False
        numbers = [int(to_number(level)) for level in summary.ordered_levels]
        column = TargetColumn("", "nominal", "", summary.ordered_levels)

        def counts(loaded: Loaded) -> Floats:
            classes = outcome(column, loaded[1][index])
            return np.bincount(classes[classes >= 0].astype(int), minlength=len(numbers)).astype(float)

        return are_class_codes(summary.type.name, numbers, self.loaded.reduce(counts))

    def default_positive(self, index: int) -> Value:
        summary = self.summaries[index]
        levels = summary.ordered_levels
        for level in levels:
            if str(level).strip().lower() in _POSITIVE_SPELLINGS:
                return level
        column = TargetColumn("", "binary", "", levels, levels[1:])
        seconds = self.loaded.reduce(
            lambda loaded: int(np.count_nonzero(outcome(column, loaded[1][index]) == 1))
        )
        return levels[2 * seconds <= summary.present]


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
        f"The few whole numbers in {column.name!r} are "
        + (
            "averaged. If they are codes of classes, make the column nominal with `types`."
            if column.kind == "numeric"
            else "taken as classes. To average them, make the column numeric with `types`."
        )
        for column, summary in zip(columns, reader.summaries, strict=True)
        if wants is None and column.kind != "binary" and summary.may_be_codes
    ]
    return replace(target, notes=(*target.notes, *codes[:1]))


def outcome(column: TargetColumn, values: Values) -> Floats:
    """NaN for a missing value, and for a class that the column does not know."""
    if isinstance(values, Labels):
        numbers: dict[Value | None, float] = {level: index for index, level in enumerate(column.levels)}
        if column.kind == "binary":
            numbers = {level: level in column.positives for level in values.levels if level is not None}
        return values.translate(np.array([numbers.get(level, np.nan) for level in values.levels], float))
    if column.kind == "numeric":
        return values.floats()
    if column.kind == "binary":
        found = values.values == to_number(column.positives[0])
        return Numbers(found, values.missing).floats()
    levels = np.array([to_number(level) for level in column.levels])
    indices = np.searchsorted(levels, values.values).clip(max=len(levels) - 1)
    return np.where(levels[indices] == values.values, Numbers(indices, values.missing).floats(), np.nan)
