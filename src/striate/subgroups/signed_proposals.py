"""The best conditions on every column for a signed measure, found exactly and in close to linear time.

A set of rows has an excess, the sum of its deviations from the mean, and its score is that excess over
the root of a parabola in its weight. The kernels compare signed squares of scores, and so need no roots.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Floats, Integers
from striate.counting.sums import Sums
from striate.data.column import CODE_COUNT, CODE_SET_WORDS
from striate.measures.measure import Parabola
from striate.measures.problem import Problem
from striate.measures.signed import mean_of
from striate.rules.selectors import Pattern
from striate.runtime.kernel import inlined, kernel
from striate.runtime.threads import parallel_map, shares, threads_for
from striate.subgroups.goal import CHOICES_IN_A_COLUMN, Goal
from striate.subgroups.proposals import Proposals, Proposer

_SKIPPED, _ORDERED, _ROUGH, _NOMINAL, _NOMINAL_WITH_OTHER = range(5)
_BINS_WORTH_A_THREAD = 15_000
_BLOCK = 8
# The fields of a column's compact histogram, and those of a proposal.
_WEIGHT, _ROWS, _TOTAL, _EXCESS, _CODE = range(5)
_PARENT, _COLUMN, _NEGATED, _SET = range(4)


class _Objective(NamedTuple):
    """What is maximised, and under which limits. `first_lane` is the lane of the statistic."""

    mean: float
    parabola: Parabola
    min_rows: float
    min_weight: float
    max_values: int
    first_lane: int


def signed_proposer(problem: Problem, parabola: Parabola, goal: Goal, with_ordered: bool) -> Proposer:
    table, whole = problem.table, problem.builder.whole
    modes = np.where(goal.is_rough(table), _ROUGH, _ORDERED) * with_ordered
    for index in np.flatnonzero(~table.is_ordered).tolist():
        modes[index] = _NOMINAL + table.columns[index].has_other
    min_rows = float(goal.min_rows)
    min_weight = 0.0 if table.weighted else min_rows
    objective = _Objective(mean_of(whole), parabola, min_rows, min_weight, goal.max_values, whole.first)
    signs = np.array(goal.signs, float)
    max_proposals = 8 * len(modes) + int(np.diff(table.offsets)[modes >= _NOMINAL].sum())

    def propose(patterns: Sequence[Pattern], histograms: Sums) -> Proposals:
        def of_parents(span: tuple[int, int]) -> Proposals:
            capacity = max_proposals * (span[1] - span[0])
            found = np.empty((capacity, _SET + CODE_SET_WORDS), np.int64)
            sums = np.empty((capacity, histograms.lanes.shape[2]))
            count = _propose(histograms.lanes, span, table.offsets, modes, signs, objective, found, sums)
            found = found[:count]
            return Proposals(
                found[:, _PARENT],
                found[:, _COLUMN],
                found[:, _SET:].view(np.uint64),
                found[:, _NEGATED],
                histograms.holding(sums[:count]),
            )

        threads = threads_for(histograms.rows.size, _BINS_WORTH_A_THREAD)
        return Proposals.joined(parallel_map(of_parents, shares(len(patterns), threads)))

    return propose


@kernel
def _propose(
    lanes: Floats,
    parents: tuple[int, int],
    offsets: Integers,
    modes: Integers,
    signs: Floats,
    objective: _Objective,
    found: Integers,
    sums: Floats,
) -> int:
    """Fill `found` and `sums` with the proposals for a range of parents, and return their count."""
    # Bin b of `bins` is at index b + 1, so that index b of `prefixes` totals the bins before it.
    bins, prefixes = np.zeros((5, CODE_COUNT + 1)), np.zeros((4, CODE_COUNT + 1))
    scratch = np.empty((2, CODE_COUNT + 1))
    listed, chosen = np.empty((3, CODE_COUNT), np.int64), np.empty((3, 2), np.int64)
    count, mean = 0, objective.mean
    for parent in range(parents[0], parents[1]):
        piece_rows = lanes[parent, : offsets[1], objective.first_lane - 1].sum() / CHOICES_IN_A_COLUMN
        for column in range(len(modes)):
            if modes[column] == _SKIPPED:
                continue
            has_other = modes[column] == _NOMINAL_WITH_OTHER
            histogram = lanes[parent, offsets[column] : offsets[column + 1]]
            is_rough, missing, start = modes[column] == _ROUGH, len(histogram) - 1, count
            size = _compact(histogram, objective, piece_rows * is_rough, bins, prefixes)
            if size and histogram[missing, objective.first_lane - 1]:
                count = _add_run(found, count, missing, missing + 1)
                count = _add_run(found, count, 0, missing)
            for sign in signs[: len(signs) if size > 1 else 0]:
                for index in range(size + 1):
                    bins[_EXCESS, index] = sign * (bins[_TOTAL, index] - mean * bins[_WEIGHT, index])
                    prefixes[_EXCESS, index] = sign * (
                        prefixes[_TOTAL, index] - mean * prefixes[_WEIGHT, index]
                    )
                if modes[column] < _NOMINAL:
                    for run in range(_best_runs(prefixes, size, objective, scratch, chosen)):
                        first, stop = chosen[run, 0], chosen[run, 1]
                        above = bins[_CODE, first] + 1 if is_rough else bins[_CODE, first + 1]
                        low = int(above) if first else 0
                        high = int(bins[_CODE, stop]) + 1 if stop < size else missing
                        count = _add_run(found, count, low, high)
                elif size > 2 or has_other:
                    # "Other" is the last code. It can never be listed.
                    listable = size - (has_other and bins[_CODE, size] == missing - 1)
                    present, keys = prefixes[:, size], scratch[0]
                    count = _best_sets(
                        bins, present, listable, missing, objective, keys, listed, found, count
                    )
            for index in range(1, size + 1 if modes[column] >= _NOMINAL and size > 1 else 0):
                code = int(bins[_CODE, index])
                if bins[_ROWS, index] >= objective.min_rows and code < missing - has_other:
                    count = _add_run(found, count, code, code + 1)
            for entry in range(start, count):
                found[entry, _PARENT], found[entry, _COLUMN] = parent, column
                _sum_codes(bins, size, histogram, found[entry, _SET:], objective.first_lane, sums[entry])
    return count


@inlined
def _compact(
    histogram: Floats, objective: _Objective, piece_rows: float, bins: Floats, prefixes: Floats
) -> int:
    """Join the present bins into pieces of more than `piece_rows`, each with its last code. Return their count."""
    size, weight, rows, total, lane = np.uint64(1), 0.0, 0.0, 0.0, np.uint64(objective.first_lane)
    enough = piece_rows
    for code in range(len(histogram) - 1):
        weight += histogram[code, 0]
        rows += histogram[code, lane - np.uint64(1)]
        total += histogram[code, lane]
        prefixes[_WEIGHT, size], prefixes[_ROWS, size], prefixes[_TOTAL, size] = weight, rows, total
        bins[_CODE, size] = code
        is_full = rows > enough
        size += np.uint64(is_full)
        enough = rows + piece_rows if is_full else enough
    count = np.int64(size) - (rows == prefixes[_ROWS, size - np.uint64(1)])
    for field in range(_EXCESS):
        for index in range(np.uint64(count)):
            bins[field, index + np.uint64(1)] = prefixes[field, index + np.uint64(1)] - prefixes[field, index]
    return count  # type: ignore[no-any-return]


@inlined
def _add_run(found: Integers, count: int, start: int, stop: int) -> int:
    found[count, _NEGATED] = 0
    for word in range(CODE_SET_WORDS):
        found[count, _SET + word] = _bits_below(stop - 64 * word) & ~_bits_below(start - 64 * word)
    return count + 1


@inlined
def _bits_below(index: int) -> int:
    return 0 if index <= 0 else -1 if index >= 64 else (1 << index) - 1


@inlined
def _sum_codes(
    bins: Floats, size: int, histogram: Floats, words: Integers, first_lane: int, sums: Floats
) -> None:
    missing = len(histogram) - 1
    is_missing = words[missing >> 6] >> (missing & 63) & 1
    for lane in range(len(sums)):
        sums[lane] = histogram[missing, lane] * is_missing
    weight, rows, total = 0.0, 0.0, 0.0
    for index in range(1, size + 1):
        code = np.uint8(bins[_CODE, index])
        member = words[code >> 6] >> (code & 63) & 1
        weight += member * bins[_WEIGHT, index]
        rows += member * bins[_ROWS, index]
        total += member * bins[_TOTAL, index]
    if not is_missing:
        sums[0], sums[first_lane - 1], sums[first_lane] = weight, rows, total


@inlined
def _variance(weight: float, objective: _Objective) -> float:
    return max(
        objective.parabola[0] + weight * (objective.parabola[1] + weight * objective.parabola[2]), 1e-300
    )


@inlined
def _merit(excess: float, weight: float, rows: float, objective: _Objective) -> float:
    return excess * abs(excess) / _variance(weight, objective) if rows >= objective.min_rows else -np.inf


@kernel
def _best_runs(prefixes: Floats, size: int, objective: _Objective, scratch: Floats, chosen: Integers) -> int:
    """The best run from the left, the best to the right, and the best between if it beats both."""
    weight, rows, excess = prefixes[_WEIGHT], prefixes[_ROWS], prefixes[_EXCESS]
    left, right = scratch[0], scratch[1]
    for cut in range(size):
        left[cut] = _merit(excess[cut], weight[cut], rows[cut], objective)
        right[cut] = _merit(
            excess[size] - excess[cut], weight[size] - weight[cut], rows[size] - rows[cut], objective
        )
    count, best = 0, 0.0
    for side in range(2):
        merit, at = -np.inf, 0
        for cut in range(1, size):
            if scratch[side, cut] > merit:
                merit, at = scratch[side, cut], cut
        if at:
            chosen[count, 0], chosen[count, 1] = (at, size) if side else (0, at)
            count, best = count + 1, max(best, merit)

    # Branch and bound over blocks of starts and of stops. The parabola opens downward, so within a
    # range of weights it is least at one end.
    lowest, highest, blocks, between = scratch[0], scratch[1], (size + _BLOCK - 2) // _BLOCK, 0
    for block in range(blocks):
        lowest[block], highest[block] = np.inf, -np.inf
        for cut in range(1 + block * _BLOCK, min(1 + (block + 1) * _BLOCK, size)):
            lowest[block], highest[block] = min(lowest[block], excess[cut]), max(highest[block], excess[cut])
    for first in range(blocks):
        starts = np.uint64(1 + first * _BLOCK), np.uint64(min((first + 1) * _BLOCK, size - 1))
        for last in range(blocks - 1, first - 1, -1):
            stops = np.uint64(1 + last * _BLOCK), np.uint64(min((last + 1) * _BLOCK, size - 1))
            if rows[stops[1]] - rows[starts[0]] < objective.min_rows:
                break
            gain = max(highest[last] - lowest[first], 0.0)
            lightest = max(weight[stops[0]] - weight[starts[1]], objective.min_weight)
            heaviest = weight[stops[1]] - weight[starts[0]]
            if gain * gain <= best * min(_variance(lightest, objective), _variance(heaviest, objective)):
                continue
            for start in range(starts[0], starts[1] + np.uint64(1)):
                for stop in range(stops[0], stops[1] + np.uint64(1)):
                    gain = excess[stop] - excess[start]
                    variance = _variance(weight[stop] - weight[start], objective)
                    if gain * abs(gain) > best * variance and rows[stop] - rows[start] >= objective.min_rows:
                        best, between = gain * gain / variance * (1 + 1e-14), 1
                        chosen[count, 0], chosen[count, 1] = start, stop
    return count + between


@kernel
def _best_sets(
    bins: Floats,
    present: Array,
    size: int,
    codes: int,
    objective: _Objective,
    keys: Floats,
    listed: Integers,
    found: Integers,
    count: int,
) -> int:
    """The best "in" and the best "not in" among the first `size` bins.

    Without limits, the best set holds the values whose means are highest. A limit on the values listed
    or on the size can rule that out, so values are also ranked by the score's gradient at the best set.
    """
    merits, lengths = [-np.inf, -np.inf], [0, 0]
    order, max_length = listed[2], min(objective.max_values, size)
    for negated in range(2):
        side, price = 1.0 - 2.0 * negated, 0.0
        for attempt in range(5 if max_length < size - 1 or objective.min_rows > 1 else 1):
            for index in range(1, size + 1):
                excess, weight = bins[_EXCESS, index], bins[_WEIGHT, index]
                key = side * (excess - price * weight if attempt else excess / max(weight, 1e-300))
                rank = min(index - 1, max_length)
                while rank > 0 and keys[rank - 1] < key:
                    keys[rank], order[rank] = keys[rank - 1], order[rank - 1]
                    rank -= 1
                keys[rank], order[rank] = key, index
            excess = present[_EXCESS] * negated
            weight = present[_WEIGHT] * negated
            rows = present[_ROWS] * negated
            earlier_price, price = price, 0.0
            best_here = -np.inf
            for length in range(1, max_length + 1):
                index = order[length - 1]
                excess += side * bins[_EXCESS, index]
                weight += side * bins[_WEIGHT, index]
                rows += side * bins[_ROWS, index]
                merit = _merit(excess, weight, rows, objective) if rows < present[_ROWS] else -np.inf
                if merit > best_here and attempt:
                    slope = objective.parabola[1] + 2 * weight * objective.parabola[2]
                    best_here, price = merit, excess * slope / (2 * _variance(weight, objective))
                if merit > merits[negated] + 1e-14 * abs(merit):
                    merits[negated], lengths[negated] = merit, length
                    for rank in range(length):
                        listed[negated, rank] = order[rank]
            if attempt and price == earlier_price:
                break
    for negated in range(2):
        # Where both wordings give the same set, the shorter one does.
        is_twin = abs(merits[0] - merits[1]) <= 1e-12 * abs(merits[0])
        is_longer = lengths[negated] + 0.5 * negated > lengths[1 - negated] + 0.5 * (1 - negated)
        if lengths[negated] + negated > 1 and not (is_twin and is_longer and lengths[1 - negated]):
            _add_run(found, count, 0, codes * negated)
            for index in listed[negated, : lengths[negated]]:
                code = int(bins[_CODE, index])
                found[count, _SET + (code >> 6)] ^= 1 << (code & 63)
            found[count, _NEGATED] = negated
            count += 1
    return count
