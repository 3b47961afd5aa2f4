"""What `select` returns."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from pydantic import Field, computed_field, field_validator
lazy from matplotlib.figure import Figure

from striate.data.frames import is_dataframe, select_columns
from striate.data.preparing import read_columns
from striate.dependence.buckets import Edit
from striate.dependence.directions import Direction, direction_cells, legend
from striate.dependence.distortions import Distortion
from striate.dependence.stepwise import Choice, Step, Stepwise
from striate.display.result import Result
from striate.display.sheet import Bar, Cell, Heading, Sheet, figure, percent
from striate.options.table import FileOptions
from striate.rules.rule import reading_for
from striate.rules.written import StoredReadings, readings_of
from striate.wording import count_of
lazy from striate.dependence.plots import plot_directions, plot_steps

_STEPS_SHOWN = 60
_RECORDED = ("column", "gain", "coverage", "stands_in_for", "pinned", "part", "makes_needless")
_GAINS = {
    "coverage": "the rise in coverage",
    "chi2": "Cramér's V with the target",
    "mrmr": "information on the target less that shared with earlier columns, in nats",
    "jmi": "information on the target beside each earlier column, in nats",
}


class Selection(Result):
    """The selected columns, why each was chosen, and the rows that distort the choice. Iterates over the names.

    `offered` counts the columns to choose from. `diagnosed` says whether distortions were looked for.
    `reading` holds the options that gave the values of its file their meaning, if any did.
    `labels` names the selected columns that held text, which a file's reader might else take for numbers.
    """

    kind = "selection"
    target: str | None
    method: str
    offered: int
    steps: list[Step]
    diagnosed: bool
    distortions: list[Distortion]
    edits: list[Edit]
    labels: list[str]
    reading: Mapping[str, Any] | None = Field(default=None, exclude_if=operator.not_)
    written: StoredReadings = Field(default_factory=dict)

    @field_validator("reading")
    @classmethod
    def _check_reading(cls, reading: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
        return reading and FileOptions(**reading).conventions

    @classmethod
    def of(cls, stepwise: Stepwise, choice: Choice, notes: Sequence[str]) -> Self:
        """Before any search for distortions."""
        analysis, steps = stepwise.analysis, stepwise.explained(choice)
        types = [analysis.table.types[name] for name in stepwise.sources(choice.selected)]
        return cls(
            rows=analysis.rows.count,
            notes=(*notes, *stepwise.leak_notes(steps)),
            unit=stepwise.design.unit or analysis.unit_name,
            target=stepwise.target,
            method=stepwise.method,
            offered=len({column.source for column in analysis.table.columns}) - (stepwise.target is not None),
            steps=steps,
            distortions=[],
            diagnosed=False,
            edits=analysis.edits,
            reading=analysis.table.reading,
            written=readings_of(analysis.table, stepwise.sources(choice.selected)),
            labels=[kind.name for kind in types if kind and kind.storage == "text" and not kind.has_edges],
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def selected(self) -> list[str]:
        return list(dict.fromkeys(step.column for step in self.steps))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def coverage(self) -> float:
        return self.steps[-1].coverage if self.steps else 0.0

    def __len__(self) -> int:
        return len(self.selected)

    def __iter__(self) -> Iterator[str]:  # type: ignore[override]
        return iter(self.selected)

    def transform(self, data: Any, **file_options: Any) -> Any:
        """The selected columns of all rows. pandas and Polars get their own kind back, and all else Arrow.

        A file is read as `Rule.mask` reads it.
        """
        with reading_for(self.labels, data, self.reading, file_options) as options:
            if is_dataframe(data):
                return select_columns(data, self.selected)
            return read_columns(data, self.selected, options, self.written).select(self.selected)

    def _records(self) -> dict[str, list[Any]]:
        steps = [step.to_dict() for step in self.steps]
        return {field: [step[field] for step in steps] for field in _RECORDED}

    @property
    def _title(self) -> str:
        purpose = "" if self.target is None else f" for {self.target}"
        return f"Selected {len(self):,} of {count_of(self.offered, 'column')}{purpose}"

    @property
    def _directions(self) -> list[Direction]:
        """Empty without a target, and in a selection that was saved without them."""
        return [step.direction for step in self.steps if step.direction]

    def sheet(self) -> Sheet:
        shown, directions = self.steps[:_STEPS_SHOWN], self._directions[:_STEPS_SHOWN]
        above = [f"{count_of(self.rows, 'row')}. Method: {self.method}. The gain is {_GAINS[self.method]}."]
        headings = [Heading("#", True), Heading("column"), Heading("gain", True)]
        rows: list[list[Cell]] = [
            [str(number), step.name + " (pinned)" * step.pinned, figure(step.gain)]
            for number, step in enumerate(shown, 1)
        ]
        below, more = [], len(self.steps) - len(shown)
        if self.target is None:
            headings += [Heading("coverage", True), Heading("", is_optional=True), Heading("stands in for")]
            for row, step in zip(rows, shown, strict=True):
                row += [percent(step.coverage), Bar(0, step.coverage), some_of(step.stands_in_for)]
            below += [f"And {more:,} more, which bring the coverage to {percent(self.coverage)}."] * bool(
                more
            )
        else:
            if directions:
                above.append(legend(directions))
                more_headings, cells = direction_cells(directions)
                headings, rows = headings + more_headings, [a + b for a, b in zip(rows, cells, strict=True)]
            below += [f"And {more:,} more."] * bool(more) + list(_passed_over(shown))
        if not rows:
            below.append(
                "No column tells anything of the target." if self.target else "There is no column to select."
            )
        return Sheet(self._title, above, headings, rows, below, closing=list(self._distortion_lines()))

    def _distortion_lines(self) -> Iterator[str]:
        if self.diagnosed and not self.distortions:
            yield "No group of rows distorts the selection."
        for distortion in self.distortions:
            yield f"Distortion: {distortion.text}"
            size = f"{count_of(distortion.size, 'row')} ({percent(distortion.size / self.rows)})"
            yield f"  {size} stand apart in {some_of(distortion.columns)}."
            yield f"  They account for {percent(distortion.share)} of the dependence in the table."
            changes = [
                f"{some_of(names)} would {verb}"
                for names, verb in ((distortion.enter, "enter"), (distortion.leave, "leave"))
                if names
            ]
            yield f"  Without them, {'; '.join(changes) or 'the same columns are selected'}."
        if self.distortions:
            yield "Nothing was dropped. To leave the first out, set drop_rows to:"
            yield f"  {self.distortions[0].sql}"

    def plot(self) -> Figure:
        """Each step's gain, beside its strip of buckets or, without a target, the curve of coverage."""
        names, gains = [step.name for step in self.steps], [step.gain for step in self.steps]
        if self._directions:
            return plot_directions(self._directions, gains, "gain when added", self._title)
        return plot_steps(names, gains, [step.coverage for step in self.steps], self._title)


def _passed_over(steps: Sequence[Step]) -> Iterator[str]:
    for step in steps:
        if step.stands_in_for:
            yield f"{step.name} stands in for {some_of(step.stands_in_for)}."
        if step.makes_needless:
            yield f"Once {step.name} is known, little is added by {some_of(step.makes_needless)}."


def some_of(names: Sequence[str], limit: int = 5) -> str:
    """The first few, and how many more."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
