"""From whatever the user passes as `data` to a Table."""

import math
import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from copy import replace
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from striate.data.column import Column, ColumnType
from striate.data.counts import expanded
from striate.data.encoding import encode
from striate.data.filters import filter_columns, filters_on, mentions, row_filters
from striate.data.frames import frame_source, is_dask_frame, is_stream, to_arrow
from striate.data.joining import may_be_joined, with_joined_labels
from striate.data.kinds import column_types
from striate.data.reading import ColumnReading
from striate.data.source import Part, Source
from striate.data.spellings import has_lookalikes
from striate.data.streams import dask_source, stream_source, usual_client
from striate.data.table import Block, Table, check_codes_fit
from striate.errors import StriateError, unknown
from striate.options.table import MAX_COLUMNS, TableOptions, too_many_columns
from striate.runtime.cluster import Cluster, connect
from striate.runtime.progress import over_parts, report
from striate.runtime.shards import LocalShards, Shards
from striate.wording import count_of
lazy from striate.data.files.opening import open_file
lazy from striate.runtime.dask_shards import DaskShards


@dataclass(frozen=True)
class _KeptAsText:
    """The columns of a file that need no type: labels, and unused ones, whose bad cells must raise no error."""

    options: TableOptions
    also_needed: Collection[str] | None

    def __contains__(self, name: object) -> bool:
        options = self.options
        if (options.types or {}).get(str(name)) in ("nominal", "tags"):
            return True
        if self.also_needed is None or name in (
            *self.also_needed,
            options.weights,
            options.counts,
            options.unit,
        ):
            return False
        is_listed = options.columns is None or name in options.columns
        is_chosen = is_listed and name not in (options.drop_columns or ())
        return not is_chosen and not mentions([options.where, options.drop_rows], str(name))


def open_source(
    data: Any,
    options: TableOptions,
    also_needed: Collection[str] | None = None,
    earlier: Mapping[str, ColumnReading] | None = None,
) -> Source:
    """`also_needed` names the columns that matter besides those that the options choose. With None, all do.

    A file follows the `earlier` readings of another.
    """
    if isinstance(data, str | os.PathLike):
        unused = {*(also_needed or ()), *(options.drop_columns or ()), options.weights, options.counts} - {
            None
        }
        max_columns = MAX_COLUMNS + len(unused) if options.columns is None else math.inf
        return open_file(
            data,
            options.file_options,
            _KeptAsText(options, also_needed),
            earlier=earlier,
            max_columns=max_columns,
        )
    if any(value is not None for _, value in options.file_options):
        raise StriateError(
            "Options for reading a file were given, but the data is not a file. Leave them out."
        )
    if isinstance(data, Table | Source):
        return data.source if isinstance(data, Table) else data
    if is_dask_frame(data):
        return dask_source(data, connect(options.client or usual_client(data)))
    return stream_source(data) if is_stream(data) else frame_source(data)


def prepare(data: Any, options: TableOptions, reserved: Collection[str] | None = ()) -> Table:
    """`reserved` columns, such as a target, stay readable but are not among the columns in use.

    None reserves none yet, for a table whose later uses may need any column.
    """
    if cluster := connect(usual_client(data) if options.client is None else options.client):
        options = replace(options, client=cluster)
    report("Reading")
    source, reserved = open_source(data, options, reserved), reserved or ()
    _check_names(source.schema, [*reserved, *(options.columns or ()), *(options.drop_columns or ())])
    _check_names(source.schema, [name for name in (options.counts, options.unit) if name])
    if not isinstance(data, Table):
        return _build(source, options, reserved)
    combined = _combine(data.options, options)
    if cluster and cluster.is_same(data.options.client):
        combined = replace(combined, client=data.options.client)
    same_rows = combined.client is data.options.client and all(
        value is None
        for value in (options.where, options.drop_rows, options.types, options.weights, options.counts)
    )
    wanted = set(_chosen_names(source, combined, reserved))
    source = _joined(source, set(reserved) - set(data.names), combined)
    if same_rows and source is data.source and wanted <= {*data.names, *data.set_aside}:
        return replace(data.without(set(source.schema.names) - wanted), options=combined)
    return _build(source, combined, reserved)


def prepare_with(data: Any, options: TableOptions, needed: Sequence[str] = ()) -> Table:
    """The `needed` columns are in use, whatever `columns` and `drop_columns` say."""
    for option, name in (("weights", options.weights), ("counts", options.counts)):
        if name in needed:
            raise StriateError(f"Column {name!r} is needed here, so it cannot be the `{option}`.")
    options = replace(
        options, drop_columns=[name for name in options.drop_columns or () if name not in needed]
    )
    columns = options.columns
    if isinstance(data, Table) and not set(needed) <= {*data.names, *data.set_aside}:
        kept = [name for name in data.options.drop_columns or () if name not in needed]
        columns = columns or [*data.names, *data.set_aside]
        data = replace(data, options=replace(data.options, drop_columns=kept))
    table = prepare(data, options if columns is None else replace(options, columns=[*columns, *needed]))
    for name in needed:
        table.index_of(name)
    return table


def read_columns(
    data: Any, names: Sequence[str], options: TableOptions, earlier: Mapping[str, ColumnReading] | None = None
) -> pa.Table:
    """Some columns with their own values, for applying a result. A Table gives the rows that it uses."""
    if isinstance(data, Table):
        _check_names(data.source.schema, names)
        return data.to_arrow(names)
    if isinstance(data, str | os.PathLike) or is_dask_frame(data) or is_stream(data):
        source = open_source(data, replace(options, columns=names), (), earlier)
        _check_names(source.schema, names)
        return pa.concat_tables([part(names or source.schema.names[:1]) for part in source.parts])
    table = to_arrow(data, only=names or None)
    if not set(names) <= set(table.column_names):
        _check_names(to_arrow(data).schema, names)
    return table


def _check_names(schema: pa.Schema, names: Sequence[str]) -> None:
    known = dict.fromkeys(schema.names)
    for name in names:
        if name not in known:
            raise unknown("column", name, known)


def _combine(earlier: TableOptions, later: TableOptions) -> TableOptions:
    """The options of a prepared table, narrowed by those of a later call."""
    given = {name: value for name in TableOptions.model_fields if (value := getattr(later, name)) is not None}
    given["seed"] = later.seed if "seed" in later.model_fields_set else earlier.seed
    given["where"], given["drop_rows"] = [earlier.where, later.where], [earlier.drop_rows, later.drop_rows]
    given["drop_columns"] = [*(earlier.drop_columns or ()), *(later.drop_columns or ())]
    given["types"] = {**(earlier.types or {}), **(later.types or {})}
    return TableOptions(**{name: getattr(earlier, name) for name in TableOptions.model_fields} | given)


def _chosen_names(source: Source, options: TableOptions, reserved: Collection[str]) -> list[str]:
    unwanted = {*reserved, *(options.drop_columns or ()), options.weights, options.counts}
    wanted = set(source.schema.names if options.columns is None else options.columns) - unwanted
    return [name for name in source.schema.names if name in wanted]


def _joined(source: Source, names: Collection[str], options: TableOptions) -> Source:
    """A column whose type is declared keeps its spellings, and so does the unit."""
    kept = {*(options.types or ()), options.unit}
    names = [name for name in source.schema.names if name in names and name not in kept]
    names = [name for name in names if may_be_joined(source, name)]
    return with_joined_labels(source, names, _distribute(source, options.client)) if names else source


def _build(source: Source, options: TableOptions, reserved: Collection[str]) -> Table:
    """Most columns show by their codes that they have no spellings to join, and so are read only once."""
    filters = row_filters([options.where, options.drop_rows], source.schema.names)
    source = _joined(source, {*reserved, *filter_columns(filters, None)}, options)
    table = _encoded(source, options, reserved)
    doubtful = {
        column.name
        for column in table.columns
        if column.type.storage == "text"
        and column.name not in source.readings
        and (column.has_other or has_lookalikes(list(map(str, column.levels))))
    }
    joined = _joined(source, doubtful, options)
    return table if joined is source else _encoded(joined, options, reserved)


def _encoded(source: Source, options: TableOptions, reserved: Collection[str]) -> Table:
    names = _chosen_names(source, options, reserved)
    if len(names) > MAX_COLUMNS:
        raise too_many_columns(len(names))
    types = column_types(source, options.types or {})
    source = expanded(source, options.counts) if options.counts else source
    blocks, rows, notes, weighted = _choose_rows(source, types, options)
    readable = [column_type for name in names if (column_type := types[name])]
    check_codes_fit(rows, len(readable), options.client)
    blocks, outcomes = encode(blocks, readable, rows, options.seed)
    set_aside = {name: "unsupported" for name in names if types[name] is None}
    set_aside |= {
        column_type.name: outcome
        for column_type, outcome in zip(readable, outcomes, strict=True)
        if isinstance(outcome, str)
    }
    usable = {slot: outcome for slot, outcome in enumerate(outcomes) if isinstance(outcome, Column)}
    slots = np.array(list(usable), np.int64)
    return Table(
        source, options, types, blocks, rows, list(usable.values()), slots, set_aside, notes, weighted
    )


def _distribute(source: Source, cluster: Cluster | None) -> Shards[tuple[int, Part]]:
    """The numbered parts, where the work is to run."""
    if cluster is None:
        return source.held or LocalShards(list(enumerate(source.parts)))
    if not isinstance(source.held, DaskShards):
        return DaskShards.spread(cluster, source.parts)
    if not cluster.is_same(source.held.cluster):
        raise StriateError("The table's rows are held by another Dask client. Leave `client` out.")
    return source.held


def _choose_rows(
    source: Source, types: Mapping[str, ColumnType | None], options: TableOptions
) -> tuple[Shards[Block], int, list[str], bool]:
    """The blocks with their rows numbered; the count of rows; notes; and whether weights differ."""
    keep, drop = (filters_on(source, types, given) for given in (options.where, options.drop_rows))
    weights = options.weights
    _check_names(source.schema, filter_columns([*keep, *drop], weights))
    parts = _distribute(source, options.client)
    with over_parts("Choosing rows") if keep or drop or weights else nullcontext():
        blocks = parts.map(lambda numbered: Block(numbered[1], numbered[0]).filter(keep, drop, weights))

    def totals(block: Block) -> list[tuple[Any, ...]]:
        low, high = block.weights.min(initial=np.inf), block.weights.max(initial=0)
        return [(block.rows, block.filtered_out, block.weightless, low, high, (block.weights % 1 == 0).all())]

    sizes, filtered_out, weightless, min_weights, max_weights, are_whole = zip(
        *blocks.reduce(totals), strict=True
    )
    notes = []
    if sum(filtered_out):
        notes.append(f"Left out {count_of(sum(filtered_out), 'row')}, as asked.")
    if sum(weightless):
        notes.append(f"Left out {count_of(sum(weightless), 'row')} whose weight is zero or missing.")
    if all(are_whole) and max(max_weights) > 1:
        notes.append(
            f"The weights in {weights!r} are whole numbers. If they count cases, name them with `counts`."
        )
    if not sum(sizes):
        remedy = "Check `where`, `drop_rows` and `weights`." if notes else "Give a table with data in it."
        raise StriateError(f"There are no rows {'left ' if notes else ''}in {source.name}. {remedy}")

    starts, max_weight = np.cumsum([0, *sizes]).tolist(), max(max_weights)
    weighted = bool(min(min_weights) < max_weight)

    def numbered(block: Block) -> Block:
        return replace(
            block,
            first_row=starts[block.index],
            weights=block.weights / max_weight if weighted else np.zeros(0),
        )

    return blocks.map(numbered), starts[-1], notes, weighted
