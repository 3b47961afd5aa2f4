"""A user's own measure, as statistics of each row and a score of their sums."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from striate.arrays import Floats
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import RowBlock
from striate.counting.sums import Sums
from striate.errors import StriateError
from striate.measures.measure import Measure, MeasureKind
from striate.measures.target import Target

_ROWS_TRIED = 1_000


@dataclass(frozen=True)
class Totals:
    """Sets of rows as a score sees them: `size` has an entry for each set, and `sums` a line of statistics.

    With row weights both are weighted, on a scale on which the whole table's size is its count of rows.
    """

    size: Floats
    sums: Floats

    @property
    def means(self) -> Floats:
        return self.sums / self.size[..., None]

    def __sub__(self, other: Totals) -> Totals:
        return Totals(self.size - other.size, self.sums - other.sums)


def sum_measure(
    statistics: Callable[[Floats], Any], score: Callable[[Totals, Totals], Any], name: str | None = None
) -> MeasureKind:
    """A quality measure for `find` and `discretize` that is a function of sums, and so is fast.

    Parameters
    ----------
    statistics
        Takes the target's values for some rows: an array of one dimension, or with a column for each of
        several targets. Gives a number or a line of numbers for each row, from that row alone.
    score
        Takes the `Totals` of many subgroups, and those of the whole that they lie in. Gives each subgroup's
        quality, where higher is better.
    name
        What results call the measure. By default the name of `score`.
    """
    return _SumKind(name_of(score, name), statistics, score)


def name_of(score: Callable[..., Any], name: str | None) -> str:
    if not callable(score):
        raise StriateError(f"A measure's `score` must be a function, not {score!r}.")
    own = getattr(score, "__name__", "")
    return name or (own if own.isidentifier() else "custom")


def as_given(outcomes: Floats) -> Floats:
    """Outcomes as a user's function gets them: a sole target's in one dimension."""
    return outcomes[:, 0] if outcomes.shape[1] == 1 else outcomes


def finite(scores: Floats) -> Floats:
    """A score that is undefined for some rows counts as 0 there."""
    return np.where(np.isfinite(scores), scores, 0.0)


@dataclass(frozen=True)
class _SumMeasure(Measure):
    name: str
    statistics: Statistics
    formula: Callable[[Totals, Totals], Any]
    rows_per_weight: float

    def score(self, sums: Sums, whole: Sums) -> Floats:
        scores, is_proper = np.zeros(sums.weight.shape), (sums.weight > 0) & (sums.weight < whole.weight)
        if not is_proper.any():
            return scores
        subgroups = self._totals(sums[is_proper])
        with np.errstate(all="ignore"):
            given = np.asarray(self.formula(subgroups, self._totals(whole)), float)
        if given.shape != subgroups.size.shape:
            raise StriateError(
                f"The measure {self.name!r} gave scores of shape {given.shape} for {len(subgroups.size):,} "
                "subgroups. Give one for each, taking a statistic as `sums[..., 0]`."
            )
        scores[is_proper] = finite(given)
        return scores

    def reach(self, builder: HistogramBuilder, means: Floats) -> None:
        return None

    def _totals(self, sums: Sums) -> Totals:
        return Totals(sums.weight * self.rows_per_weight, sums.statistics * self.rows_per_weight)


@dataclass(frozen=True)
class _SumKind(MeasureKind):
    name: str
    of_values: Callable[[Floats], Any]
    formula: Callable[[Totals, Totals], Any]
    wants: str | None = "numbers"

    def fits(self, target: Target) -> bool:
        return True

    def fit(self, target: Target) -> Measure:
        tried = target.sample[:_ROWS_TRIED]
        together = self._statistics(tried)
        # A mean or a rank of whichever rows are at hand would differ between the parts of a table.
        for part in (slice(1), slice(len(tried) // 2, None)):
            apart = self._statistics(tried[part])
            if apart.shape != together[part].shape or not np.allclose(apart, together[part]):
                raise StriateError(
                    f"The statistics of the measure {self.name!r} change with the other rows that they are given. "
                    "Compute them from each row alone, and leave means and the like to the score."
                )

        def of_rows(shard: RowBlock) -> Floats:
            values, is_active = np.zeros((shard.block.rows, together.shape[1])), shard.is_active
            if is_active.any():
                values[is_active] = self._statistics(shard.outcomes[is_active])
            return values

        bounds = np.max(
            target.rows.shards.reduce(lambda shard: [np.abs(of_rows(shard)).max(axis=0, initial=0)]), axis=0
        )
        statistics = Statistics(bounds, of_rows)
        whole = HistogramBuilder.of(target.rows, statistics, once=True).totals([()])[0]
        return _SumMeasure(self.name, statistics, self.formula, float(whole.rows / whole.weight))

    def _statistics(self, outcomes: Floats) -> Floats:
        with np.errstate(all="ignore"):
            given = np.asarray(self.of_values(as_given(outcomes.copy())), float)
        if given.ndim not in (1, 2) or len(given) != len(outcomes) or not given.size:
            raise StriateError(
                f"The measure {self.name!r} gave statistics of shape {given.shape} for {len(outcomes):,} rows. "
                "Give a number or a line of numbers for each row, as `numpy.column_stack` does."
            )
        if not np.isfinite(given).all():
            raise StriateError(
                f"The measure {self.name!r} gave a statistic that is infinite or NaN. Give finite ones for every "
                "row, or leave such rows out with `where`."
            )
        return given.reshape(len(outcomes), -1)
