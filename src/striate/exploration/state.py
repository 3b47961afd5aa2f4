"""All that the user has decided. It holds no rows, so every undo step can be kept, and a file can hold it."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import numpy as np

from striate.counting.rows import Opposite
from striate.data.filters import row_filters
from striate.data.storage import Value
from striate.data.table import Table
from striate.dependence.buckets import Edit
from striate.dependence.stepwise import Choice, Stepwise
from striate.options.table import FileOptions
from striate.options.workbench import WorkbenchOptions
from striate.rules.conditions import restore_value, store_value
from striate.rules.rule import Rule
from striate.runtime.progress import report
from striate.subgroups.result import Subgroups

# MERGED: The options with which a workbench opened its table. The same state gives other figures under others.

_READING = tuple(FileOptions.model_fields)
_OF_TABLE = ("columns", "drop_columns", "where", "drop_rows", "types", "weights", "seed")
_DEFAULTS = {name: WorkbenchOptions.model_fields[name].default for name in (*_READING, *_OF_TABLE, "buckets")}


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
        return type(given)(
            **dict(given) | {name: own[name] for name in own if getattr(given, name) == _DEFAULTS[name]}
        )

    def differences(self, other: Setup) -> list[str]:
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
        WorkbenchOptions(**options)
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


# MERGED: All that the user has decided. It holds no rows, so every undo step can be kept, and a file can hold one.

Types = tuple[tuple[str, str | tuple[Value, ...]], ...]


class Filter(NamedTuple):
    """Switches off a rule's rows, or with `keep` all others."""

    rule: Rule
    keep: bool = False

    @property
    def off(self) -> Rule | Opposite:
        return Opposite(self.rule) if self.keep else self.rule

    @property
    def key(self) -> str:
        return digest(self.off.sql())


class Move(NamedTuple):
    """One step of the selection. `moves.py` lists them."""

    move: str
    column: str | None = None


@dataclass(frozen=True)
class Search:
    targets: tuple[str, ...]
    positive: Value | None = None
    depth: int = 3
    top: int = 10
    min_size: float = 0.01
    direction: str | None = None

    @property
    def options(self) -> dict[str, Any]:
        """As `striate.find` takes them."""
        options = {name: value for name, value in asdict(self).items() if value is not None}
        return {"target": list(options.pop("targets")), **options}


@dataclass(frozen=True, eq=False)
class Found:
    """A finished search, with the filters under which it ran."""

    search: Search
    filters: tuple[Filter, ...]
    result: Subgroups


@dataclass(frozen=True)
class State:
    """`edits_json` holds the buckets' edits as text, which can be hashed. `rules` are the subgroups of
    `found`, as edited since. The selection is kept as its `moves`, so that it can be made again on other rows.
    """

    focus: str | Rule
    types: Types = ()
    edits_json: str = "[]"
    filters: tuple[Filter, ...] = ()
    target: str | None = None
    method: str | None = None
    moves: tuple[Move, ...] = (Move("run"),)
    found: Found | None = None
    rules: tuple[Rule, ...] = ()

    @property
    def edits(self) -> list[Edit]:
        return list(json.loads(self.edits_json))

    # What each stage of the work depends on.

    @property
    def rows_key(self) -> tuple[object, ...]:
        return self.types, self.edits_json, self.filters

    @property
    def stripes_key(self) -> tuple[object, ...]:
        return *self.rows_key, self.focus

    @property
    def goal_key(self) -> tuple[object, ...]:
        return *self.rows_key, self.target, self.method

    @property
    def selection_key(self) -> tuple[object, ...]:
        return *self.goal_key, self.moves

    @property
    def subgroups_key(self) -> tuple[object, ...]:
        return self.types, self.filters, self.found and (self.found.search, self.found.filters), self.rules

    def to_dict(self) -> dict[str, Any]:
        found = self.found
        return {
            "focus": self.focus if isinstance(self.focus, str) else self.focus.to_dict(),
            "types": store_types(dict(self.types)),
            "edits": self.edits,
            "filters": _store_filters(self.filters),
            "target": self.target,
            "method": self.method,
            "moves": [list(move) for move in self.moves],
            "found": found
            and {
                "search": asdict(found.search)
                | {"targets": list(found.search.targets), "positive": store_value(found.search.positive)},
                "filters": _store_filters(found.filters),
                "result": found.result.to_dict(),
            },
            "subgroups": [rule.to_dict() for rule in self.rules],
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> State:
        focus = stored["focus"]
        return cls(
            focus if isinstance(focus, str) else Rule.from_dict(focus),
            tuple(restore_types(stored["types"]).items()),
            json.dumps(list(stored["edits"])),
            _restore_filters(stored["filters"]),
            stored["target"],
            stored["method"],
            tuple(Move(*move) for move in stored["moves"]),
            _restore_found(stored["found"]) if stored["found"] else None,
            tuple(map(Rule.from_dict, stored["subgroups"])),
        )


def digest(key: object) -> str:
    return blake2b(ascii(key).encode(), digest_size=8).hexdigest()


def _store_filters(filters: tuple[Filter, ...]) -> list[dict[str, Any]]:
    return [rule.to_dict() | {"keep": keep} for rule, keep in filters]


def _restore_filters(stored: list[Mapping[str, Any]]) -> tuple[Filter, ...]:
    return tuple(Filter(Rule.from_dict(entry), bool(entry["keep"])) for entry in stored)


def _restore_found(stored: Mapping[str, Any]) -> Found:
    search: dict[str, Any] = dict(stored["search"], targets=tuple(stored["search"]["targets"]))
    if search["positive"] is not None:
        search["positive"] = restore_value(search["positive"])
    return Found(Search(**search), _restore_filters(stored["filters"]), Subgroups.from_dict(stored["result"]))


# MERGED: A selection as the moves that made it, so that it can be made again when the rows change.

BY_HAND: dict[str, Callable[[Choice, str], Choice]] = {
    "add": Choice.adding,
    "remove": Choice.removing,
    "pin": Choice.pinning,
    "ban": Choice.banning,
    "release": Choice.releasing,
}
AUTOMATIC = ("best", "eliminate", "run", "all")


def play(stepwise: Stepwise, choice: Choice, move: Move) -> Choice:
    if move.column is not None:
        return BY_HAND[move.move](choice, move.column)
    if move.move == "all":
        return replace(choice, selected=tuple(_offered(stepwise)))
    if move.move == "run":
        return _run_to_the_end(stepwise, choice)
    return stepwise.add_best(choice) if move.move == "best" else stepwise.eliminate(choice)


def lasting(moves: Sequence[Move], but: str | None = None) -> tuple[Move, ...]:
    """Only the pins and bans that are in force, which outlast a fresh start."""
    choice = Choice()
    for move, column in moves:
        if column is not None and column != but:
            choice = BY_HAND[move](choice, column)
    return *(Move("pin", name) for name in choice.pin), *(Move("ban", name) for name in choice.ban)


def _offered(stepwise: Stepwise) -> list[str]:
    return [name for name in stepwise.analysis.table.names if name != stepwise.target]


def _run_to_the_end(stepwise: Stepwise, choice: Choice) -> Choice:
    """Add while a column helps. If none does, eliminate down to as many as adding would have chosen."""
    if (grown := stepwise.run(choice)) != choice:
        return grown
    enough = len(stepwise.run(replace(choice, selected=())).selected)
    for done in range(surplus := len(choice.selected) - enough):
        report("Eliminating", done, surplus)
        choice = stepwise.eliminate(choice)
    return choice
