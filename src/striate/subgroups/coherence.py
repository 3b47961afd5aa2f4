"""Whether a subgroup is of one piece: no tenth of its rows lies on the other side of the overall figure.

Its parts are the values, and the fifths, of each column that its rule names.
"""

from collections.abc import Sequence

import numpy as np

from striate.arrays import Floats, Mask
from striate.rules.selectors import Pattern
from striate.runtime.kernel import inlined, kernel
from striate.subgroups.cells import RuleCells

_PART_SHARE, _FIFTHS = 0.1, 5
_CLEAR_Z = 3.0
_SAMPLE_MARGIN = 2.0  # Standard errors.
_WEIGHT, _ROWS, _TOTAL = range(3)


def are_coherent(cells: RuleCells, patterns: Sequence[Pattern], is_sample: bool = False) -> Mask:
    """On a sample, each part must be so clearly on the right side that it will be on all rows too."""
    builder, overall = cells.problem.builder, cells.moments.total()
    columns = [selector.column for pattern in patterns for selector in pattern]
    margin = _SAMPLE_MARGIN * is_sample * np.sqrt(overall.variance.item())
    strays = _strays(
        builder.own_histograms(patterns), builder.table.is_ordered[columns], overall.mean.item(), margin
    )
    strays = np.maximum.reduceat(strays, np.cumsum([0, *map(len, patterns[:-1])]))
    if is_sample or not strays.any():
        return np.asarray(strays == 0)
    # In a faint subgroup, chance alone puts some part on the other side.
    variances = cells.moments_of(patterns).total(1).variance[:, 0]
    variances *= cells.design.effects_against_rest(builder.rows, patterns)
    return np.asarray(strays <= _CLEAR_Z**2 * variances)


@kernel
def _strays(histograms: Floats, is_ordered: Mask, overall: float, margin: float) -> Floats:
    """For each histogram, the most that a part on the wrong side differs from the whole: its z² times the variance."""
    strays, prefixes = np.zeros(len(histograms)), np.zeros((histograms.shape[1] + 1, 3))
    end = histograms.shape[1]
    for index in range(len(histograms)):
        for code in range(end):
            for lane in range(3):
                prefixes[code + 1, lane] = prefixes[code, lane] + histograms[index, code, lane]
        # Fifths count a value that straddles their border first to the one side, and then to the other.
        worst, fifth, low, high = 0.0, 1, 0, 0
        for code in range(end):
            worst = max(worst, _stray(prefixes, code, code + 1, overall, margin))
            share = prefixes[code + 1, _ROWS] / prefixes[end, _ROWS]
            while is_ordered[index] and share >= fifth / _FIFTHS:
                stop = code + (fifth == _FIFTHS)
                worst = max(worst, _stray(prefixes, low, stop, overall, margin))
                worst = max(worst, _stray(prefixes, high, code + 1, overall, margin))
                fifth, low, high = fifth + 1, stop, code + 1
        strays[index] = worst
    return strays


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
