"""Selection for a target: by χ² alone, by relevance against redundancy (mRMR), or jointly (JMI)."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from striate.arrays import Array, Floats, Integers, Mask
from striate.counting.contingency import cross, cross_all
from striate.dependence.additive import AdditiveFit
from striate.dependence.analysis import Analysis
from striate.dependence.coverage import Extents, varying
from striate.dependence.statistics import Tables
from striate.runtime.progress import report

_ALPHA = 0.05
# Information below this share of the best column's is not worth a column, however significant.
_NEGLIGIBLE = 0.02
# What an additive fit cannot see, such as an interaction, earns a place from this share of the best column's on.
_NOTABLE = 0.2
_MOST_FITTED = 50  # The fit's memory grows with each column.
_MOST_PAIR_STEPS = 2e9
_FEW_PASSES, _NARROW_BUCKETS = 3, 1500


class Evidence(NamedTuple):
    """What each column tells of the target, in nats less what chance gives; the most that this might be;
    and the p-value of its telling nothing."""

    information: Floats
    ceiling: Floats
    p: Floats


class Beside(NamedTuple):
    """All columns, seen from one. A copy is a function of it. `evidence` is what they add to it of the target."""

    cover: Floats
    is_similar: Mask
    is_copy: Mask
    redundancy: Floats
    evidence: Evidence | None


class Relevance:
    def __init__(self, analysis: Analysis, pairwise: bool, target: int, method: str) -> None:
        self.analysis, self.pairwise, self.target, self.method = analysis, pairwise, target, method
        self.extents = Extents.of(analysis, pairwise)
        self.is_usable = varying(analysis)
        self.is_usable[target] = False
        self.alpha = _ALPHA / max(int(self.is_usable.sum()), 1)
        counts = analysis.cross([target])
        self.evidence = self._evidence(counts[None])
        self.association = np.nan_to_num(self._tables(counts[None], g=False).cramers_v[0])
        best = self.evidence.information[self.is_usable].max(initial=0)
        self.negligible, self.notable = _NEGLIGIBLE * best, _NOTABLE * best
        self.is_relevant = self.tells(self.evidence, self.alpha)
        self._besides: dict[int, Beside] = {}

    def start(self) -> "RelevanceSoFar":
        return RelevanceSoFar(self)

    def losses(self, selected: Sequence[int]) -> Floats:
        places = list(selected)
        terms = np.array([self.terms(place)[places] for place in places])
        return self.gains(terms.sum(axis=0) - terms.diagonal(), len(places) - 1, places)

    def terms(self, place: int) -> Floats:
        """What a selected column adds to the sums from which `gains` come."""
        beside = self.beside(place)
        return beside.evidence.information if beside.evidence else beside.redundancy

    def gains(self, sums: Floats, count: int, places: list[int] | slice) -> Floats:
        if self.method == "chi2":
            return np.asarray(self.association[places])
        if self.method == "jmi" and count:
            return np.asarray(sums / count)
        return np.asarray(self.evidence.information[places] - sums / max(count, 1))

    def tells(self, evidence: Evidence, alpha: float) -> Mask:
        return np.asarray((evidence.p < alpha) & (evidence.information > self.negligible) & self.is_usable)

    def stands_in(self, place: int) -> Mask:
        """For which columns the one at `place` makes them needless."""
        _, is_similar, _, redundancy, given = self.beside(place)
        if given is None:
            return is_similar
        # To explain half of what another column tells, it must share at least that much with it.
        half = self.evidence.information / 2
        is_explained = self.is_relevant & (given.ceiling < half) & (redundancy > half)
        return (is_similar | is_explained) & ~self.tells(given, self.alpha)

    def interacts_with(self, place: int) -> Mask:
        """Which columns tell notably more beside the one at `place` than alone, or thrice as much."""
        given = self.beside(place).evidence or self.evidence
        alone = self.evidence.information
        has_risen = given.information - alone > np.minimum(2 * alone, self.notable)
        return np.asarray(self.tells(given, self.alpha) & has_risen)

    @cached_property
    def is_beyond_fit(self) -> Mask:
        """Which columns tell notably more than their effect on the target's mean, as by changing its spread."""
        explained, _ = AdditiveFit(self.analysis, self.target).gains(np.arange(len(self.is_usable)))
        # A share R² of a normal variance is -ln(1 - R²) / 2 nats.
        seen = -np.log(np.maximum(1 - explained, 1e-9)) / 2
        return np.asarray(self.evidence.information > np.maximum(2 * seen, self.notable))

    def beside(self, place: int) -> Beside:
        if place not in self._besides:
            counts = self._counts(place)
            pair = (counts.sum(axis=1) if self.method == "jmi" else counts)[None]
            chi2, g = (self._tables(pair, g=g, pairwise=self.pairwise) for g in (False, True))
            extents, redundancy = self.extents, g.corrected_information[0]
            cover, is_similar = extents.cover(
                chi2.cramers_v[0], g.sure_information[0], g.rows[0], slice(None)
            )
            cover[place] = 1
            has_same_gaps = np.isclose(g.rows[0], extents.rows) & np.isclose(g.rows[0], extents.rows[place])
            is_copy = has_same_gaps & np.isclose(g.information[0], extents.entropies)
            evidence = self._evidence(counts) if self.method == "jmi" else None
            self._besides[place] = Beside(cover, is_similar, is_copy, redundancy, evidence)
        return self._besides[place]

    def _counts(self, place: int) -> Floats:
        """The buckets of all columns within those of one, and for `jmi` within those of the target too."""
        analysis, offsets = self.analysis, self.analysis.folding.offsets
        if self.method == "jmi":
            return analysis.cross([place, self.target])
        # All pairs of a narrow table cost only as much as a few passes, so after a few they pay.
        if len(self._besides) < _FEW_PASSES or offsets[-1] > _NARROW_BUCKETS or analysis.table.weighted:
            return analysis.cross([place])
        return self._all_pairs[offsets[place] : offsets[place + 1]].astype(float)

    @cached_property
    def _all_pairs(self) -> Array:
        return cross_all(self.analysis.rows, self.analysis.folding, self.analysis.folding)

    @cached_property
    def worth(self) -> Floats:
        """What each column tells of the target: alone, or if none does, as half of a pair."""
        worth = self.evidence.information * self.is_relevant
        for *pair, information in self.pairs if self.method == "jmi" and not worth.any() else ():
            worth[pair] = information / 2
        return worth

    @cached_property
    def pairs(self) -> list[tuple[int, int, float]]:
        """Two columns that tell something only together, as in an exclusive or, and how much they tell.

        No stepwise search sees those. Tables too large to try all pairs in about a second have none.
        """
        analysis, folding = self.analysis, self.analysis.folding
        idle = np.flatnonzero(self.is_usable & ~self.is_relevant)
        cells = folding.widths[idle].sum() ** 2 * folding.widths[self.target]
        if len(idle) ** 2 * analysis.table.rows / 2 + 10 * cells > _MOST_PAIR_STEPS:
            return []
        found = []
        for done, place in enumerate(idle[:-1].tolist()):
            report("Trying pairs of columns", done, len(idle))
            others = idle[done + 1 :]
            counts = cross(analysis.rows, folding[[place, self.target]], folding[others]) * analysis.unit
            information, _, p = self._evidence(counts, folding[others].offsets)
            tells = (p < 2 * _ALPHA / len(idle) ** 2) & (information > self.negligible)
            found += [(place, int(others[at]), float(information[at])) for at in np.flatnonzero(tells)]
        return found

    def _tables(
        self, counts: Floats, *, g: bool, pairwise: bool = False, across: Integers | None = None
    ) -> Tables:
        """From (strata, buckets of one column, buckets of all) counts."""
        strata, height, width = counts.shape
        offsets = self.analysis.folding.offsets if across is None else across
        return Tables.of(
            counts.reshape(-1, width), np.arange(strata + 1) * height, offsets, g=g, pairwise=pairwise
        )

    def _evidence(self, counts: Floats, across: Integers | None = None) -> Evidence:
        chi2, g = (self._tables(counts, g=g, across=across) for g in (False, True))
        doubled, freedom = np.maximum(2 * g.rows.sum(axis=0), 1e-300), g.freedom.sum(axis=0)
        # By chance, Pearson's statistic has the mean freedom × n / (n - 1) in a stratum of n rows.
        pearson = (chi2.statistic * (1 - 1 / np.maximum(chi2.rows, 1))).sum(axis=0)
        # In thin tables each statistic errs in its own way, so a claim rests on the less favourable one.
        lower, higher = np.sort([pearson, g.statistic.sum(axis=0)], axis=0)
        return Evidence(
            (g.statistic.sum(axis=0) - freedom) / doubled,
            (higher - freedom + 2 * np.sqrt(2 * freedom)) / doubled,
            chdtrc(np.maximum(freedom, 1), lower),
        )


class RelevanceSoFar:
    def __init__(self, whole: Relevance) -> None:
        self._whole, self._selected = whole, list[int]()
        self._sums, self._best = np.zeros((2, len(whole.is_usable)))
        self._is_needless, self.is_copy = np.zeros((2, len(self._sums)), bool)
        self._pair_gains = np.zeros(len(self._sums))

    @property
    def coverage(self) -> float:
        """As without a target, but each column counts by what it tells of the target."""
        worth = self._whole.worth
        return float(worth @ self._best / worth.sum()) if worth.any() else 0.0

    def gains(self) -> Floats:
        gains = self._whole.gains(self._sums, len(self._selected), slice(None))
        return np.where(self._pair_gains > 0, np.maximum(gains, self._pair_gains), gains)

    def helpful(self, free: Mask) -> Mask:
        whole, free = self._whole, free & ~self._is_needless
        tells = whole.is_relevant.copy()
        for place in self._selected:
            if given := whole.beside(place).evidence:
                tells |= whole.tells(given, whole.alpha / len(self._selected))
        if whole.method == "jmi" and self._selected:
            tells &= self._adds_to_all(tells & free)
        self._pair_gains[:] = 0
        if whole.method == "jmi" and not (tells & free).any():
            for *pair, information in whole.pairs:
                if free[pair].all():
                    tells[pair] = True
                    self._pair_gains[pair] = np.maximum(self._pair_gains[pair], information / 2)
        return tells & free

    @cached_property
    def _fit(self) -> AdditiveFit:
        return AdditiveFit(self._whole.analysis, self._whole.target)

    def _adds_to_all(self, among: Mask) -> Mask:
        """Which of these columns improve an additive fit, or tell much that such a fit cannot see."""
        adds = self._whole.is_beyond_fit.copy()
        for place in self._selected:
            adds |= self._whole.interacts_with(place)
        if len(places := np.flatnonzero(among & ~adds)):
            for place in self._selected[self._fit.columns : _MOST_FITTED]:
                self._fit.add(place)
            adds[places] = self._fit.is_improved_by(places, _ALPHA / len(places))
        return adds

    def add(self, place: int) -> Floats:
        whole = self._whole
        cover, represents = whole.beside(place).cover, whole.stands_in(place)
        self._selected.append(place)
        self._sums += whole.terms(place)
        self._best = np.maximum(self._best, cover)
        self.is_copy |= whole.beside(place).is_copy
        self._is_needless |= self.is_copy if whole.method == "chi2" else represents
        return np.where(represents & whole.is_usable, cover, 0.0)
