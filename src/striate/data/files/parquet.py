"""Parquet files become parts that are read only when asked, and only in the columns asked."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from striate.data.buffers import null_where_in, strings
from striate.data.files.cells import column_names
from striate.data.files.inputs import File
from striate.data.files.text_columns import parse_text_column
from striate.data.source import PART_ROWS, Part, Source, spill
from striate.data.storage import common_type
from striate.errors import StriateError, listing
from striate.options.table import FileOptions

_PANDAS_INDEX = "__index_level_0__"


@dataclass(frozen=True)
class _RowGroups:
    """A part: consecutive row groups of one file, with the columns as that file stores them."""

    path: Path
    groups: range
    rows: int

    def __call__(self, names: Sequence[str]) -> pa.Table:
        with pq.ParquetFile(self.path, metadata=_metadata(self.path)) as file:
            table = file.read_row_groups(self.groups, names, use_pandas_metadata=False)
        if table.num_rows != self.rows:
            raise OSError("it has changed since it was opened")
        return table


@dataclass(frozen=True)
class _Conformed:
    """A part of the file at `path`, with the names, types and columns of the whole table.

    `constants` are the values that the names of the file's folders give to all of its rows.
    """

    part: Part
    path: Path
    schema: pa.Schema
    stored_names: dict[str, str]
    constants: dict[str, pa.Scalar]

    def __call__(self, names: Sequence[str]) -> pa.Table:
        stored = [self.stored_names.get(name, name) for name in names]
        schema = pa.schema(self.schema.field(name) for name in names)
        try:
            table = self.part(stored)
            present = set(table.column_names)
            columns = [
                _cast(table[name], column.type) if name in present else self._constant(column, len(table))
                for name, column in zip(stored, schema, strict=True)
            ]
        except (OSError, pa.ArrowException) as error:
            raise StriateError(
                f"{self.path} cannot be read: {error}. It must be whole and stay in place, and every Dask "
                "worker must see it."
            ) from error
        return pa.Table.from_arrays(columns, schema=schema) if names else table

    def _constant(self, column: pa.Field, rows: int) -> pa.Array:
        if column.name in self.constants:
            return pa.repeat(self.constants[column.name], rows)
        return pa.nulls(rows, column.type)


def open_parquet(name: str, files: Sequence[File], as_text: Container[str]) -> Source:
    footers = [_footer(file) for file in files]
    stored, notes = _common_schema(files, footers)
    partitions = _partition_columns(files, stored.names, as_text)
    columns = [*stored, *(pa.field(key, values.type) for key, values in partitions.items())]
    names, name_notes = column_names([column.name for column in columns])
    schema = pa.schema((new, column.type) for new, column in zip(names, columns, strict=True))
    renamed = {new: column.name for new, column in zip(names, columns, strict=True) if new != column.name}

    parts: list[Part] = []
    for index, (file, (_, group_rows)) in enumerate(zip(files, footers, strict=True)):
        constants = {key: values[index] for key, values in partitions.items()}
        parts += (
            _Conformed(part, file.path, schema, renamed, constants) for part in _parts(file, group_rows)
        )
    if not parts:
        return Source.in_memory(name, schema.empty_table(), notes + name_notes)
    return Source(name, schema, parts, (*notes, *name_notes))


def _parts(file: File, group_rows: Sequence[int]) -> list[Part]:
    # A row group can only be read from its start, so a huge one is cut once, into a copy.
    if file.is_copy or max(group_rows, default=0) > 2 * PART_ROWS:
        with pq.ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False) as whole:
            return spill(whole.schema_arrow, whole.iter_batches(PART_ROWS))
    return [_RowGroups(file.path, *run) for run in _runs(group_rows)]


def _runs(group_rows: Sequence[int]) -> Iterator[tuple[range, int]]:
    start = rows = 0
    for group, size in enumerate(group_rows):
        if rows and rows + size > PART_ROWS:
            yield range(start, group), rows
            start, rows = group, 0
        rows += size
    if rows:
        yield range(start, len(group_rows)), rows


def _metadata(path: Path) -> pq.FileMetaData:
    status = path.stat()
    return _cached_metadata(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _cached_metadata(path: Path, *version: int) -> pq.FileMetaData:
    """A wide file's footer takes longer to read than one of its columns."""
    with pa.OSFile(str(path)) as file:
        return pq.read_metadata(file)


def _footer(file: File) -> tuple[pa.Schema, list[int]]:
    try:
        metadata = _metadata(file.path)
    except pa.ArrowException as error:
        raise StriateError(
            f"{file.name} is not a whole Parquet file ({error}). Write or copy it again."
        ) from error
    schema = metadata.schema.to_arrow_schema()
    if len(set(schema.names)) < len(schema):
        repeated = {name for name in schema.names if schema.names.count(name) > 1}
        raise StriateError(f"{file.name} has more than one column named {listing(repeated)}. Rename one.")
    return schema, [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]


def _common_schema(
    files: Sequence[File], footers: Sequence[tuple[pa.Schema, list[int]]]
) -> tuple[pa.Schema, list[str]]:
    # Writers guess the types of a file without rows.
    named = [(file.name, schema) for file, (schema, rows) in zip(files, footers, strict=True) if sum(rows)]
    named = named or [(files[0].name, footers[0][0])]
    widest_file, widest = max(named, key=lambda pair: len(pair[1]))
    types = {column.name: (column.type, widest_file) for column in widest if column.name != _PANDAS_INDEX}
    lacking: dict[str, None] = {}
    for name, schema in named:
        if schema.equals(widest):
            continue
        if extra := sorted(set(schema.names) - types.keys() - {_PANDAS_INDEX}):
            raise StriateError(
                f"{name} has {listing(extra)}, which {widest_file} lacks. Name only files of one table."
            )
        for column, (kind, origin) in types.items():
            if schema.get_field_index(column) < 0:
                lacking[column] = None
                continue
            other = schema.field(column).type
            try:
                common = common_type(kind, other)
            except pa.ArrowException as error:
                raise StriateError(
                    f"Column {column!r} is {kind} in {origin}, but {other} in {name}. Write it with one type."
                ) from error
            types[column] = common, origin if common == kind else name
    notes = [f"Some files lack {listing(lacking)}, so their rows have no value there."] if lacking else []
    if _PANDAS_INDEX in widest.names:
        notes.append("Left out the unnamed index that pandas wrote.")
    return pa.schema((column, kind) for column, (kind, _) in types.items()), notes


def _cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    return column if column.type == kind else column.cast(kind)


def _partition_columns(
    files: Sequence[File], stored: Container[str], as_text: Container[str]
) -> dict[str, pa.ChunkedArray]:
    """From folders named as Hive names them, such as year=2024: one value for each file."""
    pairs = [_folder_values(file) for file in files]
    columns = {}
    for key in dict.fromkeys(key for pair in pairs for key in pair if key not in stored):
        text = null_where_in(strings(pair.get(key, "") for pair in pairs), ["", "__HIVE_DEFAULT_PARTITION__"])
        columns[key] = pa.chunked_array([text])
        if key not in as_text:
            with suppress(StriateError):  # values of mixed kinds are labels
                columns[key] = parse_text_column(key, columns[key], FileOptions(missing_values=()))
    return columns


def _folder_values(file: File) -> dict[str, str]:
    parts = (folder.partition("=") for folder in file.folders)
    return {unquote(key): unquote(value) for key, equals, value in parts if equals}
