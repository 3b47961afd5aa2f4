"""Find the rows of a table that behave differently, and the columns that matter."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from striate.errors import StriateError as StriateError

if TYPE_CHECKING:
    from striate.applying.applied import Applied as Applied
    from striate.applying.apply import apply as apply
    from striate.applying.check import Check as Check
    from striate.binning.discretize import discretize as discretize
    from striate.binning.result import Binning as Binning
    from striate.data.table import Table as Table
    from striate.data.verbs import read_table as read_table
    from striate.demos import demo as demo
    from striate.demos import demo_table as demo_table
    from striate.dependence.associations_result import Associations as Associations
    from striate.dependence.selection_result import Selection as Selection
    from striate.dependence.stripes_result import Stripes as Stripes
    from striate.dependence.verbs import associations as associations
    from striate.dependence.verbs import select as select
    from striate.dependence.verbs import stripes as stripes
    from striate.loading import load_result as load_result
    from striate.measures.custom import sum_measure as sum_measure
    from striate.measures.of_rows import row_measure as row_measure
    from striate.rules.rule import Rule as Rule
    from striate.subgroups.find import find as find
    from striate.subgroups.result import Subgroup as Subgroup
    from striate.subgroups.result import Subgroups as Subgroups
    from striate.workbench.exploration import Exploration as Exploration
    from striate.workbench.verbs import explore as explore
    from striate.workbench.verbs import report as report

# Each name is imported on first use, so that the command line starts without the compiled libraries.
_HOMES = {
    "Applied": "applying.applied",
    "Associations": "dependence.associations_result",
    "Binning": "binning.result",
    "Check": "applying.check",
    "Exploration": "workbench.exploration",
    "Rule": "rules.rule",
    "Selection": "dependence.selection_result",
    "Stripes": "dependence.stripes_result",
    "Subgroup": "subgroups.result",
    "Subgroups": "subgroups.result",
    "Table": "data.table",
    "apply": "applying.apply",
    "associations": "dependence.verbs",
    "demo": "demos",
    "demo_table": "demos",
    "discretize": "binning.discretize",
    "explore": "workbench.verbs",
    "find": "subgroups.find",
    "load_result": "loading",
    "read_table": "data.verbs",
    "report": "workbench.verbs",
    "row_measure": "measures.of_rows",
    "select": "dependence.verbs",
    "stripes": "dependence.verbs",
    "sum_measure": "measures.custom",
}
__all__ = ["StriateError"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'striate' has no attribute {name!r}")
    return getattr(import_module(f"striate.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
