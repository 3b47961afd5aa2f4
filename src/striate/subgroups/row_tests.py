"""What tests on single rows share, where the codes are too coarse: the statistics to look at, and a tail bound."""

from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Floats
from striate.rules.selectors import Pattern
from striate.subgroups.goal import Goal

# A tenth of `alpha` goes in equal parts to fine cuts, rare values and lists of values.
SHARE_OF_ALPHA = 0.1 / 3
_USUAL_ALPHA = 0.05
_MAX_STATISTICS = 8


class Distinction(NamedTuple):
    """Two codes of a column that were told apart for the target's sake, and the p-value that allows for that.

    `kept` is the share of the difference that holds on rows which had no part in the choice.
    """

    column: int
    codes: tuple[int, int]
    p: float
    kept: float = 1.0

    def is_made_by(self, pattern: Pattern) -> bool:
        first, second = self.codes
        return any(
            part.column == self.column and (part.codes >> first ^ part.codes >> second) & 1
            for part in pattern
        )


def level_of(goal: Goal) -> float:
    """Even an untested list gets only the distinctions that are significant."""
    return goal.options.alpha or _USUAL_ALPHA


def adjusted_p(surprise: float, log_rivals: float) -> float:
    return float(np.exp(min(log_rivals - surprise, 0)) / SHARE_OF_ALPHA)


def main_statistics(variances: Floats) -> list[int]:
    """Of a target with many classes, the most frequent ones."""
    order = np.argsort(-variances, kind="stable")[:_MAX_STATISTICS]
    return list(order[variances[order] > 0].tolist())


def as_columns(given: Array, statistics: list[int]) -> Floats:
    """Those statistics for each row, from a measure's floats or labels."""
    if given.dtype.kind == "f":
        return np.asarray(given[:, statistics])
    return np.stack([(given == index).any(axis=1) for index in statistics], axis=1).astype(float)


def surprise(
    excess: Floats | float, variance: Floats | float, rows: Floats | float, reach: Floats | float
) -> Floats:
    """Minus the log of Hoeffding's bound on the chance of this excess, from rows that each add at most `reach`."""
    scale = np.maximum(rows * reach**2 + variance, 1e-300)
    # The worst case is a row that is either at `reach` or at one low value, and so a tossed coin.
    usual = (variance / scale).clip(1e-300, 1 - 1e-15)
    seen = ((variance + reach * np.maximum(excess, 0)) / scale).clip(usual, 1 - 1e-15)
    divergence = seen * np.log(seen / usual) + (1 - seen) * (np.log1p(-seen) - np.log1p(-usual))
    return np.where(variance > 0, rows * divergence, 0)
