"""Conditions as SQL that selects exactly the rows of their masks.

sqlglot quotes names and texts, and spells types and functions. What it cannot know is here: where a database
compares otherwise than Striate does. Importing it takes a sixth of a second, so nothing does until SQL is asked for.
"""

import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import get_args

lazy from sqlglot import exp
lazy from tzlocal import windows_tz

from striate.data.calendar import offset_of
from striate.data.storage import CALENDAR, FLOATS, NUMBER_PATTERN, NUMBERS, Storage, Value, to_number
from striate.data.tags import AS_LIST, Tag
from striate.errors import StriateError, listing
from striate.options.dialects import Dialect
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

_WITHOUT_NAN = _WITHOUT_ARRAYS = ("sqlite", "mysql", "tsql")
_STRFTIME = {"weekday": "%w", "hour": "%H", "month": "%m", "day": "%d"}
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
_TYPES: dict[Storage, str] = {
    "integer": "bigint",
    "boolean": "boolean",
    "date": "date",
    "datetime": "timestampntz",
    "datetime-utc": "timestamptz",
    "time": "time",
}
# The texts that can be cast, for the databases in which a failed cast is an error.
_PATTERNS = {**dict.fromkeys(NUMBERS, NUMBER_PATTERN), "boolean": f"(?i)^({'|'.join(_TRUTHS)})$"}
# Where a text is cut into several literals. Spark would put a setting in place of ${name}, sqlcmd one in place
# of $(name), and SQL Server drops a backslash at the end of a line.
_BREAKS = {"spark": r"|(?<=\$)(?=\{)", "tsql": r"|(?<=\$)(?=\()|(?<=\\)(?=[\r\n])"}


def where_sql(conditions: Iterable[tuple[Condition, Cleaning]], dialect: str) -> str:
    """A condition for a WHERE clause."""
    writer = _writer(dialect)
    tests = [writer.write(test) for pair in conditions for test in writer.tests(*pair)]
    return " AND ".join(tests) or writer.write(writer.always(True))


def case_sql(named: Iterable[tuple[str, str]], otherwise: str | None, dialect: str) -> str:
    """One CASE that gives each row the name of the first SQL condition that holds for it."""
    writer = _writer(dialect)
    whens = [f"  WHEN {where} THEN {writer.write(writer.text(name))}\n" for name, where in named]
    last = writer.write(exp.null() if otherwise is None else writer.text(otherwise))
    return f"CASE\n{''.join(whens)}  ELSE {last}\nEND" if whens else last


def column_sql(name: str, dialect: str) -> str:
    writer = _writer(dialect)
    return writer.write(writer.column(name))


def aliased(expression: str, name: str, dialect: str) -> str:
    return f"{expression} AS {column_sql(name, dialect)}"


def _writer(dialect: str) -> _Writer:
    if dialect not in get_args(Dialect):
        raise StriateError(
            f"There is no SQL dialect {dialect!r}. Choose from {listing(get_args(Dialect))}. "
            "SQL Server's is 'tsql'."
        )
    return _Writer(dialect)


@dataclass(frozen=True)
class _Writer:
    dialect: str

    def write(self, node: exp.Expr) -> str:
        return node.sql(self.dialect)

    def always(self, holds: bool) -> exp.Expr:
        # SQL Server has no truth values outside comparisons.
        return exp.Literal.number(1).eq(int(holds)) if self.dialect == "tsql" else exp.Boolean(this=holds)

    def tests(self, condition: Condition, cleaning: Cleaning) -> list[exp.Expr]:
        """All of them hold for the condition's rows."""
        values, storage = self.values(condition, cleaning)
        is_nan = self.is_nan(values) if storage in FLOATS else None
        # Most databases keep NaN apart from null, above every number.
        not_nan = [] if is_nan is None else [exp.Not(this=is_nan)]
        match condition:
            case Missing(negated=True) | ValueSet(values=(), negated=True):
                return [_is_not_null(values), *not_nan]
            case Missing():
                is_null = values.is_(exp.null())
                return [is_null if is_nan is None else exp.paren(exp.Or(this=is_null, expression=is_nan))]
            case ValueSet(values=()):
                return [self.always(False)]
            case ValueSet(values=listed, negated=negated):
                literals = [self.literal(value, storage) for value in listed]
                test = self.is_among(self.exact(values) if storage == "text" else values, literals, negated)
                return [test, *not_nan] if negated else [test]
            case Interval(low=low, high=high):
                if condition.is_point:
                    return [values.eq(self.literal(low, storage))]
                start: list[exp.Expr] = [] if low is None else [values >= self.literal(low, storage)]
                if high is None:
                    return [*start, *not_nan]
                end = self.literal(high, storage)
                return [*start, values <= end if condition.includes_high else values < end]
            case CalendarRange():
                return [self.is_in_range(values, condition)]
            case HasTag(tag=tag, negated=negated):
                return self.tag_tests(values, tag, negated)

    def values(self, condition: Condition, cleaning: Cleaning) -> tuple[exp.Expr, Storage]:
        """The column as the sort of value that the condition compares, and that sort."""
        values, storage = self.column(condition.column), compared_as(condition)
        if storage == "text":
            if cleaning.trims:  # A plain reader may have taken codes for numbers.
                is_text = isinstance(condition, ValueSet) and not cleaning.codes
                values = exp.Trim(this=values if is_text else exp.cast(values, "text"))
            return self.without(values, list(map(self.text, cleaning.markers))), storage
        if storage != condition.storage or cleaning.parses:
            storage = "float" if storage in NUMBERS and not needs_integers(condition) else storage
            values = self.parsed(values, storage)
        values = self.without(values, [self.literal(float(cell), "float") for cell in cleaning.markers])
        if self.dialect == "sqlite" and storage in (*CALENDAR, "time"):
            values = _call("julianday", values)  # SQLite keeps moments as text, in several spellings.
        return values, storage

    def column(self, name: str) -> exp.Expr:
        column = exp.column(name, quoted=True)
        # SQLite takes a name in double quotes for a text, and says nothing, if there is no such column.
        return exp.var(column.sql("mysql")) if self.dialect == "sqlite" else column

    def without(self, values: exp.Expr, markers: Sequence[exp.Expr]) -> exp.Expr:
        """Null in place of the markers."""
        if not markers:
            return values
        compared = self.exact(values) if markers[0].is_string else values
        if len(markers) == 1 and compared is values:
            return exp.Nullif(this=values, expression=markers[0])
        return exp.case().when(self.is_among(compared, markers, negated=True), values)

    def parsed(self, column: exp.Expr, storage: Storage) -> exp.Expr:
        """Null for a text that is no such value. The column may also hold such values already."""
        kind = _TYPES.get(storage, "double")
        text = exp.Trim(this=exp.cast(column, "text"))
        match self.dialect:
            case "sqlite" | "mysql" if storage == "boolean":
                truths = exp.case(exp.Lower(this=text))
                for cell, truth in _TRUTHS.items():
                    truths = truths.when(self.text(cell), exp.Boolean(this=truth))
                return truths
            case "sqlite" if storage not in NUMBERS:
                return text  # Its date functions give null.
            case "sqlite":
                fits: exp.Expr = exp.Glob(this=column.copy(), expression=self.text("*[0-9]*"))
            case "postgres" | "mysql":
                fits = exp.RegexpLike(this=text, expression=self.text(_PATTERNS.get(storage, r"^\d+[-:]")))
            case "tsql":  # A blank would become 0. Its floats lose digits as text, so they are not made text.
                return exp.case().when(text.neq(self.text("")), _try_cast(column, kind))
            # Snowflake tries only text. DuckDB 2.0 hands a bare TRY_CAST to its CSV reader, which then fails.
            case "duckdb" | "snowflake":
                return _try_cast(text, kind)
            case _:
                return _try_cast(column, kind)
        return exp.case().when(fits, exp.cast(column, kind))

    def is_in_range(self, moments: exp.Expr, condition: CalendarRange) -> exp.Expr:
        period, numbers = condition.part.period, condition.numbers
        moments = self.local(moments, condition.part.zone) if condition.part.zone else moments
        if self.dialect == "sqlite":
            part: exp.Expr = exp.cast(_call("strftime", self.text(_STRFTIME[period]), moments), "int")
            numbers = [number % 7 for number in numbers] if period == "weekday" else numbers
        elif period != "weekday":
            part = exp.Extract(this=exp.var(period.upper()), expression=moments)
        elif self.dialect == "tsql":  # Its own weekday depends on a setting. The year 1 began on a Monday.
            days = _call("DATEDIFF", exp.var("DAY"), self.moment(date.min), exp.cast(moments, "date"))
            part = exp.paren(days % 7) + 1
        elif self.dialect in ("duckdb", "postgres"):
            part = exp.Extract(this=exp.var("ISODOW"), expression=moments)
        elif self.dialect == "snowflake":
            part = _call("DAYOFWEEKISO", moments)
        else:  # These count from 1 for Sunday.
            numbers = [number % 7 + 1 for number in numbers]
            part = _call("DAYOFWEEK", moments)
            if self.dialect == "bigquery":
                part = exp.Extract(this=exp.var("DAYOFWEEK"), expression=moments)
        if len(numbers) > 2 and numbers == list(range(numbers[0], numbers[-1] + 1)):
            return part.between(numbers[0], numbers[-1])
        return self.is_among(part, [exp.Literal.number(number) for number in numbers])

    def local(self, instants: exp.Expr, zone: str) -> exp.Expr:
        """What the clocks of a zone show, whatever the zone of the session."""
        offset = timedelta(0) if zone in ("UTC", "Etc/UTC") else offset_of(zone)
        minutes = None if offset is None else offset // timedelta(minutes=1)
        match self.dialect:
            case "bigquery":
                return _call("DATETIME", instants, self.text(zone))
            case "spark":
                return _call("CONVERT_TIMEZONE", self.text(zone), instants)
            case "mysql":  # Offsets need no tables of zones.
                target = self.text("+00:00" if minutes == 0 else zone)
                return _call("CONVERT_TZ", instants, exp.var("@@session.time_zone"), target)
            case "sqlite" if minutes is not None:
                return _call("datetime", instants, self.text(f"{minutes:+} minutes"))
            case "tsql" if minutes is not None:
                return _call("SWITCHOFFSET", instants, exp.Literal.number(minutes))
            case "tsql" if zone in windows_tz.tz_win:
                return exp.AtTimeZone(this=instants, zone=self.text(windows_tz.tz_win[zone]))
            case "sqlite" | "tsql":
                raise StriateError(
                    f"The dialect {self.dialect!r} does not know the time zone {zone!r}. Convert the column to "
                    "local times or to UTC before the search, or choose another dialect."
                )
        name = self.text(zone if minutes is None else "UTC")
        if self.dialect == "snowflake":
            local = _call("CONVERT_TIMEZONE", name, instants)
        else:
            local = exp.AtTimeZone(this=instants, zone=name)
        shift = exp.Interval(this=self.text(str(minutes)), unit=exp.var("MINUTE"))
        return exp.paren(local) + shift if minutes else local

    def tag_tests(self, cells: exp.Expr, tag: Tag, negated: bool) -> list[exp.Expr]:
        if tag.splitting is None and self.dialect not in _WITHOUT_ARRAYS:
            value = self.literal(tag.value, "integer")
            has: exp.Expr = exp.ArrayContains(this=cells.copy(), expression=value, ensure_variant=True)
            if not negated:
                return [has]
            # A null among the tags makes the answer null in some databases.
            return [_is_not_null(cells), exp.Not(this=exp.Coalesce(this=has, expressions=[exp.false()]))]
        splitting = tag.splitting or AS_LIST  # Without arrays, a list is kept as JSON.
        for mark in splitting.ignored:
            cells = _call("REPLACE", cells, self.text(mark), self.text(""))
        end = self.text(splitting.separator)
        wrapped = exp.DPipe(this=exp.DPipe(this=end.copy(), expression=cells), expression=end)
        spelt = tag.value if tag.splitting else json.dumps(tag.value, ensure_ascii=False)
        wanted = self.text(splitting.separator + splitting.key(spelt) + splitting.separator)
        position = exp.StrPosition(this=self.exact(wrapped), substr=wanted)
        return [position.eq(0) if negated else position > 0]

    def is_nan(self, number: exp.Expr) -> exp.Expr | None:
        if self.dialect in _WITHOUT_NAN:
            return None
        if self.dialect in ("postgres", "snowflake"):  # They have no such function, but NaN equals itself.
            return number.eq(exp.cast(self.text("NaN"), "double"))
        return _call("is_nan" if self.dialect == "bigquery" else "isnan", number)

    def exact(self, text: exp.Expr) -> exp.Expr:
        """By default, MySQL and SQL Server take `a`, `A` and perhaps `á` for the same."""
        if self.dialect == "mysql":  # The first cast gives the text the literals' encoding.
            return exp.cast(exp.cast(text, "text"), "binary")
        if self.dialect == "tsql":
            return exp.Collate(
                this=exp.paren(text) if isinstance(text, exp.DPipe) else text.copy(),
                expression=exp.var("Latin1_General_100_BIN2"),
            )
        return text

    def is_among(self, values: exp.Expr, literals: Sequence[exp.Expr], negated: bool = False) -> exp.Expr:
        if len(literals) == 1:
            return (exp.NEQ if negated else exp.EQ)(this=values.copy(), expression=literals[0])
        # sqlglot would put the NOT first, where it is easily misread.
        return (exp.var(f"{self.write(values)} NOT") if negated else values).isin(*literals)

    def literal(self, value: Value | None, storage: Storage) -> exp.Expr:
        match value:
            case bool():
                return exp.Boolean(this=value)
            case str():
                return self.text(value)
            case timedelta():
                return self.duration(int(to_number(value)))
            case date() | time():
                return self.moment(value)
            case float() if math.isinf(value) and self.dialect not in _WITHOUT_NAN:
                return exp.cast(self.text(str(value)), "double")
            case float() if math.isinf(value):
                largest = "9e999" if self.dialect == "sqlite" else repr(sys.float_info.max)
                return exp.Literal(this=largest if value > 0 else f"-{largest}", is_string=False)
            case float() if self.dialect == "postgres" and storage == "integer" and abs(value) >= 2**53:
                return exp.cast(exp.Literal.number(repr(value)), "double")  # It would compare all digits.
        # Without an exponent a database reads a decimal, which it may round to a float32 column's precision,
        # and which it converts exactly only when it is short.
        text = repr(value)
        needs_double = storage == "float32" or (isinstance(value, float) and len(text) > 15)
        return exp.Literal(this=text + "e0" if needs_double and "e" not in text else text, is_string=False)

    def text(self, value: str) -> exp.Expr:
        first, *others = map(self._piece, re.split(r"(\x00)" + _BREAKS.get(self.dialect, ""), value))
        for piece in filter(None, others):
            first = exp.DPipe(this=first, expression=piece)
        assert first is not None
        return first

    def _piece(self, text: str | None) -> exp.Expr | None:
        if text == "\0" and self.dialect != "mysql":
            return exp.Chr(expressions=[exp.Literal.number(0)])
        if text and self.dialect == "tsql" and not text.isascii():
            return exp.National(this=text)
        return None if text is None else exp.Literal.string(text)

    def moment(self, value: date | time) -> exp.Expr:
        text = self.text(str(value))
        if self.dialect == "sqlite":
            return _call("julianday", text)
        if isinstance(value, time):  # A bare text takes the column's type, of which times have several.
            return text
        if not isinstance(value, datetime):
            return exp.cast(text, "date")
        if self.dialect == "mysql":  # Its default is whole seconds.
            return exp.cast(text, "datetime(6)")
        return exp.cast(text, "timestamptz" if value.tzinfo else "timestampntz")

    def duration(self, microseconds: int) -> exp.Expr:
        count = exp.Literal.number(microseconds)
        if self.dialect == "duckdb":
            return _call("to_microseconds", count)
        if self.dialect in ("postgres", "bigquery", "spark"):
            amount = self.text(str(microseconds)) if self.dialect == "postgres" else count
            return exp.Interval(this=amount, unit=exp.var("MICROSECOND"))
        return count


def _call(name: str, *arguments: exp.Expr) -> exp.Expr:
    """A function that sqlglot is to leave as it is."""
    return exp.Anonymous(this=name, expressions=[argument.copy() for argument in arguments])


def _try_cast(text: exp.Expr, to: str) -> exp.Expr:
    return exp.TryCast(this=text.copy(), to=exp.DataType.build(to), safe=True, requires_string=True)


def _is_not_null(values: exp.Expr) -> exp.Expr:
    return exp.Is(this=values, expression=exp.null(), negate=True)
