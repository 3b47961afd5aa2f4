"""`contrast`, `wracc` and `zscore`: how far a subgroup's mean lies above or below the overall one.

All three divide the subgroup's excess, the sum of its deviations from the overall mean, by the root of
a parabola in its weight. They differ only in that parabola, and so in how they trade size for effect.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from striate.arrays import Floats
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.sums import Sums
from striate.display.sheet import figure
from striate.errors import StriateError
from striate.measures.measure import Measure, MeasureKind, Parabola
from striate.measures.target import Target
from striate.runtime.kernel import inlined, kernel, lean_kernel


@dataclass(frozen=True)
class Signed(Measure):
    """A signed measure, fitted. Its one statistic has a range of 1, and the standard deviation `deviation`."""

    name: str
    statistics: Statistics
    deviation: float = 1.0
    notes: tuple[str, ...] = ()
    spread_power = 1

    def direction(self, asked: str | None, target: Target) -> str:
        if target.question:
            return asked or target.question.direction
        return asked or ("higher" if target.is_one("binary") else "both")

    def parabola(self, whole: Sums) -> Parabola:
        weight, unit = whole.lanes.item(0), self.deviation**2 / whole.lanes.item(whole.first - 1)
        if self.name == "wracc":
            return weight**2, 0.0, 0.0
        return 0.0, unit * weight, -unit if self.name == "contrast" else 0.0

    def score(self, sums: Sums, whole: Sums) -> Floats:
        lanes, scores = np.ascontiguousarray(sums.lanes), np.empty(sums.lanes.shape[:-1])
        given = sums.first, whole.lanes.item(0), mean_of(whole), self.parabola(whole)
        _scores(lanes.reshape(-1, lanes.shape[-1]), *given, scores.ravel())
        return scores

    def interval_scores(self, prefixes: Sums, whole: Sums) -> Floats:
        weights, totals = prefixes.weight.flatten(), prefixes.statistics.flatten()
        return _interval_scores(weights, totals, float(whole.weight), mean_of(whole), self.parabola(whole))


@dataclass(frozen=True)
class SignedKind(MeasureKind):
    name: str
    wants: str | None = "numbers"
    sees_only_means = True

    def fits(self, target: Target) -> bool:
        return target.is_one("binary") or (target.is_one("numeric") and self.name != "wracc")

    def fit(self, target: Target) -> Signed:
        statistics, notes = Statistics(np.ones(1), lambda shard: shard.outcomes), []
        if target.is_one("numeric"):
            spread = target.spread
            low, high = (
                (spread.low_fence, spread.high_fence)
                if self.name == "contrast"
                else (spread.low, spread.high)
            )
            # In units of the range, no square of a very large or small value leaves the doubles.
            centre, unit = spread.median, np.maximum(high - low, 1e-300)
            statistics = Statistics(
                np.ones(1), lambda shard: (shard.outcomes.clip(low, high) - centre) / unit
            )
            if low > spread.low or high < spread.high:
                notes.append(
                    f"For the score, far outliers of the target count as if between {figure(low[0])} and "
                    f"{figure(high[0])}. The means shown are the true ones."
                )
        if self.name == "wracc":
            return Signed(self.name, statistics)
        variance = HistogramBuilder.of(target.rows, statistics, once=True).moments([()]).variance.item()
        if variance <= 0:
            raise StriateError(
                f"There is nothing to explain: no row differs from another in {target.columns[0].label}."
            )
        return Signed(self.name, statistics, sqrt(variance), tuple(notes))


def mean_of(sums: Sums) -> float:
    return float(sums.lanes[sums.first] / sums.lanes[0])


@inlined
def _score(weight: float, total: float, whole_weight: float, mean: float, parabola: Parabola) -> float:
    score = (total - mean * weight) / np.sqrt(parabola[0] + weight * (parabola[1] + weight * parabola[2]))
    return score if 0 < weight < whole_weight else 0.0


@lean_kernel
def _scores(
    lanes: Floats, lane: int, whole_weight: float, mean: float, parabola: Parabola, scores: Floats
) -> None:
    for index in range(len(scores)):
        scores[index] = _score(lanes[index, 0], lanes[index, lane], whole_weight, mean, parabola)


@kernel
def _interval_scores(
    weights: Floats, totals: Floats, whole_weight: float, mean: float, parabola: Parabola
) -> Floats:
    scores = np.zeros((len(weights), len(weights)))
    for start in range(len(weights)):
        row, weight, total = scores[start, start:], weights[start:], totals[start:]
        for size in range(len(row)):
            row[size] = _score(
                weight[size] - weights[start], total[size] - totals[start], whole_weight, mean, parabola
            )
    return scores
