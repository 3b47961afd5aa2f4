"""The selection with its reasons, and the distortions as suggestions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

from striate.dependence.options import Method
from striate.dependence.selection_result import some_of
from striate.dependence.stepwise import Step, changes
from striate.workbench.state import Filter
from striate.workbench.views.sight import Sight

_MOST_CANDIDATES = 8


def selection(sight: Sight) -> dict[str, Any]:
    engine, state = sight.engine, sight.state
    stepwise, choice = engine.stepwise(state), engine.choice(state)
    steps = stepwise.steps(choice)
    represented = {name: step.column for step in steps for name in step.stands_in_for}

    def doubt(name: str) -> str:
        return f"{represented[name]} stands in for it" if name in represented else "adds little"

    change = None
    if state.filters:
        enter, leave = changes(engine.choice(replace(state, filters=())).selected, choice.selected)
        change = {"enter": list(enter), "leave": list(leave)}
    return {
        "method": stepwise.method,
        "methods": [name for name in get_args(Method) if (name == "coverage") == (state.target is None)],
        "selected": [{"name": step.column, "gain": step.gain, "reason": _reason(step)} for step in steps],
        "candidates": [
            {"name": name, "gain": gain, "reason": "" if helps else doubt(name)}
            for name, gain, helps in stepwise.candidates(choice)[:_MOST_CANDIDATES]
        ],
        "pinned": list(choice.pin),
        "banned": list(choice.ban),
        "curve": [step.coverage for step in steps],
        "last": _last_step(sight, choice.selected),
        "change": change,
    }


def suggestions(sight: Sight) -> list[dict[str, Any]]:
    return [
        {
            "key": Filter(one.rule).key,
            "text": sight.text(one.rule),
            "size": one.size,
            "columns": len(one.columns),
            "before": one.before,
            "after": one.after,
            "enter": list(one.enter),
            "leave": list(one.leave),
        }
        for one in sight.engine.suggestions(sight.state)
    ]


def _reason(step: Step) -> str:
    return f"stands in for {some_of(step.stands_in_for)}" if step.stands_in_for else ""


def _last_step(sight: Sight, selected: Sequence[str]) -> str:
    """What the latest automatic step did, since it is not the user who chose the column."""
    moves = sight.state.moves
    if len(moves) < 2 or moves[-1].move not in ("best", "eliminate", "run"):
        return ""
    before = sight.engine.choice(replace(sight.state, moves=moves[:-1])).selected
    added, removed = changes(before, selected)
    if added or removed:
        return f"{'Added' if added else 'Eliminated'} {some_of(added or removed)}."
    return "No further step is worth it." if moves[-1].move == "run" else "No column is left for that step."
