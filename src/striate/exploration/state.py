"""All that the user has decided. It holds no rows, so every undo step can be kept, and a file can hold it."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace
from functools import cached_property, reduce
from hashlib import blake2b
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import PlainSerializer, PlainValidator, TypeAdapter, field_serializer, field_validator

from striate.comparison.result import Comparison
from striate.counting.rows import Opposite
from striate.data.filters import row_filters
from striate.data.storage import Value
from striate.data.table import Table
from striate.dependence.buckets import Edit
from striate.dependence.stepwise import Choice, Stepwise
from striate.model import Flattening, Model
from striate.options.table import FileOptions
from striate.options.workbench import WorkbenchOptions
from striate.rules.conditions import Interval, StoredValue
from striate.rules.rule import Rule, RuleModel
from striate.subgroups.result import Subgroups

_READING = tuple(FileOptions.model_fields)
_OF_TABLE = ("columns", "drop_columns", "where", "drop_rows", "types", "weights", "counts", "unit", "seed")
_DEFAULTS = {name: WorkbenchOptions.model_fields[name].default for name in (*_READING, *_OF_TABLE, "buckets")}

_TYPES = TypeAdapter(dict[str, str | tuple[StoredValue, ...]])
_SQL_CONDITIONS = TypeAdapter(list[str])
# A result inside another is saved as on its own, with its `format` and `kind`.
SAVED_WHOLE = PlainSerializer(lambda result: result.to_dict())

BY_HAND: dict[str, Callable[[Choice, str], Choice]] = {
    "add": Choice.adding,
    "remove": Choice.removing,
    "pin": Choice.pinning,
    "ban": Choice.banning,
    "release": Choice.releasing,
}
AUTOMATIC = ("best", "eliminate", "run", "all")

type MoveName = Literal["add", "remove", "pin", "ban", "release", "best", "eliminate", "run", "all"]
# The column that tells which rows belong together. False if there is none, and None to leave it to the table.
type Unit = str | Literal[False] | None
type Direction = Literal["higher", "lower", "both"]
# Pairs of a column and its type or order of values, which can be hashed. They are saved as an object.
Types = Annotated[
    tuple[tuple[str, str | tuple[Value, ...]], ...],
    PlainValidator(lambda given: tuple(_TYPES.validate_python(dict(given)).items())),
    PlainSerializer(lambda types: _stored_types(dict(types))),
]


class Setup(Flattening):
    """The options with which a workbench opened its table. The same state gives other figures under others.

    `options` are those that are not at their default, as `striate.explore` takes them, with rows as SQL.
    """

    flattened = "options"
    options: dict[str, Any]

    @field_validator("options")
    @classmethod
    def _check(cls, given: dict[str, Any]) -> dict[str, Any]:
        options = {name: _plain(value) for name, value in given.items() if name in _DEFAULTS}
        if "types" in options:
            options["types"] = _plain(_TYPES.validate_python(options["types"]))
        for name in ("where", "drop_rows"):
            _SQL_CONDITIONS.validate_python(options.get(name, []))
        WorkbenchOptions(**options)
        return options

    @field_serializer("options")
    def _store(self, options: dict[str, Any]) -> dict[str, Any]:
        return options | {"types": _stored_types(options["types"])} if "types" in options else options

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
            "counts": given.counts,
            "unit": given.unit,
            "seed": given.seed,
            "buckets": buckets,
        }
        return cls(options={name: value for name, value in options.items() if value != _DEFAULTS[name]})

    def get(self, option: str) -> Any:
        return self.options.get(option, _DEFAULTS[option])

    @property
    def reading(self) -> dict[str, Any] | None:
        """Those that gave the values of its file their meaning, if any did."""
        return FileOptions(**{name: self.get(name) for name in _READING}).conventions or None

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


def _stored_types(types: dict[str, Any]) -> Any:
    return _TYPES.dump_python(_TYPES.validate_python(types), mode="json")


def _plain(value: Any) -> Any:
    """In Python's own types, which a file and a script can hold, and which compare equal afterwards."""
    if isinstance(value, Mapping):
        return {name: _plain(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


class Filter(RuleModel):
    """Switches off a rule's rows, or with `keep` all others."""

    keep: bool

    @property
    def off(self) -> Rule | Opposite:
        return Opposite(self.rule) if self.keep else self.rule

    @property
    def key(self) -> str:
        return digest((self.rule.conditions, self.keep))


class Move(NamedTuple):
    """One step of the selection: one of `BY_HAND` with its column, or one of `AUTOMATIC`."""

    move: MoveName
    column: str | None = None


class Search(Model):
    """What the user searched subgroups for."""

    targets: tuple[str, ...]
    positive: StoredValue | None = None
    depth: int = 3
    top: int = 10
    min_size: float | None = None
    direction: Direction | None = None
    unit: Unit = None
    per: str | None = None
    event: str | None = None
    slope: str | None = None
    prediction: str | None = None
    loss: str | None = None
    threshold: float | None = None
    baseline: str | None = None
    drop_columns: tuple[str, ...] = ()

    @property
    def options(self) -> dict[str, Any]:
        """As `striate.find` takes them."""
        options = {name: value for name, value in self if value not in (None, ())}
        return {"target": list(options.pop("targets")), **options}


class Found(Model):
    """A finished search, with the filters under which it ran."""

    search: Search
    filters: tuple[Filter, ...]
    result: Annotated[Subgroups, SAVED_WHOLE]

    # By identity, since it is a key of caches and its result is large.
    __eq__, __hash__ = object.__eq__, object.__hash__

    @cached_property
    def subgroup_keys(self) -> tuple[str, ...]:
        """A name for each subgroup, which stays as it is edited and is that of no other search's."""
        return tuple(digest((self.search, own.rule.conditions, own.size)) for own in self.result)


class Contrast(Model):
    """What the user compared: two `groups` of the column `by`, or its rows below a `cut` and from there on.

    `inside` has the segments that were looked into, each as the filters that leave its rows.
    """

    by: str
    groups: tuple[str, str] | None = None
    cut: Rule | None = None
    target: str | None = None
    positive: StoredValue | None = None
    per: str | None = None
    event: str | None = None
    total: bool = False
    drop_columns: tuple[str, ...] = ()
    unit: Unit = None
    inside: tuple[tuple[Filter, ...], ...] = ()

    @property
    def options(self) -> dict[str, Any]:
        """As `striate.compare` takes them, but for the rows."""
        options = {
            name: value for name, value in self if value not in (None, ()) and name not in ("cut", "inside")
        }
        if self.cut is not None:
            [upper] = self.cut.conditions
            assert isinstance(upper, Interval)
            options |= {"by": self.cut, "groups": (str(replace(upper, low=None, high=upper.low)), str(upper))}
        return options

    @property
    def filters(self) -> tuple[Filter, ...]:
        return tuple(entry for segment in self.inside for entry in segment)

    @property
    def key(self) -> str:
        return digest((replace(self, inside=()), [[entry.key for entry in own] for own in self.inside]))


class Compared(Model):
    """A finished comparison, with the filters under which it ran and the checksum of its table."""

    contrast: Contrast
    filters: tuple[Filter, ...]
    checksum: int
    result: Annotated[Comparison, SAVED_WHOLE]

    __eq__, __hash__ = object.__eq__, object.__hash__


class State(Model):
    """The analysis at one time.

    `edits` are those of the buckets, and `subgroups` the rules of `found`, as edited since. The selection is
    kept as its `moves`, so that it can be made again on other rows.
    """

    focus: str | Rule
    types: Types
    edits: tuple[Edit, ...]
    filters: tuple[Filter, ...]
    target: str | None
    method: str | None
    moves: tuple[Move, ...]
    found: Found | None
    subgroups: tuple[Rule, ...]
    compared: Compared | None = None
    unit: Unit = None

    @classmethod
    def initial(cls, focus: str) -> Self:
        """These are no defaults of the fields, so that a file that has lost one of their keys is refused."""
        return cls(
            focus=focus,
            types=(),
            edits=(),
            filters=(),
            target=None,
            method=None,
            moves=(Move("run"),),
            found=None,
            subgroups=(),
        )

    @property
    def focus_column(self) -> str | None:
        return self.focus if isinstance(self.focus, str) else None

    @property
    def excluded(self) -> list[Rule]:
        return [entry.rule for entry in self.filters if not entry.keep]

    @property
    def kept(self) -> list[Rule]:
        return [entry.rule for entry in self.filters if entry.keep]

    def with_filter(self, added: Filter) -> State:
        return replace(self, filters=tuple(dict.fromkeys([*self.filters, added])))

    def focused_like(self, other: State) -> State:
        """With the other's focus. A stripe that shows a subgroup follows its edits."""
        is_followed = other.focus in other.subgroups and self.found is other.found
        focus = self.subgroups[other.subgroups.index(other.focus)] if is_followed else other.focus
        return replace(self, focus=focus)

    # What each stage of the work depends on.

    @property
    def buckets_key(self) -> tuple[object, ...]:
        return self.types, self.unit, repr(self.edits)

    @property
    def rows_key(self) -> tuple[object, ...]:
        return *self.buckets_key, self.filters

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
        return (
            self.types,
            self.filters,
            self.found and (self.found.search, self.found.filters, self.found.subgroup_keys),
            self.subgroups,
        )

    @property
    def comparison_key(self) -> tuple[object, ...]:
        compared = self.compared
        return (
            self.types,
            self.filters,
            compared and (compared.contrast.key, compared.filters, compared.checksum),
        )


def digest(key: object) -> str:
    return blake2b(ascii(key).encode(), digest_size=8).hexdigest()


def play(stepwise: Stepwise, choice: Choice, move: Move) -> Choice:
    """The choice after the move. One whose column is the target, or is not on offer, waits until it is."""
    if move.column is not None:
        # A column of dates or tags is taken by its best part, and given up with all of them.
        is_taken = move.move in ("add", "pin")
        parts = (
            stepwise.choice([move.column]).selected if is_taken else stepwise.choice(ban=[move.column]).ban
        )
        return reduce(BY_HAND[move.move], (name for name in parts if name != stepwise.target), choice)
    if move.move == "all":
        return replace(choice, selected=tuple(_offered(stepwise)))
    if move.move == "run":
        return stepwise.settle(choice)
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
