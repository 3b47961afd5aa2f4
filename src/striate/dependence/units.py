"""Rows that belong together where there is no target. Two columns that are both alike within units seem to depend."""

from dataclasses import replace
from itertools import batched

import numpy as np

from striate.arrays import Array, Floats
from striate.counting.contingency import BucketMap, cross_groups
from striate.counting.rows import RowBlock, Rows
from striate.sampling.design import declared
from striate.sampling.detection import Probe, unit_candidates
from striate.sampling.groupings import Grouping, with_clusters

_MAX_UNITS, _COLUMNS_AT_ONCE = 4096, 128
_USUAL_SIZES = 0.99  # A few huge units must not decide for all.


def unit_of(rows: Rows) -> Grouping | None:
    """The table's `unit`, or else the first grouping within which several columns are alike."""
    if (unit := rows.table.options.unit) is not None:
        return replace(declared(rows.table, [unit]), is_time=False) if unit else None
    return next((own for own in unit_candidates(Probe.of(rows, ())) if own.is_shared), None)


def unit_loadings(rows: Rows, grouping: Grouping, bucket_map: BucketMap) -> Floats:
    """A number for each column. By chance, the χ² of two columns is 1 + their product times as large.

    It is the column's intraclass correlation times the root of the other rows in a row's unit (Kish).
    """
    rows, _ = with_clusters(rows, [grouping])

    def units(shard: RowBlock) -> Array:
        return np.minimum(shard.clusters[0], _MAX_UNITS)

    def sizes_in(shard: RowBlock) -> Array:
        return np.bincount(units(shard)[shard.is_active], minlength=_MAX_UNITS + 1)[:-1]

    sizes, loadings = rows.shards.reduce(sizes_in), np.zeros(len(bucket_map))
    kept = np.flatnonzero((sizes > 0) & (sizes <= np.quantile(sizes[sizes > 0], _USUAL_SIZES)))
    sizes = sizes[kept]
    if len(kept) < 2 or not (pairs := (sizes * (sizes - 1.0)).sum()):
        return loadings
    for batch in map(list, batched(range(len(bucket_map)), _COLUMNS_AT_ONCE, strict=False)):
        columns = bucket_map[batch]
        starts, counts = columns.offsets[:-1], cross_groups(rows, units, _MAX_UNITS + 1, columns)[kept]
        shares = counts / np.maximum(counts[:, : columns.offsets[1]].sum(axis=1, keepdims=True), 1e-300)
        overall = sizes @ shares / sizes.sum()
        # Pearson's χ² of the units and a column.
        chi2 = np.add.reduceat(sizes @ (shares - overall) ** 2 / np.maximum(overall, 1e-300), starts)
        dof = (len(kept) - 1) * np.maximum(np.add.reduceat(overall > 0, starts, dtype=int) - 1, 1)
        loadings[batch] = ((chi2 / dof - 1) / (sizes.mean() - 1)).clip(0, 1)
    return np.asarray(loadings * np.sqrt(pairs / sizes.sum()))
