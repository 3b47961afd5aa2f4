"""What each kind of result needs of new rows, and what it adds to them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa

from striate.binning.result import BinnedColumn, Binning
from striate.data import buffers
from striate.data.files.strings import strings
from striate.dependence.selection_result import Selection
from striate.display.result import Result
from striate.errors import StriateError
from striate.rules.conditions import Condition
from striate.rules.rule import Rule
from striate.subgroups.result import Subgroups
from striate.workbench.exploration import Exploration


@dataclass(frozen=True)
class Recipe:
    """Each of `added` makes a new column from the columns of the `rules`. `selected` None passes all columns on.

    `reading` holds the options that gave values their meaning in the file from which the result came.
    `labels` names the selected columns that held text.
    """

    rules: Sequence[Rule] = ()
    added: Mapping[str, Callable[[pa.Table], pa.Array]] = field(default_factory=dict)
    selected: Sequence[str] | None = None
    reading: Mapping[str, Any] | None = None
    labels: Sequence[str] = ()

    @property
    def conditions(self) -> list[Condition]:
        return [condition for rule in self.rules for condition in rule.conditions]

    @property
    def columns(self) -> list[str]:
        return Rule(tuple(self.conditions)).columns


def recipe_for(result: Result) -> Recipe:
    match result:
        case Subgroups():
            rules = [subgroup.rule for subgroup in result]
            added = {f"subgroup_{rank}": partial(_members, rule) for rank, rule in enumerate(rules, 1)}
            return Recipe(rules, added, reading=result.question.reading)
        case Binning():
            rules = [bin.rule for column in result for bin in column.bins]
            added = {f"{column.name}_bin": partial(_bins, column) for column in result}
            return Recipe(rules, added, reading=result.question.reading)
        case Selection():
            return Recipe(selected=result.selected, reading=result.reading, labels=result.labels)
        case Exploration():
            rules = [*result.kept, *result.excluded]
            added = {"active": partial(_members, result)} if rules else {}
            return Recipe(rules, added, result.selected, result.selection.reading, result.selection.labels)
    raise StriateError(
        f"A result of the kind {result.kind!r} says nothing of new rows. Apply one from find, discretize, "
        "select or the workbench."
    )


def _members(rows: Rule | Exploration, part: pa.Table) -> pa.Array:
    return buffers.from_mask(rows.mask(part))


def _bins(column: BinnedColumn, part: pa.Table) -> pa.Array:
    numbers = column.bin_numbers(part[column.name])
    return pa.DictionaryArray.from_arrays(numbers, strings(column.labels), mask=numbers < 0, ordered=True)
