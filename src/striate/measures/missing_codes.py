"""Codes such as -9999 that stand for "no data" in a numeric target."""

import re
from dataclasses import replace

import numpy as np

from striate.arrays import Floats
from striate.counting.rows import RowBlock
from striate.measures.target import Target
from striate.wording import count_of

_NINES = re.compile(r"-?9+(\.9+|9[5-8])?")
_MIN_ROWS, _MIN_SHARE, _MAX_SHARE = 3, 0.002, 0.5
_FAR_RANGES = 3


def without_codes(target: Target) -> Target:
    """Without the rows that hold one. They would drown every mean and every difference."""
    for index, column in enumerate(target.columns):
        if column.kind != "numeric" or not (codes := _codes(target.sample[:, index])):
            continue

        def coded_out(shard: RowBlock, index: int = index, codes: list[float] = codes) -> RowBlock:
            is_real = ~np.isin(shard.outcomes[:, index], codes)
            return replace(shard.keeping(is_real), outcomes=shard.outcomes * is_real[:, None])

        rows = target.rows.map(coded_out)
        note = (
            f"Left out {count_of(target.rows.count - rows.count, 'row')} in which {column.name!r} is "
            f"{' or '.join(f'{code:.15g}' for code in codes)}: so far from all others, it is a code for no data."
        )
        target = replace(target, rows=rows, notes=(*target.notes, note))
    return target


def _codes(sample: Floats) -> list[float]:
    """Runs of nines that repeat, and lie far outside all other values or below values that are never negative."""
    values, counts = np.unique(sample, return_counts=True)
    frequent = values[counts >= max(_MIN_ROWS, _MIN_SHARE * len(sample))].tolist()
    nines = [value for value in frequent if _NINES.fullmatch(f"{value:.15g}")]
    others = sample[~np.isin(sample, nines)]
    if not nines or len(others) < _MAX_SHARE * len(sample) or (low := others.min()) == (high := others.max()):
        return []
    reach = _FAR_RANGES * (high - low)
    return [value for value in nines if not low - reach <= value <= high + reach or value < -9 < 0 <= low]
