"""All commands, in the order in which the help lists them."""

from collections.abc import Callable
from importlib.metadata import version

from cyclopts import App

from striate.binning.options import BinningOptions
from striate.cli.apply import apply
from striate.cli.commands import demo, verb_command
from striate.cli.workbench import explore, report
from striate.dependence.options import AssociationOptions, SelectOptions, StripesOptions
from striate.subgroups.options import FindOptions

app = App(
    name="striate",
    help="Find the rows of a table that behave differently, and the columns that matter.",
    version=lambda: version("striate"),
    help_format="plaintext",
    # `run` turns errors and Ctrl-C into exit statuses.
    exit_on_error=False,
    print_error=False,
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)

_COMMANDS: list[Callable[..., None]] = [
    verb_command("find", FindOptions, "Find the groups of rows in which a target behaves differently."),
    verb_command(
        "discretize", BinningOptions, "Cut each ordered column into the bins that best show a target."
    ),
    verb_command(
        "select", SelectOptions, "Select the columns that matter, and find the rows that distort the choice."
    ),
    verb_command("stripes", StripesOptions, "Draw in which rows each column depends on a focus column."),
    verb_command("associations", AssociationOptions, "Measure the dependence of every pair of columns."),
    explore,
    report,
    apply,
    demo,
]
for _place, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_place)
