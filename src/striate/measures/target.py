"""What is to be explained, as one number for each row and target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from striate.arrays import Floats
from striate.counting.rows import RowBlock, Rows
from striate.data.storage import Value
from striate.data.summary import SAMPLE_ROWS
from striate.errors import StriateError

TargetKind = Literal["binary", "numeric", "nominal", "ordinal"]
_LARGEST = 1e305  # Fences and intervals lie a few ranges further out.


@dataclass(frozen=True)
class TargetColumn:
    """A binary outcome is 1 for `positives`; a class is its place in `levels`; a number is itself.

    `label` says in words what is measured, such as "income = >50K".
    """

    name: str
    kind: TargetKind
    label: str
    levels: tuple[Value, ...] = ()
    positives: tuple[Value, ...] = ()

    @property
    def classes(self) -> int:
        return 2 if self.kind == "binary" else len(self.levels)


@dataclass(frozen=True)
class Spread:
    """Where each target's values lie. Values outside the fences are far outliers."""

    low: Floats
    high: Floats
    median: Floats
    low_fence: Floats
    high_fence: Floats


@dataclass(frozen=True)
class Target:
    """In `rows`, those without a target are not active, and their outcomes are 0."""

    columns: tuple[TargetColumn, ...]
    rows: Rows
    notes: tuple[str, ...] = ()

    @property
    def kinds(self) -> list[TargetKind]:
        return [column.kind for column in self.columns]

    def is_one(self, *kinds: TargetKind) -> bool:
        return len(self.columns) == 1 and self.columns[0].kind in kinds

    def are_all(self, *kinds: TargetKind) -> bool:
        return all(kind in kinds for kind in self.kinds)

    def __str__(self) -> str:
        kinds = " and ".join(dict.fromkeys(self.kinds))
        return f"one {kinds} target" if len(self.columns) == 1 else f"{len(self.columns)} {kinds} targets"

    @cached_property
    def sample(self) -> Floats:
        """The (rows, targets) outcomes of up to SAMPLE_ROWS rows, whatever the partitions."""
        seed = self.rows.table.options.seed
        return np.concatenate(
            self.rows.sample(SAMPLE_ROWS, seed, lambda shard, places: shard.outcomes[places])
        )

    @cached_property
    def spread(self) -> Spread:
        def extremes(shard: RowBlock) -> list[Floats]:
            present = shard.outcomes[shard.is_active].T.copy()
            return [np.stack([present.min(axis=1, initial=np.inf), present.max(axis=1, initial=-np.inf)])]

        found = np.stack(self.rows.shards.reduce(extremes))
        low, high = found[:, 0].min(axis=0), found[:, 1].max(axis=0)
        for column, size in zip(self.columns, np.maximum(-low, high).tolist(), strict=True):
            if size > _LARGEST:
                raise StriateError(
                    f"{column.label!r} reaches {size:.3g} in size, too much to compute with. If such values "
                    "stand for missing ones, leave them out with `drop_rows`."
                )
        ordered = np.sort(self.sample.T, axis=1)
        fences = np.array([_fences(values) for values in ordered])
        median = ordered[:, ordered.shape[1] // 2]
        return Spread(low, high, median, np.maximum(low, fences[:, 0]), np.minimum(high, fences[:, 1]))


def _fences(ordered: Floats) -> tuple[float, float]:
    """As far beyond the 1st and 99th percentiles as those are apart."""
    # A value that nearly all rows share, such as a claim of 0, says nothing of the others' scale.
    usual = ordered[len(ordered) // 2]
    for values in (ordered, np.sort(np.append(ordered[ordered != usual], usual))):
        skipped = max(len(values) // 100, 1) if len(values) >= 10 else 0
        low, high = min(values[skipped], usual), max(values[-1 - skipped], usual)
        if low < high:
            return 2 * low - high, 2 * high - low
    return -np.inf, np.inf
