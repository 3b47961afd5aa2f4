"""Where the table lies among the rows of a text file or a sheet: titles, header, units, totals, footnotes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from striate.data.buffers import from_numbers, strings, to_mask
from striate.data.files.cells import Batch
from striate.data.files.inputs import excerpt
from striate.data.files.notation import CURRENCY, NINES, SHORT_UNIT, date_shape, number_shape
from striate.data.missing import is_marker
from striate.options.table import FileOptions
from striate.wording import count_of

HEAD_ROWS = 100
_MAX_TITLE_ROWS = 40
_MAX_FOOTER_ROWS = 20
_MAX_SUBHEADERS = 3
_BODY_ROWS = 20
_UNIT = re.compile(rf"[(\[].*[)\]]|{CURRENCY}|{SHORT_UNIT}|[^\W\d]+/[^\W\d]+|years|days")
_TOTAL = re.compile(r"((grand|overall) )?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_SUMMARY = re.compile(r"(average|avg|mean|median|min(imum)?|max(imum)?|count|std|sd):?", re.IGNORECASE)
_FOOTNOTE = re.compile(r"(?i)(sources?|(foot)?notes?|quelle|fuente)(\s*[^\w\s]|$)|[*†©]")
# What SurveyMonkey writes below a question that has one column.
_WHOLE_ANSWER = ("Response", "Open-Ended Response")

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
    if options.header is not False and top and _has_two_levels(rows, top - 1):
        top -= 1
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

    names, start = rows[top], top + 1
    if _has_two_levels(rows, top):
        names, start = _under_groups(rows[top + 1], names), top + 2
        notes.append("Took the column names from two rows.")
    elif top and len(set(filter(None, names))) < _filled(names) and _filled(rows[top - 1]) > 1:
        names = _under_groups(names, rows[top - 1])
    after = rows[start] if start < len(rows) else []
    is_lower_level = start > 1 and any(rows[start - 2]) and len(after) == len(names)
    if is_lower_level and not names[0] and _filled(after) == 1 and _kind(after[0]) == "word":
        names, start = [after[0], *names[1:]], start + 1  # pandas gives its index's name a row of its own.
    names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in names]
    if body and all(len(row) == len(names) + 1 for row in body):
        # Either each line ends with a separator, or the rows have names, as R writes them.
        names = ["", *names] if all(row[-1] for row in body) else [*names, ""]

    if any(cell.startswith('{"ImportId"') for row in rows[start + 1 : start + 2] for cell in row):
        notes.append("Skipped the questions and import ids that Qualtrics writes below the names.")
        return Layout(names, start + 2, notes)
    for _ in range(_MAX_SUBHEADERS):
        if not (below := _body(rows, start)) or not any(row := rows[start]):
            break
        what = "units" if _is_units(row, below) else "descriptions" if _is_descriptions(row, below) else None
        if not what:
            break
        notes.append(f"Skipped the row of {what} below the names: {excerpt(' '.join(filter(None, row)))}.")
        start += 1
    return Layout(names, start, notes)


def _has_two_levels(rows: Sequence[Row], top: int) -> bool:
    """Whether the next row goes on with the header: it names the parts of a question or a group of columns."""
    body = _body(rows, top + 1)
    if not body or _filled(upper := rows[top]) < 2 or len(lower := rows[top + 1]) != len(upper):
        return False
    if any(_kind(cell) != "word" for cell in upper if cell):
        return False
    columns = list(zip(upper, lower, *(row for row in body if len(row) >= len(upper)), strict=False))
    if any(part in _WHOLE_ANSWER and part not in below for _, part, *below in columns):
        return True
    typed = {_kind(cell) for cell, _ in _over_typed_columns(lower, body) if cell}
    # A part's name does not come again below, but for a tick box, whose column holds that or nothing.
    if typed - {"word"} or any(
        part and {part, ""} < {"", *below} and part in below for _, part, *below in columns
    ):
        return False
    if typed and any(name and name == following for name, following in pairwise(upper)):
        return True
    has_parts = bool(upper[0]) and any(part and not name for name, part, *_ in columns)
    return has_parts and any(name and not part and all(below) for name, part, *below in columns)


def _under_groups(parts: Row, groups: Row) -> list[str]:
    """Names such as "Rank these - Bus". A group's name stands above its first column only."""
    names, group = [], ""
    for part, above in zip_longest(parts, groups[: len(parts)], fillvalue=""):
        group = above or (group if part else "")
        names.append(" - ".join(dict.fromkeys(filter(None, [group, "" if part in _WHOLE_ANSWER else part]))))
    return names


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
    return _kind_of_shape(cell.translate(NINES))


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


def _is_descriptions(row: Row, body: Sequence[Row]) -> bool:
    """Questions or labels below short names: words over numbers, and nothing that comes again below."""
    if any(_kind(cell) != "word" for cell in row if cell):
        return False
    columns = [(cell, below) for cell, *below in zip(row, *body, strict=False) if cell]
    if any(cell in below for cell, below in columns):
        return False
    typed = {cell for cell, _ in _over_typed_columns(row, body) if cell}
    over_labels = {cell for cell, below in columns if any(below) and 3 * len(set(below)) <= len(below)}
    questions = {cell for cell in over_labels if cell.endswith("?")}
    return bool(typed or questions) and len(typed | over_labels) > 1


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


def _has_values(batch: Batch) -> pa.BooleanArray:
    filled = None
    for text in batch:
        here = pc.binary_length(pc.utf8_trim_whitespace(text)).cast(pa.bool_())
        filled = here if filled is None else pc.or_(filled, here)
        if not filled.false_count:
            break
    return filled


def _without_empty_rows(batch: Batch) -> Batch:
    filled = _has_values(batch)
    return [text.filter(filled) for text in batch] if filled.false_count else batch


def _end_of_data(batch: Batch, notes: list[str]) -> int:
    # Of each run of empty rows only the first is looked at, since a remark may lie far below the table.
    filled = to_mask(_has_values(batch))
    indices = np.flatnonzero(filled | np.append(False, filled[:-1]))[-_MAX_FOOTER_ROWS:]
    columns = (text.take(from_numbers(indices)).to_pylist() for text in batch)
    rows = [[cell.strip() for cell in row] for row in zip(*columns, strict=True)]
    if not any(_filled(row) > 1 for row in rows):
        return len(batch[0])
    gap = _start_of_footnotes(rows)
    if remarks := [" ".join(filter(None, row)) for row in rows[gap:] if any(row)]:
        notes.append(f"Skipped {count_of(len(remarks), 'row')} below the table, from {excerpt(remarks[0])}.")
    end = max((index + 1 for index, row in enumerate(rows[:gap]) if any(row)), default=0)
    last = end - 1
    while last > 0 and any(map(_SUMMARY.fullmatch, rows[last])):
        last -= 1
    if last > 0 and _is_total(rows[last], [text[: indices[last]] for text in batch]):
        more = f", and {count_of(end - last - 1, 'more summary row')}" if last + 1 < end else ""
        notes.append(f"Skipped the row of totals at the end{more}.")
        return int(indices[last])
    return int(indices[end - 1]) + 1 if end else int(indices[0])


def opens_footnote(row: Row) -> bool:
    first = next((cell.strip() for cell in row if cell.strip()), "")
    return bool(_FOOTNOTE.match(first)) or (
        first.endswith(":") and is_remark(first) and not _TOTAL.match(first)
    )


def _start_of_footnotes(rows: Sequence[Row]) -> int:
    """Rows of a few words are data with gaps, unless they follow an empty row or could not be data."""
    start = len(rows)
    while start > 1 and _may_be_footnote(rows[start - 1], rows[: start - 1]):
        start -= 1
    tail, data = rows[start:], rows[:start]
    openings = (
        index
        for index, row in enumerate(tail)
        if not any(row) or opens_footnote(row) or _TOTAL.fullmatch("".join(row))
    )
    opening = next(openings, len(tail))
    intrudes = any(
        cell
        for row in tail[:opening]
        if not row[0] or _filled(row) == 1
        for cell, _ in _over_typed_columns(row, data)
    )
    return start if intrudes else start + opening


def _may_be_footnote(row: Row, above: Sequence[Row]) -> bool:
    if opens_footnote(row) and _filled(row) <= 2 < len(row):
        return True
    is_known = any(cell in column for cell, *column in zip(row, *above, strict=True) if cell)
    return 2 * _filled(row) <= len(row) and all(map(is_remark, filter(None, row))) and not is_known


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
