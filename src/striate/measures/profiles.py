"""What the target looks like within subgroups: the figures that are shown, whatever the measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
lazy from scipy.special import stdtrit

from striate.arrays import Floats
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import RowBlock, Rows
from striate.counting.sums import Sums
from striate.measures.target import Target
from striate.rules.selectors import Pattern

_CONFIDENCE = 0.95
_HISTOGRAM_BINS = 24


@dataclass(frozen=True)
class Profile:
    """One target within one set of rows.

    A binary or numeric target has a `mean` (a rate, if binary) with its 95% confidence `interval`, and a
    numeric one a standard `deviation`. `shares` is the distribution over the target's classes, or over
    the bins between `histogram_edges`. Figures that the rows are too few for are None.
    """

    mean: float | None = None
    interval: tuple[float, float] | None = None
    deviation: float | None = None
    shares: tuple[float, ...] | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in vars(self).items()
            if value is not None
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Profile:
        figures: dict[str, Any] = {
            key: tuple(map(float, value)) if key in ("interval", "shares") else float(value)
            for key, value in stored.items()
        }
        if "interval" in figures and len(figures["interval"]) != 2:
            raise ValueError("An interval has two ends.")
        return cls(**figures)


def histogram_edges(target: Target, place: int) -> Floats:
    """Equal bins between a numeric target's fences. Far outliers count in the outer ones."""
    low, high = target.spread.low_fence[place], target.spread.high_fence[place]
    if (target.sample[:, place] % 1 == 0).all() and high - low < 1e9:
        # Each bin takes the same count of whole numbers, or the histogram would look like a comb.
        step = np.ceil((high - low + 1) / _HISTOGRAM_BINS)
        return np.arange(np.floor(low) - 0.5, high + step, step)
    return np.linspace(low, high, _HISTOGRAM_BINS + 1)


def profiles(
    target: Target, rows: Rows, patterns: Sequence[Pattern]
) -> tuple[list[int], list[tuple[Profile, ...]]]:
    """For each pattern, the count of its rows among `rows`, and a profile of each target."""
    by_target, effective = [], None
    for place, column in enumerate(target.columns):
        builder = HistogramBuilder.of(rows, _statistics(target, place), once=True)
        sums = builder.totals(patterns)
        if effective is None:
            effective = effective_sizes(builder, patterns, sums)
        means = sums.statistics / np.maximum(sums.weight, 1e-300)[:, None]
        if column.kind == "binary":
            found = _rates(means[:, 0], effective)
        elif column.kind == "numeric":
            shares = HistogramBuilder.of(
                rows, _bin_labels(histogram_edges(target, place), place), once=True
            ).totals(patterns)
            found = _means(
                target,
                place,
                means,
                effective,
                shares.statistics / np.maximum(shares.weight, 1e-300)[:, None],
            )
        else:
            found = [Profile(shares=tuple(shares)) for shares in means.tolist()]
        by_target.append(
            [profile if weight else Profile() for profile, weight in zip(found, sums.weight, strict=True)]
        )
    return sums.rows.astype(int).tolist(), list(zip(*by_target, strict=True))


def _statistics(target: Target, place: int) -> Statistics:
    column = target.columns[place]
    if column.kind == "binary":
        return Statistics(np.ones(1), lambda shard: shard.outcomes[:, place, None])
    if column.kind != "numeric":
        return Statistics(
            np.ones(column.classes), lambda shard: shard.outcomes[:, place, None].astype(np.int32)
        )
    spread = target.spread
    low, high, centre = spread.low_fence[place], spread.high_fence[place], spread.median[place]
    near_unit, far_unit = _units(target, place)

    def powers(shard: RowBlock) -> Floats:
        # Far outliers have lanes of their own, so that their size costs the other rows no precision.
        values = shard.outcomes[:, place].clip(spread.low[place], spread.high[place])
        is_near = (low <= values) & (values <= high)
        near, far = (
            np.where(is_near, values - centre, 0) / near_unit,
            np.where(is_near, 0, values - centre) / far_unit,
        )
        return np.stack([near, near**2, far, far**2], axis=1)

    return Statistics(np.ones(4), powers)


def _units(target: Target, place: int) -> Floats:
    spread = target.spread
    return np.maximum(
        [(spread.high_fence - spread.low_fence)[place], (spread.high - spread.low)[place]], 1e-300
    )


def _bin_labels(edges: Floats, place: int) -> Statistics:
    last, low, step = len(edges) - 2, edges[0], max(edges[1] - edges[0], 1e-300)
    return Statistics(
        np.ones(last + 1),
        lambda shard: (
            ((shard.outcomes[:, place, None].clip(low, edges[-1]) - low) / step)
            .clip(0, last)
            .astype(np.int32)
        ),
    )


def effective_sizes(builder: HistogramBuilder, patterns: Sequence[Pattern], sums: Sums) -> Floats:
    """Kish's: as many rows of equal weight as would give a mean the same precision."""
    if not builder.table.weighted:
        return np.maximum(sums.rows, 1)
    squares = builder.moments(patterns, power=2).weight[:, 0]
    return np.asarray(np.clip(sums.weight**2 / np.maximum(squares, 1e-300), 1, np.maximum(sums.rows, 1)))


def _rates(rates: Floats, sizes: Floats) -> list[Profile]:
    """With Wilson's interval, which holds for rates near 0 and 1 too."""
    pull = NormalDist().inv_cdf((1 + _CONFIDENCE) / 2) ** 2 / sizes
    centre, reach = (
        (rates + pull / 2) / (1 + pull),
        np.sqrt(pull * (rates * (1 - rates) + pull / 4)) / (1 + pull),
    )
    figures = np.stack([rates, (centre - reach).clip(0, rates), (centre + reach).clip(rates, 1)], axis=1)
    return [Profile(rate, (low, high)) for rate, low, high in figures.tolist()]


def _means(target: Target, place: int, powers: Floats, sizes: Floats, shares: Floats) -> list[Profile]:
    """With Student's interval."""
    near_unit, far_unit = _units(target, place)
    offsets = powers[:, 0] * near_unit + powers[:, 2] * far_unit
    roots = np.hypot(np.sqrt(powers[:, 1]) * near_unit, np.sqrt(powers[:, 3]) * far_unit)
    deviations = np.sqrt(np.maximum(roots - offsets, 0)) * np.sqrt(np.maximum(roots + offsets, 0))
    dof = np.maximum(sizes - 1, 1)
    reaches = stdtrit(dof, (1 + _CONFIDENCE) / 2) * deviations / np.sqrt(dof)
    figures = np.stack([target.spread.median[place] + offsets, reaches, deviations, sizes], axis=1)
    return [
        Profile(mean, (mean - reach, mean + reach) if size >= 2 else None, deviation, tuple(histogram))
        for (mean, reach, deviation, size), histogram in zip(figures.tolist(), shares.tolist(), strict=True)
    ]
