"""From two tables, or one and `by`, to one Table in which each row has a group."""

import os
import re
from collections.abc import Callable, Sequence
from copy import replace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from striate.arrays import Floats, Mask
from striate.comparison.stacking import stacked, without_file_options
from striate.data.derived import with_derived
from striate.data.filters import RowFilter, filter_columns, filters_on
from striate.data.kinds import as_level
from striate.data.labels import to_labels
from striate.data.preparing import open_source, prepare
from striate.data.source import Source
from striate.data.storage import Value, storage_of
from striate.data.streams import usual_client
from striate.data.table import Block, Table
from striate.errors import StriateError, listing, unknown
from striate.measures.target import TargetReader
from striate.options.comparison import CompareOptions
from striate.rules.rule import Rule
from striate.runtime.cluster import connect

_INHERITED = ("columns", "drop_columns", "types", "weights", "unit")


@dataclass(frozen=True)
class Groups:
    """`of_rows` gives 0 for a block's rows of the first group, 1 for the second, and NaN for neither.

    `by` is the column or the condition that tells them apart, and `columns` are those that it reads.
    """

    table: Table
    names: tuple[str, str]
    by: str | None
    columns: Sequence[str]
    of_rows: Callable[[Block], Floats]


def read_groups(data: Any, options: CompareOptions) -> Groups:
    if options.client is None:
        options = replace(options, client=connect(usual_client(data) or usual_client(options.other)))
    if options.by is None:
        return _of_tables(data, options)
    # The reader leaves a column as text unless it is in use or a filter mentions it.
    by = options.by if isinstance(options.by, RowFilter) else str(options.by)
    source = open_source(data, replace(options, where=[options.where, by]), options.reserved)
    names, given = source.schema.names, data if isinstance(data, Table) else source
    if by in names:
        return _of_column(given, source, str(by), options)
    named = by.columns if isinstance(by, RowFilter) else _named_in(by, names)
    if not named and re.fullmatch(r"[\w -]*", str(by)):
        raise unknown("column", by, names)
    return _of_condition(_prepared(given, options), by, named, options)


def _named_in(condition: str, names: Sequence[str]) -> list[str]:
    """The columns that an SQL condition reads. A part of another name, a text or a function is none."""
    tokens = re.findall(r"""'(?:[^']|'')*'|"((?:[^"]|"")*)"|(\w+)\b(?!\s*\()""", condition)
    words = {(quoted.replace('""', '"') or bare).casefold() for quoted, bare in tokens}
    return [name for name in names if name.casefold() in words]


def _prepared(given: Source | Table, options: CompareOptions, *reserved: str) -> Table:
    table = with_derived(prepare(given, without_file_options(options), (*options.reserved, *reserved)))
    if isinstance(given, Table):
        return table
    return replace(table, options=replace(table.options, **dict(options.file_options)))


def _of_tables(data: Any, options: CompareOptions) -> Groups:
    tables = (data, options.other)
    for table in (table for table in tables if isinstance(table, Table)):
        inherited = {name: getattr(table.options, name) for name in _INHERITED}
        options = replace(
            options, **{name: own for name, own in inherited.items() if getattr(options, name) is None}
        )
    first, second = options.groups or _table_names(tables)
    source = stacked(tables, (first, second), options)
    *shared, marker = source.schema.names
    # A column that only one table has may be named among those to leave out.
    options = replace(options, drop_columns=[name for name in options.drop_columns or () if name in shared])
    return Groups(
        _prepared(source, options, marker),
        (first, second),
        None,
        [marker],
        _Among(marker, (False, True)).of_rows,
    )


def _table_names(tables: Sequence[Any]) -> Sequence[str]:
    """The shortest ends of the files' paths that differ."""
    if all(isinstance(table, str | os.PathLike) for table in tables):
        paths = [Path(table) for table in tables]
        for names in ([own.stem for own in paths], [own.name for own in paths], list(map(str, paths))):
            if names[0] != names[1] and not set("*?") & set("".join(names)):
                return names
    return "first", "second"


def _of_column(given: Source | Table, source: Source, name: str, options: CompareOptions) -> Groups:
    if name in options.reserved:
        raise StriateError(
            f"Column {name!r} cannot both tell the groups apart and be compared. Choose another."
        )
    if options.groups and (storage := storage_of(source.schema.field(name).type)):
        among = _Among(name, tuple(as_level(group, storage) for group in options.groups))
        _check_present(among, source)
        table = _prepared(given, replace(options, where=[options.where, among]), name)
    else:
        table = _prepared(given, options, name)
        among = _Among(name, _two_levels(table, name))
    first, second = (str(level).lower() if isinstance(level, bool) else str(level) for level in among.levels)
    return Groups(table, (first, second), name, [name], among.of_rows)


def _two_levels(table: Table, name: str) -> tuple[Value, ...]:
    [summary] = TargetReader(table, [name]).summaries
    if summary.levels is None or len(summary.levels) > 2:
        example = (
            f"such as {listing(sorted(summary.levels), 6)}" if summary.levels else "too many to be groups"
        )
        raise StriateError(
            f"Column {name!r} has more than two values, {example}. Pick two with `groups`, or give `by` an "
            "SQL condition that is true in the second group."
        )
    if len(summary.levels) < 2:
        raise StriateError(
            f"Column {name!r} has {'one value only' if summary.levels else 'no values'}, and so no two groups."
        )
    return summary.ordered_levels


def _check_present(among: _Among, source: Source) -> None:
    seen: dict[Value | None, None] = {}
    for part in source.parts:
        seen |= dict.fromkeys(to_labels(part(among.columns).column(0), among.name).levels)
        if all(level in seen for level in among.levels):
            return
    absent = next(level for level in among.levels if level not in seen)
    raise unknown(f"value in {among.name!r} that is", absent, [level for level in seen if level is not None])


@dataclass(frozen=True)
class _Among:
    """The rows that have one of two levels in a column."""

    name: str
    levels: tuple[Value, ...]

    @property
    def columns(self) -> list[str]:
        return [self.name]

    def _indices(self, part: pa.Table) -> Floats:
        labels = to_labels(part.column(self.name), self.name)
        numbers: dict[Value | None, float] = {level: index for index, level in enumerate(self.levels)}
        return labels.translate(np.array([numbers.get(level, np.nan) for level in labels.levels], float))

    def of_rows(self, block: Block) -> Floats:
        return self._indices(block.read(self.columns))

    def mask(self, data: pa.Table) -> Mask:
        return np.asarray(self._indices(data) >= 0)

    def sql(self) -> str:
        return Rule.from_conditions([{"column": self.name, "in": list(map(str, self.levels))}]).sql()


def _of_condition(table: Table, by: RowFilter | str, named: Sequence[str], options: CompareOptions) -> Groups:
    # A row for which the condition is unknown, as SQL has it, is in neither group.
    is_null = f"({by if isinstance(by, str) else by.sql()}\n) IS NULL"
    condition, unknown_for = filters_on(table.source, table.types, [by, is_null])
    names = options.groups or ("false", "true")
    is_turned = [name.lower() for name in names] == ["true", "false"]

    def of_rows(block: Block) -> Floats:
        part = block.read(filter_columns([condition, unknown_for], None))
        holds = condition.mask(part)
        return np.where(unknown_for.mask(part), np.nan, holds != is_turned)

    return Groups(table, (names[0], names[1]), str(by), named, of_rows)
