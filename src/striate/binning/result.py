"""The result of `discretize`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import computed_field, model_validator
lazy from matplotlib.figure import Figure

from striate.arrays import Array, Floats
from striate.binning.histogram import positions, value_step
from striate.data.column import Column
from striate.data.frames import is_dataframe, with_categories
from striate.data.preparing import open_source, read_columns
from striate.data.storage import Value, from_number, to_number, to_numbers
from striate.data.table import Table
from striate.display.result import Result
from striate.display.sheet import Cell, Heading, Sheet, figure
from striate.errors import unknown
from striate.measures.finding import Finding, TargetCells, TargetInfo
from striate.model import Flattening, Model
from striate.options.table import TableOptions
from striate.rules.conditions import Condition, Interval, Missing, check_storage, spell
from striate.rules.rule import reading_for, rules_sql, text_columns
from striate.rules.sql import aliased
from striate.rules.written import Readings, as_read, for_new_file, labels_in, merged
lazy from striate.binning.plot import plot_binning

_BARS = 40
_TAIL = 0.005


class Outline(Model):
    """The little that a result keeps of a column's distribution, to draw its bins over.

    The bars have equal width, and `rows` counts the rows in each. Far tails count in the outer bars.
    `bounds` are those of the column's bins, in bar widths from the left, and `labels` spell their values.
    """

    rows: tuple[int, ...]
    bounds: tuple[float, ...]
    labels: tuple[str, ...]

    @classmethod
    def of(cls, column: Column, rows: Floats, bounds: Sequence[int]) -> Outline:
        """From the rows in each micro bin, and the codes that bound the bins."""
        if not column.type.has_edges or (column.distinct is not None and column.bins <= _BARS):
            starts = [_start(column, code) for code in bounds[:-1]]
            return cls(rows=rows.astype(int).tolist(), bounds=tuple(bounds), labels=(*starts, ""))
        # Some programs write the largest float for "no data", which leaves no room for a margin.
        xs, before = positions(column).clip(-1e307, 1e307), np.concatenate([[0], np.cumsum(rows)])
        inner = np.searchsorted(before, before[-1] * np.array([_TAIL, 1 - _TAIL])).clip(1, column.bins - 1)
        low, high = xs[min([inner[0], *bounds[1:-1]])], xs[max([inner[1], *bounds[1:-1]])]
        margin = (high - low) / 10 or xs[-1] - xs[0]
        low, high = max(low - margin, xs[0]), min(high + margin, xs[-1])
        width = (high - low) / _BARS
        if step := value_step(column):  # Or whole numbers would make the bars look like a comb.
            low, width = step * np.floor(low / step), step * np.ceil(width / step)
        edges = low + width * np.arange(1, np.ceil((high - low) / width - 1e-9))
        counts = np.diff(np.interp(edges, xs, before).round(), prepend=0, append=before[-1])
        cuts = (xs[bounds[1:-1]] - low) / width
        labels = [_start(column, code) for code in bounds[1:-1]]
        ends = [
            spell(from_number(end, column.type.storage)) if low <= end <= high else ""
            for end in column.extremes
        ]
        return cls(
            rows=counts.astype(int).tolist(),
            bounds=(0.0, *cuts.tolist(), len(counts)),
            labels=(ends[0], *labels, ends[1]),
        )


def _start(column: Column, code: int) -> str:
    if not column.type.has_edges:
        return spell(column.levels[code])
    start = column.edges[code - 1].item() if code else column.extremes[0]
    return spell(from_number(start, column.type.storage))


def _as_frame(data: Any, options: TableOptions, earlier: Readings) -> Any:
    """pandas and Polars tables as they are. All else is read once, as Arrow."""
    if is_dataframe(data):
        return data
    if isinstance(data, Table):
        return data.to_arrow()
    source = open_source(data, options, earlier=earlier)
    return pa.concat_tables([part(source.schema.names) for part in source.parts])


class Bin(Finding):
    """One bin of one column."""

    @property
    def is_missing(self) -> bool:
        condition = self.rule.conditions[0]
        return isinstance(condition, Missing) and not condition.negated


def _tiling_edges(conditions: Sequence[Condition]) -> list[Value]:
    """Where intervals meet that cover all numbers in order, so that a column is read only once. Else none."""
    spans = [one for one in conditions if isinstance(one, Interval) and not one.includes_high]
    highs = [None, *(span.high for span in spans)]
    is_tiling = len(spans) == len(conditions) and highs == [*(span.low for span in spans), None]
    return [edge for edge in highs if edge is not None] if is_tiling else []


class BinnedColumn(Model):
    """A column's bins in order, and last the one for missing values, if it has any."""

    name: str
    bins: tuple[Bin, ...]
    histogram: Outline

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if any(bin.rule.columns != [self.name] for bin in self.bins):
            raise ValueError("A bin is of another column.")
        return self

    @property
    def present_bins(self) -> list[Bin]:
        return [bin for bin in self.bins if not bin.is_missing]

    @property
    def labels(self) -> list[str]:
        """The text of each bin. The last is for missing values, even if none were seen."""
        return [*(bin.text for bin in self.present_bins), str(Missing(self.name))]

    @property
    def missing(self) -> Missing:
        first = self.bins[0].rule.conditions[0]
        is_number = isinstance(first, Interval) or (isinstance(first, Missing) and first.is_number)
        return Missing(self.name, False, first.storage, is_number)

    @property
    def _readings(self) -> Readings:
        rules = [bin.rule for bin in self.bins]
        return merged((rule.written for rule in rules), labels_in(rule.conditions[0] for rule in rules))

    def bin_numbers(self, values: pa.ChunkedArray) -> Array:
        """Each value's index in `labels`, or -1 for a level that is not in an ordinal column's order."""
        conditions = [bin.rule.conditions[0] for bin in self.present_bins]
        if reading := self._readings.get(self.name):
            values = as_read(values, self.name, reading)
        if edges := _tiling_edges(conditions):
            check_storage(conditions[0], values)
            read, missing = to_numbers(values, self.name)
            numbers = np.zeros(len(values), np.int16)
            for edge in edges:
                numbers += read >= to_number(edge)
            return numbers if missing is None else np.where(missing, np.int16(len(conditions)), numbers)
        numbers = np.full(len(values), -1, np.int16)
        for number, condition in enumerate([*conditions, self.missing]):
            numbers += condition.mask(values) * np.int16(number + 1)  # No value is in two bins.
        return numbers

    @computed_field  # type: ignore[prop-decorator]
    @property
    def mean_quality(self) -> float:
        """The mean size of the bins' qualities, the one for missing values aside."""
        qualities = [abs(bin.quality) for bin in self.present_bins]
        return sum(qualities) / len(qualities)


class Binning(Result, Flattening):
    """The bins of each ordered column. Iterate over it, or index it by a column's name."""

    kind, flattened = "binning", "target_info"
    target_info: TargetInfo
    binning: str
    columns: tuple[BinnedColumn, ...]

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[BinnedColumn]:  # type: ignore[override]
        return iter(self.columns)

    def __getitem__(self, name: object) -> BinnedColumn:
        by_name = {column.name: column for column in self.columns}
        if str(name) not in by_name:
            raise unknown("binned column", name, by_name)
        return by_name[str(name)]

    def bin_numbers(self, data: Any, **file_options: Any) -> Array:
        """A (rows, binned columns) array of each value's index in its column's `labels`.

        A level that is not in an ordinal column's order is in no bin, and gets -1. A file is read as
        `Rule.mask` reads it.
        """
        with self._reading(data, file_options) as options:
            table = read_columns(data, [column.name for column in self], options, self._earlier)
        numbers = np.empty((table.num_rows, len(self)), np.int16, order="F")
        for index, column in enumerate(self):
            numbers[:, index] = column.bin_numbers(table.column(column.name))
        return numbers

    def transform(self, data: Any, **file_options: Any) -> Any:
        """The data with each binned column as an ordered category of its `labels`, and the others as they are.

        pandas and Polars get their own kind back, and all else Arrow. A file is read as `Rule.mask` reads it.
        """
        with self._reading(data, file_options) as options:
            frame = _as_frame(data, options, self._earlier)
        numbers = self.bin_numbers(frame).T
        return with_categories(
            frame, {column.name: (own, column.labels) for column, own in zip(self, numbers, strict=True)}
        )

    def sql(self, dialect: str = "duckdb") -> str:
        """A list for SELECT, with a CASE for each column that gives the label of each row's bin."""
        cases = []
        for column in self:
            gap = replace(column.bins[0].rule, conditions=(column.missing,))
            rules = [*(bin.rule for bin in column.present_bins), gap]
            cases.append(aliased(rules_sql(rules, None, dialect), f"{column.name}_bin", dialect))
        return ",\n".join(cases)

    @property
    def _earlier(self) -> Readings:
        rules = [bin.rule for column in self for bin in column.bins]
        labels = labels_in(rule.conditions[0] for rule in rules)
        return for_new_file(merged(rule.written for rule in rules), labels)

    def _reading(self, data: Any, given: Mapping[str, Any]) -> AbstractContextManager[TableOptions]:
        firsts = [column.bins[0].rule.conditions[0] for column in self]
        return reading_for(text_columns(firsts), data, self.target_info.reading, given)

    def _records(self) -> dict[str, list[Any]]:
        bins = [bin for column in self for bin in column.bins]
        return {
            "column": [column.name for column in self for _ in column.bins],
            **Bin.records(bins, self.target_info),
        }

    def sheet(self) -> Sheet:
        ranked = sorted(self.columns, key=lambda column: -column.mean_quality)
        cells = TargetCells(self.target_info, self.rows, [bin for column in ranked for bin in column.bins])
        rows: list[dict[Heading, Cell]] = [
            {
                Heading("column"): column.name if index == 0 else "",
                Heading("bin"): cells.named(bin.text, bin),
                **cells.sizes(bin),
                **cells.level(bin),
                **cells.bar(bin, is_optional=False),
                Heading("quality", True): figure(bin.quality),
            }
            for column in ranked
            for index, bin in enumerate(column.bins)
        ]
        return Sheet.of(
            f"Bins for {self.target_info.label}",
            [
                self.target_info.what_was_read(self.rows),
                f"Binning: {self.binning}. Measure: {self.target_info.measure}. {cells.overall}".strip(),
            ],
            rows,
            [] if rows else ["There is no numeric, date or ordinal column to bin."],
        )

    def plot(self) -> Figure:
        return plot_binning(self)
