"""The options that every verb takes."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from striate.checks import check_count, names_of
from striate.data.files import FileOptions
from striate.errors import StriateError

MOST_COLUMNS = 100_000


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
