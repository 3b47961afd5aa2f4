"""A rule: conditions that must all hold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from striate.arrays import Mask
from striate.data.options import TableOptions
from striate.data.preparing import read_columns
from striate.rules.conditions import Condition, Interval
from striate.rules.sql import condition_sql
from striate.rules.stored import restore_condition, store_condition


@dataclass(frozen=True)
class Rule:
    """A description of rows. Its text, SQL, stored form and mask all select the same ones."""

    conditions: tuple[Condition, ...] = ()

    @classmethod
    def from_conditions(cls, conditions: Iterable[Mapping[str, Any]]) -> "Rule":
        """From the stored form, such as `[{"column": "age", "at_least": 30}, {"column": "job", "in": ["admin"]}]`."""
        return cls(tuple(restore_condition(stored) for stored in conditions))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Rule":
        return cls.from_conditions(stored["conditions"])

    def to_dict(self) -> dict[str, Any]:
        conditions = [store_condition(condition) for condition in self.conditions]
        return {"text": self.text, "sql": self.sql(), "conditions": conditions}

    @property
    def text(self) -> str:
        return " and ".join(map(str, self.conditions)) or "all rows"

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(condition.column for condition in self.conditions))

    def sql(self, dialect: str = "duckdb") -> str:
        """A condition for a WHERE clause, in the dialect `duckdb` or `sqlite`."""
        return " AND ".join(condition_sql(condition, dialect) for condition in self.conditions) or "TRUE"

    def mask(self, data: Any) -> Mask:
        """For each row of a dataframe, file or Table, whether the rule holds."""
        labels = {
            c.column: "nominal"
            for c in self.conditions
            if c.storage == "text" and not isinstance(c, Interval)
        }
        table = read_columns(data, self.columns, TableOptions(types=labels))
        mask = np.ones(table.num_rows, bool)
        for condition in self.conditions:
            mask &= condition.mask(table.column(condition.column))
        return mask

    def __and__(self, other: "Rule") -> "Rule":
        return Rule(tuple(dict.fromkeys(self.conditions + other.conditions)))

    def __len__(self) -> int:
        return len(self.conditions)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Rule {self.text}>"
