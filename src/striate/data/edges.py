"""Where the micro bins of an ordered column meet: at round numbers near its quantiles.

A bin includes its lower edge. The edge is the threshold that rules print, so a short one is also exact.
"""

import numpy as np

from striate.arrays import Array, Integers
from striate.data.storage import CALENDAR, TEMPORAL, Storage
from striate.runtime.kernel import kernel

_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(23)])  # All that are exact.
_WHOLE_STEPS = np.array([step * 10**exponent for exponent in range(18, -1, -1) for step in (5, 1)])


def edges_between(distinct: Array, storage: Storage) -> Array:
    """The roundest edge between each two neighbouring values."""
    return round_edges(distinct[:-1], distinct[1:], distinct[1:], storage)


def quantile_edges(ordered: Array, bins: int, storage: Storage) -> Array:
    """Edges for at most `bins` about equal bins of a sorted sample. A frequent value gets a bin of its own."""
    starts = equal_groups(np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1], [True]))), bins)
    firsts, lasts = ordered[starts[:-1]], ordered[starts[1:] - 1]
    middles = ordered[(starts[:-1] + starts[1:]) // 2]
    # An edge may move up to the middle of either bin to become round, but not away from a lone value.
    lone = firsts == lasts
    fixed = lone[:-1] | lone[1:]
    above, upto = np.where(fixed, lasts[:-1], middles[:-1]), np.where(fixed, firsts[1:], middles[1:])
    return round_edges(above, upto, firsts[1:], storage)


@kernel
def equal_groups(bounds: Integers, most: int) -> Integers:
    """Join runs, given by their bounds, into at most `most` groups of about equal size. Returns their bounds."""
    kept = np.empty(len(bounds), np.int64)
    size = max((bounds[-1] - bounds[0]) // most, 1)
    too_small, enough = 0, bounds[-1] - bounds[0]
    while True:
        kept[0], count = bounds[0], 1
        for run in range(1, len(bounds)):
            if run == len(bounds) - 1 or bounds[run + 1] - kept[count - 1] > size:
                kept[count] = bounds[run]
                count += 1
        if count - 1 > most:
            too_small = size
        elif count - 1 > 0.97 * most or size - too_small <= 1:
            return kept[:count]
        else:
            enough = size
        size = min((too_small + enough + 1) // 2, size + size // 8 + 1)


def round_edges(above: Array, upto: Array, near: Array, storage: Storage) -> Array:
    """For each range (above, upto], its roundest number; among equally round ones, one next to `near`."""
    if storage in TEMPORAL:
        return _round_moments(above, upto, "YMDhms" if storage in CALENDAR else "Dhms")
    if near.dtype.kind == "f":
        return _round_decimals(above, upto, near, _POWERS_OF_TEN)
    return _round_integers(above.astype(np.int64), upto.astype(np.int64), near.astype(np.int64), _WHOLE_STEPS)


def _round_moments(above: Array, upto: Array, units: str) -> Array:
    edges = upto.copy()
    for unit in reversed(units):
        floor = upto.view("M8[us]").astype(f"M8[{unit}]").astype("M8[us]").view(np.int64)
        edges = np.where(floor > above, floor, edges)
    return edges


@kernel
def _round_integers(above: Integers, upto: Integers, near: Integers, steps: Integers) -> Integers:
    edges = near.copy()
    for index in range(len(edges)):
        if above[index] + 1 == upto[index]:
            continue
        largest = max(abs(above[index]), abs(upto[index]))
        for step in steps:
            if step // 10 > largest:
                continue
            rest = near[index] % step
            if rest < near[index] - above[index]:
                edges[index] -= rest
                break
            if step - rest <= upto[index] - near[index]:
                edges[index] += step - rest
                break
    return edges


@kernel
def _round_decimals(above: Array, upto: Array, near: Array, powers: Array) -> Array:
    edges = near.copy()
    for index in range(len(edges)):
        low, high, anchor = above[index], upto[index], near[index]
        if anchor == np.inf:  # An infinite value is cut off by a finite edge, which JSON can hold.
            anchor = edges[index] = 0.0 if low < 0 else np.nextafter(low, np.inf)
        if low < 0 <= high:
            edges[index] = 0.0
            continue
        magnitude = int(np.floor(np.log10(max(abs(anchor), 1e-300)))) + 1
        for attempt in range(60):
            exponent = magnitude - attempt // 4
            if abs(exponent) >= len(powers):
                continue
            step = 1.0 if attempt & 2 else 5.0
            scaled = anchor / powers[exponent] if exponent >= 0 else anchor * powers[-exponent]
            digits = (np.floor(scaled / step) + (attempt & 1)) * step
            # One exact number divided by another is the double nearest to the decimal.
            edge = digits * powers[exponent] if exponent >= 0 else digits / powers[-exponent]
            if low < edge <= high:
                edges[index] = edge
                break
    return edges
