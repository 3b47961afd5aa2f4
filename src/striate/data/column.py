"""What a column's byte codes stand for."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from striate.arrays import Array, Codes
from striate.data.labels import Labels, to_labels
from striate.data.number_codes import encode_numbers
from striate.data.numbers import Numbers, to_numbers
from striate.data.storage import Storage, Value

MOST_BINS = 255

Kind = Literal["numeric", "date", "boolean", "ordinal", "nominal"]


class ColumnType(NamedTuple):
    """`order` lists an ordinal column's levels. `declared` says that the user chose the kind."""

    name: str
    kind: Kind
    storage: Storage
    order: tuple[Value, ...] = ()
    declared: bool = False

    @property
    def has_edges(self) -> bool:
        return self.kind in ("numeric", "date")

    def read(self, part: pa.Table) -> Numbers | Labels:
        return (to_numbers if self.has_edges else to_labels)(part.column(self.name), self.name)


@dataclass(frozen=True, eq=False)
class Column:
    """Codes run from 0 to `bins` - 1, and `bins` itself means missing.

    A numeric or date column has `edges`: code c holds edges[c - 1] <= value < edges[c]. If each code
    holds one value, `distinct` lists them. Other columns have one code for each of their `levels`, and
    with `has_other` one more for all rarer values.
    """

    type: ColumnType
    has_missing: bool
    edges: Array = field(default_factory=lambda: np.zeros(0))
    extremes: tuple[float, float] = (0, 0)
    distinct: Array | None = None
    levels: tuple[Value, ...] = ()
    has_other: bool = False
    middles: Array | None = None  # Without `distinct`: the median of each code's sampled values.

    @property
    def name(self) -> str:
        return self.type.name

    @property
    def kind(self) -> Kind:
        return self.type.kind

    @cached_property
    def is_ordered(self) -> bool:
        return self.type.kind not in ("nominal", "boolean")

    @cached_property
    def bins(self) -> int:
        return len(self.edges) + 1 if self.type.has_edges else len(self.levels) + self.has_other

    def encode(self, values: Numbers | Labels, codes: Codes) -> None:
        if isinstance(values, Numbers):
            encode_numbers(values.values, self.edges, codes)
            if values.missing is not None:
                np.putmask(codes, values.missing, self.bins)
        else:
            known: dict[Value | None, int] = {level: code for code, level in enumerate(self.levels)}
            known[None] = self.bins
            other = len(self.levels)
            codes[:] = values.translate(
                np.array([known.get(level, other) for level in values.levels], np.uint8)
            )
