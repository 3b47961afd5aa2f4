"""Columns that all but determine the target, which usually means that they were derived from it."""

import numpy as np

from striate.errors import listing
from striate.measures.problem import Problem

_SUSPICIOUS = 0.9
_ROWS_IN_A_BIN = 10


def leak_notes(problem: Problem) -> list[str]:
    table, builder = problem.table, problem.builder
    root, whole, rows = builder.root, builder.whole, builder.rows.count
    # Tiny bins explain anything, so neighbours on an ordered column are joined.
    is_lone = np.repeat([not column.is_ordered for column in table.columns], np.diff(table.offsets))
    is_lone[table.offsets[1:] - 1] = is_lone[table.offsets[:-1]] = True
    starts = np.flatnonzero(
        is_lone | (np.diff((np.cumsum(root.rows) - root.rows) // _ROWS_IN_A_BIN, prepend=0) > 0)
    )
    bins, firsts = (
        root.holding(np.add.reduceat(root.lanes, starts)),
        np.searchsorted(starts, table.offsets[:-1]),
    )

    excess = bins.statistics - bins.weight[:, None] * whole.statistics / whole.weight
    between = (
        np.add.reduceat((excess**2).sum(axis=1) / np.maximum(bins.weight, 1e-300), firsts) / whole.weight
    )
    variance = builder.moments([()]).variance.sum()
    dof = rows - np.add.reduceat(bins.rows > 0, firsts, dtype=np.int64)
    unexplained = (1 - between / max(variance, 1e-300)) * (rows - 1) / np.maximum(dof, 1)
    indices = np.flatnonzero((unexplained < 1 - _SUSPICIOUS) & (dof > max(rows / 2, _ROWS_IN_A_BIN))).tolist()
    # A date says much about anything that drifts, and leaving it out would hide the drift from the tests.
    times = [own.grouping.name for own in problem.target.design.candidates if own.grouping.is_time]
    names = dict.fromkeys(table.columns[index].source for index in indices)
    leaks = [name for name in names if name not in times]
    if not leaks:
        return []
    return [
        f"By itself, {'each of ' if len(leaks) > 1 else ''}{listing(leaks)} all but determines the "
        "target. That is usually a leak: if so, leave it out with `drop_columns`."
    ]
