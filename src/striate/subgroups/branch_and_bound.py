"""Branch and bound over all rules with one condition on each of a few columns, on their joint histogram.

A node marks each code of each column IN, OUT or OPEN, and so stands for many rules. A rule of weight w
beats a threshold if its excess lies above a concave curve in w, and so above that curve's chord over the
node's range of weights. Distance from a line is a sum over cells, which is easy to bound: take each
undecided cell only if it gains, and then the best condition on column 0, the pivot. If even that stays
below the chord, no rule of the node beats the threshold. Otherwise a code or the range of weights is split.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Codes, Floats, Integers
from striate.counting.joint import Joint
from striate.data.column import CODE_COUNT
from striate.measures.measure import Parabola
from striate.runtime.kernel import inlined, kernel

OUT, OPEN, IN = range(3)
# A column's marks end with the condition's form: a run of codes, or a set that lists those marked so.
FORM, RUN = CODE_COUNT, OPEN
_MAX_WEIGHT_SPLITS = 64
# A node's histogram becomes a level of its own if it is so much smaller than the last, which bounds memory.
_SHRINKAGE = 0.75
_MERGING_SLOTS = 1 << 18
_WEIGHT, _ROWS, _TOTAL = range(3)
_SIGN, _MIN_WEIGHT, _MAX_WEIGHT, _LEVEL, _SPLITS = range(5)
_PRICINGS = 16
_MIN_STAKE = 1e-200  # Rows that neither gain nor lose must be decided too.

Triple = tuple[float, float, float]


class Objective(NamedTuple):
    """What is maximised, and under which limits. `bins` and `max_listed` have an entry for each column."""

    mean: float
    parabola: Parabola
    min_rows: float
    bins: Integers
    max_listed: Integers


class Stack(NamedTuple):
    """The nodes that wait, and the ever smaller histograms on the path to them, one for each level.

    marks: (nodes, columns, codes + 1). scopes: (nodes, 5): sign, range of weights, level, and splits of that range.
    A level's `sure` sums, (pivot codes, 3), are of the cells that are IN on all other columns. Its undecided
    cells are those from `starts[level]` to `starts[level + 1]`.
    slots: a table for merging cells, all zero between uses.
    """

    marks: Codes
    scopes: Floats
    cells: Joint
    starts: Integers
    sure: Floats
    slots: Array

    @classmethod
    def of(
        cls,
        joint: Joint,
        objective: Objective,
        roots: Sequence[tuple[int, Sequence[Codes]]],
        weights: tuple[float, float],
    ) -> Stack:
        """`roots` are the signs and marks of the first nodes."""
        # A split decides a code or cuts the weights, and leaves at most two nodes waiting.
        count, nodes = len(joint.keys), len(roots) + 2 * int(objective.bins.sum()) + _MAX_WEIGHT_SPLITS
        levels, capacity = int(np.log(count) / -np.log(_SHRINKAGE)) + 4, int(count / (1 - _SHRINKAGE)) + count
        stack = cls(
            np.empty((nodes, len(objective.bins), FORM + 1), np.uint8),
            np.empty((nodes, 5)),
            Joint(np.empty(capacity, np.int64), np.empty((capacity, 3))),
            np.zeros(levels + 1, np.int64),
            np.empty((levels, objective.bins[0] + 1, 3)),
            np.zeros(min(int(np.prod(objective.bins + 2.0)), _MERGING_SLOTS), np.uint32),
        )
        stack.cells.keys[:count], stack.cells.sums[:count] = joint
        stack.starts[1], stack.sure[0] = count, 0
        for node, (sign, marks) in enumerate(roots):
            stack.marks[node], stack.scopes[node] = marks, (sign, *weights, 0, 0)
        return stack


class _Scratch(NamedTuple):
    """Scratch arrays for bounding one node.

    For each code of the pivot: the sums that it may hold, those worth taking, their gain, and 1 if chosen.
    stakes: (columns, codes, 2), for each code the gross and the net gain that hangs on deciding it.
    """

    outer: Floats
    taken: Floats
    gains: Floats
    chosen: Floats
    stakes: Floats


@kernel
def explore(
    objective: Objective, threshold: float, stack: Stack, size: int, steps: int, found: tuple[Codes, Floats]
) -> tuple[int, int]:
    """Work off the `size` nodes of the stack, until the steps or the room in `found` are used up.

    Returns the nodes left, and the count of rules above the threshold, whose marks and sums are in `found`.
    """
    width, count = objective.bins[0] + 1, 0
    scratch = _Scratch(
        np.empty((width, 3)),
        np.empty((width, 3)),
        np.empty(width),
        np.empty(width),
        np.empty((len(objective.bins), CODE_COUNT, 2)),
    )
    while size and steps > 0 and count < len(found[0]):
        size -= 1
        marks, scope = stack.marks[size], stack.scopes[size]
        sign, level = scope[_SIGN], int(scope[_LEVEL])
        visited = stack.starts[level + 1] - stack.starts[level]
        steps -= visited + 4 * width + 100
        cells, sure = _narrow(stack, level, marks, objective.bins), stack.sure[level + 1]

        sure_weight, widest, is_one_rule, is_repeat = _extent(cells, sure, marks[0], scratch)
        min_weight, max_weight = (
            max(scope[_MIN_WEIGHT], sure_weight),
            min(scope[_MAX_WEIGHT], widest[_WEIGHT]),
        )
        if widest[_ROWS] < objective.min_rows or min_weight > max_weight or is_repeat:
            continue
        low, high = (
            threshold * _root(min_weight, objective.parabola),
            threshold * _root(max_weight, objective.parabola),
        )
        if is_one_rule:
            if sign * (widest[_TOTAL] - objective.mean * max_weight) > high > 0:
                _copy(marks, found[0][count])
                found[1][count] = widest
                count += 1
            continue

        slope = (high - low) / (max_weight - min_weight) if max_weight > min_weight else 0.0
        base = low - slope * min_weight
        margin, weight, prices = _bound(
            cells,
            sure,
            marks[0],
            objective,
            (-sign * objective.mean - slope, 0.0, sign),
            base,
            widest,
            scratch,
        )
        if margin <= 0:
            continue

        scope[_MIN_WEIGHT], scope[_MAX_WEIGHT] = min_weight, max_weight
        scope[_LEVEL] += len(cells.keys) < _SHRINKAGE * visited
        # If the best choice beats the chord but not the curve, it is the chord that is too coarse.
        sag = threshold * _root(weight, objective.parabola) - base - slope * weight
        if min_weight < weight < max_weight and sag > margin and scope[_SPLITS] < _MAX_WEIGHT_SPLITS:
            scope[_SPLITS] += 1
            _duplicate(stack, size)
            stack.scopes[size, _MIN_WEIGHT] = stack.scopes[size + 1, _MAX_WEIGHT] = weight
            size += 2
        else:
            column, code = _code_to_decide(cells, marks, objective.bins, prices, scratch)
            size = _branch(stack, size, objective, column, code, scratch.stakes[column, code, 1] > 0)
    return size, count


@inlined
def _copy(source: Floats | Codes, target: Floats | Codes) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]


@inlined
def _duplicate(stack: Stack, node: int) -> None:
    _copy(stack.marks[node], stack.marks[node + 1])
    _copy(stack.scopes[node : node + 1], stack.scopes[node + 1 : node + 2])


@inlined
def _root(weight: float, parabola: Parabola) -> float:
    return float(np.sqrt(max(parabola[0] + weight * (parabola[1] + weight * parabola[2]), 0.0)))


@inlined
def _gain(sums: Triple, prices: Triple) -> float:
    return sums[0] * prices[0] + sums[1] * prices[1] + sums[2] * prices[2]


@inlined
def _triple(sums: Floats, index: int) -> Triple:
    return sums[index, 0], sums[index, 1], sums[index, 2]


@inlined
def _add(sums: Floats, index: int, addend: Triple, share: float) -> None:
    sums[index, 0] += share * addend[0]
    sums[index, 1] += share * addend[1]
    sums[index, 2] += share * addend[2]


@inlined
def _total(sums: Floats, shares: Floats) -> Triple:
    weight, rows, total = 0.0, 0.0, 0.0
    for code in range(len(shares)):
        weight += shares[code] * sums[code, _WEIGHT]
        rows += shares[code] * sums[code, _ROWS]
        total += shares[code] * sums[code, _TOTAL]
    return weight, rows, total


@kernel
def _narrow(stack: Stack, level: int, marks: Codes, bins: Integers) -> Joint:
    """Fill the next level with what the marks leave of this one, and return its undecided cells.

    Cells that differ only in codes that are IN share their fate. They merge, so that their noise cancels.
    """
    offsets, sure_slots, all_slots = _slot_offsets(marks, bins)
    start, stop, slots = stack.starts[level], stack.starts[level + 1], stack.slots
    keys, sums, sure = stack.cells.keys[start:], stack.cells.sums[start:], stack.sure[level + 1]
    _copy(stack.sure[level], sure)
    end, merges = stop - start, all_slots <= len(slots)
    for cell in range(stop - start):
        key, own, slot = keys[cell], _triple(sums, cell), 0.0
        for column in range(len(bins)):
            slot += offsets[column, key >> 8 * column & 255]
        if slot < sure_slots:
            _add(sure, key & 255, own, slot >= 0)
        elif merges and slots[np.uint32(slot)]:
            _add(sums, slots[np.uint32(slot)], own, 1.0)
        else:
            keys[end] = key
            sums[end, 0], sums[end, 1], sums[end, 2] = own
            if merges:
                slots[np.uint32(slot)] = end
            end += 1
    if merges:
        slots[: int(all_slots)] = 0
    stack.starts[level + 2] = start + end
    return Joint(keys[stop - start : end], sums[stop - start : end])


@kernel
def _slot_offsets(marks: Codes, bins: Integers) -> tuple[Floats, float, float]:
    """A cell's slot is the sum of its codes' offsets: negative if it is out, and among the first if sure."""
    offsets, stride = np.empty((len(bins), CODE_COUNT)), 1.0
    for column in range(len(bins)):
        count = 1
        for code in range(bins[column] + 1):
            is_apart = column == 0 or marks[column, code] == OPEN
            offsets[column, code] = -np.inf if marks[column, code] == OUT else stride * count * is_apart
            count += is_apart
        stride *= count
    return offsets, bins[0] + 2.0, stride


@kernel
def _extent(cells: Joint, sure: Floats, pivot: Codes, scratch: _Scratch) -> tuple[float, Triple, bool, bool]:
    """The minimum weight, the maximum sums, whether all is decided, and whether a listed value has no rows."""
    outer, allowed = scratch.outer, scratch.chosen
    _copy(sure, outer)
    for cell in range(len(cells.keys)):
        _add(outer, cells.keys[cell] & 255, _triple(cells.sums, cell), 1.0)
    sure_weight, is_decided, is_repeat = 0.0, len(cells.keys) == 0, False
    for code in range(len(outer)):
        allowed[code] = pivot[code] != OUT
        sure_weight += sure[code, _WEIGHT] * (pivot[code] == IN)
        is_decided &= (pivot[code] != OPEN) | (outer[code, _ROWS] == 0)
        is_repeat |= (pivot[code] == IN) & (outer[code, _ROWS] == 0)
    return sure_weight, _total(outer, allowed), is_decided, is_repeat and pivot[FORM] == IN


@kernel
def _bound(
    cells: Joint,
    sure: Floats,
    pivot: Codes,
    objective: Objective,
    chord: Triple,
    base: float,
    widest: Triple,
    scratch: _Scratch,
) -> tuple[float, float, Triple]:
    """Bound how far a rule can lie above the chord. Also returns the best choice's weight and prices.

    If the best choice has too few rows, each row over or under the minimum gets a price. No rule that
    is large enough loses by that, so the bound holds at any price (Lagrange).
    """
    taken, gains, price, small, large = scratch.taken, scratch.gains, 0.0, widest, widest
    for _ in range(_PRICINGS):
        prices = chord[_WEIGHT], price, chord[_TOTAL]
        _copy(sure, taken)
        for cell in range(len(cells.keys)):
            own = _triple(cells.sums, cell)
            _add(taken, cells.keys[cell] & 255, own, _gain(own, prices) > 0)
        for code in range(len(gains)):
            gains[code] = _gain(_triple(taken, code), prices)
        best = _best_condition(pivot, objective.max_listed[0], taken, gains, scratch.chosen)
        margin = _gain(best, prices) - price * objective.min_rows - base
        if margin <= 0 or (best[_ROWS] >= objective.min_rows and price == 0):
            break
        small, large = (best, large) if best[_ROWS] < objective.min_rows else (small, best)
        price = max((_gain(small, chord) - _gain(large, chord)) / (large[_ROWS] - small[_ROWS]), 0.0)
        # Even if no price can rule the node out, the right one guides the choice among the pivot's codes.
        is_hopeless = _gain(small, chord) + price * (objective.min_rows - small[_ROWS]) > base
        if price == prices[_ROWS] or (is_hopeless and len(cells.keys)):
            break
    return margin, best[_WEIGHT], prices


@kernel
def _best_condition(pivot: Codes, max_listed: int, taken: Floats, gains: Floats, chosen: Floats) -> Triple:
    """Set `chosen` to 1 for the codes with the highest total gain that the marks allow, and return their sums."""
    if pivot[FORM] == RUN:
        best, running, start, span, has_in = -np.inf, 0.0, 0, (0, 0), False
        for code in range(len(gains)):
            if pivot[code] == OUT:
                start = code + 1
                continue
            if running < 0 and not has_in:
                running, start = 0.0, code
            running += gains[code]
            has_in |= pivot[code] == IN
            if running > best or pivot[code] == IN:
                best, span = running, (start, code + 1)
        chosen[:] = 0.0
        chosen[span[0] : span[1]] = 1.0
        return _total(taken, chosen)

    listed, spare = pivot[FORM] == IN, max_listed
    for code in range(len(gains)):
        chosen[code] = gains[code] > 0 if pivot[code] == OPEN else pivot[code] == IN
        spare -= chosen[code] == listed and code < len(gains) - 1
    for _ in range(-spare):  # Too many values are listed, so those that matter least go.
        min_gain, weakest = np.inf, 0
        for code in range(len(gains)):
            if pivot[code] == OPEN and chosen[code] == listed and abs(gains[code]) < min_gain:
                min_gain, weakest = abs(gains[code]), code
        chosen[weakest] = not listed
    return _total(taken, chosen)


@kernel
def _code_to_decide(
    cells: Joint, marks: Codes, bins: Integers, prices: Triple, scratch: _Scratch
) -> tuple[int, int]:
    """The code on which most of the best choice hangs, or else one of the pivot, or else any that has cells."""
    stakes, chosen = scratch.stakes, scratch.chosen
    column, code = _highest_stake(cells, marks, bins, prices, chosen, stakes)
    if code < 0:
        for code in range(len(chosen)):
            stakes[0, code, 0] = abs(scratch.gains[code]) + _MIN_STAKE * scratch.outer[code, _ROWS]
            stakes[0, code, 1] = chosen[code]
        column, code = 0, _split_of(marks[0], bins[0], stakes[0])[1]
    if code < 0:
        return _highest_stake(cells, marks, bins, prices, np.ones_like(chosen), stakes)
    return column, code


@kernel
def _highest_stake(
    cells: Joint, marks: Codes, bins: Integers, prices: Triple, chosen: Floats, stakes: Floats
) -> tuple[int, int]:
    for column in range(1, len(bins)):
        stakes[column, : bins[column] + 1] = 0.0
    for cell in range(len(cells.keys)):
        key, gain = cells.keys[cell], _gain(_triple(cells.sums, cell), prices)
        for column in range(1, len(bins)):
            code = key >> 8 * column & 255
            stakes[column, code, 0] += chosen[key & 255] * (abs(gain) + _MIN_STAKE)
            stakes[column, code, 1] += chosen[key & 255] * gain
    max_stake, choice = 0.0, (-1, -1)
    for column in range(1, len(bins)):
        stake, code = _split_of(marks[column], bins[column], stakes[column])
        if stake > max_stake:
            max_stake, choice = stake, (column, code)
    return choice


@kernel
def _split_of(marks: Codes, bins: int, stakes: Floats) -> tuple[float, int]:
    """What is at stake, and where: a set's open code with the most, or the middle of a run's larger open end."""
    max_stake, at, running = 0.0, -1, 0.0
    for code in range(bins):
        running = (running * (marks[FORM] == RUN) + stakes[code, 0]) * (marks[code] == OPEN)
        if running > max_stake:
            max_stake, at = running, code
    if marks[FORM] != RUN or at < 0:
        return max_stake, at
    running = stakes[at, 0]
    while running < max_stake / 2:
        at -= 1
        running += stakes[at, 0]
    return max_stake, at


@kernel
def _branch(stack: Stack, node: int, objective: Objective, column: int, code: int, in_first: bool) -> int:
    """Replace the node on top by those with the code decided, and return the stack's new size."""
    bins, form = objective.bins[column], stack.marks[node, column, FORM]
    first, last = bins, -1
    for index in range(bins):
        if stack.marks[node, column, index] == IN:
            first, last = min(first, index), index
    # A run with no code yet may lie on either side of one that it leaves out.
    children = 3 if form == RUN and last < 0 else 2
    for child in range(node, node + children - 1):
        _duplicate(stack, child)
    for child in range(children):
        marks = stack.marks[node + (children - 1 - child if in_first else child), column]
        if form != RUN:
            marks[code] = OUT if child else IN
            if np.sum(marks[:bins] == form) == objective.max_listed[column]:
                for index in range(bins):
                    marks[index] = IN - form if marks[index] == OPEN else marks[index]
        elif child == 0:
            marks[min(first, code) : max(last, code) + 1] = IN
        elif child == 1 and code < first:
            marks[: code + 1] = OUT
        else:
            marks[code:bins] = OUT
    return node + children
