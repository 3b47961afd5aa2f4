"""The search for a set of rows that makes columns look dependent."""

import math
from collections.abc import Callable
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from striate.counting.rows import Rows
from striate.dependence.leads import Scene, farthest_first
from striate.dependence.statistics import Tables
from striate.dependence.verdict import SHIFTED, distorted_columns
from striate.rules.selectors import Pattern, refine
from striate.runtime.progress import report

# Two sets of rows with this overlap are one finding.
SAME_ROWS = 0.7
_COLUMNS_COMPARED, _ROUNDS = 128, 3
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


def best_suspect(scene: Scene, is_new: Callable[[Pattern], bool]) -> Suspect | None:
    """The new distortion whose removal lowers the dependence most."""
    found: list[Suspect] = []
    tried: set[int] = set()
    every_column = _Scales(scene, list(range(len(scene.folding))))
    for done, seed in enumerate(seeds := scene.seeds()):
        report("Looking for distortions", done, len(seeds))
        scales = every_column
        if len(scene.folding) > _COLUMNS_COMPARED:
            scales = _Scales(scene, farthest_first(scene.distances_of(seed))[:_COLUMNS_COMPARED])
        if suspect := _climb(scene, scales, seed, tried):
            found.append(_reworded(scene, scales, suspect))
    found = [suspect for suspect in found if is_new(suspect.pattern)]
    if not found:
        return None
    best = max(found, key=lambda suspect: suspect.merit)
    distances = scene.distances_of(best.pattern)
    ranked = farthest_first(distances)
    return best._replace(
        apart=[place for place in ranked if place in best.apart or distances[place] >= SHIFTED]
    )


def overlap(rows: Rows, first: Pattern, second: Pattern) -> float:
    """The rows of both patterns, as a share of those of either; or the same for the rows outside, if less."""
    one, other, both = rows.sizes([first, second, reduce(refine, second, first)])
    either = one + other - both
    return float(min(both / either, (rows.count - either) / max(rows.count - both, 1)))


def _climb(scene: Scene, scales: "_Scales", pattern: Pattern, tried: set[int]) -> Suspect | None:
    """Move to the best neighbour that is a distortion, as long as that gains."""
    best = None
    for _ in range(_ROUNDS):
        neighbours, before = scene.neighbours(pattern), best
        for neighbour, rows in zip(neighbours, scene.rows.fingerprints(neighbours), strict=True):
            if rows not in tried and (apart := distorted_columns(scene, neighbour)):
                suspect = scales.weigh(neighbour, apart)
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
        scales.weigh(value, suspect.apart)
        for value in values
        if SAME_ROWS <= overlap(scene.rows, value, suspect.pattern) < 1
    ]
    best = max(rivals, key=lambda rival: rival.merit, default=suspect)
    return best if best.merit > _WORTH_A_CHANGE * suspect.merit else suspect


class _Scales:
    """Weighs sets of rows by what their removal does to all pairs of some columns."""

    def __init__(self, scene: Scene, places: list[int]) -> None:
        self._scene, self._columns = scene, scene.folding[places]

    @cached_property
    def _before(self) -> Tables:
        return self._scene.tables(self._columns, self._scene.pairs(self._columns))

    def weigh(self, pattern: Pattern, apart: list[int]) -> Suspect:
        after = self._scene.tables(self._columns, self._scene.pairs(self._columns, without=pattern))
        drop = np.triu(self._before.clear_v - self._before.v_after(after), 1).sum()
        return Suspect(pattern, apart, float(drop), int(self._scene.rows.sizes([pattern])[0]))
