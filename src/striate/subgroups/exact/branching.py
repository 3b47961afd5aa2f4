"""Branch and bound over all rules with one condition on each of a few columns, on their joint histogram.

A node marks each code of each column IN, OUT or OPEN, and so stands for many rules. A rule of weight w
beats a threshold if its excess lies above a concave curve in w, and so above that curve's chord over the
node's range of weights. Distance from a line is a sum over cells, which is easy to bound: take each
undecided cell only if it gains, and then the best condition on column 0, the pivot. If even that stays
below the chord, no rule of the node beats the threshold. Otherwise a code or the range of weights is split.
"""

from typing import NamedTuple

import numpy as np

from striate.arrays import Codes, Floats, Integers
from striate.counting.joint import Joint
from striate.measures.signed import Parabola
from striate.runtime.kernel import inlined, kernel

OUT, OPEN, IN = range(3)
# A line of marks ends with the condition's form: a run of codes, or a set that lists those marked so.
FORM, RUN = 256, OPEN
MOST_WEIGHT_SPLITS = 24
_WEIGHT, _ROWS, _TOTAL = range(3)
_SIGN, _LIGHTEST, _HEAVIEST, _LEVEL, _SPLITS = range(5)
_PRICINGS = 4

Triple = tuple[float, float, float]


class Aim(NamedTuple):
    """`bins` and `most_listed` have an entry for each column."""

    mean: float
    parabola: Parabola
    least_rows: float
    bins: Integers
    most_listed: Integers


class Stack(NamedTuple):
    """The nodes that wait, and what each level of the path to them has settled.

    marks: (nodes, columns, 257). scopes: (nodes, 5): sign, range of weights, level, and splits of that range.
    sure: (levels, pivot codes, 3), the sums of the cells that are IN on all other columns.
    undecided: (levels,), how many cells are neither sure nor out. They come first in the histogram.
    """

    marks: Codes
    scopes: Floats
    sure: Floats
    undecided: Integers


@kernel
def explore(
    joint: Joint, aim: Aim, threshold: float, stack: Stack, size: int, steps: int, found: tuple[Codes, Floats]
) -> tuple[int, int]:
    """Work off the `size` nodes of the stack, until the steps or the room in `found` are used up.

    Returns the nodes left, and the count of rules above the threshold, whose marks and sums are in `found`.
    """
    width, count = aim.bins[0] + 1, 0
    outer, taken, chosen = np.empty((width, 3)), np.empty((width, 3)), np.empty(width)
    gains, stakes = np.empty(width), np.empty((len(aim.bins), 256, 2))
    while size and steps > 0 and count < len(found[0]):
        size -= 1
        marks, scope = stack.marks[size], stack.scopes[size]
        sign, level = scope[_SIGN], int(scope[_LEVEL])
        sure = stack.sure[level]
        _copy(stack.sure[level - 1], sure)
        undecided = stack.undecided[level] = _settle(joint, stack.undecided[level - 1], marks, sure, outer)
        steps -= stack.undecided[level - 1] + 4 * width + 100

        inner_weight, widest, is_one_rule, is_repeat = _extent(marks[0], sure, outer, chosen)
        lightest, heaviest = max(scope[_LIGHTEST], inner_weight), min(scope[_HEAVIEST], widest[_WEIGHT])
        if widest[_ROWS] < aim.least_rows or lightest > heaviest or is_repeat:
            continue
        low, high = threshold * _root(lightest, aim.parabola), threshold * _root(heaviest, aim.parabola)
        if is_one_rule and not undecided:
            if sign * (widest[_TOTAL] - aim.mean * heaviest) > high > 0:
                _copy(marks, found[0][count])
                found[1][count] = widest
                count += 1
            continue

        # Rules need enough rows. A price on the rows that a choice lacks keeps the bound true, and lowers it.
        slope = (high - low) / (heaviest - lightest) if heaviest > lightest else 0.0
        plain, base = (-sign * aim.mean - slope, 0.0, sign), low - slope * lightest
        prices, small, large, lead = plain, widest, widest, 0.0
        for _ in range(_PRICINGS):
            _take_gaining(joint, undecided, prices, sure, taken, gains)
            best = _best_condition(marks[0], aim.most_listed[0], taken, gains, chosen)
            lead = _gain(best, prices) - prices[_ROWS] * aim.least_rows - base
            if lead <= 0 or (best[_ROWS] >= aim.least_rows and prices[_ROWS] == 0):
                break
            small, large = (best, large) if best[_ROWS] < aim.least_rows else (small, best)
            price = max((_gain(small, plain) - _gain(large, plain)) / (large[_ROWS] - small[_ROWS]), 0.0)
            if _gain(small, plain) + price * (aim.least_rows - small[_ROWS]) > base:
                break  # No price can rule the node out.
            prices = (plain[_WEIGHT], price, sign)
        if lead <= 0:
            continue

        scope[_LIGHTEST], scope[_HEAVIEST], scope[_LEVEL] = lightest, heaviest, level + 1
        weight = best[_WEIGHT]
        sag = threshold * _root(weight, aim.parabola) - base - slope * weight
        if lightest < weight < heaviest and sag > lead and scope[_SPLITS] < MOST_WEIGHT_SPLITS:
            scope[_SPLITS] += 1
            _repeat(stack, size)
            stack.scopes[size, _LIGHTEST] = stack.scopes[size + 1, _HEAVIEST] = weight
            size += 2
        else:
            _weigh_stakes(joint, undecided, prices, chosen, aim.bins, stakes)
            column, code = _most_at_stake(marks, aim.bins, stakes)
            if column < 0:
                for code in range(width):
                    stakes[0, code, 0], stakes[0, code, 1] = outer[code, _ROWS], chosen[code] - 0.5
                column, code = 0, _split_of(marks[0], width - 1, stakes[0])[1]
            if code < 0:
                chosen[:] = 1.0
                _weigh_stakes(joint, undecided, prices, chosen, aim.bins, stakes)
                column, code = _most_at_stake(marks, aim.bins, stakes)
            size = _branch(stack, size, aim, column, code, stakes[column, code, 1] > 0)
    return size, count


@inlined
def _copy(source: Floats | Codes, target: Floats | Codes) -> None:
    for line in range(source.shape[0]):
        for place in range(source.shape[1]):
            target[line, place] = source[line, place]


@inlined
def _repeat(stack: Stack, node: int) -> None:
    _copy(stack.marks[node], stack.marks[node + 1])
    _copy(stack.scopes[node : node + 1], stack.scopes[node + 1 : node + 2])


@inlined
def _root(weight: float, parabola: Parabola) -> float:
    return float(np.sqrt(max(parabola[0] + weight * (parabola[1] + weight * parabola[2]), 0.0)))


@inlined
def _gain(sums: Triple, prices: Triple) -> float:
    return sums[0] * prices[0] + sums[1] * prices[1] + sums[2] * prices[2]


@inlined
def _line(sums: Floats, place: int) -> Triple:
    return sums[place, 0], sums[place, 1], sums[place, 2]


@inlined
def _add(sums: Floats, place: int, addend: Triple, share: float) -> None:
    sums[place, 0] += share * addend[0]
    sums[place, 1] += share * addend[1]
    sums[place, 2] += share * addend[2]


@inlined
def _total(sums: Floats, shares: Floats) -> Triple:
    weight, rows, total = 0.0, 0.0, 0.0
    for code in range(len(shares)):
        weight += shares[code] * sums[code, _WEIGHT]
        rows += shares[code] * sums[code, _ROWS]
        total += shares[code] * sums[code, _TOTAL]
    return weight, rows, total


@kernel
def _settle(joint: Joint, count: int, marks: Codes, sure: Floats, outer: Floats) -> int:
    """Of the first `count` cells, add the sure ones to `sure`, and move the undecided ones to the front."""
    keys, sums = joint
    kept = np.uint64(0)
    for cell in range(count):
        key, own = keys[cell], _line(sums, cell)
        mark = IN if marks[0, key & 255] else OUT
        for column in range(1, len(marks)):
            mark = min(mark, marks[column, key >> 8 * column & 255])
        _add(sure, key & 255, own, mark >> 1)
        # Swapping every cell is quicker than a jump that cannot be predicted.
        keys[cell], keys[kept] = keys[kept], key
        for lane in range(3):
            sums[cell, lane], sums[kept, lane] = sums[kept, lane], own[lane]
        kept += np.uint64(mark & 1)
    _copy(sure, outer)
    for cell in range(np.int64(kept)):
        _add(outer, keys[cell] & 255, _line(sums, cell), 1.0)
    return np.int64(kept)  # type: ignore[return-value]


@inlined
def _extent(pivot: Codes, sure: Floats, outer: Floats, allowed: Floats) -> tuple[float, Triple, bool, bool]:
    """The least weight, the largest sums, whether the pivot is decided, and whether it lists a value in vain."""
    inner_weight, is_decided, is_repeat = 0.0, True, False
    for code in range(len(outer)):
        allowed[code] = pivot[code] != OUT
        inner_weight += sure[code, _WEIGHT] * (pivot[code] == IN)
        is_decided &= (pivot[code] != OPEN) | (outer[code, _ROWS] == 0)
        is_repeat |= (pivot[code] == IN) & (outer[code, _ROWS] == 0)
    return inner_weight, _total(outer, allowed), is_decided, is_repeat and pivot[FORM] == IN


@kernel
def _take_gaining(
    joint: Joint, count: int, prices: Triple, sure: Floats, taken: Floats, gains: Floats
) -> None:
    """For each code of the pivot, the sums and the gain of its sure cells and its undecided ones that gain."""
    keys, sums = joint
    _copy(sure, taken)
    for cell in range(count):
        own = _line(sums, cell)
        _add(taken, keys[cell] & 255, own, _gain(own, prices) > 0)
    for code in range(len(gains)):
        gains[code] = _gain(_line(taken, code), prices)


@kernel
def _best_condition(pivot: Codes, most_listed: int, taken: Floats, gains: Floats, chosen: Floats) -> Triple:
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

    listed, spare = pivot[FORM] == IN, most_listed
    for code in range(len(gains)):
        chosen[code] = gains[code] > 0 if pivot[code] == OPEN else pivot[code] == IN
        spare -= chosen[code] == listed and code < len(gains) - 1
    for _ in range(-spare):  # Too many values are listed, so those that matter least go.
        least, weakest = np.inf, 0
        for code in range(len(gains)):
            if pivot[code] == OPEN and chosen[code] == listed and abs(gains[code]) < least:
                least, weakest = abs(gains[code]), code
        chosen[weakest] = not listed
    return _total(taken, chosen)


@kernel
def _weigh_stakes(
    joint: Joint, count: int, prices: Triple, chosen: Floats, bins: Integers, stakes: Floats
) -> None:
    """For each code, the weight and the net gain of its undecided cells within the pivot's chosen codes."""
    keys, sums = joint
    for column in range(1, len(bins)):
        stakes[column, : bins[column] + 1] = 0.0
    for cell in range(count):
        key = keys[cell]
        gain = chosen[key & 255] * _gain(_line(sums, cell), prices)
        for column in range(1, len(bins)):
            stakes[column, key >> 8 * column & 255, 0] += abs(gain) + chosen[key & 255] * 1e-200
            stakes[column, key >> 8 * column & 255, 1] += gain


@inlined
def _most_at_stake(marks: Codes, bins: Integers, stakes: Floats) -> tuple[int, int]:
    most, choice = 0.0, (-1, -1)
    for column in range(1, len(bins)):
        stake, code = _split_of(marks[column], bins[column], stakes[column])
        if stake > most:
            most, choice = stake, (column, code)
    return choice


@kernel
def _split_of(marks: Codes, bins: int, stakes: Floats) -> tuple[float, int]:
    """What is at stake, and where: a set's open code with the most, or the middle of a run's larger open end."""
    most, at, running = 0.0, -1, 0.0
    for code in range(bins):
        running = (running * (marks[FORM] == RUN) + stakes[code, 0]) * (marks[code] == OPEN)
        if running > most:
            most, at = running, code
    if marks[FORM] != RUN or at < 0:
        return most, at
    running = stakes[at, 0]
    while running < most / 2:
        at -= 1
        running += stakes[at, 0]
    return most / 2, at


@kernel
def _branch(stack: Stack, node: int, aim: Aim, column: int, code: int, in_first: bool) -> int:
    """Replace the node on top by those with the code decided, and return the stack's new size."""
    bins, form = aim.bins[column], stack.marks[node, column, FORM]
    first, last = bins, -1
    for place in range(bins):
        if stack.marks[node, column, place] == IN:
            first, last = min(first, place), place
    # A run with no code yet may lie on either side of one that it leaves out.
    children = 3 if form == RUN and last < 0 else 2
    for child in range(node, node + children - 1):
        _repeat(stack, child)
    for child in range(children):
        marks = stack.marks[node + (children - 1 - child if in_first else child), column]
        if form != RUN:
            marks[code] = OUT if child else IN
            if np.sum(marks[:bins] == form) == aim.most_listed[column]:
                for place in range(bins):
                    marks[place] = IN - form if marks[place] == OPEN else marks[place]
        elif child == 0:
            marks[min(first, code) : max(last, code) + 1] = IN
        elif child == 1 and code < first:
            marks[: code + 1] = OUT
        else:
            marks[code:bins] = OUT
    return node + children
