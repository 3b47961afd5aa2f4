"""Selection for a target: by χ² alone, by relevance against redundancy (mRMR), or jointly (JMI)."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from striate.arrays import Array, Floats, Integers, Mask
from striate.counting.contingency import cross, effective_unit
from striate.dependence.additive import AdditiveFit
from striate.dependence.chance import chance_g
from striate.dependence.coverage import Marginals, varying
from striate.dependence.recounting import MAX_PAIRED_BUCKETS
from striate.dependence.shuffles import Shuffles
from striate.dependence.statistics import Tables
from striate.dependence.twins import twin_numbers
from striate.runtime.progress import report

# The chance to select noise is shared out between single columns and pairs, and stays below 5% in all.
_ALPHA, _PAIR_ALPHA = 0.035, 0.002
# Information below this share of the best column's is not worth a column, however significant.
_NEGLIGIBLE = 0.02
# What an additive fit cannot see, such as an interaction, counts from this share of the best column's on.
_NOTABLE = 0.2
_MAX_FITTED = 50  # The fit's memory grows with each column.
_MAX_KEPT = 2_000_000  # Pairs of columns whose relation is remembered.
_MAX_PAIR_STEPS = 2e9
_FEW_PASSES = 3


class _TargetInformation(NamedTuple):
    """What each column tells of the target.

    `information` is in nats, less what chance gives. `ceiling` is its upper bound, and `p` the p-value of none.
    `effects` say how many times its χ² is larger by chance, as rows belong together.
    """

    information: Floats
    ceiling: Floats
    p: Floats
    effects: Floats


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

    def __init__(self, shuffles: Shuffles, pairwise: bool, method: str) -> None:
        analysis, target = shuffles.analysis, shuffles.target
        self.analysis, self.pairwise, self.target, self.method = analysis, pairwise, target, method
        self._shuffles, self.marginals = shuffles, Marginals.of(analysis, pairwise)
        self.is_usable = varying(analysis)
        self.is_usable[target] = False
        self.alpha = _ALPHA / max(int(self.is_usable.sum()), 1)
        counts = analysis.cross([target])
        self.alone = self._target_information(counts[None], self.is_usable, self.alpha)
        chi2 = _tables(counts[None], analysis.bucket_map.offsets, g=False)
        chi2 = chi2._replace(statistic=chi2.statistic - analysis.fitted_dof)
        self.association = np.nan_to_num(chi2.cramers_v[0])
        best = self.alone.information[self.is_usable & (self.alone.p < self.alpha)].max(initial=0)
        self.negligible, self.notable = _NEGLIGIBLE * best, _NOTABLE * best
        self.is_relevant = self.tells(self.alone, self.alpha)
        self._twins = twin_numbers(analysis)
        self._relations: dict[int, _Relation] = {}

    def start(self) -> _RelevanceSoFar:
        return _RelevanceSoFar(self)

    def copies(self, index: int) -> Mask:
        return self.relation_to(index).is_copy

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
        if self.method == "jmi":
            return np.asarray(sums / count if count else self.alone.information[indices])
        return np.asarray(self.alone.information[indices] - sums / max(count, 1))

    def tells(self, told: _TargetInformation, alpha: float) -> Mask:
        return np.asarray((told.p < alpha) & (told.information > self.negligible) & self.is_usable)

    def needless_beside(self, index: int) -> Mask:
        _, is_similar, is_copy, redundancy, given = self.relation_to(index)
        if given is None:
            return is_similar
        # To explain half of what another column tells, it must share at least that much with it.
        half = self.alone.information / 2
        is_explained = self.is_relevant & (given.ceiling < half) & (redundancy > half)
        return is_copy | (is_similar | is_explained) & ~self.tells(given, self.alpha)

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
            if len(self._relations) * len(self.is_usable) > _MAX_KEPT:
                self._relations.popitem()
            counts = self._counts(index)
            pair = (counts.sum(axis=1) if self.method == "jmi" else counts)[None]
            offsets = self.analysis.bucket_map.offsets
            chi2, g = (_tables(pair, offsets, g=g, pairwise=self.pairwise) for g in (False, True))
            marginals, redundancy = self.marginals, g.corrected_information[0]
            cover, is_similar = marginals.cover(
                chi2.cramers_v[0], g.sure_information[0], g.rows[0], slice(None)
            )
            is_twin = self._twins == self._twins[index]
            cover[is_twin] = 1
            has_same_gaps = np.isclose(g.rows[0], marginals.rows) & np.isclose(
                g.rows[0], marginals.rows[index]
            )
            is_copy = is_twin | has_same_gaps & np.isclose(g.information[0], marginals.entropies)
            given = None
            if self.method == "jmi":
                doubted = self.is_usable & ~self.is_relevant
                given = self._target_information(counts, doubted, self.alpha, index)
            self._relations[index] = _Relation(cover, is_similar | is_copy, is_copy, redundancy, given)
        return self._relations[index]

    def _counts(self, index: int) -> Floats:
        """The buckets of all columns within those of one, and for `jmi` within those of the target too."""
        analysis, offsets = self.analysis, self.analysis.bucket_map.offsets
        if self.method == "jmi":
            return analysis.cross([index, self.target])
        # All pairs of a narrow table cost only as much as a few passes, so after a few they pay.
        if len(self._relations) < _FEW_PASSES or offsets[-1] > MAX_PAIRED_BUCKETS or analysis.table.weighted:
            return analysis.cross([index])
        return self._all_pairs[offsets[index] : offsets[index + 1]].astype(float)

    @cached_property
    def _all_pairs(self) -> Array:
        return self.analysis.pairs()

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
        sources = np.array([column.source for column in analysis.table.columns])
        found, alpha = [], 2 * _PAIR_ALPHA / max(len(idle), 1) ** 2
        for done, index in enumerate(idle[:-1].tolist()):
            report("Trying pairs of columns", done, len(idle))
            others = idle[done + 1 :]
            counts = (
                cross(analysis.rows, bucket_map[[index, self.target]], bucket_map[others]) * analysis.unit
            )
            information, _, p, _ = self._target_information(counts, self.is_usable, alpha, index, others)
            # Two parts of one date tell together what a third one tells by itself.
            tells = (p < alpha) & (information > self.negligible) & (sources[others] != sources[index])
            found += [(index, int(others[at]), float(information[at])) for at in np.flatnonzero(tells)]
        return found

    def _target_information(
        self,
        counts: Floats,
        doubted: Mask,
        alpha: float,
        given: int | None = None,
        among: Integers | None = None,
    ) -> _TargetInformation:
        """The strata of `counts` are the buckets of `given`. `among` are the columns that were counted, if not all.

        The `doubted` columns that pass `alpha` as independent rows are tested again by the sampling design.
        """
        bucket_map, fitted = self.analysis.bucket_map, self.analysis.fitted_dof
        if among is not None:
            bucket_map, fitted, doubted = bucket_map[among], fitted[among], doubted[among]
        test, effects = _Test.of(counts, bucket_map.offsets, fitted), np.ones(len(fitted))
        p, shuffles = test.p, self._shuffles
        if shuffles.groupings and len(at := np.flatnonzero(doubted & (p < alpha))):
            dof, indices = np.maximum(test.dof[at], 1), at if among is None else among[at]
            again, effects[at] = shuffles.retest(indices, test.lower[at] + dof, dof, given)
            if (again >= alpha).any() and (rows := shuffles.one_for_each_unit):
                by = self.analysis.bucket_map[[self.target] if given is None else [given, self.target]]
                few = cross(rows, by, bucket_map[at]) * effective_unit(rows)
                single = _Test.of(
                    few.reshape(len(counts), *few.shape[-2:]), bucket_map[at].offsets, np.zeros(len(at))
                )
                again = np.minimum(again, 2 * single.p)
                effects[at] = np.minimum(effects[at], (test.lower[at] / single.lower.clip(1e-9)).clip(1))
            p[at] = np.maximum(p[at], again)
        return _TargetInformation(test.information, test.ceiling, p, effects)


class _Test(NamedTuple):
    """Each column's tables with the target, as if rows were independent. `lower` is the surer excess over chance."""

    information: Floats
    ceiling: Floats
    p: Floats
    lower: Floats
    dof: Floats

    @classmethod
    def of(cls, counts: Floats, offsets: Integers, fitted: Floats) -> _Test:
        chi2, g = (_tables(counts, offsets, g=g) for g in (False, True))
        doubled, dof = np.maximum(2 * g.rows.sum(axis=0), 1e-300), g.dof.sum(axis=0)
        # By chance, Pearson's statistic has the mean dof × n / (n - 1) in a stratum of n rows.
        pearson = (chi2.statistic * (1 - 1 / np.maximum(chi2.rows, 1))).sum(axis=0) - dof - fitted
        excess = g.statistic.sum(axis=0) - chance_g(counts, offsets) - fitted
        # In thin tables each statistic errs in its own way, so a claim rests on the less favourable one.
        lower, higher = np.sort([pearson, excess], axis=0)
        spread = np.maximum(dof + fitted, 1)
        p = chdtrc(spread, np.maximum(lower + dof + fitted, 0))
        return cls(excess / doubled, (higher + 2 * np.sqrt(2 * spread)) / doubled, p, lower, dof)


def _tables(counts: Floats, offsets: Integers, *, g: bool, pairwise: bool = False) -> Tables:
    """From (strata, buckets of one column, buckets of all) counts."""
    strata, height, width = counts.shape
    return Tables.of(
        counts.reshape(-1, width), np.arange(strata + 1) * height, offsets, g=g, pairwise=pairwise
    )


class _RelevanceSoFar:
    """The running figures of `Relevance` while columns are added."""

    def __init__(self, criterion: Relevance) -> None:
        self._criterion, self._selected = criterion, list[int]()
        self._sums, self._best = np.zeros((2, len(criterion.is_usable)))
        self._is_needless, self.is_copy, self._interacts = np.zeros((3, len(self._sums)), bool)
        self._least_p = np.ones(len(self._sums))  # Of what a column tells beside any selected one.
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
        tells = criterion.is_relevant | (self._least_p < criterion.alpha / max(len(self._selected), 1))
        self._pair_gains[:] = 0
        tells &= self.gains() > 0
        if criterion.method == "jmi" and self._selected:
            tells &= self._adds_to_all(tells & free)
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
        adds = self._criterion.is_beyond_fit | self._interacts
        if len(indices := np.flatnonzero(among & ~adds)):
            for index in self._selected[self._fit.columns : _MAX_FITTED]:
                self._fit.add(index)
            adds[indices] = self._fit.is_improved_by(
                indices, _ALPHA / len(indices), self._criterion.alone.effects[indices]
            )
        return adds

    def add(self, index: int) -> tuple[Floats, Mask]:
        criterion = self._criterion
        relation, needless = (
            criterion.relation_to(index),
            criterion.needless_beside(index) & criterion.is_usable,
        )
        self._selected.append(index)
        if given := relation.given:
            self._interacts |= criterion.interacts_with(index)
            self._least_p = np.minimum(self._least_p, np.where(criterion.tells(given, 1), given.p, 1))
        self._sums += criterion.terms(index)
        self._best = np.maximum(self._best, relation.cover)
        self.is_copy |= relation.is_copy
        self._is_needless |= self.is_copy if criterion.method == "chi2" else needless
        return np.where(needless, relation.cover, 0.0), needless & relation.is_similar
