"""What tests on single rows share, where the codes are too coarse: the statistics to look at, and a tail bound."""

from math import log
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Floats, Mask
from striate.rules.selectors import Pattern
from striate.subgroups.goal import Goal

# A tenth of `alpha` goes in equal parts to fine cuts, rare values and lists of values.
SHARE_OF_ALPHA = 0.1 / 3
_USUAL_ALPHA = 0.05
_MAX_STATISTICS = 8
_NEWTON_STEPS, _SETTLED, _RIDGE = 10, 0.01, 1e-9 * np.eye(2)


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


def permutation_surprise(values: Floats, is_drawn: Mask) -> float:
    """Minus the log of a bound on the chance that as many rows, drawn at random, have a sum this far out on its side.

    Chernoff's bound for rows that are drawn independently is the likelihood ratio of a logistic regression.
    Dividing it by the chance of drawing exactly that many makes it hold without replacement.
    """
    share, count = np.count_nonzero(is_drawn) / len(values), len(values)
    scaled = (values - values.mean()) / max(values.std(), 1e-300)
    points, rows = np.unique(scaled, return_counts=True)
    design, drawn = np.stack([np.ones(len(points)), points]), np.array([share * count, scaled @ is_drawn])
    slopes, likelihoods = np.array([log(share / (1 - share)), 0]), list[float]()
    for _ in range(_NEWTON_STEPS):
        logits = slopes @ design
        softplus = np.logaddexp(0, logits)
        likelihoods.append(float(slopes @ drawn - rows @ softplus))
        if len(likelihoods) > 1 and abs(likelihoods[-1] - likelihoods[-2]) < _SETTLED:
            break
        chances = np.exp(logits - softplus)
        curvature = (design * (rows * chances * (1 - chances))) @ design.T + _RIDGE
        step = np.linalg.solve(curvature, drawn - design @ (rows * chances))
        # A full step overshoots where a few rows lie far out. Any slopes give a bound, so the best ones count.
        slopes += step / max(np.abs(step @ design).max() / 4, 1)
    return max(likelihoods) - likelihoods[0] - log(8 * count * share * (1 - share)) / 2
