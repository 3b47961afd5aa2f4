"""Dates and times as people write them: 2024-01-31, 31/01/2024 14:05, Jan 31, 2024, 31-Jan-24."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa

from striate.errors import StriateError

ORDERS = ("dmy", "mdy", "ymd")
LAST_SHORT_YEAR = 2039

_MONTHS = "january february march april may june july august september october november december"
_TWO, _FOUR = "[09]{1,2}", "[09]{4}"
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split())
_FIELD = f"{_FOUR}|{_TWO}|{_MONTH}"
_DATE = re.compile(
    rf"({_FIELD})([-/. ]|\. )({_FIELD})([-/. ]|[,.] )({_FIELD})"
    rf"(?:(T|,? +){_TWO}:[09]{{2}}(:[09]{{2}})?([.,][09]+)?( ?[ap]m)?"
    r"( ?(?:Z|UTC|GMT|[-+][09]{2}:?(?:[09]{2})?))?)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class DateShape:
    """`formats` holds a strptime format for each order of day, month and year that the shape allows."""

    formats: dict[str, str]
    has_zone: bool


@lru_cache(maxsize=1 << 14)
def date_shape(shape: str) -> DateShape | None:
    parts = _DATE.fullmatch(shape)
    if not parts:
        return None
    first, gap, second, next_gap, third, before_time, seconds, fraction, half_day, zone = parts.groups("")
    fields = first, second, third
    time = ""
    if before_time:
        time = before_time + ("%I:%M" if half_day else "%H:%M") + (seconds and ":%S")
        time += fraction and fraction[0] + ("%f" if len(fraction) <= 7 else "%n")
        time += re.sub(r"\S+", "%p", half_day) + re.sub(r"[-+].*", "%z", zone)
    formats = {}
    for order in _orders(fields, gap, next_gap):
        codes = [_code(role, text) for role, text in zip(order, fields, strict=True)]
        if all(codes):
            formats[order] = f"{codes[0]}{gap}{codes[1]}{next_gap}{codes[2]}{time}"
    if len(formats) == 1:
        formats = dict.fromkeys(ORDERS, *formats.values())
    return DateShape(formats, bool(zone)) if formats else None


def _orders(fields: tuple[str, str, str], gap: str, next_gap: str) -> tuple[str, ...]:
    lengths = [len(text) for text in fields]
    if lengths[0] == 4 and fields[0].isdigit():
        return ("ymd",) if gap == next_gap else ()
    if not "".join(fields).isdigit():
        return "dmy", "mdy"
    if gap != next_gap or gap == " ":
        return ()
    if "." in gap:  # 1.2.10 is a version
        return ("dmy",) if lengths[2] == 4 or lengths == [2, 2, 2] else ()
    return ORDERS if gap == "-" else ("dmy", "mdy")


def _code(role: str, text: str) -> str:
    if not text.isdigit():
        return "" if role != "m" else "%b" if len(text) == 3 else "%B"
    if role == "y":
        return {2: "%y", 4: "%Y"}.get(len(text), "")
    return f"%{role}" if len(text) <= 2 else ""


def date_type(formats: Iterable[str], has_zone: bool) -> pa.DataType:
    if any(re.search("%-?[HIcX]", date_format) for date_format in formats):
        return pa.timestamp("us", "UTC" if has_zone else None)
    return pa.date32()


def parse_dates(text: pa.StringArray, formats: Collection[str], kind: pa.DataType) -> pa.Array:
    """Read each value by the first format that fits it. One that fits none becomes null."""
    if all(date_format.startswith("%Y-%m-%d") for date_format in formats):
        try:
            return text.cast(kind)
        except pa.ArrowInvalid:
            pass  # Arrow's cast is quick, but takes strict ISO 8601 only
    microseconds = _strptime(text, formats)
    return microseconds.cast(pa.timestamp("us", getattr(kind, "tz", None))).cast(kind)


def _strptime(text: pa.StringArray, formats: Collection[str]) -> pa.Int64Array:
    # Arrow's own strptime reads 31 February as 3 March, and no fractions of a second.
    import duckdb

    attempts = []
    for date_format in sorted(formats, key=lambda spelling: "%Y" in spelling):  # %Y would take 24 as a year
        time = f"try_strptime(text, {duckdb.ConstantExpression(date_format)})"
        if "%n" in date_format:
            time += "::TIMESTAMPTZ" if "%z" in date_format else "::TIMESTAMP"
        if "%y" in date_format:
            time += f" - to_years(if(year({time}) > {LAST_SHORT_YEAR}, 100, 0))"
        attempts.append(f"epoch_us({time})")
    with duckdb.connect(config={"enable_external_access": False, "threads": 1}) as connection:
        rows = connection.from_arrow(pa.table({"text": text}).__arrow_c_stream__())
        try:
            return rows.select(f"coalesce({', '.join(attempts)})").to_arrow_table()[0].combine_chunks()
        except duckdb.InvalidInputException as error:
            raise StriateError(
                f"The date format cannot be used. One that can is %d/%m/%Y. {error}"
            ) from error
