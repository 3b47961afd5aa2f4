"""Dataframes of every library to Arrow tables and back, without a copy where the library allows it.

This is the one index that tells the libraries apart, and it imports none that the user has not.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence, Sized
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd
lazy import polars as pl

from striate.arrays import Array, Mask
from striate.data import buffers
from striate.data.kinds import NUMBERS_AS_TEXT
from striate.data.missing import BLANK_PATTERN, is_null_object
from striate.data.source import Source
from striate.data.storage import NUMBER_PATTERN, is_plain_text, storage_of
from striate.errors import StriateError, check_choice, import_extra, listing

PREVIEW_ROWS = 200
_MAX_CODES = 10  # Text with no more different numbers than this is taken for category codes.
_LOOKALIKES = {
    "dates": re.compile(r"(\d{4}-\d\d-\d\d|\d\d?([/.])\d\d?\2\d{4})([ T].*)?"),
    "numbers": re.compile(r"[-+(]?[$€£]?(?!0\d)\d[\d.,' ]{0,14}[%)€]?"),
}
_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])


def library_of(data: object) -> str:
    """The top-level package of the nearest dataframe class, found without importing any."""
    packages = [ancestor.__module__.partition(".")[0] for ancestor in type(data).__mro__]
    return "pandas" if "pandas" in packages else packages[0]


def is_dataframe(data: object) -> bool:
    """Whether the data is of pandas or Polars, which get their own kind back. All else gets Arrow."""
    return library_of(data) in ("pandas", "polars")


def is_dask_frame(data: object) -> bool:
    return library_of(data) == "dask" and hasattr(data, "columns") and getattr(data, "ndim", 0) == 2


def is_stream(data: object) -> bool:
    return isinstance(data, pa.RecordBatchReader) or type(data).__name__ == "DuckDBPyRelation"


def collected(data: Any) -> Any:
    """A lazy Polars frame computed once, since a second time may give other rows. Other data as it is."""
    return data.collect() if library_of(data) == "polars" and hasattr(data, "collect") else data


def to_arrow(data: Any, only: Collection[str] | None = None) -> pa.Table:
    """`only` spares the conversion of other columns, where that would cost."""
    library = library_of(data)
    if isinstance(data, np.ndarray) and (data.ndim == 2 or data.dtype.names):
        table = _from_columns(_numpy_columns(data), only)
    elif isinstance(data, Mapping) or (library == "pandas" and hasattr(type(data), "columns")):
        table = _from_columns(list(data.items()), only)
    elif library == "polars" and hasattr(data, "collect_schema"):
        table = _from_polars(data, only)
    elif isinstance(data, pa.Table):
        table = data
    elif library == "pyarrow" and hasattr(data, "to_table"):  # A dataset or a scanner.
        table = data.to_table()
    elif hasattr(data, "__arrow_c_stream__") and not _is_series(data):
        table = pa.table(data)
    else:
        raise StriateError(
            f"Cannot read a table from this {type(data).__name__}. Give a path, a two-dimensional array, "
            "or a pandas, Polars, Arrow, DuckDB or Dask table."
        )
    if repeated := [name for name, count in Counter(table.column_names).items() if count > 1]:
        raise StriateError(f"More than one column is named {listing(repeated)}. Give each a name of its own.")
    for index, kind in enumerate(table.schema.types):
        if kind == pa.month_day_nano_interval():
            table = table.set_column(index, table.field(index).name, _as_durations(table.column(index)))
    return table


def from_arrow(table: pa.Table, library: str) -> Any:
    """As a table of `pandas`, `polars` or `pyarrow`."""
    check_choice("dataframe library", library, ("pandas", "polars", "pyarrow"))
    module = import_extra(library, library)
    if library == "polars":
        return module.from_arrow(table)
    return table.to_pandas() if library == "pandas" else table


def select_columns(frame: Any, names: Sequence[str]) -> Any:
    """These columns of a pandas or Polars frame. A pandas label that is not text is named by its spelling."""
    is_pandas = library_of(frame) == "pandas"
    labels = {str(label): label for label in (frame.columns if is_pandas else frame.collect_schema())}
    for name in names:
        check_choice("column", name, labels)
    chosen = [labels[name] for name in names]
    return frame[chosen] if is_pandas else frame.select(pl.selectors.by_name(chosen))


def filter_rows(frame: Any, mask: Mask) -> Any:
    """These rows of a pandas, Polars or Arrow table."""
    return frame[mask] if library_of(frame) == "pandas" else frame.filter(mask)


def append_columns(frame: Any, kept: Sequence[int], added: pa.Table) -> Any:
    """The columns of a pandas or Polars frame at the indices `kept`, and then the `added` ones.

    The kept columns never pass through Arrow, so that their types, labels and index stay as they are.
    """
    if library_of(frame) == "polars":
        return pl.DataFrame([*map(frame.to_series, kept), *pl.DataFrame(added).get_columns()])
    own = frame.iloc[:, list(kept)]
    return pd.concat([own, added.to_pandas().set_axis(frame.index)], axis=1) if added.num_columns else own


def with_categories(frame: Any, categories: Mapping[str, tuple[Array, Sequence[str]]]) -> Any:
    """A pandas, Polars or Arrow table with some columns replaced by ordered categories.

    For each such column, `categories` has each row's index among the labels (-1 for missing), and the labels.
    """
    library = library_of(frame)
    if library == "pandas":
        changed = frame.copy(deep=False)
        for index, name in enumerate(map(str, frame.columns)):
            if name in categories:
                changed.isetitem(index, pd.Categorical.from_codes(*categories[name], ordered=True))
        return changed
    arrays = {
        name: pa.DictionaryArray.from_arrays(indices, labels, mask=indices < 0, ordered=True)
        for name, (indices, labels) in categories.items()
    }
    if library == "polars":
        return frame.with_columns(
            pl.Series(name, array).cast(pl.Enum(categories[name][1])) for name, array in arrays.items()
        )
    return pa.table({name: arrays.get(name, frame[name]) for name in frame.column_names})


def frame_source(data: Any) -> Source:
    table = to_arrow(data)
    schema, notes = mark_numeric_text(table.schema, list(map(number_spellings, table.columns)), table.columns)
    return replace(Source.in_memory("the table", table, notes + index_notes(data)), schema=schema)


def mark_numeric_text(
    schema: pa.Schema, spellings: Sequence[frozenset[str] | None], heads: Sequence[pa.Array | pa.ChunkedArray]
) -> tuple[pa.Schema, tuple[str, ...]]:
    """Mark the text columns that hold only numbers and blanks, and note those that look like numbers or dates.

    One stray space makes pandas read a column of numbers as text. `spellings` come from `number_spellings`.
    `heads` hold at least each column's first PREVIEW_ROWS values.
    """
    cases = Counter(name.lower() for name in schema.names if name.isascii())
    if alike := [name for name in schema.names if cases[name.lower()] > 1]:
        raise StriateError(
            f"The column names {listing(alike)} differ only in case, so a rule's SQL would mix them up. Rename one."
        )
    fields = [
        field.with_metadata(NUMBERS_AS_TEXT) if len(found or ()) > _MAX_CODES else field
        for field, found in zip(schema, spellings, strict=True)
    ]
    notes = [
        f"Column {field.name!r} holds numbers as text, and is read as numbers."
        for field in fields
        if field.metadata == NUMBERS_AS_TEXT
    ]
    notes += [
        f"Column {field.name!r} is text, and so is read as categories, though much of it looks like {kind}. "
        "Convert it, or give Striate the file that it came from."
        for field, head in zip(fields, heads, strict=True)
        if field.metadata != NUMBERS_AS_TEXT and (kind := _lookalike(head))
    ]
    return pa.schema(fields), tuple(notes)


def index_notes(data: Any) -> tuple[str, ...]:
    names = data.index.names if library_of(data) == "pandas" else ()
    levels = [name for name in names if name and name not in data.columns]
    return (f"Left out the index {listing(levels)}. To use it, call reset_index() first.",) if levels else ()


def number_spellings(column: pa.ChunkedArray) -> frozenset[str] | None:
    """Enough of a text column's numbers to tell them from codes; None if it holds anything but those and blanks."""
    if not is_plain_text(column.type):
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
    return frozenset(pc.unique(spellings)[: _MAX_CODES + 1].to_pylist())


def _is_series(data: object) -> bool:
    return isinstance(data, pa.ChunkedArray) or hasattr(type(data), "dtype")


def _numpy_columns(array: Array) -> list[tuple[str, Array]]:
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    columns = np.asarray(array).T if isinstance(array, np.matrix) else array.T
    return [(f"x{index}", column) for index, column in enumerate(columns)]


def _from_columns(columns: list[tuple[Any, Any]], only: Collection[str] | None) -> pa.Table:
    lengths = {
        len(values) if isinstance(values, Sized) and not isinstance(values, str) else -1
        for _, values in columns
    }
    if len(lengths) > 1 or -1 in lengths:
        raise StriateError("The columns differ in length. Give each column one value for every row.")
    wanted = [(str(name), values) for name, values in columns if only is None or str(name) in only]
    return pa.Table.from_arrays([_column(values) for _, values in wanted], [name for name, _ in wanted])


def _from_polars(frame: Any, only: Collection[str] | None) -> pa.Table:
    schema = frame.collect_schema()
    names = schema.names()
    indices = [index for index, name in enumerate(names) if only is None or name in only]
    # Arrow has no integers of 128 bits.
    wide = {kind: pl.Decimal(38, 0) for kind in schema.dtypes() if str(kind) in ("Int128", "UInt128")}
    if len(indices) < len(names):
        frame = frame.select(pl.nth(indices) if indices else [])
    return pa.table((frame.cast(wide) if wide else frame).lazy().collect())


def _column(values: Any) -> pa.Array | pa.ChunkedArray:
    if library_of(values) == "pandas" and hasattr(values, "dtype"):
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf":
            return _from_numpy(values.to_numpy())
        return _from_pandas(getattr(values, "array", values))
    return _from_numpy(values) if isinstance(values, np.ndarray) else _from_objects(values)


def _from_pandas(array: Any) -> pa.Array | pa.ChunkedArray:
    kind = array.dtype.name
    if kind == "category":
        labels = array.categories
        categories = _from_objects(labels.array) if labels.dtype.kind == "O" else _from_pandas(labels.array)
        if storage_of(categories.type) is None:  # Such as the intervals of pandas.cut.
            categories = _as_text(labels)
        codes = array.codes
        return pa.DictionaryArray.from_arrays(
            codes, buffers.whole(categories), mask=codes < 0, ordered=array.ordered
        )
    if kind.startswith("interval"):
        return _from_pandas(array.astype("category").as_ordered())
    if kind.startswith("period"):
        return _from_objects(array.to_timestamp())
    is_arrow_ready = hasattr(array, "__arrow_array__") or array.dtype.kind in "Mm"
    return _from_objects(array) if is_arrow_ready else _from_numpy(np.asarray(array))


def _from_numpy(array: Array) -> pa.Array | pa.ChunkedArray:
    kind = array.dtype.kind
    if array.ndim != 1:
        return _from_objects(array.tolist())
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if kind == "f" and array.itemsize > 8:
        array = array.astype(np.float64)
    elif kind == "S":
        array = np.char.decode(array, errors="backslashreplace")
    elif kind in "Mm" and (unit := np.datetime_data(array.dtype)[0]) not in ("s", "ms", "us", "ns"):
        array = array.astype("M8[D]" if kind == "M" and unit in "YMWD" else f"{kind}8[s]")
    is_plain = kind in "iuf" and type(array) is np.ndarray  # Not a masked array.
    return buffers.from_numbers(array) if is_plain else _from_objects(array)


def _from_objects(values: Any) -> pa.Array | pa.ChunkedArray:
    try:
        array = pa.array(values, from_pandas=True)
    except ValueError, TypeError, NotImplementedError, OverflowError:
        return _as_text(values)
    # Arrow infers the type from the first value, so a date there would cut the time off later datetimes.
    are_dates = pa.types.is_date(array.type) and getattr(values, "dtype", np.dtype(object)).kind == "O"
    if are_dates and any(isinstance(value, datetime) and value == value for value in values):
        moments = [value if isinstance(value, date) and value == value else None for value in values]
        return pa.array(np.array(moments, "M8[us]"), from_pandas=True)
    return _as_text(values) if array.type == pa.uuid() else array


def _as_text(values: Any) -> pa.Array:
    """For values that have no Arrow type, such as mixed types."""
    texts = (
        None if is_null_object(value) else str(value).encode(errors="backslashreplace").decode()
        for value in values
    )
    return pa.array(texts, pa.large_string())


def _as_durations(column: pa.ChunkedArray) -> pa.Array:
    """DuckDB's intervals, with the month of 30 days by which it compares them."""
    array = buffers.whole(column)
    parts = buffers.view(array, _INTERVAL)
    days = parts["months"].astype(np.int64) * 30 + parts["days"]
    return pa.array(
        days * 86_400_000_000 + parts["nanoseconds"] // 1000, pa.duration("us"), buffers.nulls(array)
    )


def _lookalike(column: pa.ChunkedArray) -> str | None:
    if not is_plain_text(column.type):
        return None
    texts = {text.strip() for text in pc.unique(column.slice(0, PREVIEW_ROWS)).to_pylist() if text}
    for kind, pattern in _LOOKALIKES.items():
        if sum(bool(pattern.fullmatch(text)) for text in texts) > max(0.8 * len(texts), _MAX_CODES):
            return kind
    return None
