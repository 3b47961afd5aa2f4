"""`quadratic`: the squared distance between the targets' distribution functions in a subgroup and the rest.

With ranks a and b, that integral is a mean over pairs of rows of the similarity Π (1 - max(a, b)). A
low-rank factor of the similarities gives each row a few features, and the integral becomes the squared
distance between two mean vectors: a function of sums. The search uses the few leading features, and the
qualities that are reported use hundreds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from striate.arrays import Array, Floats, Integers
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import Rows
from striate.counting.sums import Sums
from striate.data.table import check_statistics_fit
from striate.measures.measure import CompiledMeasure, MeasureKind, by_balance
from striate.measures.target import Target
from striate.rules.selectors import Pattern
from striate.runtime.draws import uniform
from striate.runtime.kernel import inlined, kernel

_KNOTS = 2_048
_BATCH = 64
_ROWS_PER_PIVOT, _MIN_SAMPLE = 3, 1_500
_ROUNDS = 16
_TILE = 256
_MAX_JOINT_TARGETS = 16
_MIN_VOLUME = 1e-9
_SAMPLE_ROWS = 6_000
_PIVOTS_PER_TARGET, _MAX_PIVOTS = 80, 240
_REFINEMENT_FACTOR = 8
_MAX_NOISE = 0.01
_PIVOTS_PER_PASS = 30


@dataclass(frozen=True)
class _Ranks:
    """Target values as the share of rows at or below them, so that neither units nor outliers matter.

    Ranks are exact at each target's `knots`. The few values between two knots share the rank halfway.
    `shares` holds, for one target after another, the rank before each knot, on it, and after the last.
    """

    knots: tuple[Floats, ...]
    shares: Floats

    @classmethod
    def of(cls, target: Target) -> _Ranks:
        ordered = np.sort(target.sample.T, axis=1)
        knots = tuple(np.unique(values[:: -(-len(values) // _KNOTS)]) for values in ordered)
        lengths = [2 * len(own) + 1 for own in knots]
        steps = Statistics(np.ones(sum(lengths)), lambda shard: _steps(knots, shard.outcomes))
        counts = HistogramBuilder.of(target.rows, steps, once=True).moments([()]).mean.ravel()
        shares = []
        for column, own in zip(target.columns, np.split(counts, np.cumsum(lengths)[:-1]), strict=True):
            # Of two values, the positive one is coded 1 even if it is the lower.
            order = slice(None, None, -1 if column.levels and column.positives == column.levels[:1] else 1)
            ranks = np.cumsum(own[order])[order]
            ranks[::2] -= own[::2] / 2
            shares.append(ranks.round(12))
        return cls(knots, np.concatenate(shares))

    def __call__(self, outcomes: Floats) -> Floats:
        return np.asarray(self.shares[self.steps(outcomes)])

    def steps(self, outcomes: Floats) -> Array:
        """Each value's index in `shares`."""
        return _steps(self.knots, outcomes)


def _steps(knots: tuple[Floats, ...], outcomes: Floats) -> Array:
    steps, first = np.empty(outcomes.shape, np.int32), 0
    for index, own in enumerate(knots):
        _find_steps(own, outcomes, index, first, steps)
        first += 2 * len(own) + 1
    return steps


@kernel
def _find_steps(knots: Floats, outcomes: Floats, index: int, first: int, steps: Array) -> None:
    """Bisects for a batch of rows in step, so that none waits on a branch: several times NumPy's speed."""
    below = np.empty(_BATCH, np.uint64)
    for start in range(0, len(outcomes), _BATCH):
        values, size = outcomes[start : start + _BATCH, index], np.uint64(len(knots))
        below[:] = 0
        while size > 1:
            half = size >> np.uint64(1)
            for row in range(len(values)):
                below[row] += half * np.uint64(knots[below[row] + half] <= values[row])
            size -= half
        for row in range(len(values)):
            knot, value = knots[below[row]], values[row]
            steps[start + row, index] = first + 2 * np.int64(below[row]) + (value >= knot) + (value > knot)


@dataclass(frozen=True)
class _Factor:
    """A low-rank factor of the similarities between rows' ranks.

    A row's features are its similarities to the `pivots`, times `weights`. The dot product of two rows'
    features is about their similarity. `residual` is by how much it falls short for a row and itself, on
    average. Unless `is_joint`, similarities add over the targets.
    """

    pivots: Floats
    weights: Floats
    residual: float
    is_joint: bool

    @classmethod
    def of(cls, ranks: Floats, rows: int, is_joint: bool, max_pivots: int, seed: int) -> _Factor:
        """By randomly pivoted Cholesky in blocks, from the ranks of a sample in random order out of all `rows`."""
        ranks = ranks[: max(_ROWS_PER_PIVOT * max_pivots, _MIN_SAMPLE)]
        # Some rows are never pivots, to show how well the factor serves those that it has not seen.
        eligible = rows if len(ranks) == rows else len(ranks) * 3 // 4
        residuals = _self_similarities(ranks, is_joint)
        features, weights, by_target = (
            np.empty((max_pivots, len(ranks))),
            np.zeros((max_pivots, max_pivots)),
            ranks.T.copy(),
        )
        chosen: list[int] = [0]  # It has no weight, and serves if the targets do not vary.
        width, negligible = 0, 1e-9 * residuals.max()
        for draws in np.array_split(uniform(np.arange(max_pivots - 1), seed, "pivots"), _ROUNDS):
            running = np.cumsum(residuals[:eligible])
            if not running[-1]:
                break
            new = np.unique(np.searchsorted(running, draws * running[-1], "right"))
            known = features[:width, new]
            unexplained = _all_similarities(ranks[new], by_target, is_joint) - known.T @ features[:width]
            sizes, directions = np.linalg.eigh(unexplained[:, new])
            whitening = directions[:, sizes > negligible] / np.sqrt(sizes[sizes > negligible])
            added, done = slice(width, width + whitening.shape[1]), len(chosen)
            features[added] = whitening.T @ unexplained
            weights[:done, added] = -weights[:done, :width] @ known @ whitening
            weights[done : done + len(new), added] = whitening
            residuals -= np.square(features[added]).sum(axis=0)
            residuals[residuals < 2 * negligible] = 0
            chosen, width = [*chosen, *new], added.stop
        unseen = residuals[eligible:].mean() * (rows - eligible) if eligible < len(ranks) else 0.0
        residual = float(residuals[:eligible].sum() + unseen) / rows
        return cls(ranks[chosen], weights[: len(chosen), : max(width, 1)].copy(), residual, is_joint)

    def leading(self, ranks: Floats, width: int) -> _Factor:
        """With only the `width` combinations of features that vary most among these rows."""
        features = _all_similarities(ranks, self.pivots.T.copy(), self.is_joint) @ self.weights
        centred = features - features.mean(axis=0)
        directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :width]
        return _Factor(self.pivots, self.weights @ directions, np.nan, self.is_joint)

    def features(self, ranks: Floats) -> Floats:
        return _features(ranks, self.pivots, self.is_joint, self.weights)


def _self_similarities(ranks: Floats, is_joint: bool) -> Floats:
    return (1 - ranks).prod(axis=1) if is_joint else (1 - ranks).sum(axis=1)


@inlined
def _similarities(ranks: Floats, others: Floats, is_joint: bool, found: Floats) -> None:
    """Of one row to each of `others`, which is (targets, rows)."""
    found[:] = 1.0 if is_joint else 0.0
    for index in range(len(ranks)):
        rank = ranks[index]
        for other in range(len(found)):
            overlap = 1 - max(rank, others[index, other])
            found[other] = found[other] * overlap if is_joint else found[other] + overlap


@kernel
def _all_similarities(ranks: Floats, others: Floats, is_joint: bool) -> Floats:
    found = np.empty((len(ranks), others.shape[1]))
    for row in range(len(ranks)):
        _similarities(ranks[row], others, is_joint, found[row])
    return found


@kernel
def _features(ranks: Floats, pivots: Floats, is_joint: bool, weights: Floats) -> Floats:
    """Not by a matrix product, whose rounding would depend on how the rows are partitioned."""
    features, similarities = np.empty((len(ranks), weights.shape[1])), np.empty(_TILE)
    for start in range(0, len(ranks), _TILE):
        tile = ranks[start : start + _TILE].T.copy()
        rows = tile.shape[1]
        sums = np.zeros((weights.shape[1], rows))
        for pivot in range(len(pivots)):
            _similarities(pivots[pivot], tile, is_joint, similarities[:rows])
            for feature in range(len(sums)):
                weight = weights[pivot, feature]
                for row in range(rows):
                    sums[feature, row] += weight * similarities[row]
        for row in range(rows):
            for feature in range(len(sums)):
                features[start + row, feature] = sums[feature, row]
    return features


@dataclass(frozen=True)
class Quadratic(CompiledMeasure):
    """The fitted measure. `factorise` takes the maximum number of pivots."""

    statistics: Statistics
    ranks: _Ranks
    factorise: Callable[[int], _Factor]
    notes: tuple[str, ...] = ()
    name: str = "quadratic"

    def scores_of(self, sums: Sums, highs: Integers, lows: Integers, whole: Sums) -> Floats:
        total = float(whole.weight)
        return by_balance(*_distances(sums.lanes, highs, lows, sums.first, total, whole.statistics / total))

    def qualities(self, builder: HistogramBuilder, patterns: Sequence[Pattern]) -> Floats:
        """Weak subgroups, in which the features leave out much, are measured again with more."""
        pivots = min(_PIVOTS_PER_TARGET * len(self.ranks.knots), _MAX_PIVOTS)
        parts = self._seen_and_noise(builder, patterns, self.factorise(pivots))
        if len(weak := np.flatnonzero(parts[1] > _MAX_NOISE * parts[0])):
            finer = self.factorise(_REFINEMENT_FACTOR * pivots)
            parts[:, weak] = self._seen_and_noise(
                builder, [patterns[index] for index in weak.tolist()], finer
            )
        return np.asarray(parts.sum(axis=0))

    def _feature_sums(
        self, rows: Rows, patterns: Sequence[Pattern], factor: _Factor
    ) -> tuple[Floats, Floats]:
        """Each pattern's weight, and the sums of its rows' features."""
        ranks = self.ranks
        if len(ranks.knots) == 1 and rows.count > 4 * len(ranks.shares):  # Then counting ranks is quicker.
            steps = Statistics(np.ones(len(ranks.shares)), lambda shard: ranks.steps(shard.outcomes))
            counts = HistogramBuilder.of(rows, steps, once=True).totals(patterns)
            return counts.weight, counts.statistics @ factor.features(ranks.shares[:, None])
        ranked, similarities = rows.map(lambda shard: replace(shard, outcomes=ranks(shard.outcomes))), []
        for start in range(0, len(factor.pivots), _PIVOTS_PER_PASS):
            statistics = _similarities_to(factor.pivots[start : start + _PIVOTS_PER_PASS], factor.is_joint)
            similarities.append(HistogramBuilder.of(ranked, statistics, once=True).totals(patterns))
        features = np.concatenate([part.statistics for part in similarities], axis=1) @ factor.weights
        return similarities[0].weight, features

    def _seen_and_noise(
        self, builder: HistogramBuilder, patterns: Sequence[Pattern], factor: _Factor
    ) -> Floats:
        """The score by the features, and what the rest would add to it by chance, as a mean's variance does."""
        patterns = [(), *patterns]
        weight, features = self._feature_sums(builder.rows, patterns, factor)
        sums = Sums(np.column_stack([weight, features]), 1, features.shape[1])

        squares = builder.moments(patterns, power=2).weight[:, 0] if builder.table.weighted else weight
        is_proper = (weight > 0) & (weight < weight[0])
        own, rest = np.where(is_proper, [weight, weight[0] - weight], 1)
        noise = factor.residual * (squares / own**2 + (squares[0] - squares) / rest**2)
        return np.stack([self.score(sums, sums[0]), by_balance(noise * is_proper, weight / weight[0])])[:, 1:]


class QuadraticKind(MeasureKind):
    name, wants, sees_spread = "quadratic", "numbers", True

    def fits(self, target: Target) -> bool:
        return target.are_all("numeric", "ordinal", "binary")

    def fit(self, target: Target) -> Quadratic:
        ranks, count, seed = _Ranks.of(target), len(target.columns), target.rows.table.options.seed
        order = np.argsort(uniform(np.arange(len(target.sample)), seed, "order"))
        sample = ranks(target.sample[order[:_SAMPLE_ROWS]])
        is_joint = count == 1 or (
            count <= _MAX_JOINT_TARGETS and bool(_self_similarities(sample, True).mean() > _MIN_VOLUME)
        )
        factorise = partial(_Factor.of, sample, target.rows.count, is_joint, seed=seed)

        # With the weight and the count of rows, these widths fill whole vector registers.
        pivots, width = (48, 14) if count <= 2 else (128, 30)
        check_statistics_fit(target.rows.table, width)
        searched = factorise(pivots).leading(sample, width)
        bounds = np.full(searched.weights.shape[1], 1.0 if is_joint else count**0.5)
        if count == 1:  # One target has so few ranks that their features are looked up.
            by_step = searched.features(ranks.shares[:, None])
            statistics = Statistics(
                bounds, lambda shard: by_step.take(ranks.steps(shard.outcomes)[:, 0], axis=0)
            )
        else:
            statistics = Statistics(bounds, lambda shard: searched.features(ranks(shard.outcomes)))
        note = (
            "With these targets the joint distribution function is nearly 0 everywhere, so the quality is "
            "the sum of each target's own quadratic measure."
        )
        return Quadratic(statistics, ranks, factorise, () if is_joint else (note,))


def _similarities_to(pivots: Floats, is_joint: bool) -> Statistics:
    """Each row's similarities to the pivots, for rows whose outcomes are ranks."""
    by_target = pivots.T.copy()
    bounds = _self_similarities(pivots, is_joint)
    return Statistics(bounds, lambda shard: _all_similarities(shard.outcomes, by_target, is_joint))


@kernel
def _distances(
    lanes: Floats, highs: Integers, lows: Integers, first: int, total: float, means: Floats
) -> tuple[Floats, Floats]:
    """The squared distance between each set's mean features and the rest's, and the set's share."""
    distances, shares = np.zeros(len(highs)), np.empty(len(highs))
    for entry in range(len(highs)):
        high, low = np.uint64(highs[entry]), np.uint64(lows[entry])
        weight, excess = lanes[high, 0] - lanes[low, 0], 0.0
        for feature in range(len(means)):
            lane = np.uint64(first + feature)
            excess += (lanes[high, lane] - lanes[low, lane] - weight * means[feature]) ** 2
        shares[entry] = weight / total
        if 0 < weight < total:
            distances[entry] = excess * (total / (weight * (total - weight))) ** 2
    return distances, shares
