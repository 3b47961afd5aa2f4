"""What the page needs before all else, and after every change."""

from typing import Any

from striate.workbench.state import State, digest
from striate.workbench.views.sight import Sight

# The part of the state on which each view depends.
_KEYS = {
    "stripes": "stripes_key",
    "likeness": "stripes_key",
    "cells": "stripes_key",
    "partition": "rows_key",
    "selection": "selection_key",
    "suggestions": "selection_key",
    "subgroups": "subgroups_key",
}


def stamp(view: str, state: State) -> str:
    """The same for two states that look the same in this view."""
    return digest(getattr(state, _KEYS[view]))


def overview(sight: Sight) -> dict[str, Any]:
    state, table = sight.state, sight.analysis.table
    # A file's notes may quote its lines, which a report must not.
    notes = table.notes[len(table.source.notes) if sight.is_report else 0 :]
    return {
        "name": sight.engine.name,
        "rows": table.rows,
        "active": sight.analysis.rows.count,
        "columns": [{"name": column.name, "kind": column.kind} for column in table.columns],
        "notes": notes,
        "focus": state.focus if isinstance(state.focus, str) else None,
        "target": state.target,
        "filters": [
            {"key": entry.key, "text": sight.text(entry.rule), "keep": entry.keep} for entry in state.filters
        ],
        "stamps": {view: stamp(view, state) for view in _KEYS},
    }
