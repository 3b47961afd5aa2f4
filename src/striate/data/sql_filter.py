"""The rows for which an SQL condition holds: the same ones in a file or a frame, on any machine, in any parts."""

import operator
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
lazy import duckdb
lazy import sqlglot
lazy from sqlglot import exp

from striate.arrays import Mask
from striate.data import buffers
from striate.data.reading import ColumnReading
from striate.data.storage import FLOATS, NUMBER_PATTERN, NUMBERS, Value, storage_of, to_numbers
from striate.errors import StriateError, listing

# NaN is made null, as it is in a file, so `isnan` has to look for that.
_SETUP = "SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; CREATE MACRO isnan(x) AS x IS NULL"
_TEXT = r"'((?:[^']|'')*)'"
_CALL = re.compile(rf'{_TEXT}|"?(\w+)"?\s*\(|"[^"]*"')
# Asking DuckDB which functions are volatile takes longer than most filters.
_USUAL_CALLS = ("", "in", "not", "and", "or", "isnan")
_COMPARISONS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


@dataclass(frozen=True)
class SqlFilter:
    """DuckDB runs the condition. `numbers` are the columns of text that are analysed as numbers."""

    condition: str
    columns: Sequence[str]
    numbers: Collection[str] = ()
    readings: Mapping[str, ColumnReading] = field(default_factory=dict, compare=False)

    def sql(self) -> str:
        return self.condition

    def mask(self, data: pa.Table) -> Mask:
        data = data.select(list(self.columns))
        with _connection() as connection:
            try:
                _check_repeatable(self.condition)
                condition = duckdb.SQLExpression(self._with_joined_labels())
                rows = connection.from_arrow(self._as_needed(connection, condition, data))
                return buffers.to_mask(rows.select(condition).to_arrow_table().column(0))
            except duckdb.Error as error:
                cause = " ".join(str(error).split("\n\nLINE")[0].split())
                is_misread = isinstance(error, duckdb.ProgrammingError | duckdb.DataError)
                if is_misread and (quoted := _quoted(self.condition, data.schema)) != self.condition:
                    with suppress(duckdb.Error):
                        self._as_needed(connection, duckdb.SQLExpression(quoted), data[:0])
                        cause = f"SQL needs quotes around texts, and around some names. Write: {quoted}"
                raise StriateError(f"The SQL condition {self.condition!r} does not run. {cause}") from error

    def _as_needed(
        self, connection: duckdb.DuckDBPyConnection, condition: duckdb.Expression, data: pa.Table
    ) -> pa.Table:
        """Columns are numbers where Striate takes them so, unless the condition fits only the other sort."""
        storages = {name: storage_of(data.schema.field(name).type) for name in self.columns}
        usual = {name for name in self.columns if storages[name] in NUMBERS or name in self.numbers}
        either = [name for name in self.columns if name in usual or storages[name] == "text"]
        is_named = [name for name in either if name.casefold() in self.condition.casefold()]
        errors = []
        for changed in [[], *([name] for name in is_named), is_named]:
            numbers = usual.symmetric_difference(changed)

            def converted(table: pa.Table, numbers: set[str] = numbers) -> pa.Table:
                columns = [_converted(table[name], name, name in numbers) for name in self.columns]
                return pa.table(columns, list(self.columns))

            try:
                _check_binds(connection.from_arrow(converted(data[:0])), condition)
            except duckdb.BinderException as error:
                errors.append(error)
            else:
                return converted(data)
        raise errors[0]

    def _with_joined_labels(self) -> str:
        """With `city = 'PARIS'` as `city = 'Paris'`, if that is the label of both spellings."""
        labels = {
            name.casefold(): {
                cell: label for label, cells in reading.spellings.items() for cell in cells if cell != label
            }
            for name, reading in self.readings.items()
        }
        texts = {text.replace("''", "'") for text in re.findall(_TEXT, self.condition)}
        if all(texts.isdisjoint(cells) for cells in labels.values()):
            return self.condition
        try:
            tree = sqlglot.parse_one(self.condition, "duckdb")
        except sqlglot.errors.SqlglotError:
            return self.condition
        for comparison in tree.find_all(exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In):
            sides = list(comparison.iter_expressions())
            for column in (side for side in sides if isinstance(side, exp.Column)):
                for text in (side for side in sides if side.is_string):
                    text.set("this", labels.get(column.name.casefold(), {}).get(text.name, text.name))
        return tree.sql("duckdb")


def in_level_order(condition: str, orders: Mapping[str, Sequence[Value]]) -> str:
    """With `grade >= 'mid'` as `grade IN ('mid', 'high')`, since SQL would compare the levels by the alphabet."""
    unsorted = {
        name.casefold(): order for name, order in orders.items() if list(order) != sorted(order, key=str)
    }
    if not unsorted:
        return condition

    def listed(node: exp.Expression) -> exp.Expression:
        if node.key not in (*_COMPARISONS, "between"):
            return node
        sides = [side.unnest() for side in node.iter_expressions()]
        columns = [side for side in sides if not side.is_string]
        if len(columns) != 1 or not isinstance(column := columns[0], exp.Column):
            return node
        if not (levels := unsorted.get(column.name.casefold())):
            return node
        if strangers := [side.name for side in sides if side.is_string and side.name not in levels]:
            raise StriateError(
                f"{strangers[0]!r} is not a level of {column.name!r}, whose order is {listing(levels, 20)}."
            )

        def holds(place: int) -> bool:
            first, *others = (place if side is column else levels.index(side.name) for side in sides)
            return others[0] <= first <= others[1] if others[1:] else _COMPARISONS[node.key](first, *others)

        chosen = [level for place, level in enumerate(levels) if holds(place)]
        return column.isin(*chosen) if chosen else column.neq(column)  # Null stays null.

    with suppress(sqlglot.errors.SqlglotError):  # DuckDB will say what is wrong.
        tree = sqlglot.parse_one(condition, "duckdb")
        if (changed := tree.transform(listed)) != tree:
            return changed.sql("duckdb")
    return condition


@contextmanager
def _connection() -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect(config={"enable_external_access": False}) as connection:
        yield connection.execute(_SETUP)


def _check_binds(rows: duckdb.DuckDBPyRelation, condition: duckdb.Expression) -> None:
    if [str(kind) for kind in rows.select(condition).types] != ["BOOLEAN"]:
        raise duckdb.Error("It must be true or false for each row.")
    try:
        rows.filter(condition)
    except duckdb.BinderException as error:  # Its answer would depend on where the table is cut into parts.
        raise duckdb.Error(
            "It must be true or false for each row by itself. Add an aggregate or a window function as a column first."
        ) from error


def _check_repeatable(condition: str) -> None:
    """A condition may be run several times, and is saved with its result."""
    for _, name in _CALL.findall(condition):
        if name.lower() not in _USUAL_CALLS and name.lower() in _volatile_functions():
            raise duckdb.Error(
                f"{name}() would choose other rows each time. For a sample, use a column: hash(id) % 10 = 0."
            )


@cache
def _volatile_functions() -> set[str]:
    with _connection() as connection:
        found = connection.sql("SELECT function_name FROM duckdb_functions() WHERE stability = 'VOLATILE'")
        return {name for (name,) in found.fetchall()}


def _converted(values: pa.ChunkedArray, name: str, as_number: bool) -> pa.ChunkedArray:
    storage = storage_of(values.type)
    if as_number and storage == "text":
        values, storage = pa.chunked_array([buffers.from_numbers(to_numbers(values, name).floats())]), "float"
    if storage in FLOATS and pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), pa.nulls(len(values), values.type), values)
    return values.cast(pa.string()) if storage in NUMBERS and not as_number else values


def _quoted(printed: str, schema: pa.Schema) -> str:
    """A guess at the SQL of a printed rule. It is only shown, since a mistyped name would pass for a text."""
    names = "|".join(map(re.escape, sorted(schema.names, key=len, reverse=True)))
    form = rf"(?:([^<=>]+?) <= )?({names}) (is not|is|not in|in|!=|[<>]?=|[<>]) (.+)"

    def in_sql(found: re.Match[str]) -> str:
        low, name, sign, rest = found.groups()
        column, is_number = (
            '"' + name.replace('"', '""') + '"',
            storage_of(schema.field(name).type) in NUMBERS,
        )

        def value(text: str) -> str:
            text = re.sub(r"""^"(.*)"$|^'(.*)'$""", r"\1\2", text.strip()).removesuffix(" UTC")
            is_bound = sign[0] in "<>" and re.fullmatch(NUMBER_PATTERN, text)
            return text if is_number or is_bound else "'" + text.replace("'", "''") + "'"

        if sign.startswith("is"):
            return f"{column} {sign.upper()} {rest.replace('missing', 'NULL')}"
        if sign.endswith("in"):
            listed = re.findall(r' *("[^"]*"|[^,]+)', rest.strip("{}()"))
            return f"{column} {sign.upper()} ({', '.join(map(value, listed))})"
        return (f"{column} >= {value(low)} AND " if low else "") + f"{column} {sign} {value(rest)}"

    pieces = re.split(rf" (?:and|AND) (?=(?:[\d:. +TUC-]+ <= )?(?:{names}) )", printed)
    found = [re.fullmatch(form, piece) for piece in pieces]
    return " AND ".join(in_sql(one) for one in found if one) if all(found) else printed
