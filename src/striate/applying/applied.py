"""What `apply` returns."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pyarrow as pa

from striate.applying.check import Check
from striate.applying.inputs import NewRows
from striate.applying.recipes import Recipe
from striate.data.frames import from_arrow, library_of
from striate.display.result import FORMAT
from striate.display.tables import table_suffix, write_table
from striate.errors import listing
from striate.runtime.progress import report
from striate.wording import count_of, printable


@dataclass(frozen=True, eq=False, repr=False)
class Applied:
    """All new rows in their order, with the `kept` columns and then the `added` ones.

    The rows are made when they are asked for, a part at a time. `check` tells how subgroups hold up, if the
    rows have the target.
    """

    rows: int
    kept: Sequence[str]
    added: Sequence[str]
    check: Check | None
    notes: Sequence[str]
    _recipe: Recipe
    _new_rows: NewRows
    _frame: Any = None

    def parts(self, as_written: bool = False) -> Iterator[pa.Table]:
        """As Arrow tables. With `as_written`, the cells of a text file stay the text that they were."""
        for index, added in enumerate(self._added_parts()):
            if not self.kept:
                yield pa.table(added)
                continue
            part = self._new_rows.to_pass_on(index, self.kept, as_written)
            yield pa.Table.from_arrays([*part.columns, *added.values()], [*self.kept, *self.added])

    def _added_parts(self) -> Iterator[Mapping[str, pa.Array]]:
        parts, makers = self._new_rows.source.parts, self._recipe.added.values()
        for index, read in enumerate(parts):
            report("Applying", index, len(parts))
            part = read(self._recipe.columns)
            yield {name: make(part) for name, make in zip(self.added, makers, strict=True)}

    def write(self, path: str | os.PathLike[str]) -> int:
        """As .csv, .tsv, .csv.gz or .parquet. Returns the count of cells that got an apostrophe in front,
        lest a spreadsheet run them as formulas; in Parquet none does.
        """
        return write_table(self.parts(as_written=table_suffix(path) != ".parquet"), path)

    def to_frame(self, library: str | None = None) -> Any:
        """As a table of `pandas`, `polars` or `pyarrow`. By default pandas and Polars get their own kind back."""
        if self._frame is not None and library in (None, library_of(self._frame)):
            return self._own_frame()
        return from_arrow(pa.concat_tables(self.parts()), library or "pyarrow")

    def _own_frame(self) -> Any:
        """The kept columns never pass through Arrow, so that their types, labels and index stay as they are."""
        added = pa.concat_tables(map(pa.table, self._added_parts()))
        places = {name: place for place, name in enumerate(self._new_rows.names)}
        kept = [places[name] for name in self.kept]
        if library_of(self._frame) == "pandas":
            frames = (
                [self._frame.iloc[:, kept], added.to_pandas().set_axis(self._frame.index)]
                if self.added
                else []
            )
            return import_module("pandas").concat(frames, axis=1) if frames else self._frame.iloc[:, kept]
        polars, columns = import_module("polars"), self._frame.get_columns()
        return polars.DataFrame(
            [*(columns[place] for place in kept), *polars.from_arrow(added).get_columns()]
        )

    def to_dict(self) -> dict[str, Any]:
        """All but the rows."""
        return {
            "format": FORMAT,
            "kind": "applied",
            "rows": self.rows,
            "notes": list(self.notes),
            "kept": list(self.kept),
            "added": list(self.added),
            "check": None if self.check is None else self.check.to_dict(),
        }

    @property
    def summary(self) -> str:
        added = f", and added {listing(self.added, 4)}" if self.added else ""
        return f"Kept {count_of(len(self.kept), 'column')} of {count_of(self.rows, 'row')}{added}."

    def __repr__(self) -> str:
        lines = [self.summary, *(f"Note: {printable(note)}" for note in self.notes)]
        return "\n".join(lines if self.check is None else [*lines, "", repr(self.check)])
