"""What `associations` returns."""

from typing import Any

import numpy as np
from pydantic import ConfigDict, ValidationInfo, field_serializer, field_validator
lazy from matplotlib.figure import Figure

from striate.arrays import Floats
from striate.display.result import Result
from striate.display.sheet import Bar, Cell, Heading, HeatMap, Sheet
from striate.errors import StriateError, check_choice
from striate.wording import count_of
lazy from striate.dependence.plots import MAX_PLOTTED, plot_heat_map
lazy from striate.dependence.stripes import column_order

_MEASURE_NAMES = {"cramers-v": "Cramér's V", "mutual-information": "mutual information, nats"}
_PAIRS_SHOWN = 20
MAX_SAVED_COLUMNS = 2_500


class Associations(Result):
    """How strongly each pair of columns depends on each other. Index it by two names.

    `matrix` is symmetric, with NaN for columns that are never present together.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    kind = "associations"
    measure: str
    missing: str
    columns: list[str]
    matrix: Floats

    __eq__, __hash__ = object.__eq__, object.__hash__  # Arrays have no single truth value.

    @field_validator("matrix", mode="plain")
    @classmethod
    def _as_square(cls, given: Any, info: ValidationInfo) -> Floats:
        width = len(info.data["columns"])
        return np.asarray(given, float).reshape(width, width)

    @field_serializer("matrix")
    def _with_nulls(self, matrix: Floats) -> list[list[float | None]]:
        return [np.where(np.isnan(row), np.array(None), row).tolist() for row in matrix]

    def __getitem__(self, pair: tuple[object, object]) -> float:
        for name in pair:
            check_choice("column", str(name), self.columns)
        first, second = (self.columns.index(str(name)) for name in pair)
        return float(self.matrix[first, second])

    def strongest(self, count: int = _PAIRS_SHOWN) -> list[tuple[str, str, float]]:
        """The pairs with the highest associations above zero."""
        # They lie in the rows with the highest peaks.
        peaks = [np.nan_to_num(row[first + 1 :]).max(initial=0) for first, row in enumerate(self.matrix)]
        pairs = sorted(
            (-value, first, second)
            for first in np.argsort(np.negative(peaks), kind="stable")[:count].tolist()
            for second, value in enumerate(self.matrix[first].tolist())
            if second > first and value > 0
        )
        return [(self.columns[first], self.columns[second], -value) for value, first, second in pairs[:count]]

    def to_frame(self, library: str = "pandas") -> Any:
        """The square matrix. The names of its rows are the index in pandas, and otherwise the first column."""
        frame = super().to_frame(library)
        return frame.set_index(frame.columns[0]) if library == "pandas" else frame

    def to_dict(self) -> dict[str, Any]:
        if len(self.columns) > MAX_SAVED_COLUMNS:
            raise StriateError(
                f"The associations of {len(self.columns):,} columns are too many for JSON, whose limit is "
                f"{MAX_SAVED_COLUMNS:,}. Choose some `columns`, or in Python use `matrix` or `strongest`."
            )
        return super().to_dict()

    def _records(self) -> dict[str, list[Any]]:
        heading = "column"
        while heading in self.columns:
            heading += "_"
        return {heading: list(self.columns), **dict(zip(self.columns, self.matrix, strict=True))}

    def sheet(self) -> Sheet:
        title = f"Associations of {count_of(len(self.columns), 'column')}, in {count_of(self.rows, 'row')}"
        pairs, count = self.strongest(), len(self.columns) * (len(self.columns) - 1) // 2
        if not pairs:
            reason = (
                "No two columns depend on each other." if count else "There is no pair of columns to compare."
            )
            return Sheet(title, below=[reason])
        full = max(pairs[0][2], 1)
        rows: list[list[Cell]] = [[a, b, f"{value:.3f}", Bar(0, value / full)] for a, b, value in pairs]
        headings = [Heading("column"), Heading("with"), Heading(_MEASURE_NAMES[self.measure], True)]
        below = [f"The {len(pairs)} strongest of {count:,} pairs."] if len(pairs) < count else []
        return Sheet(title, [], [*headings, Heading("", is_optional=True)], rows, below)

    def plot(self) -> Figure:
        """The matrix, with similar columns side by side. Of a wide table, the most connected columns."""
        totals = np.array([np.nansum(row) for row in self.matrix]) - np.nan_to_num(self.matrix.diagonal())
        indices = np.argsort(-totals, kind="stable")[:MAX_PLOTTED]
        indices = indices[
            column_order(np.nan_to_num(self.matrix[np.ix_(indices, indices)]), totals[indices], "similarity")
        ]
        names, shown = [self.columns[index] for index in indices], self.matrix[np.ix_(indices, indices)]
        title = "Associations" + (
            f" of the {len(names)} most connected columns" if len(names) < len(totals) else ""
        )
        heat = HeatMap(names, names, shown.tolist(), [1.0] * len(names))
        strongest = np.nan_to_num(np.triu(shown, 1)).max(initial=1)
        return plot_heat_map(heat, title, _MEASURE_NAMES[self.measure], strongest)
