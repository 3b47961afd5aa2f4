"""Dataframes of every library as Arrow tables, without a copy where the library allows it."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from striate.data import buffers
from striate.data.kinds import NUMBERS_AS_TEXT
from striate.data.numbers import BLANK_PATTERN, NUMBER_PATTERN
from striate.data.source import Source
from striate.data.storage import storage_of
from striate.errors import StriateError, listing

_FEW_CODES = 10


def library_of(data: object) -> str:
    """The top-level package of the nearest dataframe class, found without importing any."""
    packages = [ancestor.__module__.partition(".")[0] for ancestor in type(data).__mro__]
    return "pandas" if "pandas" in packages else packages[0]


def to_arrow(data: Any, only: Collection[str] | None = None) -> pa.Table:
    """`only` spares the conversion of other columns, where that would cost."""
    library = library_of(data)
    if library == "pandas" and data.ndim == 2:
        names = [str(name) for name in data.columns]
        wanted = [
            (name, series)
            for name, (_, series) in zip(names, data.items(), strict=True)
            if only is None or name in only
        ]
        table = pa.Table.from_arrays(
            [_from_pandas(series) for _, series in wanted], [name for name, _ in wanted]
        )
    elif isinstance(data, np.ndarray) and (data.ndim == 2 or data.dtype.names):
        columns = {name: data[name] for name in data.dtype.names or ()} or {
            f"x{place}": column for place, column in enumerate(data.T)
        }
        table = to_arrow(columns, only)
    elif isinstance(data, Mapping):
        if len({len(values) for values in data.values()}) > 1:
            raise StriateError("The columns differ in length. Give each column one value for every row.")
        table = pa.Table.from_arrays(
            [_from_objects(values) for values in data.values()], [str(name) for name in data]
        )
    elif library == "polars" and hasattr(data, "collect"):
        table = pa.table(data.collect())
    elif isinstance(data, pa.Table):
        table = data
    elif hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        table = pa.table(data)
    else:
        raise StriateError(
            f"Cannot read a table from this {type(data).__name__}. Give a path, a two-dimensional array, "
            "or a pandas, Polars, Arrow, DuckDB or Dask table."
        )
    if repeated := [name for name, count in Counter(table.column_names).items() if count > 1]:
        raise StriateError(f"More than one column is named {listing(repeated)}. Give each a name of its own.")
    return table


def frame_source(data: Any) -> Source:
    table = to_arrow(data)
    schema, notes = marking_numbers(table.schema, [number_spellings(column) for column in table.columns])
    return replace(Source.in_memory("the table", table, notes), schema=schema)


def marking_numbers(
    schema: pa.Schema, spellings: Sequence[frozenset[str] | None]
) -> tuple[pa.Schema, tuple[str, ...]]:
    """Mark the text columns that are many plain numbers and blanks, as one stray space makes them in pandas."""
    fields = [
        field.with_metadata(NUMBERS_AS_TEXT) if len(found or ()) > _FEW_CODES else field
        for field, found in zip(schema, spellings, strict=True)
    ]
    notes = [
        f"Column {field.name!r} holds numbers as text, and is read as numbers."
        for field in fields
        if field.metadata == NUMBERS_AS_TEXT
    ]
    return pa.schema(fields), tuple(notes)


def _from_pandas(series: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return buffers.from_numbers(series.to_numpy())
    if series.dtype.name == "category":
        categories = _from_objects(series.cat.categories.array)
        if storage_of(categories.type) is None:  # Such as the intervals of pandas.cut.
            categories = pa.array([str(category) for category in series.cat.categories])
        codes = series.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(codes, categories, mask=codes < 0, ordered=series.cat.ordered)
    return _from_objects(series.array if hasattr(series.array, "__arrow_array__") else series)


def _from_objects(values: Any) -> pa.Array | pa.ChunkedArray:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError):
        # Values of mixed types are told apart by their spelling.
        spelt = [
            None if value is None or str(value) in ("nan", "<NA>", "NaT") else str(value) for value in values
        ]
        return pa.array(spelt, pa.large_string())


def number_spellings(column: pa.ChunkedArray) -> frozenset[str] | None:
    """Enough of a text column's numbers to tell them from codes; None if it holds anything but those and blanks."""
    if storage_of(column.type) != "text" or pa.types.is_dictionary(column.type):
        return None
    for text in column.slice(0, 3).to_pylist():
        if text and not (re.match(NUMBER_PATTERN, text.strip()) or re.match(BLANK_PATTERN, text.strip())):
            return None
    spellings = pc.utf8_trim_whitespace(pc.unique(column.cast(pa.large_string())).drop_null())
    spellings = spellings.filter(pc.invert(pc.match_substring_regex(spellings, BLANK_PATTERN)))
    # Leading zeros and more digits than a double holds mark codes and ids.
    is_code = pc.match_substring_regex(spellings, r"^0\d|^\d{16,}$")
    is_amount = pc.and_not(pc.match_substring_regex(spellings, NUMBER_PATTERN), is_code)
    if is_amount.false_count:
        return None
    return frozenset(pc.unique(spellings)[: _FEW_CODES + 1].to_pylist())
