"""What Python can read of a workbench, while it is open and afterwards."""

import os
from pathlib import Path
from typing import Any

import pyarrow as pa

from striate.arrays import Mask
from striate.data.frames import from_arrow
from striate.exploration.result import Exploration
from striate.rules.rule import Rule
from striate.workbench.exports import active_mask, active_parts
from striate.workbench.handler import Handler


class Session:
    """Each property follows what the user has done in the page so far."""

    handler: Handler

    @property
    def has_changes(self) -> bool:
        return self.handler.can_undo

    @property
    def output(self) -> Path | None:
        """The file that holds the analysis, if it has been saved."""
        return self.handler.autosave.path

    @property
    def analysis(self) -> Exploration:
        with self.handler.tasks.running("python"):
            return self.handler.engine.exploration(self.handler.state)

    @property
    def selected(self) -> list[Any]:
        """As the dataframe labels them."""
        return [self.handler.engine.labels.get(name, name) for name in self.analysis.selected]

    @property
    def excluded(self) -> list[Rule]:
        return self.handler.state.excluded

    @property
    def mask(self) -> Mask:
        """For each row of the data, whether it is active: `frame.loc[workbench.mask, workbench.selected]`."""
        return active_mask(self.handler.engine, self.handler.state)

    def to_frame(self, library: str = "pandas") -> Any:
        """The selected columns of the active rows, as a table of `pandas`, `polars` or `pyarrow`."""
        with self.handler.tasks.running("python"):
            table = pa.concat_tables(active_parts(self.handler.engine, self.handler.state))
        return from_arrow(table, library)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the analysis, which `striate.explore(data, analysis=path)` opens again."""
        self.analysis.save(path)
