"""Slow, obvious versions of the dependence algorithms. Columns are lists, with None for missing."""

import math
from collections import Counter
from itertools import combinations, pairwise, product
from statistics import mean, median


def distance_to_medians(values, cuts):
    bounds = [-math.inf, *cuts, math.inf]
    buckets = [[value for value in values if low <= value < high] for low, high in pairwise(bounds)]
    return sum(abs(value - median(bucket)) for bucket in buckets for value in bucket)


def least_distance_to_medians(values, buckets):
    starts = sorted(set(values))[1:]
    return min(
        distance_to_medians(values, cuts) for cuts in combinations(starts, min(buckets - 1, len(starts)))
    )


def joint(first, second, weights=None, pairwise=False):
    """The effective rows of each pair of values."""
    weights = weights or [1] * len(first)
    unit = sum(weights) / sum(weight**2 for weight in weights)
    counts = Counter()
    for a, b, weight in zip(first, second, weights, strict=True):
        if not (pairwise and None in (a, b)):
            counts[a, b] += weight * unit
    return counts


def margins(counts):
    down, across = Counter(), Counter()
    for (a, b), count in counts.items():
        down[a] += count
        across[b] += count
    return down, across, sum(counts.values())


def chi2_summands(counts):
    down, across, rows = margins(counts)
    expected = {(a, b): down[a] * across[b] / rows for a in down for b in across}
    return {a: sum((counts[a, b] - expected[a, b]) ** 2 / expected[a, b] for b in across) for a in down}


def cramers_v(counts):
    down, across, rows = margins(counts)
    if not rows:
        return math.nan
    if rows <= 1 + 1e-9:
        return 0.0
    height, width = len(down), len(across)
    excess = sum(chi2_summands(counts).values()) / rows - (height - 1) * (width - 1) / (rows - 1)
    most = min(side - (side - 1) ** 2 / (rows - 1) for side in (height, width)) - 1
    return min(math.sqrt(excess / most), 1.0) if excess > 1e-12 and most > 1e-9 else 0.0


def information(counts):
    down, across, rows = margins(counts)
    terms = [count / rows * math.log(count * rows / down[a] / across[b]) for (a, b), count in counts.items()]
    return sum(terms) if rows else math.nan


def corrected_information(counts):
    down, across, rows = margins(counts)
    return information(counts) - (len(down) - 1) * (len(across) - 1) / (2 * rows)


def chance_information(counts):
    """The mean information of all tables with the same margins."""
    down, across, rows = margins(counts)
    total, rows = 0.0, round(rows)
    for height, width in product(map(round, down.values()), map(round, across.values())):
        for count in range(1, min(height, width) + 1):
            chance = (
                math.comb(height, count) * math.comb(rows - height, width - count) / math.comb(rows, width)
            )
            total += chance * count / rows * math.log(count * rows / height / width)
    return total


def relevance(counts):
    return information(counts) - chance_information(counts)


def information_given(column, target, given):
    total = 0.0
    for value, count in Counter(given).items():
        rows = [row for row in range(len(given)) if given[row] == value]
        stratum = joint([column[row] for row in rows], [target[row] for row in rows])
        total += count / len(given) * relevance(stratum)
    return total


def cover(columns, by, of):
    if by == of:
        return 1.0
    counts = joint(columns[by], columns[of], pairwise=True)
    present = sum(value is not None for value in columns[of])
    return cramers_v(counts) * counts.total() / present if counts else 0.0


def coverage(columns, selected):
    return mean(max((cover(columns, by, of) for by in selected), default=0) for of in columns)


def gain(method, columns, target, selected, name):
    column = columns[name]
    if method == "coverage":
        return coverage(columns, [*selected, name]) - coverage(columns, selected)
    if method == "chi2":
        return cramers_v(joint(column, target))
    alone = relevance(joint(column, target))
    if not selected:
        return alone
    if method == "jmi":
        return mean(information_given(column, target, columns[other]) for other in selected)
    shared = [corrected_information(joint(column, columns[other], pairwise=True)) for other in selected]
    return alone - mean(max(value, 0) for value in shared)
