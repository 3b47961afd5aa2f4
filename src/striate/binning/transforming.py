"""Putting bins in the place of a table's values."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import pyarrow as pa

from striate.arrays import Array
from striate.data.frames import library_of
from striate.data.options import TableOptions
from striate.data.preparing import open_source
from striate.data.table import Table


def with_bins(data: Any, binned: Mapping[str, tuple[Array, Sequence[str]]]) -> Any:
    """The data with these columns as ordered categories, given each row's number among a column's labels, or -1."""
    library = library_of(data)
    if library == "pandas":
        categorical, changed = import_module("pandas").Categorical, data.copy(deep=False)
        for place, name in enumerate(map(str, data.columns)):
            if name in binned:
                changed.isetitem(place, categorical.from_codes(*binned[name], ordered=True))
        return changed
    arrays = {
        name: pa.DictionaryArray.from_arrays(numbers, labels, mask=numbers < 0, ordered=True)
        for name, (numbers, labels) in binned.items()
    }
    if library == "polars":
        polars = import_module("polars")
        return data.with_columns(
            polars.Series(name, array).cast(polars.Enum(binned[name][1])) for name, array in arrays.items()
        )
    return pa.table({name: arrays.get(name, data[name]) for name in data.column_names})


def as_frame(data: Any, options: TableOptions) -> Any:
    """pandas and Polars tables as they are. All else is read once, as Arrow."""
    if library_of(data) in ("pandas", "polars"):
        return data
    if isinstance(data, Table):
        return data.to_arrow()
    source = open_source(data, options)
    return pa.concat_tables([part(source.schema.names) for part in source.parts])
