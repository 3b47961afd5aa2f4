"""The commands of SmartStripes."""

from striate.cli.commands import verb_command
from striate.dependence.options import AssociationOptions, SelectOptions, StripesOptions

DEPENDENCE_COMMANDS = [
    verb_command(
        "select", SelectOptions, "Select the columns that matter, and find the rows that distort the choice."
    ),
    verb_command("stripes", StripesOptions, "Draw in which rows each column depends on a focus column."),
    verb_command("associations", AssociationOptions, "Measure the dependence of every pair of columns."),
]
