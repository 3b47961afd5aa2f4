"""A saved analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

lazy from matplotlib.figure import Figure

from striate.arrays import Mask
from striate.data.frames import library_of
from striate.dependence.selection import Selection
from striate.display.result import PlainResult
from striate.display.sheet import Sheet
from striate.exploration.state import Setup, State
from striate.rules.rule import Rule


@dataclass(frozen=True, repr=False, kw_only=True)
class Exploration(PlainResult):
    """What the workbench saves, and opens again: the selected columns, the active rows, and how they came about.

    A row is active if it fits every rule in `kept` and none in `excluded`. A deleted bucket is an excluded rule.
    `setup` says how the table was opened. As with other results, its `where` and `drop_rows` choose the rows
    to analyse, and do not apply to new ones.
    """

    kind = "exploration"
    selection: Selection
    state: State
    setup: Setup

    @property
    def selected(self) -> list[str]:
        return self.selection.selected

    @property
    def target(self) -> str | None:
        return self.state.target

    @property
    def excluded(self) -> list[Rule]:
        return [rule for rule, keep in self.state.filters if not keep]

    @property
    def kept(self) -> list[Rule]:
        return [rule for rule, keep in self.state.filters if keep]

    @property
    def subgroups(self) -> list[Rule]:
        """Those of the last search, as edited."""
        return list(self.state.rules)

    def mask(self, data: Any, **file_options: Any) -> Mask:
        """For each row of a dataframe, file or Table, whether it is active. A file is read as by `Rule.mask`."""

        def holds(*rules: Rule) -> Mask:
            conditions = tuple(condition for rule in rules for condition in rule.conditions)
            return Rule(conditions, self.selection.reading).mask(data, **file_options)

        active = holds(*self.kept)
        for rule in self.excluded:
            active &= ~holds(rule)
        return active

    def transform(self, data: Any, **file_options: Any) -> Any:
        """The selected columns of the active rows. pandas and Polars get their own kind back, and all else Arrow."""
        columns, active = self.selection.transform(data, **file_options), self.mask(data, **file_options)
        return columns[active] if library_of(data) == "pandas" else columns.filter(active)

    def _content(self) -> dict[str, Any]:
        return {
            "selected": self.selected,
            "setup": self.setup.to_dict(),
            **self.state.to_dict(),
            "selection": self.selection.to_dict(),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            rows=stored["rows"],
            notes=stored["notes"],
            selection=Selection.from_dict(stored["selection"]),
            state=State.from_dict(stored),
            setup=Setup.from_dict(stored["setup"]),
        )

    def _records(self) -> dict[str, list[Any]]:
        return self.selection._records()

    def sheet(self) -> Sheet:
        opened = [f"Opened with {name}={value!r}" for name, value in self.setup.options.items()]
        rules = [f"{'Only' if keep else 'Switched off'}: {rule}" for rule, keep in self.state.filters]
        return replace(self.selection.sheet(), closing=[*opened, *rules])

    def plot(self) -> Figure:
        return self.selection.plot()
