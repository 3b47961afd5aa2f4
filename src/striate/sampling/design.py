"""The sampling design, from which tests, pruning, intervals and the holdout take their variance and their split."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from striate.arrays import Floats
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import RowBlock, Rows
from striate.data.table import Table
from striate.rules.selectors import Pattern, Selector
from striate.runtime.draws import uniform
from striate.sampling.correlation import ALL_BUT_CONSTANT, MIN_EFFECT, ClusterSums, Correlation
from striate.sampling.detection import (
    Probe,
    excess_variance,
    is_id_name,
    named_ids,
    tells_time,
    time_candidates,
    unit_candidates,
)
from striate.sampling.groupings import Clusters, Grouping, with_clusters
from striate.sampling.order import row_numbers

NO_ROWS: Pattern = (Selector(0, codes=0),)
UNITS_FOR_A_SANDWICH = 30
_CONTRASTS_AT_ONCE = 16
_FAINT_EXCESS = 0.1
_MIN_UNITS = 15  # Kish's effective number.
_CALENDAR_NAME = re.compile(r"year|yr|quarter|season|month|mnth|week|day|date|hour", re.IGNORECASE)

type Side = tuple[Pattern, Pattern]  # The rows of the first pattern without those of the second.


class Signal(NamedTuple):
    """The one number for each row, between 0 and 1, whose dependence is measured: one target, clipped."""

    target: int = 0
    low: float = 0.0
    high: float = 1.0

    def of(self, outcomes: Floats) -> Floats:
        clipped: Floats = outcomes[:, self.target].clip(self.low, self.high)
        return (clipped - self.low) / max(self.high - self.low, 1e-300)


@dataclass(frozen=True)
class Design:
    """Which rows belong together, and how alike they are. Without `correlations`, rows are independent.

    `candidates` are the groupings that the columns suggest. A correlation is kept for each one in which the
    target clearly is alike too, beyond the cells that the design was last `fitted` to.
    """

    candidates: tuple[Clusters, ...] = ()
    signal: Signal = field(default_factory=Signal)
    correlations: tuple[Correlation, ...] = ()
    least_effect: float = 1.0

    @property
    def groupings(self) -> list[Grouping]:
        """Those that the user named, or that are in force."""
        in_force = [correlation.clusters for correlation in self.correlations]
        return [own.grouping for own in self.candidates if own in in_force or own.grouping.is_declared]

    @property
    def unit(self) -> str | None:
        return next((grouping.name for grouping in self.groupings if grouping.name), None)

    @property
    def notes(self) -> list[str]:
        return [grouping.note for grouping in self.groupings if not grouping.is_declared]

    def fitted(self, rows: Rows, cells: int = 1, parameters: int = 1) -> Design:
        """With the correlations that the means of the rows' cells leave."""
        if not self.candidates:
            return self
        residual = self._residual(rows, cells)
        found = (
            Correlation.of(own, cluster_sums(rows, own, residual, [()], index=0), parameters)
            for own in self.candidates
        )
        return replace(self, correlations=tuple(own for own in found if own.is_clear))

    def may_be_due_to(self, table: Table, pattern: Pattern) -> bool:
        """Whether the pattern picks particular units or times, whose rows vary enough to show that they differ."""

        def is_picked_by(name: str, own: Correlation) -> bool:
            grouping = own.clusters.grouping
            if grouping.is_time:
                return name == grouping.name or bool(_CALENDAR_NAME.search(name))
            return name == grouping.name and own.share < ALL_BUT_CONSTANT

        names = [table.columns[selector.column].name for selector in pattern]
        return all(any(is_picked_by(name, own) for own in self.correlations) for name in names)

    def effects(self, rows: Rows, contrasts: Sequence[tuple[Side, Side]]) -> Floats:
        """The design effect of each difference between two sides' means: its variance over that of independent rows."""
        effects = np.full(len(contrasts), self.least_effect)
        for own in self.correlations:
            builder = self._sizes_by_cluster(rows, own.clusters)
            for start in range(0, len(contrasts), _CONTRASTS_AT_ONCE):
                batch = contrasts[start : start + _CONTRASTS_AT_ONCE]
                patterns = list(dict.fromkeys(part for sides in batch for side in sides for part in side))
                at = np.array([[list(map(patterns.index, side)) for side in sides] for sides in batch])
                weights = builder.moments(patterns, own.clusters.count).weight
                squares = (
                    builder.moments(patterns, own.clusters.count, 2).weight
                    if rows.table.weighted
                    else weights
                )
                weights, squares = (sums[at[..., 0]] - sums[at[..., 1]] for sums in (weights, squares))
                scales = 1 / np.maximum(weights.sum(axis=2, keepdims=True), 1e-100)
                totals = (weights * scales)[:, 0] - (weights * scales)[:, 1]
                squares = (squares * scales**2).sum(axis=1)
                added = own.added_variance(totals, squares) / np.maximum(squares.sum(axis=1), 1e-300)
                effects[start : start + len(batch)] += np.maximum(added, 0)
        return effects

    def _sizes_by_cluster(self, rows: Rows, clusters: Clusters) -> HistogramBuilder:
        """A search asks about many near copies, which a builder that is kept counts by their differences."""
        known, builder = self._builders.get(clusters.slot, (None, None))
        if known is not rows or builder is None:
            builder = _by_cluster(rows, clusters, lambda shard: np.zeros(shard.block.rows))
            if not rows.table.is_large:
                self._builders[clusters.slot] = rows, builder
        return builder

    @cached_property
    def _builders(self) -> dict[int, tuple[Rows, HistogramBuilder]]:
        return {}

    def effects_against_rest(self, rows: Rows, patterns: Iterable[Pattern]) -> Floats:
        """The design effect of the difference between each pattern's rows and all others."""
        return self.effects(rows, [((pattern, NO_ROWS), ((), pattern)) for pattern in patterns])

    def mean_effects(self, rows: Rows, patterns: Sequence[Pattern]) -> Floats:
        """The factor on the variance of each pattern's mean, for its 95% interval.

        With enough units this is the cluster-robust variance. With few it is at least what the correlation gives.
        """
        effects, signal = np.ones(len(patterns)), self.signal
        for own in self.correlations:
            for start in range(0, len(patterns), _CONTRASTS_AT_ONCE):
                batch = slice(start, start + _CONTRASTS_AT_ONCE)
                sums = cluster_sums(
                    rows, own.clusters, lambda shard: signal.of(shard.outcomes), patterns[batch]
                )
                effects[batch] += np.maximum(_mean_effects(own, sums) - 1, 0)
        return effects

    def within(self, rows: Rows, cells: int) -> Within | None:
        """What the means of the cells and the levels of the clusters leave of the signal, if anything."""
        if not 0 < sum(own.share for own in self.correlations) < ALL_BUT_CONSTANT:
            return None
        residual = self._residual(rows, cells)
        levels = [(own.clusters.slot, own.levels.clip(-1, 1)) for own in self.correlations]

        def of_rows(shard: RowBlock) -> Floats:
            shared = sum(own.take(shard.clusters[slot], mode="clip") for slot, own in levels)
            return (residual(shard) - shared).clip(-1, 1)[:, None]

        def measured(shard: RowBlock) -> RowBlock:
            return shard.keeping(np.all([shard.clusters[slot] < len(own) for slot, own in levels], axis=0))

        # Two rows around their own mean mirror each other, which at worst doubles a contrast's variance.
        return Within(rows.map(measured), Statistics(np.ones(1), of_rows), Design(least_effect=2.0))

    def draws(self, rows: Rows, purpose: str) -> Callable[[RowBlock], Floats]:
        """A number from 0 to 1 for each row, which is the same throughout a unit or a run of time."""
        seed, numbers = rows.table.options.seed, row_numbers(rows)
        own = next(iter(self.correlations), None)
        declared = next((own.slot for own in self.candidates if own.grouping.is_declared), None)

        def draw(shard: RowBlock) -> Floats:
            if own:
                keys = own.blocks(shard.clusters[own.clusters.slot])
            else:
                keys = numbers(shard) if declared is None else shard.clusters[declared]
            return uniform(keys.astype(np.int64), seed, purpose)

        return draw

    def split(self, rows: Rows, share: float) -> tuple[Rows, Rows]:
        """The rows outside and inside a random share. Units stay whole, and so do runs of time."""
        draw = self.draws(rows, "holdout")
        return rows.map(lambda shard: shard.keeping(draw(shard) >= share)), rows.map(
            lambda shard: shard.keeping(draw(shard) < share)
        )

    def _residual(self, rows: Rows, cells: int) -> Callable[[RowBlock], Floats]:
        signal = self.signal
        statistics = Statistics(np.ones(1), lambda shard: signal.of(shard.outcomes)[:, None])
        means = HistogramBuilder.of(rows, statistics, once=True).moments([()], cells).mean[0, :, 0]
        return lambda shard: signal.of(shard.outcomes) - (means[shard.cells] if cells > 1 else means[0])


class Within(NamedTuple):
    """Rows whose clusters' levels are known, their deviations from those levels, and the design of the deviations."""

    rows: Rows
    statistics: Statistics
    design: Design


def with_design(
    rows: Rows, targets: Sequence[str], known: Sequence[Grouping] | None = None
) -> tuple[Rows, Design]:
    """Rows with outcomes, labelled with their clusters, and their design. `targets` name the outcomes' columns.

    Unless the groupings are `known`, they come from the table's `unit` option, or are looked for.
    """
    table, unit = rows.table, rows.table.options.unit
    if unit is False or (known is not None and not known):
        return rows, Design()
    probe = Probe.of(rows, targets)
    if not probe.outcomes.size:
        return rows, Design()
    signals = [signal_of(index, values) for index, values in enumerate(probe.outcomes.T)]
    signal = signals[0]
    if known is None:
        if unit is not None:
            known = [declared(table, [unit])]
        else:
            known, signal = _strongest(probe, signals) or (named_ids(table, targets)[:1], signal)
        if not any(grouping.is_time for grouping in known):
            times = [*time_candidates(probe)][:1]
            known = [own for own in known if not (times and times[0].name in own.columns)] + times
    rows, clusters = with_clusters(rows, known)
    return rows, Design(tuple(clusters), signal).fitted(rows)


def declared(table: Table, columns: Sequence[str]) -> Grouping:
    is_time = len(columns) == 1 and tells_time(table.type_of(columns[0]), table)
    return Grouping(tuple(columns), is_time, is_declared=True)


def signal_of(target: int, values: Floats) -> Signal:
    low, high = np.quantile(values, [0.005, 0.995], method="nearest").tolist()
    return Signal(target, low, high) if low < high else Signal(target, values.min(), values.max())


def _strongest(probe: Probe, signals: Sequence[Signal]) -> tuple[list[Grouping], Signal] | None:
    """The candidate, and the target, whose groups add the most variance. A later one must add clearly more."""
    best, found = 0.0, None
    for grouping in dict.fromkeys(unit_candidates(probe)):
        groups = probe.groups(grouping)
        sizes = np.bincount(groups)
        if sizes @ sizes < MIN_EFFECT * len(groups) and len(groups) == probe.rows:
            continue  # Even exact copies would change nothing.
        if sizes @ sizes > len(groups) ** 2 / _MIN_UNITS and not is_id_name(grouping.columns[0]):
            continue  # A few groups that hold most rows are kinds of rows, and what sets them apart is a finding.
        for signal in signals:
            # Rows that are equal by chance, where a column's values crowd, are no more alike than their neighbours.
            at_most = probe.likeness(grouping, signal.of(probe.outcomes)) * (sizes @ sizes / len(groups) - 1)
            if at_most < _FAINT_EXCESS and len(groups) == probe.rows and len(grouping.columns) > 1:
                continue
            excess = excess_variance(signal.of(probe.outcomes), groups) * (1 if grouping.is_shared else 0.5)
            if excess > 1.5 * best:
                best, found = excess, ([grouping], signal)
    return found


def _by_cluster(rows: Rows, clusters: Clusters, value: Callable[[RowBlock], Floats]) -> HistogramBuilder:
    """Its moments are by cluster, of the rows whose clusters are measured."""
    slot, count = clusters.slot, clusters.count

    def regrouped(shard: RowBlock) -> RowBlock:
        labels = shard.clusters[slot]
        return replace(shard.keeping(labels < count), cells=np.minimum(labels, count - 1).astype(np.uint16))

    return HistogramBuilder.of(rows, Statistics(np.ones(1), lambda shard: value(shard)[:, None])).regrouped(
        regrouped
    )


def cluster_sums(
    rows: Rows,
    clusters: Clusters,
    value: Callable[[RowBlock], Floats],
    patterns: Sequence[Pattern],
    index: int | slice = slice(None),
) -> ClusterSums:
    builder = _by_cluster(rows, clusters, value)
    plain = builder.moments(patterns, clusters.count)[index]
    squared = builder.moments(patterns, clusters.count, 2)[index] if rows.table.weighted else plain
    return ClusterSums(
        plain.weight, squared.weight, plain.sums[..., 0], squared.sums[..., 0], squared.squares[..., 0]
    )


def _mean_effects(correlation: Correlation, sums: ClusterSums) -> Floats:
    square_weights = np.maximum(sums.square_weight.sum(axis=1), 1e-300)
    modelled = 1 + correlation.added_variance(sums.weight, sums.square_weight) / square_weights
    if correlation.clusters.grouping.is_time:
        return modelled
    units = np.count_nonzero(sums.weight, axis=1)
    means = (sums.residual.sum(axis=1) / np.maximum(sums.weight.sum(axis=1), 1e-300))[:, None]
    apart = (sums.squares - 2 * means * sums.square_weighted + means**2 * sums.square_weight).sum(axis=1)
    together = ((sums.residual - means * sums.weight) ** 2).sum(axis=1) * units / np.maximum(units - 1, 1)
    varies = apart > 1e-9 * square_weights
    robust = np.where(varies, together / np.maximum(apart, 1e-300), modelled)
    effects = np.where(units >= UNITS_FOR_A_SANDWICH, robust, np.maximum(robust, modelled))
    # The figure of one unit is that unit's own. Among few units, Student's t widens the interval.
    return np.where(
        units > 1,
        effects * (stdtrit(np.maximum(units - 1, 1), 0.975) / 1.959964) ** 2,
        np.where(varies, 1, modelled),
    )
