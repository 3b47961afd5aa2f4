"""One column's buckets: sets of its codes, and their description in its own values."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from striate.arrays import Codes
from striate.data.column import Column
from striate.data.storage import Value, from_number
from striate.rules.conditions import Condition, ValueSet
from striate.rules.rule import Rule
from striate.rules.selectors import Selector, code_range, code_span, to_condition
from striate.rules.stored import store_value

# One change to one column's buckets, as plain JSON. `edits.py` lists the operations.
Edit = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Partition:
    """`groups` are sets of codes, bit c for code c. Missing values are one more bucket, numbered last.

    The groups of a numeric or date column are runs, in order. The rows of `deleted` buckets do not count.
    """

    column: Column
    groups: tuple[int, ...]
    deleted: frozenset[int] = frozenset()

    @classmethod
    def of_runs(cls, column: Column, starts: list[int]) -> "Partition":
        """`starts` are the first codes of all runs but the first."""
        return cls(column, tuple(map(code_range, [0, *starts], [*starts, column.bins])))

    def __len__(self) -> int:
        """The missing bucket counts only if the column has missing values."""
        return len(self.groups) + self.column.has_missing

    def codes(self, bucket: int) -> int:
        return self.groups[bucket] if bucket < len(self.groups) else 1 << self.column.bins

    @cached_property
    def lookup(self) -> Codes:
        """Each code's bucket."""
        code_sets = np.frombuffer(b"".join(group.to_bytes(32, "little") for group in self.groups), np.uint8)
        holds = np.ones((len(self.groups) + 1, 256), np.uint8)
        holds[:-1] = np.unpackbits(code_sets, bitorder="little").reshape(-1, 256)
        return np.asarray(holds.argmax(axis=0).astype(np.uint8))

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """One for each bucket."""
        return tuple(Rule((describe(self.column, self.codes(bucket)),)) for bucket in range(len(self)))

    @property
    def edges(self) -> list[float]:
        """The `cuts`, as the numbers that the column's own edges are."""
        return [self.column.edges[code_span(group)[0] - 1].item() for group in self.groups[1:]]

    @property
    def cuts(self) -> list[Value]:
        """The boundaries of a numeric or date column. Each belongs to the bucket above it."""
        return [from_number(edge, self.column.type.storage) for edge in self.edges]

    def values(self, bucket: int) -> list[Value]:
        """The values in a bucket of a column that is not cut at boundaries."""
        return [level for code, level in enumerate(self.column.levels) if self.codes(bucket) >> code & 1]

    def to_edit(self) -> Edit:
        """The one edit that gives this column these buckets, also in a table with other rows."""
        edit: dict[str, Any] = {"column": self.column.name, "op": "set"}
        if self.column.type.has_edges:
            edit["cuts"] = [store_value(cut) for cut in self.cuts]
        else:
            buckets = range(len(self.groups))
            edit["groups"] = [[store_value(value) for value in self.values(bucket)] for bucket in buckets]
            if self.column.has_other:
                edit["rest"] = int(self.lookup[len(self.column.levels)])
        return edit | ({"deleted": sorted(self.deleted)} if self.deleted else {})


def describe(column: Column, codes: int) -> Condition:
    """The shortest condition for the missing code alone, or for a set of the others."""
    is_present = not codes >> column.bins
    if column.is_ordered and is_present and codes != code_range(*code_span(codes)):
        values = tuple(level for code, level in enumerate(column.levels) if codes >> code & 1)
        return ValueSet(column.name, values, storage=column.type.storage)
    if len(column.levels) == 1 and is_present and not column.has_other:
        return ValueSet(column.name, column.levels, storage=column.type.storage)
    count = codes.bit_count()
    negated = not column.is_ordered and count > 3 and 2 * count > column.bins
    return to_condition(column, Selector(0, codes, negated))
