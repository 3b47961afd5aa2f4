"""New rows, opened so that a result reads them as it read the old ones, and so that they can be passed on whole."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.files import FileOptions
from striate.data.files.mixed import types_settled
from striate.data.files.opening import open_file
from striate.data.files.strings import null_where_in, strings
from striate.data.files.text_columns import as_written
from striate.data.options import TableOptions
from striate.data.preparing import open_source
from striate.data.source import Part, Source
from striate.data.table import Table
from striate.runtime.threads import some_threads

# For each column that held text, the values that the result names.
KnownLabels = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class NewRows:
    """`source` has the values for rules. `written` holds the cells of a text file as they were spelt."""

    source: Source
    written: Sequence[Part] = ()

    @property
    def names(self) -> list[str]:
        return list(self.source.schema.names)

    def to_pass_on(self, index: int, names: Sequence[str], as_text: bool) -> pa.Table:
        """Columns of one part. From a text file, its text is always as spelt, and with `as_text` all else too."""
        if not self.written:
            return self.source.parts[index](names)
        spelt = {name for name in names if as_text or self.source.schema.field(name).type == pa.string()}
        part = self.written[index]([as_written(name) if name in spelt else name for name in names])
        columns = [
            null_where_in(column, [""]) if name in spelt and not as_text else column
            for name, column in zip(names, part.columns, strict=True)
        ]
        return pa.Table.from_arrays(columns, list(names))


def open_rows(data: Any, options: FileOptions, needed: Collection[str], labels: KnownLabels) -> NewRows:
    if not isinstance(data, str | os.PathLike):
        rows = data.to_arrow() if isinstance(data, Table) else data
        return NewRows(replace(open_source(rows, TableOptions(**vars(options))), notes=()))
    with types_settled(), some_threads():
        source = open_file(data, options, labels, needed)
    names = set(source.schema.names)
    schema = pa.schema(field for field in source.schema if as_written(field.name) in names)
    if not len(schema):
        return NewRows(source)
    parts: list[Part] = [_WithKnownLabels(part, labels) for part in source.parts]
    return NewRows(replace(source, schema=schema, parts=parts), source.parts)


@dataclass(frozen=True)
class _WithKnownLabels:
    """A cell that spells a known label is that label, though the reader would trim it or take it for missing."""

    part: Part
    labels: KnownLabels

    def __call__(self, names: Sequence[str]) -> pa.Table:
        labelled = [name for name in names if self.labels.get(name)]
        part = self.part([*names, *map(as_written, labelled)])
        for name in labelled:
            values, cells, known = part[name], part[as_written(name)], strings(self.labels[name])
            for spelling in (pc.utf8_trim_whitespace(cells), cells):
                values = pc.if_else(pc.is_in(spelling, known), spelling, values)
            part = part.set_column(list(names).index(name), name, values)
        return part.select(names)
