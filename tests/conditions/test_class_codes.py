"""A target of a few whole numbers is averaged, unless they are codes of classes."""

import numpy as np
import pytest

import striate

WINE = dict(zip(range(3, 10), [3, 22, 214, 284, 108, 19, 1], strict=True))
COVER = dict(zip(range(1, 8), [339, 453, 57, 4, 15, 28, 33], strict=True))
EVEN = dict.fromkeys(range(1, 6), 100)


def search(name, counts, **options):
    y = np.repeat(list(counts), list(counts.values()))
    return striate.find({"x": np.arange(len(y)), name: y}, name, top=1, depth=1, **options)


@pytest.mark.parametrize(
    ("name", "counts", "averaged"),
    [
        ("y", WINE, True),
        ("y", {0: 900, 1: 90, 2: 9}, True),
        ("y", {0: 700, 1: 200, 2: 50, 3: 4, 4: 6, 7: 1}, True),
        ("y", {1: 200, 2: 50, 3: 80, 4: 200, 5: 500}, True),
        ("StarRating", EVEN, True),
        ("type_count", COVER, True),
        ("y", COVER, False),
        ("y", EVEN, False),
        ("y", {0: 500, 1: 300, 2: 200}, False),
        ("y", {200: 900, 301: 90, 404: 30, 500: 5}, False),
        ("Cover_Type", WINE, False),
    ],
)
def test_the_name_or_else_the_shape_decides_and_a_note_tells(name, counts, averaged):
    found = search(name, counts)
    assert (found[0].mean is not None) == averaged
    assert any(("are averaged" if averaged else "taken as classes") in note for note in found.notes)


@pytest.mark.parametrize(("counts", "kind"), [(WINE, "nominal"), (COVER, "numeric")])
def test_the_note_s_advice_works(counts, kind):
    found = search("y", counts, types={"y": kind})
    assert (found[0].mean is not None) == (kind == "numeric")
    assert not any("whole numbers" in note for note in found.notes)
