"""A typed rule as its conditions: each as Striate prints it, or else in SQL.

Printed names and values have no quotes, and may hold spaces and the word "and". So the table's own names and
values decide where one ends.
"""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from functools import cache
from math import isnan
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from striate.data.calendar import CYCLES
from striate.data.filters import RowFilter, filters_on
from striate.data.kinds import as_level
from striate.data.labels import to_labels
from striate.data.storage import CALENDAR, NUMBERS, TEMPORAL, Storage, Value
from striate.data.table import Table
from striate.data.tags import Tag, is_tag_list, likely_splitting
from striate.errors import StriateError, listing, nearest, unknown
from striate.rules.conditions import (
    CalendarRange,
    Condition,
    HasTag,
    Interval,
    Missing,
    ValueSet,
    restore_condition,
    spell,
)
from striate.rules.rule import Rule
from striate.wording import printable

MAX_CONDITIONS = 40
_AND = re.compile(r"\s+and\s+", re.IGNORECASE)
_QUOTED = r'"(?:\\"|[^"])*"'
_SHORTENED = re.compile(r"\{.* and [\d,]+ more\}")
_DURATION = re.compile(r"(?:(-?\d+) days?, )?(\d+):(\d\d):([\d.]+)")
_MAX_SUGGESTED_FROM = 10_000


class Typed(NamedTuple):
    """One condition as it was typed, and the rows that it selects."""

    text: str
    rows: RowFilter

    def uses(self, name: str) -> bool:
        """SQL's `columns` may hold more than it reads."""
        return name in self.rows.columns and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.text))


@dataclass(frozen=True)
class RuleParser:
    """`notes` gathers the listed values that no row has."""

    table: Table
    notes: list[str] = field(default_factory=list)
    _levels: dict[str, dict[str, Value]] = field(default_factory=dict)

    def parse(self, text: str) -> list[Typed]:
        """The conditions that must all hold."""
        if not (text := text.strip()):
            raise StriateError("A rule is empty. Write a condition, such as age < 30.")
        if text == Rule().text:
            return []
        if _SHORTENED.search(text):
            raise StriateError(
                f"{text!r} is printed short, and lacks some of its values. Give the subgroup itself, its SQL, "
                "or on the command line the saved result."
            )
        joints = list(_AND.finditer(text))
        if len(joints) >= MAX_CONDITIONS:
            raise StriateError(f"A rule may have {MAX_CONDITIONS} conditions, and one has {len(joints) + 1}.")
        starts = [0, *(joint.end() for joint in joints)]
        ends = [*(joint.start() for joint in joints), len(text)]
        errors: list[tuple[tuple[int, int], StriateError]] = []

        @cache
        def from_piece(first: int) -> tuple[Typed, ...] | None:
            for last in range(first, len(ends)):
                piece = text[starts[first] : ends[last]]
                try:
                    found = self._condition(piece, is_whole=piece == text)
                except StriateError as error:
                    errors.append(((first, -last), error))
                    continue
                if found and (rest := from_piece(last + 1) if last + 1 < len(ends) else ()) is not None:
                    return Typed(piece, found), *rest
            return None

        if (conditions := from_piece(0)) is None:  # The furthest that was reached is the likeliest mistake.
            raise max(errors, key=lambda entry: entry[0])[1]
        return list(conditions)

    def _condition(self, text: str, is_whole: bool) -> RowFilter | None:
        names = sorted((name for name in self.table.types if printable(name) in text), key=len, reverse=True)
        mistake = None
        for name in names:
            try:
                if condition := self._printed(name, text):
                    return Rule.on(self.table, [condition])
            except StriateError as error:
                mistake = mistake or error
        if not is_whole and _has_outer_or(text):  # OR binds less tightly than the AND that this was cut at.
            return None
        try:
            return self._sql(text, names)
        except StriateError as error:
            raise mistake or self._misspelt_column(text) or error from None

    def _sql(self, text: str, names: list[str]) -> RowFilter:
        """A name at its start needs no quotes, as in a printed condition."""
        for name in names:
            if not name.isidentifier() and re.match(rf"{re.escape(name)}\s*[<>=!]", text):
                text = '"' + name.replace('"', '""') + '"' + text.removeprefix(name)
                break
        schema = self.table.source.schema
        [rows] = filters_on(self.table.source, self.table.types, text)
        rows.mask(pa.schema([schema.field(name) for name in rows.columns]).empty_table())
        return rows

    def _misspelt_column(self, text: str) -> StriateError | None:
        named = re.match(r"([^\W\d][\w -]*?)\s*(?:[<>=]|!=|\s(?:not in|in|is|contains)\s)", text)
        if named and not any(name.casefold() in named[1].casefold().split() for name in self.table.types):
            return None if named[1] in self.table.types else unknown("column", named[1], self.table.types)
        return None

    def _printed(self, name: str, text: str) -> Condition | None:
        column, shown = self.table.types[name], re.escape(printable(name))
        if found := re.fullmatch(rf"{shown} (contains|does not contain) (.+)", text):
            return self._tag(name, found[2], found[1] != "contains")
        if found := re.fullmatch(rf"{shown} is (not )?missing", text):
            storage = column.storage if column else "list"
            return Missing(
                name, bool(found[1]), storage, bool(column and storage == "text" and column.has_edges)
            )
        if column is None:
            return None
        if found := re.fullmatch(rf"(weekday|hour|month|day)\({shown}\) (.+?)(?: \((\S+)\))?", text):
            return self._calendar_range(name, *found.groups())
        if found := re.fullmatch(rf"{shown} (not )?in \{{(.*)\}}", text):
            return self._value_set(name, re.findall(rf"{_QUOTED}|[^,\s][^,]*", found[2]), bool(found[1]))
        if found := re.fullmatch(rf"{shown}\s*(!?)=\s*(.+)", text):
            if column.has_edges and not found[1]:
                return self._range(name, found[2], found[2], includes_high=True)
            return self._value_set(name, [found[2]], bool(found[1]), must_occur=True)
        if found := re.fullmatch(rf"{shown}\s*>=\s*(.+)", text):
            return self._range(name, found[1], None, includes_high=False)
        if found := re.fullmatch(rf"(?:(.+?)\s*<=\s*)?{shown}\s*<(=?)\s*(.+)", text):
            return self._range(name, found[1], found[3], bool(found[2]))
        return None

    def _range(self, name: str, low: str | None, high: str | None, includes_high: bool) -> Condition | None:
        column = self.table.type_of(name)
        if column.kind == "ordinal":
            order = [spell(level) for level in column.order]
            if all(end is None or end in order for end in (low, high)):
                start = 0 if low is None else order.index(low)
                values = column.order[start : None if high is None else order.index(high) + includes_high]
                ends = values and (values[0] if low else None, values[-1] if high else None)
                return ValueSet(name, values, False, column.storage, ends or None)
        if not (column.has_edges or column.storage in NUMBERS):
            return None
        first, last = (None if end is None else _number(end, column.storage) for end in (low, high))
        if (low and first is None) or (high and last is None):
            return None
        if column.storage == "float32" and includes_high and isinstance(last, float):
            # As in SQL, 0.1 then means the float that was stored for it.
            first, last = (end if end != last else float(np.float32(last)) for end in (first, last))
        return Interval(name, first, last, includes_high, column.storage)

    def _value_set(
        self, name: str, texts: list[str], negated: bool, must_occur: bool = False
    ) -> ValueSet | None:
        column, texts = self.table.type_of(name), [text.strip() for text in texts]
        if column.has_edges:
            numbers = [number for text in texts if (number := _number(text, column.storage)) is not None]
            is_fit = len(numbers) == len(texts) and column.storage != "text"
            return ValueSet(name, tuple(numbers), negated, column.storage) if is_fit else None
        levels, values = self._levels_of(name), []
        for text in texts:
            known = next((own for own in (text, spell(_unquoted(text))) if own in levels), None)
            if known is None and must_occur:
                raise StriateError(f"No row's {name!r} is {text}.{_suggestion(text, levels)}")
            if known is None:
                self.notes.append(f"No row's {name!r} is {text}.{_suggestion(text, levels)}")
            values.append(as_level(_unquoted(text), column.storage) if known is None else levels[known])
        if column.storage != "text" and any(isinstance(value, str) for value in values):
            return None
        return ValueSet(name, tuple(values), negated, column.storage)

    def _calendar_range(self, name: str, period: Any, text: str, zone: str | None) -> Condition | None:
        storage, cycle = self.table.type_of(name).storage, CYCLES[period]
        if not (
            found := re.fullmatch(r"= (\w+)|in \{(\w+), (\w+)\}|from (\w+)(?::00)? to (\w+)(?::59)?", text)
        ):
            return None
        ends = [end.zfill(len(cycle.names[0])) for end in found.groups() if end]
        if not set(ends) <= set(cycle.names) or storage not in (*CALENDAR, "time"):
            return None
        stored = {"column": name, period: [cycle.numbers[cycle.names.index(ends[at])] for at in (0, -1)]}
        zone = zone or getattr(self.table.source.schema.field(name).type, "tz", None)
        condition = restore_condition(stored | {"storage": storage} | ({"zone": zone} if zone else {}))
        assert isinstance(condition, CalendarRange)
        if found[2] and len(condition.numbers) != 2:
            raise StriateError(
                f"In {period}({name}), braces hold two neighbours. Write a range, as in "
                f"{period}({name}) from {ends[0]} to {ends[1]}, or use SQL."
            )
        return condition

    def _tag(self, name: str, text: str, negated: bool) -> HasTag | None:
        held, tag = self.table.source.schema.field(name).type, _unquoted(text)
        if is_tag_list(held):
            is_number = pa.types.is_integer(held.value_type) and tag.removeprefix("-").isdecimal()
            return HasTag(name, Tag(int(tag) if is_number else tag), negated)
        if not ((column := self.table.types[name]) and column.storage == "text"):
            return None
        texts = [str(level) for level in self._levels_of(name).values()]
        splitting = likely_splitting(texts)
        tags = {splitting.key(own): own for text in texts for own in splitting.split(text)}
        if splitting.key(tag) not in tags:
            raise StriateError(f"No row's {name!r} has the tag {text}.{_suggestion(tag, tags)}")
        return HasTag(name, Tag(tag, splitting), negated)

    def _levels_of(self, name: str) -> dict[str, Value]:
        """A column's values, by how they print."""
        if name not in self._levels:
            found: set[Value | None] = self.table.blocks.reduce(
                lambda block: set(to_labels(block.read([name]).column(0), name).levels), operator.or_
            )
            declared = self.table.type_of(name).order
            self._levels[name] = {spell(level): level for level in (*found, *declared) if level is not None}
        return self._levels[name]


def _suggestion(text: str, known: Mapping[str, object]) -> str:
    near = nearest(text, sorted(known)) if len(known) <= _MAX_SUGGESTED_FROM else []
    return f" Did you mean {listing(near)}?" if near else f" It has {listing(sorted(known))}." * bool(known)


def _unquoted(text: str) -> str:
    return text[1:-1].replace('\\"', '"') if re.fullmatch(_QUOTED, text) else text


def _number(text: str, storage: Storage) -> Value | None:
    """A number, date, time or duration as `spell` writes it. None for any other text."""
    try:
        if storage == "duration":
            parts = _DURATION.fullmatch(text)
            days, hours, minutes, seconds = map(float, parts.groups("0") if parts else ())
            return timedelta(days, seconds, minutes=minutes, hours=hours)
        if storage == "date" and datetime.fromisoformat(text).time() != time():
            return None
    except OverflowError, ValueError:
        return None
    value = as_level(text.removesuffix(" UTC"), storage if storage in TEMPORAL else "float")
    return None if isinstance(value, str) or (isinstance(value, float) and isnan(value)) else value


def _has_outer_or(sql: str) -> bool:
    depth = 0
    for token in re.findall(r"""'[^']*'|"[^"]*"|[()]|\w+""", sql):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if token.lower() == "or" and not depth:
            return True
    return False
