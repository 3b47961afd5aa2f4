"""Whether a subgroup is of one piece: no tenth of its rows lies on the other side of the overall figure.

Its parts are the values, and the fifths, of each column that its rule names.
"""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from striate.arrays import Floats, Integers
from striate.data.column import CODE_COUNT
from striate.rules.selectors import Pattern
from striate.runtime.kernel import inlined, int64, lean_kernel
from striate.subgroups.cells import RuleCells

_PART_SHARE, _FIFTHS = 0.1, 5
_CLEAR_Z = 3.0
_SAMPLE_MARGIN = 2.0  # Standard errors.
_WEIGHT, _TOTAL, _ROWS = range(3)


def are_coherent(cells: RuleCells, patterns: Sequence[Pattern], is_sample: bool = False) -> list[bool]:
    """On a sample, each part must be so clearly on the right side that it will be on all rows too."""
    builder, overall = cells.problem.builder, cells.overall
    # A condition on one code leaves its column one part.
    uses = [
        (owner, part.column)
        for owner, pattern in enumerate(patterns)
        for part in pattern
        if part.codes.bit_count() > 1
    ]
    if not uses:
        return [True] * len(patterns)
    columns, rows_lane = builder.table.columns, 2 * builder.table.weighted
    conditions = [
        (owner, columns[index].bins + 1, columns[index].is_ordered, rows_lane) for owner, index in uses
    ]
    margin = _SAMPLE_MARGIN * sqrt(overall.variance.item()) if is_sample else 0.0
    mean, strays = overall.sums.item() / overall.weight.item(), np.zeros(len(patterns))
    prefixes = np.zeros((CODE_COUNT + 1, 3))
    _find_strays(
        builder.own_histograms(patterns, uses), np.array(conditions, np.int64), mean, margin, prefixes, strays
    )
    if is_sample or not any(strays.tolist()):
        return [not own for own in strays.tolist()]
    # In a faint subgroup, chance alone puts some part on the other side.
    variances = cells.moments_of(patterns).total(1).variance[:, 0]
    variances *= cells.design.effects_against_rest(builder.rows, patterns)
    return list((strays <= _CLEAR_Z**2 * variances).tolist())


@lean_kernel
def _find_strays(
    histograms: Floats, conditions: Integers, overall: float, margin: float, room: Floats, strays: Floats
) -> None:
    """For each pattern, the most that a part on the wrong side differs from the whole: its z² times the variance.

    Each histogram's condition has its pattern, the count of its column's codes, whether those are ordered,
    and the lane of the rows.
    """
    for index in range(len(histograms)):
        owner, end, is_ordered = conditions[index, 0], conditions[index, 1], conditions[index, 2]
        prefixes = room[: end + 1]
        for code in range(end):
            for lane in range(3):
                own = histograms[index, code, conditions[index, 3] if lane == _ROWS else lane]
                prefixes[code + 1, lane] = prefixes[code, lane] + own
        # Fifths count a value that straddles their border first to the one side, and then to the other.
        worst, fifth, low, high = strays[owner], 1, int64(0), int64(0)
        for code in range(end):
            worst = max(worst, _stray(prefixes, code, code + 1, overall, margin))
            share = prefixes[code + 1, _ROWS] / prefixes[end, _ROWS]
            while is_ordered and share >= fifth / _FIFTHS:
                stop = code + (fifth == _FIFTHS)
                worst = max(worst, _stray(prefixes, low, stop, overall, margin))
                worst = max(worst, _stray(prefixes, high, code + 1, overall, margin))
                fifth, low, high = fifth + 1, stop, code + 1
        strays[owner] = worst


@inlined
def _stray(prefixes: Floats, start: int, stop: int, overall: float, margin: float) -> float:
    rows, all_rows = prefixes[stop, _ROWS] - prefixes[start, _ROWS], prefixes[-1, _ROWS]
    if rows < _PART_SHARE * all_rows or rows == all_rows:
        return 0.0
    whole = prefixes[-1, _TOTAL] / prefixes[-1, _WEIGHT]
    mean = (prefixes[stop, _TOTAL] - prefixes[start, _TOTAL]) / (
        prefixes[stop, _WEIGHT] - prefixes[start, _WEIGHT]
    )
    is_beyond = (mean - overall) * np.sign(whole - overall) < margin / np.sqrt(rows)
    return (mean - whole) ** 2 / (1 / rows - 1 / all_rows) if is_beyond else 0.0
