"""χ², G, Cramér's V and mutual information, of many contingency tables at once and of all pairs of columns."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Floats, Integers, Mask
from striate.counting.contingency import BucketMap, cross_all, effective_unit
from striate.counting.rows import Rows
from striate.dependence.analysis import Analysis
from striate.dependence.recounting import MAX_PAIRED_BUCKETS
from striate.errors import StriateError
from striate.runtime.kernel import lean_kernel
from striate.runtime.progress import report
from striate.runtime.threads import parallel_map, shares, threads_for

MAX_PAIRED_COLUMNS = 12_000
# Pairs of columns are counted a tile at a time, so that memory beyond the answer stays small.
_TILE_BUCKETS = 1400
_CELLS_WORTH_A_THREAD = 200_000
_SURPRISE = 9.0  # A pair clearly depends if its p-value is below exp(-_SURPRISE).

type JointTiles = Iterator[tuple[slice, slice, Array]]


class Tables(NamedTuple):
    """Summaries of an array of contingency tables. `height` and `width` count the buckets that have rows."""

    rows: Floats
    statistic: Floats
    height: Floats
    width: Floats

    @classmethod
    def of(
        cls,
        counts: Array,
        down: Integers,
        across: Integers,
        *,
        g: bool,
        pairwise: bool,
        unit: float = 1.0,
        where: Mask | None = None,
    ) -> Tables:
        """Table [i, j] is counts[down[i] : down[i + 1], across[j] : across[j + 1]], times `unit`.

        The statistic is Pearson's χ², or G. `pairwise` leaves out the last bucket of each side.
        Tables outside `where` get zeros.
        """
        where = np.ones((len(down) - 1, len(across) - 1), bool) if where is None else where
        summary, threads = np.zeros((4, *where.shape)), threads_for(counts.size, _CELLS_WORTH_A_THREAD)
        summarise = partial(_summarise, counts, down, across, g, int(pairwise), where, summary)
        parallel_map(
            lambda span: summarise(span, np.empty((2, counts.shape[1]))), shares(len(where), threads)
        )
        summary[:2] *= unit
        return cls(*summary)

    def allowing_for(self, design_effects: Floats | float) -> Tables:
        """Without the part of each statistic that comes by chance from rows that belong together."""
        if np.isscalar(design_effects):
            return self
        # Two columns that determine each other do so in any sample.
        extra = self.dof * (design_effects - 1)
        limit = self.rows * (np.minimum(self.height, self.width) - 1)
        kept = np.maximum(limit - self.dof, 0) / np.maximum(limit - self.dof - extra, 1e-9)
        excess = (self.statistic - self.dof - extra).clip(0) * np.where(limit > self.dof + extra, kept, 0)
        return self._replace(statistic=np.minimum(self.dof + excess, self.statistic))

    @property
    def dof(self) -> Floats:
        return np.maximum(self.height - 1, 0) * np.maximum(self.width - 1, 0)

    @property
    def cramers_v(self) -> Floats:
        """From χ², with Bergsma's correction for chance. NaN for a table without rows."""
        return np.where(self.rows > 0, corrected_v(*self), np.nan)

    @property
    def clear_v(self) -> Floats:
        """`cramers_v` where chance is ruled out, else 0, so that the noise of many pairs cannot outweigh a few."""
        # Laurent and Massart's bound: χ² passes this with a probability below exp(-_SURPRISE).
        bound = self.dof + 2 * np.sqrt(self.dof * _SURPRISE) + 2 * _SURPRISE
        return np.where(self.statistic > bound, corrected_v(*self), 0.0)

    def v_after(self, rest: Tables) -> Floats:
        """What is left of `clear_v` among the `rest` of the rows, for the same tables.

        It stays as it was where the rest shows no clear fall, or where a column stops varying.
        """
        before = self.clear_v
        excess = rest.rows * before**2 * np.maximum(np.minimum(rest.height, rest.width) - 1, 0)
        spread = np.sqrt(2 * rest.dof + 4 * excess)  # That of a noncentral χ².
        has_fallen = rest.dof + excess - rest.statistic > 2 * spread
        return np.where((before > 0) & (rest.dof > 0) & has_fallen, corrected_v(*rest), before)

    @property
    def corrected_information(self) -> Floats:
        """From G: the mutual information less what chance gives, and never below 0."""
        return np.maximum(self.statistic - self.dof, 0) / np.maximum(2 * self.rows, 1e-300)

    @property
    def sure_information(self) -> Floats:
        """`corrected_information` less twice the spread of chance, which matters in a table of few rows."""
        return self.corrected_information - np.sqrt(2 * self.dof) / np.maximum(self.rows, 1e-300)

    @property
    def information(self) -> Floats:
        """From G: the mutual information in nats. NaN for a table without rows."""
        return self.statistic / np.where(self.rows > 0, 2 * self.rows, np.nan)


def corrected_v(rows: Array | float, chi2: Array, height: Array | float, width: Array | float) -> Floats:
    """Cramér's V after Bergsma (2013): 0 where chance explains the table, or where it is too small to tell."""
    spare = np.maximum(rows - 1, 1e-9)
    excess = chi2 / np.maximum(rows, 1e-9) - (height - 1) * (width - 1) / spare
    maximum = np.minimum((height - 1) * (1 - (height - 1) / spare), (width - 1) * (1 - (width - 1) / spare))
    can_tell = (maximum > 1e-9) & (excess > 1e-13) & (rows > 1)
    return np.asarray(
        np.sqrt(np.minimum(np.divide(excess, maximum, out=np.zeros_like(excess), where=can_tell), 1))
    )


@lean_kernel
def _summarise(
    counts: Array,
    down: Integers,
    across: Integers,
    g: bool,
    skipped: int,
    where: Mask,
    summary: Floats,
    span: tuple[int, int],
    room: Floats,
) -> None:
    column_sums, inverses = room[0], room[1]
    for first in range(span[0], span[1]):
        wanted = 0
        for second in range(where.shape[1]):
            wanted += where[first, second]
        if not wanted:
            continue
        strip = counts[down[first] : down[first + 1] - skipped]
        for column in range(len(column_sums)):
            column_sums[column] = 0.0
        for row in range(len(strip)):
            for column in range(len(column_sums)):
                column_sums[column] += strip[row, column]
        for column in range(len(column_sums)):
            inverses[column] = 1 / column_sums[column] if column_sums[column] else 0.0
        for second in range(len(across) - 1):
            if not where[first, second]:
                continue
            start, stop = np.uint64(across[second]), np.uint64(across[second + 1] - skipped)
            rows, width, height, total = 0.0, 0, 0, 0.0
            for column in range(start, stop):
                rows += column_sums[column]
                width += column_sums[column] > 0
            for row in range(len(strip)):
                row_sum, terms = 0.0, 0.0
                for column in range(start, stop):
                    row_sum += strip[row, column]
                if not row_sum:
                    continue
                height += 1
                share, stretch = row_sum / rows, rows / row_sum
                for column in range(start, stop):
                    observed = strip[row, column]
                    if not g:
                        terms += (observed - share * column_sums[column]) ** 2 * inverses[column]
                    elif observed:
                        terms += observed * math.log(observed * stretch * inverses[column])
                total += 2 * terms if g else terms * stretch
            summary[0, first, second], summary[1, first, second] = rows, max(total, 0.0)
            summary[2, first, second], summary[3, first, second] = height, width


def joint_tiles(rows: Rows, bucket_map: BucketMap) -> JointTiles:
    """For two runs of columns, the weight in each pair of their buckets. Each pair of runs comes once."""
    starts = np.flatnonzero(np.diff(bucket_map.offsets[:-1] // _TILE_BUCKETS, prepend=-1)).tolist()
    runs = [(slice(*ends), bucket_map[slice(*ends)]) for ends in pairwise([*starts, len(bucket_map)])]
    pairs = list(combinations_with_replacement(runs, 2))
    for done, ((down, first), (across, second)) in enumerate(pairs):
        report("Comparing columns", done, len(pairs))
        yield down, across, cross_all(rows, first, second)


def active_tiles(analysis: Analysis) -> JointTiles:
    """`joint_tiles` of the active rows. The one tile of a narrow table is kept."""
    if not 0 < analysis.bucket_map.offsets[-1] <= MAX_PAIRED_BUCKETS:
        return joint_tiles(analysis.rows, analysis.bucket_map)
    report("Comparing columns")
    every = slice(0, len(analysis.partitions))
    return iter([(every, every, analysis.pairs())])


def _table_tiles(
    tiles: JointTiles, bucket_map: BucketMap, unit: float, *, g: bool, pairwise: bool
) -> Iterator[tuple[slice, slice, Tables]]:
    for down, across, counts in tiles:
        offsets = bucket_map[down].offsets, bucket_map[across].offsets
        yield down, across, Tables.of(counts, *offsets, g=g, pairwise=pairwise, unit=unit)


def check_width(columns: int) -> None:
    if columns > MAX_PAIRED_COLUMNS:
        raise StriateError(
            f"Comparing all pairs takes at most {MAX_PAIRED_COLUMNS:,} columns, and there are {columns:,}. "
            "Choose some with `columns`, or name a target or a focus."
        )


def association_matrix(
    analysis: Analysis,
    measure: str = "cramers-v",
    missing: str = "pairwise",
    names: Sequence[str] | None = None,
) -> Floats:
    """Symmetric, with NaN for two columns that are never present together.

    Its order is the table's, or that of `names`, in which any further columns get 0.
    """
    order = {name: index for index, name in enumerate(analysis.table.names if names is None else names)}
    indices = np.array([order[name] for name in analysis.table.names])
    check_width(len(order))
    matrix, g = np.zeros((len(order), len(order))), measure == "mutual-information"
    for down, across, tables in _table_tiles(
        active_tiles(analysis), analysis.bucket_map, analysis.unit, g=g, pairwise=missing == "pairwise"
    ):
        values = (
            tables.information if g else tables.allowing_for(analysis.design_effects(down, across)).cramers_v
        )
        if down == across:
            values = np.triu(values) + np.triu(values, 1).T
        matrix[np.ix_(indices[down], indices[across])] = values
        matrix[np.ix_(indices[across], indices[down])] = values.T
    return matrix


def dependence_without(
    rows: Rows, rests: Sequence[Rows], bucket_map: BucketMap, pairwise: bool
) -> list[float]:
    """The mean Cramér's V of all pairs, counted where chance is ruled out: among the rows, then in each rest."""
    tiles = [
        _table_tiles(
            joint_tiles(among, bucket_map), bucket_map, effective_unit(among), g=False, pairwise=pairwise
        )
        for among in (rows, *rests)
    ]
    sums = np.zeros(len(tiles))
    for (down, across, whole), *parts in zip(*tiles, strict=True):
        values = np.array([whole.clear_v, *(whole.v_after(tables) for _, _, tables in parts)])
        sums += (np.triu(values, 1) if down == across else values).sum(axis=(1, 2))
    return list((sums / math.comb(len(bucket_map), 2)).tolist())


def most_connected(analysis: Analysis, min_buckets: int = 0) -> str:
    """The column on which the others depend most, missing values included: a good first focus.

    Columns with fewer than `min_buckets` come last.
    """
    if not analysis.partitions:
        raise StriateError("No column has two different values, so there is nothing to focus on.")
    check_width(len(analysis.partitions))
    sums = np.zeros(len(analysis.partitions))
    for down, across, tables in _table_tiles(
        active_tiles(analysis), analysis.bucket_map, analysis.unit, g=False, pairwise=False
    ):
        values = np.triu(tables.clear_v, 1) if down == across else tables.clear_v
        sums[down] += values.sum(axis=1)
        sums[across] += values.sum(axis=0)
    sums[[len(partition) < min_buckets for partition in analysis.partitions]] -= len(sums)
    return analysis.table.names[int(sums.round(9).argmax())]
