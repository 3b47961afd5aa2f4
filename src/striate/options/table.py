"""The options that every verb takes: how a file is read, which part of it is used, and where the work runs."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from striate.errors import StriateError, check_choice

# MERGED: Checks of option values, with messages that say what would do.


def check_count(
    name: str, value: Any, least: int = 1, most: int | None = None, optional: bool = False
) -> None:
    if optional and value is None:
        return
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        span = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise StriateError(f"`{name}` must be a whole number {span}, not {value!r}.")


def check_share(name: str, value: Any) -> None:
    """None passes."""
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
        raise StriateError(f"`{name}` must be a number between 0 and 1, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    if value not in (True, False):
        raise StriateError(f"`{name}` must be True or False, not {value!r}.")


def names_of(given: Any) -> tuple[str, ...]:
    """Column names as a tuple of text, from one name or several. Dataframes allow other labels too."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return () if given is None else (str(given),)
    return tuple(dict.fromkeys(str(name) for name in given))


# MERGED: The options that settle an ambiguous file.

FILE_FORMATS = ("csv", "parquet", "excel", "jsonl", "arff")


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How to read a file. Most files need none of these, and a message names the one that is needed.

    Parameters
    ----------
    file_format
        One of csv, parquet, excel, jsonl and arff. By default the file's name or first bytes tell.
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

    file_format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    decimal: str | None = None
    date_format: str | None = None
    missing_values: Sequence[str] | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.file_format is not None:
            check_choice("file format", self.file_format, FILE_FORMATS)
        if self.decimal not in (None, ".", ","):
            raise StriateError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.skip_rows is not None and (not isinstance(self.skip_rows, int) or self.skip_rows < 0):
            raise StriateError(f"skip_rows must be a number of lines, 0 or more, not {self.skip_rows!r}.")
        if self.header not in (None, True, False) or type(self.header) is int:
            raise StriateError(f"header must be True or False, not {self.header!r}. See also skip_rows.")
        if self.date_format is not None and not re.search("%[yYcx]", self.date_format):
            raise StriateError(f"The date format {self.date_format!r} has no year. Write it like %d/%m/%Y.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise StriateError(
                    f"There is no encoding {self.encoding!r}. Common ones are cp1252, latin-1 and utf-16."
                ) from None
        if self.missing_values is not None:
            given = self.missing_values
            markers = [given] if isinstance(given, (str, int, float)) else given
            object.__setattr__(self, "missing_values", tuple(map(str, markers)))

    @property
    def conventions(self) -> dict[str, str | list[str]]:
        """Those of the given options that say what values mean, and not how one file is laid out."""
        markers = None if self.missing_values is None else list(self.missing_values)
        given = {"decimal": self.decimal, "date_format": self.date_format, "missing_values": markers}
        return {name: value for name, value in given.items() if value is not None}


DEFAULTS = FileOptions()


# MERGED: The options that every verb takes.

MAX_COLUMNS = 100_000


@dataclass(frozen=True, kw_only=True)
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
        For any column: numeric, nominal, or its levels in order, which makes it ordinal.
    weights
        A column of relative row weights.
    seed
        Fixes every random draw.
    threads
        How many threads to use. All cores by default.
    client
        A Dask client or a scheduler's address, whose workers then hold the rows; or "local" to start some here.
    progress
        Whether to show a progress bar. By default only on a terminal.
    """

    columns: Sequence[str] | None = None
    drop_columns: Sequence[str] | None = None
    where: Any = None
    drop_rows: Any = None
    types: Mapping[str, str | Sequence[Any]] | None = None
    weights: str | None = None
    seed: int = 0
    threads: int | None = None
    client: Any = None
    progress: bool | Callable[[str, int, int], None] | None = None

    def __post_init__(self) -> None:
        check_count("seed", self.seed, least=0)
        check_count("threads", self.threads, most=1024, optional=True)
        self._as_names("columns", "drop_columns")
        if self.weights is not None:
            if len(names := names_of(self.weights)) != 1:
                raise StriateError("`weights` must be the name of one column. Add the weights to the table.")
            self._set("weights", names[0])
        if self.types is not None:
            if not isinstance(self.types, Mapping):
                raise StriateError("`types` must map column names to types, such as {'zip': 'nominal'}.")
            self._set("types", {str(name): kind for name, kind in self.types.items()})

    @property
    def file_options(self) -> FileOptions:
        return FileOptions(**{field.name: getattr(self, field.name) for field in fields(FileOptions)})

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _as_names(self, *options: str) -> None:
        for option in options:
            if (given := getattr(self, option)) is not None:
                self._set(option, names_of(given))


def describe_options(options_class: type[FileOptions]) -> tuple[list[inspect.Parameter], str]:
    """A verb's parameters, its own before the shared ones, and the Parameters section that explains them."""
    heading = "Parameters\n----------\n"
    text = f"{heading}data\n    A file, a glob or a Parquet folder; in Python also a dataframe or a Table.\n"
    declared = inspect.signature(options_class).parameters
    parameters = {"data": inspect.Parameter("data", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Any)}
    for ancestor in options_class.__mro__[:-1]:
        parameters |= {name: declared[name] for name in inspect.get_annotations(ancestor) if name in declared}
        text += inspect.cleandoc(ancestor.__doc__ or "").partition(heading)[2] + "\n"
    return sorted(parameters.values(), key=lambda parameter: parameter.kind), text.replace("\n\n", "\n")


# MERGED: The options of `apply`.


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(FileOptions):
    """What is passed on.

    Parameters
    ----------
    keep
        The columns of the new rows to pass on. By default all, or for a selection only the selected ones.
    """

    keep: Sequence[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.keep is not None:
            object.__setattr__(self, "keep", names_of(self.keep))
