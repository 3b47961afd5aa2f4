"""Whether a set of rows is a distortion.

Cutting off any tail of correlated columns lowers their dependence too. A distortion differs in that its
rows stand apart in several columns, frozen on one value or shifted as a whole, and that those columns owe
most of their dependence to the difference between these rows and the rest.
"""

import numpy as np

from striate.arrays import Floats
from striate.dependence.leads import LEAD, Scene, farthest_first
from striate.rules.selectors import Pattern

# Frozen rows nearly all have one value, whose share among the others is lower by the margin.
_FROZEN_SHARE, _FROZEN_PAIR_SHARE, _FROZEN_MARGIN = 0.95, 0.99, 0.6
# Shifted rows are this far from the others in total variation, beyond what chance gives.
SHIFTED, _LEAST_SHIFTED = 0.8, 3
# Beyond this share of the rows, it is the others that are shifted.
_MOST_SHIFTED_SHARE = 0.75
_MOST_MODAL_SHARE = 0.9
_LEAST_DROP, _MOST_INSIDE = 0.55, 0.15
_MOST_LEADS = 48


def distorted_columns(scene: Scene, pattern: Pattern) -> list[int]:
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
    size = inside[: missing[0] + 1].sum()
    if not scene.fits(size):
        return [], []
    distances, rest = scene.distances(inside[None])[0], scene.overall - inside
    leads = farthest_first(distances)[: min(int((distances >= LEAD).sum()), _MOST_LEADS)]
    if scene.pairwise:
        inside[missing] = rest[missing] = 0
    fewest = np.minimum(np.add.reduceat(inside, starts), np.add.reduceat(rest, starts))
    is_shifted = distances - np.sqrt(scene.folding.widths / np.maximum(fewest, 1)) / 2 >= SHIFTED
    is_shifted &= size <= _MOST_SHIFTED_SHARE * scene.size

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
    # Nor is one pair worth the loss of most rows.
    is_exact = min(frozen.values(), default=0) >= _FROZEN_PAIR_SHARE
    is_enough = len(frozen) > 2 or (is_exact and size <= _MOST_SHIFTED_SHARE * scene.size)
    return list(frozen) if is_enough else [], shifted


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
