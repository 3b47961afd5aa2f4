"""Rows that make columns look dependent, such as those where a code stands for "no data".

Cutting off any tail of correlated columns lowers their dependence too. A distortion differs in that its
rows stand apart in several columns, frozen on one value or shifted as a whole, and that those columns owe
most of their dependence to the difference between these rows and the rest.

The search starts from a few seeds in a sample, and climbs from each to the best rule nearby.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from pydantic import computed_field

from striate.arrays import Array, Floats, Integers
from striate.counting.contingency import BucketMap, cross, cross_all, cross_sets, effective_unit
from striate.counting.rows import Rows, sampled
from striate.dependence.analysis import Analysis, plain_rule
from striate.dependence.buckets import code_set
from striate.dependence.statistics import MAX_PAIRED_COLUMNS, Tables, dependence_without, joint_tiles
from striate.dependence.stepwise import Step, with_target
from striate.rules.rule import RuleModel
from striate.rules.selectors import Pattern, Selector, code_range, refine
from striate.runtime.kernel import kernel
from striate.runtime.progress import report

_MAX_DISTORTIONS = 3
_MIN_ROWS, _MIN_SHARE = 20, 0.005  # Of a distortion, and of the rows that it leaves.

# The search.
_SAMPLE_ROWS = 1 << 14
_MAX_SET_ASIDE = 0.5
_SEEDS, _NEAR_COPY, _SPIKE = 12, 0.9, 2.5
_COLUMNS_COMPARED, _ROUNDS = 128, 3
_MAX_ALL_PAIRS = 256  # Columns.
_WORTH_A_CHANGE = 1.05
_SAME_ROWS = 0.7  # Two sets of rows with this overlap are one finding.
# A lead is a column in which a set of rows is at least this far from the others, in total variation.
_LEAD = 0.45
_MAX_LEADS, _LEADS_INSTEAD, _LEADS_BESIDES = 48, 16, 4

# The tests. Frozen rows nearly all have one value, whose share among the others is lower by the margin.
_FROZEN_SHARE, _FROZEN_PAIR_SHARE, _FROZEN_MARGIN = 0.95, 0.99, 0.6
# Shifted rows are this far from the others in total variation, beyond what chance gives.
_SHIFTED, _MIN_SHIFTED = 0.8, 3
_MAX_SHIFTED_SHARE = 0.75  # Beyond this share of the rows, it is the others that are shifted.
_MAX_MODAL_SHARE = 0.9
_MIN_DROP, _MAX_INSIDE = 0.55, 0.15


class Distortion(RuleModel):
    """Rows that make columns look dependent: the `size` rows of `rule` stand apart in the `columns`.

    `before` is the mean Cramér's V of all pairs of columns, and `after` what is left of it without those rows.
    `enter` and `leave` are the columns that a selection would gain and lose without them.
    """

    size: int
    columns: tuple[str, ...]
    before: float
    after: float
    enter: tuple[str, ...] = ()
    leave: tuple[str, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share(self) -> float:
        """How much of the table's dependence the rows account for."""
        return 1 - self.after / self.before


def distortions_of(
    analysis: Analysis,
    target: str | None = None,
    missing: str = "pairwise",
    steps: Sequence[Step] | None = None,
) -> list[Distortion]:
    """Strongest first, among the active rows. The target takes no part, and rows without one do not count.

    Each is searched for in a sample, without the rows of earlier ones, and then measured alone on all rows.
    In a wide table the search starts only from the columns through which rows could change the `steps`.
    """
    analysis = analysis if target is None else with_target(analysis, target)
    table = analysis.table.without([] if target is None else [target])
    if not 2 <= len(table.columns) <= MAX_PAIRED_COLUMNS or analysis.rows.count < 2 * _MIN_ROWS:
        return []
    rows, pairwise = Rows(table, analysis.rows.shards), missing == "pairwise"
    bucket_map = analysis.bucket_map[[analysis.table.index_of(name) for name in table.names]]
    searched = sampled(rows, _SAMPLE_ROWS, table.options.seed)
    candidates: list[Candidate] = []
    anchors = None
    if steps is not None and len(table.columns) > _MAX_ALL_PAIRS:
        involved = [step.column for step in steps if target is not None or step.stands_in_for]
        anchors = [table.index_of(name) for name in dict.fromkeys(involved) if name in table.names][
            :_MAX_ALL_PAIRS
        ]

    def is_new(pattern: Pattern) -> bool:
        return all(_overlap(rows, pattern, earlier.pattern) < _SAME_ROWS for earlier in candidates)

    for _ in range(_MAX_DISTORTIONS):
        sample = Sample(searched, bucket_map, effective_unit(searched), pairwise, anchors)
        if not (candidate := _best_candidate(sample, is_new)):
            break
        candidates.append(candidate)
        # Without most of the rows, too few would be left to show another.
        if candidate.size <= _MAX_SET_ASIDE * searched.count:
            searched = searched.outside([candidate.pattern])

    if not candidates:
        return []
    before, *afters = dependence_without(
        rows, [rows.outside([one.pattern]) for one in candidates], bucket_map, pairwise
    )
    found = [
        Distortion(
            rule=plain_rule(table, pattern),
            size=rows.sizes([pattern])[0],
            columns=tuple(table.columns[index].name for index in apart),
            before=before,
            after=after,
        )
        for (pattern, apart, *_), after in zip(candidates, afters, strict=True)
        if after < before
    ]
    return sorted(found, key=lambda distortion: distortion.after)


class Candidate(NamedTuple):
    """A possible distortion. Its rows stand apart in the columns `apart`, and `drop` is the summed V they cause."""

    pattern: Pattern
    apart: list[int]
    drop: float
    size: int

    @property
    def merit(self) -> float:
        """For the same drop, fewer rows and fewer conditions are better."""
        return round(self.drop / math.sqrt(self.size) / _WORTH_A_CHANGE ** len(self.pattern), 12)


def _best_candidate(sample: Sample, is_new: Callable[[Pattern], bool]) -> Candidate | None:
    """The new distortion whose removal lowers the dependence most."""
    found: list[Candidate] = []
    tried: set[int] = set()
    every_column = _Scorer(sample, list(range(len(sample.bucket_map))))
    for done, seed in enumerate(seeds := sample.seeds()):
        report("Looking for distortions", done, len(seeds))
        scorer = every_column
        if len(sample.bucket_map) > _COLUMNS_COMPARED:
            scorer = _Scorer(sample, _farthest_first(sample.distances_of(seed))[:_COLUMNS_COMPARED])
        if candidate := _climb(sample, scorer, seed, tried):
            found.append(_simplified(sample, scorer, candidate))
    found = [candidate for candidate in found if is_new(candidate.pattern)]
    if not found:
        return None
    best = max(found, key=lambda candidate: candidate.merit)
    distances = sample.distances_of(best.pattern)
    ranked = _farthest_first(distances)
    return best._replace(
        apart=[index for index in ranked if index in best.apart or distances[index] >= _SHIFTED]
    )


def _overlap(rows: Rows, first: Pattern, second: Pattern) -> float:
    """The rows of both patterns, as a share of those of either; or the same for the rows outside, if less."""
    one, other, both = rows.sizes([first, second, reduce(refine, second, first)])
    either = one + other - both
    return float(min(both / either, (rows.count - either) / max(rows.count - both, 1)))


def _climb(sample: Sample, scorer: _Scorer, pattern: Pattern, tried: set[int]) -> Candidate | None:
    """Move to the best neighbour that is a distortion, as long as that gains."""
    best = None
    for _ in range(_ROUNDS):
        neighbours, before = sample.neighbours(pattern), best
        for neighbour, rows in zip(neighbours, sample.rows.fingerprints(neighbours), strict=True):
            if rows not in tried and (apart := _distorted_columns(sample, neighbour)):
                candidate = scorer.score(neighbour, apart)
                if candidate.merit > (best.merit if best else 0):
                    best, pattern = candidate, neighbour
            tried.add(rows)
        if best is before:
            break
    return best


def _simplified(sample: Sample, scorer: _Scorer, candidate: Candidate) -> Candidate:
    """The candidate, or a single value that marks much the same rows and accounts for clearly more."""
    values = [
        one for one in sample.neighbours(candidate.pattern) if [s.codes.bit_count() for s in one] == [1]
    ]
    values = list(dict(zip(sample.rows.fingerprints(values), values, strict=True)).values())
    rivals = [
        scorer.score(value, candidate.apart)
        for value in values
        if _SAME_ROWS <= _overlap(sample.rows, value, candidate.pattern) < 1
    ]
    best = max(rivals, key=lambda rival: rival.merit, default=candidate)
    return best if best.merit > _WORTH_A_CHANGE * candidate.merit else candidate


class _Scorer:
    """Scores sets of rows by what their removal does to all pairs of some columns."""

    def __init__(self, sample: Sample, indices: list[int]) -> None:
        self._sample, self._columns = sample, sample.bucket_map[indices]

    @cached_property
    def _before(self) -> Tables:
        return self._sample.tables(self._columns, self._sample.pairs(self._columns))

    def score(self, pattern: Pattern, apart: list[int]) -> Candidate:
        after = self._sample.tables(self._columns, self._sample.pairs(self._columns, without=pattern))
        drop = np.triu(self._before.clear_v - self._before.v_after(after), 1).sum()
        return Candidate(pattern, apart, float(drop), int(self._sample.rows.sizes([pattern])[0]))


def _distorted_columns(sample: Sample, pattern: Pattern) -> list[int]:
    """The columns that the pattern's rows make look dependent, farthest first. Empty if it is no distortion."""
    frozen, shifted = _columns_apart(sample, pattern)
    # A rule's own columns stand apart by construction, so only other columns are evidence.
    named = {selector.column for selector in pattern}
    names_values = all(selector.codes.bit_count() == 1 for selector in pattern)
    if (
        names_values
        and len(frozen) > 1
        and set(frozen) - named
        and _explains(sample, pattern, frozen, np.inf)
    ):
        return frozen
    if len(set(shifted) - named) >= _MIN_SHIFTED and _explains(sample, pattern, shifted, _MAX_INSIDE):
        return shifted
    return []


def _columns_apart(sample: Sample, pattern: Pattern) -> tuple[list[int], list[int]]:
    """The columns in which the pattern's rows are frozen, and those in which they are shifted."""
    starts, missing = sample.bucket_map.offsets[:-1], sample.bucket_map.offsets[1:] - 1
    inside = sample.counts(pattern, sample.bucket_map)
    size = inside[: missing[0] + 1].sum()
    if not sample.fits(size):
        return [], []
    distances, rest = sample.distances(inside[None])[0], sample.overall - inside
    leads = _leads(distances)[:_MAX_LEADS]
    if sample.pairwise:
        inside[missing] = rest[missing] = 0
    min_rows = np.minimum(np.add.reduceat(inside, starts), np.add.reduceat(rest, starts))
    is_shifted = distances - np.sqrt(sample.bucket_map.widths / np.maximum(min_rows, 1)) / 2 >= _SHIFTED
    is_shifted &= size <= _MAX_SHIFTED_SHARE * sample.size

    frozen: dict[int, float] = {}
    shifted = []
    for index, *counts in sample.bin_counts(pattern, leads if len(leads) > 1 else []):
        own, others = (bins[:-1] if sample.pairwise else bins for bins in counts)
        peak = int(own.argmax())
        share, remainder = own[peak] / own.sum(), np.delete(others, peak)
        # Each of two correlated flags sets the other apart, but leaves just one other value.
        if remainder.max(initial=0) >= _MAX_MODAL_SHARE * remainder.sum():
            continue
        if share >= max(_FROZEN_SHARE, others[peak] / others.sum() + _FROZEN_MARGIN):
            frozen[index] = share
        if is_shifted[index]:
            shifted.append(index)
    # One pair of columns is thin evidence, unless it has hardly an exception.
    # Nor is one pair worth the loss of most rows.
    is_exact = min(frozen.values(), default=0) >= _FROZEN_PAIR_SHARE
    is_enough = len(frozen) > 2 or (is_exact and 2 * size <= sample.size)
    return list(frozen) if is_enough else [], shifted


def _explains(sample: Sample, pattern: Pattern, indices: list[int], max_inside: float) -> bool:
    """Whether these columns lose most of their dependence with those rows, and have little among them."""
    columns, pairs = sample.bucket_map[indices], np.triu_indices(len(indices), 1)
    whole, without = sample.pairs(columns), sample.pairs(columns, without=pattern)
    overall, outside, inside = (
        sample.tables(columns, counts, g=True).corrected_information
        for counts in (whole, without, whole - without)
    )

    def relative(information: Floats) -> float:
        """Information as a share of entropy. V would not do, as it falls once a bucket is nearly emptied."""
        entropies = np.maximum(information.diagonal(), 1e-9)
        return float((information / np.minimum.outer(entropies, entropies))[pairs].sum())

    lost = (overall - outside)[pairs].sum()
    has_dropped = relative(outside) < (1 - _MIN_DROP) * relative(overall)
    return bool(has_dropped and lost > 0 and inside[pairs].sum() < max_inside * lost)


@dataclass(frozen=True)
class Sample:
    """The rows to search, in the buckets of all columns. `unit` turns weights into effective rows.

    Only buckets of the `anchors` are seeds, if those are given.
    """

    rows: Rows
    bucket_map: BucketMap
    unit: float
    pairwise: bool
    anchors: Sequence[int] | None = None

    @cached_property
    def overall(self) -> Floats:
        return self.counts((), self.bucket_map)

    @property
    def size(self) -> float:
        return float(self.overall[: self.bucket_map.offsets[1]].sum())

    @cached_property
    def _bins(self) -> BucketMap:
        return BucketMap.of_bins(self.rows.table)

    @cached_property
    def _overall_bins(self) -> list[Floats]:
        return np.split(self.counts((), self._bins), self._bins.offsets[1:-1])

    def counts(self, pattern: Pattern, bucket_map: BucketMap) -> Floats:
        packed = self.rows.pack([pattern])
        return np.asarray(
            cross_sets(self.rows, lambda shard: shard.select(packed), 1, bucket_map)[0] * self.unit
        )

    def bin_counts(self, pattern: Pattern, indices: list[int]) -> Iterator[tuple[int, Floats, Floats]]:
        """For each of the columns, the rows in its micro bins: inside the pattern, and outside."""
        bins = self._bins[indices]
        insides = np.split(self.counts(pattern, bins), bins.offsets[1:])[:-1]
        for index, inside in zip(indices, insides, strict=True):
            yield index, inside, self._overall_bins[index] - inside

    def pairs(self, columns: BucketMap, without: Pattern | None = None) -> Array:
        return cross_all(self.rows if without is None else self.rows.outside([without]), columns, columns)

    def tables(self, columns: BucketMap, pairs: Array, g: bool = False) -> Tables:
        return Tables.of(pairs, columns.offsets, columns.offsets, g=g, pairwise=self.pairwise, unit=self.unit)

    def fits(self, size: Floats | float) -> Any:
        """Whether so many rows could be a distortion."""
        min_size = max(_MIN_ROWS, _MIN_SHARE * self.size)
        return np.asarray((size >= min_size) & (size <= self.size - min_size))

    def distances(self, inside: Floats, columns: slice = slice(None)) -> Floats:
        """From (sets, buckets) counts, how far each set's rows are from all others in each of the columns."""
        start, stop, _ = columns.indices(len(self.bucket_map))
        offsets = self.bucket_map.offsets[start : stop + 1]
        overall = self.overall[offsets[0] : offsets[-1]]
        return _distances(inside, overall, offsets - offsets[0], int(self.pairwise))

    def distances_of(self, pattern: Pattern) -> Floats:
        return np.asarray(self.distances(self.counts(pattern, self.bucket_map)[None])[0])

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
        leads = _leads(self.distances_of(pattern))[:_LEADS_INSTEAD]
        indices = list(dict.fromkeys([*(selector.column for selector in pattern), *leads]))
        typical = [
            Selector(index, codes)
            for index, inside, outside in self.bin_counts(pattern, indices)
            for codes in _typical_codes(inside, outside, self.rows.table.columns[index].is_ordered)
        ]
        nearest = indices[: len(pattern) + _LEADS_BESIDES]
        return [
            *((selector,) for selector in typical),
            pattern,
            *(refine(pattern, selector) for selector in typical if selector.column in nearest),
        ]

    def _marked_buckets(self) -> Iterator[Selector]:
        bucket_map, scores = self.bucket_map, self._bucket_scores()
        for bucket in _farthest_first(scores)[: np.count_nonzero(scores)]:
            index = int(np.searchsorted(bucket_map.offsets, bucket, "right")) - 1
            lookup = bucket_map.lookups[index, : self.rows.table.columns[index].bins + 1]
            yield Selector(index, code_set(lookup == bucket - bucket_map.offsets[index]))

    def _spikes(self) -> Iterator[Selector]:
        """Values far more frequent than those beside them, such as a 0 that shares its bucket with real values."""
        spikes = []
        for index, column in enumerate(self.rows.table.columns):
            if column.is_ordered and column.bins >= self.bucket_map.widths[index]:
                counts = np.concatenate([[0], self._overall_bins[index][:-1], [0]])
                is_spike = self.fits(counts[1:-1]) & (
                    counts[1:-1] > _SPIKE * np.maximum(counts[:-2], counts[2:])
                )
                spikes += [
                    (-self._priority(counts[code + 1]), index, code)
                    for code in np.flatnonzero(is_spike).tolist()
                ]
        return (Selector(index, 1 << code) for _, index, code in sorted(spikes))

    def _bucket_scores(self) -> Floats:
        offsets = self.bucket_map.offsets
        owners = np.repeat(np.arange(len(self.bucket_map)), self.bucket_map.widths)
        scores, fits = np.zeros(offsets[-1]), self.fits(self.overall)
        for own, others, inside in self._crossings():
            fitting = np.flatnonzero(fits[offsets[own.start] : offsets[own.stop]])
            buckets = offsets[own.start] + fitting
            distances = self.distances(np.multiply(inside[fitting], self.unit, order="C"), others)
            distances *= (distances >= _LEAD) & (
                owners[buckets, None] != np.arange(others.start, others.stop)
            )
            scores[buckets] += np.square(np.square(distances)).sum(axis=1)
        return np.asarray(scores * np.sqrt(self._priority(self.overall)))

    def _crossings(self) -> Iterator[tuple[slice, slice, Array]]:
        """Two runs of columns, and the weight in each pair of their buckets."""
        bucket_map = self.bucket_map
        for index in self.anchors or ():
            yield (
                slice(index, index + 1),
                slice(0, len(bucket_map)),
                cross(self.rows, bucket_map[[index]], bucket_map),
            )
        for down, across, counts in joint_tiles(self.rows, bucket_map) if self.anchors is None else ():
            yield down, across, counts
            if down != across:
                yield across, down, counts.T

    def _priority(self, size: Floats) -> Floats:
        """Larger sets are tried first, but those of nearly all rows must not crowd out the others."""
        return np.asarray(np.clip(2 * (self.size - size), 0, size))


def _farthest_first(distances: Floats) -> list[int]:
    return list(np.argsort(-distances.round(9), kind="stable").tolist())


def _leads(distances: Floats) -> list[int]:
    return _farthest_first(distances)[: np.count_nonzero(distances >= _LEAD)]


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
    for row in range(len(inside)):
        for column in range(len(offsets) - 1):
            start, stop = np.uint64(offsets[column]), np.uint64(offsets[column + 1] - skipped)
            own, total, apart = 0.0, 0.0, 0.0
            for bucket in range(start, stop):
                own += inside[row, bucket]
                total += overall[bucket]
            if min(own, total - own) >= _MIN_ROWS:
                for bucket in range(start, stop):
                    apart += abs(inside[row, bucket] * total - overall[bucket] * own)
                distances[row, column] = apart / (2 * own * (total - own))
    return distances
