"""Where a result goes, and in which form."""

import glob
import sys
from collections.abc import Iterable
from pathlib import Path

from striate.errors import StriateError
from striate.wording import count_of, remark
lazy from striate.display.markdown import markdown
lazy from striate.display.rendering import html_page, print_sheet
lazy from striate.display.result import Result
lazy from striate.display.sheet import Sheet
lazy from striate.display.writing import replacing, write_table

_FORMATS = {".json": "json", ".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html"}
_PICTURES = (".png", ".svg", ".pdf")
_TABLES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")


def check_output(output: Path | None, *inputs: str | Path) -> None:
    """Refuse, before any work is done, an output that cannot be written or that would replace an input."""
    if output is None:
        return
    output = output.expanduser()
    if output.is_dir() or not output.parent.is_dir():
        raise StriateError(f"Cannot write {output}: it must be a file in a folder that exists.")
    for given in inputs if output.exists() else ():
        pattern = str(Path(given).expanduser())
        for match in map(Path, [pattern, *glob.iglob(pattern, recursive=True)]):  # noqa: PTH207
            if match.exists() and (match.samefile(output) or match.resolve() in output.resolve().parents):
                raise StriateError(f"{output} is also an input. Choose another name for the output.")


def check_result_output(output: Path | None, *inputs: str) -> None:
    check_output(output, *inputs)
    if output is not None and output.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise StriateError(
            f"Cannot write a workbook. Name the output {output.stem}.csv, which spreadsheets open."
        )


def deliver(result: Result, format: str | None, output: Path | None) -> None:
    suffix = output.suffix.lower() if output else ""
    format, escaped = format or _FORMATS.get(suffix), 0
    if output is None and format == "json":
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
