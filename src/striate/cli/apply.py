"""The command that applies a saved result to new rows."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import striate
from striate.applying.options import ApplyOptions
from striate.cli.flags import OUTPUT_GROUP, with_flags
from striate.cli.output import check_output, tell_notes
from striate.data.options import TableOptions
from striate.wording import printable

Saved = Annotated[str, Parameter(help="A JSON file from find, discretize, select or the workbench.")]
Output = Annotated[
    Path | None,
    Parameter(
        group=OUTPUT_GROUP,
        help="A .csv, .tsv, .csv.gz or .parquet file for the rows. By default they go to standard output as CSV.",
    ),
]
Format = Annotated[
    Literal["text", "json"] | None,
    Parameter(
        group=OUTPUT_GROUP,
        help="Print the report, with how the subgroups hold up, in this form. Rows then go only to --output.",
    ),
]


@with_flags(ApplyOptions)
def apply(
    saved: Saved, data: str, /, options: dict[str, Any], *, output: Output = None, format: Format = None
) -> None:
    """Give new rows the subgroups, bins or selected columns of a saved result."""
    from striate.data.verbs import running
    from striate.display.tables import table_suffix, write_csv
    from striate.display.terminal import plain_text, print_sheet

    check_output(output, data, saved)
    if output is not None:
        table_suffix(output)
    with running(TableOptions()):
        applied = striate.apply(saved, data, **options)
        guarded = 0 if output is None else applied.write(output)
    check, prints_rows = applied.check, output is None and format is None
    if prints_rows:
        guarded = write_csv(applied.parts(as_written=True), sys.stdout.buffer)

    if format == "json":
        print(json.dumps(applied.to_dict(), indent=1, allow_nan=False))
    elif check is not None and not prints_rows:
        print_sheet(check.sheet())
    elif format == "text":
        print(applied.summary)
    sys.stdout.flush()
    if check is not None and prints_rows:
        print(plain_text(check.sheet()), file=sys.stderr)
    if output is not None:
        print(f"Wrote {printable(str(output))}. {applied.summary}", file=sys.stderr)
    tell_notes([*applied.notes, *(() if check is None else check.notes)], guarded)
