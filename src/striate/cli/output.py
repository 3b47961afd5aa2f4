"""Where a result goes, and in which form."""

import sys
from collections.abc import Iterable
from pathlib import Path

from striate.errors import StriateError
from striate.wording import count_of, remark
lazy from striate.display.markdown import markdown
lazy from striate.display.rendering import html_page, print_sheet
lazy from striate.display.result import Result
lazy from striate.display.sheet import Sheet
lazy from striate.display.writing import check_is_no_input, replacing, write_table

_FORMATS = {
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".sql": "sql",
}
_PICTURES = (".png", ".svg", ".pdf")
_TABLES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")


def check_output(output: Path | None, *inputs: str | Path) -> None:
    """Refuse, before any work is done, an output that cannot be written or that would replace an input."""
    if output is None:
        return
    output = output.expanduser()
    if output.is_dir() or not output.parent.is_dir():
        raise StriateError(f"Cannot write {output}: it must be a file in a folder that exists.")
    check_is_no_input(output, inputs)


def check_result_output(output: Path | None, *inputs: str) -> None:
    check_output(output, *inputs)
    if output is not None and output.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise StriateError(
            f"Cannot write a workbook. Name the output {output.stem}.csv, which spreadsheets open."
        )


def format_of(format: str | None, output: Path | None, dialect: str | None = None) -> str | None:
    """The one that is named, or that the output's ending or a dialect implies."""
    format = format or _FORMATS.get(output.suffix.lower() if output else "")
    is_other = output is not None and output.name.lower().endswith((*_PICTURES, *_TABLES))
    if dialect and (format != "sql" if format else is_other):
        raise StriateError("--dialect is for SQL. Add --format sql, or leave it out.")
    return "sql" if dialect else format


def no_sql(command: str) -> StriateError:
    return StriateError(f"The result of {command} has no SQL form. Choose another format, such as json.")


def deliver(result: Result, format: str | None, output: Path | None, dialect: str | None = None) -> None:
    suffix = output.suffix.lower() if output else ""
    format, escaped = format_of(format, output, dialect), 0
    if format == "sql":
        if not hasattr(result, "sql"):
            raise no_sql(result.kind)
        _write_sql(result.sql(dialect or "duckdb"), output)
    elif output is None and format == "json":
        print(result.to_json())
    elif output is None:
        print_as(result.sheet(), format)
    elif format == "json":
        result.save(output)
    elif format is None and output.name.lower().endswith(_TABLES):
        escaped = write_table([result.to_frame("pyarrow")], output)
    else:
        with replacing(output) as draft:
            if format is None and suffix in _PICTURES:
                result.plot().savefig(draft, dpi=150)
            else:
                text = {"markdown": result.to_markdown, "html": result.to_html}.get(
                    format or "", result.__str__
                )()
                draft.write_text(f"{text}\n", encoding="utf-8")
    sys.stdout.flush()
    print_notes(result.notes, escaped)


def _write_sql(sql: str, output: Path | None) -> None:
    """As bytes, since a label with a replaced sign or another line end would select other rows."""
    if output is None:
        sys.stdout.buffer.write(f"{sql}\n".encode())
    else:
        with replacing(output) as draft:
            draft.write_bytes(f"{sql}\n".encode())


def print_as(sheet: Sheet, format: str | None) -> None:
    if format == "html":  # In ASCII, since standard output need not be the UTF-8 that the page declares.
        print(html_page(sheet).encode("ascii", "xmlcharrefreplace").decode())
    elif format == "markdown":
        print(markdown(sheet))
    else:
        print_sheet(sheet)


def print_notes(notes: Iterable[str], escaped: int = 0) -> None:
    """`escaped` counts the cells of a written table that got an apostrophe."""
    for note in notes:
        remark("Note:", note)
    if escaped:
        remark(
            f"Note: Put an apostrophe before {count_of(escaped, 'cell')} that a spreadsheet would run as a "
            "formula. Parquet keeps all text as it is."
        )
