"""A path becomes a Source: the format is detected, its reader runs, and text gets its types."""

import math
import os
from collections.abc import Container, Mapping
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from striate.data.files.cells import Cells, concatenate
from striate.data.files.formats import format_of
from striate.data.files.inputs import File, local_files
from striate.data.files.text_columns import type_cells
from striate.data.reading import ColumnReading
from striate.data.source import Source, spill
from striate.errors import StriateError, listing
from striate.options.table import DEFAULTS, FileOptions
lazy from striate.data.files.columnar import open_arrow, open_parquet
lazy from striate.data.files.delimited import read_delimited
lazy from striate.data.files.excel import read_excel
lazy from striate.data.files.json_lines import read_json_lines
lazy from striate.data.files.labelled import open_labelled
lazy from striate.data.files.weka import read_arff


def open_file(
    path: str | os.PathLike[str],
    options: FileOptions = DEFAULTS,
    as_text: Container[str] = (),
    needed: Container[str] | None = None,
    earlier: Mapping[str, ColumnReading] | None = None,
    max_columns: float = math.inf,
) -> Source:
    """Open a file, a glob, a folder of Parquet files, or "-" for standard input.

    The columns in `as_text` keep their spelling, and nothing in them is refused. `type_cells` explains the rest.
    """
    path = os.fspath(path)
    name = "standard input" if path == "-" else Path(path).name or path
    try:
        with local_files(path) as files:
            formats = {format_of(file, options.file_format): file.name for file in files}
            if len(formats) > 1:
                raise StriateError(
                    f"{path} matches files of different formats, such as {listing(formats.values())}. "
                    "Narrow it to one."
                )
            [file_format] = formats
            if file_format == "parquet":
                return open_parquet(name, files, as_text)
            if file_format == "arrow":
                return open_arrow(name, files, as_text)
            if file_format in ("stata", "spss", "sas"):
                return open_labelled(name, files, file_format, options)
            tables = [_read(file, file_format, options, max_columns) for file in files]
            cells = tables[0] if len(files) == 1 else concatenate(files, tables)
            typed = type_cells(cells, options, as_text, needed, earlier)
            if typed.fits_in_memory:
                source = Source.in_memory(name, pa.Table.from_batches(typed.batches, typed.schema))
            else:
                source = Source(name, typed.schema, spill(typed.schema, typed.batches))
            return replace(source, notes=tuple(typed.notes), readings=typed.readings)
    except OSError as error:
        raise StriateError(
            f"{name} cannot be read: {error}. Check that it is whole and that you may read it."
        ) from error


def _read(file: File, file_format: str, options: FileOptions, max_columns: float) -> Cells:
    if file_format == "excel":
        return read_excel(file, options)
    if file_format == "jsonl":
        return read_json_lines(file, options)
    if file_format == "arff":
        return read_arff(file, options)
    return read_delimited(file, options, max_columns)
