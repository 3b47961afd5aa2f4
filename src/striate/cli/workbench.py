"""The commands of the workbench."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import striate
from striate.cli.flags import OUTPUT_GROUP, with_flags
from striate.cli.output import check_output, tell_notes
from striate.wording import printable
from striate.workbench.options import ExploreOptions, WorkbenchOptions


def _output(purpose: str) -> Parameter:
    return Parameter(group=OUTPUT_GROUP, help=purpose)


@with_flags(ExploreOptions)
def explore(
    data: str,
    /,
    options: dict[str, Any],
    *,
    output: Annotated[
        Path | None, _output("A file to save the analysis to when the workbench stops.")
    ] = None,
) -> None:
    """Open the workbench in a browser, to see stripes, select columns and search subgroups by hand."""
    check_output(output, data)
    workbench = striate.explore(data, widget=False, **options)
    if output is None and workbench.has_changes:  # Ctrl-C must not cost the user their work.
        output = Path(tempfile.mkdtemp(prefix="striate-analysis-")) / "analysis.json"
    if output is not None:
        workbench.save(output)
        print("Saved the analysis to", printable(str(output)), file=sys.stderr)


@with_flags(WorkbenchOptions)
def report(
    data: str,
    /,
    options: dict[str, Any],
    *,
    output: Annotated[Path | None, _output("The HTML file to write. By default, standard output.")] = None,
) -> None:
    """Write the workbench's views as one HTML file that works offline and holds no rows."""
    check_output(output, data, *filter(None, [options.get("analysis")]))
    if output is None and sys.stdout.isatty():
        raise striate.StriateError(
            "A report is an HTML page. Name a file for it, as in --output report.html."
        )
    made = striate.report(data, **options)
    if output is None:
        sys.stdout.buffer.write(made.html.encode())
    else:
        made.save(output)
    tell_notes(made.notes)
