"""The options that settle an ambiguous file."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class FileOptions:
    """How to read a file. Most files need none of these, and a message names the one that is needed.

    Parameters
    ----------
    file_format
        One of csv, parquet, excel, jsonl and arff. By default the file's name or first bytes tell.
    encoding
        The text encoding, such as cp1252 or utf-16, if it is not UTF-8.
    separator
        The character between the values of a line, or the word tab or space.
    header
        Whether the table's first row holds the column names.
    skip_rows
        The number of lines above the table.
    decimal
        The decimal mark: a point or a comma.
    date_format
        How dates are written, such as %d/%m/%Y.
    missing_values
        The texts that mean "missing", besides an empty cell. They replace the usual ones, such as NA and ?.
    sheet
        The name of the sheet to read from a workbook.
    """

    file_format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    decimal: str | None = None
    date_format: str | None = None
    missing_values: Sequence[str] | None = None
    sheet: str | None = None
