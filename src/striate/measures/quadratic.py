"""`quadratic`: the squared distance between the targets' distribution functions in a subgroup and the rest.

With ranks a and b, that integral is a mean over pairs of rows of the similarity Π (1 - max(a, b)). A
low-rank factor of the similarities gives each row a few features, and the integral becomes the squared
distance between two mean vectors: a function of sums. The search uses the few leading features, and the
qualities that are reported use all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from striate.arrays import Floats, Integers
from striate.counting.counter import Counter, Statistics
from striate.counting.rows import RowBlock, Rows
from striate.counting.sums import Sums
from striate.data.footprint import check_statistics_fit
from striate.measures.measure import CompiledMeasure, MeasureKind
from striate.measures.ranks import Ranks
from striate.measures.target import Target
from striate.rules.selectors import Pattern
from striate.runtime.draws import uniform
from striate.runtime.kernel import kernel

MOST_JOINT_TARGETS = 16
_SAMPLE_ROWS = 3_000
_PIVOTS_A_TARGET, _MOST_PIVOTS = 120, 480
_PIVOTS_A_PASS = 30
_TILE = 256


@dataclass(frozen=True)
class Factor:
    """A row's features are its similarities to the `pivots`, times `weights`.

    `residual` is the mean similarity of a row to itself that the features leave out.
    """

    pivots: Floats
    weights: Floats
    residual: float
    is_joint: bool


@dataclass(frozen=True)
class Quadratic(CompiledMeasure):
    statistics: Statistics
    ranks: Ranks
    factor: Factor
    notes: tuple[str, ...] = ()
    name: str = "quadratic"

    def scores_of(self, sums: Sums, highs: Integers, lows: Integers, whole: Sums) -> Floats:
        return _scores(
            sums.lanes, highs, lows, sums.first, float(whole.weight), whole.statistics / whole.weight
        )

    def qualities(self, counter: Counter, patterns: Sequence[Pattern]) -> Floats:
        ranks, factor, patterns = self.ranks, self.factor, [(), *patterns]
        ranked = counter.rows.map(lambda shard: replace(shard, outcomes=ranks(shard.outcomes)))
        similarities = [
            _similarity_sums(ranked, patterns, factor.pivots[start : start + _PIVOTS_A_PASS], factor.is_joint)
            for start in range(0, len(factor.pivots), _PIVOTS_A_PASS)
        ]
        features = np.concatenate([part.statistics for part in similarities], axis=1) @ factor.weights
        weight = similarities[0].weight
        squares = counter.moments(patterns, power=2).weight[:, 0] if counter.table.weighted else weight
        sums = Sums(np.column_stack([weight, features]), 1, features.shape[1])
        # What the features leave out is mostly noise, which adds to the distance as a mean's variance does.
        is_proper = (weight > 0) & (weight < weight[0])
        own, rest = np.where(is_proper, [weight, weight[0] - weight], 1)
        noise = factor.residual * (squares / own**2 + (squares[0] - squares) / rest**2)
        entropy = -sum(side / weight[0] * np.log2(side / weight[0]) for side in (own, rest))
        return np.asarray(self.score(sums, sums[0]) + is_proper * entropy * noise)[1:]


class QuadraticKind(MeasureKind):
    name, wants = "quadratic", "numbers"

    def fits(self, target: Target) -> bool:
        return target.are_all("numeric", "ordinal", "binary")

    def fit(self, target: Target) -> Quadratic:
        ranks, count = Ranks.of(target), len(target.columns)
        sample = ranks(target.sample[:: -(-len(target.sample) // _SAMPLE_ROWS)])
        is_joint = count == 1 or (count <= MOST_JOINT_TARGETS and bool((1 - sample).prod(axis=1).any()))
        most = min(_PIVOTS_A_TARGET * count, _MOST_PIVOTS)
        factor, features = _factorise(sample, is_joint, most, target.rows.table.options.seed)

        # With the weight and the count of rows, these widths fill whole vector registers.
        used, width = (48, 14) if count <= 2 else (128, 30)
        check_statistics_fit(target.rows.table, width)
        centred = features[:used] - features[:used].mean(axis=1, keepdims=True)
        directions = np.linalg.eigh(centred @ centred.T)[1][:, ::-1][:, :width]
        pivots, projection = factor.pivots[:used], factor.weights[:used, :used] @ directions

        def of_rows(shard: RowBlock) -> Floats:
            return _features(ranks(shard.outcomes), pivots, is_joint, projection)

        note = (
            "With these targets the joint distribution function is nearly 0 everywhere, so the quality is "
            "the sum of each target's own quadratic measure."
        )
        statistics = Statistics(np.full(projection.shape[1], float(count)), of_rows)
        return Quadratic(statistics, ranks, factor, () if is_joint else (note,))


def _factorise(sample: Floats, is_joint: bool, most: int, seed: int) -> tuple[Factor, Floats]:
    """Randomly pivoted Cholesky (Chen and others, 2022). Also gives the (pivots, rows) features of the sample."""
    left = (1 - sample).prod(axis=1) if is_joint else (1 - sample).sum(axis=1)
    features, chosen, negligible = np.zeros((most, len(sample))), [], 1e-9 * left.max()
    by_target = sample.T.copy()
    for done, draw in enumerate(uniform(np.arange(most), seed, "pivots")):
        if not left.any():
            break
        running = np.cumsum(left)
        pivot = int(np.searchsorted(running, draw * running[-1], "right"))
        _similarities(sample[pivot], by_target, is_joint, features[done])
        features[done] -= features[:done, pivot] @ features[:done]
        features[done] /= np.sqrt(left[pivot])
        left -= features[done] ** 2
        left[left < negligible] = 0
        chosen.append(pivot)
    if not chosen:  # The targets do not vary, and every score is 0.
        return Factor(sample[:1], np.zeros((1, 1)), 0.0, is_joint), features[:1]
    features = features[: len(chosen)]
    weights = np.asarray(np.linalg.inv(np.triu(features[:, chosen])), float)
    return Factor(sample[chosen], weights, float(left.mean()), is_joint), features


def _similarity_sums(ranked: Rows, patterns: Sequence[Pattern], pivots: Floats, is_joint: bool) -> Sums:
    of_ranks = partial(_all_similarities, pivots.T.copy(), is_joint)
    statistics = Statistics(
        np.full(len(pivots), float(pivots.shape[1])), lambda shard: of_ranks(shard.outcomes)
    )
    return Counter.of(ranked, statistics).totals(patterns)


@kernel
def _similarities(ranks: Floats, others: Floats, is_joint: bool, found: Floats) -> None:
    """Of one row to each of `others`, which is (targets, rows)."""
    found[:] = 1.0 if is_joint else 0.0
    for place in range(len(ranks)):
        rank = ranks[place]
        for other in range(len(found)):
            overlap = 1 - max(rank, others[place, other])
            found[other] = found[other] * overlap if is_joint else found[other] + overlap


@kernel
def _all_similarities(pivots: Floats, is_joint: bool, ranks: Floats) -> Floats:
    found = np.empty((len(ranks), pivots.shape[1]))
    for row in range(len(ranks)):
        _similarities(ranks[row], pivots, is_joint, found[row])
    return found


@kernel
def _features(ranks: Floats, pivots: Floats, is_joint: bool, projection: Floats) -> Floats:
    """Not by a matrix product, whose rounding would depend on how the rows are partitioned."""
    features, similarities = np.empty((len(ranks), projection.shape[1])), np.empty(_TILE)
    for start in range(0, len(ranks), _TILE):
        tile = ranks[start : start + _TILE].T.copy()
        rows = tile.shape[1]
        sums = np.zeros((projection.shape[1], rows))
        for pivot in range(len(pivots)):
            _similarities(pivots[pivot], tile, is_joint, similarities[:rows])
            for feature in range(len(sums)):
                weight = projection[pivot, feature]
                for row in range(rows):
                    sums[feature, row] += weight * similarities[row]
        for row in range(rows):
            for feature in range(len(sums)):
                features[start + row, feature] = sums[feature, row]
    return features


@kernel
def _scores(
    lanes: Floats, highs: Integers, lows: Integers, first: int, total: float, means: Floats
) -> Floats:
    scores = np.zeros(len(highs))
    for entry in range(len(highs)):
        high, low = np.uint64(highs[entry]), np.uint64(lows[entry])
        weight = lanes[high, 0] - lanes[low, 0]
        if 0 < weight < total:
            excess = 0.0
            for feature in range(len(means)):
                lane = np.uint64(first + feature)
                excess += (lanes[high, lane] - lanes[low, lane] - weight * means[feature]) ** 2
            share, other = weight / total, (total - weight) / total
            entropy = -(share * np.log2(share) + other * np.log2(other))
            scores[entry] = entropy * excess / (weight * other) ** 2
    return scores
