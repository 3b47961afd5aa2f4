"""Partitions that each have their own idea of the types become one Source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from striate.data import buffers
from striate.data.files.parquet import common_type
from striate.data.frames import ROWS_TO_GLANCE_AT, judge_columns, number_spellings
from striate.data.source import Part, Source
from striate.data.storage import storage_of
from striate.errors import StriateError
from striate.runtime.progress import over_parts
from striate.runtime.shards import Shards

Numbered = tuple[int, Part]


class _Sighting(NamedTuple):
    """A column in the first partition that gives it this type. `order` is an ordered categorical's."""

    type: pa.DataType
    order: tuple[object, ...] | None
    partition: int


class _ColumnSurvey(NamedTuple):
    """Only partitions that hold a value are sighted: the type of a column of blanks is a guess.

    `head` has the first rows' texts, and None for other values.
    """

    guess: pa.DataType
    sightings: list[_Sighting]
    spellings: frozenset[str] | None
    head: list[str | None]

    @classmethod
    def of(cls, column: pa.ChunkedArray, partition: int) -> "_ColumnSurvey":
        kind, first = column.type, column.slice(0, ROWS_TO_GLANCE_AT)
        is_text = storage_of(kind) == "text" and not pa.types.is_dictionary(kind)
        head = first.to_pylist() if is_text else [None] * len(first)
        if _is_blank(column):
            return cls(kind, [], frozenset(), head)
        is_ordered = pa.types.is_dictionary(kind) and kind.ordered
        order = tuple(buffers.whole(column).dictionary.to_pylist()) if is_ordered else None
        return cls(kind, [_Sighting(kind, order, partition)], number_spellings(column), head)

    def merged(self, other: "_ColumnSurvey") -> "_ColumnSurvey":
        known = [sighting[:2] for sighting in self.sightings]
        new = [sighting for sighting in other.sightings if sighting[:2] not in known]
        spellings = None
        if self.spellings is not None and other.spellings is not None:
            spellings = self.spellings | other.spellings
        head = (self.head + other.head)[:ROWS_TO_GLANCE_AT]
        return _ColumnSurvey(self.guess, self.sightings + new, spellings, head)

    def common_type(self, name: str) -> pa.DataType:
        if not self.sightings:
            return self.guess
        first, *others = self.sightings
        kind = first.type
        for other in others:
            if other.order != first.order:
                raise StriateError(
                    f"Column {name!r} has other ordered categories in partition {other.partition} than in "
                    f"partition {first.partition}. Give every partition the same ones."
                )
            try:
                kind = common_type(kind, other.type)
            except pa.ArrowException as error:
                raise StriateError(
                    f"Column {name!r} is {first.type} in partition {first.partition}, but {other.type} in "
                    f"partition {other.partition}. Give it one type, such as with `astype`."
                ) from error
        return kind


def partitioned_source(name: str, names: Sequence[str], partitions: Shards[Numbered], count: int) -> Source:
    def survey(numbered: Numbered) -> list[_ColumnSurvey]:
        index, part = numbered
        return [_ColumnSurvey.of(column, index) for column in part(names).columns]

    with over_parts("Checking types"):
        columns = partitions.reduce(
            survey, lambda first, second: list(map(_ColumnSurvey.merged, first, second))
        )
    schema = pa.schema((name, column.common_type(name)) for name, column in zip(names, columns, strict=True))
    held = partitions.map(lambda numbered: (numbered[0], _Conformed(numbered[1], schema)))
    heads = [pa.array(column.head, pa.large_string()) for column in columns]
    marked, notes = judge_columns(schema, [column.spellings for column in columns], heads)
    return Source(name, marked, [_Fetched(held, index) for index in range(count)], notes, held)


@dataclass(frozen=True)
class _Conformed:
    part: Part
    schema: pa.Schema

    def __call__(self, names: Sequence[str]) -> pa.Table:
        table = self.part(names)
        for place, name in enumerate(names):
            column, kind = table.column(place), self.schema.field(name).type
            if column.type != kind:
                table = table.set_column(place, name, _cast(column, kind, name))
        return table


@dataclass(frozen=True)
class _Fetched:
    """One of the held parts, brought here."""

    held: Shards[Numbered]
    index: int

    def __call__(self, names: Sequence[str]) -> pa.Table:
        index = self.index
        return self.held.reduce(lambda numbered: [numbered[1](names)] if numbered[0] == index else [])[0]


def _is_blank(column: pa.ChunkedArray) -> bool:
    return bool(pc.all(column.is_null(nan_is_null=True), min_count=0).as_py())


def _cast(column: pa.ChunkedArray, kind: pa.DataType, name: str) -> pa.Array | pa.ChunkedArray:
    if _is_blank(column):
        return pa.nulls(len(column), kind)
    try:
        return column.cast(kind)
    except pa.ArrowException as error:
        raise StriateError(
            f"Column {name!r} is {column.type} in one partition and {kind} in others ({error}). Give it one type."
        ) from error
