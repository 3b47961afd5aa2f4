"""Where a set of rows differs from all others, and which sets are worth a closer look."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from striate.arrays import Array, Floats, Integers, Mask
from striate.counting.contingency import Folding, cross_all, cross_sets
from striate.counting.rows import Rows
from striate.dependence.pairs import joint_tiles
from striate.dependence.statistics import Tables
from striate.rules.selectors import Pattern, Selector, code_range, refine
from striate.runtime.kernel import kernel

# From this total variation distance to the other rows on, a column is a lead.
LEAD = 0.45
LEAST_ROWS = 20
_LEAST_SHARE = 0.005
_SEEDS, _NEAR_COPY, _SPIKE = 12, 0.9, 2.5
_LEADS_INSTEAD, _LEADS_BESIDES = 16, 4


@dataclass(frozen=True)
class Scene:
    """The rows to search. `folding` has the buckets of all columns, and `unit` makes weights effective rows."""

    rows: Rows
    folding: Folding
    unit: float
    pairwise: bool

    @cached_property
    def overall(self) -> Floats:
        return self.counts((), self.folding)

    @property
    def size(self) -> float:
        return float(self.overall[: self.folding.offsets[1]].sum())

    @cached_property
    def _bins(self) -> Folding:
        return Folding.of_bins(self.rows.table)

    @cached_property
    def _overall_bins(self) -> list[Floats]:
        return np.split(self.counts((), self._bins), self._bins.offsets[1:-1])

    def counts(self, pattern: Pattern, folding: Folding) -> Floats:
        packed = self.rows.pack([pattern])
        return np.asarray(
            cross_sets(self.rows, lambda shard: shard.select(packed), 1, folding)[0] * self.unit
        )

    def bin_counts(self, pattern: Pattern, places: list[int]) -> Iterator[tuple[int, Floats, Floats]]:
        """For each of the columns, the rows in its micro bins: inside the pattern, and outside."""
        bins = self._bins[places]
        for place, inside in zip(
            places, np.split(self.counts(pattern, bins), bins.offsets[1:-1]), strict=False
        ):
            yield place, inside, self._overall_bins[place] - inside

    def pairs(self, columns: Folding, without: Pattern | None = None) -> Array:
        return cross_all(self.rows if without is None else self.rows.outside([without]), columns, columns)

    def tables(self, columns: Folding, pairs: Array, g: bool = False) -> Tables:
        return Tables.of(pairs, columns.offsets, columns.offsets, g=g, pairwise=self.pairwise, unit=self.unit)

    def fits(self, size: Floats) -> Array:
        """Whether so many rows could be a distortion."""
        least = max(LEAST_ROWS, _LEAST_SHARE * self.size)
        return np.asarray((size >= least) & (size <= self.size - least))

    def distances(self, inside: Floats, columns: slice = slice(None)) -> Floats:
        """From (sets, buckets) counts, how far each set's rows are from all others in each of the columns."""
        start, stop, _ = columns.indices(len(self.folding))
        offsets = self.folding.offsets[start : stop + 1]
        overall = self.overall[offsets[0] : offsets[-1]]
        return _distances(inside, overall, offsets - offsets[0], int(self.pairwise))

    def distances_of(self, pattern: Pattern) -> Floats:
        return np.asarray(self.distances(self.counts(pattern, self.folding)[None])[0])

    def seeds(self) -> list[Pattern]:
        """The buckets that differ most in other columns, and the largest spikes, without near copies."""
        seeds: list[Pattern] = []
        for selectors in (self._marked_buckets(), self._spikes()):
            enough = len(seeds) + _SEEDS
            for selector in islice(selectors, 10 * _SEEDS):
                sizes = self.rows.sizes([(selector,), *seeds, *(refine(seed, selector) for seed in seeds)])
                others, shared = np.split(sizes[1:], 2)
                if (shared <= _NEAR_COPY * np.maximum(sizes[0], others)).all():
                    seeds.append((selector,))
                if len(seeds) == enough:
                    break
        return seeds

    def neighbours(self, pattern: Pattern) -> list[Pattern]:
        """The pattern, and what is typical of its rows in each lead: in its place, or as one more condition."""
        distances = self.distances_of(pattern)
        leads = farthest_first(distances)[: min(int((distances >= LEAD).sum()), _LEADS_INSTEAD)]
        places = list(dict.fromkeys([*(selector.column for selector in pattern), *leads]))
        typical = [
            Selector(place, codes)
            for place, inside, outside in self.bin_counts(pattern, places)
            for codes in _typical_codes(inside, outside, self.rows.table.columns[place].is_ordered)
        ]
        nearest = places[: len(pattern) + _LEADS_BESIDES]
        return [
            *((selector,) for selector in typical),
            pattern,
            *(refine(pattern, selector) for selector in typical if selector.column in nearest),
        ]

    def _marked_buckets(self) -> Iterator[Selector]:
        folding, scores = self.folding, self._bucket_scores()
        for bucket in farthest_first(scores)[: np.count_nonzero(scores)]:
            place = int(np.searchsorted(folding.offsets, bucket, "right")) - 1
            lookup = folding.lookups[place, : self.rows.table.columns[place].bins + 1]
            yield Selector(place, code_set(lookup == bucket - folding.offsets[place]))

    def _spikes(self) -> Iterator[Selector]:
        """Values far more frequent than those beside them, such as a 0 that shares its bucket with real values."""
        spikes = []
        for place, column in enumerate(self.rows.table.columns):
            if column.is_ordered and column.bins >= self.folding.widths[place]:
                counts = np.concatenate([[0], self._overall_bins[place][:-1], [0]])
                is_spike = self.fits(counts[1:-1]) & (
                    counts[1:-1] > _SPIKE * np.maximum(counts[:-2], counts[2:])
                )
                spikes += [
                    (-self._heft(counts[code + 1]), place, code) for code in np.flatnonzero(is_spike).tolist()
                ]
        return (Selector(place, 1 << code) for _, place, code in sorted(spikes))

    def _bucket_scores(self) -> Floats:
        offsets = self.folding.offsets
        owners, scores = np.repeat(np.arange(len(self.folding)), self.folding.widths), np.zeros(offsets[-1])
        fits = self.fits(self.overall)
        for down, across, counts in joint_tiles(self.rows, self.folding):
            sides = [(down, across, counts), (across, down, counts.T)]
            for own, others, inside in sides[: 1 if down == across else 2]:
                lines = np.flatnonzero(fits[offsets[own.start] : offsets[own.stop]])
                buckets = offsets[own.start] + lines
                distances = self.distances(np.multiply(inside[lines], self.unit, order="C"), others)
                distances *= (distances >= LEAD) & (
                    owners[buckets, None] != np.arange(others.start, others.stop)
                )
                scores[buckets] += np.square(np.square(distances)).sum(axis=1)
        return np.asarray(scores * np.sqrt(self._heft(self.overall)))

    def _heft(self, size: Floats) -> Floats:
        """Larger sets are tried first, but those of nearly all rows must not crowd out the others."""
        return np.asarray(np.clip(2 * (self.size - size), 0, size))


def code_set(holds: Mask) -> int:
    return sum(1 << code for code in np.flatnonzero(holds).tolist())


def farthest_first(distances: Floats) -> list[int]:
    return list(np.argsort(-distances.round(9), kind="stable").tolist())


def _typical_codes(inside: Floats, outside: Floats, is_ordered: bool) -> Iterator[int]:
    """Sets of a column's codes that hold many rows inside and few outside. The last code is for missing."""
    excess = inside / inside.sum() - outside / max(outside.sum(), 1e-300)
    peak = int(excess.argmax())
    if inside[peak] >= inside.sum() / 3:
        yield 1 << peak
    if is_ordered:
        sums = np.concatenate([[0], excess[:-1].cumsum()])
        stop = int((sums - np.minimum.accumulate(sums)).argmax())
        codes = code_range(stop - int(sums[stop::-1].argmin()), stop)
    else:
        codes = code_set(excess[:-1] > 0)
    if codes:
        yield codes


@kernel
def _distances(inside: Floats, overall: Floats, offsets: Integers, skipped: int) -> Floats:
    """The total variation distance between each set and all other rows; 0 where either has too few."""
    distances = np.zeros((len(inside), len(offsets) - 1))
    for line in range(len(inside)):
        for column in range(len(offsets) - 1):
            start, stop = np.uint64(offsets[column]), np.uint64(offsets[column + 1] - skipped)
            own, everyone, apart = 0.0, 0.0, 0.0
            for bucket in range(start, stop):
                own += inside[line, bucket]
                everyone += overall[bucket]
            if min(own, everyone - own) >= LEAST_ROWS:
                for bucket in range(start, stop):
                    apart += abs(inside[line, bucket] * everyone - overall[bucket] * own)
                distances[line, column] = apart / (2 * own * (everyone - own))
    return distances
