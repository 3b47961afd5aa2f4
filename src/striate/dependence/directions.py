"""Which way a column pulls: the target's figure in each of its buckets, and the strip that shows it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from statistics import median_low
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from striate.counting.rows import RowBlock, Rows
from striate.data.storage import TEMPORAL
from striate.dependence.analysis import Analysis, bucket_rules, plain_rule
from striate.display.sheet import Band, Cell, Heading, Remarked, Strip, figure, percent
from striate.measures.estimate import Estimate
from striate.measures.missing_codes import without_codes
from striate.measures.profiles import figures_of
from striate.measures.target import Target, TargetColumn, read_target
from striate.rules.rule import RuleModel
from striate.rules.selectors import Selector
from striate.sampling.groupings import Grouping

_NOTABLE_SHARE = 0.005  # A thinner bucket's figure is too unsure to set the scale or to be named.
_MAX_LABEL = 44


class Bucket(RuleModel):
    """One bucket of a column, with its count of rows and the target's figure in them."""

    size: int
    estimate: Estimate


class Direction(NamedTuple):
    """A column's buckets that have rows. `label` says of what their figure is the rate or the mean."""

    column: str
    label: str
    overall: Estimate
    buckets: Sequence[Bucket]

    @property
    def notable(self) -> list[tuple[float, Bucket]]:
        """The buckets that are not too thin, with their figures, from the lowest on."""
        sizes = [bucket.size for bucket in self.buckets]
        # Where one value holds nearly all rows, the thin buckets are all that the column has to show.
        min_size = min(_NOTABLE_SHARE * sum(sizes), median_low(sizes or [0]))
        large = [bucket for bucket in self.buckets if bucket.size >= min_size]
        return sorted(((own.estimate.value or 0.0, own) for own in large), key=lambda pair: pair[0])

    def level(self, value: float | None) -> str:
        if self.overall.name == "rate":
            return percent(value or 0.0)
        # Means far from zero need more digits to show their differences.
        reach = self.notable[-1][0] - self.notable[0][0]
        scale = abs(self.overall.value or 0) / (reach or math.inf)
        return figure(value or 0.0, min(2 + len(f"{scale:.0f}"), 15))

    @property
    def extremes(self) -> Remarked:
        """The highest bucket, and the lowest."""
        (low, lowest), (high, highest) = self.notable[0], self.notable[-1]
        return Remarked(
            f"{self.level(high)} where {_shortened(highest.text)}",
            f"{self.level(low)} where {_shortened(lowest.text)}",
        )


def in_strip_order(buckets: Sequence[Bucket], is_ordered: bool) -> tuple[Bucket, ...]:
    """Labels have no order of their own, so they go from the lowest figure to the highest."""
    filled = [bucket for bucket in buckets if bucket.size]
    return tuple(filled if is_ordered else sorted(filled, key=lambda own: own.estimate.value or 0.0))


def directions_of(
    analysis: Analysis, target: str, names: Sequence[str], groupings: Sequence[Grouping] = ()
) -> list[Direction]:
    """Among the active rows. Intervals allow for the `groupings` in which rows belong together.

    A target of classes has no single figure, so each column shows the rate of the class that it tells most of.
    """
    if not names:
        return []
    table, index = analysis.table, analysis.table.index_of(target)
    read = read_active(analysis, target)
    plain = read.with_design(groupings) if read and read.is_one("binary", "numeric") else None
    rate_of = cache(lambda codes: _rate_target(analysis, index, codes).with_design(groupings))
    shown = [plain or rate_of(_marked_codes(analysis, index, table.index_of(name))) for name in names]
    found = {}
    for own in {id(own): own for own in shown}.values():
        batch = [name for name, other in zip(names, shown, strict=True) if other is own]
        patterns = [pattern for name in batch for pattern in analysis.bucket_patterns(name)]
        figures = iter(figures_of(replace(own, rows=Rows(table, own.rows.shards)), [(), *patterns]))
        overall = next(figures).estimate
        for name in batch:
            buckets = [
                Bucket(rule=rule, size=inside.size, estimate=inside.estimate)
                for rule, inside in zip(bucket_rules(analysis, name), figures, strict=False)
            ]
            ordered = in_strip_order(buckets, analysis.partition(name).column.is_ordered)
            found[name] = Direction(name, own.columns[0].label, overall, ordered)
    return [found[name] for name in names]


def read_active(analysis: Analysis, target: str) -> Target | None:
    """The target as `find` reads it, in the active rows. None for one that `find` would refuse."""
    column = analysis.partition(target).column
    if column.type.storage in TEMPORAL or column.has_other or column.bins < 2:
        return None
    read = read_target(analysis.table.without([target]), [target], None, None)
    return without_codes(replace(read, rows=analysis.active(read.rows), notes=()))


def _marked_codes(analysis: Analysis, target: int, index: int) -> int:
    """The target's codes whose rate a column shows: the upper half of levels or dates, or else one class."""
    partition, bucket_map = analysis.partitions[target], analysis.bucket_map
    counts = analysis.cross([index])[:, bucket_map.offsets[target] : bucket_map.offsets[target + 1] - 1]
    shares = counts.sum(axis=0) / max(counts.sum(), 1e-300)
    if len(shares) > 1 and (partition.column.kind == "ordinal" or partition.column.type.storage in TEMPORAL):
        return sum(partition.groups[1 + int(np.abs(shares.cumsum()[:-1] - 0.5).argmin()) :])
    sizes = counts.sum(axis=1, keepdims=True)
    told = rel_entr(counts, sizes * shares) + rel_entr((sizes - counts).clip(0), sizes * (1 - shares) + 1e-9)
    return partition.groups[int(told.sum(axis=0).round(6).argmax())]


def _rate_target(analysis: Analysis, target: int, codes: int) -> Target:
    column, slot = analysis.table.columns[target], analysis.table.slots[target]
    holds = np.array([[codes >> code & 1] for code in range(column.bins + 1)], float)

    def with_outcomes(shard: RowBlock) -> RowBlock:
        own = shard.block.codes[slot, : shard.block.rows]
        return replace(shard.keeping(own < column.bins), outcomes=holds.take(own, axis=0))

    rows = Rows(analysis.table.without([column.name]), analysis.rows.shards.map(with_outcomes))
    return Target(
        (TargetColumn(column.name, "binary", plain_rule(analysis.table, (Selector(target, codes),)).text),),
        rows,
    )


def strips(directions: Sequence[Direction]) -> list[Strip]:
    """They share one scale. It goes by the root of a difference, so that a strong column hides no weak one."""
    shifts = [abs(value - (own.overall.value or 0)) for own in directions for value, _ in own.notable]
    reach = max(shifts, default=0) or 1

    def band(direction: Direction, bucket: Bucket, rows: int) -> Band:
        shift = (bucket.estimate.value or 0) - (direction.overall.value or 0)
        label = f"{bucket.text}: {direction.level(bucket.estimate.value)}"
        return Band(label, bucket.size / rows, math.copysign(min(abs(shift) / reach, 1) ** 0.5, shift))

    sizes = [sum(bucket.size for bucket in own.buckets) for own in directions]
    return [
        Strip([band(own, bucket, rows) for bucket in own.buckets])
        for own, rows in zip(directions, sizes, strict=True)
    ]


def legend(directions: Sequence[Direction]) -> str:
    first = directions[0]
    if _have_one_label(directions):
        what = (
            f"the {first.overall.name} of {first.label}, which is {first.level(first.overall.value)} overall"
        )
    else:
        what = "the rate of the class that the column tells most of"
    return f"Each strip shows, bucket by bucket, {what}."


def direction_cells(directions: Sequence[Direction]) -> tuple[list[Heading], list[list[Cell]]]:
    """For a sheet: each column's strip and its extremes, and the class if that is not the same for all."""
    headings = [Heading("below ▁▄▇ above", is_optional=True), Heading("highest and lowest")]
    cells: list[list[Cell]] = [
        [strip, own.extremes] for strip, own in zip(strips(directions), directions, strict=True)
    ]
    if _have_one_label(directions):
        return headings, cells
    return [Heading("rate of"), *headings], [
        [own.label, *row] for own, row in zip(directions, cells, strict=True)
    ]


def _have_one_label(directions: Sequence[Direction]) -> bool:
    return len({own.label for own in directions}) == 1


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_LABEL else text[: _MAX_LABEL - 1] + "…"
