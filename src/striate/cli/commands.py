"""All commands, in the order in which the help lists them."""

import json
import re
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

import striate
from striate.cli.flags import OUTPUT_GROUP, with_flags
from striate.cli.output import (
    check_output,
    check_result_output,
    deliver,
    format_of,
    no_sql,
    print_as,
    print_notes,
)
from striate.options.comparison import CompareOptions
from striate.options.dialects import Dialect
from striate.options.search import BinningOptions, CheckOptions, FindOptions
from striate.options.selection import AssociationOptions, SelectOptions, StripesOptions
from striate.options.table import ApplyOptions, TableOptions
from striate.options.workbench import ExploreOptions, WorkbenchOptions
from striate.wording import printable
lazy from striate.data.verb import running
lazy from striate.demos import GAPS_STORY, ORDERS_STORY, PLANTED_STORY, orders_table, patients_table
lazy from striate.display.rendering import plain_text
lazy from striate.display.sheet import Sheet
lazy from striate.display.writing import table_suffix, write_csv

_output_flag = partial(Parameter, group=OUTPUT_GROUP)
Format = Annotated[
    Literal["text", "json", "markdown", "html", "sql"] | None,
    _output_flag(help="By default text, or what the output's ending says: .json, .md, .html or .sql."),
]
SqlDialect = Annotated[
    Dialect | None, _output_flag(help="The database for --format sql. By default duckdb; tsql is SQL Server.")
]
Output = Annotated[
    Path | None,
    _output_flag(
        help="A file to write the result to. A .png, .svg or .pdf gets its plot, and a .csv, .tsv or .parquet "
        "its table."
    ),
]
Saved = Annotated[str, Parameter(help="A JSON file from find, compare, discretize, select or the workbench.")]
RowsOutput = Annotated[
    Path | None,
    _output_flag(
        help="A .csv, .tsv, .csv.gz or .parquet file for the rows. By default they go to standard output as CSV."
    ),
]
CheckFormat = Annotated[
    Literal["text", "json", "markdown", "html"] | None,
    _output_flag(
        help="Print the report, with how the subgroups hold up, in this form. Rows then go only to --output."
    ),
]
AnalysisOutput = Annotated[
    Path | None,
    _output_flag(help="The file that keeps the analysis as it changes. Name it again to go on."),
]
PageOutput = Annotated[Path | None, _output_flag(help="The HTML file to write. By default, standard output.")]


def _verb_command(name: str, options_class: type[TableOptions], summary: str) -> Callable[..., None]:
    """The command for `striate.<name>`, with a flag for each of its options."""

    def command(
        data: str,
        /,
        options: dict[str, Any],
        *,
        format: Format = None,
        output: Output = None,
        dialect: SqlDialect = None,
    ) -> None:
        check_result_output(output, data, *filter(None, map(options.get, ["other", "edits"])))
        if format_of(format, output, dialect) == "sql" and name in ("select", "stripes", "associations"):
            raise no_sql(name)
        deliver(getattr(striate, name)(data, **options), format, output, dialect)

    command.__name__, command.__doc__ = name, summary
    return with_flags(options_class)(command)


@with_flags(CheckOptions)
def check(
    data: str,
    /,
    options: dict[str, Any],
    *,
    format: Format = None,
    output: Output = None,
) -> None:
    """Measure and test your own rules, and tell what each of their conditions contributes."""
    saved = [
        rule for rule in options["rules"] if rule.lower().endswith(".json") and not re.search("[<=>] ", rule)
    ]
    check_result_output(output, data, *saved)
    if format_of(format, output) == "sql":
        raise no_sql("check")
    options["rules"] = [striate.load_result(rule) if rule in saved else rule for rule in options["rules"]]
    deliver(striate.check(data, **options), format, output)


def demo(*, format: Format = None, output: Output = None) -> None:
    """Find the subgroups, the changes and the distorting gaps that were planted in synthetic tables."""
    check_result_output(output)
    tells_story = output is None and format in (None, "text")
    if tells_story:
        print(PLANTED_STORY, end="\n\n")
    deliver(striate.demo(), format, output)
    if tells_story:
        print(f"\n{ORDERS_STORY}\n")
        deliver(
            striate.compare(orders_table(), by="month", groups=["May", "June"], target="value"),
            format,
            output,
        )
        print(f"\n{GAPS_STORY}")
        for result in (striate.stripes(patients_table(), "glucose"), striate.select(patients_table())):
            print()
            deliver(result, format, output)


@with_flags(ApplyOptions)
def apply(
    saved: Saved,
    data: str,
    /,
    options: dict[str, Any],
    *,
    output: RowsOutput = None,
    format: CheckFormat = None,
) -> None:
    """Give new rows the subgroups, bins or selected columns of a saved result."""
    check_output(output, data, saved)
    if output is not None:
        table_suffix(output)
    with running(TableOptions()):
        applied = striate.apply(saved, data, **options)
        escaped = 0 if output is None else applied.write(output)
    check, prints_rows = applied.check, output is None and format is None
    if prints_rows:
        escaped = write_csv(applied.parts(as_written=True), sys.stdout.buffer)

    if format == "json":
        print(json.dumps(applied.to_dict(), indent=1, allow_nan=False))
    elif check is not None and not prints_rows:
        print_as(check.sheet(), format)
    elif format is not None:
        print_as(Sheet(applied.summary), format)
    sys.stdout.flush()
    if check is not None and prints_rows:
        print(plain_text(check.sheet()), file=sys.stderr)
    if output is not None:
        print(f"Wrote {printable(str(output))}. {applied.summary}", file=sys.stderr)
    print_notes([*applied.notes, *(() if check is None else check.notes)], escaped)


@with_flags(ExploreOptions)
def explore(data: str, /, options: dict[str, Any], *, output: AnalysisOutput = None) -> None:
    """Open the workbench in a browser, to see stripes, select columns and search subgroups by hand."""
    check_output(output, data, *filter(None, [options.get("edits")]))
    workbench = striate.explore(data, widget=False, output=output, **options)
    if workbench.output is not None:
        print("Saved the analysis to", printable(str(workbench.output)), file=sys.stderr)


@with_flags(WorkbenchOptions)
def report(data: str, /, options: dict[str, Any], *, output: PageOutput = None) -> None:
    """Write the workbench's views as one HTML file that works offline and holds no rows."""
    check_output(output, data, *filter(None, [options.get("analysis"), options.get("edits")]))
    if output is None and sys.stdout.isatty():
        raise striate.StriateError(
            "A report is an HTML page. Name a file for it, as in --output report.html."
        )
    page = striate.report(data, **options)
    if output is None:
        sys.stdout.buffer.write(page.html.encode())
    else:
        page.save(output)
    print_notes(page.notes)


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
    _verb_command("find", FindOptions, "Find the groups of rows in which a target behaves differently."),
    check,
    _verb_command(
        "compare",
        CompareOptions,
        "Compare two groups or two tables: where they differ, and why a figure moved.",
    ),
    _verb_command(
        "discretize", BinningOptions, "Cut each ordered column into the bins that best show a target."
    ),
    _verb_command(
        "select", SelectOptions, "Select the columns that matter, and find the rows that distort the choice."
    ),
    _verb_command("stripes", StripesOptions, "Draw in which rows each column depends on a focus column."),
    _verb_command("associations", AssociationOptions, "Measure the dependence of every pair of columns."),
    explore,
    report,
    apply,
    demo,
]
for _index, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_index)
