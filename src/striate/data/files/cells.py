"""A table whose cells are still text: what each reader of a text format returns, and how several are joined."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.buffers import strings
from striate.data.files.inputs import File
from striate.errors import StriateError, listing

# One array for each column. An empty cell is "", never null.
Batch = Sequence[pa.StringArray]

_COMMA_NUMBER = re.compile(r"^\D*[\d. ]*\d,(\d\d?|\d{4,})\D*$")


@dataclass
class Cells:
    """A table of text.

    Parameters
    ----------
    names
        The names as the file gives them, perhaps empty or repeated.
    batches
        Gives all rows anew at each call.
    locate
        Where a column, given by position, first holds a text: "line 7 of sales.csv".
    notes
        Complete once `batches` has run to its end.
    points_may_group
        Whether 1.234 may well mean 1234, as in a file that is separated by semicolons.
    stored_numbers
        Columns that the file stores as numbers, so that their decimal mark is a point.
    stored_labels
        Columns that the file declares to be categories.
    stored_clocks
        The type of each column that the file stores as times of day or as durations.
    """

    names: Sequence[str]
    batches: Callable[[], Iterable[Batch]]
    locate: Callable[[int, str], str]
    notes: list[str] = field(default_factory=list)
    points_may_group: bool = False
    stored_numbers: Collection[int] = ()
    stored_labels: Collection[int] = ()
    stored_clocks: Mapping[int, pa.DataType] = field(default_factory=dict)


def spelt(value: object) -> str:
    """A value that a workbook or JSON stores with its type, as text that is read back exactly."""
    match value:
        case str():
            return value
        case float():
            return str(value).removesuffix(".0")
        case None:
            return ""
        case list() | bool():
            return json.dumps(value, ensure_ascii=False)
        case timedelta():
            hours, rest = divmod(abs(value), timedelta(hours=1))
            return f"{'-' * (value.days < 0)}{hours}{str(rest)[1:]}"
    return str(value)


def spelt_column(values: Sequence[object], spell: Callable[[object], str] = spelt) -> pa.StringArray:
    """Stored numbers take the decimal comma of those that were typed among them as text."""
    kinds = set(map(type, values))
    if {str, float} <= kinds and any(type(value) is str and _COMMA_NUMBER.search(value) for value in values):
        values = [_with_comma(value) if type(value) is float else value for value in values]
    return strings(map(spell, values))


def _with_comma(number: float) -> str:
    return spelt(number).replace(".", ",")


def position_of(value: str, texts: Iterable[pa.StringArray]) -> int:
    """The number of cells before the first that holds this text, spaces aside."""
    before = 0
    for text in texts:
        found = pc.index(pc.utf8_trim_whitespace(text), strings([value.strip()])[0]).as_py()
        if found >= 0:
            return before + int(found)
        before += len(text)
    return before


def column_names(given: Sequence[str]) -> tuple[list[str], list[str]]:
    """Names that are unique, in SQL too, which ignores case; and a note on those that had to change."""
    reserved = {name.casefold() for name in given}
    taken: set[str] = set()
    names, changes = [], []
    for position, original in enumerate(given, 1):
        name = stem = original or f"column_{position}"
        copy = 1
        while name.casefold() in taken or (name != original and name.casefold() in reserved):
            copy += 1
            name = f"{stem}_{copy}"
        taken.add(name.casefold())
        names.append(name)
        if original and name != original:
            changes.append(name)
    return names, [f"Repeated column names got a number: {listing(changes)}."] if changes else []


def concatenate(files: Sequence[File], tables: Sequence[Cells]) -> Cells:
    """The files of a glob as one table, before typing, so that each column gets one type."""
    first = tables[0]
    names, _ = column_names(first.names)
    positions = []
    for file, table in zip(files, tables, strict=True):
        own = {name: index for index, name in enumerate(column_names(table.names)[0])}
        if differing := sorted(own.keys() ^ set(names)):
            raise StriateError(
                f"{files[0].name} and {file.name} differ in the columns {listing(differing)}. "
                "Name only files of one table."
            )
        positions.append([own[name] for name in names])
    pairs = list(zip(tables, positions, strict=True))
    notes: list[str] = []

    def batches() -> Iterator[Batch]:
        for table, order in pairs:
            yield from ([batch[index] for index in order] for batch in table.batches())
        notes[:] = _notes_by_file(files, tables)

    def locate(column: int, value: str) -> str:
        for table, order in pairs:
            if any(position_of(value, [batch[order[column]]]) < len(batch[0]) for batch in table.batches()):
                return table.locate(order[column], value)
        return "one of the files"

    stored_numbers = {
        index
        for index in first.stored_numbers
        if all(order[index] in table.stored_numbers for table, order in pairs)
    }
    points_may_group = any(table.points_may_group for table in tables)
    return replace(
        first,
        batches=batches,
        locate=locate,
        notes=notes,
        points_may_group=points_may_group,
        stored_numbers=stored_numbers,
    )


def _notes_by_file(files: Sequence[File], tables: Sequence[Cells]) -> list[str]:
    names_by_note: dict[str, list[str]] = {}
    for file, table in zip(files, tables, strict=True):
        for note in table.notes:
            names_by_note.setdefault(note, []).append(file.name)
    return [f"In {listing(names, 3)}: {note}" for note, names in names_by_note.items()]
