"""What each reader of text hands on: a table whose cells are still text."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.files.strings import strings
from striate.errors import listing

# One array for each column. An empty cell is "", never null.
Batch = Sequence[pa.StringArray]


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
    """

    names: Sequence[str]
    batches: Callable[[], Iterable[Batch]]
    locate: Callable[[int, str], str]
    notes: list[str] = field(default_factory=list)
    points_may_group: bool = False
    stored_numbers: Collection[int] = ()
    stored_labels: Collection[int] = ()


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
