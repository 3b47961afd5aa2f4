"""The dialects of SQL. They stand apart so that the command line can list them without loading a library."""

from typing import Literal

Dialect = Literal["duckdb", "sqlite", "postgres", "mysql", "tsql", "bigquery", "snowflake", "spark"]
