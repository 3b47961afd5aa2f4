"""The options of `explore` and `report`."""

from pathlib import Path
from typing import Annotated, Any

from striate.options.base import Flag, Name, whole
from striate.options.selection import MAX_BUCKETS, USUAL_BUCKETS
from striate.options.table import TableOptions


class WorkbenchOptions(TableOptions):
    """Where the analysis starts.

    Parameters
    ----------
    target
        The column to explain: columns are selected for it, and its subgroups are searched.
    focus
        The column whose buckets are the first stripes. By default the one on which the others depend most.
    analysis
        An analysis that the workbench saved, to go on with. Options that are not given are those that it had.
    buckets
        The most buckets that a column gets at first, besides the one for missing values.
    """

    target: Name = None
    focus: Name = None
    analysis: Any = None
    buckets: Annotated[int, whole(2, MAX_BUCKETS)] = USUAL_BUCKETS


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
