"""What every result can do."""

import json
import os
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator
lazy from matplotlib.figure import Figure

from striate.display.markdown import markdown
from striate.display.rendering import html, html_page, plain_text
from striate.display.sheet import Sheet
from striate.display.writing import replacing
from striate.errors import check_choice, import_extra
from striate.model import Model
from striate.wording import printable

FORMAT = 2


class Result(Model):
    """Plain data: it holds no table, and is the same after saving and loading.

    `rows` counts the rows used. `notes` say which rows and columns were left out, and why. `unit` is the
    column that was taken to tell which rows belong together.
    """

    kind: ClassVar[str]
    rows: int
    notes: Annotated[Sequence[str], AfterValidator(list)]
    unit: str | None = None

    @abstractmethod
    def _records(self) -> dict[str, list[Any]]:
        """The columns of `to_frame`."""

    @abstractmethod
    def sheet(self) -> Sheet:
        """What is shown of it, without the notes."""

    @abstractmethod
    def plot(self) -> Figure: ...

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "kind": self.kind, **super().to_dict()}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, allow_nan=False)

    def to_markdown(self) -> str:
        """Its table with all columns, and its notes."""
        return markdown(self._sheet_with_notes())

    def to_html(self) -> str:
        """The same as a page that needs no other file."""
        return html_page(self._sheet_with_notes())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON, which `striate.load_result` opens."""
        with replacing(path) as draft:
            draft.write_text(self.to_json() + "\n", encoding="utf-8")

    def to_frame(self, library: str = "pandas") -> Any:
        """As a table of `pandas`, `polars` or `pyarrow`."""
        check_choice("dataframe library", library, ("pandas", "polars", "pyarrow"))
        module = import_extra(library, library)
        return (module.table if library == "pyarrow" else module.DataFrame)(self._records())

    def __repr__(self) -> str:
        return "\n".join([plain_text(self.sheet()), *(f"Note: {printable(note)}" for note in self.notes)])

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return html(self._sheet_with_notes())

    def _sheet_with_notes(self) -> Sheet:
        sheet = self.sheet()
        return replace(sheet, below=[*sheet.below, *(f"Note: {note}" for note in self.notes)])
