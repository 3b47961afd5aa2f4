"""The result of `discretize`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from striate.arrays import Floats
from striate.data.column import Column
from striate.display.result import Result
from striate.display.sheet import Cell, Heading, Sheet, figure
from striate.errors import unknown
from striate.measures.cells import TargetCells
from striate.measures.description import Question
from striate.measures.finding import Finding
from striate.rules.conditions import Missing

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

    @classmethod
    def of(cls, column: Column, micro_bin_rows: Floats, bins: Sequence[Bin]) -> "BinnedColumn":
        return cls(column.name, tuple(bins))

    @property
    def mean_quality(self) -> float:
        """The mean size of the bins' qualities, the one for missing values aside."""
        qualities = [abs(bin.quality) for bin in self.bins if not bin.is_missing]
        return sum(qualities) / len(qualities)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "mean_quality": self.mean_quality,
            "bins": [bin.to_dict() for bin in self.bins],
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "BinnedColumn":
        return cls(stored["name"], tuple(map(Bin.from_dict, stored["bins"])))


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
