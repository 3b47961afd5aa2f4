"""The options with which a workbench opened its table. The same state gives other figures under others."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from striate.data.files import FileOptions
from striate.data.filters import row_filters
from striate.data.table import Table
from striate.rules.stored import restore_value, store_value
from striate.workbench.options import WorkbenchOptions

_READING = tuple(field.name for field in fields(FileOptions))
_OF_TABLE = ("columns", "drop_columns", "where", "drop_rows", "types", "weights", "seed")
_DEFAULTS = {name: getattr(WorkbenchOptions(), name) for name in (*_READING, *_OF_TABLE, "buckets")}


@dataclass(frozen=True)
class Setup:
    """`options` are those that are not at their default, as `striate.explore` takes them, with rows as SQL."""

    options: Mapping[str, Any]

    @classmethod
    def of(cls, table: Table, buckets: int) -> Self:
        given, names = table.options, table.source.schema.names

        def in_order(chosen: Any) -> list[str] | None:
            wanted = set(chosen or ())
            return [name for name in names if name in wanted] or None

        def conditions(rows: object) -> list[str] | None:
            return list(dict.fromkeys(entry.sql() for entry in row_filters(rows, names))) or None

        options = {name: getattr(given.file_options, name) for name in _READING} | {
            "columns": in_order(given.columns),
            "drop_columns": in_order(given.drop_columns),
            "where": conditions(given.where),
            "drop_rows": conditions(given.drop_rows),
            "types": given.types or None,
            "weights": given.weights,
            "seed": given.seed,
            "buckets": buckets,
        }
        return cls({name: _plain(value) for name, value in options.items() if value != _DEFAULTS[name]})

    def get(self, option: str) -> Any:
        return self.options.get(option, _DEFAULTS[option])

    def table_options(self, is_file: bool) -> dict[str, Any]:
        """Those that `striate.read_table` takes."""
        wanted = (*_READING, *_OF_TABLE) if is_file else _OF_TABLE
        return {name: self.options[name] for name in wanted if name in self.options}

    def filling(self, given: WorkbenchOptions, is_file: bool) -> WorkbenchOptions:
        """The given options, with these in place of those that were left at their default."""
        own = self.table_options(is_file) | {"buckets": self.get("buckets")}
        return replace(given, **{name: own[name] for name in own if getattr(given, name) == _DEFAULTS[name]})

    def differences(self, other: "Setup") -> list[str]:
        return [name for name in _DEFAULTS if self.get(name) != other.get(name)]

    def to_dict(self) -> dict[str, Any]:
        types = {"types": store_types(self.options["types"])} if "types" in self.options else {}
        return {**self.options, **types}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        options = {name: value for name, value in stored.items() if name in _DEFAULTS}
        if "types" in options:
            options["types"] = _plain(restore_types(options["types"]))
        for conditions in (options.get("where", []), options.get("drop_rows", [])):
            if not (isinstance(conditions, list) and all(isinstance(sql, str) for sql in conditions)):
                raise TypeError("Rows are chosen by a list of SQL conditions.")
        _ = WorkbenchOptions(**options).file_options  # Each class checks its own.
        return cls(options)


def store_types(types: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: kind if isinstance(kind, str) else list(map(store_value, kind)) for name, kind in types.items()
    }


def restore_types(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: kind if isinstance(kind, str) else tuple(map(restore_value, kind))
        for name, kind in stored.items()
    }


def _plain(value: Any) -> Any:
    """In Python's own types, which a file and a script can hold, and which compare equal afterwards."""
    if isinstance(value, Mapping):
        return {name: _plain(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value
