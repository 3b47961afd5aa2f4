"""How much there is to read in a rule. A term is one bound, or one listed value."""

from collections.abc import Sequence

import numpy as np

from striate.arrays import Integers, Mask
from striate.data.column import Column
from striate.rules.selectors import Pattern
from striate.runtime.intrinsics import popcount
from striate.runtime.kernel import inlined

# A longer list of values is skimmed, not read.
MAX_TERMS = 6


def pattern_terms(columns: Sequence[Column], pattern: Pattern) -> int:
    terms = 0
    for index, codes, _ in pattern:
        column = columns[index]
        has_end = bool((codes | codes >> column.bins - 1) & 1)
        terms += _terms(codes.bit_count(), has_end, column.bins, column.is_ordered, column.is_cyclic)
    return terms


def _terms(count: int, has_end: bool, bins: int, is_ordered: bool, is_cyclic: bool) -> int:
    """Of a condition that selects so many of a column's codes, perhaps with the first or the last among them."""
    if is_cyclic:
        # A cycle has no open end. A run over nearly all of it has to be read backwards, as what it leaves out.
        return 1 + (count > 1) + 2 * (count > 0.75 * bins)
    if is_ordered:
        return 2 if count > 1 and not has_end else 1
    return max(min(count, bins - count, MAX_TERMS), 1)


_compiled_terms = inlined(_terms)


@inlined
def condition_terms(words: Integers, column: int, shapes: tuple[Integers, Mask, Mask]) -> int:
    """For kernels. `shapes` has each column's bins, whether it is ordered, and whether it is cyclic."""
    count, bins = 0, shapes[0][column]
    for index in range(len(words)):
        count += popcount(np.uint64(words[index]))
    has_end = (words[0] | words[bins - 1 >> 6] >> (bins - 1 & 63)) & 1 == 1
    return _compiled_terms(count, has_end, bins, shapes[1][column], shapes[2][column])
