"""Changes to one column's buckets, each a plain dictionary with a `column`, an `op` and these keys.

    move      boundary, to    Move a boundary of a numeric or date column to any value.
    split     at, or bucket   Start a bucket at a value or ordinal level; or halve a bucket.
    merge     buckets         Join buckets. Those of a numeric or date column must be neighbours.
    regroup   values, into    Move values into a bucket, or without `into` into a new one.
    reorder   order           List the buckets of values in another order.
    delete    bucket          Leave a bucket's rows out of the analysis. `restore` takes them back.
    set       cuts, or groups All buckets at once. `rest` takes unlisted values; `deleted` lists buckets.
    reset                     Back to the default buckets.

Buckets and boundaries are numbered from 0. Dates may be given as ISO text.
"""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from striate.arrays import Array, Floats
from striate.data.column import MAX_BINS, Column
from striate.data.kinds import as_level, read_boundary
from striate.data.storage import Value, to_number
from striate.dependence.buckets import Edit, Partition, k_medoids, positions, scale
from striate.errors import StriateError, check_choice, listing, unknown
from striate.options.base import check_count
from striate.options.selection import MAX_BUCKETS
from striate.rules.conditions import restore_value
from striate.rules.selectors import code_range, code_span


def read_edits(given: Any) -> Sequence[Edit]:
    """From one edit, a list of them, a saved result that has some, or a JSON file with any of those."""
    if isinstance(given, str | os.PathLike):
        try:
            given = json.loads(Path(given).expanduser().read_bytes())
        except (OSError, RecursionError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not JSON"
            raise StriateError(f"Cannot read edits from {given}: {cause}. Check the file.") from error
    if isinstance(given, Mapping):
        given = given.get("edits", [given])
    if not isinstance(given, list | tuple | None):
        raise StriateError("`edits` must be a list of edits, or a JSON file that holds one.")
    return given or []


def apply_edit(partition: Partition, edit: Edit, counts: Callable[[], Floats]) -> Partition:
    """`counts` gives the rows of each code. The result has another Column if it needs other edges."""
    keys = {key: value for key, value in edit.items() if key not in ("column", "op")}
    check_choice("edit", edit.get("op"), [*_OPERATIONS, "reset"])
    operation = _OPERATIONS[edit["op"]]
    if operation is _split and set(keys) == {"bucket"}:
        edited = _halve(partition, keys["bucket"], counts())
    else:
        try:
            signature(operation).bind(partition, **keys)
        except TypeError as error:
            wanted = listing(list(signature(operation).parameters)[1:])
            raise StriateError(
                f"The edit {edit['op']!r} takes {wanted}, not {listing(keys) or 'nothing'}."
            ) from error
        edited = operation(partition, **keys)
    if len(edited.groups) > MAX_BUCKETS:
        raise StriateError(f"A column can have at most {MAX_BUCKETS} buckets. Merge some first.")
    return edited


def _move(partition: Partition, boundary: int, to: Any) -> Partition:
    if not partition.column.type.has_edges:
        raise StriateError(f"Column {partition.column.name!r} has no boundaries. Regroup its values instead.")
    cuts = partition.edges
    check_count("boundary", boundary, 0, len(cuts) - 1)
    cuts[boundary] = _number(partition.column, to)
    if cuts != sorted(set(cuts)):
        raise StriateError("A boundary must stay between its neighbours. Merge buckets to go further.")
    return replace(_cut_at(partition.column, cuts), deleted=partition.deleted)


def _split(partition: Partition, at: Any) -> Partition:
    column = partition.column
    if not column.is_ordered:
        raise StriateError(f"The values of {column.name!r} have no order to split at. Regroup them instead.")
    if not column.type.has_edges:
        code = _code(column, at)
        return _divide(partition, int(partition.lookup[code]), code_range(0, code))
    cuts, cut = partition.edges, _number(column, at)
    if cut in cuts:
        raise StriateError(f"Column {column.name!r} already has a boundary at {at}. Choose another value.")
    bucket = sum(old < cut for old in cuts)
    return replace(_cut_at(column, sorted([*cuts, cut])), deleted=_after_split(partition.deleted, bucket))


def _halve(partition: Partition, bucket: int, counts: Floats) -> Partition:
    _check_buckets(partition, [bucket])
    inside = counts * (partition.lookup[: len(counts)] == bucket)
    if partition.column.is_ordered:
        lower = sum(code_range(0, start) for start in k_medoids(scale(partition.column, inside), inside, 2))
    else:
        lower = 1 << int(inside.argmax())
    return _divide(partition, bucket, lower)


def _divide(partition: Partition, bucket: int, lower: int) -> Partition:
    groups = list(partition.groups)
    groups[bucket : bucket + 1] = parts = groups[bucket] & lower, groups[bucket] & ~lower
    if not all(parts):
        raise StriateError(f"`{partition.rules[bucket]}` cannot be split there: one part would be empty.")
    return Partition(partition.column, tuple(groups), _after_split(partition.deleted, bucket))


def _after_split(deleted: frozenset[int], bucket: int) -> frozenset[int]:
    return frozenset(
        [old for old in deleted if old <= bucket] + [old + 1 for old in deleted if old >= bucket]
    )


def _merge(partition: Partition, buckets: Sequence[int]) -> Partition:
    _check_buckets(partition, buckets)
    codes = sum(partition.groups[bucket] for bucket in set(buckets))
    if not codes or (partition.column.type.has_edges and codes != code_range(*code_span(codes))):
        raise StriateError(f"Give buckets of {partition.column.name!r} that are neighbours.")
    return _moved(partition, codes, min(set(buckets) - partition.deleted or buckets))


def _regroup(partition: Partition, values: Sequence[Any], into: int | None = None) -> Partition:
    _check_has_levels(partition.column)
    _check_buckets(partition, [] if into is None else [into])
    return _moved(partition, sum({1 << _code(partition.column, value) for value in _listed(values)}), into)


def _moved(partition: Partition, codes: int, into: int | None) -> Partition:
    groups: list[tuple[int | None, int]] = [*enumerate(partition.groups), (None, 0)]
    return _arranged(
        partition, [(old, group | codes if old == into else group & ~codes) for old, group in groups]
    )


def _reorder(partition: Partition, order: Sequence[int]) -> Partition:
    _check_has_levels(partition.column)
    _check_buckets(partition, order)
    if sorted(order) != list(range(len(partition.groups))):
        raise StriateError(f"`order` must list each bucket from 0 to {len(partition.groups) - 1} once.")
    return _arranged(partition, [(old, partition.groups[old]) for old in order])


def _arranged(partition: Partition, groups: Iterable[tuple[int | None, int]]) -> Partition:
    """From sets of codes, each with the number that it had. Empty ones go, and deleted ones stay deleted."""
    kept = [(old, group) for old, group in groups if group]
    numbers = [*(old for old, _ in kept), len(partition.groups)]
    deleted = frozenset(new for new, old in enumerate(numbers) if old in partition.deleted)
    return Partition(partition.column, tuple(group for _, group in kept), deleted)


def _delete(partition: Partition, bucket: int) -> Partition:
    check_count("bucket", bucket, 0, len(partition) - 1)
    return replace(partition, deleted=partition.deleted | {bucket})


def _restore(partition: Partition, bucket: int) -> Partition:
    check_count("bucket", bucket, 0, len(partition) - 1)
    return replace(partition, deleted=partition.deleted - {bucket})


def _set(
    partition: Partition,
    cuts: Sequence[Any] | None = None,
    groups: Sequence[Sequence[Any]] | None = None,
    rest: int | None = None,
    deleted: Sequence[int] = (),
) -> Partition:
    column = partition.column
    if (cuts if column.type.has_edges else groups) is None:
        wanted = "cuts" if column.type.has_edges else "groups"
        raise StriateError(f"Column {column.name!r} is {column.kind}, so its buckets are set by `{wanted}`.")
    count = len(_listed(cuts)) + 1 if column.type.has_edges else len(_listed(groups))
    for bucket in _listed(deleted):
        check_count("deleted", bucket, 0, count)
    if column.type.has_edges:
        numbers = sorted({_number(column, cut) for cut in _listed(cuts)})
        return replace(_cut_at(column, numbers), deleted=frozenset(deleted))
    # Values that this table lacks are passed over, so that saved buckets fit any part of the data.
    homes = {
        _level(column, value): home for home, group in enumerate(_listed(groups)) for value in _listed(group)
    }
    if rest is not None:
        check_count("rest", rest, 0, count - 1)
    code_sets: dict[int | None, int] = dict.fromkeys([*range(count), None], 0)
    for code in range(column.bins):
        code_sets[homes.get(column.levels[code], rest) if code < len(column.levels) else rest] |= 1 << code
    return _arranged(Partition(column, (0,) * count, frozenset(deleted)), code_sets.items())


_OPERATIONS: dict[str, Callable[..., Partition]] = {
    "move": _move,
    "split": _split,
    "merge": _merge,
    "regroup": _regroup,
    "reorder": _reorder,
    "delete": _delete,
    "restore": _restore,
    "set": _set,
}


def _cut_at(column: Column, cuts: Sequence[float]) -> Partition:
    if len(cuts) >= MAX_BUCKETS:
        raise StriateError(f"A column can have at most {MAX_BUCKETS} buckets. Give fewer boundaries.")
    wanted = np.array(cuts, column.edges.dtype)
    if not np.isin(wanted, column.edges).all():
        column = _with_edges(column, wanted)
    return Partition.of_runs(column, (np.searchsorted(column.edges, wanted) + 1).tolist())


def _with_edges(column: Column, wanted: Array) -> Column:
    """The column with these among its edges. If that makes too many, others go, evenly spread."""
    if column.distinct is not None:
        gaps = np.searchsorted(column.distinct, wanted)
        if (np.diff([0, *gaps, column.bins]) > 0).all():  # Each has a gap between two values to itself.
            edges = column.edges.copy()
            edges[gaps - 1] = wanted
            return replace(column, edges=edges)
    edges = np.union1d(column.edges, wanted)
    if (excess := len(edges) + 1 - MAX_BINS) > 0:
        spare = np.flatnonzero(~np.isin(edges, wanted))
        edges = np.delete(edges, spare[(2 * np.arange(excess) + 1) * len(spare) // (2 * excess)])
    old_codes = np.concatenate([[0], np.searchsorted(column.edges, edges, "right")])
    middles = np.clip(positions(column)[old_codes], [-np.inf, *edges], [*edges, np.inf])
    return replace(column, edges=edges, distinct=None, middles=middles)


def _number(column: Column, given: Any) -> float:
    """A boundary as the column's edges hold it: rounded up, if no value can lie in between."""
    try:
        value = restore_value(given) if isinstance(given, dict) else given
        number = to_number(read_boundary(column, value))
        return int(np.int64(math.ceil(number))) if column.edges.dtype.kind == "i" else float(number)
    except StriateError:
        raise
    except (LookupError, OverflowError, TypeError, ValueError) as error:
        raise StriateError(
            f"{given!r} cannot be a boundary of {column.name!r}. Give a value like its own."
        ) from error


def _level(column: Column, given: Any) -> Value:
    try:
        value = restore_value(given) if isinstance(given, dict | list) else given
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise unknown(f"value of {column.name!r} like", given, column.levels) from error
    return as_level(value, column.type.storage)


def _code(column: Column, given: Any) -> int:
    if (level := _level(column, given)) not in column.levels:
        raise unknown(f"value of {column.name!r} like", given, column.levels)
    return column.levels.index(level)


def _listed(given: Any) -> Sequence[Any]:
    if not isinstance(given, list | tuple | range):
        raise StriateError(f"An edit needs a list where it has {given!r}.")
    return given


def _check_buckets(partition: Partition, buckets: Sequence[int]) -> None:
    for bucket in _listed(buckets):
        if partition.column.has_missing and bucket == len(partition.groups):
            raise StriateError("Missing values keep a bucket of their own. It can only be deleted.")
        check_count("bucket", bucket, 0, len(partition.groups) - 1)


def _check_has_levels(column: Column) -> None:
    if column.type.has_edges:
        raise StriateError(
            f"Column {column.name!r} is {column.kind}, so its buckets are intervals. "
            "Move a boundary, or make the column nominal."
        )
