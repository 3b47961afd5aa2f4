"""The options that every verb takes: how a file is read, which part of it is used, and where the work runs."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from striate.errors import StriateError
from striate.options.base import (
    Name,
    Names,
    Options,
    check_name,
    checked,
    whole,
)

MAX_COLUMNS = 100_000

FileFormat = Literal["csv", "parquet", "excel", "jsonl", "arff", "arrow", "stata", "spss", "sas"]


def too_many_columns(count: int) -> StriateError:
    return StriateError(
        f"The table has {count:,} columns, and the limit is {MAX_COLUMNS:,}. Choose some with `columns`."
    )


class FileOptions(Options):
    """How to read a file. Most files need none of these, and a message names the one that is needed.

    Parameters
    ----------
    file_format
        One of csv, parquet, excel, jsonl, arff, arrow, stata, spss and sas. By default the file's name or first
        bytes tell.
    encoding
        The text encoding, such as cp1252 or utf-16, if it is not UTF-8.
    separator
        The character between the values of a line, or the word tab or space.
    header
        Whether the table's first row holds the column names.
    skip_rows
        The number of lines above the table.
    decimal
        The decimal mark, a point or a comma, for numbers such as 1,234 that could have either.
    date_format
        How dates are written, such as %d/%m/%Y.
    missing_values
        More texts that mean "missing", such as -999. An empty list turns off the usual ones, such as NA.
    sheet
        The name of the sheet to read from a workbook.
    """

    file_format: FileFormat | None = None
    encoding: str | None = None
    separator: str | None = None
    header: Annotated[bool | None, Field(strict=True)] = None
    skip_rows: Annotated[int | None, whole(0)] = None
    decimal: Annotated[Literal[".", ","] | None, Field(title="decimal mark")] = None
    date_format: str | None = None
    missing_values: Names = None
    sheet: str | None = None

    @model_validator(mode="after")
    def _check_reading(self) -> Self:
        if self.date_format is not None and not re.search("%[yYcx]", self.date_format):
            raise StriateError(f"The date format {self.date_format!r} has no year. Write it like %d/%m/%Y.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise StriateError(
                    f"There is no encoding {self.encoding!r}. Common ones are cp1252, latin-1 and utf-16."
                ) from None
        return self

    @property
    def conventions(self) -> dict[str, str | list[str]]:
        """Those of the given options that say what values mean, and not how one file is laid out."""
        markers = None if self.missing_values is None else list(self.missing_values)
        given = {"decimal": self.decimal, "date_format": self.date_format, "missing_values": markers}
        return {name: value for name, value in given.items() if value is not None}


DEFAULTS = FileOptions.model_construct()


def _check_types(option: str, given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise StriateError(f"`{option}` must map column names to types, such as {{'zip': 'nominal'}}.")
    return {str(name): kind for name, kind in given.items()}


def _check_unit(option: str, given: Any) -> str | Literal[False] | None:
    return (None if given else False) if isinstance(given, bool) else check_name(option, given)


class TableOptions(FileOptions):
    """Which part of the data is used, and where the work runs.

    Parameters
    ----------
    columns
        The columns to use. All by default.
    drop_columns
        The columns to leave out.
    where
        The rows to keep, as an SQL condition or a Rule.
    drop_rows
        The rows to leave out, as an SQL condition or a Rule.
    types
        For any column: numeric, nominal, tags (for lists, or answers such as a;b), or its levels in order, which
        makes it ordinal.
    weights
        A column of relative row weights.
    counts
        A column of how many cases each row stands for. The result is that of the table of all cases.
    unit
        The column that tells which rows belong together, such as a customer's id or a date. By default it is
        looked for. False takes every row as independent.
    seed
        Fixes every random draw.
    threads
        How many threads to use. All cores by default.
    client
        A Dask client or a scheduler's address, whose workers then hold the rows; or "local" to start some here.
    progress
        Whether to show a progress bar. By default only on a terminal.
    """

    columns: Names = None
    drop_columns: Names = None
    where: Any = None
    drop_rows: Any = None
    types: Annotated[Mapping[str, Any] | None, checked(_check_types)] = None
    weights: Name = None
    counts: Name = None
    unit: Annotated[str | Literal[False] | None, checked(_check_unit)] = None
    seed: Annotated[int, whole(0)] = 0
    threads: Annotated[int | None, whole(1, 1024)] = None
    client: Any = None
    progress: bool | Callable[[str, int, int], None] | None = None

    @property
    def file_options(self) -> FileOptions:
        return FileOptions.model_construct(**{name: getattr(self, name) for name in FileOptions.model_fields})


class ApplyOptions(FileOptions):
    """What is passed on.

    Parameters
    ----------
    keep
        The columns of the new rows to pass on. By default all, or for a selection only the selected ones.
    """

    keep: Names = None
