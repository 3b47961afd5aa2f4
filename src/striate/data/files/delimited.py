"""CSV, TSV and other delimited text.

Arrow's reader splits a regular file. One that it cannot split, or might split wrongly, first goes line by
line through Python's, which can say what is wrong and where, into a regular copy.
"""

import codecs
import csv
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice

import pyarrow as pa
from pyarrow import csv as arrow_csv

from striate.data.files.cells import Batch, Cells
from striate.data.files.inputs import File, excerpt, no_table, option
from striate.data.files.layout import HEAD_ROWS, data_rows, find_layout, is_remark, opens_footnote
from striate.data.files.quoting import Dialect, QuoteError
from striate.data.source import PART_ROWS, TemporaryFolder
from striate.errors import StriateError
from striate.options.table import FileOptions, too_many_columns
from striate.wording import count_of

BLOCK_BYTES = 2 << 20
BATCH_BYTES = 64 << 20
_SAMPLE_CHARACTERS = 2 << 20
_MAX_FOOTNOTES = 20

# In order of trust: commas also occur in numbers and in prose.
_SEPARATORS = "\t;|,"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def read_delimited(file: File, options: FileOptions, max_columns: float = math.inf) -> Cells:
    skipped = options.skip_rows or 0
    lines = list(islice(file.lines(options.encoding), skipped, skipped + HEAD_ROWS))
    separator = options.separator
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\W*', lines[0])):
        separator, skipped, lines = separator or declared[1], skipped + 1, lines[1:]
    if not any(re.search(r"[^\s,;\"]", line) for line in lines):
        raise no_table(f"{file.name} after {count_of(skipped, 'line')}" if skipped else file.name)
    # Some millions of characters show the dialect, and a very wide file is then refused at once.
    sample = lines[: max(5, _SAMPLE_CHARACTERS // max(map(len, lines)))]
    dialect = _find_dialect(sample, separator, may_be_spaces=".csv" not in file.name.lower())
    if (
        dialect.width > max_columns
        and max(sum(map(bool, row)) for row in dialect.reader(sample)) > max_columns
    ):
        raise too_many_columns(dialect.width)

    head = list(islice(_records(file, options.encoding, dialect, skipped), HEAD_ROWS))
    if not any(cell.strip() for _, _, row in head for cell in row):
        raise no_table(file.name)
    layout = find_layout([row for _, _, row in head], options)
    body = _Body(
        file,
        options.encoding,
        replace(dialect, width=len(layout.names)),
        lines_above=head[layout.start - 1][1] if layout.start else skipped,
        width=len(layout.names),
        longest_line=max(map(len, lines)),
        notes=layout.notes,
    )
    return Cells(
        layout.names,
        lambda: data_rows(body.batches(), layout.names, layout.notes),
        body.locate,
        layout.notes,
        points_may_group=dialect.separator == ";",
    )


def _find_dialect(lines: Sequence[str], given: str | None, may_be_spaces: bool) -> Dialect:
    separator = _SEPARATOR_NAMES.get(given, given) if given is not None else _separator(lines, may_be_spaces)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise StriateError(f"The separator must be one character, or the word tab or space, not {given!r}.")
    is_padded = separator == " " and any(re.search("^ |  | \r?$", line) for line in lines)
    dialect = Dialect(separator, is_padded=is_padded)
    # 'a' is quoted only where such values abound, since '90s and 'tis are not.
    text, gap = "".join(lines), re.escape(separator)
    if "'" in text and not re.search(f'(?m)(^|{gap}) *"', text):
        quoted = re.findall(rf"(?m)(?:^|{gap}) *'[^{gap}\n]*' *(?={gap}|\r|$)", text)
        dialect = replace(dialect, quote="'" if 2 * len(quoted) >= len(lines) else '"')
    rows = list(dialect.reader(lines))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # Quoting of another kind may split most rows wrongly, but seldom the names.
    is_odd = re.search(rf"""\\["{gap}]|{gap}'""", text)
    width = next(iter(widths), 1) if is_odd else max(widths, key=widths.__getitem__, default=1)
    return replace(dialect, width=width)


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


def _records(
    file: File, encoding: str | None, dialect: Dialect, lines_above: int
) -> Iterator[tuple[int, int, list[str]]]:
    """Each row with its first and last line."""
    try:
        for first, last, row in dialect.records(islice(file.lines(encoding), lines_above, None)):
            yield lines_above + first, lines_above + last, row
    except QuoteError as error:
        number, line = error.args
        raise StriateError(
            f"Line {lines_above + number:,} of {file.name} opens a quote that is not closed properly: "
            f'{excerpt(line.strip())}. Close the quote, and write a quote inside a value as "".'
        ) from error


@dataclass
class _Body:
    """The lines below the header."""

    file: File
    encoding: str | None
    dialect: Dialect
    lines_above: int
    width: int
    longest_line: int
    notes: list[str]
    _copy_folder: TemporaryFolder | None = field(default=None, init=False)

    def batches(self) -> Iterator[Batch]:
        done = 0
        with suppress(pa.ArrowInvalid, UnicodeError):
            if not self._copy_folder and self._is_regular:
                for batch in self._split(self.file, self.dialect.separator, self.encoding, self.lines_above):
                    done += len(batch[0])
                    yield batch
                return
        for batch in self._split(self._regular_copy(), ",", None, lines_above=1):
            if done < len(batch[0]):
                yield [text[done:] for text in batch]
            done = max(done - len(batch[0]), 0)

    @cached_property
    def _is_regular(self) -> bool:
        """Arrow takes any quotes without complaint, so they are checked first."""
        if self.dialect.is_padded or self.dialect.quote != '"':
            return False
        with pa.transcoding_input_stream(self.file.open(), self.encoding or "utf8", "utf8") as stream:
            rest = b""
            for number, block in enumerate(iter(partial(stream.read, BLOCK_BYTES), b"")):
                lines = rest + block if number else block.removeprefix(codecs.BOM_UTF8)
                end = max(lines.rfind(b"\n"), 0) or lines.rfind(b"\r") + 1
                if not self.dialect.is_regular(lines[:end]):
                    return False
                rest = lines[end:]
        return self.dialect.is_regular(rest)

    def locate(self, column: int, value: str) -> str:
        for line, _, row in _records(self.file, self.encoding, self.dialect, self.lines_above):
            if column < len(row) and row[column].strip() == value:
                return f"line {line:,} of {self.file.name}"
        return self.file.name

    def _split(self, file: File, separator: str, encoding: str | None, lines_above: int) -> Iterator[Batch]:
        names = [str(index) for index in range(self.width)]
        reading = arrow_csv.ReadOptions(
            column_names=names,
            skip_rows=lines_above,
            encoding=encoding or "utf8",
            # Each block costs some time for each column, so a wide file gets larger ones.
            block_size=max(BLOCK_BYTES, min(2000 * self.width, 4 * BLOCK_BYTES), 8 * self.longest_line),
        )
        # In a single column, an empty line may be a missing value, so it is counted.
        parsing = arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=self.width > 1
        )
        converting = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        # Arrow reads dozens of blocks ahead, so they are small, and joined here.
        blocks: list[pa.RecordBatch] = []
        with file.open() as stream, arrow_csv.open_csv(stream, reading, parsing, converting) as reader:
            for block in reader:
                blocks.append(block)
                if len(blocks) * reading.block_size >= BATCH_BYTES or sum(map(len, blocks)) >= PART_ROWS:
                    yield pa.concat_batches(blocks).columns
                    blocks = []
        if blocks:
            yield pa.concat_batches(blocks).columns

    def _regular_copy(self) -> File:
        if not self._copy_folder:
            folder = TemporaryFolder()
            with (folder.path / "copy").open("w", encoding="utf-8", newline="") as copy:
                writer = csv.writer(copy)
                writer.writerow(["copy"])  # Arrow refuses a file with no line at all
                for row in self._checked_rows():
                    self.longest_line = max(self.longest_line, writer.writerow(row))
            self._copy_folder = folder
        return File(self._copy_folder.path / "copy", self.file.name)

    def _checked_rows(self) -> Iterator[list[str]]:
        """The rows that Arrow would give for the regular lines, and those that can be repaired."""
        comments: list[str] = []
        footnotes: list[tuple[int, list[str]]] = []
        for line, _, row in _records(self.file, self.encoding, self.dialect, self.lines_above):
            row = row or [""]
            if len(row) != self.width and not "".join(row).strip():
                continue
            if len(row) != self.width and row[0].startswith("#"):
                comments.append(row[0])
            elif len(row) != self.width and len(footnotes) < _MAX_FOOTNOTES and _is_footnote(row):
                footnotes.append((line, row))
            elif footnotes:
                raise self._ragged(*footnotes[0])
            elif len(row) < self.width or (len(row) > self.width and "".join(row[self.width :]).strip()):
                raise self._ragged(line, row)
            else:
                yield row[: self.width]
        if texts := comments + [row[0] for _, row in footnotes]:
            self.notes.append(f"Skipped {count_of(len(texts), 'line')} of remarks, from {excerpt(texts[0])}.")

    def _ragged(self, line: int, row: list[str]) -> StriateError:
        separator = self.dialect.separator
        return StriateError(
            f"Line {line:,} of {self.file.name} has {count_of(len(row), 'value')}, but the table has "
            f"{count_of(self.width, 'column')}: {excerpt(separator.join(row))}. Correct the line; a value "
            f"with {separator!r} in it needs quotes. If the table is laid out otherwise, pass its separator "
            f"or the number of lines above it, such as {option('separator', ';')} or "
            f"{option('skip_rows', 2)}."
        )


def _is_footnote(row: list[str]) -> bool:
    return is_remark(row[0]) if len(row) == 1 else opens_footnote(row)
