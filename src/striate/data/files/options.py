"""The options that settle an ambiguous file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from striate.errors import StriateError, check_choice

FILE_FORMATS = ("csv", "parquet", "excel", "jsonl", "arff")


@dataclass(frozen=True, kw_only=True)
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
        The decimal mark, a point or a comma, for numbers such as 1,234 that could have either.
    date_format
        How dates are written, such as %d/%m/%Y.
    missing_values
        More texts that mean "missing", such as -999. An empty list turns off the usual ones, such as NA.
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

    def __post_init__(self) -> None:
        if self.file_format is not None:
            check_choice("file format", self.file_format, FILE_FORMATS)
        if self.decimal not in (None, ".", ","):
            raise StriateError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.skip_rows is not None and (not isinstance(self.skip_rows, int) or self.skip_rows < 0):
            raise StriateError(f"skip_rows must be a number of lines, 0 or more, not {self.skip_rows!r}.")
        if self.header not in (None, True, False) or type(self.header) is int:
            raise StriateError(f"header must be True or False, not {self.header!r}. See also skip_rows.")
        if self.date_format is not None and not re.search("%[yYcx]", self.date_format):
            raise StriateError(f"The date format {self.date_format!r} has no year. Write it like %d/%m/%Y.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise StriateError(
                    f"There is no encoding {self.encoding!r}. Common ones are cp1252, latin-1 and utf-16."
                ) from None
        if self.missing_values is not None:
            given = self.missing_values
            markers = [given] if isinstance(given, (str, int, float)) else given
            object.__setattr__(self, "missing_values", tuple(map(str, markers)))

    @property
    def conventions(self) -> dict[str, str | list[str]]:
        """Those of the given options that say what values mean, and not how one file is laid out."""
        markers = None if self.missing_values is None else list(self.missing_values)
        given = {"decimal": self.decimal, "date_format": self.date_format, "missing_values": markers}
        return {name: value for name, value in given.items() if value is not None}


DEFAULTS = FileOptions()
