"""What separates the values in a text file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from striate.errors import StriateError

# In order of trust: commas also occur in numbers and in prose.
_SEPARATORS = "\t;|,"
_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}

# The default of 128 KiB is less than a document or a polygon in a cell.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 26))


@dataclass(frozen=True)
class Dialect:
    """`is_padded`: spaces come before quotes, or line the values up."""

    separator: str
    is_padded: bool = False

    def reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        if self.separator == " ":
            lines = (line.strip(" \r\n") + "\n" for line in lines)
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)


def find_dialect(lines: Sequence[str], given: str | None, may_be_spaces: bool) -> Dialect:
    separator = _WORDS.get(given, given) if given is not None else _separator(lines, may_be_spaces)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise StriateError(f"The separator must be one character, or the word tab or space, not {given!r}.")
    padding = "^ |  | \r?$" if separator == " " else f'{re.escape(separator)} +"'
    return Dialect(separator, any(re.search(padding, line) for line in lines))


def _separator(lines: Sequence[str], may_be_spaces: bool) -> str:
    lines = [line for line in lines if line.strip() and not line.startswith("#")] or list(lines)
    is_numbers_under_name = "," not in lines[0] and all(
        re.fullmatch(r"-?[\d.]+(,\d+)?", line.strip()) for line in lines[1:]
    )
    if is_numbers_under_name and any("," in line for line in lines):
        return ";"
    regularity = {separator: _regularity(lines, separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=regularity.__getitem__)
    if regularity[best]:
        return best
    has_numbers = any(re.search(r"(^| )-?[\d.]+\s", line) for line in lines[-2:])
    return " " if may_be_spaces and has_numbers and _regularity(lines, " ") >= 0.8 else ","


def _regularity(lines: Sequence[str], separator: str) -> float:
    """The share of rows that have the commonest number of values, or 0 if most rows have one value."""
    if not any(separator in line for line in lines):
        return 0
    lengths = [len(row) for row in Dialect(separator).reader(lines)]
    split = Counter(length for length in lengths if length > 1)
    if 2 * split.total() < len(lengths) and not (lengths[0] > 1 and separator != ","):
        return 0
    return max(split.values(), default=0) / len(lengths)
