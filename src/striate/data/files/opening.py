"""A path becomes a Source."""

import os
from collections.abc import Collection
from pathlib import Path

import pyarrow as pa

from striate.data.files.options import FileOptions
from striate.data.source import Source
from striate.errors import StriateError

DEFAULTS = FileOptions()


def open_file(
    path: str | os.PathLike[str], options: FileOptions = DEFAULTS, as_text: Collection[str] = ()
) -> Source:
    file = Path(path)
    if not file.exists():
        raise StriateError(f"There is no file {str(file)!r}.")
    if file.is_dir() or file.suffix == ".parquet":
        import pyarrow.parquet as pq

        return Source.in_memory(file.name, pq.read_table(file))
    from pyarrow import csv

    from striate.data.files.text_columns import parse_text_column

    with file.open() as lines:
        separator = options.separator or max(",;\t", key=lines.readline().count)
    table = csv.read_csv(
        file,
        parse_options=csv.ParseOptions(delimiter=separator),
        convert_options=csv.ConvertOptions(column_types=dict.fromkeys(as_text, pa.string())),
    )
    columns = {
        name: parse_text_column(name, column)
        if column.type == pa.string() and name not in as_text
        else column
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return Source.in_memory(file.name, pa.table(columns))
