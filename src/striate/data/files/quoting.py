"""Lines of delimited text become rows, whichever way their values are quoted."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from striate.data.buffers import binary

# The default of 128 KiB is less than a document or a polygon in a cell.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 26))

_DIGITS = re.compile(r"[^\"\d]{0,3}\d[-\d.,:/ ]*")


class QuoteError(ValueError):
    """A quote that is opened and not closed. Its arguments are the line's number, from 1, and its text."""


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
        source, ahead = iter(lines), deque[str]()

        def from_here() -> Iterator[str]:
            yield from list(ahead)
            for line in source:
                ahead.append(line)
                yield line

        def strictly(**quoting: Any) -> tuple[list[str] | None, int]:
            reader: Any = self.reader(from_here(), strict=True, **quoting)
            try:
                return next(reader), reader.line_num
            except csv.Error:
                return None, 1

        last = 0
        escape: str | None = None  # Once a row has needed backslashes, they are expected.
        while (line := next(from_here(), None)) is not None:
            row, count = strictly(escapechar=escape)
            if row is None or len(row) != self.width or (count > 1 and self._are_rows(list(ahead)[:count])):
                others = [strictly(escapechar=None if escape else "\\"), (self._loosely(line), 1)]
                if re.search(f"(^|{re.escape(self.separator)}) *'", line) and '"' not in line:
                    others.append(strictly(quotechar="'"))
                if self.separator in "\t|" and (row is None or count > 1):  # These often have no quoting.
                    others.append((self._unquoted(line), 1))
                fitting = (
                    (other, used)
                    for other, used in others
                    if other and len(other) == self.width and (used == 1 or other != row)
                    if used == 1 or not self._are_rows(list(ahead)[:used])
                )
                is_ragged = row is not None and len(row) != self.width
                row, count = next(fitting, (row, count) if is_ragged else (self._loosely(line), 1))
                if row and row is others[0][0] and '\\"' in line:
                    escape = "\\"
            if row is None:
                raise QuoteError(last + 1, line)
            yield last + 1, last + count, row
            last += count
            for _ in range(count):
                ahead.popleft()

    def _unquoted(self, line: str) -> list[str]:
        return next(self.reader([line], quoting=csv.QUOTE_NONE))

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
        rows = list(map(self._unquoted, lines))
        if any(len(row) != self.width for row in rows) or self.width == 1:
            return False
        numbers = [sum(map(bool, map(_DIGITS.fullmatch, column))) for column in zip(*rows, strict=True)]
        # Prose has commas too, so tabs alone can tell rows that have no numbers.
        return 2 * max(numbers) > len(rows) or (self.separator == "\t" and not any(numbers))
