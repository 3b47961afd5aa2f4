"""Which rows of a source are used."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import pyarrow as pa
lazy import duckdb

from striate.arrays import Mask
from striate.data import buffers
from striate.errors import StriateError


@runtime_checkable
class RowFilter(Protocol):
    """A Rule, or anything else that picks rows by the values of its columns."""

    @property
    def columns(self) -> Sequence[str]: ...

    def mask(self, data: Any) -> Mask: ...

    def sql(self) -> str: ...


@dataclass(frozen=True)
class SqlFilter:
    """The rows for which an SQL condition holds, as DuckDB runs it."""

    condition: str
    columns: Sequence[str]

    def sql(self) -> str:
        return self.condition

    def mask(self, data: pa.Table) -> Mask:
        with duckdb.connect(config={"enable_external_access": False}) as connection:
            try:
                holds = connection.from_arrow(data).select(duckdb.SQLExpression(self.condition))
                if [str(kind) for kind in holds.types] != ["BOOLEAN"]:
                    raise duckdb.Error("It must be true or false for each row.")
                mask = buffers.to_mask(holds.to_arrow_table().column(0))
                if len(mask) != data.num_rows:
                    raise duckdb.Error("It must be true or false for each row.")
            except duckdb.Error as error:
                cause = " ".join(str(error).split("\n\nLINE")[0].split())
                raise StriateError(f"The SQL condition {self.condition!r} does not run. {cause}") from error
        return mask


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


def filter_columns(filters: Sequence[RowFilter], weights: str | None) -> list[str]:
    """The columns that decide which rows are used, each once."""
    names = [name for rule in filters for name in rule.columns]
    return list(dict.fromkeys([*names, weights] if weights else names))
