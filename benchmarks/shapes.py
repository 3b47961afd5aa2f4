"""Generated tables of very different shapes, each with a planted subgroup and three kinds of target."""

import numpy as np
import pyarrow as pa

TARGETS = ("yes", "amount", "class")


def _numbers(random, rows):
    return random.normal(size=rows)


def _labels(levels):
    def draw(random, rows):
        names = pa.array([f"value number {level}" for level in range(levels)], pa.large_string())
        return names.take((random.random(rows) ** 3 * levels).astype(int))

    return draw


def _mixed(random, rows):
    return [_numbers, lambda random, rows: random.poisson(4, rows), _labels(8)][random.integers(3)](
        random, rows
    )


def _gappy(random, rows):
    return np.where(random.random(rows) < 0.9, np.nan, random.normal(size=rows))


# Rows, columns, how a column is drawn, and the classes of the nominal target.
SHAPES = {
    "small": (2_000, 12, _mixed, 4),
    "tall": (2_000_000, 12, _mixed, 4),
    "wide": (2_000, 1_000, _mixed, 4),
    "text": (200_000, 20, _labels(20), 4),
    "missing": (200_000, 20, _gappy, 4),
    "classes": (100_000, 20, _mixed, 200),
    "levels": (200_000, 20, _labels(2_000), 4),
    "continuous": (200_000, 40, _numbers, 4),
}


def generate(rows, columns, draw=_mixed, classes=4):
    random = np.random.default_rng(rows + columns)
    first, second = random.random((2, rows))
    inside = (first > 0.7) & (second < 0.4)
    table = {"first": first, "second": second} | {
        f"c{index}": draw(random, rows) for index in range(columns - 2)
    }
    labels = pa.array([f"class {label}" for label in range(classes)])
    return pa.table(
        table
        | {
            "yes": random.random(rows) < np.where(inside, 0.6, 0.2),
            "amount": random.normal(size=rows) + inside,
            "class": labels.take(
                np.where(inside & (random.random(rows) < 0.5), 0, random.integers(0, classes, rows))
            ),
        }
    )
