"""All that the user has decided. It holds no rows, so every undo step can be kept, and a file can hold one."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import blake2b
from typing import Any, NamedTuple

from striate.counting.filtering import Opposite
from striate.data.storage import Value
from striate.dependence.partition import Edit
from striate.rules.rule import Rule
from striate.rules.stored import restore_value, store_value
from striate.subgroups.result import Subgroups
from striate.workbench.table_setup import restore_types, store_types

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
    def from_dict(cls, stored: Mapping[str, Any]) -> "State":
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
