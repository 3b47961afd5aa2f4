"""`contrast` and `zscore` on a question's residuals, whose variance differs from row to row."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from striate.arrays import Floats, Integers
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import RowBlock
from striate.data.encoding import SAMPLE_ROWS
from striate.errors import StriateError
from striate.measures.signed import Signed, SignedKind
from striate.measures.target import Target


@dataclass(frozen=True)
class Residual(Signed):
    """What is bounded is a row's weight times its statistic, by `largest`. The statistic of a light row is not."""

    largest: float = 1.0
    skew: float = 0.0
    is_uneven = True

    def reach(self, builder: HistogramBuilder, means: Floats) -> Floats:
        return np.asarray(self.largest + np.abs(means).max(axis=0))


@dataclass(frozen=True)
class ResidualKind(SignedKind):
    def fit(self, target: Target) -> Residual:
        def sizes(shard: RowBlock) -> Floats:
            own = np.abs(shard.outcomes[:, 0]) * shard.is_active
            roots = np.sqrt(shard.weights) if len(shard.weights) else 1
            return np.array([(own * roots).max(initial=0), (own * roots**2).max(initial=0)])

        # In this unit, every weighted term and every weighted square stays within 1.
        unit, largest = target.rows.shards.reduce(sizes, lambda a, b: np.maximum(a, b)).clip(1e-300).tolist()
        statistics = Statistics(np.ones(1), lambda shard: shard.outcomes / unit)
        builder = HistogramBuilder.of(target.rows, statistics, once=True)
        plain, squared = (builder.moments([()], power=power)[0] for power in (1, 2))
        # Such that a score is in standard errors, where the variance is in proportion to the weight.
        variance = squared.squares_about(plain.mean).item() * target.rows.count / plain.weight.item() ** 2
        if variance <= 0:
            raise StriateError(
                f"There is nothing to explain: no row differs from another in {target.columns[0].label}."
            )

        def take(shard: RowBlock, at: Integers) -> Floats:
            weights = shard.weights[at] if len(shard.weights) else 1
            return np.asarray((shard.outcomes[at, 0] / unit - mean) * weights)

        mean = plain.mean.item()
        terms = np.concatenate(target.rows.sample(SAMPLE_ROWS, target.rows.table.options.seed, take))
        skew = float(terms**2 @ terms / max(terms @ terms, 1e-300))
        return Residual(self.name, statistics, sqrt(variance), largest=largest / unit, skew=skew)
