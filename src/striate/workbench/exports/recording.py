"""The offline report: the page, with the answers to all that it can ask written into it."""

from dataclasses import replace
from typing import Any

from striate.rules.rule import Rule
from striate.runtime.progress import report
from striate.workbench.engine import Engine
from striate.workbench.page import page
from striate.workbench.state import State
from striate.workbench.views.buckets import partition
from striate.workbench.views.overview import overview
from striate.workbench.views.selection import selection, suggestions
from striate.workbench.views.sight import Sight
from striate.workbench.views.stripes import cells, likeness, stripes
from striate.workbench.views.subgroups import subgroups

# Counts beyond those of the first focus. They keep a wide table's report to a few megabytes.
MOST_COUNTS = 1_500_000


def report_page(engine: Engine, state: State) -> str:
    return page(engine.name, recording(Sight(engine, state, is_report=True))).html


def recording(sight: Sight) -> dict[str, Any]:
    foci, pictures = _foci(sight), []
    for done, focus in enumerate(foci):
        report("Writing the report", done, len(foci))
        focused = replace(sight, state=replace(sight.state, focus=focus))
        shown = stripes(focused)
        counts = [cells(focused, column["name"]) for column in shown["columns"]]
        pictures.append({"stripes": shown, "likeness": likeness(focused), "cells": counts})
    return {
        "overview": overview(sight) | {"undo": None, "redo": None, "searching": False, "failure": None},
        "partitions": [partition(sight, name) for name in sight.analysis.table.names],
        "pictures": pictures,
        "selection": selection(sight),
        "suggestions": suggestions(sight),
        "subgroups": subgroups(sight),
    }


def _foci(sight: Sight) -> list[str | Rule]:
    """As many as fit, the most telling first: the focus, the target, and those that distort or are selected."""
    engine, state, analysis = sight.engine, sight.state, sight.analysis
    distorting = [name for one in engine.distortions(state) for name in one.rule.columns]
    wanted = [state.target, *distorting, *engine.choice(state).selected, *analysis.table.names]
    foci, room = [state.focus], MOST_COUNTS
    for name in dict.fromkeys(name for name in wanted if name is not None and name != state.focus):
        room -= len(analysis.partition(name)) * int(analysis.folding.offsets[-1])
        if room < 0:
            break
        foci.append(name)
    return foci
