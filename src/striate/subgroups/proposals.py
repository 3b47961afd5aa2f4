"""The conditions that might refine each pattern of a beam, as arrays."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from striate.arrays import Bits, Integers
from striate.counting.sums import Sums
from striate.rules.selectors import Pattern


class Proposals(NamedTuple):
    """Each proposal's parent in the batch, its Selector with the codes as four words, and its rows' sums."""

    parents: Integers
    columns: Integers
    code_sets: Bits
    negated: Integers
    sums: Sums

    @classmethod
    def joined(cls, parts: Sequence["Proposals"]) -> "Proposals":
        if len(parts) == 1:
            return parts[0]
        parents, columns, code_sets, negated = (
            np.concatenate([part[field] for part in parts]) for field in range(4)
        )
        return cls(
            parents,
            columns,
            code_sets,
            negated,
            parts[0].sums.holding(np.concatenate([part.sums.lanes for part in parts])),
        )


# Takes a batch of patterns and their (patterns, bins) histograms.
Proposer = Callable[[Sequence[Pattern], Sums], Proposals]
