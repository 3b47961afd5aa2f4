"""The options of `explore` and `report`."""

from dataclasses import dataclass
from typing import Any

from striate.options.selection import MAX_BUCKETS, USUAL_BUCKETS, one_name
from striate.options.table import TableOptions, check_count, check_flag


@dataclass(frozen=True, kw_only=True)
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

    target: str | None = None
    focus: str | None = None
    analysis: Any = None
    buckets: int = USUAL_BUCKETS

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("buckets", self.buckets, 2, MAX_BUCKETS)
        for option in ("target", "focus"):
            if (given := getattr(self, option)) is not None:
                self._set(option, one_name(option, given))


@dataclass(frozen=True, kw_only=True)
class ExploreOptions(WorkbenchOptions):
    """How the workbench is shown outside a notebook.

    Parameters
    ----------
    port
        The port on 127.0.0.1. By default a free one.
    browser
        Whether to open a browser tab.
    """

    port: int | None = None
    browser: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("port", self.port, 0, 65_535, optional=True)
        check_flag("browser", self.browser)


@dataclass(frozen=True, kw_only=True)
class PythonExploreOptions(ExploreOptions):
    """What only a call from Python can choose.

    Parameters
    ----------
    widget
        Whether to return a notebook widget in place of a browser tab. By default in a notebook.
    height
        The widget's height in pixels.
    wait
        Whether to serve the browser tab until Ctrl-C. Otherwise the call returns at once.
    """

    widget: bool | None = None
    height: int = 680
    wait: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("height", self.height, 400, 4000)
        check_flag("wait", self.wait)
