"""Contingency tables that follow from earlier ones, by counting only the rows that were switched off or on since."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from striate.arrays import Array
from striate.counting.bitsets import all_bits
from striate.counting.contingency import BucketMap, cross, cross_all
from striate.counting.rows import Rows, outside
from striate.data.filters import RowFilter

MAX_PAIRED_BUCKETS = 2_000  # Up to here, the table of all pairs is small enough to keep.
_KEPT_FOCI = 4

type _Count = Callable[[Rows], Array]


class Active(NamedTuple):
    """The rows of a table that are outside some rules."""

    rows: Rows
    left_out: Sequence[RowFilter]

    def beyond(self, other: Active) -> Rows:
        inactive = other.rows.map(
            lambda shard: replace(shard, active=all_bits(shard.block.rows) ^ shard.active)
        )
        return outside(inactive, self.left_out)


class _Counted(NamedTuple):
    active: Active
    counts: Array


class Recounter:
    """Counts one table in one set of buckets, and keeps the latest counts. Those must not be written to."""

    def __init__(self, bucket_map: BucketMap) -> None:
        self._bucket_map = bucket_map
        self._pairs: _Counted | None = None
        self._foci: dict[int, _Counted] = {}

    def pairs(self, active: Active) -> Array:
        """The weight in each pair of buckets."""
        count = partial(cross_all, first=self._bucket_map, second=self._bucket_map)
        self._pairs = counted = _recounted(self._pairs, active, count, count)
        return counted.counts

    def within(self, active: Active, focus: int) -> Array:
        """The weight in all buckets, within each of one column's."""
        buckets, earlier = self._bucket_map, self._foci.get(focus)
        if (pairs := self._pairs) and not (earlier and pairs.active.rows is not active.rows):
            own = pairs.counts[buckets.offsets[focus] : buckets.offsets[focus + 1]]
            earlier = _Counted(pairs.active, own.astype(float))

        def count(rows: Rows) -> Array:
            return cross(rows, buckets[[focus]], buckets)

        def count_removed(rows: Rows) -> Array:
            """A click on a stripe removes all of it, so the earlier counts have the answer."""
            assert earlier
            sizes = cross(rows, buckets[:0], buckets[[focus]])
            are_whole = (sizes == 0) | (sizes == earlier.counts[:, : buckets.offsets[1]].sum(axis=1))
            return earlier.counts * (sizes > 0)[:, None] if are_whole.all() else count(rows)

        counted = _recounted(earlier, active, count, count_removed)
        others = [(index, own) for index, own in self._foci.items() if index != focus]
        self._foci = dict([*others, (focus, counted)][-_KEPT_FOCI:])
        return counted.counts


def _recounted(earlier: _Counted | None, active: Active, count: _Count, count_removed: _Count) -> _Counted:
    if earlier is None:
        return _Counted(active, count(active.rows))
    if earlier.active.rows is active.rows:
        return earlier
    added, removed = active.beyond(earlier.active), earlier.active.beyond(active)
    if added.count + removed.count >= active.rows.count:
        return _Counted(active, count(active.rows))
    counts = earlier.counts + count(added) if added.count else earlier.counts
    return _Counted(active, counts - count_removed(removed) if removed.count else counts)
