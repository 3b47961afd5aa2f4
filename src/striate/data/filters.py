"""Which rows of a source are used."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from striate.arrays import Mask
from striate.data.column import ColumnType
from striate.data.source import Source
from striate.data.sql_filter import SqlFilter, in_level_order
from striate.errors import StriateError


@runtime_checkable
class RowFilter(Protocol):
    """A Rule, or anything else that picks rows by the values of its columns."""

    @property
    def columns(self) -> Sequence[str]: ...

    def mask(self, data: Any) -> Mask: ...

    def sql(self) -> str: ...


def mentions(given: object, name: str) -> bool:
    """Whether filters may depend on a column. SQL is not parsed, so this errs towards yes."""
    if isinstance(given, list | tuple):
        return any(mentions(entry, name) for entry in given)
    if isinstance(given, str):
        return name.casefold() in given.replace('""', '"').casefold()
    return name in getattr(given, "columns", ())


def row_filters(given: object, names: Sequence[str]) -> list[RowFilter]:
    """From a Rule, an SQL condition, a list of those, or None."""
    if given is None:
        return []
    if isinstance(given, list | tuple):
        return [found for entry in given for found in row_filters(entry, names)]
    if isinstance(given, str):
        # With no name in it, the condition gets all columns, so that DuckDB can suggest the nearest.
        return [SqlFilter(given, [name for name in names if mentions(given, name)] or names)]
    if isinstance(given, RowFilter):
        return [given]
    raise StriateError(f"Rows are chosen by a Rule or an SQL condition, not by this {type(given).__name__}.")


def filters_on(source: Source, types: Mapping[str, ColumnType | None], given: object) -> list[RowFilter]:
    """The `row_filters`, with SQL seeing the values as the analysis does."""

    def informed(sql: SqlFilter) -> SqlFilter:
        numbers = tuple(name for name in sql.columns if (kind := types.get(name)) and kind.kind == "numeric")
        readings = {name: source.readings[name] for name in sql.columns if name in source.readings}
        orders = {
            name: own.order for name in sql.columns if (own := types.get(name)) and own.storage == "text"
        }
        return SqlFilter(in_level_order(sql.condition, orders), sql.columns, numbers, readings)

    found = row_filters(given, source.schema.names)
    return [informed(one) if isinstance(one, SqlFilter) else one for one in found]


def filter_columns(filters: Sequence[RowFilter], weights: str | None) -> list[str]:
    """The columns that decide which rows are used, each once."""
    names = [name for rule in filters for name in rule.columns]
    return list(dict.fromkeys([*names, weights] if weights else names))
