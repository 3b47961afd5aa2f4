"""Whether two sets of rows that were named beforehand differ, under the sampling design."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.special import gammaln, stdtr

from striate.arrays import Floats
from striate.counting.histograms import HistogramBuilder
from striate.counting.sums import Moments
from striate.sampling.design import Design, Side

_MAX_TERMS = 100_000


def two_sample_p(
    builder: HistogramBuilder, design: Design, contrasts: Sequence[tuple[Side, Side]], is_uneven: bool
) -> Floats:
    """Two-sided p-values of equal means of the statistics, by Bonferroni if there are several. NaN if a side is empty.

    A statistic with two values gets Fisher's exact test on effective counts. Any other gets Welch's test, with at
    least the pooled variance, since a few rows of a long-tailed target usually show too little of their own.
    """
    patterns = [pattern for sides in contrasts for side in sides for pattern in side]

    def of_sides(power: int) -> Moments:
        moments = builder.moments(patterns, power=power)[:, 0]
        return moments[::2] - moments[1::2]

    plain, squared, rows = of_sides(1), of_sides(2), of_sides(0).weight
    effects, (lows, highs) = design.effects(builder.rows, contrasts), builder.extremes()[:, 0]
    found = np.full(len(contrasts), np.nan)
    for index, effect in enumerate(effects):
        if not (rows[pair := slice(2 * index, 2 * index + 2)] > 0).all():
            continue
        sides, both = plain[pair], plain[pair].total()
        sizes = sides.weight**2 / np.maximum(squared[pair].weight, 1e-300) / effect
        widest = (both.mean - lows) * (highs - both.mean)
        varies, has_two = both.variance > 1e-9 * (highs - lows) ** 2, both.variance >= (1 - 1e-6) * widest
        p_values = _welch(sides, squared[pair], sizes, effect, is_uneven)
        for at in np.flatnonzero(varies & has_two):
            p_values[at] = _fisher((sides.mean[:, at] - lows[at]) / (highs[at] - lows[at]), sizes)
        found[index] = (p_values[varies] * varies.sum()).min(initial=1)
    return found


def _welch(sides: Moments, squared: Moments, sizes: Floats, effect: float, is_uneven: bool) -> Floats:
    """`squared` has the two sides' moments with squared weights, which give the sandwich variance."""
    weights, dofs = sides.weight[:, None], np.maximum(sizes - 1, 1)[:, None]
    scatters = np.maximum(squared.squares_about(sides.mean), 0) * (dofs + 1) / dofs
    # A question's weights are precisions, as an exposure is. A survey's say nothing of a row's variance.
    shares = (sides if is_uneven else squared).weight[:, None]
    pooled = (scatters.sum(axis=0) * shares / shares.sum() / weights**2).sum(axis=0)
    own = np.maximum(scatters / weights**2, 1e-100)
    variance = np.maximum(own.sum(axis=0), pooled)
    dof = np.minimum(variance**2 / (own**2 / dofs).sum(axis=0), dofs.sum())
    return np.asarray(2 * stdtr(dof, -np.abs(sides.mean[0] - sides.mean[1]) / np.sqrt(variance * effect)))


def _fisher(rates: Floats, sizes: Floats) -> float:
    """Twice the nearer tail of the hypergeometric distribution."""
    sizes = np.maximum(sizes.round(), 1)
    hits = (rates * sizes).round()
    counts = np.arange(
        max(hits[0] - _MAX_TERMS, hits.sum() - sizes[1], 0),
        min(hits[0] + _MAX_TERMS, hits.sum(), sizes[0]) + 1,
    )

    def log_choices(among: float, chosen: Floats | float) -> Floats:
        return np.asarray(gammaln(among + 1) - gammaln(chosen + 1) - gammaln(among - chosen + 1))

    chances = np.exp(
        log_choices(sizes[0], counts)
        + log_choices(sizes[1], hits.sum() - counts)
        - log_choices(sizes.sum(), hits.sum())
    )
    is_high = hits[0] * sizes[1] > hits[1] * sizes[0]
    return float(min(2 * chances[counts >= hits[0] if is_high else counts <= hits[0]].sum(), 1))


def holm(p_values: Floats) -> Floats:
    """Adjusted for there being several. NaN stays, and does not count."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted = p_values.copy()
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
