"""How much there is to read in a rule. A term is one bound, or one listed value."""

from collections.abc import Sequence

import numpy as np

from striate.arrays import Bits, Floats, Integers
from striate.counting.bitsets import Patterns
from striate.data.table import Table
from striate.rules.selectors import Pattern

# A longer list of values is skimmed, not read.
_MAX_TERMS = 6


def condition_terms(table: Table, columns: Integers, code_sets: Bits) -> Integers:
    """The terms of the conditions that select these codes of these columns."""
    bins = np.diff(table.offsets)[columns] - 1
    counts = np.bitwise_count(code_sets).sum(axis=1, dtype=np.int64)
    last = bins - 1
    holds_last = code_sets[np.arange(len(bins)), last >> 6] >> (last & 63).astype(np.uint64)
    is_between = ~(code_sets[:, 0] | holds_last) & np.uint64(1)
    bounds = 1 + (is_between.astype(bool) & (counts > 1))
    return np.where(table.is_ordered[columns], bounds, np.minimum(counts, bins - counts).clip(1, _MAX_TERMS))


def pattern_terms(table: Table, patterns: Sequence[Pattern]) -> Floats:
    packed = Patterns.pack(patterns, np.arange(len(table.columns)))
    terms = condition_terms(table, packed.slots, packed.code_sets)
    return np.bincount(packed.uses[:, 0], terms[packed.uses[:, 1]], len(patterns))
