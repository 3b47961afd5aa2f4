"""How alike the residuals of a cluster are: the variance that this adds, and random effects that mimic it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
lazy from scipy.fft import dct, idct
lazy from scipy.special import ndtri

from striate.arrays import Array, Floats
from striate.runtime.draws import uniform
from striate.sampling.groupings import Clusters

MIN_EFFECT = 1.05  # A smaller design effect changes no decision.
_CLEAR_UNITS_Z, _CLEAR_BAND_Z = 2.5, 3.2
ALL_BUT_CONSTANT = 0.9
_LOW_FREQUENCIES = 16
_CHI2_MEDIAN, _MEDIAN_EFFICIENCY = 0.455, 0.37


class ClusterSums(NamedTuple):
    """For each cluster, along the last axis: the sums of w and w², and with a residual e, of w e, w² e and w² e²."""

    weight: Floats
    square_weight: Floats
    residual: Floats
    square_weighted: Floats
    squares: Floats


def normal(numbers: Array, seed: int, purpose: str) -> Floats:
    return np.asarray(ndtri(uniform(numbers.astype(np.int64), seed, purpose).clip(1e-16)))


@dataclass(frozen=True)
class Correlation(ABC):
    """`share` of the residuals' variance is common to a cluster. `levels` predict each cluster's part."""

    clusters: Clusters
    share: float
    is_clear: bool
    levels: Floats

    @staticmethod
    def of(clusters: Clusters, sums: ClusterSums, fitted: int) -> Correlation:
        """`fitted` counts the parameters that the residuals have lost."""
        return _of_times(clusters, sums) if clusters.grouping.is_time else _of_units(clusters, sums, fitted)

    @abstractmethod
    def added_variance(self, totals: Floats, squares: Floats) -> Floats:
        """What is added to the variance of Σ x e, for e of variance 1, given each cluster's Σ x and Σ x²."""

    @abstractmethod
    def effects(self, labels: Array, seed: int, purpose: str) -> Floats:
        """For rows with these labels, standard normal effects that are as alike as their clusters'."""

    @abstractmethod
    def blocks(self, labels: Array) -> Array:
        """Numbers that are equal for rows which must stay on the same side of a split."""


@dataclass(frozen=True)
class _Units(Correlation):
    """Any two rows of a unit have the same correlation, as in Moulton's formula."""

    def added_variance(self, totals: Floats, squares: Floats) -> Floats:
        return np.asarray(self.share * (totals**2 - squares).sum(axis=-1))

    def effects(self, labels: Array, seed: int, purpose: str) -> Floats:
        return normal(labels, seed, purpose)

    def blocks(self, labels: Array) -> Array:
        return labels


def _of_units(clusters: Clusters, sums: ClusterSums, fitted: int) -> _Units:
    weight, squares = np.maximum(sums.weight, 1e-300), sums.squares
    sizes = np.maximum(sums.weight**2 / np.maximum(sums.square_weight, 1e-300), 1)
    variance = max(squares.sum() / max(sums.square_weight.sum(), 1e-300), 1e-18)
    # Each unit counts by its size and not by its pairs, so that one huge unit does not decide.
    products = ((sums.residual**2 - squares) / weight).sum()
    share = float(np.clip(products / max(((sizes - 1) * squares / weight).sum(), 1e-18), 0, 1))
    pairs = sums.weight**2 - sums.square_weight
    z = products / (variance * np.sqrt(max(2 * (pairs * sums.square_weight / weight / weight).sum(), 1e-300)))
    units = int(np.count_nonzero(sums.weight))
    share = min(share * units / max(units - fitted, 1), 1.0)
    effect = 1 + share * pairs.sum() / max(sums.square_weight.sum(), 1e-300)
    grouping = clusters.grouping
    can_mislead = grouping.is_shared or share >= ALL_BUT_CONSTANT
    is_clear = bool(can_mislead and effect >= MIN_EFFECT and (grouping.is_declared or z > _CLEAR_UNITS_Z))
    trust = sizes * share / (1 + (sizes - 1) * share)
    return _Units(clusters, share, is_clear, trust * sums.residual / weight)


@dataclass(frozen=True)
class _Times(Correlation):
    """The steps' levels are a stationary series. `spectrum` is its variance in each cosine, with a mean of 1."""

    spectrum: Floats

    def added_variance(self, totals: Floats, squares: Floats) -> Floats:
        return np.asarray(
            self.share * (dct(totals, norm="ortho") ** 2 @ self.spectrum - squares.sum(axis=-1))
        )

    def effects(self, labels: Array, seed: int, purpose: str) -> Floats:
        amplitudes = np.sqrt(self.spectrum) * normal(np.arange(len(self.spectrum)), seed, purpose)
        amplitudes[0] = 0
        return np.asarray(np.append(idct(amplitudes, norm="ortho"), 0).take(labels, mode="clip"))

    def blocks(self, labels: Array) -> Array:
        return labels.astype(np.int64) * 20 // self.clusters.count


def _of_times(clusters: Clusters, sums: ClusterSums) -> _Times:
    steps, roots = clusters.count, np.sqrt(np.maximum(sums.square_weight, 1e-300))
    variance = max(sums.squares.sum() / max(sums.square_weight.sum(), 1e-300), 1e-18)
    rows_a_step = max(sums.weight.sum() ** 2 / max(sums.square_weight.sum(), 1e-300) / steps, 1)
    cosines = dct(sums.residual / roots, norm="ortho")
    power, is_clear = cosines**2 / variance, False  # Independent rows would give 1 at every frequency.
    for low, high in pairwise([*(1 << octave for octave in range(max(steps // 2, 1).bit_length())), steps]):
        band = power[low:high]
        if not len(band):
            continue
        # A median passes over the few frequencies of a weekly or daily pattern, which is a finding and not drift.
        is_low = low < _LOW_FREQUENCIES
        level = band.mean() if is_low else np.median(band) / _CHI2_MEDIAN
        spread = 2 / (9 * len(band) * (1 if is_low else _MEDIAN_EFFICIENCY))
        is_clear |= level > MIN_EFFECT and (level ** (1 / 3) - 1 + spread) / spread**0.5 > _CLEAR_BAND_Z
        band[:] = np.maximum(band, level) if is_low else level
    power[0] = power[min(1, steps - 1)]
    if rows_a_step >= 2:
        noise = max(1 - (cosines**2).mean() / variance / rows_a_step, 0) * rows_a_step / (rows_a_step - 1)
    else:
        noise = min(power[-1], 1)
    shared = np.maximum(power - noise, 0)
    levels = (
        idct(cosines * shared / np.maximum(power, 1e-300), norm="ortho")
        * roots
        / np.maximum(sums.weight, 1e-150)
    )
    share = min(shared[1:].sum() / steps / rows_a_step, 1.0)
    spectrum = shared * steps / max(shared[1:].sum(), 1e-300)
    return _Times(
        clusters, float(share), bool(share and (is_clear or clusters.grouping.is_declared)), levels, spectrum
    )
