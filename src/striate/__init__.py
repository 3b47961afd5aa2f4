"""Find the rows of a table that behave differently, and the columns that matter."""

# Lazy, so that the command line starts without the compiled libraries.
lazy from striate.applying import Applied, apply
lazy from striate.binning.discretize import discretize
lazy from striate.binning.result import Binning
lazy from striate.comparison.compare import compare
lazy from striate.comparison.result import Comparison
lazy from striate.data.table import Table
lazy from striate.data.verb import read_table
lazy from striate.demos import demo, demo_table, orders_table, patients_table
lazy from striate.dependence.analysis import Analysis
lazy from striate.dependence.associations import Associations
lazy from striate.dependence.selection import Selection
lazy from striate.dependence.stepwise import Choice, Stepwise
lazy from striate.dependence.stripes import Stripes
lazy from striate.dependence.verbs import associations, select, stripes
lazy from striate.errors import StriateError
lazy from striate.exploration.result import Exploration
lazy from striate.loading import load_result
lazy from striate.measures.custom import sum_measure
lazy from striate.measures.estimate import Estimate
lazy from striate.rules.rule import Rule
lazy from striate.subgroups.check import Check
lazy from striate.subgroups.find import find
lazy from striate.subgroups.own_rules import check
lazy from striate.subgroups.result import Subgroup, Subgroups
lazy from striate.subgroups.row_search import row_measure
lazy from striate.subgroups.segments import Segment, Segments
lazy from striate.workbench.verbs import explore, report

__all__ = [
    "Analysis",
    "Applied",
    "Associations",
    "Binning",
    "Check",
    "Choice",
    "Comparison",
    "Estimate",
    "Exploration",
    "Rule",
    "Segment",
    "Segments",
    "Selection",
    "Stepwise",
    "StriateError",
    "Stripes",
    "Subgroup",
    "Subgroups",
    "Table",
    "apply",
    "associations",
    "check",
    "compare",
    "demo",
    "demo_table",
    "discretize",
    "explore",
    "find",
    "load_result",
    "orders_table",
    "patients_table",
    "read_table",
    "report",
    "row_measure",
    "select",
    "stripes",
    "sum_measure",
]
