"""A boundary as text in an input field, and back."""

import math
from datetime import UTC, date, datetime, time, timedelta

from striate.data.column import Column
from striate.data.kinds import as_level
from striate.data.storage import CALENDAR, Value, from_number
from striate.errors import StriateError
from striate.rules.conditions import spell

_EXAMPLES = {"time": "a time such as 14:30", "duration": "a number of seconds"}


def show_bound(value: Value | None) -> str:
    if isinstance(value, timedelta):
        value = from_number(value.total_seconds(), "float")
    return "" if value is None else spell(value).removesuffix(" UTC")


def read_bound(column: Column, text: str) -> Value:
    storage, text = column.type.storage, text.strip().replace("−", "-")
    try:
        if storage == "date":
            return date.fromisoformat(text)
        if storage in CALENDAR:
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=(moment.tzinfo or UTC) if storage == "datetime-utc" else None)
        if storage == "time":
            return time.fromisoformat(text)
        number = as_level(text, "float")
        if not isinstance(number, int | float) or not math.isfinite(number):
            raise ValueError(text)
        return timedelta(seconds=number) if storage == "duration" else number
    except (OverflowError, ValueError) as error:
        usual = "a date such as 2024-03-31" if storage in CALENDAR else "a plain number such as 1234.5"
        raise StriateError(
            f"{text!r} cannot be a boundary of {column.name!r}. Give {_EXAMPLES.get(storage, usual)}."
        ) from error
