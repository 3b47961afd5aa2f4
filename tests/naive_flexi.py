"""Slow, obvious versions of the unsigned measures and of the baseline binnings. Nothing here uses Striate."""

from collections import Counter
from functools import cache
from itertools import combinations, pairwise
from math import ceil, comb, log, log2, sqrt

import numpy as np


def entropy(shares):
    return -sum(share * log2(share) for share in shares if share > 0)


def distribution(values, weights):
    """The share of each joint value. `values` is (rows, targets)."""
    totals = Counter()
    for row, weight in zip(values.tolist(), weights, strict=True):
        totals[tuple(row)] += weight / weights.sum()
    return totals


def quality(measure, targets, inside, weights=None):
    """`targets` is (rows, targets), or has one dimension."""
    targets = np.asarray(targets).reshape(len(inside), -1)
    weights = np.ones(len(inside)) if weights is None else np.asarray(weights, float)
    if inside.all() or not inside.any():
        return 0.0
    share = weights[inside].sum() / weights.sum()
    if measure == "quadratic":
        return entropy([share, 1 - share]) * integral(ranks(targets, weights), inside, weights)
    own = distribution(targets[inside], weights[inside])
    if measure == "kl":
        overall = distribution(targets, weights)
        return share * sum(p * log(p / overall[value]) for value, p in own.items())
    rest = distribution(targets[~inside], weights[~inside])
    return entropy([share, 1 - share]) * sum((sqrt(own[key]) - sqrt(rest[key])) ** 2 for key in {*own, *rest})


def ranks(targets, weights):
    """The share of rows at or below each value."""
    return np.column_stack([(column <= column[:, None]) @ weights / weights.sum() for column in targets.T])


def similarities(points):
    """For each pair of points, the volume of the unit cube that lies above both."""
    volumes = np.ones((len(points), len(points)))
    for column in points.T:
        volumes *= 1 - np.maximum(column, column[:, None])
    return volumes


def integral(points, inside, weights):
    """∫ (F_inside - F_rest)² over the unit cube, from all pairs of rows."""
    signed = np.where(inside, weights / weights[inside].sum(), -weights / weights[~inside].sum())
    return float(signed @ similarities(points) @ signed)


def integral_on_grid(points, inside):
    """The same from its definition, for two targets: both functions are constant between the points."""
    xs, ys = (np.unique([0, *column, 1]) for column in points.T)
    total = 0.0
    for x, next_x in pairwise(xs):
        for y, next_y in pairwise(ys):
            below = (points <= [x, y]).all(axis=1)
            total += (below[inside].mean() - below[~inside].mean()) ** 2 * (next_x - x) * (next_y - y)
    return total


def partitions(size):
    """Every way to merge neighbours among so many pieces, as bounds; fewer bins first."""
    for count in range(size):
        for cuts in combinations(range(1, size), count):
            yield [0, *cuts, size]


def mdl_cuts(values, classes):
    """The least value of every bin but the first, by Fayyad and Irani's rule."""

    def class_entropy(labels):
        return entropy([count / len(labels) for count in Counter(labels.tolist()).values()])

    def gain(cut):
        sides = classes[values < cut], classes[values >= cut]
        return class_entropy(classes) - sum(len(side) * class_entropy(side) for side in sides) / len(values)

    if len(set(values)) < 2:
        return []
    cut = max(sorted(set(values))[1:], key=lambda cut: round(gain(cut), 11))
    sides = values < cut, values >= cut
    change = len(set(classes)) * class_entropy(classes)
    change -= sum(len(set(classes[side])) * class_entropy(classes[side]) for side in sides)
    if gain(cut) <= (log2(len(values) - 1) + log2(3 ** len(set(classes)) - 2) - change) / len(values):
        return []
    left, right = (mdl_cuts(values[side], classes[side]) for side in sides)
    return [*left, cut, *right]


@cache
def complexity(rows, bins):
    if bins == 1:
        return 1.0
    if bins == 2:
        return sum(comb(rows, h) * (h / rows) ** h * (1 - h / rows) ** (rows - h) for h in range(rows + 1))
    return complexity(rows, bins - 1) + rows / (bins - 2) * complexity(rows, bins - 2)


def histogram_bits(counts, bounds):
    """Kontkanen and Myllymäki's code length, for the counts of consecutive whole numbers."""
    rows, bins = sum(counts), len(bounds) - 1
    fit = sum(sum(counts[a:b]) * log2(sum(counts[a:b]) / ((b - a) * rows)) for a, b in pairwise(bounds))
    return -fit + log2(complexity(rows, bins)) + log2(comb(len(counts) - 1, bins - 1))


def integer_bits(number):
    bits, term = log2(2.865064), log2(max(number, 1))
    while term > 0:
        bits, term = bits + term, log2(term)
    return bits


def high_boundaries(pieces, others):
    """`pieces` numbers each row's micro bin, and `others` is the (rows, columns) rest of the table."""
    middles = np.column_stack(
        [((c < c[:, None]).mean(axis=1) + (c <= c[:, None]).mean(axis=1)) / 2 for c in others.T]
    )
    distances = []
    for piece in range(pieces.max()):
        pair = (pieces == piece) | (pieces == piece + 1)
        distances.append(integral(middles[pair], pieces[pair] == piece, np.ones(pair.sum())))
    lowest_third = sorted(distances)[: ceil(len(distances) / 3)]
    return [distance > lowest_third[-1] for distance in distances]


def ipd_bits(is_high, bounds):
    size, bins = bounds[-1], len(bounds) - 1
    bits = integer_bits(bins - 1) + log2(comb(size - 1, bins - 1))
    for start, stop in pairwise(bounds):
        bits += integer_bits(stop - start) + log2(size / (stop - start))
        if high := sum(is_high[start : stop - 1]):
            bits += integer_bits(high) + high * log2(stop - start - 1)
    return bits
