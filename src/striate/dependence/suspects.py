"""The search for a set of rows that makes columns look dependent.

Cutting off any tail of correlated columns lowers their dependence too. A distortion differs in that its
rows stand apart in several columns, frozen on one value or shifted as a whole, and that those columns owe
most of their dependence to the difference between these rows and the rest.
"""

import math
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats
from striate.counting.rows import Rows
from striate.dependence.leads import LEAD, Scene, farthest_first
from striate.dependence.statistics import Tables
from striate.rules.selectors import Pattern, refine
from striate.runtime.progress import report

# Frozen rows nearly all have one value, whose share among the others is lower by the margin.
_FROZEN_SHARE, _FROZEN_PAIR_SHARE, _FROZEN_MARGIN = 0.95, 0.99, 0.6
# Shifted rows are this far from the others in total variation, beyond what chance gives.
_SHIFTED, _LEAST_SHIFTED = 0.8, 3
_MOST_MODAL_SHARE = 0.9
_LEAST_DROP, _MOST_INSIDE = 0.55, 0.15
SAME_ROWS = 0.7
_COLUMNS_COMPARED, _MOST_LEADS, _ROUNDS = 128, 48, 3
_WORTH_A_CHANGE = 1.05


class Suspect(NamedTuple):
    """Its rows stand apart in the columns `apart`, and `drop` is the summed V that goes with them."""

    pattern: Pattern
    apart: list[int]
    drop: float
    size: int

    @property
    def merit(self) -> float:
        """For the same drop, fewer rows and fewer conditions are better."""
        return round(self.drop / math.sqrt(self.size) / _WORTH_A_CHANGE ** len(self.pattern), 12)


def best_suspect(scene: Scene) -> Suspect | None:
    """The distortion whose removal lowers the dependence most."""
    found: list[Suspect] = []
    tried: set[int] = set()
    every_column = _Scales(scene, list(range(len(scene.folding))))
    for done, seed in enumerate(seeds := scene.seeds()):
        report("Looking for distortions", done, len(seeds))
        is_narrow = len(scene.folding) <= _COLUMNS_COMPARED
        scales = (
            every_column
            if is_narrow
            else _Scales(scene, farthest_first(scene.distances_of(seed))[:_COLUMNS_COMPARED])
        )
        if suspect := _climb(scene, scales, seed, tried):
            found.append(_reworded(scene, scales, suspect))
    if not found:
        return None
    best = max(found, key=lambda suspect: suspect.merit)
    distances = scene.distances_of(best.pattern)
    ranked = farthest_first(distances)
    return best._replace(
        apart=[place for place in ranked if place in best.apart or distances[place] >= _SHIFTED]
    )


def overlap(rows: Rows, first: Pattern, second: Pattern) -> float:
    """The rows of both patterns, as a share of those of either."""
    one, other, both = rows.sizes([first, second, reduce(refine, second, first)])
    return float(both / (one + other - both))


def _climb(scene: Scene, scales: "_Scales", pattern: Pattern, tried: set[int]) -> Suspect | None:
    """Move to the best neighbour that is a distortion, as long as that gains."""
    best = None
    for _ in range(_ROUNDS):
        neighbours, before = scene.neighbours(pattern), best
        for neighbour, rows in zip(neighbours, scene.rows.fingerprints(neighbours), strict=True):
            if rows not in tried and (apart := _distorted_columns(scene, neighbour)):
                suspect = Suspect(
                    neighbour, apart, scales.drop(neighbour), int(scene.rows.sizes([neighbour])[0])
                )
                if suspect.merit > (best.merit if best else 0):
                    best, pattern = suspect, neighbour
            tried.add(rows)
        if best is before:
            break
    return best


def _reworded(scene: Scene, scales: "_Scales", suspect: Suspect) -> Suspect:
    """Real codes are untidy. One value that marks much the same rows may account for clearly more."""
    values = [one for one in scene.neighbours(suspect.pattern) if [s.codes.bit_count() for s in one] == [1]]
    values = list(dict(zip(scene.rows.fingerprints(values), values, strict=True)).values())
    rivals = [
        Suspect(value, suspect.apart, scales.drop(value), size)
        for value, size in zip(values, scene.rows.sizes(values).tolist(), strict=True)
        if SAME_ROWS <= overlap(scene.rows, value, suspect.pattern) < 1
    ]
    best = max(rivals, key=lambda rival: rival.merit, default=suspect)
    return best if best.merit > _WORTH_A_CHANGE * suspect.merit else suspect


def _distorted_columns(scene: Scene, pattern: Pattern) -> list[int]:
    """The columns that the pattern's rows make look dependent, farthest first. None, if it is no distortion."""
    frozen, shifted = _columns_apart(scene, pattern)
    # A rule's own columns stand apart by construction, so others must bear witness.
    named = {selector.column for selector in pattern}
    names_values = all(selector.codes.bit_count() == 1 for selector in pattern)
    if names_values and len(frozen) > 1 and set(frozen) - named and _explains(scene, pattern, frozen, np.inf):
        return frozen
    if len(set(shifted) - named) >= _LEAST_SHIFTED and _explains(scene, pattern, shifted, _MOST_INSIDE):
        return shifted
    return []


def _columns_apart(scene: Scene, pattern: Pattern) -> tuple[list[int], list[int]]:
    """The columns in which the pattern's rows are frozen, and those in which they are shifted."""
    starts, missing = scene.folding.offsets[:-1], scene.folding.offsets[1:] - 1
    inside = scene.counts(pattern, scene.folding)
    if not scene.fits(inside[: missing[0] + 1].sum()):
        return [], []
    distances, rest = scene.distances(inside[None])[0], scene.overall - inside
    leads = farthest_first(distances)[: min(int((distances >= LEAD).sum()), _MOST_LEADS)]
    if scene.pairwise:
        inside[missing] = rest[missing] = 0
    fewest = np.minimum(np.add.reduceat(inside, starts), np.add.reduceat(rest, starts))
    is_shifted = distances - np.sqrt(scene.folding.widths / np.maximum(fewest, 1)) / 2 >= _SHIFTED

    frozen: dict[int, float] = {}
    shifted = []
    for place, *counts in scene.bin_counts(pattern, leads if len(leads) > 1 else []):
        own, others = (bins[:-1] if scene.pairwise else bins for bins in counts)
        peak = int(own.argmax())
        share, remainder = own[peak] / own.sum(), np.delete(others, peak)
        # Each of two correlated flags sets the other apart, but leaves just one other value.
        if remainder.max(initial=0) >= _MOST_MODAL_SHARE * remainder.sum():
            continue
        if share >= max(_FROZEN_SHARE, others[peak] / others.sum() + _FROZEN_MARGIN):
            frozen[place] = share
        if is_shifted[place]:
            shifted.append(place)
    # One pair of columns is thin evidence, unless it has hardly an exception.
    return list(frozen) if len(frozen) > 2 or min(
        frozen.values(), default=0
    ) >= _FROZEN_PAIR_SHARE else [], shifted


def _explains(scene: Scene, pattern: Pattern, places: list[int], most_inside: float) -> bool:
    """Whether these columns lose most of their dependence with those rows, and have little among them."""
    columns, pairs = scene.folding[places], np.triu_indices(len(places), 1)
    whole, without = scene.pairs(columns), scene.pairs(columns, without=pattern)
    overall, outside, inside = (
        scene.tables(columns, counts, g=True).corrected_information
        for counts in (whole, without, whole - without)
    )

    def relative(information: Floats) -> float:
        """V would fall as soon as one bucket is nearly emptied. Information as a share of entropy does not."""
        entropies = np.maximum(information.diagonal(), 1e-9)
        return float((information / np.minimum.outer(entropies, entropies))[pairs].sum())

    lost = (overall - outside)[pairs].sum()
    has_dropped = relative(outside) < (1 - _LEAST_DROP) * relative(overall)
    return bool(has_dropped and lost > 0 and inside[pairs].sum() < most_inside * lost)


class _Scales:
    """Weighs sets of rows by what their removal does to all pairs of some columns."""

    def __init__(self, scene: Scene, places: list[int]) -> None:
        self._scene, self._columns = scene, scene.folding[places]

    @cached_property
    def _before(self) -> Tables:
        return self._scene.tables(self._columns, self._scene.pairs(self._columns))

    def drop(self, pattern: Pattern) -> float:
        after = self._scene.tables(self._columns, self._scene.pairs(self._columns, without=pattern))
        return float(np.triu(self._before.clear_v - self._before.v_after(after), 1).sum())
