"""A rule: conditions that must all hold."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
import pyarrow as pa
from pydantic_core import core_schema

from striate.arrays import Mask
from striate.data.files.inference import types_settled
from striate.data.frames import is_dask_frame
from striate.data.preparing import read_columns
from striate.data.reading import ColumnReading
from striate.data.streams import lazy_mask
from striate.data.table import Table
from striate.errors import StriateError, check_choice, import_extra
from striate.model import Flattening
from striate.options.table import FileOptions, TableOptions
from striate.rules.conditions import Condition, compared_as, restore_condition, store_condition
from striate.rules.expressions import WRITERS
from striate.rules.sql import case_sql, where_sql
from striate.rules.written import (
    Readings,
    as_read,
    as_written,
    caveats,
    for_new_file,
    labels_in,
    merged,
    readings_of,
)
from striate.runtime.threads import some_threads
from striate.wording import printable


def text_columns(conditions: Iterable[Condition]) -> list[str]:
    return [condition.column for condition in conditions if compared_as(condition) == "text"]


@contextmanager
def reading_for(
    labels: Iterable[str], data: Any, conventions: Mapping[str, Any] | None, given: Mapping[str, Any]
) -> Iterator[TableOptions]:
    """Yields options with which values mean what they did when the conditions were found.

    They are those `given` now, and for a file the `conventions` of the first one.
    The columns named in `labels` held text, and are not taken for numbers.
    """
    for name in given:
        check_choice("option", name, FileOptions.model_fields)
    if is_file := isinstance(data, str | os.PathLike):
        given = {**(conventions or {}), **given}
    elif given:
        raise StriateError(
            "Options for reading a file were given, but the data is not a file. Leave them out."
        )
    with types_settled(), some_threads() if is_file else nullcontext():
        yield TableOptions(types=dict.fromkeys(labels, "nominal"), **given)


@dataclass(frozen=True)
class Rule:
    """A description of rows. Its text, SQL, expressions, stored form and mask all select the same ones.

    `reading` holds the options that gave values their meaning in the file on which it was found, if any did.
    `written` tells how its columns were written there, so that all forms select those rows of that very file.
    """

    conditions: tuple[Condition, ...] = ()
    reading: Mapping[str, Any] | None = field(default=None, compare=False)
    written: Readings = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        given: Any = self.conditions
        if not (isinstance(given, tuple | list) and all(isinstance(part, Condition) for part in given)):
            raise StriateError(
                f"A Rule cannot be made of {str(given)[:80]!r}. Use `Rule.from_conditions`, as in "
                '[{"column": "age", "at_least": 30}], or give SQL such as "age >= 30" in place of the Rule.'
            )
        object.__setattr__(self, "conditions", tuple(given))

    @classmethod
    def on(cls, table: Table, conditions: Iterable[Condition]) -> Rule:
        """A rule that remembers how the table was read."""
        conditions = tuple(conditions)
        names = dict.fromkeys(condition.column for condition in conditions)
        return cls(conditions, table.reading, readings_of(table, names, labels_in(conditions)))

    @classmethod
    def from_conditions(cls, conditions: Iterable[Mapping[str, Any]]) -> Rule:
        """From the stored form, such as `[{"column": "age", "at_least": 30}, {"column": "job", "in": ["admin"]}]`."""
        return cls(tuple(map(restore_condition, conditions)))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Rule:
        reading = FileOptions(**stored["reading"]).conventions if "reading" in stored else None
        written = {
            name: ColumnReading.from_dict(one) for name, one in dict(stored.get("written", {})).items()
        }
        return cls(tuple(map(restore_condition, stored["conditions"])), reading, written)

    def to_dict(self) -> dict[str, Any]:
        conditions = [store_condition(condition) for condition in self.conditions]
        reading: dict[str, Any] = {"reading": dict(self.reading)} if self.reading else {}
        if self.written:
            reading["written"] = {name: one.to_dict() for name, one in self.written.items()}
        return {"text": self.text, "sql": self._saved_sql, "conditions": conditions, **reading}

    @cached_property
    def _saved_sql(self) -> str:
        """Most of the time that saving takes, and the workbench saves the same rules at every change."""
        return self.sql()

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda given: given if isinstance(given, Rule) else cls.from_dict(given),
            serialization=core_schema.plain_serializer_function_ser_schema(cls.to_dict),
        )

    @property
    def text(self) -> str:
        return " and ".join(map(str, self.conditions)) or "all rows"

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(condition.column for condition in self.conditions))

    def sql(self, dialect: str = "duckdb") -> str:
        """A condition for a WHERE clause, in one of the dialects.

        They are `duckdb`, `sqlite`, `postgres`, `mysql`, `tsql` (SQL Server), `bigquery`, `snowflake` and `spark`.
        """
        return where_sql(as_written(self.conditions, self.written), dialect)

    def expression(self, library: str) -> str:
        """Python source that needs no Striate: a `polars` expression, or a `pandas` mask of the frame `df`."""
        check_choice("dataframe library", library, WRITERS)
        return WRITERS[library](as_written(self.conditions, self.written))

    def to_polars(self) -> Any:
        """As a Polars expression, for `filter` and `with_columns`. It is never null."""
        # Names and values are in the source only as literals.
        return eval(self.expression("polars"), {"pl": import_extra("polars", "polars")})

    def mask(self, data: Any, **file_options: Any) -> Mask:
        """For each row of a dataframe, file or Table, whether the rule holds. A Dask one gives a Dask Series.

        A file is read as the one on which the rule was found, and with any `file_options`, such as `sheet`.
        """
        if "missing_values" in file_options and any(one.missing for one in self.written.values()):
            # They take the place of the first file's markers.
            unmarked = {name: one.model_copy(update={"missing": ()}) for name, one in self.written.items()}
            return Rule(self.conditions, self.reading, unmarked).mask(data, **file_options)
        with reading_for(text_columns(self.conditions), data, self.reading, file_options) as options:
            if is_dask_frame(data):
                return cast(Mask, lazy_mask(data, self.mask))
            earlier = for_new_file(self.written, labels_in(self.conditions))
            return self.holds(read_columns(data, self.columns, options, earlier))

    def holds(self, table: pa.Table) -> Mask:
        """The mask of an Arrow table that has the rule's columns."""
        mask = np.ones(table.num_rows, bool)
        for condition in self.conditions:
            mask &= condition.mask(self.values(table, condition.column))
        return mask

    def values(self, table: pa.Table, name: str) -> pa.ChunkedArray:
        """A column, with its labels spelt as the rule spells them."""
        reading = self._readings.get(name)
        return table.column(name) if reading is None else as_read(table.column(name), name, reading)

    @cached_property
    def _readings(self) -> Readings:
        return merged([self.written], labels_in(self.conditions))

    def __and__(self, other: Rule) -> Rule:
        conditions = tuple(dict.fromkeys(self.conditions + other.conditions))
        return Rule(conditions, self.reading or other.reading, merged([self.written, other.written]))

    def __bool__(self) -> bool:
        """Without conditions it is all rows, and so no less a rule."""
        return True

    def __len__(self) -> int:
        return len(self.conditions)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Rule {self.text}>"


def sql_caveats(rules: Iterable[Rule]) -> str:
    """Lines of comment for the top of a script, on the columns that it cannot read as the file has them."""
    return "".join(f"-- {printable(caveat)}\n" for caveat in caveats(merged(rule.written for rule in rules)))


def rules_sql(rules: Sequence[Rule], otherwise: str | None, dialect: str) -> str:
    """One CASE that names each row after the first rule that holds for it, below any caveats."""
    return sql_caveats(rules) + case_sql(
        [(rule.text, rule.sql(dialect)) for rule in rules], otherwise, dialect
    )


class RuleModel(Flattening):
    """A rule with figures. It is saved with the rule's keys among its own."""

    flattened = "rule"
    rule: Rule

    @property
    def text(self) -> str:
        return self.rule.text

    @property
    def sql(self) -> str:
        return self.rule.sql()
