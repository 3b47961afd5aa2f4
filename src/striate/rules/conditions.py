"""The kinds of condition, each as text, as a mask and in the form that saved files hold.

A missing value satisfies only `Missing`.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, cast, get_args
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from pydantic import PlainSerializer, PlainValidator

from striate.arrays import Mask
from striate.data import buffers
from striate.data.calendar import CYCLES, CalendarPart, Period, calendar_codes, offset_of
from striate.data.labels import to_labels
from striate.data.storage import CALENDAR, FLOATS, NUMBERS, Storage, Value, storage_of, to_number, to_numbers
from striate.data.tags import SEPARATORS, Splitting, Tag, is_tag_list, tag_codes
from striate.errors import StriateError
from striate.wording import printable

_MAX_PRINTED, _PRINTED_OF_MANY = 12, 3
_DESCRIPTIONS: dict[Storage | None, str] = {
    **dict.fromkeys(NUMBERS, "numbers"),
    **dict.fromkeys(("date", "datetime"), "dates"),
    "datetime-utc": "dates with a time zone",
    "time": "times of day",
    "duration": "durations",
    "boolean": "true and false",
    "text": "text",
    "list": "lists",
    None: "values that cannot be compared",
}
_STORAGES: dict[type, Storage] = {
    str: "text",
    bool: "boolean",
    date: "date",
    datetime: "datetime",
    time: "time",
    timedelta: "duration",
}


@dataclass(frozen=True)
class Interval:
    """low <= value < high, or <= high with `includes_high`. An end that is None is open.

    `storage` is that of the column on which the rule was found. SQL needs it to compare exactly.
    """

    column: str
    low: Value | None = None
    high: Value | None = None
    includes_high: bool = False
    storage: Storage = "float"

    @property
    def is_point(self) -> bool:
        return self.includes_high and self.low == self.high

    @property
    def high_sign(self) -> str:
        return "<=" if self.includes_high else "<"

    def __str__(self) -> str:
        name = printable(self.column)
        if self.is_point:
            return f"{name} = {spell(self.low)}"
        if self.high is None:
            return f"{name} >= {spell(self.low)}"
        start = "" if self.low is None else f"{spell(self.low)} <= "
        return f"{start}{name} {self.high_sign} {spell(self.high)}"

    def mask(self, values: pa.ChunkedArray) -> Mask:
        check_storage(self, values)
        numbers, missing = to_numbers(values, self.column)
        mask = np.ones(len(numbers), bool) if missing is None else ~missing
        if self.low is not None:
            mask &= numbers >= to_number(self.low)
        if self.high is not None:
            mask &= (np.less_equal if self.includes_high else np.less)(numbers, to_number(self.high))
        return mask


@dataclass(frozen=True)
class ValueSet:
    """The value is one of `values`, or with `negated` none of them.

    For a run of an ordinal column's levels, `ends` names its first and last; None where it is open.
    """

    column: str
    values: tuple[Value, ...]
    negated: bool = False
    storage: Storage = "text"
    ends: tuple[Value | None, Value | None] | None = None

    def __str__(self) -> str:
        if len(self.values) == 1:
            return f"{printable(self.column)} {'!=' if self.negated else '='} {spell(self.values[0])}"
        if self.ends:
            return str(Interval(self.column, *self.ends, includes_high=True))
        shown = self.values if len(self.values) <= _MAX_PRINTED else self.values[:_PRINTED_OF_MANY]
        listed = ", ".join(map(spell, shown))
        if rest := len(self.values) - len(shown):
            listed += f" and {rest:,} more"
        return f"{printable(self.column)} {'not in' if self.negated else 'in'} {{{listed}}}"

    def mask(self, values: pa.ChunkedArray) -> Mask:
        check_storage(self, values)
        labels, listed = to_labels(values, self.column), set(self.values)
        holds = [level is not None and (level in listed) != self.negated for level in labels.levels]
        return labels.translate(np.array(holds, bool))


@dataclass(frozen=True)
class Missing:
    """The value is null or NaN, or with `negated` neither. `is_number` matters for numbers stored as text."""

    column: str
    negated: bool = False
    storage: Storage = "float"
    is_number: bool = False

    def __str__(self) -> str:
        return f"{printable(self.column)} is {'not ' if self.negated else ''}missing"

    def mask(self, values: pa.ChunkedArray) -> Mask:
        found = storage_of(values.type)
        if found in FLOATS or (found == "text" and compared_as(self) in NUMBERS):
            missing = to_numbers(values, self.column).missing
        else:
            missing = buffers.to_mask(buffers.plain(values).is_null())
        missing = np.zeros(len(values), bool) if missing is None else missing
        return ~missing if self.negated else missing


@dataclass(frozen=True)
class CalendarRange:
    """A part of the date lies from `first` to `last`, both included. If `last` is lower, the range wraps around.

    Weekdays count from 1 for Monday, as in ISO 8601.
    """

    column: str
    part: CalendarPart
    first: int
    last: int
    storage: Storage = "datetime"

    @property
    def numbers(self) -> list[int]:
        cycle = list(self.part.cycle.numbers)
        turned = cycle[cycle.index(self.first) :] + cycle
        return turned[: turned.index(self.last) + 1]

    def __str__(self) -> str:
        cycle, name = self.part.cycle, printable(self.part.name(self.column))
        first, last = (cycle.names[cycle.numbers.index(end)] for end in (self.first, self.last))
        zone = printable(f" ({self.part.zone})") if self.part.zone else ""
        if self.part.period == "hour":
            return f"{name} from {first}:00 to {last}:59{zone}"
        if len(self.numbers) == 2:
            return f"{name} in {{{first}, {last}}}{zone}"
        return f"{name} = {first}{zone}" if first == last else f"{name} from {first} to {last}{zone}"

    def mask(self, values: pa.ChunkedArray) -> Mask:
        check_storage(self, values)
        codes, cycle = np.empty((1, len(values)), np.uint8), self.part.cycle.numbers
        calendar_codes(self.column, [self.part], values, codes)
        return np.asarray(np.isin([*cycle, -1], self.numbers)[codes[0]])


@dataclass(frozen=True)
class HasTag:
    """The cell is a list or a text with this tag, or with `negated` one without it."""

    column: str
    tag: Tag
    negated: bool = False

    @property
    def storage(self) -> Storage:
        return "text" if self.tag.splitting else "list"

    def __str__(self) -> str:
        verb = "does not contain" if self.negated else "contains"
        return f"{printable(self.column)} {verb} {spell(self.tag.value)}"

    def mask(self, values: pa.ChunkedArray) -> Mask:
        check_storage(self, values)
        codes = np.empty((1, len(values)), np.uint8)
        tag_codes([self.tag], values, codes)
        return np.asarray(codes[0] == (not self.negated))


Condition = Interval | ValueSet | Missing | CalendarRange | HasTag


def compared_as(condition: Condition) -> Storage:
    """The condition's storage, except that numbers held as text are compared as floats."""
    is_number = isinstance(condition, Interval) or (isinstance(condition, Missing) and condition.is_number)
    return "float" if condition.storage == "text" and is_number else condition.storage


def spell(value: Value | None) -> str:
    """A value for people: exact, and quoted only where it would be unclear."""
    if isinstance(value, str):
        plain = value and value == value.strip() and not any(mark in value for mark in ',{}"')
        return printable(value if plain else '"' + value.replace('"', '\\"') + '"')
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        naive = value.replace(tzinfo=None)
        return str(naive.date() if naive.time() == time() else naive) + (" UTC" if value.tzinfo else "")
    return str(value)


def check_storage(condition: Condition, values: pa.ChunkedArray) -> None:
    """Refuse a column that now holds another sort of value than the condition was made for."""
    held = "list" if is_tag_list(values.type) else storage_of(values.type)
    expected, found = _DESCRIPTIONS[compared_as(condition)], _DESCRIPTIONS[held]
    if {expected, found} == {"text", "lists"} and isinstance(condition, HasTag | Missing):
        return
    if expected == found or (
        expected == "numbers" and found == "text" and not isinstance(condition, ValueSet)
    ):
        return
    # A column without values has whichever type its reader gave it.
    if not Missing(condition.column, storage="text").mask(values).all():
        raise StriateError(
            f"The condition `{condition}` needs {expected} in column {condition.column!r}, but here it holds "
            f"{found}. Give the column the type that it had when the rule was found."
        )


def _read_datetime(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment


_READERS: dict[str, Callable[[Any], Value]] = {
    "datetime": _read_datetime,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "microseconds": lambda count: timedelta(microseconds=count),
    "float": float,
}


def store_value(value: Value | None) -> Any:
    """JSON's own values as they are; others as one key that names the type."""
    match value:
        case date() | time():
            return {type(value).__name__: value.isoformat()}
        case timedelta():
            return {"microseconds": to_number(value)}
        case float() if math.isinf(value):
            return {"float": str(value)}
    return value


def restore_value(stored: Any) -> Value:
    if isinstance(stored, bool | int | float | str):
        return stored
    [(kind, content)] = stored.items()
    return _READERS[kind](content)


StoredValue = Annotated[
    Value,
    PlainValidator(lambda given: restore_value(given) if isinstance(given, Mapping | list | None) else given),
    PlainSerializer(store_value),
]


def store_condition(condition: Condition) -> dict[str, Any]:
    stored: dict[str, Any] = {"column": condition.column}
    match condition:
        case Interval(low=low, high=high):
            ends = {"at_least": low, "at_most" if condition.includes_high else "below": high}
            stored |= {key: store_value(end) for key, end in ends.items() if end is not None}
        case ValueSet():
            stored["not_in" if condition.negated else "in"] = list(map(store_value, condition.values))
            if condition.ends:
                stored["ends"] = [store_value(end) for end in condition.ends]
        case Missing():
            stored["missing"] = not condition.negated
            if condition.is_number:
                stored["is_number"] = True
        case CalendarRange(part=part):
            stored[part.period] = [condition.first, condition.last]
            if part.zone:
                stored["zone"] = part.zone
        case HasTag(tag=tag):
            stored["not_contains" if condition.negated else "contains"] = tag.value
            if tag.splitting:
                stored |= asdict(tag.splitting)
    return stored | {"storage": condition.storage}


def restore_condition(stored: Mapping[str, Any]) -> Condition:
    try:
        return _restore(stored)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise StriateError(
            f"{str(stored)[:200]} is not a condition. One has a 'column' and either 'at_least', 'below' or "
            "'at_most'; a list under 'in' or 'not_in'; 'missing'; 'contains' or 'not_contains'; or the first "
            "and the last 'weekday', 'hour', 'month' or 'day'."
        ) from error


def _restore(stored: Mapping[str, Any]) -> Condition:
    column, keys = stored["column"], set(stored) - {"column", "storage"}
    if not isinstance(column, str) or stored.get("storage", "float") not in get_args(Storage):
        raise TypeError
    if keys <= {"missing", "is_number"} and isinstance(stored["missing"], bool):
        return Missing(
            column, not stored["missing"], stored.get("storage", "text"), bool(stored.get("is_number"))
        )
    if keys & set(CYCLES):
        return _restore_range(stored, keys)
    if keys & {"contains", "not_contains"}:
        return _restore_tag(stored, keys)
    if keys - {"ends"} in ({"in"}, {"not_in"}) and isinstance(
        listed := stored.get("in", stored.get("not_in")), list
    ):
        values = tuple(map(restore_value, listed))
        first, last = (
            None if end is None else restore_value(end) for end in stored.get("ends", (None, None))
        )
        ends = (first, last) if "ends" in stored else None
        storage = stored.get("storage") or _likely_storage(values[0])
        return ValueSet(column, values, "not_in" in stored, storage, ends)
    bounds = {key: restore_value(stored[key]) for key in keys}
    if not (keys <= {"at_least", "below"} or keys <= {"at_least", "at_most"}):
        raise KeyError
    if any(isinstance(end, str | bool) or end != end for end in bounds.values()):
        raise TypeError
    storage = stored.get("storage", _likely_storage(next(iter(bounds.values()))))
    return Interval(
        column, bounds.get("at_least"), bounds.get("below", bounds.get("at_most")), "at_most" in keys, storage
    )


def _restore_range(stored: Mapping[str, Any], keys: set[str]) -> CalendarRange:
    [period], zone = keys - {"zone"}, stored.get("zone")
    part, (first, last) = CalendarPart(cast(Period, period), zone), stored[period]
    storage = stored.get("storage", "datetime-utc" if zone else "datetime")
    if not all(type(end) is int and end in part.cycle.numbers for end in (first, last)):
        raise ValueError
    if storage not in (*CALENDAR, "time") or (storage == "datetime-utc") != (zone is not None):
        raise ValueError
    if zone is not None and offset_of(zone) is None:
        ZoneInfo(zone)  # Refuses an unknown name.
    return CalendarRange(stored["column"], part, first, last, storage)


def _restore_tag(stored: Mapping[str, Any], keys: set[str]) -> HasTag:
    [key], separator = keys - {"separator", "brackets"}, stored.get("separator")
    splitting = None if separator is None else Splitting(separator, bool(stored.get("brackets")))
    if type(tag := stored[key]) not in (str, int):
        raise TypeError
    if splitting and (separator not in list(SEPARATORS) or separator in str(tag) or not splitting.key(tag)):
        raise ValueError
    return HasTag(stored["column"], Tag(tag, splitting), key == "not_contains")


def _likely_storage(value: Value) -> Storage:
    """For a condition that was written by hand, and so names none."""
    if isinstance(value, datetime) and value.tzinfo:
        return "datetime-utc"
    return _STORAGES.get(type(value), "float")
