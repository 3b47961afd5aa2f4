"""Files that store their types: Parquet and Arrow. Their parts are read only in the columns asked."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from striate.data.buffers import null_where_in, plain, strings
from striate.data.files.cells import column_names
from striate.data.files.inputs import File
from striate.data.files.text_columns import parse_text_column
from striate.data.source import PART_ROWS, Part, Source, spill
from striate.data.storage import common_type
from striate.errors import StriateError, import_extra, listing
from striate.options.table import FileOptions

_PANDAS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
# Spark's timestamps would be read as nanoseconds, which wrap around outside the years 1677 to 2262.
_open_parquet = partial(pq.ParquetFile, coerce_int96_timestamp_unit="us")


class Stored(NamedTuple):
    """One file's rows, with the columns as it stores them. It has no parts if it has no rows."""

    file: File
    schema: pa.Schema
    parts: Sequence[Part]


@dataclass(frozen=True)
class _RowGroups:
    """A part: consecutive row groups of one file, with the columns as that file stores them."""

    path: Path
    groups: range
    version: tuple[int, int]

    def __call__(self, names: Sequence[str]) -> pa.Table:
        if _version(self.path) != self.version:
            raise OSError("it has changed since it was opened")
        with _open_parquet(self.path, metadata=_metadata(self.path, self.version)) as file:
            return file.read_row_groups(self.groups, names, use_pandas_metadata=False)


@dataclass(frozen=True)
class _Conformed:
    """A part of the file at `path`, with the names, types and columns of the whole table.

    `constants` are the values that the names of the file's folders give to all of its rows.
    `periods` has the frequency of each column of pandas periods.
    """

    part: Part
    path: Path
    schema: pa.Schema
    stored_names: dict[str, str]
    constants: dict[str, pa.Scalar]
    periods: dict[str, str]

    def __call__(self, names: Sequence[str]) -> pa.Table:
        stored = [self.stored_names.get(name, name) for name in names]
        schema = pa.schema(self.schema.field(name) for name in names)
        try:
            table = self.part(stored)
            present = set(table.column_names)
            columns = [
                self._cast(table[name], name, column.type)
                if name in present
                else self._constant(column, len(table))
                for name, column in zip(stored, schema, strict=True)
            ]
        except (OSError, pa.ArrowException) as error:
            raise StriateError(
                f"{self.path} cannot be read: {error}. It must be whole and stay in place, and every Dask "
                "worker must see it."
            ) from error
        return pa.Table.from_arrays(columns, schema=schema) if names else table

    def _cast(self, column: pa.ChunkedArray, name: str, kind: pa.DataType) -> pa.ChunkedArray:
        if name in self.periods:
            return _period_starts(column, self.periods[name])
        if pa.types.is_dictionary(column.type) and any(part.dictionary.null_count for part in column.chunks):
            column = pa.chunked_array(map(_without_null_label, column.chunks))
        return column if column.type == kind else column.cast(kind)

    def _constant(self, column: pa.Field, rows: int) -> pa.Array:
        if column.name in self.constants:
            return pa.repeat(self.constants[column.name], rows)
        return pa.nulls(rows, column.type)


def open_parquet(name: str, files: Sequence[File], as_text: Container[str]) -> Source:
    return combined(name, list(map(_parquet_file, files)), as_text)


def open_arrow(name: str, files: Sequence[File], as_text: Container[str]) -> Source:
    return combined(name, list(map(_arrow_file, files)), as_text)


def combined(name: str, files: Sequence[Stored], as_text: Container[str] = ()) -> Source:
    """The files as one table, with the columns that their folders' names give."""
    stored, notes = _common_schema(files)
    partitions = _partition_columns([one.file for one in files], stored.names, as_text)
    columns = [*stored, *(pa.field(key, values.type) for key, values in partitions.items())]
    names, name_notes = column_names([column.name for column in columns])
    schema = pa.schema((new, column.type) for new, column in zip(names, columns, strict=True))
    renamed = {new: column.name for new, column in zip(names, columns, strict=True) if new != column.name}

    parts: list[Part] = []
    for index, (file, own_schema, own_parts) in enumerate(files):
        constants = {key: values[index] for key, values in partitions.items()}
        periods = {column.name: frequency for column in own_schema if (frequency := _frequency(column))}
        parts += (_Conformed(part, file.path, schema, renamed, constants, periods) for part in own_parts)
    if not parts:
        return Source.in_memory(name, schema.empty_table(), notes + name_notes)
    return Source(name, schema, parts, (*notes, *name_notes))


def _parquet_file(file: File) -> Stored:
    version = _version(file.path)
    try:
        metadata = _metadata(file.path, version)
        group_rows = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        with _open_parquet(file.path, metadata=metadata, buffer_size=1 << 20, pre_buffer=False) as whole:
            schema = whole.schema_arrow
            # A row group can only be read from its start, so a huge one is cut once, into a copy.
            if file.is_copy or max(group_rows, default=0) > 2 * PART_ROWS:
                return _copied(file, schema, whole.iter_batches(PART_ROWS))
    except pa.ArrowException as error:
        raise StriateError(
            f"{file.name} is not a whole Parquet file ({error}). Write or copy it again."
        ) from error
    return Stored(file, schema, [_RowGroups(file.path, run, version) for run in _runs(group_rows)])


def _arrow_file(file: File) -> Stored:
    try:
        with file.open() as stream:
            if file.start(6) == b"ARROW1":
                indexed = pa.ipc.open_file(stream.read_buffer() if file.compression else stream)
                return _copied(
                    file, indexed.schema, map(indexed.get_batch, range(indexed.num_record_batches))
                )
            reader = pa.ipc.open_stream(stream)
            return _copied(file, reader.schema, reader)
    except pa.ArrowException as error:
        raise StriateError(
            f"{file.name} is not a whole Arrow file ({error}). Write or copy it again."
        ) from error


def _copied(file: File, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Stored:
    pieces = (batch.slice(start, PART_ROWS) for batch in batches for start in range(0, len(batch), PART_ROWS))
    return Stored(file, schema, spill(schema, pieces))


def _runs(group_rows: Sequence[int]) -> Iterator[range]:
    start = rows = 0
    for group, size in enumerate(group_rows):
        if rows and rows + size > PART_ROWS:
            yield range(start, group)
            start, rows = group, 0
        rows += size
    if rows:
        yield range(start, len(group_rows))


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@lru_cache(maxsize=4)
def _metadata(path: Path, version: tuple[int, int]) -> pq.FileMetaData:
    """A wide file's footer takes longer to read than one of its columns."""
    with pa.OSFile(str(path)) as file:
        return pq.read_metadata(file)


def _common_schema(files: Sequence[Stored]) -> tuple[pa.Schema, list[str]]:
    # Writers guess the types of a file without rows.
    files = [stored for stored in files if stored.parts] or files[:1]
    named = [(stored.file.name, _read_schema(stored)) for stored in files]
    widest_file, widest = max(named, key=lambda pair: len(pair[1]))
    types = {column.name: (column.type, widest_file) for column in widest}
    lacking: dict[str, None] = {}
    for name, schema in named:
        if schema.equals(widest):
            continue
        if extra := sorted(set(schema.names) - types.keys()):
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
    if any(map(_PANDAS_INDEX.fullmatch, files[0].schema.names)):
        notes.append("Left out the unnamed index that pandas wrote.")
    return pa.schema((column, kind) for column, (kind, _) in types.items()), notes


def _read_schema(stored: Stored) -> pa.Schema:
    names = stored.schema.names
    if len(set(names)) < len(names):
        repeated = {name for name in names if names.count(name) > 1}
        raise StriateError(
            f"{stored.file.name} has more than one column named {listing(repeated)}. Rename one."
        )
    columns = (column for column in stored.schema if not _PANDAS_INDEX.fullmatch(column.name))
    return pa.schema((column.name, _read_type(column)) for column in columns)


def _read_type(column: pa.Field) -> pa.DataType:
    kind = column.type
    if pa.types.is_dictionary(kind) and kind.bit_width < 32:  # Row groups may each have other labels.
        return pa.dictionary(pa.int32(), kind.value_type, kind.ordered)
    return pa.timestamp("us") if _frequency(column) else kind


def _frequency(column: pa.Field) -> str | None:
    """That of a pandas period, whose type Arrow knows only once pandas has registered it."""
    if getattr(column.type, "extension_name", None) == "pandas.period":
        return str(column.type.freq)
    metadata = column.metadata or {}
    is_period = metadata.get(b"ARROW:extension:name") == b"pandas.period"
    return json.loads(metadata[b"ARROW:extension:metadata"])["freq"] if is_period else None


def _period_starts(column: pa.ChunkedArray, frequency: str) -> pa.ChunkedArray:
    ordinals = column.cast(pa.int64()).fill_null(-(2**63)).to_numpy()  # pandas' own NaT
    periods = import_extra("pandas", "pandas").PeriodIndex.from_ordinals(ordinals, freq=frequency)
    return pa.chunked_array([pa.array(periods.to_timestamp()).cast(pa.timestamp("us"), safe=False)])


def _without_null_label(labels: pa.DictionaryArray) -> pa.DictionaryArray:
    """Arrow cannot join dictionaries that hold a null."""
    known = labels.dictionary.drop_null()
    indices = pc.index_in(plain(labels), known)
    return pa.DictionaryArray.from_arrays(indices, known, ordered=labels.type.ordered)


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
