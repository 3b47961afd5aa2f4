"""Short names for the array types in annotations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.uint8]
Bits = NDArray[np.uint64]  # Row 64 w + b is bit b of word w.
