"""`kl` and `hellinger`: how far a subgroup's classes are from those of all rows, or of the rest."""

from dataclasses import dataclass
from math import prod

import numpy as np

from striate.arrays import Array, Floats, Integers
from striate.counting.histograms import Statistics
from striate.counting.rows import RowBlock
from striate.counting.sums import Sums
from striate.errors import StriateError
from striate.measures.measure import CompiledMeasure, MeasureKind, by_balance
from striate.measures.target import Target
from striate.runtime.kernel import kernel

_MAX_JOINT_VALUES = 1_000
_MIN_ROWS_PER_JOINT_VALUE = 4
_MAX_HISTOGRAM_CELLS = 1 << 25
_ROUNDING = 1e-14
_TILE_CELLS = 1 << 16
_TILE_SETS = 72

# (lanes, highs, lows, the first class's lane). Set i has the sums `lanes[highs[i]] - lanes[lows[i]]`.
_Sets = tuple[Floats, Integers, Integers, int]


@dataclass(frozen=True)
class Divergence(CompiledMeasure):
    """Each statistic counts a class. With the classes of several targets side by side, their scores add up."""

    name: str
    statistics: Statistics
    notes: tuple[str, ...] = ()

    def scores_of(self, sums: Sums, highs: Integers, lows: Integers, whole: Sums) -> Floats:
        given = sums.lanes, highs, lows, sums.first, float(whole.weight), whole.statistics.clip(0)
        return _kl(*given) if self.name == "kl" else by_balance(*_hellinger(*given))


@dataclass(frozen=True)
class DivergenceKind(MeasureKind):
    name: str
    wants: str | None = "classes"

    def fits(self, target: Target) -> bool:
        return target.are_all("binary", "nominal", "ordinal")

    def fit(self, target: Target) -> Divergence:
        statistics, notes = _joint_labels(target) if len(target.columns) > 1 else None, []
        if statistics is None:
            statistics = class_labels(target)
            if len(target.columns) > 1:
                notes.append(
                    "The targets take too many combinations of values to compare those, so the quality is "
                    f"the sum of each target's own {self.name}."
                )
        classes, bins = len(statistics.bounds), int(target.rows.table.offsets[-1])
        if classes * bins > _MAX_HISTOGRAM_CELLS:
            raise StriateError(
                f"{classes:,} classes in each of the columns' {bins:,} micro bins are more than the limit of "
                f"{_MAX_HISTOGRAM_CELLS:,} counts. Choose fewer `columns`, or merge rare classes."
            )
        return Divergence(self.name, statistics, tuple(notes))


def class_labels(target: Target) -> Statistics:
    """A label for each class of each target."""
    firsts = np.cumsum([0, *(column.classes for column in target.columns)], dtype=np.int32)
    return Statistics(np.ones(firsts[-1]), lambda shard: shard.outcomes.astype(np.int32) + firsts[:-1])


def _joint_labels(target: Target) -> Statistics | None:
    """A label for each combination of classes that occurs, or None if there are too many."""
    classes = [column.classes for column in target.columns]
    if prod(classes) >= 1 << 63:
        return None
    strides = np.cumprod([1, *classes[:-1]])

    def keys(shard: RowBlock) -> Array:
        return np.asarray(shard.outcomes.astype(np.int64) @ strides)

    seen = target.rows.shards.reduce(
        lambda shard: np.unique(keys(shard)[shard.is_active])[: _MAX_JOINT_VALUES + 1], np.union1d
    )
    # If nearly every row had a combination of its own, a score would reflect only the subgroup's size.
    if len(seen) > min(max(target.rows.count // _MIN_ROWS_PER_JOINT_VALUE, sum(classes)), _MAX_JOINT_VALUES):
        return None
    return Statistics(
        np.ones(len(seen)), lambda shard: np.searchsorted(seen[:-1], keys(shard)).astype(np.int32)[:, None]
    )


def _kl(lanes: Floats, highs: Integers, lows: Integers, first: int, total: float, counts: Floats) -> Floats:
    """A tile of sets at a time, so that NumPy can take the logarithms with vector instructions."""
    scores, size = np.empty(len(highs)), max(_TILE_CELLS // len(counts), 1)
    inverses = 1 / np.append(np.where(counts > 0, counts, 1), total)
    tile = np.empty((min(size, len(highs)), len(inverses)))
    for start in range(0, len(highs), size):
        at = slice(start, start + size)
        fractions, sets = tile[: len(highs[at])], (lanes, highs[at], lows[at], first)
        _fill_fractions(sets, inverses, fractions)
        _add_up_kl(sets, total, counts, np.log(fractions, out=fractions), scores[at])
    return scores


@kernel
def _fill_fractions(sets: _Sets, inverses: Floats, fractions: Floats) -> None:
    """How much of each class is in each set, and last how much of the weight."""
    lanes, highs, lows, first = sets
    for entry in range(len(highs)):
        high, low = np.uint64(highs[entry]), np.uint64(lows[entry])
        fractions[entry, -1] = max((lanes[high, 0] - lanes[low, 0]) * inverses[-1], 1e-300)
        for label in range(len(inverses) - 1):
            lane = np.uint64(first + label)
            fraction = (lanes[high, lane] - lanes[low, lane]) * inverses[label]
            fractions[entry, label] = min(max(fraction, 1e-300), 1.0)


@kernel
def _add_up_kl(sets: _Sets, total: float, counts: Floats, logs: Floats, scores: Floats) -> None:
    lanes, highs, lows, first = sets
    everything = counts.sum()
    for entry in range(len(highs)):
        high, low = np.uint64(highs[entry]), np.uint64(lows[entry])
        share, inside, divergence = (lanes[high, 0] - lanes[low, 0]) / total, 0.0, 0.0
        for label in range(len(counts)):
            lane = np.uint64(first + label)
            count = max(min(lanes[high, lane] - lanes[low, lane], counts[label]), 0.0)
            inside, divergence = inside + count, divergence + count * logs[entry, label]
        # The last two terms cancel for real rows. They keep the score of shifted ones positive.
        divergence = (divergence - inside * logs[entry, len(counts)] - inside + share * everything) / total
        scores[entry] = divergence if 0 < share < 1 and divergence > _ROUNDING else 0.0


@kernel
def _hellinger(
    lanes: Floats, highs: Integers, lows: Integers, first: int, total: float, counts: Floats
) -> tuple[Floats, Floats]:
    """Σ (√p - √q)² between each set and the rest, multiplied out to need one root a class; and the set's share."""
    distances, shares, everything = np.empty(len(highs)), np.empty(len(highs)), counts.sum()
    # Sets are gathered a tile at a time, so that roots and divisions then go by vector instructions.
    products, (weights, insides, overlaps) = np.empty((len(counts), _TILE_SETS)), np.empty((3, _TILE_SETS))
    for start in range(0, len(highs), _TILE_SETS):
        size = min(_TILE_SETS, len(highs) - start)
        for entry in range(size):
            high, low, inside = np.uint64(highs[start + entry]), np.uint64(lows[start + entry]), 0.0
            for label in range(len(counts)):
                lane = np.uint64(first + label)
                count = max(min(lanes[high, lane] - lanes[low, lane], counts[label]), 0.0)
                inside, products[label, entry] = inside + count, count * (counts[label] - count)
            weights[entry], insides[entry], overlaps[entry] = lanes[high, 0] - lanes[low, 0], inside, 0.0
        for label in range(len(counts)):
            for entry in range(size):
                overlaps[entry] += np.sqrt(products[label, entry])
        own_distances, own_shares = distances[start:], shares[start:]
        for entry in range(size):
            weight, rest, inside = weights[entry], total - weights[entry], insides[entry]
            distance = (
                inside / weight + (everything - inside) / rest - 2 * overlaps[entry] / np.sqrt(weight * rest)
            )
            own_distances[entry] = distance if (weight > 0) & (rest > 0) & (distance > _ROUNDING) else 0.0
            own_shares[entry] = weight / total
    return distances, shares
