"""The best conditions on every column for a signed measure, found exactly and in close to linear time.

A set of rows has an excess, the sum of its deviations from the mean, and its score is that excess over
the root of a parabola in its weight. The kernels compare signed squares of scores, and so need no roots.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats, Integers, Mask
from striate.counting.sums import Sums
from striate.data.column import CODE_COUNT, CODE_SET_WORDS
from striate.measures.measure import Parabola
from striate.measures.problem import Problem
from striate.measures.signed import mean_of
from striate.rules.selectors import Pattern
from striate.runtime.kernel import inlined, int64, lean_kernel, uint64
from striate.runtime.threads import parallel_map, shares, threads_for
from striate.subgroups.goal import CHOICES_IN_A_COLUMN, Goal
from striate.subgroups.proposals import COLUMN, NEGATED, PARENT, SET, Proposals, Proposer

_BINS_WORTH_A_THREAD = 6_000
_BLOCK = 8
# The rows of the scratch space. The first four are prefix sums over a column's pieces.
_WEIGHT, _ROWS, _TOTAL, _EXCESS, _CODE, _FIRST, _SECOND, _THIRD = range(8)


class _Objective(NamedTuple):
    """What is maximised, and under which limits. `first_lane` is the lane of the statistic."""

    mean: float
    parabola: Parabola
    min_rows: float
    min_weight: float
    max_values: int
    first_lane: int
    first_sign: int
    last_sign: int
    with_ordered: bool


def signed_proposer(problem: Problem, parabola: Parabola, goal: Goal, with_ordered: bool) -> Proposer:
    table, whole, signs = problem.table, problem.builder.whole, goal.signs
    kinds = table.is_ordered, goal.is_rough(table), table.has_other
    min_rows = float(goal.min_rows)
    limits = min_rows, 0.0 if table.weighted else min_rows, goal.max_values
    objective = _Objective(mean_of(whole), parabola, *limits, whole.first, signs[0], signs[-1], with_ordered)
    max_proposals = 8 * len(table.columns) + table.nominal_bins

    def propose(patterns: Sequence[Pattern], histograms: Sums) -> Proposals:
        lanes = histograms.lanes

        def of_share(span: tuple[int, int]) -> Proposals:
            capacity = max_proposals * (2 + (span[1] - span[0]) // len(table.columns))
            found = (
                np.empty((capacity, SET + CODE_SET_WORDS), np.int64),
                np.empty((capacity, lanes.shape[2])),
            )
            scratch = np.zeros((_THIRD + 1, CODE_COUNT + 1)), np.empty((4, CODE_COUNT), np.int64)
            count = _propose(lanes, span, table.offsets, kinds, objective, scratch, found)
            return Proposals(found[0][:count], histograms.holding(found[1][:count]))

        threads = threads_for(len(lanes) * lanes.shape[1], _BINS_WORTH_A_THREAD)
        return Proposals.joined(parallel_map(of_share, shares(len(lanes) * len(table.columns), threads)))

    return propose


@lean_kernel
def _propose(
    lanes: Floats,
    span: tuple[int, int],
    offsets: Integers,
    kinds: tuple[Mask, Mask, Mask],
    objective: _Objective,
    scratch: tuple[Floats, Integers],
    found: tuple[Integers, Floats],
) -> int:
    """Fill `found` with the conditions and their sums, and return their count.

    `span` is a range among all columns of all parents. `kinds` say which are ordered, rough, and have "other".
    """
    (pieces, chosen), (conditions, sums), lane = scratch, found, objective.first_lane
    count, piece_rows = int64(0), 0.0
    for entry in range(span[0], span[1]):
        parent, column = entry // (len(offsets) - 1), entry % (len(offsets) - 1)
        if entry == span[0] or column == 0:
            piece_rows = 0.0
            for code in range(offsets[1]):
                piece_rows += lanes[parent, code, lane - 1]
            piece_rows /= CHOICES_IN_A_COLUMN
        is_ordered, is_rough, has_other = kinds[0][column], kinds[1][column], kinds[2][column]
        if is_ordered and not objective.with_ordered:
            continue
        histogram, start = lanes[parent, offsets[column] : offsets[column + 1]], count
        size, missing = _compact(histogram, lane, piece_rows * is_rough, pieces), len(histogram) - 1
        if size and histogram[missing, lane - 1]:
            _set_run(conditions, count, missing, missing + 1)
            for own in range(lane + 1):
                sums[count, own] = histogram[missing, own]
            count = _add_run(found, count + 1, int64(0), missing, pieces, int64(0), size, lane)
        for sign in range(objective.first_sign, objective.last_sign - 1 if size > 1 else 2, -2):
            for index in range(size + 1):
                excess = pieces[_TOTAL, index] - objective.mean * pieces[_WEIGHT, index]
                pieces[_EXCESS, index] = sign * excess
            for run in range(_best_runs(pieces, size, objective, chosen) if is_ordered else 0):
                first, stop = chosen[0, run], chosen[1, run]
                above = pieces[_CODE, first] + 1 if is_rough else pieces[_CODE, first + 1]
                low = int64(above) if first else 0
                high = int64(pieces[_CODE, stop]) + 1 if stop < size else missing
                count = _add_run(found, count, low, high, pieces, first, stop, lane)
            if not is_ordered and (size > 2 or has_other):
                # "Other" is the last code. It can never be listed.
                listable = size - (has_other and pieces[_CODE, size] == missing - 1)
                count = _best_sets(pieces, size, listable, missing, objective, chosen, found, count)
        for index in range(size if not is_ordered and size > 1 else 0):
            code = int64(pieces[_CODE, index + 1])
            if histogram[code, lane - 1] >= objective.min_rows and code < missing - has_other:
                count = _add_run(found, count, code, code + 1, pieces, index, index + 1, lane)
        for index in range(start, count):
            conditions[index, PARENT], conditions[index, COLUMN] = parent, column
    return count


@inlined
def _compact(histogram: Floats, first_lane: int, piece_rows: float, pieces: Floats) -> int:
    """Join the present bins into pieces of more than `piece_rows`, and return their count.

    Piece p ends with the code at index p + 1, where the prefixes total it and all before it.
    """
    size, weight, rows, total, lane = uint64(1), 0.0, 0.0, 0.0, uint64(first_lane)
    enough = piece_rows
    for code in range(uint64(len(histogram) - 1)):
        weight += histogram[code, 0]
        rows += histogram[code, lane - uint64(1)]
        total += histogram[code, lane]
        pieces[_WEIGHT, size], pieces[_ROWS, size], pieces[_TOTAL, size] = weight, rows, total
        pieces[_CODE, size] = int64(code)
        is_full = rows > enough
        size += uint64(is_full)
        enough = rows + piece_rows if is_full else enough
    return int64(size) - int64(rows == pieces[_ROWS, size - uint64(1)])


@inlined
def _add_run(
    found: tuple[Integers, Floats],
    count: int,
    low: int,
    high: int,
    pieces: Floats,
    first: int,
    stop: int,
    lane: int,
) -> int:
    """The codes from `low` up to `high`, which are the pieces from `first` up to `stop`."""
    _set_run(found[0], count, low, high)
    found[1][count, 0] = pieces[_WEIGHT, stop] - pieces[_WEIGHT, first]
    found[1][count, lane - 1] = pieces[_ROWS, stop] - pieces[_ROWS, first]
    found[1][count, lane] = pieces[_TOTAL, stop] - pieces[_TOTAL, first]
    return count + 1


@inlined
def _set_run(conditions: Integers, index: int, low: int, high: int) -> None:
    conditions[index, NEGATED] = 0
    for word in range(CODE_SET_WORDS):
        conditions[index, SET + word] = _bits_below(high - 64 * word) & ~_bits_below(low - 64 * word)


@inlined
def _bits_below(index: int) -> int:
    return 0 if index <= 0 else -1 if index >= 64 else (1 << index) - 1


@inlined
def _variance(weight: float, objective: _Objective) -> float:
    return max(
        objective.parabola[0] + weight * (objective.parabola[1] + weight * objective.parabola[2]), 1e-300
    )


@inlined
def _merit(excess: float, weight: float, rows: float, objective: _Objective) -> float:
    return excess * abs(excess) / _variance(weight, objective) if rows >= objective.min_rows else -np.inf


@lean_kernel
def _best_runs(pieces: Floats, size: int, objective: _Objective, chosen: Integers) -> int:
    """The best run from the left, the best to the right, and the best between if it beats both.

    Returns their count. Their first pieces are in `chosen[0]`, and those after their last in `chosen[1]`.
    """
    weight, rows, excess = pieces[_WEIGHT], pieces[_ROWS], pieces[_EXCESS]
    left, right, one, end = pieces[_FIRST], pieces[_SECOND], uint64(1), uint64(size)
    all_excess, all_weight, all_rows = excess[end], weight[end], rows[end]
    for cut in range(one, end):
        left[cut] = _merit(excess[cut], weight[cut], rows[cut], objective)
    for cut in range(one, end):
        right[cut] = _merit(
            all_excess - excess[cut], all_weight - weight[cut], all_rows - rows[cut], objective
        )
    count, best = 0, 0.0
    for side in range(2):
        merits, merit, at = right if side else left, -np.inf, uint64(0)
        for cut in range(one, end):
            if merits[cut] > merit:
                merit, at = merits[cut], cut
        if at:
            chosen[0, count], chosen[1, count] = (at, end) if side else (uint64(0), at)
            count, best = count + 1, max(best, merit)

    # Branch and bound over blocks of starts and of stops. `ahead` is the highest excess from a block on.
    lowest, highest, ahead = pieces[_FIRST], pieces[_SECOND], pieces[_THIRD]
    blocks, between, top = (size + _BLOCK - 2) // _BLOCK, 0, -np.inf
    for block in range(blocks - 1, -1, -1):
        low, high = np.inf, -np.inf
        for cut in range(uint64(1 + block * _BLOCK), uint64(min(1 + (block + 1) * _BLOCK, size))):
            low, high = excess[cut] if excess[cut] < low else low, excess[cut] if excess[cut] > high else high
        top = max(top, high)
        lowest[block], highest[block], ahead[block] = low, high, top
    for first in range(blocks):
        starts = uint64(1 + first * _BLOCK), uint64(min((first + 1) * _BLOCK, size - 1))
        if not _may_beat(best, ahead[first] - lowest[first], 0.0, all_weight - weight[starts[0]], objective):
            continue
        for last in range(blocks - 1, first - 1, -1):
            stops = uint64(1 + last * _BLOCK), uint64(min((last + 1) * _BLOCK, size - 1))
            if rows[stops[1]] - rows[starts[0]] < objective.min_rows:
                break
            near, far, high = weight[stops[0]], weight[stops[1]], highest[uint64(last)]
            gain = high - lowest[uint64(first)]
            if not _may_beat(best, gain, near - weight[starts[1]], far - weight[starts[0]], objective):
                continue
            for start in range(starts[0], starts[1] + one):
                if not _may_beat(
                    best, high - excess[start], near - weight[start], far - weight[start], objective
                ):
                    continue
                for stop in range(stops[0], stops[1] + one):
                    gain = excess[stop] - excess[start]
                    variance = _variance(weight[stop] - weight[start], objective)
                    if gain * abs(gain) > best * variance and rows[stop] - rows[start] >= objective.min_rows:
                        best, between = gain * gain / variance * (1 + 1e-14), 1
                        chosen[0, count], chosen[1, count] = start, stop
    return count + between


@inlined
def _may_beat(best: float, gain: float, lightest: float, heaviest: float, objective: _Objective) -> bool:
    """The parabola opens downward, so within a range of weights it is least at one end."""
    light = _variance(max(lightest, objective.min_weight), objective)
    return gain * abs(gain) > best * min(light, _variance(heaviest, objective))


@lean_kernel
def _best_sets(
    pieces: Floats,
    present: int,
    size: int,
    codes: int,
    objective: _Objective,
    listed: Integers,
    found: tuple[Integers, Floats],
    count: int,
) -> int:
    """Add the best "in" and the best "not in" that list some of the first `size` of the `present` values."""
    merits, lengths, lane = pieces[_SECOND], listed[3], objective.first_lane
    for negated in range(2):
        merits[negated], lengths[negated] = _best_list(pieces, present, size, negated, objective, listed)
    conditions, sums = found
    for negated in range(2):
        # Where both wordings give the same set, the shorter one does.
        is_twin = abs(merits[0] - merits[1]) <= 1e-12 * abs(merits[0])
        is_longer = lengths[negated] + 0.5 * negated > lengths[1 - negated] + 0.5 * (1 - negated)
        if lengths[negated] + negated > 1 and not (is_twin and is_longer and lengths[1 - negated]):
            start, side = int64(0), 1 - 2 * negated
            _add_run(found, count, start, codes * negated, pieces, start, present * negated, lane)
            weight, rows, total = sums[count, 0], sums[count, lane - 1], sums[count, lane]
            for rank in range(lengths[negated]):
                index = listed[negated, rank]
                code = int64(pieces[_CODE, index + 1])
                conditions[count, SET + (code >> 6)] ^= 1 << (code & 63)
                weight += side * (pieces[_WEIGHT, index + 1] - pieces[_WEIGHT, index])
                rows += side * (pieces[_ROWS, index + 1] - pieces[_ROWS, index])
                total += side * (pieces[_TOTAL, index + 1] - pieces[_TOTAL, index])
            sums[count, 0], sums[count, lane - 1], sums[count, lane] = weight, rows, total
            conditions[count, NEGATED] = negated
            count += 1
    return count


@inlined
def _best_list(
    pieces: Floats, present: int, size: int, negated: int, objective: _Objective, listed: Integers
) -> tuple[float, int]:
    """The merit and the length of the best list of values, which is written to `listed[negated]`.

    Without limits, the best set holds the values whose means are highest. A limit on the values listed
    or on the size can rule that out, so values are also ranked by the score's gradient at the best set.
    """
    weights, sizes, excesses, keys = pieces[_WEIGHT], pieces[_ROWS], pieces[_EXCESS], pieces[_FIRST]
    order, max_length, one = listed[2], uint64(min(objective.max_values, size)), uint64(1)
    side, price, best, best_length = 1.0 - 2.0 * negated, 0.0, -np.inf, 0
    for attempt in range(5 if objective.max_values < size - 1 or objective.min_rows > 1 else 1):
        for index in range(uint64(size)):
            excess, weight = excesses[index + one] - excesses[index], weights[index + one] - weights[index]
            key = side * (excess - price * weight if attempt else excess / max(weight, 1e-300))
            rank = index if index < max_length else max_length
            while rank and keys[rank - one] < key:
                keys[rank], order[rank] = keys[rank - one], order[rank - one]
                rank -= one
            keys[rank], order[rank] = key, index
        excess, weight, rows = (
            excesses[present] * negated,
            weights[present] * negated,
            sizes[present] * negated,
        )
        earlier_price, price, best_here = price, 0.0, -np.inf
        for last in range(max_length):
            index = uint64(order[last])
            excess += side * (excesses[index + one] - excesses[index])
            weight += side * (weights[index + one] - weights[index])
            rows += side * (sizes[index + one] - sizes[index])
            merit = _merit(excess, weight, rows, objective) if rows < sizes[present] else -np.inf
            if merit > best_here and attempt:
                slope = objective.parabola[1] + 2 * weight * objective.parabola[2]
                best_here, price = merit, excess * slope / (2 * _variance(weight, objective))
            if merit > best + 1e-14 * abs(merit):
                best, best_length = merit, int64(last) + 1
                for rank in range(last + one):
                    listed[negated, rank] = order[rank]
        if attempt and price == earlier_price:
            break
    return best, best_length
