"""What the target looks like within subgroups: the figures that are shown, whatever the measure."""

from collections.abc import Mapping, Sequence
from copy import replace
from statistics import NormalDist
from typing import Any

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer
lazy from scipy.special import stdtrit

from striate.arrays import Floats
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import RowBlock, Rows
from striate.counting.sums import Sums
from striate.measures.estimate import Estimate
from striate.measures.questions.tally import Tally
from striate.measures.target import Target
from striate.model import Model
from striate.rules.selectors import Pattern

_CONFIDENCE = 0.95
_HISTOGRAM_BINS = 24
_SIDES = np.array([-1.0, 1.0])


class Profile(Model):
    """One target within one set of rows.

    A binary or numeric target has a `mean` (a rate, if binary) with its 95% confidence `interval`, and a
    numeric one a standard `deviation`. `shares` is the distribution over the target's classes, or over
    the bins between `histogram_edges`. Figures that the rows are too few for are None. For a question
    with residuals, such as a ratio, `mean` and `interval` are those of its estimate.
    """

    mean: float | None = None
    interval: tuple[float, float] | None = None
    deviation: float | None = None
    shares: tuple[float, ...] | None = None

    @model_serializer(mode="wrap")
    def _without_absent(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if value is not None}


def plain_estimate(profiles: Sequence[Profile], details: Mapping[str, float] | None = None) -> Estimate:
    """The rate or mean of a sole target."""
    if len(profiles) != 1 or (profiles[0].mean is None and profiles[0].shares):
        return Estimate(name="distribution")
    [own] = profiles
    is_rate = own.mean is not None and own.deviation is None
    return Estimate(
        name="rate" if is_rate else "mean", value=own.mean, interval=own.interval, details=details or {}
    )


class Figures(Model):
    """A set of rows: how many, a profile of each target, and the figure that was asked for."""

    size: int
    profiles: tuple[Profile, ...]
    estimate: Estimate = Field(default_factory=lambda given: plain_estimate(given["profiles"]))

    @property
    def mean(self) -> float | None:
        """The first target's rate or mean, if it has one."""
        return self.profiles[0].mean

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of `mean`."""
        return self.profiles[0].interval


def histogram_edges(target: Target, index: int) -> Floats:
    """Equal bins between a numeric target's fences. Far outliers count in the outer ones."""
    low, high = target.spread.low_fence[index], target.spread.high_fence[index]
    if (target.sample[:, index] % 1 == 0).all() and high - low < 1e9:
        # Each bin takes the same count of whole numbers, or the histogram would look like a comb.
        step = np.ceil((high - low + 1) / _HISTOGRAM_BINS)
        return np.arange(np.floor(low) - 0.5, high + step, step)
    return np.linspace(low, high, _HISTOGRAM_BINS + 1)


def figures_of(
    target: Target, patterns: Sequence[Pattern], rows: Rows | None = None, stretches: Floats | None = None
) -> list[Figures]:
    """The figures of each pattern among `rows`, which by default are all of the target's.

    `stretches` has, for each pattern, factors on how many standard errors its intervals reach down and up.
    """
    rows = rows or target.rows
    stretches = np.ones((len(patterns), 2)) if stretches is None else stretches
    stretches = stretches * np.sqrt(target.design.mean_effects(rows, patterns))[:, None]
    if target.estimator is None:
        return _plain_figures(target, patterns, rows, stretches)
    tally = Tally.of(rows, patterns, stretches)
    estimates = target.estimator(tally)[1:]
    if not target.has_residuals:
        plain = _plain_figures(target, patterns, rows, stretches)
        return [replace(own, estimate=estimate) for own, estimate in zip(plain, estimates, strict=True)]
    return [
        Figures(size=size, profiles=(Profile(mean=own.value, interval=own.interval),), estimate=own)
        for size, own in zip(tally.sizes[1:].tolist(), estimates, strict=True)
    ]


def _plain_figures(
    target: Target, patterns: Sequence[Pattern], rows: Rows, stretches: Floats
) -> list[Figures]:
    by_target, effective = [], None
    for index, column in enumerate(target.columns):
        builder = HistogramBuilder.of(rows, _statistics(target, index), once=True)
        totals = builder.totals([(), *patterns])
        sums = totals[1:]
        if effective is None:
            effective = effective_sizes(builder, patterns, sums)
        means = sums.statistics / np.maximum(sums.weight, 1e-300)[:, None]
        if column.kind == "binary":
            found = _rates(means[:, 0], effective, stretches)
        elif column.kind == "numeric":
            shares = HistogramBuilder.of(
                rows, _bin_labels(histogram_edges(target, index), index), once=True
            ).totals(patterns)
            found = _means(
                target,
                index,
                means,
                effective,
                stretches,
                shares.statistics / np.maximum(shares.weight, 1e-300)[:, None],
            )
        else:
            found = [Profile(shares=tuple(shares)) for shares in means.tolist()]
        by_target.append(
            [profile if weight else Profile() for profile, weight in zip(found, sums.weight, strict=True)]
        )
    sizes = sums.rows.astype(int).tolist()
    return [
        Figures(size=size, profiles=tuple(own), estimate=plain_estimate(own, details))
        for size, details, *own in zip(sizes, _lifts(target, totals), *by_target, strict=True)
    ]


def _lifts(target: Target, totals: Sums) -> list[dict[str, float]]:
    """For each set of rows but the first, which is all: its mean over theirs, and its share of their total.

    Neither means anything for a target that can be negative.
    """
    amounts = np.zeros(len(totals))
    if target.is_one("binary"):
        amounts = totals.statistics[:, 0]
    elif target.is_one("numeric") and target.spread.low[0] >= 0:
        near_unit, far_unit = _units(target, 0) / max(target.spread.high[0], 1e-300)
        centre = target.spread.median[0] / max(target.spread.high[0], 1e-300)
        amounts = totals.weight * centre + totals.statistics @ [near_unit, 0, far_unit, 0]
    if amounts[0] <= 0:
        return [{}] * (len(totals) - 1)
    shares, weights = (amounts[1:] / amounts[0]).clip(0, 1), totals.weight[1:] / totals.weight[0]
    return [
        {"lift": share / weight, "share_of_total": share} if weight else {}
        for share, weight in zip(shares.tolist(), weights.tolist(), strict=True)
    ]


def _statistics(target: Target, index: int) -> Statistics:
    column = target.columns[index]
    if column.kind == "binary":
        return Statistics(np.ones(1), lambda shard: shard.outcomes[:, index, None])
    if column.kind != "numeric":
        return Statistics(
            np.ones(column.classes), lambda shard: shard.outcomes[:, index, None].astype(np.int32)
        )
    spread = target.spread
    low, high, centre = spread.low_fence[index], spread.high_fence[index], spread.median[index]
    near_unit, far_unit = _units(target, index)

    def powers(shard: RowBlock) -> Floats:
        # Far outliers have lanes of their own, so that their size costs the other rows no precision.
        values = shard.outcomes[:, index].clip(spread.low[index], spread.high[index])
        is_near = (low <= values) & (values <= high)
        near, far = (
            np.where(is_near, values - centre, 0) / near_unit,
            np.where(is_near, 0, values - centre) / far_unit,
        )
        return np.stack([near, near**2, far, far**2], axis=1)

    return Statistics(np.ones(4), powers)


def _units(target: Target, index: int) -> Floats:
    spread = target.spread
    return np.maximum(
        [(spread.high_fence - spread.low_fence)[index], (spread.high - spread.low)[index]], 1e-300
    )


def _bin_labels(edges: Floats, index: int) -> Statistics:
    last, low, step = len(edges) - 2, edges[0], max(edges[1] - edges[0], 1e-300)
    return Statistics(
        np.ones(last + 1),
        lambda shard: (
            ((shard.outcomes[:, index, None].clip(low, edges[-1]) - low) / step)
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


def wilson_intervals(rates: Floats, sizes: Floats, stretches: Floats) -> Floats:
    """Their (sets, 2) ends, which hold for rates near 0 and 1 too."""
    pull, own = (
        (NormalDist().inv_cdf((1 + _CONFIDENCE) / 2) * stretches) ** 2 / sizes[:, None],
        rates[:, None],
    )
    ends = (own + pull / 2 + _SIDES * np.sqrt(pull * (own * (1 - own) + pull / 4))) / (1 + pull)
    return np.column_stack([ends[:, 0].clip(0, rates), ends[:, 1].clip(rates, 1)])


def _rates(rates: Floats, sizes: Floats, stretches: Floats) -> list[Profile]:
    intervals = wilson_intervals(rates, sizes, stretches).tolist()
    return [Profile(mean=rate, interval=ends) for rate, ends in zip(rates.tolist(), intervals, strict=True)]


def _means(
    target: Target, index: int, powers: Floats, sizes: Floats, stretches: Floats, shares: Floats
) -> list[Profile]:
    """With Student's interval."""
    near_unit, far_unit = _units(target, index)
    offsets = powers[:, 0] * near_unit + powers[:, 2] * far_unit
    roots = np.hypot(np.sqrt(powers[:, 1]) * near_unit, np.sqrt(powers[:, 3]) * far_unit)
    deviations = np.sqrt(np.maximum(roots - offsets, 0)) * np.sqrt(np.maximum(roots + offsets, 0))
    dof = np.maximum(sizes - 1, 1)
    reaches = stdtrit(dof, (1 + _CONFIDENCE) / 2) * deviations / np.sqrt(dof)
    means = target.spread.median[index] + offsets
    ends = means[:, None] + _SIDES * reaches[:, None] * stretches
    if target.spread.low[index] >= 0:  # A count or an amount has no mean below zero.
        ends = ends.clip(min=np.minimum(means, 0)[:, None])
    figures = np.column_stack([means, ends, deviations, sizes])
    return [
        Profile(mean=mean, interval=(low, high) if size >= 2 else None, deviation=deviation, shares=histogram)
        for (mean, low, high, deviation, size), histogram in zip(
            figures.tolist(), shares.tolist(), strict=True
        )
    ]
