"""Conditions as SQL that selects exactly the rows of their masks."""

import math
from datetime import date, datetime, time, timedelta

from striate.data.storage import FLOATS, Storage, Value, to_number
from striate.rules.conditions import Condition, Interval, Missing, ValueSet, compared_as

DIALECTS = ("duckdb", "sqlite")


def condition_sql(condition: Condition, dialect: str) -> str:
    # SQLite takes a name in double quotes for a text, and says nothing, if there is no such column.
    quote = '"' if dialect == "duckdb" else "`"
    name, storage = quote + condition.column.replace(quote, 2 * quote) + quote, compared_as(condition)
    if storage != condition.storage:
        name = _text_as_number(name, dialect)
    # DuckDB keeps NaN apart from null, above every number. SQLite stores it as null.
    has_nan = dialect == "duckdb" and storage in FLOATS
    not_nan = f" AND NOT isnan({name})" if has_nan else ""
    if dialect == "sqlite" and storage in ("date", "datetime", "datetime-utc", "time"):
        name = f"julianday({name})"  # SQLite keeps moments as text, in several spellings.

    def literal(value: Value | None) -> str:
        return _literal(value, storage, dialect)

    match condition:
        case Missing(negated=True):
            return f"{name} IS NOT NULL{not_nan}"
        case Missing():
            return f"({name} IS NULL OR isnan({name}))" if has_nan else f"{name} IS NULL"
        case ValueSet(values=(), negated=negated):
            return f"{name} IS NOT NULL{not_nan}" if negated else "FALSE"
        case ValueSet(values=values, negated=negated):
            if len(values) == 1:
                test = f"{'<>' if negated else '='} {literal(values[0])}"
            else:
                test = f"{'NOT IN' if negated else 'IN'} ({', '.join(map(literal, values))})"
            return f"{name} {test}{not_nan if negated else ''}"
        case Interval(low=low, high=high):
            if condition.is_point:
                return f"{name} = {literal(low)}"
            if high is None:
                return f"{name} >= {literal(low)}{not_nan}"
            start = "" if low is None else f"{name} >= {literal(low)} AND "
            return f"{start}{name} {condition.high_sign} {literal(high)}"


def _text_as_number(name: str, dialect: str) -> str:
    if dialect == "duckdb":
        return f"TRY_CAST({name} AS DOUBLE)"
    return f"(CASE WHEN {name} GLOB '*[0-9]*' THEN CAST({name} AS REAL) END)"


def _literal(value: Value | None, storage: Storage, dialect: str) -> str:
    match value:
        case bool():
            return str(value).upper()
        case str():
            nul = "' || chr(0) || '" if dialect == "duckdb" else "' || char(0) || '"
            return "'" + value.replace("'", "''").replace("\0", nul) + "'"
        case timedelta():
            microseconds = to_number(value)
            return f"to_microseconds({microseconds})" if dialect == "duckdb" else str(microseconds)
        case date() | time():
            if dialect == "sqlite":
                return f"julianday('{value}')"
            if isinstance(value, datetime):
                return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value}'"
            # A bare text takes the column's type, which for times may be TIME or TIME_NS.
            return f"DATE '{value}'" if isinstance(value, date) else f"'{value}'"
        case float() if math.isinf(value):
            return f"'{value}'::DOUBLE" if dialect == "duckdb" else ("9e999" if value > 0 else "-9e999")
    # Without an exponent DuckDB reads a decimal, which it would round to a float32 column's precision,
    # and which it converts exactly only when it is short.
    text = repr(value)
    needs_double = storage == "float32" or (isinstance(value, float) and len(text) > 15)
    return text + "e0" if needs_double and "e" not in text else text
