"""The options of `explore` and `report`."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import model_validator

from striate.errors import StriateError
from striate.options.base import Flag, Name, whole
from striate.options.comparison import Groups
from striate.options.selection import MAX_BUCKETS, USUAL_BUCKETS
from striate.options.table import TableOptions

_QUESTIONS = ("per", "event", "slope", "prediction")


class WorkbenchOptions(TableOptions):
    """Where the analysis starts.

    Parameters
    ----------
    target
        The column to explain: columns are selected for it, and its subgroups are searched.
    per
        A column of exposures. The question is then the target's sum over this column's.
    event
        A column that tells whether the event happened, the target being the time under observation.
    slope
        A numeric column. The question is then the target's slope on it.
    prediction
        A column of a model's predictions of the target. The question is then where the model is wrong.
    by
        A column whose values are groups to compare, in the target if there is one.
    groups
        The two values of `by` to compare, first and second. By default it must have two.
    focus
        The column whose buckets are the first stripes. By default the one on which the others depend most.
    analysis
        An analysis that the workbench saved, to go on with. Options that are not given are those that it had.
    buckets
        The most buckets that a column gets at first, besides the one for missing values.
    """

    target: Name = None
    per: Name = None
    event: Name = None
    slope: Name = None
    prediction: Name = None
    by: Name = None
    groups: Groups = None
    focus: Name = None
    analysis: Any = None
    buckets: Annotated[int, whole(2, MAX_BUCKETS)] = USUAL_BUCKETS

    @model_validator(mode="after")
    def _check_question(self) -> Self:
        if self.question and self.target is None:
            raise StriateError(f"`{next(iter(self.question))}` needs a `target`.")
        if self.groups and self.by is None:
            raise StriateError("`groups` needs `by`, the column that holds them.")
        if self.by is not None and (self.slope or self.prediction):
            raise StriateError(
                "`by` compares a rate, a mean, a ratio or a hazard. Leave out `slope` and `prediction`."
            )
        return self

    @property
    def question(self) -> dict[str, Any]:
        """The columns that say what is asked of the target, by their options."""
        return {name: column for name in _QUESTIONS if (column := getattr(self, name)) is not None}


class ExploreOptions(WorkbenchOptions):
    """How the workbench is shown outside a notebook.

    Parameters
    ----------
    port
        The port on 127.0.0.1. By default a free one.
    browser
        Whether to open a browser tab.
    """

    port: Annotated[int | None, whole(0, 65_535)] = None
    browser: Flag = True


class PythonExploreOptions(ExploreOptions):
    """What only a call from Python can choose.

    Parameters
    ----------
    output
        The file in which the analysis is saved as it changes. If it holds one, that is gone on with. By default
        a new temporary file.
    widget
        Whether to return a notebook widget in place of a browser tab. By default in a notebook.
    height
        The widget's height in pixels.
    wait
        Whether to serve the browser tab until Ctrl-C. Otherwise the call returns at once.
    """

    output: Path | None = None
    widget: bool | None = None
    height: Annotated[int, whole(400, 4000)] = 680
    wait: Flag = True
