"""FLEXI's cuts as the buckets of an analysis."""

from collections.abc import Sequence

from striate.binning.discretize import discretize
from striate.dependence.analysis import Analysis
from striate.dependence.options import MOST_BUCKETS
from striate.dependence.partition import Edit
from striate.rules.conditions import Interval, ValueSet
from striate.rules.stored import store_value
from striate.runtime.threads import thread_count


def flexi_edits(analysis: Analysis, target: str, columns: Sequence[str] | None = None) -> list[Edit]:
    """For these ordered columns, or all, the edits that give them FLEXI's bins on the active rows."""
    table = analysis.table
    names = [name for name in (table.names if columns is None else columns) if name != target]
    if not (names := [name for name in names if analysis.partition(name).column.is_ordered]):
        return []
    binning = discretize(
        table,
        target,
        columns=names,
        drop_rows=analysis.left_out or None,
        threads=thread_count(),
        progress=False,
    )
    edits: list[Edit] = []
    for column in binning:
        conditions = [bin.rule.conditions[0] for bin in column.bins]
        cuts = [store_value(c.low) for c in conditions if isinstance(c, Interval) and c.low is not None]
        groups = [list(map(store_value, c.values)) for c in conditions if isinstance(c, ValueSet)]
        if 0 < len(cuts) + len(groups) < MOST_BUCKETS:
            edits.append(
                {"column": column.name, "op": "set"} | ({"cuts": cuts} if cuts else {"groups": groups})
            )
    return edits
