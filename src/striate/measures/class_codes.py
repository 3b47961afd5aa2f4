"""Whether a target's few whole numbers are class codes, or amounts such as ratings and counts."""

import re
from collections.abc import Sequence

import numpy as np

from striate.arrays import Floats

_CODE_WORDS = {
    *("category", "cause", "class", "cluster", "code", "digit", "group", "id", "kind", "label", "reason"),
    *("region", "segment", "species", "state", "status", "topic", "type"),
}
_AMOUNT_WORDS = {
    *(
        "age",
        "amount",
        "children",
        "claims",
        "cnt",
        "count",
        "days",
        "grade",
        "level",
        "n",
        "nb",
        "nps",
        "num",
    ),
    *(
        "number",
        "points",
        "qty",
        "quality",
        "quantity",
        "rank",
        "rating",
        "satisfaction",
        "score",
        "severity",
    ),
    *("size", "stars", "total", "visits", "years"),
}
_NOISE_DEVIATIONS = 3


def are_class_codes(name: str, numbers: Sequence[int], counts: Floats) -> bool:
    """The column's name decides if it can. Otherwise the `counts` of rows with each of the sorted numbers do.

    Amounts lie close together, and thin out on both sides of one peak. Classes come in any order of size.
    """
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    for word in reversed(words):  # The last is the head, as in "rating type" and "type count".
        if word in _CODE_WORDS | _AMOUNT_WORDS:
            return word in _CODE_WORDS
    # One large class among equal ones is no slope. Three classes so often form one that it must be steep.
    is_uneven = np.sort(counts)[-2] >= (1.5 if len(counts) > 3 else 4) * counts.min()
    is_close = numbers[-1] - numbers[0] < 2 * len(numbers)
    is_five_stars = list(numbers) == [1, 2, 3, 4, 5]  # Reviews pile up at both ends.
    return not (is_uneven and is_close and (is_five_stars or _has_one_peak(counts)))


def _has_one_peak(counts: Floats) -> bool:
    """The root of a count has a standard deviation of a half, and a difference of two of 0.7."""
    roots, peak = np.sqrt(counts), int(counts.argmax())
    rises = [side - np.minimum.accumulate(side) for side in (roots[peak:], roots[peak::-1])]
    return bool(np.concatenate(rises).max() < _NOISE_DEVIATIONS * 0.7)
