"""The result of `discretize`."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from striate.arrays import Array
from striate.binning.outline import Outline
from striate.binning.transforming import as_frame, with_bins
from striate.data.options import TableOptions
from striate.data.preparing import read_columns
from striate.display.result import Result
from striate.display.sheet import Cell, Heading, Sheet, figure
from striate.errors import unknown
from striate.measures.description import Question
from striate.measures.finding import Finding
from striate.measures.sheet import TargetCells
from striate.rules.conditions import Interval, Missing
from striate.rules.reading import reading_for, text_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Bin(Finding):
    """One bin of one column."""

    @property
    def is_missing(self) -> bool:
        condition = self.rule.conditions[0]
        return isinstance(condition, Missing) and not condition.negated


@dataclass(frozen=True)
class BinnedColumn:
    """A column's bins in order, and last the one for missing values, if it has any."""

    name: str
    bins: tuple[Bin, ...]
    histogram: Outline

    @property
    def present_bins(self) -> list[Bin]:
        return [bin for bin in self.bins if not bin.is_missing]

    @property
    def labels(self) -> list[str]:
        """The text of each bin. The last is for missing values, even if none were seen."""
        return [*(bin.text for bin in self.present_bins), str(Missing(self.name))]

    def bin_numbers(self, values: pa.ChunkedArray) -> Array:
        """Each value's place in `labels`, or -1 for a level that is not in an ordinal column's order."""
        conditions = [bin.rule.conditions[0] for bin in self.present_bins]
        first = conditions[0]
        is_number = isinstance(first, Interval) or (isinstance(first, Missing) and first.is_number)
        numbers = np.full(len(values), -1, np.int16)
        for number, condition in enumerate(
            [*conditions, Missing(self.name, False, first.storage, is_number)]
        ):
            numbers += condition.mask(values) * np.int16(number + 1)  # No value is in two bins.
        return numbers

    @property
    def mean_quality(self) -> float:
        """The mean size of the bins' qualities, the one for missing values aside."""
        qualities = [abs(bin.quality) for bin in self.present_bins]
        return sum(qualities) / len(qualities)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "mean_quality": self.mean_quality,
            "bins": [bin.to_dict() for bin in self.bins],
            "histogram": self.histogram.to_dict(),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "BinnedColumn":
        bins = tuple(map(Bin.from_dict, stored["bins"]))
        if any(bin.rule.columns != [stored["name"]] for bin in bins):
            raise ValueError("A bin is of another column.")
        return cls(stored["name"], bins, Outline.from_dict(stored["histogram"]))


@dataclass(frozen=True, repr=False, kw_only=True)
class Binning(Result):
    """The bins of each ordered column. Iterate over it, or index it by a column's name."""

    kind = "binning"
    question: Question
    binning: str
    columns: tuple[BinnedColumn, ...]

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[BinnedColumn]:
        return iter(self.columns)

    def __getitem__(self, name: object) -> BinnedColumn:
        by_name = {column.name: column for column in self.columns}
        if str(name) not in by_name:
            raise unknown("binned column", name, by_name)
        return by_name[str(name)]

    def bin_numbers(self, data: Any, **file_options: Any) -> Array:
        """A (rows, binned columns) array of each value's place in its column's `labels`.

        A level that is not in an ordinal column's order is in no bin, and gets -1. A file is read as
        `Rule.mask` reads it.
        """
        with self._reading(data, file_options) as options:
            table = read_columns(data, [column.name for column in self], options)
        numbers = np.empty((table.num_rows, len(self)), np.int16, order="F")
        for place, column in enumerate(self):
            numbers[:, place] = column.bin_numbers(table.column(column.name))
        return numbers

    def transform(self, data: Any, **file_options: Any) -> Any:
        """The data with each binned column as an ordered category of its `labels`, and the others as they are.

        pandas and Polars get their own kind back, and all else Arrow. A file is read as `Rule.mask` reads it.
        """
        with self._reading(data, file_options) as options:
            frame = as_frame(data, options)
        numbers = self.bin_numbers(frame).T
        return with_bins(
            frame, {column.name: (own, column.labels) for column, own in zip(self, numbers, strict=True)}
        )

    def _reading(self, data: Any, given: Mapping[str, Any]) -> AbstractContextManager[TableOptions]:
        firsts = [column.bins[0].rule.conditions[0] for column in self]
        return reading_for(text_columns(firsts), data, self.question.reading, given)

    def _content(self) -> dict[str, Any]:
        return self.question.to_dict() | {
            "binning": self.binning,
            "columns": [column.to_dict() for column in self],
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        columns = tuple(map(BinnedColumn.from_dict, stored["columns"]))
        return cls(
            rows=stored["rows"],
            notes=stored["notes"],
            question=Question.from_dict(stored),
            binning=stored["binning"],
            columns=columns,
        )

    def _records(self) -> dict[str, list[Any]]:
        bins = [bin for column in self for bin in column.bins]
        return {
            "column": [column.name for column in self for _ in column.bins],
            **Bin.records(bins, self.question),
        }

    def sheet(self) -> Sheet:
        ranked = sorted(self.columns, key=lambda column: -column.mean_quality)
        cells = TargetCells(self.question, self.rows, [bin for column in ranked for bin in column.bins])
        rows: list[list[Cell]] = [
            [column.name if place == 0 else "", *cells.of(bin), figure(bin.quality)]
            for column in ranked
            for place, bin in enumerate(column.bins)
        ]
        return Sheet(
            f"Bins for {self.question.label}",
            [
                self.question.what_was_read(self.rows),
                f"Binning: {self.binning}. Measure: {self.question.measure}. {cells.overall}".strip(),
            ],
            [Heading("column"), *cells.headings("bin"), Heading("quality", True)],
            rows,
            [] if rows else ["There is no numeric, date or ordinal column to bin."],
        )

    def plot(self) -> "Figure":
        from striate.binning.plot import plot_binning

        return plot_binning(self)
