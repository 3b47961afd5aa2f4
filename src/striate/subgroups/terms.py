"""How much there is to read in a rule. A term is one bound, or one listed value."""

from collections.abc import Sequence

import numpy as np

from striate.arrays import Bits, Integers, Mask
from striate.counting.bitsets import Patterns
from striate.data.table import Table
from striate.rules.selectors import Pattern
from striate.runtime.intrinsics import popcount
from striate.runtime.kernel import kernel

# A longer list of values is skimmed, not read.
MAX_TERMS = 6


def condition_terms(table: Table, columns: Integers, code_sets: Bits) -> Integers:
    """The terms of the conditions that select these codes of these columns."""
    terms = _terms(
        np.ascontiguousarray(columns), np.ascontiguousarray(code_sets), table.offsets, table.is_ordered
    )
    if len(at := np.flatnonzero(table.is_cyclic[columns])):
        # A cycle has no open end. A run over nearly all of it has to be read backwards, as what it leaves out.
        counts, bins = np.bitwise_count(code_sets[at, 0]), np.diff(table.offsets)[columns[at]] - 1
        terms[at] = 1 + (counts > 1) + 2 * (counts > 0.75 * bins)
    return terms


def pattern_terms(table: Table, patterns: Sequence[Pattern]) -> Integers:
    packed = Patterns.pack(patterns, np.arange(len(table.columns)))
    terms = condition_terms(table, packed.slots, packed.code_sets)
    return np.bincount(packed.uses[:, 0], terms[packed.uses[:, 1]], len(patterns)).astype(np.int64)


@kernel
def _terms(columns: Integers, code_sets: Bits, offsets: Integers, is_ordered: Mask) -> Integers:
    terms = np.empty(len(columns), np.int64)
    for index, column in enumerate(columns):
        count, last = 0, offsets[column + 1] - offsets[column] - 2
        for word in code_sets[index]:
            count += popcount(word)
        if is_ordered[column]:
            ends = code_sets[index, 0] | code_sets[index, last >> 6] >> np.uint64(last & 63)
            terms[index] = 2 if count > 1 and not ends & np.uint64(1) else 1
        else:
            terms[index] = max(min(count, last + 1 - count, MAX_TERMS), 1)
    return terms
