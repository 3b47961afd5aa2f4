"""Where the table lies among the rows of a text file or a sheet: titles, header, units, totals, footnotes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.buffers import strings
from striate.data.files.cells import Batch
from striate.data.files.inputs import excerpt
from striate.data.files.notation import CURRENCY, SHORT_UNIT, date_shape, number_shape
from striate.data.missing import is_marker
from striate.options.table import FileOptions
from striate.wording import count_of

HEAD_ROWS = 100
_MAX_TITLE_ROWS = 40
_MAX_FOOTER_ROWS = 20
_BODY_ROWS = 20
_NINES = str.maketrans("12345678", "9" * 8)
_UNIT = re.compile(rf"[(\[].*[)\]]|{CURRENCY}|{SHORT_UNIT}|[^\W\d]+/[^\W\d]+|years|days")
_TOTAL = re.compile(r"((grand|overall) )?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_SUMMARY = re.compile(r"(average|avg|mean|median|min(imum)?|max(imum)?|count|std|sd):?", re.IGNORECASE)

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """A table's column names, empty where the file has none, and the index of its first row of data."""

    names: list[str]
    start: int
    notes: list[str]


def find_layout(head: Sequence[Row], options: FileOptions) -> Layout:
    """Lay out a table by its first rows, which hold at least one value."""
    rows = [[cell.strip() for cell in row] for row in head]
    top = (
        _top_row(rows)
        if options.skip_rows is None
        else next(index for index, row in enumerate(rows) if any(row))
    )
    notes = []
    if titles := [" ".join(filter(None, row)) for row in rows[:top] if any(row)]:
        notes.append(f"Skipped {count_of(len(titles), 'row')} above the table, from {excerpt(titles[0])}.")

    body = _body(rows, top)
    if not (_is_header(rows[top], body) if options.header is None else options.header):
        if options.header is None:
            notes.append(
                "The first row looks like data, so the columns are named column_1, column_2 and so on. "
                "If it holds the names, pass header=True (--header)."
            )
        return Layout([""] * len(rows[top]), top, notes)

    names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in rows[top]]
    if body and all(len(row) == len(names) + 1 for row in body):
        # Either each line ends with a separator, or the rows have names, as R writes them.
        names = ["", *names] if all(row[-1] for row in body) else [*names, ""]
    if len(body) > 1 and rows[top + 1] is body[0] and _is_units(body[0], body[1:]):
        notes.append(f"Skipped the row of units below the names: {excerpt(' '.join(filter(None, body[0])))}.")
        return Layout(names, top + 2, notes)
    return Layout(names, top + 1, notes)


def _body(rows: Sequence[Row], top: int) -> list[Row]:
    return [row for row in rows[top + 1 :] if any(row)][:_BODY_ROWS]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


@lru_cache(maxsize=1 << 12)
def _kind_of_shape(shape: str) -> str:
    if not shape or is_marker(shape):
        return ""
    number = number_shape(shape)
    if number and not number.unit.isalpha():
        return "number"
    return "date" if date_shape(shape) else "truth" if shape.casefold() in ("true", "false") else "word"


def _kind(cell: str) -> str:
    return _kind_of_shape(cell.translate(_NINES))


def is_remark(cell: str) -> bool:
    """Whether a cell alone on its line may be a footnote. A number or a date is a row that was cut short."""
    return _kind(cell.strip()) == "word"


def _over_typed_columns(row: Row, body: Sequence[Row]) -> list[tuple[str, str]]:
    """The cells of the row that stand over numbers, dates or truth values, each with that kind."""
    pairs = []
    for cell, *below in zip(row, *(other for other in body if len(other) >= len(row)), strict=False):
        kinds = Counter(filter(None, map(_kind, below)))
        if 2 * kinds["word"] < kinds.total():
            del kinds["word"]
            pairs.append((cell, kinds.most_common(1)[0][0]))
    return pairs


def _top_row(rows: Sequence[Row]) -> int:
    """The header, or the first row of data if there is none."""
    used = [index for index, row in enumerate(rows) if any(row)]
    sample = [rows[index] for index in used if not rows[index][0].startswith("#")] or [rows[used[0]]]
    length = Counter(map(len, reversed(sample))).most_common(1)[0][0]
    # The header may have one cell fewer than the rows: see `find_layout`.
    fitting = [
        index for index in used[:_MAX_TITLE_ROWS] if len(rows[index]) >= max(length - 1, min(length, 2))
    ]
    for index in reversed(fitting):
        if _outranks(rows[index], rows[:index]) and _names_typed_columns(rows[index], _body(rows, index)):
            return index

    # With no row of names over typed columns, only rows that are mostly empty count as titles.
    fullest = max(_filled(row) for row in sample if len(row) == length)
    for index in fitting:
        is_index_and_name = len(rows[index]) == 2 and not rows[index][0]
        if 2 * _filled(rows[index]) > fullest or is_index_and_name:
            is_below_data = index != fitting[0] and not _is_header(rows[index], _body(rows, index))
            return fitting[0] if is_below_data else index
    return used[0]


def _outranks(row: Row, above: Sequence[Row]) -> bool:
    """Whether all that is above may be titles, group names, comments or details such as "Exported:"."""
    return all(
        _filled(other) < _filled(row) or other[0].startswith("#") or other[0].endswith(":") for other in above
    )


def _names_typed_columns(row: Row, body: Sequence[Row]) -> bool:
    if any(_kind(cell) != "word" for cell in row if cell) or not body:
        return False
    typed = [cell for cell, _ in _over_typed_columns(row, body)]
    return bool(typed) and all(typed) and not all(map(_UNIT.fullmatch, typed))


def _is_header(row: Row, body: Sequence[Row]) -> bool:
    typed = _over_typed_columns(row, body)
    repeats = sum(cell in below for cell, *below in zip(row, *body, strict=False) if cell)
    if not typed:
        return 2 * repeats <= len(row) and (bool(body) or "word" in map(_kind, row))
    if any(_kind(cell) not in ("", kind) for cell, kind in typed):
        return True
    if not any(cell for cell, _ in typed):
        return not repeats
    return _are_numbered_names([cell for cell, _ in typed], body)


def _are_numbered_names(cells: Sequence[str], body: Sequence[Row]) -> bool:
    """Years at even steps that do not come again below, or the 0, 1, 2 of a dataframe without names."""
    if not all(re.fullmatch("[0-9]{1,6}", cell) for cell in cells if cell):
        return False
    numbers = [int(cell) for cell in cells if cell]
    if len(numbers) > 2 and numbers == list(range(len(numbers))):
        return True
    steps = {abs(after - before) for before, after in pairwise(numbers)}
    are_years = len(steps) == 1 and 0 < min(steps) <= 10 and all(1800 <= number <= 2200 for number in numbers)
    return are_years and not any(cell in body[0] for cell in cells if cell)


def _is_units(row: Row, body: Sequence[Row]) -> bool:
    typed = [cell for cell, _ in _over_typed_columns(row, body[:5])]
    units = [cell for cell in typed if _kind(cell)]
    if not units:
        return bool(typed) and set(row) - {""} == {"-"}
    return all(_kind(cell) == "word" for cell in units) and any(map(_UNIT.fullmatch, units))


def data_rows(batches: Iterable[Batch], names: Row, notes: list[str]) -> Iterator[Batch]:
    """Leave out empty rows, repeats of the header, and totals and footnotes at the end, and say so in the notes."""
    found: list[str] = []
    empty_rows = headers = 0
    last: Batch | None = None
    for whole in batches:
        batch = _without_headers(whole, names)
        headers += len(whole[0]) - len(batch[0])
        if last is not None and len(batch[0]) <= _MAX_FOOTER_ROWS:
            batch = [pa.concat_arrays(pair) for pair in zip(last, batch, strict=True)]
        elif last is not None:
            kept = _without_empty_rows(last)
            empty_rows += len(last[0]) - len(kept[0])
            yield kept
        last = batch
    if last is not None:
        end = _end_of_data(last, found)
        kept = _without_empty_rows(last if end == len(last[0]) else [text[:end] for text in last])
        empty_rows += end - len(kept[0])
        yield kept
    if empty_rows:
        found.append(f"Skipped {count_of(empty_rows, 'empty row')}.")
    if headers:
        found.append(f"Skipped {count_of(headers, 'repeat')} of the header.")
    notes.extend(note for note in found if note not in notes)


def _without_headers(batch: Batch, names: Row) -> Batch:
    """Files that were joined end to end have the names again among the rows."""
    if sum(_kind(name) == "word" for name in names) < 2:
        return batch
    same = None
    for text, name in zip(batch, strings(names), strict=True):
        here = pc.equal(pc.utf8_trim(text, " \ufeff"), name)
        same = here if same is None else pc.and_(same, here)
        if not same.true_count:
            return batch
    return [text.filter(pc.invert(same)) for text in batch]


def _without_empty_rows(batch: Batch) -> Batch:
    filled = None
    for text in batch:
        here = pc.binary_length(pc.utf8_trim_whitespace(text)).cast(pa.bool_())
        filled = here if filled is None else pc.or_(filled, here)
        if not filled.false_count:
            return batch
    return [text.filter(filled) for text in batch]


def _end_of_data(batch: Batch, notes: list[str]) -> int:
    offset = max(len(batch[0]) - _MAX_FOOTER_ROWS, 0)
    columns = (text[offset:].to_pylist() for text in batch)
    rows = [[cell.strip() for cell in row] for row in zip(*columns, strict=True)]
    end = max((index + 1 for index, row in enumerate(rows) if _filled(row) > 1), default=0)
    if not end:
        return len(batch[0])
    gap = next((index for index in range(end, len(rows)) if not any(rows[index])), len(rows))
    lone = [cell for row in rows[gap:] for cell in row if cell]
    if not all(map(is_remark, lone)):
        return len(batch[0])
    if lone:
        notes.append(f"Skipped {count_of(len(lone), 'row')} below the table, from {excerpt(lone[0])}.")
    last = end - 1
    while last > 0 and any(map(_SUMMARY.fullmatch, rows[last])):
        last -= 1
    if gap == end and last > 0 and _is_total(rows[last], [text[: offset + last] for text in batch]):
        more = f", and {count_of(end - last - 1, 'more summary row')}" if last + 1 < end else ""
        notes.append(f"Skipped the row of totals at the end{more}.")
        return offset + last
    return offset + gap


def _is_total(row: Row, above: Batch) -> bool:
    """A row of numbers that alone is labelled as a total, and in which some number reaches its column's sum."""
    words = [index for index, cell in enumerate(row) if _kind(cell) == "word"]
    if len(words) != 1 or not _TOTAL.fullmatch(row[words[0]]):
        return False
    if pc.match_substring_regex(above[words[0]], rf"^\s*{row[words[0]]}\s*$").true_count:
        return False
    reaches_sum = []
    for cell, text in zip(row, above, strict=True):
        try:
            total = float(cell)
            numbers = pc.utf8_trim_whitespace(text.filter(pc.match_substring_regex(text, "[0-9]")))
            reaches_sum.append(abs(total) >= 0.99 * abs(pc.sum(numbers.cast(pa.float64())).as_py() or 0))
        except ValueError:
            continue
    return any(reaches_sum) or not reaches_sum
