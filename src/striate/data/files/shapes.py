"""The shape of a value is its text with every digit written as 9, but for a 0 that starts a run of digits.

A million numbers or dates have only a few shapes, such as `-99.9` or `9999-09-99`. So a column is typed by
looking at its shapes in plain Python, with every row counted.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from striate.data.files.strings import bytes_of

MAX_SHAPES = 5_000
FEW_VALUES = 12
_GLANCE_ROWS = 50
_NINES = bytes.maketrans(b"0123456789", b"9" * 10)


def shapes_of(text: pa.StringArray) -> pa.StringArray:
    offsets, data = bytes_of(text)
    nines = np.frombuffer(data.translate(_NINES), np.uint8)
    starts_run = np.ones(len(data) + 1, bool)
    np.not_equal(nines, ord("9"), out=starts_run[1:])
    starts_run[offsets] = True
    leading_zero = starts_run[:-1] & (np.frombuffer(data, np.uint8) == ord("0"))
    shaped = nines - leading_zero.view(np.uint8) * np.uint8(9)
    return pa.StringArray.from_buffers(len(text), pa.py_buffer(offsets), pa.py_buffer(shaped))


@dataclass
class Survey:
    """What one column holds, summed over its batches."""

    shapes: Counter[str] = field(default_factory=Counter)
    sample: set[str] = field(default_factory=set)

    @property
    def is_free_text(self) -> bool:
        """Too varied to be numbers or dates. The counts are then incomplete."""
        return len(self.shapes) > MAX_SHAPES

    @property
    def has_few_values(self) -> bool:
        return len(self.sample) <= FEW_VALUES and self.shapes.total() >= 3 * len(self.sample)

    def add(self, text: pa.StringArray) -> None:
        if not self.is_free_text:
            shapes, counts = pc.value_counts(shapes_of(text))[: MAX_SHAPES + 1].flatten()
            self.shapes.update(dict(zip(shapes.to_pylist(), counts.to_pylist(), strict=True)))
        for rows in text[:_GLANCE_ROWS], text[_GLANCE_ROWS:]:  # a glance settles most columns
            if len(self.sample) <= FEW_VALUES:
                self.sample.update(rows.unique()[: FEW_VALUES + 1].to_pylist())
