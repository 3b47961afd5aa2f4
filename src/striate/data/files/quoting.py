"""Lines of delimited text become rows, whichever way their values are quoted."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from striate.data.buffers import binary

# The default of 128 KiB is less than a document or a polygon in a cell.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 26))

_DIGITS = re.compile(r"[^\"\d]{0,3}\d[-\d.,:/ ]*")


class QuoteError(ValueError):
    """A quote that is opened and not closed. Its arguments are the line's number, from 1, and its text."""


class _Lines:
    """Lines that can be read again, from the start of the row at hand."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._rest, self._returned = iter(lines), deque[str]()
        self.taken: list[str] = []

    def __iter__(self) -> Iterator[str]:
        while line := self._returned.popleft() if self._returned else next(self._rest, ""):
            self.taken.append(line)
            yield line

    def rewind(self, count: int = 0) -> None:
        """Leave so many lines of the row taken."""
        self._returned.extendleft(reversed(self.taken))
        self.taken = [self._returned.popleft() for _ in range(count)]


@dataclass(frozen=True)
class Dialect:
    """How a line is split, and into how many values. With `is_padded`, runs of spaces line the values up."""

    separator: str
    width: int = 0
    quote: str = '"'
    is_padded: bool = False

    def reader(self, lines: Iterable[str], **quoting: Any) -> Iterator[list[str]]:
        if self.separator == " ":
            lines = (line.strip(" \r\n") + "\n" for line in lines)
        quoting = {"quotechar": self.quote} | quoting
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, **quoting)

    def is_regular(self, lines: bytes) -> bool:
        """Whether whole lines are quoted as RFC 4180 has it, with no line break in a value."""
        if b'"' not in lines:
            return True
        gap = rf"\x{ord(self.separator):02x}"
        value = rf'(?:"(?:[^"\r\n]|"")*"| *(?:[^" {gap}\r\n][^{gap}\r\n]*)?)'
        return bool(pc.match_substring_regex(binary(lines), rf"^{value}(?:[{gap}\r\n]{value})*$").true_count)

    def records(self, lines: Iterable[str]) -> Iterator[tuple[int, int, list[str]]]:
        """Each row with its first and last line. A row is read in the first way that gives it the table's width."""
        source, last = _Lines(lines), 0
        escape = None  # Once a row has needed backslashes, they are expected.
        usual = self.reader(source, strict=True)
        while True:
            try:
                row: list[str] | None = next(usual)
            except StopIteration:
                return
            except csv.Error:
                row = None
            taken = source.taken
            if row is None or len(row) != self.width or (len(taken) > 1 and self._are_rows(taken)):
                row, is_escaped = self._read_otherwise(source, row, escape)
                if row is None:
                    raise QuoteError(last + 1, taken[0])
                escape = escape or ("\\" if is_escaped else None)
                usual = self.reader(source, strict=True, escapechar=escape)
            first, last = last + 1, last + len(source.taken)
            source.taken = []
            yield first, last, row

    def _read_otherwise(
        self, source: _Lines, usual: list[str] | None, escape: str | None
    ) -> tuple[list[str] | None, bool]:
        """The row at hand, which the usual way could not read rightly, and whether backslashes did."""
        line, count = source.taken[0], len(source.taken)

        def attempt(**quoting: Any) -> list[str] | None:
            source.rewind()
            with suppress(csv.Error):
                row = next(self.reader(source, strict=True, **quoting))
                if len(row) == self.width and not (len(source.taken) > 1 and self._are_rows(source.taken)):
                    return row
            return None

        if row := attempt(escapechar=None if escape else "\\"):
            return row, '\\"' in line
        loose = self._loosely(line)
        if len(loose or ()) != self.width:
            has_single_quotes = '"' not in line and re.search(f"(^|{re.escape(self.separator)}) *'", line)
            if has_single_quotes and (row := attempt(quotechar="'")):
                return row, False
            may_be_unquoted = self.separator in "\t|" and (usual is None or count > 1)
            if may_be_unquoted and (row := attempt(quoting=csv.QUOTE_NONE)):
                return row, False
            if usual is not None and len(usual) != self.width:  # A title, or a ragged row.
                source.rewind(count)
                return usual, False
        source.rewind(1)
        return loose, False

    def _loosely(self, line: str) -> list[str] | None:
        """For quotes inside values that are not doubled: only one before a separator closes a value."""
        gap, quote = re.escape(self.separator), self.quote
        pattern = rf" *{quote}(.*?){quote} *{gap}|([^{gap}]*){gap}"
        values = re.findall(pattern, line.rstrip("\r\n") + self.separator)
        if any(bare.lstrip().startswith(quote) and bare.count(quote) == 1 for _, bare in values):
            return None
        return [bare or quoted.replace(2 * quote, quote) for quoted, bare in values]

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether the lines between two quotes are rows of their own, and not one value with line breaks."""
        if self.width == 1 or any(line.count(self.separator) < self.width - 1 for line in lines):
            return False
        rows = list(self.reader(lines, quoting=csv.QUOTE_NONE))
        if any(len(row) != self.width for row in rows):
            return False
        numbers = [sum(map(bool, map(_DIGITS.fullmatch, column))) for column in zip(*rows, strict=True)]
        # Prose has commas too, so tabs alone can tell rows that have no numbers.
        return 2 * max(numbers) > len(rows) or (self.separator == "\t" and not any(numbers))
