"""Selection for a target: by χ² alone, by relevance against redundancy (mRMR), or jointly (JMI)."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from striate.arrays import Array, Floats, Integers, Mask
from striate.counting.contingency import cross, cross_all
from striate.dependence.analysis import Analysis
from striate.dependence.coverage import Marginals, varying
from striate.dependence.statistics import Tables
from striate.runtime.progress import report

_ALPHA = 0.05
# Information below this share of the best column's is not worth a column, however significant.
_NEGLIGIBLE = 0.02
# What an additive fit cannot see, such as an interaction, counts from this share of the best column's on.
_NOTABLE = 0.2
_MAX_FITTED = 50  # The fit's memory grows with each column.
_MAX_PAIR_STEPS = 2e9
_FEW_PASSES, _NARROW_BUCKETS = 3, 1500
# A column must add this share of what the fit explains, or of what is left if that is less.
_WORTHWHILE = 0.01


class _TargetInformation(NamedTuple):
    """What each column tells of the target.

    `information` is in nats, less what chance gives. `ceiling` is its upper bound, and `p` the p-value of none.
    """

    information: Floats
    ceiling: Floats
    p: Floats


class _Relation(NamedTuple):
    """How each column relates to a given one.

    A copy is a function of that one. `given` is what a column tells of the target besides, for `jmi` only.
    """

    cover: Floats
    is_similar: Mask
    is_copy: Mask
    redundancy: Floats
    given: _TargetInformation | None


class Relevance:
    """The criterion for a target. It keeps what it has counted."""

    def __init__(self, analysis: Analysis, pairwise: bool, target: int, method: str) -> None:
        self.analysis, self.pairwise, self.target, self.method = analysis, pairwise, target, method
        self.marginals = Marginals.of(analysis, pairwise)
        self.is_usable = varying(analysis)
        self.is_usable[target] = False
        self.alpha = _ALPHA / max(int(self.is_usable.sum()), 1)
        counts = analysis.cross([target])
        self.alone = self._target_information(counts[None])
        self.association = np.nan_to_num(self._tables(counts[None], g=False).cramers_v[0])
        best = self.alone.information[self.is_usable].max(initial=0)
        self.negligible, self.notable = _NEGLIGIBLE * best, _NOTABLE * best
        self.is_relevant = self.tells(self.alone, self.alpha)
        self._relations: dict[int, _Relation] = {}

    def start(self) -> _RelevanceSoFar:
        return _RelevanceSoFar(self)

    def losses(self, selected: Sequence[int]) -> Floats:
        indices = list(selected)
        terms = np.array([self.terms(index)[indices] for index in indices])
        return self.gains(terms.sum(axis=0) - terms.diagonal(), len(indices) - 1, indices)

    def terms(self, index: int) -> Floats:
        """What a selected column adds to the sums from which `gains` come."""
        relation = self.relation_to(index)
        return relation.given.information if relation.given else relation.redundancy

    def gains(self, sums: Floats, count: int, indices: list[int] | slice) -> Floats:
        if self.method == "chi2":
            return np.asarray(self.association[indices])
        if self.method == "jmi" and count:
            return np.asarray(sums / count)
        return np.asarray(self.alone.information[indices] - sums / max(count, 1))

    def tells(self, told: _TargetInformation, alpha: float) -> Mask:
        return np.asarray((told.p < alpha) & (told.information > self.negligible) & self.is_usable)

    def stands_in(self, index: int) -> Mask:
        """For which columns the one at `index` makes them needless."""
        _, is_similar, _, redundancy, given = self.relation_to(index)
        if given is None:
            return is_similar
        # To explain half of what another column tells, it must share at least that much with it.
        half = self.alone.information / 2
        is_explained = self.is_relevant & (given.ceiling < half) & (redundancy > half)
        return (is_similar | is_explained) & ~self.tells(given, self.alpha)

    def interacts_with(self, index: int) -> Mask:
        """Which columns tell notably more beside the one at `index` than alone, or thrice as much."""
        given = self.relation_to(index).given or self.alone
        alone = self.alone.information
        has_risen = given.information - alone > np.minimum(2 * alone, self.notable)
        return np.asarray(self.tells(given, self.alpha) & has_risen)

    @cached_property
    def is_beyond_fit(self) -> Mask:
        """Which columns tell notably more than their effect on the target's mean, as by changing its spread."""
        explained, _ = AdditiveFit(self.analysis, self.target).gains(np.arange(len(self.is_usable)))
        # A share R² of a normal variance is -ln(1 - R²) / 2 nats.
        seen = -np.log(np.maximum(1 - explained, 1e-9)) / 2
        return np.asarray(self.alone.information > np.maximum(2 * seen, self.notable))

    def relation_to(self, index: int) -> _Relation:
        if index not in self._relations:
            counts = self._counts(index)
            pair = (counts.sum(axis=1) if self.method == "jmi" else counts)[None]
            chi2, g = (self._tables(pair, g=g, pairwise=self.pairwise) for g in (False, True))
            marginals, redundancy = self.marginals, g.corrected_information[0]
            cover, is_similar = marginals.cover(
                chi2.cramers_v[0], g.sure_information[0], g.rows[0], slice(None)
            )
            cover[index] = 1
            has_same_gaps = np.isclose(g.rows[0], marginals.rows) & np.isclose(
                g.rows[0], marginals.rows[index]
            )
            is_copy = has_same_gaps & np.isclose(g.information[0], marginals.entropies)
            given = self._target_information(counts) if self.method == "jmi" else None
            self._relations[index] = _Relation(cover, is_similar, is_copy, redundancy, given)
        return self._relations[index]

    def _counts(self, index: int) -> Floats:
        """The buckets of all columns within those of one, and for `jmi` within those of the target too."""
        analysis, offsets = self.analysis, self.analysis.bucket_map.offsets
        if self.method == "jmi":
            return analysis.cross([index, self.target])
        # All pairs of a narrow table cost only as much as a few passes, so after a few they pay.
        if len(self._relations) < _FEW_PASSES or offsets[-1] > _NARROW_BUCKETS or analysis.table.weighted:
            return analysis.cross([index])
        return self._all_pairs[offsets[index] : offsets[index + 1]].astype(float)

    @cached_property
    def _all_pairs(self) -> Array:
        return cross_all(self.analysis.rows, self.analysis.bucket_map, self.analysis.bucket_map)

    @cached_property
    def worth(self) -> Floats:
        """What each column tells of the target: alone, or if none does, as half of a pair."""
        worth = self.alone.information * self.is_relevant
        for *pair, information in self.pairs if self.method == "jmi" and not worth.any() else ():
            worth[pair] = information / 2
        return worth

    @cached_property
    def pairs(self) -> list[tuple[int, int, float]]:
        """Two columns that tell something only together, as in an exclusive or, and how much they tell.

        No stepwise search sees those. Tables too large to try all pairs in about a second have none.
        """
        analysis, bucket_map = self.analysis, self.analysis.bucket_map
        idle = np.flatnonzero(self.is_usable & ~self.is_relevant)
        cells = bucket_map.widths[idle].sum() ** 2 * bucket_map.widths[self.target]
        if len(idle) ** 2 * analysis.table.rows / 2 + 10 * cells > _MAX_PAIR_STEPS:
            return []
        found = []
        for done, index in enumerate(idle[:-1].tolist()):
            report("Trying pairs of columns", done, len(idle))
            others = idle[done + 1 :]
            counts = (
                cross(analysis.rows, bucket_map[[index, self.target]], bucket_map[others]) * analysis.unit
            )
            information, _, p = self._target_information(counts, bucket_map[others].offsets)
            tells = (p < 2 * _ALPHA / len(idle) ** 2) & (information > self.negligible)
            found += [(index, int(others[at]), float(information[at])) for at in np.flatnonzero(tells)]
        return found

    def _tables(
        self, counts: Floats, *, g: bool, pairwise: bool = False, across: Integers | None = None
    ) -> Tables:
        """From (strata, buckets of one column, buckets of all) counts."""
        strata, height, width = counts.shape
        offsets = self.analysis.bucket_map.offsets if across is None else across
        return Tables.of(
            counts.reshape(-1, width), np.arange(strata + 1) * height, offsets, g=g, pairwise=pairwise
        )

    def _target_information(self, counts: Floats, across: Integers | None = None) -> _TargetInformation:
        chi2, g = (self._tables(counts, g=g, across=across) for g in (False, True))
        doubled, dof = np.maximum(2 * g.rows.sum(axis=0), 1e-300), g.dof.sum(axis=0)
        # By chance, Pearson's statistic has the mean dof × n / (n - 1) in a stratum of n rows.
        pearson = (chi2.statistic * (1 - 1 / np.maximum(chi2.rows, 1))).sum(axis=0)
        # In thin tables each statistic errs in its own way, so a claim rests on the less favourable one.
        lower, higher = np.sort([pearson, g.statistic.sum(axis=0)], axis=0)
        return _TargetInformation(
            (g.statistic.sum(axis=0) - dof) / doubled,
            (higher - dof + 2 * np.sqrt(2 * dof)) / doubled,
            chdtrc(np.maximum(dof, 1), lower),
        )


class _RelevanceSoFar:
    """The running figures of `Relevance` while columns are added."""

    def __init__(self, criterion: Relevance) -> None:
        self._criterion, self._selected = criterion, list[int]()
        self._sums, self._best = np.zeros((2, len(criterion.is_usable)))
        self._is_needless, self.is_copy = np.zeros((2, len(self._sums)), bool)
        self._pair_gains = np.zeros(len(self._sums))

    @property
    def coverage(self) -> float:
        """As without a target, but each column counts by what it tells of the target."""
        worth = self._criterion.worth
        return float(worth @ self._best / worth.sum()) if worth.any() else 0.0

    def gains(self) -> Floats:
        gains = self._criterion.gains(self._sums, len(self._selected), slice(None))
        return np.where(self._pair_gains > 0, np.maximum(gains, self._pair_gains), gains)

    def helpful(self, free: Mask) -> Mask:
        criterion, free = self._criterion, free & ~self._is_needless
        tells = criterion.is_relevant.copy()
        for index in self._selected:
            if given := criterion.relation_to(index).given:
                tells |= criterion.tells(given, criterion.alpha / len(self._selected))
        if criterion.method == "jmi" and self._selected:
            tells &= self._adds_to_all(tells & free)
        self._pair_gains[:] = 0
        if criterion.method == "jmi" and not (tells & free).any():
            for *pair, information in criterion.pairs:
                if free[pair].all():
                    tells[pair] = True
                    self._pair_gains[pair] = np.maximum(self._pair_gains[pair], information / 2)
        return tells & free

    @cached_property
    def _fit(self) -> AdditiveFit:
        return AdditiveFit(self._criterion.analysis, self._criterion.target)

    def _adds_to_all(self, among: Mask) -> Mask:
        """Which of these columns improve an additive fit, or tell much that such a fit cannot see."""
        adds = self._criterion.is_beyond_fit.copy()
        for index in self._selected:
            adds |= self._criterion.interacts_with(index)
        if len(indices := np.flatnonzero(among & ~adds)):
            for index in self._selected[self._fit.columns : _MAX_FITTED]:
                self._fit.add(index)
            adds[indices] = self._fit.is_improved_by(indices, _ALPHA / len(indices))
        return adds

    def add(self, index: int) -> Floats:
        criterion = self._criterion
        cover, represents = criterion.relation_to(index).cover, criterion.stands_in(index)
        self._selected.append(index)
        self._sums += criterion.terms(index)
        self._best = np.maximum(self._best, cover)
        self.is_copy |= criterion.relation_to(index).is_copy
        self._is_needless |= self.is_copy if criterion.method == "chi2" else represents
        return np.where(represents & criterion.is_usable, cover, 0.0)


class AdditiveFit:
    """A least-squares fit of the target, with one effect for each bucket of each selected column.

    It tells what a column adds to all selected ones together, yet needs only the contingency tables of pairs.
    It grows by a column at a time. An ordered target counts by its ranks, and any other class by class.
    """

    def __init__(self, analysis: Analysis, target: int) -> None:
        self._analysis, self._offsets = analysis, analysis.bucket_map.offsets
        self._rows = float(analysis.counts[self._buckets(target)].sum())
        products, own = self._products(target), self._buckets(target)
        scores = np.eye(len(products))
        if analysis.table.columns[target].is_ordered:
            scores = (analysis.counts[own].cumsum() - analysis.counts[own] / 2)[:, None] / self._rows
        scores = scores @ _whitening(scores.T @ products[:, own] @ scores)
        # Each score has a sum of squares of 1. These are the buckets' products with what is left of them.
        self._unexplained = products.T @ scores[:, scores.any(axis=0)]
        self._factor, self._explained = np.zeros((0, self._offsets[-1])), 0.0
        self.columns = 0

    def add(self, index: int) -> None:
        """One block of a Cholesky factorisation."""
        own = self._buckets(index)
        products = self._products(index) - self._factor[:, own].T @ self._factor
        basis = _whitening(products[:, own])
        basis = basis[:, basis.any(axis=0)].T
        factor, effects = basis @ products, basis @ self._unexplained[own]
        self._unexplained -= factor.T @ effects
        self._explained += float(np.square(effects).sum())
        self._factor = np.vstack([self._factor, factor])
        self.columns += 1

    def gains(self, indices: Integers) -> tuple[Floats, Floats]:
        """The sum of squares that each of these columns would explain besides, and its degrees of freedom."""
        widths = self._analysis.bucket_map.widths[indices]
        gains, dof = np.zeros((2, len(indices)))
        for width in np.unique(widths).tolist():
            buckets = self._offsets[indices[widths == width], None] + np.arange(width)
            counts, factor = self._analysis.counts[buckets][..., None], self._factor.T[buckets]
            products = counts * (np.eye(width) - counts.swapaxes(1, 2) / self._rows)
            bases = _whitening(products - factor @ factor.swapaxes(1, 2))
            effects = bases.swapaxes(1, 2) @ self._unexplained[buckets]
            gains[widths == width] = np.square(effects).sum(axis=(1, 2))
            dof[widths == width] = bases.any(axis=1).sum(axis=1) * effects.shape[2]
        return gains, dof

    def is_improved_by(self, indices: Integers, alpha: float) -> Mask:
        """Whether each column would improve the fit significantly, and by enough to be worth having."""
        gains, dof = self.gains(indices)
        scores = self._unexplained.shape[1]
        left = max(scores - self._explained, 1e-9)
        noise = left / max(scores * (self._rows - 1 - len(self._factor)), 1)
        is_significant = chdtrc(np.maximum(dof, 1), gains / noise) < alpha
        return np.asarray(is_significant & (gains - dof * noise > _WORTHWHILE * min(self._explained, left)))

    def _buckets(self, index: int) -> slice:
        return slice(self._offsets[index], self._offsets[index + 1])

    def _products(self, index: int) -> Floats:
        """Of the centred indicators of one column's buckets with those of all."""
        counts = self._analysis.counts
        return self._analysis.cross([index]) - np.outer(counts[self._buckets(index)], counts / self._rows)


def _whitening(products: Floats) -> Floats:
    """W with WᵀPW = I on the last two axes, but for a column of zeros in each direction that does not vary."""
    values, vectors = np.linalg.eigh(products)
    return np.asarray(vectors / np.sqrt(np.where(values > 1e-4, values, np.inf))[..., None, :])
