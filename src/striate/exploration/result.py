"""A saved analysis."""

from copy import replace
from functools import reduce
from operator import and_
from typing import Annotated, Any

from pydantic import ConfigDict, Field, computed_field
lazy from matplotlib.figure import Figure

from striate.arrays import Mask
from striate.comparison.result import Comparison
from striate.data.frames import filter_rows
from striate.dependence.selection import Selection
from striate.display.result import Result
from striate.display.sheet import Sheet
from striate.errors import StriateError
from striate.exploration.state import SAVED_WHOLE, Setup, State
from striate.model import Flattening
from striate.rules.rule import Rule

_UNFINISHED = (
    "The workbench was stopped while it selected columns. To finish that, open the analysis with "
    "`striate explore` and stop it with Ctrl-C."
)


class Exploration(Result, Flattening):
    """What the workbench saves, and opens again: the selected columns, the active rows, and how they came about.

    A row is active if it fits every rule in `kept` and none in `excluded`. A deleted bucket is an excluded rule.
    `setup` says how the table was opened. As with other results, its `where` and `drop_rows` choose the rows
    to analyse, and do not apply to new ones.
    """

    model_config = ConfigDict(serialize_by_alias=True)

    kind = "exploration"
    flattened = "state"
    setup: Setup
    state: State
    # A change is saved at once, and the selection follows when it has been made.
    made: Annotated[Selection, SAVED_WHOLE] | None = Field(alias="selection")

    @property
    def has_selection(self) -> bool:
        return self.made is not None

    @property
    def selection(self) -> Selection:
        if self.made is None:
            raise StriateError(_UNFINISHED)
        return self.made

    @computed_field(alias="selected")  # type: ignore[prop-decorator]
    @property
    def _selected(self) -> list[str] | None:
        return None if self.made is None else self.made.selected

    @property
    def selected(self) -> list[str]:
        return self.selection.selected

    @property
    def target(self) -> str | None:
        return self.state.target

    @property
    def excluded(self) -> list[Rule]:
        return self.state.excluded

    @property
    def kept(self) -> list[Rule]:
        return self.state.kept

    @property
    def subgroups(self) -> list[Rule]:
        """Those of the last search, as edited."""
        return list(self.state.subgroups)

    @property
    def comparison(self) -> Comparison | None:
        """The last one that was made."""
        return self.state.compared.result if self.state.compared else None

    def mask(self, data: Any, **file_options: Any) -> Mask:
        """For each row of a dataframe, file or Table, whether it is active. A file is read as by `Rule.mask`."""

        def holds(*rules: Rule) -> Mask:
            return reduce(and_, rules, Rule((), self.setup.reading)).mask(data, **file_options)

        active = holds(*self.kept)
        for rule in self.excluded:
            active &= ~holds(rule)
        return active

    def transform(self, data: Any, **file_options: Any) -> Any:
        """The selected columns of the active rows. pandas and Polars get their own kind back, and all else Arrow."""
        return filter_rows(self.selection.transform(data, **file_options), self.mask(data, **file_options))

    def _records(self) -> dict[str, list[Any]]:
        return {} if self.made is None else self.made._records()

    def sheet(self) -> Sheet:
        opened = [f"Opened with {name}={value!r}" for name, value in self.setup.options.items()]
        rules = [f"{'Only' if entry.keep else 'Switched off'}: {entry.rule}" for entry in self.state.filters]
        sheet = Sheet("An analysis", [_UNFINISHED]) if self.made is None else self.made.sheet()
        return replace(sheet, closing=[*opened, *rules])

    def plot(self) -> Figure:
        return self.selection.plot()
