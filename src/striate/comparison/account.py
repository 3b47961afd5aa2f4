"""The account of a difference: a few disjoint segments, each with its part by mix and by rate.

The subgroups whose figure moved are the first segments. A segment is then split where that shows the most mix:
where rows that have another level also have another share of the two groups.
"""

from collections.abc import Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats, Mask
from striate.comparison.differences import GroupSums
from striate.comparison.result import Contribution
from striate.comparison.sample import Sample
from striate.counting.histograms import Statistics
from striate.counting.rows import RowBlock, Rows, in_sets, rows_of, to_pattern, with_sets
from striate.counting.sums import Sums
from striate.measures.measure import Measure
from striate.measures.problem import Problem
from striate.measures.target import Target
from striate.options.search import FindOptions
from striate.rules.rule import Rule
from striate.rules.selectors import Pattern, to_rules
from striate.subgroups.beam import Refiner
from striate.subgroups.cells import RuleCells
from striate.subgroups.goal import Goal
from striate.subgroups.segments import EVERYONE_ELSE
from striate.subgroups.significance import Excess
from striate.subgroups.standards import appraise

MAX_SUBGROUPS, MAX_SEGMENTS = 3, 7
MIN_PART = 0.05  # Of the difference, or of what was accounted for so far.
_MIN_SHARE_Z, _MIN_LEVEL_Z = 3.0, 3.0
_HITS_APPRAISED = 12
_MOSTLY = 0.5


def contributions(
    sample: Sample, subgroups: Mapping[int, Rule], shifted: Sequence[str], options: FindOptions
) -> tuple[Contribution, ...]:
    """`shifted` names the columns that differ between the groups. Only they can show a mix."""
    listed = [_Segment(rule, number) for number, rule in subgroups.items()]
    segments = [
        *(listed[index] for index in _nested_first(sample.rows, [*subgroups.values()])),
        _Segment(Rule(), None),
    ]
    if shifted:
        segments = _Splitter(sample, shifted, options).refined(segments)
    rules, indices = [own.rule for own in segments], range(len(segments))
    marked = with_sets(sample.rows, rows_of(sample.rows, rules), len(rules))
    parts = [in_sets([index], range(end)) for index in indices for end in (index, 0)]
    sums = GroupSums.of(sample.among(marked), parts)
    seen = sums.differences()[1:]
    return tuple(
        Contribution(
            text=rule.text if rule.conditions or len(rules) == 1 else EVERYONE_ELSE,
            rule=rule if rule.conditions else None,
            whole=seen[2 * index + 1].groups,
            subgroup=number,
            mix=mix,
            rate=rate,
            **dict(seen[2 * index]),
        )
        for index, (rule, number), mix, rate in zip(
            indices, segments, *_mix_and_rate(sums)[:, 1::2].tolist(), strict=True
        )
    )


class _Segment(NamedTuple):
    rule: Rule
    subgroup: int | None


def _mix_and_rate(sums: GroupSums) -> Floats:
    """Kitagawa's decomposition. A segment that one group lacks is all mix."""
    assert sums.sample.metric
    levels = np.nan_to_num(np.where(np.isnan(sums.levels), sums.levels[::-1], sums.levels))
    if sums.sample.metric.is_total:
        sizes, usual = sums.exposures * sums.sample.weight_unit, 0.0
    else:
        sizes, usual = sums.shares, levels[:, 0].mean()
    mix = (sizes[1] - sizes[0]) * (levels.mean(axis=0) - usual)
    return np.asarray(np.array([mix, (levels[1] - levels[0]) * sizes.mean(axis=0)]) + 0.0)


def _nested_first(rows: Rows, rules: Sequence[Rule]) -> list[int]:
    """An order in which a rule goes before an earlier one that holds most of its rows, which would leave it little."""
    if len(rules) < 2:
        return list(range(len(rules)))
    marked, indices = with_sets(rows, rows_of(rows, rules), len(rules)), range(len(rules))
    shared = marked.sizes([in_sets([one, other]) for one in indices for other in indices]).reshape(
        len(rules), -1
    )
    order: list[int] = []
    for index, own in enumerate(shared):
        is_around = (own > _MOSTLY * own[index]) & (shared.diagonal() > own[index])
        order.insert(next((at for at, other in enumerate(order) if is_around[other]), index), index)
    return order


@dataclass(frozen=True)
class _Mix(Measure):
    """The covariance of group and target that telling a set from the other rows takes out: the mix that it shows.

    For a total, a set that grew by more than the others matters even at the usual level, by `growth`.
    """

    statistics: Statistics
    growth: float
    name, micro_bins = "mix", 32

    def score(self, sums: Sums, whole: Sums) -> Floats:
        share = sums.weight / whole.weight
        excess = np.abs(sums.statistics - share[..., None] * whole.statistics)
        covariance = excess[..., 0] * (excess[..., 1] + self.growth * excess[..., 0])
        variance = np.where((share > 0) & (share < 1), sums.weight * (1 - share), np.inf)
        # A set ties with the other rows. The smaller one says more.
        return np.asarray(covariance / variance * (1 - 1e-3 * share))


class _Split(NamedTuple):
    """A narrower rule for some of a segment's rows, and the mix that it shows, in units of the figure."""

    rule: Rule
    gain: float


class _Splitter:
    def __init__(self, sample: Sample, shifted: Sequence[str], options: FindOptions) -> None:
        assert sample.metric
        levels, share, table = sample.levels, sample.share, sample.table

        def terms(shard: RowBlock) -> Floats:
            _, x, tame, g = shard.observed
            both = [x * (g - share), tame - x * np.where(g, levels[1], levels[0])]
            return np.stack(both, axis=1) * shard.is_active[:, None]

        def bounds(shard: RowBlock) -> Floats:
            return np.asarray(np.abs(terms(shard).T.copy()).max(axis=1, initial=1e-300))

        units = sample.rows.shards.reduce(bounds, lambda first, second: np.maximum(first, second))
        spread = share * (1 - share)
        growth = abs(levels.mean()) / (2 * spread) * units[0] / units[1] if sample.metric.is_total else 0.0
        measure = _Mix(Statistics(np.ones(2), lambda shard: terms(shard) / units), min(growth, 1e9))
        self._scale = units.prod() / spread / sample.exposure
        self._sample, self._table = sample, table.without(set(table.names) - set(shifted))
        self._problem = Problem.of(Target((), Rows(self._table, sample.rows.shards)), measure)
        self._is_total = sample.metric.is_total
        options = replace(options, max_values=min(options.max_values or 4, 4))
        self._goal = Goal(options, None, options.min_rows(sample.rows.count)).for_readers()

    def refined(self, segments: list[_Segment]) -> list[_Segment]:
        """Each split puts a narrower rule just before its segment's own."""
        splits = [self._best(segments, index) for index in range(len(segments))]
        shown = 0.0
        while len(segments) < MAX_SEGMENTS and any(splits):
            index, best = max(
                ((at, own) for at, own in enumerate(splits) if own), key=lambda pair: pair[1].gain
            )
            if best.gain < MIN_PART * max(abs(np.diff(self._sample.levels).item()), shown):
                break
            shown += best.gain
            segments = [*segments[:index], segments[index]._replace(rule=best.rule), *segments[index:]]
            splits[index : index + 1] = [self._best(segments, index), self._best(segments, index + 1)]
        return segments

    def _best(self, segments: Sequence[_Segment], index: int) -> _Split | None:
        sample, goal, rule = self._sample, self._goal, segments[index].rule
        if len(rule) > goal.options.depth:
            return None
        select = rows_of(sample.rows, [own.rule for own in segments[: index + 1]])

        def inside(shard: RowBlock) -> RowBlock:
            *before, own = select(shard)
            return replace(shard, active=own & ~np.bitwise_or.reduce([0 * own, *before], axis=0))

        builder = self._problem.builder.regrouped(inside)
        rows = builder.rows
        if rows.count < 2 * goal.min_rows:
            return None
        problem = replace(self._problem, builder=builder)
        hits = (
            own for own in Refiner(problem, goal).refinements([()]) if rows.count - own.rows >= goal.min_rows
        )
        if not (patterns := [hit.pattern for hit in islice(hits, _HITS_APPRAISED)]):
            return None
        cells = RuleCells.whole(problem)
        qualities, _, worth = np.array(appraise(cells.residuals(), goal, patterns)).T
        is_clear = self._are_clear(cells, patterns)
        if not is_clear.any():
            return None
        pattern = patterns[best := int((worth * is_clear).argmax())]
        narrower = rule & to_rules(self._table, [pattern])[0]
        # Two conditions on one column read better as one.
        if len(narrower.columns) < len(narrower) and (merged := to_pattern(sample.table, narrower)):
            [narrower] = to_rules(sample.table, [merged])
        return _Split(narrower, float(qualities[best] * self._scale))

    def _are_clear(self, cells: RuleCells, patterns: Sequence[Pattern]) -> Mask:
        """Whether each has another share of the groups and another level. For a total, the share will do."""
        excess = Excess.of(cells, patterns, self._sample.assignment)
        share_z, level_z = (np.abs(excess.sums) / np.sqrt(excess.variance.clip(1e-300))).T
        # That one month has five Sundays explains nothing, unless they are unlike other days.
        is_calendar = np.array([self._table.columns[own[0].column].is_cyclic for own in patterns])
        matters = (level_z >= _MIN_LEVEL_Z) | (self._is_total & ~is_calendar)
        return np.asarray(matters & (share_z >= _MIN_SHARE_Z * np.sqrt(excess.effects)))
