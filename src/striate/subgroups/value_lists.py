"""Every value of a column that has more than its codes tell apart: rare ones that stand out, and long lists.

A list that is chosen from thousands of values fits any target. So it is judged only by the rows that had no
part in choosing it, and only on what the listed rules leave, or it would pass for one of those.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import filterfalse
from math import log
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from striate.arrays import Array, Floats, Integers
from striate.counting.rows import RowBlock, Rows
from striate.data import buffers
from striate.data.column import MAX_BINS, Column
from striate.data.encoding import SAMPLE_ROWS
from striate.data.labels import Labels, to_labels
from striate.data.storage import TEMPORAL, Value, from_number, to_numbers
from striate.measures.problem import Problem
from striate.options.search import USUAL_MAX_VALUES
from striate.rules.selectors import Pattern, Selector
from striate.sampling.correlation import ALL_BUT_CONSTANT, Correlation
from striate.sampling.design import Design
from striate.sampling.detection import is_id_name
from striate.sampling.groupings import MAX_CLUSTERS, sort_keys
from striate.subgroups.cells import RuleCells
from striate.subgroups.distinct import MIN_GAIN_SHARE
from striate.subgroups.goal import Goal
from striate.subgroups.row_tests import (
    Distinction,
    adjusted_p,
    as_columns,
    level_of,
    main_statistics,
    surprise,
)

_CODE_NAME = re.compile(
    r"zip|postal|post.?code|plz|code|sku|product|article|store|shop|branch|(?<![a-z])item", re.IGNORECASE
)
_MEASUREMENT_NAME = re.compile(
    r"area|size|amount|price|cost|income|salary|time|duration|distance|length|weight|bytes", re.IGNORECASE
)
_MAX_RANGE = 4  # In interquartile ranges. Evenly spread numbers span 2.
_MANY_VALUES, MAX_VALUES = 50, 200_000
_MAX_UNNAMED = 16  # More columns of whole numbers than that are measurements.
_FEW_CODES, _TREND_GAIN = 4, 0.01
_FOLDS = 8
_PRIOR_ROWS = 10
_THRESHOLDS = 0.05 * 1.2 ** np.arange(24)  # In standard deviations of a row.
_MIN_KEPT = 0.5
_MAX_LISTED = 0.7  # The share of a column's rows in all its lists.
_MIN_LIST_SHARE = (
    0.1  # Of what the rules explain: a long list is much to read, and explains nothing by itself.
)
_TREND_PIECES, _MIN_PIECE = 50, 16

# The lanes of a tally. The last three are there for each statistic.
_ROWS, _WEIGHT, _EXCESS, _VARIANCE, _SQUARES = range(5)


class _Tally(NamedTuple):
    """`sums` is (values, folds, statistics, lanes). `reach` has each statistic's largest excess up and down."""

    values: Array
    sums: Floats
    reach: Floats

    def merged(self, other: _Tally) -> _Tally:
        if max(len(self.values), len(other.values)) > MAX_VALUES:
            return max(self, other, key=lambda own: len(own.values))
        if not (len(self.values) and len(other.values)):  # An empty part may have another type.
            return self if len(self.values) else other
        values, indices = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)
        sums = np.zeros((len(values), *self.sums.shape[1:]))
        sums[indices[: len(self.values)]] = self.sums
        sums[indices[len(self.values) :]] += other.sums
        return _Tally(values, sums, np.maximum(self.reach, other.reach))

    def sides(self, signs: Sequence[int]) -> Iterator[tuple[Floats, float]]:
        """For each statistic and direction: (values, folds, lanes) with the excess in that direction, and its reach."""
        for index in range(self.sums.shape[2]):
            for sign in signs:
                sums = self.sums[:, :, index].copy()
                sums[..., _EXCESS] *= sign
                yield sums, float(self.reach[int(sign < 0), index])


class _Group(NamedTuple):
    """Values, as indices into a tally. `gain` is a sum of squares."""

    members: Integers
    surprise: float
    log_rivals: float
    gain: float
    kept: float = 1.0


def with_value_lists(cells: RuleCells, goal: Goal) -> tuple[Problem | None, list[Distinction], list[str]]:
    """If any values stand out beside the listed rules, the problem with a column for them.

    Last come the names of the columns whose values were all looked at.
    """
    problem = cells.problem
    if not (indices := _many_valued(problem.table.columns)):
        return None, [], []
    order, gains = cells.gains(greedy=True)
    gain_of = {cells.listed[index]: gain for index, gain in zip(order, gains.tolist(), strict=True)}
    added, distinctions, searched = dict[int, Column](), list[Distinction](), []
    for index in indices:
        column = problem.table.columns[index]
        own = [pattern for pattern in gain_of if any(part.column == index for part in pattern)]
        trends = [pattern for pattern in own if _is_trend(pattern, index, column, gain_of[pattern])]
        if trends and not _CODE_NAME.search(column.name):
            continue
        rivals = [pattern for pattern in own if pattern not in trends]
        search = _ValueSearch.of(cells, goal, index, len(indices), gain_of, rivals)
        groups = search.groups()
        if groups is not None:
            searched.append(column.name)
        if groups:
            place = len(problem.table.columns) + len(added)
            added[place] = column.grouped([values for values, _, _ in groups])
            distinctions += [
                Distinction(place, (code, len(groups)), p, kept) for code, (_, p, kept) in enumerate(groups)
            ]
    if not added:
        return None, [], searched
    return problem.on(problem.target.rows.with_columns(added)), distinctions, searched


def _many_valued(columns: Sequence[Column]) -> list[int]:
    """Columns of labels, and of whole numbers that may be codes."""
    labels, named, unnamed = [], [], []
    for index, column in enumerate(columns):
        if column.bins < _MANY_VALUES:
            continue
        if column.kind == "nominal":
            labels.append(index)
        elif column.kind == "numeric" and not column.type.declared and column.type.storage not in TEMPORAL:
            seen = column.middles if column.distinct is None else column.distinct
            if column.type.storage == "integer" or (seen is not None and (seen == seen.round()).all()):
                if _CODE_NAME.search(column.name):
                    named.append(index)
                elif column.distinct is None and not _is_measurement(column):
                    unnamed.append(index)
    return sorted(labels + named + (unnamed if len(unnamed) <= _MAX_UNNAMED else []))


def _is_measurement(column: Column) -> bool:
    """Codes are not negative, and fill their range without a long tail or a bell's shape."""
    (low, high), edges = column.extremes, column.edges
    middle_half = edges[len(edges) * 3 // 4] - edges[len(edges) // 4]
    looks_measured = _MEASUREMENT_NAME.search(column.name) or high - low > _MAX_RANGE * middle_half
    return bool(low < 0 or (looks_measured and not is_id_name(column.name)))


def _is_trend(pattern: Pattern, index: int, column: Column, gain: float) -> bool:
    """Whether the rule shows that the column's order matters. A faint range may be a chance run of high codes."""
    is_wide = any(part.column == index and part.codes.bit_count() > _FEW_CODES for part in pattern)
    return column.is_ordered and is_wide and gain > _TREND_GAIN


@dataclass(frozen=True)
class _ValueSearch:
    """One column's values, against the rules that do not pick some of them. Gains are sums of squares."""

    cells: RuleCells
    goal: Goal
    index: int
    column_count: int
    min_gain: float
    min_list_gain: float

    @classmethod
    def of(
        cls,
        cells: RuleCells,
        goal: Goal,
        index: int,
        column_count: int,
        gain_of: Mapping[Pattern, float],
        rivals: Sequence[Pattern],
    ) -> _ValueSearch:
        """`rivals` are the listed rules that a list would replace."""
        weakest = min(gain_of.values()) if len(gain_of) == goal.options.top else 0.0
        floor, list_floor = max(MIN_GAIN_SHARE * cells.explained, weakest), _MIN_LIST_SHARE * cells.explained
        for pattern in rivals:
            cells, list_floor = cells.without(pattern), max(list_floor, gain_of[pattern] / goal.TERM_PRICE**2)
        squares = cells.squares
        return cls(cells, goal, index, column_count, floor * squares, max(floor, list_floor) * squares)

    @property
    def column(self) -> Column:
        return self.cells.problem.table.columns[self.index]

    def groups(self) -> list[tuple[list[Value], float, float]] | None:
        """The significant groups, with their p-values and `kept` shares. None if there are too many values."""
        column, problem = self.column, self.cells.problem
        rows = problem.builder.rows
        # The search itself has seen each value that has a code of its own.
        is_coarse = column.has_other or (column.is_ordered and column.distinct is None)
        are_codes = not column.is_ordered or _CODE_NAME.search(column.name)
        if rows.count > 2 * SAMPLE_ROWS and not (is_coarse and are_codes):
            sample = self._tally(rows, SAMPLE_ROWS)
            rare = self._rare(sample, self.min_gain * SAMPLE_ROWS / rows.count / 2) if is_coarse else ()
            if not (self._may_hold_lists(sample) or any(own.surprise > own.log_rivals for own in rare)):
                return []
        if len((tally := self._tally(rows)).values) > MAX_VALUES:
            return None
        design = self._design(len(tally.values))
        groups = list(self._rare(tally, self.min_gain)) if is_coarse else []
        if self._may_hold_lists(tally):
            groups = [*self._lists(self._in_folds(design)), *groups]
        groups = [group for group in groups if self._p(group) <= level_of(self.goal)]
        if not groups or problem.measure.reach(problem.builder, self.cells.moments.mean) is None:
            return []

        sizes, is_free = tally.sums[:, 0, 0, _ROWS], np.ones(len(tally.values), bool)
        found: list[tuple[list[Value], _Group]] = []
        for group in groups:
            members = group.members[is_free[group.members]]
            # The search counts a group as one value, so together they must keep to a limit that allows lists.
            is_too_long = USUAL_MAX_VALUES < self._max_values < len(members) + np.count_nonzero(~is_free)
            # The low values beside the high ones would be the same list over again.
            is_the_rest = (
                len(members) > 1 and sizes[~is_free].sum() + sizes[members].sum() > _MAX_LISTED * sizes.sum()
            )
            if len(members) and len(found) < MAX_BINS - 1 and not (is_too_long or is_the_rest):
                is_free[members] = False
                found.append((self._values(tally.values[members]), group))
        effects = self._effects([values for values, _ in found], design)
        return [
            (values, p, group.kept)
            for (values, group), effect in zip(found, effects.tolist(), strict=True)
            if (p := self._p(group, effect)) <= level_of(self.goal)
        ]

    def _p(self, group: _Group, effect: float = 1.0) -> float:
        return adjusted_p(group.surprise / effect, group.log_rivals + log(self.column_count))

    def _values(self, tallied: Array) -> list[Value]:
        storage = self.column.type.storage
        is_number = tallied.dtype != object
        return [from_number(value, storage) if is_number else value for value in tallied.tolist()]

    def _rare(self, tally: _Tally, min_gain: float) -> Iterator[_Group]:
        """The single values that stand out most."""
        sides = list(tally.sides(self.goal.signs))
        min_rows = self.goal.with_small_groups().min_rows
        for sums, reach in sides:
            rows, weight, excess, variance, squares = sums[:, 0].T
            if self.cells.problem.measure.is_uneven:
                variance = np.maximum(variance, squares - excess**2 / rows)
            gains = np.maximum(excess, 0) ** 2 / np.maximum(weight, 1e-300)
            at = np.flatnonzero((rows >= min_rows) & (gains > min_gain) & (excess**2 > 16 * variance))
            at = at[np.argsort(-gains[at], kind="stable")[:MAX_BINS]]
            surprises, rivals = surprise(excess[at], variance[at], rows[at], reach), len(sums) * len(sides)
            for index, own in zip(at.tolist(), surprises.tolist(), strict=True):
                yield _Group(np.array([index]), own, log(rivals), gains[index])

    def _may_hold_lists(self, tally: _Tally) -> bool:
        """Whether the values differ by more than chance, and by enough in all."""
        if self._max_values <= USUAL_MAX_VALUES:
            return False
        scale = self.cells.problem.builder.whole.weight / max(tally.sums[:, :, 0, _WEIGHT].sum(), 1e-300)
        for sums, _ in tally.sides([1]):
            rows, weight, excess, variance, squares = sums[:, 0].T
            weight = np.maximum(weight, 1e-300)
            between = ((excess**2 - squares) / weight).sum()
            by_chance = np.sqrt(2 * ((variance / weight) ** 2 @ (1 - 1 / np.maximum(rows, 1))))
            if between > 2 * by_chance and (between + by_chance) * scale > self.min_list_gain:
                return True
        return False

    @property
    def _max_values(self) -> int:
        """The usual limit is one on lists that are read value by value."""
        given = self.goal.options.max_values
        return MAX_VALUES if given in (None, USUAL_MAX_VALUES) else given or 0

    def _lists(self, tally: _Tally) -> Iterator[_Group]:
        sides = list(tally.sides(self.goal.signs))
        for sums, reach in sides:
            whole = sums.sum(axis=(0, 1))
            prior = _PRIOR_ROWS * whole[_WEIGHT] / whole[_ROWS]
            thresholds = _THRESHOLDS * np.sqrt(whole[_SQUARES] * whole[_ROWS]) / whole[_WEIGHT]

            totals = sums.sum(axis=1, keepdims=True)
            grades = _grades(totals, prior, thresholds)
            sizes = np.bincount(grades[:, 0], minlength=len(thresholds) + 1)[::-1].cumsum()[-2::-1]
            seen = _above(grades, totals)
            # Each fold is scored on the list of all other folds for the estimate. For the test it is scored on that
            # of the earlier folds, which makes the sum a martingale.
            unseen = _above(_grades(totals - sums, prior, thresholds), sums)
            in_turn = _above(_grades(sums.cumsum(axis=1) - sums, prior, thresholds), sums)

            shift, own_shift = (own[_EXCESS] / np.maximum(own[_WEIGHT], 1e-300) for own in (unseen, seen))
            kept = shift / np.maximum(own_shift, 1e-300)
            gains = shift * unseen[_EXCESS] / np.maximum(1 - unseen[_WEIGHT] / whole[_WEIGHT], 0.5)
            is_allowed = (kept >= _MIN_KEPT) & (sizes > 0) & (sizes <= self._max_values)
            is_allowed &= (seen[_ROWS] >= self.goal.with_small_groups().min_rows) & (
                2 * seen[_ROWS] <= whole[_ROWS]
            )
            best = int((gains * is_allowed).argmax())
            if is_allowed[best] and sizes[best] > USUAL_MAX_VALUES and gains[best] > self.min_list_gain:
                variance = np.maximum(in_turn[_VARIANCE], in_turn[_SQUARES])
                yield _Group(
                    np.flatnonzero(grades[:, 0] > best),
                    float(surprise(in_turn[_EXCESS], variance, in_turn[_ROWS], reach).max()),
                    log(len(thresholds) * len(sides)),
                    float(gains[best]),
                    min(float(kept[best]), 1.0),
                )

    def _design(self, values: int) -> Design:
        """Rows of a zip code are alike if some codes stand out, which must not be held against that finding.

        Units that the user named, or that are customers, stay whole even if they are this column's values.
        """
        design, name = self.cells.design, self.column.name
        if not (_CODE_NAME.search(name) or not (self.column.is_ordered or is_id_name(name))):
            return design

        def is_by_value(own: Correlation) -> bool:
            grouping, units = own.clusters.grouping, own.clusters.count
            is_same = name == grouping.name or (
                name in grouping.columns and units < min(1.1 * values, MAX_CLUSTERS)
            )
            return is_same and not grouping.is_declared and own.share < ALL_BUT_CONSTANT

        return replace(design, correlations=tuple(filterfalse(is_by_value, design.correlations)))

    def _in_folds(self, design: Design) -> _Tally:
        """The values join the rows' content, since the draws must not depend on the order of rows with equal codes."""
        types = [self.column.type._replace(kind="nominal")]
        rows = self.cells.problem.builder.rows.map(
            lambda shard: replace(shard, clusters=(*shard.clusters, sort_keys(shard.block.values(types)[0])))
        )
        return self._tally(rows, draws=design.draws(rows, "folds of values"))

    def _effects(self, groups: Sequence[Sequence[Value]], design: Design) -> Floats:
        if not design.correlations:
            return np.ones(len(groups))
        rows = self.cells.problem.builder.rows.with_columns({self.index: self.column.grouped(groups)})
        patterns: list[Pattern] = [(Selector(self.index, 1 << code),) for code in range(len(groups))]
        return design.effects_against_rest(rows, patterns)

    def _tally(
        self, rows: Rows, size: int | None = None, draws: Callable[[RowBlock], Floats] | None = None
    ) -> _Tally:
        """Of about `size` rows, or of all. With `draws`, in folds."""
        cells, column, slot = self.cells, self.column, rows.table.slots[self.index]
        moments, measure = cells.moments, cells.problem.measure
        statistics = main_statistics(cells.overall.variance)
        means, variances = moments.mean[:, statistics], moments.variance[:, statistics]
        floors = None
        if rows.table.weighted:  # Weights may go with the columns or with the target.
            counts = np.maximum(cells.moments_of([()], power=0).weight[0], 1)[:, None]
            floors = cells.moments_of([()], power=2)[0].squares_about(moments.mean)[:, statistics] / counts
        folds = _FOLDS if draws else 1

        def take(shard: RowBlock, at: Integers) -> _Tally:
            values, indices = _indexed(shard, column, slot, at)
            if not (is_present := indices >= 0).all():
                at, indices = at[is_present], indices[is_present]
            own = shard.cells.take(at) if len(shard.cells) else np.zeros(len(at), int)
            excess = as_columns(measure.statistics_at(shard, at), statistics) - means.take(own, axis=0)
            variance, weights = variances.take(own, axis=0), None
            if floors is not None:
                weights = shard.weights[at]
                excess *= weights[:, None]
                variance = np.maximum(variance * weights[:, None] ** 2, floors[own])
            keys = indices * folds + (draws(shard)[at] * folds).astype(int) if draws else indices
            sums: Floats = np.empty((len(values) * folds, len(statistics), 5))
            sums[..., _WEIGHT] = sums[..., _ROWS] = np.bincount(keys, None, len(sums))[:, None]
            if weights is not None:
                sums[..., _WEIGHT] = np.bincount(keys, weights, len(sums))[:, None]
            for lane, addends in ((_EXCESS, excess), (_VARIANCE, variance), (_SQUARES, excess**2)):
                for index, addend in enumerate(addends.T):
                    sums[:, index, lane] = np.bincount(keys, addend, len(sums))
            sums = sums.reshape(len(values), folds, len(statistics), 5)
            is_seen = sums[:, :, 0, _ROWS].any(axis=1)
            reach = np.stack([excess.max(axis=0, initial=0), -excess.min(axis=0, initial=0)])
            return _Tally(values[is_seen], sums[is_seen], reach)

        if size:
            tally = reduce(_Tally.merged, rows.sample(size, rows.table.options.seed, take))
        else:
            tally = rows.shards.reduce(
                lambda shard: take(shard, np.flatnonzero(shard.is_active)), _Tally.merged
            )
        return _without_trend(tally) if column.is_ordered and len(tally.values) else tally


def _indexed(shard: RowBlock, column: Column, slot: int, at: Integers) -> tuple[Array, Integers]:
    """Some values in order, and the index among them for each of these rows; -1 for a missing one."""
    if not (column.is_ordered or column.has_other):
        read = Labels(shard.block.codes[slot], [*column.levels, None])
    elif column.is_ordered and column.type.storage != "text":
        numbers, missing = to_numbers(shard.block.read([column.source]).column(0), column.name)
        encoded = pc.dictionary_encode(buffers.from_numbers(numbers.take(at) + 0))  # Without -0.0.
        values, places = np.unique(buffers.view(encoded.dictionary, numbers.dtype), return_inverse=True)
        indices = places.take(buffers.view(encoded.indices, np.int32))
        return values, indices if missing is None else np.where(missing[at], -1, indices)
    else:
        read = to_labels(shard.block.read([column.source]).column(0), column.name)
    levels = sorted(level for level in read.levels if level is not None)
    place_of: dict[Value | None, int] = {level: index for index, level in enumerate(levels)}
    indices = np.array([place_of.get(level, -1) for level in read.levels], np.int64)
    return np.array(levels, object), indices.take(read.indices.take(at))


def _without_trend(tally: _Tally) -> _Tally:
    """What neighbouring numbers share is a matter for a range."""
    values, sums = tally.values, tally.sums
    ranks = np.arange(len(values))
    if values.dtype == object:
        ranks[to_numbers(buffers.strings(values.tolist()), "").values.argsort(kind="stable")] = ranks.copy()
    pieces = ranks * max(min(_TREND_PIECES, len(values) // _MIN_PIECE), 1) // len(values)
    weights = sums[:, :, 0, _WEIGHT].sum(axis=1)
    says = np.minimum(weights, np.median(weights))  # One frequent value must not set its neighbours' level.
    for index in range(sums.shape[2]):
        means = sums[:, :, index, _EXCESS].sum(axis=1) / weights
        levels = (np.bincount(pieces, says * means) / np.bincount(pieces, says))[pieces, None]
        own = sums[:, :, index]
        shifts = levels * own[..., _WEIGHT]
        own[..., _SQUARES] += shifts * (shifts - 2 * own[..., _EXCESS]) / np.maximum(own[..., _ROWS], 1)
        own[..., _EXCESS] -= shifts
    return tally


def _grades(sums: Floats, prior: float, thresholds: Floats) -> Integers:
    """How many thresholds each mean exceeds, once it is drawn towards 0 by the weight of a few usual rows."""
    return np.searchsorted(thresholds, sums[..., _EXCESS] / (sums[..., _WEIGHT] + prior))


def _above(grades: Integers, sums: Floats) -> Floats:
    """(lanes, thresholds): the total of the sums whose grades exceed each threshold."""
    lanes = [
        np.bincount(grades.ravel(), lane.ravel(), len(_THRESHOLDS) + 1) for lane in np.moveaxis(sums, -1, 0)
    ]
    return np.array(lanes)[:, ::-1].cumsum(axis=1)[:, -2::-1]
