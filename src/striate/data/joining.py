"""In a dataframe or a typed file, too, Paris and PARIS become one label. Readers of text join them as they read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from striate.data import buffers
from striate.data.kinds import NUMBERS_AS_TEXT
from striate.data.labels import to_labels
from striate.data.reading import ColumnReading
from striate.data.source import Part, Source
from striate.data.spellings import MAX_LABELS, has_lookalikes, joined_labels, joining_notes
from striate.data.storage import storage_of
from striate.runtime.shards import Shards

# For each column, how often each label occurs; None if there are too many.
_Counts = list[Counter[str] | None]


def may_be_joined(source: Source, name: str) -> bool:
    """Whether this is plain text or unordered categories that no reader has looked at."""
    field = source.schema.field(name)
    is_ordered = pa.types.is_dictionary(field.type) and field.type.ordered
    return storage_of(field.type) == "text" and not (
        is_ordered or field.metadata == NUMBERS_AS_TEXT or name in source.readings
    )


def with_joined_labels(source: Source, names: Sequence[str], parts: Shards[tuple[int, Part]]) -> Source:
    """The source itself if these columns have nothing to join."""

    def counted(numbered: tuple[int, Part]) -> _Counts:
        return [_counts(numbered[1]([name]).column(0), name) for name in names]

    readings = {}
    for name, counts in zip(names, parts.reduce(counted, _added), strict=True):
        if counts and has_lookalikes(counts):
            blanks = sorted(cell for cell in counts if not cell.strip())
            cells = counts.keys() - blanks
            spellings, is_exact = joined_labels({cell: counts[cell] for cell in cells}, cells, False)
            if any(len(own) > 1 for own in spellings.values()):
                found = {"spellings": spellings, "is_exact": is_exact, "missing": blanks}
                readings[name] = ColumnReading.model_validate(found)
    return (
        replace(_respelt(source, readings), notes=(*source.notes, *joining_notes(readings)))
        if readings
        else source
    )


def read_as_before(source: Source, earlier: Mapping[str, ColumnReading]) -> Source:
    """With the labels that these columns had in another table. A reading would make the empty label missing."""
    readings = {
        name: reading
        for name, reading in earlier.items()
        if reading.kind == "text" and "" not in reading.spellings and may_be_joined(source, name)
    }
    return _respelt(source, readings) if readings else source


def _respelt(source: Source, readings: Mapping[str, ColumnReading]) -> Source:
    schema = pa.schema(
        field.with_type(_joined_type(field.type)) if field.name in readings else field
        for field in source.schema
    )
    return replace(
        source,
        schema=schema,
        parts=[_Joined(part, readings) for part in source.parts],
        held=source.held and source.held.map(lambda numbered: (numbered[0], _Joined(numbered[1], readings))),
        readings={**source.readings, **readings},
    )


def _counts(column: pa.ChunkedArray, name: str) -> Counter[str] | None:
    indices, levels = to_labels(column, name)
    if len(levels) > MAX_LABELS + (None in levels):
        return None
    counts = np.bincount(indices, minlength=len(levels)).tolist()
    return Counter({level: n for level, n in zip(levels, counts, strict=True) if isinstance(level, str)})


def _added(first: _Counts, second: _Counts) -> _Counts:
    sums = (None if a is None or b is None else a + b for a, b in zip(first, second, strict=True))
    return [counts if counts is None or len(counts) <= MAX_LABELS else None for counts in sums]


def _joined_type(kind: pa.DataType) -> pa.DataType:
    return pa.dictionary(pa.int32(), pa.large_string()) if pa.types.is_dictionary(kind) else pa.large_string()


@dataclass(frozen=True)
class _Joined:
    """A part with one spelling for each label."""

    part: Part
    readings: Mapping[str, ColumnReading]

    def __call__(self, names: Sequence[str]) -> pa.Table:
        table = self.part(names)
        for index, name in enumerate(names):
            if name in self.readings:
                indices, levels = to_labels(table.column(index), name)
                labels = self.readings[name].labels_of(buffers.strings(str(level or "") for level in levels))
                joined = labels.cast(pa.large_string()).take(buffers.from_numbers(indices))
                table = table.set_column(index, name, joined.cast(_joined_type(table.field(index).type)))
        return table
