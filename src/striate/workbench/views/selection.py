"""The selection with its reasons, and the distortions as suggestions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

from striate.dependence.options import Method
from striate.dependence.stepwise import Step
from striate.workbench.state import Filter
from striate.workbench.views.sight import Sight

_MOST_CANDIDATES = 8
_MOST_NAMED = 5


def selection(sight: Sight) -> dict[str, Any]:
    engine, state = sight.engine, sight.state
    stepwise, choice = engine.stepwise(state), engine.choice(state)
    steps = stepwise.steps(choice)
    represented = {name: step.column for step in steps for name in step.stands_in_for}

    def doubt(name: str) -> str:
        return f"{represented[name]} stands in for it" if name in represented else "adds little"

    change = None
    if state.filters:
        change = _difference(engine.choice(replace(state, filters=())).selected, choice.selected)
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
    return f"stands in for {_some(step.stands_in_for)}" if step.stands_in_for else ""


def _difference(before: Sequence[str], after: Sequence[str]) -> dict[str, list[str]]:
    was, now = set(before), set(after)
    return {
        "enter": [name for name in after if name not in was],
        "leave": [name for name in before if name not in now],
    }


def _last_step(sight: Sight, selected: Sequence[str]) -> str:
    """What the latest automatic step did, since it is not the user who chose the column."""
    moves = sight.state.moves
    if len(moves) < 2 or moves[-1].move not in ("best", "eliminate", "run"):
        return ""
    before = sight.engine.choice(replace(sight.state, moves=moves[:-1])).selected
    added, removed = _difference(before, selected).values()
    if added or removed:
        return f"{'Added' if added else 'Eliminated'} {_some(added or removed)}."
    return "No further step is worth it." if moves[-1].move == "run" else "No column is left for that step."


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
