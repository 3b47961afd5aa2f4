"""The selected columns of the active rows, brought here one block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from striate.arrays import Mask
from striate.counting.rows import RowBlock
from striate.errors import StriateError
from striate.runtime.progress import report
from striate.workbench.engine import Engine
from striate.workbench.state import State


def exported_columns(engine: Engine, state: State) -> list[str]:
    """The selected ones, and the target and weights, without which the rest would mean less."""
    if not (selected := engine.choice(state).selected):
        raise StriateError("No column is selected. Select some first.")
    return [*selected, *(name for name in (state.target, engine.table.options.weights) if name is not None)]


def active_parts(engine: Engine, state: State) -> Iterator[pa.Table]:
    names, rows = exported_columns(engine, state), engine.analysis(state).rows
    blocks = len(engine.table.source.parts)
    for index in range(blocks):
        report("Exporting", index, blocks)
        yield from rows.shards.reduce(partial(_read, index, names))


def active_mask(engine: Engine, state: State) -> Mask:
    """With an entry for every row of the source, also those that `where` and `drop_rows` left out."""
    return np.concatenate(engine.analysis(state).rows.shards.reduce(lambda shard: [_among_all(shard)]))


def _among_all(shard: RowBlock) -> Mask:
    if shard.block.kept is None:
        return shard.is_active
    mask = shard.block.kept.copy()
    mask[mask] = shard.is_active
    return mask


def _read(index: int, names: Sequence[str], shard: RowBlock) -> list[pa.Table]:
    return [replace(shard.block, kept=_among_all(shard)).read(names)] if shard.block.index == index else []
