"""The analysis as SQL queries on a table named `data`."""

from contextlib import suppress
from copy import replace

lazy import sqlglot

from striate.data.filters import filters_on, mentions
from striate.data.storage import storage_of
from striate.errors import StriateError
from striate.exploration.state import State
from striate.rules.conditions import Interval, Missing
from striate.rules.rule import Rule, rules_sql, sql_caveats
from striate.rules.sql import column_sql
from striate.subgroups.segments import EVERYONE_ELSE
from striate.workbench.engine import Engine

_WITHOUT_IS_TRUE = ("tsql", "snowflake")


def sql_script(engine: Engine, state: State, dialect: str) -> str:
    """No comment holds a line break from the data, which would end it."""
    names = engine.exported_columns(state) if engine.choice(state).selected else []
    columns = ", ".join(column_sql(name, dialect) for name in names) or "*"
    active = _active(engine, state, dialect)

    def query(comment: str, selected: str, *conditions: str) -> str:
        where = "\n  AND ".join([*active, *conditions])
        return f"-- {comment}\nSELECT {selected}\nFROM data{where and '\nWHERE '}{where};\n"

    def segments(of: str, rules: list[Rule]) -> str:
        case = rules_sql(rules, EVERYONE_ELSE, dialect)
        return query(f"Each active row with its segment {of}.", f"data.*, {case} AS segment")

    queries = [
        query(f"The selected columns of the active rows, for {dialect}. The table is named data.", columns)
    ]
    for number, rule in enumerate(state.subgroups, 1):
        queries.append(query(f"Subgroup {number}, among the active rows.", "*", rule.sql(dialect)))
    if state.subgroups:
        with suppress(StriateError):  # Without rows that have a target there are no segments.
            rules = [state.subgroups[own.number - 1] for own in engine.segments(state) if own.number]
            queries.append(segments("of the search", rules))
    if state.compared and not state.compared.contrast.inside and state.compared.result.segment_rules:
        queries.append(segments("of the comparison", state.compared.result.segment_rules))
    return _caveats(engine, state) + "\n".join(queries)


def _caveats(engine: Engine, state: State) -> str:
    """Rules clean their columns as far as SQL can. The user's own conditions do not."""
    typed = [engine.setup.get("where"), engine.setup.get("drop_rows")]
    uncleaned = {
        name: replace(reading, is_converted=True)
        for name, reading in engine.table.source.readings.items()
        if mentions(typed, name)
        and (reading.is_converted or reading.is_padded or reading.missing or reading.spellings)
    }
    return sql_caveats([Rule(written=uncleaned), *state.subgroups, *(entry.rule for entry in state.filters)])


def _active(engine: Engine, state: State, dialect: str) -> list[str]:
    def fails(sql: str) -> str:
        """NOT would also drop the rows in which a column is null."""
        return (
            f"CASE WHEN {sql} THEN 1 ELSE 0 END = 0"
            if dialect in _WITHOUT_IS_TRUE
            else f"({sql}) IS NOT TRUE"
        )

    setup, table = engine.setup, engine.table
    # As they were run: an ordinal column, for one, compares by its order and not by the alphabet.
    kept, dropped = (
        [own.sql() for own in filters_on(table.source, table.types, setup.get(option))]
        for option in ("where", "drop_rows")
    )
    conditions = [f"({_translated(sql, dialect)})" for sql in kept]
    conditions += [fails(_translated(sql, dialect)) for sql in dropped]
    # A row whose weight or count is zero or missing is not in the table.
    for name in filter(None, [table.options.weights, table.options.counts]):
        storage = storage_of(table.source.schema.field(name).type)
        assert storage is not None
        conditions.append(Rule.on(table, [Missing(name, True, storage, storage == "text")]).sql(dialect))
        conditions.append(fails(Rule.on(table, [Interval(name, None, 0, True, storage)]).sql(dialect)))
    own = [(entry.keep, entry.rule.sql(dialect)) for entry in state.filters]
    return conditions + [sql if keep else fails(sql) for keep, sql in own]


def _translated(sql: str, dialect: str) -> str:
    """The user's own condition, which was written for DuckDB."""
    if dialect == "duckdb":
        return sql
    try:
        return sqlglot.parse_one(sql, "duckdb").sql(dialect, unsupported_level=sqlglot.ErrorLevel.RAISE)
    except sqlglot.errors.SqlglotError as error:
        raise StriateError(
            f"The table was opened with the condition {sql!r}, which cannot be put into {dialect}. Choose DuckDB."
        ) from error
