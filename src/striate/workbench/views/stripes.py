"""The Dependency View."""

from typing import Any

import numpy as np

from striate.dependence.stripes import column_order
from striate.dependence.stripes_result import StripeColumn
from striate.workbench.views.buckets import buckets
from striate.workbench.views.sight import Sight


def stripes(sight: Sight) -> dict[str, Any]:
    focus = sight.state.focus
    return {
        "focus": focus if isinstance(focus, str) else None,
        "stripes": buckets(sight, focus),
        "columns": [
            {
                "name": column.name,
                "strength": round(column.association, 4),
                "effects": column.effect.round(3).tolist(),
                "chi2": column.chi2.round(1).tolist(),
            }
            for column in _shown(sight)
        ],
    }


def likeness(sight: Sight) -> list[str]:
    """The columns, with those of similar stripes together."""
    columns = _shown(sight)
    effects, strengths = np.array([c.effect for c in columns]).T, np.array([c.association for c in columns])
    return [columns[place].name for place in column_order(effects, strengths, "similarity")]


def cells(sight: Sight, name: str) -> list[list[float]]:
    """For each stripe, its rows in each of the column's buckets."""
    observed = sight.engine.stripes(sight.state).columns[sight.analysis.table.place(name)].observed
    return list(
        (observed.round(2) if sight.analysis.table.weighted else observed.round().astype(int)).tolist()
    )


def _shown(sight: Sight) -> list[StripeColumn]:
    return [
        column for column in sight.engine.stripes(sight.state).columns if column.name != sight.state.focus
    ]
