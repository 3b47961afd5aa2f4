"""The three kinds of condition, each as text and as a mask. A missing value satisfies only `Missing`."""

from dataclasses import dataclass
from datetime import datetime, time

import numpy as np
import pyarrow as pa

from striate.arrays import Mask
from striate.data import buffers
from striate.data.labels import to_labels
from striate.data.numbers import to_numbers
from striate.data.storage import FLOATS, NUMBERS, Storage, Value, storage_of, to_number
from striate.errors import StriateError
from striate.wording import printable

_HOLDS: dict[Storage | None, str] = {
    **dict.fromkeys(NUMBERS, "numbers"),
    **dict.fromkeys(("date", "datetime"), "dates"),
    "datetime-utc": "dates with a time zone",
    "time": "times of day",
    "duration": "durations",
    "boolean": "true and false",
    "text": "text",
    None: "values that cannot be compared",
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
        listed = ", ".join(spell(value) for value in self.values)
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


Condition = Interval | ValueSet | Missing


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
    expected, found = (_HOLDS[storage] for storage in (compared_as(condition), storage_of(values.type)))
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
