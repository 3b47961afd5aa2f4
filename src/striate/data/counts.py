"""A table in which each row stands for a count of cases, as the table of those cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from striate.arrays import Integers, Mask
from striate.data import buffers
from striate.data.source import PART_ROWS, Part, Source
from striate.data.storage import to_numbers
from striate.errors import StriateError
from striate.wording import count_of

MAX_CASES = 1_000_000_000


def expanded(source: Source, name: str) -> Source:
    """Each row as often as its count says. The copies are made part by part, when a part is read."""
    if source.counts == name:
        return source
    if source.counts is not None:
        raise StriateError(
            f"The table was read with the counts in {source.counts!r}. Read it again for others."
        )
    parts: list[Part] = []
    rows = cases = 0
    for part in source.parts:
        counts = _counts(part, name)
        total = int(counts.sum())
        rows, cases = rows + len(counts), cases + total
        if cases > MAX_CASES:
            raise StriateError(
                f"The counts in {name!r} add up to more than the limit of {MAX_CASES:,} cases. "
                "If they are relative, name the column with `weights`."
            )
        parts += [
            _Cases(part, name, start, min(start + PART_ROWS, total))
            for start in range(0, total or 1, PART_ROWS)
        ]
    if not cases:
        raise StriateError(f"The counts in {name!r} are all zero or missing. Name another column.")
    note = f"{count_of(rows, 'row')} stand for {count_of(cases, 'case')}, and each case counts as a row."
    return replace(source, parts=parts, notes=(*source.notes, note), held=None, counts=name)


def first_cases(part: Part) -> Mask | bool:
    """For each case of a part, whether it is the first of its row. True for a part without counts."""
    if not isinstance(part, _Cases):
        return True
    starts = np.cumsum(np.concatenate([[0], _counts(part.part, part.name)]))
    return np.isin(np.arange(part.start, part.stop), starts)


def of_rows(source: Source, of_cases: Mask) -> Mask:
    """A mask of an expanded source's cases, as one of its rows. A row without cases is not in it."""
    firsts = [part for part in source.parts if isinstance(part, _Cases) and not part.start]
    counts = np.concatenate([_counts(first.part, first.name) for first in firsts])
    return np.asarray((counts > 0) & np.append(of_cases, False)[np.cumsum(counts) - counts])


def _counts(part: Part, name: str) -> Integers:
    counts = to_numbers(part([name]).column(name), name).floats()
    counts = np.where(np.isnan(counts), 0, counts)
    if len(unfit := counts[~np.isfinite(counts) | (counts < 0) | (counts != counts.round())]):
        raise StriateError(
            f"The counts in {name!r} include {unfit[0]:g}. Counts must be whole numbers, 0 or more. "
            "For relative weights, use `weights`."
        )
    return counts.clip(max=MAX_CASES + 1).astype(np.int64)


@dataclass(frozen=True)
class _Cases:
    """The cases from `start` to `stop` of one part."""

    part: Part
    name: str
    start: int
    stop: int

    def __call__(self, names: Sequence[str]) -> pa.Table:
        ends = np.cumsum(_counts(self.part, self.name)).clip(self.start, self.stop)
        rows = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=self.start))
        table = self.part(names or [self.name])
        table = pa.Table.from_arrays(list(map(buffers.without_views, table.columns)), table.column_names)
        return table.take(buffers.from_numbers(rows)).select(names)
