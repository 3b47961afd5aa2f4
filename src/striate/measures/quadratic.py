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

from striate.arrays import Floats, Integers
from striate.counting.counter import Counter, Statistics
from striate.counting.rows import Rows
from striate.counting.sums import Sums
from striate.data.footprint import check_statistics_fit
from striate.measures.measure import CompiledMeasure, MeasureKind, by_balance
from striate.measures.ranks import Ranks
from striate.measures.similarities import Factor, all_similarities
from striate.measures.target import Target
from striate.rules.selectors import Pattern
from striate.runtime.draws import uniform
from striate.runtime.kernel import kernel

MOST_JOINT_TARGETS = 16
_LEAST_VOLUME = 1e-9
_SAMPLE_ROWS = 6_000
_PIVOTS_A_TARGET, _MOST_PIVOTS = 80, 240
_CLOSER_LOOK = 8
_MOST_NOISE = 0.01
_PIVOTS_A_PASS = 30


@dataclass(frozen=True)
class Quadratic(CompiledMeasure):
    """`factorise` takes the most pivots to use."""

    statistics: Statistics
    ranks: Ranks
    factorise: Callable[[int], Factor]
    notes: tuple[str, ...] = ()
    name: str = "quadratic"

    def scores_of(self, sums: Sums, highs: Integers, lows: Integers, whole: Sums) -> Floats:
        total = float(whole.weight)
        return by_balance(*_distances(sums.lanes, highs, lows, sums.first, total, whole.statistics / total))

    def qualities(self, counter: Counter, patterns: Sequence[Pattern]) -> Floats:
        """Weak subgroups, in which the features leave out much, are measured again with more."""
        ranks = self.ranks
        ranked = counter.rows.map(lambda shard: replace(shard, outcomes=ranks(shard.outcomes)))
        pivots = min(_PIVOTS_A_TARGET * len(ranks.knots), _MOST_PIVOTS)
        parts = self._seen_and_noise(ranked, patterns, self.factorise(pivots))
        if len(weak := np.flatnonzero(parts[1] > _MOST_NOISE * parts[0])):
            finer = self.factorise(_CLOSER_LOOK * pivots)
            parts[:, weak] = self._seen_and_noise(ranked, [patterns[place] for place in weak.tolist()], finer)
        return np.asarray(parts.sum(axis=0))

    def _seen_and_noise(self, ranked: Rows, patterns: Sequence[Pattern], factor: Factor) -> Floats:
        """The score by the features, and what the rest would add to it by chance, as a mean's variance does."""
        patterns, similarities = [(), *patterns], []
        for start in range(0, len(factor.pivots), _PIVOTS_A_PASS):
            counter = Counter.of(
                ranked,
                _similarities_to(factor.pivots[start : start + _PIVOTS_A_PASS], factor.is_joint),
                once=True,
            )
            similarities.append(counter.totals(patterns))
        features = np.concatenate([part.statistics for part in similarities], axis=1) @ factor.weights
        weight = similarities[0].weight
        sums = Sums(np.column_stack([weight, features]), 1, features.shape[1])

        squares = counter.moments(patterns, power=2).weight[:, 0] if ranked.table.weighted else weight
        is_proper = (weight > 0) & (weight < weight[0])
        own, rest = np.where(is_proper, [weight, weight[0] - weight], 1)
        noise = factor.residual * (squares / own**2 + (squares[0] - squares) / rest**2)
        return np.stack([self.score(sums, sums[0]), by_balance(noise * is_proper, weight / weight[0])])[:, 1:]


class QuadraticKind(MeasureKind):
    name, wants = "quadratic", "numbers"

    def fits(self, target: Target) -> bool:
        return target.are_all("numeric", "ordinal", "binary")

    def fit(self, target: Target) -> Quadratic:
        ranks, count, seed = Ranks.of(target), len(target.columns), target.rows.table.options.seed
        order = np.argsort(uniform(np.arange(len(target.sample)), seed, "order"))
        sample = ranks(target.sample[order[:_SAMPLE_ROWS]])
        is_joint = count == 1 or (
            count <= MOST_JOINT_TARGETS and bool((1 - sample).prod(axis=1).mean() > _LEAST_VOLUME)
        )
        factorise = partial(Factor.of, sample, target.rows.count, is_joint, seed=seed)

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
    """Of rows whose outcomes are ranks."""
    by_target = pivots.T.copy()
    bounds = (1 - pivots).prod(axis=1) if is_joint else (1 - pivots).sum(axis=1)
    return Statistics(bounds, lambda shard: all_similarities(shard.outcomes, by_target, is_joint))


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
