"""Runs a rule's SQL: on the real database where there is one, and else parsed back and run in DuckDB."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb
import psycopg
import pyarrow as pa
import pytest
import sqlglot
from psycopg import sql
from sqlglot import exp
from tzlocal import windows_tz

IMITATED = ("mysql", "tsql", "bigquery", "snowflake", "spark")
SESSION_ZONE = "Asia/Tokyo"


@contextmanager
def postgres_server():
    """A server of its own, which listens only on a socket in a temporary folder."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        (pytest.fail if os.environ.get("STRIATE_NEEDS_POSTGRES") else pytest.skip)(
            "PostgreSQL is not installed"
        )
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-locale")
        run("pg_ctl", "start", "--log=log", f"--options=-F -h '' -k {folder} -c timezone={SESSION_ZONE}")
        try:
            with psycopg.connect(host=folder, user="test", dbname="postgres", autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def postgres_type(kind):
    if pa.types.is_dictionary(kind):
        return postgres_type(kind.value_type)
    if pa.types.is_list(kind):
        return postgres_type(kind.value_type) + "[]"
    if pa.types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    if pa.types.is_decimal(kind):
        return f"numeric({kind.precision}, {kind.scale})"
    names = {
        "int8": "smallint",
        "int64": "bigint",
        "uint64": "numeric(20)",
        "double": "float8",
        "float": "real",
    }
    names |= {"string": "text", "date32[day]": "date", "time64[us]": "time", "duration[us]": "interval"}
    return names.get(str(kind), str(kind))


def in_postgres(connection, expression, table):
    """The expression's value for each row."""
    columns = [
        f"{sql.Identifier(field.name).as_string()} {postgres_type(field.type)}" for field in table.schema
    ]
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE t ({', '.join(columns)})")
        with cursor.copy("COPY t FROM STDIN") as copy:
            for row in table.to_pylist():
                copy.write_row(list(row.values()))
        return [row[0] for row in cursor.execute(f"SELECT {expression} FROM t")]


@cache
def _duckdb():
    """One for all examples, since connecting takes longer than a query."""
    connection = duckdb.connect()
    connection.execute(f"SET TimeZone = '{SESSION_ZONE}'")
    return connection


def in_duckdb(expression, table, dialect="duckdb"):
    if dialect != "duckdb":
        query = sqlglot.parse_one(f"SELECT ({expression})", dialect)
        for node in reversed(list(query.walk())):
            node.replace(_as_documented(node, dialect))
        expression = query.expressions[0].sql("duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE)
    return [
        row[0] for row in _duckdb().register("t", table).execute(f"SELECT {expression} FROM t").fetchall()
    ]


def _as_documented(node, dialect):
    """What sqlglot does not translate, by the meaning that the database's manual gives it."""

    def like(template, *parts):
        return exp.var(f"({template.format(*(part.sql('duckdb') for part in parts))})")

    name = node.name.upper() if isinstance(node, exp.Anonymous) else ""
    match node:
        case exp.Collate():
            return node.this
        case exp.Cast() if node.is_type("binary"):
            return node.this
        case exp.TryCast() if dialect == "tsql" and node.is_type("double", "float"):
            return like("nullif(TRY_CAST({} AS DOUBLE), 'nan')", node.this)
        case exp.TryCast() if node.is_type("bit"):
            return like("TRY_CAST({} AS BOOLEAN)", node.this)
        case exp.Cast() if dialect == "mysql" and node.this.name.endswith("+00:00"):
            return exp.cast(node.this, "timestamptz")
        case exp.Add() if dialect == "tsql" and (node.this.is_string or isinstance(node.this, exp.DPipe)):
            return exp.DPipe(this=node.this, expression=node.expression)
        case exp.DayOfWeek():
            return like("dayofweek({}) + 1", node.this)
        case exp.Extract() if node.name.upper() == "DAYOFWEEK":
            return like("dayofweek({}) + 1", node.expression)
        case exp.AtTimeZone() if dialect == "tsql":
            return like(f"{{}} AT TIME ZONE '{windows_tz.win_tz[node.args['zone'].name]}'", node.this)
        case exp.ConvertTimezone():
            return like(_in_zone(node.args["target_tz"].name), node.args["timestamp"])
        case exp.Datetime():
            return like(_in_zone(node.expression.name), node.this)
        case exp.Anonymous() if name == "SWITCHOFFSET":
            return like("({} AT TIME ZONE 'UTC') + to_minutes({})", *node.expressions)
    return node


def _in_zone(zone):
    if zone[0] in "+-":
        return f"({{}} AT TIME ZONE 'UTC') {zone[0]} INTERVAL '{zone[1:]}:00'"
    return f"{{}} AT TIME ZONE '{zone}'"
