"""Conditions as Python source for Polars and pandas that selects exactly the rows of their masks."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta

from striate.data.calendar import offset_of
from striate.data.storage import FLOATS, NUMBERS, Storage, Value, to_number
from striate.data.tags import Splitting, Tag
from striate.rules.conditions import (
    CalendarRange,
    Condition,
    HasTag,
    Interval,
    Missing,
    ValueSet,
    compared_as,
)
from striate.rules.written import Cleaning, needs_integers

_MAX_COMPARISONS = 12
# Each library would otherwise round the threshold to the column's precision, or refuse to compare with
# categories, other units and other time zones.
_POLARS_VALUES: dict[Storage, str] = {
    "float32": "{}.cast(pl.Float64)",
    "decimal": "{}.cast(pl.String).cast(pl.Float64)",
    "text": "{}.cast(pl.String)",
    "datetime": '{}.cast(pl.Datetime("us"))',
    "datetime-utc": '{}.cast(pl.Datetime("us", "UTC"))',
    "duration": '{}.cast(pl.Duration("us"))',
}
# From trimmed text, with null for what is no such value.
_POLARS_PARSED: dict[Storage, str] = {
    "integer": "{}.cast(pl.Int64, strict=False)",
    "float": "{}.cast(pl.Float64, strict=False)",
    "boolean": '{}.str.to_lowercase().replace_strict({{"true": True, "false": False}}, default=None)',
    "date": '{}.str.to_date("%Y-%m-%d", strict=False)',
    "datetime": '{}.str.to_datetime(time_unit="us", strict=False)',
    "datetime-utc": '{}.str.to_datetime(time_unit="us", time_zone="UTC", strict=False)',
    "time": "{}.str.to_time(strict=False)",
}
_PANDAS_VALUES: dict[Storage, str] = {
    "float": "{}.astype(float)",
    "float32": "{}.astype(float)",
    "decimal": '{}.astype("string").astype(float)',
    "text": '{}.astype("string")',
    "date": '{}.astype("datetime64[us]")',
    "datetime": '{}.astype("datetime64[us]")',
    "datetime-utc": "pd.to_datetime({}, utc=True)",
}
_PANDAS_PARSED: dict[Storage, str] = {
    "integer": 'pd.to_numeric({}, errors="coerce")',
    "float": 'pd.to_numeric({}, errors="coerce").astype(float)',
    "boolean": '{}.str.lower().map({{"true": True, "false": False}})',
    "date": 'pd.to_datetime({}, format="ISO8601", errors="coerce")',
    "datetime": 'pd.to_datetime({}, format="ISO8601", errors="coerce")',
    "datetime-utc": 'pd.to_datetime({}, format="ISO8601", errors="coerce", utc=True)',
    "time": 'pd.to_datetime({}, format="mixed", errors="coerce").dt.time',
}


def polars_source(conditions: Sequence[tuple[Condition, Cleaning]]) -> str:
    tests = [test for pair in conditions for test in _polars_tests(*pair)]
    return f"({' & '.join(tests)}).fill_null(False)" if tests else "pl.repeat(True, pl.len())"


def pandas_source(conditions: Sequence[tuple[Condition, Cleaning]]) -> str:
    tests = [test for pair in conditions for test in _pandas_tests(*pair)]
    return f"({' & '.join(tests)}).fillna(False).astype(bool)" if tests else "pd.Series(True, df.index)"


WRITERS = {"polars": polars_source, "pandas": pandas_source}


def _parsed_as(condition: Condition, cleaning: Cleaning) -> Storage | None:
    """What a column is to become that a dataframe may hold as text."""
    storage = compared_as(condition)
    if storage in ("text", "list", "duration"):
        return None
    if storage == condition.storage and not (cleaning.parses or cleaning.may_be_text):
        return None
    return "float" if storage in NUMBERS and not needs_integers(condition) else storage


def _markers(condition: Condition, cleaning: Cleaning) -> str:
    is_text = compared_as(condition) == "text"
    return f"[{', '.join(_literal(cell if is_text else float(cell)) for cell in cleaning.markers)}]"


def _polars_column(name: str) -> str:
    if name == "*" or (name.startswith("^") and name.endswith("$")):  # Polars takes these for patterns.
        name = "^" + re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name) + "$"
    return f"pl.col({name!r})"


def _polars_values(condition: Condition, cleaning: Cleaning) -> tuple[str, Storage]:
    cells, storage = _polars_column(condition.column), compared_as(condition)
    if parsed := _parsed_as(condition, cleaning):
        text = f"{cells}.cast(pl.String).str.strip_chars()"
        values, storage = _POLARS_PARSED[parsed].format(text), parsed
    else:
        values = _POLARS_VALUES.get(storage, "{}").format(cells)
        values += ".str.strip_chars(' ')" if cleaning.trims and storage == "text" else ""
    if storage in FLOATS:  # Polars sorts NaN above every number.
        values += ".fill_nan(None)"
    if cleaning.markers:
        compared = values if storage == "text" else f"{values}.cast(pl.Float64)"
        values = f"pl.when(~{compared}.is_in({_markers(condition, cleaning)})).then({values})"
    return values, storage


def _polars_tests(condition: Condition, cleaning: Cleaning) -> list[str]:
    values, storage = _polars_values(condition, cleaning)
    match condition:
        case Missing(negated=negated):
            return [f"{values}.is_{'not_' if negated else ''}null()"]
        case Interval():
            return _comparisons(values, condition, _polars_literal)
        case CalendarRange(part=part):
            if part.zone and (offset := offset_of(part.zone)) is not None:
                values = f"({values} + {_polars_literal(offset)})"
            elif part.zone:
                values += f".dt.convert_time_zone({part.zone!r})"
            return [f"{values}.dt.{part.period}().is_in({condition.numbers})"]
        case HasTag(tag=Tag(value=tag, splitting=Splitting() as splitting)):
            values += f".str.replace_many({list(splitting.ignored)}, ['']).str.split({splitting.separator!r})"
            test = f"{values}.list.contains({splitting.key(tag)!r})"
        case HasTag(tag=tag):
            test = f"{values}.cast(pl.List(pl.String)).list.contains({str(tag.value)!r})"
        case ValueSet(values=listed) if storage == "integer" and len(listed) > _MAX_COMPARISONS:
            # Python cannot compile a chain of thousands of comparisons.
            test = f"{values}.cast(pl.String).is_in({list(map(str, listed))})"
        case ValueSet(values=listed) if listed and storage not in ("text", "boolean"):
            # `is_in` takes neither expressions nor numbers of another type than the column's.
            test = "(" + " | ".join(f"({values} == {_polars_literal(value)})" for value in listed) + ")"
        case ValueSet(values=listed):
            test = f"{values}.is_in([{', '.join(map(_literal, listed))}])"
            if cleaning.codes:  # Polars reads 007 as a number.
                cells, codes = _polars_column(condition.column), list(map(float, cleaning.codes))
                is_number = f"pl.dtype_of({cells}).matches(pl.selectors.numeric())"
                test = f"({test} | {is_number} & {cells}.cast(pl.Float64, strict=False).is_in({codes}))"
    return [f"~{test}" if condition.negated else test]


def _pandas_column(name: str) -> str:
    # The label may be a number, a date or a tuple.
    frame = "df.set_axis(list(map(str, df.columns)), axis=1)" if re.match(r"-?\d|\(", name) else "df"
    return f"{frame}[{name!r}]"


def _pandas_values(condition: Condition, cleaning: Cleaning) -> str:
    values, storage = _pandas_column(condition.column), compared_as(condition)
    if parsed := _parsed_as(condition, cleaning):
        values = _PANDAS_PARSED[parsed].format(f'{values}.astype("string").str.strip()')
    else:
        if cleaning.date_format and storage != "time":  # pandas would put the month first.
            values = f"pd.to_datetime({values}, format={cleaning.date_format!r})"
        values = _PANDAS_VALUES.get(storage, "{}").format(values)
        values += ".str.strip(' ')" if cleaning.trims and storage == "text" else ""
    if cleaning.markers:
        values += f".mask(lambda cells: cells.isin({_markers(condition, cleaning)}))"
    return values


def _pandas_tests(condition: Condition, cleaning: Cleaning) -> list[str]:
    values = _pandas_values(condition, cleaning)
    match condition:
        case Missing(negated=negated):
            return [f"{values}.{'notna' if negated else 'isna'}()"]
        case Interval():
            return _comparisons(values, condition, _pandas_literal)
        case CalendarRange(storage="time"):
            return [f"{values}.map(lambda time: time.hour, na_action='ignore').isin({condition.numbers})"]
        case CalendarRange(part=part):
            values += f".dt.tz_convert({part.zone!r})" if part.zone else ""
            number = (
                f"({values}.dt.day_of_week + 1)" if part.period == "weekday" else f"{values}.dt.{part.period}"
            )
            return [f"{number}.isin({condition.numbers})"]
        case HasTag(tag=Tag(value=tag, splitting=splitting), negated=negated):
            if splitting:
                values += f".str.translate(str.maketrans('', '', {splitting.ignored!r}))"
                values, tag = f"{values}.str.split({splitting.separator!r})", splitting.key(tag)
            test = f"lambda tags: {tag!r} {'not in' if negated else 'in'} list(tags)"
            return [f"{values}.map({test}, na_action='ignore').eq(True)"]
        case ValueSet(values=listed, negated=negated):
            test = f"{values}.isin([{', '.join(map(_pandas_literal, listed))}])"
            if cleaning.codes:  # pandas reads 007 as a number, and as 7.0 if some are missing.
                cells = _pandas_column(condition.column)
                test = f"({test} | {cells}.isin({list(map(float, cleaning.codes))}))"
            return [f"{values}.notna()", f"~{test}"] if negated else [test]


def _comparisons(values: str, interval: Interval, literal: Callable[[Value], str]) -> list[str]:
    ends = (
        [("==", interval.low)]
        if interval.is_point
        else [(">=", interval.low), (interval.high_sign, interval.high)]
    )
    return [f"({values} {sign} {literal(end)})" for sign, end in ends if end is not None]


def _literal(value: Value) -> str:
    return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)


def _polars_literal(value: Value) -> str:
    match value:
        case datetime():
            parts = ", ".join(map(str, (*value.timetuple()[:6], value.microsecond)))
            return f"pl.datetime({parts}, time_zone='UTC')" if value.tzinfo else f"pl.datetime({parts})"
        case date():
            return f"pl.date({value.year}, {value.month}, {value.day})"
        case time():
            return f"pl.time({value.hour}, {value.minute}, {value.second}, {value.microsecond})"
        case timedelta():
            return f"pl.duration(microseconds={to_number(value)})"
    return _literal(value)


def _pandas_literal(value: Value) -> str:
    match value:
        case date():
            return f"pd.Timestamp('{value}')"
        case time():
            return f"pd.Timestamp('1970-01-01 {value}').time()"
        case timedelta():
            return f"pd.Timedelta({to_number(value)}, 'us')"
    return _literal(value)
