"""Whether a column of text is dates, and in which order day, month and year stand."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from striate.data.files.column import TextColumn
from striate.data.files.dates import LAST_SHORT_YEAR, ORDERS, DateShape, date_shape, date_type
from striate.data.files.reading import Reading
from striate.data.files.wording import option
from striate.errors import StriateError


def date_readings(column: TextColumn, date_format: str | None) -> dict[str, Reading]:
    """The reading for each order that the values allow; none if they are not dates."""
    dates = {shape: date for shape in column.values if (date := date_shape(shape))}
    if date_format and column.values:
        # The format's order also settles the file's other dates, which may have a time or another gap.
        order = "".join(re.findall("%-?([dmybB]|Y)", date_format)).lower().replace("b", "m")
        if len(dates) == len(column.values) and all(order in date.formats for date in dates.values()):
            return dict.fromkeys(ORDERS, _readings_by_order(column, dates)[order])
        given = _reading(column, [date_format], has_zone="%z" in date_format)
        if _reads_most(column, given):
            return dict.fromkeys(ORDERS, given)

    if 2 * sum(column.values[shape] for shape in dates) <= column.values.total():
        return {}
    if strays := column.values.keys() - dates.keys():
        raise column.stray_error("dates", column.first_of(strays))
    readings = _readings_by_order(column, dates)
    # Codes such as 20-45-77 have the shape of a date.
    if any("%y" in spelling for reading in readings.values() for spelling in reading.date_formats):
        readings = {order: reading for order, reading in readings.items() if _reads_most(column, reading)}
    return _possible(column, readings)


def settle_order(column: TextColumn, readings: dict[str, Reading], file_orders: set[str]) -> Reading:
    """Choose among the readings. `file_orders` are the orders that all of the file's columns allow."""
    left = {readings[order] for order in file_orders or readings}
    if len(left) == 1:
        return left.pop()
    first, *others = left
    for text in column.cleaned():
        if not all(first(text).equals(other(text)) for other in others):
            choices = " or ".join(sorted(option("date_format", reading.date_formats[0]) for reading in left))
            raise StriateError(
                f"Column {column.name!r} has dates such as {column.cite(text[0].as_py())}, and none shows "
                f"which part is the day. Pass {choices}."
            )
    return first


def check_dates(column: TextColumn, reading: Reading, text: pa.StringArray, dates: pa.Array) -> None:
    text = reading.cleaned(text)
    if dates.null_count > text.null_count:
        value = text.filter(dates.is_null()).drop_null()[0].as_py()
        raise column.stray_error(f"dates written as {reading.date_formats[0]}", value)


def _readings_by_order(column: TextColumn, dates: dict[str, DateShape]) -> dict[str, Reading]:
    zoned = [shape for shape, date in dates.items() if date.has_zone]
    if 0 < len(zoned) < len(dates):
        raise column.stray_error("times with a time zone", column.first_of(dates.keys() - zoned))

    return {
        order: _reading(column, sorted({date.formats[order] for date in dates.values()}), bool(zoned))
        for order in ORDERS
        if all(order in date.formats for date in dates.values())
    }


def _reading(column: TextColumn, formats: Sequence[str], has_zone: bool) -> Reading:
    note = ""
    if any("%y" in date_format for date_format in formats):
        note = f"Two-digit years were read as {LAST_SHORT_YEAR - 99} to {LAST_SHORT_YEAR}: {{}}."
    return replace(column.typed(date_type(formats, has_zone)), date_formats=tuple(formats), note=note)


def _reads_most(column: TextColumn, reading: Reading) -> bool:
    first = next(text for text in column.cleaned() if len(text))[:1000]
    return bool(2 * reading(first).null_count < len(first))


def _possible(column: TextColumn, readings: dict[str, Reading]) -> dict[str, Reading]:
    """Read on until one reading is left. Whatever that one cannot read is reported by `check_dates`."""
    if len(set(readings.values())) > 1:
        for text in column.cleaned():
            failures = {order: reading(text).null_count for order, reading in readings.items()}
            fewest = min(failures.values())
            readings = {order: reading for order, reading in readings.items() if failures[order] == fewest}
            if fewest:
                reading = next(iter(readings.values()))
                check_dates(column, reading, text, reading(text))
            if len(set(readings.values())) == 1:
                break
    return readings
