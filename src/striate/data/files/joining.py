"""The text files that a glob matches become one table."""

from collections.abc import Iterator, Sequence

from striate.data.files.cells import Batch, Cells, column_names, position_of
from striate.data.files.inputs import File
from striate.errors import StriateError, listing


def joined(files: Sequence[File], tables: Sequence[Cells]) -> Cells:
    """One file below the other, so that each column gets one type."""
    first = tables[0]
    names, _ = column_names(first.names)
    positions = []
    for file, table in zip(files, tables, strict=True):
        own = {name: at for at, name in enumerate(column_names(table.names)[0])}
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
            yield from ([batch[at] for at in order] for batch in table.batches())
        notes[:] = _notes_by_file(files, tables)

    def locate(column: int, value: str) -> str:
        for table, order in pairs:
            if any(position_of(value, [batch[order[column]]]) < len(batch[0]) for batch in table.batches()):
                return table.locate(order[column], value)
        return "one of the files"

    return Cells(
        first.names,
        batches,
        locate,
        notes,
        any(table.points_may_group for table in tables),
        {
            at
            for at in first.stored_numbers
            if all(order[at] in table.stored_numbers for table, order in pairs)
        },
        first.stored_labels,
    )


def _notes_by_file(files: Sequence[File], tables: Sequence[Cells]) -> list[str]:
    names_by_note: dict[str, list[str]] = {}
    for file, table in zip(files, tables, strict=True):
        for note in table.notes:
            names_by_note.setdefault(note, []).append(file.name)
    return [f"In {listing(names, 3)}: {note}" for note, names in names_by_note.items()]
