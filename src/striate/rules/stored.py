"""Conditions and values in the form that saved files hold."""

import math
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, get_args

from striate.data.storage import Storage, Value, to_number
from striate.errors import StriateError
from striate.rules.conditions import Condition, Interval, Missing, ValueSet


def _read_moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment


_READERS: dict[str, Callable[[Any], Value]] = {
    "datetime": _read_moment,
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


def store_condition(condition: Condition) -> dict[str, Any]:
    stored: dict[str, Any] = {"column": condition.column}
    match condition:
        case Interval(low=low, high=high):
            ends = {"at_least": low, "at_most" if condition.includes_high else "below": high}
            stored |= {key: store_value(end) for key, end in ends.items() if end is not None}
        case ValueSet():
            stored["not_in" if condition.negated else "in"] = [
                store_value(value) for value in condition.values
            ]
            if condition.ends:
                stored["ends"] = [store_value(end) for end in condition.ends]
        case Missing():
            stored["missing"] = not condition.negated
            if condition.is_number:
                stored["is_number"] = True
    return stored | {"storage": condition.storage}


def restore_condition(stored: Mapping[str, Any]) -> Condition:
    try:
        return _restore(stored)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise StriateError(
            f"{str(stored)[:200]} is not a condition. One has a 'column' and either 'at_least', 'below' or "
            "'at_most'; a list under 'in' or 'not_in'; or 'missing'."
        ) from error


def _restore(stored: Mapping[str, Any]) -> Condition:
    column, keys = stored["column"], set(stored) - {"column", "storage"}
    if not isinstance(column, str) or stored.get("storage", "float") not in get_args(Storage):
        raise TypeError
    if keys <= {"missing", "is_number"} and isinstance(stored["missing"], bool):
        return Missing(
            column, not stored["missing"], stored.get("storage", "text"), bool(stored.get("is_number"))
        )
    if keys - {"ends"} in ({"in"}, {"not_in"}) and isinstance(
        listed := stored.get("in", stored.get("not_in")), list
    ):
        values = tuple(restore_value(value) for value in listed)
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


def _likely_storage(value: Value) -> Storage:
    """For a condition that was written by hand, and so names none."""
    if isinstance(value, datetime) and value.tzinfo:
        return "datetime-utc"
    storages: dict[type, Storage] = {
        str: "text",
        bool: "boolean",
        date: "date",
        datetime: "datetime",
        time: "time",
        timedelta: "duration",
    }
    return storages.get(type(value), "float")
