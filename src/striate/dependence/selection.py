"""What `select` returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

lazy from matplotlib.figure import Figure

from striate.data.frames import library_of
from striate.data.preparing import read_columns
from striate.dependence.buckets import Edit
from striate.dependence.distortions import Distortion
from striate.dependence.stepwise import Choice, Step, Stepwise
from striate.display.result import PlainResult
from striate.display.sheet import Bar, Cell, Heading, Sheet, figure, percent
from striate.errors import check_choice
from striate.rules.rule import reading_for, restore_reading, store_reading
from striate.wording import count_of
lazy from striate.dependence.plots import plot_steps

_STEPS_SHOWN = 60
_GAINS = {
    "coverage": "the rise in coverage",
    "chi2": "Cramér's V with the target",
    "mrmr": "information on the target less that shared with earlier columns, in nats",
    "jmi": "information on the target beside each earlier column, in nats",
}


@dataclass(frozen=True, repr=False, kw_only=True)
class Selection(PlainResult):
    """The selected columns, why each was chosen, and the rows that distort the choice. Iterates over the names.

    `offered` counts the columns to choose from. `diagnosed` says whether distortions were looked for.
    `reading` holds the options that gave the values of its file their meaning, if any did.
    `labels` names the selected columns that held text, which a file's reader might else take for numbers.
    """

    kind = "selection"
    target: str | None
    method: str
    offered: int
    steps: Sequence[Step]
    distortions: Sequence[Distortion]
    diagnosed: bool
    edits: Sequence[Edit] = ()
    reading: Mapping[str, Any] | None = None
    labels: Sequence[str] = ()

    @classmethod
    def of(cls, stepwise: Stepwise, choice: Choice, notes: list[str]) -> Self:
        """Before any search for distortions."""
        analysis, steps = stepwise.analysis, stepwise.steps(choice)
        types = [analysis.table.type_of(step.column) for step in steps]
        return cls(
            rows=analysis.rows.count,
            notes=notes,
            target=stepwise.target,
            method=stepwise.method,
            offered=len(analysis.partitions) - (stepwise.target is not None),
            steps=steps,
            distortions=[],
            diagnosed=False,
            edits=analysis.edits,
            reading=analysis.table.reading,
            labels=[kind.name for kind in types if kind.storage == "text" and not kind.has_edges],
        )

    @property
    def selected(self) -> list[str]:
        return [step.column for step in self.steps]

    @property
    def coverage(self) -> float:
        return self.steps[-1].coverage if self.steps else 0.0

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[str]:
        return iter(self.selected)

    def transform(self, data: Any, **file_options: Any) -> Any:
        """The selected columns of all rows. pandas and Polars get their own kind back, and all else Arrow.

        A file is read as `Rule.mask` reads it.
        """
        library = library_of(data)
        with reading_for(self.labels, data, self.reading, file_options) as options:
            if library not in ("pandas", "polars"):
                return read_columns(data, self.selected, options).select(self.selected)
        labels = {
            str(label): label for label in (data.columns if library == "pandas" else data.collect_schema())
        }
        for name in self.selected:
            check_choice("column", name, labels)
        chosen = [labels[name] for name in self.selected]
        return (
            data[chosen]
            if library == "pandas"
            else data.select(import_module("polars").selectors.by_name(chosen))
        )

    def _content(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "method": self.method,
            "offered": self.offered,
            "selected": self.selected,
            "coverage": self.coverage,
            "steps": [step._asdict() | {"stands_in_for": list(step.stands_in_for)} for step in self.steps],
            "diagnosed": self.diagnosed,
            "distortions": [distortion.to_dict() for distortion in self.distortions],
            "edits": list(self.edits),
            "labels": list(self.labels),
        } | store_reading(self.reading)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            **{
                key: stored[key]
                for key in ("rows", "notes", "target", "method", "offered", "diagnosed", "edits")
            },
            labels=list(map(str, stored["labels"])),
            steps=[
                Step(**step | {"stands_in_for": tuple(step["stands_in_for"])}) for step in stored["steps"]
            ],
            distortions=[Distortion.from_dict(distortion) for distortion in stored["distortions"]],
            reading=restore_reading(stored),
        )

    def _records(self) -> dict[str, list[Any]]:
        records = {field: [getattr(step, field) for step in self.steps] for field in Step._fields}
        return records | {"stands_in_for": [list(step.stands_in_for) for step in self.steps]}

    @property
    def _title(self) -> str:
        purpose = "" if self.target is None else f" for {self.target}"
        return f"Selected {len(self):,} of {count_of(self.offered, 'column')}{purpose}"

    def sheet(self) -> Sheet:
        rows: list[list[Cell]] = [
            [
                str(number),
                step.column + " (pinned)" * step.pinned,
                figure(step.gain),
                percent(step.coverage),
                Bar(0, step.coverage),
                some_of(step.stands_in_for),
            ]
            for number, step in enumerate(self.steps[:_STEPS_SHOWN], 1)
        ]
        headings = [
            Heading("#", True),
            Heading("column"),
            Heading("gain", True),
            Heading("coverage", True),
            Heading("", is_optional=True),
            Heading("stands in for"),
        ]
        below = []
        if len(self) > len(rows):
            below.append(
                f"And {len(self) - len(rows):,} more, which bring the coverage to {percent(self.coverage)}."
            )
        if not rows:
            below.append(
                "No column tells anything of the target." if self.target else "There is no column to select."
            )
        above = [f"{count_of(self.rows, 'row')}. Method: {self.method}. The gain is {_GAINS[self.method]}."]
        return Sheet(self._title, above, headings, rows, below, closing=list(self._distortion_lines()))

    def _distortion_lines(self) -> Iterator[str]:
        if self.diagnosed and not self.distortions:
            yield "No group of rows distorts the dependence between the columns."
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
        """Each step's gain, and the curve of coverage."""
        records = self._records()
        return plot_steps(self.selected, records["gain"], records["coverage"], self._title)


def some_of(names: Sequence[str], most: int = 5) -> str:
    """The first few, and how many more."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
